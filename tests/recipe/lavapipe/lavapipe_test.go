// Package lavapipe_test runs the Vulkan recipe on lavapipe.
package lavapipe_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/internal/testtool/drivers"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

func build(t *testing.T, d device.Device, c recipe.CoopMatrixConfig) *recipe.GEMM {
	t.Helper()
	c.Device = d.Info()
	g, err := recipe.CoopMatrix(c)
	testfiles.Must(t, err)
	testtool.MustValidate(t, g.Kernel.Code, "vulkan1.3")
	return g
}

func TestCoopMatrix(t *testing.T) {
	d := drivers.Lavapipe(t)
	for _, config := range []recipe.CoopMatrixConfig{
		{Type: dtype.E4M3}, {Type: dtype.E5M2}, {Type: dtype.F16}, {Type: dtype.I8}, {Type: dtype.I8, Tile: recipe.Size{M: 16, N: 48}},
	} {
		t.Run(fmt.Sprint(config.Type), func(t *testing.T) {
			g := build(t, d, config)
			for _, size := range []recipe.Size{{M: 1, N: 1, K: 1}, {M: 70, N: 37, K: 75}, {M: 5, N: 6, K: 34}, {M: 64, N: 96, K: 128}} {
				if _, err := g.Verify(t.Context(), d, size, recipe.VerifyOptions{}); err != nil {
					t.Error(err)
				}
			}
		})
	}
}

// The first has more tiles than a grid may have workgroups along one axis.
func TestExtremeShapes(t *testing.T) {
	d := drivers.Lavapipe(t)
	g := build(t, d, recipe.CoopMatrixConfig{Type: dtype.F16, Tile: recipe.Size{M: 16, N: 16}})
	for _, size := range []recipe.Size{{M: 1, N: 1_050_001, K: 1}, {M: 1, N: 1, K: 70_000}} {
		if _, err := g.Verify(t.Context(), d, size, recipe.VerifyOptions{}); err != nil {
			t.Error(err)
		}
	}
}

// The last element of such a slice shares its word with bytes that the shader may not read.
func TestOperandsThatEndWithinAWord(t *testing.T) {
	d := drivers.Lavapipe(t)
	ones := devicetest.Upload(t, d, bytes.Repeat([]byte{1}, 512))
	out := devicetest.Output[int32](t, d, 3)
	g := build(t, d, recipe.CoopMatrixConfig{Type: dtype.I8})
	launch, err := g.Launch(recipe.Problem{Size: recipe.Size{M: 1, N: 3, K: 7}, Alpha: 1, A: ones.Slice(0, 7), B: ones.Slice(256, 21), D: out}, d.Info())
	testfiles.Must(t, err)
	devicetest.Run(t, d, g.Kernel, launch.Grid, launch.Args...)
	if got := devicetest.Download[int32](t, out); !slices.Equal(got, []int32{7, 7, 7}) {
		t.Errorf("got %v", got)
	}
}

// Each code is a row of its own, so a NaN that leaked from one row's word into the next would show too.
func TestEveryFP8CodeWidensExactly(t *testing.T) {
	d := drivers.Lavapipe(t)
	for _, typ := range []dtype.Type{dtype.E4M3, dtype.E5M2} {
		codes := recipe.Matrix{Type: typ, Rows: 256, Columns: 1}
		for code := range 256 {
			codes.Data = append(codes.Data, byte(code))
		}
		one, err := recipe.NewMatrix(typ, 1, 1, []float32{1})
		testfiles.Must(t, err)
		product, err := build(t, d, recipe.CoopMatrixConfig{Type: typ}).Multiply(t.Context(), d, recipe.Operands{Alpha: 1, A: codes, B: one})
		testfiles.Must(t, err)
		for code := range 256 {
			if got, want := product.At(code, 0), codes.At(code, 0); got != want && (!math.IsNaN(got) || !math.IsNaN(want)) {
				t.Errorf("%v %#x becomes %v, want %v", typ, code, got, want)
			}
		}
	}
}

// Native FP8 would crash this driver.
func TestNativeFP8IsRefused(t *testing.T) {
	g, err := recipe.CoopMatrix(recipe.CoopMatrixConfig{SubgroupSize: 8})
	testfiles.Must(t, err)
	if _, err := drivers.Lavapipe(t).Load(g.Kernel); !errors.Is(err, device.ErrUnsupported) {
		t.Errorf("got %v, want a refusal", err)
	}
}

func TestBrokenKernelFails(t *testing.T) {
	d := drivers.Lavapipe(t)
	g := build(t, d, recipe.CoopMatrixConfig{Type: dtype.F16, Tile: recipe.Size{M: 16, N: 16}})
	m, err := spirv.Decode(g.Kernel.Code)
	testfiles.Must(t, err)
	var loads []*spirv.OpCooperativeMatrixLoadKHR
	for _, in := range spirv.All[*spirv.OpCooperativeMatrixLoadKHR](m) {
		loads = append(loads, in)
	}
	// One tile of B is read as A is, and so transposed.
	loads[0].MemoryLayout = loads[1].MemoryLayout
	g.Kernel.Code, err = m.Bytes()
	testfiles.Must(t, err)
	if _, err := g.Verify(t.Context(), d, recipe.Size{M: 8, N: 8, K: 8}, recipe.VerifyOptions{}); !errors.Is(err, recipe.ErrWrong) {
		t.Errorf("got %v, want a wrong result", err)
	}
}

func TestCommandVerifiesAndTimes(t *testing.T) {
	drivers.UseLavapipe(t)
	out := testfiles.Run(t, testtool.Root(t), "go", "run", "./cmd/gpuisa", "recipe", "coop-matrix", "--verify", "9,10,11", "--bench", "32,32,32")
	want := regexp.MustCompile(`^device: vulkan \(llvmpipe.*\nconfig: .*\nverify coop-matrix vulkan e4m3 9x10x11: 90 of 90 .*\nbench .* 32x32x32: .*FLOP/s.*\n$`)
	if !want.MatchString(out) {
		t.Errorf("got:\n%s", out)
	}
}
