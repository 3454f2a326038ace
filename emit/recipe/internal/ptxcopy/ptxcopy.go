// Package ptxcopy is what the PTX block copies share: their configs, their parameters and their last bytes.
package ptxcopy

import (
	"cmp"
	"fmt"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/choice"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/sm"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// Threads is the number that move a chunk together, where threads do.
const Threads = 256

// A Kernel is a copy under construction. Its parameters are the destination, the source, and the count as a u32.
//
// Persistent blocks take chunks in turn, so the whole grid moves through memory as one front.
type Kernel struct {
	*ptxbuild.Function
	contract.CopyConfig
	Dst, Src ptx.Operand
	// Units is the number of whole 16 bytes, and Buffers has a chunk for each stage.
	Units, Buffers ptx.Operand
}

// Family returns the copies that write makes. Each stage takes so many bytes of shared memory beside its chunk.
func Family(targets []ptx.Target, stageBytes int, write func(*Kernel)) contract.CopyFamily {
	const name = "block-copy"
	sharedBytes := func(c contract.CopyConfig) int { return c.Stages * (c.Chunk + stageBytes) }
	return contract.CopyFamily{
		Offer: sm.Offer(name, targets, contract.CopyTypes()...),
		Configs: func(c contract.CopyConfig) ([]contract.CopyConfig, error) {
			gpu, err := sm.Choose(name, targets, c.Target, c.Device)
			c.Target, c.Type = gpu.Target, cmp.Or(c.Type, dtype.F32)
			if err := cmp.Or(err, c.ValidateType()); err != nil {
				return nil, err
			}
			var configs choice.Candidates[contract.CopyConfig]
			for _, chunk := range choice.OrElse(c.Chunk, 8<<10, 4<<10, 16<<10, 32<<10) {
				for _, stages := range choice.OrElse(c.Stages, 4, 2, 6) {
					next := c
					next.Chunk, next.Stages = chunk, stages
					configs.Add(next, cmp.Or(checkChunk(chunk, gpu), choice.Within("the number of stages", stages, 2, parts.MaxStages), gpu.CheckShared(next, sharedBytes(next))))
				}
			}
			return configs.Result()
		},
		Write: func(c contract.CopyConfig) (*contract.Copy, error) { return build(c, sharedBytes(c), write) },
	}
}

func checkChunk(chunk int, gpu sm.GPU) error {
	const step = Threads * sm.ChunkBytes
	if chunk < step || chunk > gpu.SharedBytes || chunk%step != 0 {
		return fmt.Errorf("a chunk is %d bytes; it must be a multiple of %d that fits in %d bytes of shared memory", chunk, step, gpu.SharedBytes)
	}
	return nil
}

func build(c contract.CopyConfig, sharedBytes int, write func(*Kernel)) (*contract.Copy, error) {
	// Four blocks on a multiprocessor are enough to keep memory busy.
	resident := func(on device.Info) int { return min(sm.For(c.Target, on).Resident(Threads, sharedBytes), 4) }
	k := &Kernel{Function: ptxbuild.New(c.Target).Kernel("block_copy"), CopyConfig: c}
	k.Comment(fmt.Sprintf("Copies count elements of %v: %v.", c.Type, c))
	k.Comment(sm.LaunchComment(sharedBytes, resident(device.Info{})))
	k.Dst, k.Src = k.Pointer("dst"), k.Pointer("src")
	count, size := k.Param("count", ptx.U32), c.Type.Bytes(1)
	k.Units, k.Buffers = k.Div(count, ptx.Imm(sm.ChunkBytes/size)), k.DynamicShared(c.Stages*c.Chunk, 128)
	k.copyTail(k.Mul(k.Rem(count, ptx.Imm(sm.ChunkBytes/size)), ptx.Imm(size)))
	write(k)
	kernel, err := k.Build()
	if err != nil {
		return nil, err
	}
	return &contract.Copy{
		Kernel: kernel, ElementBytes: size, Align: sm.ChunkBytes, Reason: "asynchronous copies move 16 aligned bytes",
		Plan: func(dst, src device.Buffer, count int, on device.Info) (device.Launch, error) {
			blocks := min(intmath.CeilDiv(count*size, c.Chunk), sm.For(c.Target, on).Multiprocessors*resident(on))
			return device.Launch{Grid: device.Dim3{X: max(blocks, 1)}, Args: []device.Arg{dst, src, device.U32(uint32(count))}}, nil
		},
	}, nil
}

// copyTail copies the bytes after the last whole unit, one by each of the grid's first threads.
func (k *Kernel) copyTail(bytes ptx.Operand) {
	thread := k.GlobalID(ptxbuild.X)
	k.If(k.Compare(ptx.CmpLT, thread, bytes), func() {
		at := func(buffer ptx.Operand) ptx.Operand {
			return k.Index(k.Index(buffer, k.Units, sm.ChunkBytes), thread, 1)
		}
		k.Store(ptx.Global, at(k.Dst), k.Load(ptx.Global, ptx.U8, at(k.Src)))
	})
}

// Turns returns the block's first unit, and the distance from each of its chunks to the next.
func (k *Kernel) Turns() (first, stride ptx.Operand) {
	units := ptx.Imm(k.Chunk / sm.ChunkBytes)
	return k.Mul(ptx.CtaidX, units), k.Mul(ptx.NctaidX, units)
}
