package spvbuild

import "github.com/gpuisa/gpuisa/isa/spirv"

// Variable returns a pointer to a new variable of the function, and stores a value in it here.
func (f *Function) Variable(initial spirv.ID) spirv.ID {
	typ := f.TypeOf(initial)
	if typ == 0 {
		return f.failf("Variable: it is given %s, and needs a first value, such as Null of a type", f.describe(initial))
	}
	// An initialiser would not do: it takes effect once, and this may be in a loop.
	variable := spirv.OpVariable{Type: f.Pointer(spirv.StorageClassFunction, typ), StorageClass: spirv.StorageClassFunction}.Emit(f)
	f.Store(variable, initial)
	return variable
}

// pointerType returns the shape of a pointer's type.
func (f *Function) pointerType(helper string, pointer spirv.ID) shape {
	d := f.declarationOf(f.TypeOf(pointer))
	if d.op != spirv.OpcodeTypePointer {
		f.failf("%s: it is given %s, and needs a pointer", helper, f.describe(pointer))
		return shape{}
	}
	return d.shape
}

// Load returns what a pointer points to.
func (f *Function) Load(pointer spirv.ID) spirv.ID {
	p := f.pointerType("Load", pointer)
	load := spirv.OpLoad{Type: p.element, Pointer: pointer}
	if p.storageClass() == spirv.StorageClassPhysicalStorageBuffer {
		load.MemoryAccess.Aligned = f.scalarAlignment(p.element)
	}
	if len(f.layouts.plain) == 0 || f.declarationOf(p.element).class != classNone {
		return load.Emit(f)
	}
	return f.relayout(f.layouts.plainOf(p.element), load.Emit(f))
}

// Store writes a value to where a pointer points.
func (f *Function) Store(pointer, value spirv.ID) {
	p := f.pointerType("Store", pointer)
	if typ := f.TypeOf(value); typ != p.element {
		if f.layouts.plainOf(p.element) != typ {
			f.failf("Store: it is given %s, but the pointer points to %s", f.describe(value), f.typeName(p.element))
			return
		}
		value = f.relayout(p.element, value)
	}
	store := spirv.OpStore{Pointer: pointer, Object: value}
	switch class := p.storageClass(); class {
	case spirv.StorageClassPhysicalStorageBuffer:
		store.MemoryAccess.Aligned = f.scalarAlignment(p.element)
	case spirv.StorageClassInput, spirv.StorageClassPushConstant, spirv.StorageClassUniformConstant:
		f.failf("Store: the storage class %v is read-only", class)
	}
	store.Emit(f)
}

// AccessChain returns a pointer to a part of what base points to, or to a part of that part and so on.
// The indexes are integers; into a struct, constants.
func (f *Function) AccessChain(base spirv.ID, indexes ...spirv.ID) spirv.ID {
	p := f.pointerType("AccessChain", base)
	typ := p.element
	for _, index := range indexes {
		value, isConstant := f.constantValue(index)
		part := f.part(typ, value)
		switch {
		case f.declarationOf(f.TypeOf(index)).op != spirv.OpcodeTypeInt:
			return f.failf("an index is %s, and must be an integer", f.describe(index))
		case !isConstant && f.declarationOf(typ).op == spirv.OpcodeTypeStruct:
			return f.failf("an index into %s must be a constant", f.typeName(typ))
		case part == 0:
			return f.failf("the type %s has no part at the index %d", f.typeName(typ), value)
		}
		typ = part
	}
	return spirv.OpAccessChain{Type: f.Pointer(p.storageClass(), typ), Base: base, Indexes: indexes}.Emit(f)
}

// Member returns a pointer to a member of a struct, such as one of the push constants.
func (f *Function) Member(pointer spirv.ID, index uint32) spirv.ID {
	return f.AccessChain(pointer, f.U32(index))
}

// Element returns a pointer to one element of a storage buffer or of an array. For a kernel's pointer
// to anything but an array, it returns that pointer plus index, as in C; there the index is signed.
func (f *Function) Element(array, index spirv.ID) spirv.ID {
	p := f.pointerType("Element", array)
	if last, ok := f.runtimeArrayMember(p.element); ok {
		return f.AccessChain(array, f.U32(last), index)
	}
	if op := f.declarationOf(p.element).op; op == spirv.OpcodeTypeArray || op == spirv.OpcodeTypeRuntimeArray || !f.isKernel() {
		return f.AccessChain(array, index)
	}
	if f.declarationOf(f.TypeOf(index)).op != spirv.OpcodeTypeInt {
		return f.failf("an index is %s, and must be an integer", f.describe(index))
	}
	return spirv.OpInBoundsPtrAccessChain{Type: f.TypeOf(array), Base: array, Element: index}.Emit(f)
}

// Length returns the number of elements of a storage buffer, as a u32.
func (f *Function) Length(buffer spirv.ID) spirv.ID {
	last, ok := f.runtimeArrayMember(f.pointerType("Length", buffer).element)
	if !ok {
		return f.failf("Length: it is given %s, and needs a storage buffer", f.describe(buffer))
	}
	return spirv.OpArrayLength{Type: f.Uint(32), Structure: buffer, ArrayMember: last}.Emit(f)
}

// runtimeArrayMember finds the array that ends a storage buffer's struct.
func (b *Builder) runtimeArrayMember(typ spirv.ID) (index uint32, ok bool) {
	d := b.declarationOf(typ)
	return d.count - 1, d.op == spirv.OpcodeTypeStruct && b.declarationOf(b.part(typ, d.count-1)).op == spirv.OpcodeTypeRuntimeArray
}

// appendCoherent copies functions for the Vulkan memory model. Under the older model all invocations
// of a workgroup share its memory; under this one, only by accesses that say so.
func (b *Builder) appendCoherent(module, functions []uint32, workgroup spirv.ID) []uint32 {
	const (
		read  = spirv.MemoryAccessMakePointerVisible | spirv.MemoryAccessNonPrivatePointer
		write = spirv.MemoryAccessMakePointerAvailable | spirv.MemoryAccessNonPrivatePointer
	)
	for len(functions) > 0 {
		var in spirv.Raw
		in, functions, _ = spirv.Cut(functions)
		start := len(module)
		module = append(module, in...)
		var pointerWord, bareLength int
		access := read
		switch in.Opcode() {
		case spirv.OpcodeLoad:
			pointerWord, bareLength = 3, 4
		case spirv.OpcodeCooperativeMatrixLoadKHR:
			pointerWord, bareLength = 3, 6
		case spirv.OpcodeStore:
			pointerWord, bareLength, access = 1, 3, write
		case spirv.OpcodeCooperativeMatrixStoreKHR:
			pointerWord, bareLength, access = 1, 5, write
		}
		if len(in) == bareLength && b.declarationOf(b.TypeOf(spirv.ID(in[pointerWord]))).storageClass() == spirv.StorageClassWorkgroup {
			module = append(module, uint32(access), uint32(workgroup))
			module[start] += 2 << 16
		}
	}
	return module
}
