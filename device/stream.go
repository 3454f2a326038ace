package device

import (
	"cmp"
	"context"
	"fmt"
	"time"
)

// A Stream is a queue of work that runs in order. Its methods queue and return at once. Nothing orders it
// against another stream but Wait, or against the host but Sync: Buffer.Read and Program.Launch do not wait for it.
//
// The first error sticks. The stream then drops what it is given, and Sync returns that error.
type Stream interface {
	// Enqueue queues a call with the arguments that it has now. It allocates nothing.
	Enqueue(Call)
	// Launch binds a launch and queues it, for one that runs only once.
	Launch(Program, Launch)
	// Replay queues a graph. Replays of one graph never overlap, even on two streams.
	Replay(Graph)

	// Copy copies all of src to the start of dst. They must not overlap.
	Copy(dst, src Buffer)
	// Fill sets every byte of dst.
	Fill(dst Buffer, value byte)
	// FillWords sets every 32 bits of dst, whose offset and size must be multiples of 4.
	FillWords(dst Buffer, word uint32)
	// Upload copies src to the start of dst. Pinned memory is read when the copy runs, and must stay
	// as it is until then. Other memory is read before Upload returns, and cannot be in a graph.
	Upload(dst Buffer, src []byte)
	// Download fills dst from the start of src. Leave dst alone until a Sync has waited for the copy.
	// In a graph it must be pinned.
	Download(dst []byte, src Buffer)

	// Alloc returns memory from a pool, for work that is ordered after this point of the stream.
	// Its contents are undefined. In a graph, the memory is the graph's, and the same in every replay.
	Alloc(size int) (Buffer, error)
	// Free ends a buffer. Work that is queued can still use it, and this stream's next Alloc may get it.
	Free(Buffer)

	// Record returns the point after all that is queued so far.
	Record() Event
	// Wait holds back later work until an event, and passes on the error of the event's stream.
	Wait(Event)
	// Sync waits for all that is queued, and returns the stream's error. When ctx ends first,
	// Sync returns its error, which does not stick: the work goes on.
	Sync(ctx context.Context) error
	// Close ends the stream. It does not wait, and what is queued still runs.
	// It returns the stream's error if there is one by now that no Sync has returned.
	Close() error
}

// A Call is a launch that is ready to queue. It lasts as long as its program, and needs no closing.
//
// A change holds for later Enqueues, and for the next replay of each graph that has the call.
// What is queued already keeps its arguments, and so does a call whose change is refused.
type Call interface {
	// SetArg changes the argument at an index of Launch.Args.
	SetArg(index int, arg Arg) error
	// Update changes the grid and all the arguments. Dependent and Cooperative must stay as they are.
	Update(Launch) error
}

// An Event is a point in a stream. It needs no closing.
type Event interface {
	// Done reports, without waiting, whether the stream has passed the point, or failed before it.
	Done() bool
	// Sync waits for the point, and returns the error of the work before it.
	Sync(ctx context.Context) error
	// Since waits for both events, and returns the time from start to this one by the device's own clock.
	Since(ctx context.Context, start Event) (time.Duration, error)
}

// A Graph is work that was captured once, for Stream.Replay to queue at little cost.
// It cannot be replayed once a program, a buffer or a graph that it uses has ended, unless Alloc in the capture gave the buffer.
type Graph interface {
	// Close ends the graph. It does not wait, and replays that are queued still run.
	Close() error
}

// Pinned is host memory that a stream copies to and from at full speed, while the host does other work.
type Pinned interface {
	// Bytes returns the memory. Pass any part of it to Stream.Upload or Stream.Download.
	Bytes() []byte
	// Free ends the memory. Copies that are queued still run. Go does not manage it,
	// so touching it after Free, or after the device's Close, may crash the process.
	Free() error
}

// TimeGraph captures so many runs of some work in one graph, and returns the mean time of a run when that is replayed.
// Unlike a loop of launches, it measures the device and not the host. A first replay, which is not timed, warms it up.
func TimeGraph(ctx context.Context, d Device, runs int, work func(s Stream, run int)) (time.Duration, error) {
	if runs < 1 {
		return 0, fmt.Errorf("cannot time %d runs; it takes at least 1", runs)
	}
	graph, err := d.Capture(func(s Stream) {
		for run := range runs {
			work(s, run)
		}
	})
	if err != nil {
		return 0, err
	}
	s := d.NewStream()
	s.Replay(graph)
	start := s.Record()
	s.Replay(graph)
	elapsed, err := s.Record().Since(ctx, start)
	return elapsed / time.Duration(runs), cmp.Or(err, s.Close(), graph.Close())
}
