package cuda

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/gpuisa/gpuisa/device/driver"
	"github.com/gpuisa/gpuisa/device/internal/cu"
)

const (
	// spareEvents is how many of each kind are kept to be recorded again.
	spareEvents = 256
	// spinning is how long a wait polls without rest. After that it sleeps between
	// polls, for up to longestNap, and so ends at most 1/napShare late.
	spinning   = 2 * time.Millisecond
	longestNap = time.Millisecond
	napShare   = 32
	// longestInterval keeps a float32 of milliseconds, in which the driver tells time, finer than its clock.
	longestInterval = time.Second
)

// An event implements driver.Mark.
type event struct {
	gpu    *gpu
	handle [1]uintptr // as the arguments of cuEventQuery
	flags  uint32
	// isBase, which events.mu guards, says that the handle has gone to be the clock's.
	isBase bool
}

// events are a GPU's spare events, and its clock.
type events struct {
	mu    sync.Mutex
	spare map[uint32][]uintptr // by flags
	// base is a recent event, which times are measured from, and baseTime its own.
	base     *event
	baseTime time.Duration
	// baseClosed says that the base's user is done with it.
	baseClosed bool
}

func (q *queue) Mark(timed bool) (driver.Mark, error) {
	g := q.gpu
	// Timing makes an event slower to record.
	e := &event{gpu: g, flags: cu.CU_EVENT_DISABLE_TIMING}
	if timed {
		e.flags = cu.CU_EVENT_DEFAULT
	}
	e.handle[0] = g.events.take(e.flags)
	return e, g.within(func() error {
		if e.handle[0] == 0 {
			if err := g.fault("cuEventCreate", g.api.CuEventCreate(&e.handle[0], e.flags)); err != nil {
				return err
			}
		}
		if err := g.fault("cuEventRecord", g.api.CuEventRecord(e.handle[0], q.stream)); err != nil {
			_ = e.Close() // It can only fail alike.
			return err
		}
		return nil
	})
}

// fault is check for a call that has no errors of its own, and so passes on those of earlier work.
func (g *gpu) fault(what string, result cu.Result) error {
	if err := g.check(what, result); err != nil {
		return fmt.Errorf("%w; after a fault, CUDA works again only in a new process", err)
	}
	return nil
}

func (s *events) take(flags uint32) (handle uintptr) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if spare := s.spare[flags]; len(spare) > 0 {
		handle, s.spare[flags] = spare[len(spare)-1], spare[:len(spare)-1]
	}
	return handle
}

func (e *event) Done() (bool, error) {
	result := e.gpu.invokeIn(e.gpu.hot.query, e.handle[:])
	if result == cu.CUDA_ERROR_NOT_READY {
		return false, nil
	}
	return true, e.gpu.fault("running", result)
}

// Wait polls, as the driver's own wait does by default. That one could not end with a context.
func (e *event) Wait(ctx context.Context) error {
	for start := time.Now(); ; {
		if done, err := e.Done(); done {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if waited := time.Since(start); waited < spinning {
			runtime.Gosched()
		} else {
			time.Sleep(min(waited/napShare, longestNap))
		}
	}
}

func (e *event) Time() (time.Duration, error) {
	g, s := e.gpu, &e.gpu.events
	s.mu.Lock()
	defer s.mu.Unlock()
	var since time.Duration
	if s.base != nil {
		var milliseconds float32
		if err := g.do("cuEventElapsedTime", func() cu.Result { return g.api.CuEventElapsedTime(&milliseconds, s.base.handle[0], e.handle[0]) }); err != nil {
			return 0, err
		}
		if since = time.Duration(float64(milliseconds) * float64(time.Millisecond)); since.Abs() < longestInterval {
			return s.baseTime + since, nil
		}
	}
	err := s.dropBase()
	s.base, s.baseTime, e.isBase = e, s.baseTime+since, true
	return s.baseTime, err
}

// dropBase needs the lock, as does keep.
func (s *events) dropBase() (err error) {
	if s.base != nil {
		if s.base.isBase = false; s.baseClosed {
			err = s.keep(s.base)
		}
	}
	s.base, s.baseClosed = nil, false
	return err
}

func (s *events) keep(e *event) error {
	if len(s.spare[e.flags]) == spareEvents {
		return e.gpu.destroyEvent(e.handle[0])
	}
	if s.spare == nil {
		s.spare = map[uint32][]uintptr{}
	}
	s.spare[e.flags] = append(s.spare[e.flags], e.handle[0])
	return nil
}

func (e *event) Close() error {
	s := &e.gpu.events
	s.mu.Lock()
	defer s.mu.Unlock()
	if e.isBase {
		s.baseClosed = true
		return nil
	}
	return s.keep(e)
}

func (g *gpu) destroyEvent(handle uintptr) error {
	return g.do("cuEventDestroy", func() cu.Result { return g.api.CuEventDestroy(handle) })
}

func (g *gpu) destroyEvents() error {
	s := &g.events
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.dropBase()
	for _, handles := range s.spare {
		for _, handle := range handles {
			if err == nil {
				err = g.destroyEvent(handle)
			}
		}
	}
	return err
}
