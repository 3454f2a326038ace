package recipe

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/emit/recipe/check"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/tune"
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
func (g *GEMM) Verify(ctx context.Context, d device.Device, size Size, options VerifyOptions) (_ Report, err error) {
	r := newRunner(d)
	defer release(&err, r.Close)
	o, err := options.operands(g.types(), size)
	if err != nil {
		return Report{}, err
	}
	p, err := g.uploadInputs(d, o)
	if err != nil {
		return Report{}, err
	}
	defer release(&err, p.Free)
	return options.compare(ctx, d, o, tensor.Dense(g.Out, p.M, p.N), g.Tolerance, func(s device.Stream, result tensor.View, withC bool) error {
		p := p
		if p.D = result.Buffer; !withC {
			p.C = device.Null
		}
		return r.enqueue(s, func(plan *contract.Plan) { g.planDense(plan, p) })
	})
}

// Verify is [GEMM.Verify] for all that Enqueue does with a problem of this size, whose matrices are dense and not padded.
func (g *DeviceGEMM) Verify(ctx context.Context, size Size, options VerifyOptions) (Report, error) {
	return g.verifyWith(ctx, gemmChoice{}, size, options)
}

func (g *DeviceGEMM) verifyWith(ctx context.Context, c gemmChoice, size Size, options VerifyOptions) (_ Report, err error) {
	o, err := options.operands(g.config.Types(), size)
	if err != nil {
		return Report{}, err
	}
	kernel, err := g.For(size, Form{})
	if c.name != "" {
		kernel, err = g.kernel(c)
	}
	u := uploader{device: g.device}
	defer release(&err, u.free)
	p := g.upload(&u, o)
	if err := cmp.Or(err, u.err); err != nil {
		return Report{}, err
	}
	return options.compare(ctx, g.device, o, tensor.Dense(g.config.Out, size.M, size.N), kernel.Tolerance, func(s device.Stream, result tensor.View, withC bool) error {
		if p.D = result; !withC {
			p.C = tensor.View{}
		}
		return g.enqueueWith(s, c, p)
	})
}

func (v VerifyOptions) operands(t contract.Types, size Size) (Operands, error) {
	if t.Halves {
		return Operands{}, errors.New("the reference has no epilogue that halves the columns; verify the GEMM without it")
	}
	o, err := randomOperands(t, size, v.Seed)
	if o.Extra = v.Extra; err == nil {
		o.C, err = check.Random(t.Out, size.M, size.N, 3*v.Seed+2)
	}
	return o, err
}

// compare runs a GEMM into a result that may be padded, first with C and then without.
func (v VerifyOptions) compare(ctx context.Context, d device.Device, o Operands, result tensor.Layout, tolerance float64,
	enqueue func(s device.Stream, result tensor.View, withC bool) error,
) (report Report, _ error) {
	reference, err := check.Multiply(ctx, o.A, o.B, v.Seed)
	if err != nil {
		return Report{}, err
	}
	epilogue := check.Epilogue{Alpha: float64(o.Alpha), Beta: 1, C: o.C.Elements(), Function: v.Epilogue, Tolerance: tolerance}
	for _, pass := range []string{"with C", "without C"} {
		var found Report
		got, err := check.Run(ctx, d, []tensor.Layout{result}, func(s device.Stream, outputs []tensor.View) error {
			return enqueue(s, outputs[0], epilogue.C.IsSet())
		})
		if err == nil {
			found, err = reference.Compare(got[0].Rows(0, o.A.Rows).Columns(0, o.B.Rows), epilogue)
		}
		if err != nil {
			return Report{}, fmt.Errorf("%v %s: %w", o.Size(), pass, err)
		}
		// Both passes compare the same elements.
		report, epilogue.C = found.And(Report{MaxError: report.MaxError, MaxValue: report.MaxValue}), tensor.Host{}
	}
	return report, nil
}

// RandomOperands returns A, B and α as Verify and Bench make them, with no C.
func (g *GEMM) RandomOperands(size Size, seed uint64) (Operands, error) {
	return randomOperands(g.types(), size, seed)
}

func randomOperands(t contract.Types, size Size, seed uint64) (o Operands, err error) {
	if err := size.Validate(); err != nil {
		return Operands{}, err
	}
	if max(size.M*size.K, size.N*size.K, size.M*size.N) > check.MaxElements {
		return Operands{}, fmt.Errorf("a GEMM of %v is too large for random data; each matrix may have %d elements", size, check.MaxElements)
	}
	if o.Alpha = 0.7; t.Out.IsInteger() {
		o.Alpha = 1
	}
	if o.A, err = check.Random(t.A(), size.M, size.K, 3*seed); err == nil {
		o.B, err = check.RandomBlocks(t.In, size.N, size.K, t.BlockRows(), 3*seed+1)
	}
	return o, err
}

func (g *DeviceGEMM) benchWith(ctx context.Context, c gemmChoice, size Size) (rate Rate, err error) {
	o, err := randomOperands(g.config.Types(), size, 0)
	if err != nil {
		return Rate{}, err
	}
	u := uploader{device: g.device}
	defer release(&err, u.free)
	p := g.upload(&u, o)
	if p.D = u.alloc(tensor.Dense(g.config.Out, size.M, g.config.Types().Columns(size.N))); u.err != nil {
		return Rate{}, u.err
	}
	weights, err := tune.Rotate(ctx, g.device, p.B, p.ScaleB)
	if err != nil {
		return Rate{}, err
	}
	defer release(&err, weights.Free)
	took, err := tune.Time(ctx, g.device, func(s device.Stream, run int) error {
		p.B, p.ScaleB = weights.At(run)[0], weights.At(run)[1]
		return g.enqueueWith(s, c, p)
	})
	return tune.Shape{Size: size}.Rate(g.config.Type, took), err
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

// Time times the kernel on a problem that is already on the device, with a B that is not in the cache.
func (g *GEMM) Time(ctx context.Context, d device.Device, p Problem) (rate Rate, err error) {
	side, free, err := g.Side(ctx, d, p)
	if err != nil {
		return Rate{}, err
	}
	defer release(&err, free)
	took, err := tune.Time(ctx, d, side.Enqueue)
	return tune.Shape{Size: p.Size}.Rate(g.In, took), err
}
