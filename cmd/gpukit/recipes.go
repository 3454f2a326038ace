package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// A subject is a family of the catalogue with one type of input.
type subject struct {
	recipe.Entry
	typ dtype.Type
	// target is empty for the device's own.
	target string
	// Attention is also verified with these.
	causal bool
	window int
}

func (s subject) String() string { return fmt.Sprintf("%s/%v", s.Name, s.typ) }
func (s subject) copies() bool   { return s.Operation.Name == "copy" }

// outputs lists the types of output, with 0 for the default. The last is the one that is timed.
func (s subject) outputs() []dtype.Type {
	switch {
	case s.Operation.Name != "gemm" || !slices.Contains(s.Devices, "cuda") || s.typ.IsInteger():
		return []dtype.Type{0}
	case s.typ == dtype.F16:
		return []dtype.Type{dtype.F32, dtype.F16}
	}
	return []dtype.Type{dtype.F32, dtype.BF16}
}

// problem names a subject at one size.
func (s subject) problem(out dtype.Type, sizes []int) string {
	name := s.String()
	if out != 0 {
		name += "-to-" + out.String()
	}
	if s.causal {
		name += "-causal"
	}
	if s.window > 0 {
		name += fmt.Sprint("-window-", s.window)
	}
	if s.target != "" {
		name += "-as-" + s.target
	}
	return name + "/" + joinSizes(sizes)
}

func joinSizes(sizes []int) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(sizes), "[]"), " ", "x")
}

// slug returns a config as part of a name.
func slug(c recipe.Candidate) string {
	return strings.NewReplacer(", ", ",", " ", "-").Replace(c.Config)
}

func verify(ctx context.Context, d device.Device, c recipe.Candidate, sizes []int) (recipe.Report, error) {
	built, err := c.Build()
	if err != nil {
		return recipe.Report{}, err
	}
	return built.Verify(ctx, d, sizes)
}

// subjects lists what the device's driver can run.
func (b *bench) subjects() (all []subject) {
	on := b.gpu.Info()
	for _, e := range recipe.Catalogue() {
		if !slices.Contains(e.Devices, on.Driver) || e.Name == "gemm" {
			continue
		}
		s := subject{Entry: e}
		// A newer GPU also runs the family that was written for an older one.
		if first, err := ptx.ParseTarget(e.Targets[0]); err == nil && !slices.Contains(e.Targets, cmp.Or(on.Target, "sm_90a")) && b.runs(first) {
			s.target = e.Targets[0]
		}
		for _, s.typ = range e.Types {
			// A copy moves bytes whatever their type.
			if !s.copies() || s.typ == dtype.F32 || s.typ == dtype.I8 {
				all = append(all, s)
			}
		}
	}
	// A run that is cut short should have the GEMMs.
	isGEMM := func(s subject) int { return slices.Index([]string{"gemm"}, s.Operation.Name) }
	slices.SortStableFunc(all, func(a, b subject) int { return isGEMM(b) - isGEMM(a) })
	return all
}

// list returns a subject's configs for a problem, the default first, or none if the device lacks what it needs.
func (b *bench) list(s subject, out dtype.Type, sizes []int) ([]recipe.Candidate, error) {
	on := b.gpu.Info()
	list, err := s.Candidates(recipe.Request{Target: s.target, Type: s.typ, Out: out, Device: on, Sizes: sizes, Causal: s.causal, Window: s.window, Builtin: on.Has(device.FeatureDPAS)})
	if errors.Is(err, device.ErrUnsupported) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", s.problem(out, sizes), err)
	}
	return list, nil
}

func (b *bench) verifiedSizes(s subject) [][]int {
	if b.simulated() {
		return s.Operation.Samples[:1]
	}
	return slices.Concat(s.Operation.Samples, s.Operation.Large)
}

// verifiedSubjects adds to the subjects attention with masks, and on a GPU that has wgmma the kernels of older ones.
func (b *bench) verifiedSubjects() (all []subject) {
	for _, s := range b.subjects() {
		if all = append(all, s); s.Operation.Name != "attention" || s.typ != s.Types[0] {
			continue
		}
		causal, windowed := s, s
		causal.causal, windowed.causal, windowed.window = true, true, 300
		all = append(all, causal, windowed)
		if b.runs(ptx.SM90a) && !b.simulated() {
			for _, windowed.target = range []string{"sm_80", "sm_75"} {
				all = append(all, windowed)
			}
		}
	}
	return all
}

func (b *bench) recipeChecks() (checks []check, _ error) {
	for _, s := range b.verifiedSubjects() {
		for _, out := range s.outputs() {
			for _, size := range b.verifiedSizes(s) {
				list, err := b.list(s, out, size)
				if err != nil {
					return nil, err
				}
				if len(list) == 0 {
					continue
				}
				checks = append(checks, check{Name: s.problem(out, size), Family: s.Name, run: func(ctx context.Context) (result, error) {
					report, err := verify(ctx, b.gpu, list[0], size)
					if err != nil {
						return result{}, fmt.Errorf("%s: %w", list[0].Config, err)
					}
					return says("%s: %v", list[0].Config, report)
				}})
			}
		}
	}
	return checks, nil
}
