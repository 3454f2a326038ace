package spvasm

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"

	"github.com/gpuisa/gpuisa/isa/spirv"
)

// The types of the literals that no operand gives a type.
var (
	uint16Type  = spirv.NumberType{Width: 16}
	uint32Type  = spirv.NumberType{Width: 32}
	int32Type   = spirv.NumberType{Width: 32, Signed: true}
	float32Type = spirv.NumberType{Width: 32, Float: true}
)

// hasLiterals reports whether the text has a way to write the numbers of a type.
func hasLiterals(t spirv.NumberType) bool {
	if !t.Float {
		return t.Width <= 64
	}
	format := floatFormatOf(t)
	return format != nil && format.width() == int(t.Width)
}

// appendNumber appends a literal of a type that has them.
func appendNumber(out []byte, t spirv.NumberType, words []uint32) []byte {
	value := uint64(words[0])
	if t.Width > 32 {
		value |= uint64(words[1]) << 32
	}
	switch {
	case t.Float:
		return floatFormatOf(t).append(out, value)
	case !t.Signed:
		return strconv.AppendUint(out, value, 10)
	case t.Width <= 32:
		return strconv.AppendInt(out, int64(int32(value)), 10)
	}
	return strconv.AppendInt(out, int64(value), 10)
}

// shortDecimals is above the numbers that fit in eight bytes after a space and a %.
const shortDecimals = 1e6

// triples holds the three digits of each number below 1,000 as bytes, the first lowest.
var triples = func() (table [1024]uint32) {
	for n := range uint32(1000) {
		table[n] = n/100 | n/10%10<<8 | n%10<<16
	}
	return table
}()

// decimalDigits returns the characters of a short decimal, the first in the low byte, and how many they are.
// It has no loop and no branch, for a listing is mostly ids.
func decimalDigits(value uint32) (digits uint64, length int) {
	high := value / 1000
	digits = uint64(triples[high&1023]) | uint64(triples[(value-1000*high)&1023])<<24
	zeros := bits.TrailingZeros64(digits|1<<40) & 56
	return (digits | 0x303030_303030) >> zeros, 6 - zeros>>3
}

func appendDecimal(out []byte, value uint32) []byte {
	if value >= shortDecimals {
		return strconv.AppendUint(out, uint64(value), 10)
	}
	digits, length := decimalDigits(value)
	return binary.LittleEndian.AppendUint64(out, digits)[:len(out)+length]
}

// plainDecimal reads a 32-bit number that is written as appendDecimal would write it.
func plainDecimal[S string | []byte](text S) (uint32, bool) {
	if len(text) == 0 || len(text) > 10 || text[0] == '0' && len(text) > 1 {
		return 0, false
	}
	var value uint64
	for i := range len(text) {
		digit := text[i] - '0'
		if digit > 9 {
			return 0, false
		}
		value = value*10 + uint64(digit)
	}
	return uint32(value), value <= math.MaxUint32
}

// parseNumber returns the bits of a literal; those of a signed integer are sign-extended.
func parseNumber(token string, t spirv.NumberType) (uint64, error) {
	switch {
	case !hasLiterals(t):
		return 0, fmt.Errorf("this type of %d bits has no literals; write its words as immediates, such as !0x3f", t.Width)
	case t.Float:
		return floatFormatOf(t).parse(token)
	}
	return parseInteger(token, t)
}

// parseInteger reads an integer as C writes it. A hexadecimal one with no sign may set the sign bit.
func parseInteger(token string, t spirv.NumberType) (uint64, error) {
	digits, negative := cutSign(token)
	hex, isHex := cutHexPrefix(digits)
	setsSign := isHex && len(digits) == len(token)
	base := 10
	if isHex {
		digits, base = hex, 16
	} else if strings.HasPrefix(digits, "0") {
		base = 8
	}
	value, err := strconv.ParseUint(digits, base, 64)
	if errors.Is(err, strconv.ErrSyntax) {
		return 0, fmt.Errorf("expected an integer, such as 42 or 0x2a, but found %s", quoted(token))
	}

	unused := 64 - t.Width
	least, most := int64(0), uint64(math.MaxUint64)>>unused
	if t.Signed {
		most >>= 1
		least = ^int64(most)
	}
	switch {
	case err != nil:
	case negative && t.Signed && value <= most+1:
		return -value, nil
	case !negative && value <= most:
		return value, nil
	case setsSign && value <= math.MaxUint64>>unused:
		return uint64(int64(value<<unused) >> unused), nil
	}
	return 0, fmt.Errorf("%s does not fit this %d-bit integer, which is from %d to %d", quoted(token), t.Width, least, most)
}

func cutSign(token string) (rest string, negative bool) {
	if token != "" && (token[0] == '-' || token[0] == '+') {
		return token[1:], token[0] == '-'
	}
	return token, false
}

func cutHexPrefix(token string) (rest string, found bool) {
	if len(token) >= 2 && token[0] == '0' && token[1]|0x20 == 'x' {
		return token[2:], true
	}
	return token, false
}
