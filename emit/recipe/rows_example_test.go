package recipe_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/tensor"
)

func ExampleNewRMSNorm() {
	gpu := sim.Config{}.Open()
	defer func() { _ = gpu.Close() }()
	vector := func(values ...float32) tensor.View { return upload(gpu, dtype.BF16, values, len(values)) }
	x, residual, gains, stream := vector(1, 4), vector(0, 3), vector(10, 10), gpu.NewStream()

	norm, err := recipe.NewRMSNorm(gpu, recipe.NormConfig{Epsilon: 1e-6})
	if err != nil {
		log.Fatal(err)
	}
	// residual += x, and then x = norm(residual) × gains.
	err = norm.Enqueue(stream, recipe.NormProblem{Out: x, X: x, Weight: gains, Residual: residual, Sum: residual})

	if err := errors.Join(err, stream.Sync(context.Background())); err != nil {
		log.Fatal(err)
	}
	got, err := x.Download()
	fmt.Println(got.Values(), err)
	// Output: [2 14] <nil>
}

// One product has left the gate and the up projection side by side.
func ExampleNewSwiGLU() {
	gpu := must(sim.Open())
	stream, both := gpu.NewStream(), upload(gpu, dtype.F32, []float32{0, 1, 5, 10}, 1, 4)
	out := must(tensor.Alloc(gpu, dtype.F32, 1, 2))

	swiglu := must(recipe.NewSwiGLU(gpu, recipe.RowConfig{}))
	err := swiglu.Enqueue(stream, recipe.ActivationProblem{Out: out, X: both.Columns(0, 2), Up: both.Columns(2, 4)})

	err = errors.Join(err, stream.Sync(context.Background()))
	fmt.Printf("%.2f %v\n", must(out.Download()).Values(), err)
	// Output: [0.00 7.31] <nil>
}
