package sim

import (
	"cmp"
	"context"
	"maps"
	"sync"
	"time"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/driver"
)

// A schedule is all of a GPU's queues. Work runs only when the host waits for it, or for work that waits for it.
// That is as late as a GPU may run it, so what a program forgets to wait for is seen not to be done.
type schedule struct {
	// mu guards the queues and their tasks, and is not held while a task runs.
	mu     sync.Mutex
	queues []*queue
	// epoch counts the host's waits that have ended.
	epoch uint64
	// clock is the time that all tasks have taken to simulate.
	clock time.Duration
}

// A queue implements driver.Queue.
type queue struct {
	gpu    *gpu
	name   string
	ctx    context.Context
	cancel context.CancelFunc

	// Tasks are counted from 1: so many have been queued, are wanted by a wait, and are known by the host to be done.
	queued, wanted, known uint64
	pending               []*task
	// history is the tasks that have run, and that a task of another queue could still race with.
	history []*task
	// after is what the next task comes after in other queues. It is replaced, never changed.
	after           map[*queue]uint64
	running, closed bool

	// prerequisites are those of the next launch. Only the task that is running uses them.
	prerequisites []prerequisite

	failure  error
	failedAt uint64
}

// A task is a command in a queue, a wait, or a mark. As that it implements driver.Mark.
type task struct {
	queue *queue
	index uint64
	after map[*queue]uint64
	// queuedAt and knownAt are the epochs in which it was queued, and in which the host learnt that it was done, or 0.
	queuedAt, knownAt uint64

	what      string
	dependent bool // it is a launch that may overlap the kernel before it
	// run does the work, if there is any, and returns what it touched.
	run func(context.Context) (footprint, error)
	// given is the memory that it was handed, and so is likely to touch.
	given    []span
	touched  footprint
	waitsFor *task
	// host is the pinned memory that it copies, if any.
	host *hostUse

	done chan struct{} // nil until somebody waits for it
	over bool
	time time.Duration
}

func (g *gpu) NewQueue(name string) (driver.Queue, error) {
	q := &queue{gpu: g, name: name}
	q.ctx, q.cancel = context.WithCancel(context.Background())
	g.schedule.mu.Lock()
	defer g.schedule.mu.Unlock()
	g.schedule.queues = append(g.schedule.queues, q)
	return q, nil
}

func (q *queue) isHost() bool { return q.name == driver.HostQueue }

func (q *queue) Close() error {
	s := &q.gpu.schedule
	s.mu.Lock()
	defer s.mu.Unlock()
	q.cancel()
	q.closed = true
	s.forget()
	return nil
}

// Stop implements driver.Simulator.
func (g *gpu) Stop(stopped driver.Queue) { stopped.(*queue).cancel() }

func (q *queue) add(t *task) *task {
	s := &q.gpu.schedule
	s.mu.Lock()
	defer s.mu.Unlock()
	if m := t.waitsFor; m != nil {
		after := map[*queue]uint64{m.queue: m.index}
		for _, earlier := range [...]map[*queue]uint64{q.after, m.after} {
			for other, index := range earlier {
				after[other] = max(after[other], index)
			}
		}
		// What the host knows to be done comes before all that it queues.
		maps.DeleteFunc(after, func(other *queue, index uint64) bool { return other == q || other.known >= index })
		q.after = after
	}
	q.queued++
	t.queue, t.index, t.after, t.queuedAt = q, q.queued, q.after, s.epoch
	q.pending = append(q.pending, t)
	if t.host != nil {
		t.host.begin(t)
	}
	return t
}

func (q *queue) Launch(bound driver.Call) error {
	c := bound.(*binding)
	q.add(&task{what: "kernel " + c.Kernel(), given: c.given, dependent: c.dependent, run: func(ctx context.Context) (footprint, error) {
		touched, err := c.run(ctx, q)
		if err != nil {
			err = &driver.KernelError{Kernel: c.Kernel(), Err: err}
		}
		return touched, err
	}})
	return nil
}

func (q *queue) Copy(dst, src driver.Span) error { return q.move("a copy", dst, src, nil) }

func (q *queue) Upload(dst, src driver.Span) error {
	return q.move("an upload", dst, src, useOfHost(src, false))
}

func (q *queue) Download(dst, src driver.Span) error {
	return q.move("a download", dst, src, useOfHost(dst, true))
}

func (q *queue) move(what string, dst, src driver.Span, host *hostUse) error {
	q.add(&task{what: what, given: []span{spanOf(dst), spanOf(src)}, host: host, run: func(context.Context) (footprint, error) {
		copy(bytesOf(dst), bytesOf(src))
		// Whatever the host has counts as defined.
		if written := &allocationOf(dst).written; host == nil {
			copyWritten(written, &allocationOf(src).written, dst.Offset, src.Offset, src.Size)
		} else if !host.writes {
			written.addFromHost(dst.Offset, dst.Size)
		}
		return footprint{read: []span{spanOf(src)}, written: []span{spanOf(dst)}}, nil
	}})
	return nil
}

func (q *queue) Fill(dst driver.Span, word uint32) error {
	q.add(&task{what: "a fill", given: []span{spanOf(dst)}, run: func(context.Context) (footprint, error) {
		data := bytesOf(dst)
		for filled := copy(data, device.U32(word)); filled < len(data); {
			filled += copy(data[filled:], data[:filled])
		}
		allocationOf(dst).written.add(dst.Offset, dst.Size)
		return footprint{written: []span{spanOf(dst)}}, nil
	}})
	return nil
}

// Discard implements driver.Simulator.
func (g *gpu) Discard(on driver.Commands, freed driver.Span) {
	on.(*queue).add(&task{what: "Free", given: []span{spanOf(freed)}, run: func(context.Context) (footprint, error) {
		allocationOf(freed).written.remove(freed.Offset, freed.Size)
		return footprint{written: []span{spanOf(freed)}}, nil
	}})
}

// copyWritten makes bytes that are copied as defined as they were, a run of them at a time.
func copyWritten(dst, src *writtenBytes, to, from, size int) {
	if src.has(from, size) {
		dst.add(to, size)
		return
	}
	dst.remove(to, size)
	for start, i := 0, 0; i <= size; i++ {
		if i == size || !src.has(from+i, 1) {
			dst.add(to+start, i-start)
			start = i + 1
		}
	}
}

func (q *queue) Mark(bool) (driver.Mark, error) { return q.add(new(task)), nil }

func (q *queue) Wait(m driver.Mark) error {
	q.add(&task{waitsFor: m.(*task)})
	return nil
}

// fail makes the first error of a queue that of all its marks from a task on. It needs the lock.
func (q *queue) fail(at *task, err error) {
	if err != nil && q.failure == nil {
		q.failure, q.failedAt = err, at.index
	}
}

// outcome needs the lock.
func (t *task) outcome() error {
	if t.queue.failedAt > t.index {
		return nil
	}
	return t.queue.failure
}

// await has a task run, with all that it comes after, unless ctx ends first. They then run on.
func (t *task) await(ctx context.Context) error {
	q, s := t.queue, &t.queue.gpu.schedule
	s.mu.Lock()
	if t.over {
		s.mu.Unlock()
		return nil
	}
	if err := ctx.Err(); err != nil {
		s.mu.Unlock()
		return err
	}
	if t.done == nil {
		t.done = make(chan struct{})
	}
	if q.wanted = max(q.wanted, t.index); !q.running {
		q.running = true
		// The host's own work stops when its waiter gives up, so alone on the device it needs no goroutine.
		if q.isHost() && len(s.queues) == 1 {
			s.mu.Unlock()
			q.work(ctx)
			return nil
		}
		go q.work(ctx)
	}
	s.mu.Unlock()
	select {
	case <-t.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// eitherEnds is a context whose Err is also a waiter's.
type eitherEnds struct {
	context.Context
	waiter context.Context
}

func (c eitherEnds) Err() error { return cmp.Or(c.waiter.Err(), c.Context.Err()) }

// work runs the tasks that are wanted. A stream's go on when their waiter gives up, and the host's stop.
func (q *queue) work(waiter context.Context) {
	ctx := q.ctx
	var givenUp <-chan struct{}
	if q.isHost() {
		ctx, givenUp = eitherEnds{ctx, waiter}, waiter.Done()
	}
	s := &q.gpu.schedule
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(q.pending) > 0 && q.pending[0].index <= q.wanted {
		t := q.pending[0]
		switch {
		case t.waitsFor != nil:
			s.mu.Unlock()
			err := t.waitsFor.await(q.ctx)
			s.mu.Lock()
			if q.fail(t, err); err == nil {
				q.fail(t, t.waitsFor.outcome())
			}
		case t.run != nil && q.failure == nil:
			s.mu.Unlock()
			t.perform(ctx, givenUp)
			s.mu.Lock()
		}
		q.pending[0], q.pending, q.history = nil, q.pending[1:], append(q.history, t)
		t.over, t.time, t.run, t.waitsFor = true, s.clock, nil, nil
		if t.done != nil {
			close(t.done)
		}
	}
	q.running = false
}

// perform runs a task, while no other runs, and checks it against those that have.
func (t *task) perform(ctx context.Context, givenUp <-chan struct{}) {
	q, g, s := t.queue, t.queue.gpu, &t.queue.gpu.schedule
	err := q.ctx.Err()
	if err == nil {
		select {
		case g.busy <- struct{}{}:
			defer func() { <-g.busy }()
		case <-q.ctx.Done():
			err = q.ctx.Err()
		case <-givenUp:
			err = ctx.Err()
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if q.fail(t, err); err != nil {
		return
	}
	var touched footprint
	start := time.Now()
	if t.host != nil {
		// The lock stays, since the queuing of another copy also looks at this memory.
		t.host.checkUnchanged()
		touched, err = t.run(ctx)
		t.host.remember()
	} else {
		s.mu.Unlock()
		touched, err = t.run(ctx)
		s.mu.Lock()
	}
	t.touched, s.clock = touched, s.clock+time.Since(start)
	// A race comes first, as it may be why a kernel went wrong.
	s.checkRaces(t)
	q.fail(t, err)
}

func (t *task) Done() (bool, error) {
	s := &t.queue.gpu.schedule
	s.mu.Lock()
	defer s.mu.Unlock()
	if !t.over || t.queue.known < t.index {
		return false, nil
	}
	return true, t.outcome()
}

func (t *task) Wait(ctx context.Context) error {
	s := &t.queue.gpu.schedule
	if err := t.await(ctx); err != nil {
		return err
	}
	if t.queue.isHost() && t.queue.ctx.Err() == nil {
		// So that it is the Read or the Write that reports a race, what it may race with runs now, though the host will not know.
		for _, rival := range s.rivalsOf(t) {
			if err := rival.await(ctx); err != nil {
				return err
			}
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.learn(t)
	return t.outcome()
}

// Time is the time that the simulation has taken, which says nothing about a GPU.
func (t *task) Time() (time.Duration, error) { return t.time, nil }

func (t *task) Close() error { return nil }
