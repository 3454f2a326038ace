package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/emit/recipe/tune"
	"github.com/gpuisa/gpuisa/tensor"
)

// Each method here enters a recipe in a duel, and calls it as a runtime would.

// gemm multiplies by constant weights into a 16-bit result, or on SPIR-V into f32. Both sides are verified at the size that is timed.
func (d *duel) gemm(p problem) {
	config := recipe.GEMMConfig{Type: p.typ, Out: dtype.BF16, Tuning: cmp.Or(d.bench.Tuning, tune.Off)}
	if d.gpu.Info().Format == device.SPIRV {
		config.Out = dtype.F32
	}
	g, err := recipe.NewGEMM(d.gpu, config)
	if !d.hold(err, func() error { return g.Close() }) {
		return
	}
	shape := tune.Shape{Size: gemmSize(p.sizes), Form: recipe.Form{ConstantB: true}}
	name, tuned, errName := g.Choice(shape)
	if tuned {
		name += ", tuned"
	}
	kernel, errKernel := g.For(shape.Size, shape.Form)
	operands, err := g.Operands(d.ctx, shape)
	if d.hold(err, operands.Free) && d.ok(cmp.Or(errName, errKernel)) {
		ours := operands.Candidate(name, kernel.Tolerance, g.Enqueue)
		d.ours, d.work = ours.Side, shape.Rate(p.typ, 0)
		d.verify(ours)
		d.verify(d.againstCuBLAS(config.Types(), shape))
	}
}

// attention counts the bytes of K and V where it decodes, and otherwise the operations, of which a causal mask leaves half.
func (d *duel) attention(p problem, causal bool) {
	s, head := recipe.AttentionSize{Batch: p.sizes[0], Heads: p.sizes[1], KVHeads: p.sizes[2], Queries: p.sizes[3], Keys: p.sizes[4]}, p.sizes[5]
	// The random values have a variance of a third, and this gives the scores a variance of 1.
	a, err := recipe.NewAttention(d.gpu, recipe.AttentionConfig{Type: p.typ, HeadSize: head, Causal: causal, Scale: float32(3 / math.Sqrt(float64(head)))})
	if !d.hold(err, func() error { return a.Close() }) {
		return
	}
	fewer := s
	fewer.Batch = min(s.Batch, 2)
	_, err = a.Verify(d.ctx, fewer)
	d.ok(err)
	q, out := d.random(p.typ, s.Batch, s.Heads, s.Queries, head), d.output(p.typ, s.Batch, s.Heads, s.Queries, head)
	k, v := d.random(p.typ, s.Batch, s.KVHeads, s.Keys, head), d.random(p.typ, s.Batch, s.KVHeads, s.Keys, head)
	d.ours = d.cold("NewAttention", func(stream device.Stream, kv []tensor.View) error {
		return a.Enqueue(stream, recipe.AttentionProblem{Q: q, K: kv[0], V: kv[1], Out: out})
	}, k, v)
	if d.work = (tune.Rate{Work: 4 * float64(q.Count()) * float64(s.Keys), Unit: "FLOP"}); s.Queries == 1 {
		d.againstCopy(k.Bytes() + v.Bytes())
	} else if causal {
		d.work.Work /= 2
	}
}

func (d *duel) norm(p problem, name string, newNorm func(device.Device, recipe.NormConfig) (*recipe.Rows[recipe.NormProblem], error)) {
	r, err := newNorm(d.gpu, recipe.NormConfig{})
	d.hold(err, func() error { return r.Close() })
	weight := d.random(p.typ, p.sizes[1])
	d.oneToOne(p, name, func(s device.Stream, out, x tensor.View) error {
		return r.Enqueue(s, recipe.NormProblem{Out: out, X: x, Weight: weight})
	})
}

func (d *duel) softmax(p problem) {
	r, err := recipe.NewSoftmax(d.gpu, recipe.SoftmaxConfig{})
	d.hold(err, func() error { return r.Close() })
	d.oneToOne(p, "softmax", func(s device.Stream, out, x tensor.View) error {
		return r.Enqueue(s, recipe.SoftmaxProblem{Out: out, X: x})
	})
}

func (d *duel) copy(p problem) {
	c, err := recipe.NewCopy(d.gpu, recipe.CopyConfig{})
	d.hold(err, func() error { return c.Close() })
	d.oneToOne(p, "copy", func(s device.Stream, out, x tensor.View) error { return c.Enqueue(s, out, x) })
}

// oneToOne enters an operation of the catalogue that reads one tensor and writes another like it, against a copy.
func (d *duel) oneToOne(p problem, operation string, enqueue func(s device.Stream, out, x tensor.View) error) {
	d.verifyDefault(operation, p)
	x := d.random(p.typ, p.sizes...)
	d.ours = d.cold(operation, func(s device.Stream, v []tensor.View) error { return enqueue(s, v[0], v[1]) }, d.output(p.typ, p.sizes...), x)
	d.againstCopy(2 * x.Bytes())
}

// verifyDefault verifies the catalogue's kernel for an operation on a part of a problem. The rows keep their length, which picks the kernel.
func (d *duel) verifyDefault(operation string, p problem) {
	const mostElements = 1 << 22
	sizes, rowLength := slices.Clone(p.sizes), 1
	for _, extent := range sizes[1:] {
		rowLength *= extent
	}
	sizes[0] = min(sizes[0], mostElements/rowLength)
	for _, s := range d.bench.subjects() {
		if s.Operation.Name != operation || s.typ != p.typ || s.target != "" {
			continue
		}
		if list, err := d.bench.list(s, 0, sizes); d.ok(err) && len(list) > 0 {
			_, err := verify(d.ctx, d.gpu, list[0], sizes)
			d.ok(err)
			return
		}
	}
	d.ok(fmt.Errorf("%w: the catalogue has no %s of %v for %v", device.ErrUnsupported, operation, p.typ, d.gpu.Info()))
}
