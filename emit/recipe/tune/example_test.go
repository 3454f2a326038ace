package tune_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/tune"
	"github.com/gpuisa/gpuisa/tensor"
)

// Time two ways to do a job against one another, on inputs that are not in the cache.
func ExampleMethod_Time() {
	ctx, gpu := context.Background(), sim.Config{}.Open()
	src, err := tensor.Upload(gpu, tensor.Zeros(dtype.F32, 1024))
	if err != nil {
		log.Fatal(err)
	}
	dst, err := gpu.Alloc(src.Bytes())
	if err != nil {
		log.Fatal(err)
	}
	cold, err := tune.Rotate(ctx, gpu, src)
	if err != nil {
		log.Fatal(err)
	}
	inPieces := func(size int) tune.Side {
		return tune.Side{Name: fmt.Sprint("pieces of ", size), Cycle: cold.Len(), Enqueue: func(s device.Stream, run int) error {
			for at := 0; at < dst.Size; at += size {
				s.Copy(dst.Slice(at, size), cold.At(run)[0].Buffer.Slice(at, size))
			}
			return nil
		}}
	}
	times, err := tune.Quick.Time(ctx, gpu, inPieces(4096), inPieces(1024))
	fmt.Println(len(times), "times, over", cold.Len(), "copies;", err)
	// Output: 2 times, over 256 copies; <nil>
}
