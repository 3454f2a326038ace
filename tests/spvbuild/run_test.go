package spvbuild_test

import (
	"math"
	"slices"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/emit/spvbuild"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool/drivers"
	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/isa/spirv/spvinspect"
)

func TestMatrixInitializer(t *testing.T) {
	b := spvbuild.New(spvbuild.Vulkan1_1)
	out := b.StorageBuffer(0, 0, b.Float(32))
	matrix := b.CooperativeMatrix(b.Float(32), 8, 8, spirv.CooperativeMatrixUseMatrixAccumulatorKHR)
	f := b.Compute("main", 8, 1, 1)
	variable := spirv.OpVariable{
		Type: b.Pointer(spirv.StorageClassFunction, matrix), StorageClass: spirv.StorageClassFunction, Initializer: b.Constant(matrix, 1.5),
	}.Emit(f)
	spirv.OpCooperativeMatrixStoreKHR{
		Pointer: f.Element(out, b.U32(0)), Object: f.Load(variable),
		MemoryLayout: b.U32(uint32(spirv.CooperativeMatrixLayoutRowMajorKHR)), Stride: b.U32(8),
	}.Emit(f)
	f.Return()
	module := finish(t, b, spvbuild.Vulkan1_1)

	index, err := spvinspect.NewIndex(decode(t, module), spirv.Core())
	testfiles.Must(t, err)
	if m, err := index.Matrix(variable); err != nil || m.String() != "8x8 f32 subgroup accumulator filled with 1.5" {
		t.Errorf("the variable is %v: %v", m, err)
	}
	d := drivers.Lavapipe(t)
	result := devicetest.Output[float32](t, d, 65)
	devicetest.Run(t, d, device.Kernel{Code: module}, device.Dim3{X: 1}, result)
	if got := devicetest.Download[float32](t, result); !slices.Equal(got[:64], slices.Repeat([]float32{1.5}, 64)) || !math.IsNaN(float64(got[64])) {
		t.Errorf("got %v, want 64 times 1.5", got)
	}
}

// checkValues has build compute values in one invocation. It validates the kernel and the shader, and runs the shader.
func checkValues(t *testing.T, build func(f fn, env spvbuild.Environment, expect func(value spirv.ID, want float64))) {
	kernel := entryPoint(spvbuild.OpenCL)
	build(kernel, spvbuild.OpenCL, func(spirv.ID, float64) {})
	kernel.Return()
	finish(t, kernel.Builder, spvbuild.OpenCL)

	f := spvbuild.New(spvbuild.Vulkan1_3).Compute("main", 1, 1, 1)
	out := f.StorageBuffer(0, 0, f.Float(64))
	var wanted []float64
	build(f, spvbuild.Vulkan1_3, func(value spirv.ID, want float64) {
		f.Store(f.Element(out, f.U32(uint32(len(wanted)))), f.Convert(f.Float(64), value))
		wanted = append(wanted, want)
	})
	f.Return()
	d := drivers.Lavapipe(t)
	result := devicetest.Output[float64](t, d, len(wanted))
	devicetest.Run(t, d, device.Kernel{Code: finish(t, f.Builder, spvbuild.Vulkan1_3)}, device.Dim3{X: 1}, result)
	for i, got := range devicetest.Download[float64](t, result) {
		if got != wanted[i] {
			t.Errorf("value %d is %v, want %v", i, got, wanted[i])
		}
	}
}

func TestValueHelpers(t *testing.T) {
	number := map[bool]float64{true: 1}
	checkValues(t, func(f fn, env spvbuild.Environment, expect func(spirv.ID, float64)) {
		operands := []struct {
			typ  spirv.ID
			x, y float64
		}{{f.Float(32), -7.5, 2}, {f.Uint(32), 1<<31 + 8, 1}, {f.Uint(8), 200, 1}, {f.Float(64), 3, 3}}
		if env != spvbuild.OpenCL {
			operands = append(operands, operands[0], operands[0])
			operands[4].typ, operands[4].x, operands[5].typ, operands[5].x = f.Int(32), -8, f.Int(16), -100
		}
		for _, o := range operands {
			x, y := f.Constant(o.typ, o.x), f.Constant(o.typ, o.y)
			expect(f.Add(x, y), o.x+o.y)
			expect(f.Sub(x, y), o.x-o.y)
			expect(f.Mul(x, y), o.x*o.y)
			expect(f.Div(x, y), o.x/o.y)
			expect(f.Min(x, y), min(o.x, o.y))
			expect(f.Max(x, y), max(o.x, o.y))
			expect(f.Equal(x, y), number[o.x == o.y])
			expect(f.NotEqual(x, y), number[o.x != o.y])
			expect(f.Less(x, y), number[o.x < o.y])
			expect(f.LessEqual(x, y), number[o.x <= o.y])
			expect(f.Greater(x, y), number[o.x > o.y])
			expect(f.GreaterEqual(x, y), number[o.x >= o.y])
		}
		x, y, nan, yes, no := f.U32(0xf000000c), f.U32(10), f.F32(float32(math.NaN())), f.Truth(true), f.Truth(false)
		expect(f.Rem(x, y), 0xf000000c%10)
		expect(f.Rem(f.F32(-7.5), f.F32(2)), -1.5)
		expect(f.And(x, y), 8)
		expect(f.Or(x, y), 0xf000000e)
		expect(f.Xor(x, y), 0xf0000006)
		expect(f.Not(x), 0x0ffffff3)
		expect(f.Shl(y, f.U64(2)), 40)
		expect(f.Shr(x, f.U32(28)), 15)
		expect(f.Neg(f.F32(2)), -2)
		expect(f.NotEqual(nan, nan), 1)
		expect(f.Min(nan, f.F32(3)), 3)
		expect(f.Or(f.And(yes, no), f.Xor(yes, f.Not(no))), 0)
		expect(f.Convert(f.Bool(), y), 1)
		expect(f.Convert(f.Uint(8), x), 12)
		expect(f.Convert(f.Uint(32), f.F32(7.9)), 7)
		expect(f.Bitcast(f.Float(32), f.U32(0x3fc00000)), 1.5)
		if env != spvbuild.OpenCL {
			expect(f.Shr(f.I32(-8), f.U32(1)), -4)
			expect(f.Convert(f.Int(32), f.Constant(f.Uint(8), 200)), 200)
			expect(f.Convert(f.Uint(32), f.Constant(f.Int(8), -1)), math.MaxUint32)
			expect(f.Convert(f.Int(32), x), 0xf000000c-1<<32)
			expect(f.Convert(f.Int(32), f.F32(-7.9)), -7)
		}

		v := f.Construct(f.Vector(f.Float(32), 3), f.F32(1), f.Neg(f.F32(2)), f.F32(3))
		expect(f.Extract(f.Mul(v, f.F32(2)), 1), -4)
		expect(f.Extract(f.Select(no, v, f.Insert(v, f.F32(9), 2)), 2), 9)
		expect(f.Extract(f.Convert(f.Uint(32), f.Less(v, f.Null(f.TypeOf(v)))), 1), 1)
		expect(f.Extract(f.Builtin(spirv.BuiltInNumWorkgroups), 2), 1)
		expect(f.SpecConstant(7, f.F32(2.5)), 2.5)
	})
}

// Whole structs go between a buffer, which has a layout, and workgroup memory, which must have none.
func TestStructsThroughWorkgroupMemory(t *testing.T) {
	b := spvbuild.New(spvbuild.Vulkan1_3)
	u32 := b.Uint(32)
	record := b.Struct(u32, b.Array(u32, 2))
	buffer, shared := b.StorageBuffer(0, 0, record), b.Workgroup(b.Array(record, 32))
	f := b.Compute("reverse", 32, 1, 1)
	i := f.Builtin(spirv.BuiltInLocalInvocationIndex)
	f.Store(f.Element(shared, i), f.Load(f.Element(buffer, i)))
	f.Barrier()
	f.Store(f.Element(buffer, i), f.Load(f.Element(shared, f.Sub(f.U32(31), i))))
	f.Return()

	var in, want []uint32
	for i := range uint32(3 * 32) {
		in, want = append(in, i), append(want, (31-i/3)*3+i%3)
	}
	d := drivers.Lavapipe(t)
	data := devicetest.Upload(t, d, in)
	devicetest.Run(t, d, device.Kernel{Code: finish(t, b, spvbuild.Vulkan1_3)}, device.Dim3{X: 1}, data)
	if got := devicetest.Download[uint32](t, data); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
