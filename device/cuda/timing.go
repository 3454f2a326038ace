package cuda

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/internal/thread"
)

// Address returns a buffer's address on the GPU, to hand to another CUDA library.
func (d *Device) Address(b device.Buffer) (uint64, error) {
	return thread.Call(context.Background(), d.thread, func() (uint64, error) { return encoder{d}.Address(b) })
}

// TimeCalls calls enqueue the given number of times with the device's context current, waits for
// what it put on the default stream, and returns the mean time of one call's work. It is the
// way to use another CUDA library beside this one. enqueue must not call the device.
func (d *Device) TimeCalls(ctx context.Context, runs int, enqueue func() error) (time.Duration, error) {
	return d.thread.Time(ctx, runs, func() (time.Duration, error) { return d.measure(runs, enqueue) })
}

// TimeCopy copies all of src to dst with the driver's own copy, the given number of times,
// and returns the mean time of one.
func (d *Device) TimeCopy(ctx context.Context, dst, src device.Buffer, runs int) (time.Duration, error) {
	if dst.Size < src.Size {
		return 0, fmt.Errorf("cannot copy %d bytes: the destination has %d", src.Size, dst.Size)
	}
	return d.TimeCalls(ctx, runs, func() error {
		to, errTo := encoder{d}.Address(dst)
		from, errFrom := encoder{d}.Address(src)
		if err := errors.Join(errTo, errFrom); err != nil {
			return err
		}
		return d.check("cuMemcpyDtoDAsync", d.api.CuMemcpyDtoDAsync(to, from, uintptr(src.Size), 0))
	})
}

func (d *Device) measure(runs int, enqueue func() error) (time.Duration, error) {
	err := d.check("cuEventRecord", d.api.CuEventRecord(d.start, 0))
	for i := 0; i < runs && err == nil; i++ {
		err = enqueue()
	}
	if err == nil {
		err = d.check("cuEventRecord", d.api.CuEventRecord(d.end, 0))
	}
	// Earlier runs may be under way even after an error.
	if fault := d.check("running the kernel", d.api.CuCtxSynchronize()); fault != nil {
		return 0, fmt.Errorf("%w; after a fault, CUDA works again only in a new process", fault)
	}
	if err != nil {
		return 0, err
	}
	var milliseconds float32
	err = d.check("cuEventElapsedTime", d.api.CuEventElapsedTime(&milliseconds, d.start, d.end))
	return time.Duration(float64(milliseconds) * float64(time.Millisecond)), err
}
