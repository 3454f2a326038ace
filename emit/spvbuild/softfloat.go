package spvbuild

import (
	"math"
	"math/bits"

	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/minifloat"
)

// This file converts between f32 and the small formats on any device. No step passes through a subnormal f32, which a device may flush.

const (
	f32Mantissa = 23
	f32Bias     = 127
	f32Infinity = 0x7f800000
	f32Sign     = 1 << 31
	// leastExponent is 2⁻¹²⁷, the value of UE8M0's code 0, as an f32.
	leastExponent = 1 << (f32Mantissa - 1)
)

// smallFloat is where a format keeps its fields.
type smallFloat struct {
	mantissa, bias int
	sign, largest  uint32 // codes
}

func fieldsOf(format minifloat.Format) smallFloat {
	one := format.FromFloat32(1)
	mantissa := bits.TrailingZeros32(format.FromFloat32(2) - one)
	return smallFloat{mantissa, int(one >> mantissa), format.FromFloat32(-1) - one, format.FromFloat32(format.Max())}
}

// Encode rounds an f32 to a format, and returns its code as a u32. It needs no capability, and rounds as NVIDIA's cvt does: to nearest even,
// with formats of 8 bits or fewer saturating. The unsigned formats take the magnitude, and UE8M0 rounds it up. A NaN becomes [minifloat.Format.NaN].
func (f *Function) Encode(format minifloat.Format, x spirv.ID) spirv.ID {
	if f.TypeOf(x) != f.Float(32) || format < minifloat.F16 || format > minifloat.UE4M3 {
		return f.failf("Encode: it is given %s and the format %v, and needs an f32 and one of minifloat's formats", f.describe(x), format)
	}
	all := f.Bitcast(f.Uint(32), x)
	magnitude := f.And(all, f.U32(f32Sign-1))
	var code spirv.ID
	switch format {
	case minifloat.F32:
		return all
	case minifloat.BF16:
		code = f.dropBits(all, 16)
	case minifloat.TF32:
		code = f.Shl(f.dropBits(all, 13), f.U32(13))
	case minifloat.UE8M0:
		code = f.Min(f.Shr(f.Add(magnitude, f.U32(1<<f32Mantissa-1)), f.U32(f32Mantissa)), f.U32(format.NaN()-1))
		code = f.Select(f.LessEqual(magnitude, f.U32(leastExponent)), f.U32(0), code)
	default:
		code = f.encodeMagnitude(format, magnitude)
		code = f.Select(f.Equal(all, magnitude), code, f.Or(code, f.U32(fieldsOf(format).sign)))
	}
	return f.Select(f.Greater(magnitude, f.U32(f32Infinity)), f.U32(format.NaN()), code)
}

func (f *Function) encodeMagnitude(format minifloat.Format, magnitude spirv.ID) spirv.ID {
	small, limit := fieldsOf(format), format.Max()
	if format == minifloat.F16 {
		limit = 1 << 16 // which has the code of infinity
	}
	magnitude = f.Min(magnitude, f.U32(math.Float32bits(limit)))
	normal := f.Sub(f.dropBits(magnitude, f32Mantissa-small.mantissa), f.U32(uint32(f32Bias-small.bias)<<small.mantissa))
	leastNormal := f.U32(uint32(f32Bias+1-small.bias) << f32Mantissa)
	units := f.Mul(f.Bitcast(f.Float(32), f.Min(magnitude, leastNormal)), f.powerOfTwo(small.bias-1+small.mantissa))
	return f.Select(f.Less(magnitude, leastNormal), f.Convert(f.Uint(32), f.RoundToEven(units)), normal)
}

// dropBits shifts a u32 right, rounding to nearest even.
func (f *Function) dropBits(x spirv.ID, count int) spirv.ID {
	by := f.U32(uint32(count))
	odd := f.And(f.Shr(x, by), f.U32(1))
	return f.Shr(f.Add(f.Add(x, odd), f.U32(1<<(count-1)-1)), by)
}

func (f *Function) powerOfTwo(exponent int) spirv.ID { return f.F32(float32(math.Ldexp(1, exponent))) }

// Decode returns the exact value, as an f32, of a format's code in a u32. Bits above the code are ignored. It needs no capability.
func (f *Function) Decode(format minifloat.Format, code spirv.ID) spirv.ID {
	u32, f32 := f.u32Type("Decode", code), f.Float(32)
	switch format {
	case minifloat.F32, minifloat.TF32:
		return f.Bitcast(f32, code)
	case minifloat.BF16:
		return f.Bitcast(f32, f.Shl(code, f.U32(16)))
	case minifloat.UE8M0:
		code = f.And(code, f.U32(format.NaN()))
		value := f.Max(f.Shl(code, f.U32(f32Mantissa)), f.U32(leastExponent))
		return f.Bitcast(f32, f.Select(f.Equal(code, f.U32(format.NaN())), f.U32(f32Sign-1), value))
	case minifloat.UE4M3:
		return f.Decode(minifloat.E4M3, f.And(code, f.U32(format.NaN())))
	case minifloat.F16, minifloat.E4M3, minifloat.E5M2, minifloat.E2M3, minifloat.E3M2, minifloat.E2M1:
	default:
		return f.failf("Decode: %v is not one of minifloat's formats", format)
	}
	small := fieldsOf(format)
	magnitude := f.And(code, f.U32(small.sign-1))
	fields := f.Shl(magnitude, f.U32(uint32(f32Mantissa-small.mantissa)))
	subnormal := f.Bitcast(u32, f.Mul(f.Convert(f32, magnitude), f.powerOfTwo(1-small.bias-small.mantissa)))
	value := f.Select(f.Less(magnitude, f.U32(1<<small.mantissa)), subnormal, f.Add(fields, f.U32(uint32(f32Bias-small.bias)<<f32Mantissa)))
	if small.largest != small.sign-1 {
		value = f.Select(f.Greater(magnitude, f.U32(small.largest)), f.Or(fields, f.U32(f32Infinity)), value)
	}
	sign := f.Shl(f.And(code, f.U32(small.sign)), f.U32(uint32(bits.LeadingZeros32(small.sign))))
	return f.Bitcast(f32, f.Or(value, sign))
}
