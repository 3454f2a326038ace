package opencl_test

import (
	"fmt"
	"log"

	"github.com/gpuisa/gpuisa/device/opencl"
)

// With the software DPAS, a driver for CPUs such as pocl can test a kernel that was written for Intel's matrix engine.
func ExampleOpen() {
	d, err := opencl.Open(opencl.Options{SoftwareDPAS: true})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = d.Close() }()
	fmt.Println(d.Info().Name, "has", d.Info().Features)
}
