package recipe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/emit/recipe/check"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/tune"
)

// A runner queues plans on one device. It loads each kernel when it is first needed, and keeps it.
type runner struct {
	device device.Device
	info   device.Info

	mu       sync.Mutex
	programs map[*device.Kernel]*loaded // nil once closed
}

// A loaded has a lock of its own, since a driver may take a second to compile it, and other kernels must not wait for that.
type loaded struct {
	mu      sync.Mutex
	program device.Program
	closed  bool
}

var errClosed = fmt.Errorf("the recipe is %w", device.ErrClosed)

func newRunner(d device.Device) *runner {
	return &runner{device: d, info: d.Info(), programs: map[*device.Kernel]*loaded{}}
}

// enqueue queues the plan that write makes, or nothing if that has an error. The workspace comes from the stream's pool.
func (r *runner) enqueue(s device.Stream, write func(*contract.Plan)) error {
	plan := contract.Plan{Device: r.info, Alloc: s.Alloc}
	write(&plan)
	defer func() {
		for _, b := range plan.Workspace {
			s.Free(b)
		}
	}()
	calls := make([]device.Call, len(plan.Steps))
	for i, step := range plan.Steps {
		if plan.Err == nil && step.Kernel != nil {
			step.Launch = check.Exposed(s, step.Kernel, step.Launch)
			calls[i], plan.Err = r.bind(step)
		}
	}
	if plan.Err != nil {
		return plan.Err
	}
	for i, call := range calls {
		if call == nil {
			s.Fill(plan.Steps[i].Clear, 0)
		} else {
			s.Enqueue(call)
		}
	}
	return nil
}

func (r *runner) bind(step contract.Step) (device.Call, error) {
	program, err := r.load(step.Kernel)
	if err != nil {
		return nil, err
	}
	return program.Bind(step.Launch)
}

func (r *runner) load(kernel *device.Kernel) (device.Program, error) {
	l := r.placeOf(kernel)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil, errClosed
	}
	if l.program != nil {
		return l.program, nil
	}
	program, err := r.device.Load(*kernel)
	if err == nil {
		l.program = program
	}
	return program, err
}

func (r *runner) placeOf(kernel *device.Kernel) *loaded {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.programs == nil {
		return &loaded{closed: true}
	}
	if r.programs[kernel] == nil {
		r.programs[kernel] = &loaded{}
	}
	return r.programs[kernel]
}

// run queues a plan on a stream of its own, and waits for it.
func (r *runner) run(ctx context.Context, write func(*contract.Plan)) error {
	return check.Once(ctx, r.device, func(s device.Stream) error { return r.enqueue(s, write) })
}

// time returns the time that a plan takes.
func (r *runner) time(ctx context.Context, write func(*contract.Plan)) (time.Duration, error) {
	return tune.Time(ctx, r.device, func(s device.Stream, _ int) error { return r.enqueue(s, write) })
}

// Close releases the kernels. Work that is queued still runs, but a graph that has them can no longer be replayed.
func (r *runner) Close() (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.programs == nil {
		return errClosed
	}
	for _, l := range r.programs {
		l.mu.Lock()
		if l.closed = true; l.program != nil {
			err = errors.Join(err, l.program.Close())
		}
		l.mu.Unlock()
	}
	r.programs = nil
	return err
}

// release runs a deferred clean-up, and keeps the first error.
func release(err *error, cleanUp func() error) { *err = cmp.Or(*err, cleanUp()) }

// A memo keeps what has been made for each key. It is safe from any goroutine.
type memo[Key comparable, Value any] struct {
	mu   sync.Mutex
	made map[Key]Value
}

func (m *memo[Key, Value]) get(key Key, make func() (Value, error)) (Value, error) {
	// A program that meets ever new sizes must not grow without end.
	const most = 1 << 12
	m.mu.Lock()
	defer m.mu.Unlock()
	if value, ok := m.made[key]; ok {
		return value, nil
	}
	value, err := make()
	if err != nil {
		return value, err
	}
	if m.made == nil || len(m.made) == most {
		m.made = map[Key]Value{}
	}
	m.made[key] = value
	return value, nil
}
