package recipe

import (
	"cmp"
	"fmt"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
)

// WGMMA returns a GEMM in f16, bf16, e4m3 or e5m2 for sm_90a. A tile is 64, 128 or 256 rows by a multiple of 32 columns up to 256,
// and 128 bytes deep. A cluster is 1, 2 or 4 tiles each way, and at most 4 in all. Its parameters are the tensor maps
// A and B, the pointer C, the tensor map D, then M, N and K as u32, α as an f32, and the epilogue's.
//
// The block's last warpgroup is the producer: it gives up most of its registers, and one of its threads keeps TMA filling
// the stages. Each warpgroup before it is a consumer, which multiplies its rows of the tile straight from
// shared memory. The blocks of a cluster each load a part of what they have in common, and multicast it.
func WGMMA(c GEMMConfig) (*GEMM, error) {
	g, err := wgmmaCore.gemm(c)
	if err == nil && promotes(g.In) {
		// Within a stage the tensor core keeps only about 14 bits of an FP8 sum.
		g.Tolerance = 0x1p-11
	}
	return g, err
}

// WGMMAConfigs returns the complete configs that are worth timing and keep what c sets. The first is the default.
func WGMMAConfigs(c GEMMConfig) ([]GEMMConfig, error) { return wgmmaCore.configs(c) }

// WGMMATargets returns the targets of WGMMA.
func WGMMATargets() []ptx.Target { return targetsWith(ptx.SM90a) }

var wgmmaCore = tensorCore{
	name: "wgmma", targets: WGMMATargets(), types: []dtype.Type{dtype.BF16, dtype.F16, dtype.E4M3, dtype.E5M2}, products: 2048,
	tiles: func(t dtype.Type) (usual, more []Size) {
		small := tmaTiles(t, [2]int{128, 128}, [2]int{128, 64}, [2]int{64, 128}, [2]int{64, 64}, [2]int{64, 32})
		if promotes(t) {
			return small, tmaTiles(t, [2]int{256, 128}, [2]int{128, 192})
		}
		return append(tmaTiles(t, [2]int{128, 256}, [2]int{128, 192}), small...), tmaTiles(t, [2]int{256, 128}, [2]int{256, 192})
	},
	clusters: []Cluster{{M: 2, N: 1}, {M: 1, N: 2}, {M: 1, N: 1}},
	shape:    shapeWGMMA,
	write:    writeWGMMA,
}

const (
	groupWarps = 4
	// wgmmaRows is the M of every wgmma.
	wgmmaRows = groupWarps * parts.StripRows
	// Three warpgroups start with 168 registers a thread, and share them out again as these.
	producerRegisters, consumerRegisters = 24, 240
	// maxSums leaves a consumer the registers that it needs for all else.
	maxSums = 192
)

// promotes reports whether sums must leave the tensor core at intervals. With FP8 inputs its
// accumulator is narrower than an f32, and drops small terms once a long sum has grown.
func promotes(t dtype.Type) bool { return t.Bits() == 8 }

func shapeWGMMA(t *tiling) error {
	if err := cmp.Or(
		checkExtent("its M", t.Tile.M, 64, 128, 256), checkTMATile(t),
		checkExtent("the cluster's M", t.Cluster.M, 1, 2, 4), checkExtent("the cluster's N", t.Cluster.N, 1, 2, 4),
		checkExtent("the cluster's blocks", t.Cluster.Blocks(), 1, 2, 4),
	); err != nil {
		return err
	}
	t.storingWarps = min(t.Tile.M/wgmmaRows, 2) * groupWarps
	sums := t.Tile.M * t.Tile.N / (t.storingWarps * warpSize)
	if promotes(t.Type) {
		sums += wgmmaRows * t.Tile.N / (groupWarps * warpSize)
	}
	if sums > maxSums {
		return fmt.Errorf("each thread needs %d registers for its sums, and has %d", sums, maxSums)
	}
	t.threads, t.deepest = (t.storingWarps+groupWarps)*warpSize, 8
	t.stageBytes = (t.Tile.M+t.Tile.N)*tileSwizzle.Bytes() + parts.StageBytes
	return nil
}

type wgmmaKernel struct {
	*gemmKernel
	a, b     tmaOperand
	pipeline *parts.Pipeline

	// A consumer has groupRows of the tile, and a strip of sums for each wgmma's worth of them.
	groupRows    int
	sums         [][]ptx.Operand
	cursor       *parts.Cursor
	descA, descB descriptors
}

func writeWGMMA(base *gemmKernel) {
	k, t := &wgmmaKernel{gemmKernel: base}, base.plan
	k.a, k.b = k.tmaOperand(inputA, t.Tile.M, t.Tile.M/t.Cluster.N), k.tmaOperand(inputB, t.Tile.N, t.Tile.N/t.Cluster.M)
	out := k.beginEpilogue(k.staging())
	// A producer writes to the stages of other blocks too, so it waits for the warps of them all.
	blocks := t.Cluster.Blocks()
	config := parts.PipelineConfig{Stages: t.Stages, Releases: t.storingWarps * blocks}
	if blocks > 1 {
		config.Feeders = blocks
	}
	k.pipeline = parts.NewPipeline(k.Function, config)
	parts.Start(k.Function, blocks)

	// With one consumer, every thread has all the registers that it can name already.
	setRegisters := func(action ptx.Action, count int) {
		if t.storingWarps > groupWarps {
			ptx.Setmaxnreg{Action: action, Count: ptx.Imm(count)}.Emit(k)
		}
	}
	k.IfElse(k.Compare(ptx.CmpLT, k.warp, ptx.Imm(t.storingWarps)), func() {
		setRegisters(ptx.ActionInc, consumerRegisters)
		k.consume(out)
	}, func() {
		setRegisters(ptx.ActionDec, producerRegisters)
		ifEqual(k.Function, k.warp, t.storingWarps, k.load)
	})
}

func (k *wgmmaKernel) load() {
	cluster := k.plan.Cluster
	down, across := cluster.Place(k.Function)
	// The blocks side by side need the same rows of A, and those below one another the same of B.
	loadA, loadB := k.share(k.a, across, cluster.N, down, cluster.M), k.share(k.b, down, cluster.M, k.Mul(across, ptx.Imm(cluster.M)), 1)
	k.produce(k.pipeline, func(tile parts.Tile, step ptx.Operand, stage parts.Stage) {
		// The count takes in what other blocks send, which may come before it.
		k.MbarrierExpect(stage.Full, ptx.Imm(k.a.stageBytes+k.b.stageBytes))
		loadA(tile, step, stage)
		loadB(tile, step, stage)
	})
}

// share returns what loads one part of an operand's tile for so many blocks, whose ranks go from first by stride.
func (k *wgmmaKernel) share(o tmaOperand, part ptx.Operand, blocks int, first ptx.Operand, stride int) func(parts.Tile, ptx.Operand, parts.Stage) {
	row := k.Mul(part, ptx.Imm(o.boxRows))
	to := k.Index(o.tiles, row, tileSwizzle.Bytes())
	var mask ptx.Operand
	if blocks > 1 {
		ranks := 0
		for i := range blocks {
			ranks |= 1 << (i * stride)
		}
		mask = k.Shl(k.Var(ptx.U16, ptx.Imm(ranks)), first)
	}
	return func(tile parts.Tile, step ptx.Operand, stage parts.Stage) {
		load := k.loadBox(o, k.Index(to, stage.Index, o.stageBytes), k.Add(o.first(tile), row), step, stage.Full)
		load.Multicast, load.CtaMask = mask.IsSet(), mask
		load.Emit(k)
	}
}

func (k *wgmmaKernel) consume(out *parts.Writer) {
	t := k.plan
	k.groupRows, k.cursor = t.Tile.M*groupWarps/t.storingWarps, k.pipeline.Consumer()
	groupTop := k.Mul(k.Div(k.warp, ptx.Imm(groupWarps)), ptx.Imm(k.groupRows))
	warpTop := k.Mad(k.Rem(k.warp, ptx.Imm(groupWarps)), ptx.Imm(parts.StripRows), groupTop)
	encode := layout.KMajorTile(tileSwizzle).Wgmma
	k.descA = k.descriptors(k.Index(k.a.tiles, groupTop, tileSwizzle.Bytes()), k.a.stageBytes, encode)
	k.descB = k.descriptors(k.b.tiles, k.b.stageBytes, encode)
	for range k.groupRows / wgmmaRows {
		k.sums = append(k.sums, k.newStrip())
	}
	t.schedule().ForEachUnplaced(k.Function, k.m, k.n, func(place func() parts.Tile) {
		var tile parts.Tile
		top := func(strip int) ptx.Operand { return k.Add(k.Add(tile.Row, warpTop), ptx.Imm(strip*wgmmaRows)) }
		prepare := func() {
			tile = place()
			for i := range k.sums {
				out.Prefetch(top(i), tile.Column, parts.StripRows, t.Tile.N)
			}
		}
		if promotes(t.Type) {
			prepare()
			k.multiplyAndPromote()
		} else {
			k.multiply(prepare)
		}
		for i, strip := range k.sums {
			out.Store(top(i), tile.Column, strip)
		}
	})
	out.Finish()
}

func (k *wgmmaKernel) newStrip() []ptx.Operand {
	return k.Regs(ptx.F32, parts.StripRows*k.plan.Tile.N/warpSize)
}

// issue starts the product of a strip's rows of A with B, over one stage. Unless it accumulates, the first wgmma overwrites the sums.
func (k *wgmmaKernel) issue(stage parts.Stage, strip int, sums []ptx.Operand, accumulate bool) {
	t := k.plan
	for offset := 0; offset < tileSwizzle.Bytes(); offset += sliceBytes {
		scale := ptx.Imm(1)
		if offset == 0 && !accumulate {
			scale = ptx.Imm(0)
		}
		ptx.WgmmaMmaAsync{
			Shape: ptx.MNK(wgmmaRows, t.Tile.N, 8*sliceBytes/t.Type.Bits()), DType: ptx.F32, AType: nvidia.PTXType(t.Type), BType: nvidia.PTXType(t.Type),
			D: sums, ADesc: k.descA.at(stage, strip*wgmmaRows*tileSwizzle.Bytes()+offset), BDesc: k.descB.at(stage, offset), ScaleD: scale,
		}.Emit(k)
	}
}

// multiply leaves a tile's product in sums. It calls meanwhile once the tensor cores are at work.
func (k *wgmmaKernel) multiply(meanwhile func()) {
	start := func(accumulate bool) parts.Stage {
		stage := k.cursor.Next()
		ptx.WgmmaFence{}.Emit(k)
		for i, strip := range k.sums {
			k.issue(stage, i, strip, accumulate)
		}
		ptx.WgmmaCommitGroup{}.Emit(k)
		return stage
	}
	// A warpgroup that starts the next stage before it waits for this one never leaves its tensor cores idle, but holds two stages.
	// With few stages that starves the producer, and the other warpgroup fills the gaps instead.
	overlap := k.plan.Stages > 3 || k.plan.storingWarps == groupWarps
	held := k.Var(ptx.U32, start(false).Index)
	meanwhile()
	finish := func(pending int) {
		ptx.WgmmaWaitGroup{N: ptx.Imm(pending)}.Emit(k)
		k.cursor.Release(held)
	}
	k.For(ptx.Imm(1), k.steps, ptx.Imm(1), func(ptx.Operand) {
		if !overlap {
			finish(0)
		}
		stage := start(true)
		if overlap {
			finish(1)
		}
		k.Assign(held, stage.Index)
	}, ptxbuild.NoUnroll())
	finish(0)
}

// multiplyAndPromote has the tensor core sum one stage at a time, and adds those partial sums up in ordinary registers.
// While one warpgroup adds, the other has the tensor cores.
func (k *wgmmaKernel) multiplyAndPromote() {
	for _, strip := range k.sums {
		for _, sum := range strip {
			k.Assign(sum, ptx.ImmF32(0))
		}
	}
	partial := k.newStrip()
	times(k.Function, k.steps, func(ptx.Operand) {
		stage := k.cursor.Next()
		for i, strip := range k.sums {
			ptx.WgmmaFence{}.Emit(k)
			k.issue(stage, i, partial, false)
			ptx.WgmmaCommitGroup{}.Emit(k)
			ptx.WgmmaWaitGroup{N: ptx.Imm(0)}.Emit(k)
			if i == len(k.sums)-1 {
				k.cursor.Release(stage.Index)
			}
			for j, sum := range strip {
				ptx.Add{Type: ptx.F32, D: sum, A: sum, B: partial[j]}.Emit(k)
			}
		}
	})
}
