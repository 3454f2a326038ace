package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gpuisa/gpuisa/device"
)

// A Device is the front end over one back end. It implements device.Device, and its
// further methods let a driver trade memory and queues with other libraries.
type Device struct {
	backend   Backend
	simulator Simulator // nil for hardware
	info      device.Info

	closed atomic.Bool
	// gate is held for reading by each call that makes something, and for good by Close.
	gate sync.RWMutex
	// unreleased counts resources, which the back end must outlast.
	unreleased sync.WaitGroup

	// direct holds the stream of the calls that wait, or nil, while none of them has it.
	direct      chan *stream
	streamCount atomic.Int64
	pool        pool

	// mu is taken last: nothing else is locked under it.
	mu          sync.Mutex
	serial      uint64
	live        map[*resource]struct{}
	streams     []*stream     // replaced, never changed
	pinned      []*pinned     // by address
	chunks      []*allocation // of staging memory, idle
	newestChunk int           // its size
	repeats     *allocation   // see Device.repeated
	late        error         // the first that had no caller to go to
}

var _ device.Device = (*Device)(nil)

// New returns a device that owns the back end.
func New(b Backend) *Device {
	d := &Device{backend: b, info: b.Info(), direct: make(chan *stream, 1), live: map[*resource]struct{}{}}
	d.simulator, _ = b.(Simulator)
	d.direct <- nil
	return d
}

// Info implements device.Device.
func (d *Device) Info() device.Info { return d.info }

func errEnded(what string) error { return fmt.Errorf("the %s is %w", what, device.ErrClosed) }
func errForeign(what string) error {
	return fmt.Errorf("the %s is nil, or belongs to another device", what)
}

// enter keeps the device open until leave. It never waits, so calls may nest.
func (d *Device) enter() error {
	if !d.gate.TryRLock() {
		return errEnded("device")
	}
	return nil
}

func (d *Device) leave() { d.gate.RUnlock() }

func (d *Device) allStreams() []*stream {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.streams
}

func (d *Device) noteLate(err error) {
	if err != nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.late = cmp.Or(d.late, err)
	}
}

// collect releases what finished work was holding, and delivers its downloads.
func (d *Device) collect() {
	for _, s := range d.allStreams() {
		if s.marked.Load() {
			s.mu.Lock()
			s.poll()
			s.mu.Unlock()
		}
	}
}

// drain waits for all that is queued. The streams keep their errors.
func (d *Device) drain() {
	for _, s := range d.allStreams() {
		_ = s.settle().wait(context.Background())
	}
}

// directly gives queue the device's own stream, and waits for what it put there.
func (d *Device) directly(ctx context.Context, queue func(*stream)) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	var s *stream
	select {
	case s = <-d.direct:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { d.direct <- s }()
	if s == nil {
		s = d.newStream(HostQueue, d.backend.NewQueue)
	}
	queue(s)
	if err = s.settle().wait(ctx); err == nil {
		err = s.report()
	} else if d.simulator == nil {
		// The kernel runs on, ahead of the next call.
		return err
	} else {
		s.stop()
		_ = s.settle().wait(context.Background()) // Only a context makes it fail.
	}
	if err != nil {
		// Unlike a user's stream, this one must not keep its error.
		_ = s.Close()
		s = nil
	}
	if known, ok := errors.AsType[*KernelError](err); ok {
		return known.Err
	}
	return err
}

// Close implements device.Device.
func (d *Device) Close() error {
	if d.closed.Swap(true) {
		return errEnded("device")
	}
	d.gate.Lock()
	// Work that was given up on may never end, nor then what it holds up.
	abandoned := slices.ContainsFunc(d.allStreams(), func(s *stream) bool { return s.abandoned.Load() })
	for _, s := range d.allStreams() {
		if abandoned {
			s.stop()
		}
		s.shut()
	}
	d.drain()
	d.mu.Lock()
	live := slices.SortedFunc(maps.Keys(d.live), func(a, b *resource) int { return cmp.Compare(b.serial, a.serial) })
	d.mu.Unlock()
	for _, r := range live {
		r.endIdle()
	}
	d.unreleased.Wait()
	d.noteLate(d.backend.Close())
	return d.late
}
