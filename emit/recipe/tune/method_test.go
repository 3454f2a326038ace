package tune

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/check"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/tensor"
)

// A model is a GPU whose jobs take a given time. After 30 ms without a rest, it is hot.
type model struct {
	device.Device
	clock, busy time.Duration
	last        time.Time
	ran         []job
	graphs      int
	broken      bool
}

type job struct {
	name      string
	run       int
	cool, hot time.Duration
}

type modelStream struct {
	device.Stream
	*model
	graph *modelGraph // in a capture
}

type modelGraph struct {
	*model
	jobs []job
}

type modelEvent struct {
	device.Event
	at time.Duration
}

func (m *model) NewStream() device.Stream { return modelStream{model: m} }

func (m *model) Capture(record func(device.Stream)) (device.Graph, error) {
	g := &modelGraph{model: m}
	m.graphs++
	record(modelStream{model: m, graph: g})
	return g, nil
}

func (m *model) Alloc(size int) (device.Buffer, error) {
	if m.broken {
		return device.Null, errors.New("illegal address")
	}
	return sim.Config{}.Open().Alloc(size)
}

func (g *modelGraph) Close() error               { g.graphs--; return nil }
func (s modelStream) Close() error               { return nil }
func (s modelStream) Sync(context.Context) error { return nil }
func (s modelStream) Record() device.Event       { return modelEvent{at: s.clock} }

func (s modelStream) Alloc(size int) (device.Buffer, error) { return s.model.Alloc(size) }

func (s modelStream) Replay(g device.Graph) {
	if time.Since(s.last) > 0 {
		s.busy, s.last = 0, time.Now()
	}
	for _, j := range g.(*modelGraph).jobs {
		took := j.cool
		if s.busy > 30*time.Millisecond {
			took = j.hot
		}
		s.clock, s.busy, s.ran = s.clock+took, s.busy+took, append(s.ran, j)
	}
}

func (e modelEvent) Since(_ context.Context, start device.Event) (time.Duration, error) {
	return e.at - start.(modelEvent).at, nil
}

func side(name string, cool, hot time.Duration) Side {
	return Side{Name: name, Enqueue: func(s device.Stream, run int) error {
		if g := s.(modelStream).graph; g != nil {
			g.jobs = append(g.jobs, job{name, run, cool, hot})
		}
		return nil
	}}
}

const µs = time.Microsecond

func TestBurstsFindTheDeviceRestedAndSustainedRunsDoNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gpu, sides := new(model), []Side{side("hungry", 100*µs, 150*µs), side("frugal", 110*µs, 120*µs)}
		for m, want := range map[Method][]time.Duration{Bursts: {100 * µs, 110 * µs}, Sustained: {150 * µs, 120 * µs}} {
			if got, err := m.Time(t.Context(), gpu, sides...); err != nil || !slices.Equal(got, want) || gpu.graphs != 0 {
				t.Errorf("%+v: got %v and %v, want %v; %d graphs are open", m, got, err, want, gpu.graphs)
			}
		}
	})
}

func TestEverySideFollowsEveryOther(t *testing.T) {
	gpu := new(model)
	_, err := Method{Rounds: 200}.Time(t.Context(), gpu, side("a", 900*µs, 900*µs), side("b", 900*µs, 900*µs), side("c", 900*µs, 900*µs))
	testfiles.Must(t, err)
	pairs := map[string]bool{}
	for i, j := range gpu.ran[1:] {
		pairs[gpu.ran[i].name+j.name] = true
	}
	if len(pairs) != 9 {
		t.Errorf("the turns had only these neighbours: %v", pairs)
	}
}

func TestAGraphHasWholeCycles(t *testing.T) {
	for _, c := range []struct {
		run         time.Duration
		cycle, want int
	}{
		{5 * µs, 0, 400}, {5 * µs, 75, 375}, {400 * µs, 7, 7}, {0, 256, 768},
		// Slow work does not wait for memory.
		{3 * time.Millisecond, 256, 3}, {300 * time.Millisecond, 256, 1},
	} {
		gpu, s := new(model), side("a", c.run, c.run)
		s.Cycle = c.cycle
		got, err := Quick.Time(t.Context(), gpu, s)
		if runs := gpu.ran[len(gpu.ran)-1].run + 1; err != nil || got[0] != c.run || runs != c.want {
			t.Errorf("%+v: got %v and %v from a graph of %d", c, got, err, runs)
		}
	}
	gpu := new(model)
	if got, err := Sustained.Time(t.Context(), gpu, side("a", time.Minute, time.Minute)); err != nil || got[0] != time.Minute || len(gpu.ran) != 2 {
		t.Errorf("got %v and %v from %d runs of a minute, want one to warm up and one more", got, err, len(gpu.ran))
	}
}

func TestARefusalNamesItsSide(t *testing.T) {
	gpu, late := new(model), side("late", µs, µs)
	enqueue := late.Enqueue
	late.Enqueue = func(s device.Stream, run int) error {
		if run == 7 {
			return device.ErrUnsupported
		}
		return enqueue(s, run)
	}
	_, err := Quick.Time(t.Context(), gpu, side("fine", µs, µs), late)
	if !errors.Is(err, device.ErrUnsupported) || !strings.HasPrefix(err.Error(), "late: ") || gpu.graphs != 0 {
		t.Errorf("got %v, with %d graphs open", err, gpu.graphs)
	}
}

func TestPick(t *testing.T) {
	type entry struct {
		cool, hot time.Duration
		flaw      string
	}
	for name, c := range map[string]struct {
		entries           []entry
		winner            int
		verified, failure string
	}{
		"the fastest":             {[]entry{{100, 100, ""}, {95, 95, ""}, {90, 90, ""}}, 2, "210", ""},
		"a gain within the noise": {[]entry{{100, 100, ""}, {99, 99, ""}}, 0, "10", ""},
		"fast only while cool":    {[]entry{{100, 100, ""}, {80, 110, ""}, {86, 99, ""}}, 2, "", ""},
		"fast and wrong":          {[]entry{{100, 100, ""}, {10, 10, "wrong"}, {90, 90, ""}}, 2, "120", ""},
		"a wrong default":         {[]entry{{100, 100, "wrong"}, {300, 300, ""}}, 1, "01", ""},
		"one that does not load":  {[]entry{{100, 100, "refused"}, {10, 10, "refused"}, {300, 300, ""}}, 2, "2", ""},
		"only three finalists":    {[]entry{{900, 900, ""}, {94, 94, ""}, {93, 93, ""}, {92, 92, ""}, {91, 91, ""}}, 4, "4320", ""},
		"far behind":              {[]entry{{100, 100, ""}, {200, 200, ""}}, 0, "0", ""},
		"all wrong":               {[]entry{{100, 100, "wrong"}, {90, 90, "wrong"}}, 0, "10", "no candidate that runs and is right; 0: wrong result"},
		"none":                    {nil, 0, "", "no candidate"},
		"a fault":                 {[]entry{{100, 100, ""}, {90, 90, "fault"}}, 0, "1", "1 left the device unusable"},
		"an interrupt":            {[]entry{{100, 100, ""}, {90, 90, "interrupt"}}, 0, "1", "context canceled"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, interrupt := context.WithCancel(t.Context())
				defer interrupt()
				gpu, verified := new(model), ""
				var candidates []Candidate
				for i, e := range c.entries {
					next := Candidate{side(fmt.Sprint(i), e.cool*µs, e.hot*µs), func(context.Context) error {
						verified += fmt.Sprint(i)
						if gpu.broken = e.flaw == "fault"; e.flaw == "interrupt" {
							interrupt()
						} else if e.flaw != "" {
							return check.ErrWrong
						}
						return nil
					}}
					if e.flaw == "refused" {
						next.Enqueue = func(device.Stream, int) error { return device.ErrUnsupported }
					}
					candidates = append(candidates, next)
				}
				winner, standings, err := Pick(ctx, gpu, candidates)
				if winner != c.winner || c.verified != "" && verified != c.verified || (err == nil) != (c.failure == "") || !strings.Contains(fmt.Sprint(err), c.failure) {
					t.Errorf("got %d and %v after verifying %s: %+v", winner, err, verified, standings)
				}
				for i, s := range standings {
					if (s.Err != nil) != (c.entries[i].flaw != "") {
						t.Errorf("candidate %d has the error %v", i, s.Err)
					}
				}
			})
		})
	}
}

func TestRotation(t *testing.T) {
	gpu := sim.Config{}.Open()
	small, err := tensor.Upload(gpu, tensor.Dense(dtype.U8, 2, 3).Over([]byte("abcdef")))
	testfiles.Must(t, err)
	r, err := Rotate(t.Context(), gpu, tensor.View{}, small.Transposed())
	testfiles.Must(t, err)
	last := r.At(2*r.Len() - 1)
	got, err := last[1].Download()
	if err != nil || string(got.Data) != "adbecf" || last[0].IsSet() || last[1].Overlaps(small) || r.Len() != 256 {
		t.Errorf("the last of %d sets is %v, with %q and %v", r.Len(), last, got.Data, err)
	}
	testfiles.Must(t, errors.Join(r.Free(), small.Free()))
	if _, err := last[1].Download(); !errors.Is(err, device.ErrClosed) {
		t.Errorf("a copy outlived Free: %v", err)
	}
	large := tensor.Dense(dtype.U8, coldBytes).On(device.Buffer{Memory: small.Buffer.Memory, Size: coldBytes})
	if r, err := Rotate(t.Context(), gpu, large); err != nil || r.Len() != 1 {
		t.Errorf("a tensor that is cold by itself got %v and %v", r, err)
	}
}
