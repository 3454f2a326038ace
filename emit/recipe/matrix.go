package recipe

import (
	"fmt"
	"math"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/tensor"
)

// A Matrix is what Multiply takes and returns.
type Matrix = tensor.Matrix

// NewMatrix is [tensor.NewMatrix].
func NewMatrix(t dtype.Type, rows, columns int, values []float32) (Matrix, error) {
	return tensor.NewMatrix(t, rows, columns, values)
}

// Quantize is [tensor.Quantize].
func Quantize(t dtype.Type, rows, columns int, values []float32) (m Matrix, scale float32, err error) {
	return tensor.Quantize(t, rows, columns, values)
}

func checkOperand(name string, m Matrix, t dtype.Type, rows, columns, blockRows int) error {
	if m.Type != t || m.Rows != rows || m.Columns != columns {
		return fmt.Errorf("%s is %dx%d of %v; it must be %dx%d of %v", name, m.Rows, m.Columns, m.Type, rows, columns, t)
	}
	if max(m.BlockRows, 1) != blockRows {
		return fmt.Errorf("%d rows of %s share their scale factors; it must be %d, as NewMatrix gives 1 and tensor.NewBlockMatrix 128", max(m.BlockRows, 1), name, blockRows)
	}
	if err := m.Validate(); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// checkInt4Range refuses int4 weights that would overflow when a kernel widens them to the type of A.
func checkInt4Range(name string, m Matrix, wide dtype.Type) error {
	if m.Type != dtype.Int4 {
		return nil
	}
	const greatestCode, factorLimit = 8, 0x1p122
	groups, most := m.Type.Scales(m.Columns), float64(wide.Format().Max())
	for i, factor := range m.Factors().Values() {
		size := math.Abs(float64(factor))
		if size*greatestCode <= most && size < factorLimit {
			continue
		}
		row, first := i/groups, i%groups*m.Type.ScaleBlock()
		for column := first; column < min(first+m.Type.ScaleBlock(), m.Columns); column++ {
			if weight := m.At(row, column); math.Abs(weight) > most || size >= factorLimit {
				return fmt.Errorf("%s has %g at row %d and column %d, with a scale factor of %g; with activations of %v a weight may be %g, and a factor must be below 2^122. Move a power of two into α",
					name, weight, row, column, factor, wide, most)
			}
		}
	}
	return nil
}
