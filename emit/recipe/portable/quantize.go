package portable

import (
	"cmp"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/kernel"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/tensor"
)

// Quantize rounds to FP8 with scales. One scale for several rows takes a pass of its own, to find the largest magnitude.
func Quantize(plan *contract.Plan, c contract.RowConfig, p contract.QuantizeProblem) {
	if plan.Fail(p.Validate()); plan.Err != nil || p.Scales.Count() == 0 {
		return
	}
	columns, block := p.X.Extent(-1), p.Out.Type().ScaleBlock()
	var largest tensor.View
	if rows := tensor.Dense(dtype.F32, withSegments(p.X, 1)...); block == 0 && p.Scales.Count() != rows.Count() {
		if rows.Count() == 0 {
			// One empty row still gets its scale.
			p.X, p.Out = p.X.Reshape(1, 0), p.Out.Reshape(1, 0)
			Quantize(plan, c, p)
			return
		}
		ofRows := plan.Scratch(rows)
		if largest = plan.Scratch(tensor.Dense(dtype.F32, 1)); plan.Err != nil {
			return
		}
		addReduction(plan, c, findingMagnitude, ofRows, p.X, tensor.View{})
		addReduction(plan, c, findingMagnitude, largest, ofRows.Reshape(rows.Count()), tensor.View{})
		p.Scales = p.Scales.Reshape(1)
		joinRows(&p.X, &p.Out)
	} else {
		p.Scales = p.Scales.Reshape(withSegments(p.X, max(p.Out.Type().Scales(columns), 1))...)
		joinRows(&p.X, &p.Out, &p.Scales)
	}
	l := share(mostThreads(plan, c.Threads), normPerThread, cmp.Or(block, columns), p.X, p.Out)
	launchRows(plan, quantizer{l.sharing, p.Out.Type().Element(), p.X.Type(), largest.IsSet()}, l, viewArgs(p.Out, p.X, p.Scales, largest)...)
}

type quantizer struct {
	sharing
	out, x dtype.Type
	// given is set if the largest magnitude of all the rows is an argument.
	given bool
}

func (quantizer) name() string { return "quantize" }

func (q quantizer) write(k *kernel.Kernel) {
	// A subnormal scale would have too few digits to bring the largest value into range.
	const leastNormal = 0x1p-126
	out, in, scales := q.tensor(k, "out", q.out), q.tensor(k, "x", q.x), q.tensor(k, "scales", dtype.F32)
	var top kernel.Value
	if q.given {
		top = k.Buffer("largest", dtype.F32).Load(k.Int(0))
	}
	r := q.begin(k, in)
	x := r.load(r.in(in))
	if q.given {
		// Scales then has one element, which repeats along every axis.
		r.leads = k.Block().Or(k.Thread()).Equal(k.Int(0))
	} else {
		top = r.magnitude(x)
	}
	scale := top.Greater(k.Float(0)).Select(top.Div(k.Float(float64(q.out.Format().Max()))).Max(k.Float(leastNormal)), k.Float(1))
	r.storeOne(scales, func() kernel.Value { return scale })
	inverse, y := k.Float(1).Div(scale), r.in(out)
	r.each(func(p portion) { y.Store(p.offset, x(p).Mul(inverse)) })
}
