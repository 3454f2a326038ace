package attention_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/emit/recipe/check"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool/drivers"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/tensor"
)

var headSizes = []int{64, 128, 256}

func drawProblem(t *rapid.T, family string, mostQueries, mostKeys int) problem {
	// rapid favours small numbers, and most edges lie between the large ones.
	upTo := func(most int, name string) int { return rapid.IntRange(0, 1<<20).Draw(t, name) * 37 % (most + 1) }
	s := recipe.AttentionSize{Batch: 1 + upTo(1, "batch"), KVHeads: 1 + upTo(1, "KV heads"), Queries: 1 + upTo(mostQueries-1, "queries"), Keys: 1 + upTo(mostKeys-1, "keys")}
	s.Heads = s.KVHeads * (1 + upTo(max(3-s.Batch*s.KVHeads, 0)+18/mostQueries, "share"))
	pageKeys := 0
	if family == "split" || family == "plain" {
		if pageKeys = rapid.SampledFrom([]int{0, 0, 16, 64}).Draw(t, "page"); pageKeys > 0 {
			s.Keys = (s.Keys/pageKeys + 1) * pageKeys
		}
	}
	p := newProblem(family, rapid.SampledFrom([]dtype.Type{dtype.BF16, dtype.F16}).Draw(t, "type"), s, rapid.SampledFrom(headSizes).Draw(t, "size"), 1)
	p.Causal, p.byToken, p.pageKeys = rapid.Bool().Draw(t, "causal"), rapid.Bool().Draw(t, "by token"), pageKeys
	// The larger scale makes scores outgrow their references.
	p.Scale = rapid.SampledFrom([]float64{0.125, 2}).Draw(t, "scale")
	if rapid.Bool().Draw(t, "windowed") {
		p.Window = 1 + upTo(s.Keys, "window")
	}
	lengths := func(extent int, name string) (all []int32) {
		if rapid.Bool().Draw(t, "has "+name) {
			for range s.Batch {
				all = append(all, int32(upTo(extent+2, name)-1))
			}
		}
		return all
	}
	p.KeyLengths, p.QueryLengths = lengths(s.Keys, "key lengths"), lengths(s.Queries, "query lengths")
	return p
}

// verifyRandomProblems takes as many as a default run has time for, and with GPUISA_WIDE twenty times that.
func verifyRandomProblems(t *testing.T, family string, queries, keys, trials int, open func(seed uint64) device.Device) {
	if os.Getenv("GPUISA_WIDE") != "" {
		trials *= 20
	} else if testing.Short() {
		trials = 2
	}
	problems := rapid.Custom(func(t *rapid.T) problem { return drawProblem(t, family, queries, keys) })
	for seed := range trials {
		problems.Example(seed).verify(t, open(uint64(seed)))
	}
}

func TestRandomProblems(t *testing.T) {
	for _, c := range []struct {
		family                string
		queries, keys, trials int
	}{{"wgmma", 270, 560, 14}, {"mma", 150, 200, 8}, {"split", 3, 700, 16}} {
		t.Run(c.family, func(t *testing.T) {
			t.Parallel()
			verifyRandomProblems(t, c.family, c.queries, c.keys, c.trials, func(seed uint64) device.Device { return fastOnly{simulator(seed % 3)} })
		})
	}
}

func TestPlainOnEveryDriver(t *testing.T) {
	drivers.Everywhere(t, func(t *testing.T, d device.Device) {
		verifyRandomProblems(t, "plain", 4, 150, 4, func(uint64) device.Device { return d })
		for _, name := range []string{"values near the greatest", "scores beyond f32", "a score that passes -inf on its way up"} {
			extreme("plain", name).verify(t, d)
		}
	})
}

// Past the streams that have counters of their own, a launch clears some in its workspace.
func TestManyStreams(t *testing.T) {
	d, p := sim.Config{Multiprocessors: 16}.Open(), newProblem("", dtype.BF16, recipe.AttentionSize{Batch: 1, Heads: 1, KVHeads: 1, Queries: 1, Keys: 256}, 64, 1)
	a := must(recipe.NewAttention(d, recipe.AttentionConfig{HeadSize: 64}))
	operands := recipe.AttentionProblem{Q: must(tensor.Upload(d, p.Q)), K: must(tensor.Upload(d, p.K)), V: must(tensor.Upload(d, p.V))}
	var graphs []device.Graph
	outs := must(tensor.Alloc(d, dtype.BF16, 300, 1, 1, 1, 64))
	for i := range outs.Extent(0) {
		operands.Out = outs.Index(0, i)
		graphs = append(graphs, must(d.Capture(func(s device.Stream) { testfiles.Must(t, a.Enqueue(s, operands)) })))
	}
	// The simulator reports two streams that use the same memory with nothing to order them.
	chosen, streams := []int{0, 1, 298, 299}, []device.Stream{}
	for _, i := range chosen {
		s := d.NewStream()
		s.Replay(graphs[i])
		s.Replay(graphs[i])
		streams = append(streams, s)
	}
	for j, i := range chosen {
		testfiles.Must(t, streams[j].Sync(t.Context()))
		must(p.Compare(t.Context(), must(outs.Index(0, i).Download()), tensor.Host{}))
	}
	testfiles.Must(t, a.Close())
	if err := a.Enqueue(streams[0], operands); !errors.Is(err, device.ErrClosed) {
		t.Errorf("after Close: got %v", err)
	}
}

// extremes change a problem whose operands are bf16, or f16 where the name says so.
var extremes = map[string]struct {
	q, k, v func(row, column int, random float32) float32
}{
	"values near the greatest":     {v: func(_, _ int, x float32) float32 { return 3e38 + 3e37*x }},
	"the greatest f16 values":      {v: func(int, int, float32) float32 { return 65504 }},
	"tiny values":                  {v: upTo(1e-30)},
	"scores of 1e10":               {q: upTo(1e5), k: upTo(1e5)},
	"f16 scores of 1e10":           {q: upTo(6e4), k: upTo(6e4)},
	"scores beyond f32":            {q: upTo(1e30), k: upTo(3e38)},
	"tiny queries and huge keys":   {q: upTo(1e-36), k: upTo(1e37)},
	"huge queries and tiny keys":   {q: upTo(1e37), k: upTo(1e-36)},
	"equal scores far below f32":   {q: func(int, int, float32) float32 { return 1e30 }, k: func(int, int, float32) float32 { return -1e30 }},
	"large values of greater keys": {k: func(row, _ int, x float32) float32 { return x * max(15-float32(row)/10, 1) }, v: upTo(1e33)},
	"a score that passes -inf on its way up": {q: func(int, int, float32) float32 { return 4 }, k: func(row, column int, x float32) float32 {
		if row != 5 {
			return x
		}
		return []float32{-1e38, 1e38, 1e38, 0}[column/16]
	}},
}

func extreme(family, name string) problem {
	typ, e := dtype.BF16, extremes[name]
	if strings.Contains(name, "f16") {
		typ = dtype.F16
	}
	p := newProblem(family, typ, recipe.AttentionSize{Batch: 1, Heads: 1, KVHeads: 1, Queries: 3, Keys: 260}, 64, 1)
	for i, f := range []func(int, int, float32) float32{e.q, e.k, e.v} {
		if h := []*tensor.Host{&p.Q, &p.K, &p.V}[i]; f != nil {
			*h = generate(typ, uint64(i), [4]int(h.Shape()), f)
		}
	}
	return p
}

func TestEveryFiniteInput(t *testing.T) {
	for _, family := range families {
		for name := range extremes {
			t.Run(family+"/"+name, func(t *testing.T) {
				t.Parallel()
				extreme(family, name).verify(t, simulator(0))
			})
		}
	}
}

// The rows that are redone lie in several tiles, warps and sequences, with pages where a family has them.
func TestOnlySomeRowsOverflow(t *testing.T) {
	for i, family := range families {
		for _, size := range headSizes {
			if testing.Short() && size != headSizes[i%3] {
				continue
			}
			s := recipe.AttentionSize{Batch: 2, Heads: 2, KVHeads: 1, Queries: 200, Keys: 32}
			if family == "split" || family == "plain" {
				s.Queries = 5
			}
			p := newProblem(family, dtype.BF16, s, size, 1)
			p.Q = generate(dtype.BF16, 1, [4]int(p.Q.Shape()), func(row, _ int, x float32) float32 {
				if row%47 == 3 {
					return 3e38 * x
				}
				return x
			})
			if p.KeyLengths, p.byToken = []int32{30, 19}, true; s.Queries == 5 {
				p.pageKeys = 16
			}
			p.verify(t, simulator(0))
		}
	}
}

func TestFastOnlyRefusesWhatIsRedone(t *testing.T) {
	if _, err := extreme("split", "scores beyond f32").run(t, fastOnly{simulator(0)}); err == nil || !strings.Contains(err.Error(), "trap") {
		t.Errorf("got %v, want a trap", err)
	}
}

func TestANaNStaysInItsRows(t *testing.T) {
	for _, family := range families {
		p := newProblem(family, dtype.BF16, recipe.AttentionSize{Batch: 1, Heads: 1, KVHeads: 1, Queries: 9, Keys: 9}, 64, 1)
		p.Causal, p.V = true, generate(dtype.BF16, 1, [4]int(p.V.Shape()), func(row, _ int, x float32) float32 {
			if row == 7 {
				return float32(math.NaN())
			}
			return x
		})
		if out := p.verify(t, simulator(0))[0]; math.IsNaN(out.At(0, 0, 6, 0)) || !math.IsNaN(out.At(0, 0, 7, 0)) {
			t.Errorf("%s: queries 6 and 7 have %v and %v", family, out.At(0, 0, 6, 0), out.At(0, 0, 7, 0))
		}
	}
}

func TestEveryOrderGivesTheSameBits(t *testing.T) {
	for family, s := range map[string]recipe.AttentionSize{
		"wgmma": {Batch: 1, Heads: 3, KVHeads: 1, Queries: 140, Keys: 140}, "split": {Batch: 1, Heads: 4, KVHeads: 1, Queries: 1, Keys: 2100},
	} {
		p := newProblem(family, dtype.BF16, s, 128, 1)
		p.Causal = true
		open := func(seed uint64) device.Device {
			return fastOnly{sim.Config{Seed: seed, Multiprocessors: map[string]int{"wgmma": 2, "split": 132}[family]}.Open()}
		}
		first, again := p.verify(t, open(0)), must(p.run(t, open(5)))
		if !bytes.Equal(first[0].Data, again[0].Data) || !bytes.Equal(first[1].Data, again[1].Data) {
			t.Errorf("%s: the results differ", family)
		}
	}
}

func TestOneGraphServesEveryStep(t *testing.T) {
	for _, target := range []ptx.Target{ptx.SM80, ptx.SM90a} {
		d, p := sim.Config{Multiprocessors: 16}.Open(), newProblem("", dtype.BF16, recipe.AttentionSize{Batch: 1, Heads: 9, KVHeads: 3, Queries: 1, Keys: 600}, 64, 1)
		a := must(recipe.NewAttention(d, recipe.AttentionConfig{Target: target, HeadSize: 64, Causal: true}))
		out, length := must(tensor.Alloc(d, dtype.BF16, 1, 9, 1, 64)), indexes(d, []int32{0}, 1)
		// A batch of one may lack its axis.
		operands := recipe.AttentionProblem{Q: must(tensor.Upload(d, p.Q.Index(0, 0))), K: must(tensor.Upload(d, p.K.Index(0, 0))), V: must(tensor.Upload(d, p.V)), Out: out, KeyLengths: length}
		step := must(d.Capture(func(s device.Stream) {
			// The second may start before the first has ended, and must then wait for it.
			testfiles.Must(t, errors.Join(a.Enqueue(s, operands), a.Enqueue(s, operands)))
		}))
		for _, keys := range []int32{1, 600, 0, 257} {
			testfiles.Must(t, check.Once(t.Context(), d, func(s device.Stream) error {
				s.FillWords(length.Buffer, uint32(keys))
				s.Replay(step)
				return nil
			}))
			p.KeyLengths = []int32{keys}
			if _, err := p.Compare(t.Context(), must(out.Download()), tensor.Host{}); err != nil {
				t.Errorf("%v, %d keys: %v", target, keys, err)
			}
		}
	}
}

// No other target has this kernel's tile.
func TestF16OnSM103(t *testing.T) {
	a := must(recipe.NewAttention(simulator(0), recipe.AttentionConfig{Target: ptx.SM103, Type: dtype.F16, Causal: true}))
	_, err := a.Verify(t.Context(), recipe.AttentionSize{Batch: 1, Heads: 2, KVHeads: 1, Queries: 150, Keys: 211})
	testfiles.Must(t, err)
}

func TestNoKeysNoQueriesAndASharedHistory(t *testing.T) {
	d := simulator(0)
	a := must(recipe.NewAttention(d, recipe.AttentionConfig{HeadSize: 64}))
	for _, s := range []recipe.AttentionSize{{Batch: 1, Heads: 2, KVHeads: 1, Queries: 40}, {Batch: 2, Heads: 1, KVHeads: 1, Queries: 1}, {Batch: 1, Heads: 1, KVHeads: 1, Keys: 4}, {}} {
		if _, err := a.Verify(t.Context(), s); err != nil {
			t.Errorf("%+v: %v", s, err)
		}
	}
	p := newProblem("", dtype.BF16, recipe.AttentionSize{Batch: 2, Heads: 1, KVHeads: 1, Queries: 20, Keys: 30}, 64, 1)
	k, v := p.K.Index(0, 0), p.V.Index(0, 0)
	p.K, p.V = k.Repeated(2), v.Repeated(2)
	got := must(check.Run(t.Context(), d, []tensor.Layout{p.Q.Layout}, func(s device.Stream, out []tensor.View) error {
		return a.Enqueue(s, recipe.AttentionProblem{Q: must(tensor.Upload(d, p.Q)), K: must(tensor.Upload(d, k)).Repeated(2), V: must(tensor.Upload(d, v)).Repeated(2), Out: out[0]})
	}))
	must(p.Compare(t.Context(), got[0], tensor.Host{}))
}

func TestTheReferenceRefusesNearMisses(t *testing.T) {
	p := newProblem("split", dtype.BF16, recipe.AttentionSize{Batch: 1, Heads: 4, KVHeads: 2, Queries: 2, Keys: 300}, 64, 1)
	p.Causal, p.Window = true, 100
	got := p.verify(t, simulator(0))
	for name, change := range map[string]func(*problem){
		"one more key": func(p *problem) { p.Window++ }, "no mask": func(p *problem) { p.Causal = false }, "2% more scale": func(p *problem) { p.Scale *= 1.02 },
	} {
		other := p
		change(&other)
		if _, err := other.Compare(t.Context(), got[0], got[1]); err == nil {
			t.Errorf("%s passes", name)
		}
	}
	p.Scale *= 1.02
	if _, err := p.Compare(t.Context(), got[0], tensor.Host{}); err == nil {
		t.Error("2% more scale passes without the log sums")
	}
}

func TestBadInputIsNamed(t *testing.T) {
	d := simulator(0)
	for want, c := range map[string]recipe.AttentionConfig{
		"no head size 96; choose 64, 128 or 256": {HeadSize: 96}, "no type f32; choose bf16 or f16": {Type: dtype.F32}, "the window is -1": {Window: -1},
		"the scale is -1": {Scale: -1}, "the scale is NaN": {Scale: float32(math.NaN())}, "no family flash; choose wgmma, mma": {Family: "flash"},
		"wgmma has no target sm_80": {Family: "wgmma", Target: ptx.SM80},
	} {
		if _, err := recipe.NewAttention(d, c); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	heads := func(shape ...int) tensor.View { return must(tensor.Alloc(d, dtype.BF16, shape...)) }
	words := func(t dtype.Type, shape ...int) tensor.View { return must(tensor.Alloc(d, t, shape...)) }
	a, s := must(recipe.NewAttention(d, recipe.AttentionConfig{HeadSize: 64, Family: "mma"})), d.NewStream()
	type operands = recipe.AttentionProblem
	for want, change := range map[string]func(*operands){
		"Q is 2x4x3x128 of bf16; it must be 2x4x3x64 of bf16": func(p *operands) { p.Q = heads(2, 4, 3, 128) },
		"V is 2x2x9x64 of bf16; it must be 2x2x8x64":          func(p *operands) { p.V = heads(2, 2, 9, 64) },
		"Out":                                   func(p *operands) { p.Out = tensor.View{} },
		"4 heads and 3 KV heads":                func(p *operands) { p.K, p.V = heads(2, 3, 8, 64), heads(2, 3, 8, 64) },
		"the other strides multiples of 16":     func(p *operands) { p.K = heads(2, 2, 8, 68).Columns(0, 64) },
		"K starts at offset 8":                  func(p *operands) { p.K = heads(2, 2, 8, 72).Columns(4, 68) },
		"Out overlaps Q":                        func(p *operands) { p.Out = p.Q },
		"lie in one place":                      func(p *operands) { p.Out = heads(4, 3, 64).Repeated(2) },
		"KeyLengths is 3 of i32; it must be 2":  func(p *operands) { p.KeyLengths = words(dtype.I32, 3) },
		"QueryLengths: ":                        func(p *operands) { p.QueryLengths = words(dtype.I32, 2).Columns(0, 5) },
		"last axis must be contiguous":          func(p *operands) { p.KeyLengths = words(dtype.I32, 2, 2).Index(1, 0) },
		"LogSums is 2x4x3 of bf16":              func(p *operands) { p.LogSums = heads(2, 4, 3) },
		"the keys must be a power of two from ": func(p *operands) { p.Pages = words(dtype.I32, 2, 1) },
		"mma reads no pages": func(p *operands) {
			p.K, p.V, p.Pages = heads(5, 2, 16, 64), heads(5, 2, 16, 64), words(dtype.I32, 2, 1)
		},
	} {
		p := operands{Q: heads(2, 4, 3, 64), K: heads(2, 2, 8, 64), V: heads(2, 2, 8, 64), Out: heads(2, 4, 3, 64)}
		change(&p)
		if err := a.Enqueue(s, p); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := a.Verify(t.Context(), recipe.AttentionSize{Batch: 64, Heads: 64, KVHeads: 64, Queries: 1, Keys: 1 << 20}); err == nil || !strings.Contains(err.Error(), "too large") {
		t.Errorf("got %v", err)
	}
}

func TestEachProblemGetsItsFamily(t *testing.T) {
	entries := recipe.Catalogue()
	e := entries[slices.IndexFunc(entries, func(e recipe.Entry) bool { return e.Name == "attention" })]
	for want, requests := range map[string][]recipe.Request{
		"wgmma": {{}, {Target: "sm_90a", Sizes: []int{1, 32, 8, 5, 99, 128}}},
		"mma":   {{Target: "sm_80"}, {Target: "sm_90"}, {Target: "sm_100a"}, {Target: "sm_120"}, {Device: device.Info{Driver: "cuda", Format: device.PTX, Target: "sm_990a"}}},
		"plain": {{Target: "sm_75"}, {Target: "vulkan"}, {Target: "opencl"}},
		"split": {{Target: "sm_90a", Sizes: []int{1, 32, 8, 4, 99, 128}}, {Target: "sm_80", Sizes: []int{1, 64, 1, 1, 99, 64}}},
	} {
		for _, r := range requests {
			if got := must(e.Candidates(r))[0].Config; !strings.HasPrefix(got, want+",") {
				t.Errorf("%s gets %s, want %s", fmt.Sprint(r.Target, r.Sizes), got, want)
			}
		}
	}
}
