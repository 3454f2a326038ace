// Package opencl_test runs the OpenCL device and its software DPAS on pocl.
package opencl_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"text/template"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/opencl"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/internal/testtool/drivers"
	"github.com/gpuisa/gpuisa/internal/testtool/judge"
)

func TestCopies(t *testing.T) { judge.Copies(t, drivers.Pocl(t, opencl.Options{})) }

func TestOpenCLArguments(t *testing.T) {
	d := drivers.Pocl(t, opencl.Options{})
	if info := d.Info(); !info.Has(device.FeatureBlockIO) || info.Has(device.FeatureSoftwareDPAS) || info.Multiprocessors < 1 {
		t.Errorf("%#v", info)
	}
	k := judge.Assemble(t, judge.ReadFile(t, "testdata/scale.spvasm"))
	k.Block = device.Dim3{X: 2}
	program, err := d.Load(k)
	if err != nil {
		t.Fatal(err)
	}
	run := func(args ...device.Arg) error {
		elapsed, err := program.Time(t.Context(), device.Launch{Grid: device.Dim3{X: 2}, Args: args}, 3)
		if err == nil && elapsed <= 0 {
			t.Errorf("a run took %v", elapsed)
		}
		return err
	}
	whole := devicetest.Upload(t, d, make([]float32, 70))
	in, out, factor, local := devicetest.Upload(t, d, []float32{1, 2, 3, 4}), whole.Slice(256, 16), device.F32(1.5), device.U32(8)
	for input, want := range map[device.Buffer][]float32{in: {0, 1.5, 3, 4.5, 6, 0}, device.Null: {0, 1.5, 1.5, 1.5, 1.5, 0}} {
		if err := run(out, input, factor, local); err != nil {
			t.Fatal(err)
		}
		if got := devicetest.Download[float32](t, whole)[63:69]; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	judge.WantError(t, run(out, in), "scale takes 4 arguments, and was given 2")
	judge.WantError(t, run(out, device.U64(8), factor, local), "argument 2 is an integer; a global pointer takes a buffer")
	judge.WantError(t, run(out, in, in, local), "argument 3 has 8 bytes")
	judge.WantError(t, run(out, in, device.F64(1), local), "a float parameter takes 4")
	judge.WantError(t, run(out, in, factor, in), "a local pointer takes an integer")
	judge.WantError(t, run(whole.Slice(4, 16), in, factor, local), "starts at offset 4")
}

func TestOpenCLRefusals(t *testing.T) {
	d := drivers.Pocl(t, opencl.Options{})
	source := judge.ReadFile(t, "testdata/scale.spvasm")
	judge.WantRefusal(t, d, judge.Assemble(t, "OpCapability Pipes\n"+source), "needs the capabilities [Pipes]")
	judge.WantRefusal(t, d, judge.Assemble(t, strings.Replace(source, "Physical64", "Physical32", 1)), "needs Physical64")
	judge.WantRefusal(t, d, judge.Compile(t, "k.spvasm", source, "spirv-as", "--target-env", "spv1.6"), "the module is SPIR-V 1.6")
	judge.WantRefusal(t, d, judge.GLSL(t, "vulkan1.1", "void main() {}"), "no Kernel entry point")
	judge.WantRefusal(t, d, device.Kernel{Code: []byte(".version 8.0")}, "runs SPIR-V")
	for _, builtin := range []bool{false, true} {
		judge.WantRefusal(t, d, dpasKernel(t, dtype.BF16, 8, 8, builtin, ""), "the module uses DPAS")
	}
	software := drivers.Pocl(t, opencl.Options{SoftwareDPAS: true})
	judge.WantRefusal(t, software, dpasKernel(t, dtype.BF16, 4, 16, false, ""), "1 or 8 rows")
	judge.WantRefusal(t, software, dpasKernel(t, dtype.BF16, 8, 16, false, "MatrixATF32INTEL|MatrixBTF32INTEL"), "but not MatrixATF32INTEL")
	judge.WantRefusal(t, software, dpasKernel(t, dtype.BF16, 8, 32, true, ""), "with 8 or 16")
}

// dpasKernel multiplies one tile in each of two subgroups. It knows the builtins of 8 rows only.
func dpasKernel(t *testing.T, in dtype.Type, rows, lanes int, builtin bool, operands string) device.Kernel {
	t.Helper()
	vector := func(of string) string { return strings.TrimSuffix(fmt.Sprint(of, "x", rows), "x1") }
	p := struct {
		A, C, Builtin, Operands string
		Lanes, Threads, K       int
		Heights                 []int
	}{A: vector("i32"), C: vector("f32"), Heights: []int{4, 8}, Lanes: lanes, Threads: 2 * lanes, K: 256 / in.Bits(), Operands: operands}
	if operands == "" {
		p.Operands = map[dtype.Type]string{
			dtype.BF16: "MatrixAPackedBFloat16INTEL|MatrixBPackedBFloat16INTEL",
			dtype.F16:  "MatrixAPackedFloat16INTEL|MatrixBPackedFloat16INTEL",
			dtype.I8:   "MatrixASignedComponentsINTEL|MatrixBSignedComponentsINTEL|MatrixAPackedInt8INTEL|MatrixBPackedInt8INTEL",
		}[in]
	}
	mangledAB, mangledC := "Dv8_iS_", "S_"
	if lanes == 16 {
		p.A, mangledAB, mangledC = vector("i16"), "Dv8_sDv8_i", "S0_"
	}
	if in == dtype.I8 {
		p.C = vector("i32")
	} else {
		mangledC = "Dv8_f"
	}
	if name := fmt.Sprintf("intel_sub_group_%v_%v_matrix_mad_k%d", in, in, p.K); builtin {
		p.Builtin = fmt.Sprint("_Z", len(name), name, mangledAB, mangledC)
	}
	var source strings.Builder
	if err := template.Must(template.ParseFiles("testdata/dpas.spvasm.tmpl")).Execute(&source, p); err != nil {
		t.Fatal(err)
	}
	return judge.Assemble(t, source.String())
}

func TestSoftwareDPAS(t *testing.T) {
	d := drivers.Pocl(t, opencl.Options{SoftwareDPAS: true})
	if !d.Info().Has(device.FeatureSoftwareDPAS) {
		t.Fatalf("%#v", d.Info())
	}
	for _, in := range []dtype.Type{dtype.BF16, dtype.F16, dtype.I8} {
		for _, lanes := range []int{8, 16} {
			for _, builtin := range []bool{false, true} {
				t.Run(fmt.Sprintf("%v/%d lanes/builtin=%t", in, lanes, builtin), func(t *testing.T) {
					checkTiles(t, d, dpasKernel(t, in, 8, lanes, builtin, ""), in, 8, lanes, false)
				})
			}
		}
	}
	checkTiles(t, d, dpasKernel(t, dtype.BF16, 1, 16, false, ""), dtype.BF16, 1, 16, false)
	const unsignedA = "MatrixBSignedComponentsINTEL|MatrixAPackedInt8INTEL|MatrixBPackedInt8INTEL"
	checkTiles(t, d, dpasKernel(t, dtype.I8, 1, 8, false, unsignedA), dtype.I8, 1, 8, true)
}

func checkTiles(t *testing.T, d device.Device, kernel device.Kernel, in dtype.Type, rows, lanes int, unsignedA bool) {
	random := rand.New(rand.NewPCG(1, 2))
	matrix := func(of dtype.Type, rows, columns int) recipe.Matrix {
		values := make([]float32, rows*columns)
		for i := range values {
			values[i] = float32(random.IntN(256) - 128)
		}
		m, err := recipe.NewMatrix(of, rows, columns, values)
		if err != nil {
			t.Fatal(err)
		}
		return m
	}
	out, k, share := dtype.F32, 256/in.Bits(), 32/lanes
	if in == dtype.I8 {
		out = dtype.I32
	}
	// Subgroup s has the s-th tile of A. Thread n has row n of B and of C, which are columns of its tile.
	a, b, c := matrix(in, 2*rows, k), matrix(in, 2*lanes, k), matrix(out, 2*lanes, rows)
	var spread []byte
	for thread := range 2 * lanes {
		for row := range rows {
			spread = append(spread, a.Data[(thread/lanes*rows+row)*32+thread%lanes*share:][:share]...)
		}
	}
	result, buffer := c, devicetest.Upload(t, d, c.Data)
	devicetest.Run(t, d, kernel, device.Dim3{X: 1}, devicetest.Upload(t, d, spread), devicetest.Upload(t, d, b.Data), buffer)
	result.Data = devicetest.Download[byte](t, buffer)
	for thread := range 2 * lanes {
		for row := range rows {
			want := c.At(thread, row)
			for i := range k {
				x := a.At(thread/lanes*rows+row, i)
				if unsignedA && x < 0 {
					x += 256
				}
				want += x * b.At(thread, i)
			}
			if got := result.At(thread, row); got != want {
				t.Fatalf("thread %d, row %d: got %v, want %v", thread, row, got, want)
			}
		}
	}
}
