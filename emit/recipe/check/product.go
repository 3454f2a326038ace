package check

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"

	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/tensor"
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

// A Product is a reference for A·Bᵀ.
type Product struct{ sums []sum }

// Multiply cuts A·Bᵀ into square cells, as small as time allows, and computes one random element
// of each. It adds the last row and column, where partial tiles go wrong. Up to about 800³ that is every element.
func Multiply(ctx context.Context, a, b tensor.Matrix, seed uint64) (Product, error) {
	m, n, k := a.Rows, b.Rows, a.Columns
	if m == 0 || n == 0 {
		return Product{}, nil
	}
	// A short sum still costs its bookkeeping.
	cell := int(math.Ceil(math.Sqrt(float64(m) * float64(n) * float64(max(k, 128)) / referenceTerms)))
	random := rand.New(rand.NewPCG(seed, 3))
	bValues := b.Values()
	var band []float32
	sums := make([]sum, 0, intmath.CeilDiv(m, cell)*intmath.CeilDiv(n, cell)+m+n)
	for top := 0; top < m; top += cell {
		if err := ctx.Err(); err != nil {
			return Product{}, err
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
	return Product{sums}, nil
}

func dot(a, b []float32) (value, magnitude float64) {
	for i, x := range a {
		term := float64(x) * float64(b[i])
		value += term
		magnitude += math.Abs(term)
	}
	return value, magnitude
}

// An Epilogue says what a kernel makes of A·Bᵀ.
type Epilogue struct {
	Alpha, Beta float64
	// C is not set if there is none.
	C tensor.Host
	// Function is applied to α·A·Bᵀ + β·C. It may be nil.
	Function func(row, column int, value float64) float64
	// Tolerance is the error allowed of a sum, as a fraction of the sum of its terms' magnitudes. A 0 suits an f32 accumulator.
	Tolerance float64
}

// Compare holds the matrix D against the reference. Integers must be exact.
func (p Product) Compare(d tensor.Host, e Epilogue) (Report, error) {
	comparison, function, tolerance := Compare("D", d).Written(), e.Function, cmp.Or(e.Tolerance, float32Tolerance)
	if function == nil {
		function = func(_, _ int, value float64) float64 { return value }
	}
	for _, s := range p.sums {
		i, j, c := int(s.row), int(s.column), 0.0
		if e.C.IsSet() {
			c = e.Beta * e.C.At(i, j)
		}
		exact := e.Alpha*s.value + c
		want := function(i, j, exact)
		if d.Type().IsInteger() {
			comparison.Near(want, 0, i, j)
			continue
		}
		slack := tolerance*math.Abs(e.Alpha)*s.magnitude + epilogueTolerance*math.Abs(c)
		below, above, own := function(i, j, exact-slack), function(i, j, exact+slack), epilogueTolerance*math.Abs(want)
		comparison.Between(min(below, want, above)-own, want, max(below, want, above)+own, i, j)
	}
	return comparison.Result()
}
