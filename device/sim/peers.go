package sim

import (
	"fmt"
	"slices"
)

// A block's shared memory exists only while the block runs. This file checks that the other blocks of its cluster know so.

// A guest is the latest access of a warp to the shared memory of another block.
type guest struct {
	access
	round uint32 // of the cluster barrier, the first after it
}

// visitPeer checks that a thread knows that a block has started, and notes that the block must not exit before its access.
func (w *warp) visitPeer(lane int, b *block) {
	c, known := w.cluster, w.known[lane]
	threads := known.times[min(int(b.warps[0].agent), len(known.times)):]
	threads = threads[:min(len(threads), len(b.warps)*warpSize)]
	if !c.barrier.passed(known, 1) && known.hearsay == nil && !slices.ContainsFunc(threads, func(time uint32) bool { return time > 0 }) {
		w.complain(lane, Race, "shared memory of block %d of the cluster, which may not have started; it needs a barrier.cluster first", b.rank)
	}
	if b.guests == nil {
		b.guests = make([]guest, len(c.warps))
	}
	b.guests[w.number] = guest{w.visit(lane, false).access, w.nextClusterRound(lane)}
}

// checkGuests reports a block that exits while, for all that its threads knew, another may be using its shared memory.
func (b *block) checkGuests(last *warp, lane int) {
	c, known := last.cluster, &b.exited.clock
	for _, g := range b.guests {
		if g.lanes != 0 && !c.barrier.passed(known, g.round) && !c.covers(&b.exited, uint32(c.index), &g.access) {
			c.raise(&Report{
				Fault: Race, Site: c.warps[g.warp].site(g.pc, int(g.lane)), Other: new(last.site(last.at, lane)),
				Detail: fmt.Sprintf("shared memory of block %d of the cluster, which may have exited; both need a barrier.cluster after this", b.rank),
			})
		}
	}
}
