package ptxgemm

import (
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

// tileScales does on the device what [contract.TileScales] does on the host. Within a tile, the rows that lie 32 apart are neighbours.
func tileScales(plan *contract.Plan, p *contract.Product) {
	const rows, blocks, apart = layout.ScaleTileRows, layout.ScaleTileBlocks, 32
	for _, v := range []*tensor.View{&p.ScaleA, &p.ScaleB} {
		if contract.IsPacked(*v) {
			continue
		}
		batch, down, across := v.Extent(-3), intmath.CeilDiv(v.Extent(-2), rows), intmath.CeilDiv(v.Extent(-1), blocks)
		padded := *v
		if whole := tensor.Dense(v.Type(), batch, down*rows, across*blocks); whole.Count() != v.Count() {
			padded = plan.Zeros(whole)
			portable.Copy(plan, padded.Rows(0, v.Extent(-2)).Columns(0, v.Extent(-1)), v.Reshape(batch, v.Extent(-2), v.Extent(-1)))
		}
		tiled := plan.Scratch(tensor.Dense(dtype.U32, batch*down, across, apart, rows/apart))
		if plan.Err != nil {
			return
		}
		portable.Copy(plan, tiled, tensor.Dense(dtype.U32, batch*down, rows/apart, apart, across).On(padded.Buffer).Permute(0, 3, 2, 1))
		*v = contract.Packed(tiled.Buffer)
	}
}
