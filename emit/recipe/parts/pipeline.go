package parts

import (
	"errors"
	"fmt"

	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// A Ring counts round a number of buffers at run time.
type Ring struct {
	// Index is a U32 register with the number of the current buffer, at first 0.
	Index ptx.Operand

	k    *ptxbuild.Function
	size int
}

// NewRing returns a ring of so many buffers.
func NewRing(k *ptxbuild.Function, size int) Ring { return Ring{k.Var(ptx.U32, ptx.Imm(0)), k, size} }

// Advance moves to the next buffer, and returns a predicate that holds if that is the first again.
func (r Ring) Advance() (wrapped ptx.Operand) {
	k := r.k
	next := k.Add(r.Index, ptx.Imm(1))
	wrapped = k.Compare(ptx.CmpEQ, next, ptx.Imm(r.size))
	k.Assign(r.Index, k.Select(wrapped, ptx.Imm(0), next))
	return wrapped
}

// PipelineConfig describes a [Pipeline].
type PipelineConfig struct {
	// Stages is the number of buffers: 1 to [MaxStages].
	Stages int
	// Fills is the number of arrivals that make a stage full, and Releases the number that
	// make it empty again, from all blocks together. A 0 stands for 1.
	Fills, Releases int
	// Feeders is the number of blocks of the cluster, from rank 0 up, at which [Cursor.Release] arrives.
	// With 0 it arrives at its own block.
	Feeders int
}

// MaxStages is the most stages that a [Pipeline] has.
const MaxStages = 16

// StageBytes is the shared memory that a [Pipeline] takes for each stage: two mbarriers.
const StageBytes = 2 * mbarrierBytes

const mbarrierBytes = 8

// A Pipeline hands a ring of buffers from a producer to its consumers and back. Each stage has
// two mbarriers, one that ends a phase when the buffer is full and one when it is empty.
// The buffers themselves are the caller's, in shared or tensor memory. It needs sm_90.
type Pipeline struct {
	k        *ptxbuild.Function
	config   PipelineConfig
	barriers ptx.Operand // the full ones, then the empty ones
}

// NewPipeline takes the barriers from dynamic shared memory, and has thread 0 initialise them. [Start] must follow.
func NewPipeline(k *ptxbuild.Function, c PipelineConfig) *Pipeline {
	if c.Stages < 1 || c.Stages > MaxStages || min(c.Fills, c.Releases, c.Feeders) < 0 || c.Feeders > nvidia.ClusterBlocks {
		k.Fail(fmt.Errorf("the pipeline is %+v; it must have 1 to %d stages, at most %d feeders, and no negative count", c, MaxStages, nvidia.ClusterBlocks))
		c = PipelineConfig{Stages: 1}
	}
	p := &Pipeline{k, c, k.DynamicShared(c.Stages*StageBytes, mbarrierBytes)}
	k.If(k.Compare(ptx.CmpEQ, ptx.TidX, ptx.Imm(0)), func() {
		for i := range c.Stages {
			stage := p.Stage(ptx.Imm(i))
			k.MbarrierInit(stage.Full, max(c.Fills, 1))
			k.MbarrierInit(stage.Empty, max(c.Releases, 1))
		}
		k.FenceMbarrierInit()
	})
	return p
}

// Start waits until the pipelines made so far are ready for use, in a cluster of so many blocks or in a
// block alone. All their threads must take part. It also shows that the other blocks are running,
// as any access to their memory requires.
func Start(k *ptxbuild.Function, clusterBlocks int) {
	if clusterBlocks <= 1 {
		k.SyncBlock()
		return
	}
	// NewPipeline's fence has released the barriers, so the arrival need not wait for all other stores.
	ptx.BarrierCluster{Action: ptx.ActionArrive, Sem: ptx.SemRelaxed}.Emit(k)
	ptx.BarrierCluster{Action: ptx.ActionWait}.Emit(k)
}

// A Stage is one buffer of a [Pipeline].
type Stage struct {
	// Index is its number, as a U32.
	Index ptx.Operand
	// Full and Empty are the addresses of its mbarriers. The producer arrives at Full, with
	// [ptxbuild.Function.MbarrierExpect] if bulk copies fill the buffer.
	Full, Empty ptx.Operand
}

// Stage returns the stage with a number, a U32, and waits for nothing.
func (p *Pipeline) Stage(index ptx.Operand) Stage {
	full := p.k.Index(p.barriers, index, mbarrierBytes)
	return Stage{index, full, full.Offset(p.emptyOffset())}
}

func (p *Pipeline) emptyOffset() int64 { return int64(p.config.Stages * mbarrierBytes) }

// A Cursor is a thread's place in a [Pipeline], as its producer or as a consumer.
// It lives in registers, so make it outside the loops that use it.
type Cursor struct {
	pipeline *Pipeline
	producer bool
	ring     Ring
	parity   ptx.Operand
	// The lanes for which releases holds arrive at the empty barriers that start at target.
	releases, target ptx.Operand
}

// Producer returns a cursor that waits for empty stages. At first they all are: a new
// mbarrier counts the phase before its first, of parity 1, as ended.
func (p *Pipeline) Producer() *Cursor {
	return &Cursor{pipeline: p, producer: true, ring: NewRing(p.k, p.config.Stages), parity: p.k.Var(ptx.U32, ptx.Imm(1))}
}

// Consumer returns a cursor that waits for full stages.
func (p *Pipeline) Consumer() *Cursor {
	k := p.k
	c := &Cursor{pipeline: p, ring: NewRing(k, p.config.Stages), parity: k.Var(ptx.U32, ptx.Imm(0))}
	// Lane i speaks for its warp to block i.
	lane, feeders := k.Rem(ptx.TidX, ptx.Imm(warpSize)), p.config.Feeders
	c.releases, c.target = k.Compare(ptx.CmpLT, lane, ptx.Imm(max(feeders, 1))), p.barriers.Offset(p.emptyOffset())
	if feeders > 0 {
		c.target = k.Peer(c.target, k.Rem(lane, ptx.Imm(feeders)))
	}
	return c
}

// Next waits for the next stage, and returns it.
func (c *Cursor) Next() Stage {
	k := c.pipeline.k
	stage := c.pipeline.Stage(k.Var(ptx.U32, c.ring.Index))
	if c.producer {
		k.MbarrierWait(stage.Empty, c.parity)
	} else {
		k.MbarrierWait(stage.Full, c.parity)
	}
	k.Assign(c.parity, k.Select(c.ring.Advance(), k.Xor(c.parity, ptx.Imm(1)), c.parity))
	return stage
}

// Release says that a consumer's warp has finished with the stage of that Index. All 32 lanes must take part,
// and it counts as one arrival at each of the Feeders. A lone thread arrives at the stage's Empty instead.
//
// TMA may overtake a warp's own loads from the stage, such as [Registers.Load]. Unless a finished product has used
// their results, put [ptxbuild.Function.FenceAsync] before the release.
func (c *Cursor) Release(index ptx.Operand) {
	k := c.pipeline.k
	if c.producer {
		k.Fail(errors.New("a producer cannot release a stage; it arrives at the stage's Full"))
		return
	}
	space := ptx.Shared
	if c.pipeline.config.Feeders > 0 {
		space = ptx.SharedCluster
	}
	k.SyncWarp()
	// This is CUTLASS's form, and assembles as .relaxed.cluster does. The warp has only read the stage, so it
	// has nothing to publish, and .release.cluster would put a fence for the whole GPU in every step.
	empty := k.Index(c.target, index, mbarrierBytes)
	ptx.MbarrierArrive{Space: space, State: ptx.Blank, Mbar: empty}.Emit(k.When(c.releases))
}

// Drain has the producer wait until every stage that it filled is released. In a cluster it must do so
// before it ends, since other blocks may not arrive at the barriers of a block that has exited.
func (c *Cursor) Drain() {
	k := c.pipeline.k
	if !c.producer {
		k.Fail(errors.New("a consumer cannot drain a pipeline; its producer does"))
		return
	}
	k.For(ptx.Imm(0), ptx.Imm(c.pipeline.config.Stages), ptx.Imm(1), func(ptx.Operand) { c.Next() }, ptxbuild.NoUnroll())
}
