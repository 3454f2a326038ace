package sim

import (
	"cmp"
	"fmt"
	"math/bits"
	"strings"

	"github.com/gpuisa/gpuisa/device"
)

// Fault is a kind of mistake in a kernel. It is an error so that errors.Is(err, sim.Race) works.
type Fault string

// The faults.
const (
	// OutOfBounds is an access outside an allocation, a block's shared memory, a thread's stack or allocated tensor memory.
	OutOfBounds Fault = "out of bounds"
	// SliceOverrun is the kind of OutOfBounds that leaves the Buffer which was passed, though not its allocation.
	SliceOverrun Fault = "slice overrun"
	// VariableOverrun is the kind of OutOfBounds that leaves one shared, constant or local variable, though not their memory.
	VariableOverrun Fault = "variable overrun"
	// RaggedStore is the kind of OutOfBounds in which TMA stores into a row that ends inside 16 bytes, and so writes past it.
	RaggedStore Fault = "ragged store"
	// TargetLimit is a block or a cluster that the GPUs of the module's own target cannot run. It is wrapped by an error of Load.
	TargetLimit Fault = "target limit"
	// Misaligned is an address or a size that is not the multiple that its instruction needs.
	Misaligned Fault = "misaligned"
	// MissingWait is a result used, or a source overwritten, before the thread knew the asynchronous work was complete.
	MissingWait Fault = "missing wait"
	// MissingFence is a wgmma without wgmma.fence, or a MissingProxyFence.
	MissingFence Fault = "missing fence"
	// MissingProxyFence is the kind of MissingFence in which TMA or a tensor core reads what a thread stored, with no proxy fence between.
	MissingProxyFence Fault = "missing proxy fence"
	// Race is two accesses to one byte, one of them a write, that the memory model does not order.
	Race Fault = "race"
	// GlobalRace is the kind of Race that is in global memory.
	GlobalRace Fault = "global race"
	// Undefined is a value that nothing wrote, where it reaches global memory, an address or a branch.
	Undefined Fault = "undefined value"
	// DivergentBarrier is threads that meet at an aligned barrier from different instructions.
	DivergentBarrier Fault = "divergent barrier"
	// DivergentBranch is a bra.uni that only some of the lanes at it take.
	DivergentBranch Fault = "divergent branch"
	// NaN and Infinity are where Config.StopAtNaN and Config.StopAtInfinity stop.
	NaN      Fault = "NaN"
	Infinity Fault = "infinity"
	// InvalidDescriptor is a bad shared-memory descriptor, instruction descriptor or tensor map.
	InvalidDescriptor Fault = "invalid descriptor"
	// Leak is tensor memory that is still allocated when its block exits.
	Leak Fault = "tensor memory not freed"
	// Deadlock is a state in which every thread that is left waits for ever.
	Deadlock Fault = "deadlock"
	// Trap is a trap instruction or a failed assertion.
	Trap Fault = "trap"
	// Illegal is any other use of an instruction whose result the manual leaves undefined.
	Illegal Fault = "illegal operation"
)

// Error returns the fault's name.
func (f Fault) Error() string { return string(f) }

// A Site is an instruction, and a thread that executed it.
type Site struct {
	Line          int    // in the PTX text, from 1
	Instruction   string // with its modifiers
	Source        Source
	Block, Thread [3]int // %ctaid and %tid
}

// String returns a text such as "line 12 (ld.shared.f32) from gemm.go:41, block (0,0,0), thread (32,0,0)".
func (s Site) String() string {
	return fmt.Sprintf("%s, block (%d,%d,%d), thread (%d,%d,%d)", lineText(s.Line, s.Instruction, s.Source),
		s.Block[0], s.Block[1], s.Block[2], s.Thread[0], s.Thread[1], s.Thread[2])
}

// A Report is the error of a launch that the simulator stopped because the kernel is wrong.
type Report struct {
	Fault Fault
	// Kind is Fault, or a narrower kind of it, such as GlobalRace. errors.Is matches both.
	Kind Fault
	// Seed is the Config.Seed that repeats the launch.
	Seed uint64
	Site
	Detail string
	// Other is the earlier access of a Race, the work that a MissingWait did not wait for, or the first read of an Undefined value. It may be nil.
	Other *Site
}

var otherSides = map[Fault]string{Undefined: "it was first read at"}

// Error returns the fault, where it happened, and the detail.
func (r *Report) Error() string {
	text := fmt.Sprintf("%s at %v: %s", r.Fault, r.Site, r.Detail)
	if r.Other != nil {
		text += fmt.Sprintf("\n\t%s %v", cmp.Or(otherSides[r.Fault], "the other side is"), r.Other)
	}
	if r.Seed != 0 {
		text += fmt.Sprintf("\n\tthe seed is %d", r.Seed)
	}
	return text
}

// Unwrap returns the fault.
func (r *Report) Unwrap() error { return r.Fault }

// Is reports whether target is the report's Kind.
func (r *Report) Is(target error) bool { return target == error(r.Kind) }

func coordinates(index int, extent device.Dim3) [3]int {
	return [3]int{index % extent.X, index / extent.X % extent.Y, index / extent.X / extent.Y}
}

func (w *warp) site(pc int32, lane int) Site {
	o := &w.code[pc]
	return Site{int(o.line), o.mnemonic, o.source(), w.block.id, coordinates(w.index*warpSize+lane, w.launch.block)}
}

func (w *warp) report(lane int, fault Fault, format string, args ...any) *Report {
	return &Report{Fault: fault, Site: w.site(w.at, lane), Detail: fmt.Sprintf(format, args...)}
}

// fail stops the launch with a report on the current instruction. It unwinds to cluster.run.
func (w *warp) fail(lane int, fault Fault, format string, args ...any) {
	panic(w.report(lane, fault, format, args...))
}

// deadlock lists who waits for what, giving one line to neighbouring warps that wait alike.
func (c *cluster) deadlock() *Report {
	type waiter struct {
		site        Site
		what        string
		first, last int
	}
	var waiters []waiter
	for _, w := range c.warps {
		for _, p := range w.paths {
			pc, what := w.waitsFor(p)
			base := w.index * warpSize
			next := waiter{w.site(pc, p.lanes.first()), what, base + p.lanes.first(), base + bits.Len32(uint32(p.lanes)) - 1}
			if n := len(waiters) - 1; n >= 0 && waiters[n].what == what &&
				waiters[n].site.Line == next.site.Line && waiters[n].site.Block == next.site.Block {
				waiters[n].last = max(waiters[n].last, next.last)
			} else {
				waiters = append(waiters, next)
			}
		}
	}
	var detail strings.Builder
	detail.WriteString("no thread can go on")
	for _, w := range waiters {
		b := w.site.Block
		fmt.Fprintf(&detail, "\n\tblock (%d,%d,%d), threads %d to %d, %s: waiting for %s",
			b[0], b[1], b[2], w.first, w.last, lineText(w.site.Line, w.site.Instruction, w.site.Source), w.what)
	}
	return &Report{Fault: Deadlock, Site: waiters[0].site, Detail: detail.String()}
}
