package kernel

import (
	"math"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/internal/nvidia"
)

// together checks what needs every thread of a block or a subgroup.
func (k *Kernel) together(what string) {
	if k.insideEach > 0 {
		k.failf("%s is inside Each, which some threads skip; number the items with Block, Threads and Thread", what)
	}
	if !k.borrowed {
		k.Threads()
	}
}

// Barrier waits for all the threads of the block, and lets each see what the others wrote to shared memory and to buffers.
// On Vulkan, a value must be read through the argument through which it was written.
func (k *Kernel) Barrier() {
	k.together("Barrier")
	k.target.barrier()
}

// Lane returns the thread's place in its subgroup (its warp), as a U32. Only in PTX is it sure to follow [Kernel.Thread].
func (k *Kernel) Lane() Value { return k.at(placeLane) }

// SubgroupSize returns the number of threads in a subgroup, as a U32. It is 32 in PTX, and otherwise the device's choice.
// A block whose threads are no multiple of it has a last subgroup that is short.
func (k *Kernel) SubgroupSize() Value { return k.at(placeSubgroupSize) }

// Subgroup returns the number of the thread's subgroup within its block, as a U32.
func (k *Kernel) Subgroup() Value { return k.at(placeSubgroup) }

// Subgroups returns the number of subgroups in a block, as a U32.
func (k *Kernel) Subgroups() Value { return k.at(placeSubgroups) }

// BlockSum gives every thread the sum of v over the block, for each lane by itself. All the threads must take part.
// A device adds them in the same order every time.
func (k *Kernel) BlockSum(v Value) Value { return k.gather("BlockSum", opAdd, overBlock, v) }

// BlockMin is [Kernel.BlockSum] for the least value. It takes a NaN for +∞.
func (k *Kernel) BlockMin(v Value) Value { return k.gather("BlockMin", opMin, overBlock, v) }

// BlockMax is [Kernel.BlockSum] for the greatest value. It takes a NaN for -∞.
func (k *Kernel) BlockMax(v Value) Value { return k.gather("BlockMax", opMax, overBlock, v) }

// BlockScan gives each thread the sum of v over the threads up to and including itself.
func (k *Kernel) BlockScan(v Value) Value { return k.gather("BlockScan", opScan, overBlock, v) }

// SubgroupSum is [Kernel.BlockSum] within each subgroup. It needs no shared memory and no barrier.
func (k *Kernel) SubgroupSum(v Value) Value { return k.gather("SubgroupSum", opAdd, overSubgroup, v) }

// SubgroupMin is [Kernel.BlockMin] within each subgroup.
func (k *Kernel) SubgroupMin(v Value) Value { return k.gather("SubgroupMin", opMin, overSubgroup, v) }

// SubgroupMax is [Kernel.BlockMax] within each subgroup.
func (k *Kernel) SubgroupMax(v Value) Value { return k.gather("SubgroupMax", opMax, overSubgroup, v) }

// SubgroupScan is [Kernel.BlockScan] within each subgroup, in the order of [Kernel.Lane].
func (k *Kernel) SubgroupScan(v Value) Value {
	return k.gather("SubgroupScan", opScan, overSubgroup, v)
}

// TeamSum is [Kernel.BlockSum] within each team of so many threads, neighbours by [Kernel.Thread]: 1, 2, 4, 8, 16, 32, or the whole block.
// Unlike a subgroup, a team is the same on every device. All the threads of the block must take part.
func (k *Kernel) TeamSum(v Value, threads int) Value {
	return k.gather("TeamSum", opAdd, k.team(threads), v)
}

// TeamMin is [Kernel.BlockMin] within each team.
func (k *Kernel) TeamMin(v Value, threads int) Value {
	return k.gather("TeamMin", opMin, k.team(threads), v)
}

// TeamMax is [Kernel.BlockMax] within each team.
func (k *Kernel) TeamMax(v Value, threads int) Value {
	return k.gather("TeamMax", opMax, k.team(threads), v)
}

func (k *Kernel) team(threads int) group {
	switch {
	case !k.borrowed && threads == k.Threads():
		return overBlock
	case threads < 1 || threads > nvidia.WarpSize || threads&(threads-1) != 0:
		k.failf("a team cannot have %d threads; choose 1, 2, 4, 8, 16, 32 or the whole block", threads)
	}
	return group(threads)
}

func (k *Kernel) gather(what string, o op, over group, v Value) Value {
	if k.together(what); !k.usable(what, v) {
		return Value{k: k}
	}
	return numbers.compute(what, func(x []Value) Value {
		v := x[0]
		// Targets differ in what their reductions make of a NaN.
		if v.t.IsFloat() && o == opMin {
			v = v.Min(k.Float(math.Inf(1)))
		} else if v.t.IsFloat() && o == opMax {
			v = v.Max(k.Float(math.Inf(-1)))
		}
		return v.each(v.t, func(r reg) reg { return k.target.gather(o, over, v.t, r) })
	}, v)
}

// Shuffle returns the v of the thread at a lane of the same subgroup, which must have such a lane. All of its threads must take part.
// An OpenCL device needs cl_intel_subgroups for it.
func (k *Kernel) Shuffle(v, lane Value) Value {
	v, lane = v.settled(), lane.typed(dtype.U32)
	if k.together("Shuffle"); !k.usable("Shuffle", v, lane) || lane.t != dtype.U32 || lane.n != 1 {
		return k.failf("Shuffle: the lane is %s, and must be one u32", lane.describe())
	}
	if v.t.Bits() == 64 {
		return k.Shuffle(v.Bitcast(dtype.U32), lane).Bitcast(v.t)
	}
	return v.each(v.t, func(r reg) reg { return k.target.shuffle(regType(v.t), r, lane.regs[0]) })
}
