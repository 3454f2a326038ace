package opencl

import (
	"cmp"
	"fmt"
	"unsafe"

	"github.com/gpuisa/gpuisa/device/driver"
	"github.com/gpuisa/gpuisa/device/internal/cl"
)

// commands implements driver.Commands on the device's thread. Each waits for its work.
type commands struct{ d *gpu }

func bufferOf(s driver.Span) uintptr { return s.Memory.(*allocation).buffer }
func bytesOf(s driver.Span) []byte   { return s.Memory.(*hostMemory).data[s.Offset:] }

func (c commands) finish(what string, result cl.Result) error {
	return cmp.Or(check(what, result), check(what, c.d.api.ClFinish(c.d.queue)))
}

func (c commands) Launch(bound driver.Call) error {
	call := bound.(*call)
	p, grid := call.program, call.grid
	for i, value := range call.values {
		if result := p.api.ClSetKernelArg(p.kernel, uint32(i), uintptr(call.sizes[i]), unsafe.Pointer(unsafe.SliceData(value))); result != 0 {
			return check(fmt.Sprintf("argument %d of %s", i+1, p.name), result)
		}
	}
	local := []uintptr{uintptr(p.block.X), uintptr(p.block.Y), uintptr(p.block.Z)}
	global := []uintptr{local[0] * uintptr(grid.X), local[1] * uintptr(grid.Y), local[2] * uintptr(grid.Z)}
	return c.finish("running "+p.name, p.api.ClEnqueueNDRangeKernel(p.queue, p.kernel, 3, 0, global, local, 0, 0, nil))
}

func (c commands) Copy(dst, src driver.Span) error {
	return c.finish("copying a buffer", c.d.api.ClEnqueueCopyBuffer(c.d.queue, bufferOf(src), bufferOf(dst), uintptr(src.Offset), uintptr(dst.Offset), uintptr(src.Size), 0, 0, 0))
}

func (c commands) Upload(dst, src driver.Span) error {
	return check("writing a buffer", c.d.api.ClEnqueueWriteBuffer(c.d.queue, bufferOf(dst), cl.CL_TRUE, uintptr(dst.Offset), uintptr(src.Size), bytesOf(src), 0, 0, 0))
}

func (c commands) Download(dst, src driver.Span) error {
	return check("reading a buffer", c.d.api.ClEnqueueReadBuffer(c.d.queue, bufferOf(src), cl.CL_TRUE, uintptr(src.Offset), uintptr(src.Size), bytesOf(dst), 0, 0, 0))
}

func (c commands) Fill(dst driver.Span, word uint32) error {
	return c.finish("filling a buffer", c.d.api.ClEnqueueFillBuffer(c.d.queue, bufferOf(dst), &word, 4, uintptr(dst.Offset), uintptr(dst.Size), 0, 0, 0))
}
