package spvbuild_test

import (
	"testing"

	"github.com/gpuisa/gpuisa/emit/spvbuild"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

// A workload builds a module of about count instructions.
type workload func(count int) *spvbuild.Builder

// arithmetic repeats Load, FAdd, FMul, FSub and Store on one variable.
func arithmetic(count int) *spvbuild.Builder {
	f := spvbuild.New(spvbuild.Vulkan1_3).Compute("main", 1, 1, 1)
	f32, one := f.Float(32), f.F32(1)
	variable := f.Variable(one)
	for range count / 5 {
		x := spirv.OpLoad{Type: f32, Pointer: variable}.Emit(f)
		sum := spirv.OpFAdd{Type: f32, Operand1: x, Operand2: one}.Emit(f)
		product := spirv.OpFMul{Type: f32, Operand1: sum, Operand2: x}.Emit(f)
		spirv.OpStore{Pointer: variable, Object: spirv.OpFSub{Type: f32, Operand1: product, Operand2: sum}.Emit(f)}.Emit(f)
	}
	f.Return()
	return f.Builder
}

// helpers builds the same module as arithmetic.
func helpers(count int) *spvbuild.Builder {
	f := spvbuild.New(spvbuild.Vulkan1_3).Compute("main", 1, 1, 1)
	one := f.F32(1)
	variable := f.Variable(one)
	for range count / 5 {
		x := f.Load(variable)
		sum := f.Add(x, one)
		f.Store(variable, f.Sub(f.Mul(sum, x), sum))
	}
	f.Return()
	return f.Builder
}

// arrayTypes declares distinct arrays, each with the constant of its length.
func arrayTypes(count int) *spvbuild.Builder {
	b := spvbuild.New(spvbuild.Universal)
	f32, u32 := b.Float(32), b.Uint(32)
	for i := range count / 2 {
		length := spirv.OpConstant{Type: u32, Value: spirv.Uint32(uint32(i + 1))}.Emit(b)
		spirv.OpTypeArray{ElementType: f32, Length: length}.Emit(b)
	}
	return b
}

func branches(count int) *spvbuild.Builder {
	f := spvbuild.New(spvbuild.Vulkan1_3).Compute("main", 1, 1, 1)
	buffer := f.StorageBuffer(0, 0, f.Uint(32))
	for i := range count / 20 {
		f.For(f.U32(0), f.U32(uint32(i%64)), f.U32(1), func(j spirv.ID) {
			f.If(f.Less(j, f.U32(7)), func() { f.Store(f.Element(buffer, j), j) })
		})
	}
	f.Return()
	return f.Builder
}

func smallFunctions(count int) *spvbuild.Builder {
	b := spvbuild.New(spvbuild.Vulkan1_3)
	main, u32 := b.Compute("main", 1, 1, 1), b.Uint(32)
	x := b.U32(1)
	for range count / 7 {
		f := b.Function(u32, u32)
		f.ReturnValue(f.Add(f.Param(0), f.Param(0)))
		x = main.Call(f.ID(), x)
	}
	main.Return()
	return b
}

func benchmark(b *testing.B, build workload, large int) {
	for _, size := range []struct {
		name  string
		count int
	}{{"small", 100}, {"large", large}} {
		b.Run(size.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := build(size.count).Finish(); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size.count), "ns/instruction")
		})
	}
}

func BenchmarkBuild(b *testing.B)            { benchmark(b, arithmetic, 100_000) }
func BenchmarkBuildWithHelpers(b *testing.B) { benchmark(b, helpers, 100_000) }
func BenchmarkArrayTypes(b *testing.B)       { benchmark(b, arrayTypes, 40_000) }
func BenchmarkBranches(b *testing.B)         { benchmark(b, branches, 100_000) }
func BenchmarkSmallFunctions(b *testing.B)   { benchmark(b, smallFunctions, 100_000) }

func TestInstructionsDoNotAllocate(t *testing.T) {
	for name, build := range map[string]workload{"arithmetic": arithmetic, "helpers": helpers, "arrayTypes": arrayTypes, "branches": branches} {
		const count = 20_000
		allocations := testing.AllocsPerRun(2, func() {
			if _, err := build(count).Finish(); err != nil {
				t.Fatal(err)
			}
		})
		if limit := map[bool]float64{false: 150, true: count / 5}[name == "branches"]; allocations > limit {
			t.Errorf("%s: %v allocations for %d instructions, want at most %v", name, allocations, count, limit)
		}
	}
}
