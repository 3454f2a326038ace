package blackwell

import (
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/sm"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// The tensor core applies only scale factors of 8 bits, and E4M3Block's are F32. So the accumulators change hands after
// every stage, and the storing warps keep the tile's sums in their registers.

func (k *kernel) accumulator(result parts.Stage) parts.TensorTile {
	return k.memory.Tile(dtype.F32, 0, k.Tiling.Tile.N).Stage(result.Index, k.columns.second)
}

func (k *kernel) multiplyStages() {
	inputs, results := k.inputs.Consumer(), k.results.Producer()
	k.EachTile(func(parts.Tile) {
		sm.Times(k.Function, k.Steps, func(ptx.Operand) {
			result := results.Next()
			k.issue(inputs.Next(), k.accumulator(result), ptx.Imm(0))
			k.memory.Commit(result.Full)
		})
	})
}

func (k *kernel) scaleAndStore(warp ptx.Operand) {
	const piece = 32
	width, results := k.Tiling.Tile.N, k.results.Consumer()
	k.EachTile(func(tile parts.Tile) {
		top, sums := k.Mad(warp, ptx.Imm(nvidia.WarpSize), tile.Row), parts.OneWarp(k.Function).Zeros(nvidia.WarpSize, width)
		k.out.PrefetchFor(sums, top, tile.Column)
		factorsAt := k.blockScales.For(sums, top, tile.Column)
		sm.Times(k.Function, k.Steps, func(step ptx.Operand) {
			factors, result := factorsAt(step), results.Next()
			k.memory.AfterSync()
			for column := 0; column < width; column += piece {
				partial := k.accumulator(result).ColumnBlock(ptx.Imm(column/piece), piece).Load(warp)
				if k.memory.WaitLoads(); column+piece == width {
					k.memory.BeforeSync()
					results.Release(result.Index)
				}
				sums.Columns(column, piece).AddScaled(partial, factors)
			}
		})
		k.out.Write(sums, k.InD(top, tile.Column)...)
	})
	k.out.Finish()
}
