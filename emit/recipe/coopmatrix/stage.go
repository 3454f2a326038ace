package coopmatrix

import (
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/spvgemm"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

// An input is A or B on its way through workgroup memory.
type input struct {
	slab
	matrix spvgemm.Matrix
	// extent is M or N, and top where the workgroup's tile starts along that. The subgroup's part starts own further on.
	extent, top, own spirv.ID
	// marks is where the operand's rows start among the kernel's marks, and shift the power of two by which widening scales it.
	marks, shift int
	moves        []move
}

// A move is one unit that a thread carries from the buffer to workgroup memory, for each slab.
type move struct {
	// row and column are its place in the slab.
	row, column spirv.ID
	// held is the variable in which it waits, and scale that of its scale factor.
	held, scale spirv.ID
	// wanted is 0, or if the slab has too few rows for all the threads, whether this one has any.
	wanted spirv.ID
}

// shareOut gives each thread its moves.
func (k *gemm) shareOut(in *input) {
	perPass := k.threads() / in.units
	row, column := k.Div(k.thread, k.U(in.units)), k.Rem(k.thread, k.U(in.units))
	if together := 8 / in.units; together > 1 && 8%in.units == 0 && perPass%8 == 0 {
		// Eight threads store at once. With an odd stride, they miss each other's banks if their rows are in.units apart.
		low := k.And(row, k.U(7))
		row = k.Add(k.Sub(row, low), k.Add(k.Times(k.Rem(low, k.U(together)), in.units), k.Div(low, k.U(together))))
	}
	for pass := 0; pass < in.rows; pass += perPass {
		m := move{row: k.Plus(row, pass), column: column, held: k.Variable(k.Null(k.unit))}
		if pass+perPass > in.rows {
			m.wanted = k.Less(m.row, k.U(in.rows))
		}
		if in.Type == dtype.Int4 {
			m.scale = k.Variable(k.F32(0))
		}
		in.moves = append(in.moves, m)
	}
}

// rowOf returns the operand's row for one of the tile's. Past the edge that is the last row again:
// what it adds up to is never stored, so the loop needs no branch for the edges of M and N.
func (k *gemm) rowOf(in *input, row spirv.ID) spirv.ID { return k.Clamp(k.Add(in.top, row), in.extent) }

// fetch starts a slab on its way to registers. Only the last needs zeros past the end of K, and the loop asks for that one apart.
func (k *gemm) fetch(slab spirv.ID, isLast bool) {
	for _, in := range k.inputs {
		lastUnit := func(column, end spirv.ID) spirv.ID { return k.Min(column, k.Sub(end, k.U(in.perUnit()))) }
		for _, m := range in.moves {
			var along, row, column spirv.ID
			if start, within := k.Times(slab, k.Tile.K), k.Times(m.column, in.perUnit()); in.transposed {
				along = k.Add(start, m.row)
				row, column = k.Clamp(along, k.K), lastUnit(k.Add(in.top, within), in.extent)
			} else {
				along = k.Add(start, within)
				row, column = k.rowOf(in, m.row), lastUnit(along, k.K)
			}
			unit := k.Words(in.matrix.Load(row, column, in.perUnit()))
			if isLast {
				unit = k.Select(k.Less(along, k.K), unit, k.Null(k.unit))
			}
			if k.Store(m.held, unit); m.scale != 0 {
				k.Store(m.scale, k.ScaleOfB(row, column).SPIRV()[0])
			}
		}
	}
}

// gather is fetch for dense rows that are not whole units.
func (k *gemm) gather(slab spirv.ID) {
	a := k.inputs[0]
	for _, in := range k.inputs {
		for _, m := range in.moves {
			k.Store(m.held, k.Null(k.unit))
		}
	}
	first := k.Times(k.Add(k.Times(slab, a.units), a.moves[0].column), a.perUnit())
	k.For(first, k.Min(k.Plus(first, a.perUnit()), k.K), k.U(1), func(column spirv.ID) {
		bit := k.Times(k.Sub(column, first), a.Bits())
		isWord := k.Equal(k.Splat(k.unit, k.Div(bit, k.U(32))), k.four(0, 1, 2, 3))
		for _, in := range k.inputs {
			for _, m := range in.moves {
				element := in.matrix.Load(k.rowOf(in, m.row), column, 1).SPIRV()[0]
				k.Store(m.held, k.Or(k.Load(m.held), k.Select(isWord, k.Splat(k.unit, k.Shl(element, k.Rem(bit, k.U(32)))), k.Null(k.unit))))
			}
		}
	}, spirv.LoopControlDontUnroll)
}

// put stores in workgroup memory what was fetched of a slab.
func (k *gemm) put(slab spirv.ID) {
	for _, in := range k.inputs {
		for _, m := range in.moves {
			store := func() {
				units := k.widen(in, m, slab)
				first := k.Plus(k.Times(m.row, in.stride), in.first)
				for i, unit := range units {
					// FP8 may change its order along K, which keeps the stores of neighbours together. Int4 must keep that of A.
					column := k.Plus(m.column, i*in.units)
					if in.Type == dtype.Int4 {
						column = k.Plus(k.Times(m.column, len(units)), i)
					}
					k.storeUnit(k.Add(first, column), unit)
				}
			}
			if m.wanted != 0 {
				k.If(m.wanted, store)
			} else {
				store()
			}
		}
	}
}

func (k *gemm) storeUnit(at, unit spirv.ID) {
	words := 4 / k.cells()
	for i := range k.cells() {
		cell := unit
		if words < 4 {
			cell = k.Construct(k.Vector(k.Uint(32), 2), k.Extract(unit, uint32(2*i)), k.Extract(unit, uint32(2*i+1)))
		}
		k.Store(k.Element(k.shared, k.Plus(k.Times(at, k.cells()), i)), cell)
	}
}

func (k *gemm) loadUnit(at spirv.ID) spirv.ID {
	if k.cells() == 1 {
		return k.Load(k.Element(k.shared, at))
	}
	first := k.Times(at, 2)
	low, high := k.Load(k.Element(k.shared, first)), k.Load(k.Element(k.shared, k.Plus(first, 1)))
	return k.Construct(k.unit, k.Extract(low, 0), k.Extract(low, 1), k.Extract(high, 0), k.Extract(high, 1))
}

// wordAt returns a pointer to the word of a unit that holds a column of sums.
func (k *gemm) wordAt(unit, column spirv.ID) spirv.ID {
	word, words := k.Add(k.Times(unit, 4), k.Rem(column, k.U(4))), k.U(4/k.cells())
	return k.AccessChain(k.shared, k.Div(word, words), k.Rem(word, words))
}
