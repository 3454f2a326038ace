package sim

import (
	"errors"
	"fmt"
	"math/bits"
	"math/rand/v2"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/internal/nvidia"
)

// A cluster is the blocks that run together, on one goroutine. Without clusters it is one block.
// A worker uses one for cluster after cluster, which keeps its memory.
type cluster struct {
	*launch       // nil while it is spare
	owner         *program
	blocks        []*block
	warps         []*warp
	idleRegisters [][]values

	// These are room for one instruction's work.
	product
	reach     reach
	passed    []parcel
	tiles     []quickTile
	registers [maxRouted]values
	results   values

	// These keep what is asked for again and again.
	matrices map[matrixPlace]*chunkList
	images   map[imagePlace]*chunkList
	maps     map[[device.TensorMapBytes]byte]*device.TensorMap

	directories directoryCache
	ledger      *ledger
	skims       *skims

	clusterState
}

type clusterState struct {
	index   int64
	live    int   // warps
	agents  agent // handed out so far
	output  []byte
	barrier clusterBarrier
	pipe    tensorPipe
	global  globalHazards
	ticks   uint64 // stands in for the clocks

	sharedFlags    map[uint64]*flagWord
	lessons        lessons
	inquiries      map[*news]*inquiry
	unions         [4][3]*news // the latest that unite made, each after its parts
	fences         *proxyFences
	earlierKernels agent // stands for the prerequisites of a dependent launch

	random    *rand.Rand // nil if there is no seed
	shuffled  []*warp
	calm      int // rounds since the last progress
	suspicion suspicion
	recursion int // bytes that recursive calls hold

	// progress counts events that another thread may be waiting for.
	progress uint64
	// rereading counts the rounds since the last progress in which a warp read global memory.
	rereading  int
	readGlobal bool // in this round
	// watching counts the times that a warp read global memory as a flag since one wrote to it.
	watching int
	idle     int    // rounds without progress
	snapshot uint64 // of an earlier idle round
	frozen   bool   // an idle round has repeated exactly
}

// A block is a CTA.
type block struct {
	warps  []*warp
	rank   uint32
	shared []byte
	marks  memoryMarks
	shadow shadow
	tensor *tensorMemory
	blockState
}

type blockState struct {
	id          [3]int
	live        int    // warps
	retired     uint32 // a bit for each warp that has exited
	outlived    uint32 // those of them that had when a barrier of the whole block ended
	barriers    [barrierCount]*barrierRound
	mbarriers   map[uint32]*mbarrier
	signalled   bool    // it has executed griddepcontrol.launch_dependents
	fencedInits bool    // it has executed fence.mbarrier_init
	guests      []guest // by warp of the cluster
	exited      tally   // what its threads knew when they did, in a cluster of several
	registers   registerPool
	pairCalls   []*pairCall // that wait for the other block, in the even block of a pair
	// acquiredMaps holds, for the address of a tensor map, the writes that the block has acquired for TMA.
	acquiredMaps map[uint64]*tally
	warpgroups   [nvidia.BlockThreads / warpgroupThreads]*warpgroup
}

func (p *program) newCluster() *cluster {
	c, sharedBytes := &cluster{owner: p}, p.sharedBytes
	if p.reserved {
		sharedBytes = p.reservedStart() + reservedBytes
	}
	for rank := range p.cluster.Count() {
		b := &block{rank: uint32(rank), shared: make([]byte, sharedBytes)}
		for range p.warpsPerBlock() {
			b.warps = append(b.warps, new(warp))
		}
		c.blocks, c.warps = append(c.blocks, b), append(c.warps, b.warps...)
	}
	return c
}

// poison fills memory that a kernel has not written. Every float format but FP4 and FP6 reads it as NaN.
const poison = 0xff

func fillWithPoison(data []byte) {
	if len(data) > 0 {
		data[0] = poison
	}
	for n := 1; n < len(data); n *= 2 {
		copy(data[n:], data[:n])
	}
}

// clusterGrid returns the number of clusters along each axis.
func (l *launch) clusterGrid() device.Dim3 {
	return device.Dim3{X: l.grid.X / l.cluster.X, Y: l.grid.Y / l.cluster.Y, Z: l.grid.Z / l.cluster.Z}
}

// blockID returns %ctaid for a block of a cluster.
func (l *launch) blockID(cluster int64, rank uint32) [3]int {
	outer, inner := coordinates(l.placeInGrid(cluster), l.clusterGrid()), coordinates(int(rank), l.cluster)
	return [3]int{outer[0]*l.cluster.X + inner[0], outer[1]*l.cluster.Y + inner[1], outer[2]*l.cluster.Z + inner[2]}
}

// nothingKnown is the clock of a thread that has just started.
var nothingKnown = &clock{}

func (c *cluster) start(index int64) {
	threads := c.block.Count()
	c.clusterState = clusterState{index: index, live: len(c.warps), agents: agent(len(c.warps) * warpSize), random: c.dice(index)}
	c.barrier.threads = threads * len(c.blocks)
	for _, b := range c.blocks {
		b.blockState = blockState{id: c.blockID(index, b.rank), live: len(b.warps)}
		fillWithPoison(b.shared[:c.sharedBytes])
		clear(b.shared[c.sharedBytes:])
		b.marks.reset(len(b.shared), fromShared)
		clear(b.marks.bits[c.sharedBytes:])
		b.shadow.reset(len(b.shared))
		b.tensor.reset()
		for i, w := range b.warps {
			w.giveBackRegisters()
			number := int(b.rank)*len(b.warps) + i
			alive := allLanes >> max((i+1)*warpSize-threads, 0)
			*w = warp{
				marks: w.marks, stacks: w.stacks, code: c.code, alive: alive, paths: append(w.paths[:0], path{pc: c.entry.entry, lanes: alive}),
				wgmma: wgmmaState{busy: w.wgmma.busy[:0]}, loads: sharedLoads{into: w.loads.into[:0]},
				launch: c.launch, cluster: c, block: b, index: i, number: uint16(number),
			}
			w.agent, w.time = agent(number*warpSize), 1
			w.adopt(allLanes, nothingKnown)
		}
	}
}

// takeRegisters readies a warp for its first turn. Warps that never wait for one another thus share one register file, which stays in the cache.
func (w *warp) takeRegisters() {
	c := w.cluster
	if last := len(c.idleRegisters) - 1; last >= 0 {
		w.regs, c.idleRegisters = c.idleRegisters[last], c.idleRegisters[:last]
		clear(w.regs)
	} else {
		w.regs = make([]values, c.slots)
	}
	w.resetStacks()
	w.regs[windowSlot].fill(allLanes, uint64(w.block.rank)<<rankShift)
	for _, s := range c.specials {
		s.set(w, &w.regs[s.slot])
	}
}

func (w *warp) giveBackRegisters() {
	if w.regs != nil {
		w.cluster.idleRegisters, w.regs = append(w.cluster.idleRegisters, w.regs), nil
	}
}

// newAgents returns the first of n new agents.
func (c *cluster) newAgents(n int) agent {
	c.agents += agent(n)
	return c.agents - agent(n)
}

var errOvertaken = errors.New("an earlier cluster failed")

const (
	// patience is how often a cluster polls global memory before other clusters get a turn.
	patience = 16
	// hopeless is the number of rounds after which polling an mbarrier is a deadlock, even if the loop counts.
	hopeless = 1 << 14
	// longestRereading is the number of rounds after which a loop of plain loads is taken to wait for another cluster.
	longestRereading = 1 << 7
)

// run gives the warps turns until all have exited. It also returns, not done, when they wait for
// other clusters, or if it yields and a seed so chooses.
func (c *cluster) run(yields bool) (done bool, err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case *Report:
			done, err = true, r
		case crossed:
			done, err = true, r
		default:
			panic(r)
		}
	}()
	for c.watching = 0; c.live > 0; {
		if c.failed.Load() < c.index {
			return true, errOvertaken
		}
		before, watched, busy := c.progress, c.watching, false
		for _, w := range c.nextRound() {
			if w.alive == 0 {
				continue
			}
			if err := c.ctx.Err(); err != nil {
				return true, err
			}
			w.turn()
			busy = busy || w.budget <= 0
		}
		if c.calm = (c.calm + 1) * int(flag(c.progress == before)); busy || c.calm == 0 {
			c.idle, c.frozen = 0, false
		} else if c.rest(); c.frozen && c.watching == watched {
			return true, c.deadlock()
		}
		if c.rereading, c.readGlobal = (c.rereading+int(flag(c.readGlobal)))*int(flag(c.calm > 0)), false; c.rereading > longestRereading {
			c.rereading = 0
			return false, nil
		}
		if c.watching >= patience*len(c.warps) || yields && c.live > 0 && c.jostles() && c.random.IntN(2) == 0 {
			return false, nil
		}
	}
	return true, nil
}

// rest notes a round in which nothing happened that anyone could wait for. If the warps
// then come back to an earlier state, they will go round for ever.
func (c *cluster) rest() {
	const firstLook, longestCycle = 8, 4
	c.idle++
	since := c.idle - 1<<(bits.Len(uint(c.idle))-1)
	if c.idle < firstLook || since > longestCycle {
		return
	}
	state, pollsMemory := c.fingerprint()
	if since == 0 {
		c.snapshot = state
	}
	c.frozen = c.frozen || since > 0 && state == c.snapshot || c.idle >= hopeless && !pollsMemory
}

func (c *cluster) fingerprint() (hash uint64, pollsMemory bool) {
	mix := func(x uint64) { hash = bits.RotateLeft64((hash^x)*0x9e3779b97f4a7c15, 31) }
	for _, w := range c.warps {
		spins := false
		for _, p := range w.paths {
			mix(uint64(p.pc)<<32 | uint64(p.lanes))
			spins = spins || p.spin.active
			pollsMemory = pollsMemory || p.spin.active && p.spin.barrier == nil
		}
		for i := 0; spins && i < len(w.regs); i++ {
			for _, x := range &w.regs[i] {
				mix(x)
			}
		}
	}
	return hash, pollsMemory
}

// retire notes that the last thread of a warp has exited.
func (b *block) retire(w *warp, lane int) {
	b.live--
	b.retired |= 1 << w.index
	w.cluster.live--
	for _, round := range b.barriers {
		round.settle(b)
	}
	if b.live == 0 {
		b.tensor.checkFreed(w.launch.program)
		b.checkGuests(w, lane)
		b.checkCopiesAwaited(w, lane)
	}
}

// holds reports whether a range of shared addresses, without their block's rank, exists.
func (b *block) holds(address, size uint32) bool {
	return address >= sharedStart && uint64(address-sharedStart)+uint64(size) <= uint64(len(b.shared))
}

func (b *block) extent() string {
	return fmt.Sprintf("the block has %d bytes of shared memory, from %#x to %#x", len(b.shared), sharedStart, sharedStart+len(b.shared))
}
