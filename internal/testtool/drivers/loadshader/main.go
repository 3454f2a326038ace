// Loadshader loads a device.Kernel, given as JSON on standard input, on the first Vulkan device.
// It exists for drivers that run only in a process of their own, under another C library.
package main

import (
	"encoding/json"
	"log"
	"os"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/vulkan"
)

func main() {
	log.SetFlags(0)
	var kernel device.Kernel
	if err := json.NewDecoder(os.Stdin).Decode(&kernel); err != nil {
		log.Fatal(err)
	}
	d, err := vulkan.Open(vulkan.Options{})
	if err != nil {
		log.Fatal(err)
	}
	program, err := d.Load(kernel)
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("%d registers, and %d bytes of spills", program.Info().Registers, program.Info().SpillBytes)
}
