package minifloat

import "math"

// mxInt8One is the code of 1. MXINT8 is no Format, having no exponent: it is a signed byte that counts 64ths.
const mxInt8One = 64

// MXInt8Value returns the value of an MXINT8 element, from -2 to 1.984375.
func MXInt8Value(code uint8) float64 { return float64(int8(code)) / mxInt8One }

// MXInt8Code returns the MXINT8 element nearest to x, with ties to even, and whether x rounds to one at all.
func MXInt8Code(x float64) (code uint8, ok bool) {
	if steps := math.RoundToEven(x * mxInt8One); steps >= math.MinInt8 && steps <= math.MaxInt8 {
		return uint8(int8(steps)), true
	}
	return 0, false
}
