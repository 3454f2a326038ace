package opencl

import (
	"fmt"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/internal/cl"
	"github.com/gpuisa/gpuisa/device/internal/thread"
)

type allocation struct {
	*Device
	buffer uintptr
	size   int
}

// Alloc implements device.Device.
func (d *Device) Alloc(size int) (device.Buffer, error) {
	return d.thread.Alloc(size, func(size int) (thread.Allocation, error) {
		return d.allocate(size)
	})
}

func (d *Device) allocate(size int) (*allocation, error) {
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
func (d *Device) placeholder() (uintptr, error) {
	var result cl.Result
	if d.empty == 0 {
		d.empty = d.api.ClCreateBuffer(d.context, cl.CL_MEM_READ_WRITE, device.Alignment, 0, &result)
	}
	return d.empty, check("creating a buffer", result)
}

func (a *allocation) Read(dst []byte, offset int) error {
	return check("reading a buffer", a.api.ClEnqueueReadBuffer(a.queue, a.buffer, cl.CL_TRUE, uintptr(offset), uintptr(len(dst)), dst, 0, 0, 0))
}

func (a *allocation) Write(src []byte, offset int) error {
	return check("writing a buffer", a.api.ClEnqueueWriteBuffer(a.queue, a.buffer, cl.CL_TRUE, uintptr(offset), uintptr(len(src)), src, 0, 0, 0))
}

func (a *allocation) Free() error {
	a.taken -= a.size
	return release(a.api.ClReleaseMemObject, a.buffer)
}
