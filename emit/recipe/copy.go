package recipe

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/check"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/portable"
	"github.com/gpuisa/gpuisa/tensor"
)

// A Copy is one kernel that copies any number of elements, with what it takes to launch it. [contract.Copy] has its fields.
type Copy contract.Copy

// Launch checks the buffers against the kernel's rules, and returns the grid and arguments that copy count elements.
func (c *Copy) Launch(dst, src device.Buffer, count int, on device.Info) (device.Launch, error) {
	size := count * c.ElementBytes
	if err := cmp.Or(checkCount(count, contract.MaxElements), c.checkBuffer("the source", src, size), c.checkBuffer("the destination", dst, size)); err != nil {
		return device.Launch{}, err
	}
	if contract.Packed(dst.Slice(0, size)).Overlaps(contract.Packed(src.Slice(0, size))) {
		return device.Launch{}, fmt.Errorf("the %d bytes at offsets %d and %d overlap; a copy needs them apart", size, src.Offset, dst.Offset)
	}
	return c.Plan(dst, src, count, on)
}

func (c *Copy) checkBuffer(name string, b device.Buffer, size int) error {
	if b.Size < size {
		return fmt.Errorf("%s has %d bytes, and needs %d", name, b.Size, size)
	}
	return contract.CheckOffset(name, b, max(c.Align, c.ElementBytes, 1), c.Reason)
}

func checkCount(count, limit int) error {
	if count < 0 || count > limit {
		return fmt.Errorf("the count is %d; it must be 0 to %d", count, limit)
	}
	return nil
}

func (c *Copy) plan(plan *contract.Plan, dst, src device.Buffer, count int) {
	launch, err := c.Launch(dst, src, count, plan.Device)
	if plan.Fail(err); count > 0 {
		plan.Launch(&c.Kernel, launch)
	}
}

// Run loads the kernel and copies count elements.
func (c *Copy) Run(ctx context.Context, d device.Device, dst, src device.Buffer, count int) (err error) {
	r := newRunner(d)
	defer release(&err, r.Close)
	return r.run(ctx, func(plan *contract.Plan) { c.plan(plan, dst, src, count) })
}

// Verify copies count random elements to a poisoned buffer with guard bytes around it, and compares them all.
func (c *Copy) Verify(ctx context.Context, d device.Device, count int) (report Report, err error) {
	want, src, err := c.randomSource(d, count)
	if err != nil {
		return Report{}, err
	}
	defer release(&err, src.Free)
	r := newRunner(d)
	defer release(&err, r.Close)
	outputs, err := check.Run(ctx, d, []tensor.Layout{tensor.Dense(dtype.U8, len(want))}, func(s device.Stream, outputs []tensor.View) error {
		return r.enqueue(s, func(plan *contract.Plan) { c.plan(plan, outputs[0].Buffer, src, count) })
	})
	if err != nil {
		return Report{}, err
	}
	if got := outputs[0].Data; !bytes.Equal(got, want) {
		i := 0
		for got[i] == want[i] {
			i++
		}
		at := i - i%c.ElementBytes
		return Report{}, fmt.Errorf("%w: element %d of %d has the bytes % x, want % x",
			ErrWrong, i/c.ElementBytes, count, got[at:][:c.ElementBytes], want[at:][:c.ElementBytes])
	}
	return Report{Compared: count, Total: count}, nil
}

func (c *Copy) randomSource(d device.Device, count int) ([]byte, device.Buffer, error) {
	if err := checkCount(count, check.MaxElements); err != nil {
		return nil, device.Null, err
	}
	data := make([]byte, count*c.ElementBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // It never fails.
	for i, b := range data {
		if b == check.Poison {
			data[i]++ // No byte that is never written is then right by chance.
		}
	}
	src, err := device.Upload(d, data)
	return data, src, err
}

// Bench times a copy of count random elements.
func (c *Copy) Bench(ctx context.Context, d device.Device, count int) (rate Rate, err error) {
	_, src, err := c.randomSource(d, count)
	if err != nil {
		return Rate{}, err
	}
	defer release(&err, src.Free)
	dst, err := d.Alloc(src.Size)
	if err != nil {
		return Rate{}, err
	}
	defer release(&err, dst.Free)
	r := newRunner(d)
	defer release(&err, r.Close)
	rate = Rate{Work: 2 * float64(src.Size), Unit: "B"}
	rate.Time, err = r.time(ctx, func(plan *contract.Plan) { c.plan(plan, dst, src, count) })
	return rate, err
}

// A DeviceCopy copies on one device, with the family that suits it. It is safe from any goroutine.
type DeviceCopy struct {
	*runner
	// kernel is nil on a device that no family serves.
	kernel *Copy
}

// NewCopy returns the copy for a device.
func NewCopy(d device.Device, c CopyConfig) (*DeviceCopy, error) {
	c.Device, c.Type = d.Info(), dtype.U8
	for _, e := range serving(copyOperation, c.Device) {
		kernel, err := asCopy(e.copy.Build(c))
		if !errors.Is(err, device.ErrUnsupported) {
			return &DeviceCopy{newRunner(d), kernel}, err
		}
	}
	return &DeviceCopy{runner: newRunner(d)}, nil
}

// Enqueue queues a copy of all of src to dst, which has the same shape. They may have any strides, and so transpose,
// and differ in type: see [portable.Copy].
func (c *DeviceCopy) Enqueue(s device.Stream, dst, src tensor.View) error {
	// A row of half bytes may end in one that is no element.
	wholeBytes := src.Extent(-1)*src.Type().Bits()%8 == 0
	switch {
	case cmp.Or(dst.Err(), src.Err()) != nil, dst.Layout != src.Layout, !src.IsDense(), !wholeBytes, dst.Overlaps(src):
		return c.enqueue(s, func(plan *contract.Plan) { portable.Copy(plan, dst, src) })
	case c.kernel == nil || src.Bytes() > contract.MaxElements || (dst.Buffer.Offset|src.Buffer.Offset)%c.kernel.Align != 0:
		s.Copy(dst.Buffer, src.Buffer)
		return nil
	}
	return c.enqueue(s, func(plan *contract.Plan) { c.kernel.plan(plan, dst.Buffer, src.Buffer, src.Bytes()) })
}
