package sweep

import (
	"math"
	"slices"

	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/minifloat"
)

// Boundaries groups cases of cvt by their pair of types, and gives each pair the inputs at and beside which the result changes.
// For a type of 8 bits or fewer that is every code of the source, or every value and every tie of the destination.
func Boundaries(cases []Case, target ptx.Target) (batches []Batch) {
	for cases = slices.Clone(cases); len(cases) > 0; {
		from, to := cases[0].Inputs[0], cases[0].Results[0]
		var pair []Case
		cases = slices.DeleteFunc(cases, func(c Case) bool {
			belongs := c.Inputs[0] == from && c.Results[0] == to
			if belongs {
				pair = append(pair, c)
			}
			return belongs
		})
		codes := boundaryCodes(from, to)
		for _, b := range Batches(pair, target, (len(codes)+warpSize-1)/warpSize*warpSize) {
			b.chosen = codes
			batches = append(batches, b)
		}
	}
	return batches
}

func boundaryCodes(from, to ptx.Type) (codes []uint64) {
	width := widthOf(from)
	if width <= 8 {
		if f := Format(from); f != 0 {
			width = f.Bits()
		}
		for code := range ones(width) + 1 {
			codes = append(codes, code)
		}
		return codes
	}
	for _, x := range boundaries(to) {
		for _, x := range []float64{x, -x} {
			var code uint64
			switch {
			case from.Kind() == ptx.FloatKind:
				code = floatCode(from, x)
			case math.Abs(x) >= math.Ldexp(1, width):
			case x < 0:
				code = -uint64(-x)
			default:
				code = uint64(x)
			}
			codes = append(codes, (code-1)&ones(width), code&ones(width), (code+1)&ones(width))
		}
	}
	slices.Sort(codes)
	return slices.Compact(codes)
}

// boundaries returns magnitudes that a type holds, and the ties after them.
func boundaries(t ptx.Type) (magnitudes []float64) {
	add := func(x, unit float64) { magnitudes = append(magnitudes, x, x+unit/2) }
	switch f := Format(t); {
	case t == ptx.S2F6x2:
		for n := range 130 {
			add(float64(n)/64, 1.0/64)
		}
	case t.Kind() != ptx.FloatKind:
		for _, x := range []float64{0, 1, 2, math.Ldexp(1, t.Bits()-1) - 1, math.Ldexp(1, t.Bits()-1), math.Ldexp(1, t.Bits()) - 1} {
			add(x, 1)
		}
	case t == ptx.F64:
		// Its ties are not float64s. They lie among the neighbours of these integers.
		magnitudes = []float64{0, 0.5, 1.5, 2.5, 0x1p52, 0x1p53, 0x1p53 + 2, 0x1p54, 0x1p63, 0x1p64 - 0x1p11}
	default:
		step := uint32(1)
		if f == minifloat.TF32 {
			step <<= 13
		}
		value := func(code uint32) float64 { return float64(f.Float32(code)) }
		for _, code := range notableCodes(f, step) {
			unit := value(code+step) - value(code)
			if value(code) == float64(f.Max()) {
				unit = value(code) - value(code-step)
			}
			add(value(code), unit)
		}
	}
	return magnitudes
}

// notableCodes returns all the finite magnitudes of a narrow format. For a wide one, it returns
// those near zero, near the ends of its normal values, and where integers stop being exact.
func notableCodes(f minifloat.Format, step uint32) (codes []uint32) {
	largest := f.FromFloat32(f.Max())
	if f.Bits() <= 8 {
		for code := range largest + 1 {
			codes = append(codes, code)
		}
		return codes
	}
	binade := f.FromFloat32(2) - f.FromFloat32(1)
	exact := f.FromFloat32(2 * float32(binade/step))
	return []uint32{0, step, binade - step, binade, f.FromFloat32(0.5), f.FromFloat32(1.5), f.FromFloat32(2.5), exact, exact + step, largest - step, largest}
}
