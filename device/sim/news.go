package sim

import (
	"container/heap"
	"math"
)

// A news item is what a release made known, or the union of two items. Flags pass them from thread to thread
// at a fixed cost, whatever the size of the grid. Only a thread that needs to know of an access looks inside.
type news struct {
	left, right *news
	release     *releaseNote
	// digest holds, for some clusters, all that left, right and release did before they were dropped.
	digest map[uint32]*clock

	ledger         *ledger
	oldest, serial int64 // of the first undigested item under it, and its own
}

// A releaseNote is what some lanes of a warp knew of their own cluster when they released.
type releaseNote struct {
	times        []uint32
	cluster      uint32
	agent        agent // of the warp's lane 0
	lanes        mask
	time, synced uint32
}

// A ledger numbers the news of the threads that can hear of one another, and bounds the work of digesting it.
type ledger struct{ items, digested, resume int64 }

const (
	// digestAfter is the number of items after which history is boiled down, so that memory does not grow with a kernel's time.
	digestAfter = 1 << 12
	// digestCost is what one cluster's part of a digest takes, counted in items.
	digestCost = 8
	// digestEffort bounds the items read for digests, for each one made. Beyond it time is saved and memory grows.
	digestEffort = 16
)

func (l *ledger) newItem(left, right *news) *news {
	l.items++
	n := &news{left: left, right: right, ledger: l, oldest: l.items, serial: l.items}
	for _, part := range [...]*news{left, right} {
		if part != nil {
			part.shorten()
			n.oldest = min(n.oldest, part.oldest)
		}
	}
	return n
}

// shorten boils an item's history down if that has grown long. Any path to the old items keeps them all, so
// digests help only if every growing item gets one: when the effort is spent, it waits until there is enough for many.
func (n *news) shorten() {
	switch l := n.ledger; {
	case n.serial-n.oldest <= digestAfter || l.items < l.resume:
	case l.digested > digestEffort*l.items:
		l.resume = 2 * l.items
	case n.release != nil:
		// Many lanes' releases rest on one item.
		n.left.boilDown()
		n.oldest = n.serial
	default:
		n.boilDown()
	}
}

func union(a, b *news) *news {
	switch {
	case b == nil || a == b || a != nil && (a.left == b || a.right == b):
		return a
	case a == nil || b.left == a || b.right == a:
		return b
	}
	return a.ledger.newItem(a, b)
}

// boilDown replaces an item's history with its digest, which says the same.
func (n *news) boilDown() {
	if n.digest != nil {
		return
	}
	q := newInquiry(n)
	for q.advance() {
	}
	digest := map[uint32]*clock{}
	for cluster, t := range q.found {
		digest[cluster] = &t.clock
	}
	for _, earlier := range q.digests {
		for cluster, c := range earlier {
			if had := digest[cluster]; had != nil && had != c {
				c = c.clone()
				c.join(had)
			}
			digest[cluster] = c
		}
		n.ledger.digested += int64(len(earlier))
	}
	n.ledger.digested += q.read + digestCost*int64(len(q.found))
	n.left, n.right, n.release, n.digest, n.oldest = nil, nil, nil, digest, math.MaxInt64
}

// An inquiry reads items of one ledger, the newest parts first, and only as far as its questions need.
type inquiry struct {
	unread  newestFirst
	last    *news
	read    int64
	found   map[uint32]*tally
	digests []map[uint32]*clock
}

// newestFirst is a heap. An item is newer than its parts, so all the copies of one come out together.
type newestFirst []*news

func (h *newestFirst) Len() int           { return len(*h) }
func (h *newestFirst) Less(i, j int) bool { return (*h)[i].serial > (*h)[j].serial }
func (h *newestFirst) Swap(i, j int)      { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *newestFirst) Push(n any)         { *h = append(*h, n.(*news)) }

func (h *newestFirst) Pop() any {
	n := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return n
}

func newInquiry(items ...*news) *inquiry {
	q := &inquiry{unread: items, found: map[uint32]*tally{}}
	heap.Init(&q.unread)
	return q
}

// advance reads up to the next release or digest, and reports whether there was one.
func (q *inquiry) advance() bool {
	for len(q.unread) > 0 {
		n := heap.Pop(&q.unread).(*news)
		if n == q.last {
			continue
		}
		q.last = n
		q.read++
		for _, part := range [...]*news{n.left, n.right} {
			if part != nil {
				heap.Push(&q.unread, part)
			}
		}
		if n.digest != nil {
			q.digests = append(q.digests, n.digest)
			return true
		}
		if r := n.release; r != nil {
			if q.found[r.cluster] == nil {
				q.found[r.cluster] = new(tally)
			}
			q.found[r.cluster].addTimes(r.times)
			q.found[r.cluster].addWarp(r.agent, r.lanes, r.time, r.synced)
			return true
		}
	}
	return false
}

func (q *inquiry) knows(cluster uint32, a agent, time uint32) bool {
	for read := 0; ; {
		if t := q.found[cluster]; t != nil && t.at(a) >= time {
			return true
		}
		for ; read < len(q.digests); read++ {
			if c := q.digests[read][cluster]; c != nil && c.at(a) >= time {
				return true
			}
		}
		if !q.advance() {
			return false
		}
	}
}

// hearsay is the part of a clock that came through flags. Like a clock, it never changes once it is shared.
//
// The manual asks for the fence and the flag in one thread. Kernels rely on a barrier between the two serving as well,
// in either direction, so fenced and seen pass through barriers too.
type hearsay struct {
	heard *news
	// fenced is what other threads' fences have readied, which a strong write would release to the threads in each scope.
	fenced [scopeCount]*news
	// seen is what strong reads found from the threads in each scope, which a fence would acquire.
	seen [scopeCount]*news
}

func (h *hearsay) with(other *hearsay) *hearsay {
	if h == nil || other == nil || h == other {
		if h == nil {
			return other
		}
		return h
	}
	both := hearsay{heard: union(h.heard, other.heard)}
	for s := range scopeCount {
		both.fenced[s], both.seen[s] = union(h.fenced[s], other.fenced[s]), union(h.seen[s], other.seen[s])
	}
	switch both {
	case *h:
		return h
	case *other:
		return other
	}
	return new(both)
}

// rumours returns a copy of the clock's hearsay.
func (c *clock) rumours() hearsay {
	if c.hearsay == nil {
		return hearsay{}
	}
	return *c.hearsay
}

// keptInquiries bounds the inquiries that a cluster keeps open.
const keptInquiries = 64

// unheard returns those of some lanes of an access, made in any cluster, that a clock has not heard of through flags.
func (c *cluster) unheard(known *clock, cluster uint32, a *access, lanes mask) mask {
	if known.hearsay == nil || known.hearsay.heard == nil {
		return lanes
	}
	heard := known.hearsay.heard
	q := c.inquiries[heard]
	if q == nil {
		if c.inquiries == nil || len(c.inquiries) == keptInquiries {
			c.inquiries = map[*news]*inquiry{}
		}
		q = newInquiry(heard)
		c.inquiries[heard] = q
	}
	for l := range lanes.lanes() {
		if q.knows(cluster, a.agent+agent(l), a.time) {
			lanes &^= 1 << l
		}
	}
	return lanes
}
