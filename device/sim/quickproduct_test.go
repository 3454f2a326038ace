package sim

import (
	"math"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpuisa/gpuisa/device/sim/internal/avx"
	"github.com/gpuisa/gpuisa/minifloat"
)

// drawCodes returns a source of floats whose exponent fields lie near one value, with some zeros, full fractions and one sign or both.
func drawCodes(t *rapid.T, random *rand.Rand, bits, fraction, middle int) func() uint64 {
	most := 1<<(bits-1-fraction) - 1
	centre := rapid.OneOf(rapid.IntRange(middle-3, middle+3), rapid.IntRange(0, most)).Draw(t, "centre")
	spread, zeros := rapid.SampledFrom([]int{0, 1, 4, 30}).Draw(t, "spread"), rapid.SampledFrom([]int{0, 0, 2, 7, 8}).Draw(t, "zeros")
	ones, signs := rapid.SampledFrom([]uint64{0, 0, lowBits(fraction)}).Draw(t, "ones"), rapid.Uint64Range(0, 2).Draw(t, "signs")
	return func() uint64 {
		field := min(max(centre+random.IntN(2*spread+1)-spread, 0), most)
		size := (uint64(field)<<fraction | random.Uint64()&lowBits(fraction) | ones) * flag(random.IntN(8) >= zeros)
		return size | (signs&1|signs>>1&random.Uint64())<<(bits-1)
	}
}

func TestTheQuickAdderGivesTheAddersBits(t *testing.T) {
	if !avx.Available {
		t.Skip("the host has no AVX2")
	}
	var taken, left int
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		for range 20 {
			in, format := minifloat.BF16, &avx.BF16
			if rapid.Bool().Draw(t, "f16") {
				in, format = minifloat.F16, &avx.F16
			}
			q := quickAdder{adderOf(rapid.SampledFrom([]int{80, 90}).Draw(t, "gpu"), in, in, minifloat.F32), newNumber(16, in, false), format}
			p := new(product).shape(avx.Side, avx.Side, avx.Depth)
			var tiles [2]quickTile
			for side := range tiles {
				next := drawCodes(t, random, 16, int(format.FractionBits), int(format.Bias))
				numbers, _ := p.side(side)
				for i := range numbers {
					code := next()
					tiles[side].codes[i/avx.Depth][i%avx.Depth], numbers[i] = uint16(code), q.number.value(uint32(code))
				}
			}
			avx.DecodeRows(&tiles[sideA].decoded, &tiles[sideA].codes, format)
			avx.DecodeColumns(&tiles[sideB].decoded, &tiles[sideB].codes, format)
			var sums, scratch [2]values
			next := drawCodes(t, random, 32, 23, 127)
			for i := range p.d {
				sums[i%2][i/2] = next() | random.Uint64()<<32
				p.d[i] = float64(math.Float32frombits(uint32(sums[i%2][i/2])))
			}
			if avx.Multiply(scratch[0].vector(), scratch[1].vector(), sums[0].vector(), sums[1].vector(),
				&tiles[sideA].decoded, &tiles[sideB].decoded, q.terms, q.bits) {
				taken++
			} else {
				left++
			}
			q.multiply(&sums[0], &sums[1], &sums[0], &sums[1], &tiles[sideA], &tiles[sideB])
			a, b, f32 := p.factors(sideA, &q.adder), p.factors(sideB, &q.adder), number{float: minifloat.F32}
			for i, old := range p.d {
				if got, want := uint32(sums[i%2][i/2]), f32.code(q.add(old, &a[i/p.n], &b[i%p.n])); got != want {
					t.Fatalf("%v + %v · %v is %#x, and %#x by the adder", old, a[i/p.n].values, b[i%p.n].values, got, want)
				}
			}
		}
	})
	if taken < 100 || left < 50 {
		t.Errorf("the vector code took %d tiles and left %d", taken, left)
	}
}
