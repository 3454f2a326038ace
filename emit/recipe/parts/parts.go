// Package parts has what the PTX recipes share, for kernels of your own: a [Pipeline] of mbarriers
// between warps, a [Schedule] that deals tiles to persistent blocks, and an [Epilogue] that
// writes accumulators to global memory.
//
// Each writes its code into a [ptxbuild.Function], which also takes its errors; they name the caller's line.
// They are for kernels whose blocks, clusters and grid extend along x alone.
package parts

import (
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

func init() { ptx.HelperPackage() }

const warpSize = 32

// Warp returns the number of the thread's warp in its block. It comes through a shuffle, from which ptxas
// learns that all lanes agree: what follows from it can then stay in the uniform registers that TMA
// and the tensor cores read. All 32 lanes must take part.
func Warp(k *ptxbuild.Function) ptx.Operand {
	return k.Shuffle(ptx.ShuffleIdx, k.Div(ptx.TidX, ptx.Imm(warpSize)), ptx.Imm(0))
}

func ceilDiv(n, d int) int { return (n + d - 1) / d }
