package spvbuild

import (
	"math"
	"slices"

	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/isa/spirv/spvinspect"
)

// U32 returns an unsigned 32-bit constant.
func (b *Builder) U32(v uint32) spirv.ID { return b.constant32(b.Uint(32), v) }

// I32 returns a signed 32-bit constant.
func (b *Builder) I32(v int32) spirv.ID { return b.constant32(b.Int(32), uint32(v)) }

// U64 returns an unsigned 64-bit constant.
func (b *Builder) U64(v uint64) spirv.ID {
	return spirv.OpConstant{Type: b.Uint(64), Value: spirv.Uint64(v)}.Emit(b)
}

// F32 returns a 32-bit float constant.
func (b *Builder) F32(v float32) spirv.ID { return b.constant32(b.Float(32), math.Float32bits(v)) }

// constant32 is Emit of an OpConstant whose type has 32 bits, which needs no checks.
func (b *Builder) constant32(typ spirv.ID, bits uint32) spirv.ID {
	const resultWord, traits = 2, spirv.HasType | spirv.HasResult | spirv.DeclaresConstant
	in := spirv.Raw{4<<16 | uint32(spirv.OpcodeConstant), uint32(typ), 0, bits}
	equal, vacancy := b.findEqual(in, resultWord)
	switch {
	case equal != nil:
		return equal.result
	case b.finished:
		return spirv.OpConstant{Type: typ, Value: spirv.Uint32(bits)}.Emit(b)
	}
	start, result := len(b.stream.Words), b.stream.NewID()
	if words := b.stream.Words; cap(words)-len(words) < spareWords {
		b.stream.Words = slices.Grow(words, len(words)+spareWords)
	}
	b.stream.Words = append(b.stream.Words, in[0], in[1], uint32(result), in[3])
	b.record(start, result, traits, vacancy)
	return result
}

// Truth returns the constant true or false.
func (b *Builder) Truth(v bool) spirv.ID {
	if v {
		return spirv.OpConstantTrue{Type: b.Bool()}.Emit(b)
	}
	return spirv.OpConstantFalse{Type: b.Bool()}.Emit(b)
}

// Null returns the constant of any type whose bits are all zero.
func (b *Builder) Null(typ spirv.ID) spirv.ID { return spirv.OpConstantNull{Type: typ}.Emit(b) }

// Constant returns a number as a constant of any integer or float type, or a vector or a cooperative
// matrix that is filled with it. A float is rounded to nearest, and must not overflow; an E8M0 must be a power of two.
// An integer must be whole, fit its type and lie within ±2⁵³; OpConstant takes larger ones.
func (b *Builder) Constant(typ spirv.ID, v float64) spirv.ID {
	d := *b.declarationOf(typ)
	var literal spirv.Number
	switch {
	case d.class == classNone || d.class == classBool:
		return b.failf("Constant: it is given %s, and needs a type of numbers", b.describe(typ))
	case d.element != 0:
		parts, component := make([]spirv.ID, max(d.count, 1)), b.Constant(d.element, v)
		for i := range parts {
			parts[i] = component
		}
		return spirv.OpConstantComposite{Type: typ, Constituents: parts}.Emit(b)
	case d.isInteger():
		if v != math.Trunc(v) || math.Abs(v) > 1<<53 {
			return b.failf("Constant: %v is not a whole number within ±2^53, as the type %s needs", v, b.typeName(typ))
		}
		literal = b.integerLiteral(typ, int64(v))
	case d.width == 64:
		literal = spirv.Float64(v)
	default:
		number, _ := b.walker.NumberType(typ)
		bits, err := spvinspect.Scalar{NumberType: number}.Bits(v)
		if err != nil {
			return b.failf("Constant: %v", err)
		}
		literal = spirv.Uint32(bits)
	}
	return spirv.OpConstant{Type: typ, Value: literal}.Emit(b)
}

// integerLiteral checks that a number fits an integer type.
func (b *Builder) integerLiteral(typ spirv.ID, v int64) spirv.Number {
	d := b.declarationOf(typ)
	if lowest, highest := d.limits(); v < 0 && -uint64(v) > lowest || v > 0 && uint64(v) > highest {
		b.failf("%d does not fit the type %s, which holds %v to %d", v, b.typeName(typ), integer{lowest, lowest != 0}, highest)
	}
	if d.width > 32 {
		return spirv.Int64(v)
	}
	return spirv.Uint32(uint32(v))
}

// extendLiteral fills the word of a constant of under 32 bits as its type demands.
func (b *Builder) extendLiteral(in spirv.Raw) {
	d := b.declarationOf(spirv.ID(in[1]))
	if d.width == 0 || d.width >= 32 {
		return
	}
	spare := 32 - d.width
	unsigned, signed := in[3]<<spare>>spare, uint32(int32(in[3]<<spare)>>spare)
	switch {
	case in[3] != unsigned && in[3] != signed:
		b.failf("%v: the value %#x has more than the %d bits of its type", in.Opcode(), in[3], d.width)
	case d.class == classSigned:
		in[3] = signed
	default:
		in[3] = unsigned
	}
}

func (b *Builder) isConstant(id spirv.ID) bool {
	return b.declarationOf(id).traits&spirv.DeclaresConstant != 0
}

// SpecConstant returns a specialisation constant with a SpecId. A scalar constant gives its type and its default.
func (b *Builder) SpecConstant(specID uint32, byDefault spirv.ID) spirv.ID {
	var id spirv.ID
	switch d, typ := b.declarationOf(byDefault), b.TypeOf(byDefault); d.op {
	case spirv.OpcodeConstantTrue:
		id = spirv.OpSpecConstantTrue{Type: typ}.Emit(b)
	case spirv.OpcodeConstantFalse:
		id = spirv.OpSpecConstantFalse{Type: typ}.Emit(b)
	case spirv.OpcodeConstant:
		var constant spirv.OpConstant
		_ = constant.Decode(b.words(d)) // It has been walked.
		id = spirv.OpSpecConstant{Type: typ, Value: constant.Value}.Emit(b)
	default:
		return b.failf("SpecConstant: the default is %s, and must be a scalar constant", b.describe(byDefault))
	}
	return b.Decorate(id, spirv.DecorationSpecIdWith(specID))
}
