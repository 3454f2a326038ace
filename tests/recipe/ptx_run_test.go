package recipe_test

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/tests/recipe/trial"
)

// biasReLU reads by row as well as by column. The simulator reports any index past the end of either array.
func biasReLU(k *ptxbuild.Function) parts.Elementwise {
	byRow, byColumn := k.Pointer("byRow"), k.Pointer("byColumn")
	return func(row, column, value ptx.Operand) ptx.Operand {
		bias := k.Add(k.Load(ptx.Global, ptx.F32, k.Index(byRow, row, 4)), k.Load(ptx.Global, ptx.F32, k.Index(byColumn, column, 4)))
		return k.Max(k.Add(value, bias), ptx.ImmF32(0))
	}
}

// verify runs a GEMM on a simulator with so many multiprocessors.
func verify(t *testing.T, g *recipe.GEMM, size recipe.Size, multiprocessors int, withBias bool) error {
	t.Helper()
	gpu, padded := sim.Config{Multiprocessors: multiprocessors}.Open(), g.Padded(size)
	var options recipe.VerifyOptions
	if withBias {
		ramp := func(n int, step float32) (values []float32) {
			for i := range n {
				values = append(values, float32(i%61-30)*step)
			}
			return values
		}
		byRow, byColumn := ramp(padded.M, 0x1p-4), ramp(padded.N, 0x1p-7)
		options.Extra = []device.Arg{devicetest.Upload(t, gpu, byRow), devicetest.Upload(t, gpu, byColumn)}
		options.Epilogue = func(row, column int, value float64) float64 {
			return max(value+float64(byRow[row]+byColumn[column]), 0)
		}
	}
	_, err := g.Verify(t.Context(), gpu, size, options)
	return err
}

// demanding returns a size for one cluster: no multiple of the tile, in several tiles, and deep enough to wrap the stages twice in each.
func demanding(c recipe.GEMMConfig) recipe.Size {
	return recipe.Size{M: c.Tile.M*c.Cluster.M + 9, N: c.Tile.N*c.Cluster.N + 40, K: 2*c.Stages*c.Tile.K + 32}
}

func (r ptxGEMM) complete(t *testing.T, c recipe.GEMMConfig) recipe.GEMMConfig {
	t.Helper()
	configs, err := r.configs(c)
	testfiles.Must(t, err)
	return configs[0]
}

func TestPTXDefaultsAreRightOnTheSimulator(t *testing.T) {
	for _, r := range ptxGEMMs {
		for i, typ := range r.types() {
			for o, out := range resultsOf(typ) {
				if !sampled(0, i, 1) || !wide && i%2 != o {
					continue
				}
				t.Run(fmt.Sprint(r.name, "/", typ, "/", out), func(t *testing.T) {
					t.Parallel()
					c := r.complete(t, recipe.GEMMConfig{Type: typ, Out: out})
					testfiles.Must(t, verify(t, r.must(t, c), demanding(c), c.Cluster.Blocks(), false))
				})
			}
		}
	}
}

func TestPTXSmallestProblems(t *testing.T) {
	for _, r := range ptxGEMMs {
		for _, typ := range r.types() {
			size := recipe.Size{M: 1, N: 1, K: 1}
			if err := verify(t, r.must(t, recipe.GEMMConfig{Type: typ, Size: size, Epilogue: biasReLU}), size, 4, true); err != nil {
				t.Errorf("%s %v: %v", r.name, typ, err)
			}
		}
	}
}

func TestAlphaIsOneUnlessGiven(t *testing.T) {
	g, gpu := mma.must(t, recipe.GEMMConfig{Size: recipe.Size{M: 1, N: 1, K: 1}}), sim.Config{}.Open()
	three, err := recipe.NewMatrix(dtype.BF16, 1, 1, []float32{3})
	testfiles.Must(t, err)
	for _, c := range [][2]float32{{0, 9}, {2, 18}, {float32(math.Copysign(0, -1)), 0}} {
		if d, err := g.Multiply(t.Context(), gpu, recipe.Operands{Alpha: c[0], A: three, B: three}); err != nil || d.Values()[0] != c[1] {
			t.Errorf("α of %v: %v, %v", c[0], d.Values(), err)
		}
	}
	if d, err := g.Multiply(t.Context(), gpu, recipe.Operands{A: three.Resized(0, 1), B: three}); err != nil || d.Rows != 0 || d.Columns != 1 {
		t.Errorf("an empty batch: %+v, %v", d, err)
	}
}

func TestFP4NeedsNoNewerDriverThanItsTarget(t *testing.T) {
	for _, typ := range []dtype.Type{dtype.NVFP4, dtype.MXFP4} {
		code := tcgen05.must(t, recipe.GEMMConfig{Target: ptx.SM100a, Type: typ}).Kernel.Code
		if version := regexp.MustCompile(`\.version (\S+)`).FindSubmatch(code)[1]; string(version) > "8.7" {
			t.Errorf("%v is PTX %s", typ, version)
		}
	}
}

func TestPTXAccumulatesInPlace(t *testing.T) {
	for _, r := range ptxGEMMs {
		gpu, size := sim.Config{}.Open(), recipe.Size{M: 70, N: 72, K: 8}
		g := r.must(t, recipe.GEMMConfig{Size: size})
		o, err := g.RandomOperands(size, 1)
		testfiles.Must(t, err)
		once, err := g.Multiply(t.Context(), gpu, o)
		testfiles.Must(t, err)
		o.C = once
		p, err := g.Upload(gpu, o)
		testfiles.Must(t, err)
		p.D = p.C
		launch, err := g.Launch(p, gpu.Info())
		testfiles.Must(t, err)
		devicetest.Run(t, gpu, g.Kernel, launch.Grid, launch.Args...)
		twice := once.Values()
		for i := range twice {
			twice[i] *= 2
		}
		if !slices.Equal(devicetest.Download[float32](t, p.D), twice) {
			t.Errorf("%s: with C and D the same, the result is not twice the product", r.name)
		}
	}
}

// The tests above would mean little if the kernels passed without their waits and fences.
func TestPTXKernelsNeedEachWait(t *testing.T) {
	small := recipe.GEMMConfig{Tile: recipe.Size{M: 128, N: 128}, Stages: 2}
	for _, c := range []struct {
		ptxGEMM
		lines []string
	}{
		{mma, []string{`cp\.async\.wait_group`, `bar\.sync`, `bar\.warp\.sync`}},
		{wgmma, []string{`wgmma\.fence`, `wgmma\.wait_group`, `fence\.proxy\.async`, `cp\.async\.bulk\.wait_group`, `barrier\.cluster`, `mbarrier\.arrive\.shared`}},
		{tcgen05, []string{`tcgen05\.commit`, `tcgen05\.wait`, `tcgen05\.dealloc`, `barrier\.cluster`, `mbarrier\.arrive\.shared`}},
	} {
		config := c.complete(t, small)
		for _, line := range c.lines {
			g := c.must(t, config)
			g.Kernel.Code = regexp.MustCompile(`(?m)^.*\b`+line+`.*$`).ReplaceAll(g.Kernel.Code, nil)
			var report *sim.Report
			if err := verify(t, g, demanding(config), config.Cluster.Blocks(), false); !errors.As(err, &report) {
				t.Errorf("%s without %s: %v, want a report", c.name, line, err)
			}
		}
	}
}

// namesALimit matches the errors that say what would be right.
var namesALimit = regexp.MustCompile(`must be (a multiple of )?\d|needs (about )?\d+ .* has \d+|; choose `)

type gemmTrial struct {
	config          recipe.GEMMConfig
	multiprocessors int
}

func (r ptxGEMM) trial(t *rapid.T) gemmTrial {
	pick := func(label string, choices ...int) int { return rapid.SampledFrom(choices).Draw(t, label) }
	// mostly takes a value that the recipe may have, and now and then any.
	mostly := func(label string, choices ...int) int {
		if pick(label+" is wild", 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0) == 1 {
			return rapid.Int().Draw(t, label)
		}
		return pick(label, choices...)
	}
	c := recipe.GEMMConfig{Target: rapid.SampledFrom(r.targets).Draw(t, "target"), Type: rapid.SampledFrom(r.types()).Draw(t, "type")}
	c.Out, c.Stages = resultsOf(c.Type)[pick("result", 0, 1)], mostly("stages", 2, 3, 0, 4, 5, 7)
	switch r.name {
	case mma.name:
		c.Tile = recipe.Size{M: mostly("M", 32, 64, 128, 256, 0), N: mostly("N", 64, 128, 256, 0), K: mostly("K", 32, 64, 0)}
	case wgmma.name:
		c.Tile = recipe.Size{M: mostly("M", 64, 128, 256, 0), N: mostly("N", 72, 32, 40, 128, 152, 192, 208, 224, 248, 256, 0)}
		c.Cluster = recipe.Cluster{M: mostly("down", 1, 2, 4, 0), N: mostly("across", 1, 2, 0, 4)}
	default:
		c.Tile = recipe.Size{M: mostly("M", 128, 0), N: mostly("N", 128, 256, 32, 64, 96, 160, 192, 224, 0)}
		c.Cluster = recipe.Cluster{M: mostly("down", 1, 2, 0), N: mostly("across", 1, 0)}
	}
	if pick("epilogue", 0, 0, 1) == 1 {
		c.Epilogue = biasReLU
	}
	extent := func(label string, most int) int { return most - rapid.IntRange(0, most-1).Draw(t, label) }
	c.Size = recipe.Size{M: extent("rows", 400), N: extent("columns", 400), K: extent("depth", 5000/c.Type.Bits())}
	return gemmTrial{c, pick("multiprocessors", 1, 2, 3, 5, 132)}
}

// A config is either an error that names the limit, or it assembles and is right.
func TestPTXRandomConfigs(t *testing.T) {
	for _, r := range ptxGEMMs {
		for seed := range trial.Count(12) {
			drawn := rapid.Custom(r.trial).Example(seed)
			t.Run(fmt.Sprint(r.name, "/", seed), func(t *testing.T) {
				t.Parallel()
				c := drawn.config
				t.Logf("%v %v to %v, %v, bias %v, size %v on %d", c.Target, c.Type, c.Out, c, c.Epilogue != nil, c.Size, drawn.multiprocessors)
				g, err := r.build(c)
				if err != nil {
					if t.Log(err); !namesALimit.MatchString(err.Error()) {
						t.Error("the error names no limit")
					}
					return
				}
				testfiles.Must(t, verify(t, g, c.Size, drawn.multiprocessors, c.Epilogue != nil))
				assemble(t, g.Kernel.Code, c.Target)
			})
		}
	}
}

func TestPTXCopyIsRightOnTheSimulator(t *testing.T) {
	gpu := sim.Config{Multiprocessors: 1}.Open()
	for _, target := range []ptx.Target{ptx.SM80, ptx.SM90} {
		for _, typ := range []dtype.Type{dtype.F32, dtype.BF16, dtype.I8} {
			c, err := recipe.BlockCopy(recipe.BlockCopyConfig{Target: target, Type: typ})
			testfiles.Must(t, err)
			// The last takes four blocks twice round their four stages of 8192 bytes.
			for _, count := range []int{0, 1, 15, 16, 17, 8192 / typ.Bytes(1), 300_000/typ.Bytes(1) + 3} {
				if _, err := c.Verify(t.Context(), gpu, count); err != nil {
					t.Errorf("%v, %d of %v: %v", target, count, typ, err)
				}
			}
		}
	}
}

func TestPTXRandomCopies(t *testing.T) {
	configs := rapid.Custom(func(t *rapid.T) recipe.BlockCopyConfig {
		return recipe.BlockCopyConfig{
			Target: rapid.SampledFrom(recipe.BlockCopyTargets()).Draw(t, "target"), Type: rapid.SampledFrom(copyTypes).Draw(t, "type"),
			Chunk:  rapid.SampledFrom([]int{4096, 0, 12288, 32768, 65536, 1000, -4096, 1 << 62}).Draw(t, "chunk"),
			Stages: rapid.SampledFrom([]int{2, 3, 0, 5, 16, 1, 17}).Draw(t, "stages"),
		}
	})
	for seed := range trial.Count(30) {
		config, count := configs.Example(seed), 300_000-rapid.IntRange(0, 300_000).Example(seed)
		c, err := recipe.BlockCopy(config)
		if err == nil {
			assemble(t, c.Kernel.Code, config.Target)
			_, err = c.Verify(t.Context(), sim.Config{Multiprocessors: 1 + seed%3}.Open(), count)
		} else if namesALimit.MatchString(err.Error()) {
			continue
		}
		if err != nil {
			t.Errorf("%v, %d of %v, %v: %v", config.Target, count, config.Type, config, err)
		}
	}
}
