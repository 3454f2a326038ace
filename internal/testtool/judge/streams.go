package judge

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
)

// EnqueueAllocatesNothing checks that queuing a call allocates nothing, over several of a queue's batches. The kernel's arguments hold one buffer.
func EnqueueAllocatesNothing(t *testing.T, d device.Device, k device.Kernel, args func(device.Buffer) []device.Arg) {
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector empties sync.Pool at random")
	}
	program, err := d.Load(k)
	if err != nil {
		t.Fatal(err)
	}
	call, err := program.Bind(device.Launch{Grid: device.Dim3{X: 1}, Args: args(devicetest.Output[uint32](t, d, 1))})
	if err != nil {
		t.Fatal(err)
	}
	s := d.NewStream()
	if allocations := testing.AllocsPerRun(600, func() { s.Enqueue(call) }); allocations != 0 {
		t.Errorf("Enqueue allocates %v times", allocations)
	}
	if err := s.Sync(t.Context()); err != nil {
		t.Error(err)
	}
}

// RandomWork has several goroutines queue seeded random work, and compares its results with the host's.
// The kernel takes a buffer and a u32 n, and makes the buffer's first word three times itself plus n.
func RandomWork(t *testing.T, d device.Device, step device.Kernel) {
	program, err := d.Load(step)
	if err != nil {
		t.Fatal(err)
	}
	var group errgroup.Group
	for seed := range uint64(4) {
		w := &worker{
			Device: d, program: program, random: rand.New(rand.NewPCG(seed, 1)), streams: [2]device.Stream{d.NewStream(), d.NewStream()},
			memory: devicetest.Upload(t, d, make([]byte, workerBytes)), model: make([]byte, workerBytes),
		}
		group.Go(func() error { return w.run(t.Context()) })
	}
	if err := group.Wait(); err != nil {
		t.Error(err)
	}
}

const workerBytes = 4 * device.Alignment

// A worker does all that it queues to its model too. It queues on the first of its streams, which change places.
type worker struct {
	device.Device
	program device.Program
	random  *rand.Rand
	streams [2]device.Stream
	memory  device.Buffer
	model   []byte
	// downloads pairs what the device is to deliver with what it should be.
	downloads [][2][]byte
}

// A step is a launch on the word at an offset.
type step struct {
	offset int
	n      uint32
}

func (w *worker) launch(s step) device.Launch {
	return device.Launch{Grid: device.Dim3{X: 1}, Args: []device.Arg{w.memory.Slice(s.offset, 4), device.U32(s.n)}}
}

func (w *worker) apply(steps ...step) {
	for _, s := range steps {
		binary.LittleEndian.PutUint32(w.model[s.offset:], 3*binary.LittleEndian.Uint32(w.model[s.offset:])+s.n)
	}
}

func (w *worker) run(ctx context.Context) error {
	var bound step
	call, err := w.program.Bind(w.launch(bound))
	if err != nil {
		return err
	}
	fixed := step{device.Alignment, 5}
	graph, err := w.Capture(func(s device.Stream) {
		s.Enqueue(call)
		s.Launch(w.program, w.launch(fixed))
	})
	for range 400 {
		s, next := w.streams[0], step{w.random.IntN(4) * device.Alignment, w.random.Uint32()}
		switch w.random.IntN(12) {
		case 0:
			s.Launch(w.program, w.launch(next))
			w.apply(next)
		case 1:
			s.Enqueue(call)
			w.apply(bound)
		case 2:
			s.Replay(graph)
			w.apply(bound, fixed)
		case 3:
			bound, err = next, errors.Join(err, call.Update(w.launch(next)))
		case 4:
			w.streams[1].Wait(s.Record())
			w.streams = [2]device.Stream{w.streams[1], s}
		default:
			err = errors.Join(err, w.move(s))
		}
	}
	w.download(w.streams[0], 0, workerBytes)
	if err := errors.Join(err, w.streams[0].Sync(ctx), w.streams[1].Sync(ctx)); err != nil {
		return err
	}
	for i, d := range w.downloads {
		if !bytes.Equal(d[0], d[1]) {
			return fmt.Errorf("download %d of %d is %x, want %x", i+1, len(w.downloads), d[0], d[1])
		}
	}
	return nil
}

// move queues a fill or a copy of some bytes, at any offset.
func (w *worker) move(s device.Stream) error {
	size := w.random.IntN(40)
	near := func() int { return max(w.random.IntN(4)*device.Alignment-w.random.IntN(40), 0) }
	to, from, value := near(), near(), byte(w.random.Uint32())
	switch w.random.IntN(5) {
	case 0:
		s.Fill(w.memory.Slice(to, size), value)
		copy(w.model[to:], bytes.Repeat([]byte{value}, size))
	case 1:
		for i := range size {
			w.model[to+i] = value + byte(i)
		}
		s.Upload(w.memory.Slice(to, size), w.model[to:][:size])
	case 2:
		between, err := s.Alloc(size)
		if err != nil {
			return err
		}
		s.Copy(between, w.memory.Slice(from, size))
		s.Copy(w.memory.Slice(to, size), between)
		s.Free(between)
		copy(w.model[to:], w.model[from:][:size])
	default:
		w.download(s, from, size)
	}
	return nil
}

func (w *worker) download(s device.Stream, offset, size int) {
	got := make([]byte, size)
	s.Download(got, w.memory.Slice(offset, size))
	w.downloads = append(w.downloads, [2][]byte{got, bytes.Clone(w.model[offset:][:size])})
}
