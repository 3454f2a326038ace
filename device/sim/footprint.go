package sim

import (
	"maps"
	"math/bits"
	"slices"
)

// A footprint is the global memory that a launch read and wrote. Each list is sorted, and its spans neither
// overlap nor touch. They hold generic addresses, so from>>regionShift is the allocation's place in gpu.regions.
// An atomic counts as a write.
type footprint struct{ read, written []span }

// footprint returns what a launch that has ended touched. Its cost grows with the pages of memory among that.
func (l *launch) footprint() (f footprint) {
	l.eachUserPage(func(address uint64, p *globalPage) {
		for i := range p.lines {
			line := address + uint64(i)*lineBytes
			f.read, f.written = p.lines[i].read.appendTo(f.read, line), p.lines[i].written.appendTo(f.written, line)
		}
	})
	f.read = merged(f.read, l.skimmed)
	return f
}

// merged returns the union of two lists of a footprint.
func merged(a, b []span) (both []span) {
	if len(a) == 0 || len(b) == 0 {
		return append(a, b...)
	}
	for len(a)+len(b) > 0 {
		if len(a) == 0 || len(b) > 0 && b[0].from < a[0].from {
			a, b = b, a
		}
		if last := len(both) - 1; last >= 0 && a[0].from <= both[last].to {
			both[last].to = max(both[last].to, a[0].to)
		} else {
			both = append(both, a[0])
		}
		a = a[1:]
	}
	return both
}

// conflict returns some bytes that one footprint wrote and the other read or wrote.
func (f footprint) conflict(other footprint) (s span, found bool) {
	for _, pair := range [...][2][]span{{f.written, other.written}, {f.written, other.read}, {f.read, other.written}} {
		for _, s := range pair[0] {
			if s, found = firstOverlap(pair[1], s); found {
				return s, true
			}
		}
	}
	return span{}, false
}

// firstOverlap returns the first part of a span that lies in one of a sorted list.
func firstOverlap(sorted []span, s span) (part span, found bool) {
	i, _ := slices.BinarySearchFunc(sorted, s.from, func(t span, from uint64) int { return 2*int(flag(t.to > from)) - 1 })
	if i == len(sorted) || !sorted[i].overlaps(s) {
		return span{}, false
	}
	return span{max(s.from, sorted[i].from), min(s.to, sorted[i].to)}, true
}

// A byteSet has a bit for each byte of a line.
type byteSet struct{ low, high uint64 }

func bytesBetween(from, to uint8) byteSet {
	below := func(n uint8) byteSet { return byteSet{1<<n - 1, 1<<(max(n, 64)-64) - 1} }
	return below(to).without(below(from))
}

func (s byteSet) with(t byteSet) byteSet    { return byteSet{s.low | t.low, s.high | t.high} }
func (s byteSet) without(t byteSet) byteSet { return byteSet{s.low &^ t.low, s.high &^ t.high} }
func (s byteSet) meets(t byteSet) bool      { return s.low&t.low|s.high&t.high != 0 }
func (s byteSet) empty() bool               { return s.low|s.high == 0 }

// appendTo adds the bytes of the line at an address to a sorted list of spans that all lie before it.
func (s byteSet) appendTo(spans []span, address uint64) []span {
	for half, rest := range [...]uint64{s.low, s.high} {
		for rest != 0 {
			first := bits.TrailingZeros64(rest)
			end := first + bits.TrailingZeros64(^(rest >> first))
			next := span{address + uint64(64*half+first), address + uint64(64*half+end)}
			if last := len(spans) - 1; last >= 0 && spans[last].to == next.from {
				spans[last].to = next.to
			} else {
				spans = append(spans, next)
			}
			rest &^= lowBits(end)
		}
	}
	return spans
}

// eachPage visits the pages that were touched, from the lowest up. No cluster may be running.
func (m *globalShadow) eachPage(visit func(address uint64, p *globalPage)) {
	for _, key := range slices.Sorted(maps.Keys(m.directories)) {
		for i := range m.directories[key] {
			if p := m.directories[key][i].Load(); p != nil {
				visit(key*directoryBytes+uint64(i)*globalPageBytes, p)
			}
		}
	}
}
