// Package intel has the OpenCL kernels for DPAS and subgroup block messages, written to be read as lessons in them.
package intel

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/choice"
	"github.com/gpuisa/gpuisa/emit/spvbuild"
	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/layout"
)

// intelSubgroups is the number of subgroups in a workgroup.
const intelSubgroups = 4

// An intelKernel is an OpenCL kernel whose subgroups have the size that a GPU's DPAS takes.
type intelKernel struct {
	*spvbuild.Function
	name  string
	lanes int
	// lane is the invocation's place in its subgroup, and subgroup the subgroup's place in the whole grid. Both are u32.
	lane, subgroup spirv.ID
}

func offer(name string, types ...dtype.Type) contract.Offer {
	return contract.Offer{Name: name, Targets: choice.Names(layout.IntelGPUs()), Types: types, Devices: []string{"opencl"}}
}

// chooseGPU takes the GPU that was asked for, or else the one that a device is, or else DG2.
func chooseGPU(asked layout.IntelGPU, on device.Info) (layout.IntelGPU, error) {
	own := layout.DG2
	if on.Has(device.FeatureBlockIO) && on.SubgroupSize == layout.PVC.SubgroupSize() {
		own = layout.PVC
	}
	gpu := cmp.Or(asked, own)
	if !slices.Contains(layout.IntelGPUs(), gpu) {
		return gpu, fmt.Errorf("%v is not a GPU; choose DG2 or PVC", gpu)
	}
	return gpu, nil
}

func beginIntelKernel(b *spvbuild.Builder, gpu layout.IntelGPU, name string, params ...spirv.ID) intelKernel {
	k := intelKernel{Function: b.Kernel(name, params...), name: name, lanes: gpu.SubgroupSize()}
	k.Mode(spirv.ExecutionModeSubgroupSizeWith(uint32(k.lanes)))
	k.Mode(spirv.ExecutionModeLocalSizeWith(uint32(intelSubgroups*k.lanes), 1, 1))
	k.lane = k.Builtin(spirv.BuiltInSubgroupLocalInvocationId)
	// Made only of what is the same in every lane, so that the pointers of block reads and writes are too.
	workgroup := k.Convert(k.Uint(32), k.Extract(k.Builtin(spirv.BuiltInWorkgroupId), 0))
	k.subgroup = k.Add(k.Mul(workgroup, k.n(intelSubgroups)), k.Builtin(spirv.BuiltInSubgroupId))
	return k
}

// n returns a u32 constant.
func (k intelKernel) n(v int) spirv.ID { return k.U32(uint32(v)) }

// row returns a pointer to a row of a matrix. The product may not fit 32 bits.
func (k intelKernel) row(matrix, row, width spirv.ID) spirv.ID {
	return k.Element(matrix, k.Mul(k.Convert(k.Uint(64), row), k.Convert(k.Uint(64), width)))
}

func (k intelKernel) finish() (device.Kernel, error) {
	k.Return()
	code, err := k.Finish()
	return device.Kernel{Code: code, Name: k.name, Block: device.Dim3{X: intelSubgroups * k.lanes}}, err
}

func intelGrid(subgroups int) device.Dim3 {
	return device.Dim3{X: max(choice.CeilDiv(subgroups, intelSubgroups), 1)}
}

func globalPointer(b *spvbuild.Builder, to spirv.ID) spirv.ID {
	return b.Pointer(spirv.StorageClassCrossWorkgroup, to)
}
