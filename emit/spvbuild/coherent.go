package spvbuild

import "github.com/gpuisa/gpuisa/isa/spirv"

// coherence rewrites functions for the Vulkan memory model. Under the older model all invocations
// of a workgroup share its memory; under this one, only by accesses that say so.
type coherence struct {
	*Builder
	workgroup spirv.ID // the constant of that scope
	bound     spirv.ID // rises with the ids that rewriting takes
}

func (c *coherence) appendAll(module, functions []uint32) []uint32 {
	for len(functions) > 0 {
		var in spirv.Raw
		in, functions, _ = spirv.Cut(functions)
		module = c.append(module, in)
	}
	return module
}

// append adds an instruction, which has been walked and so decodes.
func (c *coherence) append(module []uint32, in spirv.Raw) []uint32 {
	switch op := in.Opcode(); {
	case op == spirv.OpcodeLoad && c.isShared(in[3]):
		var load spirv.OpLoad
		_ = load.Decode(in)
		c.mark(&load.MemoryAccess, &load.MemoryAccess.MakePointerVisible)
		return appendWhole(module, &load)
	case op == spirv.OpcodeStore && c.isShared(in[1]):
		var store spirv.OpStore
		_ = store.Decode(in)
		c.mark(&store.MemoryAccess, &store.MemoryAccess.MakePointerAvailable)
		return appendWhole(module, &store)
	case op == spirv.OpcodeCooperativeMatrixLoadKHR && c.isShared(in[3]) && len(in) > 5:
		var load spirv.OpCooperativeMatrixLoadKHR
		_ = load.Decode(in)
		c.mark(&load.MemoryOperand, &load.MemoryOperand.MakePointerVisible)
		return appendWhole(module, &load)
	case op == spirv.OpcodeCooperativeMatrixStoreKHR && c.isShared(in[1]) && len(in) > 4:
		var store spirv.OpCooperativeMatrixStoreKHR
		_ = store.Decode(in)
		c.mark(&store.MemoryOperand, &store.MemoryOperand.MakePointerAvailable)
		return appendWhole(module, &store)
	case op == spirv.OpcodeCopyMemory && (c.isShared(in[1]) || c.isShared(in[2])):
		return c.appendCopy(module, in)
	}
	return append(module, in...)
}

func (c *coherence) isShared(pointer uint32) bool {
	d := c.declarationOf(c.TypeOf(spirv.ID(pointer)))
	return d.op == spirv.OpcodeTypePointer && d.storageClass() == spirv.StorageClassWorkgroup
}

// mark leaves alone an access that says itself how it is shared.
func (c *coherence) mark(access *spirv.MemoryAccessArgs, scope *spirv.ID) {
	if access.Mask&spirv.MemoryAccessNonPrivatePointer == 0 {
		access.Mask |= spirv.MemoryAccessNonPrivatePointer
		*scope = c.workgroup
	}
}

// appendCopy splits a copy into a load and a store, since its other end may be private and it has only one mask before SPIR-V 1.4.
func (c *coherence) appendCopy(module []uint32, in spirv.Raw) []uint32 {
	var both spirv.OpCopyMemory
	_ = both.Decode(in)
	load := spirv.OpLoad{Type: c.declarationOf(c.TypeOf(both.Source)).element, Result: c.bound, Pointer: both.Source, MemoryAccess: both.MemoryAccess2}
	if load.Type == 0 || (both.MemoryAccess.Mask|both.MemoryAccess2.Mask)&spirv.MemoryAccessNonPrivatePointer != 0 {
		return append(module, in...)
	}
	if load.MemoryAccess.Mask == 0 && !load.MemoryAccess.Present {
		load.MemoryAccess = both.MemoryAccess
	}
	c.bound++
	store := spirv.OpStore{Pointer: both.Target, Object: load.Result, MemoryAccess: both.MemoryAccess}
	return c.appendAll(module, appendWhole(appendWhole(nil, &load), &store))
}
