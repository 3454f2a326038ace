package opencl

import (
	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/internal/cl"
	"github.com/gpuisa/gpuisa/device/internal/thread"
)

type allocation struct {
	*Device
	buffer uintptr
}

// Alloc implements device.Device.
func (d *Device) Alloc(size int) (device.Buffer, error) {
	return d.thread.Alloc(size, func(size int) (thread.Allocation, error) {
		var result cl.Result
		buffer := d.api.ClCreateBuffer(d.context, cl.CL_MEM_READ_WRITE, uintptr(size), 0, &result)
		return &allocation{d, buffer}, check("creating a buffer", result)
	})
}

func (a *allocation) Read(dst []byte, offset int) error {
	return check("reading a buffer", a.api.ClEnqueueReadBuffer(a.queue, a.buffer, cl.CL_TRUE, uintptr(offset), uintptr(len(dst)), dst, 0, 0, 0))
}

func (a *allocation) Write(src []byte, offset int) error {
	return check("writing a buffer", a.api.ClEnqueueWriteBuffer(a.queue, a.buffer, cl.CL_TRUE, uintptr(offset), uintptr(len(src)), src, 0, 0, 0))
}

func (a *allocation) Free() error { return release(a.api.ClReleaseMemObject, a.buffer) }
