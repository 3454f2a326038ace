package int4

import (
	"cmp"
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/choice"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/tensor"
)

// Widened returns the family for many rows that widens the weights into the workspace, and has a PTX family multiply them.
// Its configs are that family's.
func Widened(ordinary contract.GEMMFamily) contract.GEMMFamily {
	offer := ordinary.Offer
	offer.Name, offer.Types = ordinary.Name+"-int4", []dtype.Type{dtype.Int4}
	// The widened weights have K contiguous, and are written just before they are read.
	widened := func(c contract.GEMMConfig) contract.GEMMConfig {
		c.Type, c.Activations, c.Form.TransposedB, c.Form.ConstantB = c.Types().A(), 0, false, false
		return c
	}
	configs := func(c contract.GEMMConfig) ([]contract.GEMMConfig, error) {
		c.Type = cmp.Or(c.Type, dtype.Int4)
		c, err := c.WithResult(offer.Name)
		if err := cmp.Or(choice.Offered(offer.Name, "type", c.Type, offer.Types...), err); err != nil {
			return nil, err
		}
		all, err := ordinary.Configs(widened(c))
		for i := range all {
			all[i].Type, all[i].Activations = dtype.Int4, all[i].Type
		}
		return all, err
	}
	write := func(c contract.GEMMConfig) (*contract.GEMM, error) {
		g, err := ordinary.Write(widened(c))
		if err != nil {
			return nil, err
		}
		to, multiply := g.In, g.Steps
		widen := newPass(c.Target, "int4_widen", func(k pass) { k.widen(to) })
		Declare(g, c.Target, to)
		g.Steps = func(plan *contract.Plan, kernel *device.Kernel, p contract.Product) {
			p, err := Shaped(p)
			plan.Fail(err)
			matrices := p.B.Extent(0)
			wide := plan.Scratch(tensor.Dense(to, matrices, p.Size.N, p.Size.K))
			if plan.Err != nil {
				return
			}
			widen(plan, matrices, p.Size, p.B.Buffer, p.ScaleB.Buffer, wide.Buffer)
			if p.B, p.ScaleB, p.ConstantB = wide, (tensor.View{}), false; matrices == 1 {
				p.B = wide.Index(0, 0)
			}
			multiply(plan, kernel, p)
		}
		return g, nil
	}
	return contract.GEMMFamily{Offer: offer, Configs: configs, Write: write}
}

// widen writes dense matrices, whose rows are whole 16 bytes.
func (k pass) widen(to dtype.Type) {
	const vectorColumns = 8
	codes, scales, wide := k.Pointer("B"), k.Pointer("ScaleB"), k.Pointer("wide")
	gains := Gains(k.Function, to, k.Load(ptx.Global, ptx.U32, k.scalesAt(scales, k.groups)))
	k.eachGroup(func(group ptx.Operand) {
		widener := NewWidener(k.Function, to, k.Load(ptx.Global, ptx.U32, k.scalesAt(scales, group)))
		for piece := range 2 {
			address, column := k.pieceAt(codes, group, piece)
			for registers := range slices.Chunk(widener.Piece(k.LoadVector(ptx.Global, ptx.U32, 4, address)), vectorColumns) {
				for half, gain := range gains {
					var vector []ptx.Operand
					for i := half; i < len(registers); i += 2 {
						pair := k.Unpack(registers[i])
						vector = append(vector, k.Pack(wideTypes[to].pair, k.Mul(k.Convert(ptx.F32, pair[0]), gain), k.Mul(k.Convert(ptx.F32, pair[1]), gain)))
					}
					row, exists := k.row(half)
					at := k.Index(wide, k.Mad(row, k.Convert(ptx.U64, k.columns), k.Convert(ptx.U64, column)), to.Bytes(1))
					k.Guarded(k.And(exists, k.Compare(ptx.CmpLT, column, k.columns)), func() { k.Store(ptx.Global, at, vector...) })
				}
				column = k.Add(column, ptx.Imm(vectorColumns))
			}
		}
	})
}
