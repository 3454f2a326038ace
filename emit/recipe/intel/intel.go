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

func offer(name string, types ...dtype.Type) contract.Offer {
	return contract.Offer{Name: name, Targets: choice.Names(layout.IntelGPUs()), Types: types, Devices: []string{"opencl"}}
}

// chooseGPU takes the GPU that was asked for, or else the one that a device is, or else DG2. Xe2 runs the kernels of PVC,
// so a device need not tell the two apart.
func chooseGPU(asked layout.IntelGPU, on device.Info) (layout.IntelGPU, error) {
	own := layout.DG2
	if on.Has(device.FeatureBlockIO) && on.SubgroupSize == layout.PVC.SubgroupSize() {
		own = layout.PVC
	}
	gpu := cmp.Or(asked, own)
	if !slices.Contains(layout.IntelGPUs(), gpu) {
		return gpu, fmt.Errorf("%v is not a GPU; choose DG2, PVC or Xe2", gpu)
	}
	return gpu, nil
}

// begin starts a kernel whose workgroups have so many subgroups, of the size that a GPU's DPAS takes.
// Whatever goes into the pointer of a block read or write must be the same in every lane of a subgroup.
func begin(b *spvbuild.Builder, gpu layout.IntelGPU, name string, subgroups int, params ...spirv.ID) (f *spvbuild.Function, finish func() (device.Kernel, error)) {
	f, threads := b.Kernel(name, params...), subgroups*gpu.SubgroupSize()
	f.Mode(spirv.ExecutionModeSubgroupSizeWith(uint32(gpu.SubgroupSize())))
	f.Mode(spirv.ExecutionModeLocalSizeWith(uint32(threads), 1, 1))
	return f, func() (device.Kernel, error) {
		f.Return()
		code, err := f.Finish()
		return device.Kernel{Code: code, Name: name, Block: device.Dim3{X: threads}}, err
	}
}

func globalPointer(b *spvbuild.Builder, to spirv.ID) spirv.ID {
	return b.Pointer(spirv.StorageClassCrossWorkgroup, to)
}
