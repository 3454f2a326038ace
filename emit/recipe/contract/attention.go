package contract

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/choice"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/tensor"
)

// An AttentionFamily writes attention kernels.
type AttentionFamily = Family[AttentionConfig, Attention]

// AttentionConfig configures softmax(Scale·Q·Kᵀ)·V. Each zero field gets a default.
//
// A sequence's queries are its last tokens: of n keys and m queries, query i stands at position n - m + i.
type AttentionConfig struct {
	// Target and Device are as in a GEMMConfig.
	Target ptx.Target
	Device device.Info
	// Type is that of Q, K, V and Out: BF16, the default, or F16.
	Type dtype.Type
	// HeadSize is 64, 128, the default, or 256.
	HeadSize int
	// Causal hides from each query the keys after its position.
	Causal bool
	// Window, unless it is 0, hides the keys that are so many positions away or more. A causal query then sees that many keys.
	Window int
	// Scale multiplies the scores. It is from 2⁻⁴⁰ to 2⁴⁰, and by default 1/√HeadSize.
	Scale float32
	// Family, if it is set, is the one that takes every problem: wgmma, mma, split or plain.
	Family string
	// Paged is for a family's own use. NewAttention sees it from each problem.
	Paged bool
}

// AttentionTypes lists the types of attention, the default first.
func AttentionTypes() []dtype.Type { return []dtype.Type{dtype.BF16, dtype.F16} }

// maxTokens bounds the queries and the keys of a sequence, so that kernels may add positions in 32 bits.
const maxTokens = 1 << 28

// Filled returns the config with its defaults, or says what is wrong with it.
func (c AttentionConfig) Filled() (AttentionConfig, error) {
	const widestScale = 1 << 40
	c.Type, c.HeadSize = cmp.Or(c.Type, dtype.BF16), cmp.Or(c.HeadSize, 128)
	c.Scale = cmp.Or(c.Scale, float32(1/math.Sqrt(float64(c.HeadSize))))
	switch err := cmp.Or(choice.Offered("attention", "type", c.Type, AttentionTypes()...), choice.Offered("attention", "head size", c.HeadSize, 64, 128, 256)); {
	case err != nil:
		return c, err
	case c.Window < 0:
		return c, fmt.Errorf("the window is %d; it must be a number of keys, or 0 for none", c.Window)
	case !(c.Scale >= 1.0/widestScale && c.Scale <= widestScale):
		return c, fmt.Errorf("the scale is %v; it must be from 2^-40 to 2^40, or 0 for the default", c.Scale)
	}
	return c, nil
}

// Reach returns how many positions before its own a query sees, and how many after.
func (c AttentionConfig) Reach() (before, after int) {
	before = min(cmp.Or(c.Window, math.MaxInt)-1, 2*maxTokens)
	if c.Causal {
		return before, 0
	}
	return before, before
}

// String returns a text such as "heads of 128, causal, window of 4096".
func (c AttentionConfig) String() string {
	text := fmt.Sprintf("heads of %d", c.HeadSize)
	if c.Causal {
		text += ", causal"
	}
	if c.Window > 0 {
		text += fmt.Sprintf(", window of %d", c.Window)
	}
	return text
}

// AttentionSize is the size of a problem. Each KV head serves Heads/KVHeads neighbouring heads of the queries.
type AttentionSize struct{ Batch, Heads, KVHeads, Queries, Keys int }

// Share returns the number of heads that one KV head serves.
func (s AttentionSize) Share() int { return s.Heads / max(s.KVHeads, 1) }

// Validate says why no problem has this size, if none has.
func (s AttentionSize) Validate() error {
	if err := cmp.Or(
		choice.Within("the batch", s.Batch, 0, maxTokens), choice.Within("the number of heads", s.Heads, 0, maxTokens),
		choice.Within("the number of queries", s.Queries, 0, maxTokens), choice.Within("the number of keys", s.Keys, 0, maxTokens),
	); err != nil {
		return err
	}
	if s.KVHeads < min(s.Heads, 1) || s.Share()*s.KVHeads != s.Heads {
		return fmt.Errorf("there are %d heads and %d KV heads; the heads must be a multiple of the KV heads", s.Heads, s.KVHeads)
	}
	if float64(s.Batch)*float64(s.Heads)*float64(s.Queries) > maxTokens {
		return fmt.Errorf("%d sequences of %d heads and %d queries are too many; there may be %d queries in all", s.Batch, s.Heads, s.Queries, maxTokens)
	}
	return nil
}

// AttentionProblem is one attention's operands, as views of a device's memory. A batch of one may lack its axis.
// Q, K, V and Out have any strides, so long as each head's elements are contiguous and start at a multiple of 16 bytes.
type AttentionProblem struct {
	// Q and Out are batch × heads × queries × head size. A query that sees no key gets zeros.
	Q, Out tensor.View
	// K and V are batch × KV heads × keys × head size. With Pages they are pages × KV heads × keys of a page × head size.
	K, V tensor.View
	// LogSums, if it is set, is batch × heads × queries of F32. It gets ln Σ exp(Scale·score), or -∞ for a query that sees no key.
	LogSums tensor.View
	// KeyLengths and QueryLengths, if they are set, have an I32 for each sequence, which the kernel reads when it runs.
	// A length is brought within 0 and the operand's extent. What lies past it may be anything, and a query there sees no key.
	KeyLengths, QueryLengths tensor.View
	// Pages, if it is set, is batch × n of I32: the pages of each sequence, in order. A page has a power of two of keys, at least 16.
	Pages tensor.View
}

// Size returns the problem's size. With pages, Keys is what a row of the table has room for.
func (p AttentionProblem) Size() AttentionSize {
	return AttentionSize{p.Q.Extent(-4), p.Q.Extent(-3), p.K.Extent(-3), p.Q.Extent(-2), p.K.Extent(-2) * p.Pages.Extent(-1)}
}

// Validate checks the operands against a filled config.
func (p AttentionProblem) Validate(c AttentionConfig) error {
	s, rows := p.Size(), p.K.Extent(-2)
	ofQueries, ofKeys := []int{s.Batch, s.Heads, s.Queries, c.HeadSize}, []int{s.Batch, s.KVHeads, rows, c.HeadSize}
	if p.Pages.IsSet() {
		ofKeys[0] = p.K.Extent(-4)
	}
	inputs := []operand{{"Q", p.Q}, {"K", p.K}, {"V", p.V}, {"KeyLengths", p.KeyLengths}, {"QueryLengths", p.QueryLengths}, {"Pages", p.Pages}}
	out, logSums := operand{"Out", p.Out}, operand{"LogSums", p.LogSums}
	if err := cmp.Or(
		inputs[0].checkHeads(c.Type, ofQueries), inputs[1].checkHeads(c.Type, ofKeys), inputs[2].checkHeads(c.Type, ofKeys), out.checkHeads(c.Type, ofQueries), s.Validate(),
		inputs[3].checkIndexes(s.Batch), inputs[4].checkIndexes(s.Batch), inputs[5].checkIndexes(s.Batch, p.Pages.Extent(-1)), logSums.checkWords(dtype.F32, ofQueries[:3]),
	); err != nil {
		return err
	}
	if p.Pages.IsSet() && (rows < 16 || bits.OnesCount(uint(rows)) != 1 || ofKeys[0] == 0) {
		return fmt.Errorf("the cache has %d pages of %d keys; it needs a page, and the keys must be a power of two from 16 up", ofKeys[0], rows)
	}
	for _, written := range []operand{out, logSums} {
		if written.Repeats() {
			return fmt.Errorf("%s is %v, so that some of its elements lie in one place", written.name, written.Layout)
		}
		if i := slices.IndexFunc(inputs, func(o operand) bool { return o.Overlaps(written.View) }); i >= 0 {
			return errors.New(written.name + " overlaps " + inputs[i].name + "; blocks would overwrite what others have yet to read")
		}
		inputs = append(inputs, written)
	}
	return nil
}

// checkExtents refuses an operand unless it has the type and the shape, or lacks only outer axes of extent 1.
func (o operand) checkExtents(t dtype.Type, shape []int) error {
	if err := o.Err(); err != nil {
		return fmt.Errorf("%s: %w", o.name, err)
	}
	fits := o.Type() == t && o.Rank() <= len(shape)
	for i, extent := range shape {
		fits = fits && o.Extent(i-len(shape)) == extent
	}
	if !fits {
		return fmt.Errorf("%s is %v; it must be %v", o.name, o.Layout, tensor.Dense(t, shape...))
	}
	return nil
}

func (o operand) checkHeads(t dtype.Type, shape []int) error {
	const align = 16
	if err := o.checkExtents(t, shape); err != nil || o.Count() == 0 {
		return err
	}
	aligned := o.IsContiguous(-1)
	for axis := range o.Rank() - 1 {
		aligned = aligned && (o.Extent(axis) == 1 || t.Bytes(o.Stride(axis))%align == 0)
	}
	if !aligned {
		return fmt.Errorf("%s is %v; each head's elements must be contiguous, and the other strides multiples of %d bytes", o.name, o.Layout, align)
	}
	return CheckOffset(o.name, o.Buffer, align, "")
}

// checkWords is for an operand that may be left out.
func (o operand) checkWords(t dtype.Type, shape []int) error {
	if o.View == (tensor.View{}) {
		return nil
	}
	return cmp.Or(o.checkExtents(t, shape), CheckOffset(o.name, o.Buffer, t.Bytes(1), ""))
}

func (o operand) checkIndexes(shape ...int) error {
	if err := o.checkWords(dtype.I32, shape); err != nil || !o.IsSet() || o.IsContiguous(-1) {
		return err
	}
	return fmt.Errorf("%s is %v; its last axis must be contiguous", o.name, o.Layout)
}

// An Attention is a kernel, with what it takes to launch it.
type Attention struct {
	Kernel device.Kernel
	// Takes reports whether the kernel can reach a valid problem's operands as they lie. If it is nil, it always can.
	Takes func(AttentionProblem) bool
	// Launch returns the grid and the arguments for a valid problem that has queries. The plan gives it a workspace, and takes its errors.
	Launch func(plan *Plan, p AttentionProblem) device.Launch
}
