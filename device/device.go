// Package device is the one small interface to everything that runs a kernel:
// allocate, copy, load, launch, time and close. Its subpackages sim, cuda, vulkan
// and opencl each have an Open function that returns a Device.
//
// Devices and programs may be used from any goroutine. Every call returns
// when its work is done, so there is nothing to synchronise.
package device

import (
	"context"
	"errors"
	"time"
)

// ErrUnavailable is wrapped by the error of an Open that finds no driver or no device.
// A test that needs hardware can skip on it.
var ErrUnavailable = errors.New("device unavailable")

// ErrUnsupported is wrapped by the error of a Load that refuses a kernel because
// the device lacks something that it needs.
var ErrUnsupported = errors.New("unsupported by the device")

// ErrClosed is wrapped by the error for any use of a closed device or program, or of freed memory.
var ErrClosed = errors.New("already closed or freed")

// A Device runs kernels.
type Device interface {
	// Info says what the device is and what it offers.
	Info() Info
	// Alloc returns size bytes of the device's memory, aligned to at least Alignment.
	// Their contents are undefined.
	Alloc(size int) (Buffer, error)
	// Load compiles a kernel for the device.
	Load(Kernel) (Program, error)
	// Close releases the device, and whatever memory and programs it still holds.
	Close() error
}

// A Program is a kernel that a device has loaded.
type Program interface {
	// Launch runs the kernel and waits for it. When ctx ends, Launch returns its error.
	// The simulator then stops; a driver cannot, so its next call waits for the kernel.
	Launch(ctx context.Context, launch Launch) error
	// Time runs the kernel the given number of times, back to back,
	// and returns the mean time of one run by the device's own clock.
	Time(ctx context.Context, launch Launch, runs int) (time.Duration, error)
	// Close releases the program.
	Close() error
}

// Run loads a kernel, launches it once on a grid of blocks, and releases it.
func Run(ctx context.Context, d Device, kernel Kernel, grid Dim3, args ...Arg) error {
	program, err := d.Load(kernel)
	if err != nil {
		return err
	}
	if err := program.Launch(ctx, Launch{Grid: grid, Args: args}); err != nil {
		// A kernel that is still running would hold up Close. The device's Close releases it.
		if ctx.Err() == nil {
			_ = program.Close()
		}
		return err
	}
	return program.Close()
}
