package sim

import "github.com/gpuisa/gpuisa/isa/ptx"

func (d *decoder) logic(x ptx.Instruction) bool {
	switch x := x.(type) {
	case *ptx.And:
		return d.binary(x.D, x.A, x.B, x.Type, func(a, b uint64) uint64 { return a & b })
	case *ptx.Or:
		return d.binary(x.D, x.A, x.B, x.Type, func(a, b uint64) uint64 { return a | b })
	case *ptx.Xor:
		return d.binary(x.D, x.A, x.B, x.Type, func(a, b uint64) uint64 { return a ^ b })
	case *ptx.Not:
		return d.binary(x.D, x.A, ptx.Imm(-1), x.Type, func(a, b uint64) uint64 { return a ^ b })
	}
	return false
}

// binary adds an op that applies a function to two operands of one type, lane by lane.
func (d *decoder) binary(result, first, second ptx.Operand, t ptx.Type, f func(a, b uint64) uint64) bool {
	a, b, to := d.source(first, t), d.source(second, t), d.dest(result)
	return d.emit(func(w *warp, active mask) {
		a, b, to := w.reg(a), w.reg(b), w.reg(to)
		for l := range active.lanes() {
			to[l] = f(a[l], b[l])
		}
	})
}
