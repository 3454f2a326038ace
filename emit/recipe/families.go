package recipe

import (
	"cmp"
	"slices"
	"time"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/ampere"
	"github.com/gpuisa/gpuisa/emit/recipe/blackwell"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/coopmatrix"
	"github.com/gpuisa/gpuisa/emit/recipe/hopper"
	"github.com/gpuisa/gpuisa/emit/recipe/intel"
	"github.com/gpuisa/gpuisa/emit/recipe/tune"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
)

// The families share their configs, under these names too.
type (
	// DPASConfig configures DPAS. The zero value multiplies bf16 on DG2.
	DPASConfig = GEMMConfig
	// CoopMatrixConfig configures CoopMatrix. The zero value multiplies e4m3 natively, at 16x16x16 in subgroups of 32.
	CoopMatrixConfig = GEMMConfig
	// BlockCopyConfig configures BlockCopy. The zero value copies f32 on sm_80.
	BlockCopyConfig = CopyConfig
	// IntelBlockCopyConfig configures IntelBlockCopy. The zero value copies f32 on DG2.
	IntelBlockCopyConfig = CopyConfig
)

func asGEMM(g *contract.GEMM, err error) (*GEMM, error) { return (*GEMM)(g), err }
func asCopy(c *contract.Copy, err error) (*Copy, error) { return (*Copy)(c), err }

// MMA returns a GEMM for the warp-level tensor cores of sm_80 and later: see [ampere.GEMM].
func MMA(c GEMMConfig) (*GEMM, error) { return asGEMM(ampere.GEMM().Build(c)) }

// WGMMA returns a GEMM for sm_90a: see [hopper.GEMM].
func WGMMA(c GEMMConfig) (*GEMM, error) { return asGEMM(hopper.GEMM().Build(c)) }

// Tcgen05 returns a GEMM for sm_100a and its kin: see [blackwell.GEMM].
func Tcgen05(c GEMMConfig) (*GEMM, error) { return asGEMM(blackwell.GEMM().Build(c)) }

// DPAS returns an OpenCL GEMM for Intel's matrix engine: see [intel.GEMM].
func DPAS(c DPASConfig) (*GEMM, error) { return asGEMM(intel.GEMM().Build(c)) }

// CoopMatrix returns a Vulkan GEMM on SPV_KHR_cooperative_matrix: see [coopmatrix.GEMM].
func CoopMatrix(c CoopMatrixConfig) (*GEMM, error) { return asGEMM(coopmatrix.GEMM().Build(c)) }

// BlockCopy returns a PTX kernel that copies through shared memory: see [ampere.Copy] and, from sm_90, [hopper.Copy].
func BlockCopy(c BlockCopyConfig) (*Copy, error) { return asCopy(blockCopy(c).Build(c)) }

// IntelBlockCopy returns an OpenCL kernel that copies with block messages: see [intel.Copy].
func IntelBlockCopy(c IntelBlockCopyConfig) (*Copy, error) { return asCopy(intel.Copy().Build(c)) }

func blockCopy(c CopyConfig) contract.CopyFamily {
	if own, _ := ptx.ParseTarget(c.Device.Target); cmp.Or(c.Target, own).Has(ptx.SM90) {
		return hopper.Copy()
	}
	return ampere.Copy()
}

// MMAConfigs returns the complete configs that are worth timing and keep what c sets. The first is the default.
func MMAConfigs(c GEMMConfig) ([]GEMMConfig, error) { return ampere.GEMM().Configs(c) }

// WGMMAConfigs is like MMAConfigs.
func WGMMAConfigs(c GEMMConfig) ([]GEMMConfig, error) { return hopper.GEMM().Configs(c) }

// Tcgen05Configs is like MMAConfigs.
func Tcgen05Configs(c GEMMConfig) ([]GEMMConfig, error) { return blackwell.GEMM().Configs(c) }

// BlockCopyConfigs is like MMAConfigs.
func BlockCopyConfigs(c BlockCopyConfig) ([]BlockCopyConfig, error) { return blockCopy(c).Configs(c) }

// MMATargets returns the targets of MMA.
func MMATargets() []ptx.Target { return ptxTargets(ampere.GEMM().Offer) }

// WGMMATargets returns the targets of WGMMA.
func WGMMATargets() []ptx.Target { return ptxTargets(hopper.GEMM().Offer) }

// Tcgen05Targets returns the targets of Tcgen05.
func Tcgen05Targets() []ptx.Target { return ptxTargets(blackwell.GEMM().Offer) }

// BlockCopyTargets returns the targets of BlockCopy.
func BlockCopyTargets() []ptx.Target {
	return append(ptxTargets(ampere.Copy().Offer), ptxTargets(hopper.Copy().Offer)...)
}

func ptxTargets(o contract.Offer) []ptx.Target {
	return slices.DeleteFunc(ptx.Targets(), func(t ptx.Target) bool { return !slices.Contains(o.Targets, t.String()) })
}

// DPASTile returns the largest product that one DPAS computes: see [intel.Instruction].
func DPASTile(gpu layout.IntelGPU, t dtype.Type) Size { return intel.Instruction(gpu, t) }

// TileScales is the Packer for the order of scale factors that tcgen05, cuBLASLt and CUTLASS read.
func TileScales(scales []byte, rows, blocks int) []byte {
	return contract.TileScales(scales, rows, blocks)
}

// Measure is [tune.Measure].
func Measure(mean func(runs int) (time.Duration, error)) (time.Duration, error) {
	return tune.Measure(mean)
}
