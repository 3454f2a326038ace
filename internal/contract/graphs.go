package contract

import "github.com/gpuisa/gpuisa/device"

func checkGraphs(t *trial) {
	s, a, b := t.stream, t.output(), t.output()
	_, input := t.pinned(counting(1))
	_, result := t.pinned(counting(0))
	call := t.bind(step(b, a, 1, 1))
	graph := must(t.Capture(func(s device.Stream) {
		s.Upload(a, device.Bytes(input))
		s.Enqueue(call)
		s.Launch(t.program, step(a, b, 2, 1))
		s.Enqueue(call)
		s.Fill(b.Slice(1, 1), 0)
		s.Download(device.Bytes(result), b)
	}))
	t.want(a, make([]uint32, words))
	replay := func(add uint32) {
		s.Replay(graph)
		t.sync()
		want := stepped(stepped(stepped(input, add, 1), 2, 1), add, 1)
		want[0] &^= 0xff00
		wantEqual(result, want)
	}
	replay(1)
	copy(input, counting(1000))
	replay(1)
	succeed(call.SetArg(addIndex, device.U32(5)))
	replay(5)
	replay(5)

	// Replays that are queued keep their arguments, and follow one another even on two streams.
	other, c, want := t.NewStream(), t.upload(counting(1)), counting(1)
	succeed(call.Update(step(c, c, 0, 1)))
	inner := must(t.Capture(func(s device.Stream) { s.Enqueue(call) }))
	outer := must(t.Capture(func(s device.Stream) {
		s.Replay(inner)
		s.Replay(inner)
	}))
	for i := range uint32(10) {
		succeed(call.SetArg(addIndex, device.U32(i)))
		other.Replay(inner)
		s.Replay(outer)
		want = stepped(want, i, 3)
	}
	t.want(c, want)

	succeed(call.Update(step(c.Slice(0, 4*block), c, 1, 1)))
	s.Replay(inner)
	s.Replay(must(t.Capture(func(device.Stream) {})))
	t.want(c, append(stepped(want, 1, 1)[:block], want[block:]...))

	if mean := must(device.TimeGraph(t.ctx, t, 2, func(s device.Stream, _ int) { s.Launch(t.program, step(a, b, 1, 1000)) })); mean <= 0 {
		failf("a run took %v", mean)
	}

	succeed(inner.Close(), a.Free())
	for _, ended := range []device.Graph{inner, outer, graph} {
		wantIs(device.ErrClosed, t.errorIn(func(s device.Stream) { s.Replay(ended) }))
	}
}

func checkGraphMemory(t *trial) {
	in, adopted := t.upload(counting(1)), t.output()
	var out, scratch device.Buffer
	var call device.Call
	graph := must(t.Capture(func(s device.Stream) {
		s.Copy(adopted, in)
		out = must(s.Alloc(4 * words))
		s.Copy(out, adopted)
		s.Free(adopted)
		for range 3 {
			scratch = must(s.Alloc(4 * words))
			call = t.bind(step(scratch, out, 1, 1))
			s.Enqueue(call)
			s.Copy(out, scratch)
			s.Free(scratch)
		}
	}))
	// The stream's own pool never has the graph's memory.
	bystander := must(t.stream.Alloc(4 * words))
	t.stream.Upload(bystander, device.Bytes(counting(7)))
	t.stream.Replay(graph)
	t.want(out, stepped(counting(1), 1, 3))
	succeed(call.SetArg(addIndex, device.U32(2)))
	t.stream.Replay(graph)
	want := stepped(stepped(counting(1), 1, 2), 2, 1)
	t.want(out, want)
	t.want(bystander, counting(7))
	wantIs(device.ErrClosed, scratch.Free(), adopted.Free(), t.errorIn(func(s device.Stream) { s.Enqueue(call) }))

	// What the capture did not free outlasts the graph.
	succeed(graph.Close())
	t.want(out, want)
	succeed(out.Free())
}

func checkBadCaptures(t *trial) {
	a, event := t.upload(counting(1)), t.stream.Record()
	type S = device.Stream
	for text, record := range map[string]func(S){
		"Record: a stream that is being captured": func(s S) { s.Record() },
		"Wait: a stream that is being captured":   func(s S) { s.Wait(event) },
		"Sync: a stream that is being captured":   func(s S) { _ = s.Sync(t.ctx) },
		"Close: a stream that is being captured":  func(s S) { _ = s.Close() },
		"Upload: a graph copies only":             func(s S) { s.Upload(a, make([]byte, 4)) },
		"Download: a graph copies only":           func(s S) { s.Download(make([]byte, 4), a) },
		"the grid is empty":                       func(s S) { s.Launch(t.program, device.Launch{}) },
		"out of memory":                           func(s S) { _, _ = s.Alloc(1 << 50) },
		"the buffer is already closed or freed": func(s S) {
			b := must(s.Alloc(4))
			s.Free(b)
			s.Fill(b, 0)
		},
	} {
		wantText(errorOf(t.Capture(record)), text)
	}
	var escaped S
	graph := must(t.Capture(func(s S) {
		// The device is not held up meanwhile.
		succeed(t.program.Launch(t.ctx, step(a, a, 1, 1)), t.output().Free())
		escaped = s
	}))
	escaped.Fill(a, 0)
	wantIs(device.ErrClosed, escaped.Sync(t.ctx), errorOf(escaped.Alloc(4)))
	t.stream.Replay(graph)
	t.want(a, stepped(counting(1), 1, 1))
}
