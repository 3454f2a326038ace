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
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// A DeviceGEMM multiplies on one device. It picks a kernel for each problem's shape, builds it when it is first needed,
// and keeps it. It is safe from any goroutine.
type DeviceGEMM struct {
	*runner
	config GEMMConfig
	chosen memo[shapeKey, *GEMM]
	built  memo[kernelKey, *GEMM]
}

type shapeKey struct {
	size Size
	form Form
}

type kernelKey struct {
	name string
	form Form
}

// NewGEMM returns the GEMM for a device: NVIDIA's, Intel's or Vulkan's. Its Type is by default BF16.
// What the config sets of a kernel's tile, stages and cluster holds for every problem.
func NewGEMM(d device.Device, c GEMMConfig) (*DeviceGEMM, error) {
	c.Device = d.Info()
	choices, err := chooseGEMM(c)
	if err != nil {
		return nil, err
	}
	c.Type, c.Out = choices[0].config.Type, choices[0].config.Out
	return &DeviceGEMM{runner: newRunner(d), config: c}, nil
}

// For returns the kernel that a problem of this size and form gets.
func (g *DeviceGEMM) For(size Size, form Form) (*GEMM, error) {
	return g.chosen.get(shapeKey{size, form}, func() (*GEMM, error) {
		c := g.config
		c.Size, c.Form = size, form
		choices, err := chooseGEMM(c)
		if err != nil {
			return nil, err
		}
		return g.built.get(kernelKey{choices[0].String(), choices[0].config.Form}, choices[0].build)
	})
}

// Enqueue queues a product. An empty one does nothing. An error means that nothing was queued.
func (g *DeviceGEMM) Enqueue(s device.Stream, p Product) error {
	p, err := p.Checked(g.config.Types())
	if err != nil || p.D.Count() == 0 {
		return err
	}
	kernel, err := g.For(p.Size, p.Form())
	if err != nil {
		return err
	}
	return g.enqueue(s, func(plan *contract.Plan) { kernel.plan(plan, p) })
}

// Multiply computes D for operands on the host.
func (g *DeviceGEMM) Multiply(ctx context.Context, o Operands) (Matrix, error) {
	kernel, err := g.For(o.Size(), Form{})
	if err != nil {
		return Matrix{}, err
	}
	return kernel.multiply(ctx, g.runner, o)
}

// A gemmChoice is a complete config of a family.
type gemmChoice struct {
	family contract.GEMMFamily
	config GEMMConfig
}

func (c gemmChoice) String() string { return fmt.Sprintf("%s, %v", c.family.Name, c.config) }

func (c gemmChoice) build() (*GEMM, error) { return asGEMM(c.family.Write(c.config)) }

// chooseGEMM returns the configs of every family that serves the config's device or target. The first is the default.
func chooseGEMM(c GEMMConfig) (choices []gemmChoice, _ error) {
	c.Type = cmp.Or(c.Type, dtype.BF16)
	// Every driver for the hardware has the builtin, and only recent ones the opcode.
	c.Builtin = c.Builtin || c.Device.Has(device.FeatureDPAS)
	target, refusals := targetName(c.Target, c.GPU, c.Device.Target), []error{}
	for _, e := range serving(gemmOperation, c.Device) {
		configs, err := e.gemm.Configs(c)
		for _, config := range configs {
			choices = append(choices, gemmChoice{e.gemm, config})
		}
		switch {
		case err == nil || len(choices) > 0:
		case !errors.Is(err, device.ErrUnsupported):
			return nil, err
		case target == "" || slices.Contains(e.Targets, target):
			refusals = append(refusals, err)
		}
	}
	if len(choices) == 0 {
		return nil, cmp.Or(errors.Join(refusals...), fmt.Errorf("%w: no GEMM serves %v with the target %q", device.ErrUnsupported, c.Device, target))
	}
	return choices, nil
}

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
		choices, err := chooseGEMM(c)
		for _, choice := range choices {
			list = append(list, gemmCandidate(choice.String(), choice.config, choice.family.Offer, choice.build))
		}
		return list, err
	}
	return all
}

// DevicesOf returns the drivers that run a target of the catalogue, in the order in which to try them for verifying.
func DevicesOf(target string) []string {
	for _, e := range catalogue() {
		if slices.Contains(e.Targets, target) {
			return e.Devices
		}
	}
	return []string{"sim"}
}

func union[T comparable](all, more []T) []T {
	for _, x := range more {
		if !slices.Contains(all, x) {
			all = append(all, x)
		}
	}
	return all
}
