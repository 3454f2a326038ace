package tune

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/gpuisa/gpuisa/device"
)

// A Side is one way to do a job.
type Side struct {
	Name string
	// Enqueue queues the job once, in a capture. It is told the number of the run, to choose its operands by.
	Enqueue func(s device.Stream, run int) error
	// Cycle is the number of runs after which the same operands come again, as a [Rotation]'s Len. A 0 stands for 1.
	Cycle int
}

// A Method is a way to time sides against one another. Each side is captured in a graph, so the host's share of a launch
// does not count. A GPU's clock drifts, so in each round every side takes a turn, in a new random order, and the median counts.
type Method struct {
	// Rounds is the number of turns that each side gets, at least 1.
	Rounds int
	// Pause is how long the device rests before each turn.
	Pause time.Duration
	// Span is how long a turn runs before its clock starts, and again after. It is at least one replay, of about 2 ms.
	Span time.Duration
}

// The methods. A GPU at its power limit may rank two long kernels one way in bursts, and the other way when sustained.
var (
	// Quick takes a few replays of each side, and finds those that are far behind.
	Quick = Method{Rounds: 3}
	// Bursts times a GPU that has rested, and is at its highest clock.
	Bursts = Method{Rounds: 5, Pause: 60 * time.Millisecond}
	// Sustained runs each side until its own draw of power sets the clock.
	Sustained = Method{Rounds: 4, Span: 60 * time.Millisecond}
)

const (
	// A graph of replayTime hides the cost of its own launch, and keeps the device busy while the host queues the next.
	replayTime = 2 * time.Millisecond
	// A cycle that takes longer than this is not waiting for memory, so a graph need not hold all of it.
	longestCycle = 10 * time.Millisecond
	// A run that takes longer than this is timed only once.
	longestRun = time.Second
	// The clock of a device may give a run no time at all.
	mostRuns, mostReplays = 1000, 100
)

// Time returns the time of one run of each side, by the device's own clock.
func (m Method) Time(ctx context.Context, d device.Device, sides ...Side) (_ []time.Duration, err error) {
	stream, lanes := d.NewStream(), make([]lane, len(sides))
	defer func() {
		for _, l := range lanes {
			if l.graph != nil {
				err = cmp.Or(err, l.graph.Close())
			}
		}
		err = cmp.Or(err, stream.Close())
	}()
	for i, side := range sides {
		if err := lanes[i].prepare(ctx, d, side); err != nil {
			return nil, fmt.Errorf("%s: %w", side.Name, err)
		}
	}
	for range max(m.Rounds, 1) {
		for _, i := range rand.Perm(len(lanes)) {
			if err := lanes[i].turn(ctx, stream, m); err != nil {
				return nil, fmt.Errorf("%s: %w", sides[i].Name, err)
			}
		}
	}
	times := make([]time.Duration, len(lanes))
	for i, l := range lanes {
		times[i] = median(l.times)
	}
	return times, nil
}

// A lane is a side's graph, and the times of its turns.
type lane struct {
	graph device.Graph // nil for a side that is timed only once
	runs  int
	// latest is the best guess at the time of a run.
	latest time.Duration
	times  []time.Duration
}

func (l *lane) prepare(ctx context.Context, d device.Device, side Side) (err error) {
	if l.latest, err = timeRuns(ctx, d, 1, side.Enqueue); err != nil || l.latest > longestRun {
		l.times = append(l.times, l.latest)
		return err
	}
	// With whole cycles, the first run of a replay is as cold as the rest.
	cycle := min(max(side.Cycle, 1), fitting(longestCycle, l.latest, mostRuns))
	l.runs = cycle * fitting(replayTime, l.latest*time.Duration(cycle), mostRuns/cycle)
	l.graph, err = capture(d, l.runs, side.Enqueue)
	return err
}

func (l *lane) turn(ctx context.Context, s device.Stream, m Method) error {
	if l.graph == nil {
		return nil
	}
	select {
	case <-time.After(m.Pause):
	case <-ctx.Done():
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	replays := fitting(m.Span, l.latest*time.Duration(l.runs), mostReplays)
	replay := func() device.Event {
		for range replays {
			s.Replay(l.graph)
		}
		return s.Record()
	}
	start := replay()
	elapsed, err := replay().Since(ctx, start)
	l.latest = elapsed / time.Duration(replays*l.runs)
	l.times = append(l.times, l.latest)
	return err
}

// fitting returns how many steps come nearest to a span: at least 1, and at most so many.
func fitting(span, step time.Duration, most int) int {
	return int(max(min((span+step/2)/max(step, 1), time.Duration(most)), 1))
}

func capture(d device.Device, runs int, enqueue func(device.Stream, int) error) (device.Graph, error) {
	var failure error
	graph, err := d.Capture(func(s device.Stream) {
		for run := 0; run < runs && failure == nil; run++ {
			failure = enqueue(s, run)
		}
	})
	if failure != nil && err == nil {
		_ = graph.Close() // The failure says more.
	}
	if err = cmp.Or(failure, err); err != nil {
		return nil, err
	}
	return graph, nil
}

// timeRuns is device.TimeGraph for work that may be refused.
func timeRuns(ctx context.Context, d device.Device, runs int, enqueue func(device.Stream, int) error) (time.Duration, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	var failure error
	mean, err := device.TimeGraph(ctx, d, runs, func(s device.Stream, run int) { failure = cmp.Or(failure, enqueue(s, run)) })
	return mean, cmp.Or(failure, err)
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return (times[(len(times)-1)/2] + times[len(times)/2]) / 2
}
