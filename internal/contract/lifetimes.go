package contract

import (
	"errors"
	"sync"

	"github.com/gpuisa/gpuisa/device"
)

func checkPool(t *trial) {
	s, other, in, first, second := t.stream, t.NewStream(), t.upload(counting(1)), t.output(), t.output()
	// Each turn must have the last one's memory, with no wait between, or they take 4 GiB.
	for range 256 {
		s.Free(must(s.Alloc(16 << 20)))
	}

	// Another stream must not get memory that one still uses, nor the stream that frees what another uses.
	for _, freer := range []device.Stream{s, other} {
		scratch := must(s.Alloc(4 * words))
		s.Launch(t.program, step(scratch, in, 1, slow))
		s.Copy(first, scratch)
		freer.Free(scratch)
		next := must(other.Alloc(4 * words))
		other.Launch(t.program, step(next, in, 2, 1))
		other.Copy(second, next)
		succeed(other.Sync(t.ctx), next.Free())
		t.want(first, stepped(counting(1), 1, slow))
		t.want(second, stepped(counting(1), 2, 1))
		wantIs(device.ErrClosed, scratch.Free(), scratch.Write([]byte{1}), t.errorIn(func(s device.Stream) { s.Free(scratch) }))
	}

	// A buffer has the size that was asked for, whatever the pool has.
	odd := must(s.Alloc(5))
	wantText(device.Buffer{Memory: odd.Memory, Size: 6}.Write(make([]byte, 6)), "outside an allocation of 5")
}

func checkEndingWhileQueued(t *trial) {
	s, out, in, between := t.NewStream(), t.output(), t.output(), t.output()
	pinned, values := t.pinned(counting(1))
	program := must(t.Load(t.kernel))
	call := must(program.Bind(step(between, in, 1, slow)))
	graph := must(t.Capture(func(s device.Stream) {
		scratch := must(s.Alloc(4 * words))
		s.Launch(program, step(scratch, between, 2, 1))
		s.Copy(out, scratch)
		s.Free(scratch)
	}))
	s.Upload(in, device.Bytes(values))
	s.Enqueue(call)
	s.Replay(graph)
	done := s.Record()
	succeed(pinned.Free(), in.Free(), graph.Close(), program.Close())
	t.stream.Free(between)
	succeed(s.Close())
	// These would be given the same memory, if it had been released.
	for range 4 {
		t.upload(counting(1000))
		t.pinned(counting(1000))
	}
	t.stream.Wait(done)
	t.want(out, stepped(stepped(counting(1), 1, slow), 2, 1))
}

func checkEndingTwice(t *trial) {
	type things struct {
		buffer  device.Buffer
		pinned  device.Pinned
		program device.Program
		call    device.Call
		graph   device.Graph
		stream  device.Stream
	}
	kept := t.output()
	create := func() (x things) {
		x = things{buffer: t.output(), pinned: must(t.AllocPinned(4)), program: must(t.Load(t.kernel)), stream: t.NewStream()}
		x.call, x.graph = must(x.program.Bind(step(kept, kept, 1, 1))), must(t.Capture(func(s device.Stream) { s.Fill(kept, 1) }))
		return x
	}
	end := func(x things) []error {
		return []error{x.buffer.Free(), x.pinned.Free(), x.program.Close(), x.graph.Close(), x.stream.Close()}
	}
	use := func(x things) []error {
		launch := step(kept, kept, 1, 1)
		x.stream.Fill(kept, 1)
		return []error{
			x.buffer.Read(make([]byte, 1)), x.buffer.Write([]byte{1}), t.program.Launch(t.ctx, step(kept, x.buffer, 1, 1)),
			x.program.Launch(t.ctx, launch), errorOf(x.program.Time(t.ctx, launch, 1)), errorOf(x.program.Bind(launch)), x.call.SetArg(0, kept),
			x.stream.Sync(t.ctx), x.stream.Record().Sync(t.ctx), errorOf(x.stream.Alloc(1)),
			t.errorIn(func(s device.Stream) { s.Enqueue(x.call) }), t.errorIn(func(s device.Stream) { s.Replay(x.graph) }),
		}
	}
	ended, left := create(), create()
	call := t.bind(step(kept, ended.buffer, 1, 1))
	succeed(end(ended)...)
	wantIs(device.ErrClosed, end(ended)...)
	wantIs(device.ErrClosed, use(ended)...)
	wantIs(device.ErrClosed, t.errorIn(func(s device.Stream) { s.Enqueue(call) }))
	t.want(kept, make([]uint32, words))

	event := t.stream.Record()
	succeed(t.Close(), event.Sync(t.ctx))
	wantIs(device.ErrClosed, use(left)...)
	wantIs(device.ErrClosed, end(left)...)
	wantIs(device.ErrClosed, t.Close(), errorOf(t.Alloc(1)), errorOf(t.AllocPinned(1)), errorOf(t.Load(t.kernel)), errorOf(t.Capture(func(device.Stream) {})))
}

// checkClosingWhileBusy has each of several goroutines work until the device is closed under it.
func checkClosingWhileBusy(t *trial) {
	own := func() device.Launch { b := t.output(); return step(b, b, 1, 100) }
	direct, queued, doomed := own(), own(), own()
	s := t.NewStream()
	jobs := []func() error{
		func() error { return t.program.Launch(t.ctx, direct) },
		func() error { s.Launch(t.program, queued); return s.Sync(t.ctx) },
		func() error { return device.Run(t.ctx, t, t.kernel, doomed.Grid, doomed.Args...) },
		func() error {
			b, err := device.Upload(t, counting(1))
			return errors.Join(err, b.Free())
		},
		func() error {
			graph, err := t.Capture(func(s device.Stream) { s.Launch(t.program, direct) })
			if err != nil {
				return err
			}
			return graph.Close()
		},
	}
	errs := make([]error, len(jobs))
	var started, finished sync.WaitGroup
	for i, job := range jobs {
		started.Add(1)
		finished.Go(func() {
			errs[i] = job()
			for started.Done(); errs[i] == nil; {
				errs[i] = job()
			}
		})
	}
	started.Wait()
	a, got := t.upload(counting(1)), make([]uint32, words)
	t.stream.Launch(t.program, step(a, a, 1, slow))
	t.stream.Download(device.Bytes(got), a)
	err := t.Close()
	finished.Wait()
	succeed(err)
	wantIs(device.ErrClosed, errs...)
	// Close has waited for what was queued.
	wantEqual(got, stepped(counting(1), 1, slow))
}

func checkTwoDevices(t *trial) {
	other := newTrial(t.ctx, t.open)
	defer other.finish()
	ours, theirs := t.output(), other.output()
	type S = device.Stream
	for _, work := range []func(S){
		func(s S) { s.Copy(ours, theirs) },
		func(s S) { s.Free(theirs) },
		func(s S) { s.Launch(t.program, step(ours, theirs, 1, 1)) },
		func(s S) { s.Launch(other.program, step(theirs, theirs, 1, 1)) },
		func(s S) { s.Enqueue(other.bind(step(theirs, theirs, 1, 1))) },
		func(s S) { s.Replay(must(other.Capture(func(S) {}))) },
		func(s S) { s.Wait(other.stream.Record()) },
	} {
		wantText(t.errorIn(work), "another device")
	}
	// Another device's pinned memory is ordinary memory here.
	_, values := other.pinned(counting(1))
	t.stream.Upload(ours, device.Bytes(values))
	t.want(ours, counting(1))
}
