package sim

import (
	"cmp"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

func (d *decoder) atomic(x ptx.Instruction) bool {
	switch x := x.(type) {
	case *ptx.Atom:
		return d.readModifyWrite(x)
	case *ptx.Red:
		return d.readModifyWrite(&ptx.Atom{Sem: x.Sem, Scope: x.Scope, Space: x.Space, Op: x.Op, Type: x.Type, A: x.A, B: x.B, BVec: x.BVec})
	}
	return false
}

// readModifyWrite models atom, and red as an atom with no result. Lanes take their turns from the lowest up.
func (d *decoder) readModifyWrite(x *ptx.Atom) bool {
	a, returns := d.address(x.A, x.Space), x.D.IsSet() || x.DVec != nil
	order := d.accessOrdering(a, cmp.Or(x.Sem, ptx.SemRelaxed), x.Scope)
	// Triton's reductions are atom.acq_rel with a result that goes nowhere, so no thread can count on what they acquire.
	d.program.listens = d.program.listens || d.anyRead(either(x.D, x.DVec))
	b, bits := halves(d.sources(either(x.B, x.BVec), x.Type), x.Type.Bits())
	c, _ := halves([]operand{d.source(x.C, x.Type)}, x.Type.Bits())
	to, _ := halves(d.dests(either(x.D, x.DVec)), x.Type.Bits())
	size, keep, compares := bits/8, lowBits(bits), x.Op == ptx.OpCAS
	combine := [2]func(old, b uint64) uint64{reduction(x.Op, x.Type, false), reduction(x.Op, x.Type, true)}
	marks, stops := update{x.Op, x.Type.Lanes(), b, c, to}, d.program.gpu.config.stops()
	d.conveys(b, c)
	return d.emit(func(w *warp, active mask) {
		v := w.orderedVisit(true, order)
		v.observes = returns
		watching, changed := w.cluster.watching, false
		var p location
		for l := range active.lanes() {
			p = a.find(w, l, size*len(b), size*len(b))
			v.moveTo(l)
			w.note(&v, &p)
			marks.mark(w, l, p)
			var old [8]uint64
			matches := true
			for i := range b {
				old[i] = getBytes(p.data[i*size:][:size])
				matches = matches && old[i] == w.reg(b[i])[l]&keep
			}
			for i := range b {
				next := old[i]
				if !compares {
					next = combine[flag(p.global())](old[i], w.reg(b[i])[l]&keep) & keep
				} else if matches {
					next = w.reg(c[i])[l] & keep
				}
				if stops {
					w.watchUpdate(l, x.Type, w.marked(l, p).part(i*size, size), old[i], w.reg(b[i])[l], next)
				}
				putBytes(p.data[i*size:][:size], next)
				changed = changed || next != old[i]
			}
			for i, o := range to {
				w.reg(o)[l] = old[i]
			}
			// Its own acquire comes too late for the atomic itself, which in another order would have found nothing.
			for i := 0; w.launch.listens && i < len(b); i++ {
				if returns {
					w.readFlag(1<<l, p.block, p.address+uint64(i*size), order)
				}
				if matches || !compares {
					w.writeFlag(l, p.block, p.address+uint64(i*size), order, true)
				}
			}
		}
		if changed {
			w.cluster.progress++
		} else {
			w.cluster.watching = watching
		}
		if returns {
			w.polls(p.global())
		}
		w.endRelease(order)
	})
}

// reduction returns what atom, red and the asynchronous reductions do to one element in global or shared memory.
func reduction(op ptx.Op, t ptx.Type, global bool) func(old, b uint64) uint64 {
	element := integerOperation(op, t)
	if isFloat(t) {
		// The adder beside the L2 cache flushes f32 subnormals; that of shared memory does not.
		element = floatOperation(extreme{op: op}, floatingOf(t, 0, global && t == ptx.F32))
	}
	whole := packed(t, element)
	return func(old, b uint64) uint64 { return whole(old, b, 0) }
}
