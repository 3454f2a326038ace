package spvbuild

import "github.com/gpuisa/gpuisa/isa/spirv"

// scalars says which sizes of scalar a type holds. A shader that only loads, stores and converts those of
// 8 and 16 bits needs a capability for their storage class, which more devices have than the one for arithmetic.
type scalars uint8

const (
	holdsInt8 scalars = 1 << iota
	holdsInt16
	holdsFloat16
	holdsFloat8
	holdsBFloat16
	holdsFloatUnder8
	holds32Bits
	holds64Bits

	holds8Bits  = holdsInt8 | holdsFloat8
	holds16Bits = holdsInt16 | holdsFloat16 | holdsBFloat16
)

func scalarsOf(number spirv.NumberType) scalars {
	switch encoded := number.Encoding.Present; {
	case number.Width < 8 && encoded:
		return holdsFloatUnder8
	case number.Width == 8 && encoded:
		return holdsFloat8
	case number.Width == 8:
		return holdsInt8
	case number.Width == 16 && encoded:
		return holdsBFloat16
	case number.Width == 16 && number.Float:
		return holdsFloat16
	case number.Width == 16:
		return holdsInt16
	case number.Width == 64:
		return holds64Bits
	}
	return holds32Bits
}

func isMicroscaling(number spirv.NumberType) bool {
	encoding := spirv.FPEncoding(number.Encoding.Value)
	return number.Encoding.Present && (number.Width < 8 || encoding == spirv.FPEncodingFloat8UnsignedE8M0EXT || encoding == spirv.FPEncodingMXInt8EXT)
}

func (n scalars) isEncodedFloat() bool { return n&(holdsFloatUnder8|holdsFloat8|holdsBFloat16) != 0 }

// largestScalar returns the logarithm of the largest scalar's size in bytes. A type that holds no number counts as a pointer.
func (n scalars) largestScalar() int {
	switch {
	case n == 0 || n&holds64Bits != 0:
		return 3
	case n&holds32Bits != 0:
		return 2
	case n&holds16Bits != 0:
		return 1
	}
	return 0
}

// noteNarrowScalar has each instruction that touches the type inspected, until one is seen to compute with it.
func (b *Builder) noteNarrowScalar(n scalars) {
	if n &= holdsInt8 | holdsInt16 | holdsFloat16; n == 0 {
		return
	}
	if n == holdsFloat16 {
		b.needIn(kernel, spirv.CapabilityFloat16Buffer)
	} else if b.env.dialect() == kernel {
		return
	}
	b.needs.undecided |= n
}

func (b *Builder) needArithmetic(in dialect, n scalars) {
	if n&holdsInt8 != 0 {
		b.needIn(in, spirv.CapabilityInt8)
	}
	if n&holdsInt16 != 0 {
		b.needIn(in, spirv.CapabilityInt16)
	}
	if n&holdsFloat16 != 0 {
		b.needIn(in, spirv.CapabilityFloat16)
	}
	if in == either {
		b.needs.undecided &^= n
	}
}

func (b *Builder) needStorage(n scalars, for8Bits, for16Bits spirv.Capability) {
	if n&holds8Bits != 0 {
		b.needIn(shader, for8Bits)
	}
	if n&holds16Bits != 0 {
		b.needIn(shader, for16Bits)
	}
}

func (b *Builder) noteNarrowPointer(pointer shape) {
	switch n := b.declarationOf(pointer.element).scalars; pointer.storageClass() {
	case spirv.StorageClassStorageBuffer, spirv.StorageClassPhysicalStorageBuffer:
		b.needStorage(n, spirv.CapabilityStorageBuffer8BitAccess, spirv.CapabilityStorageBuffer16BitAccess)
	case spirv.StorageClassUniform:
		b.needStorage(n, spirv.CapabilityUniformAndStorageBuffer8BitAccess, spirv.CapabilityUniformAndStorageBuffer16BitAccess)
	case spirv.StorageClassPushConstant:
		b.needStorage(n, spirv.CapabilityStoragePushConstant8, spirv.CapabilityStoragePushConstant16)
	case spirv.StorageClassInput, spirv.StorageClassOutput:
		b.needStorage(n, spirv.CapabilityInt8, spirv.CapabilityStorageInputOutput16)
	default:
		b.needArithmetic(shader, n)
	}
}

// noteNarrowValues looks at the values that the instruction that was last walked takes and gives.
func (b *Builder) noteNarrowValues(in spirv.Raw) {
	if section := b.walker.Info.Section; section < spirv.SectionGlobals {
		return
	}
	var onlyMoves bool
	switch in.Opcode() {
	case spirv.OpcodeLoad, spirv.OpcodeStore, spirv.OpcodeCopyObject, spirv.OpcodeFConvert, spirv.OpcodeSConvert, spirv.OpcodeUConvert:
		onlyMoves = true
	}
	for _, operand := range b.walker.Operands {
		typ := spirv.ID(in[operand.Offset])
		if operand.Class == spirv.ClassID {
			typ = b.TypeOf(typ)
		} else if operand.Class != spirv.ClassResultType {
			continue
		}
		d := b.declarationOf(typ)
		if in.Opcode() == spirv.OpcodeCopyMemory {
			d = b.declarationOf(d.element)
		}
		if n := d.scalars & b.needs.undecided; onlyMoves && (d.class != classNone || d.op == spirv.OpcodeTypeMatrix) {
			b.needArithmetic(kernel, n)
		} else {
			b.needArithmetic(either, n)
		}
	}
}
