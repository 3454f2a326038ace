// Package thread gives a driver one OS thread to itself. That keeps CUDA's per-thread
// context in place, serialises calls as Vulkan and OpenCL kernels demand,
// and lets a caller stop waiting for a kernel that a driver cannot stop.
package thread

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/gpuisa/gpuisa/device"
)

// A Thread runs functions one at a time, and owns the resources of one device.
type Thread struct {
	jobs    chan func()
	stopped chan struct{}

	// Only the thread touches these.
	held    map[*Resource]bool
	closing bool
}

// Start returns a new thread.
func Start() *Thread {
	t := &Thread{jobs: make(chan func()), stopped: make(chan struct{}), held: map[*Resource]bool{}}
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(t.stopped)
		for !t.closing {
			(<-t.jobs)()
		}
	}()
	return t
}

// Call runs f on the thread and returns its results. When ctx ends first, f is left to finish alone.
func Call[T any](ctx context.Context, t *Thread, f func() (T, error)) (T, error) {
	var value, none T
	if err := ctx.Err(); err != nil {
		return none, err
	}
	done := make(chan error, 1)
	job := func() {
		var err error
		value, err = f()
		done <- err
	}
	select {
	case t.jobs <- job:
	case <-t.stopped:
		return none, fmt.Errorf("the device is %w", device.ErrClosed)
	case <-ctx.Done():
		return none, ctx.Err()
	}
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// Do runs f on the thread and waits for it.
func (t *Thread) Do(f func() error) error {
	_, err := Call(context.Background(), t, func() (struct{}, error) { return struct{}{}, f() })
	return err
}

// Close releases every resource, runs last, and ends the thread.
func (t *Thread) Close(last func() error) error {
	return t.Do(func() error {
		t.closing = true
		var errs []error
		for r := range t.held {
			errs = append(errs, r.release())
		}
		return errors.Join(append(errs, last())...)
	})
}

// A Resource is memory or a program that is released once: by its user, or when the thread closes.
type Resource struct {
	thread  *Thread
	what    string
	release func() error
}

// Hold registers a resource. It must be called on the thread.
func (t *Thread) Hold(what string, release func() error) *Resource {
	r := &Resource{t, what, release}
	t.held[r] = true
	return r
}

// Holds returns an error unless r is live and belongs to t. It must be called on the thread.
func (t *Thread) Holds(r *Resource) error {
	if r.thread != t {
		return errForeign
	}
	if !t.held[r] {
		return fmt.Errorf("the %s is %w", r.what, device.ErrClosed)
	}
	return nil
}

var errForeign = errors.New("the buffer belongs to another device")

// Do runs f on the resource's thread, if the resource is live.
func (r *Resource) Do(f func() error) error {
	return r.thread.Do(func() error {
		if err := r.thread.Holds(r); err != nil {
			return err
		}
		return f()
	})
}

// Release releases the resource.
func (r *Resource) Release() error {
	return r.Do(func() error {
		delete(r.thread.held, r)
		return r.release()
	})
}
