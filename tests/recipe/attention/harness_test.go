// Package attention_test runs every family of attention against the float64 reference, and against PyTorch's recorded results.
package attention_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/emit/recipe/check"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/tensor"
)

var families = []string{"wgmma", "mma", "split", "plain"}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A problem is operands on the host, and the way that they are to lie on a device.
type problem struct {
	check.Attention
	family string
	// byToken puts the heads of a token side by side, and K beside V, as one GEMM leaves them.
	byToken bool
	// pageKeys, unless it is 0, scatters K and V over pages.
	pageKeys int
}

func (p problem) String() string {
	return fmt.Sprintf("%s: Q %v, K %v, lengths %v and %v, causal %v, window %d, scale %v, by token %v, pages of %d",
		p.family, p.Q.Layout, p.K.Layout, p.QueryLengths, p.KeyLengths, p.Causal, p.Window, p.Scale, p.byToken, p.pageKeys)
}

// generate returns a tensor whose elements f gives, from the row, the column and a random number from -1 to 1.
func generate(t dtype.Type, seed uint64, shape [4]int, f func(row, column int, random float32) float32) tensor.Host {
	source, values := rand.New(rand.NewPCG(seed, 0)), make([]float32, shape[0]*shape[1]*shape[2]*shape[3])
	for i := range values {
		values[i] = f(i/shape[3]%shape[2], i%shape[3], 2*source.Float32()-1)
	}
	return must(tensor.New(t, values, shape[:]...))
}

func upTo(limit float32) func(int, int, float32) float32 {
	return func(_, _ int, random float32) float32 { return limit * random }
}

func newProblem(family string, t dtype.Type, s recipe.AttentionSize, size int, seed uint64) problem {
	ofKeys := [4]int{s.Batch, s.KVHeads, s.Keys, size}
	return problem{family: family, Attention: check.Attention{
		Q: generate(t, seed, [4]int{s.Batch, s.Heads, s.Queries, size}, upTo(3)), K: generate(t, seed+1, ofKeys, upTo(3)), V: generate(t, seed+2, ofKeys, upTo(1)), Scale: 0.125,
	}}
}

func nans(t dtype.Type, shape ...int) tensor.Host {
	l := tensor.Dense(t, shape...)
	return l.Over(bytes.Repeat([]byte{0xff}, l.Bytes()))
}

// lay uploads tensors of one shape into one allocation, with NaNs past each sequence's length. It returns their views,
// and the table of pages if they have any.
func (p problem) lay(d device.Device, lengths []int32, pageKeys int, tensors ...tensor.Host) (views []tensor.View, table []int32) {
	shape := tensors[0].Shape()
	batch, heads, rows, size := shape[0], shape[1], shape[2], shape[3]
	pages, height := 1, rows
	if pageKeys > 0 {
		pages, height = rows/pageKeys, pageKeys
	}
	stored, order := nans(p.Q.Type(), len(tensors), batch*pages, heads, height, size), []int{0, 1, 2, 3, 4}
	if p.byToken {
		stored, order = nans(p.Q.Type(), batch*pages, height, len(tensors), heads, size), []int{2, 0, 3, 1, 4}
	}
	for i := range batch * pages {
		sequence, first, place, length := i/pages, i%pages*height, i, rows
		if pageKeys > 0 {
			place = batch*pages - 1 - i
		}
		if lengths != nil {
			length = int(lengths[sequence])
		}
		count := min(length-first, height)
		if table = append(table, int32(place)); count <= 0 {
			table[i] = -1
			continue
		}
		for j, h := range tensors {
			must(0, stored.Permute(order...).Index(0, j).Index(0, place).Rows(0, count).Set(h.Index(0, sequence).Rows(first, first+count)))
		}
	}
	whole := must(tensor.Upload(d, stored)).Permute(order...)
	for j := range tensors {
		views = append(views, whole.Index(0, j))
	}
	return views, table
}

func indexes(d device.Device, values []int32, shape ...int) tensor.View {
	if values == nil {
		return tensor.View{}
	}
	return must(tensor.Upload(d, tensor.Dense(dtype.I32, shape...).Over(device.Bytes(values))))
}

func (p problem) config() recipe.AttentionConfig {
	c := recipe.AttentionConfig{Family: p.family, Type: p.Q.Type(), HeadSize: p.Q.Extent(3), Causal: p.Causal, Window: p.Window, Scale: float32(p.Scale)}
	if p.family == "mma" {
		c.Target = ptx.SM80
	}
	return c
}

// run returns Out and LogSums.
func (p problem) run(tb testing.TB, d device.Device) (_ []tensor.Host, err error) {
	a, err := recipe.NewAttention(d, p.config())
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, a.Close()) }()
	batch, heads, queries, size := p.Q.Extent(0), p.Q.Extent(1), p.Q.Extent(2), p.Q.Extent(3)
	q, _ := p.lay(d, p.QueryLengths, 0, p.Q)
	cache, table := p.lay(d, p.KeyLengths, p.pageKeys, p.K, p.V)
	operands := recipe.AttentionProblem{Q: q[0], K: cache[0], V: cache[1], KeyLengths: indexes(d, p.KeyLengths, batch), QueryLengths: indexes(d, p.QueryLengths, batch)}
	if p.pageKeys > 0 {
		operands.Pages = indexes(d, table, batch, len(table)/batch)
	}
	layouts := []tensor.Layout{p.Q.Layout, tensor.Dense(dtype.F32, batch, heads, queries)}
	if p.byToken {
		token := heads*size + 8
		layouts[0] = tensor.Strided(p.Q.Type(), p.Q.Shape(), []int{queries * token, size, token, 1})
		layouts[1] = tensor.Strided(dtype.F32, layouts[1].Shape(), []int{queries * heads, 1, heads})
	}
	return check.Run(tb.Context(), d, layouts, func(s device.Stream, outputs []tensor.View) error {
		operands.Out, operands.LogSums = outputs[0], outputs[1]
		return a.Enqueue(s, operands)
	})
}

func (p problem) verify(t *testing.T, d device.Device) []tensor.Host {
	t.Helper()
	got, err := p.run(t, d)
	if err == nil {
		_, err = p.Compare(t.Context(), got[0], got[1])
	}
	if err != nil {
		t.Fatal(p, "\n", err)
	}
	return got
}

// fastOnly is a simulator on which redoing a query in f64 is a fault. A mistake that gave NaNs would otherwise only cost time.
type fastOnly struct{ device.Device }

func (d fastOnly) Load(k device.Kernel) (device.Program, error) {
	const firstOfRedo = "max.f64"
	k.Code, k.Origins = bytes.ReplaceAll(k.Code, []byte(firstOfRedo), []byte("trap; "+firstOfRedo)), nil
	return d.Device.Load(k)
}

func simulator(seed uint64) device.Device { return sim.Config{Seed: seed, Multiprocessors: 2}.Open() }
