package spvgemm

import (
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/kernel"
	"github.com/gpuisa/gpuisa/emit/recipe/epilogue"
	"github.com/gpuisa/gpuisa/emit/spvbuild"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

// Pieces are a subgroup's sums, which pass through workgroup memory some rows at a time. There any thread can reach any of them.
type Pieces struct {
	// Top and Left are where the first starts within the tile. The others follow below it.
	Top, Left            spirv.ID
	Count, Rows, Columns int
	// Unrolled writes out the store of each piece. That is more code, but a loop keeps the registers of every piece until it ends.
	Unrolled bool
	// So many Workers store each piece, of which this thread is one.
	Worker  spirv.ID
	Workers int
	// Put writes the subgroup's i-th piece to workgroup memory.
	Put func(i int)
	// Amend, if it is not nil, may then change the piece, which starts at a row of the tile.
	Amend func(top spirv.ID)
	// Sums returns n sums of a row of the piece, from a multiple of n on, as the subgroup has them that took one of the turns along K.
	Sums func(turn int, row, column spirv.ID, n int) kernel.Value
}

// StorePieces adds up the turns in a fixed order, and finishes and stores what lies within D.
func (k *Kernel) StorePieces(p Pieces) {
	store := func(i spirv.ID) {
		k.Barrier()
		top := k.Add(p.Top, k.Times(i, p.Rows))
		if p.Amend != nil {
			p.Amend(top)
			k.Barrier()
		}
		k.storePiece(p, top)
		k.Barrier()
	}
	if p.Unrolled {
		for i := range p.Count {
			p.Put(i)
			store(k.U(i))
		}
		return
	}
	// Registers cannot be indexed, so a switch picks them. The rest of the loop is then compiled only once.
	var cases []spvbuild.Case
	for i := range p.Count {
		cases = append(cases, spvbuild.Case{Values: []int64{int64(i)}, Body: func() { p.Put(i) }})
	}
	k.For(k.U(0), k.U(p.Count), k.U(1), func(i spirv.ID) {
		k.Switch(i, cases...)
		store(i)
	}, spirv.LoopControlDontUnroll)
}

// storePiece stores whole units if D's rows allow that.
func (k *Kernel) storePiece(p Pieces, top spirv.ID) {
	width := min(Multiple(k.config, UnitBytes).N, p.Columns&-p.Columns)
	switch {
	case k.config.Form.Strided:
		k.storeVectors(p, top, width)
	case k.IsKernel():
		// Its pointers need be aligned only to a word.
		k.storeVectors(p, top, 1)
	default:
		k.IfElse(k.Equal(k.Rem(k.N, k.U(width)), k.U(0)), func() { k.storeVectors(p, top, width) }, func() { k.storeVectors(p, top, 1) })
	}
}

func (k *Kernel) storeVectors(p Pieces, top spirv.ID, width int) {
	across := p.Columns / width
	k.For(p.Worker, k.U(p.Rows*across), k.U(p.Workers), func(i spirv.ID) {
		y, x := k.Div(i, k.U(across)), k.Times(k.Rem(i, k.U(across)), width)
		row, column := k.Add(k.Add(k.Top, top), y), k.Add(k.Add(k.Left, p.Left), x)
		k.If(k.And(k.Less(row, k.M), k.Less(column, k.N)), func() {
			sums := p.Sums(0, y, x, width)
			for turn := 1; turn < k.config.Split; turn++ {
				sums = sums.Add(p.Sums(turn, y, x, width))
			}
			total := k.Values.Var(k.Scaled(sums))
			if !k.config.Fused.Halves {
				k.If(k.HasC, func() { total.Set(k.PlusC(total.Get(), k.C.Load(row, column, width))) })
			}
			results := total.Get()
			if k.fused != nil {
				results = k.fuse(results, k.index(row), k.index(column))
			}
			k.D.Store(row, k.Div(column, k.U(width/max(results.Len(), 1))), results)
		})
	})
}

// fuse applies the epilogue to each pair of some results, from a column on.
func (k *Kernel) fuse(results, row, first kernel.Value) kernel.Value {
	var kept []kernel.Value
	for i := 0; i < results.Len(); i += 2 {
		pair := k.fused.Apply(epilogue.Pair{
			Matrix: k.product, Row: row,
			Columns: [2]kernel.Value{first.Add(k.Values.Int(i)), first.Add(k.Values.Int(i + 1))}, Values: [2]kernel.Value{results.Lane(i), results.Lane(i + 1)},
		})
		kept = append(kept, pair[:k.config.Types().Columns(2)]...)
	}
	return k.Values.Vector(kept...)
}

// Scaled returns α·sums.
func (k *Kernel) Scaled(sums kernel.Value) kernel.Value { return k.times(sums, k.alpha) }

// PlusC returns scaled sums plus β·c.
func (k *Kernel) PlusC(scaled, c kernel.Value) kernel.Value { return scaled.Add(k.times(c, k.beta)) }

func (k *Kernel) times(v kernel.Value, factor spirv.ID) kernel.Value {
	if k.config.Out.IsInteger() {
		return v
	}
	return v.To(dtype.F32).Mul(k.Values.FromSPIRV(dtype.F32, factor))
}
