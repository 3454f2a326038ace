package recipe

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/check"
	"github.com/gpuisa/gpuisa/emit/recipe/tune"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/tensor"
)

// Verify runs attention on random data and compares it with a float64 reference: once with whole sequences,
// and once with random lengths and the log sums, and for decoding with pages. The outputs are poisoned first, and
// have guard bytes around them.
func (a *Attention) Verify(ctx context.Context, s AttentionSize) (report Report, err error) {
	up := uploader{device: a.device}
	defer release(&err, up.free)
	reference, err := a.randomOperands(s)
	if err != nil {
		return Report{}, err
	}
	p := AttentionProblem{Q: up.view(reference.Q), K: up.view(reference.K), V: up.view(reference.V)}
	pass := func(name string, logSums ...tensor.Layout) (Report, error) {
		if up.err != nil {
			return Report{}, up.err
		}
		got, err := check.Run(ctx, a.device, append([]tensor.Layout{p.Q.Layout}, logSums...), func(s device.Stream, outputs []tensor.View) error {
			outputs = append(outputs, tensor.View{})
			p.Out, p.LogSums = outputs[0], outputs[1]
			return a.Enqueue(s, p)
		})
		if err != nil {
			return Report{}, err
		}
		found, err := reference.Compare(ctx, got[0], append(got, tensor.Host{})[1])
		if err != nil {
			return Report{}, fmt.Errorf("%s: %w", name, err)
		}
		return found, nil
	}
	if report, err = pass("with whole sequences"); err != nil {
		return Report{}, err
	}
	source := rand.New(rand.NewPCG(1, 0))
	lengths := func(extent int) (all []int32, _ tensor.View) {
		for range s.Batch {
			all = append(all, int32(extent-source.IntN(extent/2+1)))
		}
		return all, up.view(tensor.Dense(dtype.I32, s.Batch).Over(device.Bytes(all)))
	}
	reference.KeyLengths, p.KeyLengths = lengths(s.Keys)
	reference.QueryLengths, p.QueryLengths = lengths(s.Queries)
	if kindOf(s, false).decodes && s.Batch*s.KVHeads*s.Keys > 0 && slices.Contains([]string{"", "split", "plain"}, a.config.Family) {
		p.K, p.V, p.Pages = up.view(inPages(reference.K)), up.view(inPages(reference.V)), up.view(pageTable(s))
	}
	found, err := pass("with random lengths", tensor.Dense(dtype.F32, s.Batch, s.Heads, s.Queries))
	// Both passes compare the same elements.
	return report.And(Report{MaxError: found.MaxError, MaxValue: found.MaxValue}), err
}

// verifiedPage is the keys of a page. The pages lie in the reverse of their order.
const verifiedPage = 16

func pageTable(s AttentionSize) tensor.Host {
	each := intmath.CeilDiv(s.Keys, verifiedPage)
	table := make([]int32, s.Batch*each)
	for i := range table {
		table[i] = int32(len(table) - 1 - i)
	}
	return tensor.Dense(dtype.I32, s.Batch, each).Over(device.Bytes(table))
}

func inPages(cache tensor.Host) tensor.Host {
	keys := cache.Extent(2)
	each := intmath.CeilDiv(keys, verifiedPage)
	pages := tensor.Zeros(cache.Type(), cache.Extent(0)*each, cache.Extent(1), verifiedPage, cache.Extent(3))
	for i := range pages.Extent(0) {
		part := cache.Index(0, i/each).Rows(i%each*verifiedPage, min((i%each+1)*verifiedPage, keys))
		_ = pages.Index(0, pages.Extent(0)-1-i).Rows(0, part.Extent(1)).Set(part) // The shapes agree.
	}
	return pages
}

// Bench times attention on random data. Its work is the products with the keys that each query sees,
// or for decoding the bytes of K and V that are read. Those come from memory, as in a model: the runs take turns among copies.
func (a *Attention) Bench(ctx context.Context, s AttentionSize) (rate Rate, err error) {
	up := uploader{device: a.device}
	defer release(&err, up.free)
	o, err := a.randomOperands(s)
	if err != nil {
		return Rate{}, err
	}
	before, after := a.config.Reach()
	heads := float64(s.Batch * a.config.HeadSize)
	if kindOf(s, false).decodes {
		rate = Rate{Work: float64(a.config.Type.Bytes(2*s.KVHeads*min(s.Keys, before+s.Queries))) * heads, Unit: "B"}
	} else {
		for position := s.Keys - s.Queries; position < s.Keys; position++ {
			rate.Work += 4 * heads * float64(s.Heads) * float64(max(min(position+after+1, s.Keys)-max(position-before, 0), 0))
		}
		rate.Unit = "FLOP"
	}
	p := AttentionProblem{Q: up.view(o.Q), K: up.view(o.K), V: up.view(o.V), Out: up.view(o.Q)}
	if up.err != nil {
		return Rate{}, up.err
	}
	cache, err := tune.Rotate(ctx, a.device, p.K, p.V)
	if err != nil {
		return Rate{}, err
	}
	defer release(&err, cache.Free)
	rate.Time, err = tune.Time(ctx, a.device, func(s device.Stream, run int) error {
		p.K, p.V = cache.At(run)[0], cache.At(run)[1]
		return a.Enqueue(s, p)
	})
	return rate, err
}

// randomOperands returns operands whose scores have a standard deviation of about 3, so that a few keys have most of the weight.
func (a *Attention) randomOperands(s AttentionSize) (o check.Attention, err error) {
	c := a.config
	if err := s.Validate(); err != nil {
		return o, err
	}
	if float64(s.Batch)*float64(c.HeadSize)*float64(max(s.Heads*s.Queries, s.KVHeads*s.Keys)) > check.MaxElements {
		return o, fmt.Errorf("attention of %+v is too large for random data; each operand may have %d elements", s, check.MaxElements)
	}
	source := rand.NewPCG(0, 0)
	random := func(heads, rows int, limit float32) tensor.Host {
		m, failure := tensor.Generate(c.Type, s.Batch*heads*rows, c.HeadSize, 0, func(_ int, row []float32) {
			for i := range row {
				row[i] = float32(int32(source.Uint64())) * (limit / (1 << 31))
			}
		})
		err = errors.Join(err, failure)
		return m.Elements().Reshape(s.Batch, heads, rows, c.HeadSize)
	}
	o = check.Attention{Q: random(s.Heads, s.Queries, 3), K: random(s.KVHeads, s.Keys, 3), V: random(s.KVHeads, s.Keys, 1), Causal: c.Causal, Window: c.Window, Scale: float64(c.Scale)}
	return o, err
}
