package sim

import (
	"slices"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

func (d *decoder) loadStore(x ptx.Instruction) bool {
	switch x := x.(type) {
	case *ptx.Ld:
		a := d.address(x.A, x.Space)
		if swap := d.swapSeededBy(x); swap != nil {
			x.Sem, x.Scope = ptx.SemRelaxed, swap.Scope
		}
		return d.load(a, x.Type, either(x.D, x.DVec), d.accessOrdering(a, x.Sem, x.Scope))
	case *ptx.LdGlobalNC:
		return d.load(d.address(x.A, ptx.Global), x.Type, either(x.D, x.DVec), ordering{incoherent: true})
	case *ptx.Ldu:
		return d.load(d.address(x.A, x.Space), x.Type, either(x.D, x.DVec), ordering{incoherent: true})
	case *ptx.St:
		return d.store(d.address(x.A, x.Space), x.Type, either(x.B, x.BVec), x.Sem, x.Scope)
	case *ptx.StBulk:
		return d.clearShared(x)
	case *ptx.Discard:
		return d.discard(x)
	case *ptx.Createpolicy:
		to := d.dest(x.D)
		return d.emit(func(w *warp, active mask) { w.reg(to).fill(active, 0) })
	case *ptx.Prefetch, *ptx.Prefetchu, *ptx.Applypriority, *ptx.CpAsyncBulkPrefetch, *ptx.CpAsyncBulkPrefetchTensor:
		// There are no caches.
		return true
	}
	return false
}

func (d *decoder) load(a address, t ptx.Type, results []ptx.Operand, order ordering) bool {
	to, bits := halves(d.dests(results), t.Bits())
	size := bits / 8
	d.program.listens = d.program.listens || order.strong
	total, extend := size*len(to), uint(64-bits)*uint(flag(t.Kind() == ptx.SignedKind))
	if a.base.constant != nil && (a.space == ptx.Param || a.space == ptx.Const) && generic(a.space, a.offset) >= paramWindow {
		return d.emit(func(w *warp, active mask) {
			data := a.find(w, active.first(), total, total).data
			for i, o := range to {
				w.reg(o).fill(active, uint64(int64(getBytes(data[i*size:][:size]))<<extend>>extend))
			}
		})
	}
	skipped := skippedBytes(to, size)
	return d.emit(func(w *warp, active mask) {
		v, r, shared := w.orderedVisit(false, order), &w.cluster.reach, false
		for rest := active; rest != 0; rest &^= r.lanes {
			a.reach(w, rest, total, r)
			if order.volatile && !w.launch.lockstep {
				v.inStep = r.lanes * mask(flag(r.spread()))
			}
			for l := range r.watched(&v, skipped).lanes() {
				r.note(&v, l, skipped)
			}
			r.read(w, to, size, extend)
			if order.strong {
				r.readFlags(w, order, len(to), size)
			}
			r.loadMarks(w, to, size, extend)
			shared = shared || r.block != nil
		}
		if shared {
			w.startLoad(v.time, to)
		}
		// An acquire holds back all that follows until it has its value.
		if order.acquires {
			w.loads.finish()
		}
		if order.strong {
			w.polls(r.global())
		}
	})
}

// skippedBytes returns a bit for each byte of a vector whose element is _, and so is not accessed.
func skippedBytes(elements []operand, size int) (skipped uint32) {
	for i, o := range elements {
		if o.constant == nil && o.slot <= sinkSlot+1 {
			skipped |= (1<<size - 1) << (i * size)
		}
	}
	return skipped
}

func (d *decoder) store(a address, t ptx.Type, inputs []ptx.Operand, sem ptx.Sem, scope ptx.Scope) bool {
	from := d.sources(inputs, t)
	for i, o := range inputs {
		if o == ptx.Blank {
			from[i] = d.dest(o)
		}
	}
	from, bits := halves(from, t.Bits())
	size, keep, order := bits/8, lowBits(bits), d.accessOrdering(a, sem, scope)
	total, skipped := size*len(from), skippedBytes(from, size)
	registers := &stored{from, size}
	d.conveys(from)
	return d.emit(func(w *warp, active mask) {
		v, r := w.orderedVisit(true, order), &w.cluster.reach
		v.stored = registers
		for rest := active; rest != 0; rest &^= r.lanes {
			a.reach(w, rest, total, r)
			watched := r.watched(&v, skipped)
			for l := range r.lanes.lanes() {
				data := r.memory[r.at[l]:][:total]
				if watched != 0 {
					v.repeats = r.block != nil
					for i := 0; v.repeats && i < len(from); i++ {
						v.repeats = getBytes(data[i*size:][:size]) == w.reg(from[i])[l]&keep
					}
					r.note(&v, l, skipped)
				}
				for i, o := range from {
					if skipped>>(i*size)&1 == 0 {
						putBytes(data[i*size:][:size], w.reg(o)[l])
					}
				}
			}
			if order.strong {
				r.writeFlags(w, order, len(from), size)
			}
			r.storeMarks(w, from, size, skipped)
		}
		w.cluster.progress++
	})
}

func (d *decoder) clearShared(x *ptx.StBulk) bool {
	const unit = 8
	a, size := d.address(x.A, x.Space), d.source(x.Size, ptx.U64)
	return d.eachLane(func(w *warp, l int) {
		p, v := a.shared(w, l, w.byteCount(l, size, unit), unit), w.visit(l, true)
		v.repeats = !slices.ContainsFunc(p.data, func(b byte) bool { return b != 0 })
		w.note(&v, &p)
		clear(p.data)
		w.marked(l, p).define()
		w.cluster.progress++
	})
}

// discard is a store of undefined bytes.
func (d *decoder) discard(x *ptx.Discard) bool {
	a := d.address(x.A, ptx.Global)
	d.program.ordered = true // as writtenBytes.remove needs
	return d.eachLane(func(w *warp, l int) {
		p, v := a.find(w, l, lineBytes, lineBytes), w.visit(l, true)
		v.repeats = true
		w.note(&v, &p)
		line := w.marked(l, p)
		line.allocation.written.remove(line.offset, line.size)
	})
}

// byteCount returns the size of a bulk operation.
func (w *warp) byteCount(lane int, size operand, multiple int) int {
	n := int(uint32(w.reg(size)[lane]))
	if n%multiple != 0 {
		w.fail(lane, Misaligned, "the size is %d bytes; it must be a multiple of %d", n, multiple)
	}
	return n
}
