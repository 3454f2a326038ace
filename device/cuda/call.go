package cuda

import (
	"fmt"
	"runtime"
	"unsafe"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/driver"
	"github.com/gpuisa/gpuisa/device/internal/cu"
)

const (
	// maxAttributes are a cluster's shape, Dependent and Cooperative.
	maxAttributes  = 3
	pointerBytes   = int(unsafe.Sizeof(uintptr(0)))
	attributeWords = maxAttributes * int(unsafe.Sizeof(cu.CUlaunchAttribute{})) / pointerBytes
)

// A call is a launch as the driver takes it, but for its stream.
type call struct {
	program *program
	config  cu.CUlaunchConfig
	// memory is all that the driver reaches through pointers, so that one pin holds it:
	// the attributes, the address of each parameter, and then the parameters.
	memory []uintptr
}

func (p *program) newCall(grid device.Dim3) *call {
	block := p.info.Block
	// The last word keeps the addresses inside the memory even if there are none.
	c := &call{program: p, memory: make([]uintptr, attributeWords+len(p.offsets)+p.paramBytes/pointerBytes+1)}
	c.config = cu.CUlaunchConfig{
		GridDimX: uint32(grid.X), GridDimY: uint32(grid.Y), GridDimZ: uint32(grid.Z),
		BlockDimX: uint32(block.X), BlockDimY: uint32(block.Y), BlockDimZ: uint32(block.Z),
		SharedMemBytes: uint32(p.kernel.SharedBytes),
		Attrs:          (*cu.CUlaunchAttribute)(unsafe.Pointer(&c.memory[0])),
	}
	if p.kernel.Cluster != (device.Dim3{}) {
		cluster := p.kernel.Cluster.Filled()
		c.attribute(cu.CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, uint32(cluster.X), uint32(cluster.Y), uint32(cluster.Z))
	}
	return c
}

func (c *call) attribute(id int32, value ...uint32) {
	a := &unsafe.Slice(c.config.Attrs, maxAttributes)[c.config.NumAttrs]
	a.Id = id
	copy(a.Value[:], value)
	c.config.NumAttrs++
}

// addresses returns the start of the parameters' addresses.
func (c *call) addresses() *uintptr { return &c.memory[attributeWords] }

func (c *call) pin(pinner *runtime.Pinner) { pinner.Pin(&c.memory[0]) }

func (c *call) Kernel() string { return c.program.info.Name }

func (p *program) Bind(l device.Launch) (driver.Call, error) {
	c := p.newCall(l.Grid)
	if l.Dependent && p.gpu.hasDependent {
		c.attribute(cu.CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, 1)
	}
	if l.Cooperative {
		if !p.gpu.hasCooperative {
			return nil, fmt.Errorf("%w: %v has no cooperative launch", device.ErrUnsupported, p.gpu.info)
		}
		c.attribute(cu.CU_LAUNCH_ATTRIBUTE_COOPERATIVE, 1)
	}
	e := encoders.Get().(*encoder)
	e.gpu = p.gpu
	defer e.finish()
	values := unsafe.Slice((*byte)(unsafe.Pointer(&c.memory[attributeWords+len(p.offsets)])), p.paramBytes)
	for i, arg := range l.Args {
		value := values[p.offsets[i]:][:p.parameters[i].Size]
		if err := driver.Encode(value, arg, e); err != nil {
			return nil, fmt.Errorf("argument %d: %w", i+1, err)
		}
		c.memory[attributeWords+i] = addressOf(&value[0])
	}
	return c, nil
}
