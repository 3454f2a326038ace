package check

import (
	"context"
	"math"
	"slices"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/tensor"
)

// Attention is the float64 reference for softmax(Scale·Q·Kᵀ)·V. Its fields mean what they do in a recipe's config and problem.
type Attention struct {
	// Q, K and V each have four axes, and no pages.
	Q, K, V tensor.Host
	// KeyLengths and QueryLengths may be nil.
	KeyLengths, QueryLengths []int32
	Causal                   bool
	Window                   int
	Scale                    float64
}

// An AttentionRow is one query's result, and how far from it tensor cores may end.
type AttentionRow struct {
	Out, Slack       []float64
	LogSum, LogSlack float64
}

// scoreError is the most that an f32 dot product is off by, over the sum of its terms' magnitudes.
const scoreError = 0x1p-19

func length(lengths []int32, sequence, extent int) int {
	if lengths == nil {
		return extent
	}
	return min(max(int(lengths[sequence]), 0), extent)
}

// Head returns what computes the result of each query of one head.
func (a Attention) Head(sequence, head int) func(query int) AttentionRow {
	size, kvHead := a.Q.Extent(3), head/(a.Q.Extent(1)/a.K.Extent(1))
	queries, keys := length(a.QueryLengths, sequence, a.Q.Extent(2)), length(a.KeyLengths, sequence, a.K.Extent(2))
	q, k, v := a.Q.Index(0, sequence).Index(0, head).Values(), a.K.Index(0, sequence).Index(0, kvHead).Values(), a.V.Index(0, sequence).Index(0, kvHead).Values()
	return func(query int) AttentionRow {
		var seenKeys, seenValues [][]float32
		for key := range keys {
			back := keys - queries + query - key
			if query < queries && (back >= 0 || !a.Causal) && (a.Window == 0 || max(back, -back) < a.Window) {
				seenKeys, seenValues = append(seenKeys, k[key*size:][:size]), append(seenValues, v[key*size:][:size])
			}
		}
		return a.attend(q[query*size:][:size], seenKeys, seenValues)
	}
}

// scores returns the scaled scores, their maximum, and the most that any which matters is off by.
func (a Attention) scores(q []float32, keys [][]float32) (scores []float64, top, doubt float64) {
	const negligible = 100
	scores, doubts := make([]float64, len(keys)), make([]float64, len(keys))
	for j, key := range keys {
		for i, x := range key {
			term := a.Scale * float64(q[i]) * float64(x)
			scores[j], doubts[j] = scores[j]+term, doubts[j]+scoreError*math.Abs(term)
		}
	}
	top = slices.Max(scores)
	floor := top - doubts[max(slices.Index(scores, top), 0)] - negligible
	for j, s := range scores {
		if s+doubts[j] >= floor {
			doubt = max(doubt, doubts[j])
		}
	}
	return scores, top, doubt
}

func (a Attention) attend(q []float32, keys, values [][]float32) AttentionRow {
	// Each weight is rounded to the operands' type, where it may underflow, and so may each term of a sum.
	const leastTerm, approximations = 0x1p-124, 0x1p-14
	rounding, leastWeight := 0x1p-8, leastTerm
	if a.Q.Type() == dtype.F16 {
		rounding, leastWeight = 0x1p-11, 0x1p-24
	}
	r := AttentionRow{Out: make([]float64, len(q)), Slack: make([]float64, len(q)), LogSum: math.Inf(-1)}
	if len(keys) == 0 {
		return r
	}
	scores, top, doubt := a.scores(q, keys)
	sum := 0.0
	for _, s := range scores {
		sum += math.Exp(s - top)
	}
	r.LogSum, r.LogSlack = top+math.Log(sum), doubt+approximations
	for j, s := range scores {
		weight := math.Exp(s-top) / sum
		for i, x := range values[j] {
			r.Out[i] += weight * float64(x)
		}
	}
	for j, s := range scores {
		// An error in the scores moves weight from some values to others, so it counts by their distance from the result.
		most := min(math.Exp(s-top+2*doubt)/sum, 1)
		moved := most * -math.Expm1(-2*doubt)
		for i, x := range values[j] {
			r.Slack[i] += (most*(rounding+approximations)+leastWeight)*math.Abs(float64(x)) + moved*math.Abs(float64(x)-r.Out[i]) + leastTerm
		}
	}
	return r
}

// Compare holds a result from [Run] against the reference, and its log sums unless they are unset. Above about 2²⁷ products
// it takes a sample of each head's queries, with the last among them.
func (a Attention) Compare(ctx context.Context, out, logSums tensor.Host) (Report, error) {
	const mostProducts = 1 << 27
	results, logs := Compare("Out", out), Compare("LogSums", logSums)
	// An odd step meets every row of a tile.
	step := int(float64(out.Count())*float64(a.K.Extent(2))/mostProducts) | 1
	if step > 1 {
		results.Written()
	}
	for sequence := range out.Extent(0) {
		for head := range out.Extent(1) {
			row := a.Head(sequence, head)
			for query := out.Extent(2) - 1; query >= 0; query -= step {
				if err := ctx.Err(); err != nil {
					return Report{}, err
				}
				want := row(query)
				for i, x := range want.Out {
					results.Near(x, want.Slack[i], sequence, head, query, i)
				}
				if logSums.IsSet() {
					logs.Near(want.LogSum, want.LogSlack, sequence, head, query)
				}
			}
		}
	}
	if _, err := logs.Result(); err != nil {
		return Report{}, err
	}
	return results.Result()
}
