package sim

import (
	"fmt"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

const barrierCount = 16

func (d *decoder) barrier(x ptx.Instruction) bool {
	switch x := x.(type) {
	case *ptx.Bar:
		return d.blockBarrier(&ptx.Barrier{Aligned: true, Action: x.Action, Popc: x.Popc, Op: x.Op, Barrier: x.Barrier, Threads: x.Threads, D: x.D, C: x.C})
	case *ptx.Barrier:
		return d.blockBarrier(x)
	case *ptx.BarWarpSync:
		return d.warpBarrier(x)
	case *ptx.BarrierCluster:
		if x.Aligned {
			d.meetAligned()
		}
		if x.Action == ptx.ActionArrive {
			relaxed := d.relaxed(x.Sem)
			return d.emit(func(w *warp, active mask) { w.arriveAtClusterBarrier(active, relaxed) })
		}
		return d.emit((*warp).waitAtClusterBarrier)
	case *ptx.Membar:
		return d.fence(&ptx.Fence{Sem: ptx.SemSC, Scope: x.Scope, ProxyKind: x.ProxyKind})
	case *ptx.Fence:
		return d.fence(x)
	case *ptx.Tcgen05Fence:
		return d.tensorFence(x)
	}
	return false
}

func (d *decoder) warpBarrier(x *ptx.BarWarpSync) bool {
	masks := d.source(x.MemberMask, ptx.B32)
	d.template.meeting = warpBarrier
	return d.emit(func(w *warp, active mask) {
		w.eachMembers(masks, active, func(w *warp, members mask) {
			if met := w.gather(members, mask(w.reg(masks)[members.first()])); met != 0 {
				w.synchronise(met)
			}
		})
	})
}

// meetAligned adds an op at which the lanes of a warp gather before an aligned barrier of the cluster.
func (d *decoder) meetAligned() {
	d.template.meeting = alignedBarrier
	d.emit(func(w *warp, active mask) { w.meet(active, barrierSite{w, w.at, active.first(), true, false}) })
	d.template.meeting = sameInstruction
}

// meet is gather for all the lanes of a warp at a barrier, which must be at one instruction if it is aligned.
func (w *warp) meet(active mask, here barrierSite) mask {
	if active != w.alive && w.arrival.first.warp == nil {
		w.arrival.first = here
	}
	here.checkAligned(w.arrival.first, "lanes of its own warp")
	if active = w.gather(active, allLanes); active != 0 {
		w.arrival.first.warp = nil
	}
	return active
}

// A barrierRound is one use of a block's barrier, from the first arrival to the last.
type barrierRound struct {
	tally
	id              int
	wanted, arrived int // warps; 0 are wanted if it is for all that have not exited
	threads, votes  int
	done            bool
	block           *block
	first           barrierSite
}

func (r *barrierRound) met() bool { return r.done }

func (r *barrierRound) goal() int {
	if r.wanted == 0 {
		return r.block.live
	}
	return r.wanted
}

func (r *barrierRound) String() string {
	return fmt.Sprintf("barrier %d, which %d of %d warps have reached", r.id, r.arrived, r.goal())
}

// settle completes the round if no warp is missing.
func (r *barrierRound) settle(b *block) {
	if r != nil && r.arrived >= r.goal() {
		r.done, b.barriers[r.id] = true, nil
		if r.wanted == 0 {
			b.outlived = b.retired
		}
	}
}

// An arrival is where a warp stands with the barriers of its block and its cluster.
type arrival struct {
	round     *barrierRound
	votes     mask
	first     barrierSite // of the lanes that wait for the rest of the warp
	registers *registerRequest
	pair      *pairCall
	cluster   [warpSize]*clusterRound // that each lane has arrived at, and not yet waited for
}

func (d *decoder) blockBarrier(x *ptx.Barrier) bool {
	id, threads := d.source(x.Barrier, ptx.U32), d.source(x.Threads, ptx.U32)
	vote, result := d.source(x.C, ptx.Pred), d.dest(x.D)
	reduces := x.Action == ptx.ActionRed
	aligned := x.Aligned || d.program.lockstep
	d.template.meeting = blockBarrier
	d.emit(func(w *warp, active mask) {
		lane := active.first()
		if reduces {
			w.arrival.votes = w.arrival.votes&^active | w.reg(vote).set()&active
		}
		here := barrierSite{w, w.at, lane, aligned, reduces}
		if active = w.meet(active, here); active != 0 {
			w.arrive(active, here, uint32(w.reg(id)[lane]), uint32(w.reg(threads)[lane]))
		}
	})
	if x.Action == ptx.ActionArrive {
		return true
	}
	return d.emit(func(w *warp, active mask) {
		r := w.arrival.round
		if !w.await(active, r) {
			return
		}
		w.adopt(active, &r.clock)
		switch {
		case x.Popc:
			w.reg(result).fill(active, uint64(r.votes))
		case x.Op == ptx.OpAnd:
			w.reg(result).fill(active, flag(r.votes == r.threads))
		case reduces:
			w.reg(result).fill(active, flag(r.votes > 0))
		}
	})
}

// A barrierSite is an instruction at which a thread has come to a barrier.
type barrierSite struct {
	warp             *warp // nil for none
	pc               int32
	lane             int
	aligned, reduces bool
}

func (s barrierSite) checkAligned(other barrierSite, who string) {
	if other.warp != nil && other.pc != s.pc && (s.aligned || other.aligned) {
		s.disagree(other, DivergentBarrier, "it meets %s that are at another instruction; bar.sync and the .aligned barriers need them all at one", who)
	}
}

func (s barrierSite) disagree(other barrierSite, fault Fault, format string, args ...any) {
	r := s.warp.report(s.lane, fault, format, args...)
	r.Other = new(other.warp.site(other.pc, other.lane))
	s.warp.launch.raise(r)
}

func (w *warp) arrive(active mask, here barrierSite, id, threads uint32) {
	lane := here.lane
	if id >= barrierCount || threads%warpSize != 0 {
		w.fail(lane, Illegal, "barrier %d for %d threads; want a barrier below %d and a multiple of %d threads", id, threads, barrierCount, warpSize)
	}
	b := w.block
	if b.barriers[id] == nil {
		b.barriers[id] = &barrierRound{id: int(id), wanted: int(threads / warpSize), block: b, first: here}
		b.barriers[id].times = make([]uint32, w.cluster.agents)
	}
	r := b.barriers[id]
	if wanted := int(threads / warpSize); wanted != 0 && r.wanted != 0 && wanted != r.wanted {
		w.fail(lane, Illegal, "barrier %d is for %d threads here, and for %d in the warps that wait at it", id, threads, r.wanted*warpSize)
	}
	// Warps with different roles meet at a barrier with a count from their own code; that is what the count is for.
	if threads == 0 && r.wanted == 0 {
		here.checkAligned(r.first, "warps of the block")
	}
	if here.reduces != r.first.reduces {
		here.disagree(r.first, Illegal, "some warps reduce at barrier %d and others do not; all must, or none", id)
	}
	w.loads.finish()
	w.release(active, &r.tally)
	r.arrived++
	r.threads += active.count()
	r.votes += (w.arrival.votes & active).count()
	w.arrival.round = r
	if r.settle(b); r.done {
		w.giveWay()
	}
	w.cluster.progress++
}

// giveWay ends the turn of a warp that completes a barrier. The lowest warp, which tends to issue the
// asynchronous work, then goes first, so that a missing wait is blamed on the thread that omits it.
func (w *warp) giveWay() { w.budget, w.limit = 0, 0 }

// A clusterBarrier counts threads that have exited as arrived, which kernels in production rely on.
type clusterBarrier struct {
	threads int // that have not exited
	round   *clusterRound
	exited  tally // what those knew
	// rounds counts those that have begun. It is the time of an agent, so that a clock tells which have ended.
	rounds uint32
	agent  agent
}

type clusterRound struct {
	tally
	missing int
}

func (r *clusterRound) met() bool { return r.missing == 0 }

func (r *clusterRound) String() string {
	return fmt.Sprintf("the cluster barrier, which %d threads have not reached", r.missing)
}

func (c *cluster) currentRound() *clusterRound {
	b := &c.barrier
	if b.round == nil || b.round.met() {
		b.round = &clusterRound{missing: b.threads}
		b.rounds++
		b.round.join(&b.exited.clock)
		c.agentFor(&b.agent)
		b.round.raise(b.agent, b.rounds)
	}
	return b.round
}

// nextClusterRound returns the number of the round at which a thread will arrive next.
func (w *warp) nextClusterRound(lane int) uint32 {
	b := &w.cluster.barrier
	return b.rounds + uint32(flag(b.round == nil || b.round.met() || w.arrival.cluster[lane] == b.round))
}

// knowsInitialised reports whether a cluster barrier, though .relaxed, has shown a thread an mbarrier.init. That takes
// fence.mbarrier_init, which CUTLASS puts before its last init; ptxas makes no instruction of it, so anywhere in the block will do.
func (w *warp) knowsInitialised(lane int, m *mbarrier) bool {
	return m.block.fencedInits && w.cluster.barrier.passed(w.known[lane], m.round)
}

// passed reports whether a clock knows that a round has ended.
func (b *clusterBarrier) passed(known *clock, round uint32) bool {
	return b.agent != 0 && known.at(b.agent) >= round
}

func (w *warp) arriveAtClusterBarrier(active mask, relaxed bool) {
	r := w.cluster.currentRound()
	for l := range active.lanes() {
		if w.arrival.cluster[l] == r {
			w.fail(l, Illegal, "the thread has arrived already; it needs barrier.cluster.wait first")
		}
		w.arrival.cluster[l] = r
	}
	if relaxed {
		w.releaseFenced(active, clusterScope, &r.tally)
	} else {
		w.loads.finish()
		w.release(active, &r.tally)
	}
	if r.missing -= active.count(); r.met() {
		w.giveWay()
	}
	w.cluster.progress++
}

func (w *warp) waitAtClusterBarrier(active mask) {
	lane := active.first()
	if w.arrival.cluster[lane] == nil {
		w.arrival.cluster[lane] = &clusterRound{missing: w.cluster.barrier.threads}
	}
	// A thread that has not arrived waits for itself, for ever.
	if r := w.arrival.cluster[lane]; w.await(active, r) {
		w.acquire(active, &r.clock)
		for l := range active.lanes() {
			w.arrival.cluster[l] = nil
		}
	}
}

func (w *warp) leaveClusterBarrier(lanes mask) {
	c := &w.cluster.barrier
	c.threads -= lanes.count()
	if len(w.cluster.blocks) > 1 {
		w.release(lanes, &c.exited)
		w.release(lanes, &w.block.exited)
	}
	if r := c.round; r != nil && !r.met() {
		for l := range lanes.lanes() {
			if w.arrival.cluster[l] != r {
				w.release(1<<l, &r.tally)
				r.missing--
			}
		}
	}
}
