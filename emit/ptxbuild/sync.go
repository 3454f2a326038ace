package ptxbuild

import (
	"fmt"

	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// SyncBlock waits for all threads of the block, and orders their accesses to memory.
func (f *Function) SyncBlock() { ptx.Bar{Action: ptx.ActionSync, Barrier: ptx.Imm(0)}.Emit(f.s) }

// SyncThreads is like [Function.SyncBlock] for some warps of the block: so many threads meet at a barrier numbered from 1 to 15.
func (f *Function) SyncThreads(barrier ptx.Operand, threads int) {
	f.namedBarrier(ptx.ActionSync, barrier, threads)
}

// ArriveThreads counts the warp among those of a [Function.SyncThreads], and goes on without waiting for the others.
func (f *Function) ArriveThreads(barrier ptx.Operand, threads int) {
	f.namedBarrier(ptx.ActionArrive, barrier, threads)
}

func (f *Function) namedBarrier(action ptx.Action, barrier ptx.Operand, threads int) {
	if threads < 1 || threads > nvidia.BlockThreads || threads%warpSize != 0 {
		f.fail(fmt.Sprintf("%d threads meet at a barrier; want whole warps of %d, up to %d", threads, warpSize, nvidia.BlockThreads))
	}
	ptx.Bar{Action: action, Barrier: f.as(ptx.U32, barrier), Threads: ptx.Imm(threads)}.Emit(f.s)
}

// SyncCluster waits for all threads of the cluster, and orders their accesses to memory.
func (f *Function) SyncCluster() {
	ptx.BarrierCluster{Action: ptx.ActionArrive}.Emit(f.s)
	ptx.BarrierCluster{Action: ptx.ActionWait}.Emit(f.s)
}

// Peer returns the address, in the space [ptx.SharedCluster], of the same shared memory in another block of the cluster.
func (f *Function) Peer(address, rank ptx.Operand) ptx.Operand {
	f.requireSpace("Peer: the operand", address, ptx.SharedCluster)
	d := f.result(ptx.U32)
	ptx.Mapa{Space: ptx.SharedCluster, Type: ptx.U32, D: d, A: f.as(ptx.U32, address), B: f.as(ptx.U32, rank)}.Emit(f.s)
	return f.pointing(d, kindOf(ptx.SharedCluster))
}

// StorePeer starts to write 32- or 64-bit values to shared memory in another block of the cluster (st.async), and counts their bytes
// toward an mbarrier there: see [Function.MbarrierExpect]. Both addresses are this block's own for the same places.
func (f *Function) StorePeer(address, mbarrier, rank ptx.Operand, values ...ptx.Operand) {
	t := f.commonType(values...)
	x := ptx.StAsync{Space: ptx.SharedCluster, Completion: ptx.CompletionMbarrier, Type: memoryType(t), A: f.Peer(address, rank), Mbar: f.Peer(mbarrier, rank)}
	if len(values) == 1 {
		x.B = f.as(t, values[0])
	} else {
		x.Vec, x.BVec = f.vec(len(values)), f.allAs(t, values)
	}
	x.Emit(f.s)
}

// AdmitNext lets the stream's next kernel start, if its launch is [device.Launch.Dependent], once every block has come here or ended.
// Before sm_90, where kernels do not overlap, it does nothing.
func (f *Function) AdmitNext() { f.gridDependency(ptx.ActionLaunchDependents) }

// AwaitPrevious waits until the kernel before has ended, and its writes can be seen. A kernel whose launch is
// Dependent must come here before it touches memory that the other uses. Before sm_90 it does nothing.
func (f *Function) AwaitPrevious() { f.gridDependency(ptx.ActionWait) }

func (f *Function) gridDependency(action ptx.Action) {
	if f.Target().Has(ptx.SM90) {
		ptx.Griddepcontrol{Action: action}.Emit(f.s)
	}
}

// Fence orders this thread's accesses before it and after it, as seen by the threads in a scope.
func (f *Function) Fence(scope ptx.Scope) { ptx.Fence{Sem: ptx.SemAcqRel, Scope: scope}.Emit(f.s) }

// FenceAsync lets bulk copies and tensor cores see what this thread has written to shared memory.
func (f *Function) FenceAsync() {
	ptx.Fence{Proxy: true, ProxyKind: ptx.ProxyAsync, Space: ptx.SharedCTA}.Emit(f.s)
}

// FenceMbarrierInit lets the cluster, and bulk copies, see the mbarriers that this thread has initialised, once the threads have met.
func (f *Function) FenceMbarrierInit() {
	ptx.Fence{Restrict: ptx.RestrictMbarrierInit, Sem: ptx.SemRelease, Scope: ptx.ScopeCluster}.Emit(f.s)
}

const maxMbarrierCount = 1<<20 - 1

// MbarrierInit makes 8 aligned bytes of shared memory an mbarrier, each of whose phases ends after so many arrivals.
func (f *Function) MbarrierInit(mbarrier ptx.Operand, arrivals int) {
	f.requireWithin("the count of arrivals", ptx.Imm(arrivals), 1, maxMbarrierCount)
	ptx.MbarrierInit{Space: ptx.Shared, Mbar: mbarrier, Count: ptx.Imm(arrivals)}.Emit(f.s)
}

// MbarrierArrive counts one arrival at an mbarrier of this block.
func (f *Function) MbarrierArrive(mbarrier ptx.Operand) {
	ptx.MbarrierArrive{Space: ptx.Shared, State: f.result(ptx.B64), Mbar: mbarrier}.Emit(f.s)
}

// MbarrierArrivePeer counts one arrival at the same mbarrier in another block of the cluster.
func (f *Function) MbarrierArrivePeer(mbarrier, rank ptx.Operand) {
	ptx.MbarrierArrive{Space: ptx.SharedCluster, State: ptx.Blank, Mbar: f.Peer(mbarrier, rank)}.Emit(f.s)
}

// MbarrierExpect counts one arrival, and keeps the phase open until bulk copies have delivered so many more bytes.
func (f *Function) MbarrierExpect(mbarrier, bytes ptx.Operand) {
	f.requireWithin("the count of bytes", bytes, 0, maxMbarrierCount)
	ptx.MbarrierArrive{ExpectTx: true, Space: ptx.Shared, State: ptx.Blank, Mbar: mbarrier, TxCount: f.as(ptx.U32, bytes)}.Emit(f.s)
}

// MbarrierWait waits until the mbarrier's phase of the given parity has ended. Its first phase has parity 0.
func (f *Function) MbarrierWait(mbarrier, parity ptx.Operand) {
	f.requireWithin("the parity", parity, 0, 1)
	parity = f.as(ptx.U32, parity)
	done, retry := f.result(ptx.Pred), f.ownLabel()
	f.s.Place(retry)
	if !f.s.Try(func() {
		ptx.MbarrierTryWait{Parity: true, Space: ptx.Shared, Done: done, Mbar: mbarrier, Phase: parity}.Emit(f.s)
	}) {
		ptx.MbarrierTestWait{Parity: true, Space: ptx.Shared, Done: done, Mbar: mbarrier, Phase: parity}.Emit(f.s)
	}
	f.BranchIf(done.Not(), retry)
}

// CopyAsync starts to copy 4, 8 or 16 aligned bytes from global to shared memory (cp.async).
// If valid is set, only so many bytes are read, and zeros fill the rest.
func (f *Function) CopyAsync(shared, global ptx.Operand, bytes int, valid ptx.Operand) {
	f.requireWithin("the count of valid bytes", valid, 0, int64(bytes))
	cache := ptx.CacheCA
	if bytes == 16 {
		cache = ptx.CacheCG // the only size that can bypass L1
	}
	ptx.CpAsync{Cache: cache, Space: ptx.Shared, Dst: shared, Src: global, Size: ptx.Imm(bytes), SrcSize: f.as(ptx.U32, valid)}.Emit(f.s)
}

// CommitCopies closes a group of this thread's [Function.CopyAsync] calls.
func (f *Function) CommitCopies() { ptx.CpAsyncCommitGroup{}.Emit(f.s) }

// WaitCopies waits until at most so many of this thread's latest groups of copies are unfinished.
func (f *Function) WaitCopies(pending int) { ptx.CpAsyncWaitGroup{N: ptx.Imm(pending)}.Emit(f.s) }

// LoadTile starts to copy a tensor map's box at the coordinates, innermost first, to shared memory.
// Its bytes count toward the mbarrier: see [Function.MbarrierExpect].
func (f *Function) LoadTile(shared, tensorMap, mbarrier ptx.Operand, coordinates ...ptx.Operand) {
	f.MulticastTile(ptx.Operand{}, shared, tensorMap, mbarrier, coordinates...)
}

// MulticastTile is [Function.LoadTile] into each block of the cluster whose bit is set in ranks, a U16.
// Its bytes count at the same mbarrier in each.
func (f *Function) MulticastTile(ranks, shared, tensorMap, mbarrier ptx.Operand, coordinates ...ptx.Operand) {
	if isLiteral(ranks) {
		ranks = f.Var(ptx.U16, ranks)
	}
	ptx.CpAsyncBulkTensor{
		Multicast: ranks.IsSet(), CtaMask: ranks,
		Dim: f.dim(len(coordinates)), DstSpace: ptx.SharedCluster, SrcSpace: ptx.Global, Completion: ptx.CompletionMbarrier,
		Dst: shared, TensorMap: tensorMap, Coords: f.allAs(ptx.S32, coordinates), Mbar: mbarrier,
	}.Emit(f.s)
}

// StoreTile starts to copy shared memory to a tensor map's box at the coordinates, as part of this thread's open bulk group.
func (f *Function) StoreTile(tensorMap, shared ptx.Operand, coordinates ...ptx.Operand) {
	ptx.CpAsyncBulkTensor{
		Dim: f.dim(len(coordinates)), DstSpace: ptx.Global, SrcSpace: ptx.SharedCTA, Completion: ptx.CompletionBulkGroup,
		TensorMap: tensorMap, Coords: f.allAs(ptx.S32, coordinates), Src: shared,
	}.Emit(f.s)
}

func (f *Function) dim(n int) ptx.Dim {
	dims := [...]ptx.Dim{ptx.Dim1D, ptx.Dim2D, ptx.Dim3D, ptx.Dim4D, ptx.Dim5D}
	if n < 1 || n > len(dims) {
		f.fail(fmt.Sprintf("a tensor has 1 to %d coordinates, not %d", len(dims), n))
		return 0
	}
	return dims[n-1]
}
