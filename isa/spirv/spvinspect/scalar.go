package spvinspect

import (
	"fmt"
	"math"

	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/minifloat"
)

// Scalar is an integer or float type.
type Scalar struct{ spirv.NumberType }

var encodings = map[spirv.FPEncoding]struct {
	width  uint32
	format minifloat.Format // 0 if it has none
}{
	spirv.FPEncodingBFloat16KHR:           {16, minifloat.BF16},
	spirv.FPEncodingFloat8E4M3EXT:         {8, minifloat.E4M3},
	spirv.FPEncodingFloat8E5M2EXT:         {8, minifloat.E5M2},
	spirv.FPEncodingFloat6E2M3EXT:         {6, minifloat.E2M3},
	spirv.FPEncodingFloat6E3M2EXT:         {6, minifloat.E3M2},
	spirv.FPEncodingFloat4E2M1EXT:         {4, minifloat.E2M1},
	spirv.FPEncodingFloat8UnsignedE8M0EXT: {8, minifloat.UE8M0},
	spirv.FPEncodingMXInt8EXT:             {8, 0},
}

// EncodedFloat returns the float type that has an encoding, if its width is known.
func EncodedFloat(encoding spirv.FPEncoding) (s Scalar, known bool) {
	e, known := encodings[encoding]
	return Scalar{spirv.NumberType{Width: e.width, Float: true, Encoding: spirv.Some(uint32(encoding))}}, known
}

func (s Scalar) isMXInt8() bool { return s.Encoding == spirv.Some(uint32(spirv.FPEncodingMXInt8EXT)) }

// String returns the type's short name, such as u8, i32, f32 or bf16.
func (s Scalar) String() string {
	switch format, known := s.Format(); {
	case known && s.Encoding.Present:
		return format.String()
	case s.isMXInt8():
		return "mxint8"
	case s.Float:
		return fmt.Sprint("f", s.Width)
	case s.Signed:
		return fmt.Sprint("i", s.Width)
	}
	return fmt.Sprint("u", s.Width)
}

// Format returns the format of a float of up to 32 bits, if it is known. MXInt8 has none.
func (s Scalar) Format() (format minifloat.Format, known bool) {
	if s.Encoding.Present {
		format = encodings[spirv.FPEncoding(s.Encoding.Value)].format
	} else if s.Float {
		format = map[uint32]minifloat.Format{16: minifloat.F16, 32: minifloat.F32}[s.Width]
	}
	return format, format != 0
}

// Bits returns the literal of a float of up to 32 bits that is nearest to v. It is an error if v
// overflows the type, or is an infinity or a NaN that it lacks; or for E8M0, if v is not exactly a value of it.
func (s Scalar) Bits(v float64) (uint32, error) {
	refuse := func(why string) (uint32, error) {
		return 0, fmt.Errorf("%v is not a value of the type %v, %s", v, s, why)
	}
	if s.isMXInt8() {
		if code, ok := minifloat.MXInt8Code(v); ok {
			return uint32(code), nil
		}
		return refuse("which goes from -2 to 1.984375")
	}
	format, known := s.Format()
	if !known {
		return 0, fmt.Errorf("the encoding of this %v is not known, so its constants must be given as bits", s)
	}
	code := format.FromFloat64(v)
	switch rounded := float64(format.Float32(code)); {
	case rounded == v, math.IsNaN(rounded) && math.IsNaN(v):
	case format == minifloat.UE8M0:
		return refuse("which has the powers of two from 2^-127 to 2^127")
	case !(math.Abs(rounded) <= float64(format.Max()) && math.Abs(v) < overflowsAt(format)):
		return refuse(fmt.Sprint("whose largest is ", format.Max()))
	}
	return code, nil
}

// overflowsAt bounds what rounds to a format's largest value. FP4 and FP6 give that value for all above it too.
func overflowsAt(format minifloat.Format) float64 {
	largest := float64(format.Max())
	halfStep := (largest - float64(format.Float32(format.FromFloat64(largest)-1))) / 2
	return largest + halfStep
}
