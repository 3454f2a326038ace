package recipe

import (
	"cmp"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/spvbuild"
	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/layout"
)

// IntelBlockCopyConfig configures IntelBlockCopy. The zero value copies f32 on DG2.
type IntelBlockCopyConfig struct {
	GPU layout.IntelGPU
	// Type is what a count counts: any type of whole bytes.
	Type dtype.Type
	// Blocks is how many blocks each subgroup reads before it writes any: 1 to 8, and by default 4.
	Blocks int
}

// IntelBlockCopy returns an OpenCL kernel that copies with Intel's subgroup block reads and writes.
// Its parameters are the destination, the source, and the count as a u32.
//
// A block read takes one pointer for the whole subgroup, and gives lane l the words l, l+lanes, l+2·lanes
// and so on. The hardware sees one request for a run of memory, not one address for each lane.
func IntelBlockCopy(c IntelBlockCopyConfig) (*Copy, error) {
	const laneWords = 8 // the widest block
	gpu, typ, blocks := cmp.Or(c.GPU, layout.DG2), cmp.Or(c.Type, dtype.F32), cmp.Or(c.Blocks, 4)
	if err := cmp.Or(checkIntelGPU(gpu), checkWithin("Blocks", blocks, 8), checkCopyType(typ)); err != nil {
		return nil, err
	}
	blockWords := laneWords * gpu.SubgroupSize()
	share := blocks * blockWords * 32 / typ.Bits() // the elements of each subgroup

	b := spvbuild.New(spvbuild.OpenCL)
	u32, elements := b.Uint(32), globalPointer(b, b.Uint(uint32(typ.Bits())))
	k := beginIntelKernel(b, gpu, "block_copy", elements, elements, u32)
	dst, src, count := k.Param(0), k.Param(1), k.Param(2)
	first := k.Mul(k.subgroup, k.n(share))
	block := func(buffer spirv.ID, i int) spirv.ID {
		return k.Element(k.Bitcast(globalPointer(b, u32), k.Element(buffer, first)), k.n(i*blockWords))
	}

	// Every lane of a subgroup takes the same arm, as a block access demands.
	k.IfElse(k.LessEqual(k.Add(first, k.n(share)), count), func() {
		data := make([]spirv.ID, blocks)
		for i := range data {
			data[i] = spirv.OpSubgroupBlockReadINTEL{Type: b.Vector(u32, laneWords), Ptr: block(src, i)}.Emit(k)
		}
		for i := range data {
			spirv.OpSubgroupBlockWriteINTEL{Ptr: block(dst, i), Data: data[i]}.Emit(k)
		}
	}, func() {
		// A block cannot be cut short, so the last subgroup copies one element at a time.
		k.For(k.Add(first, k.lane), count, k.n(k.lanes), func(i spirv.ID) {
			k.Store(k.Element(dst, i), k.Load(k.Element(src, i)))
		})
	})

	kernel, err := k.finish()
	if err != nil {
		return nil, err
	}
	return &Copy{
		Kernel: kernel, ElementBytes: typ.Bytes(1), Align: 16, Reason: "a block write needs an aligned pointer",
		Plan: func(dst, src device.Buffer, count int, _ device.Info) (device.Launch, error) {
			return device.Launch{Grid: intelGrid(ceilDiv(count, share)), Args: []device.Arg{dst, src, device.U32(uint32(count))}}, nil
		},
	}, nil
}
