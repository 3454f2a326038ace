package hopper

import (
	"cmp"
	"fmt"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/choice"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/fewrows"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/int4"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/sm"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/layout"
)

const (
	// skinnyBatch is the most rows of A in a tile, and skinnyRows the most of B.
	skinnyBatch, skinnyRows = 64, 2 * wgmmaRows
	wgmmaRows               = parts.GroupWarps * parts.StripRows
	// skinnyResident blocks fit on a multiprocessor, so that the next kernel can start beside this one.
	skinnyResident = 2
	skinnyStages   = 12
)

func skinnyMostRows(t dtype.Type) int {
	if t == dtype.Int4 {
		// Up to here, widening B in each tile again should cost less than a round trip of B through memory at 16 bits.
		return 8 * skinnyBatch
	}
	return skinnyBatch
}

// rowUnit returns what a tile's rows of B are a multiple of. A warp's strip must have one block's scale factors.
func rowUnit(t dtype.Type) int {
	if t.ScaleBlock() > 0 {
		return parts.StripRows
	}
	return parts.StripRows / 2
}

// skinnyTilings starts with the rule that was fitted to an H100.
func skinnyTilings(c contract.GEMMConfig, gpu sm.GPU) []fewrows.Tiling {
	n, processors, depth := c.Size.N, max(gpu.Multiprocessors/max(c.Batch, 1), 1), fewrows.ChunkDepth(c.Type)
	// tiling cuts N into equal tiles of at most so many rows, for whole waves of so many at a time.
	tiling := func(batch, split, atATime, most int) fewrows.Tiling {
		atATime = max(atATime, 1)
		rows := intmath.RoundUp(intmath.CeilDiv(n, atATime*intmath.CeilDiv(n, atATime*most)), rowUnit(c.Type))
		rows, chunks := cmp.Or(c.Tile.N, max(rows, parts.StripRows)), 2
		if rows > wgmmaRows {
			chunks = 1
		}
		if c.Type == dtype.Int4 && cmp.Or(c.Tile.M, batch) < skinnyBatch {
			chunks *= 2
		}
		for chunks > 1 && c.Size.K%(chunks*depth) != 0 {
			chunks /= 2
		}
		if c.Size.K <= chunks*depth {
			split = 1
		}
		return fewrows.Tiling{Tile: contract.Size{M: batch, N: rows, K: chunks * depth}, Split: split}
	}
	batch := fewrows.Batch(c.Size.M, skinnyBatch)
	// Where A is cheap, two blocks for each multiprocessor see to it that none gets more than its share.
	short := tiling(batch, 2, processors, wgmmaRows)
	// Where A costs as much as B or more, there is one block for each, with a tall tile.
	if batch == skinnyBatch && c.Size.M <= batch && 2*n <= processors/2*wgmmaRows {
		batch /= 2
	}
	down, split := intmath.CeilDiv(c.Size.M, batch), 2
	if n*down > processors/2*skinnyRows {
		split = 1
	}
	tall, other := tiling(batch, split, processors/split/down, skinnyRows), tiling(batch, 3-split, processors/(3-split)/down, skinnyRows)
	if c.Type != dtype.Int4 && short.Tile.M < skinnyBatch {
		return []fewrows.Tiling{short, tall, other}
	}
	return []fewrows.Tiling{tall, short, other}
}

// A skinnyShape is what follows from a config.
type skinnyShape struct {
	// A stage has so many chunks of K. So many warpgroups lie one below another, and so many such sets take turns at the chunks.
	chunks, groups, turns int
	// A stage has B from its start, the scale factors of int4 from scalesAt, and A from aAt. TMA brings so many of its bytes.
	scalesAt, aAt, stageBytes, loadedBytes int
	// Each warp receives so many parts of units from others.
	landings int
}

func shapeSkinny(c contract.GEMMConfig) skinnyShape {
	s := skinnyShape{chunks: c.Tile.K / fewrows.ChunkDepth(c.Type), groups: intmath.CeilDiv(c.Tile.N, wgmmaRows), turns: 1}
	ofB, ofA, scales := c.Type.Bytes(c.Tile.N*c.Tile.K), c.Types().A().Bytes(c.Tile.M*c.Tile.K), 0
	// wgmma reads all its rows, past the tile's end if need be. Those sums are dropped.
	reach := ofB + (s.groups*wgmmaRows-c.Tile.N)*fewrows.LineBytes
	if c.Type == dtype.Int4 {
		reach, scales = 0, s.chunks*c.Tile.N/parts.StripRows*int4.ScaleBytes
		// One warpgroup alone cannot widen as fast as memory delivers.
		if s.groups == 1 && s.chunks > 1 && c.Split > 1 {
			s.turns = 2
		}
	}
	s.scalesAt, s.aAt = ofB, intmath.RoundUp(ofB+scales, layout.Swizzle128B.Alignment())
	s.stageBytes, s.loadedBytes = max(s.aAt+ofA, reach), ofB+scales+ofA
	ways := c.Split * s.turns
	s.landings = intmath.CeilDiv(c.Tile.M/fewrows.UnitColumns, ways) * (ways - 1)
	return s
}

func (s skinnyShape) warps() int { return s.groups * s.turns * parts.GroupWarps }

func (s skinnyShape) sharedBytes(stages int) int {
	return stages*(s.stageBytes+parts.StageBytes) + s.warps()*(s.landings*fewrows.UnitBytes+mbarrierSize)
}

const mbarrierSize = 8

func fitSkinny(c *contract.GEMMConfig, gpu sm.GPU) error {
	depth := fewrows.ChunkDepth(c.Type)
	if err := cmp.Or(
		choice.Among("its M", c.Tile.M, 8, 16, 32, skinnyBatch), choice.Within("its N", c.Tile.N, parts.StripRows, skinnyRows),
		choice.Among("its K", c.Tile.K, depth, 2*depth, 4*depth), choice.Among("the split", c.Split, 1, 2),
	); err != nil {
		return err
	}
	if c.Tile.N%rowUnit(c.Type) != 0 {
		return fmt.Errorf("its N must be a multiple of %d", rowUnit(c.Type))
	}
	s := shapeSkinny(*c)
	if c.Stages == 0 {
		budget := (gpu.SharedBytes+gpu.ReservedSharedBytes)/skinnyResident - gpu.ReservedSharedBytes
		for c.Stages = skinnyStages; c.Stages > 2 && s.sharedBytes(c.Stages) > budget; {
			c.Stages--
		}
	}
	return cmp.Or(choice.Within("the number of stages", c.Stages, 2, parts.MaxStages), gpu.CheckShared(c, s.sharedBytes(c.Stages)))
}
