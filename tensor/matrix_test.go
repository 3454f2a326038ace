package tensor

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpuisa/gpuisa/dtype"
)

func ExampleQuantize() {
	m, scale, _ := Quantize(dtype.NVFP4, 1, 4, []float32{1344, -672, 100, 0})
	fmt.Printf("elements % x, block scales % x, tensor scale %v\n", m.Data, m.Scales, scale)
	fmt.Println(m.Values())
	// Output:
	// elements d7 01, block scales 7e, tensor scale 0.5
	// [2688 -1344 224 0]
}

var inf, nan = float32(math.Inf(1)), float32(math.NaN())

func TestNewMatrixBytes(t *testing.T) {
	for _, c := range []struct {
		of     dtype.Type
		values []float32
		want   string
	}{
		{dtype.I8, []float32{-128.5, 2.5, 127.4}, "80 02 7f|"},
		{dtype.U8, []float32{-0.4, 255}, "00 ff|"},
		{dtype.I32, []float32{-1, -0x1p31}, "ff ff ff ff 00 00 00 80|"},
		{dtype.E5M2, []float32{1.5, 60000, -inf}, "3e 7b fc|"},
		{dtype.E4M3, []float32{464, nan}, "7e 7f|"},
		{dtype.F16, []float32{65519, inf}, "ff 7b 00 7c|"},
		{dtype.F32, []float32{-inf}, "00 00 80 ff|"},
		// 7/6 rounds up to 2, and 7/2 to the even 4. The odd row ends in a zero.
		{dtype.MXFP4, []float32{7, -1, 3}, "96 03|80"},
		{dtype.MXFP4, []float32{0, 0}, "00|00"},
		{dtype.NVFP4, []float32{0, 0}, "00|00"},
		{dtype.Int4, []float32{14, -5, 3}, "e7 02|00 40"},
		{dtype.E4M3Block, []float32{-896, 2}, "fe 38|00 00 00 40"},
	} {
		m, err := NewMatrix(c.of, 1, len(c.values), c.values)
		if got := fmt.Sprintf("% x|% x", m.Data, m.Scales); err != nil || got != c.want {
			t.Errorf("%v %v: got %s, %v; want %s", c.of, c.values, got, err, c.want)
		}
	}
}

func TestSquareBlocksShareAFactor(t *testing.T) {
	values := make([]float32, 130*129)
	values[127*129], values[5], values[129*129+128] = 448, 2, 7
	m, err := NewBlockMatrix(dtype.E4M3Block, 130, 129, values)
	if got := fmt.Sprint(m.Factors().Values(), m.At(0, 5), m.Resized(256, 144).At(129, 128), err); got != "[1 0 0 0.015625] 2 7 <nil>" {
		t.Error(got)
	}
}

func TestWhatATypeCannotHoldIsNamed(t *testing.T) {
	for of, values := range map[dtype.Type][]float32{
		dtype.I8: {nan, inf, 127.5, -129}, dtype.U8: {-1, 256}, dtype.I32: {0x1p31, nan}, dtype.I64: {0x1p63}, dtype.U64: {0x1p64},
		dtype.F16: {1e5, -65520}, dtype.BF16: {math.MaxFloat32}, dtype.E4M3: {inf, 465}, dtype.E5M2: {61440}, dtype.E2M1: {7, nan},
		dtype.NVFP4: {nan, -inf, 4000}, dtype.MXFP4: {nan, inf, math.MaxFloat32}, dtype.UE4M3: {-1},
	} {
		for _, value := range values {
			if m, err := NewMatrix(of, 2, 2, []float32{1, 1, value, 1}); err == nil || !strings.Contains(err.Error(), "element [1 0] is") {
				t.Errorf("%v in %v: %v, %v", value, of, m.Values(), err)
			}
		}
	}
	for of, value := range map[dtype.Type]float32{dtype.NVFP4: nan, dtype.I8: nan, dtype.E4M3: inf, dtype.F16: 1e5} {
		if _, _, err := Quantize(of, 1, 2, []float32{1, value}); err == nil || !strings.Contains(err.Error(), "element [0 1] is") {
			t.Errorf("quantizing %v to %v: %v", value, of, err)
		}
	}
	if _, err := New(dtype.F16, []float32{0, 0, 0, 1e5}, 2, 1, 2); err == nil || err.Error() != "element [1 0 1] is 100000; f16 holds -65504 to 65504" {
		t.Error(err)
	}
}

func TestQuantizeStaysNear(t *testing.T) {
	// Half of the widest step, as a fraction of the largest value.
	steps := map[dtype.Type]float64{dtype.F16: 0x1p-11, dtype.BF16: 0x1p-8, dtype.I8: 1.0 / 254, dtype.E4M3: 0x1p-4, dtype.E5M2: 0x1p-3, dtype.NVFP4: 0.2, dtype.MXFP4: 0.25, dtype.Int4: 1.01 / 14, dtype.E4M3Block: 0x1p-4}
	types := []dtype.Type{dtype.F16, dtype.BF16, dtype.I8, dtype.E4M3, dtype.E5M2, dtype.NVFP4, dtype.MXFP4, dtype.F32, dtype.I32, dtype.Int4, dtype.E4M3Block}
	rapid.Check(t, func(t *rapid.T) {
		of, unit := rapid.SampledFrom(types).Draw(t, "type"), float32(1)
		if of.Bits() <= 8 {
			unit = rapid.SampledFrom([]float32{1, 1e30, 1e-30}).Draw(t, "unit")
		}
		rows, columns := rapid.IntRange(1, 3).Draw(t, "rows"), rapid.IntRange(1, 70).Draw(t, "columns")
		var values []float32
		for _, n := range rapid.SliceOfN(rapid.IntRange(-9999, 9999), rows*columns, rows*columns).Draw(t, "values") {
			values = append(values, float32(n)*unit)
		}
		m, scale, err := Quantize(of, rows, columns, values)
		if err := errors.Join(err, m.Validate()); err != nil {
			t.Fatal(err)
		}
		padded := m.Resized(rows+1, columns+33)
		for i, v := range m.Values() {
			if row, column := i/columns, i%columns; v != float32(m.At(row, column)) || m.At(row, column) != padded.At(row, column) {
				t.Fatalf("element %d is %v in Values, %v at its place and %v once padded", i, v, m.At(row, column), padded.At(row, column))
			}
			if math.Abs(float64(v*scale-values[i])) > 1.001*steps[of]*float64(largest(values)) {
				t.Fatalf("%v became %v", values[i], v*scale)
			}
		}
		if padded.At(rows, 0) != 0 || padded.At(0, columns) != 0 {
			t.Fatal("the padding is not zero")
		}
	})
}
