package thread

import (
	"context"
	"fmt"
	"time"

	"github.com/gpuisa/gpuisa/device"
)

// Allocation is a driver's memory. Its methods are called on the thread, while it is live, and within bounds.
type Allocation = device.Memory

// memory makes an Allocation safe from any goroutine.
type memory struct {
	resource   *Resource
	allocation Allocation
	size       int
}

// Alloc implements Device.Alloc with a function that runs on the thread and never sees a size below 1.
func (t *Thread) Alloc(size int, alloc func(size int) (Allocation, error)) (device.Buffer, error) {
	if size < 0 {
		return device.Null, fmt.Errorf("cannot allocate %d bytes", size)
	}
	return Call(context.Background(), t, func() (device.Buffer, error) {
		a, err := alloc(max(size, 1))
		if err != nil {
			return device.Null, fmt.Errorf("allocating %d bytes: %w", size, err)
		}
		return device.Buffer{Memory: &memory{t.Hold("buffer", a.Free), a, size}, Size: size}, nil
	})
}

// Resolve returns the allocation behind a live buffer of this thread's device. It must be called on the thread.
func Resolve[A Allocation](t *Thread, b device.Buffer) (A, error) {
	var none A
	m, ok := b.Memory.(*memory)
	if !ok {
		return none, errForeign
	}
	if err := t.Holds(m.resource); err != nil {
		return none, err
	}
	return m.allocation.(A), m.contains(b.Offset, b.Size)
}

// contains guards against a Buffer whose fields were set by hand.
func (m *memory) contains(offset, size int) error {
	if offset < 0 || size < 0 || size > m.size-offset {
		return fmt.Errorf("%d bytes at offset %d lie outside an allocation of %d", size, offset, m.size)
	}
	return nil
}

func (m *memory) copy(move func([]byte, int) error, data []byte, offset int) error {
	if err := m.contains(offset, len(data)); err != nil {
		return err
	}
	return m.resource.Do(func() error { return move(data, offset) })
}

func (m *memory) Read(dst []byte, offset int) error  { return m.copy(m.allocation.Read, dst, offset) }
func (m *memory) Write(src []byte, offset int) error { return m.copy(m.allocation.Write, src, offset) }
func (m *memory) Free() error                        { return m.resource.Release() }

// Compiled is a driver's program. Its methods are called on the thread, while it is live.
type Compiled interface {
	// Run runs a valid launch the given number of times, waits, and returns the time that they all took.
	Run(launch device.Launch, runs int) (time.Duration, error)
	Close() error
}

// program makes a Compiled safe from any goroutine.
type program struct {
	resource *Resource
	compiled Compiled
}

// Load implements Device.Load with a function that runs on the thread and sees only a valid kernel.
func (t *Thread) Load(k device.Kernel, on device.Info, load func(device.Kernel) (Compiled, error)) (device.Program, error) {
	if err := k.Validate(on); err != nil {
		return nil, err
	}
	return Call(context.Background(), t, func() (device.Program, error) {
		c, err := load(k)
		if err != nil {
			return nil, err
		}
		return program{t.Hold("program", c.Close), c}, nil
	})
}

func (p program) Launch(ctx context.Context, launch device.Launch) error {
	_, err := p.Time(ctx, launch, 1)
	return err
}

func (p program) Time(ctx context.Context, launch device.Launch, runs int) (time.Duration, error) {
	if err := launch.Validate(); err != nil {
		return 0, err
	}
	t := p.resource.thread
	return t.Time(ctx, runs, func() (time.Duration, error) {
		if err := t.Holds(p.resource); err != nil {
			return 0, err
		}
		return p.compiled.Run(launch, runs)
	})
}

func (p program) Close() error { return p.resource.Release() }

// Time calls total on the thread, and divides its result by runs.
func (t *Thread) Time(ctx context.Context, runs int, total func() (time.Duration, error)) (time.Duration, error) {
	if runs < 1 {
		return 0, fmt.Errorf("cannot time %d runs; it takes at least 1", runs)
	}
	elapsed, err := Call(ctx, t, total)
	return elapsed / time.Duration(runs), err
}
