package hopper

import (
	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/ptxattention"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/sm"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// Attention returns the family wgmma, for prompts. Its blocks are persistent, and draw tiles of queries from a counter.
//
// One thread sends each tile's queries, and then its K and V by turns, from the last keys back. No block of keys so reaches past
// a sequence's length, and the diagonal of a causal mask comes first. Each consumer warpgroup has 64 queries. In one step it
// starts Q·Kᵀ of a block and P·V of the block before, and then makes the next P while another warpgroup has the tensor cores.
func Attention() contract.AttentionFamily {
	return ptxattention.Family("wgmma", sm.TargetsWith(ptx.SM90a), false, writeAttention)
}

// A design is what depends on the size of a head.
type design struct {
	// The consumers' warpgroups, the keys of a block, and the buffers for K and V and for Q.
	groups, keys, slots, queryStages int
	// Each thread's registers, and how many keys' weights are made while P·V still runs.
	consumer, producer, early int
	queriesInRegisters        bool
}

var designs = map[int]design{
	64:  {groups: 3, keys: 128, slots: 8, queryStages: 2, consumer: 160, producer: 32},
	128: {groups: 2, keys: 128, slots: 5, queryStages: 1, consumer: 240, producer: 24, early: 64, queriesInRegisters: true},
	256: {groups: 2, keys: 64, slots: 4, queryStages: 1, consumer: 240, producer: 24, early: 32},
}

type attention struct {
	*ptxattention.Kernel
	design
	order           ptxattention.Order
	maps            ptxattention.Maps
	queries, blocks parts.Shared
	tiles, ring     *parts.Pipeline
	notes           ptxattention.Notes
	counter         ptx.Operand
}

func writeAttention(base *ptxattention.Kernel) contract.Attention {
	f, a := base.Function, &attention{Kernel: base, design: designs[base.Config.HeadSize]}
	queries, warps := a.groups*groupRows, a.groups*parts.GroupWarps
	a.maps, a.counter, a.order = a.Maps(queries, a.keys), a.Pointer("counter"), a.Order(queries)
	a.queries, a.blocks, a.notes = parts.NewShared(f, a.maps.Q.Tile, a.queryStages), parts.NewShared(f, a.maps.K.Tile, a.slots), a.Notes(a.queryStages)
	a.tiles = parts.NewPipeline(f, parts.PipelineConfig{Stages: a.queryStages, Releases: warps})
	a.ring = parts.NewPipeline(f, parts.PipelineConfig{Stages: a.slots, Releases: warps})
	parts.Start(f, 1)
	a.AdmitNext()
	a.AwaitPrevious()
	parts.Roles(f, 1, parts.Role{Warps: warps, Registers: a.consumer, Run: a.consume}, parts.Role{Warps: 1, Registers: a.producer, OneThread: true, Run: a.produce})

	return contract.Attention{Takes: ptxattention.Mappable, Launch: func(plan *contract.Plan, p contract.AttentionProblem) device.Launch {
		maps := append(a.maps.Args(plan, p), plan.Counters(1))
		args, tiles := a.order.Args(p.Size())
		return device.Launch{Grid: device.Dim3{X: min(tiles, sm.For(a.Config.Target, plan.Device).Multiprocessors)}, Args: append(maps, args...)}
	}}
}

func (a *attention) produce(ptx.Operand) {
	tiles, ring, number, count := a.tiles.Producer(), a.ring.Producer(), a.Var(ptx.U32, ptx.CtaidX), a.order.Count()
	a.maps.Prefetch()
	load := func(from parts.Global, to parts.Shared, stage parts.Stage, at ptxattention.Place, head, row ptx.Operand) {
		a.MbarrierExpect(stage.Full, ptx.Imm(to.Bytes()))
		from.Load(to.Stage(stage.Index), stage.Full, at.Number, head, row, ptx.Imm(0))
	}
	a.While(func() ptx.Operand { return a.Compare(ptx.CmpLT, number, count) }, func() {
		tile := a.order.Place(number)
		stage, kvHead := tiles.Next(), a.Div(tile.Head, a.Share)
		a.notes.Put(stage.Index, tile)
		load(a.maps.Q, a.queries, stage, tile, tile.Head, tile.Query)
		key, stop := a.order.Backward(tile, a.keys)
		a.For(key, stop, ptx.Imm(-a.keys), func(key ptx.Operand) {
			load(a.maps.K, a.blocks, ring.Next(), tile, kvHead, key)
			load(a.maps.V, a.blocks, ring.Next(), tile, kvHead, key)
		}, ptxbuild.NoUnroll())
		// Each tile draws once, so the counter wraps to 0.
		a.Assign(number, a.Add(a.Atomic(ptx.OpInc, ptx.Global, a.counter, a.Sub(count, ptx.Imm(1))), ptx.NctaidX))
	}, ptxbuild.NoUnroll())
	stage := tiles.Next()
	a.notes.PutEnd(stage.Index)
	a.MbarrierArrive(stage.Full)
}

// An attender is a consumer warpgroup.
type attender struct {
	*attention
	team        parts.Team
	turns       parts.Turns
	tiles, ring *parts.Cursor
	softmax     ptxattention.Softmax
	// weights is P. It has yet to be multiplied by the values in valueSlot.
	query, weights, out         parts.Registers
	group, querySlot, valueSlot ptx.Operand
	// key starts the tile's next block.
	tile ptxattention.Place
	key  ptx.Operand
}

func (a *attention) consume(warp ptx.Operand) {
	c := &attender{attention: a, team: parts.Warpgroup(a.Function), tiles: a.tiles.Consumer(), ring: a.ring.Consumer(), group: a.Div(warp, ptx.Imm(parts.GroupWarps))}
	c.turns, c.tile = parts.NewTurns(a.Function, c.group, a.groups), a.NewPlace()
	c.querySlot, c.valueSlot, c.key = a.Reg(ptx.U32), a.Reg(ptx.U32), a.Reg(ptx.S32)
	c.query, c.out = c.team.Registers(a.Shape(groupRows)), c.team.Zeros(groupRows, a.Config.HeadSize)
	c.weights, c.softmax = c.team.Registers(parts.Shape{Type: a.Config.Type, Rows: groupRows, Columns: a.keys}), a.Softmax(c.out, a.ShrunkScale())

	c.nextTile()
	c.takeQueries()
	c.weighExactly(c.step(false, func() {}))
	a.While(func() ptx.Operand { return a.Var(ptx.Pred, ptx.Imm(1)) }, func() {
		// Blocks need a mask until the diagonal has passed, and again at the window's edge or before key 0.
		least, most := a.order.Unmasked(c.tile, a.keys)
		a.If(a.Compare(ptx.CmpLE, c.key, most), func() {
			a.While(func() ptx.Operand { return a.Compare(ptx.CmpGE, c.key, least) }, c.unmaskedStep, ptxbuild.NoUnroll())
		})
		_, stop := a.order.Backward(c.tile, a.keys)
		a.IfElse(a.Compare(ptx.CmpGT, c.key, stop), func() { c.out.ScaleRows(c.weighExactly(c.step(true, func() {}))) }, func() {
			done := a.NewPlace().Set(a.Kernel, c.tile)
			if !a.queriesInRegisters {
				c.tiles.Release(c.querySlot)
			}
			a.If(c.nextTile(), func() {
				c.turns.Take(func() { c.multiplyValues(c.out, 0, a.keys) })
				c.out.Wait()
				c.finish(done)
				a.Break()
			})
			// A tile's last P·V shares a step with the next tile's first Q·Kᵀ.
			c.takeQueries()
			c.weighExactly(c.step(true, func() { c.finish(done) }))
			c.out.Fill(ptx.Imm(0))
		})
	}, ptxbuild.NoUnroll())
	c.turns.Finish()
	a.maps.Finish()
}

// nextTile reads the producer's note, and returns whether the work has ended.
func (c *attender) nextTile() (ended ptx.Operand) {
	c.Assign(c.querySlot, c.tiles.Next().Index)
	return c.notes.Get(c.querySlot, c.tile)
}

func (c *attender) myQueries() parts.Shared {
	return c.queries.RowBlock(c.group, groupRows).Stage(c.querySlot)
}

func (c *attender) takeQueries() {
	key, _ := c.order.Backward(c.tile, c.keys)
	c.Assign(c.key, key)
	if c.queriesInRegisters {
		c.Shrink(c.query.Load(c.myQueries()))
		c.FenceAsync() // Nothing else makes the release wait for those loads.
		c.tiles.Release(c.querySlot)
	} else {
		c.ShrinkShared(c.myQueries(), c.Add(c.group, ptx.Imm(1+c.groups)))
	}
}

func (c *attender) multiplyKeys(slot ptx.Operand) parts.Registers {
	if c.queriesInRegisters {
		return c.team.Product(c.query, c.blocks.Stage(slot).Transposed())
	}
	return c.team.Product(c.myQueries(), c.blocks.Stage(slot).Transposed())
}

func (c *attender) multiplyValues(out parts.Registers, from, to int) {
	out.Accumulate(c.weights.Columns(from, to-from), c.blocks.Stage(c.valueSlot).Rows(from, to-from))
	c.team.Commit()
}

// step does P·V, if there is a P, and returns the next block's scores. It calls meanwhile between the ends of the two products.
func (c *attender) step(weighed bool, meanwhile func()) (scores parts.Registers) {
	keySlot := c.ring.Next().Index
	c.turns.Take(func() {
		if weighed {
			c.multiplyValues(c.out, 0, c.keys)
		}
		scores = c.multiplyKeys(keySlot)
		c.team.Commit()
	})
	if weighed {
		c.team.Wait(1)
		c.ring.Release(c.valueSlot)
	}
	meanwhile()
	c.Assign(c.valueSlot, c.ring.Next().Index)
	c.team.Wait(0)
	c.ring.Release(keySlot)
	return scores
}

// weighExactly masks the scores and makes P of them. It returns the factors by which the earlier keys' weights have shrunk.
func (c *attender) weighExactly(scores parts.Registers) parts.PerRow {
	c.Mask(scores, c.mine(c.tile), c.key)
	shrink := c.softmax.Raise(scores)
	c.weights.Set(c.softmax.Weights(scores, c.softmax.Sums))
	c.Assign(c.key, c.Sub(c.key, ptx.Imm(c.keys)))
	return shrink
}

// unmaskedStep takes no maximum. It keeps the references, and looks at the sums that it needs anyway:
// only if they are too large does the warp weigh the block again.
func (c *attender) unmaskedStep() {
	sums, late, scores := c.out.ZeroSums(), c.keys-c.early, parts.Registers{}
	if c.early == 0 {
		scores = c.step(true, func() {})
	} else {
		keySlot := c.ring.Next().Index
		c.turns.Take(func() {
			scores = c.multiplyKeys(keySlot)
			c.multiplyValues(c.out.Unfenced(), 0, c.early)
			c.multiplyValues(c.out, c.early, c.keys)
		})
		c.team.Wait(1)
		c.ring.Release(keySlot)
		early := c.softmax.Weights(scores.Columns(0, c.early), sums)
		// This wait also ends a basic block, which keeps ptxas from lifting the next one above those weights.
		nextSlot := c.ring.Next().Index
		c.team.Wait(0)
		c.ring.Release(c.valueSlot)
		c.Assign(c.valueSlot, nextSlot)
		c.weights.Columns(0, c.early).Set(early)
	}
	c.weights.Columns(c.early, late).Set(c.softmax.Weights(scores.Columns(c.early, late), sums))
	c.If(c.softmax.TooLarge(sums), func() {
		c.out.ScaleRows(c.softmax.Raise(scores))
		c.weights.Set(c.softmax.Weights(scores, sums.Set(c.out.ZeroSums())))
	})
	c.softmax.Sums.Zip(sums, c.Add)
	c.Assign(c.key, c.Sub(c.key, ptx.Imm(c.keys)))
}

// mine returns the place of the warpgroup's own queries in a tile.
func (c *attender) mine(tile ptxattention.Place) ptxattention.Place {
	return c.Below(tile, c.Mul(c.group, ptx.Imm(groupRows)))
}

func (c *attender) finish(tile ptxattention.Place) {
	c.maps.Store(c.softmax.Finish(c.out, c.mine(tile)), c.mine(tile))
	c.softmax.Reset()
}
