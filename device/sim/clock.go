package sim

import (
	"slices"

	"github.com/gpuisa/gpuisa/device/sim/internal/avx"
)

// An agent is something whose accesses happen in order: a thread, or a queue of
// asynchronous work. A cluster's threads come first, and queues follow as they are needed.
type agent uint32

// A clock holds, for each agent, the time up to which its accesses are known to have happened.
// One that warps point to never changes, so that they can share it and compare it by address.
type clock struct {
	times   []uint32
	hearsay *hearsay // nil if nothing came through flags
}

func (c *clock) at(a agent) uint32 {
	if int(a) < len(c.times) {
		return c.times[a]
	}
	return 0
}

func (c *clock) grow(n int) {
	if n > len(c.times) {
		// Queues get their agents a few at a time.
		const spare = 16
		if n > cap(c.times) {
			c.times = append(make([]uint32, 0, n+spare), c.times...)
		}
		c.times = c.times[:n]
	}
}

func (c *clock) raise(a agent, time uint32) {
	c.grow(int(a) + 1)
	c.times[a] = max(c.times[a], time)
}

// unknown returns those of some lanes of an access that the clock's own times do not cover.
func (c *clock) unknown(a *access, lanes mask) mask {
	for l := range lanes.lanes() {
		if c.at(a.agent+agent(l)) >= a.time {
			lanes &^= 1 << l
		}
	}
	return lanes
}

func (c *clock) join(other *clock) {
	c.joinTimes(other.times)
	c.hearsay = c.hearsay.with(other.hearsay)
}

//go:norace
func (c *clock) joinTimes(other []uint32) {
	c.grow(len(other))
	times := c.times[:len(other)]
	if eights := len(other) / 8; eights > 0 && avx.Available {
		avx.Raise(&times[0], &other[0], eights)
		times, other = times[8*eights:], other[8*eights:]
	}
	for i, t := range other {
		times[i] = max(times[i], t)
	}
}

func (c *clock) clone() *clock { return &clock{slices.Clone(c.times), c.hearsay} }

// A tally collects what the threads that arrive at a barrier know.
type tally struct {
	clock
	last *uint32 // of the latest times joined; after a barrier, all warps bring the same
}

func (t *tally) add(c *clock) {
	t.addTimes(c.times)
	if c.hearsay != nil {
		t.hearsay = t.hearsay.with(c.hearsay)
	}
}

func (t *tally) addTimes(times []uint32) {
	if len(times) > 0 && &times[0] != t.last {
		t.joinTimes(times)
		t.last = &times[0]
	}
}

// addWarp adds the accesses of some lanes of a warp up to a time, and those of all its lanes up to an earlier one.
//
//go:norace
func (t *tally) addWarp(first agent, lanes mask, time, synced uint32) {
	t.grow(int(first) + warpSize)
	own := (*[warpSize]uint32)(t.times[first:])
	if lanes == allLanes {
		for l := range own {
			own[l] = max(own[l], time)
		}
		return
	}
	for l := range own {
		own[l] = max(own[l], synced, time*uint32(lanes>>l&1))
	}
}

// knowledge is what the threads of a warp know to have happened.
type knowledge struct {
	agent   agent  // of lane 0
	time    uint32 // stamps the warp's accesses, and advances whenever they are published
	synced  uint32 // every lane knows the whole warp's accesses up to this time
	known   [warpSize]*clock
	alike   bool // all of known is one clock
	fences  *fences
	fencing mask // the lanes that have something in fences
}

// release adds all that some lanes know, and have done, to a tally.
func (k *knowledge) release(active mask, to *tally) {
	to.add(k.known[active.first()])
	if !k.alike {
		for l := range active.lanes() {
			to.add(k.known[l])
		}
	}
	to.addWarp(k.agent, active, k.time, k.synced)
	if active&k.fencing != 0 {
		k.passFences(active, to)
	}
	k.time++
}

// acquire teaches some lanes what a clock holds.
func (w *warp) acquire(active mask, from *clock) { w.learn(active, lesson{from: from}) }

// observe teaches some lanes that a queue's work is complete up to a time.
func (w *warp) observe(active mask, queue agent, time uint32) {
	if time > 0 {
		w.learn(active, lesson{queue: queue, time: time})
	}
}

// A lesson is what a thread that knew one clock learns: all of another, or else a queue's time.
type lesson struct {
	before, from *clock
	queue        agent
	time         uint32
}

// lessons are a cluster's latest, with their outcomes. Warps that knew the same and learn the same go on sharing a clock.
type lessons struct {
	taught  [8]lesson
	learned [8]*clock
	next    int
}

func (s *lessons) outcome(l lesson) *clock {
	if l.from == nothingKnown || l.from == nil && l.before.at(l.queue) >= l.time {
		return l.before
	}
	if i := slices.Index(s.taught[:], l); i >= 0 {
		return s.learned[i]
	}
	after := l.before.clone()
	if l.from != nil {
		after.join(l.from)
	} else {
		after.raise(l.queue, l.time)
	}
	s.taught[s.next], s.learned[s.next], s.next = l, after, (s.next+1)%len(s.taught)
	return after
}

func (w *warp) learn(active mask, l lesson) {
	var after *clock
	if w.alike && active == allLanes {
		l.before = w.known[0]
		w.teachAll(w.cluster.lessons.outcome(l))
		return
	}
	for lane := range active.lanes() {
		if w.known[lane] != l.before {
			l.before = w.known[lane]
			after = w.cluster.lessons.outcome(l)
		}
		w.known[lane] = after
	}
	w.alike = false
}

func (k *knowledge) teachAll(c *clock) {
	for l := range k.known {
		k.known[l] = c
	}
}

// adopt is acquire for a clock that holds all that the lanes know, as that of a barrier does which they just reached.
func (k *knowledge) adopt(active mask, c *clock) {
	for l := range active.lanes() {
		k.known[l] = c
	}
	k.alike, k.fencing = active == allLanes, k.fencing&^active
}

// synchronise orders the accesses of lanes that execute an instruction together.
func (w *warp) synchronise(active mask) {
	switch {
	case active&(active-1) == 0:
	case active != w.alive:
		met := new(tally)
		w.release(active, met)
		w.adopt(active, &met.clock)
	default:
		if !w.alike || w.fencing != 0 {
			met := new(tally)
			w.release(active, met)
			w.adopt(allLanes, &met.clock)
		}
		w.synced = w.time
		w.time++
	}
}
