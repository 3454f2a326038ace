package hopper

import (
	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/fewrows"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/int4"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/ptxgemm"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/sm"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
	"github.com/gpuisa/gpuisa/tensor"
)

// A feed is a tensor that TMA brings to a part of each stage. What lies outside it becomes zeros, so the edges need no code.
type feed struct {
	global parts.Global
	// matrix is the block's of the batch.
	matrix ptx.Operand
	stages parts.Shared
}

// newFeed adds a tensor's parameter. Its tile lies so many bytes into a stage.
func (k *skinny) newFeed(name string, of ptxgemm.Operand, t parts.Tensor, at int) (f feed) {
	t.L2Promotion = device.L2Promotion256B
	f.global, f.matrix = k.Map(name, t, of)
	f.stages = parts.SharedAt(k.Function, k.ring.Offset(int64(at)), t.Tile, t.Map().Swizzle, k.stageBytes)
	k.If(sm.Is(k.Function, ptx.TidX, nvidia.WarpSize), f.global.PrefetchMap)
	return f
}

// denseFeed is newFeed for so many rows of a matrix. A stage of several chunks comes in one copy, which needs rows of whole lines.
func (k *skinny) denseFeed(name string, of ptxgemm.Operand, t dtype.Type, rows, at int) feed {
	if k.chunks > 1 {
		k.Multiple = fewrows.LineBytes / t.Bytes(1)
	}
	return k.newFeed(name, of, parts.Tensor{Tile: parts.Shape{Type: t.Element(), Rows: rows, Columns: k.Config.Tile.K}, Rank: 3, Whole: k.chunks > 1}, at)
}

func (k *skinny) loadDense(f feed, row, step ptx.Operand, stage parts.Stage) {
	f.global.Load(f.stages.Stage(stage.Index), stage.Full, f.matrix, row, k.Mul(step, ptx.Imm(k.Config.Tile.K)))
}

// skinnyWeights is B on its way through the stages.
type skinnyWeights interface {
	// load has the producer start the copies of a step.
	load(step ptx.Operand, stage parts.Stage)
	// loadUnits has each warp start to read what brings its finished sums to their true size.
	loadUnits()
	// multiply has a consumer add all of the block's steps to its sums.
	multiply(skinnyConsumer)
}

type denseWeights struct {
	k *skinny
	feed
	scales *fewrows.BlockScales
}

func (k *skinny) newDenseWeights() denseWeights {
	w := denseWeights{k, k.denseFeed("B", fewrows.B, k.Config.Type, k.Config.Tile.N, 0), k.BlockScales()}
	w.global = w.global.Cached(k.Policy)
	return w
}

func (w denseWeights) load(step ptx.Operand, stage parts.Stage) {
	w.k.loadDense(w.feed, w.k.FirstOfB, step, stage)
}

func (denseWeights) loadUnits() {}

func (w denseWeights) multiply(c skinnyConsumer) {
	t, depth := c.Config.Type, fewrows.ChunkDepth(c.Config.Type)
	// The chunks lie one below another, and a warpgroup's rows of one may reach into what follows it.
	rows, reach, group := c.Config.Tile.N, c.groups*wgmmaRows, c.Div(c.strip, ptx.Imm(parts.GroupWarps))
	all := parts.SharedAt(c.Function, c.ring, parts.Shape{Type: t.Element(), Rows: (c.chunks-1)*rows + reach, Columns: depth}, layout.Swizzle128B, c.stageBytes)
	c.eachStage(func(step, stage ptx.Operand) {
		b, a := all.Stage(stage), c.a.stages.Stage(stage)
		product := c.sums
		if fewrows.Promotes(t) {
			product = c.team.Registers(c.sums.Shape())
		}
		for chunk := range c.chunks {
			keep := ptx.Imm(1)
			if w.scales != nil || fewrows.Promotes(t) && chunk == 0 {
				keep = ptx.Imm(0)
			}
			add := w.scales.Load(c.Mad(step, ptx.Imm(c.chunks), ptx.Imm(chunk)), c.Add(c.FirstOfB, c.firstRow()))
			product.AccumulateIf(keep, b.Rows(chunk*rows, reach).RowBlock(group, wgmmaRows), a.Columns(chunk*depth, depth).Transposed())
			// Each chunk has scale factors of its own. Other products last for the stage.
			last := chunk == c.chunks-1
			if !last && w.scales == nil {
				continue
			}
			if product.Wait(); last {
				c.cursor.Release(stage)
			}
			if fewrows.Promotes(t) {
				add(c.sums, product)
			}
		}
	})
}

type int4Weights struct {
	k             *skinny
	codes, scales feed
	// The units follow the scale factors in a matrix, from which each lane reads its word.
	matrix parts.Strided
	units  ptx.Operand
}

func (k *skinny) newInt4Weights() *int4Weights {
	const blockWords, scaleWords = int4.BlockBytes / 4, int4.ScaleBytes / 4
	w, strips := &int4Weights{k: k}, k.Config.Tile.N/parts.StripRows
	w.codes = k.newFeed("B", func(p contract.Product) tensor.View {
		return p.B.Reshape(p.B.Extent(0), p.B.Extent(1), p.B.Extent(2)/blockWords, blockWords)
	}, parts.Tensor{Tile: parts.Shape{Type: dtype.U32, Rows: k.chunks * strips, Columns: blockWords}, Rank: 4, Planes: k.chunks, Unswizzled: true}, 0)
	w.scales = k.newFeed("ScaleB", func(p contract.Product) tensor.View { return p.ScaleB.Rows(0, p.B.Extent(1)) },
		parts.Tensor{Tile: parts.Shape{Type: dtype.U32, Rows: k.chunks, Columns: strips * scaleWords}, Rank: 3, Unswizzled: true}, k.scalesAt)
	w.codes.global, w.scales.global = w.codes.global.Cached(k.Policy), w.scales.global.Cached(k.Policy)
	w.matrix = k.Matrix("units", dtype.U32, fewrows.ScaleB)
	return w
}

func (w *int4Weights) load(step ptx.Operand, stage parts.Stage) {
	k := w.k
	group, strip := k.Mul(step, ptx.Imm(k.chunks)), k.Div(k.FirstOfB, ptx.Imm(parts.StripRows))
	w.codes.global.Load(w.codes.stages.Stage(stage.Index), stage.Full, w.codes.matrix, group, strip, ptx.Imm(0))
	w.scales.global.Load(w.scales.stages.Stage(stage.Index), stage.Full, w.scales.matrix, group, k.Mul(strip, ptx.Imm(int4.ScaleBytes/4)))
}

func (w *int4Weights) loadUnits() {
	w.units = w.k.LoadUnits(w.matrix, w.k.Add(w.k.FirstOfB, w.k.firstRow()))
}

// multiply widens half a block in the registers while the tensor core works on the half before.
func (w *int4Weights) multiply(c skinnyConsumer) {
	// A stage has the blocks of each chunk in turn. A warp that has no rows repeats the tile's last.
	strips, count := c.Config.Tile.N/parts.StripRows, c.chunks/c.turns
	first := c.Mad(c.turn, ptx.Imm(count*strips), c.Min(c.strip, ptx.Imm(strips-1)))
	g, _ := int4.Quad(c.Function)
	codes := c.Index(c.Index(w.codes.stages.Address(), first, int4.BlockBytes), c.Rem(ptx.TidX, ptx.Imm(nvidia.WarpSize)), sm.ChunkBytes)
	scales := c.Index(c.Index(w.scales.stages.Address(), first, int4.ScaleBytes), g, 4)
	activations := c.a.stages.ColumnBlock(c.turn, count*int4.Group)
	half := parts.Shape{Type: c.Config.Activations, Rows: wgmmaRows, Columns: int4.Group / 2}

	c.eachStage(func(_, stage ptx.Operand) {
		a, codes, scales := activations.Stage(stage), c.Index(codes, stage, c.stageBytes), c.Index(scales, stage, c.stageBytes)
		read := func(chunk int) (factors ptx.Operand, halves [2][]ptx.Operand) {
			for i := range halves {
				halves[i] = c.LoadMatrices(4, false, codes.Offset(int64(chunk*strips*int4.BlockBytes+i*int4.BlockBytes/2)))
			}
			return c.Load(ptx.Shared, ptx.U32, scales.Offset(int64(chunk*strips*int4.ScaleBytes))), halves
		}
		factors, halves := read(0)
		for chunk := range count {
			widener := int4.NewWidener(c.Function, half.Type, factors)
			for i, words := range halves {
				wide := c.team.Holding(half, widener.Fragments(words...))
				if i == 1 && chunk+1 < count {
					factors, halves = read(chunk + 1)
				}
				c.sums.Accumulate(wide, a.Columns((2*chunk+i)*half.Columns, half.Columns).Transposed())
				c.team.Commit()
				c.team.Wait(1)
			}
		}
		c.team.Wait(0)
		c.cursor.Release(stage)
	})
	c.Amplify(c.sums.Strip(0), w.units)
}
