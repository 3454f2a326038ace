// Package blackwell has the kernels for tcgen05 and tensor memory, written to be read as lessons in them.
package blackwell

import (
	"cmp"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/choice"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/ptxgemm"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/sm"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
)

// GEMM returns the family tcgen05. A tile is 128 rows by a multiple of 32 columns up to 256 (for FP4, 128 or 256), and 128 bytes deep.
// With a cluster of 2x1, a pair of blocks multiplies as one, and each loads only half of B.
//
// Three jobs run side by side, joined by two pipelines. One thread keeps TMA filling the stages. Another issues
// every multiplication, into one of two accumulators in tensor memory. Four warps store the other accumulator meanwhile.
func GEMM() contract.GEMMFamily {
	return ptxgemm.Core{
		Name: "tcgen05", Targets: sm.TargetsWith(ptx.SM100f, ptx.SM110f),
		Types: []dtype.Type{dtype.BF16, dtype.F16, dtype.E4M3, dtype.E5M2, dtype.NVFP4, dtype.MXFP4, dtype.I8, dtype.E4M3Block},
		Needs: map[dtype.Type][]ptx.Target{dtype.I8: {ptx.SM100a, ptx.SM110a}},
		Tiles: func(c contract.GEMMConfig) (usual, more []contract.Size) {
			return ptxgemm.TMATiles(c.Type, [2]int{128, 256}, [2]int{128, 192}, [2]int{128, 128}, [2]int{128, 64}, [2]int{128, 32}),
				ptxgemm.TMATiles(c.Type, [2]int{128, 224}, [2]int{128, 160})
		},
		Clusters: []parts.Cluster{{M: 2, N: 1}, {M: 1, N: 1}}, Products: 4096, Shape: shape, Write: write,
	}.Family()
}

// The first four warps store, since a warp reaches only the quarter of tensor memory that its number gives it.
const loadingWarp, issuingWarp = parts.GroupWarps, parts.GroupWarps + 1

func shape(t *ptxgemm.Tiling) error {
	err := cmp.Or(
		choice.Among("its M", t.Tile.M, layout.TensorLanes), ptxgemm.CheckTMATile(t, 32),
		choice.Among("the cluster's M", t.Cluster.M, 1, 2), choice.Among("the cluster's N", t.Cluster.N, 1),
	)
	if err == nil && t.Factors().ScaleBlock() > 0 {
		err = choice.Among("with scale factors, its N", t.Tile.N, layout.ScaleTileRows, 2*layout.ScaleTileRows)
	}
	if t.Type == dtype.E4M3Block {
		t.Tolerance, err = ptxgemm.FP8Tolerance, cmp.Or(err, choice.Among("with its sums in registers, its N", t.Tile.N, 32, 64, 128))
	}
	if err != nil {
		return err
	}
	t.Threads, t.StoringWarps, t.Deepest = (issuingWarp+1)*nvidia.WarpSize, parts.GroupWarps, 8
	t.StageBytes = (t.Tile.M+t.Tile.N/t.Cluster.M)*ptxgemm.DepthBytes + (t.Tile.M+t.Tile.N)*t.Factors().Scales(t.Tile.K) + parts.StageBytes
	t.OtherBytes = parts.TensorMemoryBytes + planColumns(t).stages*parts.StageBytes
	t.Writer.Columns, t.Deferred = planColumns(t).piece, 0
	return nil
}

// columns says how tensor memory is used: by two accumulators, and then by one stage's scale factors.
type columns struct {
	// second and scales are first columns, and all is how many there are.
	second, scales, all int
	// piece is the number that the epilogue reads at once.
	piece int
	// stages is 2, or 1 if the accumulators must overlap by a piece to leave room for the scale factors.
	// The epilogue then reads that piece first, and the next tile can start as soon as it has.
	stages int
}

func planColumns(t *ptxgemm.Tiling) columns {
	n, scales := t.Tile.N, parts.ScaleColumns(parts.Shape{Type: t.Factors(), Rows: t.Tile.M + t.Tile.N, Columns: t.Tile.K})
	c := columns{second: n, piece: min(n&-n, 64), stages: 2}
	if 2*n+scales > layout.TensorColumns {
		c.second, c.stages = n-c.piece, 1
	}
	c.scales, c.all = c.second+n, c.second+n+scales
	return c
}

type kernel struct {
	*ptxgemm.Kernel
	a, b        ptxgemm.Feed
	scales      []scaleFeed // FP4's, of A and of B
	blockScales *ptxgemm.BlockScales
	columns     columns
	memory      *parts.TensorMemory
	out         *parts.Writer
	// inputs goes from the loading thread to the issuing one, and results from there to the storing warps.
	inputs, results *parts.Pipeline
	// rank is the block's in its pair. The block of rank 0 issues for both.
	rank ptx.Operand
}

func write(base *ptxgemm.Kernel) {
	t, half := base.Tiling, base.B
	blocks := t.Cluster.M
	half.Rows /= blocks
	k := &kernel{Kernel: base, a: base.Feed(base.A, 1), b: base.Feed(half, 1), columns: planColumns(t)}
	staging := k.Staging()
	if t.Factors().ScaleBlock() > 0 {
		k.scales = []scaleFeed{k.feedScales(k.A), k.feedScales(k.B)}
	}
	k.blockScales = k.BlockScales()
	k.Outputs(staging)
	k.rank, _ = t.Cluster.Place(k.Function)
	k.inputs = parts.NewPipeline(k.Function, parts.PipelineConfig{Stages: t.Stages})
	k.results = parts.NewPipeline(k.Function, parts.PipelineConfig{Stages: k.columns.stages, Releases: t.StoringWarps * blocks, Feeders: blocks - 1})
	k.memory = parts.NewTensorMemory(k.Function, k.columns.all, blocks == 2, sm.Is(k.Function, k.Warp, issuingWarp))
	if blocks == 2 {
		k.a.Global, k.b.Global = k.a.Global.Paired(), k.b.Global.Paired()
	}
	k.LoadEarly(loadingWarp, k.inputs, k.loadB)
	k.out = k.Await()
	multiply, store := k.multiply, k.store
	if k.blockScales != nil {
		multiply, store = k.multiplyStages, k.scaleAndStore
	}
	parts.Roles(k.Function, 1,
		parts.Role{Warps: t.StoringWarps, Run: store},
		parts.Role{Warps: 1, OneThread: true, Run: func(ptx.Operand) { k.Produce(k.inputs, k.loadB, k.loadRest) }},
		parts.Role{Warps: 1, OneThread: true, Run: func(ptx.Operand) { k.If(sm.Is(k.Function, k.rank, 0), multiply) }},
	)
	k.memory.Free()
}

// counted returns the stage with the barrier at which its bytes count: for a pair, that of the block that issues.
func (k *kernel) counted(stage parts.Stage) parts.Stage {
	if k.Tiling.Cluster.M == 2 {
		stage.Full = k.Peer(stage.Full, ptx.Imm(0))
	}
	return stage
}

func (k *kernel) loadB() ptxgemm.Fill {
	t, leads, load := k.Tiling, sm.Is(k.Function, k.rank, 0), k.b.Share(k.Var(ptx.U32, ptx.Imm(0)))
	return func(tile parts.Tile, step ptx.Operand, stage parts.Stage) {
		k.Guarded(leads, func() { k.MbarrierExpect(stage.Full, ptx.Imm(t.Cluster.M*(t.StageBytes-parts.StageBytes))) })
		load(k.Mad(k.rank, ptx.Imm(k.b.Rows), tile.Column), step, k.counted(stage))
	}
}

func (k *kernel) loadRest() ptxgemm.Fill {
	load := k.a.Share(k.Var(ptx.U32, ptx.Imm(0)))
	return func(tile parts.Tile, step ptx.Operand, stage parts.Stage) {
		stage = k.counted(stage)
		load(tile.Row, step, stage)
		for i, s := range k.scales {
			s.load([]ptx.Operand{tile.Row, tile.Column}[i], step, stage)
		}
	}
}

// eachAccumulator runs body for each tile, with its accumulator and that one's number, 0 or 1.
func (k *kernel) eachAccumulator(body func(tile parts.Tile, sums parts.TensorTile, number ptx.Operand)) {
	ring, first := parts.NewRing(k.Function, 2), k.memory.Tile(k.Tiling.Types().Sums(), 0, k.Tiling.Tile.N)
	k.EachTile(func(tile parts.Tile) {
		body(tile, first.Stage(ring.Index, k.columns.second), ring.Index)
		ring.Advance()
	})
}

func (k *kernel) multiply() {
	inputs, results := k.inputs.Consumer(), k.results.Producer()
	k.eachAccumulator(func(_ parts.Tile, sums parts.TensorTile, _ ptx.Operand) {
		result := results.Next()
		sm.Times(k.Function, k.Steps, func(step ptx.Operand) {
			k.issue(inputs.Next(), sums, k.Compare(ptx.CmpNE, step, ptx.Imm(0)))
		})
		k.memory.Commit(result.Full)
	})
}

// issue starts the products of a stage, which falls empty when they end.
func (k *kernel) issue(stage parts.Stage, sums parts.TensorTile, keep ptx.Operand) {
	k.memory.AfterSync()
	a, b := k.factors(k.a.Seen(k.a.Stages).Stage(stage.Index), k.b.Seen(k.b.Stages).Stage(stage.Index).Transposed(), stage)
	sums.AccumulateIf(keep, a, b)
	k.memory.Commit(stage.Empty)
}

func (k *kernel) store(warp ptx.Operand) {
	piece, width := k.columns.piece, k.Tiling.Tile.N
	pieces, results := width/piece, k.results.Consumer()
	lastNeeded := pieces - 1
	if k.columns.stages == 1 {
		lastNeeded = 0
	}
	k.eachAccumulator(func(tile parts.Tile, sums parts.TensorTile, number ptx.Operand) {
		top := k.Mad(warp, ptx.Imm(nvidia.WarpSize), tile.Row)
		k.out.Prefetch(top, tile.Column, nvidia.WarpSize, width)
		result := results.Next()
		k.memory.AfterSync()
		sm.Times(k.Function, k.Var(ptx.U32, ptx.Imm(pieces)), func(i ptx.Operand) {
			// The first accumulator is read backward, so that both start where they may overlap.
			at := k.Select(sm.Is(k.Function, number, 0), k.Sub(ptx.Imm(pieces-1), i), i)
			mine := sums.ColumnBlock(at, piece).Load(warp)
			k.memory.WaitLoads()
			k.If(sm.Is(k.Function, i, lastNeeded), func() {
				k.memory.BeforeSync()
				results.Release(result.Index)
			})
			k.out.Write(mine, k.InD(top, k.Mad(at, ptx.Imm(piece), tile.Column))...)
		})
	})
	k.out.Finish()
}
