package contract

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/gpuisa/gpuisa/device"
)

func checkArguments(t *trial) {
	out, in := t.output(), t.upload(counting(1))
	launch := func(grid device.Dim3, args ...device.Arg) error {
		return t.program.Launch(t.ctx, device.Launch{Grid: grid, Args: append([]device.Arg{out, in}, args...)})
	}
	grid, one := device.Dim3{X: 2}, device.U32(1)
	wantText(launch(grid, one, one, one), "argument 4", "integer", "float")
	wantText(launch(grid, device.F32(1), device.F32(1), one), "argument 3", "integer", "float")
	wantText(launch(grid, one, device.Value[uint16](0, 0x3f80), one), "argument 4")
	wantText(launch(grid, one, device.F64(1), one), "argument 4")
	wantText(launch(grid, one, device.F32(1)), "arguments")
	wantText(launch(grid, one, device.F32(1), one, one), "argument")
	for _, empty := range []device.Dim3{{}, {Y: 2}, {X: 2, Z: 2}, device.Grid(2, 0, 1)} {
		wantText(launch(empty, one, device.F32(1), one), "the grid is empty")
		wantText(errorOf(t.program.Bind(device.Launch{Grid: empty, Args: step(out, in, 1, 1).Args})), "the grid is empty")
	}
	t.want(out, make([]uint32, words))
	// No refusal has stuck, bits fit anything, and signs do not matter.
	succeed(launch(grid, device.S32(5), device.Scalar(device.F32(2)), device.Scalar{1, 0, 0, 0}))
	t.want(out, stepped(counting(1), 7, 1))

	if info := t.program.Info(); info.Name == "" || info.Block != (device.Dim3{X: block, Y: 1, Z: 1}) || info.Cluster.Count() != 1 {
		failf("the program is %+v", info)
	}
}

func checkOrder(t *trial) {
	s, a, b := t.stream, t.output(), t.output()
	source, want := counting(1), counting(1)
	s.Upload(a, device.Bytes(source))
	clear(source) // It has been read.
	forth := t.bind(step(b, a, 1, 1))
	for i := range uint32(100) {
		s.Enqueue(forth)
		s.Launch(t.program, step(a, b, i, 2))
		want = stepped(stepped(want, 1, 1), i, 2)
	}
	s.Copy(b, a)
	s.FillWords(a, 0x01020304)
	s.Fill(b.Slice(8, 4), 0xab)
	want[2] = 0xabababab
	got := make([]uint32, words)
	s.Download(device.Bytes(got), b)
	t.want(a, slices.Repeat([]uint32{0x01020304}, words))
	wantEqual(got, want)
}

func checkTransfers(t *trial) {
	// More than a stream stages at once, and in no way aligned.
	data := make([]byte, 34<<20+3)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	s, whole := t.stream, must(t.Alloc(len(data)+2))
	s.Fill(whole, 7)
	s.Upload(whole.Slice(1, len(data)), data)
	got := make([]byte, len(data)+2)
	s.Download(got, whole)
	t.sync()
	wantEqual(got, slices.Concat([]byte{7}, data, []byte{7}))

	// Pinned memory is read when the copy's turn comes, so it can pass data along within a stream.
	pinned, a, b := must(t.AllocPinned(1000)), whole.Slice(3, 501), whole.Slice(5000, 501)
	s.Download(pinned.Bytes()[9:510], a)
	s.Upload(b, pinned.Bytes()[9:510])
	t.sync()
	wantEqual(pinned.Bytes()[9:510], data[2:503])
	wantEqual(must(device.Download[byte](b)), data[2:503])

	empty, nothing := must(t.Alloc(0)), must(t.AllocPinned(0))
	s.Copy(empty, empty)
	s.Fill(empty, 1)
	s.Upload(empty, nothing.Bytes())
	s.Download(nil, whole)
	s.Free(must(s.Alloc(0)))
	s.Free(device.Null)
	t.sync()
	succeed(empty.Free(), nothing.Free(), pinned.Free())
	wantText(errorOf(t.Alloc(1<<50)), "out of memory")
	wantText(errorOf(s.Alloc(1<<50)), "out of memory")
	wantText(errorOf(t.Alloc(-1)), "-1 bytes")
	wantText(errorOf(s.Alloc(-1)), "-1 bytes")
	wantText(errorOf(t.AllocPinned(-1)), "-1 bytes")
	t.sync()
}

func checkBadCommands(t *trial) {
	a, b := t.upload(counting(1)), t.upload(counting(2))
	type S = device.Stream
	for text, work := range map[string]func(S){
		"Copy: cannot copy 256 bytes: the buffer has 8": func(s S) { s.Copy(a.Slice(0, 8), b) },
		"Copy: the 16 bytes at offsets 0 and 8 overlap": func(s S) { s.Copy(a.Slice(8, 16), a.Slice(0, 16)) },
		"Copy: the buffer is null":                      func(s S) { s.Copy(a, device.Null) },
		"outside an allocation of 256":                  func(s S) { s.Fill(device.Buffer{Memory: a.Memory, Offset: 4, Size: a.Size}, 0) },
		"multiples of 4":                                func(s S) { s.FillWords(a.Slice(2, 4), 0) },
		"Upload: cannot copy 257 bytes":                 func(s S) { s.Upload(a, make([]byte, 257)) },
		"Download: cannot copy 257 bytes":               func(s S) { s.Download(make([]byte, 257), a) },
		"the call is nil":                               func(s S) { s.Enqueue(nil) },
		"the program is nil":                            func(s S) { s.Launch(nil, device.Launch{}) },
		"the graph is nil":                              func(s S) { s.Replay(nil) },
		"the event is nil":                              func(s S) { s.Wait(nil) },
	} {
		wantText(t.errorIn(work), text)
	}
	t.want(a, counting(1))
}

func checkStickyErrors(t *trial) {
	s, other, out, in := t.NewStream(), t.NewStream(), t.output(), t.upload(counting(1))
	s.Launch(t.program, step(out, in, 1, 1))
	before := s.Record()
	s.Launch(t.program, device.Launch{Args: step(out, in, 2, 1).Args})
	s.Copy(out, device.Null)
	s.Fill(out, 0)
	after := s.Record()
	other.Wait(after)
	other.Fill(out, 0)
	for _, err := range []error{s.Sync(t.ctx), s.Sync(t.ctx), after.Sync(t.ctx), other.Sync(t.ctx), errorOf(after.Since(t.ctx, before))} {
		wantText(err, "kernel "+t.program.Info().Name, "the grid is empty")
	}
	// Whoever has been told an error is not told again by Close.
	succeed(before.Sync(t.ctx), s.Close(), other.Close())
	t.want(out, stepped(counting(1), 1, 1))

	s = t.NewStream()
	s.Enqueue(nil)
	wantText(s.Close(), "the call is nil")
	t.NewStream().Replay(nil)
	wantText(t.Close(), "the graph is nil")
}

func checkEvents(t *trial) {
	first, second, a, b := t.NewStream(), t.stream, t.upload(counting(1)), t.output()
	start := first.Record()
	first.Launch(t.program, step(a, a, 1, slow))
	early := make([]uint32, words)
	first.Download(device.Bytes(early), a)
	middle := first.Record()
	second.Wait(middle)
	second.Wait(second.Record())
	second.Launch(t.program, step(b, a, 2, slow))
	end := second.Record()
	// Waiting for one stream also waits for what it waited for.
	t.sync()
	wantEqual(early, stepped(counting(1), 1, slow))
	t.want(b, stepped(early, 2, slow))
	if !start.Done() || !middle.Done() || !end.Done() {
		failf("an event that was waited for is not done")
	}
	part, whole := must(middle.Since(t.ctx, start)), must(end.Since(t.ctx, start))
	if part <= 0 || whole <= part || must(start.Since(t.ctx, end)) != -whole {
		failf("one kernel took %v, and two %v", part, whole)
	}
	if mean := must(t.program.Time(t.ctx, step(b, a, 0, slow), 2)); mean <= 0 {
		failf("a run took %v", mean)
	}

	first.Wait(end)
	first.Fill(b, 1)
	for polled := first.Record(); !polled.Done() && t.ctx.Err() == nil; {
		time.Sleep(time.Millisecond)
	}
	t.want(b, slices.Repeat([]uint32{0x01010101}, words))
	// An event outlasts its stream.
	first.Fill(b, 2)
	last := first.Record()
	succeed(first.Close())
	second.Wait(last)
	t.want(b, slices.Repeat([]uint32{0x02020202}, words))
}

func checkCalls(t *trial) {
	s, a, b, in := t.stream, t.output(), t.output(), t.upload(counting(1))
	launch := step(a, in, 1, 1)
	call := t.bind(launch)
	// A call has copies of its arguments.
	launch.Args[addIndex].(device.Numbers[uint32])[0], launch.Args[1] = 9, b
	s.Enqueue(call)
	succeed(call.SetArg(0, b))
	wantText(call.SetArg(addIndex, device.F32(2)), "argument 3")
	wantText(call.SetArg(5, device.U32(2)), "no argument at index 5")
	wantText(call.SetArg(0, nil), "it is nil")
	wantText(call.Update(device.Launch{Grid: launch.Grid, Args: launch.Args, Dependent: true}), "cannot change")
	s.Enqueue(call)
	succeed(call.Update(step(b.Slice(0, 4*block), in, 5, 1)))
	s.Enqueue(call)
	t.want(a, stepped(counting(1), 1, 1))
	t.want(b, append(stepped(counting(1), 5, 1)[:block], stepped(counting(1), 1, 1)[block:]...))

	// Far more than any pool of the driver's objects holds.
	want := stepped(counting(1), 1, 1)
	succeed(call.Update(step(a, a, 0, 1)))
	for i := range uint32(700) {
		succeed(call.SetArg(addIndex, device.U32(i)))
		s.Enqueue(call)
		want = stepped(want, i, 1)
	}
	t.want(a, want)
}

func checkLaunchModes(t *trial) {
	a := t.upload(counting(1))
	dependent, cooperative := step(a, a, 1, 10), step(a, a, 2, 1)
	dependent.Dependent, cooperative.Cooperative = true, true
	thrice := func(s device.Stream) {
		for range 3 {
			s.Launch(t.program, dependent)
		}
	}
	thrice(t.stream)
	t.stream.Replay(must(t.Capture(thrice)))
	want := stepped(counting(1), 1, 60)
	t.want(a, want)
	if t.Info().Format != device.PTX {
		wantIs(device.ErrUnsupported, t.program.Launch(t.ctx, cooperative))
		return
	}
	succeed(t.program.Launch(t.ctx, cooperative))
	t.want(a, stepped(want, 2, 1))
	cooperative.Grid.X = t.program.Info().ResidentClusters + 1
	wantIs(device.ErrUnsupported, t.program.Launch(t.ctx, cooperative))
}

func checkGoroutines(t *trial) {
	shared := t.upload(counting(1))
	errs := make([]error, 8)
	var group sync.WaitGroup
	for i := range uint32(len(errs)) {
		group.Go(func() {
			errs[i] = catch(func() {
				s, want, got := t.NewStream(), counting(1), make([]uint32, words)
				own := must(t.Alloc(4 * words))
				s.Copy(own, shared)
				graph := must(t.Capture(func(s device.Stream) { s.Launch(t.program, step(own, own, i, 1)) }))
				for range 20 {
					scratch := must(s.Alloc(4 * words))
					s.Launch(t.program, step(scratch, own, i, 1))
					s.Copy(own, scratch)
					s.Free(scratch)
					s.Replay(graph)
					s.Download(device.Bytes(got), own)
					want = stepped(want, i, 2)
					succeed(s.Sync(t.ctx), t.upload(want).Free())
					wantEqual(got, want)
				}
				succeed(t.program.Launch(t.ctx, step(own, own, 1, 1)))
				wantEqual(must(device.Download[uint32](own)), stepped(want, 1, 1))
				succeed(graph.Close(), own.Free(), s.Close())
			})
		})
	}
	group.Wait()
	succeed(errs...)
}

func checkContexts(t *trial) {
	a, want := t.upload(counting(1)), counting(1)
	ended, cancel := context.WithCancel(t.ctx)
	cancel()
	launch := step(a, a, 1, slow)
	wantIs(context.Canceled, t.program.Launch(ended, launch), errorOf(t.program.Time(ended, launch, 1)), device.Run(ended, t, t.kernel, launch.Grid, launch.Args...))
	t.want(a, want)

	call := t.bind(launch)
	for launches := 1; ; launches *= 2 {
		if launches > 1<<10 {
			failf("no wait ended with its context")
		}
		for range launches {
			t.stream.Enqueue(call)
		}
		brief, cancel := context.WithTimeout(t.ctx, 100*time.Microsecond)
		err := t.stream.Sync(brief)
		cancel()
		// That error does not stick, and the work goes on.
		want = stepped(want, 1, uint32(launches)*slow)
		if t.want(a, want); errors.Is(err, context.DeadlineExceeded) {
			break
		}
		succeed(err)
	}

	// What follows a launch that was given up on comes after it.
	brief, cancel := context.WithTimeout(t.ctx, 100*time.Microsecond)
	defer cancel()
	if err := t.program.Launch(brief, launch); err != nil {
		wantIs(context.DeadlineExceeded, err)
	}
	succeed(a.Write(device.Bytes(counting(2))))
	t.want(a, counting(2))
}
