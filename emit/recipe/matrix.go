package recipe

import (
	"fmt"
	"math"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/tensor"
)

// maxElements bounds each matrix, so that kernels may count elements in 32 bits.
const maxElements = math.MaxInt32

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

func checkShape(t dtype.Type, rows, columns int) error {
	if !t.Valid() {
		return fmt.Errorf("%v is not a type", t)
	}
	if rows < 1 || columns < 1 || rows > maxElements/columns {
		return fmt.Errorf("a matrix is %dx%d; it must have 1 to %d elements", rows, columns, maxElements)
	}
	return nil
}

func checkMatrix(name string, m Matrix, t dtype.Type, rows, columns int) error {
	if m.Type != t || m.Rows != rows || m.Columns != columns {
		return fmt.Errorf("%s is %dx%d of %v; it must be %dx%d of %v", name, m.Rows, m.Columns, m.Type, rows, columns, t)
	}
	if err := m.Validate(); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}
