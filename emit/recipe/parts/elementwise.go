package parts

import (
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
)

// Fill sets every element to a literal, or to a register of the tile's own type.
func (r Registers) Fill(value ptx.Operand) Registers {
	return r.Map(func(ptx.Operand) ptx.Operand { return value })
}

// Map replaces each register by f of it. One of a 16-bit tile is a pair, on which the builder's arithmetic works lane by lane.
func (r Registers) Map(f func(x ptx.Operand) ptx.Operand) Registers {
	for _, c := range r.cells {
		r.team.k.Assign(c.register, f(c.register))
	}
	return r
}

// Scale multiplies every element by a number.
func (r Registers) Scale(factor ptx.Operand) Registers {
	return r.Map(func(x ptx.Operand) ptx.Operand { return r.team.k.Mul(x, factor) })
}

// Zip replaces each register by f of it and the matching register of another tile of the same size and layout.
func (r Registers) Zip(other Registers, f func(x, y ptx.Operand) ptx.Operand) Registers {
	if r.matches(other) {
		for i, c := range r.cells {
			r.team.k.Assign(c.register, f(c.register, other.cells[i].register))
		}
	}
	return r
}

// matches reports whether two tiles have their elements in the same places, and fails the build if not.
func (r Registers) matches(other Registers) bool {
	same := r.team == other.team && r.packed == other.packed && slices.Equal(r.thread, other.thread) &&
		slices.EqualFunc(r.cells, other.cells, func(a, b cell) bool { return a.at == b.at })
	if !same {
		r.team.k.Fail(fmt.Errorf("the register tiles are %v and %v; they must agree in size, width of type, team and layout", r.shape, other.shape))
	}
	return same
}

// Set copies the elements of another tile, as a loop needs to carry one from pass to pass.
func (r Registers) Set(other Registers) Registers {
	return r.Zip(other, func(_, y ptx.Operand) ptx.Operand { return y })
}

// Add adds the elements of another tile.
func (r Registers) Add(other Registers) Registers { return r.Zip(other, r.team.k.Add) }

// Copy returns the same elements in new registers.
func (r Registers) Copy() Registers {
	r.cells = slices.Clone(r.cells)
	for i, c := range r.cells {
		r.cells[i].register = r.team.k.Var(c.register.Type(), c.register)
	}
	return r
}

// To returns a new tile of the elements converted to F32, I32, F16 or BF16, as [ptxbuild.Function.Convert] does.
// Sums in a 16-bit type are laid out as an A, so one product's result feeds the next.
func (r Registers) To(t dtype.Type) Registers {
	k, from := r.team.k, r.shape.Type
	if !isSum(from) && from.Bits() != 16 || !isSum(t) && t != dtype.F16 && t != dtype.BF16 {
		k.Fail(fmt.Errorf("cannot convert registers from %v to %v; only f32, i32, f16 and bf16 have their elements in the same lanes", from, t))
		return r
	}
	if t == from {
		return r.Copy()
	}
	values := r.unpacked()
	r.shape.Type, r.packed, r.cells = t, perBytes(t, 4), nil
	for group := range slices.Chunk(values, r.packed) {
		lanes := make([]ptx.Operand, len(group))
		for i, c := range group {
			lanes[i] = c.register
		}
		r.cells = append(r.cells, cell{k.Pack(registerType(t), lanes...), group[0].at})
	}
	return r
}

// EvenColumns returns a new tile of sums with half the columns: those numbered 0, 2, 4 and so on. The columns are a multiple of 16.
func (r Registers) EvenColumns() Registers {
	k, half := r.team.k, Shape{r.shape.Type, r.shape.Rows, r.shape.Columns / 2}
	if !isSum(half.Type) || !r.laidOutAs(layout.Accumulator()) || r.shape.Columns%16 != 0 {
		k.Fail(fmt.Errorf("cannot take the even columns of %v; want sums of a multiple of 16 columns, not transposed", r.shape))
		return r
	}
	// Of 16 columns, lane q of four has the even ones 2q and 8 + 2q, and wants 4q and 4q + 2. Two shuffles do it,
	// if the even lanes send their left one first and the odd lanes their right.
	result, places, lane := r.team.Registers(half), r.byPlace(), threadBits(k, 0, 5)
	odd, right := k.Compare(ptx.CmpNE, threadBits(k, 0, 1), ptx.Imm(0)), threadBits(k, 1, 1)
	source := k.Or(k.And(lane, ptx.Imm(28)), k.Mad(threadBits(k, 0, 1), ptx.Imm(2), right))
	wantsRight := k.Compare(ptx.CmpNE, right, ptx.Imm(0))
	result.eachRun(func(at layout.Coord, pair []ptx.Operand) {
		x, y := places[layout.Coord{Row: at.Row, Col: 2 * at.Col}], places[layout.Coord{Row: at.Row, Col: 2*at.Col + 8}]
		first, second := k.Shuffle(ptx.ShuffleIdx, k.Select(odd, y, x), source), k.Shuffle(ptx.ShuffleIdx, k.Select(odd, x, y), k.Xor(source, ptx.Imm(1)))
		k.Assign(pair[0], k.Select(wantsRight, second, first))
		k.Assign(pair[1], k.Select(wantsRight, first, second))
	})
	return result
}

// unpacked returns a cell for each of the thread's elements.
func (r Registers) unpacked() []cell {
	if r.packed == 1 {
		return r.cells
	}
	k, t, values := r.team.k, r.shape.Type, make([]cell, 0, r.packed*len(r.cells))
	for _, c := range r.cells {
		var lanes []ptx.Operand
		if t.Bits() == 16 && t.IsFloat() {
			lanes = k.Unpack(k.Bitcast(registerType(t), c.register))
		} else {
			lanes = k.Regs(nvidia.PTXType(t), r.packed)
			ptx.Mov{Type: ptx.B32, DVec: lanes, A: c.register}.Emit(k)
		}
		for i, lane := range lanes {
			values = append(values, cell{lane, layout.Coord{Row: c.at.Row + i*r.step.Row, Col: c.at.Col + i*r.step.Col}})
		}
	}
	return values
}

// single reports whether each register is one element, and fails the build if not.
func (r Registers) single(what string) bool {
	if r.packed != 1 {
		r.team.k.Fail(fmt.Errorf("%s needs one element in each register, and the tile is %v; convert it with To(dtype.F32)", what, r.shape))
	}
	return r.packed == 1
}

// MapAt is Map for a function that also takes the element's row and column in the tile, as U32s.
func (r Registers) MapAt(f func(row, column, x ptx.Operand) ptx.Operand) Registers {
	if k := r.team.k; r.single("MapAt") {
		row, column := r.Corner()
		for _, c := range r.cells {
			k.Assign(c.register, f(plus(k, row, c.at.Row), plus(k, column, c.at.Col), c.register))
		}
	}
	return r
}

// MaskAbove sets to fill the elements whose column - row is above an S32. With 0 that is a causal mask.
func (r Registers) MaskAbove(diagonal, fill ptx.Operand) Registers {
	return r.mask(1, ptx.CmpGE, diagonal, fill)
}

// MaskBelow sets to fill the elements whose column - row is below an S32, as a sliding window does.
func (r Registers) MaskBelow(diagonal, fill ptx.Operand) Registers {
	return r.mask(1, ptx.CmpLE, diagonal, fill)
}

// MaskColumns sets to fill the elements in the columns from an S32 on.
func (r Registers) MaskColumns(from, fill ptx.Operand) Registers {
	return r.mask(0, ptx.CmpGT, from, fill)
}

// mask keeps the elements for which limit compares so with column - slope·row.
// The thread's corner goes into the limit once, so that each element is compared with a constant.
func (r Registers) mask(slope int, keep ptx.Cmp, limit, fill ptx.Operand) Registers {
	if k := r.team.k; r.single("a mask") {
		row, column := r.Corner()
		mine := k.Sub(k.Mad(k.Bitcast(ptx.S32, row), ptx.Imm(slope), limit), k.Bitcast(ptx.S32, column))
		for _, c := range r.cells {
			k.Assign(c.register, k.Select(k.Compare(keep, mine, ptx.Imm(c.at.Col-slope*c.at.Row)), c.register, fill))
		}
	}
	return r
}

// MaskBefore sets to fill the elements in the columns before their row's number, an S32.
func (r Registers) MaskBefore(columns PerRow, fill ptx.Operand) Registers {
	return r.maskRows(ptx.CmpLE, columns, fill)
}

// MaskFrom sets to fill the elements in the columns from their row's number on, an S32.
func (r Registers) MaskFrom(columns PerRow, fill ptx.Operand) Registers {
	return r.maskRows(ptx.CmpGT, columns, fill)
}

// maskRows is mask with a limit for each row.
func (r Registers) maskRows(keep ptx.Cmp, limits PerRow, fill ptx.Operand) Registers {
	if k := r.team.k; r.single("a mask") && r.rowsOf().fits(limits) {
		_, column := r.Corner()
		mine := limits.Mapped(func(limit ptx.Operand) ptx.Operand { return k.Sub(limit, k.Bitcast(ptx.S32, column)) })
		for _, c := range r.cells {
			k.Assign(c.register, k.Select(k.Compare(keep, mine.values[slices.Index(mine.rows, c.at.Row)], ptx.Imm(c.at.Col)), c.register, fill))
		}
	}
	return r
}
