package parts

import (
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
)

// Load fills the tile from a shared tile of the same shape. Only 16-bit elements can change their major on the way.
func (r Registers) Load(from Shared) Registers {
	k := r.team.k
	r.withShared(from, true, func(address ptx.Operand, transpose bool, registers []ptx.Operand) {
		ptx.Ldmatrix{Shape: ptx.ShapeM8n8, Num: matrixCounts[len(registers)], Trans: transpose, Space: ptx.Shared, Type: ptx.B16, D: registers, A: address}.Emit(k)
	}, func(address ptx.Operand, registers []ptx.Operand) { loadWords(k, ptx.Shared, address, registers) })
	return r
}

// Store writes the tile to a shared tile of the same shape.
func (r Registers) Store(to Shared) {
	k := r.team.k
	r.withShared(to, k.Target().Has(ptx.SM90), func(address ptx.Operand, transpose bool, registers []ptx.Operand) {
		k.StoreMatrices(transpose, address, registers...)
	}, func(address ptx.Operand, registers []ptx.Operand) { k.Store(ptx.Shared, address, registers...) })
}

var matrixCounts = [...]ptx.Num{1: ptx.NumX1, 2: ptx.NumX2, 4: ptx.NumX4}

func loadWords(sink ptx.Sink, space ptx.Space, address ptx.Operand, registers []ptx.Operand) {
	if len(registers) == 1 {
		ptx.Ld{Space: space, Type: ptx.B32, D: registers[0], A: address}.Emit(sink)
	} else {
		ptx.Ld{Space: space, Vec: ptx.Vec2, Type: ptx.B32, DVec: registers, A: address}.Emit(sink)
	}
}

// withShared calls matrices for the registers that ldmatrix or stmatrix can move, if the target has that, and otherwise words.
func (r Registers) withShared(s Shared, hasMatrices bool, matrices func(ptx.Operand, bool, []ptx.Operand), words func(ptx.Operand, []ptx.Operand)) {
	k, t := r.team.k, r.shape.Type
	if r.shape != s.Shape() {
		k.Fail(fmt.Errorf("the register tile is %v, and the shared tile %v; they must agree", r.shape, s.Shape()))
		return
	}
	if s.transposed {
		r = r.Transposed()
	}
	across := r.thread[0].Step.Col == 0
	switch {
	case !isSum(t) && hasMatrices && (!across || t.Bits() == 16):
		r.eachMatrices(s, func(address ptx.Operand, registers []ptx.Operand) { matrices(address, across, registers) })
	case r.packed > 1 && across:
		k.Fail(fmt.Errorf("cannot move %v between registers and shared memory that hold it in opposite majors; that takes a 16-bit type, and to store sm_90", s.Shape()))
	default:
		row, column := r.Corner()
		find := s.locator(row, k.Mul(column, ptx.Imm(t.Bytes(1))), t.Bytes(reach(r.thread).Col))
		r.eachRun(func(at layout.Coord, registers []ptx.Operand) { words(find(at.Row, t.Bytes(at.Col)), registers) })
	}
}

// eachRun visits the registers that lie next to one another in a row: pairs of sums, and otherwise one at a time.
func (r Registers) eachRun(visit func(at layout.Coord, registers []ptx.Operand)) {
	run, registers := 1, r.Operands()
	if isSum(r.shape.Type) && r.step.Col == 1 {
		run = 2
	}
	for i := 0; i+run <= len(r.cells); i += run {
		visit(r.cells[i].at, registers[i:i+run])
	}
}

// eachMatrices visits the registers four, two or one at a time, with the address that the lane gives for them.
// Each register is a matrix of 8 rows of 16 bytes, and lane 8i+j names row j of the i-th. So the lane's
// bits above the third move it as the registers' places do.
func (r Registers) eachMatrices(s Shared, visit func(address ptx.Operand, registers []ptx.Operand)) {
	k, t, registers := r.team.k, r.shape.Type, r.Operands()
	finders := map[[2]layout.Coord]func(int, int) ptx.Operand{}
	for i := 0; i < len(r.cells); {
		first := r.cells[i].at
		distance := func(j int) layout.Coord {
			if i+j >= len(r.cells) {
				return layout.Coord{Row: -1}
			}
			return layout.Coord{Row: r.cells[i+j].at.Row - first.Row, Col: r.cells[i+j].at.Col - first.Col}
		}
		count, steps := 1, [2]layout.Coord{}
		if one := distance(1); min(one.Row, one.Col) >= 0 {
			count, steps[0] = 2, one
			if two := distance(2); min(two.Row, two.Col) >= 0 && distance(3) == (layout.Coord{Row: one.Row + two.Row, Col: one.Col + two.Col}) {
				count, steps[1] = 4, two
			}
		}
		if finders[steps] == nil {
			fields := slices.Concat([]layout.Field{{Bits: 3, Step: layout.Coord{Row: 1}}, {Bits: 1, Step: steps[0]}, {Bits: 1, Step: steps[1]}}, r.thread[2:])
			row, column := placeThread(k, fields)
			finders[steps] = s.locator(row, k.Mul(column, ptx.Imm(t.Bytes(1))), t.Bytes(reach(fields).Col))
		}
		visit(finders[steps](first.Row, t.Bytes(first.Col)), registers[i:i+count])
		i += count
	}
}

// LoadGlobal fills the tile from a matrix, from a row and a column on, both U32s. What lies outside the matrix becomes zeros.
// Each thread reads only its own elements, 4 or 8 bytes at a time, so the column must be a multiple of those.
func (r Registers) LoadGlobal(from Strided, row, column ptx.Operand) Registers {
	k := r.team.k
	r.withGlobal(from, row, column, func(address, inside ptx.Operand, registers []ptx.Operand) {
		for _, register := range registers {
			k.Assign(register, ptx.Imm(0))
		}
		loadWords(k.When(inside), ptx.Global, address, registers)
	})
	return r
}

// StoreGlobal is the inverse of LoadGlobal. What lies outside the matrix is dropped. An [Epilogue] writes wider pieces.
func (r Registers) StoreGlobal(to Strided, row, column ptx.Operand) {
	k := r.team.k
	r.withGlobal(to, row, column, func(address, inside ptx.Operand, registers []ptx.Operand) {
		k.Guarded(inside, func() { k.Store(ptx.Global, address, registers...) })
	})
}

func (r Registers) withGlobal(g Strided, row, column ptx.Operand, visit func(address, inside ptx.Operand, registers []ptx.Operand)) {
	k := r.team.k
	if g.Type != r.shape.Type || r.packed > 1 && r.step.Col != 1 {
		k.Fail(fmt.Errorf("the register tile is %v, and the matrix is of %v; the types must agree, and each register's elements lie along a row", r.shape, g.Type))
		return
	}
	top, left := r.Corner()
	top, left = k.Add(top, row), k.Add(left, column)
	columnsLeft := remaining(k, g.Columns, left)
	// A row has its first address, and how many columns from there on are inside.
	rows := map[int][2]ptx.Operand{}
	r.eachRun(func(at layout.Coord, registers []ptx.Operand) {
		if _, known := rows[at.Row]; !known {
			row := plus(k, top, at.Row)
			rows[at.Row] = [2]ptx.Operand{g.At(k, row, left), k.Select(k.Compare(ptx.CmpLT, row, g.Rows), columnsLeft, ptx.Imm(0))}
		}
		mine := rows[at.Row]
		visit(mine[0].Offset(int64(g.Type.Bytes(at.Col))), k.Compare(ptx.CmpGT, mine[1], ptx.Imm(at.Col)), registers)
	})
}
