package sim

import (
	"slices"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// A prerequisite is a kernel that may still be running when a dependent launch starts, and what it may have yet to do.
type prerequisite struct {
	kernel       string
	weak, strong footprint
}

// mostPrerequisites bounds the chain of kernels that are all taken to be running.
const mostPrerequisites = 8

func (d *decoder) gridDependency(x *ptx.Griddepcontrol) bool {
	if x.Action == ptx.ActionWait {
		return d.emit((*warp).waitForPrerequisites)
	}
	// A fence before the signal releases to the dependent kernel.
	d.program.listens = true
	return d.emit(func(w *warp, active mask) {
		if w.block.signalled = true; w.alike && w.fencing == 0 {
			active = 1 << active.first()
		}
		for l := range active.lanes() {
			if n := w.fenced(l, gpuScope); n != nil {
				w.launch.mu.Lock()
				w.launch.handedOver = append(w.launch.handedOver, n)
				w.launch.mu.Unlock()
			}
		}
	})
}

func (w *warp) waitForPrerequisites(active mask) {
	if len(w.launch.prerequisites) == 0 {
		return
	}
	w.observe(active, w.cluster.agentFor(&w.cluster.earlierKernels), 1)
	if !w.block.signalled {
		w.launch.heldBack.Store(true)
	}
}

// checkEarly reports a visit to what a prerequisite uses, by a thread that does not know that to have ended.
func (v *visit) checkEarly(s span, step uint64) {
	w, lanes := v.by, v.lanes
	if v.unit != byThread {
		lanes = 1 << v.lane
	}
	ended := access{agent: w.cluster.agentFor(&w.cluster.earlierKernels), lanes: 1, time: 1}
	if w.alike && w.known[0].at(ended.agent) > 0 {
		return
	}
	if _, found := firstOverlap(w.launch.earlierWrites, s); !found && !v.writes {
		return
	}
	for l := range lanes.lanes() {
		if w.unseen(uint8(l), &ended) == 0 {
			if w.alike {
				return
			}
			continue
		}
		own := s
		if step != 0 {
			own.from += uint64(l-lanes.first()) * step
			own.to = own.from + step
		}
		for i := range w.launch.prerequisites {
			v.checkAgainst(&w.launch.prerequisites[i], l, own)
		}
	}
}

func (v *visit) checkAgainst(p *prerequisite, lane int, s span) {
	w := v.by
	for _, use := range [...]struct {
		spans          []span
		writes, strong bool
	}{{p.weak.written, true, false}, {p.weak.read, false, false}, {p.strong.written, true, true}, {p.strong.read, false, true}} {
		part, found := firstOverlap(use.spans, s)
		switch {
		case !found || !use.writes && !v.writes:
		case !use.strong || !v.strong:
			w.complain(lane, MissingWait, "%s %s, which the earlier kernel %s %s; a dependent launch needs griddepcontrol.wait first",
				verb(v.writes), w.launch.globalPlace(part.from), p.kernel, verb(use.writes))
		case use.writes && v.observes:
			// The kernels talk through a flag. What that releases is not followed from one launch to the next, so all is taken to be.
			w.observe(1<<lane, w.cluster.earlierKernels, 1)
		}
	}
}

// forDependent returns the prerequisites of a dependent launch that follows one which has ended.
func (l *launch) forDependent() []prerequisite {
	p, unreleased := prerequisite{kernel: l.name}, l.unreleased()
	l.eachUserPage(func(address uint64, page *globalPage) {
		for i := range page.lines {
			ln, start := &page.lines[i], address+uint64(i)*lineBytes
			for class, spans := range [classCount]*[]span{&p.weak.read, &p.weak.written, &p.strong.read, &p.strong.written} {
				var bytes byteSet
				if ln.forgotten>>class&1 != 0 || !l.checksGlobal && class <= int(weakWrite) {
					bytes = [...]byteSet{ln.read, ln.written}[class&1]
				}
				for next := ln.newest[class]; next != 0; next = page.accesses[next-1].next {
					bytes = bytes.with(unreleased(&page.accesses[next-1]))
				}
				*spans = bytes.appendTo(*spans, start)
			}
		}
	})
	if p.weak.read = merged(p.weak.read, l.skimmed); l.heldBack.Load() {
		return []prerequisite{p}
	}
	// No block waited before it let the next kernel start, so those before this one may be running too.
	return append([]prerequisite{p}, l.prerequisites[:min(len(l.prerequisites), mostPrerequisites-1)]...)
}

// unreleased returns a function that gives the bytes of an access which no fence released to a dependent launch.
func (l *launch) unreleased() func(*globalAccess) byteSet {
	byLedger := map[*ledger][]*news{}
	for _, n := range l.handedOver {
		byLedger[n.ledger] = append(byLedger[n.ledger], n)
	}
	var inquiries []*inquiry
	for _, items := range byLedger {
		inquiries = append(inquiries, newInquiry(items...))
	}
	return func(a *globalAccess) (bytes byteSet) {
		if len(l.handedOver) == 0 {
			return bytesBetween(a.from, a.to)
		}
		for from := a.from; from < a.to; {
			p := a.pieceAt(from, a.to)
			from = p.to
			for lane := range p.lanes.lanes() {
				if !slices.ContainsFunc(inquiries, func(q *inquiry) bool { return q.knows(a.cluster, a.agent+agent(lane), a.time) }) {
					bytes = bytes.with(bytesBetween(p.from, p.to))
				}
			}
		}
		return bytes
	}
}

// nextIsDependent reports whether the work that follows the running task of a queue is a dependent launch.
// One that is queued later comes after a wait of the host's, and so overlaps nothing. It takes the lock.
func (q *queue) nextIsDependent() bool {
	q.gpu.schedule.mu.Lock()
	defer q.gpu.schedule.mu.Unlock()
	for _, t := range q.pending[1:] {
		if t.run != nil {
			return t.dependent
		}
	}
	return false
}
