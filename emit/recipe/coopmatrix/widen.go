package coopmatrix

import (
	"math"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/kernel"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

// An f16 has the 30 normal exponents from leastExponent on, and a bf16 has 254. So bf16 is scaled by a power of two that suits
// a model's activations, or its weights. A value that is still out of range is staged as zero and marked, and mend adds its products.
const (
	leastExponent, exponents = -14, 30
	shiftOfA, shiftOfB       = 6, 10
	// e4m3Shift is what widenFP8 does to e4m3.
	e4m3Shift = -8
)

// shiftOf returns the power of two by which widening scales a type, given the one for a wide range.
func (s shape) shiftOf(t dtype.Type, wide int) int {
	switch t {
	case s.staged, dtype.E5M2:
		return 0
	case dtype.E4M3:
		return e4m3Shift
	}
	return wide
}

// widen returns what a move holds as units of the staged type.
func (k *gemm) widen(in *input, m move, slab spirv.ID) (units []spirv.ID) {
	unit := k.Load(m.held)
	var isMisfit spirv.ID
	switch in.Type {
	case k.staged:
		return []spirv.ID{unit}
	case dtype.E4M3, dtype.E5M2:
		return k.widenFP8(unit)
	case dtype.BF16:
		units, isMisfit = k.widenBF16(in, unit)
	default:
		units, isMisfit = k.widenInt4(in, unit, k.Load(m.scale))
	}
	k.If(isMisfit, func() { k.mark(in, m.row, k.Times(k.Add(k.Times(slab, in.units), m.column), in.perUnit())) })
	return units
}

// widenFP8 gives the even elements and then the odd ones. It does so for A and B alike, so the sums do not mind.
func (k *gemm) widenFP8(unit spirv.ID) []spirv.ID {
	if k.Type == dtype.E5M2 {
		// An e5m2 is the upper byte of an f16.
		return []spirv.ID{k.And(k.Shl(unit, k.all(8)), k.all(0xff00ff00)), k.And(unit, k.all(0xff00ff00))}
	}
	// An e4m3's seven low bits, put one place below an f16's sign, are its value over 256, subnormals included.
	// Only a NaN carries when 1 is added, and that carry fills the exponent.
	magnitude := k.And(unit, k.all(0x7f7f7f7f))
	magnitude = k.Or(magnitude, k.And(k.Add(magnitude, k.all(0x01010101)), k.all(0x80808080)))
	join := func(bits, signs spirv.ID) spirv.ID {
		return k.Or(k.And(bits, k.pairs(0x7f80)), k.And(signs, k.pairs(0x8000)))
	}
	return []spirv.ID{join(k.Shl(magnitude, k.all(7)), k.Shl(unit, k.all(8))), join(k.Shr(magnitude, k.all(1)), unit)}
}

// window returns the least magnitude that an operand can stage, and the least that it cannot. For Int4 they bound the scale factor.
func (in *input) window() (least, limit float32) {
	least, limit = float32(math.Ldexp(1, leastExponent-in.shift)), float32(math.Ldexp(1, leastExponent+exponents-in.shift))
	if in.Type == dtype.Int4 {
		limit /= 8
	}
	return least, limit
}

// fits reports whether f32 values lie in the operand's window.
func (in *input) fits(values kernel.Value) kernel.Cond {
	least, limit := in.window()
	k, magnitude := values.Kernel(), values.Abs()
	return magnitude.GreaterEqual(k.Float(float64(least))).And(magnitude.Less(k.Float(float64(limit))))
}

// widenBF16 works on both halves of each word at once: adding 0x8000 less a bound to a magnitude sets the top bit if it reaches that bound.
func (k *gemm) widenBF16(in *input, unit spirv.ID) (units []spirv.ID, isMisfit spirv.ID) {
	least, limit := in.window()
	magnitude := k.And(unit, k.pairs(0x7fff))
	above := func(bound float32) spirv.ID { return k.Add(magnitude, k.pairs(0x8000-math.Float32bits(bound)>>16)) }
	excess := above(least)
	fits := k.And(k.Xor(excess, above(limit)), k.pairs(0x8000))
	mask := k.Sub(fits, k.Shr(fits, k.all(15)))
	// The least magnitude gets an f16's exponent of 1, and the fraction grows from 7 bits to 10.
	halves := k.Shl(k.And(k.Add(excess, k.pairs(1<<7)), mask), k.all(3))
	lost := k.And(magnitude, k.Not(mask))
	anyLost := k.Or(k.Or(k.Extract(lost, 0), k.Extract(lost, 1)), k.Or(k.Extract(lost, 2), k.Extract(lost, 3)))
	return []spirv.ID{k.Or(halves, k.And(unit, k.pairs(0x8000)))}, k.NotEqual(anyLost, k.U(0))
}

// widenInt4 multiplies each weight by its scale factor, exactly.
func (k *gemm) widenInt4(in *input, unit, scale spirv.ID) (units []spirv.ID, isMisfit spirv.ID) {
	half := k.Float(16)
	given := k.Lanes(dtype.F32, scale, 1)
	two, kept := k.Vector(half, 2), in.fits(given).Select(given, k.Values.Float(0)).SPIRV()[0]
	factor := k.Convert(half, k.Mul(kept, k.F32(float32(math.Ldexp(1, in.shift)))))
	for word := range uint32(4) {
		// A weight plus 8, as the low bits of the f16 1024, is the weight plus 1032.
		bytes := k.Shr(k.Splat(k.unit, k.Xor(k.Extract(unit, word), k.U32(0x88888888))), k.four(0, 8, 16, 24))
		biased := k.Or(k.Or(k.And(bytes, k.all(0xf)), k.And(k.Shl(bytes, k.all(12)), k.all(0xf0000))), k.pairs(0x6400))
		var pairs []spirv.ID
		for i := range uint32(4) {
			// Fused or reordered, these two would round.
			weights := k.Decorate(k.Sub(k.Bitcast(two, k.Extract(biased, i)), k.Constant(two, 1032)), spirv.DecorationNoContraction.With())
			pairs = append(pairs, k.Bitcast(k.Uint(32), k.Decorate(k.Mul(weights, factor), spirv.DecorationNoContraction.With())))
		}
		units = append(units, k.Construct(k.unit, pairs...))
	}
	return units, k.NotEqual(k.Bitcast(k.Uint(32), kept), k.Bitcast(k.Uint(32), scale))
}

// all returns a unit with the same number in each word, and pairs one with the same in each half.
func (k *gemm) all(word uint32) spirv.ID   { return k.Constant(k.unit, float64(word)) }
func (k *gemm) pairs(half uint32) spirv.ID { return k.all(half<<16 | half) }

func (k *gemm) four(a, b, c, d int) spirv.ID {
	return k.Construct(k.unit, k.U(a), k.U(b), k.U(c), k.U(d))
}
