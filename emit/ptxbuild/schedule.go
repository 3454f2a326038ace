package ptxbuild

import "github.com/gpuisa/gpuisa/isa/ptx/schedule"

type (
	// Strategy is what [Function.Schedule] aims for.
	Strategy = schedule.Strategy
	// ScheduleReport says what scheduling did.
	ScheduleReport = schedule.Report
	// Change is a figure before and after scheduling.
	Change = schedule.Change
)

// The strategies.
const (
	MostParallelism = schedule.MostParallelism
	LeastPressure   = schedule.LeastPressure
)

// Schedule reorders the instructions within each basic block of the function so far, by [schedule.Function].
// Few kernels need it, since ptxas schedules again.
func (f *Function) Schedule(strategy Strategy) ScheduleReport {
	return schedule.Function(f.s.Function(), strategy)
}
