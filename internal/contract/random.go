package contract

import (
	"math/rand/v2"
	"slices"

	"github.com/gpuisa/gpuisa/device"
)

// A modelled buffer is one whose contents, after all the work queued so far, the host works out too.
type modelled struct {
	device.Buffer
	values []uint32
	// last is the stream that used it last.
	last device.Stream
}

// checkRandomWork spreads seeded commands over streams, with just the waits that they need.
func checkRandomWork(t *trial) {
	random := rand.New(rand.NewPCG(1, 1))
	streams := []device.Stream{t.stream, t.NewStream(), t.NewStream()}
	buffers := make([]*modelled, 5)
	for i := range buffers {
		buffers[i] = &modelled{Buffer: t.upload(counting(uint32(i))), values: counting(uint32(i))}
	}
	got, want := make([]byte, 0, 1<<20), []byte(nil)
	for range 600 {
		s, pair := streams[random.IntN(len(streams))], random.Perm(len(buffers))
		dst, src := buffers[pair[0]], buffers[pair[1]]
		for _, b := range []*modelled{dst, src} {
			if b.last != nil && b.last != s {
				s.Wait(b.last.Record())
			}
			b.last = s
		}
		size, add := random.IntN(dst.Size+1), random.Uint32()
		to, from := random.IntN(dst.Size-size+1), random.IntN(src.Size-size+1)
		target, source := device.Bytes(dst.values)[to:][:size], device.Bytes(src.values)[from:][:size]
		switch random.IntN(8) {
		case 0:
			s.Launch(t.program, step(dst.Buffer, src.Buffer, add, 2))
			dst.values = stepped(src.values, add, 2)
		case 1:
			s.Copy(dst.Slice(to, size), src.Slice(from, size))
			copy(target, source)
		case 2:
			s.Fill(dst.Slice(to, size), byte(add))
			copy(target, slices.Repeat([]byte{byte(add)}, size))
		case 3:
			s.Upload(dst.Slice(to, size), source)
			copy(target, source)
		case 4:
			got, want = got[:len(got)+size], append(want, source...)
			s.Download(got[len(got)-size:], src.Slice(from, size))
		case 5:
			moved := must(s.Alloc(dst.Size))
			s.Copy(moved, dst.Buffer)
			s.Free(dst.Buffer)
			dst.Buffer = moved
		case 6:
			graph := must(t.Capture(func(s device.Stream) {
				scratch := must(s.Alloc(dst.Size))
				s.Launch(t.program, step(scratch, src.Buffer, add, 1))
				s.Copy(dst.Slice(to, size), scratch.Slice(from, size))
				s.Free(scratch)
			}))
			s.Replay(graph)
			succeed(graph.Close())
			copy(target, device.Bytes(stepped(src.values, add, 1))[from:])
		default:
			if random.IntN(8) == 0 {
				succeed(s.Sync(t.ctx))
				wantEqual(must(device.Download[uint32](src.Buffer)), src.values)
			}
		}
	}
	for _, s := range streams {
		succeed(s.Sync(t.ctx))
	}
	wantEqual(got, want)
	for _, b := range buffers {
		t.want(b.Buffer, b.values)
	}
}
