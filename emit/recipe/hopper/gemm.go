// Package hopper has the kernels for TMA and wgmma, written to be read as lessons in them.
package hopper

import (
	"cmp"
	"fmt"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/choice"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/ptxgemm"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/sm"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// GEMM returns the family wgmma. A tile is 64, 128 or 256 rows by a multiple of 32 columns up to 256, and 128 bytes deep.
// A cluster is 1, 2 or 4 tiles each way, and at most 4 in all.
//
// The block's last warpgroup is the producer: it gives up most of its registers, and one of its threads keeps TMA filling
// the stages. Each warpgroup before it is a consumer, which multiplies its rows of the tile straight from
// shared memory. The blocks of a cluster each load a part of what they have in common, and multicast it.
func GEMM() contract.GEMMFamily {
	return ptxgemm.Core{
		Name: "wgmma", Targets: sm.TargetsWith(ptx.SM90a), Types: []dtype.Type{dtype.BF16, dtype.F16, dtype.E4M3, dtype.E5M2, dtype.I8},
		Tiles: tiles, Clusters: []parts.Cluster{{M: 2, N: 1}, {M: 1, N: 2}, {M: 1, N: 1}}, Products: 2048, Shape: shape, Write: write,
	}.Family()
}

func tiles(t dtype.Type) (usual, more []contract.Size) {
	small := ptxgemm.TMATiles(t, [2]int{128, 128}, [2]int{128, 64}, [2]int{64, 128}, [2]int{64, 64}, [2]int{64, 32})
	if t == dtype.E4M3 || t == dtype.E5M2 {
		return small, ptxgemm.TMATiles(t, [2]int{256, 128}, [2]int{128, 192})
	}
	return append(ptxgemm.TMATiles(t, [2]int{128, 256}, [2]int{128, 192}), small...), ptxgemm.TMATiles(t, [2]int{256, 128}, [2]int{256, 192})
}

// groupRows is the M of every wgmma, and groupThreads the threads that issue it.
const groupRows, groupThreads = parts.GroupWarps * parts.StripRows, parts.GroupWarps * nvidia.WarpSize

func shape(t *ptxgemm.Tiling) error {
	// maxSums leaves a consumer the registers that it needs for all else.
	const maxSums = 192
	if err := cmp.Or(
		choice.Among("its M", t.Tile.M, 64, 128, 256), ptxgemm.CheckTMATile(t),
		choice.Among("the cluster's M", t.Cluster.M, 1, 2, 4), choice.Among("the cluster's N", t.Cluster.N, 1, 2, 4),
		choice.Among("the cluster's blocks", t.Cluster.Blocks(), 1, 2, 4),
	); err != nil {
		return err
	}
	consumers := min(t.Tile.M/groupRows, 2)
	sums := t.Tile.M * t.Tile.N / (consumers * groupThreads)
	if t.Promotes() {
		sums, t.Tolerance = sums+groupRows*t.Tile.N/groupThreads, ptxgemm.FP8Tolerance
	}
	if sums > maxSums {
		return fmt.Errorf("each thread needs %d registers for its sums, and has %d", sums, maxSums)
	}
	t.StoringWarps, t.Threads, t.Deepest = consumers*parts.GroupWarps, (consumers+1)*groupThreads, 8
	t.StageBytes = (t.Tile.M+t.Tile.N)*ptxgemm.DepthBytes + parts.StageBytes
	return nil
}

type kernel struct {
	*ptxgemm.Kernel
	a, b     ptxgemm.Feed
	pipeline *parts.Pipeline
	out      *parts.Writer
}

func write(base *ptxgemm.Kernel) {
	t := base.Tiling
	k := &kernel{Kernel: base, a: base.Feed(base.A, t.Cluster.N), b: base.Feed(base.B, t.Cluster.M), out: base.Begin(ptx.Operand{})}
	// A producer writes to the stages of other blocks too, so it waits for the warps of them all.
	blocks := t.Cluster.Blocks()
	config := parts.PipelineConfig{Stages: t.Stages, Releases: t.StoringWarps * blocks}
	if blocks > 1 {
		config.Feeders = blocks
	}
	k.pipeline = parts.NewPipeline(k.Function, config)
	parts.Start(k.Function, blocks)
	consumer, producer := parts.Role{Warps: t.StoringWarps, Run: k.consume}, parts.Role{Warps: 1, OneThread: true, Run: k.produce}
	// With one consumer, every thread has all the registers that it can name already.
	if t.StoringWarps > parts.GroupWarps {
		consumer.Registers, producer.Registers = 240, 24
	}
	parts.Roles(k.Function, 1, consumer, producer)
}

func (k *kernel) produce(ptx.Operand) {
	cluster := k.Tiling.Cluster
	down, across := cluster.Place(k.Function)
	// The blocks side by side need the same rows of A, and those below one another the same of B.
	k.a.Global, k.b.Global = k.a.Global.Multicast(cluster.Across(k.Function)), k.b.Global.Multicast(cluster.Down(k.Function))
	loadA, loadB := k.a.Share(across), k.b.Share(down)
	k.Produce(k.pipeline, func(tile parts.Tile, step ptx.Operand, stage parts.Stage) {
		// The count takes in what other blocks send, which may come before it.
		k.MbarrierExpect(stage.Full, ptx.Imm(k.a.Stages.Bytes()+k.b.Stages.Bytes()))
		loadA(tile.Row, step, stage)
		loadB(tile.Column, step, stage)
	})
}

// A consumer is a warpgroup, with its rows of A and of the sums.
type consumer struct {
	*kernel
	team   parts.Team
	cursor *parts.Cursor
	a, b   parts.Shared
	sums   parts.Registers
}

func (k *kernel) consume(warp ptx.Operand) {
	t, group := k.Tiling, k.Div(warp, ptx.Imm(parts.GroupWarps))
	rows := t.Tile.M * parts.GroupWarps / t.StoringWarps
	c := consumer{kernel: k, team: parts.Warpgroup(k.Function), cursor: k.pipeline.Consumer()}
	c.a, c.b = k.a.Seen(k.a.Stages).RowBlock(group, rows), k.b.Seen(k.b.Stages).Transposed()
	c.sums = c.team.Registers(parts.Shape{Type: t.Sums(), Rows: rows, Columns: t.Tile.N})
	t.Schedule().ForEachUnplaced(k.Function, k.M, k.N, func(place func() parts.Tile) {
		var top, left ptx.Operand
		prepare := func() {
			tile := place()
			top, left = k.Mad(group, ptx.Imm(rows), tile.Row), tile.Column
			k.out.PrefetchFor(c.sums, top, left)
		}
		if t.Promotes() {
			prepare()
			c.multiplyAndPromote()
		} else {
			c.multiply(prepare)
		}
		k.out.Write(c.sums, k.InD(top, left)...)
	})
	k.out.Finish()
}

// multiply leaves a tile's product in sums. It calls meanwhile once the tensor cores are at work.
func (c consumer) multiply(meanwhile func()) {
	start := func(keep int) ptx.Operand {
		stage := c.cursor.Next().Index
		c.sums.AccumulateIf(ptx.Imm(keep), c.a.Stage(stage), c.b.Stage(stage))
		c.team.Commit()
		return stage
	}
	// A warpgroup that starts the next stage before it waits for this one never leaves its tensor cores idle, but holds two stages.
	// With few stages that starves the producer, and the other warpgroup fills the gaps instead.
	overlap := c.Tiling.Stages > 3 || c.Tiling.StoringWarps == parts.GroupWarps
	held := c.Var(ptx.U32, start(0))
	meanwhile()
	finish := func(pending int) {
		c.team.Wait(pending)
		c.cursor.Release(held)
	}
	c.For(ptx.Imm(1), c.Steps, ptx.Imm(1), func(ptx.Operand) {
		if !overlap {
			finish(0)
		}
		stage := start(1)
		if overlap {
			finish(1)
		}
		c.Assign(held, stage)
	}, ptxbuild.NoUnroll())
	finish(0)
}

// multiplyAndPromote has the tensor core sum one stage at a time, and adds those partial sums up in ordinary registers.
// While one warpgroup adds, the other has the tensor cores.
func (c consumer) multiplyAndPromote() {
	c.sums.Fill(ptx.Imm(0))
	partial, rows := c.team.Registers(c.sums.Rows(0, groupRows).Shape()), c.sums.Shape().Rows
	sm.Times(c.Function, c.Steps, func(ptx.Operand) {
		stage := c.cursor.Next().Index
		for row := 0; row < rows; row += groupRows {
			if partial.Multiply(c.a.Stage(stage).Rows(row, groupRows), c.b.Stage(stage)).Wait(); row == rows-groupRows {
				c.cursor.Release(stage)
			}
			c.sums.Rows(row, groupRows).Add(partial)
		}
	})
}
