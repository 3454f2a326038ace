package device

import (
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/dtype"
)

// Info is what a device is and what it advertises. A field that does not apply is zero.
type Info struct {
	// Driver is sim, cuda, vulkan or opencl.
	Driver string
	// Name is the device's own name, such as "NVIDIA H100 80GB HBM3".
	Name string
	// Format is the kind of code that the device loads.
	Format Format
	// Target is the fullest PTX target of the device, such as sm_90a.
	// It is empty for a device that runs every target.
	Target string
	// Multiprocessors counts SMs or compute units. A persistent kernel launches this many blocks.
	Multiprocessors int
	// SharedBytes is the most shared (workgroup) memory that one block can have.
	SharedBytes int
	// BlockThreads is the most threads that one block can have.
	BlockThreads int
	// SubgroupSize is the number of threads in a warp or subgroup, unless a kernel asks otherwise.
	SubgroupSize int
	// SubgroupSizes lists the sizes that a kernel can ask for.
	SubgroupSizes []int
	// Features lists what the device has of the optional features.
	Features []Feature
	// MatrixShapes lists the cooperative-matrix products that one subgroup can compute.
	MatrixShapes []MatrixShape
}

// String names the driver and the device, for a command to say where it ran.
func (i Info) String() string { return fmt.Sprintf("%s (%s)", i.Driver, i.Name) }

// Has reports whether the device has a feature.
func (i Info) Has(f Feature) bool { return slices.Contains(i.Features, f) }

// A Feature is something optional by which a kernel's author may choose between spellings.
type Feature string

// The features.
const (
	// FeatureFloat16 is arithmetic on f16 in SPIR-V.
	FeatureFloat16 Feature = "float16"
	// FeatureBFloat16 is the bf16 type in SPIR-V.
	FeatureBFloat16 Feature = "bfloat16"
	// FeatureFloat8 is the e4m3 and e5m2 types in SPIR-V.
	FeatureFloat8 Feature = "float8"
	// FeatureCooperativeMatrix is SPV_KHR_cooperative_matrix, in the shapes of Info.MatrixShapes.
	FeatureCooperativeMatrix Feature = "cooperative-matrix"
	// FeatureBlockIO is Intel's subgroup block reads and writes.
	FeatureBlockIO Feature = "subgroup-block-io"
	// FeatureDPAS is Intel's matrix multiply-add, in hardware.
	FeatureDPAS Feature = "dpas"
	// FeatureBlock2D is SPV_INTEL_2d_block_io, and FeatureBlockRead2D the OpenCL builtins that came before it, in hardware.
	FeatureBlock2D     Feature = "subgroup-2d-block-io"
	FeatureBlockRead2D Feature = "subgroup-extended-block-read"
	// FeatureSoftwareDPAS says that DPAS and 2D blocks are done by this project's own OpenCL C.
	FeatureSoftwareDPAS Feature = "software-dpas"
)

// A MatrixShape is one product Result = A·B + C, where A is M×K, B is K×N, and C is M×N.
type MatrixShape struct {
	M, N, K         int
	A, B, C, Result dtype.Type
}

// String returns a text such as "16x16x16 f16*f16+f32->f32".
func (s MatrixShape) String() string {
	return fmt.Sprintf("%dx%dx%d %v*%v+%v->%v", s.M, s.N, s.K, s.A, s.B, s.C, s.Result)
}
