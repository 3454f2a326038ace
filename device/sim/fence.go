package sim

import (
	"cmp"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// A crossing is a way from threads' ordinary writes to another proxy.
type crossing uint8

const (
	asyncShared crossing = iota
	asyncGlobal
	mapReleased
	crossingCount
)

// proxyFences holds, for each crossing, the writes that a cluster's fences have covered: those that the fencing thread
// knew of. Kernels fence in the writer before a barrier, or in the reader after it, and either serves.
type proxyFences [crossingCount]tally

func (d *decoder) fence(x *ptx.Fence) bool {
	switch {
	case x.Restrict == ptx.RestrictMbarrierInit:
		return d.emit(func(w *warp, _ mask) { w.block.fencedInits = true })
	case x.ProxyKind == 0:
		o := d.ordering(cmp.Or(x.Sem, ptx.SemAcqRel), x.Scope)
		return d.emit(func(w *warp, active mask) { w.memoryFence(active, o) })
	case x.ProxyKind == ptx.ProxyTensormapGeneric && x.Sem == ptx.SemAcquire:
		a := d.address(x.A, 0)
		return d.eachLane(func(w *warp, l int) { w.acquireMap(l, a.in(w, l)) })
	case x.ProxyKind == ptx.ProxyTensormapGeneric:
		return d.emit(func(w *warp, active mask) { w.proxyFence(active, mapReleased) })
	case x.ProxyKind == ptx.ProxyAlias:
		return true
	}
	shared, global := x.Space != ptx.Global, x.Space.Base() != ptx.Shared && x.Restrict == 0
	if x.Restrict != 0 {
		// These forms order the thread's accesses too, around a .relaxed barrier.
		d.fence(&ptx.Fence{Sem: x.Sem, Scope: x.Scope})
	}
	return d.emit(func(w *warp, active mask) {
		if shared {
			w.fenceLoads(active)
			w.proxyFence(active, asyncShared)
		}
		if global {
			w.proxyFence(active, asyncGlobal)
		}
	})
}

func (w *warp) proxyFence(active mask, to crossing) {
	c := w.cluster
	if c.fences == nil {
		c.fences = new(proxyFences)
	}
	if to != asyncShared && c.ordered {
		c.allFences[uint32(c.index)] = c.fences
	}
	w.release(active, &c.fences[to])
}

func (w *warp) acquireMap(lane int, address uint64) {
	b := w.block
	if b.acquiredMaps == nil {
		b.acquiredMaps = map[uint64]*tally{}
	}
	// A map is aligned to half its size, and is looked up by the half.
	if b.acquiredMaps[address] == nil {
		b.acquiredMaps[address] = new(tally)
	}
	b.acquiredMaps[address+tensorMapAlign] = b.acquiredMaps[address]
	w.release(1<<lane, b.acquiredMaps[address])
}

// proxied reports whether a fence in this cluster, or in the writer's, has covered a write.
func (c *cluster) proxied(to crossing, cluster uint32, a *access) bool {
	if c.fences != nil && c.covers(&c.fences[to], cluster, a) {
		return true
	}
	return to != asyncShared && c.allFences[cluster] != nil && c.allFences[cluster][to].unknown(a, a.lanes) != a.lanes
}

// covers reports whether a tally of this cluster, which may be nil, knows of a write that was made in any.
func (c *cluster) covers(t *tally, cluster uint32, a *access) bool {
	return t != nil && (cluster == uint32(c.index) && t.unknown(a, a.lanes) != a.lanes || c.unheard(&t.clock, cluster, a, a.lanes) != a.lanes)
}

// tensorFence models tcgen05.fence. Compilers leave it out around waits for completion, so only
// the order in which different threads' work enters the tensor core depends on it.
func (d *decoder) tensorFence(x *ptx.Tcgen05Fence) bool {
	d.program.tensorFences = true
	if x.ThreadSync == ptx.ThreadSyncAfter {
		return true
	}
	return d.eachLane(func(w *warp, l int) {
		if q := w.coreQueue(l); q.fenced != q.issued {
			q.fenced = q.issued
			w.observe(1<<l, q.agent+issuedAgent, q.issued)
		}
	})
}
