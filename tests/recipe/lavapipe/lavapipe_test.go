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

	"pgregory.net/rapid"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/emit/recipe/check"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/internal/testtool/drivers"
	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/tests/recipe/trial"
)

func build(t *testing.T, d device.Device, c recipe.CoopMatrixConfig) *recipe.GEMM {
	t.Helper()
	c.Device = d.Info()
	g, err := recipe.CoopMatrix(c)
	testfiles.Must(t, err)
	testtool.MustValidate(t, g.Kernel.Code, "vulkan1.3")
	return g
}

// small is quick to compile, which is what takes lavapipe long.
var small = recipe.Size{M: 16, N: 16}

func verify(t *testing.T, d device.Device, g *recipe.GEMM, sizes ...recipe.Size) {
	t.Helper()
	for _, size := range sizes {
		if _, err := g.Verify(t.Context(), d, size, recipe.VerifyOptions{}); err != nil {
			t.Error(err)
		}
	}
}

// With no Size, a kernel takes any rows as they are.
func TestPlainParameters(t *testing.T) {
	d := drivers.Lavapipe(t)
	for _, config := range []recipe.CoopMatrixConfig{{Type: dtype.F16, Tile: small}, {Type: dtype.I8, Tile: recipe.Size{M: 48, N: 16, K: 16}}} {
		g := build(t, d, config)
		if g.Multiple != (recipe.Size{}) || g.Form.Strided {
			t.Errorf("%v takes multiples of %v, in the form %+v", config.Type, g.Multiple, g.Form)
		}
		// The last has more than one group of rows of tiles, and a short one.
		verify(t, d, g, recipe.Size{M: 1, N: 1, K: 1}, recipe.Size{M: 70, N: 37, K: 75}, recipe.Size{M: 5, N: 6, K: 48}, recipe.Size{M: 150, N: 100, K: 128})
	}
}

func TestDefaultKernels(t *testing.T) {
	d := drivers.Lavapipe(t)
	if testing.Short() {
		t.Skip("lavapipe compiles slowly")
	}
	verify(t, d, build(t, d, recipe.CoopMatrixConfig{Type: dtype.F16, Out: dtype.F16}), recipe.Size{M: 131, N: 77, K: 75})
	for i, typ := range []dtype.Type{dtype.BF16, dtype.E4M3, dtype.I8, dtype.Int4} {
		size := recipe.Size{M: 1 + 2*i, N: 45, K: 700}
		verify(t, d, build(t, d, recipe.CoopMatrixConfig{Type: typ, Size: size}), size, recipe.Size{M: 35, N: 1, K: 1})
	}
}

func TestViews(t *testing.T) {
	d := drivers.Lavapipe(t)
	for epilogue, configs := range map[string][]recipe.GEMMConfig{
		"marks":  {{Type: dtype.BF16, Out: dtype.BF16, Tile: small}},
		"swiglu": {{Type: dtype.F16, Out: dtype.F16, Form: recipe.Form{TransposedB: true}, Split: 2, Tile: recipe.Size{M: 16}}},
		"none":   {{Type: dtype.I8, Form: recipe.Form{TransposedA: true, TransposedB: true}, Tile: recipe.Size{M: 32, N: 16}}},
	} {
		for _, c := range configs {
			t.Run(fmt.Sprint(c.Type), func(t *testing.T) { trial.Aligned(c, recipe.Size{M: 48, N: 80, K: 272}, epilogue).Check(t, d) })
		}
	}
}

// Lavapipe multiplies bf16 and int4 as f16, whose range is far less.
func TestWideningKeepsTheWholeRange(t *testing.T) {
	d := drivers.Lavapipe(t)
	for _, c := range []recipe.GEMMConfig{
		{Type: dtype.BF16, Size: recipe.Size{M: 1, N: 1, K: 1}}, {Type: dtype.BF16, Tile: small},
		{Type: dtype.Int4, Size: recipe.Size{M: 1, N: 1, K: 1}}, {Type: dtype.Int4, Activations: dtype.F16, Tile: small},
	} {
		c.Device = d.Info()
		g, err := recipe.NewGEMM(d, c)
		testfiles.Must(t, err)
		rapid.Check(t, func(r *rapid.T) {
			size := recipe.Size{M: rapid.IntRange(1, 8).Draw(r, "M"), N: rapid.IntRange(1, 20).Draw(r, "N"), K: rapid.SampledFrom([]int{5, 300, 2200}).Draw(r, "K")}
			// A few values stand among zeros, so that each counts however small it is.
			columns := rapid.SliceOfN(rapid.IntRange(0, size.K-1), 1, 3).Draw(r, "columns")
			sparse := func(of dtype.Type, rows int) recipe.Matrix {
				values, reach := make([]float32, rows*size.K), 40
				if of == dtype.F16 {
					reach = 7
				}
				for row := range rows {
					for _, column := range columns {
						values[row*size.K+column] = float32(math.Ldexp(float64(rapid.IntRange(-255, 255).Draw(r, "value")), rapid.IntRange(-reach, reach).Draw(r, "exponent")))
					}
				}
				m, err := recipe.NewMatrix(of, rows, size.K, values)
				testfiles.Must(t, err)
				return m
			}
			a, b := sparse(c.Types().A(), size.M), sparse(c.Type, size.N)
			got, err := g.Multiply(t.Context(), recipe.Operands{A: a, B: b})
			testfiles.Must(t, err)
			reference, err := check.Multiply(t.Context(), a, b, 0)
			testfiles.Must(t, err)
			if _, err := reference.Compare(got.Elements(), check.Epilogue{Alpha: 1}); err != nil {
				r.Fatal(err)
			}
		})
		testfiles.Must(t, g.Close())
	}
}

// The first has more tiles than a grid may have workgroups along one axis.
func TestExtremeShapes(t *testing.T) {
	d := drivers.Lavapipe(t)
	g := build(t, d, recipe.CoopMatrixConfig{Type: dtype.F16, Tile: small})
	verify(t, d, g, recipe.Size{M: 1, N: 1_050_001, K: 1}, recipe.Size{M: 1, N: 1, K: 70_000})
}

// The batch has more products than a grid has workgroups along z, and the epilogue still numbers them all.
func TestLongBatch(t *testing.T) {
	p := trial.Aligned(recipe.GEMMConfig{Type: dtype.F16, Split: 2, Tile: recipe.Size{M: 8, N: 8, K: 16}}, recipe.Size{M: 1, N: 4, K: 8}, "marks")
	p.Batch, p.A.Shared, p.B.Shared, p.C, p.D.Gap = 1<<16+1, true, true, "none", 0
	p.Check(t, drivers.Lavapipe(t))
}

// The last element of such a slice shares its word with bytes that the shader may not read.
func TestOperandsThatEndWithinAWord(t *testing.T) {
	d := drivers.Lavapipe(t)
	ones := devicetest.Upload(t, d, bytes.Repeat([]byte{1}, 512))
	out := devicetest.Output[int32](t, d, 3)
	g := build(t, d, recipe.CoopMatrixConfig{Type: dtype.I8, Tile: recipe.Size{M: 16, N: 16, K: 16}})
	launch, err := g.Launch(recipe.Problem{Size: recipe.Size{M: 1, N: 3, K: 7}, Alpha: 1, A: ones.Slice(0, 7), B: ones.Slice(256, 21), D: out}, d.Info())
	testfiles.Must(t, err)
	devicetest.Run(t, d, g.Kernel, launch.Grid, launch.Args...)
	if got := devicetest.Download[int32](t, out); !slices.Equal(got, []int32{7, 7, 7}) {
		t.Errorf("got %v", got)
	}
}

// Each code is a row of its own, so a NaN that leaked from one row's word into the next would show too.
func TestEveryCodeWidensExactly(t *testing.T) {
	d := drivers.Lavapipe(t)
	for _, typ := range []dtype.Type{dtype.E4M3, dtype.E5M2, dtype.BF16} {
		codes := recipe.Matrix{Type: typ, Rows: 1 << typ.Bits(), Columns: 1}
		for code := range codes.Rows {
			codes.Data = append(codes.Data, []byte{byte(code), byte(code >> 8)}[:typ.Bytes(1)]...)
		}
		one, err := recipe.NewMatrix(typ, 1, 1, []float32{1})
		testfiles.Must(t, err)
		product, err := build(t, d, recipe.CoopMatrixConfig{Type: typ, Tile: small}).Multiply(t.Context(), d, recipe.Operands{Alpha: 1, A: codes, B: one})
		testfiles.Must(t, err)
		for code := range codes.Rows {
			// Vulkan may take a subnormal f32 for zero.
			if got, want := product.At(code, 0), codes.At(code, 0); got != want && (!math.IsNaN(got) || !math.IsNaN(want)) && (got != 0 || math.Abs(want) >= 0x1p-126) {
				t.Fatalf("%v %#x becomes %v, want %v", typ, code, got, want)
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
	g := build(t, d, recipe.CoopMatrixConfig{Type: dtype.F16, Tile: small})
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
