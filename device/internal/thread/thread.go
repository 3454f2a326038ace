// Package thread makes queues of commands that wait for their work, by running them all in order on one goroutine.
package thread

import (
	"context"
	"sync"
	"time"

	"github.com/gpuisa/gpuisa/device/driver"
)

// A Thread runs the work of all a device's queues, in the order that it came.
type Thread struct {
	// Commands each return when their work is done.
	Commands driver.Commands

	mu      sync.Mutex
	jobs    []func()
	running bool
}

func (t *Thread) add(job func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.jobs = append(t.jobs, job); !t.running {
		t.running = true
		go t.run()
	}
}

func (t *Thread) run() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for len(t.jobs) > 0 {
		job := t.jobs[0]
		t.jobs = t.jobs[1:]
		t.mu.Unlock()
		job()
		t.mu.Lock()
	}
	t.jobs, t.running = nil, false
}

// NewQueue implements driver.Backend.
func (t *Thread) NewQueue(string) (driver.Queue, error) { return &queue{thread: t}, nil }

type queue struct {
	thread *Thread
	err    error // only the thread touches it
}

func (q *queue) add(work func(driver.Commands) error) error {
	q.thread.add(func() {
		if q.err == nil {
			q.err = work(q.thread.Commands)
		}
	})
	return nil
}

func (q *queue) Launch(call driver.Call) error {
	return q.add(func(c driver.Commands) error { return c.Launch(call) })
}

func (q *queue) Copy(dst, src driver.Span) error {
	return q.add(func(c driver.Commands) error { return c.Copy(dst, src) })
}

func (q *queue) Upload(dst, src driver.Span) error {
	return q.add(func(c driver.Commands) error { return c.Upload(dst, src) })
}

func (q *queue) Download(dst, src driver.Span) error {
	return q.add(func(c driver.Commands) error { return c.Download(dst, src) })
}

func (q *queue) Fill(dst driver.Span, word uint32) error {
	return q.add(func(c driver.Commands) error { return c.Fill(dst, word) })
}

func (q *queue) Wait(m driver.Mark) error {
	return q.add(func(driver.Commands) error { return m.(*mark).err })
}

func (q *queue) Close() error { return nil }

type mark struct {
	done chan struct{}
	time time.Duration
	err  error
}

var epoch = time.Now()

func (q *queue) Mark(bool) (driver.Mark, error) {
	m := &mark{done: make(chan struct{})}
	q.thread.add(func() {
		m.time, m.err = time.Since(epoch), q.err
		close(m.done)
	})
	return m, nil
}

func (m *mark) Done() (bool, error) {
	select {
	case <-m.done:
		return true, m.err
	default:
		return false, nil
	}
}

func (m *mark) Wait(ctx context.Context) error {
	select {
	case <-m.done:
		return m.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (m *mark) Time() (time.Duration, error) { return m.time, nil }
func (m *mark) Close() error                 { return nil }
