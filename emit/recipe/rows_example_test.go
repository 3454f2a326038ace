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
	upload := func(values ...float32) tensor.View {
		host, err := tensor.New(dtype.BF16, values, len(values))
		view, uploadErr := tensor.Upload(gpu, host)
		if err := errors.Join(err, uploadErr); err != nil {
			log.Fatal(err)
		}
		return view
	}
	x, residual, gains, stream := upload(1, 4), upload(0, 3), upload(10, 10), gpu.NewStream()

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
