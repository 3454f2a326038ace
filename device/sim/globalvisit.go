package sim

import (
	"fmt"
	"math/bits"
)

// stored is the registers that a st takes its data from.
type stored struct {
	from []operand
	size int
}

// touchLanes checks and records a visit in which each of some lanes takes size bytes of global memory from origin + at[lane].
// Neighbouring lanes at neighbouring addresses, or at one address, are one access.
//
//go:norace
func (v *visit) touchLanes(lanes mask, at *[warpSize]uint64, origin, size uint64) {
	for lanes != 0 {
		first := lanes.first()
		end, step := first+1, size
		if end < warpSize && at[end] == at[first] && !v.writes {
			step = 0
		}
		for next := at[first] + step; end < warpSize && at[end] == next && lanes.has(end); next += step {
			end++
		}
		v.lanes, v.lane = mask(1<<end-1<<first), uint8(first)
		lanes &^= v.lanes
		v.touchGlobal(span{origin + at[first], origin + at[end-1] + size}, step)
	}
}

// touchBytes checks and records one thread's visit to global memory.
func (v *visit) touchBytes(address, size uint64) {
	// With a step, the accesses of neighbouring lanes can merge.
	v.touchGlobal(span{address, address + size}, size*flag(size <= chunkBytes && size&(size-1) == 0 && address&(size-1) == 0))
}

// copiesFrom checks and records the reads of global memory by a bulk copy whose visit to shared memory this is.
// No one mbarrier tells when a multicast has read its source, so that counts as its thread's read.
func (v visit) copiesFrom(spans []span, multicast bool) {
	if multicast {
		v = v.by.visit(int(v.lane), false)
	}
	v.writes, v.strong, v.crossesProxy = false, false, true
	v.touchSpans(spans)
}

// touchSpans checks and records asynchronous work's visit to global memory.
func (v *visit) touchSpans(spans []span) {
	for _, s := range spans {
		v.touchGlobal(s, 0)
	}
}

// touchGlobal checks and records the visit on a span, of which its lanes take step bytes each, or all if that is 0.
func (v *visit) touchGlobal(s span, step uint64) {
	w := v.by
	if v.unit == byThread {
		if v.writes {
			w.cluster.watching = 0
		} else {
			w.cluster.readGlobal = true
		}
		if w.cluster.global.concerns(s.from, v.writes) {
			w.checkGlobal(int(v.lane), s, v.writes)
		}
	}
	if w.launch.prerequisites != nil {
		v.checkEarly(s, step)
	}
	if skim := w.cluster.skimAt(s.from); skim.takes(v) {
		skim.add(s)
		return
	}
	origin := s.from - uint64(v.lanes.first())*step
	for s.from < s.to {
		end := min(s.to, s.from|(globalPageBytes-1)+1)
		v.touchPage(w.cluster.globalPage(s.from), span{s.from, end}, origin, step)
		s.from = end
	}
}

//go:norace
func (v *visit) touchPage(p *globalPage, s span, origin, step uint64) {
	l := v.by.launch
	if l.parallel {
		p.mu.Lock()
		defer p.mu.Unlock()
	}
	if v.writes && !p.changed && l.checksGlobal {
		p.save(l, s.from)
	}
	for s.from < s.to {
		start, index := s.from&^(lineBytes-1), s.from%globalPageBytes/lineBytes
		from, to := uint8(s.from-start), uint8(min(s.to-start, lineBytes))
		s.from = start + lineBytes
		ln, bytes := &p.lines[index], bytesBetween(from, to)
		own, met := &ln.read, ln.written.meets(bytes)
		if v.writes {
			own, met = &ln.written, met || ln.read.meets(bytes)
		}
		again := bytes.without(*own).empty()
		*own = own.with(bytes)
		if !l.checksGlobal {
			continue
		}
		if !met && !v.strong && again && ln.forgotten&(1<<weakRead) != 0 && !v.writes && !ln.contested() {
			continue
		}
		a := globalAccess{access: v.access, cluster: uint32(v.by.cluster.index), from: from, to: to, observes: v.observes, contents: v.contents}
		if step != 0 {
			a.origin, a.step = int16(origin-start), uint8(step)
			shift := bits.TrailingZeros64(step)
			a.lanes &= 1<<((start+uint64(to)-origin)>>shift) - 1<<((start+uint64(from)-origin)>>shift)
		}
		if ln.classes |= 1 << a.class(); a.strong {
			ln.addOwner(uint32(v.by.cluster.index)*uint32(len(v.by.cluster.blocks))+v.by.block.rank+1, a.scope)
		}
		if met {
			meeting := lineVisit{v, p, ln, start, a}
			again = meeting.check() && again
		}
		p.remember(&l.memory, index, &a, again)
	}
}

func (ln *line) addOwner(block uint32, s scope) {
	if ln.owner != 0 && ln.owner != block {
		block = severalOwners
	}
	ln.owner, ln.narrow = block, ln.narrow || s != gpuScope
}

// A lineVisit is the part of a visit that lies in one line, and has met earlier accesses there.
type lineVisit struct {
	visit *visit
	page  *globalPage
	line  *line
	start uint64
	globalAccess
}

// crossed ends a launch whose clusters, running side by side, have come to the same bytes.
// What happens next would depend on timing, so the launch is undone and run in order.
type crossed struct{}

func (crossed) Error() string { return "clusters that run side by side share memory" }

// check compares the visit with the earlier accesses. It returns false if the visit has replaced them.
//
//go:norace
func (v *lineVisit) check() (beside bool) {
	ln, l := v.line, v.visit.by.launch
	classes := rivals[v.class()]
	if v.strong && ln.scoped() {
		classes |= 1<<strongWrite | classSet(flag(v.writes))<<strongRead
	}
	// A strong read can excuse a strong write, so forgetting one matters as much.
	if (classes|classes>>strongWrite<<strongRead)&ln.forgotten != 0 {
		l.memory.doubted.Store(true)
	}
	ordered := v.unit == byThread && !v.visit.crossesProxy && !v.visit.incoherent
	for class := range classCount {
		for i := ln.newest[class]; i != 0 && classes>>class&1 != 0; i = v.page.accesses[i-1].next {
			a := &v.page.accesses[i-1]
			if !a.overlaps(v.from, v.to) {
				continue
			}
			if a.cluster != v.cluster && l.parallel {
				panic(crossed{})
			}
			ordered = ordered && v.plainlyFollows(a)
		}
	}
	if ordered {
		if v.class() == weakWrite {
			v.page.overwrite(ln, v.from, v.to)
		}
		return v.class() != weakWrite
	}
	for from := v.from; from < v.to; {
		p := v.pieceAt(from, v.to)
		from = p.to
		if v.unit != byThread {
			p.lanes = 1 << v.lane
		}
		replaces := v.class() == weakWrite
		for lane := range p.lanes.lanes() {
			replaces = !v.judge(classes, lane, p) && replaces
		}
		if beside = beside || !replaces; replaces {
			v.page.overwrite(ln, p.from, p.to)
		}
	}
	return beside
}

// plainlyFollows reports whether an earlier access is ordered before the visit for a reason that holds for all its lanes.
//
//go:norace
func (v *lineVisit) plainlyFollows(a *globalAccess) bool {
	w := v.visit.by
	if a.cluster == v.cluster && a.agent == v.agent {
		sameLanes := a.step != 0 && a.step == v.step && a.origin == v.origin || a.lanes == v.lanes && a.lanes.count() == 1
		return sameLanes || a.time <= w.synced || w.alike && w.known[0].unknown(&a.access, a.lanes) == 0
	}
	return a.strong && v.strong && v.inScope(a, &v.globalAccess) || w.alike && v.unseen(0, a, a.lanes) == 0
}

// A suspect is an earlier access that a thread is not ordered after.
type suspect struct {
	*globalAccess
	piece piece
}

// foreignRepeats bounds how many other clusters' stores of one value to one place are remembered.
const foreignRepeats = 4

// judge checks one thread's part of the visit. It reports whether that only repeats a write with which it is not ordered.
//
//go:norace
func (v *lineVisit) judge(classes classSet, lane int, own piece) (repeated bool) {
	var reader, writer suspect
	var missing, covered byteSet
	foreign := 0
	for class := range classCount {
		if classes>>class&1 == 0 {
			continue
		}
		observed := int32(-1)
		for i := v.line.newest[class]; i != 0; i = v.page.accesses[i-1].next {
			a := &v.page.accesses[i-1]
			for from := max(a.from, own.from); from < min(a.to, own.to); {
				p := a.pieceAt(from, own.to)
				from = p.to
				if a.strong && v.strong && v.inScope(a, &v.globalAccess) {
					continue
				}
				rest := v.unseen(lane, a, p.lanes)
				if rest != 0 && class == strongWrite {
					if observed < 0 {
						observed = v.lastObserved(lane, own)
					}
					if i <= observed && v.inScope(a, &v.page.accesses[observed-1]) {
						rest = 0
					}
				}
				if rest != p.lanes && a.writes {
					v.checkProxy(lane, suspect{a, p})
				}
				unordered := suspect{a, piece{rest, p.from, p.to}}
				switch {
				case class == weakWrite && !v.writes && rest != p.lanes:
					// Several plain writes hold one byte only if they wrote the same value, so seeing one is enough.
					covered = covered.with(bytesBetween(p.from, p.to))
				case rest == 0:
				case class == weakWrite && !v.writes:
					missing, writer = missing.with(bytesBetween(p.from, p.to)), unordered
				case !a.writes:
					reader = unordered
				case class == weakWrite && v.class() == weakWrite && a.unit == byBulk && v.unit == byBulk && a.contents == v.contents:
					// CUTLASS has all the lanes of a warp issue one store. The first has been checked against the rest.
					return true
				case !v.writes || a.unit != byThread || a.observes || !v.visit.storesTheSame(lane):
					v.conflict(lane, unordered)
				default:
					repeated = true
					if foreign += int(flag(a.cluster != v.cluster)); foreign > foreignRepeats && a.cluster != v.cluster && a.from >= own.from && a.to <= own.to {
						a.to = a.from
						v.page.stale++
					}
				}
			}
		}
	}
	if !missing.without(covered).empty() {
		v.conflict(lane, writer)
	}
	if reader.globalAccess != nil && !repeated {
		v.conflict(lane, reader)
	}
	return repeated
}

// unseen returns those of some lanes of an earlier access that a thread does not know to have made it.
func (v *lineVisit) unseen(lane int, a *globalAccess, lanes mask) mask {
	w, part := v.visit.by, a.access
	if part.lanes = lanes; a.cluster == v.cluster {
		return w.unseen(uint8(lane), &part)
	}
	return w.cluster.unheard(w.known[lane], a.cluster, &part, lanes)
}

// lastObserved returns the place in the page of the latest strong read of some bytes that a thread knows of.
// The strong writes before that read are ordered before the thread even with no fence, though nothing else is.
func (v *lineVisit) lastObserved(lane int, own piece) (latest int32) {
	for _, class := range [...]class{strongRead, strongWrite} {
		for i := v.line.newest[class]; i > latest; i = v.page.accesses[i-1].next {
			a := &v.page.accesses[i-1]
			if !a.observes || a.from > own.from || a.to <= own.from {
				continue
			}
			if p := a.pieceAt(own.from, own.to); p.to == own.to && v.unseen(lane, a, p.lanes) != p.lanes {
				latest = i
			}
		}
	}
	return latest
}

func (v *lineVisit) inScope(a, b *globalAccess) bool {
	return max(a.scope, b.scope) == gpuScope || a.cluster == b.cluster && v.visit.by.cluster.inScope(&a.access, &b.access)
}

// storesTheSame reports whether a lane of a visit to global memory stores what is there already.
//
//go:norace
func (v *visit) storesTheSame(lane int) bool {
	if v.stored == nil {
		return v.repeats
	}
	w, r, size := v.by, &v.by.cluster.reach, v.stored.size
	// The data of this instruction's lower lanes has yet to reach memory.
	before := lane - 1
	for before >= 0 && (!r.lanes.has(before) || r.at[before] != r.at[lane]) {
		before--
	}
	for i, o := range v.stored.from {
		old := getBytes(r.memory[r.at[lane]:][i*size:][:size])
		if before >= 0 {
			old = w.reg(o)[before]
		}
		if (old^w.reg(o)[lane])&lowBits(8*size) != 0 {
			return false
		}
	}
	return true
}

// checkProxy reports a visit that is ordered after a write, but takes a path to memory that need not show it.
func (v *lineVisit) checkProxy(lane int, s suspect) {
	c, part := v.visit.by.cluster, s.access
	part.lanes = s.piece.lanes
	switch address := v.start + uint64(s.piece.from); {
	case v.visit.incoherent:
		v.stop(lane, s, GlobalRace, "reads %s through the non-coherent cache, and this kernel writes there; use a plain ld", v.place(s))
	case !v.visit.crossesProxy || s.unit != byThread:
	case !v.visit.readsMap:
		if !c.proxied(asyncGlobal, s.cluster, &part) {
			v.stop(lane, s, MissingProxyFence, "%s %s, which a thread wrote with no fence.proxy.async or fence.proxy.async.global since", verb(v.writes), v.place(s))
		}
	case !c.proxied(mapReleased, s.cluster, &part):
		v.stop(lane, s, MissingProxyFence, "reads a tensor map at %s, which a thread wrote with no fence.proxy.tensormap::generic.release since", v.place(s))
	case !c.covers(v.visit.by.block.acquiredMaps[address&^(tensorMapAlign-1)], s.cluster, &part):
		v.stop(lane, s, MissingProxyFence, "reads a tensor map at %s, which a thread wrote with no fence.proxy.tensormap::generic.acquire in this block since", v.place(s))
	}
}

func (v *lineVisit) place(s suspect) string {
	return v.visit.by.launch.globalPlace(v.start + uint64(s.piece.from))
}

func (v *lineVisit) conflict(lane int, s suspect) {
	what := fmt.Sprintf("%s %s, which", verb(v.writes), v.place(s))
	switch w := v.visit.by; {
	case s.strong && v.strong:
		v.stop(lane, s, GlobalRace, "%s a thread of another block %s; both are atomic or strong, but a scope of %v does not hold both threads",
			what, verb(s.writes), max(s.scope, v.scope))
	case s.unit != byThread:
		remedy := s.unit.remedy()
		if s.writes {
			remedy = "it needs cp.async.bulk.wait_group without .read, and other threads a barrier or a release after that"
		}
		v.stop(lane, s, MissingWait, "%s asynchronous work %s that this thread does not know to be complete; %s", what, verb(s.writes), remedy)
	case s.cluster == v.cluster && w.cluster.warps[s.warp].block == w.block:
		v.stop(lane, s, GlobalRace, "%s another thread of the block %s with no barrier between", what, verb(s.writes))
	default:
		v.stop(lane, s, GlobalRace, "%s another block %s with nothing to order the two; use atomics, or a flag with a release or a fence "+
			"before it and an acquire or a fence after it, in a scope that holds both blocks", what, verb(s.writes))
	}
}

func (v *lineVisit) stop(lane int, s suspect, fault Fault, format string, args ...any) {
	w, otherLane := v.visit.by, s.piece.lanes.first()
	if w.launch.ignores(fault) {
		return
	}
	if s.unit != byThread {
		otherLane = int(s.lane)
	}
	other := w.cluster.warps[s.warp].site(s.pc, otherLane)
	other.Block = w.launch.blockID(int64(s.cluster), w.cluster.warps[s.warp].block.rank)
	r := w.report(lane, fault, format, args...)
	r.Other = &other
	panic(r)
}

// globalPlace names a byte of global memory by the argument that points nearest below it, if one does.
func (l *launch) globalPlace(address uint64) string {
	name, nearest := "", uint64(0)
	for _, p := range l.parameters {
		if p.size != 8 {
			continue
		}
		if pointer := getBytes(l.params[p.offset:][:8]); pointer>>regionShift == address>>regionShift && pointer <= address && pointer > nearest {
			name, nearest = p.name, pointer
		}
	}
	if name == "" {
		return fmt.Sprintf("global address %#x", address)
	}
	return fmt.Sprintf("global address %#x (byte %d of %s)", address, address-nearest, name)
}
