package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/cuda"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/internal/cublas"
)

// timing is what a worker keeps between timed checks.
type timing struct {
	// problems holds the operands of one subject, which take longer to make than to time.
	subject  string
	problems map[recipe.Size]recipe.Problem
	verified map[string]bool // by config
	blas     *cublas.Library
	blasErr  error
}

func cube(n int) recipe.Size { return recipe.Size{M: n, N: n, K: n} }

func (b *bench) timedSizes(s subject) (all [][]int) {
	shapes := b.Shapes
	switch {
	case s.Operation.Name != "gemm" && b.simulated():
		return s.Operation.Samples[len(s.Operation.Samples)-1:]
	case s.Operation.Name != "gemm" || len(shapes) == 0 && !b.simulated():
		return s.Operation.Timed
	case len(shapes) == 0:
		shapes = []recipe.Size{cube(128)}
	}
	for _, shape := range shapes {
		all = append(all, []int{shape.M, shape.N, shape.K})
	}
	return all
}

func (b *bench) benchChecks() ([]check, error) { return b.timedChecks(true) }
func (b *bench) tuneChecks() ([]check, error)  { return b.timedChecks(false) }

// timedChecks takes every size's likeliest config before any size's next, so that a sweep cut short is still even.
func (b *bench) timedChecks(defaults bool) (checks []check, _ error) {
	for _, s := range b.subjects() {
		// The copy moves bytes whatever their type, and f16 and e5m2 have the kernels of bf16 and e4m3 but for one modifier.
		twin := b.gpu.Info().Format == device.PTX && (s.typ == dtype.F16 || s.typ == dtype.E5M2)
		if s.copies() && s.typ != dtype.F32 || twin && !defaults {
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
func (b *bench) admit(ctx context.Context, s subject, c recipe.Candidate) (err error) {
	if name := s.problem(0, nil); b.subject != name {
		for _, p := range b.problems {
			err = errors.Join(err, p.Free())
		}
		b.subject, b.problems, b.verified = name, map[recipe.Size]recipe.Problem{}, map[string]bool{}
	}
	if err != nil || b.verified[c.Config] {
		return err
	}
	_, err = verify(ctx, smallGPU{b.gpu}, c, s.Operation.Samples[0])
	b.verified[c.Config] = err == nil
	return err
}

// A peer times the vendor's way to do a job, given the number of runs.
type peer struct {
	name string
	mean func(runs int) (time.Duration, error)
}

// measure times the peer right after each config, because a GPU's clock drifts as it warms.
func (b *bench) measure(ctx context.Context, s subject, c recipe.Candidate, size []int, m measurement) (result, error) {
	if err := b.admit(ctx, s, c); err != nil {
		return result{}, err
	}
	b.progress()
	built, err := c.Build()
	if err != nil {
		return result{}, err
	}
	var rate recipe.Rate
	var rival peer
	if built.GEMM != nil {
		rate, rival, err = b.timeGEMM(ctx, built.GEMM, recipe.Size{M: size[0], N: size[1], K: size[2]})
	} else if rate, err = built.Bench(ctx, b.gpu, size); rate.Unit == "B" {
		rival = b.copyPeer(ctx, int(rate.Work/2))
	}
	if err != nil {
		return result{}, err
	}
	b.progress()
	m.Rate = rate
	return rival.beside(m)
}

// beside times the peer, if there is one, and adds it to a measurement.
func (rival peer) beside(m measurement) (r result, err error) {
	r = result{Detail: m.Rate.String(), Timing: &m}
	if rival.mean == nil {
		return r, nil
	}
	theirs := m.Rate
	switch theirs.Time, err = recipe.Measure(rival.mean); {
	case errors.Is(err, device.ErrUnavailable), errors.Is(err, device.ErrUnsupported):
		r.Detail += fmt.Sprintf("; no %s: %v", rival.name, err)
	case err != nil:
		return result{}, fmt.Errorf("ours ran at %v, but %s failed: %w", m.Rate, rival.name, err)
	default:
		m.Peer, m.PeerRate = rival.name, &theirs
		r.Detail += fmt.Sprintf(", %s at %v", m.ratio(), theirs)
	}
	return r, nil
}

func (b *bench) timeGEMM(ctx context.Context, g *recipe.GEMM, size recipe.Size) (_ recipe.Rate, _ peer, err error) {
	p, uploaded := b.problems[size]
	// The SPIR-V recipes pad and pack by config.
	if uploaded && b.gpu.Info().Format == device.SPIRV {
		delete(b.problems, size)
		uploaded, err = false, p.Free()
	}
	if err == nil && !uploaded {
		var operands recipe.Operands
		if operands, err = g.RandomOperands(size, 0); err == nil {
			p, err = g.Upload(b.gpu, operands)
		}
	}
	if err != nil {
		return recipe.Rate{}, peer{}, err
	}
	b.problems[size] = p
	rate, err := g.Time(ctx, b.gpu, p)
	rate.Work = size.Operations()
	return rate, b.gemmPeer(ctx, g, p), err
}

func (b *bench) gemmPeer(ctx context.Context, g *recipe.GEMM, p recipe.Problem) peer {
	gpu, isCUDA := b.gpu.(*cuda.Device)
	if !isCUDA {
		return peer{}
	}
	if b.blas == nil && b.blasErr == nil {
		b.blas, b.blasErr = cublas.Open(gpu)
	}
	name := "cuBLAS"
	if g.In.Bits() <= 8 {
		name = "cuBLASLt"
	}
	return peer{name, func(runs int) (time.Duration, error) {
		if b.blasErr != nil {
			return 0, b.blasErr
		}
		return b.blas.Time(ctx, cublas.GEMM{M: p.M, N: p.N, K: p.K, Alpha: p.Alpha, In: g.In, Out: g.Out, A: p.A, B: p.B, D: p.D}, runs)
	}}
}

// copyPeer is the driver's copy of so many bytes.
func (b *bench) copyPeer(ctx context.Context, bytes int) peer {
	if b.gpu.Info().Driver != "cuda" {
		return peer{}
	}
	return peer{"the driver's copy", func(runs int) (time.Duration, error) {
		both, err := b.gpu.Alloc(2 * bytes)
		if err != nil {
			return 0, err
		}
		mean, err := device.TimeGraph(ctx, b.gpu, runs, func(s device.Stream, _ int) { s.Copy(both.Slice(bytes, bytes), both.Slice(0, bytes)) })
		return mean, errors.Join(err, both.Free())
	}}
}
