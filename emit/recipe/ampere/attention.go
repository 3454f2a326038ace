package ampere

import (
	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/ptxattention"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/sm"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// Attention returns the family mma, for prompts. A block takes one tile of queries, and each of its four warps some rows of that.
// K and V have one buffer each: cp.async fills one while the warps multiply by the other.
func Attention() contract.AttentionFamily {
	return ptxattention.Family("mma", sm.TargetsWith(ptx.SM80), false, writeAttention)
}

// warpTiles has, for each size of head, the most scores that fit in a warp's registers. With 32 rows, each ldmatrix feeds four mma.
var warpTiles = map[int]struct{ rows, keys int }{64: {32, 64}, 128: {32, 48}, 256: {16, 64}}

func writeAttention(k *ptxattention.Kernel) contract.Attention {
	const warps, threads, slice = 4, 4 * nvidia.WarpSize, 16
	f, size, zero := k.Function, k.Config.HeadSize, ptx.Imm(0)
	rows, keys := warpTiles[size].rows, warpTiles[size].keys
	if k.Config.Target.Number() == 103 && size == 128 && k.Config.Type == dtype.F16 {
		// With more, ptxas 13.5 spills within the loop.
		keys -= slice
	}
	k.Block(threads)
	k.MinBlocks(2)
	order, team, warp := k.Order(warps*rows), parts.OneWarp(f), parts.Warp(f)
	allQueries, sharedKeys, values := parts.NewShared(f, k.Shape(warps*rows), 1), parts.NewShared(f, k.Shape(keys), 1), parts.NewShared(f, k.Shape(keys), 1)
	queries := allQueries.RowBlock(warp, rows)
	k.AdmitNext()
	k.AwaitPrevious()

	tile := order.Place(ptx.CtaidX)
	mine := k.Below(tile, k.Mul(warp, ptx.Imm(rows)))
	first, end := order.Span(tile)
	// What lies past the last row arrives as zeros. A NaN among the values would outlast its weight of 0.
	copier := func(from parts.Strided, head, row, end ptx.Operand, count int) parts.Copier {
		from = from.Matrix(f, tile.Number, head)
		from.Rows = k.Unsigned(end)
		return from.Copier(f, k.Shape(count), threads, k.Unsigned(row), zero)
	}
	kvHead := k.Div(tile.Head, k.Share)
	nextKeys, nextValues := copier(k.K, kvHead, first, end, keys), copier(k.V, kvHead, first, end, keys)
	fetch := func(from parts.Copier, to parts.Shared) {
		from.Copy(to)
		from.Down()
		k.CommitCopies()
	}
	await := func() {
		k.WaitCopies(0)
		k.SyncBlock()
	}
	fetch(copier(k.Q, tile.Head, tile.Query, tile.Queries, warps*rows), allQueries)
	fetch(nextKeys, sharedKeys)

	out := team.Zeros(rows, size)
	softmax := k.Softmax(out, k.Scale)
	k.For(first, end, ptx.Imm(keys), func(key ptx.Operand) {
		await()
		fetch(nextValues, values)
		scores := team.Registers(parts.Shape{Type: dtype.F32, Rows: rows, Columns: keys})
		for i := 0; i < size; i += slice {
			scores.AccumulateIf(ptx.Imm(min(i, 1)), queries.Columns(i, slice), sharedKeys.Columns(i, slice).Transposed())
		}
		await()
		fetch(nextKeys, sharedKeys)
		k.Mask(scores.Map(k.Finite), mine, key)
		out.ScaleRows(softmax.Raise(scores))
		weights := softmax.Weights(scores, softmax.Sums)
		for i := 0; i < keys; i += slice {
			out.Accumulate(weights.Columns(i, slice), values.Rows(i, slice))
		}
	}, ptxbuild.NoUnroll())
	await()

	// The result takes the place of the warp's queries, and leaves from there in whole rows.
	result := softmax.Finish(out, mine)
	result.Store(queries)
	k.SyncWarp()
	queries.StoreGlobal(k.Out.Matrix(f, tile.Number, tile.Head), nvidia.WarpSize, k.Unsigned(mine.Query), zero)
	k.RedoRows(k.Doubtful(result), mine)

	return contract.Attention{Launch: func(_ *contract.Plan, p contract.AttentionProblem) device.Launch {
		args, tiles := order.Args(p.Size())
		return device.Launch{Grid: device.Dim3{X: tiles}, Args: args}
	}}
}
