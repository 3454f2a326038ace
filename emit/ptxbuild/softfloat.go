package ptxbuild

import (
	"math"
	"math/bits"

	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/minifloat"
)

// This file converts between f32 and narrow types with integer instructions, for targets that have no cvt for them.

const (
	f32Mantissa = 23
	f32Bias     = 127
	f32Infinity = 0x7f800000
	f32NaN      = 0x7fffffff
)

// fieldsOf reads the width of a format's mantissa and its exponent's bias off the codes of 1 and 2.
func fieldsOf(format minifloat.Format) (mantissa, bias int) {
	one, two := format.FromFloat32(1), format.FromFloat32(2)
	mantissa = bits.TrailingZeros32(two - one)
	return mantissa, int(one >> mantissa)
}

// dropBits shifts a U32 right, rounding to nearest even.
func (f *Function) dropBits(x ptx.Operand, count int) ptx.Operand {
	odd := f.ExtractBits(x, ptx.Imm(count), ptx.Imm(1))
	return f.Shr(f.Add(f.Add(x, odd), ptx.Imm(1<<(count-1)-1)), ptx.Imm(count))
}

func (f *Function) isNaN(x ptx.Operand) ptx.Operand { return f.Compare(ptx.CmpNaN, x, x) }

// encodeTruncated rounds to BF16 or TF32, which have the exponent of an f32.
func (f *Function) encodeTruncated(to ptx.Type, x ptx.Operand) ptx.Operand {
	dropped := 16
	if to == ptx.TF32 {
		dropped = 13
	}
	code := f.Select(f.isNaN(x), ptx.Imm(f32NaN>>dropped), f.dropBits(f.code(x), dropped))
	if to == ptx.TF32 {
		code = f.Shl(code, ptx.Imm(dropped))
	}
	return f.fromCode(to, code)
}

// encodeSmall rounds to a signed format of at most 8 bits, as cvt.rn.satfinite does.
func (f *Function) encodeSmall(to ptx.Type, x ptx.Operand) ptx.Operand {
	format := formatOf(to)
	mantissa, bias := fieldsOf(format)
	signBit := to.Bits() - 1
	absolute := f.Min(f.Abs(x), ptx.ImmF32(format.Max()))
	normal := f.Sub(f.dropBits(f.code(absolute), f32Mantissa-mantissa), ptx.Imm((f32Bias-bias)<<mantissa))
	subnormal := f.cvt(ptx.RoundRNI, ptx.U32, f.Mul(absolute, powerOfTwo(bias-1+mantissa)))
	code := f.Select(f.Compare(ptx.CmpLT, absolute, powerOfTwo(1-bias)), subnormal, normal)
	code = f.InsertBits(code, f.Shr(f.code(x), ptx.Imm(31)), ptx.Imm(signBit), ptx.Imm(1))
	return f.fromCode(to, f.Select(f.isNaN(x), ptx.Imm(1<<signBit-1), code))
}

// decodeSmall puts the fields where an f32 has them; one product then corrects the bias, of subnormals too.
func (f *Function) decodeSmall(x ptx.Operand) ptx.Operand {
	from := x.Type()
	format := formatOf(from)
	mantissa, bias := fieldsOf(format)
	signBit := from.Bits() - 1
	code := f.code(x)
	absolute := f.And(code, ptx.Imm(1<<signBit-1))
	fields := f.Shl(absolute, ptx.Imm(f32Mantissa-mantissa))
	finite := f.code(f.Mul(f.Bitcast(ptx.F32, fields), powerOfTwo(f32Bias-bias)))
	special := f.Compare(ptx.CmpGT, absolute, ptx.Imm(format.FromFloat32(format.Max())))
	value := f.Select(special, f.Or(fields, ptx.Imm(f32Infinity)), finite)
	return f.Bitcast(ptx.F32, f.InsertBits(value, f.Shr(code, ptx.Imm(signBit)), ptx.Imm(31), ptx.Imm(1)))
}

// The codes of UE8M0 that do not follow the exponent field of an f32.
const (
	smallestExponent = 1 << (f32Mantissa - 1) // 2⁻¹²⁷, the value of code 0, as an f32
	nanExponent      = 255
)

// encodeExponent rounds a magnitude up to a power of two.
func (f *Function) encodeExponent(x ptx.Operand) ptx.Operand {
	absolute := f.And(f.code(x), ptx.Imm(f32NaN))
	code := f.Min(f.Shr(f.Add(absolute, ptx.Imm(1<<f32Mantissa-1)), ptx.Imm(f32Mantissa)), ptx.Imm(nanExponent-1))
	code = f.Select(f.Compare(ptx.CmpLE, absolute, ptx.Imm(smallestExponent)), ptx.Imm(0), code)
	return f.fromCode(ptx.UE8M0, f.Select(f.isNaN(x), ptx.Imm(nanExponent), code))
}

func (f *Function) decodeExponent(x ptx.Operand) ptx.Operand {
	code := f.code(x)
	value := f.Max(f.Shl(code, ptx.Imm(f32Mantissa)), ptx.Imm(smallestExponent))
	return f.Bitcast(ptx.F32, f.Select(f.Compare(ptx.CmpEQ, code, ptx.Imm(nanExponent)), ptx.Imm(f32NaN), value))
}

func powerOfTwo(exponent int) ptx.Operand { return ptx.ImmF32(float32(math.Ldexp(1, exponent))) }
