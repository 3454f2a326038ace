package recipe_test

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
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func biasAndReLU(k *ptxbuild.Function) parts.Elementwise {
	bias := k.Pointer("bias")
	return func(_, column, value ptx.Operand) ptx.Operand {
		sum := k.Add(value, k.Load(ptx.Global, ptx.F32, k.Index(bias, column, 4)))
		return k.Max(sum, ptx.ImmF32(0))
	}
}

// A layer of a network: a product, a bias and a ReLU in one kernel.
func ExampleWGMMA() {
	gpu := must(sim.Open())
	g := must(recipe.WGMMA(recipe.GEMMConfig{Type: dtype.BF16, Epilogue: biasAndReLU}))
	d := must(g.Multiply(context.Background(), gpu, recipe.Operands{
		Alpha: 1,
		A:     must(recipe.NewMatrix(dtype.BF16, 1, 2, []float32{1, 2})),
		B:     must(recipe.NewMatrix(dtype.BF16, 4, 2, []float32{1, 0, 0, 1, 1, 1, -1, -1})),
		Extra: []device.Arg{must(device.Upload(gpu, []float32{10, 20, 30, 0}))},
	}))
	fmt.Println(d.Values())
	// Output: [11 22 33 0]
}

// Quantize finds each block's scale factor, and Multiply packs those as the tensor core reads them.
func ExampleTcgen05() {
	gpu := must(sim.Open())
	a, scaleA, errA := recipe.Quantize(dtype.NVFP4, 1, 4, []float32{6, 3, -2, 1})
	b, scaleB, errB := recipe.Quantize(dtype.NVFP4, 2, 4, []float32{60, 0, 0, 0, 30, 30, 30, 30})
	if errA != nil || errB != nil {
		log.Fatal(errA, errB)
	}
	g := must(recipe.Tcgen05(recipe.GEMMConfig{Type: dtype.NVFP4, Out: dtype.BF16}))
	d := must(g.Multiply(context.Background(), gpu, recipe.Operands{Alpha: scaleA * scaleB, A: a, B: b}))
	fmt.Println(d.Values())
	// Output: [360 240]
}

func ExampleWGMMAConfigs() {
	size := recipe.Size{M: 4096, N: 4096, K: 4096}
	for _, c := range must(recipe.WGMMAConfigs(recipe.GEMMConfig{Size: size, Tile: recipe.Size{M: 128, N: 256}, Stages: 3})) {
		fmt.Println(c)
	}
	// Output:
	// tile 128x256x64, 3 stages, cluster 2x1
	// tile 128x256x64, 3 stages, cluster 1x1
	// tile 128x256x64, 3 stages, cluster 1x2
}
