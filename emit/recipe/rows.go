package recipe

import (
	"cmp"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/portable"
	"github.com/gpuisa/gpuisa/tensor"
)

// The configs and operands of the row recipes. Each one's own page has its fields.
type (
	// RowConfig configures a row recipe that has no options of its own.
	RowConfig = contract.RowConfig
	// NormConfig configures RMSNorm and layer norm.
	NormConfig = contract.NormConfig
	// SoftmaxConfig configures softmax.
	SoftmaxConfig = contract.SoftmaxConfig
	// GELUConfig configures GELU.
	GELUConfig = contract.GELUConfig
	// RotaryConfig configures rotary position embedding.
	RotaryConfig = contract.RotaryConfig

	// NormProblem is Out = norm(X + Residual) × Weight + Bias.
	NormProblem = contract.NormProblem
	// SoftmaxProblem is Out = softmax(Scale × X).
	SoftmaxProblem = contract.SoftmaxProblem
	// ActivationProblem is Out = f(X) × Up.
	ActivationProblem = contract.ActivationProblem
	// RotaryProblem turns the heads of X by the positions of their tokens.
	RotaryProblem = contract.RotaryProblem
	// GatherProblem is Out[i] = X[Indexes[i]].
	GatherProblem = contract.GatherProblem
	// ScatterProblem is Out[Indexes[i]] = X[i].
	ScatterProblem = contract.ScatterProblem
	// ReduceProblem makes one number of each row.
	ReduceProblem = contract.ReduceProblem
	// QuantizeProblem rounds X to FP8 with scales.
	QuantizeProblem = contract.QuantizeProblem
)

// Rows is a recipe that works on the rows of views, on one device of any kind. It takes the types from each problem's views,
// builds a kernel for them when it is first needed, and keeps it. It is safe from any goroutine.
type Rows[Problem any] struct {
	*runner
	add func(*contract.Plan, Problem)
	// table is what the recipe keeps on the device, if anything.
	table tensor.View
}

// Enqueue queues a problem. An empty one does nothing. An error means that nothing was queued.
func (r *Rows[Problem]) Enqueue(s device.Stream, p Problem) error {
	return r.enqueue(s, func(plan *contract.Plan) { r.add(plan, p) })
}

// Close releases the kernels. Work that is queued still runs, but a graph that has them can no longer be replayed.
func (r *Rows[Problem]) Close() error {
	return cmp.Or(r.runner.Close(), r.table.Free())
}

func newRows[Config, Problem any](d device.Device, c Config, threads int, add func(*contract.Plan, Config, Problem), refusal error) (*Rows[Problem], error) {
	if err := cmp.Or(refusal, portable.ValidateThreads(threads, d.Info())); err != nil {
		return nil, err
	}
	return &Rows[Problem]{runner: newRunner(d), add: func(plan *contract.Plan, p Problem) { add(plan, c, p) }}, nil
}

// NewRMSNorm returns the recipe that divides each row by the root of its mean square.
func NewRMSNorm(d device.Device, c NormConfig) (*Rows[NormProblem], error) {
	return newRows(d, c, c.Threads, portable.RMSNorm, portable.ValidateFactor("Epsilon", c.Epsilon))
}

// NewLayerNorm returns the recipe that subtracts from each row its mean, and divides it by the root of its variance.
func NewLayerNorm(d device.Device, c NormConfig) (*Rows[NormProblem], error) {
	return newRows(d, c, c.Threads, portable.LayerNorm, portable.ValidateFactor("Epsilon", c.Epsilon))
}

// NewSoftmax returns the recipe that makes each row a distribution.
func NewSoftmax(d device.Device, c SoftmaxConfig) (*Rows[SoftmaxProblem], error) {
	return newRows(d, c, c.Threads, portable.Softmax, portable.ValidateFactor("Scale", c.Scale))
}

// NewSwiGLU returns the recipe that computes SiLU(X) × Up.
func NewSwiGLU(d device.Device, c RowConfig) (*Rows[ActivationProblem], error) {
	return newRows(d, c, c.Threads, portable.SwiGLU, nil)
}

// NewGELU returns the recipe that computes GELU(X), or with an Up the product of the two.
func NewGELU(d device.Device, c GELUConfig) (*Rows[ActivationProblem], error) {
	return newRows(d, c, c.Threads, portable.GELU, nil)
}

// NewRotary returns rotary position embedding. It reads the positions on the device, so one graph serves every step.
func NewRotary(d device.Device, c RotaryConfig) (*Rows[RotaryProblem], error) {
	var table tensor.View
	host, err := portable.RotaryTable(c)
	r, err := newRows(d, c, c.Threads, func(plan *contract.Plan, c RotaryConfig, p RotaryProblem) { portable.Rotary(plan, c, table, p) }, err)
	if err == nil {
		table, err = tensor.Upload(d, host)
	}
	if err != nil {
		return nil, err
	}
	r.table = table
	return r, nil
}

// NewGather returns the recipe that copies the rows that some indexes on the device choose.
func NewGather(d device.Device, c RowConfig) (*Rows[GatherProblem], error) {
	return newRows(d, c, c.Threads, portable.Gather, nil)
}

// NewScatter returns the recipe that copies rows to the places that some indexes on the device choose.
func NewScatter(d device.Device, c RowConfig) (*Rows[ScatterProblem], error) {
	return newRows(d, c, c.Threads, portable.Scatter, nil)
}

// NewArgmax returns the recipe that finds the column of each row's greatest element, and leaves it on the device as an integer of 32 or 64 bits.
// Of several it takes the first, and a NaN counts as -∞.
func NewArgmax(d device.Device, c RowConfig) (*Rows[ReduceProblem], error) {
	return newRows(d, c, c.Threads, portable.Argmax, nil)
}

// NewSum returns the recipe that adds up each row, in f32 and in the same order every time.
func NewSum(d device.Device, c RowConfig) (*Rows[ReduceProblem], error) {
	return newRows(d, c, c.Threads, portable.Sum, nil)
}

// NewQuantize returns the recipe that rounds to FP8, with a scale for each 128 elements, for each row or for the whole tensor.
func NewQuantize(d device.Device, c RowConfig) (*Rows[QuantizeProblem], error) {
	return newRows(d, c, c.Threads, portable.Quantize, nil)
}
