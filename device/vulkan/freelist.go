package vulkan

import (
	"cmp"
	"slices"

	"github.com/gpuisa/gpuisa/internal/intmath"
)

// A span is the bytes from start up to end.
type span struct{ start, end int }

// A freeList knows which bytes of a block are not in use.
type freeList struct {
	size int
	// free is in order, and no two of its spans touch.
	free []span
	// longest is at least the length of any free span, and saves searching a block that is full.
	longest int
}

func newFreeList(size int) freeList { return freeList{size, []span{{0, size}}, size} }

func (l *freeList) unused() bool { return len(l.free) == 1 && l.free[0] == span{0, l.size} }

// take returns the last free bytes that fit, which as a rule are the first that it looks at.
func (l *freeList) take(size, align int) (span, bool) {
	if size > l.longest {
		return span{}, false
	}
	longest := 0
	for i, s := range slices.Backward(l.free) {
		start := intmath.RoundUp(s.start, align)
		if taken := (span{start, start + size}); taken.end <= s.end {
			rest := slices.DeleteFunc([]span{{s.start, taken.start}, {taken.end, s.end}}, func(s span) bool { return s.start == s.end })
			l.free = slices.Replace(l.free, i, i+1, rest...)
			return taken, true
		}
		longest = max(longest, s.end-s.start)
	}
	l.longest = longest
	return span{}, false
}

func (l *freeList) give(s span) {
	first, _ := slices.BinarySearchFunc(l.free, s, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	last := first
	if first > 0 && l.free[first-1].end == s.start {
		first--
		s.start = l.free[first].start
	}
	if last < len(l.free) && l.free[last].start == s.end {
		s.end = l.free[last].end
		last++
	}
	l.free, l.longest = slices.Replace(l.free, first, last, s), max(l.longest, s.end-s.start)
}
