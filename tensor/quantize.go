package tensor

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/minifloat"
)

// NewMatrix rounds row-major values to a type. Each block of a type with scale factors gets the scale factor that suits its largest element.
// Infinities and NaNs stay where the type has them. A value that it cannot hold is an error that names the element.
func NewMatrix(t dtype.Type, rows, columns int, values []float32) (Matrix, error) {
	return newMatrix(t, rows, columns, 0, values, 1)
}

// NewBlockMatrix is NewMatrix with one scale factor for each square block, as the B of an E4M3Block GEMM has: 128 rows by 128 columns.
func NewBlockMatrix(t dtype.Type, rows, columns int, values []float32) (Matrix, error) {
	return newMatrix(t, rows, columns, t.ScaleBlock(), values, 1)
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
	m, err = newMatrix(t, rows, columns, 0, values, scale)
	return m, scale, err
}

// reach returns a type's greatest value.
func reach(t dtype.Type) float64 {
	_, most := rangeOf(t)
	return most
}

func newMatrix(t dtype.Type, rows, columns, blockRows int, values []float32, scale float32) (Matrix, error) {
	l := Dense(t, rows, columns)
	if l.Err() != nil {
		return Matrix{}, l.Err()
	}
	if len(values) != l.Count() {
		return Matrix{}, fmt.Errorf("a %dx%d matrix needs %d values, not %d", rows, columns, l.Count(), len(values))
	}
	return Generate(t, rows, columns, blockRows, func(i int, row []float32) {
		for j, v := range values[i*columns:][:columns] {
			row[j] = v / scale
		}
	})
}

// Generate is NewMatrix for values that fill writes one row at a time, so that they are never all in memory.
// So many rows share their scale factors; 0 stands for 1.
func Generate(t dtype.Type, rows, columns, blockRows int, fill func(i int, row []float32)) (Matrix, error) {
	l := Dense(t, rows, columns)
	if l.Err() != nil {
		return Matrix{}, l.Err()
	}
	if l.Bytes() > maxHostBytes {
		return Matrix{}, fmt.Errorf("%v takes %d bytes; a matrix may have %d", l, l.Bytes(), maxHostBytes)
	}
	m := Matrix{Type: t, Rows: rows, Columns: columns, Data: make([]byte, 0, l.Bytes()), BlockRows: blockRows}
	if l.Count() == 0 {
		return m, nil
	}
	band := make([][]float32, min(max(blockRows, 1), rows))
	for i := range band {
		band[i] = make([]float32, columns)
	}
	for top := 0; top < rows; top += len(band) {
		band := band[:min(len(band), rows-top)]
		for i, row := range band {
			fill(top+i, row)
			if bad := firstUnfit(t, row); bad >= 0 {
				return Matrix{}, unfit(t, []int{top + i, bad}, row[bad])
			}
		}
		for start := 0; t.ScaleBlock() > 0 && start < columns; start += t.ScaleBlock() {
			m.Scales = scaleBlock(m.Scales, t, band, start, min(start+t.ScaleBlock(), columns))
		}
		for _, row := range band {
			m.Data = appendRounded(m.Data, t, row)
		}
	}
	return m, nil
}

// scaleBlock divides some columns of a band of rows by a scale factor, which it appends to dst.
func scaleBlock(dst []byte, t dtype.Type, band [][]float32, from, to int) []byte {
	var top float32
	for _, row := range band {
		top = max(top, largest(row[from:to]))
	}
	format, most, mode := t.Scale().Format(), float32(reach(t.Element())), minifloat.Up
	if t == dtype.NVFP4 {
		// Its factors are fine enough that clipping a little loses less than rounding up.
		mode = minifloat.NearestEven
	}
	code := format.Round(float64(top)/float64(most), mode|minifloat.Saturate)
	if factor := format.Float32(code); factor != 0 {
		for _, row := range band {
			for j := from; j < to; j++ {
				row[j] = min(max(row[j]/factor, -most), most)
			}
		}
	}
	return binary.LittleEndian.AppendUint32(dst, code)[:len(dst)+t.Scale().Bytes(1)]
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
