package tune

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/check"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/tensor"
)

// A Shape is all of a GEMM's problem that its speed depends on, but the types.
type Shape struct {
	contract.Size
	Form contract.Form
	// Batch is the number of products, or for a Grouped form of groups, which share the M rows evenly. A 0 stands for 1.
	Batch int
}

// String returns a text such as 16x4096x4096, or "8 of 16x4096x4096".
func (s Shape) String() string {
	switch {
	case s.Form.Grouped:
		return fmt.Sprintf("%v in %d groups", s.Size, s.matrices())
	case s.Batch > 1:
		return fmt.Sprintf("%d of %v", s.Batch, s.Size)
	}
	return s.Size.String()
}

// Operations returns the number of multiplications and additions in the whole batch.
func (s Shape) Operations() float64 { return contract.Size{M: s.rows(), N: s.N, K: s.K}.Operations() }

// Rate returns the rate of a GEMM of some type that takes so long.
func (s Shape) Rate(in dtype.Type, took time.Duration) Rate {
	if in.IsInteger() {
		return Rate{took, s.Operations(), "OP"}
	}
	return Rate{took, s.Operations(), "FLOP"}
}

// matrices returns how many B has.
func (s Shape) matrices() int { return max(s.Batch, 1) }

// rows returns how many A and D have in all.
func (s Shape) rows() int {
	if s.Form.Grouped {
		return s.M
	}
	return s.M * s.matrices()
}

// firstRow returns the first row of A and D that goes with a matrix of B.
func (s Shape) firstRow(matrix int) int { return s.rows() * matrix / s.matrices() }

// Validate says why no workload has this shape, if none has.
func (s Shape) Validate() error {
	if min(s.M, s.N, s.K) < 1 || s.Batch < 0 {
		return fmt.Errorf("cannot time a GEMM of %v with a batch of %d; it is empty", s.Size, s.Batch)
	}
	rows, columns, k := float64(s.M), float64(s.N), float64(s.K)
	if !s.Form.Grouped {
		rows *= float64(s.matrices())
	}
	if max(rows*k, rows*columns, float64(s.matrices())*columns*k) > contract.MaxElements {
		return fmt.Errorf("cannot time a GEMM of %v; each operand may have %d elements", s, contract.MaxElements)
	}
	return nil
}

// A Workload is random operands for a GEMM with no C and an α of 1. Their rows repeat with prime periods, which no tile shares.
// So even the largest are made at the speed of a copy, and a small reference checks every element of the result.
type Workload struct {
	Types contract.Types
	Shape Shape
	// A has the rows of the whole batch. B has a matrix for each product or group.
	A tensor.Matrix
	B []tensor.Matrix

	// reference is the product of one period of A, of so many rows, and one of B, of so many columns.
	reference     check.Product
	rows, columns int
}

// NewWorkload makes the operands, which are the same each time.
func NewWorkload(ctx context.Context, t contract.Types, s Shape) (*Workload, error) {
	if err := s.Validate(); err != nil {
		return nil, err
	} else if t.Halves {
		return nil, errors.New("a workload has no reference for an epilogue that halves the columns")
	}
	w := &Workload{Types: t, Shape: s, rows: min(61, max(s.firstRow(1), 1)), columns: min(127, s.N)}
	if t.BlockRows() > 1 {
		w.columns = min(5*t.BlockRows(), s.N)
	}
	a, errA := check.Random(t.A(), w.rows, s.K, 1)
	b, errB := check.RandomBlocks(t.In, w.columns, s.K, t.BlockRows(), 2)
	if err := cmp.Or(errA, errB); err != nil {
		return nil, err
	}
	w.A = repeat(a, 0, s.rows())
	for i := range s.matrices() {
		w.B = append(w.B, repeat(b, w.shift(i), s.N))
	}
	var err error
	w.reference, err = check.Multiply(ctx, a, b, 0)
	return w, err
}

// shift returns the row of the period at which a matrix of B starts, so that a product with the wrong one shows.
func (w *Workload) shift(matrix int) int {
	if w.columns%w.Types.BlockRows() != 0 {
		return 0
	}
	return matrix * w.Types.BlockRows() % w.columns
}

// repeat returns so many rows of a matrix that is repeated without end, from a row on.
func repeat(m tensor.Matrix, from, rows int) tensor.Matrix {
	cycle := func(data []byte, period, from, count int) []byte {
		width := len(data) / period
		out := make([]byte, count*width)
		for p := range periods(from, count, period) {
			copy(out[p.from*width:p.to*width], data[p.at*width:])
		}
		return out
	}
	out, block := m, max(m.BlockRows, 1)
	out.Rows, out.Data = rows, cycle(m.Data, m.Rows, from, rows)
	if len(m.Scales) > 0 {
		out.Scales = cycle(m.Scales, m.Factors().Extent(0), from/block, intmath.CeilDiv(rows, block))
	}
	return out
}

// A piece is the indices from one up to another, of which the first is at some index of a period.
type piece struct{ from, to, at int }

func (p piece) length() int { return p.to - p.from }

// periods cuts so many indices where a period ends. The first is at phase.
func periods(phase, count, period int) iter.Seq[piece] {
	return func(yield func(piece) bool) {
		for p := (piece{at: phase % period}); p.from < count; p = (piece{from: p.to}) {
			if p.to = min(p.from+period-p.at, count); !yield(p) {
				return
			}
		}
	}
}

// Compare holds all of a dense result against the float64 reference. The tolerance is as in a [check.Epilogue].
func (w *Workload) Compare(d tensor.Host, tolerance float64) error {
	if d = d.Dense().Reshape(w.Shape.rows(), w.Shape.N); d.Err() != nil {
		return d.Err()
	}
	// known is one period of results that are right. A part of D with the same bytes needs no arithmetic.
	known := tensor.Zeros(d.Type(), w.rows, w.columns)
	compare := func(row, column int) error {
		if _, err := w.reference.Compare(known, check.Epilogue{Alpha: 1, Tolerance: tolerance}); err != nil {
			return fmt.Errorf("counting from row %d and column %d: %w", row, column, err)
		}
		return nil
	}
	size := d.Type().Bytes(1)
	// take copies a part of D to known, and reports whether that changed it.
	take := func(top int, rows, columns piece) (changed bool) {
		for i := range rows.length() {
			got := d.Data[((top+rows.from+i)*w.Shape.N+columns.from)*size:][:columns.length()*size]
			if to := known.Data[((rows.at+i)*w.columns+columns.at)*size:][:len(got)]; !bytes.Equal(to, got) {
				changed = copy(to, got) > 0
			}
		}
		return changed
	}
	first := true
	for matrix := range w.B {
		top := w.Shape.firstRow(matrix)
		columnPieces := slices.Collect(periods(w.shift(matrix), w.Shape.N, w.columns))
		for rows := range periods(top, w.Shape.firstRow(matrix+1)-top, w.rows) {
			if first {
				// With fewer rows than groups, the first rows may be those of a matrix that is shifted.
				for _, columns := range columnPieces[:min(len(columnPieces), 2)] {
					take(top, rows, columns)
				}
			}
			for _, columns := range columnPieces {
				if take(top, rows, columns) || first {
					if err := compare(top+rows.from-rows.at, columns.from-columns.at); err != nil {
						return err
					}
				}
				first = false
			}
		}
	}
	return nil
}
