package sim

import "github.com/gpuisa/gpuisa/isa/ptx"

func (d *decoder) control(x ptx.Instruction) bool {
	switch x := x.(type) {
	case *ptx.Bra:
		target := d.label(x.Target.Symbol())
		return d.emit(func(w *warp, active mask) {
			if x.Uni && active != w.running {
				w.complain(active.first(), DivergentBranch, "only lanes %#08x of %#08x take it; .uni promises that all do, or none", uint32(active), uint32(w.running))
			}
			w.jump(active, *target)
		})
	case *ptx.BrxIdx:
		return d.indexedBranch(x)
	case *ptx.Call:
		return d.call(x)
	case *ptx.Ret:
		return d.ret()
	case *ptx.Exit:
		return d.emit((*warp).exit)
	case *ptx.Trap, *ptx.Brkpt:
		return d.emit(func(w *warp, active mask) { w.fail(active.first(), Trap, "the kernel stopped itself") })
	case *ptx.Setmaxnreg:
		return d.setRegisters(x)
	case *ptx.Griddepcontrol:
		return d.gridDependency(x)
	case *ptx.Nanosleep, *ptx.Pmevent:
		// Time is not modelled.
		return true
	case *ptx.ClusterlaunchcontrolTryCancel:
		return d.tryCancel(x)
	case *ptx.ClusterlaunchcontrolQueryCancel:
		return d.queryCancel(x)
	}
	return d.stack(x)
}

func (d *decoder) indexedBranch(x *ptx.BrxIdx) bool {
	index := d.source(x.Index, ptx.U32)
	var targets []*int32
	for _, id := range d.module.Symbol(x.Targets.Symbol()).Targets {
		targets = append(targets, d.label(id))
	}
	return d.emit(func(w *warp, active mask) {
		w.scatter(active, func(lane int) int32 {
			i := uint32(w.reg(index)[lane])
			if uint64(i) >= uint64(len(targets)) {
				w.fail(lane, Illegal, "the index is %d; the list has %d targets", i, len(targets))
			}
			return *targets[i]
		})
	})
}

// scatter sends each lane to an op of its own.
func (w *warp) scatter(active mask, target func(lane int) int32) {
	var targets [warpSize]int32
	for l := range active.lanes() {
		targets[l] = target(l)
	}
	for active != 0 {
		pc, together := targets[active.first()], mask(0)
		for l := range active.lanes() {
			together |= mask(flag(targets[l] == pc)) << l
		}
		active &^= together
		w.jump(together, pc)
	}
}

// tryCancel takes over the next cluster that has not started. Its response holds that cluster's first %ctaid, and then 1.
func (d *decoder) tryCancel(x *ptx.ClusterlaunchcontrolTryCancel) bool {
	const size = 16
	d.program.ordered = true
	response, barrier := d.address(x.Response, x.Space), d.address(x.Mbar, x.Space)
	return d.emit(func(w *warp, active mask) {
		for l := range active.lanes() {
			var answer [size]byte
			if index, ok := w.launch.take(); ok {
				id := w.launch.blockID(index, 0)
				for i, word := range [...]int{id[0], id[1], id[2], 1} {
					putBytes(answer[4*i:][:4], uint64(word))
				}
			}
			to, signal := response.shared(w, l, size, size), barrier.mbarrierPlace(w, l)
			for _, b := range w.cluster.blocks {
				if x.Multicast || b == to.block {
					w.marked(l, to.within(b)).define()
					w.deliver(l, to.within(b), signal.within(b), answer[:], nil, nil)
				}
			}
		}
	})
}

func (d *decoder) queryCancel(x *ptx.ClusterlaunchcontrolQueryCancel) bool {
	response, results := d.source(x.Response, ptx.B128), d.dests(either(x.D, x.DVec))
	first := map[ptx.CancelQuery]int{ptx.CancelQueryFirstCTAY: 1, ptx.CancelQueryFirstCTAZ: 2, ptx.CancelQueryIsCanceled: 3}[x.Query]
	words := [...]operand{response, response.high()}
	keep := lowBits(max(x.Type.Bits(), 1))
	return d.emit(func(w *warp, active mask) {
		for l := range active.lanes() {
			for i, to := range results {
				w.reg(to)[l] = w.reg(words[(first+i)/2])[l] >> ((first + i) % 2 * 32) & keep
			}
		}
	})
}
