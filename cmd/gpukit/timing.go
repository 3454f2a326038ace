package main

import (
	"context"
	"errors"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/tune"
	"github.com/gpuisa/gpuisa/internal/cublas"
)

// timing is what a worker keeps between timed checks.
type timing struct {
	verified map[string]bool // by subject and config
	blas     *cublas.Library
	blasErr  error
}

func gemmSize(sizes []int) recipe.Size { return recipe.Size{M: sizes[0], N: sizes[1], K: sizes[2]} }

func (b *bench) timedSizes(s subject) [][]int {
	switch {
	case s.Operation.Name != "gemm" && b.simulated():
		return s.Operation.Samples[len(s.Operation.Samples)-1:]
	case s.Operation.Name != "gemm" || len(b.Shapes) == 0 && !b.simulated():
		return s.Operation.Timed
	case len(b.Shapes) == 0:
		return [][]int{{128, 128, 128}}
	}
	return b.shapes()
}

// shapes returns those that the user gave.
func (b *bench) shapes() (all [][]int) {
	for _, shape := range b.Shapes {
		all = append(all, []int{shape.M, shape.N, shape.K})
	}
	return all
}

func (b *bench) benchChecks() ([]check, error) { return b.timedChecks(true) }
func (b *bench) tuneChecks() ([]check, error)  { return b.timedChecks(false) }

// timedChecks takes every size's likeliest config before any size's next, so that a sweep cut short is still even.
func (b *bench) timedChecks(defaults bool) (checks []check, _ error) {
	for _, s := range b.subjects() {
		// A GEMM's speed goes by its type, though f16 and e5m2 have the kernels of bf16 and e4m3 but for one modifier. The rest are timed in one.
		twin := b.gpu.Info().Format == device.PTX && (s.typ == dtype.F16 || s.typ == dtype.E5M2)
		if s.Operation.Name != "gemm" && s.typ != s.Types[0] || twin && !defaults {
			continue
		}
		var rounds [][]check
		out := s.outputs()[len(s.outputs())-1]
		for _, size := range b.timedSizes(s) {
			list, err := b.list(s, out, size)
			if err != nil {
				return nil, err
			}
			for i, c := range list {
				if i == len(rounds) {
					rounds = append(rounds, nil)
				}
				m := measurement{Problem: s.problem(out, size), Config: c.Config, Default: i == 0}
				rounds[i] = append(rounds[i], check{Name: m.Problem + "/" + slug(c), Family: s.Name, run: func(ctx context.Context) (result, error) {
					return b.measure(ctx, s, c, size, m)
				}})
			}
		}
		for i, round := range rounds {
			if defaults == (i == 0) {
				checks = append(checks, round...)
			}
		}
	}
	return checks, nil
}

// A smallGPU claims few multiprocessors, so that a small problem gives each block of a persistent kernel several tiles.
type smallGPU struct{ device.Device }

func (g smallGPU) Info() device.Info {
	info := g.Device.Info()
	info.Multiprocessors = min(info.Multiprocessors, 4)
	return info
}

// admit verifies a config once, since one that is fast and wrong must not come out best.
func (b *bench) admit(ctx context.Context, s subject, c recipe.Candidate) error {
	name := s.problem(0, nil) + c.Config
	if b.verified[name] {
		return nil
	}
	_, err := verify(ctx, smallGPU{b.gpu}, c, s.Operation.Samples[0])
	b.verified[name] = err == nil
	return err
}

// briefly is the method for the many configs of bench and tune.
var briefly = tune.Method{Rounds: 5}

func (b *bench) measure(ctx context.Context, s subject, c recipe.Candidate, sizes []int, m measurement) (result, error) {
	if err := b.admit(ctx, s, c); err != nil {
		return result{}, err
	}
	b.progress()
	built, err := c.Build()
	if err != nil {
		return result{}, err
	}
	var alone error
	if built.GEMM == nil {
		m.bout, err = b.benchBesideCopy(ctx, built, sizes)
	} else {
		var bouts []bout
		if bouts, alone, err = b.time(ctx, func(d *duel) { d.kernel(built.GEMM, gemmSize(sizes)) }, briefly); err == nil {
			m.bout = bouts[0]
		}
	}
	if err != nil {
		return result{}, err
	}
	return result{Detail: m.String() + whyAlone(alone), Timing: &m}, nil
}

// kernel enters one kernel of a family, on operands that are padded and packed for it.
func (d *duel) kernel(g *recipe.GEMM, size recipe.Size) {
	w, err := tune.NewWorkload(d.ctx, (*contract.GEMM)(g).Types(), tune.Shape{Size: size})
	if !d.ok(err) {
		return
	}
	p, err := g.Upload(d.gpu, recipe.Operands{A: w.A, B: w.B[0]})
	if !d.hold(err, p.Free) {
		return
	}
	side, free, err := g.Side(d.ctx, d.gpu, p)
	d.ours, d.work = side, w.Shape.Rate(g.In, 0)
	d.hold(err, free)
	d.againstCuBLAS(w.Types, w.Shape)
}

// benchBesideCopy has a recipe of any operation time itself. If it counts bytes, the driver's copy of as many is timed the same way.
func (b *bench) benchBesideCopy(ctx context.Context, built recipe.Recipe, sizes []int) (_ bout, err error) {
	rate, err := built.Bench(ctx, b.gpu, sizes)
	if b.progress(); err != nil || rate.Unit != "B" || b.gpu.Info().Driver != "cuda" {
		return bout{Rate: rate}, err
	}
	bytes := int(rate.Work / 2)
	both, err := b.gpu.Alloc(2 * bytes)
	if err != nil {
		return bout{}, err
	}
	elapsed, err := tune.Time(ctx, b.gpu, func(s device.Stream, _ int) error {
		s.Copy(both.Slice(bytes, bytes), both.Slice(0, bytes))
		return nil
	})
	return bout{rate, driversCopy, elapsed}, errors.Join(err, both.Free())
}
