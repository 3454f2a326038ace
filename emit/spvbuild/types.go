package spvbuild

import (
	"fmt"
	"math/bits"
	"strings"

	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/isa/spirv/spvinspect"
)

// A class is what arithmetic treats a type's components as.
type class uint8

const (
	classNone class = iota
	classFloat
	classSigned
	classUnsigned
	classBool
	classes
)

// A shape is what helpers and inference ask of a type.
type shape struct {
	// class and width are those of a scalar, or of the components of a vector or a cooperative matrix.
	class   class
	width   uint8
	scalars scalars
	// microscaling is set for the floats of SPV_EXT_ocp_microscaling_types.
	microscaling bool
	// element is the component, column, element or pointee.
	element spirv.ID
	// count is the number of components, columns or elements if it is fixed, or a pointer's storage class.
	count uint32
}

func (s shape) storageClass() spirv.StorageClass { return spirv.StorageClass(s.count) }
func (s shape) isInteger() bool                  { return s.class == classSigned || s.class == classUnsigned }

// shapeOf reads a type's declaration.
func (b *Builder) shapeOf(in spirv.Raw) (s shape) {
	switch op := in.Opcode(); op {
	case spirv.OpcodeTypeBool:
		s.class = classBool
	case spirv.OpcodeTypeInt, spirv.OpcodeTypeFloat:
		number, _ := b.walker.NumberType(spirv.ID(in[1]))
		s = shape{class: classUnsigned, width: uint8(min(number.Width, 255)), scalars: scalarsOf(number), microscaling: isMicroscaling(number)}
		if number.Float {
			s.class = classFloat
		} else if number.Signed {
			s.class = classSigned
		}
	case spirv.OpcodeTypeVector, spirv.OpcodeTypeCooperativeMatrixKHR:
		s = b.declarationOf(spirv.ID(in[2])).shape
		if s.element = spirv.ID(in[2]); op == spirv.OpcodeTypeVector {
			s.count = in[3]
		}
	case spirv.OpcodeTypeMatrix, spirv.OpcodeTypeArray, spirv.OpcodeTypeRuntimeArray:
		s.element = spirv.ID(in[2])
		s.scalars = b.declarationOf(s.element).scalars
		switch op {
		case spirv.OpcodeTypeMatrix:
			s.count = in[3]
		case spirv.OpcodeTypeArray:
			s.count, _ = b.constantValue(spirv.ID(in[3]))
		}
	case spirv.OpcodeTypeVectorIdEXT, spirv.OpcodeTypeCooperativeMatrixNV:
		s.scalars = b.declarationOf(spirv.ID(in[2])).scalars
	case spirv.OpcodeTypeStruct:
		s.count = uint32(len(in) - 2)
		for _, member := range in[2:] {
			s.scalars |= b.declarationOf(spirv.ID(member)).scalars
		}
	case spirv.OpcodeTypePointer:
		s.count, s.element = in[2], spirv.ID(in[3])
	}
	return s
}

// part returns the type of a composite's component, column, element or member, or 0 if it has no such part.
func (b *Builder) part(typ spirv.ID, index uint32) spirv.ID {
	switch d := b.declarationOf(typ); {
	case d.op == spirv.OpcodeTypePointer, d.count != 0 && index >= d.count:
		return 0
	case d.op == spirv.OpcodeTypeStruct && d.count != 0:
		return spirv.ID(b.words(d)[2+index])
	default:
		return d.element
	}
}

// typeName returns a text such as "vec3<u32>", for an error.
func (b *Builder) typeName(typ spirv.ID) string { return b.typeNameWithin(typ, 4) }

func (b *Builder) typeNameWithin(typ spirv.ID, depth int) string {
	d := b.declarationOf(typ)
	if depth == 0 || !d.isType() {
		return fmt.Sprintf("%%%d", typ)
	}
	switch in, element := b.words(d), b.typeNameWithin(d.element, depth-1); d.op {
	case spirv.OpcodeTypeInt, spirv.OpcodeTypeFloat:
		if d.class == classFloat && len(in) > 3 {
			return spirv.FPEncoding(in[3]).String()
		}
		return fmt.Sprintf("%c%d", " fiu"[d.class], d.width)
	case spirv.OpcodeTypeBool, spirv.OpcodeTypeVoid:
		return strings.ToLower(strings.TrimPrefix(d.op.String(), "OpType"))
	case spirv.OpcodeTypeVector:
		return fmt.Sprintf("vec%d<%s>", d.count, element)
	case spirv.OpcodeTypeArray, spirv.OpcodeTypeRuntimeArray:
		return strings.Replace(fmt.Sprintf("[%d]", d.count), "[0]", "[]", 1) + element
	case spirv.OpcodeTypePointer:
		return fmt.Sprintf("pointer<%v, %s>", d.storageClass(), element)
	}
	return fmt.Sprintf("%s %%%d", strings.TrimPrefix(b.nameOf(d.op), "OpType"), typ)
}

func (b *Builder) requireTypes(what string, types ...spirv.ID) {
	for _, typ := range types {
		if !b.declarationOf(typ).isType() && !b.layouts.forwardPointers[typ] {
			b.failf("%s must be types, and one is %s", what, b.describe(typ))
		}
	}
}

// Void returns the result type of a function that has no result.
func (b *Builder) Void() spirv.ID { return spirv.OpTypeVoid{}.Emit(b) }

// Bool returns the type of conditions.
func (b *Builder) Bool() spirv.ID {
	known := &b.scalarTypes[classBool][0]
	if *known == 0 {
		*known = spirv.OpTypeBool{}.Emit(b)
	}
	return *known
}

// Uint returns the unsigned integer type of 8, 16, 32 or 64 bits.
func (b *Builder) Uint(width uint32) spirv.ID { return b.numberType(classUnsigned, width) }

// Int returns the signed integer type of 8, 16, 32 or 64 bits. OpenCL has none: there the type is
// always Uint, and an instruction such as OpSDiv says that it is signed.
func (b *Builder) Int(width uint32) spirv.ID { return b.numberType(classSigned, width) }

// Float returns the IEEE float type of 16, 32 or 64 bits.
func (b *Builder) Float(width uint32) spirv.ID { return b.numberType(classFloat, width) }

func (b *Builder) numberType(c class, width uint32) spirv.ID {
	what, least := "an integer", uint32(8)
	if c == classFloat {
		what, least = "a float", 16
	}
	if width < least || width > 64 || width&(width-1) != 0 {
		return b.failf("%s cannot have %d bits; choose a power of two from %d to 64", what, width, least)
	}
	known := &b.scalarTypes[c][bits.TrailingZeros32(width/8)]
	switch {
	case *known != 0:
	case c == classFloat:
		*known = spirv.OpTypeFloat{Width: width}.Emit(b)
	case c == classSigned:
		*known = spirv.OpTypeInt{Width: width, Signedness: 1}.Emit(b)
	default:
		*known = spirv.OpTypeInt{Width: width}.Emit(b)
	}
	return *known
}

// EncodedFloat returns the type of bf16, FP8, FP6, FP4, E8M0 or MXInt8. These are for storing and converting, not for arithmetic.
// No buffer can hold FP6 or FP4: OpBitcastExtractEXT takes them out of integers.
func (b *Builder) EncodedFloat(encoding spirv.FPEncoding) spirv.ID {
	scalar, known := spvinspect.EncodedFloat(encoding)
	if !known {
		return b.failf("the width of the encoding %v is not known; emit OpTypeFloat", encoding)
	}
	return spirv.OpTypeFloat{Width: scalar.Width, FloatingPointEncoding: spirv.Some(encoding)}.Emit(b)
}

// Vector returns the type of 2, 3, 4, 8 or 16 scalars. For a count of 1 it returns the scalar type.
func (b *Builder) Vector(component spirv.ID, count uint32) spirv.ID {
	switch d := b.declarationOf(component); {
	case d.class == classNone || d.element != 0:
		return b.failf("a vector's component is %s, and must be a scalar type", b.describe(component))
	case count == 1:
		return component
	case count == 0 || count > 4 && count != 8 && count != 16:
		return b.failf("a vector cannot have %d components; choose 2, 3, 4, 8 or 16", count)
	}
	return spirv.OpTypeVector{ComponentType: component, ComponentCount: count}.Emit(b)
}

// Array returns the type of length elements. Equal arrays are shared until one is decorated,
// which makes that one a type of its own.
func (b *Builder) Array(element spirv.ID, length uint32) spirv.ID {
	if b.requireTypes("an array's elements", element); length == 0 {
		return b.failf("an array must have at least one element")
	}
	return spirv.OpTypeArray{ElementType: element, Length: b.U32(length)}.Emit(b)
}

// Struct returns a new struct type. Structs are never shared.
func (b *Builder) Struct(members ...spirv.ID) spirv.ID {
	b.requireTypes("a struct's members", members...)
	return spirv.OpTypeStruct{MemberTypes: members}.Emit(b)
}

// Pointer returns the type of pointers to a type in a storage class.
func (b *Builder) Pointer(class spirv.StorageClass, pointee spirv.ID) spirv.ID {
	b.requireTypes("what pointers point to", pointee)
	return spirv.OpTypePointer{StorageClass: class, TypeOperand: pointee}.Emit(b)
}

// CooperativeMatrix returns the type of a matrix that a subgroup holds together.
func (b *Builder) CooperativeMatrix(component spirv.ID, rows, columns uint32, use spirv.CooperativeMatrixUse) spirv.ID {
	if d := b.declarationOf(component); d.op != spirv.OpcodeTypeInt && d.op != spirv.OpcodeTypeFloat {
		return b.failf("a matrix's component is %s, and must be an integer or float type", b.describe(component))
	}
	return spirv.OpTypeCooperativeMatrixKHR{
		ComponentType: component, Scope: b.U32(uint32(spirv.ScopeSubgroup)), Rows: b.U32(rows), Columns: b.U32(columns), Use: b.U32(uint32(use)),
	}.Emit(b)
}

// withComponent returns the type that is like a scalar, a vector or a cooperative matrix, but for its component.
func (b *Builder) withComponent(typ, component spirv.ID) spirv.ID {
	switch d := b.declarationOf(typ); d.op {
	case spirv.OpcodeTypeVector:
		return spirv.OpTypeVector{ComponentType: component, ComponentCount: d.count}.Emit(b)
	case spirv.OpcodeTypeCooperativeMatrixKHR:
		var matrix spirv.OpTypeCooperativeMatrixKHR
		_ = matrix.Decode(b.words(d)) // It has been walked.
		matrix.Result, matrix.ComponentType = 0, component
		return matrix.Emit(b)
	}
	return component
}
