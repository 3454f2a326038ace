package recipe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/epilogue"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/choice"
	"github.com/gpuisa/gpuisa/emit/recipe/portable"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// A gemmChoice is a complete config of a family. With Slices, that is the config of the kernel that makes the slices' sums.
type gemmChoice struct {
	family contract.GEMMFamily
	config GEMMConfig
	// name tells it from the other choices for a problem, and out is the type of D.
	name string
	out  dtype.Type
}

func (c gemmChoice) build() (*GEMM, error) { return asGEMM(c.family.Write(c.config)) }

func choicesOf(f contract.GEMMFamily, c GEMMConfig) (choices []gemmChoice, _ error) {
	configs, err := f.Configs(c)
	for _, config := range configs {
		choices = append(choices, gemmChoice{f, config, fmt.Sprintf("%s, %v", f.Name, config), config.Out})
	}
	return choices, err
}

// chooseGEMM returns the configs of every family that serves the config's device or target. The first is the default.
func chooseGEMM(c GEMMConfig) ([]gemmChoice, error) {
	c.Type = cmp.Or(c.Type, dtype.BF16)
	// Every driver for the hardware has the builtin, and only recent ones the opcode.
	c.Builtin = c.Builtin || c.Device.Has(device.FeatureDPAS)
	// On Vulkan and OpenCL, only a kernel with strides takes a view at any offset.
	c.Form.Strided = c.Form.Strided || c.Device.Driver == "vulkan" || c.Device.Driver == "opencl"
	if err := choice.Within("the number of slices", c.Slices, 0, mostSlices); err != nil {
		return nil, err
	}
	asked := c
	c.Slices = 0
	whole, err := chooseKernel(c)
	if err != nil {
		return nil, err
	}
	var choices []gemmChoice
	for _, count := range sliceCounts(asked, whole[0].config) {
		if count == 1 {
			choices = append(choices, whole...)
			continue
		}
		part := forSums(c)
		part.Size.K, part.Batch, part.Slices = sliceDepth(c.Size.K, count), count, count
		sliced, err := chooseKernel(part)
		if err != nil {
			return nil, err
		}
		for _, s := range sliced[:min(len(sliced), 3)] {
			s.out = whole[0].out
			choices = append(choices, s)
		}
	}
	return choices, nil
}

// chooseKernel offers the plain kernel only where no other serves.
func chooseKernel(c GEMMConfig) (choices []gemmChoice, _ error) {
	target, refusals := targetName(c.Target, c.GPU, c.Device.Target), []error{}
	var types []dtype.Type
	for _, e := range serving(gemmOperation, c.Device) {
		if types = union(types, e.Types); e.Name == portable.GEMMName && len(choices) > 0 {
			continue
		}
		more, err := choicesOf(e.gemm, c)
		switch choices = append(choices, more...); {
		case err == nil || len(choices) > 0:
		case !errors.Is(err, device.ErrUnsupported):
			return nil, err
		case target == "" || slices.Contains(e.Targets, target):
			refusals = append(refusals, err)
		}
	}
	switch {
	case len(choices) > 0:
		return choices, nil
	case len(refusals) == 0:
		return nil, fmt.Errorf("%w: no GEMM serves %v with the target %q", device.ErrUnsupported, c.Device, target)
	}
	// What every family objects to is said once.
	_, resultErr := c.WithResult("a GEMM")
	return nil, cmp.Or(choice.Offered("a GEMM", "type", c.Type, types...), resultErr, errors.Join(refusals...))
}

// choosePlain drops what the config sets for the other families.
func choosePlain(c GEMMConfig) ([]gemmChoice, error) {
	c.Tile, c.Stages, c.Cluster, c.Split, c.Deferred = Size{}, 0, Cluster{}, 0, 0
	return choicesOf(portable.GEMM(), c)
}

// forSums returns the config of the kernel that leaves bare sums in the workspace.
func forSums(c GEMMConfig) GEMMConfig {
	c.Out, c.Epilogue, c.Fused, c.Form.Strided = c.Types().Sums(), nil, epilogue.Epilogue{}, true
	return c
}

const mostSlices = 1 << 12

// sliceCounts returns the numbers of slices that are worth timing, with the default first, given the config that takes K whole.
// A K is cut where D has too few tiles to keep the multiprocessors busy, and it is long enough to pay for a second kernel.
func sliceCounts(c, whole GEMMConfig) []int {
	const leastDepth, fewest, usualMultiprocessors = 1024, 4, 128
	if c.Batch > 1 || c.Form.Grouped || c.Type.ScaleBlock() > 0 || c.Size.K == 0 || c.Size.Validate() != nil {
		return []int{1}
	}
	if c.Slices > 0 {
		return []int{c.Slices}
	}
	// Where D is narrow, reading the operands takes the time, and small tiles do that as well as large ones.
	tile, longEnough := 64, 1<<16
	if min(c.Size.M, c.Size.N) > 128 {
		tile = 128
	}
	if whole.Split > 1 {
		longEnough *= 4
	}
	room := cmp.Or(c.Device.Multiprocessors, usualMultiprocessors) / max(intmath.CeilDiv(c.Size.M, tile)*intmath.CeilDiv(c.Size.N, tile), 1)
	switch count := min(room, c.Size.K/leastDepth); {
	case count >= fewest && room*c.Size.K >= longEnough:
		count = evenSlices(c.Size.K, count)
		return []int{count, count / 2, 2 * count, 1}
	case count >= fewest:
		return []int{1, evenSlices(c.Size.K, count)}
	}
	return []int{1}
}

// evenSlices returns up to so many slices, if it can of one depth: a shorter last one takes a launch of its own.
func evenSlices(k, most int) int {
	for count := most; 2*count > most; count-- {
		if count*sliceDepth(k, count) == k {
			return count
		}
	}
	return most
}

// sliceDepth returns the K of each slice but the last. It is whole stages of any kernel, which also keeps the slices aligned.
func sliceDepth(k, count int) int { return intmath.RoundUp(intmath.CeilDiv(k, count), 128) }

// anyGEMM returns the entry that stands for all the GEMMs.
func anyGEMM() Entry {
	all := Entry{Offer: contract.Offer{Name: "gemm", Targets: []string{ptx.SM90a.String()}, Types: []dtype.Type{dtype.BF16}, Devices: []string{"sim", "cuda"}}, Operation: gemmOperation}
	for _, e := range catalogue() {
		if e.Operation == gemmOperation {
			all.Targets, all.Types, all.Devices = union(all.Targets, e.Targets), union(all.Types, e.Types), union(all.Devices, e.Devices)
		}
	}
	all.Candidates = func(r Request) (list []Candidate, _ error) {
		c := r.gemmConfig()
		if c.Device.Driver == "" {
			// With no device to ask, the target says which driver the kernel is for.
			c.Device.Driver = DevicesOf(cmp.Or(r.Target, all.Targets[0]))[0]
		}
		if r.Target != "" && !slices.Contains(DevicesOf(r.Target), c.Device.Driver) {
			return nil, fmt.Errorf("%w: %v cannot run code for %s", device.ErrUnsupported, c.Device, r.Target)
		}
		choices, err := chooseGEMM(c)
		for _, choice := range choices {
			list = append(list, choice.candidate(c))
		}
		return list, err
	}
	return all
}

// candidate returns the choice as one that runs as NewGEMM runs it, with all that a problem's shape then takes.
func (c gemmChoice) candidate(asked GEMMConfig) Candidate {
	candidate := gemmCandidate(c.name, c.config, c.family.Offer, c.build)
	build := candidate.Build
	candidate.Build = func() (Recipe, error) {
		r, err := build()
		r.Verify = func(ctx context.Context, d device.Device, s []int) (_ Report, err error) {
			g, err := NewGEMM(d, asked)
			if err != nil {
				return Report{}, err
			}
			defer release(&err, g.Close)
			return g.verifyWith(ctx, c, gemmSize(s), VerifyOptions{})
		}
		r.Bench = func(ctx context.Context, d device.Device, s []int) (_ Rate, err error) {
			g, err := NewGEMM(d, asked)
			if err != nil {
				return Rate{}, err
			}
			defer release(&err, g.Close)
			return g.benchWith(ctx, c, gemmSize(s))
		}
		return r, err
	}
	return candidate
}

// DevicesOf returns the drivers that run a target of the catalogue, in the order in which to try them for verifying.
func DevicesOf(target string) []string {
	switch _, gpu := (Request{Target: target}).targets(); {
	case gpu != 0:
		return []string{"opencl"}
	case target == "vulkan" || target == "opencl":
		return []string{target}
	}
	return []string{"sim", "cuda"}
}

func union[T comparable](all, more []T) []T {
	for _, x := range more {
		if !slices.Contains(all, x) {
			all = append(all, x)
		}
	}
	return all
}
