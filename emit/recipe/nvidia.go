package recipe

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

const (
	warpSize = 32
	// chunkBytes is the most that one thread copies at once, and the unit of every bulk copy.
	chunkBytes = 16
	// reservedSharedBytes is what the driver takes of a multiprocessor's shared memory for each block.
	reservedSharedBytes = 1 << 10
)

// An nvidiaGPU is what a PTX recipe assumes of the GPU that it is made for.
type nvidiaGPU struct {
	target          ptx.Target
	multiprocessors int
	sharedBytes     int // the most for one block
}

// typicalGPU returns the best-known GPU of a target: an A100, an H100 SXM, a B200, or a large desktop card.
func typicalGPU(t ptx.Target) nvidiaGPU {
	switch n := t.Number(); {
	case n == 80 || n == 87:
		return nvidiaGPU{t, 108, 163 << 10}
	case n == 90:
		return nvidiaGPU{t, 132, 227 << 10}
	case n >= 100 && n < 120:
		return nvidiaGPU{t, 148, 227 << 10}
	}
	return nvidiaGPU{t, 128, 99 << 10}
}

// chooseGPU takes the target that was asked for, or else the device's, or else the first that the recipe has.
func chooseGPU(recipe string, targets []ptx.Target, asked ptx.Target, on device.Info) (nvidiaGPU, error) {
	// own is 0 for the simulator, and for a GPU that is newer than the table.
	own, _ := ptx.ParseTarget(on.Target)
	gpu := typicalGPU(cmp.Or(asked, own, targets[0])).as(on)
	if own != 0 && !own.Has(gpu.target) {
		return gpu, fmt.Errorf("%w: %v is %v, and cannot run code for %v", device.ErrUnsupported, on, own, gpu.target)
	}
	return gpu, checkAmong(recipe, "target", gpu.target, targets)
}

// as returns g with what a device says of itself. Shared memory stays within the target's limit.
func (g nvidiaGPU) as(on device.Info) nvidiaGPU {
	if on.Multiprocessors > 0 {
		g.multiprocessors = on.Multiprocessors
	}
	if on.SharedBytes > 0 {
		g.sharedBytes = min(g.sharedBytes, on.SharedBytes)
	}
	return g
}

// resident returns how many blocks with so much shared memory fit on one multiprocessor.
func (g nvidiaGPU) resident(sharedBytes int) int {
	return max((g.sharedBytes+reservedSharedBytes)/(sharedBytes+reservedSharedBytes), 1)
}

func (g nvidiaGPU) checkShared(what fmt.Stringer, bytes int) error {
	if bytes > g.sharedBytes {
		return fmt.Errorf("%v needs %d bytes of shared memory, and a block on %v has %d", what, bytes, g.target, g.sharedBytes)
	}
	return nil
}

// targetsWith returns the targets that have what the manual grants to any of some others.
func targetsWith(others ...ptx.Target) (targets []ptx.Target) {
	for _, t := range ptx.Targets() {
		// sm_101 is the old name of sm_110, and ptxas no longer takes it.
		if t.Number() != ptx.SM101.Number() && slices.ContainsFunc(others, t.Has) {
			targets = append(targets, t)
		}
	}
	return targets
}

func checkAmong[T comparable](recipe, what string, value T, choices []T) error {
	if slices.Contains(choices, value) {
		return nil
	}
	return fmt.Errorf("%w: %s has no %s %v; choose %s", device.ErrUnsupported, recipe, what, value, listOf(choices))
}

// listOf returns a text such as "1, 2 or 4".
func listOf[T any](choices []T) string {
	var text strings.Builder
	for i, choice := range choices {
		if i > 0 && i == len(choices)-1 {
			text.WriteString(" or ")
		} else if i > 0 {
			text.WriteString(", ")
		}
		fmt.Fprint(&text, choice)
	}
	return text.String()
}

// launchComment says what the text alone does not, for a launch from another language.
func launchComment(sharedBytes, resident int) string {
	return fmt.Sprintf("It needs %d bytes of dynamic shared memory. Any grid along x is right. Blocks that a multiprocessor holds: %d.", sharedBytes, resident)
}

// times runs body for each i below count, a U32, in a loop that ptxas leaves as it is.
func times(k *ptxbuild.Function, count ptx.Operand, body func(i ptx.Operand)) {
	k.For(ptx.Imm(0), count, ptx.Imm(1), body, ptxbuild.NoUnroll())
}

// ifEqual runs body where x is n.
func ifEqual(k *ptxbuild.Function, x ptx.Operand, n int, body func()) {
	k.If(k.Compare(ptx.CmpEQ, x, ptx.Imm(n)), body)
}
