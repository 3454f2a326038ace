package sim

import (
	"fmt"
	"slices"
	"strings"
)

// A visit is an access being made, and the rules by which it is checked.
type visit struct {
	access
	by      *warp
	with    []*warp // further warps that must all have seen the earlier accesses
	excused unit    // units whose accesses are ordered with this one by the hardware
	follows agent   // a queue whose accesses are; 0, which is a thread, for none
	// repeats says that the write changes nothing. Compilers let several threads store one value to one place.
	repeats bool
	// crossesProxy says that threads' writes need fence.proxy.async before this read.
	crossesProxy bool
	// inStep is the lanes of a volatile load of several addresses. If they pass one another data, they count on running in lockstep.
	inStep mask
	// unrecorded makes the visit only a check.
	unrecorded bool

	// These matter only in global memory.
	stored     *stored // if it is a st, which tells whether it repeats
	observes   bool    // as in globalAccess
	contents   uint16  // likewise
	incoherent bool    // as in ordering
	readsMap   bool    // TMA reads a tensor map

	seen   access // the latest one found to be ordered; neighbouring cells mostly repeat it
	offset uint32 // of the byte being checked
	in     *shadow
}

// visit starts an access by one thread.
func (w *warp) visit(lane int, writes bool) visit {
	return visit{by: w, access: access{
		agent: w.agent, lanes: 1 << lane, time: w.time, pc: w.at, warp: w.number, lane: uint8(lane), unit: byThread, writes: writes,
	}}
}

// asyncVisit starts an access that a thread hands to a queue, whose work it is ordered with only by waiting.
func (w *warp) asyncVisit(lane int, writes bool, u unit, queue agent, time uint32) visit {
	v := w.visit(lane, writes)
	v.agent, v.lanes, v.time, v.unit = queue, 1, time, u
	v.crossesProxy = u&(byBulk|byWgmma|byTensorCore) != 0
	return v
}

// orderedVisit is visit for an access that may be strong.
func (w *warp) orderedVisit(writes bool, o ordering) visit {
	v := w.visit(0, writes)
	v.strong, v.scope, v.observes, v.incoherent = o.strong, o.scope, o.strong && !writes, o.incoherent
	return v
}

// moveTo makes a thread's visit that of another lane.
func (v *visit) moveTo(lane int) {
	v.lanes, v.lane, v.seen.lanes = 1<<lane, uint8(lane), 0
}

// unseen returns those of an access's lanes that a thread does not know to have made it.
func (w *warp) unseen(lane uint8, a *access) mask {
	rest := a.lanes
	if a.agent == w.agent {
		if a.time <= w.synced {
			return 0
		}
		rest &^= 1 << lane
	}
	known := w.known[lane]
	if rest = known.unknown(a, rest); rest != 0 && known.hearsay != nil {
		return w.cluster.unheard(known, uint32(w.cluster.index), a, rest)
	}
	return rest
}

// unordered returns the lanes of an earlier access that do not happen before the visit.
func (v *visit) unordered(a *access) mask {
	if a.agent == v.seen.agent && a.time == v.seen.time && a.lanes == v.seen.lanes || a.strong && v.strong && v.by.cluster.inScope(a, &v.access) {
		return 0
	}
	if a.unit&v.excused != 0 || a.agent == v.follows && v.follows != 0 {
		return 0
	}
	rest := v.by.unseen(v.lane, a)
	if rest != 0 && a.unit&v.unit == byTensorCore {
		rest = v.by.unseen(v.lane, &access{agent: a.agent + issuedAgent, lanes: 1, time: a.time})
	}
	if rest != 0 && !a.writes && a.unit == byThread && v.by.knowsConsumed(v.lane, a) {
		rest = 0
	}
	for _, w := range v.with {
		rest |= w.unseen(0, a)
	}
	if rest == 0 {
		v.seen = *a
	}
	return rest
}

// inScope reports whether two strong accesses of the cluster are in each other's scope.
func (c *cluster) inScope(a, b *access) bool {
	return max(a.scope, b.scope) != blockScope || c.warps[a.warp].block == c.warps[b.warp].block
}

// touch checks and records the visit on a range of bytes.
//
//go:norace
func (v *visit) touch(s *shadow, offset, size uint32) {
	v.in = s
	for end := offset + size; offset < end; {
		c, n := s.cell(offset, end)
		v.bytes, v.offset = (1<<min(n, cellBytes)-1)<<(offset%cellBytes), offset
		offset += n
		if !v.writes {
			v.read(c)
			continue
		}
		if v.write(c); n == cellBytes && size >= chunkBytes && offset%chunkBytes == 0 {
			s.unite(offset - chunkBytes)
		}
	}
}

// touchChunks is touch for whole chunks. It works out what becomes of each common cell only once.
//
//go:norace
func (v *visit) touchChunks(s *shadow, offsets []uint32) {
	const remembered = 4
	var before, after [remembered]*cell
	var latest *cell
	share := func(c cell) *cell {
		if latest == nil || !slices.Equal(*latest, c) {
			latest = new(slices.Clone(c))
		}
		return latest
	}
	next := 0
	for _, offset := range offsets {
		p, chunk := s.pageAt(offset)
		if (p.own|p.split)>>chunk&1 != 0 {
			if v.touch(s, offset, chunkBytes); v.writes && p.split>>chunk&1 == 0 && len(p.chunks[chunk]) == 1 {
				p.common[chunk], p.own = share(p.chunks[chunk]), p.own&^(1<<chunk)
			}
			continue
		}
		i, was := 0, p.common[chunk]
		for i < remembered && (before[i] != was || after[i] == nil) {
			i++
		}
		if i == remembered {
			c := &s.scratch
			v.in, v.bytes, v.offset, *c = s, 1<<cellBytes-1, offset, append((*c)[:0], was.accesses()...)
			if v.writes {
				v.write(c)
			} else {
				v.read(c)
			}
			i, next = next%remembered, next+1
			before[i], after[i] = was, share(*c)
		}
		p.common[chunk] = after[i]
	}
}

//go:norace
func (v *visit) read(c *cell) {
	// Several plain writes are in one cell only if they wrote the same value, so seeing one is enough.
	var missing, covered uint8
	var culprit *access
	writes := 0
	for ; writes < len(*c) && (*c)[writes].writes; writes++ {
		a := &(*c)[writes]
		if a.bytes&v.bytes == 0 {
			continue
		}
		switch rest := v.unordered(a); {
		case a.strong && rest != 0:
			v.conflict(a)
		case a.strong:
			if v.inStep != 0 && a.agent == v.agent && v.by.unseen(v.lane, a)&v.inStep != 0 && strings.HasPrefix(v.by.code[a.pc].mnemonic, "st.volatile") {
				v.stop(a, Race, "reads %s, which another lane of its warp writes with no bar.warp.sync between; since sm_70, volatile is not enough", v.place())
			}
		case rest == a.lanes:
			missing, culprit = missing|a.bytes, a
			continue
		default:
			covered |= a.bytes
		}
		if v.crossesProxy && a.unit == byThread && !v.by.cluster.proxied(asyncShared, uint32(v.by.cluster.index), a) {
			v.stop(a, MissingProxyFence, "reads %s, which a thread wrote with no fence.proxy.async since", v.place())
		}
	}
	if missing&^covered&v.bytes != 0 {
		v.conflict(culprit)
	}
	if !v.unrecorded {
		v.join(c, writes)
	}
}

//go:norace
func (v *visit) write(c *cell) {
	var culprit *access
	repeated := false
	for i := range *c {
		switch a := &(*c)[i]; {
		case a.bytes&v.bytes == 0:
		case v.unordered(a) == 0:
			if v.unit == byBulk && a.unit == byThread && !a.writes {
				v.checkOvertaking(a)
			}
		case v.repeated(a):
			repeated = true
		case culprit == nil:
			culprit = a
		}
	}
	switch {
	case culprit != nil && v.unit == byBulk && culprit.unit == byThread && !(*c)[0].writes:
		v.overtaken(culprit)
	case culprit != nil && (culprit.writes || !repeated):
		v.conflict(culprit)
	case v.unrecorded:
	case repeated || v.strong:
		v.join(c, 0)
	default:
		kept := (*c)[:0]
		for _, a := range *c {
			if a.bytes &^= v.bytes; a.bytes != 0 {
				kept = append(kept, a)
			}
		}
		if len(kept) == 0 {
			*c = append(kept, v.access)
		} else {
			*c = slices.Insert(kept, 0, v.access)
		}
	}
}

// repeated reports whether the visit writes what an unordered access wrote. The data of a cp.async
// is not there to compare, so one instruction that copies to a place twice is taken to copy the same.
func (v *visit) repeated(a *access) bool {
	return a.writes && (v.repeats && a.unit == byThread || v.unit == byCopy && a.unit == byCopy && a.pc == v.pc && a.time == v.time)
}

// join adds the visit to a cell beside the accesses there, looking from an index on for those of its own that it replaces.
//
//go:norace
func (v *visit) join(c *cell, from int) {
	list := *c
	for i := len(list) - 1; i >= from; i-- {
		a := &list[i]
		if a.agent != v.agent || a.writes != v.writes || a.strong != v.strong || a.bytes&^v.bytes != 0 {
			continue
		}
		if a.time == v.time && a.bytes == v.bytes {
			a.lanes |= v.lanes
			*c = list
			return
		}
		if a.lanes &^= v.lanes; a.lanes == 0 || v.unit == byThread && a.time <= v.by.synced {
			list = append(list[:i], list[i+1:]...)
		}
	}
	if v.writes {
		*c = slices.Insert(list, 0, v.access)
	} else {
		*c = append(list, v.access)
	}
}

func (v *visit) place() string {
	if v.in.name == tensorMemoryName {
		return tensorPlace(v.offset / cellBytes)
	}
	return fmt.Sprintf("shared address %#x", sharedStart+v.offset)
}

func verb(writes bool) string {
	if writes {
		return "writes"
	}
	return "reads"
}

func (v *visit) conflict(a *access) {
	if a.strong && v.strong {
		v.stop(a, Race, "%s %s, which a thread of another block %s; both are atomic or strong, but a scope of .cta does not hold both threads",
			verb(v.writes), v.place(), verb(a.writes))
		return
	}
	if a.unit&v.unit == byTensorCore {
		v.stop(a, Race, "%s %s, which another thread's work for the tensor core %s; that thread needs tcgen05.fence::before_thread_sync "+
			"and then a barrier, or this one a wait for its tcgen05.commit", verb(v.writes), v.place(), verb(a.writes))
		return
	}
	if a.unit&synchronous != 0 {
		v.stop(a, Race, "%s %s, which another thread %s with no barrier between", verb(v.writes), v.place(), verb(a.writes))
		return
	}
	v.stop(a, MissingWait, "%s %s, which asynchronous work %s that this thread does not know to be complete; %s",
		verb(v.writes), v.place(), verb(a.writes), a.unit.remedy())
}

// overtaken reports a thread that read a copy's destination even before the copy was issued, when nothing had been written there.
func (v *visit) overtaken(read *access) {
	issue := v.by.site(v.pc, int(v.lane))
	v.by.launch.raise(&Report{
		Fault: MissingWait, Site: v.by.cluster.warps[read.warp].site(read.pc, read.lanes.first()), Other: &issue,
		Detail: fmt.Sprintf("reads %s before a copy fills it; %s", v.place(), v.unit.remedy()),
	})
}

// stop reports the visit, in the name of a thread that has not seen the other access if there is one.
func (v *visit) stop(a *access, fault Fault, format string, args ...any) {
	if v.by.launch.ignores(fault) {
		return
	}
	w, lane, otherLane := v.by, v.lane, int(a.lane)
	for _, other := range v.with {
		if w.unseen(lane, a) == 0 && other.unseen(0, a) != 0 {
			w, lane = other, 0
		}
	}
	if rest := w.unseen(lane, a); rest != 0 && a.unit&(synchronous|byCopy) != 0 {
		otherLane = rest.first()
	}
	other := w.cluster.warps[a.warp].site(a.pc, otherLane)
	panic(&Report{Fault: fault, Site: w.site(v.pc, int(lane)), Detail: fmt.Sprintf(format, args...), Other: &other})
}
