package tensor_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/tensor"
)

// The rows of two matrices in turn, as a fused SwiGLU wants them.
func ExampleConcat() {
	gate, up := must(tensor.New(dtype.F32, []float32{1, 2, 3, 4}, 2, 2)), must(tensor.New(dtype.F32, []float32{5, 6, 7, 8.01}, 2, 2))
	m, err := tensor.Concat(1, gate, up).Reshape(4, 2).To(dtype.BF16).Matrix()
	fmt.Println(m.Type, m.Values(), err)
	// Output: bf16 [1 2 5 6 3 4 7 8] <nil>
}

func TestConcatUndoesSlicing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		shape := rapid.SliceOfN(rapid.IntRange(1, 4), 2, 4).Draw(t, "shape")
		values := make([]float32, tensor.Dense(dtype.F32, shape...).Count())
		for i := range values {
			values[i] = float32(i)
		}
		whole := must(tensor.New(dtype.F16, values, shape...)).Transposed()
		axis := rapid.IntRange(-len(shape), len(shape)-1).Draw(t, "axis")
		cut := rapid.IntRange(0, whole.Extent(axis)).Draw(t, "cut")
		got := tensor.Concat(axis, whole.Slice(axis, 0, cut), whole.Slice(axis, cut, whole.Extent(axis))).To(dtype.I32)
		if got.Layout != tensor.Dense(dtype.I32, whole.Shape()...) || !slices.Equal(got.Values(), whole.Values()) {
			t.Fatalf("got %v: %v, want %v", got.Layout, got.Values(), whole.Values())
		}
	})
}

func TestConvertingAndJoiningNameTheirMistakes(t *testing.T) {
	x := must(tensor.New(dtype.F32, []float32{1, 1e9}, 1, 2))
	for want, h := range map[string]tensor.Host{
		"no tensors":        tensor.Concat(0),
		"along axis 2":      tensor.Concat(2, x, x),
		"and 2x1 of f32":    tensor.Concat(0, x, x.Reshape(2, 1)),
		"and 1x2 of bf16":   tensor.Concat(0, x, x.To(dtype.BF16)),
		"no elements 0":     tensor.Concat(0, x, x.Rows(0, 2)).To(dtype.BF16),
		"1e+09":             x.To(dtype.F16),
		"has scale factors": x.To(dtype.Int4),
		"is no matrix":      x.Reshape(2),
	} {
		if _, err := h.Matrix(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
