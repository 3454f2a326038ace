package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
)

// A subject is a recipe with one type of input.
type subject struct {
	recipe string
	typ    dtype.Type
	// outs lists the types of output. The last is the one that is timed. It is nil where there is no choice.
	outs []dtype.Type
	// candidates gives the configs for a problem, the default first. For a copy, the size's M is the count.
	candidates func(out dtype.Type, size recipe.Size) ([]candidate, error)
}

func (s subject) String() string { return fmt.Sprintf("%s/%v", s.recipe, s.typ) }
func (s subject) copies() bool   { return s.recipe == "block-copy" }

func (s subject) outputs() []dtype.Type {
	if s.outs == nil {
		return []dtype.Type{0}
	}
	return s.outs
}

// problem names a subject at one size.
func (s subject) problem(out dtype.Type, size recipe.Size) string {
	switch {
	case s.copies():
		return fmt.Sprintf("%v/%d", s, size.M)
	case out == 0:
		return fmt.Sprintf("%v/%v", s, size)
	}
	return fmt.Sprintf("%v-to-%v/%v", s, out, size)
}

// A candidate is a config. One of its functions builds the kernel.
type candidate struct {
	config string
	gemm   func() (*recipe.GEMM, error)
	copy   func() (*recipe.Copy, error)
}

// slug returns the config as part of a name.
func (c candidate) slug() string { return strings.NewReplacer(", ", ",", " ", "-").Replace(c.config) }

func (c candidate) verify(ctx context.Context, d device.Device, size recipe.Size) (recipe.Report, error) {
	if c.copy != nil {
		kernel, err := c.copy()
		if err != nil {
			return recipe.Report{}, err
		}
		return kernel.Verify(ctx, d, size.M)
	}
	kernel, err := c.gemm()
	if err != nil {
		return recipe.Report{}, err
	}
	return kernel.Verify(ctx, d, size, recipe.VerifyOptions{})
}

// subjects lists what the device can run, the recipe for its own generation first.
func (b *bench) subjects() []subject {
	if b.gpu.Info().Format == device.SPIRV {
		return b.spirvSubjects()
	}
	var all []subject
	on, halves := b.gpu.Info(), []dtype.Type{dtype.BF16, dtype.F16}
	eights := append(slices.Clone(halves), dtype.E4M3, dtype.E5M2)
	for _, r := range []struct {
		name    string
		types   []dtype.Type
		build   func(recipe.GEMMConfig) (*recipe.GEMM, error)
		configs func(recipe.GEMMConfig) ([]recipe.GEMMConfig, error)
	}{
		{"tcgen05", append(slices.Clone(eights), dtype.NVFP4, dtype.MXFP4), recipe.Tcgen05, recipe.Tcgen05Configs},
		{"wgmma", eights, recipe.WGMMA, recipe.WGMMAConfigs},
		{"mma", halves, recipe.MMA, recipe.MMAConfigs},
	} {
		for _, t := range r.types {
			narrow := dtype.BF16
			if t == dtype.F16 {
				narrow = t
			}
			all = append(all, subject{r.name, t, []dtype.Type{dtype.F32, narrow}, func(out dtype.Type, size recipe.Size) (list []candidate, _ error) {
				configs, err := r.configs(recipe.GEMMConfig{Type: t, Out: out, Size: size, Device: on})
				for _, c := range configs {
					list = append(list, candidate{config: c.String(), gemm: func() (*recipe.GEMM, error) { return r.build(c) }})
				}
				return list, err
			}})
		}
	}
	for _, t := range []dtype.Type{dtype.F32, dtype.I8} {
		all = append(all, subject{"block-copy", t, nil, func(dtype.Type, recipe.Size) (list []candidate, _ error) {
			// The copy has one way for sm_80 and another for later targets, and newer GPUs run both.
			for _, target := range []ptx.Target{ptx.SM90, ptx.SM80} {
				if !b.runs(target) {
					continue
				}
				configs, err := recipe.BlockCopyConfigs(recipe.BlockCopyConfig{Target: target, Type: t, Device: on})
				if err != nil {
					return nil, err
				}
				for _, c := range configs {
					list = append(list, candidate{config: fmt.Sprintf("%v, %v", target, c), copy: func() (*recipe.Copy, error) { return recipe.BlockCopy(c) }})
				}
			}
			return list, nil
		}})
	}
	return all
}

func (b *bench) spirvSubjects() (all []subject) {
	on, intel := b.gpu.Info(), layout.DG2
	if on.SubgroupSize == layout.PVC.SubgroupSize() {
		intel = layout.PVC
	}
	addGEMM := func(name string, build func(t dtype.Type, m, n int) (*recipe.GEMM, error), types ...dtype.Type) {
		for _, t := range types {
			var list []candidate
			for _, tiles := range [][2]int{{2, 2}, {4, 2}, {2, 4}, {4, 4}, {1, 1}} {
				list = append(list, candidate{config: fmt.Sprintf("%dx%d tiles", tiles[0], tiles[1]), gemm: func() (*recipe.GEMM, error) { return build(t, tiles[0], tiles[1]) }})
			}
			all = append(all, subject{name, t, nil, func(dtype.Type, recipe.Size) ([]candidate, error) {
				_, err := list[0].gemm()
				return list, err
			}})
		}
	}
	if on.Has(device.FeatureCooperativeMatrix) {
		addGEMM("coop-matrix", func(t dtype.Type, m, n int) (*recipe.GEMM, error) {
			return recipe.CoopMatrix(recipe.CoopMatrixConfig{Type: t, Device: on, TilesM: m, TilesN: n})
		}, dtype.F16, dtype.I8, dtype.E4M3, dtype.E5M2)
	}
	if on.Has(device.FeatureDPAS) {
		addGEMM("dpas", func(t dtype.Type, m, n int) (*recipe.GEMM, error) {
			return recipe.DPAS(recipe.DPASConfig{GPU: intel, Type: t, Builtin: true, TilesM: m, TilesN: n})
		}, dtype.BF16, dtype.F16, dtype.I8)
	}
	if on.Has(device.FeatureBlockIO) {
		all = append(all, subject{"block-copy", dtype.F32, nil, func(dtype.Type, recipe.Size) ([]candidate, error) {
			return []candidate{{config: intel.String(), copy: func() (*recipe.Copy, error) {
				return recipe.IntelBlockCopy(recipe.IntelBlockCopyConfig{GPU: intel, Type: dtype.F32})
			}}}, nil
		}})
	}
	return all
}

// list returns a subject's configs for a problem, or none if the device lacks what it needs.
func (s subject) list(out dtype.Type, size recipe.Size) ([]candidate, error) {
	list, err := s.candidates(out, size)
	if errors.Is(err, device.ErrUnsupported) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", s.problem(out, size), err)
	}
	return list, nil
}

// verifiedSizes are ragged; long enough in K to show an accumulator that loses bits; and of more tiles than a GPU has multiprocessors.
func (b *bench) verifiedSizes(s subject) []recipe.Size {
	switch {
	case s.copies() && b.simulated():
		return []recipe.Size{{M: 1}, {M: 100_003}}
	case s.copies():
		return []recipe.Size{{M: 1}, {M: 100_003}, {M: 1<<25 + 5}}
	case b.simulated():
		return []recipe.Size{{M: 200, N: 328, K: 192}}
	}
	return []recipe.Size{{M: 200, N: 328, K: 192}, {M: 128, N: 256, K: 16384}, {M: 4000, N: 4104, K: 1056}}
}

func (b *bench) recipeChecks() (checks []check, _ error) {
	for _, s := range b.subjects() {
		for _, out := range s.outputs() {
			for _, size := range b.verifiedSizes(s) {
				list, err := s.list(out, size)
				if err != nil {
					return nil, err
				}
				if len(list) == 0 {
					continue
				}
				checks = append(checks, check{Name: s.problem(out, size), Family: s.recipe, run: func(ctx context.Context) (result, error) {
					report, err := list[0].verify(ctx, b.gpu, size)
					if err != nil {
						return result{}, fmt.Errorf("%s: %w", list[0].config, err)
					}
					return says("%s: %v", list[0].config, report)
				}})
			}
		}
	}
	return checks, nil
}
