// Package recipe has whole operations for any device: GEMMs, attention, copies, and those on rows, such as norms and softmax.
//
// [NewGEMM], [NewAttention], [NewRMSNorm] and the other New functions choose the kernels for a device, and queue them on a stream.
// [WGMMA] and its siblings build one kernel of one family, to launch yourself or to write to a file.
// The [Catalogue] lists them all, and can verify each against the host, and time it.
//
// The kernels are in a package for each hardware family, on the tiles of package parts or on a builder alone.
package recipe

import (
	"github.com/gpuisa/gpuisa/emit/recipe/check"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/emit/recipe/tune"
)

// The families need these types too, so they are declared below this package. Each one's own page has its fields.
type (
	// Size is the size of a GEMM or of a tile: A is M×K, B is N×K, and C and D are M×N.
	Size = contract.Size
	// Cluster is the shape of a cluster of blocks, in tiles.
	Cluster = parts.Cluster
	// GEMMConfig configures any GEMM. Each zero field gets a default.
	GEMMConfig = contract.GEMMConfig
	// Form says which operands a GEMM's kernel takes.
	Form = contract.Form
	// Product is one GEMM's operands, as views of a device's memory.
	Product = contract.Product
	// Problem is one GEMM's operands, as dense buffers.
	Problem = contract.Problem
	// Packer puts a matrix in the order that a kernel reads.
	Packer = contract.Packer
	// CopyConfig configures any copy. Each zero field gets a default.
	CopyConfig = contract.CopyConfig
	// Report is what Verify found in a kernel that passed.
	Report = check.Report
	// Rate is how fast a kernel ran.
	Rate = tune.Rate
)

// ErrWrong is wrapped by the error of a Verify whose kernel ran, but wrote the wrong thing.
var ErrWrong = check.ErrWrong
