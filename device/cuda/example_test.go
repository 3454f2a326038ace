package cuda_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/cuda"
)

func ExampleOpen() {
	gpu, err := cuda.Open(cuda.Options{})
	if errors.Is(err, device.ErrUnavailable) {
		fmt.Println("no GPU:", err)
		return
	} else if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = gpu.Close() }()
	fmt.Println(gpu.Info().Name, "runs PTX for", gpu.Info().Target)
}
