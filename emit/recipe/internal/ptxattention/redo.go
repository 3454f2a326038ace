package ptxattention

import (
	"math"

	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/sm"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
)

// Lane returns the thread's number in its warp.
func (k *Kernel) Lane() ptx.Operand { return k.Rem(ptx.TidX, ptx.Imm(nvidia.WarpSize)) }

// NotFinite returns whether any element of some pairs is infinite or NaN.
func (k *Kernel) NotFinite(pairs []ptx.Operand) ptx.Operand {
	zero := k.Bitcast(k.Pair(), k.Var(ptx.B32, ptx.Imm(0)))
	sum := zero
	for _, pair := range pairs {
		sum = k.Mad(pair, zero, sum)
	}
	return sm.Is(k.Function, k.Bitcast(ptx.U32, sum), 0).Not()
}

// eachRow calls visit with the thread's registers of each row, and that row's distance from the thread's corner.
func eachRow(tile parts.Registers, visit func(row int, registers []ptx.Operand)) {
	rows := make([][]ptx.Operand, tile.Shape().Rows)
	tile.Each(func(at layout.Coord, register ptx.Operand) { rows[at.Row] = append(rows[at.Row], register) })
	for row, registers := range rows {
		if registers != nil {
			visit(row, registers)
		}
	}
}

// Doubtful returns a U32 with a bit for each row of a warp's result that is not finite. It has at most 32.
func (k *Kernel) Doubtful(result parts.Registers) ptx.Operand {
	corner, _ := result.Corner()
	rows := k.Var(ptx.U32, ptx.Imm(0))
	eachRow(result, func(distance int, pairs []ptx.Operand) {
		rows = k.Or(rows, k.Shl(k.Convert(ptx.U32, k.NotFinite(pairs)), k.Add(corner, ptx.Imm(distance))))
	})
	return k.WarpReduce(ptx.OpOr, rows)
}

// RedoRows is Redo for each bit of a U32 from Doubtful, counted from a place. What the warp stored of those rows must have been written by now.
func (k *Kernel) RedoRows(rows ptx.Operand, at Place) {
	left := k.Var(ptx.U32, rows)
	k.While(func() ptx.Operand { return sm.Is(k.Function, left, 0).Not() }, func() {
		k.Redo(k.Below(at, k.LeadingZeros(k.ReverseBits(left))))
		k.Assign(left, k.And(left, k.Sub(left, ptx.Imm(1))))
	}, ptxbuild.NoUnroll())
}

// Redo has a warp compute one query in f64, a key at a time, and write it. No finite operands overflow that.
// It also gives a query that sees no key its zeros.
func (k *Kernel) Redo(at Place) {
	pairs, f, zero := k.Config.HeadSize/2/nvidia.WarpSize, k.Function, ptx.ImmF64(0)
	column, kvHead := k.Mul(k.Lane(), ptx.Imm(2*pairs)), k.Div(at.Head, k.Share)
	load := func(from parts.Strided, matrix, head, row ptx.Operand) (values []ptx.Operand) {
		for _, pair := range k.LoadVector(ptx.Global, k.Pair(), pairs, from.Matrix(f, matrix, head).At(f, row, column)) {
			for _, x := range k.Unpack(pair) {
				values = append(values, k.Convert(ptx.F64, x))
			}
		}
		return values
	}
	top, sum, out := k.Var(ptx.F64, ptx.ImmF64(-math.MaxFloat64)), k.Var(ptx.F64, zero), make([]ptx.Operand, 2*pairs)
	for i := range out {
		out[i] = k.Var(ptx.F64, zero)
	}
	scale := k.Convert(ptx.F64, k.Scale)
	first, end := k.Span(at.Sequence, at.Query, at.Query)
	k.For(first, end, ptx.Imm(1), func(key ptx.Operand) {
		page, row, score := k.Page(at.Sequence, key), k.InPage(key), zero
		q := load(k.Q, at.Number, at.Head, k.Unsigned(at.Query))
		for i, x := range load(k.K, page, kvHead, row) {
			score = k.Mad(q[i], x, score)
		}
		score = k.WarpReduce(ptx.OpAdd, score)
		raised := k.Max(top, score)
		weigh := func(x ptx.Operand) ptx.Operand {
			return k.Convert(ptx.F64, k.Exp2(k.Convert(ptx.F32, k.Mul(k.Sub(x, raised), scale))))
		}
		shrink, weight := weigh(top), weigh(score)
		k.Assign(top, raised)
		k.Assign(sum, k.Mad(sum, shrink, weight))
		for i, x := range load(k.V, page, kvHead, row) {
			k.Assign(out[i], k.Mad(out[i], shrink, k.Mul(weight, x)))
		}
	}, ptxbuild.NoUnroll())
	// A sum with any key is at least 1. An f64 division would be a call, for which ptxas serialises wgmma.
	total := k.Convert(ptx.F32, sum)
	inverse := k.Convert(ptx.F64, k.Rcp(k.Max(total, ptx.ImmF32(1))))
	for i, x := range out {
		out[i] = k.Convert(ptx.F32, k.Mul(x, inverse))
	}
	k.SyncWarp()
	k.StoreRow(at, k.Round(out))
	k.StoreLogSum(at, sm.Is(f, column, 0), func() ptx.Operand {
		return k.Convert(ptx.F32, k.Mul(k.Mad(top, scale, k.Convert(ptx.F64, k.Log2(total))), ptx.ImmF64(math.Ln2)))
	})
}

// Round returns F32s as pairs of the operands' type.
func (k *Kernel) Round(values []ptx.Operand) (pairs []ptx.Operand) {
	for i := 0; i < len(values); i += 2 {
		pairs = append(pairs, k.Pack(k.Pair(), values[i], values[i+1]))
	}
	return pairs
}

// StoreRow has a warp write one query's result, of which each lane has the next few pairs.
func (k *Kernel) StoreRow(at Place, pairs []ptx.Operand) {
	column := k.Mul(k.Lane(), ptx.Imm(2*len(pairs)))
	k.Store(ptx.Global, k.Out.Matrix(k.Function, at.Number, at.Head).At(k.Function, k.Unsigned(at.Query), column), pairs...)
}
