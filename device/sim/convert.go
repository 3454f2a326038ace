package sim

import (
	"math"
	"math/bits"

	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/minifloat"
)

func (d *decoder) conversion(x ptx.Instruction) bool {
	switch x := x.(type) {
	case *ptx.Cvt:
		switch {
		case x.Round == ptx.RoundRS:
			return d.convertStochastically(x)
		case x.Round == ptx.RoundRNA:
			return d.compute(x.D, roundAway(x.SatFinite))
		case x.DType.Lanes() > 1:
			return d.apply(d.dest(x.D), d.source(x.A, x.AType), d.source(x.B, x.AType), d.source(x.ScaleFactor, ptx.B16), convertPair(x))
		case isFloat(x.AType) && isFloat(x.DType):
			return d.compute(x.D, floatToFloat(x))
		case isFloat(x.AType):
			return d.compute(x.D, floatToInteger(x))
		case isFloat(x.DType):
			return d.compute(x.D, integerToFloat(x))
		}
		return d.compute(x.D, integerToInteger(x))
	case *ptx.CvtPack:
		from, to, width := integerOf(ptx.S32), integerOf(x.DType), x.DType.Bits()
		return d.compute(x.D, lanewise(func(a, b, c uint64) uint64 {
			return (c<<width|to.clamp(from.extend(a))&to.keep)<<width | to.clamp(from.extend(b))&to.keep
		}))
	}
	return false
}

func integerToInteger(x *ptx.Cvt) formula {
	from, to := integerOf(x.AType), integerOf(x.DType)
	switch {
	case !x.Sat:
		return lanewise(func(a, _, _ uint64) uint64 { return to.extend(from.extend(a)) })
	case from.sign == 0:
		return lanewise(func(a, _, _ uint64) uint64 { return min(from.extend(a), to.most()) })
	}
	return lanewise(func(a, _, _ uint64) uint64 { return to.clamp(from.extend(a)) })
}

// convertedFrom and convertedTo describe the two sides of a cvt, in which .ftz concerns f32 alone.
func convertedFrom(x *ptx.Cvt) *floating {
	// ptxas drops .ftz from a conversion to f16.
	return floatingOf(x.AType, 0, x.FTZ && x.AType == ptx.F32 && x.DType != ptx.F16)
}

func convertedTo(x *ptx.Cvt) *floating {
	f := floatingOf(x.DType, x.Round, x.FTZ && x.DType == ptx.F32)
	f.sat, f.relu = x.Sat, x.Relu
	if x.SatFinite {
		f.mode |= minifloat.Saturate
	}
	return f
}

// wholeNumber returns the function that an integer rounding applies, or nil for any other rounding.
func wholeNumber(round ptx.Round) func(float64) float64 {
	switch round {
	case ptx.RoundRNI:
		return math.RoundToEven
	case ptx.RoundRZI:
		return math.Trunc
	case ptx.RoundRMI:
		return math.Floor
	case ptx.RoundRPI:
		return math.Ceil
	}
	return nil
}

func floatToFloat(x *ptx.Cvt) formula {
	from, to := convertedFrom(x), convertedTo(x)
	if whole := wholeNumber(x.Round); whole != nil {
		return lanewise(func(a, _, _ uint64) uint64 { return to.code(whole(from.value(a))) })
	}
	return lanewise(func(a, _, _ uint64) uint64 { return to.code(from.value(a)) })
}

// roundAway is cvt.rna.tf32, which ptxas builds from integer instructions. So a NaN keeps the top of its payload, and is infinite if that is 0.
func roundAway(finite bool) formula {
	const unit, exponentField = 1 << 13, 0x7f800000
	return lanewise(func(a, _, _ uint64) uint64 {
		if a&exponentField != exponentField {
			a += unit / 2
		}
		if a &^= unit - 1; finite && a&exponentField == exponentField {
			a -= unit
		}
		return a
	})
}

// convertStochastically models cvt.rs, whose first input goes to the top of the result.
func (d *decoder) convertStochastically(x *ptx.Cvt) bool {
	in, result, to := d.inputs(), d.dest(x.D), convertedTo(x)
	count, width := x.DType.Lanes(), x.DType.Bits()/x.DType.Lanes()
	precision, least := float64(to.format.Float32(to.format.FromFloat32(1)+1))-1, leastExponent(to.format)
	return d.eachLane(func(w *warp, l int) {
		var packed uint64
		for i, source := range in[:count] {
			v := float64(single(w.reg(source)[l]))
			if size := math.Abs(v); size > 0 && size <= math.MaxFloat32 {
				unit := precision * powerOfTwo(int(exponent(v, least)))
				v = math.Copysign(math.Floor(size/unit+randomFraction(x.DType, uint32(w.reg(in[count])[l]), i))*unit, v)
			}
			packed = packed<<width | to.code(v)
		}
		w.reg(result)[l] = packed
	})
}

// randomFraction returns the part of a unit in the last place that cvt.rs adds to an input before it cuts.
// Of four inputs each pair shares 16 bits, which the first reads backwards.
func randomFraction(t ptx.Type, random uint32, input int) float64 {
	if t == ptx.E2M1x4 {
		random = random&0xff0000ff | random>>8&0xff00 | random<<8&0xff0000
	}
	field := uint16(random >> (16 - 16*(2*input/t.Lanes())))
	switch {
	case t == ptx.F16x2:
		field <<= 3
	case t.Lanes() == 4 && input%2 == 0:
		field = bits.Reverse16(field)
	}
	return float64(field) / (1 << 16)
}

func floatToInteger(x *ptx.Cvt) formula {
	from, to, whole := convertedFrom(x), integerOf(x.DType), wholeNumber(x.Round)
	least, most := float64(int64(to.least())), float64(to.most())
	var fromNaN uint64
	if x.AType == ptx.F64 || x.DType.Bits() == 64 {
		fromNaN = to.extend(1 << (x.DType.Bits() - 1))
	}
	return lanewise(func(a, _, _ uint64) uint64 {
		switch v := whole(from.value(a)); {
		case math.IsNaN(v):
			return fromNaN
		case v >= most:
			return to.most()
		case v < 0:
			return uint64(int64(max(v, least)))
		default:
			return uint64(v)
		}
	})
}

func integerToFloat(x *ptx.Cvt) formula {
	from, to := integerOf(x.AType), convertedTo(x)
	if x.AType.Bits() < 64 {
		return lanewise(func(a, _, _ uint64) uint64 { return to.code(float64(int64(from.extend(a)))) })
	}
	// Each word is exact as a float64, so only their sum is rounded.
	upper := newInteger(32, isSigned(x.AType))
	return lanewise(func(a, _, _ uint64) uint64 {
		return to.code(to.sum(float64(int64(upper.extend(a>>32)))*0x1p32, float64(uint32(a))))
	})
}

// fixedOne is 1 in .s2f6, a signed byte with six bits after the point.
const fixedOne = 64

// convertPair converts a to the upper element and b to the lower, or else the two elements of a. Its third input is their scales.
func convertPair(x *ptx.Cvt) formula {
	read, write := convertedFrom(x).value, convertedTo(x).code
	if x.AType == ptx.S2F6x2 {
		read = func(code uint64) float64 { return float64(int8(code)) / fixedOne }
	}
	if x.DType == ptx.S2F6x2 {
		write = func(v float64) uint64 { return fixedCode(v, x.Relu) }
	}
	convert := func(code, scale uint64) uint64 {
		if !x.Scaled {
			return write(read(code))
		}
		factor := float64(minifloat.UE8M0.Float32(uint32(scale)))
		if x.DType == ptx.S2F6x2 {
			factor = 1 / factor
		}
		return write(read(code) * factor)
	}
	paired, fromWidth, toWidth := x.AType.Lanes() == 2, x.AType.Bits()/2, x.DType.Bits()/2
	return lanewise(func(upper, lower, scales uint64) uint64 {
		if paired {
			upper, lower = upper>>fromWidth, upper
		}
		return convert(upper, scales>>8)<<toWidth | convert(lower, scales)
	})
}

func fixedCode(v float64, relu bool) uint64 {
	if math.IsNaN(v) {
		return math.MaxInt8
	}
	least := -math.MaxInt8 * float64(flag(!relu))
	return uint64(uint8(int8(min(max(math.RoundToEven(v*fixedOne), least), math.MaxInt8))))
}
