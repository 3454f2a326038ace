package ptxbuild

import (
	"fmt"

	"github.com/gpuisa/gpuisa/emit/ptxbuild/internal/schedule"
)

// Strategy is what [Function.Schedule] aims for.
type Strategy uint8

// The strategies.
const (
	// MostParallelism starts slow instructions early, and fills their latency with independent work.
	MostParallelism = Strategy(schedule.Cycles)
	// LeastPressure computes each value just before its use, so that few registers are live at once.
	LeastPressure = Strategy(schedule.Registers)
)

// Change is a figure before and after scheduling.
type Change struct{ Before, After int }

// ScheduleReport says what scheduling did. Its figures are estimates from the PTX, not measurements.
type ScheduleReport struct {
	// Moved is the fewest instructions that must be taken out and put back to get the new order.
	Moved int
	// CriticalPath is the cycles for one pass over every basic block, with instructions issued in order,
	// one a cycle, each once its operands are ready.
	CriticalPath Change
	// PeakLive is the most 32-bit registers live at once. Predicates do not count.
	PeakLive Change
}

// String returns the report as one line.
func (r ScheduleReport) String() string {
	return fmt.Sprintf("moved %d instructions; critical path %d -> %d cycles; peak live registers %d -> %d",
		r.Moved, r.CriticalPath.Before, r.CriticalPath.After, r.PeakLive.Before, r.PeakLive.After)
}

// Schedule reorders the instructions within each basic block of the function so far. Few kernels need it, since ptxas
// schedules again. It keeps every dependence through registers and memory, and moves no access, nor any use of
// an asynchronous instruction's registers, across a barrier, a fence, or the start or end of asynchronous work.
func (f *Function) Schedule(strategy Strategy) ScheduleReport {
	if strategy > LeastPressure {
		f.fail("the strategy must be MostParallelism or LeastPressure")
	}
	if f.module.ptx.Err() != nil {
		return ScheduleReport{}
	}
	moved, before, after := schedule.Function(f.s.Function(), schedule.Goal(strategy))
	return ScheduleReport{moved, Change{before.Cycles, after.Cycles}, Change{before.Registers, after.Registers}}
}
