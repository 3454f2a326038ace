package ptxbuild_test

import (
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// sumOfLoads adds n values, each loaded just before its use, or all loaded first.
func sumOfLoads(n int, loadFirst bool) scene {
	k := newScene(ptx.SM80)
	var loaded []ptx.Operand
	sum := k.x
	for i := range n {
		if x := k.Load(ptx.Global, ptx.F32, k.address.Offset(int64(4*i))); loadFirst {
			loaded = append(loaded, x)
		} else {
			sum = k.Add(sum, x)
		}
	}
	for _, x := range loaded {
		sum = k.Add(sum, x)
	}
	k.Store(ptx.Global, k.address, sum)
	return k
}

func TestEachStrategyReachesItsGoal(t *testing.T) {
	const n, loadCycles = 16, 200
	if r := sumOfLoads(n, false).Schedule(ptxbuild.MostParallelism); r.CriticalPath.Before < n*loadCycles || r.CriticalPath.After > 2*loadCycles || r.PeakLive.After < n {
		t.Errorf("the loads do not overlap: %v", r)
	}
	if r := sumOfLoads(n, true).Schedule(ptxbuild.LeastPressure); r.PeakLive.Before < n || r.PeakLive.After > 4 || r.Moved < n-1 {
		t.Errorf("the loads are not next to their uses: %v", r)
	}
}

func TestABlockThatCannotGainStays(t *testing.T) {
	k := sumOfLoads(4, false)
	k.Schedule(ptxbuild.MostParallelism)
	if r := k.Schedule(ptxbuild.MostParallelism); r.Moved != 0 || r.CriticalPath.Before != r.CriticalPath.After {
		t.Errorf("scheduling again: %v", r)
	}
}

// Each kernel ends in a slow chain, which the scheduler would gladly start before the instruction that it must follow.
func TestNothingCrossesWhatItDependsOn(t *testing.T) {
	loadGlobal := func(k scene) ptx.Operand { return k.Load(ptx.Global, ptx.F32, k.address.Offset(64)) }
	for _, c := range []struct {
		first, then string
		build       func(k scene) ptx.Operand
	}{
		{"bar.sync", "+64]", func(k scene) ptx.Operand { k.SyncBlock(); return loadGlobal(k) }},
		{"fence", "+64]", func(k scene) ptx.Operand { k.Fence(ptx.ScopeGPU); return loadGlobal(k) }},
		{"%clock", "+64]", func(k scene) ptx.Operand { k.Var(ptx.U32, ptx.Clock); return loadGlobal(k) }},
		{"st.f32", "+64]", func(k scene) ptx.Operand { k.Store(0, k.address, k.x); return loadGlobal(k) }},
		{"cp.async.wait_group", "ld.shared", func(k scene) ptx.Operand {
			k.CopyAsync(k.u, k.address, 4, ptx.Operand{})
			k.CommitCopies()
			k.WaitCopies(0)
			return k.Load(ptx.Shared, ptx.F32, k.u)
		}},
		{"wgmma.wait_group", "neg.f32", func(k scene) ptx.Operand {
			d := k.Regs(ptx.F32, 4)
			ptx.WgmmaFence{}.Emit(k)
			ptx.WgmmaMmaAsync{
				Shape: ptx.MNK(64, 8, 16), DType: ptx.F32, AType: ptx.F16, BType: ptx.F16,
				D: d, ADesc: k.address, BDesc: k.address, ScaleD: ptx.Imm(0),
			}.Emit(k)
			ptx.WgmmaCommitGroup{}.Emit(k)
			ptx.WgmmaWaitGroup{N: ptx.Imm(0)}.Emit(k)
			return k.Neg(d[0])
		}},
		{"rem.u32", "table[", func(k scene) ptx.Operand {
			k.Shared("table", 64, 4)
			x := k.Reg(ptx.F32)
			k.Inline("ld.shared.f32 %0, table[%1];", x, k.Rem(k.Convert(ptx.U32, k.x), k.Var(ptx.U32, ptx.Imm(4))))
			return x
		}},
	} {
		for _, strategy := range []ptxbuild.Strategy{ptxbuild.MostParallelism, ptxbuild.LeastPressure} {
			k := newScene(ptx.SM90a)
			for range 3 {
				k.Assign(k.x, k.Add(k.x, k.Load(ptx.Global, ptx.F32, k.address)))
			}
			k.Store(ptx.Global, k.address, k.Sqrt(k.Sqrt(c.build(k))))
			k.Schedule(strategy)
			code, err := k.Module().Text()
			if _, after, _ := strings.Cut(string(code), c.first); err != nil || !strings.Contains(after, c.then) {
				t.Errorf("strategy %d: %s does not follow %s: %v\n%s", strategy, c.then, c.first, err, code)
			}
		}
	}
}
