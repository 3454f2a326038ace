package kernel_test

import (
	"math"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/kernel"
	"github.com/gpuisa/gpuisa/internal/testtool/drivers"
)

// TestSmallFloatsAreExact decodes every code of each format, and encodes every value, every tie, and the f32 on each side of each tie.
func TestSmallFloatsAreExact(t *testing.T) {
	types := []dtype.Type{dtype.F16, dtype.BF16, dtype.E4M3, dtype.E5M2, dtype.E2M3, dtype.E3M2, dtype.E2M1, dtype.UE8M0, dtype.UE4M3}
	const codes, near = 1 << 16, 4
	drivers.Everywhere(t, func(t *testing.T, d device.Device) {
		k := kernel.New(d.Info(), "small")
		var args []device.Arg
		var checks []func()
		for _, typ := range types {
			count := 1 << typ.Bits()
			small := sequenceOf(count, func(i int) cell { return cell{code: uint64(i)} })
			wide := sequenceOf(near*count, func(i int) cell {
				value, below := floatOf(typ, uint64(i/near)), floatOf(typ, uint64(max(i/near, 1)-1))
				if math.IsNaN(value) || math.IsInf(value, 0) {
					value = 2*below - floatOf(typ, uint64(max(i/near, 2)-2)) // where the next value would be
				}
				tie := rounded(dtype.F32, (value+below)/2)
				return cell{code: truncated(dtype.U32, []uint64{rounded(dtype.F32, floatOf(typ, uint64(i/near))), tie, tie - 1, tie + 1}[i%near])}
			})
			name, decoded, encoded := typ.String(), devicetest.Output[uint32](t, d, count), devicetest.Output[byte](t, d, len(packed(typ, wide)))
			from, values := k.Buffer(name, typ), k.Buffer(name+"_decoded", dtype.F32)
			ties, to := k.Buffer(name+"_ties", dtype.F32), k.Buffer(name+"_encoded", typ)
			k.Each(func(i kernel.Value) {
				k.If(i.Less(k.Int(count)), func() {
					values.Store(i, from.Load(i))
					to.Store(i.Mul(k.Int(near)), ties.LoadVector(i.Mul(k.Int(near)), near))
				})
			})
			args = append(args, devicetest.Upload(t, d, packed(typ, small)), decoded, devicetest.Upload(t, d, packed(dtype.F32, wide)), encoded)
			checks = append(checks, func() {
				checkConverted(t, dtype.F32, typ, small, devicetest.Download[byte](t, decoded))
				checkConverted(t, typ, dtype.F32, wide, devicetest.Download[byte](t, encoded))
			})
		}
		run(t, d, k, codes, args...)
		for _, check := range checks {
			check()
		}
	})
}

func checkConverted(t *testing.T, to, from dtype.Type, inputs []cell, got []byte) {
	t.Helper()
	for i, c := range inputs {
		if want := converted(to, from, c); !same(to, unpacked(to, got, i), want) {
			t.Errorf("the %v %#x is the %v %#x, want %#x", from, c.code, to, unpacked(to, got, i), want.code)
			return
		}
	}
}

func TestWideNumbersRoundOnce(t *testing.T) {
	drivers.Everywhere(t, func(t *testing.T, d device.Device) {
		k := kernel.New(d.Info(), "once")
		out := k.Buffer("out", dtype.BF16)
		// Each lies just beyond a tie, on which it would land as an f32.
		i, f := k.Param("i", dtype.I32), k.Param("f", dtype.F64)
		k.Each(func(kernel.Value) {
			out.Store(k.Int(0), k.Vector(i.To(dtype.BF16), f.To(dtype.BF16)))
			out.Store(k.Int(2), f.To(dtype.F32).To(dtype.F64).Sub(f).Mul(k.Int(1<<40)))
		})
		got := devicetest.Output[uint16](t, d, 3)
		run(t, d, k, 1, got, device.S32(-(1<<30 + 1<<22 + 1)), device.F64(1+0x1p-8+0x1p-40))
		equal(t, "codes", devicetest.Download[uint16](t, got), []uint16{0xce81, 0x3f81, 0xbf80})
	})
}

func TestInfinityLessItselfIsNaN(t *testing.T) {
	d := drivers.Lavapipe(t)
	for _, typ := range []dtype.Type{dtype.F32, dtype.F64} {
		k := kernel.New(d.Info(), "difference")
		data := k.Buffer("data", typ)
		k.Each(func(i kernel.Value) { data.Store(i, data.Load(i).Sub(data.Load(i))) })
		b := devicetest.Upload(t, d, packed(typ, []cell{{code: rounded(typ, math.Inf(1))}}))
		if run(t, d, k, 1, b); !math.IsNaN(floatOf(typ, unpacked(typ, devicetest.Download[byte](t, b), 0))) {
			t.Errorf("in %v, ∞ - ∞ is a number", typ)
		}
	}
}

func TestApproximations(t *testing.T) {
	sigmoid := func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }
	functions := []struct {
		name     string
		device   func(kernel.Value) kernel.Value
		host     func(float64) float64
		from, to float64
		// absolute is what it may be off by, beside 2⁻¹⁸ of its value.
		absolute float64
	}{
		{"Sqrt", kernel.Value.Sqrt, math.Sqrt, 0, 1e6, 0},
		{"Rsqrt", kernel.Value.Rsqrt, func(x float64) float64 { return 1 / math.Sqrt(x) }, 1e-3, 100, 0},
		{"Rcp", kernel.Value.Rcp, func(x float64) float64 { return 1 / x }, -9, 10, 0},
		{"Div", func(x kernel.Value) kernel.Value { return x.Kernel().Int(3).Div(x) }, func(x float64) float64 { return 3 / x }, -9, 10, 0},
		{"Exp2", kernel.Value.Exp2, math.Exp2, -100, 100, 0},
		{"Exp", kernel.Value.Exp, math.Exp, -20, 20, 0},
		{"Log2", kernel.Value.Log2, math.Log2, 1e-3, 100, 0x1p-21},
		{"Log", kernel.Value.Log, math.Log, 1e-3, 100, 0x1p-21},
		{"Sin", kernel.Value.Sin, math.Sin, -math.Pi, math.Pi, 0x1p-20},
		{"Cos", kernel.Value.Cos, math.Cos, -math.Pi, math.Pi, 0x1p-20},
		{"Tanh near 0", kernel.Value.Tanh, math.Tanh, -0.5, 0.5, 0},
		{"Tanh", kernel.Value.Tanh, math.Tanh, -200, 200, 0},
		{"Erf", kernel.Value.Erf, math.Erf, -6, 6, 1e-6},
		{"Sigmoid", kernel.Value.Sigmoid, sigmoid, -200, 200, 1e-9},
		{"SiLU", kernel.Value.SiLU, func(x float64) float64 { return x * sigmoid(x) }, -20, 20, 0},
		{"GELU", kernel.Value.GELU, func(x float64) float64 { return x * math.Erfc(-x/math.Sqrt2) / 2 }, -8, 8, 1e-6},
		{"GELUTanh", kernel.Value.GELUTanh, func(x float64) float64 { return x * (1 + math.Tanh(math.Sqrt(2/math.Pi)*(x+0.044715*x*x*x))) / 2 }, -30, 30, 1e-8},
	}
	const count = 256
	inputs := sequenceOf(count*len(functions), func(i int) float32 {
		f := functions[i/count]
		return float32(f.from + (f.to-f.from)*float64(i%count)/(count-1))
	})
	drivers.Everywhere(t, func(t *testing.T, d device.Device) {
		k := kernel.New(d.Info(), "maths")
		data := k.Buffer("data", dtype.F32)
		k.Each(func(i kernel.Value) {
			for j, f := range functions {
				data.From(i).Store(k.Int(j*count), f.device(data.From(i).Load(k.Int(j*count))))
			}
		})
		b := devicetest.Upload(t, d, inputs)
		run(t, d, k, count, b)
		for i, got := range devicetest.Download[float32](t, b) {
			f := functions[i/count]
			if want := f.host(float64(inputs[i])); !(math.Abs(float64(got)-want) <= math.Abs(want)*0x1p-18+f.absolute) {
				t.Fatalf("%s(%v) is %v, want %v", f.name, inputs[i], got, want)
			}
		}
	})
}
