package driver

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/gpuisa/gpuisa/device"
)

// A block is memory of the back end's. The pool, or a graph, lends it to one allocation after another.
type block struct {
	*resource
	memory Memory
	size   int
	pooled bool
}

// An allocation is a block while a user has it. It implements device.Memory.
type allocation struct {
	block *block
	size  int
	freed atomic.Bool
	// user is the one stream that has been given it, or severalStreams.
	user atomic.Pointer[stream]
	// keeper is a graph that holds the block, so that graphs can use the allocation even after Free.
	keeper atomic.Pointer[resource]
}

var severalStreams = new(stream)

// Alloc implements device.Device.
func (d *Device) Alloc(size int) (device.Buffer, error) {
	b, err := d.newBlock(size, d.backend.Alloc)
	if err != nil {
		return device.Null, err
	}
	return b.lend(size).buffer(), nil
}

// newBlock calls on the back end. If that has no room, it is given back all that can be spared, and asked again.
func (d *Device) newBlock(size int, alloc func(int) (Memory, error)) (*block, error) {
	if size < 0 {
		return nil, fmt.Errorf("cannot allocate %d bytes", size)
	}
	if err := d.enter(); err != nil {
		return nil, err
	}
	defer d.leave()
	d.collect()
	asked := size
	if d.simulator == nil {
		asked = max(size, 1)
	}
	memory, err := alloc(asked)
	if err != nil && d.reclaim() {
		memory, err = alloc(asked)
	}
	if err != nil {
		return nil, fmt.Errorf("allocating %d bytes: %w", size, err)
	}
	return &block{resource: d.own(memory.Free), memory: memory, size: size}, nil
}

// reclaim empties the pool, and waits for the work that holds freed memory. It reports whether there was any.
func (d *Device) reclaim() (found bool) {
	for _, idle := range d.pool.takeAll() {
		found = idle.block.end(soon) || found
	}
	for _, s := range d.allStreams() {
		if m := s.lastHolding(); m != nil {
			_ = m.wait(context.Background()) // Only a context makes it fail.
			found = true
		}
	}
	return found
}

// Adopt returns a buffer of memory that the driver got elsewhere: size bytes at an offset from its aligned start.
func (d *Device) Adopt(memory Memory, offset, size int) (device.Buffer, error) {
	if size < 0 {
		return device.Null, fmt.Errorf("a buffer cannot have %d bytes", size)
	}
	b, err := d.newBlock(offset+size, func(int) (Memory, error) { return memory, nil })
	if err != nil {
		return device.Null, err
	}
	return b.lend(b.size).buffer().Slice(offset, size), nil
}

// Export returns the memory behind a buffer, to hand to another library.
func (d *Device) Export(b device.Buffer) (Span, error) {
	r, err := d.resolve(b)
	if err == nil {
		err = r.usableBy(severalStreams, false)
	}
	if err != nil {
		return Span{}, err
	}
	return r.span(), nil
}

func (b *block) lend(size int) *allocation { return &allocation{block: b, size: size} }

func (a *allocation) buffer() device.Buffer { return device.Buffer{Memory: a, Size: a.size} }

// usableBy notes a stream, if any, that is about to be given the allocation, and checks that it is there.
func (a *allocation) usableBy(s *stream, inGraph bool) error {
	if user := a.user.Load(); s != nil && user != s && user != severalStreams && !a.user.CompareAndSwap(nil, s) {
		a.user.Store(severalStreams)
	}
	if a.freed.Load() {
		if keeper := a.keeper.Load(); !inGraph || keeper == nil || keeper.ended.Load() {
			return errEnded("buffer")
		}
	} else if a.block.ended.Load() {
		return errEnded("buffer")
	}
	return nil
}

func (a *allocation) Read(dst []byte, offset int) error {
	b := device.Buffer{Memory: a, Offset: offset, Size: len(dst)}
	return a.block.device.directly(context.Background(), func(s *stream) { s.Download(dst, b) })
}

func (a *allocation) Write(src []byte, offset int) error {
	b := device.Buffer{Memory: a, Offset: offset, Size: len(src)}
	return a.block.device.directly(context.Background(), func(s *stream) { s.Upload(b, src) })
}

func (a *allocation) Free() error { return a.free(nil) }

// free ends the allocation, on behalf of a stream or of the host.
func (a *allocation) free(by *stream) error {
	d := a.block.device
	if d.closed.Load() || a.freed.Swap(true) {
		return errEnded("buffer")
	}
	if !a.block.pooled {
		a.block.end(soon)
		return nil
	}
	users := []*stream{by}
	if user := a.user.Load(); by == nil || user != nil && user != by {
		users = d.allStreams()
	}
	idle := idleBlock{block: a.block}
	for _, s := range users {
		if at, busy := s.position(s != by); busy {
			idle.after = append(idle.after, point{s, at})
		}
	}
	d.pool.put(idle)
	return nil
}

// A region is a buffer that is known to be the device's own, and within its allocation.
type region struct {
	*allocation
	offset, size int
}

func (d *Device) resolve(b device.Buffer) (region, error) {
	a, ok := b.Memory.(*allocation)
	switch {
	case b.IsNull():
		return region{}, errors.New("the buffer is null; get one from Alloc")
	case !ok || a.block.device != d:
		return region{}, errors.New("the buffer belongs to another device")
	case b.Offset < 0 || b.Size < 0 || b.Size > a.size-b.Offset:
		return region{}, fmt.Errorf("%d bytes at offset %d lie outside an allocation of %d", b.Size, b.Offset, a.size)
	}
	return region{a, b.Offset, b.Size}, nil
}

// resolveFirst resolves the first size bytes of a buffer.
func (d *Device) resolveFirst(b device.Buffer, size int) (region, error) {
	r, err := d.resolve(b)
	if err == nil && size > r.size {
		err = fmt.Errorf("cannot copy %d bytes: the buffer has %d", size, r.size)
	}
	return r.slice(0, size), err
}

func (r region) slice(offset, size int) region { return region{r.allocation, r.offset + offset, size} }

func (r region) span() Span {
	return Span{r.block.memory, r.offset, r.size, r.offset+r.size == r.allocation.size}
}

func (r region) overlaps(other region) bool {
	return r.allocation == other.allocation && max(r.offset, other.offset) < min(r.offset+r.size, other.offset+other.size)
}

// Size lets device.Buffer.Whole find the end of the allocation.
func (a *allocation) Size() int { return a.size }
