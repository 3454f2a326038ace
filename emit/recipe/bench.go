package recipe

import (
	"context"
	"fmt"
	"slices"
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
	rate, prefixes := r.PerSecond(), []string{"", "k", "M", "G", "T"}
	for rate >= 1000 && len(prefixes) > 1 {
		rate, prefixes = rate/1000, prefixes[1:]
	}
	return fmt.Sprintf("%.4g %s%s/s (%v a run)", rate, prefixes[0], r.Unit, r.Time)
}

// Measure returns the time of one run as Bench takes it, so that a peer can be timed the same way:
// after a warm-up, the median of five batches of about 20 ms. A run of over a second is taken only
// once. mean runs the work a number of times, and returns the mean time of one.
func Measure(mean func(runs int) (time.Duration, error)) (time.Duration, error) {
	const batch, mostRuns = 20 * time.Millisecond, 1000
	once, err := mean(1)
	if err != nil || once > time.Second {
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
	slices.Sort(times)
	return times[len(times)/2], nil
}

func measureLaunch(ctx context.Context, d device.Device, kernel device.Kernel, launch device.Launch) (elapsed time.Duration, err error) {
	program, err := d.Load(kernel)
	if err != nil {
		return 0, err
	}
	defer release(ctx, &err, program.Close)
	return Measure(func(runs int) (time.Duration, error) { return program.Time(ctx, launch, runs) })
}

// Bench times the kernel on random data, with no C. Padding takes time but does not count as work.
// extra is the arguments of its epilogue.
func (g *GEMM) Bench(ctx context.Context, d device.Device, size Size, extra ...device.Arg) (rate Rate, err error) {
	o, err := g.RandomOperands(size, 0)
	if err != nil {
		return Rate{}, err
	}
	o.Extra = extra
	p, err := g.Upload(d, o)
	if err != nil {
		return Rate{}, err
	}
	defer release(ctx, &err, p.Free)
	rate, err = g.Time(ctx, d, p)
	rate.Work = size.Operations()
	return rate, err
}

// Time times the kernel on a problem that is already on the device, as a sweep over configs wants.
func (g *GEMM) Time(ctx context.Context, d device.Device, p Problem) (Rate, error) {
	launch, err := g.Launch(p, d.Info())
	if err != nil {
		return Rate{}, err
	}
	rate := Rate{Work: p.Operations(), Unit: "FLOP"}
	if g.In.IsInteger() {
		rate.Unit = "OP"
	}
	rate.Time, err = measureLaunch(ctx, d, g.Kernel, launch)
	return rate, err
}

// Bench times a copy of count random elements.
func (c *Copy) Bench(ctx context.Context, d device.Device, count int) (rate Rate, err error) {
	_, src, err := c.randomSource(d, count)
	if err != nil {
		return Rate{}, err
	}
	defer release(ctx, &err, src.Free)
	dst, err := d.Alloc(src.Size)
	if err != nil {
		return Rate{}, err
	}
	defer release(ctx, &err, dst.Free)
	launch, err := c.Launch(dst, src, count, d.Info())
	if err != nil {
		return Rate{}, err
	}
	rate = Rate{Work: 2 * float64(src.Size), Unit: "B"}
	rate.Time, err = measureLaunch(ctx, d, c.Kernel, launch)
	return rate, err
}
