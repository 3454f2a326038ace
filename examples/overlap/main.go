// Overlap squares numbers a batch at a time, and copies one batch while the GPU works on another.
//
// With no GPU it runs on the simulator, which would report a missing Wait or Sync.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/gpuisa/gpuisa/device"
	_ "github.com/gpuisa/gpuisa/device/cuda"
	_ "github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

const (
	block     = 256
	batchSize = 16 * block
)

func square() (device.Kernel, error) {
	k := ptxbuild.New(ptx.SM80).Kernel("square")
	k.Block(block)
	at := k.Index(k.Pointer("data"), k.GlobalID(ptxbuild.X), 4)
	x := k.Load(ptx.Global, ptx.F32, at)
	k.Store(ptx.Global, at, k.Mul(x, x))
	return k.Build()
}

// A slot holds one batch on its way there and back.
type slot struct {
	host []float32 // pinned
	data device.Buffer
	call device.Call
	back device.Event // nil while the slot is empty
}

func newSlot(gpu device.Device, program device.Program) (*slot, error) {
	pinned, err := gpu.AllocPinned(4 * batchSize)
	if err != nil {
		return nil, err
	}
	s := &slot{host: device.View[float32](pinned.Bytes())}
	if s.data, err = gpu.Alloc(4 * batchSize); err != nil {
		return nil, err
	}
	s.call, err = program.Bind(device.Launch{Grid: device.Dim3{X: batchSize / block}, Args: []device.Arg{s.data}})
	return s, err
}

// run has produce fill each batch, and gives consume the results in order. Closing the GPU releases what it made.
func run(ctx context.Context, gpu device.Device, batches int, produce, consume func(batch []float32)) error {
	kernel, err := square()
	if err != nil {
		return err
	}
	program, err := gpu.Load(kernel)
	if err != nil {
		return err
	}
	// One batch goes up, one is squared, and one comes down.
	slots := make([]*slot, 3)
	for i := range slots {
		if slots[i], err = newSlot(gpu, program); err != nil {
			return err
		}
	}
	up, compute, down := gpu.NewStream(), gpu.NewStream(), gpu.NewStream()
	for i := range batches + len(slots) {
		s := slots[i%len(slots)]
		if s.back != nil {
			// The host waits only for the slot that it needs next.
			if err := s.back.Sync(ctx); err != nil {
				return err
			}
			consume(s.host)
		}
		if s.back = nil; i >= batches {
			continue
		}
		produce(s.host)
		up.Upload(s.data, device.Bytes(s.host))
		compute.Wait(up.Record())
		compute.Enqueue(s.call)
		down.Wait(compute.Record())
		down.Download(device.Bytes(s.host), s.data)
		s.back = down.Record()
	}
	return nil
}

func main() {
	gpu, err := device.Open("")
	if err != nil {
		log.Fatal(err)
	}
	var count, sum float64
	err = run(context.Background(), gpu, 16, func(batch []float32) {
		for i := range batch {
			batch[i] = float32(i % 10)
		}
	}, func(squares []float32) {
		for _, x := range squares {
			count, sum = count+1, sum+float64(x)
		}
	})
	if err := errors.Join(err, gpu.Close()); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("the mean of %v squares is %.2f, on %v\n", count, sum/count, gpu.Info())
}
