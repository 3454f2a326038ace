package sim_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/internal/contract"
	"github.com/gpuisa/gpuisa/internal/testfiles"
)

// twoStreams has two buffers of two halves, each of which one block of the contract's kernel covers.
type twoStreams struct {
	device.Device
	ctx           context.Context
	first, second device.Stream
	program       device.Program
	a, b          device.Buffer
	pinned        []byte
}

const half = 128

func given[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newTwoStreams(ctx context.Context, config sim.Config) twoStreams {
	d := config.Open()
	zeros := func() device.Buffer { return given(device.Upload(d, make([]byte, 2*half))) }
	return twoStreams{d, ctx, d.NewStream(), d.NewStream(), given(d.Load(given(contract.Kernel(d.Info())))), zeros(), zeros(), given(d.AllocPinned(2 * half)).Bytes()}
}

func stepLaunch(out, in device.Buffer, turns uint32) device.Launch {
	return device.Launch{Grid: device.Dim3{X: 1}, Args: []device.Arg{out, in, device.U32(1), device.F32(0), device.U32(turns)}}
}

func (x twoStreams) step(s device.Stream, out, in device.Buffer) {
	s.Launch(x.program, stepLaunch(out, in, 1))
}

func (x twoStreams) sync() error { return errors.Join(x.first.Sync(x.ctx), x.second.Sync(x.ctx)) }

func TestStreamRaces(t *testing.T) {
	type X = twoStreams
	for name, c := range map[string]struct {
		run  func(X) error
		says string
	}{
		"write and read": {func(x X) error {
			x.step(x.first, x.a, x.b)
			x.second.Copy(x.b.Slice(half, 8), x.a.Slice(half-4, 8))
			return x.sync()
		}, "a copy in stream 2 reads bytes 124 to 127 of an allocation of 256, which kernel step in stream 1 writes"},
		"the halves of one buffer": {func(x X) error {
			x.step(x.first, x.a, x.b)
			x.step(x.second, x.a.Slice(half, half), x.b)
			return errors.Join(x.a.Slice(0, 0).Write(nil), x.b.Slice(half, 1).Write([]byte{1}), x.b.Read(make([]byte, 4)), x.sync())
		}, ""},
		"an event that comes too early": {func(x X) error {
			x.second.Wait(x.first.Record())
			x.first.Fill(x.a, 1)
			x.step(x.second, x.b, x.a)
			return x.sync()
		}, "kernel step in stream 2 reads"},
		"order through a third stream": {func(x X) error {
			third := x.NewStream()
			x.first.Fill(x.a, 1)
			third.Wait(x.first.Record())
			x.second.Wait(third.Record())
			x.step(x.second, x.b, x.a)
			return x.second.Sync(x.ctx)
		}, ""},
		"a Sync after the work was queued": {func(x X) error {
			x.first.Fill(x.a, 1)
			x.second.Fill(x.a, 2)
			return x.sync()
		}, "a fill in stream 2 writes"},
		"a Sync before": {func(x X) error {
			x.first.Fill(x.a, 1)
			err := x.first.Sync(x.ctx)
			x.second.Fill(x.a, 2)
			return errors.Join(err, x.sync())
		}, ""},
		"Read": {func(x X) error {
			x.step(x.first, x.a, x.b)
			return x.a.Read(make([]byte, 4))
		}, "kernel step in stream 1 writes bytes 0 to 3 of an allocation of 256, which Buffer.Read reads"},
		"Write": {func(x X) error {
			x.step(x.first, x.a, x.b)
			return x.b.Write([]byte{1})
		}, "which Buffer.Write writes"},
		"Launch": {func(x X) error {
			x.first.Fill(x.b, 1)
			return x.program.Launch(x.ctx, stepLaunch(x.a, x.b, 1))
		}, "which kernel step in Program.Launch reads"},
		"a stream that was only closed": {func(x X) error {
			x.first.Fill(x.a, 1)
			return errors.Join(x.first.Close(), x.a.Read(make([]byte, 1)))
		}, "Buffer.Read"},
		"streams that nobody waits for": {func(x X) error {
			x.first.Fill(x.a, 1)
			x.second.Fill(x.a, 2)
			return x.Close()
		}, "a fill in stream 2 writes"},
		"a graph": {func(x X) error {
			x.first.Replay(given(x.Capture(func(s device.Stream) { x.step(s, x.a, x.b) })))
			x.second.Fill(x.b, 2)
			return x.sync()
		}, "which kernel step in stream 1 reads"},
		"pinned memory that is filled again too soon": {func(x X) error {
			x.first.Upload(x.a, x.pinned)
			x.pinned[7] = 1
			x.first.Upload(x.b, x.pinned)
			return x.sync()
		}, "the host wrote byte 7 of pinned memory of 256, which an upload in stream 1 reads"},
		"pinned memory that a download is about to fill": {func(x X) error {
			x.first.Download(x.pinned, x.a)
			x.pinned[200] = 1
			return x.sync()
		}, "the host wrote byte 200 of pinned memory of 256, which a download in stream 1 writes"},
		"the halves of pinned memory": {func(x X) error {
			x.first.Upload(x.a, x.pinned[:half])
			x.pinned[half] = 1
			x.second.Upload(x.b, x.pinned[half:])
			err := x.first.Sync(x.ctx)
			x.pinned[0] = 1
			return errors.Join(err, x.sync())
		}, ""},
		"pinned memory between streams": {func(x X) error {
			x.first.Download(x.pinned, x.a)
			x.second.Upload(x.b, x.pinned)
			return x.sync()
		}, "an upload in stream 2 reads"},
		"pool memory on a stream that does not follow its Alloc": {func(x X) error {
			x.first.Free(given(x.first.Alloc(half)))
			x.second.Fill(given(x.first.Alloc(half)), 1)
			return x.sync()
		}, "which Free in stream 1 writes"},
	} {
		t.Run(name, func(t *testing.T) {
			err := c.run(newTwoStreams(t.Context(), sim.Config{}))
			if c.says == "" {
				testfiles.Must(t, err)
			} else if !errors.Is(err, sim.Race) || !errors.Is(err, sim.StreamRace) || !strings.Contains(err.Error(), c.says) {
				t.Errorf("got %v\nwant a stream race with %q", err, c.says)
			}
			testfiles.Must(t, c.run(newTwoStreams(t.Context(), sim.Config{Ignore: []sim.Fault{sim.StreamRace}})))
		})
	}
}

// The model keeps, for each stream and for the host, the set of fills that it comes after.
func TestStreamRacesAgainstAModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := sim.Config{}.Open()
		streams, buffer := []device.Stream{d.NewStream(), d.NewStream(), d.NewStream()}, given(d.Alloc(32))
		var after [3]uint64
		var host uint64
		var filled []int
		var errs []error
		races := false
		for range rapid.IntRange(1, 20).Draw(t, "commands") {
			i, j := rapid.IntRange(0, 2).Draw(t, "stream"), rapid.IntRange(0, 2).Draw(t, "other")
			switch rapid.IntRange(0, 3).Draw(t, "kind") {
			case 0:
				streams[i].Wait(streams[j].Record())
				after[i] |= after[j]
			case 1:
				errs, host = append(errs, streams[i].Sync(t.Context())), host|after[i]
			default:
				word := rapid.IntRange(0, 7).Draw(t, "word")
				streams[i].Fill(buffer.Slice(4*word, 4), 0)
				after[i] |= host | 1<<len(filled)
				for n, earlier := range filled {
					races = races || earlier == word && after[i]>>n&1 == 0
				}
				filled = append(filled, word)
			}
		}
		if err := errors.Join(append(errs, d.Close())...); errors.Is(err, sim.StreamRace) != races || !races && err != nil {
			t.Fatalf("got %v; the model says %v", err, races)
		}
	})
}

func TestQueuedWorkRunsAsLateAsItMay(t *testing.T) {
	x := newTwoStreams(t.Context(), sim.Config{})
	x.first.Fill(x.a, 7)
	x.first.Download(x.pinned[:1], x.a)
	early := x.first.Record()
	x.first.Download(x.pinned[1:2], x.a)
	x.second.Fill(x.b, 1)
	for i, wait := range []func(context.Context) error{x.second.Sync, early.Sync, x.first.Sync} {
		testfiles.Must(t, wait(t.Context()))
		if want := [][]byte{{0, 0}, {7, 0}, {7, 7}}[i]; !slices.Equal(x.pinned[:2], want) {
			t.Errorf("after wait %d the host has %v, want %v", i, x.pinned[:2], want)
		}
	}
}

func TestAKernelsReportSticksToItsStream(t *testing.T) {
	x := newTwoStreams(t.Context(), sim.Config{})
	x.step(x.first, x.a.Slice(2*half-4, 4), x.b)
	x.second.Wait(x.first.Record())
	x.second.Fill(x.b, 1)
	for _, s := range []device.Stream{x.second, x.first} {
		err := s.Sync(t.Context())
		if report, ok := errors.AsType[*sim.Report](err); !ok || report.Fault != sim.OutOfBounds || !strings.HasPrefix(err.Error(), "kernel step: ") {
			t.Errorf("got %v", err)
		}
	}
	if got := devicetest.Download[byte](t, x.b); got[0] != 0 {
		t.Error("work ran after the fault")
	}
	testfiles.Must(t, x.Close())
}

func TestCopiesAndThePoolKeepTrackOfWhatIsDefined(t *testing.T) {
	for name, prepare := range map[string]func(x twoStreams, s device.Stream) device.Buffer{
		"reused": func(_ twoStreams, s device.Stream) device.Buffer {
			b := given(s.Alloc(half))
			s.Fill(b, 1)
			s.Free(b)
			return given(s.Alloc(half))
		},
		"copied in part": func(x twoStreams, s device.Stream) device.Buffer {
			b := given(s.Alloc(half))
			s.Fill(b.Slice(0, half-1), 1)
			s.Copy(x.b, b)
			return x.b
		},
	} {
		x := newTwoStreams(t.Context(), sim.Config{})
		work := func(s device.Stream) { x.step(s, x.a, prepare(x, s)) }
		work(x.first)
		direct := x.first.Sync(t.Context())
		x.second.Replay(given(x.Capture(work)))
		if replayed := x.second.Sync(t.Context()); !errors.Is(direct, sim.Undefined) || !errors.Is(replayed, sim.Undefined) {
			t.Errorf("%s: got %v and %v", name, direct, replayed)
		}
	}
}

func TestCloseStopsWorkThatWasGivenUpOn(t *testing.T) {
	x := newTwoStreams(t.Context(), sim.Config{})
	x.first.Launch(x.program, stepLaunch(x.a, x.a, 1<<32-1))
	x.second.Wait(x.first.Record())
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if err := x.second.Sync(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	testfiles.Must(t, errors.Join(x.a.Free(), x.program.Close(), x.Close()))
}

func TestNothingPilesUp(t *testing.T) {
	x := newTwoStreams(t.Context(), sim.Config{})
	kernel := given(contract.Kernel(x.Info()))
	for name, turn := range map[string]func() error{
		"a Run that ends": func() error {
			return device.Run(t.Context(), x, kernel, device.Dim3{X: 1}, stepLaunch(x.b, x.b, 1).Args...)
		},
		"a Run that is cut short": func() error {
			ctx, cancel := context.WithTimeout(t.Context(), 200*time.Microsecond)
			defer cancel()
			if err := device.Run(ctx, x, kernel, device.Dim3{X: 1}, stepLaunch(x.a, x.a, 1<<32-1).Args...); !errors.Is(err, context.DeadlineExceeded) {
				return errors.Join(err, errors.New("it was not cut short"))
			}
			return nil
		},
		"a stream for each job": func() error {
			s := x.NewStream()
			s.Wait(x.first.Record())
			s.Upload(x.b, make([]byte, half))
			x.step(s, x.b, x.b)
			return errors.Join(s.Sync(t.Context()), s.Close())
		},
	} {
		var heap [2]int64
		for i := range heap {
			for range 300 {
				testfiles.Must(t, turn())
			}
			heap[i] = liveHeap()
		}
		if grown := heap[1] - heap[0]; grown > 30<<10 {
			t.Errorf("%s: 300 turns grew the heap by %d bytes", name, grown)
		}
	}
	runtime.KeepAlive(x)
}
