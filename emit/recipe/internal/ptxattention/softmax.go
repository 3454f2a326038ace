package ptxattention

import (
	"math"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// The score of a hidden key, and a reference below every other score.
var (
	Hidden = ptx.ImmF32(float32(math.Inf(-1)))
	Lowest = ptx.ImmF32(-math.MaxFloat32)
)

// Mask hides the keys that each row's query does not see. The scores start at a place, and at a key that is an S32.
// A branch skips each side where there is nothing to hide.
func (k *Kernel) Mask(scores parts.Registers, at Place, key ptx.Operand) {
	shape := scores.Shape()
	limits := func(row ptx.Operand) (first, end ptx.Operand) {
		first, end = k.Sees(at.Sequence, k.Add(at.Query, row))
		return k.Sub(first, key), k.Sub(end, key)
	}
	latestFirst, _ := limits(ptx.Imm(shape.Rows - 1))
	_, soonestEnd := limits(ptx.Imm(0))
	k.If(k.Compare(ptx.CmpGT, latestFirst, ptx.Imm(0)), func() {
		scores.MaskBefore(scores.PerRowAt(func(row ptx.Operand) ptx.Operand { first, _ := limits(k.Signed(row)); return first }), Hidden)
	})
	k.If(k.Compare(ptx.CmpLT, soonestEnd, ptx.Imm(shape.Columns)), func() {
		scores.MaskFrom(scores.PerRowAt(func(row ptx.Operand) ptx.Operand { _, end := limits(k.Signed(row)); return end }), Hidden)
	})
}

// A Softmax follows the rows of a tile while the keys go by. A key's weight is 2^(scale·score - reference).
// Any reference gives the same result, so long as the weights neither overflow nor all underflow.
type Softmax struct {
	k         *Kernel
	scale     ptx.Operand
	reference parts.PerRow
	// Sums has the weights so far.
	Sums parts.PerRow
}

// Softmax returns one that has seen no key, for the rows of a tile.
func (k *Kernel) Softmax(rows parts.Registers, scale ptx.Operand) Softmax {
	return Softmax{k, scale, rows.PerRow(Lowest), rows.ZeroSums()}
}

// Reset forgets all keys.
func (s Softmax) Reset() {
	s.reference.Map(func(ptx.Operand) ptx.Operand { return Lowest })
	s.Sums.Map(func(ptx.Operand) ptx.Operand { return ptx.Imm(0) })
}

// Raise lifts each reference to its row's greatest score. It returns the factors by which earlier weights have shrunk.
func (s Softmax) Raise(scores parts.Registers) parts.PerRow {
	k := s.k
	raised := scores.RowMax().Map(func(top ptx.Operand) ptx.Operand { return k.Mul(top, s.scale) }).Zip(s.reference, k.Max)
	shrink := s.reference.Copy().Zip(raised, k.Sub).Map(k.Exp2)
	s.reference.Set(raised)
	s.Sums.Zip(shrink, k.Mul)
	return shrink
}

// Weights returns the weights of some scores in the operands' type, and adds them to sums.
func (s Softmax) Weights(scores parts.Registers, sums parts.PerRow) parts.Registers {
	k := s.k
	weigh := func(score, shift ptx.Operand) ptx.Operand { return k.Exp2(k.Mad(score, s.scale, shift)) }
	return scores.Copy().ZipRows(s.reference.Mapped(k.Neg), weigh).AddTo(sums).To(k.Config.Type)
}

// TooLarge returns whether, in any lane of the warp, the sums of a block show that its weights may overflow.
func (s Softmax) TooLarge(sums parts.PerRow) ptx.Operand {
	k, limit := s.k, ptx.ImmF32(1<<30)
	if k.Config.Type == dtype.F16 {
		limit = ptx.ImmF32(1 << 15)
	}
	var greatest ptx.Operand
	sums.Each(func(_, sum, _ ptx.Operand) {
		if greatest.IsSet() {
			sum = k.Max(greatest, sum)
		}
		greatest = sum
	})
	return k.Vote(ptx.VoteModeAny, k.Compare(ptx.CmpGT, greatest, limit))
}

// Finish returns the result of the queries from a place on, and writes their log sums. A row that it cannot vouch for
// is not finite: see [Kernel.Doubtful].
func (s Softmax) Finish(out parts.Registers, at Place) parts.Registers {
	// From here on, rounding the reference moves the weights by more than a factor of √2.
	const greatestReference = 1 << 24
	k, totals := s.k, s.Sums.Total()
	// What a query past the sequence's length made of its elements, which may be anything, is dropped.
	padding := out.PerRowAt(func(row ptx.Operand) ptx.Operand { return k.Compare(ptx.CmpGE, k.Below(at, row).Query, at.Queries) })
	padWith := func(fill ptx.Operand) func(x, pads ptx.Operand) ptx.Operand {
		return func(x, pads ptx.Operand) ptx.Operand { return k.Select(pads, fill, x) }
	}
	totals.Copy().Zip(s.reference, k.LogSum).Zip(padding, padWith(Hidden)).Each(func(row, logSum, leads ptx.Operand) {
		mine := k.Below(at, row)
		k.StoreLogSum(mine, k.And(leads, k.Compare(ptx.CmpLT, mine.Query, k.Signed(k.Q.Rows))), func() ptx.Operand { return logSum })
	})
	result := out.Copy().ScaleRows(totals.Map(k.Rcp).Zip(s.reference, func(inverse, reference ptx.Operand) ptx.Operand {
		return k.Select(k.Compare(ptx.CmpGT, k.Abs(reference), ptx.ImmF32(greatestReference)), ptx.ImmF32(float32(math.NaN())), inverse)
	}))
	k.If(k.Compare(ptx.CmpGT, k.Add(at.Query, ptx.Imm(out.Shape().Rows)), at.Queries), func() { result.ZipRows(padding, padWith(ptx.ImmF32(0))) })
	return result.To(k.Config.Type)
}
