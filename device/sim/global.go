package sim

import "fmt"

// A span is the addresses from one up to another.
type span struct{ from, to uint64 }

func (s span) overlaps(t span) bool { return s.from < t.to && t.from < s.to }

// A globalUse is the global memory that one piece of asynchronous work has yet to read or write.
type globalUse struct {
	spans  []span
	bounds span
	writes bool
	unit   unit
	by     *warp
	lane   int
	pc     int32
	index  int // in globalHazards.pending
}

// globalHazards lists a cluster's unfinished uses of global memory.
type globalHazards struct {
	pending []*globalUse
	regions [2]uint64 // a bit, modulo 64, for each region that may be read, and written
}

func (g *globalHazards) concerns(address uint64, writes bool) bool {
	return (g.regions[1]|g.regions[0]*flag(writes))>>(address>>regionShift%64)&1 != 0
}

func (w *warp) checkGlobal(lane int, s span, writes bool) {
	w.checkGlobalAgainst(lane, s, func(u *globalUse) bool { return writes || u.writes })
}

func (w *warp) checkGlobalAgainst(lane int, s span, conflicts func(*globalUse) bool) {
	for _, u := range w.cluster.global.pending {
		if !u.bounds.overlaps(s) || !conflicts(u) {
			continue
		}
		for _, t := range u.spans {
			if t.overlaps(s) {
				r, other := w.report(lane, MissingWait, ""), u.by.site(u.pc, u.lane)
				r.Other, r.Detail = &other, fmt.Sprintf("global address %#x is in use by a copy that is not complete; %s", max(s.from, t.from), u.unit.remedy())
				w.launch.raise(r)
			}
		}
	}
}

// useGlobal records the spans that work reads or writes, until endUse. Asynchronous writes, which may be reductions, are not checked against one another.
func (w *warp) useGlobal(lane int, by unit, writes bool, spans []span) *globalUse {
	g := &w.cluster.global
	u := &globalUse{spans: spans, bounds: span{from: lowBits(64)}, writes: writes, unit: by, by: w, lane: lane, pc: w.at, index: len(g.pending)}
	var regions uint64
	for _, s := range spans {
		region := uint64(1) << (s.from >> regionShift % 64)
		if g.regions[flag(!writes)]&region != 0 {
			w.checkGlobalAgainst(lane, s, func(other *globalUse) bool { return other.writes != writes })
		}
		u.bounds, regions = span{min(u.bounds.from, s.from), max(u.bounds.to, s.to)}, regions|region
	}
	g.pending = append(g.pending, u)
	g.regions[flag(writes)] |= regions
	return u
}

func (c *cluster) endUse(u *globalUse) {
	if u == nil || u.index < 0 {
		return
	}
	g := &c.global
	last := g.pending[len(g.pending)-1]
	g.pending[u.index], last.index = last, u.index
	g.pending, u.index = g.pending[:len(g.pending)-1], -1
	if len(g.pending) == 0 {
		g.regions = [2]uint64{}
	}
}
