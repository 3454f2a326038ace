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
	// Scales has Type.Scales(Columns) scale factors for each row, or for each BlockRows rows.
	Scales []byte
	// BlockRows is how many rows share their scale factors. A 0 stands for 1.
	BlockRows int
}

// scaleRow returns which row of scale factors a row has.
func (m Matrix) scaleRow(row int) int { return row / max(m.BlockRows, 1) }

func (m Matrix) scaleRows() int { return m.scaleRow(m.Rows + max(m.BlockRows, 1) - 1) }

// scaleBytes returns the length of a row of scale factors.
func (m Matrix) scaleBytes() int { return m.Type.Scale().Bytes(m.Type.Scales(m.Columns)) }

// Validate says how the fields disagree, if they do.
func (m Matrix) Validate() error {
	l := Dense(m.Type, m.Rows, m.Columns)
	if l.Err() != nil {
		return l.Err()
	}
	if data, scales := m.Rows*m.Type.Bytes(m.Columns), m.scaleRows()*m.scaleBytes(); len(m.Data) != data || len(m.Scales) != scales {
		return fmt.Errorf("%v has %d bytes and %d of scale factors; it must have %d and %d", l, len(m.Data), len(m.Scales), data, scales)
	}
	return nil
}

// Elements returns the matrix without its scale factors.
func (m Matrix) Elements() Host { return Dense(m.Type, m.Rows, m.Columns).Over(m.Data) }

// Factors returns the scale factors, a row of them for each block of rows. It is not set for a type that has none.
func (m Matrix) Factors() Host {
	if m.Type.ScaleBlock() == 0 {
		return Host{}
	}
	return Dense(m.Type.Scale(), m.scaleRows(), m.Type.Scales(m.Columns)).Over(m.Scales)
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
	return valueOf(t.Scale(), codeAt(m.Scales, t.Scale().Bits(), m.scaleRow(row)*t.Scales(m.Columns)+column/t.ScaleBlock()))
}

// Values returns all the elements, row by row. What an f32 cannot hold, such as an integer above 2²⁴, is rounded; At gives it exactly.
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
	resize := func(src []byte, srcWidth, rows, width int) []byte {
		dst := make([]byte, rows*width)
		for i := 0; i < rows && (i+1)*srcWidth <= len(src); i++ {
			copy(dst[i*width:][:width], src[i*srcWidth:][:srcWidth])
		}
		return dst
	}
	next := Matrix{Type: m.Type, Rows: rows, Columns: columns, BlockRows: m.BlockRows}
	next.Data = resize(m.Data, m.Type.Bytes(m.Columns), rows, m.Type.Bytes(columns))
	next.Scales = resize(m.Scales, m.scaleBytes(), next.scaleRows(), next.scaleBytes())
	return next
}
