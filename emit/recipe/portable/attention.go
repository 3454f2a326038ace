package portable

import (
	"cmp"
	"fmt"
	"math"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/kernel"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/choice"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/sm"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/tensor"
)

// Attention returns the family plain, which needs no tensor cores. A block takes one query, and the keys 64 at a time:
// first each thread scores one key, and then each adds up eight columns of some of the values.
func Attention() contract.AttentionFamily {
	const name = "plain"
	return contract.AttentionFamily{
		Offer: contract.Offer{
			Name: name, Targets: append([]string{"vulkan", "opencl"}, choice.Names(sm.TargetsWith(ptx.SM75))...),
			Types: contract.AttentionTypes(), Devices: []string{"vulkan", "opencl", "sim", "cuda"},
		},
		Configs: func(c contract.AttentionConfig) ([]contract.AttentionConfig, error) {
			c, err := c.Filled()
			if c.Device.Format == device.PTX {
				gpu, unserved := sm.Choose(name, sm.TargetsWith(ptx.SM75), c.Target, c.Device)
				c.Target, c.Device.Target, err = gpu.Target, gpu.Target.String(), cmp.Or(err, unserved)
			} else if c.Target != 0 {
				err = fmt.Errorf("%w: %v cannot run code for %v", device.ErrUnsupported, c.Device, c.Target)
			}
			if err != nil {
				return nil, err
			}
			return []contract.AttentionConfig{c}, nil
		},
		Write: writeAttention,
	}
}

const (
	attentionThreads = 64
	// piece is the elements of one load.
	piece = 8
)

// The bits of the parameter that says which operands the problem has.
const (
	hasLogSums = 1 << iota
	hasKeyLengths
	hasQueryLengths
)

type attention struct {
	*kernel.Kernel
	contract.AttentionConfig
	pages                   kernel.Tensor
	pageKeys, lastPage      kernel.Value
	sequence, kvHead, given kernel.Value
}

func writeAttention(c contract.AttentionConfig) (*contract.Attention, error) {
	k := &attention{Kernel: kernel.New(c.Device, "attention_plain"), AttentionConfig: c}
	k.SetThreads(attentionThreads)
	q, keys, values, out := k.Tensor("q", c.Type, 4), k.Tensor("k", c.Type, 4), k.Tensor("v", c.Type, 4), k.Tensor("out", c.Type, 4)
	logSums, keyLengths, queryLengths := k.Tensor("log_sums", dtype.F32, 3), k.Buffer("key_lengths", dtype.I32), k.Buffer("query_lengths", dtype.I32)
	room, share := k.Param("keys", dtype.U32), k.Param("share", dtype.U32)
	if k.given = k.Param("given", dtype.U32); c.Paged {
		k.pages, k.pageKeys, k.lastPage = k.Tensor("pages", dtype.I32, 2), keys.Extent(2), keys.Extent(0).Sub(k.Int(1))
	}
	query, head := k.Block().Rem(q.Extent(2)), k.Block().Div(q.Extent(2)).Rem(q.Extent(1))
	k.sequence, k.kvHead = k.Block().Div(q.Extent(2)).Div(q.Extent(1)), head.Div(share)
	first, end := k.sees(query.To(dtype.I32), k.length(queryLengths, hasQueryLengths, q.Extent(2)), k.length(keyLengths, hasKeyLengths, room))

	pieces := c.HeadSize / piece
	column, phase, phases := k.Thread().Rem(k.Int(pieces)).Mul(k.Int(piece)), k.Thread().Div(k.Int(pieces)), attentionThreads/pieces
	weights, zero := k.Shared("weights", dtype.F32, attentionThreads), k.Float(0)
	// mean is always divided by the sum so far, and so cannot overflow.
	top, sum, mean := score{k.Var(zero), k.Var(k.Float(-math.MaxFloat32))}, k.Var(zero), k.Var(zero.Repeat(piece))
	k.For(first, end, k.Int(attentionThreads), func(from kernel.Value) {
		// A thread past the end repeats the last key, and gives it no weight.
		key := from.Add(k.Thread())
		within, beyond := k.score(q.Row(k.sequence, head, query), k.row(keys, key.Min(end.Sub(k.Int(1)))))
		oldWithin, oldBeyond := top.within.Get(), top.beyond.Get()
		top.beyond.Set(k.BlockMax(beyond).Max(oldBeyond))
		top.within.Set(k.BlockMax(k.rank(top, within, beyond)).Max(k.rank(top, oldWithin, oldBeyond)))
		weight, before := key.Less(end).Select(k.weigh(top, within, beyond), zero), sum.Get().Mul(k.weigh(top, oldWithin, oldBeyond))
		sum.Set(before.Add(k.BlockSum(weight)))
		mean.Set(mean.Get().Mul(before.Div(sum.Get())))
		weights.Store(k.Thread(), weight.Div(sum.Get()))
		k.Barrier()
		k.For(phase, end.Sub(from).Min(k.Int(attentionThreads)), k.Int(phases), func(i kernel.Value) {
			mean.Set(k.row(values, from.Add(i)).LoadVector(column, piece).To(dtype.F32).MulAdd(weights.Load(i), mean.Get()))
		})
		k.Barrier()
	})

	shares := k.Shared("shares", dtype.F32, attentionThreads*piece)
	shares.Store(k.Thread().Mul(k.Int(piece)), mean.Get())
	k.Barrier()
	k.If(phase.Equal(k.Int(0)), func() {
		total := mean.Get()
		for i := 1; i < phases; i++ {
			total = total.Add(shares.LoadVector(column.Add(k.Int(i*c.HeadSize)), piece))
		}
		out.Row(k.sequence, head, query).Store(column, total)
	})
	k.If(k.has(hasLogSums).And(k.Thread().Equal(k.Int(0))), func() {
		logSums.Store(first.Less(end).Select(k.scaled(top).Add(sum.Get().Log()), k.Float(math.Inf(-1))), k.sequence, head, query)
	})
	built, err := k.Build()
	if err != nil {
		return nil, err
	}
	return &contract.Attention{Kernel: built.Kernel, Launch: func(plan *contract.Plan, p contract.AttentionProblem) device.Launch {
		launch, err := built.Launch(p.Out.Count()/c.HeadSize, attentionArgs(p)...)
		plan.Fail(err)
		return launch
	}}, nil
}

// attentionArgs gives the kernel a stand-in, which it does not touch, for each operand that is left out or empty.
func attentionArgs(p contract.AttentionProblem) []device.Arg {
	s, given := p.Size(), 0
	optional := func(v tensor.View, bit int, t dtype.Type) device.Arg {
		if v.IsSet() {
			given |= bit
			return kernel.View(v)
		}
		return kernel.View(tensor.Dense(t, 1).On(p.Out.Buffer))
	}
	if p.K.Count() == 0 {
		p.K, p.V = p.Q, p.Q
	}
	args := []device.Arg{
		kernel.View(p.Q), kernel.View(p.K), kernel.View(p.V), kernel.View(p.Out),
		optional(p.LogSums, hasLogSums, dtype.F32), optional(p.KeyLengths, hasKeyLengths, dtype.I32), optional(p.QueryLengths, hasQueryLengths, dtype.I32),
	}
	if args = append(args, device.U32(uint32(s.Keys)), device.U32(uint32(s.Share())), device.U32(uint32(given))); p.Pages.IsSet() {
		args = append(args, kernel.View(p.Pages))
	}
	return args
}

func (k *attention) has(bit int) kernel.Cond { return k.given.And(k.Int(bit)).NotEqual(k.Int(0)) }

// length returns one of the sequence's, as an I32.
func (k *attention) length(lengths kernel.Buffer, bit int, extent kernel.Value) kernel.Value {
	n := k.Var(extent.To(dtype.I32))
	k.If(k.has(bit), func() { n.Set(lengths.Load(k.sequence).Max(k.Int(0)).Min(n.Get())) })
	return n.Get()
}

// sees returns the keys that a query sees, from first up to end, as U32s.
func (k *attention) sees(query, queries, keys kernel.Value) (first, end kernel.Value) {
	before, after := k.Reach()
	position, zero := query.Add(keys).Sub(queries), k.Int(0)
	end = query.Less(queries).Select(position.Add(k.Int(after+1)).Min(keys).Max(zero), zero)
	return position.Sub(k.Int(before)).Max(zero).To(dtype.U32), end.To(dtype.U32)
}

// row returns a key's elements in K or V.
func (k *attention) row(cache kernel.Tensor, key kernel.Value) kernel.Buffer {
	if !k.Paged {
		return cache.Row(k.sequence, k.kvHead, key)
	}
	page := k.pages.Row(k.sequence).Load(key.Div(k.pageKeys)).To(dtype.U32)
	return cache.Row(page.Min(k.lastPage), k.kvHead, key.Rem(k.pageKeys))
}

// A score is two numbers, since a dot product of bf16 can be far beyond the range of an f32. One of them is 0.
// within is a product up to the limit, and beyond a larger one times shrink². Two that differ there are so far apart
// that the lesser has no weight.
type score struct{ within, beyond kernel.Var }

const shrink, limit = 0x1p-69, 0x1p126

// times returns x·factor. It ors the result with a zero that the compiler cannot see, which keeps that from regrouping the product with the next.
func (k *attention) times(x kernel.Value, factor float64) kernel.Value {
	return x.Mul(k.Float(factor)).Bitcast(dtype.U32).Or(k.given.Shr(k.Int(31))).Bitcast(dtype.F32)
}

func (k *attention) score(query, key kernel.Buffer) (within, beyond kernel.Value) {
	dot := func(each func(kernel.Value) kernel.Value) kernel.Value {
		sums := k.Var(k.Float(0).Repeat(piece))
		k.For(k.Int(0), k.Int(k.HeadSize), k.Int(piece), func(i kernel.Value) {
			sums.Set(each(query.LoadVector(i, piece).To(dtype.F32)).MulAdd(each(key.LoadVector(i, piece).To(dtype.F32)), sums.Get()))
		})
		return sums.Get().Sum()
	}
	s := score{k.Var(dot(func(x kernel.Value) kernel.Value { return x })), k.Var(k.Float(0))}
	k.If(s.within.Get().IsNaN().Or(s.within.Get().Abs().Greater(k.Float(limit))), func() {
		small := dot(func(x kernel.Value) kernel.Value { return k.times(x, shrink) })
		outside := small.Abs().Greater(k.Float(limit * shrink * shrink))
		s.within.Set(outside.Select(k.Float(0), k.times(k.times(small, 1/shrink), 1/shrink)))
		s.beyond.Set(outside.Select(small, k.Float(0)))
	})
	return s.within.Get(), s.beyond.Get()
}

// rank returns a score's within, or the least that any has if the top is beyond it.
func (k *attention) rank(top score, within, beyond kernel.Value) kernel.Value {
	return beyond.Less(top.beyond.Get()).Select(k.Float(-limit), within)
}

func (k *attention) weigh(top score, within, beyond kernel.Value) kernel.Value {
	weight := within.Sub(top.within.Get()).Mul(k.Float(float64(k.Scale))).Exp()
	return beyond.Less(top.beyond.Get()).Select(k.Float(0), weight)
}

// scaled returns a score times the scale.
func (k *attention) scaled(s score) kernel.Value {
	return s.within.Get().Mul(k.Float(float64(k.Scale))).Add(k.times(k.times(s.beyond.Get(), float64(k.Scale)/shrink), 1/shrink))
}
