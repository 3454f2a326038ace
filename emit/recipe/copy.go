package recipe

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
)

// A Copy is a kernel that copies any number of elements, with what it takes to launch it.
type Copy struct {
	Kernel device.Kernel
	// ElementBytes is the size of what a count counts.
	ElementBytes int
	// Align is what the hardware needs each buffer's offset to be a multiple of. A 0 allows any whole element.
	Align int
	// Reason ends the error for a buffer that breaks Align.
	Reason string
	// Plan gives the grid and the arguments for buffers that keep the rules above. The count may be 0.
	Plan func(dst, src device.Buffer, count int, on device.Info) (device.Launch, error)
}

// Launch checks the buffers against the kernel's rules, and returns the grid and arguments that copy count elements.
func (c *Copy) Launch(dst, src device.Buffer, count int, on device.Info) (device.Launch, error) {
	size, align := count*c.ElementBytes, max(c.Align, c.ElementBytes, 1)
	if err := cmp.Or(
		checkCount(count, maxElements),
		checkBuffer("the source", src, size, align, c.Reason),
		checkBuffer("the destination", dst, size, align, c.Reason),
	); err != nil {
		return device.Launch{}, err
	}
	if size > 0 && dst.Memory == src.Memory && max(dst.Offset, src.Offset) < min(dst.Offset, src.Offset)+size {
		return device.Launch{}, fmt.Errorf("the %d bytes at offsets %d and %d overlap; a copy needs them apart", size, src.Offset, dst.Offset)
	}
	return c.Plan(dst, src, count, on)
}

func checkCopyType(t dtype.Type) error {
	if t.Bits() < 8 {
		return fmt.Errorf("a block copy cannot count in %v; choose a type of whole bytes", t)
	}
	return nil
}

func checkCount(count, limit int) error {
	if count < 0 || count > limit {
		return fmt.Errorf("the count is %d; it must be 0 to %d", count, limit)
	}
	return nil
}

// Run loads the kernel and copies count elements.
func (c *Copy) Run(ctx context.Context, d device.Device, dst, src device.Buffer, count int) error {
	launch, err := c.Launch(dst, src, count, d.Info())
	if err != nil || count == 0 {
		return err
	}
	return device.Run(ctx, d, c.Kernel, launch.Grid, launch.Args...)
}

// Verify copies count random elements to a poisoned buffer with guard bytes around it, and compares them all.
func (c *Copy) Verify(ctx context.Context, d device.Device, count int) (report Report, err error) {
	want, src, err := c.randomSource(d, count)
	if err != nil {
		return Report{}, err
	}
	defer release(ctx, &err, src.Free)
	// No byte of the complement is right by chance.
	poisoned := make([]byte, len(want))
	for i, b := range want {
		poisoned[i] = ^b
	}
	got, err := runGuarded(ctx, d, poisoned, func(dst device.Buffer) error { return c.Run(ctx, d, dst, src, count) })
	if err != nil {
		return Report{}, err
	}
	if i := firstDifference(got, want); i >= 0 {
		at := i - i%c.ElementBytes
		return Report{}, fmt.Errorf("%w: element %d of %d has the bytes % x, want % x",
			ErrWrong, i/c.ElementBytes, count, got[at:][:c.ElementBytes], want[at:][:c.ElementBytes])
	}
	return Report{Compared: count, Total: count}, nil
}

func (c *Copy) randomSource(d device.Device, count int) ([]byte, device.Buffer, error) {
	if err := checkCount(count, maxRandomElements); err != nil {
		return nil, device.Null, err
	}
	data := make([]byte, count*c.ElementBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // It never fails.
	src, err := device.Upload(d, data)
	return data, src, err
}
