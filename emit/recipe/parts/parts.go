// Package parts is the layer that tensor-core kernels are written on, ours and yours.
//
// Data is of three kinds. A [Global] or a [Strided] tensor lies in global memory, and makes its own launch arguments.
// A [Shared] tile knows its swizzle and descriptors. A tile of [Registers] knows which lane holds what.
// A [Team] multiplies tiles by mma or wgmma, and a [TensorTile] by tcgen05.
//
// Around them, [Roles] gives warps their jobs and registers, a [Pipeline] hands buffers from one to another,
// a [Schedule] deals tiles to persistent blocks, and an [Epilogue] writes results.
//
// Nothing waits or synchronises unless it says so, and any raw instruction mixes in. Each part writes its code into a
// [ptxbuild.Function], which also takes its errors; they name the caller's line. Blocks and clusters extend along x alone.
package parts

import (
	"fmt"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

func init() { ptx.HelperPackage() }

const (
	warpSize = nvidia.WarpSize
	// GroupWarps is the number of warps in a warpgroup.
	GroupWarps = 4
	// chunkBytes is the most that a lane moves at once, and what a swizzle keeps together.
	chunkBytes = 16
	// sliceBytes is how much of each row of A and B one instruction of any tensor core takes.
	sliceBytes = 32
)

// A Shape is the type and the size of a tile.
type Shape struct {
	Type          dtype.Type
	Rows, Columns int
}

// String returns a text such as "128x64 of bf16".
func (s Shape) String() string { return fmt.Sprintf("%dx%d of %v", s.Rows, s.Columns, s.Type) }

// Bytes returns the memory that the tile takes.
func (s Shape) Bytes() int { return s.Rows * s.rowBytes() }

// Transposed exchanges rows and columns.
func (s Shape) Transposed() Shape { return Shape{s.Type, s.Columns, s.Rows} }

func (s Shape) rowBytes() int { return s.Type.Bytes(s.Columns) }

// maxExtent is far beyond any tile that fits on a chip. It keeps a wild shape from taking long to refuse.
const maxExtent = 1 << 12

// divides reports whether the tile is made of whole pieces of so many rows and columns.
func (s Shape) divides(rows, columns int) bool {
	return s.Type.Valid() && min(s.Rows, s.Columns) > 0 && max(s.Rows, s.Columns) <= maxExtent && s.Rows%rows == 0 && s.Columns%columns == 0
}

// perBytes returns how many elements fill so many bytes.
func perBytes(t dtype.Type, bytes int) int { return max(8*bytes/max(t.Bits(), 1), 1) }

// Warp returns the number of the thread's warp in its block. It comes through a shuffle, from which ptxas
// learns that all lanes agree: what follows from it can then stay in the uniform registers that TMA
// and the tensor cores read. All 32 lanes must take part.
func Warp(k *ptxbuild.Function) ptx.Operand {
	return k.Shuffle(ptx.ShuffleIdx, k.Div(ptx.TidX, ptx.Imm(warpSize)), ptx.Imm(0))
}

// threadBits returns so many bits of the thread's number, from one up.
func threadBits(k *ptxbuild.Function, from, bits int) ptx.Operand {
	return k.Rem(k.Div(ptx.TidX, ptx.Imm(1<<from)), ptx.Imm(1<<bits))
}

// plus returns x + n, with no instruction if n is 0 or x a literal.
func plus(k *ptxbuild.Function, x ptx.Operand, n int) ptx.Operand {
	switch {
	case n == 0:
		return x
	case x.Kind() == ptx.IntOperand:
		return ptx.Imm(x.Value() + int64(n))
	}
	return k.Add(x, ptx.Imm(n))
}
