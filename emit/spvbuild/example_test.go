package spvbuild_test

import (
	"fmt"
	"log"
	"runtime"
	"slices"
	"strings"

	"github.com/gpuisa/gpuisa/emit/spvbuild"
	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/isa/spirv/ext/glsl"
)

func printNeeds(m *spirv.Module) {
	fmt.Print("SPIR-V ", m.Version)
	for _, in := range spirv.All[*spirv.OpCapability](m) {
		fmt.Print(" ", in.Capability)
	}
	fmt.Println()
}

func decoded(b *spvbuild.Builder) *spirv.Module {
	data, err := b.Finish()
	if err != nil {
		log.Fatal(err)
	}
	m, err := spirv.Decode(data)
	if err != nil {
		log.Fatal(err)
	}
	return m
}

// Helpers and instruction structs mix freely, and the builder works out what they need.
func Example() {
	b := spvbuild.New(spvbuild.Vulkan1_2)
	f32 := b.Float(32)
	halves := b.StorageBuffer(0, 0, b.Float(16))
	f := b.Compute("norm", 32, 1, 1)
	x := f.Convert(f32, f.Load(f.Element(halves, f.Builtin(spirv.BuiltInLocalInvocationIndex))))
	sum := spirv.OpGroupNonUniformFAdd{
		Type: f32, Execution: f.U32(uint32(spirv.ScopeSubgroup)), Operation: spirv.GroupOperationReduce, Value: f.Mul(x, x),
	}.Emit(f)
	norm := glsl.Sqrt{Type: f32, X: sum}.Emit(f)
	f.Store(f.Element(halves, f.U32(0)), f.Convert(b.Float(16), norm))
	f.Return()

	printNeeds(decoded(b))
	// Output: SPIR-V 1.3 Shader StorageBuffer16BitAccess GroupNonUniformArithmetic
}

func ExampleFunction_For() {
	b := spvbuild.New(spvbuild.OpenCL)
	floats := b.Pointer(spirv.StorageClassCrossWorkgroup, b.Float(32))
	f := b.Kernel("sum", floats, b.Uint(32))
	values, count := f.Param(0), f.Param(1)
	sum := f.Variable(f.F32(0))
	f.For(f.U32(0), count, f.U32(1), func(i spirv.ID) {
		x := f.Load(f.Element(values, i))
		f.If(f.Less(x, f.F32(0)), f.Continue)
		f.Store(sum, f.Add(f.Load(sum), x))
	})
	f.Store(values, f.Load(sum))
	f.Return()

	printNeeds(decoded(b))
	// Output: SPIR-V 1.0 Addresses Kernel Int64
}

func ExampleInfer() {
	b := spvbuild.New(spvbuild.Vulkan1_1)
	b.Compute("main", 1, 1, 1).Return()
	m := decoded(b)

	for i := range spirv.All[*spirv.OpTypeVoid](m) {
		m.Instructions = slices.Insert(m.Instructions, i, spirv.Instruction(&spirv.OpTypeFloat{Result: m.NewID(), Width: 64}))
		break
	}
	if err := spvbuild.Infer(m, spvbuild.Vulkan1_1); err != nil {
		log.Fatal(err)
	}
	printNeeds(m)
	// Output: SPIR-V 1.0 Shader Float64
}

func square(f *spvbuild.Function, x spirv.ID) spirv.ID {
	f.Helper()
	return f.Mul(x, x)
}

// The error names the line that calls square, not the one in it.
func ExampleBuilder_Helper() {
	f := spvbuild.New(spvbuild.Vulkan1_3).Compute("main", 1, 1, 1)
	square(f, f.Truth(true))
	_, file, line, _ := runtime.Caller(0)
	fmt.Println(strings.TrimPrefix(f.Err().Error(), fmt.Sprintf("%s:%d: ", file, line-1)))
	// Output: Mul does not work on a value of type bool
}
