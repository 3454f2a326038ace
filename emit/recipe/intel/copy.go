package intel

import (
	"cmp"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/choice"
	"github.com/gpuisa/gpuisa/emit/spvbuild"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

const (
	// laneWords is the widest block that a lane reads.
	laneWords = 8
	// copySubgroups is the number of subgroups in a workgroup.
	copySubgroups = 4
)

// Copy returns the family that copies with subgroup block reads and writes. Each subgroup reads a block for every stage before
// it writes any. Its parameters are the destination, the source, and the count as a u32.
//
// A block read takes one pointer for the whole subgroup, and gives lane l the words l, l+lanes, l+2·lanes
// and so on. The hardware sees one request for a run of memory, not one address for each lane.
func Copy() contract.CopyFamily {
	return contract.CopyFamily{Offer: offer("block-copy", contract.CopyTypes()...), Configs: copyConfigs, Write: writeCopy}
}

func copyConfigs(c contract.CopyConfig) ([]contract.CopyConfig, error) {
	gpu, err := chooseGPU(c.GPU, c.Device)
	chunk := copySubgroups * gpu.SubgroupSize() * laneWords * 4
	c.GPU, c.Type, c.Chunk = gpu, cmp.Or(c.Type, dtype.F32), cmp.Or(c.Chunk, chunk)
	var configs choice.Candidates[contract.CopyConfig]
	for _, stages := range choice.OrElse(c.Stages, 4, 2, 8) {
		c.Stages = stages
		configs.Add(c, cmp.Or(err, choice.Among("a chunk's bytes", c.Chunk, chunk), choice.Within("the number of stages", stages, 1, 8), c.ValidateType()))
	}
	return configs.Result()
}

func writeCopy(c contract.CopyConfig) (*contract.Copy, error) {
	gpu, typ, blocks := c.GPU, c.Type, c.Stages
	blockWords := laneWords * gpu.SubgroupSize()
	share := blocks * blockWords * 32 / typ.Bits() // the elements of each subgroup

	b := spvbuild.New(spvbuild.OpenCL)
	u32, elements := b.Uint(32), globalPointer(b, b.Uint(uint32(typ.Bits())))
	k, finish := begin(b, gpu, "block_copy", copySubgroups, elements, elements, u32)
	n := func(v int) spirv.ID { return k.U32(uint32(v)) }
	dst, src, count := k.Param(0), k.Param(1), k.Param(2)
	workgroup := k.Convert(u32, k.Extract(k.Builtin(spirv.BuiltInWorkgroupId), 0))
	first := k.Mul(k.Add(k.Mul(workgroup, n(copySubgroups)), k.Builtin(spirv.BuiltInSubgroupId)), n(share))
	block := func(buffer spirv.ID, i int) spirv.ID {
		return k.Element(k.Bitcast(globalPointer(b, u32), k.Element(buffer, first)), n(i*blockWords))
	}

	// Every lane of a subgroup takes the same arm, as a block access demands.
	k.IfElse(k.LessEqual(k.Add(first, n(share)), count), func() {
		data := make([]spirv.ID, blocks)
		for i := range data {
			data[i] = spirv.OpSubgroupBlockReadINTEL{Type: b.Vector(u32, laneWords), Ptr: block(src, i)}.Emit(k)
		}
		for i := range data {
			spirv.OpSubgroupBlockWriteINTEL{Ptr: block(dst, i), Data: data[i]}.Emit(k)
		}
	}, func() {
		// A block cannot be cut short, so the last subgroup copies one element at a time.
		k.For(k.Add(first, k.Builtin(spirv.BuiltInSubgroupLocalInvocationId)), count, n(gpu.SubgroupSize()), func(i spirv.ID) {
			k.Store(k.Element(dst, i), k.Load(k.Element(src, i)))
		})
	})

	kernel, err := finish()
	if err != nil {
		return nil, err
	}
	return &contract.Copy{
		Kernel: kernel, ElementBytes: typ.Bytes(1), Align: 16, Reason: "a block write needs an aligned pointer",
		Plan: func(dst, src device.Buffer, count int, _ device.Info) (device.Launch, error) {
			return device.Launch{Grid: device.Dim3{X: max(intmath.CeilDiv(count, copySubgroups*share), 1)}, Args: []device.Arg{dst, src, device.U32(uint32(count))}}, nil
		},
	}, nil
}
