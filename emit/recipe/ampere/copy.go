package ampere

import (
	"slices"

	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/ptxcopy"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/sm"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// Copy returns the family of block copies on cp.async, for the targets before sm_90.
func Copy() contract.CopyFamily {
	return ptxcopy.Family(slices.DeleteFunc(sm.TargetsWith(ptx.SM80), func(t ptx.Target) bool { return t.Has(ptx.SM90) }), 0, copyByThread)
}

// copyByThread has each thread load ahead with cp.async. A thread reads back only what it loaded itself, so it needs no barrier.
func copyByThread(k *ptxcopy.Kernel) {
	k.Block(ptxcopy.Threads)
	first, stride := k.Turns()
	first = k.Add(first, ptx.TidX)
	mine := k.Index(k.Buffers, ptx.TidX, sm.ChunkBytes)
	// eachUnit visits the thread's units of a chunk, in the ring's next stage.
	eachUnit := func(ring parts.Ring, unit, buffer ptx.Operand, body func(shared, global ptx.Operand)) {
		shared, global := k.Index(mine, ring.Index, k.Chunk), k.Index(buffer, unit, sm.ChunkBytes)
		for i := 0; i < k.Chunk/sm.ChunkBytes; i += ptxcopy.Threads {
			k.Guarded(k.Compare(ptx.CmpLT, k.Add(unit, ptx.Imm(i)), k.Units), func() {
				body(shared.Offset(int64(i*sm.ChunkBytes)), global.Offset(int64(i*sm.ChunkBytes)))
			})
		}
		ring.Advance()
	}
	loading, storing, ahead := parts.NewRing(k.Function, k.Stages), parts.NewRing(k.Function, k.Stages), k.Var(ptx.U32, first)
	load := func() {
		eachUnit(loading, ahead, k.Src, func(shared, global ptx.Operand) { k.CopyAsync(shared, global, sm.ChunkBytes, ptx.Operand{}) })
		// A group past the end is empty, and keeps the count of groups in step.
		k.CommitCopies()
		k.Assign(ahead, k.Add(ahead, stride))
	}
	for range k.Stages - 1 {
		load()
	}
	k.For(first, k.Units, stride, func(unit ptx.Operand) {
		load()
		k.WaitCopies(k.Stages - 1)
		eachUnit(storing, unit, k.Dst, func(shared, global ptx.Operand) {
			k.Store(ptx.Global, global, k.LoadVector(ptx.Shared, ptx.B32, 4, shared)...)
		})
	}, ptxbuild.NoUnroll())
}
