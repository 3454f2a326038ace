package recipe

import (
	"reflect"
	"sync"

	"github.com/gpuisa/gpuisa/device"
)

// counters gives each stream, and so each graph, its own words for [contract.Plan.Counters]. Kernels leave them zero,
// which spares every launch a fill before it. A stream never says that its graph has ended, so only the first few get any.
type counters struct {
	memory device.Buffer

	mu      sync.Mutex
	streams map[device.Stream]device.Buffer
}

const counterStreams, counterBytes = 256, 4 << 10

func newCounters(d device.Device) (*counters, error) {
	memory, err := device.Upload(d, make([]byte, counterStreams*counterBytes))
	return &counters{memory: memory, streams: map[device.Stream]device.Buffer{}}, err
}

// of returns a stream's words, or none.
func (c *counters) of(s device.Stream) device.Buffer {
	if !reflect.ValueOf(s).Comparable() {
		return device.Null
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, known := c.streams[s]; !known && len(c.streams) < counterStreams {
		c.streams[s] = c.memory.Slice(len(c.streams)*counterBytes, counterBytes)
	}
	return c.streams[s]
}
