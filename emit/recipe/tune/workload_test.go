package tune

import (
	"errors"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/check"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/tensor"
)

// multiply sums in f32, and in an order that changes along D, as a kernel that splits some tiles would.
func multiply(w *Workload, matrixOfB func(group int) int) []float32 {
	s, a := w.Shape, w.A.Values()
	d := make([]float32, 0, s.rows()*s.N)
	for group := range w.B {
		b := w.B[matrixOfB(group)].Values()
		for i := s.firstRow(group); i < s.firstRow(group+1); i++ {
			for j := range s.N {
				var sum float32
				for step := range s.K {
					k := (step + i/100 + j/100) % s.K
					sum += a[i*s.K+k] * b[j*s.K+k]
				}
				d = append(d, sum)
			}
		}
	}
	return d
}

func TestAWorkloadChecksEveryElement(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		types := contract.Types{In: rapid.SampledFrom([]dtype.Type{dtype.BF16, dtype.E4M3, dtype.Int4, dtype.E4M3Block, dtype.NVFP4}).Draw(r, "type"), Out: dtype.F32}
		s := Shape{
			Size:  contract.Size{M: rapid.IntRange(1, 130).Draw(r, "M"), N: rapid.IntRange(1, 260).Draw(r, "N"), K: rapid.IntRange(4, 9).Draw(r, "K")},
			Form:  contract.Form{Grouped: rapid.Bool().Draw(r, "grouped")},
			Batch: rapid.IntRange(0, 3).Draw(r, "batch"),
		}
		if types.In == dtype.E4M3Block {
			s.M, s.N = 1+s.M%8, s.N*3
		}
		w, err := NewWorkload(t.Context(), types, s)
		if err != nil {
			r.Fatal(err)
		}
		compare := func(values []float32) error {
			d, err := tensor.New(dtype.F32, values, len(values))
			return errors.Join(err, w.Compare(d, 0))
		}
		values := multiply(w, func(group int) int { return group })
		if err := compare(values); err != nil {
			r.Fatalf("the right result: %v", err)
		}
		if values[rapid.IntRange(0, len(values)-1).Draw(r, "wrong")]++; !errors.Is(compare(values), check.ErrWrong) {
			r.Fatal("a wrong element passed")
		}
		if s.Batch > 1 && w.shift(s.Batch-1) != 0 && s.N > 9 && compare(multiply(w, func(int) int { return 0 })) == nil {
			r.Fatal("the wrong matrix of B passed")
		}
	})
}

func TestShapesThatCannotBeTimed(t *testing.T) {
	for s, want := range map[Shape]string{
		{Size: contract.Size{M: 1, N: 0, K: 1}}:                       "it is empty",
		{Size: contract.Size{M: 1, N: 1, K: 1}, Batch: -1}:            "it is empty",
		{Size: contract.Size{M: 1 << 30, N: 1 << 30, K: 1 << 30}}:     "each operand may have",
		{Size: contract.Size{M: 1, N: 4096, K: 4096}, Batch: 1 << 20}: "each operand may have",
	} {
		if _, err := NewWorkload(t.Context(), contract.Types{In: dtype.BF16, Out: dtype.F32}, s); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", s, err, want)
		}
	}
}
