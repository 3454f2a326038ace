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

const digitPairs = "0001020304050607080910111213141516171819202122232425262728293031323334353637383940414243444546474849" +
	"5051525354555657585960616263646566676869707172737475767778798081828384858687888990919293949596979899  " // load32 reads past the last

// appendDecimal is strconv.AppendUint with no loop and no copy, for a listing is mostly ids.
func appendDecimal(out []byte, value uint32) []byte {
	if value >= 1e6 {
		return strconv.AppendUint(out, uint64(value), 10)
	}
	pair := func(n uint32) uint64 { return uint64(load32(digitPairs[2*n:]) & 0xffff) }
	high, middle := value/1e4, value/100
	digits := pair(high) | pair(middle-100*high)<<16 | pair(value-100*middle)<<32
	length := decimalLength(value)
	return binary.LittleEndian.AppendUint64(out, digits>>(8*(6-length)&63))[:len(out)+length]
}

var powersOfTen = [16]uint32{0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}

func decimalLength(value uint32) int {
	length := bits.Len32(value) * 1233 >> 12 // times log10(2): right, or one too few
	if value >= powersOfTen[length&15] {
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
