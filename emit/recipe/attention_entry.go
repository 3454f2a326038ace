package recipe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/emit/kernel"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
)

var attentionOperation = &Operation{
	Name: "attention", Sizes: []string{"BATCH", "HEADS", "KVHEADS", "QUERIES", "KEYS", "SIZE"}, Options: []string{"causal", "window"},
	Samples: [][]int{{1, 2, 1, 140, 390, 128}, {2, 6, 2, 1, 700, 128}, {2, 3, 3, 210, 450, 64}, {1, 2, 1, 130, 200, 256}, {1, 9, 3, 2, 300, 64}, {1, 4, 1, 1, 300, 256}},
	Large:   [][]int{{3, 16, 4, 2100, 2100, 128}, {3, 16, 4, 1500, 2100, 64}, {2, 16, 8, 1100, 1100, 256}, {1, 32, 8, 1, 32771, 128}, {40, 32, 8, 1, 1000, 128}},
	Timed: [][]int{
		{4, 16, 16, 4096, 4096, 128}, {4, 32, 32, 4096, 4096, 64}, {4, 8, 8, 4096, 4096, 256}, {1, 32, 8, 1024, 1024, 128},
		{1, 32, 8, 1, 4096, 128}, {1, 32, 8, 1, 32768, 128}, {32, 32, 8, 1, 4096, 128},
	},
}

func attentionSize(sizes []int) AttentionSize {
	return AttentionSize{Batch: size(sizes, 0), Heads: size(sizes, 1), KVHeads: size(sizes, 2), Queries: size(sizes, 3), Keys: size(sizes, 4)}
}

// attending returns the entry for attention on some drivers. Its candidates are the families.
func attending(drivers ...string) Entry {
	all := Entry{Offer: contract.Offer{Name: "attention", Types: contract.AttentionTypes(), Devices: drivers}, Operation: attentionOperation}
	for _, f := range attentionFamilies(false) {
		for _, target := range f.Targets {
			if on, _ := kernel.Target(target); slices.Contains(drivers, on.Driver) {
				all.Targets = union(all.Targets, []string{target})
			}
		}
	}
	all.Candidates = func(r Request) (list []Candidate, _ error) {
		c := AttentionConfig{Device: r.Device, Type: r.Type, HeadSize: size(r.Sizes, 5), Causal: r.Causal, Window: r.Window}
		var err error
		if c.Target, _ = r.targets(); c.Device.Driver == "" {
			if c.Device, err = kernel.Target(cmp.Or(r.Target, all.Targets[0])); err != nil {
				return nil, err
			}
			c.Device.SharedBytes = 0 // A family may take all that its target has.
		}
		choices, err := chooseAttention(c, kindOf(attentionSize(r.Sizes), false))
		for i, choice := range choices {
			// Only wgmma has a rival that is worth timing.
			if i > 0 && (choice.family.Name != "mma" || choices[0].family.Name != "wgmma") {
				continue
			}
			c.Family = choice.family.Name
			list = append(list, attentionCandidate(c, choice, targetName(choice.config.Target, 0, cmp.Or(r.Target, c.Device.Driver))))
		}
		return list, err
	}
	return all
}

func attentionCandidate(c AttentionConfig, choice attentionChoice, target string) Candidate {
	return Candidate{fmt.Sprintf("%s, %v", c.Family, choice.config), target, choice.config.Type, func() (Recipe, error) {
		kernel, err := choice.build()
		if err != nil {
			return Recipe{}, err
		}
		return Recipe{Kernel: kernel.Kernel, Verify: withAttention(c, (*Attention).Verify), Bench: withAttention(c, (*Attention).Bench)}, nil
	}}
}

// withAttention returns what makes attention for a device and some sizes, and uses it once.
func withAttention[T any](c AttentionConfig, use func(*Attention, context.Context, AttentionSize) (T, error)) func(context.Context, device.Device, []int) (T, error) {
	return func(ctx context.Context, d device.Device, sizes []int) (result T, err error) {
		sized := c
		if sized.HeadSize = size(sizes, 5); sized.HeadSize == 0 {
			return result, errors.New("the head size is 0; choose 64, 128 or 256")
		}
		a, err := NewAttention(d, sized)
		if err != nil {
			return result, err
		}
		defer release(&err, a.Close)
		return use(a, ctx, attentionSize(sizes))
	}
}
