package recipe_test

import (
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/tests/recipe/trial"
)

func TestRandomProducts(t *testing.T) {
	for _, target := range []ptx.Target{ptx.SM80, ptx.SM89, ptx.SM90a, ptx.SM100a} {
		t.Run(target.String(), func(t *testing.T) {
			t.Parallel()
			trial.Run(t, 33, target, func(_ *testing.T, seed int) device.Device {
				return sim.Config{Multiprocessors: 2 + seed%5, Seed: uint64(seed % 3)}.Open()
			})
		})
	}
}
