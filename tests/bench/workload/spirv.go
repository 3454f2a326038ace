// Package workload makes the inputs that benchmarks time and whose allocations tests count.
package workload

import (
	"strconv"

	"github.com/gpuisa/gpuisa/emit/spvbuild"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

func compute() *spvbuild.Function {
	return spvbuild.New(spvbuild.Vulkan1_3).Compute("main", 1, 1, 1)
}

// SPIRVSteps emits Load, FAdd, FMul, FSub and Store on one variable, n times.
func SPIRVSteps(s spirv.Sink, n int, f32, variable, one spirv.ID) {
	for range n {
		x := spirv.OpLoad{Type: f32, Pointer: variable}.Emit(s)
		sum := spirv.OpFAdd{Type: f32, Operand1: x, Operand2: one}.Emit(s)
		product := spirv.OpFMul{Type: f32, Operand1: sum, Operand2: x}.Emit(s)
		spirv.OpStore{Pointer: variable, Object: spirv.OpFSub{Type: f32, Operand1: product, Operand2: sum}.Emit(s)}.Emit(s)
	}
}

// SPIRVArithmetic is a shader of [SPIRVSteps]. Twenty steps make 2 KB.
func SPIRVArithmetic(n int) *spvbuild.Builder {
	f := compute()
	one := f.F32(1)
	SPIRVSteps(f, n, f.Float(32), f.Variable(one), one)
	f.Return()
	return f.Builder
}

// SPIRVHelpers builds the module of [SPIRVArithmetic] with the helpers that infer types.
func SPIRVHelpers(n int) *spvbuild.Builder {
	f := compute()
	one := f.F32(1)
	variable := f.Variable(one)
	for range n {
		x := f.Load(variable)
		sum := f.Add(x, one)
		f.Store(variable, f.Sub(f.Mul(sum, x), sum))
	}
	f.Return()
	return f.Builder
}

// SPIRVArrayTypes declares n distinct arrays, each with the constant of its length.
func SPIRVArrayTypes(n int) *spvbuild.Builder {
	b := spvbuild.New(spvbuild.Universal)
	f32, u32 := b.Float(32), b.Uint(32)
	for i := range n {
		length := spirv.OpConstant{Type: u32, Value: spirv.Uint32(uint32(i + 1))}.Emit(b)
		spirv.OpTypeArray{ElementType: f32, Length: length}.Emit(b)
	}
	return b
}

// SPIRVLoops is a shader of n loops in a row, each around a branch.
func SPIRVLoops(n int) *spvbuild.Builder {
	f := compute()
	buffer := f.StorageBuffer(0, 0, f.Uint(32))
	for i := range n {
		f.For(f.U32(0), f.U32(uint32(i%64)), f.U32(1), func(j spirv.ID) {
			f.If(f.Less(j, f.U32(7)), func() { f.Store(f.Element(buffer, j), j) })
		})
	}
	f.Return()
	return f.Builder
}

// SPIRVNesting is a shader of n branches, each inside the one before.
func SPIRVNesting(n int) *spvbuild.Builder {
	f := compute()
	one := f.U32(1)
	variable := f.Variable(one)
	nest(n, func(inner func()) {
		x := f.Add(f.Load(variable), one)
		f.Store(variable, x)
		f.If(f.Less(x, one), inner)
	})
	f.Return()
	return f.Builder
}

// nest calls level n times, each inside the call before.
func nest(n int, level func(inner func())) {
	if n > 0 {
		level(func() { nest(n-1, level) })
	}
}

// SPIRVFunctions is a shader that calls n small functions.
func SPIRVFunctions(n int) *spvbuild.Builder {
	main := compute()
	u32, x := main.Uint(32), main.U32(1)
	for range n {
		f := main.Function(u32, u32)
		f.ReturnValue(f.Add(f.Param(0), f.Param(0)))
		x = main.Call(f.ID(), x)
	}
	main.Return()
	return main.Builder
}

// SPIRVEntryPoints is a module of n shaders, each with a buffer of its own.
func SPIRVEntryPoints(n int) *spvbuild.Builder {
	b := spvbuild.New(spvbuild.Vulkan1_3)
	for i := range n {
		f := b.Compute("main"+strconv.Itoa(i), 1, 1, 1)
		f.Store(f.Element(f.StorageBuffer(0, uint32(i), f.Uint(32)), f.U32(0)), f.U32(1))
		f.Return()
	}
	return b
}

// SPIRVSameNames is a shader of n variables of one name, which a disassembler must tell apart.
func SPIRVSameNames(n int) *spvbuild.Builder {
	f := compute()
	for range n {
		f.Name(f.Variable(f.U32(1)), "param")
	}
	f.Return()
	return f.Builder
}

// WalkSPIRV finds every operand of every instruction, as spvBinaryParse does, and counts them.
func WalkSPIRV(module []byte) (operands int, err error) {
	header, words, err := spirv.ReadBinary(module)
	walker := spirv.NewWalker(spirv.Core(), header.IDs(words))
	for err == nil && len(words) > 0 {
		var in spirv.Raw
		if in, words, err = spirv.Cut(words); err == nil {
			err = walker.Walk(in)
			operands += len(walker.Operands)
		}
	}
	return operands, err
}
