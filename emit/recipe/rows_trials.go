package recipe

import (
	"math/rand/v2"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/check"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/portable"
	"github.com/gpuisa/gpuisa/tensor"
)

// A rowTrial is the ordinary problem of a row recipe, as the catalogue verifies and times it.
type rowTrial struct {
	name     string
	operands func(t dtype.Type, rows, columns int) rowOperands
}

type rowOperands struct {
	inputs  []rowInput
	outputs []tensor.Layout
	add     func(plan *contract.Plan, threads int, out, in []tensor.View)
	compare func(out, in []tensor.Host, on device.Info) (Report, error)
}

// A rowInput is made only when it is needed.
type rowInput struct {
	tensor.Layout
	make func(seed uint64) (tensor.Host, error)
}

// normal gives each row a mean and a spread of its own, so that one row's statistics are wrong for another.
func normal(t dtype.Type, shape ...int) rowInput {
	l := tensor.Dense(t, shape...)
	return rowInput{l, func(seed uint64) (tensor.Host, error) {
		values, random := make([]float32, l.Count()), rand.New(rand.NewPCG(seed, 0))
		var mean, spread float64
		for i := range values {
			if i%l.Extent(-1) == 0 {
				mean, spread = random.NormFloat64(), 0.5+2*random.Float64()
			}
			values[i] = float32(mean + spread*random.NormFloat64())
		}
		return tensor.New(t, values, shape...)
	}}
}

// shuffled has each number below count once.
func shuffled(count int) rowInput {
	return rowInput{tensor.Dense(dtype.I32, count), func(seed uint64) (tensor.Host, error) {
		values := make([]int32, count)
		for i, v := range rand.New(rand.NewPCG(seed, 0)).Perm(count) {
			values[i] = int32(v)
		}
		return tensor.Dense(dtype.I32, count).Over(device.Bytes(values)), nil
	}}
}

var rowTrials = []rowTrial{
	{"rmsnorm", normTrial(false, false)},
	{"layernorm", normTrial(true, false)},
	{"softmax", softmaxTrial},
	{"swiglu", swigluTrial},
	{"argmax", reduceTrial(dtype.I32, portable.Argmax, check.Argmax)},
	{"add-rmsnorm", normTrial(false, true)},
	{"add-layernorm", normTrial(true, true)},
	{"gelu", geluTrial},
	{"rotary", rotaryTrial},
	{"gather", gatherTrial},
	{"scatter", scatterTrial},
	{"sum", reduceTrial(dtype.F32, portable.Sum, check.Sum)},
	{"quantize", quantizeTrial},
	{"transpose", transposeTrial},
}

// oneToOne starts the operands of a recipe whose first input and output are matrices alike.
func oneToOne(t dtype.Type, rows, columns int, more ...rowInput) rowOperands {
	return rowOperands{inputs: append([]rowInput{normal(t, rows, columns)}, more...), outputs: []tensor.Layout{tensor.Dense(t, rows, columns)}}
}

// nth returns an operand, or an unset one if there are too few.
func nth[T tensor.View | tensor.Host](operands []T, i int) (operand T) {
	if i < len(operands) {
		return operands[i]
	}
	return operand
}

func normTrial(centred, adds bool) func(dtype.Type, int, int) rowOperands {
	return func(t dtype.Type, rows, columns int) rowOperands {
		const epsilon, absent = 1e-3, 9
		o, add, bias, residual := oneToOne(t, rows, columns, normal(t, columns)), portable.RMSNorm, absent, absent
		if centred {
			add, bias, o.inputs = portable.LayerNorm, len(o.inputs), append(o.inputs, normal(t, columns))
		}
		if adds {
			residual, o.inputs, o.outputs = len(o.inputs), append(o.inputs, o.inputs[0]), append(o.outputs, o.outputs[0])
		}
		o.add = func(plan *contract.Plan, threads int, out, in []tensor.View) {
			add(plan, NormConfig{Epsilon: epsilon, Threads: threads},
				NormProblem{Out: out[0], X: in[0], Weight: in[1], Bias: nth(in, bias), Residual: nth(in, residual), Sum: nth(out, 1)})
		}
		o.compare = func(out, in []tensor.Host, _ device.Info) (Report, error) {
			return check.Norm(out[0], nth(out, 1), check.NormInputs{X: in[0], Weight: in[1], Bias: nth(in, bias), Residual: nth(in, residual)}, epsilon, centred)
		}
		return o
	}
}

func softmaxTrial(t dtype.Type, rows, columns int) rowOperands {
	o := oneToOne(t, rows, columns)
	o.add = func(plan *contract.Plan, threads int, out, in []tensor.View) {
		portable.Softmax(plan, SoftmaxConfig{Threads: threads}, SoftmaxProblem{Out: out[0], X: in[0]})
	}
	o.compare = func(out, in []tensor.Host, _ device.Info) (Report, error) { return check.Softmax(out[0], in[0], 1) }
	return o
}

func swigluTrial(t dtype.Type, rows, columns int) rowOperands {
	o := oneToOne(t, rows, columns, normal(t, rows, columns))
	o.add = func(plan *contract.Plan, threads int, out, in []tensor.View) {
		portable.SwiGLU(plan, RowConfig{Threads: threads}, ActivationProblem{Out: out[0], X: in[0], Up: in[1]})
	}
	o.compare = func(out, in []tensor.Host, _ device.Info) (Report, error) {
		return check.Activation(out[0], in[0], in[1], check.SiLU)
	}
	return o
}

func geluTrial(t dtype.Type, rows, columns int) rowOperands {
	o := oneToOne(t, rows, columns)
	o.add = func(plan *contract.Plan, threads int, out, in []tensor.View) {
		portable.GELU(plan, GELUConfig{Threads: threads}, ActivationProblem{Out: out[0], X: in[0]})
	}
	o.compare = func(out, in []tensor.Host, _ device.Info) (Report, error) {
		return check.Activation(out[0], in[0], tensor.Host{}, check.GELU)
	}
	return o
}

func reduceTrial(result dtype.Type, add func(*contract.Plan, RowConfig, ReduceProblem), compare func(out, x tensor.Host) (Report, error)) func(dtype.Type, int, int) rowOperands {
	return func(t dtype.Type, rows, columns int) rowOperands {
		return rowOperands{
			[]rowInput{normal(t, rows, columns)}, []tensor.Layout{tensor.Dense(result, rows)},
			func(plan *contract.Plan, threads int, out, in []tensor.View) {
				add(plan, RowConfig{Threads: threads}, ReduceProblem{Out: out[0], X: in[0]})
			},
			func(out, in []tensor.Host, _ device.Info) (Report, error) { return compare(out[0], in[0]) },
		}
	}
}

// rotaryTrial takes a row for heads of 128 if it can, and otherwise for one head.
func rotaryTrial(t dtype.Type, rows, columns int) rowOperands {
	c := RotaryConfig{Size: columns}
	if columns%128 == 0 {
		c.Size = 128
	}
	table := rowInput{tensor.Dense(dtype.U32, 2, c.Size/2), func(uint64) (tensor.Host, error) { return portable.RotaryTable(c) }}
	o, shape := oneToOne(t, rows, columns, shuffled(rows), table), []int{rows, columns / c.Size, c.Size}
	o.add = func(plan *contract.Plan, threads int, out, in []tensor.View) {
		c, err := c.Filled()
		c.Threads = threads
		plan.Fail(err)
		portable.Rotary(plan, c, in[2], RotaryProblem{Out: out[0].Reshape(shape...), X: in[0].Reshape(shape...), Positions: in[1]})
	}
	o.compare = func(out, in []tensor.Host, on device.Info) (Report, error) {
		return check.Rotary(out[0].Reshape(shape...), in[0].Reshape(shape...), in[1], c, on)
	}
	return o
}

func gatherTrial(t dtype.Type, rows, columns int) rowOperands {
	o := oneToOne(t, rows, columns, shuffled(rows))
	o.add = func(plan *contract.Plan, threads int, out, in []tensor.View) {
		portable.Gather(plan, RowConfig{Threads: threads}, GatherProblem{Out: out[0], X: in[0], Indexes: in[1]})
	}
	o.compare = func(out, in []tensor.Host, _ device.Info) (Report, error) {
		return check.Gathered("Out", out[0], in[0], in[1])
	}
	return o
}

func scatterTrial(t dtype.Type, rows, columns int) rowOperands {
	o := oneToOne(t, rows, columns, shuffled(rows))
	o.add = func(plan *contract.Plan, threads int, out, in []tensor.View) {
		portable.Scatter(plan, RowConfig{Threads: threads}, ScatterProblem{Out: out[0], X: in[0], Indexes: in[1]})
	}
	o.compare = func(out, in []tensor.Host, _ device.Info) (Report, error) {
		return check.Gathered("X, beside what was scattered from it,", in[0], out[0], in[1])
	}
	return o
}

func quantizeTrial(t dtype.Type, rows, columns int) rowOperands {
	return rowOperands{
		[]rowInput{normal(t, rows, columns)}, []tensor.Layout{tensor.Dense(dtype.E4M3, rows, columns), tensor.Dense(dtype.F32, rows)},
		func(plan *contract.Plan, threads int, out, in []tensor.View) {
			portable.Quantize(plan, RowConfig{Threads: threads}, QuantizeProblem{Out: out[0], X: in[0], Scales: out[1]})
		},
		func(out, in []tensor.Host, _ device.Info) (Report, error) {
			return check.Quantized(out[0], out[1], in[0], max(columns, 1))
		},
	}
}

func transposeTrial(t dtype.Type, rows, columns int) rowOperands {
	return rowOperands{
		[]rowInput{normal(t, rows, columns)}, []tensor.Layout{tensor.Dense(t, columns, rows)},
		func(plan *contract.Plan, _ int, out, in []tensor.View) {
			portable.Copy(plan, out[0], in[0].Transposed())
		},
		func(out, in []tensor.Host, _ device.Info) (Report, error) {
			return check.Copied(out[0], in[0].Transposed())
		},
	}
}
