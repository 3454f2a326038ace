package sim

import (
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// A special is a slot that is filled when a warp starts.
type special struct {
	slot  slot
	value func(w *warp, lane int) uint64
}

// ticksPerRead is how far the clocks advance each time a warp reads one. Time is not
// modelled; they only rise, so that a loop that waits for them ends.
const ticksPerRead = 1000

func (d *decoder) special(o ptx.Operand) operand {
	switch o {
	case ptx.Clock, ptx.Clock64, ptx.Globaltimer, ptx.GlobaltimerLo, ptx.ClockHi, ptx.GlobaltimerHi:
		shift := 32 * flag(o == ptx.ClockHi || o == ptx.GlobaltimerHi)
		d.emit(func(w *warp, _ mask) { w.cluster.ticks += ticksPerRead })
		return d.computed(func(w *warp, _ int) uint64 { return w.cluster.ticks >> shift })
	}
	if _, ok := d.specials[o]; !ok {
		value := specialValue(o)
		if value == nil {
			d.refuse("of " + o.Special())
			return d.constant(0)
		}
		d.specials[o] = d.program.slots
		d.program.specials = append(d.program.specials, special{d.program.slots, func(w *warp, lane int) uint64 { return uint64(value(w, lane)) }})
		d.program.slots++
	}
	return operand{slot: d.specials[o]}
}

func extents(d device.Dim3) [3]int { return [3]int{d.X, d.Y, d.Z} }

func specialValue(o ptx.Operand) func(w *warp, lane int) int {
	for _, vector := range []struct {
		axes  [4]ptx.Operand
		value func(w *warp, lane int) [3]int
	}{
		{[4]ptx.Operand{ptx.TidX, ptx.TidY, ptx.TidZ, ptx.TidW},
			func(w *warp, lane int) [3]int { return coordinates(w.index*warpSize+lane, w.launch.block) }},
		{[4]ptx.Operand{ptx.NtidX, ptx.NtidY, ptx.NtidZ, ptx.NtidW},
			func(w *warp, _ int) [3]int { return extents(w.launch.block) }},
		{[4]ptx.Operand{ptx.CtaidX, ptx.CtaidY, ptx.CtaidZ, ptx.CtaidW},
			func(w *warp, _ int) [3]int { return w.block.id }},
		{[4]ptx.Operand{ptx.NctaidX, ptx.NctaidY, ptx.NctaidZ, ptx.NctaidW},
			func(w *warp, _ int) [3]int { return extents(w.launch.grid) }},
		{[4]ptx.Operand{ptx.ClusteridX, ptx.ClusteridY, ptx.ClusteridZ, ptx.ClusteridW},
			func(w *warp, _ int) [3]int { return coordinates(int(w.cluster.index), w.launch.clusterGrid()) }},
		{[4]ptx.Operand{ptx.NclusteridX, ptx.NclusteridY, ptx.NclusteridZ, ptx.NclusteridW},
			func(w *warp, _ int) [3]int { return extents(w.launch.clusterGrid()) }},
		{[4]ptx.Operand{ptx.ClusterCtaidX, ptx.ClusterCtaidY, ptx.ClusterCtaidZ, ptx.ClusterCtaidW},
			func(w *warp, _ int) [3]int { return coordinates(int(w.block.rank), w.launch.cluster) }},
		{[4]ptx.Operand{ptx.ClusterNctaidX, ptx.ClusterNctaidY, ptx.ClusterNctaidZ, ptx.ClusterNctaidW},
			func(w *warp, _ int) [3]int { return extents(w.launch.cluster) }},
	} {
		switch axis := slices.Index(vector.axes[:], o); {
		case axis == 3:
			return func(*warp, int) int { return 0 }
		case axis >= 0:
			return func(w *warp, lane int) int { return vector.value(w, lane)[axis] }
		}
	}
	const warpsPerMultiprocessor = 64
	switch o {
	case ptx.Laneid:
		return func(_ *warp, lane int) int { return lane }
	case ptx.Warpid:
		return func(w *warp, _ int) int { return w.index }
	case ptx.Nwarpid:
		return func(*warp, int) int { return warpsPerMultiprocessor }
	case ptx.Smid:
		return func(w *warp, _ int) int {
			return (int(w.cluster.index)*len(w.cluster.blocks) + int(w.block.rank)) % w.launch.gpu.config.Multiprocessors
		}
	case ptx.Nsmid:
		return func(w *warp, _ int) int { return w.launch.gpu.config.Multiprocessors }
	case ptx.Gridid:
		return func(*warp, int) int { return 1 }
	case ptx.IsExplicitCluster:
		return func(w *warp, _ int) int { return int(flag(w.launch.clustered)) }
	case ptx.ClusterCtarank:
		return func(w *warp, _ int) int { return int(w.block.rank) }
	case ptx.ClusterNctarank:
		return func(w *warp, _ int) int { return len(w.cluster.blocks) }
	case ptx.LanemaskEq:
		return func(_ *warp, lane int) int { return 1 << lane }
	case ptx.LanemaskLt:
		return func(_ *warp, lane int) int { return 1<<lane - 1 }
	case ptx.LanemaskLe:
		return func(_ *warp, lane int) int { return 2<<lane - 1 }
	case ptx.LanemaskGt:
		return func(_ *warp, lane int) int { return -2 << lane }
	case ptx.LanemaskGe:
		return func(_ *warp, lane int) int { return -1 << lane }
	case ptx.DynamicSmemSize:
		return func(w *warp, _ int) int { return w.launch.dynamicBytes }
	case ptx.TotalSmemSize:
		return func(w *warp, _ int) int { return w.launch.sharedBytes }
	case ptx.AggrSmemSize:
		return func(w *warp, _ int) int { return w.launch.sharedBytes + sharedStart }
	}
	return nil
}
