package spvbuild

import (
	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/isa/spirv/ext/glsl"
	"github.com/gpuisa/gpuisa/isa/spirv/ext/opencl"
)

// An operator has an opcode for each class that it works on: floats, signed, unsigned and bools.
type operator struct {
	name     string
	opcodes  [classes - 1]spirv.Opcode
	compares bool
}

type opcodes = [classes - 1]spirv.Opcode

var (
	add = operator{name: "Add", opcodes: opcodes{spirv.OpcodeFAdd, spirv.OpcodeIAdd, spirv.OpcodeIAdd}}
	sub = operator{name: "Sub", opcodes: opcodes{spirv.OpcodeFSub, spirv.OpcodeISub, spirv.OpcodeISub}}
	mul = operator{name: "Mul", opcodes: opcodes{spirv.OpcodeFMul, spirv.OpcodeIMul, spirv.OpcodeIMul}}
	div = operator{name: "Div", opcodes: opcodes{spirv.OpcodeFDiv, spirv.OpcodeSDiv, spirv.OpcodeUDiv}}
	rem = operator{name: "Rem", opcodes: opcodes{spirv.OpcodeFRem, spirv.OpcodeSRem, spirv.OpcodeUMod}}
	neg = operator{name: "Neg", opcodes: opcodes{spirv.OpcodeFNegate, spirv.OpcodeSNegate, spirv.OpcodeSNegate}}
	and = operator{name: "And", opcodes: opcodes{0, spirv.OpcodeBitwiseAnd, spirv.OpcodeBitwiseAnd, spirv.OpcodeLogicalAnd}}
	or  = operator{name: "Or", opcodes: opcodes{0, spirv.OpcodeBitwiseOr, spirv.OpcodeBitwiseOr, spirv.OpcodeLogicalOr}}
	xor = operator{name: "Xor", opcodes: opcodes{0, spirv.OpcodeBitwiseXor, spirv.OpcodeBitwiseXor, spirv.OpcodeLogicalNotEqual}}
	not = operator{name: "Not", opcodes: opcodes{0, spirv.OpcodeNot, spirv.OpcodeNot, spirv.OpcodeLogicalNot}}
	shl = operator{name: "Shl", opcodes: opcodes{0, spirv.OpcodeShiftLeftLogical, spirv.OpcodeShiftLeftLogical}}
	shr = operator{name: "Shr", opcodes: opcodes{0, spirv.OpcodeShiftRightArithmetic, spirv.OpcodeShiftRightLogical}}

	equal        = operator{"Equal", opcodes{spirv.OpcodeFOrdEqual, spirv.OpcodeIEqual, spirv.OpcodeIEqual, spirv.OpcodeLogicalEqual}, true}
	notEqual     = operator{"NotEqual", opcodes{spirv.OpcodeFUnordNotEqual, spirv.OpcodeINotEqual, spirv.OpcodeINotEqual, spirv.OpcodeLogicalNotEqual}, true}
	less         = operator{"Less", opcodes{spirv.OpcodeFOrdLessThan, spirv.OpcodeSLessThan, spirv.OpcodeULessThan}, true}
	lessEqual    = operator{"LessEqual", opcodes{spirv.OpcodeFOrdLessThanEqual, spirv.OpcodeSLessThanEqual, spirv.OpcodeULessThanEqual}, true}
	greater      = operator{"Greater", opcodes{spirv.OpcodeFOrdGreaterThan, spirv.OpcodeSGreaterThan, spirv.OpcodeUGreaterThan}, true}
	greaterEqual = operator{"GreaterEqual", opcodes{spirv.OpcodeFOrdGreaterThanEqual, spirv.OpcodeSGreaterThanEqual, spirv.OpcodeUGreaterThanEqual}, true}
)

// Add returns x + y. Like the other operators, it takes two scalars or vectors of one type, and picks
// the instruction for floats, signed or unsigned integers. Add, Sub, Mul, Div and Neg take cooperative matrices too.
func (f *Function) Add(x, y spirv.ID) spirv.ID { return f.binary(&add, x, y) }

// Sub returns x - y.
func (f *Function) Sub(x, y spirv.ID) spirv.ID { return f.binary(&sub, x, y) }

// Mul returns x * y, component by component. y may also be a scalar that scales a vector or a cooperative matrix.
func (f *Function) Mul(x, y spirv.ID) spirv.ID {
	if typ, factor := f.TypeOf(x), f.TypeOf(y); typ != factor {
		switch d := f.declarationOf(typ); {
		case d.class == classNone || d.element != factor:
		case d.op == spirv.OpcodeTypeCooperativeMatrixKHR:
			return spirv.OpMatrixTimesScalar{Type: typ, Matrix: x, Scalar: y}.Emit(f)
		default:
			y = f.Splat(typ, y)
		}
	}
	return f.binary(&mul, x, y)
}

// Div returns x / y. Integers are rounded toward zero; dividing one by 0 is an error for a constant, and else gives any value.
func (f *Function) Div(x, y spirv.ID) spirv.ID { return f.divide(&div, x, y) }

// Rem returns x % y, which has the sign of x.
func (f *Function) Rem(x, y spirv.ID) spirv.ID {
	if d := f.declarationOf(f.TypeOf(x)); d.class == classSigned && d.op != spirv.OpcodeTypeCooperativeMatrixKHR {
		// Vulkan leaves OpSRem undefined for negative operands.
		return f.Sub(x, f.Mul(f.divide(&operator{name: rem.name, opcodes: div.opcodes}, x, y), y))
	}
	return f.divide(&rem, x, y)
}

// Neg returns -x.
func (f *Function) Neg(x spirv.ID) spirv.ID { return f.unary(&neg, x) }

// And returns x & y for integers, and x && y for bools. In And, Or and Xor one integer may be signed and the
// other not: the result has the type of x, or that of y if x alone is a constant.
func (f *Function) And(x, y spirv.ID) spirv.ID { return f.bitwise(&and, x, y) }

// Or returns x | y for integers, and x || y for bools.
func (f *Function) Or(x, y spirv.ID) spirv.ID { return f.bitwise(&or, x, y) }

// Xor returns x ^ y for integers, and x != y for bools.
func (f *Function) Xor(x, y spirv.ID) spirv.ID { return f.bitwise(&xor, x, y) }

// Not returns ^x for integers, and !x for bools.
func (f *Function) Not(x spirv.ID) spirv.ID { return f.unary(&not, x) }

// Shl returns x << count. The count may be of another integer type. As in Go, one of the width or more shifts every bit out.
func (f *Function) Shl(x, count spirv.ID) spirv.ID { return f.shift(&shl, x, count) }

// Shr returns x >> count, which keeps the sign of a signed x.
func (f *Function) Shr(x, count spirv.ID) spirv.ID { return f.shift(&shr, x, count) }

// Equal returns x == y: a bool, or a vector of them. As in Go, only NotEqual holds for a NaN.
func (f *Function) Equal(x, y spirv.ID) spirv.ID { return f.binary(&equal, x, y) }

// NotEqual returns x != y.
func (f *Function) NotEqual(x, y spirv.ID) spirv.ID { return f.binary(&notEqual, x, y) }

// Less returns x < y.
func (f *Function) Less(x, y spirv.ID) spirv.ID { return f.binary(&less, x, y) }

// LessEqual returns x <= y.
func (f *Function) LessEqual(x, y spirv.ID) spirv.ID { return f.binary(&lessEqual, x, y) }

// Greater returns x > y.
func (f *Function) Greater(x, y spirv.ID) spirv.ID { return f.binary(&greater, x, y) }

// GreaterEqual returns x >= y.
func (f *Function) GreaterEqual(x, y spirv.ID) spirv.ID { return f.binary(&greaterEqual, x, y) }

// Min returns the smaller of x and y. If one is a NaN, it returns the other.
func (f *Function) Min(x, y spirv.ID) spirv.ID {
	switch typ := f.TypeOf(x); {
	case f.declarationOf(typ).class != classFloat || f.TypeOf(y) != typ:
		return f.Select(f.binary(&operator{"Min", less.opcodes, true}, x, y), x, y)
	case f.isKernel():
		return opencl.Fmin{Type: typ, X: x, Y: y}.Emit(f)
	default:
		return glsl.NMin{Type: typ, X: x, Y: y}.Emit(f)
	}
}

// Max returns the larger of x and y. If one is a NaN, it returns the other.
func (f *Function) Max(x, y spirv.ID) spirv.ID {
	switch typ := f.TypeOf(x); {
	case f.declarationOf(typ).class != classFloat || f.TypeOf(y) != typ:
		return f.Select(f.binary(&operator{"Max", greater.opcodes, true}, x, y), x, y)
	case f.isKernel():
		return opencl.Fmax{Type: typ, X: x, Y: y}.Emit(f)
	default:
		return glsl.NMax{Type: typ, X: x, Y: y}.Emit(f)
	}
}

// opcode returns the operator's instruction for the type of x.
func (f *Function) opcode(o *operator, x spirv.ID) spirv.Opcode {
	d := f.declarationOf(f.TypeOf(x))
	isMatrix := d.op == spirv.OpcodeTypeCooperativeMatrixKHR
	if d.class == classNone || o.opcodes[d.class-1] == 0 || isMatrix && o != &add && o != &sub && o != &mul && o != &div && o != &neg {
		f.failf("%s does not work on %s", o.name, f.describe(x))
		return spirv.OpcodeNop
	}
	if d.scalars.isEncodedFloat() {
		f.failf("%s does not work on %s; Convert it to f16 or f32 first", o.name, f.describe(x))
	}
	return o.opcodes[d.class-1]
}

func (f *Function) unary(o *operator, x spirv.ID) spirv.ID {
	return f.apply(f.opcode(o, x), f.TypeOf(x), x)
}

func (f *Function) binary(o *operator, x, y spirv.ID) spirv.ID {
	typ := f.TypeOf(x)
	if f.TypeOf(y) != typ {
		return f.failf("%s: it is given %s and %s; both must be values of one type", o.name, f.describe(x), f.describe(y))
	}
	var op spirv.Opcode
	if d := f.declarationOf(typ); d.scalars == holds32Bits && d.class != classNone && d.op != spirv.OpcodeTypeCooperativeMatrixKHR {
		op = o.opcodes[d.class-1] // The usual case, with no call.
	}
	if op == 0 {
		op = f.opcode(o, x)
	}
	if o.compares {
		typ = f.withComponent(typ, f.Bool())
	}
	return f.apply(op, typ, x, y)
}

// Select returns x where the condition holds, and y elsewhere. For vectors, the condition is a bool or a vector of them.
func (f *Function) Select(condition, x, y spirv.ID) spirv.ID {
	typ := f.TypeOf(x)
	if typ == 0 || f.TypeOf(y) != typ {
		return f.failf("Select: it is given %s and %s; both must be values of one type", f.describe(x), f.describe(y))
	}
	if f.declarationOf(typ).op != spirv.OpcodeTypeVector {
		f.requireCondition("Select", condition)
	} else if conditions := f.withComponent(typ, f.Bool()); f.TypeOf(condition) != conditions {
		// Before SPIR-V 1.4, each component needs a condition of its own.
		f.requireCondition("Select", condition)
		condition = f.Splat(conditions, condition)
	}
	// Choosing between pointers or composites may need a capability or a version.
	d := f.declarationOf(typ)
	return f.applyIf(d.class != classNone && d.element == 0, spirv.OpcodeSelect, typ, condition, x, y)
}

// Convert returns the value of x in another type, as a conversion in Go does; a bool stands for 0 or 1.
// For a vector or a cooperative matrix, to may be the whole type or that of a component.
func (f *Function) Convert(to, x spirv.ID) spirv.ID {
	from := f.TypeOf(x)
	source, target := *f.declarationOf(from), *f.declarationOf(to)
	if source.class != classNone && target.class != classNone && target.element == 0 {
		to = f.withComponent(from, to)
		target = *f.declarationOf(to)
	}
	switch {
	case source.class == classNone || target.class == classNone || target.element != 0 && f.withComponent(from, target.element) != to:
		return f.failf("Convert: it cannot make %s from %s", f.describe(to), f.describe(x))
	case from == to:
		return x
	case target.microscaling && f.env.dialect() == shader:
		return f.failf("Convert: Vulkan converts from %s, but not to it", f.describe(to))
	case source.microscaling && target.class != classFloat, source.scalars.isEncodedFloat() && target.class == classBool:
		// A float32 holds each of these exactly, and Vulkan allows no more direct way.
		return f.Convert(to, f.Convert(f.Float(32), x))
	case source.class == classBool:
		return f.Select(x, f.Constant(to, 1), f.Constant(to, 0))
	case target.class == classBool:
		return f.NotEqual(x, f.Constant(from, 0))
	case source.isInteger() && target.isInteger() && source.width == target.width:
		return f.Bitcast(to, x)
	case source.class == classUnsigned && target.class == classSigned:
		// OpUConvert gives only unsigned results.
		return f.Bitcast(to, f.Convert(f.Uint(uint32(target.width)), x))
	}
	return f.apply(conversions[source.class][target.class], to, x)
}

var conversions = [classes][classes]spirv.Opcode{
	classFloat:    {classFloat: spirv.OpcodeFConvert, classSigned: spirv.OpcodeConvertFToS, classUnsigned: spirv.OpcodeConvertFToU},
	classSigned:   {classFloat: spirv.OpcodeConvertSToF, classSigned: spirv.OpcodeSConvert, classUnsigned: spirv.OpcodeSConvert},
	classUnsigned: {classFloat: spirv.OpcodeConvertUToF, classUnsigned: spirv.OpcodeUConvert},
}

// Bitcast returns the bits of x as another type of the same size, or a pointer as another pointer.
func (f *Function) Bitcast(to, x spirv.ID) spirv.ID {
	from := f.TypeOf(x)
	if from == to && from != 0 {
		return x
	}
	source, target := f.declarationOf(from), f.declarationOf(to)
	bits := func(d *declaration) uint32 { return uint32(d.width) * max(d.count, 1) }
	if source.op == spirv.OpcodeTypePointer && target.op == source.op && source.storageClass() != target.storageClass() {
		return f.failf("Bitcast: it cannot make %s from %s; a pointer keeps its storage class", f.describe(to), f.describe(x))
	}
	if source.op != spirv.OpcodeTypePointer && target.op != spirv.OpcodeTypePointer && (bits(source) == 0 || bits(source) != bits(target)) {
		return f.failf("Bitcast: it cannot make %s from %s; they must be numbers with the same bits in all", f.describe(to), f.describe(x))
	}
	return spirv.OpBitcast{Type: to, Operand: x}.Emit(f)
}

// Construct returns a vector, matrix, array or struct from its parts, or a cooperative matrix filled with one.
// If they are all constants, so is the result.
func (f *Function) Construct(typ spirv.ID, parts ...spirv.ID) spirv.ID {
	d, constant := f.declarationOf(typ), true
	if want := int(d.count); len(parts) != want && (want != 0 || d.op == spirv.OpcodeTypeStruct) || d.op == spirv.OpcodeTypeCooperativeMatrixKHR && len(parts) != 1 {
		return f.failf("Construct: it is given %d parts, but %s has %d", len(parts), f.describe(typ), max(want, 1))
	}
	for i, part := range parts {
		if want := f.part(typ, uint32(i)); want == 0 || f.TypeOf(part) != want {
			return f.failf("Construct: part %d is %s, which %s does not have there", i, f.describe(part), f.describe(typ))
		}
		constant = constant && f.isConstant(part)
	}
	if constant {
		return spirv.OpConstantComposite{Type: typ, Constituents: parts}.Emit(f)
	}
	return spirv.OpCompositeConstruct{Type: typ, Constituents: parts}.Emit(f)
}

// Splat returns a vector or a cooperative matrix that is filled with a scalar.
func (f *Function) Splat(typ, x spirv.ID) spirv.ID {
	d := f.declarationOf(typ)
	if d.class == classNone || d.element == 0 {
		return f.failf("Splat: it is given %s, and needs the type of a vector or a cooperative matrix", f.describe(typ))
	}
	parts := make([]spirv.ID, max(d.count, 1))
	for i := range parts {
		parts[i] = x
	}
	return f.Construct(typ, parts...)
}

// Extract returns a part of a composite value, or a part of that part and so on.
func (f *Function) Extract(composite spirv.ID, indexes ...uint32) spirv.ID {
	return spirv.OpCompositeExtract{Type: f.partAt("Extract", composite, indexes), Composite: composite, Indexes: indexes}.Emit(f)
}

// Insert returns a composite value with one part replaced.
func (f *Function) Insert(composite, part spirv.ID, indexes ...uint32) spirv.ID {
	if want := f.partAt("Insert", composite, indexes); f.TypeOf(part) != want {
		return f.failf("Insert: it is given %s, but the part is %s", f.describe(part), f.typeName(want))
	}
	return spirv.OpCompositeInsert{Type: f.TypeOf(composite), Object: part, Composite: composite, Indexes: indexes}.Emit(f)
}

func (f *Function) partAt(helper string, composite spirv.ID, indexes []uint32) spirv.ID {
	if len(indexes) == 0 {
		return f.failf("%s needs at least one index", helper)
	}
	typ := f.TypeOf(composite)
	for _, index := range indexes {
		if typ = f.part(typ, index); typ == 0 {
			return f.failf("%s: %s has no part at the index %d", helper, f.describe(composite), index)
		}
	}
	return typ
}
