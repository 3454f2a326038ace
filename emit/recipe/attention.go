package recipe

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/emit/recipe/ampere"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/hopper"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/choice"
	"github.com/gpuisa/gpuisa/emit/recipe/portable"
)

type (
	// AttentionConfig configures attention. Each zero field gets a default.
	AttentionConfig = contract.AttentionConfig
	// AttentionProblem is one attention's operands, as views of a device's memory.
	AttentionProblem = contract.AttentionProblem
	// AttentionSize is the size of such a problem.
	AttentionSize = contract.AttentionSize
)

// An Attention computes softmax(Scale·Q·Kᵀ)·V on one device. It picks a kernel for each problem, builds it when it is
// first needed, and keeps it. It is safe from any goroutine.
type Attention struct {
	*runner
	config   AttentionConfig
	counters *counters
	chosen   memo[attentionKind, []attentionChoice]
	built    memo[attentionKey, *contract.Attention]
}

// An attentionKind is what decides a problem's family.
type attentionKind struct{ decodes, paged bool }

type attentionKey struct {
	family string
	paged  bool
}

func kindOf(s AttentionSize, paged bool) attentionKind {
	// With so few rows for each KV head, a tile for prompts would be nearly empty.
	const fewRows = 16
	return attentionKind{s.Queries == 1 || s.Queries > 0 && s.Queries*s.Share() <= fewRows, paged}
}

// NewAttention returns attention for a device, of any kind.
func NewAttention(d device.Device, c AttentionConfig) (*Attention, error) {
	c.Device = d.Info()
	if _, err := chooseAttention(c, attentionKind{}); err != nil {
		return nil, err
	}
	c, _ = c.Filled() // chooseAttention has checked it.
	words, err := newCounters(d)
	if err != nil {
		return nil, err
	}
	return &Attention{runner: newRunner(d), config: c, counters: words}, nil
}

// Close releases the kernels and their counters. Work that is queued still runs, but a graph that has them can no longer be replayed.
func (a *Attention) Close() error {
	if err := a.runner.Close(); err != nil {
		return err
	}
	return a.counters.memory.Free()
}

// Enqueue queues a problem. One with no queries does nothing. An error means that nothing was queued.
func (a *Attention) Enqueue(s device.Stream, p AttentionProblem) error {
	if err := p.Validate(a.config); err != nil || p.Out.Count() == 0 {
		return err
	}
	kernel, err := a.kernelFor(p)
	if err != nil {
		return err
	}
	return a.enqueue(s, func(plan *contract.Plan) {
		plan.Zeroed = a.counters.of(s)
		plan.Launch(&kernel.Kernel, kernel.Launch(plan, p))
	})
}

func (a *Attention) kernelFor(p AttentionProblem) (*contract.Attention, error) {
	kind := kindOf(p.Size(), p.Pages.IsSet())
	choices, err := a.chosen.get(kind, func() ([]attentionChoice, error) { return chooseAttention(a.config, kind) })
	for _, c := range choices {
		kernel, err := a.built.get(attentionKey{c.family.Name, kind.paged}, c.build)
		if err != nil || kernel.Takes == nil || kernel.Takes(p) {
			return kernel, err
		}
	}
	return nil, cmp.Or(err, fmt.Errorf("%w: %s cannot read K as %v and V as %v; leave the config's Family out", device.ErrUnsupported, a.config.Family, p.K.Layout, p.V.Layout))
}

// attentionFamilies lists the families, the best first.
func attentionFamilies(decodes bool) []contract.AttentionFamily {
	families := []contract.AttentionFamily{hopper.Attention(), ampere.Attention(), ampere.SplitAttention(), portable.Attention()}
	if decodes {
		families[0], families[2] = families[2], families[0]
	}
	return families
}

// An attentionChoice is a complete config of a family.
type attentionChoice struct {
	family contract.AttentionFamily
	config AttentionConfig
}

func (c attentionChoice) build() (*contract.Attention, error) { return c.family.Write(c.config) }

// chooseAttention returns the families that serve a config's device and a kind of problem. The first is the default.
func chooseAttention(c AttentionConfig, kind attentionKind) (choices []attentionChoice, _ error) {
	c.Paged = kind.paged
	if _, err := c.Filled(); err != nil {
		return nil, err
	}
	var names []string
	var refusals []error
	for _, f := range attentionFamilies(kind.decodes) {
		if names = append(names, f.Name); cmp.Or(c.Family, f.Name) != f.Name || !slices.Contains(f.Devices, c.Device.Driver) {
			continue
		}
		configs, err := f.Configs(c)
		if err == nil {
			choices = append(choices, attentionChoice{f, configs[0]})
		} else if !slices.ContainsFunc(refusals, func(other error) bool { return other.Error() == err.Error() }) {
			refusals = append(refusals, err)
		}
	}
	if len(choices) == 0 {
		return nil, cmp.Or(errors.Join(refusals...), choice.Offered("attention", "family", c.Family, names...),
			fmt.Errorf("%w: %s does not run on %v", device.ErrUnsupported, c.Family, c.Device))
	}
	return choices, nil
}
