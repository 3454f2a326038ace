package tensor

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/minifloat"
)

// codeAt returns the bits of the element with that number.
func codeAt(data []byte, bits, i int) uint64 {
	if bits == 4 {
		return uint64(data[i/2] >> (i % 2 * 4) & 15)
	}
	var word [8]byte
	copy(word[:], data[i*bits/8:][:bits/8])
	return binary.LittleEndian.Uint64(word[:])
}

func setCode(data []byte, bits, i int, code uint64) {
	if bits == 4 {
		data[i/2] = data[i/2]&^(15<<(i%2*4)) | byte(code&15)<<(i%2*4)
		return
	}
	var word [8]byte
	binary.LittleEndian.PutUint64(word[:], code)
	copy(data[i*bits/8:][:bits/8], word[:])
}

func valueOf(t dtype.Type, code uint64) float64 {
	switch unused := 64 - t.Bits(); {
	case t.IsSigned():
		return float64(int64(code<<unused) >> unused)
	case t.IsInteger():
		return float64(code)
	case t == dtype.F64:
		return math.Float64frombits(code)
	}
	return float64(t.Format().Float32(uint32(code)))
}

// appendValues appends the first n elements of data.
func appendValues(dst []float32, t dtype.Type, data []byte, n int) []float32 {
	if format := t.Format(); format != 0 {
		return format.Unpack(dst, data[:t.Bytes(n)])[:len(dst)+n]
	}
	for i := range n {
		dst = append(dst, float32(valueOf(t, codeAt(data, t.Bits(), i))))
	}
	return dst
}

// appendRounded appends a row of values that fit the type.
func appendRounded(dst []byte, t dtype.Type, row []float32) []byte {
	if format := t.Format(); format != 0 {
		return format.Pack(dst, row, minifloat.NearestEven)
	}
	start := len(dst)
	dst = append(dst, make([]byte, t.Bytes(len(row)))...)
	for i, v := range row {
		code := math.Float64bits(float64(v))
		if whole := math.RoundToEven(float64(v)); t.IsSigned() {
			code = uint64(int64(whole))
		} else if t.IsInteger() {
			code = uint64(whole)
		}
		setCode(dst[start:], t.Bits(), i, code)
	}
	return dst
}

// rangeOf returns the least and the greatest finite value of a type.
func rangeOf(t dtype.Type) (least, most float64) {
	switch {
	case t.ScaleBlock() > 0:
		// An element times its factor must be an f32, also once it is rounded up.
		most = min(reach(t.Element())*reach(t.Scale()), 0x1.8p127)
		return -most, most
	case t.IsSigned():
		return -math.Ldexp(1, t.Bits()-1), math.Ceil(math.Nextafter(math.Ldexp(1, t.Bits()-1), 0) - 1)
	case t.IsInteger():
		return 0, math.Ceil(math.Nextafter(math.Ldexp(1, t.Bits()), 0) - 1)
	case t == dtype.F64:
		return -math.MaxFloat64, math.MaxFloat64
	case t == dtype.UE8M0:
		return float64(t.Format().Float32(0)), float64(t.Format().Max())
	case t == dtype.UE4M3:
		return 0, float64(t.Format().Max())
	}
	return -float64(t.Format().Max()), float64(t.Format().Max())
}

// firstUnfit returns the index of the first value that rounding to a type would turn into something else, or -1.
func firstUnfit(t dtype.Type, row []float32) int {
	least, most := rangeOf(t)
	for i, v := range row {
		if x := float64(v); !(x >= least && x <= most) && !fitsOutside(t, x, least, most) {
			return i
		}
	}
	return -1
}

// fitsOutside reports whether a value outside a type's range is an infinity or NaN that it has, or rounds into the range.
func fitsOutside(t dtype.Type, x, least, most float64) bool {
	format := t.Format()
	if t.ScaleBlock() > 0 {
		// An element of FP8 keeps a NaN, and the others have none.
		return math.Abs(x) <= 1.125*most && t == dtype.NVFP4 || math.IsNaN(x) && t.Element() == dtype.E4M3
	}
	if format == 0 {
		return t == dtype.F64 || math.RoundToEven(x) >= least && math.RoundToEven(x) <= most
	}
	if kept := float64(format.Float32(format.FromFloat64(x))); math.IsNaN(x) || math.IsInf(x, 0) {
		return kept == x || math.IsNaN(x) && math.IsNaN(kept)
	}
	// Halving keeps the digits, and leaves room above: so this rounds as if the type went on.
	half := float64(format.Float32(format.FromFloat64(x / 2)))
	return 2*half <= most && 2*half >= least && (least < 0 || x > most)
}

func unfit(t dtype.Type, index []int, value float32) error {
	least, most := rangeOf(t)
	if math.IsNaN(float64(value)) || math.IsInf(float64(value), 0) {
		return fmt.Errorf("element %v is %v, which %v cannot hold", index, value, t)
	}
	return fmt.Errorf("element %v is %v; %v holds %.9g to %.9g", index, value, t, least, most)
}
