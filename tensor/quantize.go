package tensor

import (
	"fmt"
	"math"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/minifloat"
)

// NewMatrix rounds row-major values to a type. Each block of an FP4 type gets the scale factor that suits its largest element.
// Infinities and NaNs stay where the type has them. A value that it cannot hold is an error that names the element.
func NewMatrix(t dtype.Type, rows, columns int, values []float32) (Matrix, error) {
	return newMatrix(t, rows, columns, values, 1)
}

// Quantize is NewMatrix after one scale for the whole tensor, chosen so that the finite values span the range of
// an 8-bit type or of NVFP4. The values are about scale times the matrix, so a GEMM's α is the
// product of its operands' scales. For the other types, scale is 1.
func Quantize(t dtype.Type, rows, columns int, values []float32) (m Matrix, scale float32, err error) {
	const leastNormal = 0x1p-126
	scale = 1
	if top := largest(values); top > 0 && (t == dtype.I8 || t == dtype.E4M3 || t == dtype.E5M2 || t == dtype.NVFP4) {
		// A denormal scale would have too few digits to bring the largest value into range.
		scale = max(top/float32(reach(t)), leastNormal)
	}
	m, err = newMatrix(t, rows, columns, values, scale)
	return m, scale, err
}

// reach returns a type's greatest value, with its greatest scale factor.
func reach(t dtype.Type) float64 {
	_, most := rangeOf(t)
	if t.ScaleBlock() > 0 {
		most *= reach(t.Scale())
	}
	return most
}

func newMatrix(t dtype.Type, rows, columns int, values []float32, scale float32) (Matrix, error) {
	l := Dense(t, rows, columns)
	if l.Err() != nil {
		return Matrix{}, l.Err()
	}
	if len(values) != l.Count() {
		return Matrix{}, fmt.Errorf("a %dx%d matrix needs %d values, not %d", rows, columns, l.Count(), len(values))
	}
	return Generate(t, rows, columns, func(i int, row []float32) {
		for j, v := range values[i*columns:][:columns] {
			row[j] = v / scale
		}
	})
}

// Generate is NewMatrix for values that fill writes one row at a time, so that they are never all in memory.
func Generate(t dtype.Type, rows, columns int, fill func(i int, row []float32)) (Matrix, error) {
	l := Dense(t, rows, columns)
	if l.Err() != nil {
		return Matrix{}, l.Err()
	}
	if l.Bytes() > maxHostBytes {
		return Matrix{}, fmt.Errorf("%v takes %d bytes; a matrix may have %d", l, l.Bytes(), maxHostBytes)
	}
	m := Matrix{t, rows, columns, make([]byte, 0, l.Bytes()), make([]byte, 0, rows*t.Scales(columns))}
	if l.Count() == 0 {
		return m, nil
	}
	row := make([]float32, columns)
	for i := range rows {
		var bad int
		if fill(i, row); t.ScaleBlock() > 0 {
			m.Scales, bad = scaleBlocks(m.Scales, t, row)
		} else {
			bad = firstUnfit(t, row)
		}
		if bad >= 0 {
			return Matrix{}, unfit(t, []int{i, bad}, row[bad])
		}
		m.Data = appendRounded(m.Data, t, row)
	}
	return m, nil
}

// scaleBlocks divides each block of a row by a scale factor, which it appends to dst.
// It stops at the first value that no factor brings into range, and returns its index, or -1.
func scaleBlocks(dst []byte, t dtype.Type, row []float32) (_ []byte, bad int) {
	format, most, mode := t.Scale().Format(), t.Format().Max(), minifloat.NearestEven
	if t == dtype.MXFP4 {
		// The nearest power of two could clip the largest element by a third.
		mode = minifloat.Up
	}
	// A value a little above the greatest still rounds to it, and the product must be an f32.
	limit := min(1.125*reach(t), 0x1.cp127-0x1p104)
	for start := 0; start < len(row); start += t.ScaleBlock() {
		block := row[start:min(start+t.ScaleBlock(), len(row))]
		for j, v := range block {
			if !(math.Abs(float64(v)) <= limit) {
				return dst, start + j
			}
		}
		code := format.Round(float64(largest(block))/float64(most), mode|minifloat.Saturate)
		dst = append(dst, byte(code))
		if factor := format.Float32(code); factor != 0 {
			for j := range block {
				block[j] = min(max(block[j]/factor, -most), most)
			}
		}
	}
	return dst, -1
}

// largest returns the largest finite magnitude. Magnitudes order as their bits do, which needs no branch.
func largest(values []float32) float32 {
	const sign, infinity = 1 << 31, 0xff << 23
	var most uint32
	for _, v := range values {
		bits := math.Float32bits(v) &^ sign
		if bits >= infinity {
			bits = 0
		}
		most = max(most, bits)
	}
	return math.Float32frombits(most)
}
