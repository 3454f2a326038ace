package sim

import (
	"fmt"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// checkTarget refuses a launch shape that the GPUs of a target cannot run, though those of a later one might.
func (p *program) checkTarget(t ptx.Target) error {
	var problem string
	switch most := nvidia.LimitsOf(t).SharedBytes; {
	case p.block.Z > nvidia.BlockDepth:
		return fmt.Errorf("%w: the block is %v; its z is at most %d", device.ErrUnsupported, p.block, nvidia.BlockDepth)
	case p.ignores(TargetLimit):
		return nil
	case p.sharedBytes > most:
		problem = fmt.Sprintf("%d bytes of shared memory; a block of %v has at most %d", p.sharedBytes, t, most)
	case p.cluster.Count() > 1 && !t.Has(ptx.SM90):
		problem = fmt.Sprintf("a cluster of %v; %v has no clusters, which came with sm_90", p.cluster, t)
	default:
		return nil
	}
	return fmt.Errorf("%w: %w: %s", device.ErrUnsupported, TargetLimit, problem)
}

// The simulator's own limits, which bound the memory that a kernel can make it take.
const (
	maxAllocation    = 1 << 33
	maxVariableBytes = 1 << 30 // of a module's global variables together
	maxRegisterBytes = 1 << 30 // of a cluster, at 8 bytes a register
	// maxRecursionBytes is for all the threads of a cluster, each of which has only nvidia.StackBytes.
	maxRecursionBytes = 1 << 27
	maxOutputBytes    = 1 << 24 // that a launch prints

	// residentWarps bounds the warps that run side by side, at about what a large GPU holds.
	residentWarps = 8192

	// queueDepth is the most asynchronous work that a queue holds. Beyond it the oldest completes
	// unasked, which no thread learns of, so a missing wait is still reported.
	queueDepth = 1024
)
