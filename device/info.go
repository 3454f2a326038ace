package device

import (
	"fmt"
	"slices"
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
	// FeatureSoftwareDPAS says that DPAS is done by this project's own OpenCL C.
	FeatureSoftwareDPAS Feature = "software-dpas"
)

// A MatrixShape is one product Result = A·B + C, where A is M×K, B is K×N, and C is M×N.
type MatrixShape struct {
	M, N, K         int
	A, B, C, Result Element
}

// String returns a text such as "16x16x16 f16*f16+f32->f32".
func (s MatrixShape) String() string {
	return fmt.Sprintf("%dx%dx%d %v*%v+%v->%v", s.M, s.N, s.K, s.A, s.B, s.C, s.Result)
}

// Element is the type of the numbers in a matrix or a tensor.
type Element uint8

// The element types. A tensor map moves 8-bit types of every kind as plain bytes.
const (
	Uint8 Element = iota + 1
	Int8
	Uint16
	Int16
	Uint32
	Int32
	Uint64
	Int64
	Float8E4M3
	Float8E5M2
	Float16
	BFloat16
	Float32
	Float64
	// Float32FTZ is f32 whose denormals a tensor map flushes to zero.
	Float32FTZ
	// TFloat32 is f32 that a tensor map rounds to tf32.
	TFloat32
	// TFloat32FTZ is TFloat32 with denormals flushed to zero.
	TFloat32FTZ
	// Packed4 is 4-bit values, two to a byte in both global and shared memory.
	Packed4
	// Packed4Padded is 4-bit values; in shared memory each 16 of them are padded to 16 bytes.
	Packed4Padded
	// Packed6Padded is 6-bit values; in shared memory each 16 of them are padded to 16 bytes.
	Packed6Padded
)

var elements = [...]struct {
	name string
	bits int
}{
	Uint8: {"u8", 8}, Int8: {"i8", 8}, Uint16: {"u16", 16}, Int16: {"i16", 16},
	Uint32: {"u32", 32}, Int32: {"i32", 32}, Uint64: {"u64", 64}, Int64: {"i64", 64},
	Float8E4M3: {"e4m3", 8}, Float8E5M2: {"e5m2", 8}, Float16: {"f16", 16}, BFloat16: {"bf16", 16},
	Float32: {"f32", 32}, Float64: {"f64", 64},
	Float32FTZ: {"f32.ftz", 32}, TFloat32: {"tf32", 32}, TFloat32FTZ: {"tf32.ftz", 32},
	Packed4: {"b4x16", 4}, Packed4Padded: {"b4x16_p64", 4}, Packed6Padded: {"b6x16_p32", 6},
}

// Bits returns the width of one element in global memory, or 0 if e is no element type.
func (e Element) Bits() int {
	if int(e) >= len(elements) {
		return 0
	}
	return elements[e].bits
}

// String returns a short name such as bf16.
func (e Element) String() string {
	if e.Bits() == 0 {
		return fmt.Sprintf("Element(%d)", uint8(e))
	}
	return elements[e].name
}
