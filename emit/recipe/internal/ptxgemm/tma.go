package ptxgemm

import (
	"fmt"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/choice"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/sm"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// DepthBytes is how much of each row a stage holds that TMA fills: one row of the widest swizzle.
const DepthBytes = 128

// TMATiles returns tiles of the given M and N, and of such a stage's K.
func TMATiles(t dtype.Type, extents ...[2]int) (tiles []contract.Size) {
	for _, e := range extents {
		tiles = append(tiles, contract.Size{M: e[0], N: e[1], K: 8 * DepthBytes / t.Bits()})
	}
	return tiles
}

// CheckTMATile checks the K of such a tile, and that its N is a multiple of a unit.
func CheckTMATile(t *Tiling, unit int) error {
	const least, most = 32, 256
	if n := t.Tile.N; n < least || n > most || n%unit != 0 {
		return fmt.Errorf("its N must be a multiple of %d from %d to %d", unit, least, most)
	}
	return choice.Among("its K", t.Tile.K, 8*DepthBytes/t.Type.Bits())
}

// A Feed is A or B as TMA brings it to shared memory. TMA fills with zeros what lies outside the matrix, so the edges need no code.
type Feed struct {
	Input
	Global parts.Global
	// Stages is the ring, as it is stored.
	Stages parts.Shared
	// last is the number of its last matrix, if the form has batches.
	last ptx.Operand
	k    *Kernel
}

// Feed adds an input's parameter and its ring. One copy brings a share of the stored rows, of so many shares.
func (k *Kernel) Feed(in Input, shares int) Feed {
	t, f := k.Tiling, Feed{Input: in, k: k}
	moved := parts.Tensor{Tile: in.Stored(t), L2Promotion: device.L2Promotion128B}
	if moved.Tile.Rows /= shares; t.Form.Strided {
		moved.Rank = 3
	}
	f.Global, f.last = k.Input(in.Name, moved, in.View)
	f.Stages = parts.NewShared(k.Function, in.Stored(t), t.Stages)
	k.PrefetchMap(f.Global)
	return f
}

// PrefetchMap fetches a tensor map while the barriers are being set up.
func (k *Kernel) PrefetchMap(g parts.Global) { k.If(sm.Is(k.Function, k.Warp, 1), g.PrefetchMap) }

// A Load starts the copy of an input from one of its rows on, at a step along K, into a stage.
type Load func(first, step ptx.Operand, stage parts.Stage)

// Share returns what loads the share with that number, a U32.
func (f Feed) Share(number ptx.Operand) Load {
	k, rows := f.k, f.Global.Tile.Rows
	to, skipped := f.Stages.RowBlock(number, rows), k.Mul(number, ptx.Imm(rows))
	if f.Name == k.B.Name {
		// With few rows, each part of B is read about once, and would only push A out of the L2 cache.
		const fewRows = 512
		f.Global = f.Global.Cached(k.evictFirstIf(k.Compare(ptx.CmpLE, k.M, ptx.Imm(fewRows))))
	}
	return func(first, step ptx.Operand, stage parts.Stage) {
		var at []ptx.Operand
		if f.last.IsSet() {
			at = append(at, k.Min(k.Matrix, f.last))
		}
		row, column := f.Order(first, k.Mul(step, ptx.Imm(k.Tiling.Tile.K)))
		f.Global.Load(to.Stage(stage.Index), stage.Full, append(at, k.Add(row, skipped), column)...)
	}
}

// A Fill starts some of the copies into a stage, for a tile's step along K.
type Fill func(tile parts.Tile, step ptx.Operand, stage parts.Stage)

// LoadEarly has one thread of a warp start on B for the first stages, if B is constant. It stands before Await.
func (k *Kernel) LoadEarly(warp int, pipeline *parts.Pipeline, b func() Fill) {
	if !k.Tiling.Form.ConstantB {
		return
	}
	k.early = k.Min(k.Steps, ptx.Imm(k.Tiling.Stages))
	k.If(sm.Is(k.Function, k.Warp, warp), func() {
		first, _ := k.Tiling.Schedule().Turns(k.Function)
		tiles, place := k.Tiling.Schedule().Order(k.Function, k.M, k.N)
		k.If(k.And(k.Elect(), k.Compare(ptx.CmpLT, first, tiles)), func() {
			tile, load := place(first), b()
			sm.Times(k.Function, k.early, func(step ptx.Operand) { load(tile, step, pipeline.Stage(step)) })
		})
	})
}

// Produce has the thread fill each stage as it falls empty, first with B, which also tells the stage how many bytes to expect.
// It runs ahead from one tile into the next, so the next tile's first stages arrive during the epilogue.
func (k *Kernel) Produce(pipeline *parts.Pipeline, b, rest func() Fill) {
	cursor, loadB, loadRest := pipeline.Producer(), b(), rest()
	if k.early.IsSet() {
		loaded, load := k.Var(ptx.U32, k.early), loadB
		loadB = func(tile parts.Tile, step ptx.Operand, stage parts.Stage) {
			k.IfElse(sm.Is(k.Function, loaded, 0), func() { load(tile, step, stage) }, func() { k.Assign(loaded, k.Sub(loaded, ptx.Imm(1))) })
		}
	}
	k.EachTile(func(tile parts.Tile) {
		sm.Times(k.Function, k.Steps, func(step ptx.Operand) {
			stage := cursor.Next()
			loadB(tile, step, stage)
			loadRest(tile, step, stage)
		})
	})
	if k.Tiling.Cluster.Blocks() > 1 {
		cursor.Drain()
	}
}
