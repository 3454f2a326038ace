package epilogue_test

import (
	"context"
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/kernel"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/emit/recipe/epilogue"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/tensor"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// apply returns what an epilogue makes of a matrix, by way of a product with the identity.
func apply(gpu device.Device, e epilogue.Epilogue, columns int, values []float32, extra ...device.Arg) ([]float32, error) {
	identity := make([]float32, columns*columns)
	for i := range columns {
		identity[i*columns+i] = 1
	}
	g, err := recipe.NewGEMM(gpu, recipe.GEMMConfig{Fused: e})
	if err != nil {
		return nil, err
	}
	a, b := must(tensor.NewMatrix(dtype.BF16, len(values)/columns, columns, values)), must(tensor.NewMatrix(dtype.BF16, columns, columns, identity))
	d, err := g.Multiply(context.Background(), recipe.Operands{A: a, B: b, Extra: extra})
	if err != nil {
		return nil, err
	}
	return d.Values(), g.Close()
}

// Gemma caps its logits so.
func Example() {
	softCap := epilogue.Epilogue{Begin: func(k *kernel.Kernel) epilogue.Function {
		limit := k.Param("limit", dtype.F32)
		return func(p epilogue.Pair) [2]kernel.Value {
			for i, x := range p.Values {
				p.Values[i] = x.Div(limit).Tanh().Mul(limit)
			}
			return p.Values
		}
	}}
	fmt.Printf("%.2f\n", must(apply(must(sim.Open()), softCap, 3, []float32{1, 30, -1000}, device.F32(30))))
	// Output: [1.00 22.85 -30.00]
}

func TestReadyMadeEpilogues(t *testing.T) {
	const rows, columns = 3, 16
	gpu := sim.Config{}.Open()
	ramp := func(n int, step float32) (values []float32) {
		for i := range n {
			values = append(values, float32(i%23-11)*step)
		}
		return values
	}
	x, factors, positions, frequencies := ramp(rows*columns, 0.25), ramp(columns, 0.5), []uint32{2, 0, 1}, []float64{0.3, -1.1}
	table := epilogue.Rotations(frequencies, rows)
	at := func(i, j int) float64 { return float64(x[i*columns+j]) }
	silu := func(x float64) float64 { return x / (1 + math.Exp(-x)) }
	onFactors := devicetest.Upload(t, gpu, factors)
	for name, c := range map[string]struct {
		epilogue.Epilogue
		extra []device.Arg
		want  func(i, j int) float64
	}{
		"relu": {epilogue.ReLU(), nil, func(i, j int) float64 { return max(at(i, j), 0) }},
		"silu": {epilogue.SiLU(), nil, func(i, j int) float64 { return silu(at(i, j)) }},
		"gelu": {epilogue.GELU(), nil, func(i, j int) float64 { return at(i, j) * math.Erfc(-at(i, j)/math.Sqrt2) / 2 }},
		"gelu by tanh": {epilogue.GELUTanh(), nil, func(i, j int) float64 {
			return at(i, j) / 2 * (1 + math.Tanh(math.Sqrt(2/math.Pi)*(at(i, j)+0.044715*math.Pow(at(i, j), 3))))
		}},
		"scales": {epilogue.Scales(), []device.Arg{onFactors, onFactors}, func(i, j int) float64 { return at(i, j) * float64(factors[i]*factors[j]) }},
		"bias and swiglu": {epilogue.Bias(dtype.F32).Then(epilogue.SwiGLU()), []device.Arg{onFactors}, func(i, j int) float64 {
			return silu(at(i, 2*j)+float64(factors[2*j])) * (at(i, 2*j+1) + float64(factors[2*j+1]))
		}},
		"rotary": {epilogue.Rotary(4, 12), []device.Arg{devicetest.Upload(t, gpu, positions), devicetest.Upload(t, gpu, table)}, func(i, j int) float64 {
			pair := complex(at(i, j&^1), at(i, j|1))
			if j < 12 {
				pair *= cmplx.Rect(1, float64(positions[i])*frequencies[j%4/2])
			}
			return []float64{real(pair), imag(pair)}[j%2]
		}},
	} {
		got, err := apply(gpu, c.Epilogue, columns, x, c.extra...)
		if width := len(got) / rows; err != nil || width != columns && (!c.Halves || width != columns/2) {
			t.Fatalf("%s gives %d values: %v", name, len(got), err)
		}
		for n, value := range got {
			if i, j := n/(len(got)/rows), n%(len(got)/rows); !(math.Abs(float64(value)-c.want(i, j)) < 1e-4) {
				t.Errorf("%s at %d, %d is %v, want %v", name, i, j, value, c.want(i, j))
			}
		}
	}
}

// A GPU would read past their ends, and give wrong numbers with no error.
func TestShortBuffersAreRefused(t *testing.T) {
	const rows, columns = 3, 16
	gpu := sim.Config{}.Open()
	words := func(n int) device.Arg { return devicetest.Upload(t, gpu, make([]uint32, n)) }
	for want, c := range map[string]struct {
		epilogue.Epilogue
		extra []device.Arg
	}{
		"bias of epilogue: it has 32 bytes, and 16 of f32 take 64": {epilogue.ReLU().Then(epilogue.Bias(dtype.F32)), []device.Arg{words(8)}},
		"bias of epilogue: it has 0 bytes":                         {epilogue.Bias(dtype.F32), []device.Arg{device.Null}},
		"row_scales of epilogue: it has 8 bytes":                   {epilogue.Scales(), []device.Arg{words(2), words(columns)}},
		"column_scales of epilogue: it has 12 bytes":               {epilogue.Scales(), []device.Arg{words(columns), words(rows)}},
		"positions of epilogue: it has 4 bytes":                    {epilogue.Rotary(4, 12), []device.Arg{words(1), words(4)}},
	} {
		if _, err := apply(gpu, c.Epilogue, columns, make([]float32, rows*columns), c.extra...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v, want %q", err, want)
		}
	}
}

// An N of 17 takes the kernel that finishes D, and sm_75 the plain one. Both have an α of their own.
func TestAnEpilogueMayUseAnyName(t *testing.T) {
	const rows, columns = 66, 17
	adding := epilogue.Epilogue{Begin: func(k *kernel.Kernel) epilogue.Function {
		alpha := k.Param("alpha", dtype.F32)
		return func(p epilogue.Pair) [2]kernel.Value {
			return [2]kernel.Value{p.Values[0].Add(alpha), p.Values[1].Add(alpha)}
		}
	}}
	for _, target := range []ptx.Target{ptx.SM75, ptx.SM90a} {
		got, err := apply(sim.Config{Target: target}.Open(), adding, columns, make([]float32, rows*columns), device.F32(3))
		if err != nil || !slices.Equal(got, slices.Repeat([]float32{3}, rows*columns)) {
			t.Errorf("%v: %v, %v; want threes", target, got, err)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for want, e := range map[string]epilogue.Epilogue{
		"cannot be named":        epilogue.Bias(dtype.F32).Then(epilogue.Bias(dtype.F32)),
		"must be the last":       epilogue.SwiGLU().Then(epilogue.ReLU()),
		"whole heads":            epilogue.Rotary(3, 6),
		"each one f32":           epilogue.Map(func(x kernel.Value) kernel.Value { return x.To(dtype.BF16) }),
		"is Fused and has a Beg": {Halves: true},
		"bias":                   epilogue.Bias(dtype.F32),
	} {
		if _, err := apply(sim.Config{}.Open(), e, 16, make([]float32, 16)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v, want %q", err, want)
		}
	}
}
