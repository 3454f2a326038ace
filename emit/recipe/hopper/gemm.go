// Package hopper has the kernels for TMA and wgmma, written to be read as lessons in them.
package hopper

import (
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/ptxgemm"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/sm"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// GEMM returns the family wgmma. A tile is 64, 128 or 256 rows by a multiple of 8 columns from 32 to 256, and 128 bytes deep.
// A cluster is 1, 2 or 4 tiles each way, and at most 4 in all.
//
// The block's last warpgroup is the producer: it gives up most of its registers, and one of its threads keeps TMA filling
// the stages. Each warpgroup before it is a consumer, which multiplies its rows of the tile straight from
// shared memory. The blocks of a cluster each load a part of what they have in common, and multicast it.
// A 16-bit result waits in registers, rounded, and is stored while the tensor cores work on the next tile.
func GEMM() contract.GEMMFamily {
	return ptxgemm.Core{
		Name: "wgmma", Targets: sm.TargetsWith(ptx.SM90a), Types: []dtype.Type{dtype.BF16, dtype.F16, dtype.E4M3, dtype.E5M2, dtype.I8, dtype.E4M3Block},
		Tiles: tiles, Clusters: []parts.Cluster{{M: 2, N: 1}, {M: 1, N: 2}, {M: 1, N: 1}}, Products: 2048, Cycles: cycles, Shape: shape, Write: write,
	}.Family()
}

type kernel struct {
	*ptxgemm.Kernel
	a, b     ptxgemm.Feed
	scales   *ptxgemm.BlockScales
	pipeline *parts.Pipeline
	out      *parts.Writer
}

func write(base *ptxgemm.Kernel) {
	t := base.Tiling
	base.B.Rows = loadedColumns(t)
	k := &kernel{Kernel: base, a: base.Feed(base.A, t.Cluster.N), b: base.Feed(base.B, t.Cluster.M), scales: base.BlockScales()}
	k.Outputs(k.Staging())
	// A producer writes to the stages of other blocks too, so it waits for the warps of them all.
	blocks := t.Cluster.Blocks()
	config := parts.PipelineConfig{Stages: t.Stages, Releases: t.StoringWarps * blocks}
	if blocks > 1 {
		config.Feeders = blocks
	}
	k.pipeline = parts.NewPipeline(k.Function, config)
	parts.Start(k.Function, blocks)
	k.LoadEarly(t.StoringWarps, k.pipeline, k.loadB)
	k.out = k.Await()
	consumer := parts.Role{Warps: t.StoringWarps, Run: k.consume}
	producer := parts.Role{Warps: 1, OneThread: true, Run: func(ptx.Operand) { k.Produce(k.pipeline, k.loadB, k.loadA) }}
	// With one consumer, every thread has all the registers that it can name already.
	if t.StoringWarps > parts.GroupWarps {
		if consumer.Registers, producer.Registers = 240, 24; t.Form.Grouped {
			consumer.Registers, producer.Registers = 232, 40
		}
	}
	parts.Roles(k.Function, 1, consumer, producer)
}

// loadB brings this block's share of the rows that the blocks below one another all need.
func (k *kernel) loadB() ptxgemm.Fill {
	b, cluster := k.b, k.Tiling.Cluster
	b.Global = b.Global.Multicast(cluster.Down(k.Function))
	down, _ := cluster.Place(k.Function)
	load := b.Share(down)
	return func(tile parts.Tile, step ptx.Operand, stage parts.Stage) {
		// The count takes in what other blocks send, which may come before it.
		k.MbarrierExpect(stage.Full, ptx.Imm(k.a.Stages.Bytes()+k.b.Stages.Bytes()))
		load(tile.Column, step, stage)
	}
}

// loadA is loadB for the blocks side by side.
func (k *kernel) loadA() ptxgemm.Fill {
	a, cluster := k.a, k.Tiling.Cluster
	a.Global = a.Global.Multicast(cluster.Across(k.Function))
	_, across := cluster.Place(k.Function)
	load := a.Share(across)
	return func(tile parts.Tile, step ptx.Operand, stage parts.Stage) { load(tile.Row, step, stage) }
}

// A consumer is a warpgroup, with its rows of A and of the sums, which lie at top and left in D.
type consumer struct {
	*kernel
	team      parts.Team
	cursor    *parts.Cursor
	a, b      parts.Shared
	sums      parts.Registers
	top, left ptx.Operand
}

func (k *kernel) consume(warp ptx.Operand) {
	t, group := k.Tiling, k.Div(warp, ptx.Imm(parts.GroupWarps))
	rows := t.Tile.M * parts.GroupWarps / t.StoringWarps
	c := consumer{kernel: k, team: parts.Warpgroup(k.Function), cursor: k.pipeline.Consumer(), top: k.Var(ptx.U32, ptx.Imm(0)), left: k.Var(ptx.U32, ptx.Imm(0))}
	c.a, c.b = k.a.Seen(k.a.Stages).RowBlock(group, rows), k.b.Seen(k.b.Stages).Rows(0, t.Tile.N).Transposed()
	c.sums = c.team.Registers(parts.Shape{Type: t.Types().Sums(), Rows: rows, Columns: t.Tile.N})
	result := c.newResult()
	k.EachTileUnplaced(func(place func() parts.Tile) {
		c.multiply(func(step int) {
			if result.sendShare(step); step == c.head()-1 {
				tile := place()
				k.Assign(c.top, k.Mad(group, ptx.Imm(rows), tile.Row))
				k.Assign(c.left, tile.Column)
				k.out.PrefetchFor(c.sums, c.top, c.left)
			}
		})
		result.take()
	})
	result.finish()
}

// head is the number of a tile's steps that stand before its loop.
func (c consumer) head() int { return max(c.Tiling.Deferred, 1) }

// multiply leaves a tile's product in sums. It calls meanwhile in each step of the head, once the tensor cores are at work.
func (c consumer) multiply(meanwhile func(step int)) {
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
	finish := func(pending int) {
		c.team.Wait(pending)
		c.cursor.Release(held)
	}
	step := func(ptx.Operand) {
		if !overlap {
			finish(0)
		}
		stage := start(1)
		if overlap {
			finish(1)
		}
		c.Assign(held, stage)
	}
	if meanwhile(0); c.Tiling.Promotes() {
		c.promote(func() { finish(0) })
		return
	}
	for i := 1; i < c.head(); i++ {
		step(ptx.Imm(i))
		meanwhile(i)
	}
	c.For(ptx.Imm(c.head()), c.Steps, ptx.Imm(1), step, ptxbuild.NoUnroll())
	finish(0)
}

// promote takes FP8's steps after the first. The tensor core sums a piece of the tile over one stage, and ordinary
// additions take it from there. While one warpgroup adds, the other has the tensor cores.
func (c consumer) promote(finishFirst func()) {
	type piece struct {
		row, column int
		sums        parts.Registers
		factors     func(step ptx.Operand) parts.PerRow
	}
	var pieces []piece
	width := pieceColumns(c.Tiling)
	for row := 0; row < c.sums.Shape().Rows; row += groupRows {
		for column := 0; column < c.Tiling.Tile.N; column += width {
			p := piece{row: row, column: column, sums: c.sums.Rows(row, groupRows).Columns(column, width)}
			if c.scales != nil {
				p.factors = c.scales.For(p.sums, c.Add(c.top, ptx.Imm(row)), c.Add(c.left, ptx.Imm(column)))
			}
			pieces = append(pieces, p)
		}
	}
	finishFirst()
	for _, p := range pieces {
		if c.scales != nil {
			p.sums.ScaleRows(p.factors(ptx.Imm(0)))
		}
	}
	// The pieces share these registers. Given new ones for each, ptxas puts off the additions and spills.
	partial := c.team.Registers(pieces[0].sums.Shape())
	c.For(ptx.Imm(1), c.Steps, ptx.Imm(1), func(step ptx.Operand) {
		stage := c.cursor.Next().Index
		for i, p := range pieces {
			partial.Multiply(c.a.Stage(stage).Rows(p.row, groupRows), c.b.Stage(stage).Columns(p.column, width))
			c.team.Commit()
			add := p.sums.Add
			if c.scales != nil {
				factors := p.factors(step)
				add = func(x parts.Registers) parts.Registers { return p.sums.AddScaled(x, factors) }
			}
			if c.team.Wait(0); i == len(pieces)-1 {
				c.cursor.Release(stage)
			}
			add(partial)
		}
	}, ptxbuild.NoUnroll())
}

// A result stores a consumer's tiles: at once, or in shares during the first steps of the next.
type result struct {
	consumer
	rounded parts.Registers
	// waiting says whether rounded holds a tile. Its slabs before atOnce do not wait.
	waiting       ptx.Operand
	atOnce, slabs int
}

func (c consumer) newResult() result {
	r := result{consumer: c}
	if c.Tiling.Deferred > 0 {
		r.rounded, r.waiting = c.out.Rounded(c.sums), c.Var(ptx.U32, ptx.Imm(0))
		if r.slabs = c.out.Slabs(r.rounded); c.Tiling.Promotes() {
			// One step is too short to hide the stores of all the slabs.
			r.atOnce = min(c.Tiling.Writer.Buffers, r.slabs/2)
		}
	}
	return r
}

// take frees the sums for the next tile.
func (r result) take() {
	if r.Tiling.Deferred == 0 {
		r.out.Write(r.sums, r.InD(r.top, r.left)...)
		return
	}
	r.out.Round(r.rounded, r.sums, r.top, r.left)
	r.out.Send(r.rounded, 0, r.atOnce, r.InD(r.top, r.left)...)
	r.Assign(r.waiting, ptx.Imm(1))
}

func (r result) sendShare(step int) {
	end := func(step int) int { return r.atOnce + intmath.CeilDiv(step*(r.slabs-r.atOnce), r.head()) }
	r.send(end(step), end(step+1))
}

func (r result) send(from, to int) {
	if from < to {
		r.If(sm.Is(r.Function, r.waiting, 1), func() { r.out.Send(r.rounded, from, to, r.InD(r.top, r.left)...) })
	}
}

func (r result) finish() {
	r.send(r.atOnce, r.slabs)
	r.out.Finish()
}
