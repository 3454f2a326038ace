package recipe

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/minifloat"
)

// maxElements bounds each matrix, so that kernels may count elements in 32 bits.
const maxElements = math.MaxInt32

// A Matrix is a row-major matrix in the host's memory.
type Matrix struct {
	Type          dtype.Type
	Rows, Columns int
	// Data has Type.Bytes(Columns) bytes for each row. FP4 elements are two to a byte, low half first.
	Data []byte
	// Scales has Type.Scales(Columns) scale factors for each row.
	Scales []byte
}

// NewMatrix rounds row-major values to a type. What is too large becomes the type's largest value.
// Each block of an FP4 type gets the scale factor that suits its largest element.
func NewMatrix(t dtype.Type, rows, columns int, values []float32) (Matrix, error) {
	return newMatrix(t, rows, columns, values, 1)
}

// Quantize is NewMatrix after one scale for the whole tensor, chosen so that the values span the range of
// an 8-bit type or of NVFP4. The values are about scale times the matrix, so a GEMM's α is the
// product of its operands' scales. For the other types, scale is 1.
func Quantize(t dtype.Type, rows, columns int, values []float32) (m Matrix, scale float32, err error) {
	switch t {
	case dtype.I8:
		scale = largest(values) / math.MaxInt8
	case dtype.E4M3, dtype.E5M2:
		scale = largest(values) / t.Format().Max()
	case dtype.NVFP4:
		scale = largest(values) / (t.Format().Max() * t.Scale().Format().Max())
	}
	if scale == 0 {
		scale = 1
	}
	m, err = newMatrix(t, rows, columns, values, scale)
	return m, scale, err
}

func newMatrix(t dtype.Type, rows, columns int, values []float32, scale float32) (Matrix, error) {
	if err := checkShape(t, rows, columns); err != nil {
		return Matrix{}, err
	}
	if len(values) != rows*columns {
		return Matrix{}, fmt.Errorf("a %dx%d matrix needs %d values, not %d", rows, columns, rows*columns, len(values))
	}
	return buildMatrix(t, rows, columns, func(i int, row []float32) {
		for j, v := range values[i*columns:][:columns] {
			row[j] = v / scale
		}
	}), nil
}

// buildMatrix rounds the rows that fill gives it, one at a time.
func buildMatrix(t dtype.Type, rows, columns int, fill func(i int, row []float32)) Matrix {
	m := Matrix{t, rows, columns, make([]byte, 0, rows*t.Bytes(columns)), make([]byte, 0, rows*t.Scales(columns))}
	row := make([]float32, columns)
	for i := range rows {
		fill(i, row)
		if t.ScaleBlock() > 0 {
			m.Scales = scaleBlocks(m.Scales, t, row)
		}
		m.Data = appendRounded(m.Data, t, row)
	}
	return m
}

// scaleBlocks divides each block of a row by a scale factor, which it appends to dst.
func scaleBlocks(dst []byte, t dtype.Type, row []float32) []byte {
	mode := minifloat.NearestEven
	if t == dtype.MXFP4 {
		// The nearest power of two could clip the largest element by a third.
		mode = minifloat.Up
	}
	for block := range slices.Chunk(row, t.ScaleBlock()) {
		code := t.Scale().Format().Round(float64(largest(block))/float64(t.Format().Max()), mode|minifloat.Saturate)
		dst = append(dst, byte(code))
		if factor := t.Scale().Format().Float32(code); factor != 0 {
			for j := range block {
				block[j] /= factor
			}
		}
	}
	return dst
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

func appendRounded(dst []byte, t dtype.Type, row []float32) []byte {
	if !t.IsInteger() {
		return t.Format().Pack(dst, row, minifloat.NearestEven|minifloat.Saturate)
	}
	limit := float64(uint32(1) << (t.Bits() - 1))
	for _, v := range row {
		var n int32
		if !math.IsNaN(float64(v)) {
			n = int32(min(max(math.RoundToEven(float64(v)), -limit), limit-1))
		}
		if t == dtype.I8 {
			dst = append(dst, byte(n))
		} else {
			dst = binary.LittleEndian.AppendUint32(dst, uint32(n))
		}
	}
	return dst
}

func checkShape(t dtype.Type, rows, columns int) error {
	if !t.Valid() {
		return fmt.Errorf("%v is not a type", t)
	}
	if rows < 1 || columns < 1 || rows > maxElements/columns {
		return fmt.Errorf("a matrix is %dx%d; it must have 1 to %d elements", rows, columns, maxElements)
	}
	return nil
}

func (m Matrix) check(name string, t dtype.Type, rows, columns int) error {
	if m.Type != t || m.Rows != rows || m.Columns != columns {
		return fmt.Errorf("%s is %dx%d of %v; it must be %dx%d of %v", name, m.Rows, m.Columns, m.Type, rows, columns, t)
	}
	if data, scales := rows*t.Bytes(columns), rows*t.Scales(columns); len(m.Data) != data || len(m.Scales) != scales {
		return fmt.Errorf("%s has %d bytes and %d scale factors; it must have %d and %d", name, len(m.Data), len(m.Scales), data, scales)
	}
	return nil
}

// At returns one element, exactly.
func (m Matrix) At(row, column int) float64 {
	t, bits := m.Type, m.Type.Bits()
	data := m.row(row)[column*bits/8:]
	var code uint32
	for i := range ceilDiv(bits, 8) {
		code |= uint32(data[i]) << (8 * i)
	}
	switch {
	case m.Type.IsInteger():
		return float64(int32(code<<(32-bits)) >> (32 - bits))
	case t.ScaleBlock() > 0:
		factor := m.Scales[row*m.Type.Scales(m.Columns)+column/t.ScaleBlock()]
		return float64(t.Format().Float32(code>>(column%2*4))) * float64(t.Scale().Format().Float32(uint32(factor)))
	}
	return float64(t.Format().Float32(code))
}

// Values returns all the elements, row by row. Integers above 2^24 are rounded; At gives them exactly.
func (m Matrix) Values() []float32 { return m.appendRows(nil, 0, m.Rows) }

func (m Matrix) appendRows(dst []float32, from, to int) []float32 {
	t := m.Type
	// An odd row of FP4 unpacks to one value more, for a moment.
	dst = slices.Grow(dst, (to-from)*m.Columns+1)
	for i := from; i < to; i++ {
		start := len(dst)
		if m.Type.IsInteger() {
			for j := range m.Columns {
				dst = append(dst, float32(m.At(i, j)))
			}
			continue
		}
		dst = t.Format().Unpack(dst, m.row(i))[:start+m.Columns]
		scales := m.Type.Scales(m.Columns)
		for b, code := range m.Scales[i*scales:][:scales] {
			factor := t.Scale().Format().Float32(uint32(code))
			for j := start + b*t.ScaleBlock(); j < min(start+(b+1)*t.ScaleBlock(), len(dst)); j++ {
				dst[j] *= factor
			}
		}
	}
	return dst
}

func (m Matrix) row(i int) []byte {
	width := m.Type.Bytes(m.Columns)
	return m.Data[i*width:][:width]
}

// resized returns the matrix cut, or padded with zeros, to another shape.
func (m Matrix) resized(rows, columns int) Matrix {
	if rows == m.Rows && columns == m.Columns {
		return m
	}
	t := m.Type
	resize := func(src []byte, srcWidth, width int) []byte {
		dst := make([]byte, rows*width)
		for i := range min(rows, m.Rows) {
			copy(dst[i*width:][:width], src[i*srcWidth:][:srcWidth])
		}
		return dst
	}
	return Matrix{t, rows, columns, resize(m.Data, t.Bytes(m.Columns), t.Bytes(columns)), resize(m.Scales, t.Scales(m.Columns), t.Scales(columns))}
}
