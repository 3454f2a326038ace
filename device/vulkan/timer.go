package vulkan

import (
	"math"
	"sync"
	"time"

	"github.com/gpuisa/gpuisa/device/internal/vk"
)

const stampsInPool = 256

// A stamp is a place for one timestamp.
type stamp struct {
	pool  uintptr
	index uint32
}

// A timer lends stamps, and turns their ticks into time.
type timer struct {
	// bits is the width of the device's counter, and period its tick in nanoseconds.
	bits   uint32
	period float64

	mu    sync.Mutex
	idle  []*stamp
	pools undo
	// origin is the first count that was read, from which time runs, and began about when it was taken.
	origin uint64
	began  time.Time
}

func (d *backend) takeStamp() (*stamp, error) {
	t := &d.timer
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.idle) == 0 {
		pool, err := create(d, &t.pools, d.api.VkCreateQueryPool, d.api.VkDestroyQueryPool, &vk.VkQueryPoolCreateInfo{
			SType: vk.VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, QueryType: vk.VK_QUERY_TYPE_TIMESTAMP, QueryCount: stampsInPool,
		})
		if err != nil {
			return nil, err
		}
		for i := range uint32(stampsInPool) {
			t.idle = append(t.idle, &stamp{pool, i})
		}
	}
	s := t.idle[len(t.idle)-1]
	t.idle = t.idle[:len(t.idle)-1]
	return s, nil
}

func (d *backend) releaseStamp(s *stamp) {
	if s != nil {
		d.timer.mu.Lock()
		defer d.timer.mu.Unlock()
		d.timer.idle = append(d.timer.idle, s)
	}
}

func (d *backend) readStamp(s *stamp) (uint64, error) {
	ticks := make([]uint64, 1)
	err := check("reading a timestamp", d.api.VkGetQueryPoolResults(d.handle, s.pool, s.index, 1, 8, ticks, 8, vk.VK_QUERY_RESULT_64_BIT|vk.VK_QUERY_RESULT_WAIT_BIT))
	return ticks[0], err
}

func (t *timer) between(start, end uint64) time.Duration {
	return time.Duration(math.Round(float64((end-start)&(1<<t.bits-1)) * t.period))
}

// at returns the time of a count that was taken at about some time of the host's.
// That tells how often the counter has wrapped: one of 36 bits does so within hours, or minutes.
func (t *timer) at(ticks uint64, about time.Time) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.began.IsZero() {
		t.origin, t.began = ticks, about
	}
	expected, unused := int64(float64(about.Sub(t.began))/t.period), 64-t.bits
	off := (int64(ticks-t.origin) - expected) << unused >> unused
	return time.Duration(math.Round(float64(expected+off) * t.period))
}
