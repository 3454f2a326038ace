package sim

import (
	"fmt"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

const (
	mbarrierBytes = 8
	maxCount      = 1<<20 - 1 // of arrivals, and of bytes in flight
	// A state token holds the pending count, and above it the phase.
	phaseShift = 20
	// mbarrierSeal is what an mbarrier's bytes hold, so that a store over them shows.
	mbarrierSeal = 0x7ffb_7ffa_7ff9_7ff8
)

// An mbarrier lives beside its eight bytes of shared memory, not in them.
type mbarrier struct {
	block                   *block
	address                 uint64
	expected, pending, owed int // owed is the count of transaction bytes
	phase                   uint64

	arrivals tally  // of this phase and all before
	released *clock // of the phases that are complete

	// incoming is work that will signal the barrier. It is done, in order, only when a poll needs it.
	incoming []func()
	agent    agent // stands for the copies among it
	copies   uint32
	awaited  uint32 // those of them that some thread has seen complete
	latest   issuer // of the last one

	round       uint32 // of the cluster barrier, the first after the barrier's initialisation
	invalidated bool
	polls       []lastPoll // by warp of the block
}

// A lastPoll is when and where a warp last tested an mbarrier. Its time is 0 if it never has.
type lastPoll struct {
	time  uint32
	round uint32 // of the cluster barrier, the first after it
	pc    int32
	lane  uint8
}

// checkUnwatched reports a thread that ends an mbarrier's life and does not know that the other warps have stopped polling it.
// One that is late would miss the phase that it waits for.
func (w *warp) checkUnwatched(lane int, m *mbarrier) {
	for i, p := range m.polls {
		poller := m.block.warps[i]
		if p.time == 0 || poller == w || m.block.outlived>>i&1 != 0 ||
			w.knowsReached(uint8(lane), poller, p.time) || w.cluster.barrier.passed(w.known[lane], p.round) {
			continue
		}
		r := w.report(lane, Race, "another warp may still be polling the mbarrier at %s; it needs a barrier after that warp's wait", w.launch.sharedPlace(m.address))
		r.Other = new(poller.site(p.pc, int(p.lane)))
		w.launch.raise(r)
	}
	m.polls = nil
}

func (m *mbarrier) String() string {
	return fmt.Sprintf("the mbarrier at shared address %#x, whose phase %d lacks %d of %d arrivals and %d bytes",
		m.address, m.phase, m.pending, m.expected, m.owed)
}

// expect adds incoming work.
func (m *mbarrier) expect(work func()) {
	m.drain(func() bool { return len(m.incoming) < queueDepth })
	m.incoming = append(m.incoming, work)
}

// drain does incoming work until a condition holds or there is none left.
func (m *mbarrier) drain(enough func() bool) {
	for len(m.incoming) > 0 && !enough() {
		work := m.incoming[0]
		m.incoming = m.incoming[1:]
		work()
	}
}

// signal takes arrivals and bytes off what the phase lacks, and completes it if that was all.
func (m *mbarrier) signal(w *warp, lane, arrivals, bytes int) {
	if arrivals > m.pending {
		w.fail(lane, Illegal, "%d more arrive at %v", arrivals, m)
	}
	m.pending -= arrivals
	if m.owed -= bytes; m.owed > maxCount || m.owed < -maxCount {
		w.fail(lane, Illegal, "more than %d bytes are in flight at %v", maxCount, m)
	}
	if m.pending == 0 && m.owed == 0 {
		m.phase, m.pending, m.released = m.phase+1, m.expected, m.arrivals.clone()
	}
	w.cluster.progress++
}

// makeRoom finishes the work that holds up a phase in which everyone has arrived, before someone arrives for the next.
func (m *mbarrier) makeRoom() { m.drain(func() bool { return m.pending > 0 }) }

func (a *address) mbarrierPlace(w *warp, lane int) location {
	return a.shared(w, lane, mbarrierBytes, mbarrierBytes)
}

// mbarrierAt returns the barrier at a location, whose initialisation the thread must have seen.
func (w *warp) mbarrierAt(lane int, p location) *mbarrier {
	m := p.block.mbarriers[uint32(p.address)]
	if m == nil || m.invalidated {
		w.fail(lane, Illegal, "block %d of the cluster has no mbarrier at shared address %#x; it needs mbarrier.init, and a barrier after that", p.block.rank, p.address)
	}
	if getBytes(p.data) != mbarrierSeal {
		w.fail(lane, Illegal, "the mbarrier at %s has been overwritten since its mbarrier.init", w.launch.sharedPlace(p.address))
	}
	if w.knowsInitialised(lane, m) {
		return m
	}
	v := w.visit(lane, false)
	v.unrecorded = true
	v.touch(&p.block.shadow, uint32(p.address-sharedStart), cellBytes)
	return m
}

// track makes a barrier count a copy's bytes when they land, and returns the visit for the copy's accesses.
func (w *warp) track(lane int, m *mbarrier, bytes int, land func()) visit {
	m.copies++
	number := m.copies
	m.latest = issuer{w, lane, w.at}
	m.expect(func() {
		land()
		m.arrivals.raise(m.agent, number)
		m.signal(w, lane, 0, bytes)
	})
	return w.asyncVisit(lane, true, byBulk, m.agent, number)
}

// checkCopiesAwaited reports a block that exits while a copy may still write to its shared memory, which another block is then given.
func (b *block) checkCopiesAwaited(last *warp, lane int) {
	var first *mbarrier
	for _, m := range b.mbarriers {
		if m.awaited < m.copies && (first == nil || m.address < first.address) {
			first = m
		}
	}
	if first != nil {
		r := last.report(lane, MissingWait, "the block exits, and no thread has waited for a copy that signals the mbarrier at %s", last.launch.sharedPlace(first.address))
		r.Other = new(first.latest.w.site(first.latest.pc, first.latest.lane))
		last.launch.raise(r)
	}
}

func (d *decoder) mbarrier(x ptx.Instruction) bool {
	switch x := x.(type) {
	case *ptx.MbarrierInit:
		return d.initMbarrier(x)
	case *ptx.MbarrierInval:
		a := d.address(x.Mbar, x.Space)
		return d.eachLane(func(w *warp, l int) {
			p := a.mbarrierPlace(w, l)
			if m := p.block.mbarriers[uint32(p.address)]; m != nil {
				w.checkUnwatched(l, m)
				m.drain(func() bool { return false })
				m.invalidated = true
			}
		})
	case *ptx.MbarrierExpectTx:
		return d.transact(d.address(x.Mbar, x.Space), x.TxCount, -1)
	case *ptx.MbarrierCompleteTx:
		return d.transact(d.address(x.Mbar, x.Space), x.TxCount, 1)
	case *ptx.MbarrierArrive:
		return d.arriveAtMbarrier(x, false)
	case *ptx.MbarrierArriveDrop:
		return d.arriveAtMbarrier((*ptx.MbarrierArrive)(x), true)
	case *ptx.MbarrierTestWait:
		return d.poll(d.address(x.Mbar, x.Space), x.Done, x.State, x.Phase, d.relaxed(x.Sem))
	case *ptx.MbarrierTryWait:
		return d.poll(d.address(x.Mbar, x.Space), x.Done, x.State, x.Phase, d.relaxed(x.Sem))
	case *ptx.MbarrierPendingCount:
		state, to := d.source(x.State, ptx.B64), d.dest(x.Count)
		return d.eachLane(func(w *warp, l int) { w.reg(to)[l] = w.reg(state)[l] & maxCount })
	}
	return false
}

func (w *warp) arrivalCount(lane int, count operand) int {
	n := int(uint32(w.reg(count)[lane]))
	if n < 1 || n > maxCount {
		w.fail(lane, Illegal, "the count is %d; it must be 1 to %d", n, maxCount)
	}
	return n
}

func (d *decoder) initMbarrier(x *ptx.MbarrierInit) bool {
	a, count := d.address(x.Mbar, x.Space), d.source(x.Count, ptx.U32)
	return d.eachLane(func(w *warp, l int) {
		p, n, v := a.mbarrierPlace(w, l), w.arrivalCount(l, count), w.visit(l, true)
		old := p.block.mbarriers[uint32(p.address)]
		v.repeats = old != nil && !old.invalidated && old.phase == 0 && old.expected == n && old.pending == n
		w.note(&v, &p)
		w.marked(l, p).define()
		putBytes(p.data, mbarrierSeal)
		if v.repeats {
			return
		}
		if p.block.mbarriers == nil {
			p.block.mbarriers = map[uint32]*mbarrier{}
		}
		m := &mbarrier{block: p.block, address: p.address, expected: n, pending: n, released: nothingKnown, round: w.nextClusterRound(l)}
		if old != nil {
			w.checkUnwatched(l, old)
			// Persistent kernels initialise a barrier for each tile. A new agent each time would lengthen every clock.
			m.agent, m.copies, m.awaited, m.latest = old.agent, old.copies, old.awaited, old.latest
		}
		w.cluster.agentFor(&m.agent)
		p.block.mbarriers[uint32(p.address)] = m
	})
}

func (d *decoder) transact(a address, count ptx.Operand, sign int) bool {
	bytes := d.source(count, ptx.U32)
	return d.eachLane(func(w *warp, l int) {
		w.mbarrierAt(l, a.mbarrierPlace(w, l)).signal(w, l, 0, sign*int(uint32(w.reg(bytes)[l])))
	})
}

func (d *decoder) arriveAtMbarrier(x *ptx.MbarrierArrive, drops bool) bool {
	a, state := d.address(x.Mbar, x.Space), d.dest(x.State)
	count, bytes := d.sourceOr(x.Count, ptx.U32, 1), d.source(x.TxCount, ptx.U32)
	relaxed := d.relaxed(x.Sem)
	// ptxas puts a fence before a release to the cluster.
	fences := !relaxed && x.Scope == ptx.ScopeCluster
	return d.eachLane(func(w *warp, l int) {
		m, n := w.mbarrierAt(l, a.mbarrierPlace(w, l)), w.arrivalCount(l, count)
		m.makeRoom()
		phase, token := m.phase, m.phase<<phaseShift|uint64(m.pending)
		if drops {
			m.expected -= n
		}
		if fences {
			w.loads.finish()
		}
		if relaxed && !w.launch.tensorFences {
			w.releaseFenced(1<<l, blockScope, &m.arrivals)
		} else {
			w.noteLapse()
			w.release(1<<l, &m.arrivals)
		}
		m.signal(w, l, n, -int(uint32(w.reg(bytes)[l])))
		if x.NoComplete && m.phase != phase {
			w.fail(l, Illegal, "it completes the phase, which .noComplete promises not to")
		}
		w.reg(state)[l] = token
		w.announce(m, phase)
	})
}

// announce gives the other warps a turn if a phase has just ended. On the hardware those that
// poll see it long before the next one ends, and kernels in which all threads poll count on that.
func (w *warp) announce(m *mbarrier, before uint64) {
	if m.phase != before {
		w.giveWay()
	}
}

// poll models test_wait, and a try_wait that times out at once.
func (d *decoder) poll(a address, done, state, parity ptx.Operand, relaxed bool) bool {
	result, phase, shift := d.dest(done), d.source(parity, ptx.U32), 0
	if state.IsSet() {
		phase, shift = d.source(state, ptx.B64), phaseShift
	}
	return d.emit(func(w *warp, active mask) {
		for active != 0 {
			// Lanes that ask the same question, and know the same, get their answer together.
			lane, alike := active.first(), mask(0)
			address, wanted := a.in(w, lane), w.reg(phase)[lane]>>shift&1
			if w.alike && w.reg(a.base).differences()|w.reg(phase).differences() == 0 {
				alike = active
			}
			for l := range (active &^ alike).lanes() {
				alike |= mask(flag(a.in(w, l) == address && w.reg(phase)[l]>>shift&1 == wanted && w.known[l] == w.known[lane])) << l
			}
			active &^= alike
			m := w.mbarrierAt(lane, a.mbarrierPlace(w, lane))
			if m.polls == nil {
				m.polls = make([]lastPoll, len(w.block.warps))
			}
			m.polls[w.index] = lastPoll{w.time, w.nextClusterRound(lane), w.at, uint8(lane)}
			before, complete := m.phase, func() bool { return m.phase&1 != wanted }
			switch m.drain(complete); {
			case !complete():
				w.polled(m)
			case relaxed && !w.launch.tensorFences:
				w.acquireLater(alike, m.released)
			default:
				w.acquire(alike, m.released)
			}
			if complete() {
				m.awaited = max(m.awaited, m.released.at(m.agent))
			}
			w.reg(result).fill(alike, flag(complete()))
			w.announce(m, before)
		}
	})
}
