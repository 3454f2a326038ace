// Package minifloat converts between Go's floating-point numbers and the small
// formats that GPUs compute with: f16, bf16, tf32, FP8, FP6, FP4 and their scale factors.
//
// A value in one of these formats is a code: its bits, in the low end of a
// uint32. Every conversion rounds once, from the exact value of its argument.
package minifloat

import (
	"math"
	"math/bits"
	"strconv"
)

// Format is a floating-point format.
type Format uint8

// The formats. In a name, U means unsigned, and E and M count exponent and mantissa bits.
const (
	F16   Format = iota + 1 // IEEE 754 binary16
	BF16                    // the top half of a float32
	TF32                    // a float32 whose low 13 bits are zero
	F32                     // float32 itself, for the roundings that Go lacks
	E4M3                    // FP8 with NaN but no infinity; up to 448
	E5M2                    // FP8 with NaN and infinity; up to 57344
	E2M3                    // FP6 with neither; up to 7.5
	E3M2                    // FP6 with neither; up to 28
	E2M1                    // FP4 with neither; up to 6
	UE8M0                   // the scale of MX formats: 2^-127 to 2^127 and NaN, but no zero
	UE4M3                   // the scale of NVFP4: E4M3 without its sign

	formatCount = iota + 1
)

// specials says what a format keeps in its highest codes.
type specials uint8

const (
	onlyNumbers specials = iota
	oneNaN
	infinityAndNaNs
)

type layout struct {
	name               string
	exponent, mantissa uint8 // in bits
	padding            uint8 // unused bits below the mantissa
	unsigned           bool
	noSubnormals       bool // exponent 0 is a power of two like any other
	specials           specials
}

var layouts = [formatCount]layout{
	F16:   {name: "f16", exponent: 5, mantissa: 10, specials: infinityAndNaNs},
	BF16:  {name: "bf16", exponent: 8, mantissa: 7, specials: infinityAndNaNs},
	TF32:  {name: "tf32", exponent: 8, mantissa: 10, padding: 13, specials: infinityAndNaNs},
	F32:   {name: "f32", exponent: 8, mantissa: 23, specials: infinityAndNaNs},
	E4M3:  {name: "e4m3", exponent: 4, mantissa: 3, specials: oneNaN},
	E5M2:  {name: "e5m2", exponent: 5, mantissa: 2, specials: infinityAndNaNs},
	E2M3:  {name: "e2m3", exponent: 2, mantissa: 3},
	E3M2:  {name: "e3m2", exponent: 3, mantissa: 2},
	E2M1:  {name: "e2m1", exponent: 2, mantissa: 1},
	UE8M0: {name: "ue8m0", exponent: 8, unsigned: true, noSubnormals: true, specials: oneNaN},
	UE4M3: {name: "ue4m3", exponent: 4, mantissa: 3, unsigned: true, specials: oneNaN},
}

func (f Format) valid() bool { return f > 0 && f < formatCount }

func (f Format) layout() *layout {
	if !f.valid() {
		panic("minifloat: the Format is not one of the package's constants")
	}
	return &layouts[f]
}

func (l *layout) bias() int { return 1<<(l.exponent-1) - 1 }

// allOnes is the highest code that has no sign, before padding.
func (l *layout) allOnes() uint32 { return 1<<(l.exponent+l.mantissa) - 1 }

func (l *layout) signBit() uint32 {
	if l.unsigned {
		return 0
	}
	return l.allOnes() + 1
}

// largest is the code of the largest finite value, before padding.
func (l *layout) largest() uint32 {
	switch l.specials {
	case infinityAndNaNs:
		return l.allOnes() - 1<<l.mantissa
	case oneNaN:
		return l.allOnes() - 1
	}
	return l.allOnes()
}

// String returns the format's name as PTX spells it, such as "e4m3".
func (f Format) String() string {
	if !f.valid() {
		return "Format(" + strconv.Itoa(int(f)) + ")"
	}
	return layouts[f].name
}

// Bits returns the room that one value takes in memory: 4, 8, 16 or 32 bits.
func (f Format) Bits() int {
	l := f.layout()
	used := bits.Len32((l.signBit() | l.allOnes()) << l.padding)
	return 1 << bits.Len(uint(used-1))
}

// Max returns the largest finite value.
func (f Format) Max() float32 {
	l := f.layout()
	return f.Float32(l.largest() << l.padding)
}

// NaN returns the code that NVIDIA's GPUs give a result that is not a number:
// every bit set but the sign. In a format with no NaN that is the largest value.
func (f Format) NaN() uint32 {
	l := f.layout()
	return l.allOnes() << l.padding
}

// Float32 returns the value of a code, which is always exact. A NaN keeps its
// sign and payload. Bits that are not part of the format are ignored.
func (f Format) Float32(code uint32) float32 {
	const mantissa32, infinity32, quietNaN32 = 23, 0x7f800000, 0x7fc00000
	l := f.layout()
	code >>= l.padding
	magnitude := code & l.allOnes()
	exponent, mantissa := int(magnitude>>l.mantissa), magnitude&(1<<l.mantissa-1)

	var result uint32
	switch {
	case magnitude <= l.largest():
		if exponent > 0 || l.noSubnormals {
			mantissa |= 1 << l.mantissa
		} else {
			exponent = 1
		}
		step := math.Float64frombits(uint64(exponent-l.bias()-int(l.mantissa)+bias64) << mantissa64)
		result = math.Float32bits(float32(float64(mantissa) * step))
	case l.specials == oneNaN:
		result = quietNaN32
	default:
		result = infinity32 | mantissa<<(mantissa32-l.mantissa)
	}
	if code&l.signBit() != 0 {
		result |= 1 << 31
	}
	return math.Float32frombits(result)
}
