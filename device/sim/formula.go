package sim

import (
	"math/bits"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// A formula computes one register from up to three others, for the lanes from first to last.
type formula func(to, a, b, c *values, first, last int)

// lanewise makes a formula from what it does to one lane. It is small enough to be inlined, and a
// function literal given to it is in turn inlined into the loop, so a simple formula makes no calls.
func lanewise(f func(a, b, c uint64) uint64) formula {
	return func(to, a, b, c *values, first, last int) {
		for l := first & 31; l <= last&31; l++ {
			to[l] = f(a[l], b[l], c[l])
		}
	}
}

// elementwise is lanewise for a type that may pack several elements, such as .s16x2.
func elementwise(t ptx.Type, f func(a, b, c uint64) uint64) formula { return lanewise(packed(t, f)) }

// packed extends a function of one element to all the elements of a type.
func packed(t ptx.Type, f func(a, b, c uint64) uint64) func(a, b, c uint64) uint64 {
	if t.Lanes() == 1 {
		return f
	}
	total, width := t.Bits(), t.Bits()/t.Lanes()
	keep := lowBits(width)
	return func(a, b, c uint64) (result uint64) {
		for at := 0; at < total; at += width {
			result |= f(a>>at, b>>at, c>>at) & keep << at
		}
		return result
	}
}

// inputs returns the operands that the instruction reads, in the order of its syntax and each
// as the type that the table gives it. They are padded with zeros to at least three.
func (d *decoder) inputs() []operand {
	var inputs []operand
	for i, info := range ptx.Internal.Variant(d.inst).Operands {
		if info.Role != ptx.Out {
			inputs = append(inputs, d.sources(d.function.source.Elements(d.inst, i), info.Type)...)
		}
	}
	for len(inputs) < 3 {
		inputs = append(inputs, d.constant(0))
	}
	return inputs
}

// compute adds an op that applies a formula to the instruction's inputs.
func (d *decoder) compute(result ptx.Operand, f formula) bool {
	in := d.inputs()
	return d.apply(d.dest(result), in[0], in[1], in[2], f)
}

// apply adds an op that calls a formula once for each unbroken run of active lanes.
func (d *decoder) apply(to, a, b, c operand, f formula) bool {
	return d.emit(func(w *warp, active mask) {
		to, a, b, c := w.reg(to), w.reg(a), w.reg(b), w.reg(c)
		for active != 0 {
			beyond := active + active&-active // the carry clears the lowest run
			f(to, a, b, c, active.first(), bits.TrailingZeros32(uint32(beyond))-1)
			active &= beyond
		}
	})
}
