package spvasm

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/gpuisa/gpuisa/minifloat"
)

// An exactFormat is a type of 8 bits whose literals are never rounded: each must be one of its values.
type exactFormat struct {
	value  func(code uint8) float64
	values string // for an error
}

var (
	// Its NaN is written as the next power of two, as the other formats' are.
	exactE8M0 = exactFormat{
		func(code uint8) float64 { return math.Ldexp(1, int(code)-127) },
		"the powers of two from 0x1p-127 to 0x1p+127",
	}
	exactMXInt8 = exactFormat{
		minifloat.MXInt8Value,
		"the multiples of 1/64 from -2 to 1.984375",
	}
)

func (f *exactFormat) append(out []byte, code uint8) []byte {
	hexadecimal := formatF64
	hexadecimal.digits = 0
	return hexadecimal.append(out, math.Float64bits(f.value(code)))
}

func (f *exactFormat) parse(token, name string) (uint64, error) {
	magnitude, _ := cutSign(token)
	value, err := strconv.ParseFloat(token, 64)
	if errors.Is(err, strconv.ErrSyntax) || magnitude[0] != '.' && !isDigit(magnitude[0]) || strings.Contains(token, "_") {
		return 0, notAFloat(token)
	}
	for code := range 256 {
		if f.value(uint8(code)) == value {
			return uint64(code), nil
		}
	}
	return 0, fmt.Errorf("%s is not a value of the type %s, which has %s", quoted(token), name, f.values)
}
