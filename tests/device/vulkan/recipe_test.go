package vulkan_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/internal/testtool/drivers"
	"github.com/gpuisa/gpuisa/internal/testtool/judge"
)

// plainGEMM wraps gemm.comp, which decodes every type by its own arithmetic, as a recipe.
func plainGEMM(t *testing.T, in, out dtype.Type, defines ...string) *recipe.GEMM {
	t.Helper()
	defines = slices.Concat(defines, map[dtype.Type][]string{
		dtype.F16:   {"BITS 16", "DECODE small(code, 5, 10)"},
		dtype.BF16:  {"BITS 16", "DECODE uintBitsToFloat(code << 16)"},
		dtype.I8:    {"BITS 8", "DECODE bitfieldExtract(int(code), 0, 8)"},
		dtype.E4M3:  {"BITS 8", "DECODE small(code, 4, 3)"},
		dtype.E5M2:  {"BITS 8", "DECODE small(code, 5, 2)"},
		dtype.NVFP4: {"BITS 4", "DECODE small(code, 2, 1)", "BLOCK 16", "SCALE(s) small(s, 4, 3)"},
		dtype.MXFP4: {"BITS 4", "DECODE small(code, 2, 1)", "BLOCK 32", "SCALE(s) ldexp(1.0, int(s) - 127)"},
	}[in], map[dtype.Type][]string{
		dtype.F16: {"OUT float16_t", "SUM float"}, dtype.F32: {"OUT float", "SUM float"}, dtype.I32: {"OUT int", "SUM int"},
	}[out])
	source := "#define " + strings.Join(defines, "\n#define ") + "\n" + judge.ReadFile(t, "testdata/gemm.comp")
	return &recipe.GEMM{
		Kernel: judge.GLSL(t, "vulkan1.3", source), In: in, Out: out,
		Multiple: recipe.Size{N: 2, K: 8}, Reason: "it loads words",
		PackScales: recipe.TileScales,
		PackB: func(data []byte, rows, rowBytes int) (packed []byte) {
			for word := 0; word < rowBytes; word += 4 {
				for row := range rows {
					packed = append(packed, data[row*rowBytes+word:][:4]...)
				}
			}
			return packed
		},
		Plan: func(p recipe.Problem, _ device.Info) (device.Launch, error) {
			return device.Launch{
				Grid: device.Dim3{X: (p.N + 7) / 8, Y: (p.M + 7) / 8},
				Args: []device.Arg{
					p.A, p.B, p.C, p.D, p.ScaleA, p.ScaleB,
					device.Value(uint32(p.M), uint32(p.N), uint32(p.K), uint32(min(p.C.Size, 1))), device.F32(p.Alpha),
				},
			}, nil
		},
	}
}

func TestVerifyPassesRightKernels(t *testing.T) {
	d := drivers.Lavapipe(t)
	for in, out := range map[dtype.Type]dtype.Type{
		dtype.F16: dtype.F16, dtype.BF16: dtype.F32, dtype.I8: dtype.I32, dtype.E4M3: dtype.F32,
		dtype.E5M2: dtype.F16, dtype.NVFP4: dtype.F32, dtype.MXFP4: dtype.F32,
	} {
		g := plainGEMM(t, in, out)
		for _, size := range []recipe.Size{{M: 1, N: 1, K: 1}, {M: 131, N: 37, K: 151}, {M: 8, N: 8, K: 4096}} {
			report, err := g.Verify(t.Context(), d, size, recipe.VerifyOptions{})
			if err != nil || report.Compared != size.M*size.N || report.MaxValue == 0 {
				t.Errorf("%v to %v: %v, %v", in, out, report, err)
			}
		}
	}
}

func TestVerifyFailsBrokenKernels(t *testing.T) {
	d := drivers.Lavapipe(t)
	for _, c := range []struct {
		in, out     dtype.Type
		fault, want string
	}{
		{dtype.F16, dtype.F32, "ROW_GUARD", "wrote at byte 1680 of an output of 1680"},
		{dtype.I8, dtype.I32, "CORNER", "D[20][19] was never written"},
		{dtype.F16, dtype.F16, "ONE_TERM", "1 of 420 elements"},
		{dtype.F16, dtype.F16, "HALF_SUM", "elements compared are wrong"},
		{dtype.E4M3, dtype.F32, "ALPHA", "with C"},
		{dtype.BF16, dtype.F32, "C", "with C"},
		{dtype.BF16, dtype.F32, "STALE_D", "without C"},
		{dtype.MXFP4, dtype.F32, "SCALE", "elements compared are wrong"},
	} {
		_, err := plainGEMM(t, c.in, c.out, "FAULT_"+c.fault).Verify(t.Context(), d, recipe.Size{M: 21, N: 20, K: 512}, recipe.VerifyOptions{})
		if !errors.Is(err, recipe.ErrWrong) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.fault, err, c.want)
		}
	}
}

func TestEpilogueMultiplyAndBench(t *testing.T) {
	d, size := drivers.Lavapipe(t), recipe.Size{M: 9, N: 11, K: 40}
	g := plainGEMM(t, dtype.BF16, dtype.F32, "RELU")
	relu := func(row, column int, value float64) float64 { return math.Max(value+float64(row-column), 0) }
	if _, err := g.Verify(t.Context(), d, size, recipe.VerifyOptions{Epilogue: relu}); err != nil {
		t.Error(err)
	}
	if _, err := g.Verify(t.Context(), d, size, recipe.VerifyOptions{}); !errors.Is(err, recipe.ErrWrong) {
		t.Errorf("without the epilogue: %v", err)
	}

	a, errA := recipe.NewMatrix(dtype.BF16, 2, 2, []float32{1, 2, 3, 4})
	b, errB := recipe.NewMatrix(dtype.BF16, 3, 2, []float32{1, 0, 0, -1, 1, 1})
	product, err := g.Multiply(t.Context(), d, recipe.Operands{Alpha: 2, A: a, B: b})
	if err := errors.Join(errA, errB, err); err != nil {
		t.Fatal(err)
	}
	if got, want := product.Values(), []float32{2, 0, 4, 7, 0, 13}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}

	if rate, err := g.Bench(t.Context(), d, size); err != nil || rate.Work != 2*9*11*40 || rate.Time <= 0 || !strings.Contains(rate.String(), "FLOP/s") {
		t.Errorf("%v, %v", rate, err)
	}
}

func TestCopyContract(t *testing.T) {
	d := drivers.Lavapipe(t)
	copier := func(inRange string) *recipe.Copy {
		return &recipe.Copy{
			ElementBytes: 4,
			Kernel: judge.GLSL(t, "vulkan1.3", `
				layout(local_size_x = 16) in;
				layout(binding = 0) buffer Dst { uint dst[]; };
				layout(binding = 1) buffer Src { uint src[]; };
				layout(push_constant) uniform Count { uint count; };
				void main() { uint i = gl_GlobalInvocationID.x; if (`+inRange+`) dst[i] = src[i]; }`),
			Plan: func(dst, src device.Buffer, count int, _ device.Info) (device.Launch, error) {
				return device.Launch{Grid: device.Dim3{X: (count + 15) / 16}, Args: []device.Arg{dst, src, device.U32(uint32(count))}}, nil
			},
		}
	}
	right := copier("i < count")
	for _, count := range []int{0, 1, 1000} {
		if report, err := right.Verify(t.Context(), d, count); err != nil || report.Compared != count {
			t.Errorf("%d: %v, %v", count, report, err)
		}
	}
	if rate, err := right.Bench(t.Context(), d, 1000); err != nil || rate.Work != 8000 || rate.Time <= 0 {
		t.Errorf("%v, %v", rate, err)
	}
	_, err := copier("i <= count").Verify(t.Context(), d, 1000)
	judge.WantError(t, err, "wrote at byte 4000 of an output of 4000")
	_, err = copier("i + 1 < count").Verify(t.Context(), d, 1000)
	judge.WantError(t, err, "element 999 of 1000")

	both := devicetest.Output[uint32](t, d, 100)
	judge.WantError(t, right.Run(t.Context(), d, both.Slice(16, 40), both, 10), "overlap")
	judge.WantError(t, right.Run(t.Context(), d, both.Slice(256, 40), both, 11), "the destination has 40 bytes, and needs 44")
	judge.WantError(t, right.Run(t.Context(), d, both, both, -1), "the count is -1")
}
