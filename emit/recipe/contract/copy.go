package contract

import (
	"fmt"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
)

// A CopyFamily writes copies.
type CopyFamily = Family[CopyConfig, Copy]

// CopyConfig configures any block copy. Each zero field gets a default.
type CopyConfig struct {
	// Target, GPU and Device are as in a GEMMConfig.
	Target ptx.Target
	GPU    layout.IntelGPU
	Device device.Info
	// Type is what a count counts: any type of whole bytes, by default F32.
	Type dtype.Type
	// Chunk is the number of bytes that a block moves at a time. For PTX it is a multiple of 4096, and by default 8192.
	// Intel's is fixed by the GPU.
	Chunk int
	// Stages is the number of chunks that a block has on their way, by default 4: 2 to 16 for PTX, and 1 to 8 for Intel.
	Stages int
}

// String returns a text such as "chunks of 8192 bytes, 4 stages".
func (c CopyConfig) String() string {
	return fmt.Sprintf("chunks of %d bytes, %d stages", c.Chunk, c.Stages)
}

// CopyTypes lists the types that the catalogue offers for a copy.
func CopyTypes() []dtype.Type {
	return []dtype.Type{dtype.F32, dtype.I32, dtype.F16, dtype.BF16, dtype.I8, dtype.E4M3, dtype.E5M2}
}

// ValidateType refuses a type whose elements are not whole bytes.
func (c CopyConfig) ValidateType() error {
	if c.Type.Bits() < 8 {
		return fmt.Errorf("a block copy cannot count in %v; choose a type of whole bytes", c.Type)
	}
	return nil
}

// A Copy is a kernel that copies any number of elements, with what it takes to launch it.
type Copy struct {
	Kernel device.Kernel
	// ElementBytes is the size of what a count counts.
	ElementBytes int
	// Align is what the hardware needs each buffer's offset to be a multiple of. A 0 allows any whole element.
	Align int
	// Reason ends the error for a buffer that breaks Align.
	Reason string
	// Plan gives the grid and the arguments for buffers that keep the rules above. The count may be 0.
	Plan func(dst, src device.Buffer, count int, on device.Info) (device.Launch, error)
}
