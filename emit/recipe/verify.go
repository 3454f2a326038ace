package recipe

import (
	"context"
	"fmt"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/emit/recipe/check"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/tensor"
)

// VerifyOptions adjust a GEMM's Verify. The zero value suits every recipe without an epilogue.
type VerifyOptions struct {
	// Seed chooses the random data.
	Seed uint64
	// Epilogue is what the kernel's own epilogue does to an element of α·A·Bᵀ + C.
	Epilogue func(row, column int, value float64) float64
	// Extra is the epilogue's arguments.
	Extra []device.Arg
}

// Verify runs the kernel on random data, with C and without, and compares D with a float64 reference.
// D is poisoned first, and has guard bytes around it. Above about 800³ it compares a sample
// that is spread evenly over D, and the whole last row and column.
func (g *GEMM) Verify(ctx context.Context, d device.Device, size Size, options VerifyOptions) (report Report, err error) {
	r := newRunner(d)
	defer release(&err, r.Close)
	o, err := g.RandomOperands(size, options.Seed)
	if err != nil {
		return Report{}, err
	}
	if o.C, err = check.Random(g.Out, size.M, size.N, 3*options.Seed+2); err != nil {
		return Report{}, err
	}
	o.Extra = options.Extra
	p, err := g.uploadInputs(d, o)
	if err != nil {
		return Report{}, err
	}
	defer release(&err, p.Free)
	reference, err := check.Multiply(ctx, o.A, o.B, options.Seed)
	if err != nil {
		return Report{}, err
	}
	epilogue := check.Epilogue{Alpha: float64(o.Alpha), Beta: 1, C: o.C.Elements(), Function: options.Epilogue, Tolerance: g.Tolerance}
	for _, pass := range []string{"with C", "without C"} {
		var found Report
		got, err := check.Run(ctx, d, []tensor.Layout{tensor.Dense(g.Out, p.M, p.N)}, func(s device.Stream, outputs []tensor.View) error {
			p.D = outputs[0].Buffer
			return r.enqueue(s, func(plan *contract.Plan) { g.planDense(plan, p) })
		})
		if err == nil {
			found, err = reference.Compare(got[0].Rows(0, size.M).Columns(0, size.N), epilogue)
		}
		if err != nil {
			return Report{}, fmt.Errorf("%v %s: %w", size, pass, err)
		}
		// Both passes compare the same elements.
		report = found.And(Report{MaxError: report.MaxError, MaxValue: report.MaxValue})
		epilogue.C, p.C = tensor.Host{}, device.Null
	}
	return report, nil
}

// RandomOperands returns A, B and α as Verify and Bench make them, with no C.
func (g *GEMM) RandomOperands(size Size, seed uint64) (o Operands, err error) {
	if err := size.Validate(); err != nil {
		return Operands{}, err
	}
	if max(size.M*size.K, size.N*size.K, size.M*size.N) > check.MaxElements {
		return Operands{}, fmt.Errorf("a GEMM of %v is too large for random data; each matrix may have %d elements", size, check.MaxElements)
	}
	if o.Alpha = 0.7; g.Out.IsInteger() {
		o.Alpha = 1
	}
	if o.A, err = check.Random(g.types().A(), size.M, size.K, 3*seed); err == nil {
		o.B, err = check.RandomBlocks(g.In, size.N, size.K, g.types().BlockRows(), 3*seed+1)
	}
	return o, err
}

// Bench times the kernel on random data, with no C. Padding takes time but does not count as work.
// extra is the arguments of its epilogue.
func (g *GEMM) Bench(ctx context.Context, d device.Device, size Size, extra ...device.Arg) (rate Rate, err error) {
	o, err := g.RandomOperands(size, 0)
	if err != nil {
		return Rate{}, err
	}
	o.Extra = extra
	p, err := g.Upload(d, o)
	if err != nil {
		return Rate{}, err
	}
	defer release(&err, p.Free)
	rate, err = g.Time(ctx, d, p)
	rate.Work = size.Operations()
	return rate, err
}

// Time times the kernel on a problem that is already on the device, as a sweep over configs wants.
func (g *GEMM) Time(ctx context.Context, d device.Device, p Problem) (rate Rate, err error) {
	r := newRunner(d)
	defer release(&err, r.Close)
	if rate = (Rate{Work: p.Operations(), Unit: "FLOP"}); g.In.IsInteger() {
		rate.Unit = "OP"
	}
	rate.Time, err = r.time(ctx, func(plan *contract.Plan) { g.planDense(plan, p) })
	return rate, err
}
