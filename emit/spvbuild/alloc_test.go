package spvbuild_test

import (
	"testing"

	"github.com/gpuisa/gpuisa/emit/spvbuild"
	"github.com/gpuisa/gpuisa/tests/bench/workload"
)

func TestInstructionsDoNotAllocate(t *testing.T) {
	// Each has 20,000 instructions.
	for name, c := range map[string]struct {
		build func(n int) *spvbuild.Builder
		n     int
		limit float64
	}{
		"arithmetic":  {workload.SPIRVArithmetic, 4000, 150},
		"helpers":     {workload.SPIRVHelpers, 4000, 150},
		"array types": {workload.SPIRVArrayTypes, 10_000, 150},
		"loops":       {workload.SPIRVLoops, 1000, 150},
	} {
		allocations := testing.AllocsPerRun(2, func() {
			if _, err := c.build(c.n).Finish(); err != nil {
				t.Fatal(err)
			}
		})
		if allocations > c.limit {
			t.Errorf("%s: %v allocations, want at most %v", name, allocations, c.limit)
		}
	}
}
