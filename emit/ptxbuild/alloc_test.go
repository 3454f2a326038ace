package ptxbuild_test

import (
	"testing"

	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

func TestHelpersAllocateNothing(t *testing.T) {
	k := newScene(ptx.SM80)
	// The average is rounded down, which leaves out the growth of the module.
	if n := testing.AllocsPerRun(1000, func() {
		p := k.Index(k.address, k.And(k.GlobalID(ptxbuild.X), k.u), 4)
		x := k.Mad(k.Load(ptx.Global, ptx.F32, p), k.Convert(ptx.F32, k.u), ptx.Imm(1))
		k.Store(ptx.Global, p, k.Select(k.Compare(ptx.CmpLT, x, k.x), x, k.x))
	}); n != 0 || k.Module().PTX().Err() != nil {
		t.Errorf("%v allocations, and the error %v", n, k.Module().PTX().Err())
	}
}

func TestASmallKernelTakesFewAllocations(t *testing.T) {
	const most = 11 // 10, and one more under the race detector
	if n := testing.AllocsPerRun(100, func() {
		k := newScene(ptx.SM80)
		k.If(k.p, func() { k.Store(ptx.Global, k.address, k.Add(k.x, k.x)) })
		if _, err := k.Build(); err != nil {
			t.Fatal(err)
		}
	}); n > most {
		t.Errorf("%v allocations, want at most %d", n, most)
	}
}

func TestSchedulingDoesNotAllocateForEachInstruction(t *testing.T) {
	const most = 100
	k := sumOfLoads(5000, false)
	if n := testing.AllocsPerRun(1, func() { k.Schedule(ptxbuild.MostParallelism) }); n > most {
		t.Errorf("%v allocations, want at most %d", n, most)
	}
}
