package driver

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/gpuisa/gpuisa/device"
)

// When the pool has nothing that fits, it lets its oldest blocks go until it is within these limits.
const (
	poolBlocks = 1024
	poolBytes  = 256 << 20
	// poolLargest raises poolBytes to so many of the largest block, lest a few large workspaces drive one another out.
	poolLargest = 8
)

// A pool keeps freed blocks for Stream.Alloc.
type pool struct {
	mu   sync.Mutex
	idle []idleBlock // oldest first
}

// An idleBlock is free after some points, and so at once for the stream that they are in.
type idleBlock struct {
	block *block
	after []point
}

// A point is a stream after so many commands.
type point struct {
	stream *stream
	at     uint64
}

// sizeClass rounds a size up by at most an eighth, so that sizes that are close share blocks.
func (d *Device) sizeClass(size int) int {
	step := max(1<<bits.Len(uint(size))>>4, device.Alignment)
	if rounded := (size + step - 1) / step * step; d.simulator == nil && size > 0 && rounded > 0 {
		return rounded
	}
	return size
}

func (p *pool) put(idle idleBlock) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, idle)
}

// take returns the newest block of a size that a stream can have now, or nil.
func (p *pool) take(size int, s *stream) *block {
	inUse := func(after point) bool { return after.stream != s && after.stream.done.Load() < after.at }
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, idle := range slices.Backward(p.idle) {
		if idle.block.size == size && !slices.ContainsFunc(idle.after, inUse) {
			p.idle = slices.Delete(p.idle, i, i+1)
			return idle.block
		}
	}
	return nil
}

// takeExcess removes the blocks that are over the limits.
func (p *pool) takeExcess() []idleBlock {
	p.mu.Lock()
	defer p.mu.Unlock()
	total, largest, n := 0, 0, 0
	for _, idle := range p.idle {
		total, largest = total+idle.block.size, max(largest, idle.block.size)
	}
	for ; len(p.idle)-n > poolBlocks || total > poolBytes && total/poolLargest > largest; n++ {
		total -= p.idle[n].block.size
	}
	excess := slices.Clone(p.idle[:n])
	p.idle = slices.Delete(p.idle, 0, n)
	return excess
}

func (p *pool) takeAll() (all []idleBlock) {
	p.mu.Lock()
	defer p.mu.Unlock()
	all, p.idle = p.idle, nil
	return all
}

func (s *stream) Alloc(size int) (device.Buffer, error) {
	if s.closed.Load() || s.device.closed.Load() {
		return device.Null, errEnded("stream")
	}
	d := s.device
	class := d.sizeClass(size)
	b := d.pool.take(class, s)
	if b == nil {
		d.collect()
		b = d.pool.take(class, s)
	}
	if b == nil {
		for _, idle := range d.pool.takeExcess() {
			idle.block.end(soon)
		}
		var err error
		if b, err = d.newBlock(class, d.backend.Alloc); err != nil {
			return device.Null, err
		}
		b.pooled = true
	}
	a := b.lend(size)
	// The block's last work may still be queued here, so whoever frees it must count this stream in.
	a.user.Store(s)
	return a.buffer(), nil
}

func (s *stream) Free(b device.Buffer) {
	if b.IsNull() {
		return
	}
	r, err := s.device.resolve(b)
	if err == nil {
		if r.block.pooled && r.user.Load() == s {
			s.discard(r.allocation)
		}
		err = r.free(s)
	}
	s.refuse("Free", err)
}
