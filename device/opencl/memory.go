package opencl

import (
	"errors"
	"fmt"
	"sync"
	"unsafe"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/driver"
	"github.com/gpuisa/gpuisa/device/internal/cl"
)

// An allocation is a buffer that commands reach only through sub-buffers. For a command on the buffer itself,
// pocl 7.1 walks its sub-buffers with no lock, and crashes if one of its own threads frees one meanwhile.
type allocation struct {
	*backend
	// whole is the sub-buffer that covers all of buffer.
	buffer, whole uintptr
	size          int

	mu sync.Mutex
	// parts are the sub-buffers that calls use. They end with the allocation, whose memory they would keep.
	parts map[region]*part
}

type region struct{ offset, size int }

// A part is a sub-buffer, which is how OpenCL passes a slice. Calls share it, since to use two that overlap is undefined.
type part struct {
	of *allocation
	region
	buffer uintptr
	calls  int
}

func bufferOf(s driver.Span) uintptr { return s.Memory.(*allocation).whole }

func (d *backend) Alloc(size int) (driver.Memory, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	// A driver takes the memory only when it is first used, and would then fail some launch.
	if left := d.memoryBytes - d.taken; size > left {
		return nil, fmt.Errorf("out of memory: %d of the device's %d bytes are left", left, d.memoryBytes)
	}
	buffer, err := d.newBuffer(cl.CL_MEM_READ_WRITE, size)
	if err != nil {
		return nil, err
	}
	whole, err := d.newSubBuffer(buffer, region{0, size})
	if err != nil {
		return nil, errors.Join(err, release(d.api.ClReleaseMemObject, buffer))
	}
	d.taken += size
	return &allocation{backend: d, buffer: buffer, whole: whole, size: size}, nil
}

func (d *backend) newBuffer(flags uint64, size int) (uintptr, error) {
	var result cl.Result
	buffer := d.api.ClCreateBuffer(d.context, flags, uintptr(size), 0, &result)
	return buffer, check("creating a buffer", result)
}

func (d *backend) newSubBuffer(of uintptr, r region) (uintptr, error) {
	var result cl.Result
	buffer := d.api.ClCreateSubBuffer(of, 0, cl.CL_BUFFER_CREATE_TYPE_REGION, []uintptr{uintptr(r.offset), uintptr(r.size)}, &result)
	return buffer, check("creating a sub-buffer", result)
}

func (a *allocation) Free() (err error) {
	a.backend.mu.Lock()
	a.taken -= a.size
	a.backend.mu.Unlock()
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, p := range a.parts {
		err = errors.Join(err, release(a.api.ClReleaseMemObject, p.buffer))
	}
	a.parts = nil
	return errors.Join(err, release(a.api.ClReleaseMemObject, a.whole, a.buffer))
}

func (a *allocation) takePart(r region) (*part, error) {
	if r.offset%a.align != 0 {
		return nil, fmt.Errorf("the buffer starts at offset %d; this device needs a multiple of %d", r.offset, a.align)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.parts[r] == nil {
		buffer, err := a.newSubBuffer(a.buffer, r)
		if err != nil {
			return nil, err
		}
		if a.parts == nil {
			a.parts = map[region]*part{}
		}
		a.parts[r] = &part{of: a, region: r, buffer: buffer}
	}
	a.parts[r].calls++
	return a.parts[r], nil
}

func (p *part) release() error {
	a := p.of
	a.mu.Lock()
	defer a.mu.Unlock()
	if p.calls--; p.calls > 0 || a.parts == nil {
		return nil
	}
	delete(a.parts, p.region)
	return release(a.api.ClReleaseMemObject, p.buffer)
}

// placeholder returns what an empty slice points to: OpenCL has no empty buffer, and a null pointer means something else.
func (d *backend) placeholder() (_ uintptr, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.empty == 0 {
		d.empty, err = d.newBuffer(cl.CL_MEM_READ_WRITE, device.Alignment)
	}
	return d.empty, err
}

// hostMemory is a buffer that stays mapped. OpenCL has no other way to ask for pinned memory.
type hostMemory struct {
	*backend
	buffer uintptr
	data   []byte
}

func bytesOf(s driver.Span) []byte { return s.Memory.(*hostMemory).data[s.Offset:][:s.Size] }

func (d *backend) AllocHost(size int) (driver.HostMemory, error) {
	buffer, err := d.newBuffer(cl.CL_MEM_READ_WRITE|cl.CL_MEM_ALLOC_HOST_PTR, size)
	if err != nil {
		return nil, err
	}
	var result cl.Result
	start := d.api.ClEnqueueMapBuffer(d.mapper, buffer, cl.CL_TRUE, cl.CL_MAP_READ|cl.CL_MAP_WRITE, 0, uintptr(size), 0, 0, 0, &result)
	if result != 0 {
		return nil, errors.Join(check("mapping a buffer", result), release(d.api.ClReleaseMemObject, buffer))
	}
	return &hostMemory{d, buffer, unsafe.Slice(start, size)}, nil
}

func (h *hostMemory) Bytes() []byte { return h.data }

func (h *hostMemory) Free() error {
	return errors.Join(
		check("unmapping a buffer", h.api.ClEnqueueUnmapMemObject(h.mapper, h.buffer, h.data, 0, 0, 0)),
		check("unmapping a buffer", h.api.ClFlush(h.mapper)),
		release(h.api.ClReleaseMemObject, h.buffer))
}
