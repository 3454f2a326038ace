package ptxgemm

import (
	"cmp"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/choice"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/sm"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/tensor"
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

// CheckTMATile checks the N and the K of such a tile.
func CheckTMATile(t *Tiling) error {
	return cmp.Or(choice.Among("its N", t.Tile.N, 32, 64, 96, 128, 160, 192, 224, 256), choice.Among("its K", t.Tile.K, 8*DepthBytes/t.Type.Bits()))
}

// A Feed is A or B as TMA brings it to shared memory. TMA fills with zeros what lies outside the matrix, so the edges need no code.
type Feed struct {
	Input
	Global parts.Global
	// Stages is the ring, as it is stored.
	Stages parts.Shared
	// batch is empty, or the matrix of the batch that the block reads.
	batch []ptx.Operand
	k     *Kernel
}

// Feed adds an input's parameter and its ring. One copy brings a share of the stored rows, of so many shares.
func (k *Kernel) Feed(in Input, shares int) Feed {
	t, f := k.Tiling, Feed{Input: in, k: k}
	moved := parts.Tensor{Tile: in.Stored(t), L2Promotion: device.L2Promotion256B}
	if moved.Tile.Rows /= shares; t.Form.Strided {
		moved.Rank = 3
	}
	// One matrix that serves the whole batch is a batch of one, which every block reads.
	shared := func(v tensor.View) bool { return v.Extent(-3) == 1 || v.Stride(-3) == 0 }
	f.Global = moved.At(k.Function, k.Map(in.Name, moved, func(p contract.Product) (tensor.View, error) {
		if v := in.View(p); v.Rank() == 3 && shared(v) {
			return v.Index(0, 0), nil
		}
		return in.View(p), nil
	}))
	if t.Form.Strided {
		f.batch = []ptx.Operand{k.Min(ptx.CtaidY, k.U32(in.Name+"_last", func(p contract.Product) int {
			if shared(in.View(p)) {
				return 0
			}
			return p.Batch() - 1
		}))}
	}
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
	return func(first, step ptx.Operand, stage parts.Stage) {
		row, column := f.Order(first, k.Mul(step, ptx.Imm(k.Tiling.Tile.K)))
		f.Global.Load(to.Stage(stage.Index), stage.Full, append(f.batch, k.Add(row, skipped), column)...)
	}
}

// Produce has the thread call load for each stage as it falls empty. It runs ahead from
// one tile into the next, so the next tile's first stages arrive during the epilogue.
func (k *Kernel) Produce(pipeline *parts.Pipeline, load func(tile parts.Tile, step ptx.Operand, stage parts.Stage)) {
	cursor := pipeline.Producer()
	k.EachTile(func(tile parts.Tile) {
		sm.Times(k.Function, k.Steps, func(step ptx.Operand) { load(tile, step, cursor.Next()) })
	})
	if k.Tiling.Cluster.Blocks() > 1 {
		cursor.Drain()
	}
}
