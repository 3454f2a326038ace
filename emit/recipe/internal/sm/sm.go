// Package sm has what the PTX families share: the GPU that a kernel is made for, and a few idioms.
package sm

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/choice"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

func init() { ptx.HelperPackage() }

// ChunkBytes is the most that one thread copies at once, and the unit of every bulk copy.
const ChunkBytes = 16

// Offer returns the catalogue's entry for a PTX family. The simulator comes first because it runs
// every target, and reports mistakes that a GPU lets pass.
func Offer(name string, targets []ptx.Target, types ...dtype.Type) contract.Offer {
	return contract.Offer{Name: name, Targets: choice.Names(targets), Types: types, Devices: []string{"sim", "cuda"}}
}

// A GPU is what a kernel assumes of the one that it is made for.
type GPU struct {
	Target ptx.Target
	nvidia.Limits
}

// Choose takes the target that was asked for, or else the device's, or else the first that the family has.
func Choose(family string, targets []ptx.Target, asked ptx.Target, on device.Info) (GPU, error) {
	// own is 0 for the simulator, and for a GPU that is newer than the table.
	own, _ := ptx.ParseTarget(on.Target)
	gpu := For(cmp.Or(asked, own, targets[0]), on)
	if own != 0 && !own.Has(gpu.Target) {
		return gpu, fmt.Errorf("%w: %v is %v, and cannot run code for %v", device.ErrUnsupported, on, own, gpu.Target)
	}
	return gpu, choice.Offered(family, "target", gpu.Target, targets...)
}

// For returns a target's best-known GPU, with what a device says of itself. Shared memory stays within the target's limit.
func For(target ptx.Target, on device.Info) GPU {
	g := GPU{target, nvidia.LimitsOf(target)}
	if on.Multiprocessors > 0 {
		g.Multiprocessors = on.Multiprocessors
	}
	if on.SharedBytes > 0 {
		g.SharedBytes = min(g.SharedBytes, on.SharedBytes)
	}
	return g
}

// CheckShared returns an error unless a block can have so much shared memory.
func (g GPU) CheckShared(what fmt.Stringer, bytes int) error {
	if bytes > g.SharedBytes {
		return fmt.Errorf("%v needs %d bytes of shared memory, and a block on %v has %d", what, bytes, g.Target, g.SharedBytes)
	}
	return nil
}

// TargetsWith returns the targets that have what the manual grants to any of some others.
func TargetsWith(others ...ptx.Target) (targets []ptx.Target) {
	for _, t := range ptx.Targets() {
		// sm_101 is the old name of sm_110, and ptxas no longer takes it.
		if t.Number() != ptx.SM101.Number() && slices.ContainsFunc(others, t.Has) {
			targets = append(targets, t)
		}
	}
	return targets
}

// LaunchComment says what the text alone does not, for a launch from another language.
func LaunchComment(sharedBytes, resident int) string {
	return fmt.Sprintf("It needs %d bytes of dynamic shared memory. Any grid along x is right. Blocks that a multiprocessor holds: %d.", sharedBytes, resident)
}

// Times runs body for each i below count, a U32, in a loop that ptxas leaves as it is.
func Times(k *ptxbuild.Function, count ptx.Operand, body func(i ptx.Operand)) {
	k.For(ptx.Imm(0), count, ptx.Imm(1), body, ptxbuild.NoUnroll())
}

// Is returns whether x is n.
func Is(k *ptxbuild.Function, x ptx.Operand, n int) ptx.Operand {
	return k.Compare(ptx.CmpEQ, x, ptx.Imm(n))
}
