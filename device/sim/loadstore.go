package sim

import (
	"slices"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

func (d *decoder) loadStore(x ptx.Instruction) bool {
	switch x := x.(type) {
	case *ptx.Ld:
		return d.load(d.address(x.A, x.Space), x.Type, either(x.D, x.DVec), x.Sem)
	case *ptx.LdGlobalNC:
		return d.load(d.address(x.A, ptx.Global), x.Type, either(x.D, x.DVec), 0)
	case *ptx.Ldu:
		return d.load(d.address(x.A, x.Space), x.Type, either(x.D, x.DVec), 0)
	case *ptx.St:
		return d.store(d.address(x.A, x.Space), x.Type, either(x.B, x.BVec), x.Sem)
	case *ptx.StBulk:
		return d.clearShared(x)
	case *ptx.Createpolicy:
		to := d.dest(x.D)
		return d.emit(func(w *warp, active mask) { w.reg(to).fill(active, 0) })
	case *ptx.Prefetch, *ptx.Prefetchu, *ptx.Applypriority, *ptx.Discard, *ptx.CpAsyncBulkPrefetch, *ptx.CpAsyncBulkPrefetchTensor:
		// There are no caches. What discard leaves is undefined, so the old data will do.
		return true
	}
	return false
}

// strong reports whether an access with these semantics may be part of a protocol between threads.
// If that may go through global memory, the clusters run in order.
func (d *decoder) strong(a address, sem ptx.Sem) bool {
	strong := sem != 0 && sem != ptx.SemWeak
	d.program.ordered = d.program.ordered || strong && (a.space == 0 || a.space == ptx.Global)
	return strong
}

func (d *decoder) load(a address, t ptx.Type, results []ptx.Operand, sem ptx.Sem) bool {
	to, bits := halves(d.dests(results), t.Bits())
	size, strong := bits/8, d.strong(a, sem)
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
		v, r := w.visit(0, false), &w.cluster.reach
		v.strong = strong
		for rest := active; rest != 0; rest &^= r.lanes {
			a.reach(w, rest, total, r)
			for l := range r.watched(w, false).lanes() {
				r.note(&v, l, skipped)
			}
			for i, o := range to {
				r.read(&w.regs[o.slot], i*size, size, extend)
			}
		}
		if strong {
			w.readFlag(active, r.global())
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

func (d *decoder) store(a address, t ptx.Type, inputs []ptx.Operand, sem ptx.Sem) bool {
	from := d.sources(inputs, t)
	for i, o := range inputs {
		if o == ptx.Blank {
			from[i] = d.dest(o)
		}
	}
	from, bits := halves(from, t.Bits())
	size, keep, strong := bits/8, lowBits(bits), d.strong(a, sem)
	total, skipped := size*len(from), skippedBytes(from, size)
	return d.emit(func(w *warp, active mask) {
		v, r := w.visit(0, true), &w.cluster.reach
		v.strong = strong
		for rest := active; rest != 0; rest &^= r.lanes {
			a.reach(w, rest, total, r)
			watched := r.watched(w, true)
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
		}
		w.cluster.progress++
		if strong {
			w.writeFlag(active, sem)
		}
	})
}

// readFlag follows a strong read. The thread may be polling, and it acquires whatever any strong write of
// its cluster has released. That is more than the memory model promises, so it never causes a false report.
func (w *warp) readFlag(active mask, global bool) {
	w.polled(nil)
	if global {
		w.cluster.watching++
	}
	if flags := w.cluster.flags; flags != nothingKnown && (flags != w.flags || active&^w.flagged != 0) {
		w.acquire(active, flags)
		w.flags, w.flagged = flags, active
	}
}

// writeFlag follows a strong write, which releases if it says so or comes after a fence.
func (w *warp) writeFlag(active mask, sem ptx.Sem) {
	if w.launch.tracked && (w.fenced || sem == ptx.SemRelease || sem == ptx.SemAcqRel) {
		released := &tally{clock: *w.cluster.flags.clone()}
		w.release(active, released)
		w.cluster.flags = &released.clock
	}
}

func (d *decoder) clearShared(x *ptx.StBulk) bool {
	const unit = 8
	a, size := d.address(x.A, x.Space), d.source(x.Size, ptx.U64)
	return d.eachLane(func(w *warp, l int) {
		p, v := a.shared(w, l, w.byteCount(l, size, unit), unit), w.visit(l, true)
		v.repeats = !slices.ContainsFunc(p.data, func(b byte) bool { return b != 0 })
		w.note(&v, &p)
		clear(p.data)
		w.cluster.progress++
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
