package portable

import (
	"encoding/binary"
	"math"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/kernel"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/tensor"
)

// RotaryTable returns what [Rotary] needs on the device: the fraction of a turn that each pair makes for a position, in 64 bits.
// The high words are one row, and the low words another. Whole turns then overflow, so a position of a million is as exact as the first.
func RotaryTable(c contract.RotaryConfig) (tensor.Host, error) {
	c, err := c.Filled()
	if err != nil {
		return tensor.Host{}, err
	}
	table := tensor.Zeros(dtype.U32, 2, len(c.Frequencies))
	for i, frequency := range c.Frequencies {
		_, turns := math.Modf(math.Abs(frequency) / (2 * math.Pi))
		fraction := uint64(math.Ldexp(turns, 64))
		if frequency < 0 {
			fraction = -fraction
		}
		binary.LittleEndian.PutUint32(table.Data[4*i:], uint32(fraction>>32))
		binary.LittleEndian.PutUint32(table.Data[4*(len(c.Frequencies)+i):], uint32(fraction))
	}
	return table, nil
}

// Rotary turns the pairs of each head by its token's position. The table is the config's [RotaryTable].
func Rotary(plan *contract.Plan, c contract.RotaryConfig, table tensor.View, p contract.RotaryProblem) {
	if plan.Fail(p.Validate(c.Size)); plan.Err != nil || p.X.Count() == 0 || p.Out.Count() == 0 {
		return
	}
	if p.X.Rank() > 2 {
		joinAxes(1, p.X.Rank()-1, &p.X, &p.Out)
	}
	s := spreadOver(plan, c.Threads, p.X, p.Out)
	r := rotary{s, c.Interleaved, s.width > 1, p.Out.Type(), p.X.Type(), p.Positions.Type(), p.Slots.Type()}
	if r.interleaved && r.paired {
		r.width /= 2
	}
	r.width = min(r.width, pieceWidth(c.Size/2, table))
	launch(plan, r, p.X.Count()/2/r.width, viewArgs(p.Out, p.X, table, p.Positions, p.Slots)...)
}

// rotary's width counts pairs.
type rotary struct {
	spread
	// paired is set if two neighbours can be moved at once.
	interleaved, paired      bool
	out, x, positions, slots dtype.Type
}

func (rotary) name() string { return "rotary" }

func (r rotary) write(k *kernel.Kernel) {
	k.SetThreads(r.threads)
	out, x, table, positions := k.Tensor("out", r.out, r.rank), k.Tensor("x", r.x, r.rank), k.Tensor("table", dtype.U32, 2), k.Tensor("positions", r.positions, 1)
	eachPiece(k, x, r.rank, 2*r.width, func(row []kernel.Value, column kernel.Value) {
		pair, position := column.Shr(k.Int(1)), positions.Load(row[0]).To(dtype.U32)
		high, low := table.Row(k.Int(0)).LoadVector(pair, r.width), table.Row(k.Int(1)).LoadVector(pair, r.width)
		angle := high.MulAdd(position, low.MulHi(position)).To(dtype.I32).To(dtype.F32).Mul(k.Float(2 * math.Pi / (1 << 32)))
		sin, cos := angle.Sin(), angle.Cos()

		// The first elements of the pairs lie at one place, and the second at another, unless they alternate within one piece.
		first, second := pair, pair.Add(x.Extent(-1).Shr(k.Int(1)))
		if r.interleaved {
			first, second = column, column.Add(k.Int(1))
		}
		var a, b kernel.Value
		if from := x.Row(row...); r.interleaved && r.paired {
			a, b = alternate(from.LoadVector(first, 2*r.width).To(dtype.F32))
		} else {
			a, b = from.LoadVector(first, r.width).To(dtype.F32), from.LoadVector(second, r.width).To(dtype.F32)
		}
		a, b = a.Mul(cos).Sub(b.Mul(sin)), b.Mul(cos).Add(a.Mul(sin))
		store := func() {
			if to := out.Row(row...); r.interleaved && r.paired {
				to.Store(first, interleave(a, b))
			} else {
				to.Store(first, a)
				to.Store(second, b)
			}
		}
		if r.slots == 0 {
			store()
			return
		}
		var inside kernel.Cond
		row, inside = choose(out, k.Tensor("slots", r.slots, 1), row)
		k.If(inside, store)
	})
}

// alternate returns the even and the odd lanes, and interleave is its inverse.
func alternate(v kernel.Value) (even, odd kernel.Value) {
	var lanes [2][]kernel.Value
	for i := range v.Len() {
		lanes[i%2] = append(lanes[i%2], v.Lane(i))
	}
	return v.Kernel().Vector(lanes[0]...), v.Kernel().Vector(lanes[1]...)
}

func interleave(even, odd kernel.Value) kernel.Value {
	var lanes []kernel.Value
	for i := range even.Len() {
		lanes = append(lanes, even.Lane(i), odd.Lane(i))
	}
	return even.Kernel().Vector(lanes...)
}
