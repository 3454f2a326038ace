package recipe_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/tensor"
)

// With equal scores, a query gets the mean of the values that it sees.
func ExampleNewAttention() {
	const tokens, heads, kvHeads, size = 40, 4, 2, 64
	gpu := sim.Config{}.Open()
	stream, check := gpu.NewStream(), func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	const width = (heads + 2*kvHeads) * size
	values := make([]float32, tokens*width)
	for token := range tokens {
		values[token*width+(heads+kvHeads)*size] = float32(token) // the first element of V
	}
	host, err := tensor.New(dtype.BF16, values, tokens, width)
	check(err)
	qkv, err := tensor.Upload(gpu, host)
	check(err)
	out, err := tensor.Alloc(gpu, dtype.BF16, tokens, heads*size)
	check(err)

	attention, err := recipe.NewAttention(gpu, recipe.AttentionConfig{HeadSize: size, Causal: true})
	check(err)
	byHead := func(v tensor.View) tensor.View { return v.Reshape(tokens, v.Extent(1)/size, size).Permute(1, 0, 2) }
	all := byHead(qkv)
	problem := recipe.AttentionProblem{
		Q: all.Slice(0, 0, heads), K: all.Slice(0, heads, heads+kvHeads), V: all.Slice(0, heads+kvHeads, heads+2*kvHeads),
		Out: byHead(out),
	}
	check(attention.Enqueue(stream, problem))
	check(stream.Sync(context.Background()))
	result, err := out.Download()
	check(err)
	fmt.Println(result.At(0, 0), result.At(7, 0), result.At(39, 0))

	// One query, against as many keys as the device's memory says when the graph runs.
	length, err := tensor.Alloc(gpu, dtype.I32, 1)
	check(err)
	problem.Q, problem.Out, problem.KeyLengths = problem.Q.Rows(0, 1), problem.Out.Rows(0, 1), length
	step, err := gpu.Capture(func(s device.Stream) { check(attention.Enqueue(s, problem)) })
	check(err)
	stream.FillWords(length.Buffer, 11)
	stream.Replay(step)
	check(stream.Sync(context.Background()))
	result, err = out.Download()
	check(err)
	fmt.Println(result.At(0, 0))
	// Output:
	// 0 3.5 19.5
	// 5
}
