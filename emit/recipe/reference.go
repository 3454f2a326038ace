package recipe

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
)

const (
	// referenceTerms is about how many products the reference computes, which takes a second.
	referenceTerms = 1 << 29
	// float32Tolerance leaves room for tensor cores, which truncate where a CPU rounds.
	float32Tolerance = 0x1p-17
	// epilogueTolerance is for the f32 arithmetic after the sum, approximate instructions included.
	epilogueTolerance = 0x1p-20
)

// A sum is one element of A·Bᵀ, with the sum of its terms' magnitudes.
type sum struct {
	row, column      int32
	value, magnitude float64
}

// referenceSums cuts A·Bᵀ into square cells, as small as time allows, and computes one random element
// of each. It adds the last row and column, where partial tiles go wrong.
func referenceSums(ctx context.Context, a, b Matrix, seed uint64) ([]sum, error) {
	m, n, k := a.Rows, b.Rows, a.Columns
	// A short sum still costs its bookkeeping.
	cell := int(math.Ceil(math.Sqrt(float64(m) * float64(n) * float64(max(k, 128)) / referenceTerms)))
	random := rand.New(rand.NewPCG(seed, 3))
	bValues := b.Values()
	var band []float32
	sums := make([]sum, 0, ceilDiv(m, cell)*ceilDiv(n, cell)+m+n)
	for top := 0; top < m; top += cell {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		bottom := min(top+cell, m)
		band = a.AppendRows(band[:0], top, bottom)
		add := func(i, j int) {
			value, magnitude := dot(band[(i-top)*k:][:k], bValues[j*k:][:k])
			sums = append(sums, sum{int32(i), int32(j), value, magnitude})
		}
		for left := 0; left < n; left += cell {
			if i, j := top+random.IntN(bottom-top), left+random.IntN(min(cell, n-left)); i < m-1 && j < n-1 {
				add(i, j)
			}
		}
		for i := top; i < bottom; i++ {
			add(i, n-1)
		}
		for j := 0; bottom == m && j < n-1; j++ {
			add(m-1, j)
		}
	}
	return sums, nil
}

func dot(a, b []float32) (value, magnitude float64) {
	for i, x := range a {
		term := float64(x) * float64(b[i])
		value += term
		magnitude += math.Abs(term)
	}
	return value, magnitude
}

// compare accepts an element only if it is the rounding of a value within tolerance of the reference.
// A 16-bit output so adds no slack of its own.
func (g *GEMM) compare(d Matrix, o Operands, sums []sum, epilogue func(int, int, float64) float64, report *Report) error {
	if err := checkWritten(d); err != nil {
		return err
	}
	format := g.Out.Format()
	round := func(x float64) float64 { return float64(format.Float32(format.FromFloat64(x))) }
	if epilogue == nil {
		epilogue = func(_, _ int, value float64) float64 { return value }
	}
	alpha, tolerance := float64(o.Alpha), cmp.Or(g.Tolerance, float32Tolerance)
	var first error
	wrong := 0
	for _, s := range sums {
		i, j, c := int(s.row), int(s.column), 0.0
		if o.C.Type != 0 {
			c = o.C.At(i, j)
		}
		exact := alpha*s.value + c
		got, want := d.At(i, j), epilogue(i, j, exact)
		low, high := want, want
		if !g.Out.IsInteger() {
			slack := tolerance*math.Abs(alpha)*s.magnitude + epilogueTolerance*math.Abs(c)
			below, above, own := epilogue(i, j, exact-slack), epilogue(i, j, exact+slack), epilogueTolerance*math.Abs(want)
			low, high = round(min(below, want, above)-own), round(max(below, want, above)+own)
		}
		if got >= low && got <= high {
			report.MaxError, report.MaxValue = max(report.MaxError, math.Abs(got-want)), max(report.MaxValue, math.Abs(want))
		} else if wrong++; first == nil {
			first = fmt.Errorf("%w: D[%d][%d] is %.9g, want %.9g", ErrWrong, i, j, got, want)
		}
	}
	if first != nil {
		return fmt.Errorf("%w; %d of %d elements compared are wrong", first, wrong, len(sums))
	}
	return nil
}
