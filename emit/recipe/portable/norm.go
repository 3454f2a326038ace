package portable

import (
	"cmp"
	"fmt"
	"math"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/kernel"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
)

var negativeInfinity = math.Inf(-1)

// The elements for each thread with which these kernels ran fastest on an H100.
const normPerThread, softmaxPerThread = 16, 32

// RMSNorm divides each row by the root of its mean square.
func RMSNorm(plan *contract.Plan, c contract.NormConfig, p contract.NormProblem) {
	addNorm(plan, c, p, false)
}

// LayerNorm subtracts from each row its mean, and divides it by the root of its variance.
func LayerNorm(plan *contract.Plan, c contract.NormConfig, p contract.NormProblem) {
	addNorm(plan, c, p, true)
}

// ValidateFactor says why a number of a config is of no use. A 0 stands for the default.
func ValidateFactor(name string, x float32) error {
	if !(x >= 0 && x <= math.MaxFloat32/2) {
		return fmt.Errorf("%s is %v; it must be positive and finite, or 0 for the default", name, x)
	}
	return nil
}

func addNorm(plan *contract.Plan, c contract.NormConfig, p contract.NormProblem, centred bool) {
	if plan.Fail(cmp.Or(ValidateFactor("Epsilon", c.Epsilon), p.Validate())); plan.Err != nil || p.X.Count() == 0 {
		return
	}
	joinRows(&p.X, &p.Out, &p.Residual, &p.Sum)
	columns := p.X.Extent(-1)
	l := share(mostThreads(plan, c.Threads), normPerThread, columns, p.X, p.Out, p.Residual, p.Sum, p.Weight, p.Bias)
	n := norm{l.sharing, centred, p.Out.Type(), p.X.Type(), p.Residual.Type(), p.Sum.Type(), p.Weight.Type(), p.Bias.Type()}
	args := viewArgs(p.Out, p.X, p.Residual, p.Sum, p.Weight, p.Bias)
	launchRows(plan, n, l, append(args, device.F32(cmp.Or(c.Epsilon, 1e-5)), device.F32(1/float32(columns)))...)
}

// norm has the type 0 for an operand that is left out.
type norm struct {
	sharing
	centred                             bool
	out, x, residual, sum, weight, bias dtype.Type
}

func (n norm) name() string { return map[bool]string{false: "rmsnorm", true: "layernorm"}[n.centred] }

func (n norm) write(k *kernel.Kernel) {
	out, in, residual, sum := n.tensor(k, "out", n.out), n.tensor(k, "x", n.x), n.tensor(k, "residual", n.residual), n.tensor(k, "sum", n.sum)
	weights, biases := perColumn(k, "weight", n.weight, 1), perColumn(k, "bias", n.bias, 0)
	epsilon, share := k.Param("epsilon", dtype.F32), k.Param("share", dtype.F32)
	r := n.begin(k, in)

	x := r.load(r.in(in))
	if n.residual != 0 {
		x = n.added(r, x, residual, sum)
	}
	// Loads that start before the reduction overlap it, but a long row has no registers to hold them.
	var weight, bias source
	if n.pieces*n.width <= normPerThread {
		weight, bias = weights(r), biases(r)
	}
	if n.centred {
		raw, mean := x, r.sum(x).Mul(share)
		x = func(p portion) kernel.Value { return raw(p).Sub(mean) }
	}
	scale := r.sum(func(p portion) kernel.Value { v := x(p); return v.Mul(v) }).MulAdd(share, epsilon).Rsqrt()
	if weight == nil {
		weight, bias = weights(r), biases(r)
	}
	y := r.in(out)
	r.each(func(p portion) { y.Store(p.offset, x(p).Mul(scale).MulAdd(weight(p), bias(p))) })
}

// perColumn declares a vector, and returns what loads it. If its type is 0, a constant stands in.
func perColumn(k *kernel.Kernel, name string, t dtype.Type, otherwise float64) func(row) source {
	if t == 0 {
		return func(row) source { return func(portion) kernel.Value { return k.Float(otherwise) } }
	}
	vector := k.Buffer(name, t)
	return func(r row) source { return r.load(vector.From(r.start)) }
}

// added returns x plus the residual, and writes that to sum if there is one.
func (n norm) added(r row, x source, residual, sum kernel.Tensor) source {
	other := r.load(r.in(residual))
	total := r.keep(func(p portion) kernel.Value { return x(p).Add(other(p)).To(cmp.Or(n.sum, dtype.F32)) })
	if n.sum == 0 {
		return total
	}
	kept := r.in(sum)
	if r.each(func(p portion) { kept.Store(p.offset, total(p)) }); n.pieces == 0 {
		return r.load(kept) // It may have taken the place of either term.
	}
	return func(p portion) kernel.Value { return total(p).To(dtype.F32) }
}

// Softmax makes each row a distribution.
func Softmax(plan *contract.Plan, c contract.SoftmaxConfig, p contract.SoftmaxProblem) {
	if plan.Fail(cmp.Or(ValidateFactor("Scale", c.Scale), p.Validate())); plan.Err != nil || p.X.Count() == 0 {
		return
	}
	joinRows(&p.X, &p.Out)
	l := share(mostThreads(plan, c.Threads), softmaxPerThread, p.X.Extent(-1), p.X, p.Out)
	launchRows(plan, softmax{l.sharing, p.Out.Type(), p.X.Type()}, l, append(viewArgs(p.Out, p.X), device.F32(cmp.Or(c.Scale, 1)*math.Log2E))...)
}

type softmax struct {
	sharing
	out, x dtype.Type
}

func (softmax) name() string { return "softmax" }

func (s softmax) write(k *kernel.Kernel) {
	k.AllowFlush()
	out, in, scale := s.tensor(k, "out", s.out), s.tensor(k, "x", s.x), k.Param("scale", dtype.F32)
	r := s.begin(k, in)
	x := r.load(r.in(in))
	top := r.largest(x)
	// The difference comes first: it is exact near the top, however large that is.
	power := r.keep(func(p portion) kernel.Value { return x(p).Sub(top).Mul(scale).Exp2() })
	factor, y := r.sum(power).Rcp(), r.in(out)
	r.each(func(p portion) { y.Store(p.offset, power(p).Mul(factor)) })
}
