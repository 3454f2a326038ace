package tensor

import (
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/dtype"
)

// A Matrix is a dense row-major matrix in the host's memory, with its scale factors if its type has any.
type Matrix struct {
	Type          dtype.Type
	Rows, Columns int
	// Data has Type.Bytes(Columns) bytes for each row.
	Data []byte
	// Scales has Type.Scales(Columns) scale factors for each row.
	Scales []byte
}

// Validate says how the fields disagree, if they do.
func (m Matrix) Validate() error {
	l := Dense(m.Type, m.Rows, m.Columns)
	if l.Err() != nil {
		return l.Err()
	}
	if data, scales := m.Rows*m.Type.Bytes(m.Columns), m.Rows*m.Type.Scales(m.Columns); len(m.Data) != data || len(m.Scales) != scales {
		return fmt.Errorf("%v has %d bytes and %d scale factors; it must have %d and %d", l, len(m.Data), len(m.Scales), data, scales)
	}
	return nil
}

// Elements returns the matrix without its scale factors.
func (m Matrix) Elements() Host { return Dense(m.Type, m.Rows, m.Columns).Over(m.Data) }

// Factors returns the scale factors, a row of them for each of the matrix's. It is not set for a type that has none.
func (m Matrix) Factors() Host {
	if m.Type.ScaleBlock() == 0 {
		return Host{}
	}
	return Dense(m.Type.Scale(), m.Rows, m.Type.Scales(m.Columns)).Over(m.Scales)
}

// At returns one element, times its scale factor, exactly.
func (m Matrix) At(row, column int) float64 {
	t := m.Type
	value := valueOf(t, codeAt(m.row(row), t.Bits(), column))
	if t.ScaleBlock() > 0 {
		value *= m.factor(row, column)
	}
	return value
}

func (m Matrix) factor(row, column int) float64 {
	t := m.Type
	return valueOf(t.Scale(), codeAt(m.Scales, t.Scale().Bits(), row*t.Scales(m.Columns)+column/t.ScaleBlock()))
}

// Values returns all the elements, row by row. Integers above 2²⁴ are rounded; At gives them exactly.
func (m Matrix) Values() []float32 { return m.AppendRows(nil, 0, m.Rows) }

// AppendRows appends the Values of the rows from one up to another.
func (m Matrix) AppendRows(dst []float32, from, to int) []float32 {
	block := m.Type.ScaleBlock()
	// An odd row of FP4 unpacks to one value more, for a moment.
	dst = slices.Grow(dst, (to-from)*m.Columns+1)
	for i := from; i < to; i++ {
		dst = appendValues(dst, m.Type, m.row(i), m.Columns)
		row := dst[len(dst)-m.Columns:]
		for start := 0; block > 0 && start < m.Columns; start += block {
			factor := float32(m.factor(i, start))
			for j := start; j < min(start+block, m.Columns); j++ {
				row[j] *= factor
			}
		}
	}
	return dst
}

func (m Matrix) row(i int) []byte {
	width := m.Type.Bytes(m.Columns)
	return m.Data[i*width:][:width]
}

// Resized returns the matrix cut, or padded with zeros, to another shape.
func (m Matrix) Resized(rows, columns int) Matrix {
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
