package fewrows

import (
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// likelyRows returns the M to choose a tile for. The groups' counts differ, and one that outgrows a tile reads its B again.
func likelyRows(c contract.GEMMConfig) int {
	if c.Form.Grouped && c.Batch > 1 {
		return 2 * c.Size.M
	}
	return c.Size.M
}

// mostTilesDown returns how many rows of tiles a product needs, however its rows are shared among its groups.
func mostTilesDown(p contract.Product, tileRows int) int {
	if !p.Groups.IsSet() {
		return intmath.CeilDiv(p.Size.M, tileRows)
	}
	// A group's first row starts a tile.
	firsts := min(p.Groups.Count(), p.Size.M)
	return firsts + (p.Size.M-firsts)/tileRows
}

// enterGroup finds the group that has a tile, where those of all groups are numbered in one row, and sets M and the matrix to that group's.
// It returns the tile's number within the group, the group's first row, and its rows of tiles. A block past the last tile ends here.
//
// Each warp looks at 32 groups at a time, since a model may have hundreds.
func (k *Kernel) enterGroup(number ptx.Operand) (inGroup, top, down ptx.Operand) {
	tile, lane := k.Config.Tile, k.Rem(ptx.TidX, ptx.Imm(nvidia.WarpSize))
	counts, groups := k.Groups()
	across := k.U32("tiles_across", func(p contract.Product) int { return intmath.CeilDiv(p.Size.N, tile.N) })
	wanted := k.Div(number, across)
	k.AwaitPrevious()

	// The lane's group has the rows from start up to end, and the rows of tiles up to through.
	zero := func() ptx.Operand { return k.Var(ptx.U32, ptx.Imm(0)) }
	first, start, end, through, passed := zero(), zero(), zero(), zero(), zero()
	tilesOf := func(from, to ptx.Operand) ptx.Operand {
		return k.Div(k.Add(k.Sub(to, from), ptx.Imm(tile.M-1)), ptx.Imm(tile.M))
	}
	ofLast := func(x ptx.Operand) ptx.Operand { return k.Shuffle(ptx.ShuffleIdx, x, ptx.Imm(nvidia.WarpSize-1)) }
	k.While(func() ptx.Operand {
		group, count := k.Add(first, lane), k.Var(ptx.S32, ptx.Imm(0))
		ptx.Ld{Space: ptx.Global, Type: ptx.S32, D: count, A: k.Index(counts, group, 4)}.Emit(k.When(k.Compare(ptx.CmpLT, group, groups)))
		// The counts may add up to more than 32 bits hold.
		rows := k.Convert(ptx.U64, k.Bitcast(ptx.U32, k.Max(count, ptx.Imm(0))))
		sum := k.Add(k.WarpScan(rows), k.Convert(ptx.U64, ofLast(end)))
		cut := func(row ptx.Operand) ptx.Operand { return k.Convert(ptx.U32, k.Min(row, k.Convert(ptx.U64, k.M))) }
		k.Assign(start, cut(k.Sub(sum, rows)))
		k.Assign(end, cut(sum))
		k.Assign(through, k.Add(k.WarpScan(tilesOf(start, end)), ofLast(through)))
		k.Assign(passed, k.OnesCount(k.Vote(ptx.VoteModeBallot, k.Compare(ptx.CmpLE, through, wanted))))
		return k.Compare(ptx.CmpEQ, passed, ptx.Imm(nvidia.WarpSize))
	}, func() {
		k.Assign(first, k.Add(first, passed))
		k.If(k.Compare(ptx.CmpGE, first, groups), func() { k.Return() })
	}, ptxbuild.NoUnroll())

	ofGroup := func(x ptx.Operand) ptx.Operand { return k.Shuffle(ptx.ShuffleIdx, x, passed) }
	k.matrix, top, k.M = k.Add(first, passed), ofGroup(start), ofGroup(end)
	down = tilesOf(top, k.M)
	return k.Sub(number, k.Mul(k.Sub(ofGroup(through), down), across)), top, down
}
