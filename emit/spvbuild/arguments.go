package spvbuild

import (
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

// This file lets an entry point gain arguments while its body is being written, and hands it to a device.

// IsKernel reports whether the module holds OpenCL kernels, and not shaders.
func (b *Builder) IsKernel() bool { return b.isKernel() }

// AddParam gives a kernel or a function that nothing calls yet one more parameter, after those that it has, and returns it.
func (f *Function) AddParam(typ spirv.ID) spirv.ID {
	f.requireTypes("a function's parameters", typ)
	if f.block == 0 || f.ended {
		return f.failf("AddParam: the function has no body under way")
	}
	types := make([]spirv.ID, 0, len(f.params)+1)
	for _, param := range f.params {
		types = append(types, f.TypeOf(param))
	}
	signature, id := spirv.OpTypeFunction{ReturnType: f.result, ParameterTypes: append(types, typ)}.Emit(f.Builder), f.body.NewID()
	if f.Err() != nil {
		return id
	}
	words := f.head
	for rest := words; ; {
		in, after, _ := spirv.Cut(rest)
		switch in.Opcode() {
		case spirv.OpcodeFunction:
			in[len(in)-1] = uint32(signature)
		case spirv.OpcodeLabel:
			f.head = slices.Concat(words[:len(words)-len(rest)], appendWhole(nil, &spirv.OpFunctionParameter{Type: typ, Result: id}), rest)
			f.params = append(f.params, id)
			f.define(id, definition{typ, f.outerScope})
			return id
		}
		rest = after
	}
}

// AddPushConstant puts one more number of 32 bits after a shader's push constants, or declares them if there are none.
// It returns a function that reads the number wherever it is called.
func (f *Function) AddPushConstant(typ spirv.ID) (read func() spirv.ID) {
	variable, index := f.growPushConstants(typ)
	return func() spirv.ID { return f.Bitcast(typ, f.Load(f.Member(variable, index))) }
}

func (b *Builder) growPushConstants(typ spirv.ID) (variable spirv.ID, index uint32) {
	const size = 4
	if d := b.declarationOf(typ); d.width != 8*size || d.element != 0 {
		return b.failf("AddPushConstant: it is given %s, and needs a type of numbers of 32 bits", b.describe(typ)), 0
	}
	for d := range b.allDeclarations {
		if d.op == spirv.OpcodeVariable && spirv.StorageClass(b.words(d)[3]) == spirv.StorageClassPushConstant {
			variable = d.result
		}
	}
	// A member's type must stand before the struct. These two do so for all later members, and a u32 can stand in for any.
	u32, _ := b.Uint(32), b.Float(32)
	if variable == 0 {
		return b.PushConstants(typ), 0
	}
	block := b.declarationOf(b.TypeOf(variable)).element
	follows := func(typ spirv.ID) bool { return b.definition(typ).home < b.definition(block).home }
	if follows(typ) {
		typ = u32
	}
	if follows(typ) {
		return b.failf("AddPushConstant: the push constants were declared before the type u32; call Uint(32) before PushConstants"), 0
	}
	offset, d := intmath.RoundUp(b.endOfMembers(block), size), b.declarationOf(block)
	grown := append(slices.Clone(b.words(d)), uint32(typ))
	grown[0] += 1 << 16
	index = d.count
	d.at, d.count, b.stream.Words = uint32(len(b.stream.Words)), index+1, append(b.stream.Words, grown...)
	spirv.OpMemberDecorate{StructureType: block, Member: index, Decoration: spirv.DecorationOffsetWith(uint32(offset))}.Emit(b)
	return variable, index
}

// endOfMembers returns the offset that follows every member of a struct that has been laid out.
func (b *Builder) endOfMembers(block spirv.ID) (end uint64) {
	for d := range b.allDeclarations {
		if in := b.words(d); d.op == spirv.OpcodeMemberDecorate && spirv.ID(in[1]) == block && spirv.Decoration(in[3]) == spirv.DecorationOffset {
			end = max(end, uint64(in[4])+b.layOut(b.layouts.plainOf(b.part(block, in[2])), std430, 1).size)
		}
	}
	return end
}

// NextBinding returns the number after the highest binding so far, in any set.
func (b *Builder) NextBinding() (next uint32) {
	for d := range b.allDeclarations {
		if in := b.words(d); d.op == spirv.OpcodeDecorate && spirv.Decoration(in[2]) == spirv.DecorationBinding {
			next = max(next, in[3]+1)
		}
	}
	return next
}

// WorkgroupSize returns what an entry point's LocalSize mode says, or zero if it has none yet.
func (f *Function) WorkgroupSize() device.Dim3 {
	for d := range f.allDeclarations {
		if in := f.words(d); d.op == spirv.OpcodeExecutionMode && spirv.ID(in[1]) == f.id && spirv.ExecutionMode(in[2]) == spirv.ExecutionModeLocalSize {
			return device.Dim3{X: int(in[3]), Y: int(in[4]), Z: int(in[5])}
		}
	}
	return device.Dim3{}
}

// Build ends an entry point with a return if its last block is open, finishes the module, and returns it with this
// entry point's name and workgroup size, ready for a device.
func (f *Function) Build() (device.Kernel, error) {
	kernel, found := device.Kernel{Block: f.WorkgroupSize()}, false
	for d := range f.allDeclarations {
		var entry spirv.OpEntryPoint
		if d.op == spirv.OpcodeEntryPoint && entry.Decode(f.words(d)) == nil && entry.EntryPoint == f.id {
			kernel.Name, found = entry.Name, true
		}
	}
	if !found {
		f.failf("Build is for entry points; begin the function with Compute or Kernel")
	}
	if f.open && !f.dead && !f.finished {
		f.Return()
	}
	code, err := f.Finish()
	if err != nil {
		return device.Kernel{}, err
	}
	kernel.Code = code
	return kernel, nil
}
