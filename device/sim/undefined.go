package sim

import (
	"errors"
	"fmt"
	"slices"
)

// A mark says which bits of a value are undefined, and where one of them came from. Marks travel beside the
// values, through registers and memory, and are reported only where the value has an effect.
type mark struct {
	bits uint64
	from origin
}

// or joins two marks. The first one's origin wins.
func (m mark) or(other mark) mark {
	if m.bits == 0 {
		return other
	}
	return mark{m.bits | other.bits, m.from}
}

// only keeps some of the bits.
func (m mark) only(bits uint64) mark { return mark{m.bits & bits, m.from} }

// spread makes some bits undefined if any bit of the mark is.
func (m mark) spread(bits uint64) mark { return mark{bits * flag(m.bits != 0), m.from} }

// field returns some bits of the mark, moved to its low end.
func (m mark) field(at, width int) mark { return mark{m.bits >> at & lowBits(width), m.from} }

func (m mark) shifted(by int) mark { return mark{m.bits << by, m.from} }

// An origin is the first read of something that held no value.
type origin struct {
	place  uint64 // a slot, an address or a lane, as the source has it
	pc     int32
	thread uint16 // in the cluster
	source source
}

type source uint8

const (
	fromRegister source = iota + 1
	fromLocal
	fromAbsentLane
	// Other threads can write the rest.
	fromShared
	fromTensor
	fromGlobal
)

func (w *warp) origin(lane int, s source, place uint64) origin {
	return origin{place, w.at, w.number*warpSize + uint16(lane), s}
}

func (o origin) describe(p *program) string {
	switch o.source {
	case fromRegister:
		return p.registerName(slot(o.place)) + ", which nothing had written"
	case fromLocal:
		return fmt.Sprintf("local address %#x, which nothing had written", o.place)
	case fromAbsentLane:
		return fmt.Sprintf("lane %d, which took no part in a shuffle", o.place)
	case fromShared:
		return p.sharedPlace(o.place+sharedStart) + ", which nothing had written"
	case fromTensor:
		lane, column := cellAt(int(o.place))
		return fmt.Sprintf("lane %d, column %d of tensor memory, which nothing had written", lane, column)
	}
	return fmt.Sprintf("byte %d of a buffer from Alloc, which nothing had written", o.place)
}

// registerMarks are the marks of a warp's registers.
type registerMarks struct {
	summary []markSummary // by slot
	details []*[warpSize]mark
}

// A markSummary is all that is looked at while values are defined.
type markSummary struct {
	spoiled   mask // the lanes in which some bit is undefined
	unwritten mask // those of them in which all are, and which have no detail
}

func (r *registerMarks) reset(p *program) {
	r.summary = slices.Grow(r.summary[:0], int(p.slots))[:p.slots]
	clear(r.summary)
	r.forget(p.entry, allLanes)
	r.summary[carrySlot] = markSummary{allLanes, allLanes}
}

// forget makes a function's registers unwritten, as they are when it starts.
func (r *registerMarks) forget(f *function, lanes mask) {
	for _, register := range f.lasting {
		s := &r.summary[register.slot]
		s.spoiled, s.unwritten = s.spoiled|lanes, s.unwritten|lanes
	}
}

// spoiled returns the lanes in which any of some operands has an undefined bit. A constant has the slot of the sink, which never does.
func (w *warp) spoiled(operands ...operand) (lanes mask) {
	for _, o := range operands {
		lanes |= w.marks.summary[o.slot].spoiled
	}
	return lanes
}

// markOf returns the mark of a register. Like the value, it means nothing above the register's width.
func (w *warp) markOf(o operand, lane int) mark {
	switch s := w.marks.summary[o.slot]; {
	case !s.spoiled.has(lane):
		return mark{}
	case s.unwritten.has(lane):
		return mark{lowBits(64), w.origin(lane, fromRegister, uint64(o.slot))}
	}
	return w.marks.details[o.slot][lane]
}

func (w *warp) setMark(o operand, lane int, m mark) {
	r := &w.marks
	s := &r.summary[o.slot]
	if m.bits == 0 || o.slot <= sinkSlot+1 {
		s.spoiled &^= 1 << lane
		return
	}
	if r.details == nil {
		r.details = make([]*[warpSize]mark, len(r.summary))
	}
	if r.details[o.slot] == nil {
		r.details[o.slot] = new([warpSize]mark)
	}
	r.details[o.slot][lane] = m
	s.spoiled, s.unwritten = s.spoiled|1<<lane, s.unwritten&^(1<<lane)
}

// define says that some lanes of registers hold values.
func (w *warp) define(lanes mask, operands ...operand) {
	for _, o := range operands {
		w.marks.summary[o.slot].spoiled &^= lanes
	}
}

// A suspicion is an undefined value that came from memory which another thread may be about to write. A missing
// barrier or wait is then the better report, so the cluster runs on to see whether one follows.
type suspicion struct {
	report  *Report
	steered bool // undefined values have chosen addresses or branches, and so may cause reports of their own
	since   int  // further uses of undefined values
}

// longestSuspicion ends a loop whose bound is undefined.
const longestSuspicion = 1 << 16

// What an undefined value can do.
const (
	reachesGlobal = "reaches global memory"
	isAnAddress   = "is used as an address"
)

// useUndefined reports what an undefined value does, if the mark is of one.
func (w *warp) useUndefined(lane int, m mark, effect string) {
	if m.bits == 0 || w.launch.ignores(Undefined) {
		return
	}
	s := &w.cluster.suspicion
	if s.report == nil {
		first := w.cluster.warps[m.from.thread/warpSize].site(m.from.pc, int(m.from.thread%warpSize))
		s.report = w.report(lane, Undefined, "a value from %s, %s", m.from.describe(w.launch.program), effect)
		s.report.Other = &first
		if m.from.source < fromShared {
			panic(s.report)
		}
	}
	s.steered = s.steered || effect != reachesGlobal
	if s.since++; s.since > longestSuspicion {
		panic(s.report)
	}
}

// verdict returns the error of a cluster that has ended with another, or with none.
func (s *suspicion) verdict(err error) error {
	if s.report == nil || errors.Is(err, crossed{}) {
		return err
	}
	r, _ := errors.AsType[*Report](err)
	if r == nil || r.Other == nil || r.Fault.broad() != Race && r.Fault.broad() != MissingWait {
		return s.report
	}
	if read := s.report.Other.Line; s.steered && r.Line != read && r.Other.Line != read {
		return s.report
	}
	return r
}
