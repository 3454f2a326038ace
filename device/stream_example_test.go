package device_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/sim"
)

func scaleTwice(ctx context.Context, gpu device.Device, program device.Program, values []float32) error {
	stream := gpu.NewStream()
	defer func() { _ = stream.Close() }() // Sync has returned its error.
	data, err := stream.Alloc(4 * len(values))
	if err != nil {
		return err
	}
	defer stream.Free(data)
	call, err := program.Bind(device.Launch{Grid: device.Dim3{X: 1}, Args: []device.Arg{data, device.F32(2)}})
	if err != nil {
		return err
	}
	stream.Upload(data, device.Bytes(values))
	stream.Enqueue(call)
	stream.Enqueue(call)
	stream.Download(device.Bytes(values), data)
	return stream.Sync(ctx)
}

func loadScale(gpu device.Device) device.Program {
	program, err := gpu.Load(device.Kernel{Code: []byte(scalePTX), Block: device.Dim3{X: 3}})
	if err != nil {
		log.Fatal(err)
	}
	return program
}

func ExampleStream() {
	gpu, values := sim.Config{}.Open(), []float32{1, 2, 3}
	err := scaleTwice(context.Background(), gpu, loadScale(gpu), values)
	fmt.Println(values, errors.Join(err, gpu.Close()))
	// Output: [4 8 12] <nil>
}

func factorial(ctx context.Context, gpu device.Device, call device.Call, n int) error {
	step, err := gpu.Capture(func(s device.Stream) {
		s.Enqueue(call) // and all the other kernels of a step
	})
	if err != nil {
		return err
	}
	stream := gpu.NewStream()
	for i := 1; i <= n && err == nil; i++ {
		err = call.SetArg(1, device.F32(float32(i)))
		stream.Replay(step)
	}
	return errors.Join(err, stream.Sync(ctx), stream.Close(), step.Close())
}

func ExampleGraph() {
	gpu := sim.Config{}.Open()
	data, err := device.Upload(gpu, []float32{1, 2, 3})
	if err != nil {
		log.Fatal(err)
	}
	call, err := loadScale(gpu).Bind(device.Launch{Grid: device.Dim3{X: 1}, Args: []device.Arg{data, device.F32(1)}})
	if err != nil {
		log.Fatal(err)
	}
	if err := factorial(context.Background(), gpu, call, 4); err != nil {
		log.Fatal(err)
	}
	fmt.Println(device.Download[float32](data))
	// Output: [24 48 72] <nil>
}

// The simulator reports work that nothing orders.
func ExampleStream_race() {
	gpu := sim.Config{}.Open()
	data, err := gpu.Alloc(16)
	if err != nil {
		log.Fatal(err)
	}
	gpu.NewStream().Fill(data, 0)
	_, err = device.Download[float32](data)
	fmt.Println(err)
	// Output: stream race: a fill in stream 1 writes bytes 0 to 15 of an allocation of 16, which Buffer.Read reads; order them with Record and Wait, or with Sync
}
