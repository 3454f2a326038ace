package recipe

import (
	"cmp"
	"math/bits"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
)

// Tcgen05 returns a GEMM in f16, bf16, e4m3, e5m2, nvfp4 or mxfp4 for sm_100a and its kin. A tile is 128 rows by a multiple of 32
// columns up to 256 (for FP4, 128 or 256), and 128 bytes deep. With a cluster of 2x1, a pair of blocks multiplies as one,
// and each loads only half of B. Its parameters are the tensor maps A and B, for FP4 those of their scale factors,
// the pointer C, the tensor map D, then M, N and K as u32, α as an f32, and the epilogue's.
//
// Three jobs run side by side, joined by two pipelines. One thread keeps TMA filling the stages. Another issues
// every multiplication, into one of two accumulators in tensor memory. Four warps store the other accumulator meanwhile.
func Tcgen05(c GEMMConfig) (*GEMM, error) { return tcgen05Core.gemm(c) }

// Tcgen05Configs returns the complete configs that are worth timing and keep what c sets. The first is the default.
func Tcgen05Configs(c GEMMConfig) ([]GEMMConfig, error) { return tcgen05Core.configs(c) }

// Tcgen05Targets returns the targets of Tcgen05.
func Tcgen05Targets() []ptx.Target { return targetsWith(ptx.SM100f, ptx.SM110f) }

var tcgen05Core = tensorCore{
	name: "tcgen05", targets: Tcgen05Targets(), types: []dtype.Type{dtype.BF16, dtype.F16, dtype.E4M3, dtype.E5M2, dtype.NVFP4, dtype.MXFP4}, products: 4096,
	tiles: func(t dtype.Type) (usual, more []Size) {
		return tmaTiles(t, [2]int{128, 256}, [2]int{128, 192}, [2]int{128, 128}, [2]int{128, 64}, [2]int{128, 32}),
			tmaTiles(t, [2]int{128, 224}, [2]int{128, 160})
	},
	clusters: []Cluster{{M: 2, N: 1}, {M: 1, N: 1}},
	shape:    shapeTcgen05,
	write:    writeTcgen05,
}

// The first four warps store, since a warp reaches only the quarter of tensor memory that its number gives it.
const (
	loadingWarp = groupWarps + iota
	issuingWarp
	tcgen05Warps
)

// addressBytes holds the address of the block's tensor memory, and keeps the barriers after it aligned.
const addressBytes = 8

func shapeTcgen05(t *tiling) error {
	err := cmp.Or(
		checkExtent("its M", t.Tile.M, layout.TensorLanes), checkTMATile(t),
		checkExtent("the cluster's M", t.Cluster.M, 1, 2), checkExtent("the cluster's N", t.Cluster.N, 1),
	)
	if err == nil && t.Type.ScaleBlock() > 0 {
		err = checkExtent("with scale factors, its N", t.Tile.N, layout.ScaleTileRows, 2*layout.ScaleTileRows)
	}
	if err != nil {
		return err
	}
	t.threads, t.storingWarps, t.deepest = tcgen05Warps*warpSize, groupWarps, 8
	t.stageBytes = (t.Tile.M+t.Tile.N/t.Cluster.M)*tileSwizzle.Bytes() + (t.Tile.M+t.Tile.N)*t.Type.Scales(t.Tile.K) + parts.StageBytes
	t.otherBytes = addressBytes + planTensorMemory(t).stages*parts.StageBytes
	return nil
}

// tensorMemory says how the columns of tensor memory are used: by two accumulators, and then by one stage's scale factors.
type tensorMemory struct {
	// second and scales are first columns, and columns is the power of two that is allocated.
	second, scales, columns int
	// piece is the number of columns that the epilogue reads at once.
	piece int
	// stages is 2, or 1 if the accumulators must overlap by a piece to leave room for the scale factors.
	// The epilogue then reads that piece first, and the next tile can start as soon as it has.
	stages int
}

func planTensorMemory(t *tiling) tensorMemory {
	n := t.Tile.N
	m := tensorMemory{second: n, piece: min(n&-n, 64), stages: 2}
	scaleColumns := scaleColumns(t, t.Tile.M) + scaleColumns(t, n)
	if 2*n+scaleColumns > layout.TensorColumns {
		m.second, m.stages = n-m.piece, 1
	}
	m.scales = m.second + n
	m.columns = 1 << bits.Len(uint(m.scales+scaleColumns-1))
	return m
}

type tcgen05Kernel struct {
	*gemmKernel
	a, b   tmaOperand
	scales []scaleOperand // A's and B's, or none
	memory tensorMemory

	// inputs goes from the loading thread to the issuing one, and results from there to the storing warps.
	inputs, results *parts.Pipeline
	pair            bool
	group           ptx.CTAGroup
	// rank is the block's in its pair. The block of rank 0 issues for both.
	rank ptx.Operand
}

func writeTcgen05(base *gemmKernel) {
	t := base.plan
	blocks := t.Cluster.M
	k := &tcgen05Kernel{gemmKernel: base, memory: planTensorMemory(t), pair: blocks == 2, group: ptx.CTAGroup1}
	results := parts.PipelineConfig{Stages: k.memory.stages, Releases: groupWarps * blocks}
	if k.pair {
		k.group, results.Feeders = ptx.CTAGroup2, 1
	}
	k.rank, _ = t.Cluster.Place(k.Function)
	k.a, k.b = k.tmaOperand(inputA, t.Tile.M, t.Tile.M), k.tmaOperand(inputB, t.Tile.N/blocks, t.Tile.N/blocks)
	staging := k.staging()
	if t.Type.ScaleBlock() > 0 {
		k.scales = []scaleOperand{
			k.scaleOperand(inputA, t.Tile.M, k.memory.scales),
			k.scaleOperand(inputB, t.Tile.N, k.memory.scales+scaleColumns(t, t.Tile.M)),
		}
	}
	out := k.beginEpilogue(staging)
	slot := k.DynamicShared(addressBytes, addressBytes)
	k.inputs, k.results = parts.NewPipeline(k.Function, parts.PipelineConfig{Stages: t.Stages}), parts.NewPipeline(k.Function, results)

	// A pair allocates together, so each must know first that the other is running.
	if k.pair {
		parts.Start(k.Function, blocks)
	}
	ifEqual(k.Function, k.warp, issuingWarp, func() {
		ptx.Tcgen05Alloc{CTAGroup: k.group, Space: ptx.SharedCTA, Dst: slot, Columns: ptx.Imm(k.memory.columns)}.Emit(k)
		ptx.Tcgen05RelinquishAllocPermit{CTAGroup: k.group}.Emit(k)
	})
	k.meet()
	// The shuffle tells ptxas that the lanes agree.
	tensor := k.Shuffle(ptx.ShuffleIdx, k.Load(ptx.Shared, ptx.B32, slot), ptx.Imm(0))

	ifEqual(k.Function, k.warp, loadingWarp, k.load)
	ifEqual(k.Function, k.warp, issuingWarp, func() {
		ifEqual(k.Function, k.rank, 0, func() { k.If(k.Elect(), func() { k.multiply(tensor) }) })
	})
	k.If(k.Compare(ptx.CmpLT, k.warp, ptx.Imm(groupWarps)), func() { k.store(tensor, out) })

	k.meet()
	ifEqual(k.Function, k.warp, issuingWarp, func() {
		ptx.Tcgen05Dealloc{CTAGroup: k.group, A: tensor, Columns: ptx.Imm(k.memory.columns)}.Emit(k)
	})
}

// Work in tensor memory is ordered between threads only if these two fences stand around the barrier.
func (k *tcgen05Kernel) beforeSync() { ptx.Tcgen05Fence{ThreadSync: ptx.ThreadSyncBefore}.Emit(k) }
func (k *tcgen05Kernel) afterSync()  { ptx.Tcgen05Fence{ThreadSync: ptx.ThreadSyncAfter}.Emit(k) }

// meet waits for every thread that shares the tensor memory.
func (k *tcgen05Kernel) meet() {
	k.SyncWarp()
	k.beforeSync()
	if k.pair {
		k.SyncCluster()
	} else {
		k.SyncBlock()
	}
	k.afterSync()
}

func (k *tcgen05Kernel) load() {
	t := k.plan
	leads := k.Compare(ptx.CmpEQ, k.rank, ptx.Imm(0))
	k.produce(k.inputs, func(tile parts.Tile, step ptx.Operand, stage parts.Stage) {
		// All the bytes of a pair count at the barrier of the block that issues.
		full := stage.Full
		k.Guarded(leads, func() { k.MbarrierExpect(full, ptx.Imm(t.Cluster.M*(t.stageBytes-parts.StageBytes))) })
		if k.pair {
			full = k.Peer(full, ptx.Imm(0))
		}
		loads := []ptx.CpAsyncBulkTensor{
			k.loadBox(k.a, k.Index(k.a.tiles, stage.Index, k.a.stageBytes), tile.Row, step, full),
			k.loadBox(k.b, k.Index(k.b.tiles, stage.Index, k.b.stageBytes), k.Mad(k.rank, ptx.Imm(k.b.boxRows), tile.Column), step, full),
		}
		for _, s := range k.scales {
			loads = append(loads, k.loadScales(s, tile, step, stage, full))
		}
		for _, load := range loads {
			if k.pair {
				load.CTAGroup = k.group
			}
			load.Emit(k)
		}
	})
}

// commit arrives at a barrier, in both blocks of a pair, once all that the thread has issued is done.
func (k *tcgen05Kernel) commit(barrier ptx.Operand) {
	commit := ptx.Tcgen05Commit{CTAGroup: k.group, Space: ptx.SharedCluster, Mbar: barrier}
	if k.pair {
		commit.Multicast, commit.CtaMask = true, k.Var(ptx.U16, ptx.Imm(0b11))
	}
	commit.Emit(k)
}

// eachAccumulator runs body for each tile, with the address of its accumulator and its number, 0 or 1.
func (k *tcgen05Kernel) eachAccumulator(tensor ptx.Operand, body func(tile parts.Tile, accumulator, number ptx.Operand)) {
	ring := parts.NewRing(k.Function, 2)
	k.eachTile(func(tile parts.Tile) {
		body(tile, k.Index(tensor, ring.Index, k.memory.second), ring.Index)
		ring.Advance()
	})
}

// instructions gives each input type's multiplication, all but its operands and its shape.
var instructions = map[dtype.Type]struct {
	kind       ptx.Kind
	scaleVec   ptx.ScaleVec
	descriptor layout.InstructionDescriptor
}{
	dtype.F16:   {ptx.KindF16, 0, layout.InstructionDescriptor{Kind: layout.KindF16, A: dtype.F16}},
	dtype.BF16:  {ptx.KindF16, 0, layout.InstructionDescriptor{Kind: layout.KindF16, A: dtype.BF16}},
	dtype.E4M3:  {ptx.KindF8F6F4, 0, layout.InstructionDescriptor{Kind: layout.KindF8F6F4, A: dtype.E4M3}},
	dtype.E5M2:  {ptx.KindF8F6F4, 0, layout.InstructionDescriptor{Kind: layout.KindF8F6F4, A: dtype.E5M2}},
	dtype.NVFP4: {ptx.KindMXF4NVF4, ptx.ScaleVecBlock16, layout.InstructionDescriptor{Kind: layout.KindMXF4NVF4, A: dtype.E2M1, Scale: dtype.UE4M3}},
	dtype.MXFP4: {ptx.KindMXF4, ptx.ScaleVecBlock32, layout.InstructionDescriptor{Kind: layout.KindMXF4, A: dtype.E2M1, Scale: dtype.UE8M0}},
}

// instruction returns the multiplication of a slice of a stage, without A, B and D.
func (k *tcgen05Kernel) instruction(tensor ptx.Operand, slice int) ptx.Tcgen05Mma {
	t, facts := k.plan, instructions[k.plan.Type]
	mma, d := ptx.Tcgen05Mma{CTAGroup: k.group, Kind: facts.kind}, facts.descriptor
	d.Pair, d.M, d.N, d.B, d.D = k.pair, t.Tile.M*t.Cluster.M, t.Tile.N, d.A, dtype.F32
	if len(k.scales) > 0 {
		factor := t.Type.Scales(slice * d.Kind.K())
		mma.BlockScale, mma.ScaleVec = true, facts.scaleVec
		mma.ScaleA, d.ScaleIDA = k.scales[0].find(tensor, factor)
		mma.ScaleB, d.ScaleIDB = k.scales[1].find(tensor, factor)
	}
	word, err := d.Encode()
	k.Fail(err)
	mma.IDesc = k.Var(ptx.B32, ptx.Imm(word))
	return mma
}

func (k *tcgen05Kernel) multiply(tensor ptx.Operand) {
	encode := layout.KMajorTile(tileSwizzle).Tcgen05
	descA, descB := k.descriptors(k.a.tiles, k.a.stageBytes, encode), k.descriptors(k.b.tiles, k.b.stageBytes, encode)
	inputs, results := k.inputs.Consumer(), k.results.Producer()
	k.eachAccumulator(tensor, func(_ parts.Tile, accumulator, _ ptx.Operand) {
		result := results.Next()
		times(k.Function, k.steps, func(step ptx.Operand) {
			stage := inputs.Next()
			k.afterSync()
			for _, s := range k.scales {
				k.copyScales(s, tensor, stage)
			}
			for slice := range tileSwizzle.Bytes() / sliceBytes {
				mma := k.instruction(tensor, slice)
				mma.D, mma.ADesc, mma.BDesc, mma.EnableD = k.Bitcast(ptx.B32, accumulator), descA.at(stage, slice*sliceBytes), descB.at(stage, slice*sliceBytes), ptx.Imm(1)
				if slice == 0 {
					// A tile's first multiplication overwrites the accumulator.
					mma.EnableD = k.Compare(ptx.CmpNE, step, ptx.Imm(0))
				}
				mma.Emit(k)
			}
			k.commit(stage.Empty)
		})
		k.commit(result.Full)
	})
}

func (k *tcgen05Kernel) store(tensor ptx.Operand, out *parts.Writer) {
	m, columns := k.memory, k.plan.Tile.N
	pieces, results := columns/m.piece, k.results.Consumer()
	lastNeeded := pieces - 1
	if m.stages == 1 {
		lastNeeded = 0
	}
	quarter := k.Index(tensor, k.warp, int(layout.TensorAddress(warpSize, 0)))
	k.eachAccumulator(quarter, func(tile parts.Tile, accumulator, number ptx.Operand) {
		top := k.Mad(k.warp, ptx.Imm(warpSize), tile.Row)
		out.Prefetch(top, tile.Column, warpSize, columns)
		result := results.Next()
		k.afterSync()
		times(k.Function, k.Var(ptx.U32, ptx.Imm(pieces)), func(i ptx.Operand) {
			// The first accumulator is read backward, so that both start where they may overlap.
			piece := k.Select(k.Compare(ptx.CmpEQ, number, ptx.Imm(0)), k.Sub(ptx.Imm(pieces-1), i), i)
			left := k.Mul(piece, ptx.Imm(m.piece))
			strips := k.loadStrips(k.Add(accumulator, left))
			ifEqual(k.Function, i, lastNeeded, func() {
				k.beforeSync()
				results.Release(result.Index)
			})
			for j, strip := range strips {
				out.Store(k.Add(top, ptx.Imm(j*parts.StripRows)), k.Add(tile.Column, left), strip)
			}
		})
	})
	out.Finish()
}

// loadStrips reads a piece of the warp's 32 rows. The shape 16x256b lays it out as an mma's accumulator is.
func (k *tcgen05Kernel) loadStrips(address ptx.Operand) (strips [2][]ptx.Operand) {
	repeats := map[int]ptx.Num{32: ptx.NumX4, 64: ptx.NumX8}[k.memory.piece]
	for i := range strips {
		strips[i] = k.Regs(ptx.F32, parts.StripRows*k.memory.piece/warpSize)
		from := k.Add(address, ptx.Imm(layout.TensorAddress(i*parts.StripRows, 0)))
		ptx.Tcgen05Ld{Shape: ptx.TmemShape16x256b, Num: repeats, Type: ptx.B32, D: strips[i], A: from}.Emit(k)
	}
	ptx.Tcgen05Wait{WaitFor: ptx.WaitForLd}.Emit(k)
	return strips
}
