package ampere

import (
	"cmp"
	"math/bits"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/choice"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/fewrows"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/sm"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// FewRows returns the family mma-few, for an M up to 32, or with int4 up to 64. A tile is 8, 16 or 32 rows of A by 16, 32 or 64
// of B. Split is the number of warps in a block, and Stages how many steps of B are on their way to each.
//
// B's rows are the mma's rows, and A's its columns. Both come straight from global memory to the registers, 16 bytes a lane:
// a sum does not care for the order of K, so a lane's neighbouring bytes serve as its part of two fragments, in both operands.
// The warps take turns at the steps along K, and meet once, to add their sums in a fixed order.
func FewRows() contract.GEMMFamily {
	return fewrows.Core{
		Name: "mma-few", Targets: sm.TargetsWith(ptx.SM80), Tilings: skinnyTilings, Fit: fitSkinny, Write: writeSkinny,
		MostRows: func(t dtype.Type) int {
			if t == dtype.Int4 {
				return 2 * skinnyBatch
			}
			return skinnyBatch
		},
	}.Family()
}

// skinnyBatch is the most rows of A in a tile, and skinnyWarps the most warps in a block.
const skinnyBatch, skinnyWarps = 32, 8

func skinnyTilings(c contract.GEMMConfig, gpu sm.GPU) (all []fewrows.Tiling) {
	batch, depth := fewrows.Batch(c.Size.M, skinnyBatch), fewrows.ChunkDepth(c.Type)
	// Each tile reads all of A again, so it grows with A's share of the bytes, while there are tiles enough to go round.
	rows := max(batch, parts.StripRows)
	if c.Type == dtype.Int4 {
		rows = 2 * batch
	}
	for rows > parts.StripRows && 4*c.Size.N*intmath.CeilDiv(c.Size.M, batch)*max(c.Batch, 1) < 3*gpu.Multiprocessors*rows {
		rows /= 2
	}
	for _, rows := range []int{rows, 16, 32} {
		stages := 2
		if c.Type == dtype.Int4 && rows == parts.StripRows {
			stages = 4
		}
		warps := min(1<<bits.Len(uint(c.Size.K/depth/stages/2)), skinnyWarps)
		for _, warps := range []int{warps, max(warps/2, 1)} {
			all = append(all, fewrows.Tiling{Tile: contract.Size{M: batch, N: rows, K: depth}, Split: warps, Stages: stages})
		}
	}
	return all
}

func fitSkinny(c *contract.GEMMConfig, gpu sm.GPU) error {
	if err := cmp.Or(
		choice.Among("its M", c.Tile.M, 8, 16, skinnyBatch), choice.Among("its N", c.Tile.N, 16, 32, 64), choice.Among("its K", c.Tile.K, fewrows.ChunkDepth(c.Type)),
		choice.Among("the split", c.Split, 1, 2, 4, skinnyWarps), choice.Among("the number of stages", c.Stages, 2, 4),
	); err != nil {
		return err
	}
	_, registers := skinnyRegisters(*c)
	return cmp.Or(choice.Within("the estimate of each thread's registers", registers, 0, nvidia.ThreadRegisters), gpu.CheckShared(c, landingBytes(*c)))
}

// skinnyRegisters returns how many steps of A are on their way to each warp, and about how many registers a thread needs.
func skinnyRegisters(c contract.GEMMConfig) (stagesOfA, registers int) {
	const others, forEachStrip = 40, 4
	step := func(t dtype.Type, rows int) int { return t.Bytes(rows*c.Tile.K) / 4 / nvidia.WarpSize }
	ofA, held := step(c.Types().A(), c.Tile.M), c.Tile.M*c.Tile.N/nvidia.WarpSize
	if stagesOfA = 1; ofA <= 16 && !fewrows.Promotes(c.Type) || ofA <= 8 {
		stagesOfA = 2
	}
	if fewrows.Promotes(c.Type) {
		held += c.Tile.M * parts.StripRows / nvidia.WarpSize
		// For these targets ptxas widens FP8 to f16, and keeps all of A so from one strip to the next.
		if c.Target.Has(ptx.SM90) && !c.Target.Has(ptx.SM120) && c.Tile.N > parts.StripRows {
			held += 2 * ofA
		}
	}
	return stagesOfA, stagesOfA*ofA + c.Stages*step(c.Type, c.Tile.N) + held + c.Tile.N/parts.StripRows*forEachStrip + others
}

// landingBytes returns the shared memory in which the warps leave their sums.
func landingBytes(c contract.GEMMConfig) int { return c.Split * dtype.F32.Bytes(c.Tile.M*c.Tile.N) }

type skinny struct {
	*fewrows.Kernel
	team parts.Team
	sums parts.Registers
	// a and b are the rings of registers that the operands are loaded into.
	a      activations
	b      weights
	scales *fewrows.BlockScales
}

func writeSkinny(base *fewrows.Kernel) {
	c := base.Config
	k := &skinny{Kernel: base, team: parts.OneWarp(base.Function)}
	stagesOfA, registers := skinnyRegisters(c)
	k.Block(c.Split * nvidia.WarpSize)
	// This bound leaves a thread either 128 registers, or as many as it can name.
	k.MinBlocks(skinnyWarps / c.Split * min(nvidia.Registers/(skinnyWarps*nvidia.WarpSize*registers), 2))
	k.AdmitNext()
	k.Begin()
	k.a, k.b, k.scales = k.newActivations(stagesOfA), k.newWeights(), k.BlockScales()
	warp := parts.Warp(k.Function)
	k.sums = k.Sums(k.team, c.Tile.N)

	steps := k.Div(k.K, ptx.Imm(c.Tile.K))
	later := func(step ptx.Operand, turns int) ptx.Operand { return k.Add(step, ptx.Imm(turns*c.Split)) }
	whole := func(step ptx.Operand) source { return source{step: step, exists: k.Compare(ptx.CmpLT, step, steps)} }
	out := k.Await(func() {
		for stage := range c.Stages {
			k.b.load(stage, whole(later(warp, stage)))
		}
		k.b.loadUnits()
	})
	for stage := range stagesOfA {
		k.a.load(stage, whole(later(warp, stage)))
	}
	k.For(warp, steps, ptx.Imm(c.Stages*c.Split), func(first ptx.Operand) {
		for stage := range c.Stages {
			step := later(first, stage)
			if stage > 0 {
				k.If(k.Compare(ptx.CmpGE, step, steps), k.Break)
			}
			k.multiply(stage, step)
			k.a.load(stage%stagesOfA, whole(later(step, stagesOfA)))
			k.b.load(stage, whole(later(step, c.Stages)))
		}
	}, ptxbuild.NoUnroll())

	// The warp whose turn it is takes what is left of K, so that the loop need not fill anything with zeros.
	rest := k.Rem(k.K, ptx.Imm(c.Tile.K))
	k.If(k.And(k.Compare(ptx.CmpNE, rest, ptx.Imm(0)), k.Compare(ptx.CmpEQ, k.Rem(steps, ptx.Imm(c.Split)), warp)), func() {
		last := source{step: steps, columns: rest}
		k.a.load(0, last)
		k.b.load(0, last)
		k.multiply(0, steps)
	})
	k.b.amplify()
	k.finish(out, warp)
}

// multiply adds the step that a stage holds to the sums.
func (k *skinny) multiply(stage int, step ptx.Operand) {
	a, add := k.a.stages[stage%len(k.a.stages)], k.scales.Load(step, k.FirstOfB)
	for strip := range k.Config.Tile.N / parts.StripRows {
		if !fewrows.Promotes(k.Config.Type) {
			k.b.multiply(k.sums.Strip(strip), stage, strip, a)
			continue
		}
		product := k.Sums(k.team, parts.StripRows)
		k.b.multiply(product, stage, strip, a)
		add(k.sums.Strip(strip), product)
	}
}

// finish adds the warps' sums and stores them. The warps take turns at the units.
func (k *skinny) finish(out *fewrows.Writer, warp ptx.Operand) {
	warps, units, across := k.Config.Split, fewrows.Units(k.sums), ptx.Imm(k.Config.Tile.M/fewrows.UnitColumns)
	landing := k.Index(k.DynamicShared(landingBytes(k.Config), sm.ChunkBytes), k.Rem(ptx.TidX, ptx.Imm(nvidia.WarpSize)), sm.ChunkBytes)
	mine := k.Index(landing, warp, fewrows.UnitBytes)
	for i, unit := range units {
		k.Store(ptx.Shared, mine.Offset(int64(i*warps*fewrows.UnitBytes)), unit...)
	}
	k.SyncBlock()
	k.For(warp, ptx.Imm(len(units)), ptx.Imm(warps), func(unit ptx.Operand) {
		first, shares := k.Index(landing, unit, warps*fewrows.UnitBytes), make([][]ptx.Operand, warps)
		for i := range shares {
			shares[i] = k.LoadVector(ptx.Shared, units[0][0].Type(), len(units[0]), first.Offset(int64(i*fewrows.UnitBytes)))
		}
		out.Store(k.Total(shares), k.Mul(k.Rem(unit, across), ptx.Imm(fewrows.UnitColumns)), k.Mul(k.Div(unit, across), ptx.Imm(parts.StripRows)))
	}, ptxbuild.NoUnroll())
}
