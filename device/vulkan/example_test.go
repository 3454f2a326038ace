package vulkan_test

import (
	"fmt"
	"log"

	"github.com/gpuisa/gpuisa/device/vulkan"
)

func ExampleOpen() {
	gpu, err := vulkan.Open(vulkan.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = gpu.Close() }()
	for _, shape := range gpu.Info().MatrixShapes {
		fmt.Println("cooperative matrices of", shape)
	}
}
