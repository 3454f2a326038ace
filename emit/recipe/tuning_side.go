package recipe

import (
	"cmp"
	"context"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/tune"
)

// Side returns the kernel on a problem, for a [tune.Method] to time against others. Its runs take B from a
// [tune.Rotation], so B is cold, as a model's weights are. Call free when the timing is over.
func (g *GEMM) Side(ctx context.Context, d device.Device, p Problem) (_ tune.Side, free func() error, _ error) {
	weights, err := tune.Rotate(ctx, d, contract.Packed(p.B), contract.Packed(p.ScaleB))
	if err != nil {
		return tune.Side{}, nil, err
	}
	r := newRunner(d)
	side := tune.Side{Name: "the recipe", Cycle: weights.Len(), Enqueue: func(s device.Stream, run int) error {
		p := p
		p.B, p.ScaleB = weights.At(run)[0].Buffer, weights.At(run)[1].Buffer
		return r.enqueue(s, func(plan *contract.Plan) { g.planDense(plan, p) })
	}}
	return side, func() error { return cmp.Or(r.Close(), weights.Free()) }, nil
}
