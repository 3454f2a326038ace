package hopper

import (
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/fewrows"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/sm"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
)

// FewRows returns the family wgmma-few, for an M up to 64, or with int4 up to 512. A tile is 8, 16, 32 or 64 rows of A by
// 16 to 128 of B, and 1, 2 or 4 chunks deep: of 128 bytes, or of a group of int4. Split is 1, or 2 for a cluster that halves K.
//
// B's rows are the wgmma's rows, and A's its columns. One thread keeps TMA filling the stages, and one or two warpgroups multiply.
// A block takes half a multiprocessor, so the next kernel can start, and with a constant B fill its stages, while this one ends.
func FewRows() contract.GEMMFamily {
	return fewrows.Core{
		Name: "wgmma-few", Targets: sm.TargetsWith(ptx.SM90a), MostRows: skinnyMostRows, Tilings: skinnyTilings, Fit: fitSkinny, Write: writeSkinny,
	}.Family()
}

type skinny struct {
	*fewrows.Kernel
	skinnyShape
	// ring is the address of the stages.
	ring     ptx.Operand
	pipeline *parts.Pipeline
	filling  *parts.Cursor
	a        feed
	b        skinnyWeights
	out      *fewrows.Writer
	// The block is of this rank in its cluster, and does the steps along K from firstStep up to endStep.
	// From secondRound on, they go to stages that were full before.
	rank, firstStep, secondRound, endStep ptx.Operand
	// strip is the warp's number within its set of warpgroups.
	strip ptx.Operand
	// landing is where warps receive parts of their units, and landed has an mbarrier for each.
	landing, landed ptx.Operand
}

func writeSkinny(base *fewrows.Kernel) {
	c := base.Config
	k := &skinny{Kernel: base, skinnyShape: shapeSkinny(c)}
	if k.Blocks = c.Split; c.Split > 1 {
		k.Cluster(c.Split)
	}
	k.ring = k.DynamicShared(c.Stages*k.stageBytes, layout.Swizzle128B.Alignment())
	k.landing = k.DynamicShared(k.warps()*k.landings*fewrows.UnitBytes, sm.ChunkBytes)
	k.landed = k.DynamicShared(k.warps()*mbarrierSize, mbarrierSize)
	k.Begin()
	k.a = k.denseFeed("A", fewrows.A, c.Types().A(), c.Tile.M, k.aAt)
	if c.Type == dtype.Int4 {
		k.b = k.newInt4Weights()
	} else {
		k.b = k.newDenseWeights()
	}

	steps := k.Div(k.Add(k.K, ptx.Imm(c.Tile.K-1)), ptx.Imm(c.Tile.K))
	share := k.Div(k.Add(steps, ptx.Imm(c.Split-1)), ptx.Imm(c.Split))
	k.rank = k.Rem(ptx.CtaidX, ptx.Imm(c.Split))
	k.firstStep = k.Mul(k.rank, share)
	k.endStep = k.Min(k.Add(k.firstStep, share), steps)

	if c.Split > 1 {
		k.If(sm.Is(k.Function, ptx.TidX, 0), func() {
			for warp := range k.warps() {
				k.MbarrierInit(k.landed.Offset(int64(warp*mbarrierSize)), 1)
			}
		})
	}
	k.pipeline = parts.NewPipeline(k.Function, parts.PipelineConfig{Stages: c.Stages, Releases: k.warps()})
	parts.Start(k.Function, 1)
	if c.Split > 1 {
		// Nothing waits for the other block until there are sums to send it.
		ptx.BarrierCluster{Action: ptx.ActionArrive, Sem: ptx.SemRelaxed}.Emit(k)
	}
	// The producer has the first round of B on its way before anything else.
	k.filling, k.secondRound = k.pipeline.Producer(), k.Min(k.Add(k.firstStep, ptx.Imm(c.Stages)), k.endStep)
	warp := parts.Warp(k.Function)
	k.strip = k.Rem(warp, ptx.Imm(k.groups*parts.GroupWarps))
	k.out = k.Await(func() {
		k.If(sm.Is(k.Function, warp, k.warps()), func() {
			k.If(k.Elect(), func() { k.eachStep(k.firstStep, k.secondRound, func(step ptx.Operand) { k.loadB(step) }) })
		})
		k.b.loadUnits()
	})
	parts.Roles(k.Function, skinnyResident, parts.Role{Warps: k.warps(), Run: k.consume}, parts.Role{Warps: 1, Run: k.produce})
}

// awaitPeer waits until the cluster's other block is running, and has its mbarriers. Every warp comes here before it ends.
func (k *skinny) awaitPeer() {
	if k.Config.Split > 1 {
		ptx.BarrierCluster{Action: ptx.ActionWait}.Emit(k)
	}
}

func (k *skinny) eachStep(first, end ptx.Operand, body func(step ptx.Operand)) {
	k.For(first, end, ptx.Imm(1), body, ptxbuild.NoUnroll())
}

// loadB starts to fill the next stage, which then still lacks its A.
func (k *skinny) loadB(step ptx.Operand) parts.Stage {
	stage := k.filling.Next()
	k.MbarrierExpect(stage.Full, ptx.Imm(k.loadedBytes))
	k.b.load(step, stage)
	return stage
}

// produce adds A to the stages of the first round, and then fills each stage as it falls empty.
func (k *skinny) produce(ptx.Operand) {
	k.If(k.Elect(), func() {
		again := k.pipeline.Producer()
		k.eachStep(k.firstStep, k.secondRound, func(step ptx.Operand) { k.loadDense(k.a, k.FirstOfA, step, again.Next()) })
		k.AdmitNext()
		k.eachStep(k.secondRound, k.endStep, func(step ptx.Operand) { k.loadDense(k.a, k.FirstOfA, step, k.loadB(step)) })
	})
	k.awaitPeer()
}

// A skinnyConsumer is a warp of a warpgroup that multiplies.
type skinnyConsumer struct {
	*skinny
	team   parts.Team
	cursor *parts.Cursor
	sums   parts.Registers
	// These U32s are the warp's number, and the turn of its set of warpgroups.
	warp, turn ptx.Operand
}

func (k *skinny) consume(warp ptx.Operand) {
	c := skinnyConsumer{skinny: k, team: parts.Warpgroup(k.Function), cursor: k.pipeline.Consumer(), warp: warp}
	c.turn, c.sums = k.Div(warp, ptx.Imm(k.groups*parts.GroupWarps)), k.Sums(c.team, wgmmaRows)
	k.b.multiply(c)
	c.finish()
}

// eachStage runs body for each of the block's steps, once its stage is full.
func (c skinnyConsumer) eachStage(body func(step, stage ptx.Operand)) {
	c.eachStep(c.firstStep, c.endStep, func(step ptx.Operand) {
		stage := c.cursor.Next().Index
		c.AdmitNext()
		body(step, stage)
	})
}

// firstRow returns the warp's first row of B within the tile.
func (k *skinny) firstRow() ptx.Operand { return k.Mul(k.strip, ptx.Imm(parts.StripRows)) }

// finish adds the sums of the warps that have the same rows, in this block and the other, and stores them.
//
// Those warps take turns at owning a unit. The others send it their parts with st.async, which counts the bytes
// at the owner's own mbarrier. So no warp waits for the whole cluster, and each sum is added in a fixed order.
func (c skinnyConsumer) finish() {
	split, units := c.Config.Split, fewrows.Units(c.sums.Strip(0))
	ways := split * c.turns
	if ways == 1 {
		for i, unit := range units {
			c.out.Store(unit, ptx.Imm(i*fewrows.UnitColumns), c.firstRow())
		}
		return
	}
	c.awaitPeer()
	lane := c.Index(c.landing, c.Rem(ptx.TidX, ptx.Imm(nvidia.WarpSize)), sm.ChunkBytes)
	// place returns where a warp receives one way's part of a unit that it owns.
	place := func(warp ptx.Operand, unit, from int) ptx.Operand {
		slot := unit/ways*(ways-1) + (from-unit%ways+ways-1)%ways
		return c.Index(lane, warp, c.landings*fewrows.UnitBytes).Offset(int64(slot * fewrows.UnitBytes))
	}
	as := func(me int) {
		var owned []int
		for i, unit := range units {
			if owner := i % ways; owner == me {
				owned = append(owned, i)
			} else {
				warp := c.Add(c.strip, ptx.Imm(owner/split*c.groups*parts.GroupWarps))
				c.StorePeer(place(warp, i, me), c.Index(c.landed, warp, mbarrierSize), ptx.Imm(owner%split), unit...)
			}
		}
		if len(owned) > 0 {
			landed := c.Index(c.landed, c.warp, mbarrierSize)
			c.If(c.Elect(), func() { c.MbarrierExpect(landed, ptx.Imm(len(owned)*(ways-1)*fewrows.UnitBytes)) })
			c.MbarrierWait(landed, ptx.Imm(0))
		}
		for _, i := range owned {
			shares := make([][]ptx.Operand, ways)
			for from := range shares {
				if shares[from] = units[i]; from != me {
					shares[from] = c.LoadVector(ptx.Shared, units[i][0].Type(), len(units[i]), place(c.warp, i, from))
				}
			}
			c.out.Store(c.Total(shares), ptx.Imm(i*fewrows.UnitColumns), c.firstRow())
		}
	}
	c.If(c.Compare(ptx.CmpLT, c.firstRow(), ptx.Imm(c.Config.Tile.N)), func() {
		way := c.Mad(c.turn, ptx.Imm(split), c.rank)
		for me := range ways {
			c.If(sm.Is(c.Function, way, me), func() { as(me) })
		}
	})
}
