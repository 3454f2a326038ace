package hopper

import (
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/ptxcopy"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/sm"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// Copy returns the family of block copies for sm_90 and later, on bulk copies and mbarriers.
func Copy() contract.CopyFamily {
	return ptxcopy.Family(sm.TargetsWith(ptx.SM90), parts.StageBytes, copyInBulk)
}

// copyInBulk has one thread load chunks and another store them. No byte passes through a register.
func copyInBulk(k *ptxcopy.Kernel) {
	pipeline := parts.NewPipeline(k.Function, parts.PipelineConfig{Stages: k.Stages})
	parts.Start(k.Function, 1)
	first, stride := k.Turns()
	eachChunk := func(cursor *parts.Cursor, body func(stage parts.Stage, buffer, unit, bytes ptx.Operand)) {
		k.For(first, k.Units, stride, func(unit ptx.Operand) {
			bytes := k.Mul(k.Min(k.Sub(k.Units, unit), ptx.Imm(k.Chunk/sm.ChunkBytes)), ptx.Imm(sm.ChunkBytes))
			stage := cursor.Next()
			body(stage, k.Index(k.Buffers, stage.Index, k.Chunk), unit, bytes)
		}, ptxbuild.NoUnroll())
	}
	load := func(ptx.Operand) {
		eachChunk(pipeline.Producer(), func(stage parts.Stage, buffer, unit, bytes ptx.Operand) {
			k.MbarrierExpect(stage.Full, bytes)
			ptx.CpAsyncBulk{
				DstSpace: ptx.SharedCluster, SrcSpace: ptx.Global, Completion: ptx.CompletionMbarrier,
				Dst: buffer, Src: k.Index(k.Src, unit, sm.ChunkBytes), Size: bytes, Mbar: stage.Full,
			}.Emit(k)
		})
	}
	store := func(ptx.Operand) {
		previous := k.Var(ptx.U32, ptx.Imm(0))
		eachChunk(pipeline.Consumer(), func(stage parts.Stage, buffer, unit, bytes ptx.Operand) {
			// Both copies are in the async proxy, so the mbarrier orders them with no fence.
			ptx.CpAsyncBulk{
				DstSpace: ptx.Global, SrcSpace: ptx.SharedCTA, Completion: ptx.CompletionBulkGroup,
				Dst: k.Index(k.Dst, unit, sm.ChunkBytes), Src: buffer, Size: bytes,
			}.Emit(k)
			ptx.CpAsyncBulkCommitGroup{}.Emit(k)
			// The stage before is free once it has been read, long before its bytes reach memory.
			ptx.CpAsyncBulkWaitGroup{Read: true, N: ptx.Imm(1)}.Emit(k)
			k.Guarded(k.Compare(ptx.CmpNE, unit, first), func() { k.MbarrierArrive(previous) })
			k.Assign(previous, stage.Empty)
		})
		ptx.CpAsyncBulkWaitGroup{Read: true, N: ptx.Imm(0)}.Emit(k)
	}
	parts.Roles(k.Function, 1, parts.Role{Warps: 1, OneThread: true, Run: load}, parts.Role{Warps: 1, OneThread: true, Run: store})
}
