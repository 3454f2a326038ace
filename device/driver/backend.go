// Package driver is for the author of a device. Users need only package device.
//
// A device is a [Backend], which speaks to the hardware, under the one front end that [New] returns.
// The front end checks all that users pass, keeps errors, captures graphs, pools memory, stages copies of ordinary
// host memory and decides when things are released. So a back end can rely on this:
//
//   - Every kernel, launch and span is valid, live and its own. No span is empty.
//   - Memory, a program, a call, a graph or a queue is released once, and only when no unfinished work can use it.
//     A program outlasts its calls, a queue its marks, and the back end everything.
//   - The methods of one Queue are called one at a time. All else may be called at once, from any goroutine.
//
// In return, only Mark.Wait may wait for the device's work.
package driver

import (
	"context"
	"time"

	"github.com/gpuisa/gpuisa/device"
)

// A Backend is one device, as its driver offers it. It may also be a [Grapher] or a [Simulator].
type Backend interface {
	Info() device.Info
	// Alloc returns device memory, aligned to device.Alignment. The size is 0 only for a Simulator.
	Alloc(size int) (Memory, error)
	// AllocHost returns host memory that queues can copy to and from.
	AllocHost(size int) (HostMemory, error)
	Load(device.Kernel) (Program, error)
	// NewQueue returns an empty queue. The name, such as "stream 2", is for messages.
	NewQueue(name string) (Queue, error)
	Close() error
}

// HostQueue is the name of the queue that Read, Write and Launch use. They wait for it before they return.
const HostQueue = "the host"

// Memory is one allocation of a back end.
type Memory interface{ Free() error }

// HostMemory is memory that the host addresses. Work sees what the host wrote
// before it was queued, and the host what work wrote before a mark that is done.
type HostMemory interface {
	Memory
	// Bytes returns at least as many bytes as were asked for, aligned to at least 8.
	Bytes() []byte
}

// A Span is a range of a back end's memory.
type Span struct {
	Memory       Memory
	Offset, Size int
	// Last says that it ends where its user's allocation does. The pool may have rounded that up, and the rest is padding.
	Last bool
}

// A Program is a kernel that a back end has compiled.
type Program interface {
	Info() device.ProgramInfo
	// Parameters returns what the kernel takes, for the front end to check arguments against.
	// If they do not pair off with the arguments, ok is false and Bind must check.
	Parameters() (parameters []Parameter, ok bool)
	// Bind encodes a launch, whose grid has no zeros. [SpanOf] finds the memory of its buffers.
	// The call must not keep the launch's slices, which the user may change.
	Bind(device.Launch) (Call, error)
	Close() error
}

// A Call is an encoded launch. It never changes, and several queues may hold it at once.
// One that holds objects of the driver's is also an io.Closer; its memory may be freed before it is closed.
type Call interface {
	// Kernel returns the name of its entry point.
	Kernel() string
}

// Commands are what a queue and a graph both take. Each sees all that the ones before it wrote.
type Commands interface {
	Launch(Call) error
	// Copy copies between spans of device memory that have one size and do not overlap.
	Copy(dst, src Span) error
	// Upload copies from HostMemory, which it reads only when its turn comes.
	Upload(dst, src Span) error
	// Download copies to HostMemory.
	Download(dst, src Span) error
	// Fill repeats a word over a span whose offset and size are multiples of 4.
	Fill(dst Span, word uint32) error
}

// A Queue runs commands in order. It may gather them, and need not start any before its next Mark.
type Queue interface {
	Commands
	// Mark starts all that is queued, and returns the point after it. Only a timed mark is asked for its Time.
	Mark(timed bool) (Mark, error)
	// Wait holds back later commands until a mark of another queue. The mark may be closed as soon as it is done.
	Wait(Mark) error
	Close() error
}

// A Stopwatch is a queue that times launches more closely than two marks can, since each of those starts the queue.
type Stopwatch interface {
	// StartClock makes the Time of the next timed mark that of the commands from here to there.
	StartClock() error
}

// A Mark is a point in a queue. Once it is done, so is every mark that was ordered before it, in any queue.
type Mark interface {
	// Done reports whether the queue has passed the point. An error says that the work failed, and is over.
	Done() (bool, error)
	// Wait returns what Done would, once that is so, or else the error of ctx.
	Wait(ctx context.Context) error
	// Time returns when the point was passed, on a clock that all the device's queues share. It is called at most once.
	Time() (time.Duration, error)
	// Close is called once the mark is done and nobody waits for it.
	Close() error
}

// A Grapher is a back end with graphs of its own. For any other, the front end replays command by command.
type Grapher interface {
	// NewGraph returns a graph of the commands that record gives, or record's error.
	NewGraph(record func(Commands) error) (Graph, error)
}

// A Graph is commands that a back end has recorded. It may also be an [Updater].
type Graph interface {
	// Replay counts as a method of the queue. Earlier replays may be unfinished, but are ordered before this one.
	Replay(Queue) error
	Close() error
}

// An Updater is a graph that can change in place. Any other is recorded anew when one of its calls has changed.
type Updater interface {
	// Update replaces a launch, counted from 0, with another call of its program. Queued replays keep the old one.
	Update(launch int, call Call) error
}

// A Simulator is a back end that checks kernels, and runs work only when it is waited for.
// Its buffers are never rounded up, so that it knows where they end.
type Simulator interface {
	// Stop drops a queue's work, as nobody wants it any more. Its marks then fail.
	// It may be called while another goroutine uses the queue.
	Stop(Queue)
	// Discard queues the end of what a span holds, as the pool is about to have it.
	Discard(Commands, Span)
}

// A KernelError is a failure of work that a back end can lay to one kernel.
// To any other, the front end adds the kernels that may have been running.
type KernelError struct {
	Kernel string
	Err    error
}

func (e *KernelError) Error() string { return "kernel " + e.Kernel + ": " + e.Err.Error() }

// Unwrap returns the cause.
func (e *KernelError) Unwrap() error { return e.Err }
