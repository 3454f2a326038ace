package recipe_test

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/emit/recipe/check"
	"github.com/gpuisa/gpuisa/emit/recipe/epilogue"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/tensor"
)

func newGEMM(t *testing.T, d device.Device, c recipe.GEMMConfig) *recipe.DeviceGEMM {
	t.Helper()
	g, err := recipe.NewGEMM(d, c)
	testfiles.Must(t, err)
	return g
}

func random(t *testing.T, d device.Device, of dtype.Type, rows, columns int) tensor.View {
	t.Helper()
	m, err := check.Random(of, rows, columns, uint64(rows))
	testfiles.Must(t, err)
	v, err := tensor.Upload(d, m.Elements())
	testfiles.Must(t, err)
	return v
}

var gemmTargets = []ptx.Target{ptx.SM80, ptx.SM90a, ptx.SM100a}

func TestExtremeShapesOnTheSimulator(t *testing.T) {
	for _, target := range gemmTargets {
		for _, size := range []recipe.Size{
			{M: 1, N: 50257, K: 8}, {M: 66, N: 1025, K: 8}, {M: 9001, N: 1, K: 1}, {M: 70, N: 8, K: 8200}, {M: 3, N: 5}, {M: 130, N: 8}, {N: 8, K: 8}, {M: 8, K: 8},
		} {
			if testing.Short() && size.M*size.N > 100 {
				continue
			}
			t.Run(fmt.Sprint(target, "/", size), func(t *testing.T) {
				t.Parallel()
				g := newGEMM(t, sim.Config{Multiprocessors: 32}.Open(), recipe.GEMMConfig{Target: target, Out: dtype.BF16})
				_, err := g.Verify(t.Context(), size, recipe.VerifyOptions{})
				testfiles.Must(t, err)
			})
		}
	}
}

func TestALongKIsSliced(t *testing.T) {
	all := recipe.Catalogue()
	for size, want := range map[recipe.Size]string{
		{M: 128, N: 128, K: 65536}: "32 slices", {M: 512, N: 512, K: 65536}: "8 slices", {M: 128, N: 256, K: 7168}: "7 slices",
		{M: 384, N: 512, K: 65536}:  "8 slices", // 11 would leave a shorter last one.
		{M: 128, N: 4096, K: 14336}: "", {M: 128, N: 128, K: 2048}: "", {M: 1, N: 1024, K: 8192}: "",
	} {
		candidates, err := all[len(all)-1].Candidates(recipe.Request{Target: "sm_90a", Sizes: []int{size.M, size.N, size.K}})
		testfiles.Must(t, err)
		if got := regexp.MustCompile(`\d+ slices`).FindString(candidates[0].Config); got != want {
			t.Errorf("%v gets %s, want %q", size, candidates[0].Config, want)
		}
	}
}

// Each product reads the one before, as A and then as B, and the simulator reports a read that comes before the kernel's wait.
// Other orders of warps and blocks, and a graph, must give the same bits.
func TestChainedProductsAreOrderedAndRepeatable(t *testing.T) {
	for _, target := range gemmTargets {
		for _, m := range []int{8, 136} {
			var first []byte
			for seed := range uint64(2) {
				gpu := sim.Config{Seed: seed}.Open()
				g := newGEMM(t, gpu, recipe.GEMMConfig{Target: target, Out: dtype.BF16})
				x, w, y, z := random(t, gpu, dtype.BF16, m, 64), random(t, gpu, dtype.BF16, 64, 64), random(t, gpu, dtype.BF16, m, 64), random(t, gpu, dtype.BF16, m, m)
				chain := func(s device.Stream) error {
					return errors.Join(
						g.Enqueue(s, recipe.Product{A: x, B: w, D: y, ConstantB: true}), g.Enqueue(s, recipe.Product{A: y, B: w, D: x, ConstantB: true}),
						g.Enqueue(s, recipe.Product{A: y.Columns(0, 60), B: x.Columns(1, 61), D: z}), g.Enqueue(s, recipe.Product{A: y, B: x, C: z, D: z}),
					)
				}
				testfiles.Must(t, check.Once(t.Context(), gpu, func(s device.Stream) error {
					if seed == 0 {
						return chain(s)
					}
					graph, err := gpu.Capture(func(s device.Stream) { testfiles.Must(t, chain(s)) })
					if err == nil {
						s.Replay(graph)
					}
					return err
				}))
				if got := devicetest.Download[byte](t, z.Buffer); first == nil {
					first = got
				} else if !bytes.Equal(got, first) {
					t.Errorf("%v with %d rows gives other bits in another order", target, m)
				}
			}
		}
	}
}

// That the simulator objects shows that B really is read early.
func TestAConstantBIsReadEarly(t *testing.T) {
	for _, target := range gemmTargets[1:] {
		gpu := sim.Config{}.Open()
		g := newGEMM(t, gpu, recipe.GEMMConfig{Target: target, Out: dtype.BF16})
		x, y, z := random(t, gpu, dtype.BF16, 72, 72), random(t, gpu, dtype.BF16, 72, 72), random(t, gpu, dtype.BF16, 72, 72)
		err := check.Once(t.Context(), gpu, func(s device.Stream) error {
			return errors.Join(g.Enqueue(s, recipe.Product{A: x, B: x, D: y}), g.Enqueue(s, recipe.Product{A: x, B: y, D: z, ConstantB: true}))
		})
		if err == nil || !strings.Contains(err.Error(), "griddepcontrol.wait") {
			t.Errorf("%v: %v, want a report of a read before the wait", target, err)
		}
	}
}

func TestBadProductsAreRefused(t *testing.T) {
	gpu := sim.Config{}.Open()
	g, s := newGEMM(t, gpu, recipe.GEMMConfig{Out: dtype.BF16}), gpu.NewStream()
	a, b, d := random(t, gpu, dtype.BF16, 8, 16), random(t, gpu, dtype.BF16, 16, 16), random(t, gpu, dtype.BF16, 8, 16)
	for want, p := range map[string]recipe.Product{
		"D overlaps A":               {A: a, B: b, D: a},
		"D overlaps B":               {A: a, B: b, D: b.Rows(8, 16)},
		"D overlaps C":               {A: a.Rows(0, 7), B: b, C: d.Rows(1, 8), D: d.Rows(0, 7)},
		"it must be 16x16 of bf16":   {A: a, B: b.Columns(0, 8), D: d},
		"A: the tensor is not set":   {B: b, D: d},
		"lie in one place":           {A: a, B: b, D: d.Repeated(2)},
		"has no scale factors":       {A: a, B: b, D: d, ScaleA: a},
		"a dense vector of i32":      {A: a, B: b, D: d, Groups: a},
		"Groups starts at offset 2":  {A: a, B: b, D: d, Groups: tensor.Dense(dtype.I32, 1).On(a.Columns(1, 3).Buffer)},
		"Extra: epilogue takes 0":    {A: a, B: b, D: d, Extra: []device.Arg{a.Buffer}},
		"B is 16x32, which does not": recipe.Weights{B: b, N: 16, K: 32}.Times(a, d),
	} {
		if err := g.Enqueue(s, p); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v, want %q", err, want)
		}
	}
	testfiles.Must(t, errors.Join(s.Sync(t.Context()), g.Close()))
	if err := g.Enqueue(s, recipe.Product{A: a, B: b, D: d}); !errors.Is(err, device.ErrClosed) {
		t.Errorf("once closed: %v", err)
	}
}

func TestEveryFormAssembles(t *testing.T) {
	forms := []recipe.Form{{TransposedA: true, TransposedB: true, Strided: true, ConstantB: true}, {Grouped: true}}
	for _, target := range []ptx.Target{ptx.SM89, ptx.SM90a, ptx.SM100a, ptx.SM120, ptx.SM75} {
		for i, typ := range []dtype.Type{dtype.BF16, dtype.E4M3Block, dtype.I8} {
			if testing.Short() && i > 0 {
				continue
			}
			t.Run(fmt.Sprint(target, "/", typ), func(t *testing.T) {
				t.Parallel()
				fused := []epilogue.Epilogue{epilogue.Bias(dtype.BF16).Then(epilogue.SwiGLU()), {}, epilogue.Scales()}[i]
				g := newGEMM(t, sim.Config{Multiprocessors: 132}.Open(), recipe.GEMMConfig{Target: target, Type: typ, Out: dtype.BF16, Fused: fused})
				kernel, err := g.For(recipe.Size{M: 4096, N: 4096, K: 4096}, forms[(i+target.Number())%2])
				testfiles.Must(t, err)
				assemble(t, kernel.Kernel.Code, target)
			})
		}
	}
}

func TestInt4WeightsThatWouldOverflowAreRefused(t *testing.T) {
	for _, c := range []struct {
		activations dtype.Type
		weight      float32
		refused     bool
	}{{dtype.F16, 6e4, false}, {dtype.F16, 7e4, true}, {dtype.BF16, 1e37, false}, {dtype.BF16, 1e38, true}} {
		m, err := tensor.NewMatrix(dtype.Int4, 2, 2, []float32{1, 1, 0, c.weight})
		testfiles.Must(t, err)
		_, err = newGEMM(t, sim.Config{}.Open(), recipe.GEMMConfig{Type: dtype.Int4, Activations: c.activations}).Weights(m)
		if (err != nil) != c.refused || err != nil && !strings.Contains(err.Error(), "at row 1") {
			t.Errorf("%v with %v: %v", c.weight, c.activations, err)
		}
	}
}
