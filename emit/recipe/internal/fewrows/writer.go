package fewrows

import (
	"errors"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/int4"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/sm"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/tensor"
)

// A Writer finishes units, and stores them from the registers. D is tiny beside B, so any N and any alignment will do.
type Writer struct {
	k           *Kernel
	c, d        parts.Strided
	alpha, beta ptx.Operand
	// apply is nil if there is no epilogue.
	apply func(row, column, x, y ptx.Operand) (_, _ ptx.Operand)
}

// Await adds the last parameters: C, D, α, β and then the user's, whose function may read memory at once. So it first waits for
// the kernel before. It runs what starts to read B ahead of that wait only if B is constant.
func (k *Kernel) Await(readB func()) *Writer {
	switch form := k.Config.Form; {
	case form.Grouped: // Begin has waited.
		readB()
	case form.ConstantB:
		readB()
		k.AwaitPrevious()
	default:
		k.AwaitPrevious()
		readB()
	}
	c, w := k.Config, &Writer{k: k}
	w.c = k.Matrix("C", c.Out, func(p contract.Product) tensor.View { return p.C })
	w.d = k.Matrix("D", c.Out, func(p contract.Product) tensor.View { return p.D })
	if c.Out != dtype.I32 {
		w.alpha, w.beta = k.Alpha(), k.Beta()
	}
	if pairs := k.Epilogue(c, k.matrix, k.beside); pairs != nil {
		w.apply = pairs(k.Function)
	}
	return w
}

// beside returns the second column of a pair. At the end of an odd row that is the first again.
func (k *Kernel) beside(column ptx.Operand) ptx.Operand {
	return k.Clamp(k.Add(column, ptx.Imm(1)), k.N)
}

// Units cuts a warp's sums into units, strip after strip.
func Units(sums parts.Registers) (units [][]ptx.Operand) {
	for row := 0; row < sums.Shape().Rows; row += parts.StripRows {
		for column := 0; column < sums.Shape().Columns; column += UnitColumns {
			units = append(units, sums.Rows(row, parts.StripRows).Columns(column, UnitColumns).Operands())
		}
	}
	return units
}

// Total adds the parts of a unit, always in the order in which they are given.
func (k *Kernel) Total(parts [][]ptx.Operand) []ptx.Operand {
	total := append([]ptx.Operand{}, parts[0]...)
	for _, part := range parts[1:] {
		for i, x := range part {
			total[i] = k.Add(total[i], x)
		}
	}
	return total
}

// Store writes a unit, given its first row of A and of B within the tile. What lies outside the tile or the matrix is dropped.
func (w *Writer) Store(unit []ptx.Operand, ofA, ofB ptx.Operand) {
	k := w.k
	// Lane 4g+t has columns g and g+8 of two rows of D. It trades one with its neighbour, and then has a pair in each row.
	g, t := int4.Quad(k.Function)
	odd := sm.Is(k.Function, k.And(g, ptx.Imm(1)), 1)
	inTile := k.Add(k.Select(odd, k.Add(g, ptx.Imm(parts.StripRows/2-1)), g), ofB)
	column := k.Add(k.FirstOfB, inTile)
	wanted := k.And(k.Compare(ptx.CmpLT, inTile, ptx.Imm(k.Config.Tile.N)), k.Compare(ptx.CmpLT, column, k.N))
	var pairs [2][2]ptx.Operand
	for i := range pairs {
		got := k.Shuffle(ptx.ShuffleBfly, k.Select(odd, unit[i], unit[2+i]), ptx.Imm(4))
		pairs[i] = [2]ptx.Operand{k.Select(odd, got, unit[i]), k.Select(odd, unit[2+i], got)}
	}
	for i, pair := range pairs {
		row := k.Add(k.Add(k.FirstOfA, ofA), k.Mad(t, ptx.Imm(2), ptx.Imm(i)))
		k.If(k.And(wanted, k.Compare(ptx.CmpLT, row, k.M)), func() { w.storePair(pair, row, column) })
	}
}

// storePair finishes and writes two neighbours.
func (w *Writer) storePair(pair [2]ptx.Operand, row, column ptx.Operand) {
	k, out := w.k, nvidia.PTXType(w.d.Type)
	columns := [2]ptx.Operand{column, k.beside(column)}
	both := k.Compare(ptx.CmpNE, columns[0], columns[1])
	for i, x := range pair {
		if w.alpha.IsSet() {
			x = k.Mul(k.Convert(ptx.F32, x), w.alpha)
		}
		pair[i] = k.Var(x.Type(), x)
	}
	k.If(k.Compare(ptx.CmpNE, w.c.Address, ptx.Imm(0)), func() {
		for i, x := range pair {
			if old := k.Load(ptx.Global, out, w.c.At(k.Function, row, columns[i])); w.beta.IsSet() {
				k.Assign(x, k.Mad(k.Convert(ptx.F32, old), w.beta, x))
			} else {
				k.Assign(x, k.Add(x, old))
			}
		}
	})
	if w.apply != nil {
		if pair[0], pair[1] = w.apply(row, column, pair[0], k.Select(both, pair[1], pair[0])); pair[0].Type() != ptx.F32 || pair[1].Type() != ptx.F32 {
			k.Fail(errors.New("the epilogue's function must return an .f32; see Convert and ImmF32"))
		}
	}
	if k.Config.Fused.Halves {
		k.Store(ptx.Global, w.d.At(k.Function, row, k.Div(column, ptx.Imm(2))), k.Convert(out, pair[0]))
		return
	}
	pair = [2]ptx.Operand{k.Convert(out, pair[0]), k.Convert(out, pair[1])}
	address, size := w.d.At(k.Function, row, column), w.d.Type.Bytes(1)
	together := k.And(both, sm.Is(k.Function, k.And(k.Convert(ptx.U32, address), ptx.Imm(size)), 0))
	k.Guarded(together, func() { k.Store(ptx.Global, address, pair[:]...) })
	k.Guarded(together.Not(), func() { k.Store(ptx.Global, address, pair[0]) })
	k.Guarded(k.And(both, together.Not()), func() { k.Store(ptx.Global, address.Offset(int64(size)), pair[1]) })
}
