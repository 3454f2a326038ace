// Saxpy writes one kernel, and runs it on the best device that the machine has: on the simulator if it has no GPU.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/gpuisa/gpuisa/device"
	_ "github.com/gpuisa/gpuisa/device/all"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/kernel"
)

func main() {
	gpu, err := device.Open("")
	if err != nil {
		log.Fatal(err)
	}
	y, err := run(context.Background(), gpu)
	if err := errors.Join(err, gpu.Close()); err != nil {
		log.Fatal(err)
	}
	fmt.Println(y, "on", gpu.Info())
}

// write returns y = a·x + y, as PTX, as a Vulkan shader or as an OpenCL kernel.
func write(gpu device.Device) (*kernel.Built, error) {
	k := kernel.New(gpu.Info(), "saxpy")
	y, a, x := k.Buffer("y", dtype.F32), k.Param("a", dtype.F32), k.Buffer("x", dtype.F32)
	k.Each(func(i kernel.Value) {
		y.Store(i, x.Load(i).Mul(a).Add(y.Load(i)))
	})
	return k.Build()
}

// run leaves its buffers to the device's Close.
func run(ctx context.Context, gpu device.Device) ([]float32, error) {
	saxpy, buildErr := write(gpu)
	x, xErr := device.Upload(gpu, []float32{1, 2, 3, 4})
	y, yErr := device.Upload(gpu, []float32{10, 20, 30, 40})
	if err := errors.Join(buildErr, xErr, yErr); err != nil {
		return nil, err
	}
	err := saxpy.Run(ctx, gpu, 4, y, device.F32(2), x)
	if err != nil {
		return nil, err
	}
	return device.Download[float32](y)
}
