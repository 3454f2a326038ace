package spvasm

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"strconv"
	"strings"

	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/minifloat"
)

// floatFormat is a float type that the text has literals of. In hexadecimal the
// top exponent is one like any other, which is how infinities and NaNs are written.
type floatFormat struct {
	name               string // the type's friendly name
	exponent, fraction int    // in bits
	digits             int    // of a decimal literal in a listing; 0 if all are hexadecimal
	narrow             minifloat.Format
	noInfinity         bool
	exact              *exactFormat // for a type that is not a sign, an exponent and a fraction
}

var (
	formatF16  = floatFormat{name: "half", exponent: 5, fraction: 10, narrow: minifloat.F16}
	formatF32  = floatFormat{name: "float", exponent: 8, fraction: 23, digits: 9}
	formatF64  = floatFormat{name: "double", exponent: 11, fraction: 52, digits: 17}
	formatBF16 = floatFormat{name: "bfloat16", exponent: 8, fraction: 7, narrow: minifloat.BF16}
	formatE4M3 = floatFormat{name: "fp8e4m3", exponent: 4, fraction: 3, narrow: minifloat.E4M3, noInfinity: true}
	formatE5M2 = floatFormat{name: "fp8e5m2", exponent: 5, fraction: 2, narrow: minifloat.E5M2}
	formatE2M3 = floatFormat{name: "fp6e2m3", exponent: 2, fraction: 3, narrow: minifloat.E2M3, noInfinity: true}
	formatE3M2 = floatFormat{name: "fp6e3m2", exponent: 3, fraction: 2, narrow: minifloat.E3M2, noInfinity: true}
	formatE2M1 = floatFormat{name: "fp4e2m1", exponent: 2, fraction: 1, narrow: minifloat.E2M1, noInfinity: true}
)

var encodedFormats = map[spirv.FPEncoding]*floatFormat{
	spirv.FPEncodingBFloat16KHR:           &formatBF16,
	spirv.FPEncodingFloat8E4M3EXT:         &formatE4M3,
	spirv.FPEncodingFloat8E5M2EXT:         &formatE5M2,
	spirv.FPEncodingFloat6E2M3EXT:         &formatE2M3,
	spirv.FPEncodingFloat6E3M2EXT:         &formatE3M2,
	spirv.FPEncodingFloat4E2M1EXT:         &formatE2M1,
	spirv.FPEncodingFloat8UnsignedE8M0EXT: {name: "fp8e8m0", exact: &exactE8M0},
	spirv.FPEncodingMXInt8EXT:             {name: "mxint8", exact: &exactMXInt8},
}

// floatFormatOf returns nil for an integer, and for a width or an encoding that has no literals.
func floatFormatOf(t spirv.NumberType) *floatFormat {
	switch encoding := spirv.FPEncoding(t.Encoding.Value); {
	case !t.Float:
	case t.Encoding.Present && encodedFormats[encoding] != nil:
		return encodedFormats[encoding]
	case t.Width == 16:
		return &formatF16
	case t.Width == 32:
		return &formatF32
	case t.Width == 64:
		return &formatF64
	}
	return nil
}

func (f *floatFormat) width() int {
	if f.exact != nil {
		return 8
	}
	return 1 + f.exponent + f.fraction
}

func (f *floatFormat) topExponent() int { return 1<<f.exponent - 1 }
func (f *floatFormat) bias() int        { return f.topExponent() / 2 }
func (f *floatFormat) signBit() uint64  { return 1 << (f.width() - 1) }

func (f *floatFormat) append(out []byte, code uint64) []byte {
	if f.exact != nil {
		return f.exact.append(out, uint8(code))
	}
	if code&f.signBit() != 0 {
		out = append(out, '-')
	}
	code &= f.signBit() - 1
	exponent := int(code >> f.fraction)
	if f.digits > 0 && (code == 0 || exponent > 0 && exponent < f.topExponent()) {
		value := math.Float64frombits(code)
		if f == &formatF32 {
			value = float64(math.Float32frombits(uint32(code)))
		}
		return strconv.AppendFloat(out, value, 'g', f.digits, f.width())
	}
	if code == 0 {
		return append(out, "0x0p+0"...)
	}

	fraction := code << (64 - f.fraction)
	if exponent == 0 { // a denormal is written with its first 1 before the point
		zeros := bits.LeadingZeros64(fraction)
		fraction, exponent = fraction<<(zeros+1), -zeros
	}
	out = append(out, "0x1"...)
	if fraction != 0 {
		out = append(out, '.')
	}
	for ; fraction != 0; fraction <<= 4 {
		out = strconv.AppendUint(out, fraction>>60, 16)
	}
	if out = append(out, 'p'); exponent >= f.bias() {
		out = append(out, '+')
	}
	return strconv.AppendInt(out, int64(exponent-f.bias()), 10)
}

// maxNarrowLiteral bounds the exact arithmetic that rounds a decimal literal of under 32 bits.
const maxNarrowLiteral = 1000

func (f *floatFormat) parse(token string) (code uint64, err error) {
	if f.exact != nil {
		return f.exact.parse(token, f.name)
	}
	magnitude, negative := cutSign(token)
	if digits, isHex := cutHexPrefix(magnitude); isHex {
		code, err = f.parseHex(digits)
	} else if f.narrow != 0 && len(token) > maxNarrowLiteral {
		return 0, fmt.Errorf("a decimal %s has at most %d characters, but this one has %d", f.name, maxNarrowLiteral, len(token))
	} else {
		code, err = f.parseDecimal(magnitude)
	}
	switch {
	case errors.Is(err, strconv.ErrRange) && f.noInfinity:
		return 0, fmt.Errorf("%s is too large for the type %s, which ends at %v", quoted(token), f.name, f.narrow.Max())
	case errors.Is(err, strconv.ErrRange):
		return 0, fmt.Errorf("%s is too large for the type %s, whose infinity is written 0x1p+%d", quoted(token), f.name, f.bias()+1)
	case err != nil:
		return 0, notAFloat(token)
	case negative:
		code |= f.signBit()
	}
	return code, nil
}

func notAFloat(token string) error {
	return fmt.Errorf("expected a float, such as 1.5, 2e-3 or 0x1.8p+0, but found %s", quoted(token))
}

func (f *floatFormat) parseDecimal(text string) (uint64, error) {
	if text == "" || text[0] != '.' && !isDigit(text[0]) || strings.Contains(text, "_") {
		return 0, strconv.ErrSyntax // Go would read "inf" and "nan"
	}
	if f == &formatF32 {
		value, err := strconv.ParseFloat(text, 32)
		return uint64(math.Float32bits(float32(value))), err
	}
	value, err := strconv.ParseFloat(text, 64)
	if f == &formatF64 || err != nil {
		return math.Float64bits(value), err
	}

	// The range is that of spirv-as, which goes by way of a float32 and truncates.
	single := float32(value)
	if f.noInfinity && single > f.narrow.Max() || !f.noInfinity && float64(single) >= math.Ldexp(2, f.bias()) {
		return 0, strconv.ErrRange
	}
	round := func(x float64) uint64 { return uint64(f.narrow.Round(x, minifloat.NearestEven|minifloat.Saturate)) }
	below, above := round(math.Nextafter(value, 0)), round(math.Nextafter(value, math.Inf(1)))
	if below == above {
		return below, nil
	}
	// The float64 is a tie or next to one, so the digits that it lost may decide.
	tie := (float64(f.narrow.Float32(uint32(below))) + float64(f.narrow.Float32(uint32(above)))) / 2
	exact, ok := new(big.Rat).SetString(text)
	if !ok {
		return 0, strconv.ErrSyntax
	}
	return [...]uint64{below, round(tie), above}[1+exact.Cmp(new(big.Rat).SetFloat64(tie))], nil
}

// parseHex reads what follows 0x. Bits that the format has no room for are dropped.
func (f *floatFormat) parseHex(text string) (uint64, error) {
	digits, exponentText, _ := strings.Cut(text, "p")
	written, err := strconv.ParseInt(exponentText, 10, 32) // clamped if it is out of range
	if errors.Is(err, strconv.ErrSyntax) {
		return 0, err
	}
	whole, fraction, _ := strings.Cut(digits, ".")
	var mantissa uint64
	exponent := written - 4*int64(len(fraction))
	for _, c := range []byte(whole + fraction) {
		digit, err := strconv.ParseUint(string(c), 16, 4)
		switch {
		case err != nil:
			return 0, err
		case mantissa>>60 == 0:
			mantissa = mantissa<<4 | digit
		default:
			exponent += 4
		}
	}
	if mantissa == 0 {
		return 0, nil
	}

	zeros := bits.LeadingZeros64(mantissa)
	mantissa <<= zeros
	switch exponent += int64(63 - zeros + f.bias()); {
	case exponent <= 0:
		return mantissa >> (int64(64-f.fraction) - exponent), nil
	case exponent <= int64(f.topExponent()):
		return uint64(exponent)<<f.fraction | mantissa<<1>>(64-f.fraction), nil
	case f.noInfinity:
		return 0, strconv.ErrRange
	}
	return uint64(f.topExponent()) << f.fraction, nil
}
