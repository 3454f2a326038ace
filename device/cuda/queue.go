package cuda

import (
	"fmt"
	"runtime"

	"github.com/gpuisa/gpuisa/device/driver"
	"github.com/gpuisa/gpuisa/device/internal/cu"
)

// A queue is a CUDA stream.
type queue struct {
	gpu      *gpu
	stream   uintptr
	borrowed bool // from another library

	// Kept here, these spare a launch any allocation.
	config cu.CUlaunchConfig
	args   [4]uintptr
	pinner runtime.Pinner
}

func (g *gpu) NewQueue(string) (driver.Queue, error) { return g.newQueue() }

// newQueue returns a stream that does not wait for the default stream, on which other libraries work.
func (g *gpu) newQueue() (*queue, error) {
	q := &queue{gpu: g}
	return q, g.do("cuStreamCreate", func() cu.Result { return g.api.CuStreamCreate(&q.stream, cu.CU_STREAM_NON_BLOCKING) })
}

func (q *queue) Close() error {
	if q.borrowed {
		return nil
	}
	return q.gpu.do("cuStreamDestroy", func() cu.Result { return q.gpu.api.CuStreamDestroy(q.stream) })
}

func (q *queue) Launch(bound driver.Call) error {
	c := bound.(*call)
	q.config = c.config
	q.config.HStream = q.stream
	q.args = [...]uintptr{addressOf(&q.config), c.program.function, addressOf(c.addresses()), 0}
	c.pin(&q.pinner)
	q.pinner.Pin(q)
	result := q.gpu.invokeIn(q.gpu.hot.launch, q.args[:])
	q.pinner.Unpin()
	if result == cu.CUDA_SUCCESS {
		return nil
	}
	return q.gpu.check(fmt.Sprintf("launching %dx%dx%d blocks of %v threads", c.config.GridDimX, c.config.GridDimY, c.config.GridDimZ, c.program.info.Block), result)
}

func (q *queue) Copy(dst, src driver.Span) error {
	return q.gpu.do("cuMemcpyDtoDAsync", func() cu.Result {
		return q.gpu.api.CuMemcpyDtoDAsync(addressIn(dst), addressIn(src), uintptr(src.Size), q.stream)
	})
}

func (q *queue) Upload(dst, src driver.Span) error {
	return q.gpu.do("cuMemcpyHtoDAsync", func() cu.Result {
		return q.gpu.api.CuMemcpyHtoDAsync(addressIn(dst), startOf(src), uintptr(src.Size), q.stream)
	})
}

func (q *queue) Download(dst, src driver.Span) error {
	return q.gpu.do("cuMemcpyDtoHAsync", func() cu.Result {
		return q.gpu.api.CuMemcpyDtoHAsync(startOf(dst), addressIn(src), uintptr(src.Size), q.stream)
	})
}

func (q *queue) Fill(dst driver.Span, word uint32) error {
	return q.gpu.do("cuMemsetD32Async", func() cu.Result {
		return q.gpu.api.CuMemsetD32Async(addressIn(dst), word, uintptr(dst.Size/4), q.stream)
	})
}

func (q *queue) Wait(m driver.Mark) error {
	return q.gpu.do("cuStreamWaitEvent", func() cu.Result { return q.gpu.api.CuStreamWaitEvent(q.stream, m.(*event).handle[0], 0) })
}

// handle returns the stream of a queue, or of a capture.
func (q *queue) handle() uintptr { return q.stream }
