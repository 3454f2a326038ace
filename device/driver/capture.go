package driver

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/gpuisa/gpuisa/device"
)

// A recorder is the stream of a Capture.
type recorder struct {
	commands
	life *resource // of the graph

	mu    sync.Mutex
	graph *graph // nil once the capture is over
	// spare are the graph's blocks that were freed, for its later commands to use again.
	spare []*block
	own   []*allocation
	err   error
}

// Capture implements device.Device.
func (d *Device) Capture(record func(device.Stream)) (device.Graph, error) {
	if record == nil {
		return nil, errors.New("Capture: the function is nil")
	}
	g, err := d.newGraph()
	if err != nil {
		return nil, err
	}
	r := &recorder{graph: g, life: g.resource}
	r.commands = commands{d, r}
	err = errors.New("Capture: the function did not return")
	defer func() {
		if err != nil {
			_ = r.finish() // It has not run if record panicked.
			_ = g.Close()
			// Nothing will ever fill these.
			for _, a := range r.own {
				_ = a.Free()
			}
		}
	}()
	record(r)
	if err = r.finish(); err == nil {
		err = g.complete()
	}
	if err != nil {
		return nil, err
	}
	return g, nil
}

// finish ends the recording, and returns its error.
func (r *recorder) finish() error {
	r.mu.Lock()
	spare, err := r.spare, r.err
	r.graph, r.spare = nil, nil
	r.mu.Unlock()
	for _, b := range spare {
		b.end(eventually)
	}
	return err
}

// with changes the graph, unless the recording is over, and keeps the first error.
func (r *recorder) with(change func(*graph) error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.graph == nil {
		return errEnded("captured stream")
	}
	err := change(r.graph)
	if r.err == nil {
		r.err = err
	}
	return err
}

func (r *recorder) fail(err error) { _ = r.with(func(*graph) error { return err }) }

func (r *recorder) submit(c command) {
	_ = r.with(func(g *graph) error {
		if c.call != nil {
			c.binding = c.call.binding.Load()
		}
		g.commands = append(g.commands, c)
		return c.blame(c.usableBy(nil, false))
	})
}

func (r *recorder) stage(kind commandKind, _ []byte, _ region) {
	r.refuse(kind.String(), errors.New("a graph copies only host memory that is pinned; get it from AllocPinned"))
}

func (r *recorder) Replay(user device.Graph) {
	inner, ok := user.(*graph)
	if !ok || inner.device != r.device {
		r.refuse("Replay", errForeign("graph"))
		return
	}
	inner.mu.Lock()
	defer inner.mu.Unlock()
	_ = r.with(func(g *graph) error {
		g.commands, g.parts = append(g.commands, inner.commands...), append(g.parts, inner.parts...)
		return nil
	})
}

func (r *recorder) Alloc(size int) (buffer device.Buffer, err error) {
	d := r.device
	err = r.with(func(g *graph) (err error) {
		var b *block
		class := d.sizeClass(size)
		if i := slices.IndexFunc(r.spare, func(b *block) bool { return b.size == class }); i >= 0 {
			b = r.spare[i]
			r.spare = slices.Delete(r.spare, i, i+1)
		} else if b, err = d.newBlock(class, d.backend.Alloc); err != nil {
			return err
		}
		a := b.lend(size)
		r.own, buffer = append(r.own, a), a.buffer()
		return g.keep(a)
	})
	return buffer, err
}

func (r *recorder) Free(b device.Buffer) {
	if b.IsNull() {
		return
	}
	region, err := r.device.resolve(b)
	if r.refuse("Free", err) {
		return
	}
	a := region.allocation
	if a.keeper.Load() == r.life {
		r.discard(a)
	}
	r.refuse("Free", r.with(func(g *graph) error {
		own := a.keeper.Load() == r.life
		if a.freed.Load() {
			return errEnded("buffer")
		}
		if own {
			a.freed.Store(true)
			r.spare = append(r.spare, a.block)
			return nil
		}
		// The graph may have used it, and streams may still, so it is kept but not lent again.
		if err := g.keep(a); err != nil {
			return err
		}
		a.freed.Store(true)
		a.block.end(soon)
		return nil
	}))
}

// forbid fails the capture for a method that only a real stream has.
func (r *recorder) forbid(method string) error {
	return r.with(func(*graph) error {
		return errors.New(method + ": a stream that is being captured has no events, and cannot be waited for or closed")
	})
}

func (r *recorder) Record() device.Event       { return r.device.failedEvent(r.forbid("Record")) }
func (r *recorder) Wait(device.Event)          { _ = r.forbid("Wait") }
func (r *recorder) Sync(context.Context) error { return r.forbid("Sync") }
func (r *recorder) Close() error               { return r.forbid("Close") }
