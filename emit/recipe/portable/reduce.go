package portable

import (
	"math"
	"slices"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/kernel"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/tensor"
)

// Sum adds up each row, in f32 and in the same order every time.
func Sum(plan *contract.Plan, c contract.RowConfig, p contract.ReduceProblem) {
	if plan.Fail(p.ValidateSum()); plan.Err == nil {
		addReduction(plan, c, summing, p.Out, p.X, tensor.View{})
	}
}

// Argmax finds the column of each row's greatest element: of several the first. A NaN counts as -∞.
func Argmax(plan *contract.Plan, c contract.RowConfig, p contract.ReduceProblem) {
	if plan.Fail(p.ValidateArgmax()); plan.Err == nil {
		addReduction(plan, c, findingColumn, p.Out, p.X, tensor.View{})
	}
}

// A reducing is a kind of reduction. Its value is the name of its kernel.
type reducing string

const (
	summing          reducing = "sum"
	findingColumn    reducing = "argmax"
	findingMagnitude reducing = "magnitude"
)

// withSegments returns x's shape with so many columns.
func withSegments(x tensor.View, segments int) []int { return append(x.Shape()[:x.Rank()-1], segments) }

// addReduction gives a few long rows to many blocks, and then reduces their results. For an argmax of those, columns says where each came from.
func addReduction(plan *contract.Plan, c contract.RowConfig, how reducing, out, x, columns tensor.View) {
	const fewRows, segmentsHeld = 512, 4
	if out.Count() == 0 {
		return
	}
	out = out.Reshape(withSegments(x, 1)...)
	joinRows(&x, &out, &columns)
	most, length := mostThreads(plan, c.Threads), x.Extent(-1)
	if length > most*mostHeld && out.Count() < fewRows {
		length = most * mostHeld / segmentsHeld
	}
	l := share(most, mostHeld, length, x)
	results, values := out, tensor.View{}
	if l.cut {
		values = plan.Scratch(tensor.Dense(dtype.F32, withSegments(x, l.parts)...))
		if results = values; how == findingColumn {
			results = plan.Scratch(tensor.Dense(dtype.U32, values.Shape()...))
		}
	}
	r := reduction{l.sharing, how, results.Type(), x.Type(), columns.Type(), 0}
	args := viewArgs(results, x, columns)
	if l.cut && how == findingColumn {
		r.values, args = dtype.F32, append(args, kernel.View(values))
	}
	if launchRows(plan, r, l, args...); !l.cut || plan.Err != nil {
		return
	}
	if how != findingColumn {
		results = tensor.View{}
	}
	addReduction(plan, c, how, out, values, results)
}

type reduction struct {
	sharing
	how                     reducing
	out, x, columns, values dtype.Type
}

func (d reduction) name() string { return string(d.how) }

func (d reduction) write(k *kernel.Kernel) {
	out, in, columns, values := d.tensor(k, "out", d.out), d.tensor(k, "x", d.x), d.tensor(k, "columns", d.columns), d.tensor(k, "values", d.values)
	r := d.begin(k, in)
	x := r.load(r.in(in))
	var result kernel.Value
	switch d.how {
	case summing:
		result = r.sum(x)
	case findingMagnitude:
		result = r.magnitude(x)
	case findingColumn:
		var top kernel.Value
		if top, result = r.argmax(x); d.values != 0 {
			r.storeOne(values, func() kernel.Value { return top })
		}
	}
	r.storeOne(out, func() kernel.Value {
		if d.columns != 0 {
			return columns.Load(append(slices.Clip(r.at), result)...)
		}
		return result
	})
}

// magnitude gives every thread the largest finite magnitude in the row, or 0.
func (r row) magnitude(x source) kernel.Value {
	zero := r.k.Float(0)
	return r.largest(func(p portion) kernel.Value {
		size := x(p).Abs()
		return size.Less(r.k.Float(math.Inf(1))).Select(size, zero)
	}).Max(zero)
}

// argmax gives every thread the greatest element of the row, and its column. Each looks for the lane only in its best piece.
func (r row) argmax(x source) (top, column kernel.Value) {
	k, lowest := r.k, r.k.Float(negativeInfinity)
	best, bestPiece, bestOffset := k.Var(lowest), k.Var(lowest.Repeat(r.width)), k.Var(k.Int(0))
	r.each(func(p portion) {
		v := x(p)
		largest := v.Largest()
		better := largest.Greater(best.Get())
		best.Set(better.Select(largest, best.Get()))
		bestPiece.Set(better.Select(v, bestPiece.Get()))
		bestOffset.Set(better.Select(p.offset, bestOffset.Get()))
	})
	top = k.TeamMax(best.Get(), r.team)
	found, first := bestPiece.Get().Equal(top), r.start.Add(bestOffset.Get())
	column = k.Int(math.MaxInt32)
	for lane := r.width - 1; lane >= 0; lane-- {
		column = found.Lane(lane).Select(first.Add(k.Int(lane)), column)
	}
	return top, k.TeamMin(column, r.team)
}
