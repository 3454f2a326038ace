package parts

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
)

// PerRow has a number for each row of a tile of [Registers], in every thread that holds a part of that row.
// As with tiles, its methods work in place, but for Copy, Mapped and Total.
type PerRow struct {
	team   Team
	thread []layout.Field
	// rows has the thread's rows, counted from its corner, and values a register for each.
	rows   []int
	values []ptx.Operand
	// partial says that the lanes of a row each have a share of a sum.
	partial bool
}

// PerRow returns new F32s for the tile's rows, which start as a literal or a register.
func (r Registers) PerRow(initial ptx.Operand) PerRow {
	v := r.rowsOf()
	for range v.rows {
		v.values = append(v.values, r.team.k.Var(ptx.F32, initial))
	}
	return v
}

// PerRowAt returns what f gives for each of the thread's rows, which it gets as a U32.
func (r Registers) PerRowAt(f func(row ptx.Operand) ptx.Operand) PerRow {
	v := r.rowsOf()
	top, _ := r.Corner()
	for _, row := range v.rows {
		x := f(plus(r.team.k, top, row))
		v.values = append(v.values, r.team.k.Var(x.Type(), x))
	}
	return v
}

// ZeroSums returns sums for AddTo to add to. Each lane keeps its own share, so that a loop needs no shuffle until Total.
func (r Registers) ZeroSums() PerRow {
	v := r.PerRow(ptx.Imm(0))
	v.partial = true
	return v
}

func (r Registers) rowsOf() PerRow {
	v := PerRow{team: r.team, thread: r.thread}
	for _, c := range r.cells {
		if !slices.Contains(v.rows, c.at.Row) {
			v.rows = append(v.rows, c.at.Row)
		}
	}
	return v
}

// fits reports whether two sets of numbers are for the same rows, and fails the build if not.
func (v PerRow) fits(other PerRow) bool {
	same := v.team == other.team && slices.Equal(v.thread, other.thread) && slices.Equal(v.rows, other.rows)
	if !same {
		v.team.k.Fail(fmt.Errorf("a thread has rows %v of one tile and %v of the other; they must agree in rows, team and layout", v.rows, other.rows))
	}
	return same
}

// fold combines the thread's elements of each row, and any numbers from before. Several chains keep the pipelines full.
func (r Registers) fold(combine func(x, y ptx.Operand) ptx.Operand, before []PerRow) PerRow {
	const chains = 2
	v := r.rowsOf()
	r.single("a reduction")
	for i, row := range v.rows {
		var partial []ptx.Operand
		add := func(x ptx.Operand) {
			if partial = append(partial, x); len(partial) > chains {
				partial = append(partial[1:chains], combine(partial[0], x))
			}
		}
		for _, b := range before {
			if v.fits(b) {
				add(b.values[i])
			}
		}
		for _, c := range r.cells {
			if c.at.Row == row {
				add(c.register)
			}
		}
		if len(partial) == chains {
			v.values = append(v.values, combine(partial[0], partial[1]))
		} else {
			v.values = append(v.values, r.team.k.Var(partial[0].Type(), partial[0]))
		}
	}
	return v
}

// acrossLanes combines, in place, the numbers of the lanes that share a row.
func (v PerRow) acrossLanes(combine func(x, y ptx.Operand) ptx.Operand) PerRow {
	k, distance := v.team.k, 1
	for _, f := range v.thread {
		for range f.Bits {
			if f.Step.Col != 0 && distance >= warpSize {
				k.Fail(errors.New("the rows of a warpgroup's transposed tile lie in four warps; reduce each warp's Strip, and combine those through shared memory"))
			} else if f.Step.Col != 0 {
				v.Map(func(x ptx.Operand) ptx.Operand { return combine(x, k.Shuffle(ptx.ShuffleBfly, x, ptx.Imm(distance))) })
			}
			distance *= 2
		}
	}
	return v
}

// RowMax returns the greatest of each row's elements, and of any maxima from before.
func (r Registers) RowMax(before ...PerRow) PerRow {
	for _, b := range before {
		b.whole()
	}
	return r.fold(r.team.k.Max, before).acrossLanes(r.team.k.Max)
}

// RowSum returns the sum of each row's elements.
func (r Registers) RowSum() PerRow { return r.fold(r.team.k.Add, nil).acrossLanes(r.team.k.Add) }

// AddTo adds each row's elements to sums from ZeroSums.
func (r Registers) AddTo(sums PerRow) Registers {
	if !sums.partial {
		r.team.k.Fail(errors.New("AddTo needs sums from ZeroSums"))
	}
	next := r.fold(r.team.k.Add, []PerRow{sums})
	next.partial = true
	sums.Set(next)
	return r
}

// Total returns each row's whole sum, from the lanes' shares that AddTo left.
func (v PerRow) Total() PerRow {
	total := v.Copy()
	if total.partial = false; v.partial {
		total.acrossLanes(v.team.k.Add)
	}
	return total
}

func (v PerRow) whole() {
	if v.partial {
		v.team.k.Fail(errors.New("each lane has only its share of these sums; take their Total first"))
	}
}

// ZipRows replaces each element by f of it and its row's number.
func (r Registers) ZipRows(v PerRow, f func(x, ofRow ptx.Operand) ptx.Operand) Registers {
	if v.whole(); r.single("a number for each row") && r.rowsOf().fits(v) {
		for _, c := range r.cells {
			r.team.k.Assign(c.register, f(c.register, v.values[slices.Index(v.rows, c.at.Row)]))
		}
	}
	return r
}

// SubRows subtracts from each element its row's number.
func (r Registers) SubRows(v PerRow) Registers { return r.ZipRows(v, r.team.k.Sub) }

// ScaleRows multiplies each element by its row's number.
func (r Registers) ScaleRows(v PerRow) Registers { return r.ZipRows(v, r.team.k.Mul) }

// AddScaled adds the elements of another tile, each times its row's number, with one rounding.
func (r Registers) AddScaled(other Registers, v PerRow) Registers {
	if v.whole(); r.single("a number for each row") && r.rowsOf().fits(v) && r.matches(other) {
		for i, c := range r.cells {
			r.team.k.Assign(c.register, r.team.k.Mad(other.cells[i].register, v.values[slices.Index(v.rows, c.at.Row)], c.register))
		}
	}
	return r
}

// Map replaces each number by f of it. On the lanes' shares of a sum, f must be linear.
func (v PerRow) Map(f func(x ptx.Operand) ptx.Operand) PerRow {
	for _, x := range v.values {
		v.team.k.Assign(x, f(x))
	}
	return v
}

// Zip replaces each number by f of it and the same row's other number.
func (v PerRow) Zip(other PerRow, f func(x, y ptx.Operand) ptx.Operand) PerRow {
	if !v.partial {
		other.whole()
	}
	if v.fits(other) {
		for i, x := range v.values {
			v.team.k.Assign(x, f(x, other.values[i]))
		}
	}
	return v
}

// Mapped returns f of each number in new registers, which may be of another type.
func (v PerRow) Mapped(f func(x ptx.Operand) ptx.Operand) PerRow {
	v.values = slices.Clone(v.values)
	for i, x := range v.values {
		y := f(x)
		v.values[i] = v.team.k.Var(y.Type(), y)
	}
	return v
}

// Set copies other numbers, as a loop needs to carry them from pass to pass.
func (v PerRow) Set(other PerRow) PerRow {
	if v.partial && !other.partial {
		v.team.k.Fail(errors.New("cannot set the lanes' shares of a sum to a whole number for each row"))
	}
	return v.Zip(other, func(_, y ptx.Operand) ptx.Operand { return y })
}

// Copy returns the same numbers in new registers.
func (v PerRow) Copy() PerRow { return v.Mapped(func(x ptx.Operand) ptx.Operand { return x }) }

// Each calls visit with each of the thread's rows, as a U32, and its number. leads holds in one of the lanes that share the row.
func (v PerRow) Each(visit func(row, value, leads ptx.Operand)) {
	k := v.team.k
	row, column := placeThread(k, v.thread)
	leads := k.Compare(ptx.CmpEQ, column, ptx.Imm(0))
	for i, x := range v.values {
		visit(plus(k, row, v.rows[i]), x, leads)
	}
}
