package tune

import (
	"context"
	"fmt"
	"time"

	"github.com/gpuisa/gpuisa/device"
)

// A Rate is how fast a kernel ran.
type Rate struct {
	// Time is that of one run.
	Time time.Duration
	// Work is what one run does, in Unit: FLOP, OP for integers, or B for bytes read plus bytes written.
	Work float64
	Unit string
}

// PerSecond returns the work done in a second.
func (r Rate) PerSecond() float64 { return r.Work / max(r.Time, 1).Seconds() }

// String returns a text such as "763.2 TFLOP/s (180.08µs a run)".
func (r Rate) String() string {
	return fmt.Sprintf("%s (%v a run)", FormatRate(r.PerSecond(), r.Unit), r.Time)
}

// FormatRate returns a text such as "763.2 TFLOP/s", for so many units a second.
func FormatRate(rate float64, unit string) string {
	prefixes := []string{"", "k", "M", "G", "T"}
	for rate >= 1000 && len(prefixes) > 1 {
		rate, prefixes = rate/1000, prefixes[1:]
	}
	return fmt.Sprintf("%.4g %s%s/s", rate, prefixes[0], unit)
}

// Measure returns the time of one run as Time takes it, so that a peer can be timed the same way:
// after a warm-up, the median of five batches of about 20 ms. A run of over a second is taken only
// once. mean runs the work a number of times, and returns the mean time of one.
func Measure(mean func(runs int) (time.Duration, error)) (time.Duration, error) {
	const batch = 20 * time.Millisecond
	once, err := mean(1)
	if err != nil || once > longestRun {
		return once, err
	}
	// The first run may have loaded code, so a second one sizes the batches.
	if once, err = mean(1); err != nil {
		return 0, err
	}
	times := make([]time.Duration, 5)
	for i := range times {
		if times[i], err = mean(int(min(1+batch/max(once, 1), mostRuns))); err != nil {
			return 0, err
		}
	}
	return median(times), nil
}

// Time returns the time of the work that enqueue gives a stream, by the device's own clock. The work is replayed
// from a graph, so the host's share of a launch does not count. enqueue is told the number of each run.
// To compare two kernels, use a [Method].
func Time(ctx context.Context, d device.Device, enqueue func(s device.Stream, run int) error) (time.Duration, error) {
	return Measure(func(runs int) (time.Duration, error) { return timeRuns(ctx, d, runs, enqueue) })
}
