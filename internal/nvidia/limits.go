// Package nvidia holds the facts about NVIDIA's GPUs that the builder, the recipes, the devices
// and the simulator all need: each target's limits, and how PTX and TMA name the element types.
package nvidia

import "github.com/gpuisa/gpuisa/isa/ptx"

// What is the same on every GPU.
const (
	WarpSize = 32
	// BlockThreads is the most threads in a block, and BlockDepth the most along its z.
	BlockThreads = 1024
	BlockDepth   = 64
	// ClusterBlocks is the most blocks in a cluster, on a target that has clusters.
	ClusterBlocks = 16
	// Registers is the number in a multiprocessor, and ThreadRegisters the most for one thread.
	Registers       = 64 << 10
	ThreadRegisters = 255

	StackBytes = 512 << 10
)

// What the PTX table lets a kernel declare on every target. Some allow more static shared memory.
var (
	StaticSharedBytes = ptx.SM75.Limit(ptx.Shared)
	ConstantBytes     = ptx.SM75.Limit(ptx.Const)
	ParamBytes        = ptx.SM75.Limit(ptx.Param)
)

// Limits is what differs between targets.
type Limits struct {
	// SharedBytes is the most shared memory of one block, static and dynamic together.
	// A multiprocessor has ReservedSharedBytes more, which the driver takes for each block.
	SharedBytes, ReservedSharedBytes int
	// ResidentThreads and ResidentBlocks are the most that one multiprocessor holds.
	ResidentThreads, ResidentBlocks int
	// Multiprocessors is that of the target's best-known GPU: an A100, an H100 SXM, a B200, or a large desktop card.
	Multiprocessors int
}

const kb = 1 << 10

// limits has the figures of the CUDA programming guide. A row holds from its compute capability up to the next row's.
var limits = [...]struct {
	from int
	Limits
}{
	{0, Limits{48 * kb, 0, 2048, 32, 28}},
	{70, Limits{96 * kb, 0, 2048, 32, 80}},
	{75, Limits{64 * kb, 0, 1024, 16, 40}},
	{80, Limits{163 * kb, kb, 2048, 32, 108}},
	{86, Limits{99 * kb, kb, 1536, 16, 82}},
	{87, Limits{163 * kb, kb, 1536, 16, 16}},
	{88, Limits{99 * kb, kb, 1536, 16, 12}},
	{89, Limits{99 * kb, kb, 1536, 24, 128}},
	{90, Limits{227 * kb, kb, 2048, 32, 132}},
	{100, Limits{227 * kb, kb, 2048, 32, 148}},
	{107, Limits{227 * kb, kb, 1024, 16, 148}}, // from CCCL's arch_traits, but for the multiprocessors, which are a B200's
	{110, Limits{227 * kb, kb, 1536, 24, 20}},
	{120, Limits{99 * kb, kb, 1536, 24, 170}},
}

// LimitsOf returns the limits of a target's own GPUs.
func LimitsOf(t ptx.Target) (l Limits) {
	for _, row := range limits {
		if t.Number() >= row.from {
			l = row.Limits
		}
	}
	return l
}

// MostSharedBytes returns the greatest SharedBytes of any target.
func MostSharedBytes() (most int) {
	for _, row := range limits {
		most = max(most, row.SharedBytes)
	}
	return most
}

// Resident returns how many blocks of so many threads, with so much shared memory, fit on one
// multiprocessor if their registers do. It is at least 1.
func (l Limits) Resident(threads, sharedBytes int) int {
	byShared := (l.SharedBytes + l.ReservedSharedBytes) / max(sharedBytes+l.ReservedSharedBytes, 1)
	return max(min(byShared, l.ResidentThreads/max(threads, 1), l.ResidentBlocks), 1)
}
