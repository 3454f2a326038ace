package opencl

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/gpuisa/gpuisa/device/driver"
	"github.com/gpuisa/gpuisa/device/internal/cl"
)

// A mark is a marker's event, with those of the commands since the mark before.
type mark struct {
	*backend
	event uintptr
	// clocked are the commands that a stopwatch has timed.
	commands, clocked []command

	mu      sync.Mutex
	over    bool
	failure error
	// woken is closed when the goroutine that waits in the driver, if there is one, has returned.
	woken chan struct{}
}

var statuses = sync.Pool{New: func() any { return new(cl.Result) }}

// outcome reports whether a command is over, and how it failed.
func (d *backend) outcome(c command) (over bool, err error) {
	status := statuses.Get().(*cl.Result)
	defer statuses.Put(status)
	result := cmp.Or(d.api.ClGetEventInfo(c.event, cl.CL_EVENT_COMMAND_EXECUTION_STATUS, 4, status, 0), *status)
	switch {
	case result >= 0:
		return result == cl.CL_COMPLETE, nil
	case c.kernel != "":
		return true, &driver.KernelError{Kernel: c.kernel, Err: check("running it", result)}
	}
	return true, check("running commands", result)
}

func (d *backend) releaseEvents(commands []command) (err error) {
	for _, c := range commands {
		err = cmp.Or(err, release(d.api.ClReleaseEvent, c.event))
	}
	return err
}

func (m *mark) Done() (bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.over {
		return true, m.failure
	}
	over, own := m.outcome(command{event: m.event})
	if !over {
		return false, nil
	}
	for _, c := range m.commands {
		_, err := m.outcome(c)
		m.failure = cmp.Or(m.failure, err)
	}
	m.over, m.failure = true, cmp.Or(m.failure, own)
	return true, m.failure
}

func (m *mark) Wait(ctx context.Context) error {
	if done, err := m.Done(); done {
		return err
	}
	if ctx.Done() == nil {
		m.block()
	} else {
		select {
		case <-m.waker():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	_, err := m.Done()
	return err
}

// block returns when the mark is over. If the driver cannot even wait, that is its failure.
func (m *mark) block() {
	err := check("running commands", m.api.ClWaitForEvents(1, new(m.event)))
	if done, _ := m.Done(); !done {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.over, m.failure = true, cmp.Or(m.failure, err)
	}
}

// waker has one goroutine wait in the driver, which no context can interrupt, for all who wait with one.
func (m *mark) waker() <-chan struct{} {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.woken == nil {
		m.woken = make(chan struct{})
		go func() {
			defer close(m.woken)
			m.block()
		}()
	}
	return m.woken
}

func (m *mark) Time() (time.Duration, error) {
	if len(m.clocked) == 0 {
		return m.profile(m.event, cl.CL_PROFILING_COMMAND_END)
	}
	start, errStart := m.profile(m.clocked[0].event, cl.CL_PROFILING_COMMAND_START)
	end, errEnd := m.profile(m.clocked[len(m.clocked)-1].event, cl.CL_PROFILING_COMMAND_END)
	return end - start, cmp.Or(errStart, errEnd)
}

func (d *backend) profile(event uintptr, when uint32) (time.Duration, error) {
	var nanoseconds uint64
	err := check("reading an event's time", d.api.ClGetEventProfilingInfo(event, when, 8, &nanoseconds, 0))
	return time.Duration(nanoseconds), err
}

func (m *mark) Close() error {
	if m.woken != nil {
		<-m.woken
	}
	return errors.Join(m.releaseEvents(m.commands), release(m.api.ClReleaseEvent, m.event))
}
