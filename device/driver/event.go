package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gpuisa/gpuisa/device"
)

// A mark is a point in a stream, and implements device.Event. Once it is known to be done it gives up the back
// end's mark and keeps only the outcome, so an event that is kept, or forgotten, holds nothing of the driver's.
// The stream's lock guards it.
type mark struct {
	stream *stream
	at     uint64
	timed  bool
	native Mark // nil once it is closed
	// waiters counts those who use native without the lock.
	waiters int
	polled  bool

	over bool
	time time.Duration
	err  error
}

// newMark queues a mark. Like the methods down to leave, it needs the stream's lock.
func (s *stream) newMark(timed bool) *mark {
	s.queued++
	s.unmarked = 0
	m := &mark{stream: s, at: s.queued, timed: timed}
	native, err := s.queue.Mark(timed)
	if err != nil {
		// A queue that takes no mark is broken, and runs nothing more.
		m.timed, s.marks = false, append(s.marks, m)
		s.finishThrough(m, err)
		return m
	}
	s.life.hold()
	m.native, s.marks = native, append(s.marks, m)
	s.marked.Store(true)
	return m
}

// markEnd returns a mark after all that is queued in a busy stream.
func (s *stream) markEnd() *mark {
	if last := len(s.marks) - 1; last >= 0 && s.marks[last].at == s.queued {
		s.unmarked = 0
		return s.marks[last]
	}
	return s.newMark(false)
}

// poll finishes the marks that are done.
func (s *stream) poll() {
	for len(s.marks) > 0 {
		done, err := s.marks[0].native.Done()
		if !done && err == nil {
			return
		}
		s.finishOldest(err)
	}
}

// finishThrough finishes a mark that is over, and those before it, which a failure may have spared.
func (s *stream) finishThrough(m *mark, err error) {
	for !m.over {
		outcome := err
		if oldest := s.marks[0]; err != nil && oldest != m {
			if done, failure := oldest.native.Done(); done || failure != nil {
				outcome = failure
			}
		}
		s.finishOldest(outcome)
	}
}

func (s *stream) finishOldest(failure error) {
	m := s.marks[0]
	if s.marks[0] = nil; len(s.marks) == 1 {
		s.marks = s.marks[:0]
		s.marked.Store(false)
	} else {
		s.marks = s.marks[1:]
	}
	if failure != nil && s.failure == nil {
		s.failure = s.accuse(failure)
		s.keep(s.failure)
	}
	m.over, m.err = true, s.failure
	if m.timed && m.err == nil {
		m.time, m.err = m.native.Time()
	}
	s.done.Store(m.at)
	if m.at == s.queued {
		s.suspects, s.staging.used = slices.Delete(s.suspects, 0, len(s.suspects)), 0
	}
	for len(s.later) > 0 && s.later[0].at <= m.at {
		do := s.later[0].do
		s.later[0], s.later = deferred{}, s.later[1:]
		do()
	}
	m.closeIfUnused()
}

func (m *mark) closeIfUnused() {
	if m.over && m.waiters == 0 && m.native != nil {
		m.stream.device.noteLate(m.native.Close())
		m.native = nil
		m.stream.life.drop()
	}
}

// borrow returns the back end's mark, until giveBack, or nil if it is over.
func (m *mark) borrow() Mark {
	m.stream.mu.Lock()
	defer m.stream.mu.Unlock()
	if m.over {
		return nil
	}
	m.waiters++
	return m.native
}

func (m *mark) giveBack(over bool, failure error) {
	m.stream.mu.Lock()
	defer m.stream.mu.Unlock()
	if over {
		m.stream.finishThrough(m, failure)
	}
	m.waiters--
	m.closeIfUnused()
}

// wait returns when the mark, if there is one, is over. Its only error is the context's.
func (m *mark) wait(ctx context.Context) error {
	if m == nil {
		return nil
	}
	if native := m.borrow(); native != nil {
		err := native.Wait(ctx)
		gaveUp := ctx.Err() != nil && errors.Is(err, ctx.Err())
		m.stream.abandoned.Store(gaveUp)
		if m.giveBack(!gaveUp, err); gaveUp {
			return ctx.Err()
		}
	}
	// The stream may have waited for others, whose downloads are then due.
	m.stream.device.collect()
	return nil
}

// failedEvent returns an event that is no point in any stream.
func (d *Device) failedEvent(err error) *mark {
	return &mark{stream: &stream{commands: commands{device: d}}, over: true, err: err}
}

func (s *stream) Record() device.Event {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.open() {
		return &mark{stream: s, over: true, err: s.err}
	}
	s.poll()
	return s.newMark(true)
}

func (s *stream) Wait(e device.Event) {
	if m, ok := e.(*mark); ok && m.stream.device == s.device {
		s.follow(m, true)
	} else {
		s.refuse("Wait", errForeign("event"))
	}
}

// follow orders the stream after a mark, and may take on its error.
func (s *stream) follow(m *mark, inherit bool) {
	native := m.borrow()
	if native == nil {
		if inherit && m.err != nil {
			s.fail(m.outcome())
		}
		return
	}
	defer m.giveBack(false, nil)
	s.mu.Lock()
	defer s.mu.Unlock()
	if m.stream != s && s.open() {
		s.queued++
		if err := s.queue.Wait(native); err != nil {
			s.keep(fmt.Errorf("Wait: %w", err))
		}
	}
}

// outcome returns the error of a mark that is over, which somebody has then been told.
func (m *mark) outcome() error {
	if m.err != nil {
		_ = m.stream.report()
	}
	return m.err
}

func (m *mark) Done() bool {
	s := m.stream
	s.device.collect()
	s.mu.Lock()
	over, again := m.over, m.polled
	m.polled = true
	s.mu.Unlock()
	if !over && again && s.device.simulator != nil {
		// A simulator answers the first poll with no, as a GPU may, and runs the work at the second, so that a loop that polls ends.
		return m.wait(context.Background()) == nil
	}
	if over {
		// What this stream waited for may have been polled a moment too soon.
		s.device.collect()
	}
	return over
}

func (m *mark) Sync(ctx context.Context) error {
	if err := m.wait(ctx); err != nil {
		return err
	}
	return m.outcome()
}

func (m *mark) Since(ctx context.Context, start device.Event) (time.Duration, error) {
	first, ok := start.(*mark)
	if !ok || first.stream.device != m.stream.device {
		return 0, errForeign("event")
	}
	if err := cmp.Or(m.Sync(ctx), first.Sync(ctx)); err != nil {
		return 0, err
	}
	return m.time - first.time, nil
}
