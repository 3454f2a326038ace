package sim_test

import (
	"os"
	"slices"
	"testing"

	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/tests/sim/kernels"
)

func checkWithSeeds(t *testing.T, all []kernels.Kernel) {
	for i, k := range all {
		t.Run(k.Name, func(t *testing.T) {
			result, err := k.Run(t.Context(), sim.Config{Seed: uint64(i + 1)}.Open())
			if err == nil {
				err = k.Check(result)
			}
			if err != nil {
				t.Fatal(err)
			}
		})
	}
}

func TestCompiledKernelsInAnotherOrder(t *testing.T) {
	checkWithSeeds(t, slices.DeleteFunc(committed(t), func(k kernels.Kernel) bool { return testing.Short() && large(k) }))
}

func TestMoreKernelsInAnotherOrder(t *testing.T) {
	all, err := kernels.Read(os.DirFS(testtool.OptionalDir(t, "GPUISA_SIM_KERNELS")))
	if err != nil || len(all) == 0 {
		t.Fatalf("%d kernels, %v", len(all), err)
	}
	checkWithSeeds(t, all)
}
