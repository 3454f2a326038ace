package contract

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/tensor"
)

// This file has the configs and operands of the recipes that work on rows. A row is the last axis of a view: its elements must be
// neighbours in memory, and the other axes may have any strides. An output may be the very view of an input, and must otherwise lie apart.

// RowConfig configures a row recipe that has no options of its own.
type RowConfig struct {
	// Threads is the most threads in a block: a multiple of 32. By default it suits each problem.
	Threads int
}

// NormConfig configures RMSNorm and layer norm.
type NormConfig struct {
	// Epsilon is added to the mean square, or to the variance. It is by default 1e-5.
	Epsilon float32
	// Threads is as in a RowConfig.
	Threads int
}

// A NormProblem is Out = norm(X + Residual) × Weight + Bias, for each row. All but Out and X may be left out.
type NormProblem struct {
	Out, X tensor.View
	// Weight and Bias have one element for each column.
	Weight, Bias tensor.View
	// Residual has X's shape. Sum receives X + Residual, and may be Residual itself; what is normalised is then rounded to its type.
	Residual, Sum tensor.View
}

// Validate checks the operands.
func (p NormProblem) Validate() error {
	shape := p.X.Shape()
	if p.Sum.IsSet() && !p.Residual.IsSet() {
		return errors.New("there is a Sum, and no Residual to add")
	}
	return checkRows(
		input("X", p.X, shape), output("Out", p.Out, shape), input("Residual", p.Residual, shape).optional(), output("Sum", p.Sum, shape).optional(),
		input("Weight", p.Weight, []int{p.X.Extent(-1)}).optional().apart(), input("Bias", p.Bias, []int{p.X.Extent(-1)}).optional().apart(),
	)
}

// SoftmaxConfig configures softmax.
type SoftmaxConfig struct {
	// Scale multiplies X first, as the inverse of a temperature does. It must be positive, and is by default 1.
	Scale float32
	// Threads is as in a RowConfig.
	Threads int
}

// A SoftmaxProblem is Out = softmax(Scale × X), for each row. An element of -∞ gets 0, and a row of nothing else NaN.
type SoftmaxProblem struct{ Out, X tensor.View }

// Validate checks the operands.
func (p SoftmaxProblem) Validate() error {
	return checkRows(input("X", p.X, p.X.Shape()), output("Out", p.Out, p.X.Shape()))
}

// GELUConfig configures GELU.
type GELUConfig struct {
	// Tanh chooses the approximation by tanh that GPT-2 and Gemma were trained with.
	Tanh bool
	// Threads is as in a RowConfig.
	Threads int
}

// An ActivationProblem is Out = f(X) × Up, element by element. X is the gate of a SwiGLU or GeGLU. Up may be left out.
type ActivationProblem struct{ Out, X, Up tensor.View }

// Validate checks the operands.
func (p ActivationProblem) Validate() error {
	return checkRows(input("X", p.X, p.X.Shape()), output("Out", p.Out, p.X.Shape()), input("Up", p.Up, p.X.Shape()).optional())
}

// A ReduceProblem makes one number of each row of X. Out has X's shape without the last axis, or with an extent of 1 there.
type ReduceProblem struct{ Out, X tensor.View }

// ValidateSum checks the operands of a sum.
func (p ReduceProblem) ValidateSum() error {
	return checkRows(input("X", p.X, p.X.Shape()), perRow("Out", p.Out, p.X))
}

// ValidateArgmax checks the operands of an argmax, whose Out has integers.
func (p ReduceProblem) ValidateArgmax() error {
	if p.X.Extent(-1) == 0 && p.Out.Count() > 0 {
		return fmt.Errorf("the input X is %v; an empty row has no greatest element", p.X.Layout)
	}
	return checkRows(input("X", p.X, p.X.Shape()), perRow("Out", p.Out, p.X).of(indexTypes()...))
}

// A GatherProblem is Out[i] = X[Indexes[i]] along the first axis, as an embedding is looked up. An index outside X gives zeros.
// Out and X have at least two axes, and any types without scale factors; elements are converted.
type GatherProblem struct{ Out, X, Indexes tensor.View }

// Validate checks the operands.
func (p GatherProblem) Validate() error { return checkIndexed(p.Out, p.X, p.Indexes, p.Out) }

// A ScatterProblem is Out[Indexes[i]] = X[i] along the first axis, as a key-value cache is filled. An index outside Out is skipped.
// No two of the others may be equal. The shapes and types are as in a GatherProblem.
type ScatterProblem struct{ Out, X, Indexes tensor.View }

// Validate checks the operands.
func (p ScatterProblem) Validate() error { return checkIndexed(p.Out, p.X, p.Indexes, p.X) }

// checkIndexed takes the operand that has an index for each of its slices last.
func checkIndexed(out, x, indexes, listed tensor.View) error {
	if x.Err() == nil && x.Rank() < 2 {
		return fmt.Errorf("the input X is %v; it must have at least two axes", x.Layout)
	}
	types := slices.DeleteFunc(dtype.All(), func(t dtype.Type) bool { return t.Bits() < 8 || t.Scale() != 0 })
	return checkRows(
		input("X", x, x.Shape()).of(types...).apart(), output("Out", out, withFirst(x, out.Extent(0))).of(types...),
		indexList("Indexes", indexes, listed.Extent(0)),
	)
}

func withFirst(v tensor.View, extent int) []int {
	return append([]int{extent}, v.Shape()[min(v.Rank(), 1):]...)
}

// RotaryConfig configures rotary position embedding.
type RotaryConfig struct {
	// Size is the number of elements in a head, which must be even. To turn only a part of each head, pass those columns.
	Size int
	// Base gives pair i the frequency Base^(-2i/Size). It is by default 10,000.
	Base float64
	// Frequencies, if set, has that of each of the Size/2 pairs in its place, in radians for each position. Llama 3.1 scales them so.
	Frequencies []float64
	// Interleaved pairs elements 2i and 2i+1, as GPT-J and GGUF files do. Otherwise i goes with i + Size/2, as in Hugging Face's Llama.
	Interleaved bool
	// Threads is as in a RowConfig.
	Threads int
}

// Filled returns the config with its Frequencies, or what is wrong with it.
func (c RotaryConfig) Filled() (RotaryConfig, error) {
	const most = 1 << 20
	c.Base = cmp.Or(c.Base, 10_000)
	switch {
	case c.Size < 2 || c.Size%2 != 0 || c.Size > most:
		return c, fmt.Errorf("the size of a head is %d; it must be even, and 2 to %d", c.Size, most)
	case c.Frequencies == nil:
		for i := range c.Size / 2 {
			c.Frequencies = append(c.Frequencies, math.Pow(c.Base, -2*float64(i)/float64(c.Size)))
		}
	case len(c.Frequencies) != c.Size/2:
		return c, fmt.Errorf("there are %d frequencies; a head of %d has %d pairs", len(c.Frequencies), c.Size, c.Size/2)
	}
	if i := slices.IndexFunc(c.Frequencies, func(f float64) bool { return !(math.Abs(f) <= math.MaxFloat64) }); i >= 0 {
		return c, fmt.Errorf("frequency %d is %v; it must be finite, and Base positive", i, c.Frequencies[i])
	}
	return c, nil
}

// A RotaryProblem turns each pair of X by its frequency times its token's position.
type RotaryProblem struct {
	// X is tokens × heads × Size, with any number of axes for the heads, or none. Out has the same shape.
	Out, X tensor.View
	// Positions has an integer from 0 to 2³¹-1 for each token.
	Positions tensor.View
	// Slots, if set, sends token i to Out[Slots[i]], as in a ScatterProblem; Out's first axis may then have any extent.
	// For a key-value cache it is often Positions itself.
	Slots tensor.View
}

// Validate checks the operands for heads of a size.
func (p RotaryProblem) Validate(size int) error {
	if p.X.Err() == nil && (p.X.Rank() < 2 || p.X.Extent(-1) != size) {
		return fmt.Errorf("the input X is %v; it must be tokens × heads × %d, or tokens × %d", p.X.Layout, size, size)
	}
	x, out := input("X", p.X, p.X.Shape()), output("Out", p.Out, p.X.Shape())
	if p.Slots.IsSet() {
		x, out.shape = x.apart(), withFirst(p.X, p.Out.Extent(0))
	}
	return checkRows(x, out, indexList("Positions", p.Positions, p.X.Extent(0)), indexList("Slots", p.Slots, p.X.Extent(0)).optional())
}

// A QuantizeProblem rounds X to FP8, so that X is about Out × Scales. A scale brings the largest finite magnitude among its elements
// to the largest value of Out's type, and is 1 if they are all zero.
type QuantizeProblem struct {
	// Out has X's shape, and is of E4M3, E5M2 or E4M3Block.
	Out, X tensor.View
	// Scales is of F32. For E4M3Block it has one for each 128 elements of a row. Otherwise it has one for each row, shaped as the
	// Out of a ReduceProblem, or a single one for all of X.
	Scales tensor.View
}

// Validate checks the operands.
func (p QuantizeProblem) Validate() error {
	scales := perRow("Scales", p.Scales, p.X).of(dtype.F32)
	if t := p.Out.Type(); t.Scale() != 0 && p.X.Rank() > 0 {
		scales.shape = append(p.X.Shape()[:p.X.Rank()-1], t.Scales(p.X.Extent(-1)))
	} else if p.Scales.Count() == 1 {
		scales.shape = p.Scales.Shape()
	}
	return checkRows(input("X", p.X, p.X.Shape()).apart(), output("Out", p.Out, p.X.Shape()).of(dtype.E4M3, dtype.E5M2, dtype.E4M3Block), scales)
}

// rowTypes lists the types that the row recipes compute on, in f32. Each operand may have its own.
func rowTypes() []dtype.Type {
	return []dtype.Type{dtype.BF16, dtype.F16, dtype.F32, dtype.E4M3, dtype.E5M2}
}

// indexTypes lists the types of indexes and positions.
func indexTypes() []dtype.Type { return []dtype.Type{dtype.I32, dtype.U32, dtype.I64, dtype.U64} }
