package sim

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpuisa/gpuisa/minifloat"
)

// The shortcut must never be taken where the adder would cut a bit, so the numbers are drawn from about that border.
func TestTheExactShortcutChangesNoBit(t *testing.T) {
	taken := 0
	rapid.Check(t, func(t *rapid.T) {
		in := rapid.SampledFrom([]minifloat.Format{minifloat.F16, minifloat.BF16, minifloat.E4M3, minifloat.E5M2}).Draw(t, "in")
		sum := rapid.SampledFrom([]minifloat.Format{minifloat.F32, minifloat.F32, minifloat.F16}).Draw(t, "sum")
		r := adderOf(rapid.SampledFrom([]int{70, 89, 90, 100}).Draw(t, "gpu"), in, in, sum)
		p := new(product).shape(4, 4, 256/in.Bits())
		for range 30 {
			fill := func(values []float64, f minifloat.Format, width int) {
				most, scale := 1<<rapid.IntRange(0, width).Draw(t, "width")-1, rapid.IntRange(-10, 6).Draw(t, "scale")
				pattern := rapid.SliceOfN(rapid.IntRange(-most, most), 1, 5).Draw(t, "values")
				for i := range values {
					values[i] = float64(f.Float32(f.FromFloat64(-math.Ldexp(float64(pattern[i%len(pattern)]), scale))))
				}
			}
			fill(p.a, in, 6)
			fill(p.b, in, 6)
			fill(p.d, sum, 24)
			unit, exact := r.losesNothing(p)
			if !exact {
				continue
			}
			taken++
			before, a, b := slices.Clone(p.d), p.factors(0, &r), p.factors(1, &r)
			p.multiplyExactly(unit)
			for i, got := range p.d {
				if want := r.add(before[i], &a[i/p.n], &b[i%p.n]); math.Float64bits(got) != math.Float64bits(want) {
					t.Fatalf("%v + %v · %v is %v by the shortcut, and %v by the adder", before[i], a[i/p.n].values, b[i%p.n].values, got, want)
				}
			}
		}
	})
	if taken < 100 {
		t.Errorf("the shortcut was taken only %d times", taken)
	}
}
