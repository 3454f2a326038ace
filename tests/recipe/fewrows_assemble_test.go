package recipe_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/emit/recipe/ampere"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/hopper"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// llamaWeights has the N and the K of Llama 3 8B's four products.
var llamaWeights = [][2]int{{4096, 4096}, {6144, 4096}, {4096, 14336}, {28672, 4096}}

// eachLlamaKernel runs test on each kernel that those weights get for some M.
func eachLlamaKernel(t *testing.T, f contract.GEMMFamily, c recipe.GEMMConfig, rows []int, test func(*testing.T, recipe.GEMMConfig, *contract.GEMM)) {
	t.Helper()
	seen := map[string]bool{}
	for _, m := range rows {
		for _, weights := range llamaWeights {
			c.Size, c.Out, c.Form.ConstantB = recipe.Size{M: m, N: weights[0], K: weights[1]}, dtype.BF16, true
			configs, err := f.Configs(c)
			testfiles.Must(t, err)
			if chosen := configs[0]; !seen[chosen.String()] && (len(seen) == 0 || !testing.Short()) {
				seen[chosen.String()] = true
				t.Run(fmt.Sprint(f.Name, "/", chosen.Target, "/", c.Type, "/", c.Size), func(t *testing.T) {
					t.Parallel()
					g, err := f.Write(chosen)
					testfiles.Must(t, err)
					test(t, chosen, g)
				})
			}
		}
	}
}

// The loops are held against those of the kernels that were timed on an H100 at 16x4096x4096, as ptxas 13.5 assembles them.
func TestFewRowsKeepTheTimedLoops(t *testing.T) {
	// A product takes so many instructions each, and the rest is the loop's own.
	type loop struct{ instructions, products, each int }
	dense, int4 := loop{75, 8, 5}, loop{254, 16, 14}
	for _, c := range []struct {
		typ   dtype.Type
		rows  []int
		timed loop
	}{{dtype.BF16, []int{16, 1, 64}, dense}, {dtype.E4M3, []int{16}, dense}, {dtype.Int4, []int{16, 64}, int4}} {
		eachLlamaKernel(t, hopper.FewRows(), recipe.GEMMConfig{Type: c.typ}, c.rows, func(t *testing.T, config recipe.GEMMConfig, g *contract.GEMM) {
			t.Helper()
			ours := disassemble(t, assemble(t, g.Kernel.Code, ptx.SM90a)).loop(t, "GMMA")
			t.Logf("%v: %d instructions for %d products", config, len(ours), ours.count("GMMA"))
			products := ours.count("GMMA")
			most := (c.timed.instructions + (products-c.timed.products)*c.timed.each) * 105 / 100
			if len(ours) > most || ours.count(`WARPGROUP\.DEPBAR`) > products/4+1 {
				t.Errorf("the loop has %d instructions, want at most %d, and no wait between its products:\n%v", len(ours), most, ours)
			}
			if 2*(g.Kernel.SharedBytes+1024) > 228<<10 {
				t.Errorf("two blocks of %d bytes do not fit on a multiprocessor", g.Kernel.SharedBytes)
			}
		})
	}
}

// ptxas could move a load that it takes to be of constant data ahead of the wait, which the simulator would not see.
func TestFewRowsReadNothingBeforeTheWaitUnlessBIsConstant(t *testing.T) {
	for _, f := range []contract.GEMMFamily{hopper.FewRows(), ampere.FewRows()} {
		for _, constant := range []bool{false, true} {
			c := recipe.GEMMConfig{Target: ptx.SM90a, Type: dtype.Int4, Size: recipe.Size{M: 1, N: 64, K: 512}, Form: recipe.Form{ConstantB: constant}}
			g, err := f.Build(c)
			testfiles.Must(t, err)
			code := disassemble(t, testtool.MustAssemble(t, g.Kernel.Code, c.Target.String()))
			wait := slices.Index(code, "ACQBULK")
			if wait < 0 || (code[:wait].count(`LDG|UTMALDG`) > 0) != constant {
				t.Errorf("%s with a constant B: %v:\n%v", f.Name, constant, code[:wait+1])
			}
		}
	}
}

func TestFewRowsAssembleForEveryType(t *testing.T) {
	if !wide {
		t.Skip("GPUISA_WIDE is not set; TestFewRowsAreRightOnRandomProblems takes a sample")
	}
	for _, f := range []struct {
		contract.GEMMFamily
		target ptx.Target
		rows   []int
	}{
		{hopper.FewRows(), ptx.SM90a, []int{1, 16, 32, 64}}, {ampere.FewRows(), ptx.SM80, []int{1, 16, 32}},
		{ampere.FewRows(), ptx.SM100a, []int{1, 16, 32}}, {ampere.FewRows(), ptx.SM120, []int{1, 16, 32}},
	} {
		for _, c := range []recipe.GEMMConfig{{Type: dtype.F16}, {Type: dtype.I8}, {Type: dtype.Int4}, {Type: dtype.Int4, Activations: dtype.F16}, {Type: dtype.E5M2}, {Type: dtype.E4M3Block}} {
			if c.Target, c.Epilogue = f.target, biasReLU; f.target == ptx.SM80 && c.Type.Bits() == 8 && c.Type.IsFloat() {
				c.Target = ptx.SM89
			}
			eachLlamaKernel(t, f.GEMMFamily, c, f.rows, func(t *testing.T, c recipe.GEMMConfig, g *contract.GEMM) {
				t.Helper()
				assemble(t, g.Kernel.Code, c.Target)
			})
		}
	}
}
