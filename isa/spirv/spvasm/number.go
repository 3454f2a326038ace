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

// appendDecimal is strconv.AppendUint at a third of the cost, for a listing is mostly ids.
func appendDecimal(out []byte, value uint32) []byte {
	if value >= 1e8 {
		return strconv.AppendUint(out, uint64(value), 10)
	}
	// Halve the number three times over, all parts at once, until each byte holds a digit.
	parts := uint64(value/1e4) | uint64(value%1e4)<<32
	high := parts * 10486 >> 20 & 0x7f_0000007f // each part / 100
	parts = high | (parts-100*high)<<16
	high = parts * 103 >> 10 & 0xf_000f_000f_000f // each part / 10
	parts = high | (parts-10*high)<<8

	zeros := bits.TrailingZeros64(parts|1<<56) / 8
	out = binary.LittleEndian.AppendUint64(out, parts>>(8*zeros)|0x30303030_30303030)
	return out[:len(out)-zeros]
}

func decimalLength(value uint32) int {
	length := 1
	for limit := uint64(10); uint64(value) >= limit; limit *= 10 {
		length++
	}
	return length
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
