package check

import (
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

// A guardedStream is the one that Run gives out on Vulkan, which knows the allocations of the outputs.
type guardedStream struct {
	device.Stream
	outputs []device.Buffer
}

// Exposed returns a launch as it should be queued on a stream from [Run]; for any other stream, unchanged.
//
// Our Vulkan device drops a shader's store past the end of its buffer, which would hide a fault that another runtime does not forgive.
// So there the outputs are bound together with their guards, unless the shader asks for a buffer's length.
func Exposed(s device.Stream, kernel *device.Kernel, launch device.Launch) device.Launch {
	guarded, ok := s.(guardedStream)
	if !ok || asksForLength(kernel.Code) {
		return launch
	}
	launch.Args = slices.Clone(launch.Args)
	for i, arg := range launch.Args {
		b, isBuffer := arg.(device.Buffer)
		if isBuffer && slices.Contains(guarded.outputs, b.Whole()) {
			b.Size = b.Whole().Size - b.Offset
			launch.Args[i] = b
		}
	}
	return launch
}

func asksForLength(code []byte) bool {
	module, err := spirv.Decode(code)
	return err != nil || slices.ContainsFunc(module.Instructions, func(in spirv.Instruction) bool { return in.Opcode() == spirv.OpcodeArrayLength })
}
