package recipe

import (
	"fmt"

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
