package spvbuild

import (
	"math"

	"github.com/gpuisa/gpuisa/isa/spirv"
)

// Variable returns a pointer to a new variable of the function, and stores a value in it here.
// One that is made in the body of a branch or a loop ends with that body.
func (f *Function) Variable(initial spirv.ID) spirv.ID {
	typ := f.TypeOf(initial)
	if typ == 0 {
		return f.failf("Variable: it is given %s, and needs a first value, such as Null of a type", f.describe(initial))
	}
	// The value is stored, since an initialiser takes effect only once and this may be in a loop.
	variable := spirv.OpVariable{Type: f.Pointer(spirv.StorageClassFunction, typ), StorageClass: spirv.StorageClassFunction}.Emit(f)
	f.define(variable, definition{f.TypeOf(variable), f.scope})
	f.Store(variable, initial)
	return variable
}

// pointerType returns the declaration of a pointer's type.
func (f *Function) pointerType(helper string, pointer spirv.ID) *declaration {
	d := f.declarationOf(f.TypeOf(pointer))
	if d.op != spirv.OpcodeTypePointer {
		f.failf("%s: it is given %s, and needs a pointer", helper, f.describe(pointer))
		return &noDeclaration
	}
	return d
}

// Load returns what a pointer points to.
func (f *Function) Load(pointer spirv.ID) spirv.ID {
	p := f.pointerType("Load", pointer)
	var value spirv.ID
	if p.storageClass() == spirv.StorageClassPhysicalStorageBuffer {
		value = spirv.OpLoad{Type: p.element, Pointer: pointer, MemoryAccess: spirv.MemoryAccessArgs{Aligned: f.scalarAlignment(p.element)}}.Emit(f)
	} else {
		value = f.applyIf(f.declarationOf(p.element).isType(), spirv.OpcodeLoad, p.element, pointer)
	}
	if len(f.layouts.plain) == 0 || f.declarationOf(p.element).class != classNone {
		return value
	}
	return f.relayout(f.layouts.plainOf(p.element), value)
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
	switch class := p.storageClass(); class {
	case spirv.StorageClassPhysicalStorageBuffer:
		spirv.OpStore{Pointer: pointer, Object: value, MemoryAccess: spirv.MemoryAccessArgs{Aligned: f.scalarAlignment(p.element)}}.Emit(f)
	case spirv.StorageClassInput, spirv.StorageClassPushConstant, spirv.StorageClassUniformConstant:
		f.failf("Store: the storage class %v is read-only", class)
	default:
		f.write(f.isQuick() && f.sees(pointer) && f.sees(value), spirv.OpcodeStore, pointer, value)
	}
}

// AccessChain returns a pointer to a part of what base points to, or to a part of that part and so on.
// The indexes are integers, each signed only if its type is; into a struct, constants.
func (f *Function) AccessChain(base spirv.ID, indexes ...spirv.ID) spirv.ID {
	p := f.pointerType("AccessChain", base)
	typ := p.element
	indexes = append(make([]spirv.ID, 0, 8), indexes...) // the caller's stay as they are
	for i, index := range indexes {
		value, isConstant := f.integerConstant(index)
		part := f.part(typ, uint32(min(value.magnitude, math.MaxUint32)))
		switch {
		case !f.isScalarInteger(f.TypeOf(index)):
			return f.failf("an index is %s, and must be an integer", f.describe(index))
		case !isConstant && f.declarationOf(typ).op == spirv.OpcodeTypeStruct:
			return f.failf("an index into %s must be a constant", f.typeName(typ))
		case part == 0 || value.negative || value.magnitude > math.MaxInt32 && !f.hasAddresses(p.storageClass()):
			return f.failf("the type %s has no part at the index %v", f.typeName(typ), value)
		}
		indexes[i], typ = f.asIndex(index, p.storageClass(), f.declarationOf(typ).count), part
	}
	return spirv.OpAccessChain{Type: f.Pointer(p.storageClass(), typ), Base: base, Indexes: indexes}.Emit(f)
}

// Member returns a pointer to a member of a struct, such as one of the push constants.
func (f *Function) Member(pointer spirv.ID, index uint32) spirv.ID {
	return f.AccessChain(pointer, f.U32(index))
}

// Element returns a pointer to one element of a storage buffer or of an array. For a kernel's pointer
// to anything but an array, it returns that pointer plus index, as in C.
// An index is signed only if its type is.
func (f *Function) Element(array, index spirv.ID) spirv.ID {
	p := f.pointerType("Element", array)
	// A computed index of 32 bits needs no check against the length, and no widening.
	if i := f.definition(index); p.elementPointer != 0 && i.home > 0 && f.isInteger32(i.typ) && !f.hasAddresses(p.storageClass()) {
		if p.arrayMember == 0 {
			return f.apply(spirv.OpcodeAccessChain, p.elementPointer, array, index)
		}
		return f.apply(spirv.OpcodeAccessChain, p.elementPointer, array, p.arrayMember, index)
	}
	if last, ok := f.runtimeArrayMember(p.element); ok {
		member := f.U32(last)
		return f.noteElement(array, member, f.AccessChain(array, member, index))
	}
	if op := f.declarationOf(p.element).op; op == spirv.OpcodeTypeArray || op == spirv.OpcodeTypeRuntimeArray {
		return f.noteElement(array, 0, f.AccessChain(array, index))
	}
	if !f.isKernel() {
		return f.AccessChain(array, index)
	}
	if !f.isScalarInteger(f.TypeOf(index)) {
		return f.failf("an index is %s, and must be an integer", f.describe(index))
	}
	return spirv.OpInBoundsPtrAccessChain{Type: f.TypeOf(array), Base: array, Element: f.asIndex(index, p.storageClass(), 0)}.Emit(f)
}

// noteElement keeps what Element found for the next pointer of the same type, and returns the element.
func (f *Function) noteElement(array, member, element spirv.ID) spirv.ID {
	p := f.declarationOf(f.TypeOf(array))
	p.elementPointer, p.arrayMember = f.TypeOf(element), member
	return element
}

// Length returns the number of elements of a storage buffer, as a u32.
func (f *Function) Length(buffer spirv.ID) spirv.ID {
	last, ok := f.runtimeArrayMember(f.pointerType("Length", buffer).element)
	if !ok {
		return f.failf("Length: it is given %s, and needs a storage buffer", f.describe(buffer))
	}
	return spirv.OpArrayLength{Type: f.Uint(32), Structure: buffer, ArrayMember: last}.Emit(f)
}

// hasAddresses reports whether pointers of a storage class are numbers of 64 bits.
func (b *Builder) hasAddresses(class spirv.StorageClass) bool {
	return class == spirv.StorageClassPhysicalStorageBuffer || b.isKernel()
}

// runtimeArrayMember finds the array that ends a storage buffer's struct.
func (b *Builder) runtimeArrayMember(typ spirv.ID) (index uint32, ok bool) {
	d := b.declarationOf(typ)
	return d.count - 1, d.op == spirv.OpcodeTypeStruct && b.declarationOf(b.part(typ, d.count-1)).op == spirv.OpcodeTypeRuntimeArray
}
