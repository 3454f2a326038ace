package sim

import "github.com/gpuisa/gpuisa/isa/ptx"

// modelledVersion is the version of PTX whose modifiers the families know. They read the fields of an
// instruction's struct, and would pass over one that a later version added.
const modelledVersion = ptx.PTX92

// tooNew reports whether an instruction has a form from a later version, other than those that mean what an older one does.
func tooNew(v *ptx.Variant, x ptx.Instruction) bool {
	if v.Since() <= modelledVersion {
		return false
	}
	if v.Since() > ptx.PTX94 {
		return true
	}
	// An mbarrier of layout v1 is refused where it is set up. One of v0 reports nothing, and both its kinds of phase end together.
	switch x := x.(type) {
	case *ptx.Ld:
		return !x.MMIO
	case *ptx.St:
		return !x.MMIO
	case *ptx.MbarrierInit:
		return x.Layout != ptx.BarrierLayoutV0
	case *ptx.MbarrierPendingCount:
		return x.Layout != ptx.BarrierLayoutV0
	case *ptx.MbarrierTestWait:
		return x.Reported.IsSet()
	case *ptx.MbarrierTryWait:
		return x.Reported.IsSet()
	}
	return true
}
