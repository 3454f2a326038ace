package tune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/emit/recipe/check"
)

// A Candidate is a side in a contest.
type Candidate struct {
	Side
	// Verify returns an error unless the side gives the right numbers. It is called only for those that may win.
	Verify func(ctx context.Context) error
}

// A Standing is how a candidate did.
type Standing struct {
	Name string
	// Time is that of one run. For a finalist it is the geometric mean of its times in bursts and sustained.
	Time     time.Duration
	Finalist bool
	// Err says why the candidate is out: it did not run, or gave wrong numbers.
	Err error
}

const (
	// finalists is the most candidates that meet the default in the final.
	finalists = 3
	// One that is this much slower than the best in the heats cannot win.
	farBehind = 1.15
	// A gain must be this large, so that noise does not pick the winner.
	leastGain = 1.02
)

// Pick returns the index of the fastest candidate that gives the right numbers, and how each did. The first is the default,
// and wins unless another is 2% faster. All are timed by [Quick]; the default and the three best are then verified,
// and timed in [Bursts] and [Sustained]. It is an error if none is right, or if one leaves the device unusable.
func Pick(ctx context.Context, d device.Device, candidates []Candidate) (winner int, _ []Standing, _ error) {
	c := contest{d, candidates, make([]Standing, len(candidates))}
	running, err := c.heats(ctx)
	if err == nil {
		running, err = c.verified(ctx, running)
	}
	if err == nil && len(running) > 1 {
		err = c.final(ctx, running)
	}
	if err != nil {
		return 0, nil, err
	}
	if len(running) == 0 {
		err = errors.New("there is no candidate that runs and is right")
		if len(candidates) > 0 {
			err = fmt.Errorf("%w; %s: %w", err, candidates[0].Name, c.standings[0].Err)
		}
		return 0, c.standings, err
	}
	winner = slices.MinFunc(running, c.byTime)
	if slices.Contains(running, 0) && float64(c.standings[0].Time) <= leastGain*float64(c.standings[winner].Time) {
		winner = 0
	}
	return winner, c.standings, nil
}

// A contest's methods take and return indices of candidates.
type contest struct {
	device     device.Device
	candidates []Candidate
	standings  []Standing
}

func (c contest) byTime(i, j int) int { return cmp.Compare(c.standings[i].Time, c.standings[j].Time) }

func (c contest) sides(indices []int) (sides []Side) {
	for _, i := range indices {
		sides = append(sides, c.candidates[i].Side)
	}
	return sides
}

// judge puts a candidate out if it has an error. Its own error says that the contest cannot go on.
func (c contest) judge(ctx context.Context, i int, err error) error {
	if c.standings[i].Err = err; err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	// After a kernel's fault CUDA fails everything, and the others would get the blame.
	probe, broken := device.Upload(c.device, []byte{0})
	if cmp.Or(broken, probe.Free()) != nil {
		return fmt.Errorf("%s left the device unusable: %w", c.candidates[i].Name, err)
	}
	return nil
}

// heats returns those that run, fastest first.
func (c contest) heats(ctx context.Context) (running []int, _ error) {
	for i, candidate := range c.candidates {
		c.standings[i].Name = candidate.Name
		err := check.Once(ctx, c.device, func(s device.Stream) error { return candidate.Enqueue(s, 0) })
		if stop := c.judge(ctx, i, err); stop != nil {
			return nil, stop
		} else if err == nil {
			running = append(running, i)
		}
	}
	times, err := Quick.Time(ctx, c.device, c.sides(running)...)
	for at, t := range times {
		c.standings[running[at]].Time = t
	}
	slices.SortStableFunc(running, c.byTime)
	return running, err
}

// verified returns the finalists. A fast one that is wrong leaves its place to the next.
func (c contest) verified(ctx context.Context, fastestFirst []int) (right []int, _ error) {
	challengers := 0
	for _, i := range fastestFirst {
		behind := len(right) > 0 && float64(c.standings[i].Time) > farBehind*float64(c.standings[right[0]].Time)
		if i != 0 && (behind || challengers == finalists) {
			continue
		}
		err := c.candidates[i].Verify(ctx)
		if stop := c.judge(ctx, i, err); stop != nil {
			return nil, stop
		} else if err == nil {
			right, c.standings[i].Finalist = append(right, i), true
			challengers += min(i, 1)
		}
	}
	return right, nil
}

func (c contest) final(ctx context.Context, indices []int) error {
	bursts, err := Bursts.Time(ctx, c.device, c.sides(indices)...)
	if err != nil {
		return err
	}
	sustained, err := Sustained.Time(ctx, c.device, c.sides(indices)...)
	for at, t := range sustained {
		c.standings[indices[at]].Time = time.Duration(math.Round(math.Sqrt(float64(t) * float64(bursts[at]))))
	}
	return err
}
