// Package schedule is a pass that reorders the instructions within each basic block of a PTX function, built or parsed.
// All that it knows of an instruction comes from [ptx.Function.Uses] and [ptx.Inst.Effects].
package schedule

import (
	"errors"
	"fmt"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

func init() { ptx.HelperPackage() }

// Strategy is what [Function] aims for.
type Strategy uint8

// The strategies.
const (
	// MostParallelism starts slow instructions early, and fills their latency with independent work.
	MostParallelism Strategy = iota
	// LeastPressure computes each value just before its use, so that few registers are live at once.
	LeastPressure
)

// Change is a figure before and after scheduling.
type Change struct{ Before, After int }

// Report says what scheduling did. Its figures are estimates from the PTX, not measurements.
type Report struct {
	// Moved is the fewest instructions that must be taken out and put back to get the new order.
	Moved int
	// CriticalPath is the cycles for one pass over every basic block, with instructions issued in order,
	// one a cycle, each once its operands are ready.
	CriticalPath Change
	// PeakLive is the most 32-bit registers live at once. Predicates do not count.
	PeakLive Change
}

// String returns the report as one line.
func (r Report) String() string {
	return fmt.Sprintf("moved %d instructions; critical path %d -> %d cycles; peak live registers %d -> %d",
		r.Moved, r.CriticalPath.Before, r.CriticalPath.After, r.PeakLive.Before, r.PeakLive.After)
}

// cost is what an order of instructions costs.
type cost struct {
	cycles    int // on a machine that issues in order
	registers int // 32-bit registers live at once
}

// Function reorders a function's body in place. A block keeps its order unless the new one is better for the strategy.
//
// It keeps every dependence through registers and memory, and moves no access, nor any use of an asynchronous instruction's
// registers, across a barrier, a fence, or the start or end of asynchronous work. Nothing crosses a call, a brace or a directive,
// .loc included. An unknown strategy is an error of the module, and a module with an error is left alone.
func Function(f *ptx.Function, strategy Strategy) (r Report) {
	if strategy > LeastPressure {
		f.Module().Fail(errors.New("the strategy must be MostParallelism or LeastPressure"))
	}
	if f.Module().Err() != nil {
		return r
	}
	basic := f.Blocks()
	blocks := split(f, basic)
	use := survey(f, basic, blocks)
	g := newGraph(f, use)
	var scratch []ptx.Inst
	for number, b := range blocks {
		g.build(f.Body[b.start:b.end])
		order := g.order(strategy)
		before, after := g.cost(g.original()), g.cost(order)
		if strategy == MostParallelism && after.cycles < before.cycles || strategy == LeastPressure && after.registers < before.registers {
			r.Moved += displaced(order)
			scratch = scratch[:0]
			for _, n := range order {
				scratch = append(scratch, n.statements...)
			}
			copy(f.Body[b.start:], scratch)
		} else {
			after = before
		}
		outlasting := use.outlasting[number]
		r.CriticalPath = Change{r.CriticalPath.Before + before.cycles, r.CriticalPath.After + after.cycles}
		r.PeakLive = Change{max(r.PeakLive.Before, before.registers+outlasting), max(r.PeakLive.After, after.registers+outlasting)}
	}
	return r
}
