package coopmatrix

import (
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/kernel"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

// Each row of the tile's A and B has a word of marks, which says roughly where along K it has values that were staged as zeros.
// Number the units of B's row in base 16: a mark sets one bit for the last digit, and one for the digit before it.
// A row with one such value, as is usual, then leaves one unit in 256 to look at.
const markBase = 16

// mendedAtOnce is the elements that mend loads at a time.
const mendedAtOnce = 8

func (k *gemm) clearMarks() {
	k.marks = k.Workgroup(k.Array(k.Uint(32), uint32(k.Tile.M+k.Tile.N)))
	k.For(k.thread, k.U(k.Tile.M+k.Tile.N), k.U(k.threads()), func(i spirv.ID) { k.Store(k.Element(k.marks, i), k.U(0)) })
	k.Barrier()
}

// lowMark and highMark return the bits for a column.
func (k *gemm) lowMark(column spirv.ID) spirv.ID {
	return k.Shl(k.U(1), k.Rem(k.Div(column, k.U(k.inputs[1].perUnit())), k.U(markBase)))
}

func (k *gemm) highMark(column spirv.ID) spirv.ID {
	return k.Shl(k.lowMark(k.Div(column, k.U(markBase))), k.U(markBase))
}

// mark notes a misfit in the unit that starts at a column of one of the tile's rows.
func (k *gemm) mark(in *input, row, column spirv.ID) {
	spirv.OpAtomicOr{
		Type: k.Uint(32), Pointer: k.Element(k.marks, k.Plus(row, in.marks)), Value: k.Or(k.lowMark(column), k.highMark(column)),
		Memory: k.U(int(spirv.ScopeWorkgroup)), Semantics: k.U(0),
	}.Emit(k)
}

// mend adds to a sum in workgroup memory, in f32, the products that the matrices left out of a row and column of the tile.
func (k *gemm) mend(sum, row, column spirv.ID) {
	a, b := k.inputs[0], k.inputs[1]
	marks := k.Or(k.Load(k.Element(k.marks, k.Plus(row, a.marks))), k.Load(k.Element(k.marks, k.Plus(column, b.marks))))
	ifMarked := func(bits spirv.ID, then func()) { k.If(k.NotEqual(k.And(marks, bits), k.U(0)), then) }
	k.If(k.NotEqual(marks, k.U(0)), func() {
		total, run := k.Values.Var(k.Lanes(dtype.F32, k.Load(sum), 1)), markBase*b.perUnit()
		k.For(k.U(0), k.K, k.U(run), func(first spirv.ID) {
			ifMarked(k.highMark(first), func() {
				k.For(first, k.Min(k.Plus(first, run), k.K), k.U(mendedAtOnce), func(at spirv.ID) {
					ifMarked(k.lowMark(at), func() {
						x, xFits := k.values(a, row, at)
						y, yFits := k.values(b, column, at)
						total.Set(total.Get().Add(xFits.And(yFits).Select(k.Values.Float(0), x.Mul(y)).Sum()))
					})
				}, spirv.LoopControlDontUnroll)
			})
		})
		k.Store(sum, k.Words(total.Get()))
	})
}

// values returns some elements of one of the tile's rows as f32, and whether each was staged as it is.
func (k *gemm) values(in *input, row, column spirv.ID) (kernel.Value, kernel.Cond) {
	row = k.rowOf(in, row)
	values := in.matrix.Load(row, column, mendedAtOnce).To(dtype.F32)
	switch in.Type {
	case dtype.Int4:
		scale := k.ScaleOfB(row, column)
		return values.Mul(scale), in.fits(scale)
	case dtype.BF16:
		return values, in.fits(values)
	}
	return values, k.Values.Int(0).Equal(k.Values.Int(0))
}
