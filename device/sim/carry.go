package sim

import (
	"math/bits"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// A carryLink is one instruction in a chain of extended-precision arithmetic.
//
// A subtraction adds the complement, so it leaves the flag set when there is no borrow. That differs from
// the manual only in a chain that mixes additions and subtractions, and is what ptxas makes of one.
type carryLink struct {
	subtracts     bool
	product       ptx.Mode // which half of a*b is added to c, or 0 to combine a with b
	reads, writes bool     // the carry flag
}

func (d *decoder) carryChain(x ptx.Instruction) bool {
	switch x := x.(type) {
	case *ptx.AddCC:
		return d.carry(x.D, x.Type, carryLink{writes: true})
	case *ptx.Addc:
		return d.carry(x.D, x.Type, carryLink{reads: true, writes: x.CC})
	case *ptx.SubCC:
		return d.carry(x.D, x.Type, carryLink{subtracts: true, writes: true})
	case *ptx.Subc:
		return d.carry(x.D, x.Type, carryLink{subtracts: true, reads: true, writes: x.CC})
	case *ptx.MadCC:
		return d.carry(x.D, x.Type, carryLink{product: x.Mode, writes: true})
	case *ptx.Madc:
		return d.carry(x.D, x.Type, carryLink{product: x.Mode, reads: true, writes: x.CC})
	}
	return false
}

func (d *decoder) carry(result ptx.Operand, t ptx.Type, link carryLink) bool {
	in := d.inputs()
	a, b := in[0], in[1]
	if link.product != 0 {
		a, b = operand{slot: d.registers.scratch()}, in[2]
		d.apply(a, in[0], in[1], d.constant(0), multiplyAdd(t, link.product, false))
	}
	to, carryIn, carryOut := d.dest(result), d.constant(flag(link.subtracts)), operand{slot: sinkSlot}
	if link.reads {
		carryIn = operand{slot: carrySlot}
	}
	if link.writes {
		carryOut = operand{slot: carrySlot}
	}
	keep, complement, narrow := lowBits(t.Bits()), -flag(link.subtracts), flag(t.Bits() == 32)
	return d.emit(func(w *warp, active mask) {
		a, b, to, carryIn, carryOut := w.reg(a), w.reg(b), w.reg(to), w.reg(carryIn), w.reg(carryOut)
		for l := range active.lanes() {
			sum, carry := bits.Add64(a[l]&keep, (b[l]^complement)&keep, carryIn[l]&1)
			to[l], carryOut[l] = sum, carry|sum>>32&narrow
		}
	})
}
