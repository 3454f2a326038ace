package recipe_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/emit/recipe/ampere"
	"github.com/gpuisa/gpuisa/emit/recipe/check"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/epilogue"
	"github.com/gpuisa/gpuisa/emit/recipe/hopper"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/tensor"
	"github.com/gpuisa/gpuisa/tests/recipe/trial"
)

// routed returns the counts of so many experts, of which all but a few have none.
func routed(experts int, rows map[int]int32) []int32 {
	counts := make([]int32, experts)
	for expert, count := range rows {
		counts[expert] = count
	}
	return counts
}

// kernelsOf checks a product, and returns the names of the kernels that it took.
func kernelsOf(t *testing.T, p trial.Product) (names []string) {
	t.Helper()
	p.Check(t, watched{Device: sim.Config{Multiprocessors: 6, Seed: 1}.Open(), onLoad: func(k device.Kernel) { names = append(names, k.Name) }})
	return names
}

func TestFewRowsTakeAnyRouting(t *testing.T) {
	const m = 21
	routings := [][]int32{
		{0, 0, m},
		{1, 17, 1, 1, 1}, // the most tiles that so many groups can need
		{3, -5, 0, 9, math.MinInt32, 2},
		{2, math.MaxInt32, math.MaxInt32, math.MaxInt32, 7},
		{0, 0, 0, 0},
		routed(67, map[int]int32{0: 1, 31: 2, 32: 9, 66: 4}),
		routed(32, map[int]int32{31: 1}),
	}
	types := []dtype.Type{dtype.Int4, dtype.BF16, dtype.E4M3Block, dtype.Int4, dtype.E4M3, dtype.I8}
	for i := range trial.Count(3 * len(routings)) {
		counts, target := routings[i/3%len(routings)], []ptx.Target{ptx.SM90a, ptx.SM89, ptx.SM90a}[i%3]
		p := trial.Product{
			Config: recipe.GEMMConfig{Target: target, Type: types[(i+i/3)%len(types)], Out: dtype.F32}, Size: recipe.Size{M: m, N: 40, K: 256},
			Batch: len(counts), Groups: counts, Epilogue: "marks", Alpha: 0.5, Beta: -2, C: []string{"none", "own", "D", "own"}[i%4], Weights: true,
		}
		if p.Config.Type.IsInteger() {
			p.Alpha = 0x1p-14
		}
		if i%3 == 2 {
			p.Config.Split, p.Config.Tile, p.Size.K = 2, recipe.Size{M: 8, N: 16}, 384
		}
		if i%5 == 0 {
			p.Epilogue, p.C = "swiglu", "none"
		}
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			if names := kernelsOf(t, p); len(names) != 1 || !strings.HasSuffix(names[0], "mma_few_gemm") {
				t.Errorf("the kernels are %v, want one for few rows and no other", names)
			}
		})
	}
}

// The simulator reports a read of memory that nothing has written, as the idle expert's weights are here.
// The counts come from the kernel before, which it reports too if they are read ahead of the wait.
func TestFewRowsReadOnlyTheExpertsThatHaveRows(t *testing.T) {
	const m, n, k = 4, 16, 64
	for _, f := range []contract.GEMMFamily{hopper.FewRows(), ampere.FewRows()} {
		c := recipe.GEMMConfig{Target: ptx.SM90a, Type: dtype.I8, Size: recipe.Size{M: m, N: n, K: k}}
		router, err := f.Build(c)
		testfiles.Must(t, err)
		c.Form = recipe.Form{Grouped: true, ConstantB: true}
		g, err := f.Build(c)
		testfiles.Must(t, err)
		for busy := range 2 {
			gpu := sim.Config{}.Open()
			ones := func(rows int) tensor.View {
				return tensor.Dense(dtype.I8, rows, k).On(devicetest.Upload(t, gpu, slices.Repeat([]byte{1}, rows*k)))
			}
			scores := make([]byte, 4*k)
			scores[busy*k] = m
			counts, d := undefined(t, gpu, dtype.I32, 1, 4), undefined(t, gpu, dtype.I32, m, n)
			// Only the first expert's weights are defined.
			experts := undefined(t, gpu, dtype.I8, 4, n, k)
			testfiles.Must(t, experts.Index(0, 0).Buffer.Write(slices.Repeat([]byte{2}, n*k)))
			route := recipe.Product{A: ones(1), B: tensor.Dense(dtype.I8, 4, k).On(devicetest.Upload(t, gpu, scores)), D: counts}
			product := recipe.Product{A: ones(m), B: experts, D: d, Groups: counts.Index(0, 0), ConstantB: true}
			err := check.Once(t.Context(), gpu, func(s device.Stream) error {
				testfiles.Must(t, enqueuePlan(gpu, s, router, route))
				return enqueuePlan(gpu, s, g, product)
			})
			if busy == 1 {
				if err == nil {
					t.Errorf("%s: the simulator does not report weights that are undefined", f.Name)
				}
				continue
			}
			testfiles.Must(t, err)
			if got := devicetest.Download[int32](t, d.Buffer); !slices.Equal(got, slices.Repeat([]int32{2 * k}, m*n)) {
				t.Errorf("%s gives %v, want %d throughout", f.Name, got, 2*k)
			}
		}
	}
}

// These are the ways on which the kernel that a product first gets cannot take packed weights, or write D.
func TestWeightsServeGroupsAndBatchesOnEveryPath(t *testing.T) {
	groups := []int32{5, -1, 0, 9}
	for i, c := range []struct {
		target ptx.Target
		typ    dtype.Type
		m      int
		groups []int32
		last   string
	}{
		{ptx.SM90a, dtype.Int4, 16, groups, "gemm_finish"},
		{ptx.SM80, dtype.Int4, 140, []int32{70, 0, 3, math.MaxInt32}, "gemm_finish"},
		{ptx.SM100a, dtype.BF16, 80, groups, "gemm_finish"},
		{ptx.SM100a, dtype.NVFP4, 16, groups, "plain_gemm"},
		{ptx.SM100a, dtype.MXFP4, 16, nil, "gemm_finish"},
		{ptx.SM75, dtype.Int4, 16, groups, "plain_gemm"},
	} {
		p := trial.Product{
			Config: recipe.GEMMConfig{Target: c.target, Type: c.typ, Out: dtype.BF16}, Size: recipe.Size{M: c.m, N: 35, K: 160},
			Batch: len(groups), Groups: c.groups, Epilogue: "marks", C: "D", Weights: true, D: trial.Placement{Transposed: i%2 == 0, Gap: 1},
		}
		t.Run(fmt.Sprint(c.target, "/", c.typ), func(t *testing.T) {
			t.Parallel()
			if names := kernelsOf(t, p); !slices.Contains(names, c.last) {
				t.Errorf("the kernels are %v, want %s among them", names, c.last)
			}
		})
	}
}

func TestWeightsAreOfOneSize(t *testing.T) {
	g := newGEMM(t, sim.Config{}.Open(), recipe.GEMMConfig{Type: dtype.Int4})
	one, other := int4Weights(16, 128, 1, usualExponents), int4Weights(32, 128, 1, usualExponents)
	for want, b := range map[string][]recipe.Matrix{"at least one matrix": nil, "matrix 2 of B is 32x128 of int4; it must be 16x128": {one, one, other}} {
		if _, err := g.Weights(b...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// Finding the group costs the main loop nothing, and assemble fails on a spill or a warning.
func TestFewRowsKeepTheirLoopsWithGroups(t *testing.T) {
	for _, f := range []struct {
		contract.GEMMFamily
		target ptx.Target
	}{{hopper.FewRows(), ptx.SM90a}, {ampere.FewRows(), ptx.SM80}} {
		for _, typ := range []dtype.Type{dtype.BF16, dtype.Int4} {
			t.Run(fmt.Sprint(f.Name, "/", typ), func(t *testing.T) {
				t.Parallel()
				configs, err := f.Configs(recipe.GEMMConfig{
					Target: f.target, Type: typ, Out: dtype.BF16, Fused: epilogue.SwiGLU(),
					Size: recipe.Size{M: 4, N: 28672, K: 4096}, Batch: 8, Form: recipe.Form{Grouped: true},
				})
				testfiles.Must(t, err)
				length := func(grouped bool) int {
					configs[0].Form.Grouped = grouped
					g, err := f.Write(configs[0])
					testfiles.Must(t, err)
					return len(disassemble(t, assemble(t, g.Kernel.Code, f.target)).loop(t, "[GH]MMA"))
				}
				with, without := length(true), length(false)
				if t.Logf("%v: %d instructions, and %d without groups", configs[0], with, without); with > without*105/100 {
					t.Error("the loop is more than 5% longer")
				}
			})
		}
	}
}
