package sim

import (
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// A special is a slot that is filled when a warp starts.
type special struct {
	slot slot
	set  func(w *warp, register *values)
}

// ticksPerRead is how far the clocks advance each time a warp reads one. Time is not
// modelled; they only rise, so that a loop that waits for them ends.
const ticksPerRead = 1000

// reservedPlaces locates what the system keeps in its part of shared memory. Cooperative groups use the second offset.
var reservedPlaces = map[ptx.Operand]int{
	ptx.ReservedSmemOffsetBegin: 0, ptx.ReservedSmemOffset0: 0, ptx.ReservedSmemOffset1: reservedBytes / 4, ptx.ReservedSmemOffsetEnd: reservedBytes,
}

const reservedBytes = sharedStart

// reserveShared returns the address of the system's part of shared memory, which starts as zeros. It exists only for
// a kernel that asks where it is, and lies after the kernel's own, so that a null shared pointer stays out of bounds.
func (p *program) reserveShared() int {
	p.reserved = true
	return sharedStart + p.reservedStart()
}

func (p *program) reservedStart() int { return alignUp(p.sharedBytes, chunkBytes) }

func (d *decoder) special(o ptx.Operand) operand {
	switch o {
	case ptx.Clock, ptx.Clock64, ptx.Globaltimer, ptx.GlobaltimerLo, ptx.ClockHi, ptx.GlobaltimerHi:
		shift := 32 * flag(o == ptx.ClockHi || o == ptx.GlobaltimerHi)
		d.emit(func(w *warp, _ mask) { w.cluster.ticks += ticksPerRead })
		return d.computed(func(w *warp, _ int) uint64 { return w.cluster.ticks >> shift })
	}
	if place, ok := reservedPlaces[o]; ok {
		return d.constant(uint64(d.program.reserveShared() + place))
	}
	if _, ok := d.specials[o]; !ok {
		set := d.specialSetter(o)
		if set == nil {
			d.refuse("of " + o.Special() + " " + featureOf(o.Special()))
			return d.constant(0)
		}
		d.specials[o] = d.program.slots
		d.program.specials = append(d.program.specials, special{d.program.slots, set})
		d.program.slots++
	}
	return operand{slot: d.specials[o]}
}

func extents(d device.Dim3) [3]int { return [3]int{d.X, d.Y, d.Z} }

func (d *decoder) specialSetter(o ptx.Operand) func(*warp, *values) {
	if o == ptx.Envreg1 || o == ptx.Envreg2 {
		return d.workspaceHalf(o)
	}
	if value := warpValue(o); value != nil {
		return func(w *warp, register *values) { register.fill(allLanes, uint64(value(w))) }
	}
	value := threadValue(o, d.program.block)
	if value == nil {
		return nil
	}
	table := make([]values, d.program.warpsPerBlock())
	for thread := range len(table) * warpSize {
		table[thread/warpSize][thread%warpSize] = uint64(value(thread))
	}
	return func(w *warp, register *values) { *register = table[w.index] }
}

// threadValue returns a register that depends only on a thread's place in its block.
func threadValue(o ptx.Operand, block device.Dim3) func(thread int) int {
	if axis := slices.Index([]ptx.Operand{ptx.TidX, ptx.TidY, ptx.TidZ}, o); axis >= 0 {
		return func(thread int) int { return coordinates(thread, block)[axis] }
	}
	return map[ptx.Operand]func(int) int{
		ptx.TidW:       func(int) int { return 0 },
		ptx.Laneid:     func(thread int) int { return thread % warpSize },
		ptx.LanemaskEq: func(thread int) int { return 1 << (thread % warpSize) },
		ptx.LanemaskLt: func(thread int) int { return 1<<(thread%warpSize) - 1 },
		ptx.LanemaskLe: func(thread int) int { return 2<<(thread%warpSize) - 1 },
		ptx.LanemaskGt: func(thread int) int { return -2 << (thread % warpSize) },
		ptx.LanemaskGe: func(thread int) int { return -1 << (thread % warpSize) },
	}[o]
}

// warpValue returns a register that is the same in all the lanes of a warp.
func warpValue(o ptx.Operand) func(w *warp) int {
	for _, vector := range []struct {
		axes  [4]ptx.Operand
		value func(w *warp) [3]int
	}{
		{[4]ptx.Operand{ptx.NtidX, ptx.NtidY, ptx.NtidZ, ptx.NtidW},
			func(w *warp) [3]int { return extents(w.launch.block) }},
		{[4]ptx.Operand{ptx.CtaidX, ptx.CtaidY, ptx.CtaidZ, ptx.CtaidW},
			func(w *warp) [3]int { return w.block.id }},
		{[4]ptx.Operand{ptx.NctaidX, ptx.NctaidY, ptx.NctaidZ, ptx.NctaidW},
			func(w *warp) [3]int { return extents(w.launch.grid) }},
		{[4]ptx.Operand{ptx.ClusteridX, ptx.ClusteridY, ptx.ClusteridZ, ptx.ClusteridW},
			func(w *warp) [3]int {
				return coordinates(w.launch.placeInGrid(w.cluster.index), w.launch.clusterGrid())
			}},
		{[4]ptx.Operand{ptx.NclusteridX, ptx.NclusteridY, ptx.NclusteridZ, ptx.NclusteridW},
			func(w *warp) [3]int { return extents(w.launch.clusterGrid()) }},
		{[4]ptx.Operand{ptx.ClusterCtaidX, ptx.ClusterCtaidY, ptx.ClusterCtaidZ, ptx.ClusterCtaidW},
			func(w *warp) [3]int { return coordinates(int(w.block.rank), w.launch.cluster) }},
		{[4]ptx.Operand{ptx.ClusterNctaidX, ptx.ClusterNctaidY, ptx.ClusterNctaidZ, ptx.ClusterNctaidW},
			func(w *warp) [3]int { return extents(w.launch.cluster) }},
	} {
		switch axis := slices.Index(vector.axes[:], o); {
		case axis == 3:
			return func(*warp) int { return 0 }
		case axis >= 0:
			return func(w *warp) int { return vector.value(w)[axis] }
		}
	}
	const warpsPerMultiprocessor = 64
	switch o {
	case ptx.Warpid:
		return func(w *warp) int { return w.index }
	case ptx.Nwarpid:
		return func(*warp) int { return warpsPerMultiprocessor }
	case ptx.Smid:
		return func(w *warp) int {
			return (int(w.cluster.index)*len(w.cluster.blocks) + int(w.block.rank)) % w.launch.gpu.config.Multiprocessors
		}
	case ptx.Nsmid:
		return func(w *warp) int { return w.launch.gpu.config.Multiprocessors }
	case ptx.Gridid:
		return func(*warp) int { return 1 }
	case ptx.IsExplicitCluster:
		return func(w *warp) int { return int(flag(w.launch.clustered)) }
	case ptx.ClusterCtarank:
		return func(w *warp) int { return int(w.block.rank) }
	case ptx.ClusterNctarank:
		return func(w *warp) int { return len(w.cluster.blocks) }
	case ptx.ReservedSmemOffsetCap:
		return func(*warp) int { return reservedBytes }
	case ptx.DynamicSmemSize:
		return func(w *warp) int { return w.launch.dynamicBytes }
	case ptx.TotalSmemSize:
		return func(w *warp) int { return w.launch.sharedBytes }
	case ptx.AggrSmemSize:
		return func(w *warp) int { return w.launch.sharedBytes + reservedBytes }
	}
	return nil
}
