package sim

import (
	"cmp"
	"fmt"
	"slices"
)

// StreamRace is the kind of Race in which two streams, or a stream and the host, touch
// one byte, one of them writing, with no Wait or Sync between. It has no Report, as it is no kernel's fault.
const StreamRace Fault = "stream race"

type streamRace struct{ detail string }

func (r *streamRace) Error() string { return fmt.Sprintf("%s: %s", StreamRace, r.detail) }
func (r *streamRace) Is(target error) bool {
	return target == error(StreamRace) || target == error(Race)
}

func (g *gpu) checksStreams() bool { return !g.config.ignores(StreamRace) }

// String returns a text such as "a copy in stream 2".
func (t *task) String() string {
	if !t.queue.isHost() {
		return t.what + " in " + t.queue.name
	}
	return cmp.Or(map[string]string{"an upload": "Buffer.Write", "a download": "Buffer.Read"}[t.what], t.what+" in Program.Launch")
}

// follows reports whether something orders a task after one of another queue. Like the rest of this file, it needs the lock.
func (t *task) follows(earlier *task) bool {
	return t.after[earlier.queue] >= earlier.index || earlier.knownAt != 0 && earlier.knownAt <= t.queuedAt
}

// checkRaces compares a task that has just run with those that nothing orders before it.
func (s *schedule) checkRaces(t *task) {
	if !t.queue.gpu.checksStreams() {
		return
	}
	for _, q := range s.queues {
		if q == t.queue {
			continue
		}
		// A task that has run, but has yet to be put away, is still the first of those pending.
		if len(q.pending) > 0 && s.checkRace(t, q.pending[0]) {
			return
		}
		for _, other := range slices.Backward(q.history) {
			if t.follows(other) {
				break
			}
			if s.checkRace(t, other) {
				return
			}
		}
	}
}

func (s *schedule) checkRace(t, other *task) bool {
	at, found := t.touched.conflict(other.touched)
	if !found {
		return false
	}
	verb := func(t *task) string {
		if _, writes := firstOverlap(t.touched.written, at); writes {
			return "writes"
		}
		return "reads"
	}
	err := &streamRace{fmt.Sprintf("%v %s %s, which %v %s; order them with Record and Wait, or with Sync",
		t, verb(t), t.queue.gpu.describe(at), other, verb(other))}
	if t.queue.fail(t, err); other.knownAt == 0 {
		other.queue.fail(other, err)
	}
	return true
}

// describe returns a text such as "bytes 0 to 15 of a buffer of 64".
func (g *gpu) describe(s span) string {
	a := g.memory()[s.from>>regionShift]
	text := fmt.Sprintf("bytes %d to %d of an allocation", s.from-a.address, s.to-a.address-1)
	if data := a.data.Load(); data != nil {
		text += fmt.Sprintf(" of %d", len(*data))
	}
	return text
}

// rivalsOf returns the last pending task of each other queue that was given memory which
// the tasks up to a mark have touched, since the host last knew. It takes the lock.
func (s *schedule) rivalsOf(mark *task) (rivals []*task) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !mark.queue.gpu.checksStreams() {
		return nil
	}
	meets := func(rival *task) bool {
		for _, t := range slices.Backward(mark.queue.history) {
			if t.knownAt != 0 {
				break
			}
			for _, given := range rival.given {
				if _, found := t.touched.conflict(footprint{written: []span{given}}); found {
					return true
				}
			}
		}
		return false
	}
	for _, q := range s.queues {
		for _, rival := range slices.Backward(q.pending) {
			if q != mark.queue && meets(rival) {
				rivals = append(rivals, rival)
				break
			}
		}
	}
	return rivals
}

// learn tells the host that a task is done, and so is all that it came after.
func (s *schedule) learn(t *task) {
	s.epoch++
	know := func(q *queue, index uint64) {
		if len(q.pending) > 0 {
			// A queue that was stopped has not waited for the others.
			index = min(index, q.pending[0].index-1)
		}
		if index <= q.known {
			return
		}
		first := len(q.history) - int(q.queued-uint64(len(q.pending))-q.known)
		for _, known := range q.history[first:][:index-q.known] {
			if known.knownAt = s.epoch; known.host != nil {
				known.host.end()
			}
		}
		q.known = index
	}
	know(t.queue, t.index)
	for q, index := range t.after {
		know(q, index)
	}
	s.forget()
}

// forget drops the tasks that all those pending, and all those to come, follow.
func (s *schedule) forget() {
	oldest := s.epoch
	for _, q := range s.queues {
		if len(q.pending) > 0 {
			oldest = min(oldest, q.pending[0].queuedAt)
		}
	}
	s.queues = slices.DeleteFunc(s.queues, func(q *queue) bool {
		for len(q.history) > 0 && q.history[0].knownAt != 0 && q.history[0].knownAt <= oldest {
			q.history[0].touched = footprint{}
			q.history[0], q.history = nil, q.history[1:]
		}
		return q.closed && len(q.history)+len(q.pending) == 0
	})
}

// hasRivals reports whether work of a queue that runs now could race with another's. If not, nobody needs its footprint:
// the host's own queue is waited for at once, and so comes before all that is queued later. It takes the lock.
func (g *gpu) hasRivals(q *queue) bool {
	g.schedule.mu.Lock()
	defer g.schedule.mu.Unlock()
	return g.checksStreams() && (!q.isHost() || len(g.schedule.queues) > 1)
}
