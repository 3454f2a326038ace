// Package vulkan_test runs the Vulkan device, and the contract of package recipe, on lavapipe.
package vulkan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/internal/testtool/drivers"
	"github.com/gpuisa/gpuisa/internal/testtool/judge"
)

func TestCopies(t *testing.T) { judge.Copies(t, drivers.Lavapipe(t)) }

const everyBinding = `
layout(local_size_x = 2) in;
layout(set = 2, binding = 0) buffer Out { float v[]; } o;
layout(set = 0, binding = 7) buffer Parts { float v; } parts[2];
layout(set = 0, binding = 3) uniform Uniform { float v; } u;
layout(set = 2, binding = 0) buffer Alias { uint v[]; } alias;
layout(set = 2, binding = 1) buffer Unused { float v; } unused;
struct Pair { float x, y[2]; };
layout(push_constant) uniform Push { uint first; vec2 v; layout(offset = 32) Pair pair; layout(row_major) mat2 m; } p;
void main() {
	if (gl_GlobalInvocationID.x != 5) return;
	float all[] = {u.v, parts[0].v, parts[1].v, p.first, p.v.x, p.v.y, p.pair.x, p.pair.y[0], p.pair.y[1], p.m[0][1], p.m[1][0]};
	for (int i = 0; i < 11; i++) o.v[i] = all[i];
	alias.v[11] = floatBitsToUint(float(o.v.length()));
}`

func TestVulkanArguments(t *testing.T) {
	d := drivers.Lavapipe(t)
	one := func(v float32) device.Buffer { return devicetest.Upload(t, d, []float32{v}) }
	// The oldest has storage buffers in the Uniform class, and the newest lists them in the entry point.
	for _, env := range []string{"vulkan1.0", "vulkan1.3"} {
		program, err := d.Load(judge.GLSL(t, env, everyBinding))
		if err != nil {
			t.Fatal(err)
		}
		run := func(args ...device.Arg) error {
			elapsed, err := program.Time(t.Context(), device.Launch{Grid: device.Dim3{X: 3}, Args: args}, 2)
			if err == nil && elapsed <= 0 {
				t.Errorf("a run took %v", elapsed)
			}
			return err
		}
		whole := devicetest.Output[float32](t, d, 100)
		out := whole.Slice(256, 48)
		args := []device.Arg{
			one(1), one(2), device.U32(4), one(3), out, device.Null,
			device.F32(5), device.F32(6), device.Value[float32](7, 8, 9), device.Value[float32](0, 10, 11, 0),
		}
		if err := run(args...); err != nil {
			t.Fatal(err)
		}
		if got, want := devicetest.Download[float32](t, out), []float32{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}; !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", env, got, want)
		}
		judge.WantError(t, run(args[:9]...), "9 arguments are too few; the shader takes 5 buffers, and push constants of [4 4 4 4 4 4 4 4 4 4] bytes")
		judge.WantError(t, run(append(args, device.U32(0))...), "argument 11: there is no place left")
		judge.WantError(t, run(append(args[:6:6], out)...), "argument 7: there is no binding left")
		judge.WantError(t, run(device.Value[uint16](1)), "its 2 bytes do not make whole push constants")
		judge.WantError(t, run(whole.Slice(4, 4)), "at offset 4")
	}
}

func TestVulkanFeaturesAndSizes(t *testing.T) {
	d := drivers.Lavapipe(t)
	k := judge.GLSL(t, "vulkan1.3", `
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_atomic_float : require
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x_id = 3) in;
layout(buffer_reference, buffer_reference_align = 4) buffer Sums { float v[]; };
layout(push_constant) uniform Push { Sums sums; float16_t h; int8_t b; int64_t l; } p;
void main() {
	atomicAdd(p.sums.v[0], float(p.h) * float(p.b * p.l));
	p.sums.v[1] = subgroupAdd(1.0);
}`)
	k.Block, k.SubgroupSize = device.Dim3{X: 24}, 8
	sums := devicetest.Upload(t, d, []float32{-1, 0, 0})
	devicetest.Run(t, d, k, device.Dim3{X: 1, Y: 2}, sums.Slice(4, 8), device.Value[uint16](0x3800), device.Value[int8](-3), device.U64(2))
	if got, want := devicetest.Download[float32](t, sums), []float32{-1, -3 * 48, 8}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	k.SubgroupSize = 64
	judge.WantRefusal(t, d, k, "needs subgroups of 64")
}

func matrixProduct(t *testing.T, threads, size int, in, out string) device.Kernel {
	return judge.GLSL(t, "vulkan1.3", strings.NewReplacer("IN", in, "OUT", out, "SIZE", fmt.Sprint(size), "THREADS", fmt.Sprint(threads)).Replace(`
#pragma use_vulkan_memory_model
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_float_e4m3 : require
layout(local_size_x = THREADS) in;
layout(binding = 0) buffer D { OUT d[]; };
void main() {
	coopMatStore(coopMatMulAdd(
		coopmat<IN, gl_ScopeSubgroup, SIZE, SIZE, gl_MatrixUseA>(2),
		coopmat<IN, gl_ScopeSubgroup, SIZE, SIZE, gl_MatrixUseB>(3),
		coopmat<OUT, gl_ScopeSubgroup, SIZE, SIZE, gl_MatrixUseAccumulator>(1)), d, 0, SIZE, gl_CooperativeMatrixLayoutRowMajor);
}`))
}

func TestCooperativeMatrices(t *testing.T) {
	d := drivers.Lavapipe(t)
	shape := device.MatrixShape{M: 8, N: 8, K: 8, A: dtype.F16, B: dtype.F16, C: dtype.F32, Result: dtype.F32}
	if info := d.Info(); !slices.Contains(info.MatrixShapes, shape) || info.SubgroupSize != 8 || info.Has(device.FeatureFloat8) {
		t.Fatalf("%#v", info)
	}
	out := devicetest.Output[float32](t, d, 64)
	devicetest.Run(t, d, matrixProduct(t, 8, 8, "float16_t", "float"), device.Dim3{X: 1}, out)
	if got := devicetest.Download[float32](t, out); !slices.Equal(got, slices.Repeat([]float32{49}, 64)) {
		t.Errorf("f16: got %v", got)
	}
	devicetest.Run(t, d, matrixProduct(t, 8, 8, "int8_t", "int"), device.Dim3{X: 1}, out)
	if got := devicetest.Download[int32](t, out); !slices.Equal(got, slices.Repeat([]int32{49}, 64)) {
		t.Errorf("i8: got %v", got)
	}
	// The first of these would crash the driver.
	judge.WantRefusal(t, d, matrixProduct(t, 8, 8, "floate4m3_t", "float"), "Float8EXT")
	judge.WantRefusal(t, d, matrixProduct(t, 8, 16, "float16_t", "float"), "8x8x8 f16*f16+f32->f32")
	judge.WantRefusal(t, d, matrixProduct(t, 8, 8, "float", "float"), "8x8 f32 cooperative matrix as MatrixAKHR")
	judge.WantRefusal(t, d, matrixProduct(t, 8, 8, "uint8_t", "int"), "the product 8x8x8 u8*u8+i32->i32")
	judge.WantRefusal(t, d, matrixProduct(t, 12, 8, "float16_t", "float"), "a multiple of the subgroup size")
}

func TestRADVCompilesFP8(t *testing.T) {
	assembly, err := drivers.CompileWithRADV(t, matrixProduct(t, 64, 16, "floate4m3_t", "float"), "gfx1201")
	if err != nil || !strings.Contains(assembly, "v_wmma_f32_16x16x16_fp8_fp8") {
		t.Errorf("%v\n%s", err, assembly)
	}
	// The driver itself would compile this shape to nothing, and report success.
	refusal, err := drivers.CompileWithRADV(t, matrixProduct(t, 64, 8, "floate4m3_t", "float"), "gfx1201")
	if err == nil || !strings.Contains(refusal, "16x16x16 e4m3*e4m3+f32->f32") {
		t.Errorf("%v\n%s", err, refusal)
	}
}

func TestVulkanRefusals(t *testing.T) {
	d := drivers.Lavapipe(t)
	for source, text := range map[string]string{
		"shared float s[1 << 20]; void main() { s[0] = 1; }":                                      "4194304 bytes of workgroup memory",
		"layout(local_size_x = 1024, local_size_y = 2) in; void main() {}":                        "is 2048 threads",
		"layout(binding = 1, r32f) uniform image2D i; void main() { imageLoad(i, ivec2(0)); }":    "binding 1 must be a buffer",
		"layout(push_constant) uniform P { float v[1000]; } p; void main() { float x = p.v[1]; }": "the push constants must be",
		"layout(set = 40, binding = 0) buffer B { float v; } b; void main() { b.v = 1; }":         "set 40, binding 0 is beyond",
	} {
		judge.WantRefusal(t, d, judge.GLSL(t, "vulkan1.3", source), text)
	}
	judge.WantRefusal(t, d, judge.Assemble(t, judge.ReadFile(t, "../opencl/testdata/scale.spvasm")), "no GLCompute entry point")

	k := judge.GLSL(t, "vulkan1.3", "layout(local_size_x = 4) in; void main() {}")
	devicetest.Run(t, d, k, device.Dim3{X: 1})
	judge.WantError(t, device.Run(t.Context(), d, k, device.Dim3{X: 1 << 30}), "the grid is 1073741824x1x1")
	k.Block = device.Dim3{X: 8}
	judge.WantError(t, device.Run(t.Context(), d, k, device.Dim3{X: 1}), "the module fixes it at 4x1x1")
	k.Code = k.Code[:len(k.Code)-4]
	judge.WantError(t, device.Run(t.Context(), d, k, device.Dim3{X: 1}), "the module is not valid")
}
