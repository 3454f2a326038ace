// Package device is the one interface to everything that runs a kernel: memory, programs,
// streams, events and graphs. Its subpackages sim, cuda, vulkan and opencl each have an Open
// function that returns a Device, and [Open] finds one by name.
//
// There are two ways to run work. [Run], [Program.Launch], [Buffer.Read] and [Buffer.Write] return
// when their work is done, so there is nothing to synchronise. A [Stream] queues work and returns
// at once, which is what a runtime needs. Everything may be used from any goroutine.
package device

import (
	"context"
	"errors"
	"time"
)

// ErrUnavailable is wrapped by the error of an Open that finds no driver or no device.
// A test that needs hardware can skip on it.
var ErrUnavailable = errors.New("device unavailable")

// ErrUnsupported is wrapped by the error for a kernel or a launch that needs what the device lacks.
var ErrUnsupported = errors.New("unsupported by the device")

// ErrClosed is wrapped by the error for any use of what was closed or freed, a second Close included.
var ErrClosed = errors.New("already closed or freed")

// A Device runs kernels.
type Device interface {
	// Info says what the device is and what it offers.
	Info() Info
	// Alloc returns size bytes of the device's memory, aligned to at least Alignment.
	// Their contents are undefined.
	Alloc(size int) (Buffer, error)
	// AllocPinned returns size bytes of host memory that the device can copy to and from by itself.
	// Their contents are undefined.
	AllocPinned(size int) (Pinned, error)
	// Load compiles a kernel for the device.
	Load(Kernel) (Program, error)
	// NewStream returns an empty stream. If there can be none, its Sync says why.
	NewStream() Stream
	// Capture makes a graph of the work that record gives its stream, none of which runs yet.
	// That stream has no events, cannot be waited for, and ends when record returns.
	// The error is the first that the stream met.
	Capture(record func(Stream)) (Graph, error)
	// Close waits for the work that is queued, and releases the device with all that it still holds.
	// It also returns the error of any stream that nobody has asked for it.
	Close() error
}

// A Program is a kernel that a device has loaded.
type Program interface {
	// Info says what the kernel takes of the device.
	Info() ProgramInfo
	// Bind checks and encodes a launch once, for streams to run any number of times.
	Bind(Launch) (Call, error)
	// Launch runs the kernel and waits for it, but not for any stream. When ctx ends, Launch returns its error.
	// The simulator then stops; a driver cannot, so the next Launch, Read or Write waits for the kernel.
	Launch(ctx context.Context, launch Launch) error
	// Time runs the kernel the given number of times, back to back,
	// and returns the mean time of one run by the device's own clock.
	Time(ctx context.Context, launch Launch, runs int) (time.Duration, error)
	// Close ends the program and its calls. It does not wait, and launches that are queued still run.
	Close() error
}

// ProgramInfo describes a loaded kernel. A number that the device does not tell is zero.
type ProgramInfo struct {
	// Name is the entry point.
	Name string
	// Block and Cluster are the shapes that the Kernel or its code gave, with 1 for what neither did.
	Block, Cluster Dim3
	// Registers is the number that each thread has.
	Registers int
	// SpillBytes is the local memory of each thread: spilled registers, and any stack.
	SpillBytes int
	// SharedBytes is the shared memory of each block, static and dynamic.
	SharedBytes int
	// ResidentClusters is how many clusters the whole device runs at once.
	// Where a kernel has no clusters, each block counts as one.
	ResidentClusters int
}

// Run loads a kernel, launches it once on a grid of blocks, and releases it.
func Run(ctx context.Context, d Device, kernel Kernel, grid Dim3, args ...Arg) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	program, err := d.Load(kernel)
	if err != nil {
		return err
	}
	err = program.Launch(ctx, Launch{Grid: grid, Args: args})
	// Close fails only if the device was closed meanwhile, which released the program too.
	_ = program.Close()
	return err
}
