package sim

import (
	"hash/crc32"
	"slices"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// A bulkQueue holds a thread's bulk stores, which complete by groups.
type bulkQueue struct {
	// agent is that of lane 0's reads of shared memory. The other lanes' follow, and then their writes.
	agent agent
	groups
	writes  groups // as wait_group counts them without .read
	pending []func()
}

// groups counts work that is issued, committed in groups and waited for.
type groups struct {
	issued, waited uint32
	ends           []uint32 // the count issued when each open group was committed
}

func (g *groups) commit() {
	g.ends = append(g.ends[max(len(g.ends)-queueDepth, 0):], g.issued)
}

// wait closes all but the newest groups, and reports whether that covers more work.
func (g *groups) wait(newest int) bool {
	n, before := len(g.ends)-max(newest, 0), g.waited
	if n > 0 {
		g.waited, g.ends = g.ends[n-1], g.ends[n:]
	}
	return g.waited != before
}

func (w *warp) bulkQueue(lane int) *bulkQueue {
	if w.bulk[lane] == nil {
		w.bulk[lane] = new(bulkQueue)
		if i := slices.IndexFunc(w.bulk[:], func(q *bulkQueue) bool { return q != nil && q.agent != 0 }); i >= 0 {
			w.bulk[lane].agent = w.bulk[i].agent
		} else {
			w.bulk[lane].agent = w.cluster.newAgents(2 * warpSize)
		}
	}
	return w.bulk[lane]
}

// storeLater queues a write to global memory, and returns the visit for its reads of shared memory.
func (w *warp) storeLater(lane int, spans []span, source []byte, reduces bool, store func()) visit {
	q, use := w.bulkQueue(lane), w.useGlobal(lane, byBulk, true, spans)
	q.issued++
	writes := w.asyncVisit(lane, true, byBulk, q.agent+warpSize, q.issued)
	writes.moveTo(lane)
	if writes.strong = reduces; len(spans) > 0 {
		sum := crc32.Update(uint32(spans[0].from), crc32.IEEETable, source)
		writes.contents = uint16(sum ^ sum>>16)
	}
	writes.touchSpans(spans)
	q.pending = append(q.pending, func() {
		store()
		w.cluster.endUse(use)
		w.cluster.progress++
	})
	q.complete(queueDepth)
	reads := w.asyncVisit(lane, false, byBulk, q.agent, q.issued)
	reads.moveTo(lane)
	return reads
}

// complete does all but the newest stores.
func (q *bulkQueue) complete(newest int) {
	for ; len(q.pending) > newest; q.pending = q.pending[1:] {
		q.pending[0]()
	}
}

func (w *warp) finishBulk(lanes mask) {
	for l := range lanes.lanes() {
		if w.bulk[l] != nil {
			w.bulk[l].complete(0)
		}
	}
}

func (d *decoder) bulkCopy(x ptx.Instruction) bool {
	switch x := x.(type) {
	case *ptx.CpAsyncBulk:
		return d.copyBytes(x, nil, 0)
	case *ptx.CpReduceAsyncBulk:
		plain := &ptx.CpAsyncBulk{DstSpace: x.DstSpace, SrcSpace: x.SrcSpace, Dst: x.Dst, Src: x.Src, Size: x.Size, Mbar: x.Mbar}
		return d.copyBytes(plain, reducer(x.Op, x.Type, x.DstSpace == ptx.Global), reducedBytes(x.Op, x.Type))
	case *ptx.CpAsyncBulkCommitGroup:
		return d.eachLane(func(w *warp, l int) {
			// Older work is all that a wait can be for, so groups before the first store need not be counted.
			if q := w.bulk[l]; q != nil {
				q.commit()
				q.writes.issued = q.issued
				q.writes.commit()
			}
		})
	case *ptx.CpAsyncBulkWaitGroup:
		return d.eachLane(func(w *warp, l int) {
			q := w.bulk[l]
			if q != nil && q.wait(int(x.N.Value())) {
				q.complete(int(q.issued - q.waited))
				w.observe(1<<l, q.agent+agent(l), q.waited)
			}
			if q != nil && !x.Read && q.writes.wait(int(x.N.Value())) {
				w.observe(1<<l, q.agent+warpSize+agent(l), q.writes.waited)
			}
		})
	case *ptx.StAsync:
		if !x.Mbar.IsSet() {
			return d.store(d.address(x.A, x.Space), x.Type, either(x.B, x.BVec), x.Sem, x.Scope)
		}
		return d.sendRegisters(x, nil, 0)
	case *ptx.RedAsync:
		if !x.Mbar.IsSet() {
			return d.readModifyWrite(&ptx.Atom{Sem: x.Sem, Scope: x.Scope, Space: x.Space, Op: x.Op, Type: x.Type, A: x.A, B: x.B})
		}
		return d.sendRegisters(&ptx.StAsync{Space: x.Space, Type: x.Type, A: x.A, B: x.B, Mbar: x.Mbar}, reducer(x.Op, x.Type, false), x.Op)
	}
	return false
}

// A combiner reduces a range of elements into another. Nil copies them.
type combiner func(to, from []byte)

func (c combiner) apply(to, from []byte) {
	if c == nil {
		copy(to, from)
	} else {
		c(to, from)
	}
}

func reducer(op ptx.Op, t ptx.Type, global bool) combiner {
	reduce, size := reduction(op, t, global), t.Bits()/8
	return func(to, from []byte) {
		for i := 0; i+size <= min(len(to), len(from)); i += size {
			putBytes(to[i:][:size], reduce(getBytes(to[i:][:size]), getBytes(from[i:][:size])))
		}
	}
}

// receivers returns the blocks that a copy goes to: the one that its address names, or those of a multicast's mask.
func (w *warp) receivers(lane int, named *block, multicast bool, ranks operand) (blocks []*block) {
	if !multicast {
		return []*block{named}
	}
	set := mask(uint16(w.reg(ranks)[lane]))
	if set>>len(w.cluster.blocks) != 0 {
		w.fail(lane, Illegal, "the multicast mask is %#b; the cluster has %d blocks", set, len(w.cluster.blocks))
	}
	for rank := range set.lanes() {
		blocks = append(blocks, w.cluster.blocks[rank])
	}
	return blocks
}

// signalled returns the barrier that a copy into a block signals, which must be that block's.
func (w *warp) signalled(lane int, barrier location, b *block, multicast bool) location {
	if !multicast && barrier.block != b {
		w.fail(lane, Illegal, "the data goes to block %d of the cluster and the mbarrier is in block %d; they must be in one", b.rank, barrier.block.rank)
	}
	return barrier.within(b)
}

// deliver starts a write to shared memory that signals a barrier, and ends a use of global memory if there is one.
// Reductions to one place do not race with one another.
func (w *warp) deliver(lane int, to, barrier location, from []byte, combine combiner, use *globalUse) visit {
	v := w.track(lane, w.mbarrierAt(lane, barrier), len(to.data), func() {
		combine.apply(to.data, from)
		w.cluster.endUse(use)
	})
	v.strong = combine != nil
	v.touch(&to.block.shadow, uint32(to.address-sharedStart), uint32(len(to.data)))
	return v
}

func (d *decoder) copyBytes(x *ptx.CpAsyncBulk, combine combiner, reduced int) bool {
	to, from, size := d.address(x.Dst, x.DstSpace), d.address(x.Src, x.SrcSpace), d.source(x.Size, ptx.U32)
	if x.DstSpace == ptx.Global {
		return d.storeBytes(to, from, size, d.sourceOr(x.ByteMask, ptx.B16, lowBits(chunkBytes)), combine, reduced)
	}
	d.program.bulkFills = true
	barrier, ranks := d.address(x.Mbar, x.DstSpace), d.source(x.CtaMask, ptx.B16)
	left, right := d.source(x.IgnoreLeft, ptx.U32), d.source(x.IgnoreRight, ptx.U32)
	return d.eachLane(func(w *warp, l int) {
		n := w.byteCount(l, size, chunkBytes)
		target, signal := to.shared(w, l, n, chunkBytes), barrier.mbarrierPlace(w, l)
		skip := min(int(w.reg(left)[l]%chunkBytes), n)
		w.checkAlignment(l, from.in(w, l), chunkBytes)
		inside := from
		inside.offset += uint64(skip)
		source := inside.find(w, l, max(n-skip-int(w.reg(right)[l]%chunkBytes), 0), 1)
		write := combine
		if skip > 0 {
			write = func(to, from []byte) { copy(to[skip:], from) }
		}
		var use *globalUse
		if source.block == nil {
			use = w.useGlobal(l, byBulk, false, []span{{source.address, source.address + uint64(len(source.data))}})
		}
		for i, b := range w.receivers(l, target.block, x.Multicast, ranks) {
			v := w.deliver(l, target.within(b), w.signalled(l, signal, b, x.Multicast), source.data, write, use)
			w.moveMarks(l, w.marked(l, target.within(b)).part(skip, len(source.data)), w.marked(l, source), reduced)
			if source.block != nil {
				v.writes, v.strong = false, false
				w.note(&v, &source)
			} else if i == 0 {
				v.copiesFrom(use.spans, x.Multicast)
			}
		}
	})
}

func (d *decoder) storeBytes(to, from address, size, byteMask operand, combine combiner, reduced int) bool {
	d.program.ordered = d.program.ordered || combine != nil
	return d.eachLane(func(w *warp, l int) {
		n := w.byteCount(l, size, chunkBytes)
		target, source := to.find(w, l, n, chunkBytes), from.shared(w, l, n, chunkBytes)
		write, spans := combine, []span{{target.address, target.address + uint64(n)}}
		if chosen := uint16(w.reg(byteMask)[l]); ^chosen != 0 {
			spans = nil
			for at := 0; at < n; at += chunkBytes {
				spans = byteSet{low: uint64(chosen)}.appendTo(spans, target.address+uint64(at))
			}
			write = func(to, from []byte) {
				for i := range to {
					if chosen>>(i%chunkBytes)&1 != 0 {
						to[i] = from[i]
					}
				}
			}
		}
		v := w.storeLater(l, spans, source.data, combine != nil, func() { write.apply(target.data, source.data) })
		w.note(&v, &source)
		w.storeChosenMarks(l, target, source, uint16(w.reg(byteMask)[l]), reduced)
	})
}

// sendRegisters models st.async and red.async into shared memory.
func (d *decoder) sendRegisters(x *ptx.StAsync, combine combiner, op ptx.Op) bool {
	to, barrier := d.address(x.A, x.Space), d.address(x.Mbar, x.Space)
	from, size := d.sources(either(x.B, x.BVec), x.Type), x.Type.Bits()/8
	d.conveys(from)
	total := size * len(from)
	return d.emit(func(w *warp, active mask) {
		// The lanes that signal one barrier, and know the same, are one piece of work.
		for active != 0 {
			first, together := active.first(), mask(0)
			for l := range active.lanes() {
				together |= mask(flag(barrier.in(w, l) == barrier.in(w, first) && w.known[l] == w.known[first])) << l
			}
			active &^= together
			signal := barrier.mbarrierPlace(w, first)
			data, offsets := make([]byte, 0, total*together.count()), make([]uint32, 0, together.count())
			v := w.track(first, w.mbarrierAt(first, signal), cap(data), func() {
				for i, offset := range offsets {
					combine.apply(signal.block.shared[offset:][:total], data[i*total:][:total])
				}
			})
			v.strong = combine != nil
			for l := range together.lanes() {
				for _, o := range from {
					data = data[:len(data)+size]
					putBytes(data[len(data)-size:], w.reg(o)[l])
				}
				target := to.shared(w, l, total, total)
				w.signalled(l, signal, target.block, false)
				offsets, v.lane = append(offsets, uint32(target.address-sharedStart)), uint8(l)
				v.touch(&target.block.shadow, uint32(target.address-sharedStart), uint32(total))
				w.writeMarks(l, target, from, op)
			}
		}
	})
}
