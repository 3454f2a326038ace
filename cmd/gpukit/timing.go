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

func (b *bench) timedSizes(s subject) []recipe.Size {
	switch {
	case s.copies() && b.simulated():
		return []recipe.Size{{M: 1 << 12}}
	case s.copies():
		// 1 GiB is far beyond any cache, and 16 MiB is within the L2 of a large GPU.
		return []recipe.Size{{M: 1 << 28}, {M: 1 << 22}}
	case len(b.Shapes) > 0:
		return b.Shapes
	case b.simulated():
		return []recipe.Size{cube(128)}
	}
	return []recipe.Size{
		cube(4096), cube(8192), cube(2048), cube(1024),
		{M: 16, N: 8192, K: 8192}, {M: 128, N: 8192, K: 8192}, {M: 8192, N: 128, K: 8192}, {M: 8192, N: 8192, K: 256},
	}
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
			list, err := s.list(out, size)
			if err != nil {
				return nil, err
			}
			for i, c := range list {
				if i == len(rounds) {
					rounds = append(rounds, nil)
				}
				m := measurement{Problem: s.problem(out, size), Config: c.config, Default: i == 0}
				rounds[i] = append(rounds[i], check{Name: m.Problem + "/" + c.slug(), Family: s.recipe, run: func(ctx context.Context) (result, error) {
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
func (b *bench) admit(ctx context.Context, s subject, c candidate) (err error) {
	if b.subject != s.String() {
		for _, p := range b.problems {
			err = errors.Join(err, p.Free())
		}
		b.subject, b.problems, b.verified = s.String(), map[recipe.Size]recipe.Problem{}, map[string]bool{}
	}
	if err != nil || b.verified[c.config] {
		return err
	}
	size := recipe.Size{M: 328, N: 520, K: 1056}
	if s.copies() {
		size.M = 1_000_003
	}
	if b.simulated() {
		size = b.verifiedSizes(s)[0]
	}
	_, err = c.verify(ctx, smallGPU{b.gpu}, size)
	b.verified[c.config] = err == nil
	return err
}

// A peer times the vendor's way to do a job, given the number of runs.
type peer struct {
	name string
	mean func(runs int) (time.Duration, error)
}

// measure times the peer right after each config, because a GPU's clock drifts as it warms.
func (b *bench) measure(ctx context.Context, s subject, c candidate, size recipe.Size, m measurement) (result, error) {
	if err := b.admit(ctx, s, c); err != nil {
		return result{}, err
	}
	b.progress()
	timeOurs := b.timeGEMM
	if s.copies() {
		timeOurs = b.timeCopy
	}
	rate, rival, err := timeOurs(ctx, c, size)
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

func (b *bench) timeGEMM(ctx context.Context, c candidate, size recipe.Size) (recipe.Rate, peer, error) {
	g, err := c.gemm()
	if err != nil {
		return recipe.Rate{}, peer{}, err
	}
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

// timeCopy keeps its source and destination as the A and D of a problem.
func (b *bench) timeCopy(ctx context.Context, c candidate, size recipe.Size) (_ recipe.Rate, _ peer, err error) {
	kernel, err := c.copy()
	if err != nil {
		return recipe.Rate{}, peer{}, err
	}
	p, uploaded := b.problems[size]
	if !uploaded {
		if p.A, err = device.Upload(b.gpu, randomBytes(size.M*kernel.ElementBytes)); err == nil {
			p.D, err = b.gpu.Alloc(p.A.Size)
		}
		if err != nil {
			return recipe.Rate{}, peer{}, err
		}
		b.problems[size] = p
	}
	launch, err := kernel.Launch(p.D, p.A, size.M, b.gpu.Info())
	if err != nil {
		return recipe.Rate{}, peer{}, err
	}
	program, err := b.gpu.Load(kernel.Kernel)
	if err != nil {
		return recipe.Rate{}, peer{}, err
	}
	rate := recipe.Rate{Work: 2 * float64(p.A.Size), Unit: "B"}
	rate.Time, err = recipe.Measure(func(runs int) (time.Duration, error) { return program.Time(ctx, launch, runs) })
	return rate, b.copyPeer(ctx, p), errors.Join(err, program.Close())
}

func (b *bench) copyPeer(ctx context.Context, p recipe.Problem) peer {
	gpu, isCUDA := b.gpu.(*cuda.Device)
	if !isCUDA {
		return peer{}
	}
	return peer{"the driver's copy", func(runs int) (time.Duration, error) {
		return device.TimeGraph(ctx, gpu, runs, func(s device.Stream, _ int) { s.Copy(p.D, p.A) })
	}}
}
