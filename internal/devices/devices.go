// Package devices chooses and opens the device of a command.
package devices

import (
	"strconv"
	"strings"

	"github.com/gpuisa/gpuisa/device"
	_ "github.com/gpuisa/gpuisa/device/all" // for device.Open
	"github.com/gpuisa/gpuisa/device/opencl"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/internal/ptxentry"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

// Names lists the devices, for help and completion.
var Names = []string{"sim", "cuda", "vulkan", "opencl"}

// Options are what a command may ask of whichever device it gets.
type Options struct {
	// SoftwareDPAS is as in package opencl.
	SoftwareDPAS bool
	// Sim configures the simulator.
	Sim sim.Config
}

// Open is device.Open with options.
func Open(name string, options Options) (device.Device, error) {
	kind, suffix, hasIndex := strings.Cut(name, ":")
	index, err := strconv.ParseUint(suffix, 10, 16)
	switch {
	case hasIndex && err != nil:
	case kind == "sim" && index == 0:
		return options.Sim.Open(), nil
	case kind == "opencl" && options.SoftwareDPAS:
		d, err := opencl.Open(opencl.Options{Index: int(index), SoftwareDPAS: true})
		if err != nil {
			return nil, err
		}
		return d, nil
	}
	return device.Open(name)
}

// Default returns the name of the device for a kernel when the user names none. SPIR-V goes to the
// API that its memory model belongs to. PTX goes to the simulator, which every machine has,
// and which runs every target and reports the mistakes that a GPU would let pass.
func Default(k device.Kernel) string {
	if ptxentry.IsCubin(k.Code) {
		return "cuda"
	}
	if k.Format() == device.PTX {
		return "sim"
	}
	// A module that cannot be decoded gets its error from Load.
	if m, err := spirv.Decode(k.Code); err == nil {
		for _, in := range spirv.All[*spirv.OpMemoryModel](m) {
			if in.MemoryModel == spirv.MemoryModelOpenCL {
				return "opencl"
			}
		}
	}
	return "vulkan"
}
