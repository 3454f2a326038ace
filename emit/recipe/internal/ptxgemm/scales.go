package ptxgemm

import (
	"fmt"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/emit/recipe/portable"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
	"github.com/gpuisa/gpuisa/tensor"
)

// BlockScales are the scale factors of E4M3Block. They are few, so each thread reads its own while the tensor cores work.
type BlockScales struct {
	k    *Kernel
	a, b factors
}

type factors struct {
	at                  func(matrix ptx.Operand) ptx.Operand
	rowBytes, stepBytes ptx.Operand
}

// BlockScales adds their parameters, which follow B's. It returns nil for a type that has none.
func (k *Kernel) BlockScales() *BlockScales {
	if k.Tiling.Type != dtype.E4M3Block {
		return nil
	}
	add := func(in Input) (f factors) {
		view := func(p contract.Product) tensor.View {
			_, scales := in.Of(p)
			return scales
		}
		f.at, f.rowBytes = k.Batch("Scale"+in.Name, view)
		f.stepBytes = k.ColumnBytes("Scale"+in.Name, view)
		return f
	}
	return &BlockScales{k, add(k.A), add(k.B)}
}

// For returns what gives, at a step along K, the factor of each row of the sums at a row and a column. They must lie within one block of B's rows.
func (s *BlockScales) For(sums parts.Registers, top, left ptx.Operand) func(step ptx.Operand) parts.PerRow {
	k, block := s.k, dtype.E4M3Block.ScaleBlock()
	// Sums outside the matrix are dropped, so any factor does for them.
	inside := func(x, size ptx.Operand) ptx.Operand { return k.Min(x, k.Sub(size, ptx.Imm(1))) }
	ofA := sums.PerRowAt(func(row ptx.Operand) ptx.Operand {
		return k.MadWide(inside(k.Add(top, row), k.M), s.a.rowBytes, s.a.at(ptx.CtaidY))
	})
	ofB := k.MadWide(k.Div(inside(left, k.N), ptx.Imm(block)), s.b.rowBytes, s.b.at(k.Matrix))
	return func(step ptx.Operand) parts.PerRow {
		along := k.Div(k.Var(ptx.U32, step), ptx.Imm(block/k.Tiling.Tile.K))
		load := func(f factors, row ptx.Operand) ptx.Operand {
			return k.Load(ptx.Global, ptx.F32, k.MadWide(along, f.stepBytes, row))
		}
		b := load(s.b, ofB)
		return ofA.Mapped(func(row ptx.Operand) ptx.Operand { return k.Mul(load(s.a, row), b) })
	}
}

// tileScales does on the device what [contract.TileScales] does on the host.
func tileScales(plan *contract.Plan, p *contract.Product) {
	for _, v := range []*tensor.View{&p.ScaleA, &p.ScaleB} {
		if contract.IsPacked(*v) {
			continue
		}
		batch, padded := v.Extent(-3), *v
		whole, inTiles := scaleLayouts(v.Type(), batch, v.Extent(-2), v.Extent(-1))
		if whole.Count() != v.Count() {
			padded = plan.Zeros(whole)
			portable.Copy(plan, padded.Rows(0, v.Extent(-2)).Columns(0, v.Extent(-1)), v.Reshape(batch, v.Extent(-2), v.Extent(-1)))
		}
		if plan.Err != nil {
			return
		}
		words := inTiles(padded.Buffer)
		tiled := plan.Scratch(tensor.Dense(dtype.U32, words.Shape()...))
		if plan.Err != nil {
			return
		}
		portable.Copy(plan, tiled, words)
		*v = contract.Packed(tiled.Buffer)
	}
}

// scaleLayouts returns that of a batch of scale factors which are padded to whole tiles, and what views them as words in the order of the tiles.
// Within a tile, the rows that lie 32 apart are neighbours.
func scaleLayouts(t dtype.Type, batch, rows, blocks int) (padded tensor.Layout, inTiles func(device.Buffer) tensor.View) {
	const tileRows, tileBlocks, apart = layout.ScaleTileRows, layout.ScaleTileBlocks, 32
	down, across := intmath.CeilDiv(rows, tileRows), intmath.CeilDiv(blocks, tileBlocks)
	return tensor.Dense(t, batch, down*tileRows, across*tileBlocks), func(b device.Buffer) tensor.View {
		return tensor.Dense(dtype.U32, batch*down, tileRows/apart, apart, across).On(b).Permute(0, 3, 2, 1)
	}
}

// UntiledScales returns a copy in the workspace, as a plain view, of a product's ScaleB that [contract.TileScales] has packed.
func UntiledScales(plan *contract.Plan, p contract.Product, of dtype.Type) tensor.View {
	blocks := of.Scales(p.Size.K)
	whole, inTiles := scaleLayouts(of.Scale(), p.B.Extent(-3), p.Size.N, blocks)
	if p.ScaleB.Count() != whole.Bytes() {
		plan.Fail(fmt.Errorf("the packed ScaleB has %d bytes; for a B of %v it must have %d", p.ScaleB.Count(), p.B.Layout, whole.Bytes()))
	}
	padded := plan.Scratch(whole)
	if plan.Err == nil {
		words := inTiles(padded.Buffer)
		portable.Copy(plan, words, tensor.Dense(dtype.U32, words.Shape()...).On(p.ScaleB.Buffer))
	}
	return padded.Rows(0, p.Size.N).Columns(0, blocks)
}
