package recipe

import (
	"cmp"
	"fmt"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// BlockCopyConfig configures BlockCopy. The zero value copies f32 on sm_80.
type BlockCopyConfig struct {
	// Target is one of BlockCopyTargets: by default Device's, or else sm_80.
	Target ptx.Target
	// Type is what a count counts: any type of whole bytes.
	Type dtype.Type
	// Device is the one that will run the kernel, if that is known.
	Device device.Info
	// Chunk is the number of bytes that a block moves at a time: a multiple of 4096, and by default 8192.
	Chunk int
	// Stages is the number of chunks that a block has on their way: 2 to 16, and by default 4.
	Stages int
}

// String returns a text such as "chunks of 8192 bytes, 4 stages".
func (c BlockCopyConfig) String() string {
	return fmt.Sprintf("chunks of %d bytes, %d stages", c.Chunk, c.Stages)
}

// BlockCopyTargets returns the targets of BlockCopy: sm_80 and later.
func BlockCopyTargets() []ptx.Target { return targetsWith(ptx.SM80) }

const (
	copyThreads = 256
	// copyBlocks is the most blocks that a copy puts on a multiprocessor, which is enough to keep memory busy.
	copyBlocks = 4
)

// BlockCopyConfigs returns the complete configs that are worth timing and keep what c sets. The first is the default.
func BlockCopyConfigs(c BlockCopyConfig) (configs []BlockCopyConfig, err error) {
	gpu, err := chooseGPU("block-copy", BlockCopyTargets(), c.Target, c.Device)
	if err != nil {
		return nil, err
	}
	c.Target, c.Type = gpu.target, cmp.Or(c.Type, dtype.F32)
	if err := checkCopyType(c.Type); err != nil {
		return nil, err
	}
	var refusal error
	for _, chunk := range orElse(c.Chunk, 8<<10, 4<<10, 16<<10, 32<<10) {
		for _, stages := range orElse(c.Stages, 4, 2, 6) {
			next := c
			next.Chunk, next.Stages = chunk, stages
			if err := next.check(gpu); err != nil {
				refusal = cmp.Or(refusal, err)
			} else {
				configs = append(configs, next)
			}
		}
	}
	if len(configs) == 0 {
		return nil, refusal
	}
	return configs, nil
}

// orElse returns the value that was asked for, or if that is zero the choices.
func orElse[T comparable](asked T, choices ...T) []T {
	var zero T
	if asked != zero {
		return []T{asked}
	}
	return choices
}

func (c BlockCopyConfig) check(gpu nvidiaGPU) error {
	const step = copyThreads * chunkBytes
	if c.Chunk < step || c.Chunk > gpu.sharedBytes || c.Chunk%step != 0 {
		return fmt.Errorf("a chunk is %d bytes; it must be a multiple of %d that fits in %d bytes of shared memory", c.Chunk, step, gpu.sharedBytes)
	}
	return cmp.Or(checkStages(c.Stages), gpu.checkShared(c, c.sharedBytes()))
}

func (c BlockCopyConfig) inBulk() bool { return c.Target.Has(ptx.SM90) }

func (c BlockCopyConfig) sharedBytes() int {
	if c.inBulk() {
		return c.Stages * (c.Chunk + parts.StageBytes)
	}
	return c.Stages * c.Chunk
}

func (c BlockCopyConfig) resident(on device.Info) int {
	return min(typicalGPU(c.Target).as(on).resident(c.sharedBytes()), copyBlocks)
}

func checkStages(stages int) error {
	if stages < 2 || stages > parts.MaxStages {
		return fmt.Errorf("there are %d stages; there must be 2 to %d", stages, parts.MaxStages)
	}
	return nil
}

// A copyKernel is the copy under construction. It counts in units of 16 bytes.
type copyKernel struct {
	*ptxbuild.Function
	BlockCopyConfig
	dst, src, units ptx.Operand
	buffers         ptx.Operand
}

// BlockCopy returns a PTX kernel that copies through shared memory with asynchronous copies: cp.async before sm_90,
// and from then on bulk copies with mbarriers. Its parameters are the destination, the source, and the count as a u32.
//
// Persistent blocks take chunks in turn, so the whole grid moves through memory as one front.
func BlockCopy(c BlockCopyConfig) (*Copy, error) {
	configs, err := BlockCopyConfigs(c)
	if err != nil {
		return nil, err
	}
	c = configs[0]
	k := &copyKernel{Function: ptxbuild.New(c.Target).Kernel("block_copy"), BlockCopyConfig: c}
	k.Comment(fmt.Sprintf("Copies count elements of %v: %v.", c.Type, c))
	k.Comment(launchComment(c.sharedBytes(), c.resident(device.Info{})))
	k.dst, k.src = k.Pointer("dst"), k.Pointer("src")
	count, size := k.Param("count", ptx.U32), c.Type.Bytes(1)
	k.units, k.buffers = k.Div(count, ptx.Imm(chunkBytes/size)), k.DynamicShared(c.Stages*c.Chunk, 128)
	k.copyTail(k.Mul(k.Rem(count, ptx.Imm(chunkBytes/size)), ptx.Imm(size)))
	if c.inBulk() {
		k.copyInBulk()
	} else {
		k.copyByThread()
	}
	kernel, err := k.Build()
	if err != nil {
		return nil, err
	}
	return &Copy{
		Kernel: kernel, ElementBytes: size, Align: chunkBytes, Reason: "asynchronous copies move 16 aligned bytes",
		Plan: func(dst, src device.Buffer, count int, on device.Info) (device.Launch, error) {
			blocks := min(ceilDiv(count*size, c.Chunk), typicalGPU(c.Target).as(on).multiprocessors*c.resident(on))
			return device.Launch{Grid: device.Dim3{X: max(blocks, 1)}, Args: []device.Arg{dst, src, device.U32(uint32(count))}}, nil
		},
	}, nil
}

// copyTail copies the bytes after the last whole unit, one by each of the grid's first threads.
func (k *copyKernel) copyTail(bytes ptx.Operand) {
	thread := k.GlobalID(ptxbuild.X)
	k.If(k.Compare(ptx.CmpLT, thread, bytes), func() {
		at := func(buffer ptx.Operand) ptx.Operand { return k.Index(k.Index(buffer, k.units, chunkBytes), thread, 1) }
		k.Store(ptx.Global, at(k.dst), k.Load(ptx.Global, ptx.U8, at(k.src)))
	})
}

// turns returns the block's first unit, and the distance from each of its chunks to the next.
func (k *copyKernel) turns() (first, stride ptx.Operand) {
	units := ptx.Imm(k.Chunk / chunkBytes)
	return k.Mul(ptx.CtaidX, units), k.Mul(ptx.NctaidX, units)
}

// copyInBulk has one thread load chunks and another store them. No byte passes through a register.
func (k *copyKernel) copyInBulk() {
	k.Block(2 * warpSize)
	pipeline, warp := parts.NewPipeline(k.Function, parts.PipelineConfig{Stages: k.Stages}), parts.Warp(k.Function)
	parts.Start(k.Function, 1)
	first, stride := k.turns()
	eachChunk := func(cursor *parts.Cursor, body func(stage parts.Stage, buffer, unit, bytes ptx.Operand)) {
		k.For(first, k.units, stride, func(unit ptx.Operand) {
			bytes := k.Mul(k.Min(k.Sub(k.units, unit), ptx.Imm(k.Chunk/chunkBytes)), ptx.Imm(chunkBytes))
			stage := cursor.Next()
			body(stage, k.Index(k.buffers, stage.Index, k.Chunk), unit, bytes)
		}, ptxbuild.NoUnroll())
	}
	load := func() {
		eachChunk(pipeline.Producer(), func(stage parts.Stage, buffer, unit, bytes ptx.Operand) {
			k.MbarrierExpect(stage.Full, bytes)
			ptx.CpAsyncBulk{
				DstSpace: ptx.SharedCluster, SrcSpace: ptx.Global, Completion: ptx.CompletionMbarrier,
				Dst: buffer, Src: k.Index(k.src, unit, chunkBytes), Size: bytes, Mbar: stage.Full,
			}.Emit(k)
		})
	}
	store := func() {
		previous := k.Var(ptx.U32, ptx.Imm(0))
		eachChunk(pipeline.Consumer(), func(stage parts.Stage, buffer, unit, bytes ptx.Operand) {
			// Both copies are in the async proxy, so the mbarrier orders them with no fence.
			ptx.CpAsyncBulk{
				DstSpace: ptx.Global, SrcSpace: ptx.SharedCTA, Completion: ptx.CompletionBulkGroup,
				Dst: k.Index(k.dst, unit, chunkBytes), Src: buffer, Size: bytes,
			}.Emit(k)
			ptx.CpAsyncBulkCommitGroup{}.Emit(k)
			// The stage before is free once it has been read, long before its bytes reach memory.
			ptx.CpAsyncBulkWaitGroup{Read: true, N: ptx.Imm(1)}.Emit(k)
			k.Guarded(k.Compare(ptx.CmpNE, unit, first), func() { k.MbarrierArrive(previous) })
			k.Assign(previous, stage.Empty)
		})
		ptx.CpAsyncBulkWaitGroup{Read: true, N: ptx.Imm(0)}.Emit(k)
	}
	for number, job := range []func(){load, store} {
		ifEqual(k.Function, warp, number, func() { k.If(k.Elect(), job) })
	}
}

// copyByThread has each thread load ahead with cp.async. A thread reads back only what it loaded itself, so it needs no barrier.
func (k *copyKernel) copyByThread() {
	k.Block(copyThreads)
	first, stride := k.turns()
	first = k.Add(first, ptx.TidX)
	mine := k.Index(k.buffers, ptx.TidX, chunkBytes)
	// eachUnit visits the thread's units of a chunk, in the ring's next stage.
	eachUnit := func(ring parts.Ring, unit, buffer ptx.Operand, body func(shared, global ptx.Operand)) {
		shared, global := k.Index(mine, ring.Index, k.Chunk), k.Index(buffer, unit, chunkBytes)
		for i := 0; i < k.Chunk/chunkBytes; i += copyThreads {
			k.Guarded(k.Compare(ptx.CmpLT, k.Add(unit, ptx.Imm(i)), k.units), func() {
				body(shared.Offset(int64(i*chunkBytes)), global.Offset(int64(i*chunkBytes)))
			})
		}
		ring.Advance()
	}
	loading, storing, ahead := parts.NewRing(k.Function, k.Stages), parts.NewRing(k.Function, k.Stages), k.Var(ptx.U32, first)
	load := func() {
		eachUnit(loading, ahead, k.src, func(shared, global ptx.Operand) { k.CopyAsync(shared, global, chunkBytes, ptx.Operand{}) })
		// A group past the end is empty, and keeps the count of groups in step.
		k.CommitCopies()
		k.Assign(ahead, k.Add(ahead, stride))
	}
	for range k.Stages - 1 {
		load()
	}
	k.For(first, k.units, stride, func(unit ptx.Operand) {
		load()
		k.WaitCopies(k.Stages - 1)
		eachUnit(storing, unit, k.dst, func(shared, global ptx.Operand) {
			k.Store(ptx.Global, global, k.LoadVector(ptx.Shared, ptx.B32, 4, shared)...)
		})
	}, ptxbuild.NoUnroll())
}
