package sim_test

import (
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/tests/bench/workload"
)

func TestAllocationsOfABlock(t *testing.T) {
	const threads, blocks = workload.BlockThreads, 10
	// The threads of "calls" share a word.
	d := sim.Config{Ignore: []sim.Fault{sim.GlobalRace}}.Open()
	data := devicetest.Upload(t, d, make([]float32, 2*blocks*threads))
	for name, c := range map[string]struct {
		*ptxbuild.Function
		args []device.Arg
		most float64
	}{
		"vector add": {workload.PTXVectorAdd(), []device.Arg{data, data, data, device.U32(2 * blocks * threads)}, 0},
		"arithmetic": {workload.PTXArithmetic(10), []device.Arg{data}, 0},
		"calls":      {workload.PTXCalls(5), []device.Arg{data}, 0},
		"reduction":  {workload.PTXReduction(), []device.Arg{data}, 2 * 16}, // a record and a clock for each barrier
	} {
		kernel, err := c.Build()
		if err != nil {
			t.Fatal(err)
		}
		kernel.Block = device.Dim3{X: threads}
		program, err := d.Load(kernel)
		if err != nil {
			t.Fatal(err)
		}
		count := func(blocks int) float64 {
			return testing.AllocsPerRun(1, func() {
				if err := program.Launch(t.Context(), device.Launch{Grid: device.Dim3{X: blocks}, Args: c.args}); err != nil {
					t.Fatal(err)
				}
			})
		}
		if each := (count(2*blocks) - count(blocks)) / blocks; each >= c.most+1 {
			t.Errorf("%s: %v allocations for each further block, want %v", name, each, c.most)
		}
	}
}
