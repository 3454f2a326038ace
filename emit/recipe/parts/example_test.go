package parts_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
)

// A tile is 64×64, and a stage has 64 rows of 64 f16 for each side of it.
const (
	tile      = 64
	tileBytes = tile * 128
	stages    = 3
	consumers = 4 // warps
)

var (
	schedule = parts.Schedule{Rows: tile, Columns: tile}
	epilogue = parts.Epilogue{Type: ptx.F32, Columns: tile, Buffers: 2}
)

// gram returns a kernel for X·Xᵀ, where X has n rows.
func gram() (device.Kernel, error) {
	k := ptxbuild.New(ptx.SM90a).Kernel("gram")
	k.Block(32 * (consumers + 1))
	x, d, n, depth := k.TensorMap("X"), epilogue.Param(k, "D"), k.Param("n", ptx.U32), k.Param("depth", ptx.U32)
	buffers, staging := k.DynamicShared(stages*2*tileBytes, 1024), k.DynamicShared(consumers*epilogue.WarpBytes(), 1024)
	warp := parts.Warp(k)
	out := epilogue.Begin(k, parts.Result{D: d, M: n, N: n, Staging: staging, Warp: warp})
	pipeline := parts.NewPipeline(k, parts.PipelineConfig{Stages: stages, Releases: consumers})
	parts.Start(k, 1)

	produce := func() {
		cursor := pipeline.Producer()
		schedule.ForEach(k, n, n, func(t parts.Tile) {
			k.For(ptx.Imm(0), depth, ptx.Imm(tile), func(at ptx.Operand) {
				stage := cursor.Next()
				buffer := k.Index(buffers, stage.Index, 2*tileBytes)
				k.MbarrierExpect(stage.Full, ptx.Imm(2*tileBytes))
				k.LoadTile(buffer, x, stage.Full, at, t.Row)
				k.LoadTile(buffer.Offset(tileBytes), x, stage.Full, at, t.Column)
			})
		})
	}
	consume := func() {
		cursor, sums := pipeline.Consumer(), k.Regs(ptx.F32, tile/2)
		schedule.ForEach(k, n, n, func(t parts.Tile) {
			for _, sum := range sums {
				k.Assign(sum, ptx.ImmF32(0))
			}
			k.For(ptx.Imm(0), depth, ptx.Imm(tile), func(ptx.Operand) {
				stage := cursor.Next()
				multiply(k, sums, k.Index(buffers, stage.Index, 2*tileBytes))
				cursor.Release(stage.Index)
			})
			out.Store(k.Mad(warp, ptx.Imm(parts.StripRows), t.Row), t.Column, sums)
		})
		out.Finish()
	}
	k.IfElse(k.Compare(ptx.CmpLT, warp, ptx.Imm(consumers)), consume, func() { k.If(k.Elect(), produce) })
	return k.Build()
}

// multiply adds the product of a stage's two halves to sums.
func multiply(k *ptxbuild.Function, sums []ptx.Operand, buffer ptx.Operand) {
	word, err := layout.KMajorTile(layout.Swizzle128B).Wgmma()
	k.Fail(err)
	first := k.Add(k.Convert(ptx.U64, k.ExtractBits(buffer, ptx.Imm(4), ptx.Imm(14))), ptx.Imm(word))
	ptx.WgmmaFence{}.Emit(k)
	for offset := 0; offset < 128; offset += 32 {
		ptx.WgmmaMmaAsync{
			Shape: ptx.MNK(tile, tile, 16), DType: ptx.F32, AType: ptx.F16, BType: ptx.F16, D: sums,
			ADesc: k.Add(first, ptx.Imm(offset/16)), BDesc: k.Add(first, ptx.Imm((tileBytes+offset)/16)), ScaleD: ptx.Imm(1),
		}.Emit(k)
	}
	ptx.WgmmaCommitGroup{}.Emit(k)
	ptx.WgmmaWaitGroup{N: ptx.Imm(0)}.Emit(k)
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// A kernel of your own from all three parts. Each element of X is the number of its row, so D[i][j] is i·j·depth.
func Example() {
	const n, depth = 200, 264
	values := make([]float32, n*depth)
	for i := range values {
		values[i] = float32(i / depth)
	}
	gpu := sim.Config{ProxyFences: true}.Open()
	x := device.TensorMap{
		Buffer: must(device.Upload(gpu, must(recipe.NewMatrix(dtype.F16, n, depth, values)).Data)), Element: dtype.F16,
		Dims: []int{depth, n}, Strides: []int{2 * depth}, Box: []int{tile, tile}, Swizzle: layout.Swizzle128B,
	}
	d := must(gpu.Alloc(4 * n * n))
	grid, waves := schedule.Grid(n, n, gpu.Info().Multiprocessors, 1)
	if err := device.Run(context.Background(), gpu, must(gram()), grid, x, epilogue.Arg(d, n, n), device.U32(n), device.U32(depth)); err != nil {
		log.Fatal(err)
	}
	result := must(device.Download[float32](d))
	fmt.Println(grid.X, "blocks take", waves, "tiles each")
	fmt.Println(result[2*n+3]/depth, result[199*n+100]/depth)
	// Output:
	// 4 blocks take 4 tiles each
	// 6 19900
}
