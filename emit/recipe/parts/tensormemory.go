package parts

import (
	"errors"
	"fmt"
	"math/bits"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
)

// TensorMemoryBytes is the shared memory that a [TensorMemory] takes, for its address.
const TensorMemoryBytes = 8

// A TensorMemory is a block's share of Blackwell's tensor memory: 128 lanes by some columns of 32 bits.
type TensorMemory struct {
	k       *ptxbuild.Function
	columns int
	pair    bool
	group   ptx.CTAGroup
	// owner holds in the warp that allocates and frees.
	owner, address ptx.Operand
}

// NewTensorMemory has the warp in which owner holds allocate at least so many columns, and then does a Sync.
// With pair, the two blocks of a cluster allocate and multiply as one. All their threads must take part.
// It shows them the pipelines made so far, as [Start] does.
func NewTensorMemory(k *ptxbuild.Function, columns int, pair bool, owner ptx.Operand) *TensorMemory {
	const fewest = 32
	m := &TensorMemory{k: k, columns: 1 << bits.Len(uint(max(columns, fewest)-1)), pair: pair, group: ptx.CTAGroup1, owner: owner}
	if columns < 1 || columns > layout.TensorColumns {
		k.Fail(fmt.Errorf("cannot allocate %d columns of tensor memory; a block has 1 to %d", columns, layout.TensorColumns))
	}
	slot := k.DynamicShared(TensorMemoryBytes, TensorMemoryBytes)
	if pair {
		// A pair allocates together, so each must know first that the other is running.
		m.group = ptx.CTAGroup2
		Start(k, 2)
	}
	k.If(owner, func() {
		ptx.Tcgen05Alloc{CTAGroup: m.group, Space: ptx.SharedCTA, Dst: slot, Columns: ptx.Imm(m.columns)}.Emit(k)
		ptx.Tcgen05RelinquishAllocPermit{CTAGroup: m.group}.Emit(k)
	})
	m.Sync()
	// The shuffle tells ptxas that the lanes agree.
	m.address = k.Shuffle(ptx.ShuffleIdx, k.Load(ptx.Shared, ptx.B32, slot), ptx.Imm(0))
	return m
}

// Free does a Sync and gives the memory back, which a block must before it ends.
func (m *TensorMemory) Free() {
	m.Sync()
	m.k.If(m.owner, func() { ptx.Tcgen05Dealloc{CTAGroup: m.group, A: m.address, Columns: ptx.Imm(m.columns)}.Emit(m.k) })
}

// BeforeSync stands between a thread's work in tensor memory and its arrival at a barrier that hands the memory on.
func (m *TensorMemory) BeforeSync() { ptx.Tcgen05Fence{ThreadSync: ptx.ThreadSyncBefore}.Emit(m.k) }

// AfterSync stands between a thread's wait at such a barrier and its own work.
func (m *TensorMemory) AfterSync() { ptx.Tcgen05Fence{ThreadSync: ptx.ThreadSyncAfter}.Emit(m.k) }

// Sync waits for every thread that shares the tensor memory.
func (m *TensorMemory) Sync() {
	m.k.SyncWarp()
	m.BeforeSync()
	if m.pair {
		m.k.SyncCluster()
	} else {
		m.k.SyncBlock()
	}
	m.AfterSync()
}

// Commit arrives at an mbarrier, in both blocks of a pair, once all that the thread has started is done.
func (m *TensorMemory) Commit(mbarrier ptx.Operand) {
	commit := ptx.Tcgen05Commit{CTAGroup: m.group, Space: ptx.SharedCluster, Mbar: mbarrier}
	if m.pair {
		commit.Multicast, commit.CtaMask = true, m.k.Var(ptx.U16, ptx.Imm(0b11))
	}
	commit.Emit(m.k)
}

// WaitLoads waits for the warp's [TensorTile.Load] calls.
func (m *TensorMemory) WaitLoads() { ptx.Tcgen05Wait{WaitFor: ptx.WaitForLd}.Emit(m.k) }

func (m *TensorMemory) holds(column, count int) {
	if column < 0 || count > m.columns-column {
		m.k.Fail(fmt.Errorf("%d columns from %d on lie outside the %d of tensor memory", count, column, m.columns))
	}
}

// A TensorTile is a block's 128 rows of sums in tensor memory. One thread starts its products. In a pair that is a thread
// of the first block, A is each block's own rows, and B each block's half of the columns.
type TensorTile struct {
	memory  *TensorMemory
	shape   Shape
	address ptx.Operand
}

// Tile returns sums of F32 or I32 that take so many columns from one on.
func (m *TensorMemory) Tile(t dtype.Type, column, columns int) TensorTile {
	m.holds(column, columns)
	return TensorTile{m, Shape{t, layout.TensorLanes, columns}, m.k.Index(m.address, ptx.Imm(column), 1)}
}

// Shape returns the tile's type and size.
func (t TensorTile) Shape() Shape { return t.shape }

// Stage returns the tile that lies a U32 times so many columns further on.
func (t TensorTile) Stage(index ptx.Operand, columns int) TensorTile {
	t.address = t.memory.k.Index(t.address, index, columns)
	return t
}

// ColumnBlock cuts the tile into blocks of so many columns, and returns the one whose number is a U32.
func (t TensorTile) ColumnBlock(index ptx.Operand, count int) TensorTile {
	t.shape.Columns = count
	return t.Stage(index, count)
}

// Load starts to read the 32 rows that a warp can reach, given its number in its warpgroup. The columns are a power of two from 8.
// See [TensorMemory.WaitLoads].
func (t TensorTile) Load(warp ptx.Operand) Registers {
	k := t.memory.k
	repeats, ok := map[int]ptx.Num{8: ptx.NumX1, 16: ptx.NumX2, 32: ptx.NumX4, 64: ptx.NumX8, 128: ptx.NumX16}[t.shape.Columns]
	if !ok {
		k.Fail(fmt.Errorf("a warp reads 8, 16, 32, 64 or 128 columns of tensor memory at once, not %d", t.shape.Columns))
	}
	r, quarter := OneWarp(k).Registers(Shape{t.shape.Type, warpSize, t.shape.Columns}), k.Index(t.address, warp, int(layout.TensorAddress(warpSize, 0)))
	// The shape 16x256b lays the elements out as an mma's sums are.
	for row := 0; row < warpSize; row += StripRows {
		from := plus(k, quarter, int(layout.TensorAddress(row, 0)))
		ptx.Tcgen05Ld{Shape: ptx.TmemShape16x256b, Num: repeats, Type: ptx.B32, D: r.Rows(row, StripRows).Operands(), A: from}.Emit(k)
	}
	return r
}

// kindOf returns how tcgen05.mma spells a type's products, in its modifier and in its descriptor.
func kindOf(t dtype.Type) (ptx.Kind, layout.Kind) {
	switch {
	case t == dtype.NVFP4:
		return ptx.KindMXF4NVF4, layout.KindMXF4NVF4
	case t == dtype.MXFP4:
		return ptx.KindMXF4, layout.KindMXF4
	case t == dtype.TF32:
		return ptx.KindTF32, layout.KindTF32
	case t.IsInteger():
		return ptx.KindI8, layout.KindI8
	case t.Bits() == 16:
		return ptx.KindF16, layout.KindF16
	}
	return ptx.KindF8F6F4, layout.KindF8F6F4
}

// AccumulateIf implements [Accumulator].
func (t TensorTile) AccumulateIf(keep ptx.Operand, a, b Factor) {
	m, k, in := t.memory, t.memory.k, a.Shape().Type
	d := layout.InstructionDescriptor{Pair: m.pair, N: t.shape.Columns, A: in.Element(), B: b.Shape().Type.Element(), D: t.shape.Type, Scale: in.Scale()}
	wholeB := b.Shape()
	d.M, wholeB.Columns = d.CTAs()*t.shape.Rows, d.CTAs()*wholeB.Columns
	left, right := asScaled(k, a), asScaled(k, b)
	if !checkProduct(k, t.shape, a.Shape(), wholeB) || left.tile.k == nil || right.tile.k == nil {
		return
	}
	mma := ptx.Tcgen05Mma{CTAGroup: m.group, D: k.Bitcast(ptx.B32, t.address), EnableD: keep, BlockScale: in.ScaleBlock() > 0}
	mma.Kind, d.Kind = kindOf(in)
	d.MajorA, d.MajorB = left.tile.major(), right.tile.Transposed().major()
	findA, findB := left.tile.descriptors(layout.SharedDescriptor.Tcgen05), right.tile.Transposed().descriptors(layout.SharedDescriptor.Tcgen05)
	for along := 0; along < a.Shape().Columns; along += perBytes(in, sliceBytes) {
		if mma.BlockScale {
			mma.ScaleA, d.ScaleIDA = left.scales.find(along)
			mma.ScaleB, d.ScaleIDB = right.scales.find(along)
		}
		word, err := d.Encode()
		k.Fail(err)
		mma.IDesc, mma.ADesc, mma.BDesc = k.Var(ptx.B32, ptx.Imm(word)), findA(0, along), findB(0, along)
		emitTcgen05(k, mma, in)
		mma.EnableD = ptx.Imm(1)
	}
}

// emitTcgen05 spells the size of a block of scales in the way that older drivers know, where the target has that.
func emitTcgen05(k *ptxbuild.Function, mma ptx.Tcgen05Mma, in dtype.Type) {
	spellings := map[dtype.Type][2]ptx.ScaleVec{dtype.NVFP4: {ptx.ScaleVec4X, ptx.ScaleVecBlock16}, dtype.MXFP4: {ptx.ScaleVec2X, ptx.ScaleVecBlock32}}[in]
	if mma.ScaleVec = spellings[0]; !k.Stream().Try(func() { mma.Emit(k) }) {
		mma.ScaleVec = spellings[1]
		mma.Emit(k)
	}
}

func asScaled(k *ptxbuild.Function, f Factor) Scaled {
	if s, ok := f.(Shared); ok && s.stored.Type.Bits() >= 8 {
		return Scaled{tile: s}
	}
	s, ok := f.(Scaled)
	if !ok {
		k.Fail(errors.New("tcgen05 reads its factors from Shared tiles, and those of FP4 ScaledBy their scale factors"))
	}
	return s
}
