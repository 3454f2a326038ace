package sim

import (
	"slices"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// A copyQueue holds a warp's cp.async that its threads have yet to wait for.
type copyQueue struct {
	agent   agent // of lane 0's copies; 0 before the first
	pending []*warpCopy
	groups  [warpSize]int // committed by each lane
	// tracked is each lane's latest copy that completed through an mbarrier, and so left the queue.
	tracked [warpSize]struct {
		time  uint32
		group int
	}
}

func (w *warp) copyQueue() *copyQueue {
	if w.copies == nil {
		w.copies = new(copyQueue)
	}
	return w.copies
}

// A warpCopy is one cp.async of a warp.
type warpCopy struct {
	lanes      mask // whose copies are not complete
	time, size uint32
	to         [warpSize]uint32
	from       [warpSize][]byte
	group      [warpSize]int
	use        *globalUse
}

func (d *decoder) asyncCopy(x ptx.Instruction) bool {
	commit := func(w *warp, active mask) {
		for l := range active.lanes() {
			w.copyQueue().groups[l]++
		}
	}
	switch x := x.(type) {
	case *ptx.CpAsync:
		return d.startCopy(x)
	case *ptx.CpAsyncCommitGroup:
		return d.emit(commit)
	case *ptx.CpAsyncWaitGroup:
		return d.emit(func(w *warp, active mask) { w.waitForCopies(active, int(x.N.Value())) })
	case *ptx.CpAsyncWaitAll:
		return d.emit(func(w *warp, active mask) {
			commit(w, active)
			w.waitForCopies(active, 0)
		})
	case *ptx.CpAsyncMbarrierArrive:
		return d.arriveAfterCopies(x)
	}
	return false
}

func (d *decoder) startCopy(x *ptx.CpAsync) bool {
	size := int(x.Size.Value())
	to, from := d.address(x.Dst, x.Space), d.address(x.Src, ptx.Global)
	given, ignored := d.sourceOr(x.SrcSize, ptx.U32, uint64(size)), d.source(x.IgnoreSrc, ptx.Pred)
	return d.emit(func(w *warp, active mask) {
		q := w.copyQueue()
		if q.agent == 0 {
			q.agent = w.cluster.newAgents(warpSize)
		}
		c := &warpCopy{lanes: active, time: w.time, size: uint32(size), group: q.groups}
		v := w.asyncVisit(0, true, byCopy, q.agent, w.time)
		spans := make([]span, 0, active.count())
		// The read counts as its thread's from now on; useGlobal guards the source until it is made.
		read, sources, whole := w.visit(0, false), &w.cluster.reach.at, mask(0)
		for l := range active.lanes() {
			n := int(uint32(w.reg(given)[l]) * uint32(w.reg(ignored)[l]&1^1))
			if n > size {
				w.fail(l, Illegal, "the source has %d bytes; it can have at most the copy's %d", n, size)
			}
			var source location
			if n > 0 {
				p := from.find(w, l, n, size)
				source = p
				c.from[l], spans = p.data, append(spans, span{p.address, p.address + uint64(n)})
				if sources[l] = p.address; n == size {
					whole |= 1 << l
				} else {
					read.moveTo(l)
					w.note(&read, &p)
				}
			}
			p := to.shared(w, l, size, size)
			w.fillMarks(l, &p, &source)
			c.to[l] = uint32(p.address - sharedStart)
			v.moveTo(l)
			w.note(&v, &p)
		}
		read.touchLanes(whole, sources, 0, uint64(size))
		c.use = w.useGlobal(active.first(), byCopy, false, spans)
		q.pending = append(q.pending, c)
		w.time++
	})
}

// land does one lane's part of a copy.
func (w *warp) land(c *warpCopy, lane int) {
	to := w.block.shared[c.to[lane]:][:c.size]
	clear(to[copy(to, c.from[lane]):])
	c.lanes &^= 1 << lane
	// Global memory is watched only while no lane's part has landed, so that a thread may reuse its own source.
	w.cluster.endUse(c.use)
}

func (q *copyQueue) tidy() {
	q.pending = slices.DeleteFunc(q.pending, func(c *warpCopy) bool { return c.lanes == 0 })
}

func (w *warp) waitForCopies(active mask, newest int) {
	q := w.copyQueue()
	for _, c := range q.pending {
		for l := range (c.lanes & active).lanes() {
			if c.group[l] < q.groups[l]-newest {
				w.land(c, l)
				w.settle(&w.block.shadow, l, c.time, c.to[l], c.size)
			}
		}
	}
	q.tidy()
	for l := range active.lanes() {
		if t := &q.tracked[l]; t.time != 0 && t.group < q.groups[l]-newest {
			w.observe(1<<l, q.agent+agent(l), t.time)
			t.time = 0
		}
	}
}

func (d *decoder) arriveAfterCopies(x *ptx.CpAsyncMbarrierArrive) bool {
	a := d.address(x.Mbar, x.Space)
	return d.eachLane(func(w *warp, l int) {
		m, q, now := w.mbarrierAt(l, a.mbarrierPlace(w, l)), w.copyQueue(), w.time
		if !x.NoInc {
			m.makeRoom()
			m.pending++
		}
		// Copies that the thread has waited for count as its own writes, so it releases those too.
		w.release(1<<l, &m.arrivals)
		m.expect(func() {
			for _, c := range q.pending {
				if c.lanes.has(l) && c.time <= now {
					w.land(c, l)
					q.tracked[l].time, q.tracked[l].group = c.time, c.group[l]
				}
			}
			if q.tidy(); q.agent != 0 {
				m.arrivals.raise(q.agent+agent(l), now)
			}
			m.signal(w, l, 1, 0)
		})
	})
}
