package sim

import "github.com/gpuisa/gpuisa/isa/ptx"

func (d *decoder) move(in ptx.Instruction) bool {
	x, ok := in.(*ptx.Mov)
	if !ok {
		return false
	}
	results, inputs := either(x.D, x.DVec), either(x.A, x.AVec)
	if len(results) == 1 && len(inputs) == 1 && x.Type != ptx.B128 {
		from, to := d.source(inputs[0], x.Type), d.dest(results[0])
		return d.emit(func(w *warp, active mask) {
			from, to := w.reg(from), w.reg(to)
			if active == allLanes {
				*to = *from
				return
			}
			for l := range active.lanes() {
				to[l] = from[l]
			}
		})
	}
	// Every other form joins its inputs into one string of bits, and cuts the results from it.
	total := x.Type.Bits()
	if x.Vec != 0 {
		total *= len(results)
	}
	from, fromBits := halves(d.sources(inputs, ptx.TypeOf(ptx.BitsKind, total/len(inputs))), total/len(inputs))
	to, toBits := halves(d.dests(results), total/len(results))
	keep := lowBits(fromBits)
	return d.emit(func(w *warp, active mask) {
		for l := range active.lanes() {
			var words [4]uint64
			for i, o := range from {
				words[i*fromBits/64] |= w.reg(o)[l] & keep << (i * fromBits % 64)
			}
			for i, o := range to {
				w.reg(o)[l] = words[i*toBits/64] >> (i * toBits % 64)
			}
		}
	})
}

// halves splits 128-bit operands into their two slots, and returns the width of the operands that it gives.
func halves(operands []operand, bits int) ([]operand, int) {
	if bits != 128 {
		return operands, bits
	}
	var split []operand
	for _, o := range operands {
		split = append(split, o, o.high())
	}
	return split, 64
}
