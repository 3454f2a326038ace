package parts

import (
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
)

// StripRows is the height of a warp's share of one mma or wgmma.
const StripRows = 16

// A Team is the threads that hold a tile of [Registers] together. All of them take part in whatever it does.
type Team struct {
	k     *ptxbuild.Function
	warps int
}

// OneWarp returns the thread's warp, which multiplies by mma.
func OneWarp(k *ptxbuild.Function) Team { return Team{k, 1} }

// Warpgroup returns the thread's four warps, which multiply by wgmma.
func Warpgroup(k *ptxbuild.Function) Team { return Team{k, GroupWarps} }

// Rows returns the height of one of the team's instructions: 16 or 64.
func (t Team) Rows() int { return t.warps * StripRows }

// Registers is a tile that is spread over the registers of a [Team].
//
// Methods that change its elements work in place, as those of math/big do, and return the tile for chaining.
// Those that choose a part share its registers. To and Copy make new ones.
type Registers struct {
	team  Team
	shape Shape
	// thread says how a thread's number moves it in the tile.
	thread []layout.Field
	// Each register holds so many elements, one step apart.
	packed int
	step   layout.Coord
	cells  []cell
	// unfenced leaves out the fence before a wgmma.
	unfenced bool
}

// A cell is a register, and where its first element lies in thread 0.
type cell struct {
	register ptx.Operand
	at       layout.Coord
}

// Registers returns a tile whose elements are not yet set: sums if it is of F32 or I32, and otherwise an A for products.
// Its rows are a multiple of the team's. Columns are a multiple of 8, or of 16 for an 8-bit type.
func (t Team) Registers(s Shape) Registers {
	fragment := layout.OperandA(s.Type.Bits())
	if isSum(s.Type) {
		fragment = layout.Accumulator()
	}
	if t.warps == 1 {
		fragment.Thread = fragment.Thread[:2]
	}
	width := max(perBytes(s.Type, chunkBytes), 8)
	return t.tile(s, fragment, layout.Coord{Row: t.Rows(), Col: max(s.Columns, 1)}, layout.Coord{Row: t.Rows(), Col: width})
}

// RightRegisters returns a K×N tile whose elements are not yet set, as B for a warp's products.
// K is a multiple of 32 bytes, and N of 8.
func (t Team) RightRegisters(s Shape) Registers {
	if t.warps != 1 || isSum(s.Type) {
		t.k.Fail(fmt.Errorf("a B of %v cannot be in the registers of %d warps; only one warp holds one, of a type that tensor cores read", s, t.warps))
	}
	piece := layout.Coord{Row: perBytes(s.Type, sliceBytes), Col: 8}
	return t.tile(s, layout.OperandB(s.Type.Bits()), piece, piece)
}

func isSum(t dtype.Type) bool { return t == dtype.F32 || t == dtype.I32 }

// tile covers a shape with pieces that are each laid out as a fragment. The shape must be a multiple of unit.
func (t Team) tile(s Shape, fragment layout.Fragment, piece, unit layout.Coord) Registers {
	r := Registers{team: t, shape: s, thread: fragment.Thread, packed: perBytes(s.Type, 4), step: fragment.At(0, 1)}
	threads := t.warps * warpSize
	if bits := s.Type.Bits(); bits < 8 || bits > 32 || !s.divides(unit.Row, unit.Col) || s.Bytes() > 4*threads*nvidia.ThreadRegisters {
		t.k.Fail(fmt.Errorf("the registers of %d threads cannot hold %v; want 8 to 32 bits, a multiple of %dx%d, and at most %d registers each",
			threads, s, unit.Row, unit.Col, nvidia.ThreadRegisters))
		return r
	}
	registers := t.k.Regs(registerType(s.Type), s.Bytes()/4/threads)
	r.cells = make([]cell, 0, len(registers))
	for top := 0; top < s.Rows; top += piece.Row {
		for left := 0; left < s.Columns; left += piece.Col {
			for value := 0; value < piece.Row*piece.Col/threads; value += r.packed {
				at := fragment.At(0, value)
				r.cells = append(r.cells, cell{registers[len(r.cells)], layout.Coord{Row: top + at.Row, Col: left + at.Col}})
			}
		}
	}
	return r
}

// registerType returns the type of a register that is full of elements.
func registerType(t dtype.Type) ptx.Type {
	switch t {
	case dtype.F16:
		return ptx.F16x2
	case dtype.BF16:
		return ptx.BF16x2
	case dtype.F32, dtype.I32, dtype.TF32:
		return nvidia.PTXType(t)
	}
	return ptx.B32
}

// Holding returns a tile laid out as by Registers, in registers of your own, which are in the order that Operands gives.
func (t Team) Holding(s Shape, registers []ptx.Operand) Registers {
	r := t.Registers(s)
	if len(registers) != len(r.cells) {
		t.k.Fail(fmt.Errorf("%v takes %d registers in each thread, not %d", s, len(r.cells), len(registers)))
		return r
	}
	for i := range r.cells {
		r.cells[i].register = registers[i]
	}
	return r
}

// Zeros returns a tile of F32 zeros.
func (t Team) Zeros(rows, columns int) Registers {
	return t.Registers(Shape{dtype.F32, rows, columns}).Fill(ptx.Imm(0))
}

// Shape returns the tile's type and size.
func (r Registers) Shape() Shape { return r.shape }

// Operands returns the thread's registers, strip after strip, each in the order of its instruction's operand.
func (r Registers) Operands() []ptx.Operand {
	registers := make([]ptx.Operand, len(r.cells))
	for i, c := range r.cells {
		registers[i] = c.register
	}
	return registers
}

// Each calls visit with each of the thread's registers, and where its first element lies from the thread's Corner.
func (r Registers) Each(visit func(at layout.Coord, register ptx.Operand)) {
	for _, c := range r.cells {
		visit(c.at, c.register)
	}
}

// Corner returns the row and the column of the thread's first element, as U32s.
func (r Registers) Corner() (row, column ptx.Operand) { return placeThread(r.team.k, r.thread) }

// placeThread adds up the moves that the fields of the thread's number stand for.
func placeThread(k *ptxbuild.Function, fields []layout.Field) (row, column ptx.Operand) {
	row, column = k.Var(ptx.U32, ptx.Imm(0)), k.Var(ptx.U32, ptx.Imm(0))
	from := 0
	for _, f := range fields {
		if f.Step != (layout.Coord{}) {
			n := threadBits(k, from, f.Bits)
			if f.Step.Row != 0 {
				row = k.Mad(n, ptx.Imm(f.Step.Row), row)
			}
			if f.Step.Col != 0 {
				column = k.Mad(n, ptx.Imm(f.Step.Col), column)
			}
		}
		from += f.Bits
	}
	return row, column
}

// reach returns the furthest that fields move a thread.
func reach(fields []layout.Field) layout.Coord { return layout.Fragment{Thread: fields}.At(-1, 0) }

func swapped(c layout.Coord) layout.Coord { return layout.Coord{Row: c.Col, Col: c.Row} }

// Transposed returns the same registers with rows and columns exchanged. A warp's N×K tile so becomes a B.
func (r Registers) Transposed() Registers {
	r.shape, r.step, r.thread, r.cells = r.shape.Transposed(), swapped(r.step), layout.Fragment{Thread: r.thread}.Transposed().Thread, slices.Clone(r.cells)
	for i := range r.cells {
		r.cells[i].at = swapped(r.cells[i].at)
	}
	return r
}

// Rows returns so many rows from one on. Every thread must hold an equal share of them.
func (r Registers) Rows(first, count int) Registers {
	return r.part(layout.Coord{Row: first}, count, r.shape.Columns)
}

// Columns is Rows for columns.
func (r Registers) Columns(first, count int) Registers {
	return r.part(layout.Coord{Col: first}, r.shape.Rows, count)
}

func (r Registers) part(from layout.Coord, rows, columns int) Registers {
	whole, far := r, reach(r.thread)
	r.shape.Rows, r.shape.Columns, r.cells = rows, columns, nil
	for _, c := range whole.cells {
		c.at = layout.Coord{Row: c.at.Row - from.Row, Col: c.at.Col - from.Col}
		if min(c.at.Row, c.at.Col) >= 0 && c.at.Row+far.Row < rows && c.at.Col+far.Col < columns {
			r.cells = append(r.cells, c)
		}
	}
	if len(r.cells) == 0 || len(r.cells)*r.packed*r.team.warps*warpSize != rows*columns {
		r.team.k.Fail(fmt.Errorf("cannot take %dx%d at row %d and column %d of %v in registers; a part must lie within the tile, and be whole registers of every thread",
			rows, columns, from.Row, from.Col, whole.shape))
	}
	return r
}

// Strip returns the warp's own 16 rows of the team's strip with that number, as a tile of that warp alone.
func (r Registers) Strip(number int) Registers {
	r = r.Rows(number*r.team.Rows(), r.team.Rows())
	r.team.warps, r.thread, r.shape.Rows = 1, r.thread[:2], StripRows
	return r
}

// byPlace returns the registers by where they start.
func (r Registers) byPlace() map[layout.Coord]ptx.Operand {
	places := make(map[layout.Coord]ptx.Operand, len(r.cells))
	for _, c := range r.cells {
		places[c.at] = c.register
	}
	return places
}

// laidOutAs reports whether the threads hold the tile as they would a fragment.
func (r Registers) laidOutAs(f layout.Fragment) bool {
	return len(r.thread) <= len(f.Thread) && slices.Equal(r.thread, f.Thread[:len(r.thread)]) && (r.packed == 1 || r.step == f.At(0, 1))
}
