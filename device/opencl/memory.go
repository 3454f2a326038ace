package opencl

import (
	"fmt"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/driver"
	"github.com/gpuisa/gpuisa/device/internal/cl"
)

type allocation struct {
	*gpu
	buffer uintptr
	size   int
}

func (d *gpu) Alloc(size int) (driver.Memory, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	// A driver takes the memory only when it is first used, and would then fail some launch.
	if left := d.memoryBytes - d.taken; size > left {
		return nil, fmt.Errorf("out of memory: %d of the device's %d bytes are left", left, d.memoryBytes)
	}
	var result cl.Result
	buffer := d.api.ClCreateBuffer(d.context, cl.CL_MEM_READ_WRITE, uintptr(size), 0, &result)
	if result != 0 {
		return nil, check("creating a buffer", result)
	}
	d.taken += size
	return &allocation{d, buffer, size}, nil
}

// placeholder returns what an empty slice points to: OpenCL has no empty buffer, and a null pointer means something else.
func (d *gpu) placeholder() (uintptr, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var result cl.Result
	if d.empty == 0 {
		d.empty = d.api.ClCreateBuffer(d.context, cl.CL_MEM_READ_WRITE, device.Alignment, 0, &result)
	}
	return d.empty, check("creating a buffer", result)
}

// hostMemory is Go's own, which serves while every copy waits.
type hostMemory struct{ data []byte }

func (d *gpu) AllocHost(size int) (driver.HostMemory, error) {
	if size > d.memoryBytes {
		return nil, fmt.Errorf("out of memory: the device has %d bytes", d.memoryBytes)
	}
	return &hostMemory{device.Bytes(make([]uint64, size/8+1))}, nil
}

func (m *hostMemory) Bytes() []byte { return m.data }
func (m *hostMemory) Free() error   { return nil }

func (a *allocation) Free() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.taken -= a.size
	return release(a.api.ClReleaseMemObject, a.buffer)
}
