package minifloat

import (
	"math"
	"sync"
	"sync/atomic"
)

// Mode says how a value that a format cannot hold becomes one that it can:
// one of the five directions, with or without Saturate.
type Mode uint8

// The directions of IEEE 754, with the names that PTX gives them.
const (
	NearestEven Mode = iota // .rn; a tie goes to the even code
	NearestAway             // .rna; a tie goes away from zero
	TowardZero              // .rz
	Down                    // .rm, toward negative infinity
	Up                      // .rp, toward positive infinity

	// Saturate is PTX's .satfinite: whatever is too large, infinity included,
	// becomes the largest finite value of its sign. A NaN stays a NaN.
	Saturate Mode = 8

	modeCount = 2 * Saturate
)

// The layout of a float64.
const (
	mantissa64 = 52
	bias64     = 1023
	sign64     = 1 << 63
	infinity64 = 0x7ff << mantissa64
)

// FromFloat32 returns the code nearest to x, as Round does with NearestEven.
func (f Format) FromFloat32(x float32) uint32 { return f.Round(float64(x), NearestEven) }

// FromFloat64 returns the code nearest to x, as Round does with NearestEven.
// Going by way of float32 would round twice, and sometimes give another code.
func (f Format) FromFloat64(x float64) uint32 { return f.Round(x, NearestEven) }

// Round returns the code for x.
//
// Without Saturate, what rounds past the largest value becomes infinity, or NaN
// in a format with no infinity, or the largest value in a format with neither.
// A NaN becomes a quiet NaN with the same sign and as much of the payload as
// fits, or the largest positive value in a format with no NaN. Unsigned formats
// ignore the sign of x, and UE8M0 gives its least value for all that is below it.
func (f Format) Round(x float64, mode Mode) uint32 {
	return f.rounder(mode).round(math.Float64bits(x))
}

// rounder is a format and a mode, reduced to the numbers that rounding needs.
type rounder struct {
	*layout
	normal   uint64 // the float64 exponent field of the least normal value
	toEven   uint64 // 1 if ties go to the even code
	infinity uint32 // the code that it becomes, before padding

	// For positive and negative values: what is added to the bits that are about to
	// be dropped, as a fraction of 2^64, and the highest code for a finite value.
	nudge   [2]uint64
	ceiling [2]uint32

	// Tables for slices, filled on first use.
	byteCodes func() *codeTable
	binades   func() *binadeTable
}

var rounders [formatCount][modeCount]atomic.Pointer[rounder]

func (f Format) rounder(mode Mode) *rounder {
	if f < formatCount && mode < modeCount {
		if r := rounders[f][mode].Load(); r != nil {
			return r
		}
	}
	r := newRounder(f.layout(), mode)
	rounders[f][mode].Store(r)
	return r
}

func newRounder(l *layout, mode Mode) *rounder {
	const none, underHalf, half, underOne = 0, 1<<63 - 1, 1 << 63, 1<<64 - 1
	r := &rounder{layout: l, normal: uint64(bias64 + 1 - l.bias()), infinity: l.largest()}
	r.byteCodes, r.binades = sync.OnceValue(r.newCodeTable), sync.OnceValue(r.newBinadeTable)
	switch mode &^ Saturate {
	case NearestEven:
		r.nudge, r.toEven = [2]uint64{underHalf, underHalf}, 1
	case NearestAway:
		r.nudge = [2]uint64{half, half}
	case TowardZero:
	case Down:
		r.nudge = [2]uint64{none, underOne}
	case Up:
		r.nudge = [2]uint64{underOne, none}
	default:
		panic("minifloat: the Mode is not a direction with or without Saturate")
	}
	if l.unsigned {
		r.nudge[1] = r.nudge[0]
	}
	if mode&Saturate == 0 && l.specials != onlyNumbers {
		r.infinity++
	}
	for sign, nudge := range r.nudge {
		r.ceiling[sign] = r.infinity
		if nudge == none {
			r.ceiling[sign] = l.largest()
		}
	}
	return r
}

// round converts the bits of a float64.
func (r *rounder) round(x uint64) uint32 {
	if !isFinite(x) {
		return r.roundSpecial(x) << r.padding
	}
	return r.binade(x).round(x, r.toEven) << r.padding
}

func isFinite(x uint64) bool { return x&infinity64 != infinity64 }

// binade is how to round the float64 values that share a sign and an exponent.
type binade struct {
	base  uint64 // taking it off leaves the code in fixed point
	nudge uint64
	shift uint32                         // where the point is
	code  struct{ ceiling, sign uint32 } // one field, as Go keeps no more than four in registers
}

// binade returns the one that x is in. The code's exponent stays above its mantissa,
// so that rounding up carries into it. Of a subnormal, the leading one stays there.
func (r *rounder) binade(x uint64) binade {
	negative, exponent := x>>63, x&^sign64>>mantissa64
	var b binade
	b.code.ceiling, b.code.sign = r.ceiling[negative], uint32(-negative)&r.signBit()
	if r.noSubnormals {
		if exponent < r.normal-1 {
			b.code.ceiling = 0
		}
		exponent = r.normal
	}
	exponent = max(min(exponent, r.normal), 1)
	b.base = x&sign64 | (exponent-1)<<mantissa64
	b.shift = uint32(min(mantissa64-uint64(r.mantissa)+r.normal-exponent, 63))
	b.nudge = r.nudge[negative] >> (64 - b.shift)
	return b
}

// round takes no branch, because real data mixes signs, subnormals and overflows unpredictably.
func (b binade) round(x, toEven uint64) uint32 {
	fixed, shift := x-b.base, b.shift&63 // the mask spares a check for long shifts
	fixed += b.nudge + fixed>>shift&toEven
	return uint32(min(fixed>>shift, uint64(b.code.ceiling))) | b.code.sign
}

func (r *rounder) roundSpecial(x uint64) uint32 {
	sign := uint32(-(x >> 63)) & r.signBit()
	switch {
	case x&^sign64 == infinity64:
		return sign | r.infinity
	case r.specials == onlyNumbers:
		return r.allOnes()
	case r.specials == oneNaN:
		return sign | r.allOnes()
	}
	payload := uint32(x & (1<<mantissa64 - 1) >> (mantissa64 - r.mantissa))
	return sign | (r.largest() + 1) | 1<<(r.mantissa-1) | payload
}
