package ptxbuild

import (
	"fmt"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// Convert returns the value of x in another type, in as many instructions as the target needs.
//
//   - Between integers it extends or truncates, as Go does.
//   - From floating point to an integer it rounds toward zero and saturates.
//   - To floating point it rounds once, to nearest even. Types of 8 bits or fewer saturate at their largest finite
//     value. The unsigned scale types take the magnitude, and UE8M0 rounds it up.
//   - A predicate is 0 or 1, and a number is true unless it is 0.
//   - Packed types convert lane by lane, to a type with as many lanes.
func (f *Function) Convert(to ptx.Type, x ptx.Operand) ptx.Operand {
	if f.flush {
		// The arithmetic that stands in for a missing cvt passes through denormals.
		f.flush = false
		defer f.FlushDenormals()
	}
	if x.Kind() == ptx.IntOperand {
		return f.convertLiteral(to, x)
	}
	x = f.register(x)
	switch from := x.Type(); {
	case from == to:
		return f.Var(to, x)
	case !isNumeric(from.Lane()) || !isNumeric(to.Lane()) || from.Lanes() != to.Lanes():
		return f.fail(fmt.Sprintf("cannot convert .%v to .%v; Convert takes numbers and predicates with as many lanes, and Bitcast, Pack and Unpack do the rest", from, to))
	case to.Lanes() > 1:
		return f.convertLanes(to, x)
	case to == ptx.Pred:
		return f.isNonzero(x)
	case from == ptx.Pred:
		return f.Select(x, f.Var(to, ptx.Imm(1)), ptx.Imm(0))
	case isInteger(from) && isInteger(to):
		return f.moved(f.cvt(0, to, x), x)
	case !isInteger(from) && !isNativeFloat(from):
		return f.fromF32(to, f.widenToF32(x))
	case isInteger(to) || isNativeFloat(to) || to == ptx.F16:
		return f.convertNative(to, x)
	}
	return f.fromF32(to, f.roundToOdd(x))
}

func (f *Function) convertLiteral(to ptx.Type, integer ptx.Operand) ptx.Operand {
	switch {
	case to == ptx.Pred:
		integer = integer.Not().Not()
	case isInteger(to):
		integer = truncated(to, integer)
	case to.Kind() == ptx.FloatKind:
		d := f.result(to)
		f.move(d, f.encode(to, integer))
		return d
	}
	return f.Var(to, integer)
}

func isNumeric(t ptx.Type) bool {
	return t == ptx.Pred || t == ptx.F64 || formatOf(t) != 0 || isInteger(t) && t.Bits() >= 8
}

func (f *Function) cvt(round ptx.Round, to ptx.Type, x ptx.Operand) ptx.Operand {
	d := f.result(to)
	ptx.Cvt{Round: round, DType: to, AType: x.Type(), D: d, A: x}.Emit(f.s)
	return d
}

// convertNative makes the conversions that are one cvt on every target.
func (f *Function) convertNative(to ptx.Type, x ptx.Operand) ptx.Operand {
	switch {
	case isInteger(to):
		return f.cvt(ptx.RoundRZI, to, x)
	case x.Type() == ptx.F32 && to == ptx.F64:
		return f.cvt(0, to, x)
	}
	return f.cvt(ptx.RoundRN, to, x)
}

func (f *Function) isNonzero(x ptx.Operand) ptx.Operand {
	if x.Type().Kind() == ptx.FloatKind {
		if !isNativeFloat(x.Type()) {
			x = f.widenToF32(x)
		}
		return f.Compare(ptx.CmpNEU, x, ptx.Imm(0))
	}
	if x.Type().Bits() == 8 {
		x = f.cvt(0, ptx.U32, x)
	}
	return f.Compare(ptx.CmpNE, x, ptx.Imm(0))
}

// roundToOdd makes an f32 whose last bit records whether anything was dropped, so that rounding it again rounds as if once.
func (f *Function) roundToOdd(x ptx.Operand) ptx.Operand {
	from := x.Type()
	if from == ptx.F32 {
		return x
	}
	chopped := f.cvt(ptx.RoundRZ, ptx.F32, x)
	if from.Bits() <= 16 {
		return chopped
	}
	inexact := f.Compare(ptx.CmpNE, f.convertNative(from, chopped), x)
	sticky := f.Select(inexact, f.Var(ptx.U32, ptx.Imm(1)), ptx.Imm(0))
	return f.Bitcast(ptx.F32, f.Or(f.Bitcast(ptx.U32, chopped), sticky))
}

// pairOf returns the type that packs two t, or 0.
func pairOf(t ptx.Type) ptx.Type { return ptx.ParseType(t.String() + "x2") }

func (f *Function) fromF32(to ptx.Type, x ptx.Operand) (d ptx.Operand) {
	switch {
	case to == ptx.F32:
		return x
	case isInteger(to) || to == ptx.F64 || to == ptx.F16:
		return f.convertNative(to, x)
	case to == ptx.UE4M3:
		return f.Bitcast(to, f.fromF32(ptx.E4M3, f.Abs(x)))
	case to == ptx.UE8M0:
		return f.encodeExponent(x)
	case to.Bits() > 8:
		if !f.s.Try(func() { d = f.cvt(ptx.RoundRN, to, x) }) {
			d = f.encodeTruncated(to, x)
		}
	case !f.s.Try(func() { d = f.lowLane(to, f.cvtPair(pairOf(to), x, ptx.ImmF32(0))) }):
		d = f.encodeSmall(to, x)
	}
	return d
}

// widenToF32 converts a narrow float to f32, which loses nothing.
func (f *Function) widenToF32(x ptx.Operand) (d ptx.Operand) {
	switch from := x.Type(); from {
	case ptx.F16:
		return f.cvt(0, ptx.F32, x)
	case ptx.TF32:
		return f.Bitcast(ptx.F32, x)
	case ptx.BF16:
		return f.Bitcast(ptx.F32, f.Shl(f.code(x), ptx.Imm(16)))
	case ptx.UE4M3:
		return f.widenToF32(f.Bitcast(ptx.E4M3, x))
	case ptx.UE8M0:
		return f.decodeExponent(x)
	default:
		if !f.s.Try(func() {
			d = f.widenToF32(f.Unpack(f.cvt(ptx.RoundRN, ptx.F16x2, f.fromCode(pairOf(from), f.code(x))))[0])
		}) {
			d = f.decodeSmall(x)
		}
		return d
	}
}

func (f *Function) convertLanes(to ptx.Type, x ptx.Operand) (d ptx.Operand) {
	if to.Kind() == ptx.FloatKind && to != ptx.UE8M0x2 && f.s.Try(func() {
		d = f.result(to)
		ptx.Cvt{Round: ptx.RoundRN, SatFinite: to.Lane().Bits() <= 8, DType: to, AType: x.Type(), D: d, A: x}.Emit(f.s)
	}) {
		return d
	}
	return f.Pack(to, f.Unpack(x)...)
}

// cvtPair rounds two f32 into one register.
func (f *Function) cvtPair(to ptx.Type, low, high ptx.Operand) ptx.Operand {
	d := f.result(to)
	ptx.Cvt{Round: ptx.RoundRN, SatFinite: to.Lane().Bits() <= 8, DType: to, AType: ptx.F32, D: d, A: high, B: low}.Emit(f.s)
	return d
}

// Pack converts values to the lanes of a type such as BF16x2 or E4M3x4, and returns them in one register, the first in its lowest bits.
func (f *Function) Pack(t ptx.Type, values ...ptx.Operand) (d ptx.Operand) {
	lane := t.Lane()
	if len(values) != t.Lanes() || !isNumeric(lane) {
		return f.fail(fmt.Sprintf("cannot pack %d values as .%v, which has %d lanes of .%v", len(values), t, t.Lanes(), lane))
	}
	if len(values) == 1 {
		return f.Convert(t, values[0])
	}
	if len(values) == 2 && values[0].Type() == ptx.F32 && values[1].Type() == ptx.F32 &&
		f.s.Try(func() { d = f.cvtPair(t, f.as(ptx.F32, values[0]), f.as(ptx.F32, values[1])) }) {
		return d
	}
	lanes := make([]ptx.Operand, len(values))
	for i, value := range values {
		if lanes[i] = value; !value.IsRegister() || value.Type() != lane {
			lanes[i] = f.Convert(lane, value)
		}
	}
	if width := t.Bits() / t.Lanes(); width < 16 {
		all := f.Var(ptx.U32, ptx.Imm(0))
		for i, value := range lanes {
			all = f.InsertBits(all, f.code(value), ptx.Imm(i*width), ptx.Imm(width))
		}
		return f.fromCode(t, all)
	}
	d = f.result(t)
	ptx.Mov{Type: bitsType(t), D: d, AVec: lanes}.Emit(f.s)
	return d
}

// Unpack returns the lanes of a packed register, from its lowest bits up.
func (f *Function) Unpack(x ptx.Operand) []ptx.Operand {
	if x.IsRegister() && x.Type().Lanes() == 1 {
		x = f.Var(x.Type(), x)
	}
	return f.lanesOf(x)
}

// lanesOf is Unpack, but a register with one lane is not copied.
func (f *Function) lanesOf(x ptx.Operand) []ptx.Operand {
	x = f.register(x)
	t := x.Type()
	lanes := make([]ptx.Operand, t.Lanes())
	switch width := t.Bits() / t.Lanes(); {
	case len(lanes) == 1:
		lanes[0] = x
	case !isNumeric(t.Lane()):
		f.fail(fmt.Sprintf("cannot unpack .%v, whose lanes are not numbers", t))
	case width < 16:
		all := f.code(x)
		for i := range lanes {
			lanes[i] = f.fromCode(t.Lane(), f.ExtractBits(all, ptx.Imm(i*width), ptx.Imm(width)))
		}
	default:
		lanes = f.results(t.Lane(), len(lanes))
		ptx.Mov{Type: bitsType(t), DVec: lanes, A: x}.Emit(f.s)
	}
	return lanes
}

// lowLane returns the first lane of a pair whose second is zero.
func (f *Function) lowLane(t ptx.Type, pair ptx.Operand) ptx.Operand {
	return f.fromCode(t, f.code(pair))
}

// code returns the bits of a register of up to 32 bits as a U32.
func (f *Function) code(x ptx.Operand) ptx.Operand {
	bits := x.Type().Register().Bits()
	if bits == 32 {
		return f.Bitcast(ptx.U32, x)
	}
	unsigned := ptx.TypeOf(ptx.UnsignedKind, bits)
	if x.Type() == ptx.F16 {
		x = f.Bitcast(unsigned, x)
	}
	d := f.result(ptx.U32)
	ptx.Cvt{DType: ptx.U32, AType: unsigned, D: d, A: x}.Emit(f.s)
	return d
}

// fromCode is the inverse of code.
func (f *Function) fromCode(t ptx.Type, code ptx.Operand) ptx.Operand {
	bits := t.Register().Bits()
	if bits < 32 {
		code = f.cvt(0, ptx.TypeOf(ptx.UnsignedKind, bits), code)
	}
	return f.Bitcast(t, code)
}
