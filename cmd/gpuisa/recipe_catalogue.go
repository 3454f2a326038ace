package main

import (
	"fmt"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
)

// An entry of the catalogue is a recipe for the targets that one kind of device runs.
// A recipe may have several entries. The first target and the first type are the defaults.
type entry struct {
	name    string
	targets []string
	types   []dtype.Type
	// devices are tried in order, unless the user names one.
	devices []string
	// One of these builds the kernel.
	gemm func(request) (*recipe.GEMM, error)
	copy func(request) (*recipe.Copy, error)
	// configs is set for a GEMM that the tuning flags apply to. Its first result is the config that is built.
	configs func(recipe.GEMMConfig) ([]recipe.GEMMConfig, error)
}

// A request is what the command line asks of a recipe. The target and the type are among its entry's.
type request struct {
	target string
	typ    dtype.Type
	// on is the device that will run the kernel, or the zero Info if none will.
	on device.Info
	// size is that of --bench, or else of --verify, or zero, for a recipe that tunes itself.
	size recipe.Size
	// spelling is that of --spelling, or empty.
	spelling string
	// tuning holds what --result, --tile, --stages and --cluster set.
	tuning recipe.GEMMConfig
}

type types = []dtype.Type

var (
	intelTargets = []string{layout.DG2.String(), layout.PVC.String()}
	copyTypes    = types{dtype.F32, dtype.I32, dtype.F16, dtype.BF16, dtype.I8, dtype.E4M3, dtype.E5M2}
	// The simulator comes first because it runs every target, and reports mistakes that a GPU lets pass.
	ptxDevices = []string{"sim", "cuda"}
)

var catalogue = []entry{
	{name: "block-copy", targets: intelTargets, types: copyTypes, devices: []string{"opencl"}, copy: intelBlockCopy},
	{name: "block-copy", targets: namesOf(recipe.BlockCopyTargets()), types: copyTypes, devices: ptxDevices, copy: blockCopy},
	{name: "dpas", targets: intelTargets, types: types{dtype.BF16, dtype.F16, dtype.I8}, devices: []string{"opencl"}, gemm: dpas},
	{name: "coop-matrix", targets: []string{"vulkan"}, types: types{dtype.E4M3, dtype.E5M2, dtype.F16, dtype.I8}, devices: []string{"vulkan"}, gemm: coopMatrix},
	ptxGEMM("mma", recipe.MMA, recipe.MMAConfigs, recipe.MMATargets(), dtype.BF16, dtype.F16),
	ptxGEMM("wgmma", recipe.WGMMA, recipe.WGMMAConfigs, recipe.WGMMATargets(), dtype.BF16, dtype.F16, dtype.E4M3, dtype.E5M2),
	ptxGEMM("tcgen05", recipe.Tcgen05, recipe.Tcgen05Configs, recipe.Tcgen05Targets(),
		dtype.BF16, dtype.F16, dtype.E4M3, dtype.E5M2, dtype.NVFP4, dtype.MXFP4),
}

func namesOf[T fmt.Stringer](values []T) (names []string) {
	for _, value := range values {
		names = append(names, value.String())
	}
	return names
}

func ptxGEMM(name string, build func(recipe.GEMMConfig) (*recipe.GEMM, error),
	configs func(recipe.GEMMConfig) ([]recipe.GEMMConfig, error), targets []ptx.Target, inputs ...dtype.Type,
) entry {
	return entry{
		name: name, targets: namesOf(targets), types: inputs, devices: ptxDevices, configs: configs,
		gemm: func(r request) (*recipe.GEMM, error) { return build(r.gemmConfig()) },
	}
}

func (r request) ptxTarget() ptx.Target {
	target, _ := ptx.ParseTarget(r.target) // The entry's names were made from targets.
	return target
}

func (r request) gemmConfig() recipe.GEMMConfig {
	c := r.tuning
	c.Target, c.Type, c.Size, c.Device = r.ptxTarget(), r.typ, r.size, r.on
	return c
}

func blockCopy(r request) (*recipe.Copy, error) {
	return recipe.BlockCopy(recipe.BlockCopyConfig{Target: r.ptxTarget(), Type: r.typ, Device: r.on})
}

// ownTarget returns the target that a device is, if it says.
func ownTarget(on device.Info) string {
	if on.Has(device.FeatureBlockIO) && on.SubgroupSize == layout.PVC.SubgroupSize() {
		return layout.PVC.String()
	}
	return on.Target
}

func (r request) intelGPU() layout.IntelGPU {
	if r.target == layout.PVC.String() {
		return layout.PVC
	}
	return layout.DG2
}

func intelBlockCopy(r request) (*recipe.Copy, error) {
	return recipe.IntelBlockCopy(recipe.IntelBlockCopyConfig{GPU: r.intelGPU(), Type: r.typ})
}

func dpas(r request) (*recipe.GEMM, error) {
	// Every driver for the hardware has the builtin, and only recent ones the opcode.
	builtin := r.spelling == "builtin" || r.spelling == "" && r.on.Has(device.FeatureDPAS)
	return recipe.DPAS(recipe.DPASConfig{GPU: r.intelGPU(), Type: r.typ, Builtin: builtin})
}

func coopMatrix(r request) (*recipe.GEMM, error) {
	return recipe.CoopMatrix(recipe.CoopMatrixConfig{Type: r.typ, Device: r.on})
}
