package vulkan

import (
	"context"
	"math"
	"runtime"
	"sync"
	"time"

	"github.com/gpuisa/gpuisa/device/driver"
	"github.com/gpuisa/gpuisa/device/internal/vk"
)

// contextCheck is how often a wait looks at its context. Work that ends wakes it at once.
const contextCheck = 2 * time.Millisecond

// A mark is the end of a batch.
type mark struct {
	*backend
	point
	// stamp is nil unless the mark is timed, and since unless a clock was started for it.
	stamp, since *stamp
	made         time.Time
}

func (q *queue) Mark(timed bool) (driver.Mark, error) {
	m := &mark{backend: q.backend}
	if timed {
		// Whatever goes wrong, the work before the mark is still submitted and waited for.
		if m.stamp, q.failure = q.stampOrFinish(); q.failure != nil {
			return nil, q.failure
		}
		m.since, m.made, q.clock = q.clock, time.Now(), nil
	}
	if err := q.submit(0); err != nil {
		_ = m.Close()
		return nil, err
	}
	m.point = point{q.semaphore, q.submitted}
	return m, nil
}

// stampOrFinish leaves the queue idle if it fails, as the front end then takes it to be.
func (q *queue) stampOrFinish() (*stamp, error) {
	if q.failure != nil {
		return nil, q.failure
	}
	s, err := q.writeStamp()
	if err != nil {
		_ = q.await(context.Background(), point{q.semaphore, q.submitted})
	}
	return s, err
}

// StartClock implements driver.Stopwatch.
func (q *queue) StartClock() (err error) {
	q.clock, err = q.writeStamp()
	return err
}

func (q *queue) writeStamp() (*stamp, error) {
	if err := q.prepare(); err != nil {
		return nil, err
	}
	s, err := q.takeStamp()
	if err != nil {
		return nil, err
	}
	q.api.VkCmdResetQueryPool(q.open.buffer, s.pool, s.index, 1)
	q.api.VkCmdWriteTimestamp(q.open.buffer, vk.VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, s.pool, s.index)
	return s, nil
}

var counters = sync.Pool{New: func() any { return new(uint64) }}

// reached returns the value of a semaphore.
func (d *backend) reached(semaphore uintptr) (uint64, error) {
	value := counters.Get().(*uint64)
	defer counters.Put(value)
	err := check("running commands", d.api.VkGetSemaphoreCounterValue(d.handle, semaphore, value))
	return *value, err
}

func (d *backend) await(ctx context.Context, p point) error {
	var pins runtime.Pinner
	defer pins.Unpin()
	info := &vk.VkSemaphoreWaitInfo{
		SType: vk.VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, SemaphoreCount: 1, PSemaphores: pin(&pins, new(p.semaphore)), PValues: pin(&pins, new(p.value)),
	}
	timeout := uint64(contextCheck)
	if ctx.Done() == nil {
		timeout = math.MaxUint64
	}
	for {
		if result := d.api.VkWaitSemaphores(d.handle, info, timeout); result != vk.VK_TIMEOUT {
			return check("running commands", result)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
}

func (m *mark) Done() (bool, error) {
	value, err := m.reached(m.semaphore)
	return err == nil && value >= m.value, err
}

func (m *mark) Wait(ctx context.Context) error { return m.await(ctx, m.point) }

func (m *mark) Time() (time.Duration, error) {
	end, err := m.readStamp(m.stamp)
	if err != nil {
		return 0, err
	}
	if m.since == nil {
		return m.timer.at(end, m.made), nil
	}
	start, err := m.readStamp(m.since)
	return m.timer.between(start, end), err
}

func (m *mark) Close() error {
	m.releaseStamp(m.stamp)
	m.releaseStamp(m.since)
	return nil
}
