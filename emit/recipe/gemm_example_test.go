package recipe_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/emit/recipe/epilogue"
	"github.com/gpuisa/gpuisa/emit/recipe/tune"
	"github.com/gpuisa/gpuisa/tensor"
)

func upload(gpu device.Device, t dtype.Type, values []float32, shape ...int) tensor.View {
	return must(tensor.Upload(gpu, must(tensor.New(t, values, shape...))))
}

// The keys of two tokens go straight into their columns of a fused QKV.
func ExampleNewGEMM() {
	gpu := must(sim.Open())
	stream := gpu.NewStream()
	x, weights := upload(gpu, dtype.BF16, []float32{1, 2, 3, 4}, 2, 2), upload(gpu, dtype.BF16, []float32{1, 1, 1, -1}, 2, 2)
	qkv := upload(gpu, dtype.BF16, make([]float32, 12), 2, 6)

	gemm := must(recipe.NewGEMM(gpu, recipe.GEMMConfig{Type: dtype.BF16, Out: dtype.BF16}))
	err := gemm.Enqueue(stream, recipe.Product{A: x, B: weights, D: qkv.Columns(2, 4)})

	err = errors.Join(err, stream.Sync(context.Background()))
	fmt.Println(must(qkv.Download()).Values(), err)
	// Output: [0 0 3 -1 0 0 0 0 7 -1 0 0] <nil>
}

// Two tokens go to the first expert, none to the second, and one to the third.
func ExampleNewGEMM_groups() {
	gpu := must(sim.Open())
	stream, gemm := gpu.NewStream(), must(recipe.NewGEMM(gpu, recipe.GEMMConfig{}))
	tokens, experts := upload(gpu, dtype.BF16, []float32{1, 2, 3}, 3, 1), upload(gpu, dtype.BF16, []float32{10, 20, 30}, 3, 1, 1)
	counts, d := upload(gpu, dtype.I32, []float32{2, 0, 1}, 3), must(tensor.Alloc(gpu, dtype.F32, 3, 1))

	err := gemm.Enqueue(stream, recipe.Product{A: tokens, B: experts, Groups: counts, D: d})

	err = errors.Join(err, stream.Sync(context.Background()))
	fmt.Println(must(d.Download()).Values(), err)
	// Output: [10 20 90] <nil>
}

// A layer with 4-bit weights, a bias and a ReLU.
func ExampleDeviceGEMM_Weights() {
	gpu := must(sim.Open())
	stream, x, y := gpu.NewStream(), upload(gpu, dtype.BF16, []float32{1, 2}, 1, 2), must(tensor.Alloc(gpu, dtype.F32, 1, 2))
	bias, values := must(device.Upload(gpu, []float32{100, 0})), []float32{7, 1, -7, 1}

	gemm := must(recipe.NewGEMM(gpu, recipe.GEMMConfig{Type: dtype.Int4, Fused: epilogue.Bias(dtype.F32).Then(epilogue.ReLU())}))
	weights := must(gemm.Weights(must(tensor.NewMatrix(dtype.Int4, 2, 2, values))))
	product := weights.Times(x, y)
	product.Extra = []device.Arg{bias}
	err := gemm.Enqueue(stream, product)

	err = errors.Join(err, stream.Sync(context.Background()))
	fmt.Println(must(y.Download()).Values(), err)
	// Output: [109 0] <nil>
}

func tuneAll(ctx context.Context, gemm *recipe.DeviceGEMM) error {
	for _, shape := range gemm.Untuned() {
		if _, _, err := gemm.Tune(ctx, shape); err != nil {
			return err
		}
	}
	return nil
}

func ExampleDeviceGEMM_Untuned() {
	gpu := must(sim.Open())
	gemm := must(recipe.NewGEMM(gpu, recipe.GEMMConfig{Tile: recipe.Size{M: 64, N: 32}, Cluster: recipe.Cluster{M: 1, N: 1}, Stages: 2, Tuning: tune.Off}))
	must(gemm.Verify(context.Background(), recipe.Size{M: 8, N: 8, K: 8}, recipe.VerifyOptions{}))
	fmt.Println(len(gemm.Untuned()) > 0, tuneAll(context.Background(), gemm), len(gemm.Untuned()))
	// Output: true <nil> 0
}
