package opencl

import (
	"cmp"
	"errors"

	"github.com/gpuisa/gpuisa/device/driver"
	"github.com/gpuisa/gpuisa/device/internal/cl"
)

// batchCommands is how many commands may gather before the driver is told to start them.
const batchCommands = 128

// A queue is one of OpenCL's, which runs in order.
type queue struct {
	*backend
	handle uintptr
	// pending has the commands since the last mark, but for the first few if they are known to be over.
	// Only a command's own event is sure to say that it failed.
	pending []command
	failure error
	// gathered counts the commands that the driver may not have started.
	gathered int
	// clocked is set from StartClock to the next timed mark, and beforeClock counts the pending commands before it.
	clocked     bool
	beforeClock int
	// event receives each command's.
	event *uintptr
}

// A command is one that has been queued. The kernel is empty for any but a launch.
type command struct {
	event  uintptr
	kernel string
}

func (d *backend) NewQueue(string) (driver.Queue, error) {
	handle, err := d.newQueue()
	if err != nil {
		return nil, err
	}
	return &queue{backend: d, handle: handle, event: new(uintptr)}, nil
}

func (d *backend) newQueue() (uintptr, error) {
	var result cl.Result
	handle := d.api.ClCreateCommandQueueWithProperties(d.context, d.id, []uint64{cl.CL_QUEUE_PROPERTIES, cl.CL_QUEUE_PROFILING_ENABLE, 0}, &result)
	return handle, check("creating a queue", result)
}

func (q *queue) Close() error {
	return errors.Join(q.releaseEvents(q.pending), release(q.api.ClReleaseCommandQueue, q.handle))
}

// queued follows a call that has put a command's event in q.event.
func (q *queue) queued(what, kernel string, result cl.Result) error {
	if result != 0 {
		return check(what, result)
	}
	q.pending = append(q.pending, command{*q.event, kernel})
	if q.gathered++; q.gathered < batchCommands {
		return nil
	}
	q.forgetFinished()
	return q.flush()
}

func (q *queue) flush() error {
	q.gathered = 0
	return check("starting commands", q.api.ClFlush(q.handle))
}

// forgetFinished keeps a queue that is never marked from holding ever more events.
func (q *queue) forgetFinished() {
	if q.clocked {
		return
	}
	finished := 0
	for _, c := range q.pending {
		over, err := q.outcome(c)
		if !over {
			break
		}
		q.failure, finished = cmp.Or(q.failure, err), finished+1
	}
	q.failure = cmp.Or(q.failure, q.releaseEvents(q.pending[:finished]))
	q.pending = q.pending[:copy(q.pending, q.pending[finished:])]
}

func (q *queue) Launch(bound driver.Call) error {
	c := bound.(*call)
	return q.queued("launching it", c.Kernel(), q.api.ClEnqueueNDRangeKernel(q.handle, c.kernel, 3, 0, c.global, c.program.local, 0, 0, q.event))
}

func (q *queue) Copy(dst, src driver.Span) error {
	return q.queued("copying", "", q.api.ClEnqueueCopyBuffer(q.handle, bufferOf(src), bufferOf(dst), uintptr(src.Offset), uintptr(dst.Offset), uintptr(src.Size), 0, 0, q.event))
}

func (q *queue) Upload(dst, src driver.Span) error {
	return q.queued("writing a buffer", "", q.api.ClEnqueueWriteBuffer(q.handle, bufferOf(dst), cl.CL_FALSE, uintptr(dst.Offset), uintptr(dst.Size), bytesOf(src), 0, 0, q.event))
}

func (q *queue) Download(dst, src driver.Span) error {
	return q.queued("reading a buffer", "", q.api.ClEnqueueReadBuffer(q.handle, bufferOf(src), cl.CL_FALSE, uintptr(src.Offset), uintptr(src.Size), bytesOf(dst), 0, 0, q.event))
}

func (q *queue) Fill(dst driver.Span, word uint32) error {
	return q.queued("filling a buffer", "", q.api.ClEnqueueFillBuffer(q.handle, bufferOf(dst), &word, 4, uintptr(dst.Offset), uintptr(dst.Size), 0, 0, q.event))
}

func (q *queue) Wait(other driver.Mark) error {
	return q.queued("waiting for an event", "", q.api.ClEnqueueBarrierWithWaitList(q.handle, 1, new(other.(*mark).event), q.event))
}

// StartClock implements driver.Stopwatch.
func (q *queue) StartClock() error {
	q.clocked, q.beforeClock = true, len(q.pending)
	return nil
}

func (q *queue) Mark(timed bool) (driver.Mark, error) {
	err := check("marking a queue", q.api.ClEnqueueMarkerWithWaitList(q.handle, 0, 0, q.event))
	if err == nil {
		if err = q.flush(); err != nil {
			err = errors.Join(err, release(q.api.ClReleaseEvent, *q.event))
		}
	}
	if err != nil {
		// The front end takes a queue that fails for idle, and releases what its work uses.
		q.api.ClFinish(q.handle)
		return nil, err
	}
	m := &mark{backend: q.backend, event: *q.event, commands: q.pending, failure: q.failure}
	if q.clocked {
		m.clocked = q.pending[q.beforeClock:]
	}
	q.pending, q.beforeClock, q.clocked = make([]command, 0, min(len(q.pending), 4*batchCommands)), 0, q.clocked && !timed
	return m, nil
}
