// Package devices opens a device by the name that a user gives a command.
package devices

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/cuda"
	"github.com/gpuisa/gpuisa/device/opencl"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/device/vulkan"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

// Names lists the devices, for help and completion.
var Names = []string{"sim", "cuda", "vulkan", "opencl"}

// ErrName is wrapped by the error for a name that is no device's, which is wrong usage.
var ErrName = errors.New("no such device")

// Options are what a command may ask of whichever device it gets.
type Options struct {
	// SoftwareDPAS is as in package opencl.
	SoftwareDPAS bool
	// Output receives what a simulated kernel prints. The default is standard output.
	Output io.Writer
	// Ignore and Seed are as in package sim.
	Ignore []sim.Fault
	Seed   uint64
}

// Open opens one of Names. A driver's name may end in the index of a GPU, as in cuda:1.
func Open(name string, options Options) (device.Device, error) {
	driver, suffix, hasIndex := strings.Cut(name, ":")
	index, err := strconv.ParseUint(suffix, 10, 16)
	switch {
	case hasIndex && err != nil:
	case name == "sim":
		return sim.Config{Output: options.Output, Ignore: options.Ignore, Seed: options.Seed}.Open(), nil
	case driver == "cuda":
		return orNil(cuda.Open(cuda.Options{Index: int(index)}))
	case driver == "vulkan":
		return orNil(vulkan.Open(vulkan.Options{Index: int(index)}))
	case driver == "opencl":
		return orNil(opencl.Open(opencl.Options{Index: int(index), SoftwareDPAS: options.SoftwareDPAS}))
	}
	return nil, fmt.Errorf("%w: %q; choose one of %s, or a second GPU as in cuda:1", ErrName, name, strings.Join(Names, ", "))
}

// orNil keeps a nil pointer from becoming an interface that is not nil.
func orNil[D device.Device](d D, err error) (device.Device, error) {
	if err != nil {
		return nil, err
	}
	return d, nil
}

// Default returns the name of the device for a kernel when the user names none. SPIR-V goes to the
// API that its memory model belongs to. PTX goes to the simulator, which every machine has,
// and which runs every target and reports the mistakes that a GPU would let pass.
func Default(k device.Kernel) string {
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
