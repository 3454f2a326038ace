package tensor_test

import (
	"fmt"
	"log"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/tensor"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func ramp(n int) (values []float32) {
	for i := range n {
		values = append(values, float32(i))
	}
	return values
}

// The keys of a fused QKV, head by head, with no copy.
func Example() {
	const tokens, heads, size = 2, 2, 2
	qkv := must(tensor.Upload(sim.Config{}.Open(), must(tensor.New(dtype.BF16, ramp(tokens*3*heads*size), tokens, 3*heads*size))))
	keys := qkv.Columns(heads*size, 2*heads*size).Reshape(tokens, heads, size).Permute(1, 0, 2)
	fmt.Println(keys.Layout, must(keys.Download()).Values())
	fmt.Println(qkv.Columns(8, 13).Err())
	// Output:
	// 2x2x2 of bf16 with strides [2 12 1] [4 5 16 17 6 7 18 19]
	// 2x12 of bf16 has no elements 8 up to 13 along axis -1
}

// A pair is the same elements of a ramp on the host and on a device.
type pair struct {
	host tensor.Host
	view tensor.View
}

func (p pair) changed(t *rapid.T) pair {
	h, v := p.host, p.view
	if h.Rank() == 0 {
		return p
	}
	axis := rapid.IntRange(0, h.Rank()-1).Draw(t, "axis")
	from := rapid.IntRange(0, h.Extent(axis)-1).Draw(t, "from")
	switch rapid.IntRange(0, 3).Draw(t, "step") {
	case 0:
		order := rapid.Permutation([]int{0, 1, 2, 3, 4}[:h.Rank()]).Draw(t, "order")
		return pair{h.Permute(order...), v.Permute(order...)}
	case 1:
		return pair{h.Index(axis, from), v.Index(axis, from)}
	}
	to := rapid.IntRange(from+1, h.Extent(axis)).Draw(t, "to")
	return pair{h.Slice(axis, from, to), v.Slice(axis, from, to)}
}

func TestViewsKeepTheirElements(t *testing.T) {
	gpu := sim.Config{}.Open()
	rapid.Check(t, func(t *rapid.T) {
		shape := rapid.SliceOfN(rapid.IntRange(1, 4), 1, 4).Draw(t, "shape")
		host := must(tensor.New(dtype.U16, ramp(tensor.Dense(dtype.U16, shape...).Count()), shape...))
		whole := pair{host, must(tensor.Upload(gpu, host))}
		a, b := whole.changed(t).changed(t), whole.changed(t)
		values := a.host.Values()
		if got := must(a.view.Download()).Values(); !slices.Equal(got, values) || a.view.Repeats() {
			t.Fatalf("%v holds %v, and on the host %v", a.view.Layout, got, values)
		}
		last, index := a.view.Buffer.Offset/2, a.view.Shape()
		for i := range index {
			index[i]--
			last += index[i] * a.view.Stride(i)
		}
		if a.host.At(index...) != float64(last) || values[len(values)-1] != float32(last) || 2*(last+1) != a.view.Buffer.Offset+a.view.Buffer.Size {
			t.Fatalf("%v ends in %v, want %d", a.view.Layout, a.host.At(index...), last)
		}
		shared := slices.ContainsFunc(b.host.Values(), func(x float32) bool { return slices.Contains(values, x) })
		if shared && !a.view.Overlaps(b.view) {
			t.Fatalf("%v and %v share an element", a.view, b.view)
		}
		for _, shape := range [][]int{{len(values)}, {2, len(values) / 2}, {len(values) / 2, 1, 2}} {
			if again := a.host.Reshape(shape...); again.Err() == nil && !slices.Equal(again.Values(), values) {
				t.Fatalf("%v as %v holds %v", a.host.Layout, shape, again.Values())
			}
		}
	})
}

func TestInterleavedViewsDoNotOverlap(t *testing.T) {
	x := must(tensor.Alloc(sim.Config{}.Open(), dtype.F32, 3, 8, 12))
	for i, c := range []struct {
		a, b tensor.View
		want bool
	}{
		{x.Columns(0, 4), x.Columns(4, 12), false},
		{x.Columns(8, 12).Transposed(), x.Rows(2, 5).Columns(0, 8), false},
		{x.Rows(0, 4), x.Rows(4, 8), false},
		{x.Columns(0, 5), x.Columns(4, 12), true},
		{x.Columns(4, 4), x, false},
	} {
		if c.a.Overlaps(c.b) != c.want || c.b.Overlaps(c.a) != c.want {
			t.Errorf("case %d: want %v", i, c.want)
		}
	}
	if !x.Repeated(2).Repeats() || x.Repeated(1).Repeats() {
		t.Error("only an axis of two or more repeats")
	}
}

func TestNarrowElements(t *testing.T) {
	h := must(tensor.New(dtype.E2M1, []float32{1, 2, 3, 4, 6, -1}, 2, 3))
	if got := fmt.Sprint(len(h.Data), h.Transposed().Values(), h.Rows(1, 2).Values()); got != "4 [1 4 2 6 3 -1] [4 6 -1]" {
		t.Error(got)
	}
}

func TestMistakesAreErrors(t *testing.T) {
	h := tensor.Zeros(dtype.F32, 4, 6)
	for want, err := range map[string]error{
		"no elements 0 up to 1 along axis 2": h.Slice(2, 0, 1).Transposed().Err(),
		"no elements -1 up to 0":             h.Index(0, -1).Reshape(6).Err(),
		"no order of the axes":               h.Permute(0, 0).Err(),
		"without a copy":                     h.Columns(0, 3).Reshape(12).Err(),
		"has 24 elements":                    h.Reshape(5, 5).Err(),
		"no two axes":                        h.Index(0, 0).Transposed().Err(),
		"at most 5":                          tensor.Dense(dtype.U8, 1, 1, 1, 1, 1, 1).Err(),
		"too large":                          tensor.Dense(dtype.U8, 1<<40, 1<<40).Err(),
		"a host tensor may have":             tensor.Zeros(dtype.U8, 1<<40).Err(),
		"neither may be negative":            tensor.Dense(dtype.U8, -1).Err(),
		"starts inside a byte":               tensor.Zeros(dtype.E2M1, 4).Columns(1, 2).Err(),
		"the buffer has 95":                  h.On(device.Buffer{Size: 95}).Rows(1, 2).Err(),
		"the buffer has 0":                   tensor.View{Layout: h.Layout}.Rows(1, 2).Err(),
		"is not set":                         tensor.View{}.Transposed().Err(),
		"cannot set 4x6 of f32 from 6x4":     h.Set(h.Transposed()),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
