package sim_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/tensor"
)

// BenchmarkLayer times the four products of one layer of SmolLM2-135M, for one token and for a prompt.
// Its numbers are not small integers, so the tensor cores must round.
func BenchmarkLayer(b *testing.B) {
	const hidden, projected, inner = 576, 960, 1536
	for _, target := range []ptx.Target{ptx.SM80, ptx.SM90a} {
		for _, tokens := range []int{1, 32} {
			b.Run(fmt.Sprint(target, "/", tokens), func(b *testing.B) {
				gpu, random := sim.Config{}.Open(), rand.New(rand.NewPCG(1, 2))
				matrix := func(rows, columns int) tensor.View {
					values := make([]float32, rows*columns)
					for i := range values {
						values[i] = float32(random.NormFloat64())
					}
					host, err := tensor.New(dtype.BF16, values, rows, columns)
					testfiles.Must(b, err)
					view, err := tensor.Upload(gpu, host)
					testfiles.Must(b, err)
					return view
				}
				var products []contract.Product
				for _, weights := range [][2]int{{projected, hidden}, {hidden, hidden}, {2 * inner, hidden}, {hidden, inner}} {
					n, k := weights[0], weights[1]
					products = append(products, contract.Product{A: matrix(tokens, k), B: matrix(n, k), D: matrix(tokens, n), ConstantB: true})
				}
				gemm, err := recipe.NewGEMM(gpu, recipe.GEMMConfig{Target: target, Out: dtype.BF16})
				testfiles.Must(b, err)
				stream := gpu.NewStream()
				for b.Loop() {
					for _, p := range products {
						testfiles.Must(b, gemm.Enqueue(stream, p))
					}
					testfiles.Must(b, stream.Sync(b.Context()))
				}
			})
		}
	}
}
