package kernel_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/kernel"
	"github.com/gpuisa/gpuisa/tensor"
)

func begin(t *testing.T, target string) *kernel.Kernel {
	t.Helper()
	on, err := kernel.Target(target)
	must(t, err)
	return kernel.New(on, "test")
}

func TestMistakesNameTheirLine(t *testing.T) {
	type (
		K = *kernel.Kernel
		V = kernel.Value
	)
	foreign := begin(t, "sm_80").Thread()
	for want, mistake := range map[string]func(k K, x V){
		"operands are f32 and u32":    func(k K, x V) { x.Add(k.Thread()) },
		"have 3 and 2 lanes":          func(_ K, x V) { x.Repeat(3).Mul(x.Repeat(2)) },
		"-1 is not a value of u32":    func(k K, _ V) { k.Thread().Add(k.Int(-1)) },
		"0.5 is not a value of u32":   func(k K, _ V) { k.Thread().Mul(k.Float(0.5)) },
		"500 is not a value of e4m3":  func(k K, x V) { x.To(dtype.E4M3).Min(k.Int(500)) },
		"And takes integers, not f32": func(_ K, x V) { x.And(x) },
		"Exp takes floats of up to":   func(_ K, x V) { x.To(dtype.F64).Exp() },
		"divided by the constant 0":   func(k K, _ V) { k.Thread().Rem(k.Int(0)) },
		"the count must be a u32":     func(k K, x V) { k.Thread().Shl(x) },
		"Add: a value is unset":       func(_ K, x V) { V{}.Sqrt().Lane(0).To(dtype.F32).Add(x) },
		"another kernel":              func(k K, _ V) { k.Thread().Add(foreign) },
		"no lanes 1 up to 2":          func(_ K, x V) { x.Lane(1) },
		"no whole number of u64":      func(_ K, x V) { x.Bitcast(dtype.U64) },
		"none is not a type":          func(k K, _ V) { k.Buffer("b", 0).Load(k.Int(0)) },
		`cannot be named "x"`:         func(k K, _ V) { k.Buffer("x", dtype.U8) },
		`cannot be named "a;b"`:       func(k K, _ V) { k.Param("a;b", dtype.U8) },
		"the index is f32":            func(k K, x V) { k.Buffer("b", dtype.U8).Store(x, x) },
		"store them in pairs":         func(k K, x V) { k.Buffer("b", dtype.E2M1).Store(k.Int(0), x) },
		"the buffer is unset":         func(k K, x V) { kernel.Buffer{}.Store(k.Int(0), x) },
		"does not work on f16":        func(k K, x V) { k.Buffer("b", dtype.F16).AtomicAdd(k.Int(0), x) },
		"bytes for a block":           func(k K, _ V) { k.Shared("s", dtype.F32, 1<<20) },
		"takes 1 indexes, not 0":      func(k K, _ V) { k.Tensor("t", dtype.F32, 2).Row() },
		"no axis 2":                   func(k K, _ V) { k.Tensor("t", dtype.F32, 2).Extent(2) },
		"cannot have 48 threads":      func(k K, _ V) { k.SetThreads(48) },
		"256 threads already":         func(k K, x V) { k.BlockSum(x); k.SetThreads(64) },
		"team cannot have 3":          func(k K, x V) { k.TeamSum(x, 3) },
		"Barrier is inside Each":      func(k K, _ V) { k.Each(func(V) { k.Barrier() }) },
		"must have one; Select":       func(k K, x V) { k.If(x.Repeat(2).Less(x), k.Return) },
		"must be positive":            func(k K, _ V) { k.For(k.Int(9), k.Int(0), k.Int(-1), func(V) {}) },
		"Break is outside any":        func(k K, _ V) { k.Break() },
		"the variable has 1 lanes":    func(k K, x V) { k.Var(x).Set(x.Repeat(2)) },
		"ended":                       func(k K, x V) { k.If(x.IsNaN(), func() { x = x.Neg() }); x.Neg() },
	} {
		for _, target := range []string{"sm_80", "vulkan", "opencl"} {
			k := begin(t, target)
			mistake(k, k.Param("x", dtype.F32))
			if _, err := k.Build(); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "errors_test.go:") {
				t.Errorf("%s: the error is %v; want %q, at a line of this file", target, err, want)
			}
		}
	}
}

func TestNewRefusesWhatIsNoDevice(t *testing.T) {
	if _, err := kernel.New(device.Info{}, "k").Build(); err == nil || !strings.Contains(err.Error(), "kernel.Target") {
		t.Errorf("with an empty Info the error is %v", err)
	}
	if _, err := kernel.Target("metal"); err == nil || !strings.Contains(err.Error(), "vulkan or opencl") {
		t.Errorf("for an unknown target the error is %v", err)
	}
}

// nowhere returns a view of memory that no launch will touch.
func nowhere(l tensor.Layout, offset int) device.Arg {
	return kernel.View(l.On(device.Buffer{Offset: offset, Size: l.Bytes()}))
}

func TestLaunchChecksItsArguments(t *testing.T) {
	k := begin(t, "vulkan")
	y, x, scale := k.Tensor("y", dtype.F16, 2), k.Buffer("x", dtype.F16), k.Param("scale", dtype.F16)
	y.Row(k.Block()).Store(k.Int(0), x.LoadVector(k.Int(0), 8).Mul(scale))
	built, err := k.Build()
	must(t, err)
	matrix := func(shape, strides []int) device.Arg { return nowhere(tensor.Strided(dtype.F16, shape, strides), 0) }
	good, vector, one := matrix([]int{2, 8}, []int{8, 1}), nowhere(tensor.Dense(dtype.F16, 8), 0), device.Value[uint16](0x3c00)
	if _, err := built.Launch(2, good, vector, one); err != nil {
		t.Fatal(err)
	}
	for want, args := range map[string][]device.Arg{
		"takes 3 arguments (y, x, scale), and is given 1": {good},
		"y of test: it is a device.Buffer":                {device.Null, vector, one},
		"must be of f16":                                  {nowhere(tensor.Dense(dtype.BF16, 2, 8), 0), vector, one},
		"at most 2 axes":                                  {nowhere(tensor.Dense(dtype.F16, 1, 2, 8), 0), vector, one},
		"side by side":                                    {matrix([]int{2, 8}, []int{1, 2}), vector, one},
		"16 aligned bytes of a row":                       {matrix([]int{2, 8}, []int{12, 1}), vector, one},
		"lie in one place":                                {matrix([]int{2, 8}, []int{0, 1}), vector, one},
		"Vulkan indexes with 32 bits":                     {matrix([]int{2, 8}, []int{1 << 31, 1}), vector, one},
		"x of test: it starts at offset 2":                {good, nowhere(tensor.Dense(dtype.F16, 8), 2), one},
		"must be dense":                                   {good, matrix([]int{8}, []int{2}), one},
		"the tensor is not set":                           {good, kernel.View(tensor.View{}), one},
		"it is a <nil>":                                   {good, nil, one},
		"must be one f16":                                 {good, vector, device.F32(1)},
	} {
		_, err := built.Launch(2, args...)
		if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, device.ErrUnsupported) != strings.HasPrefix(want, "Vulkan") {
			t.Errorf("the error is %v, want %q", err, want)
		}
	}
	if _, err := built.Launch(-1, good, vector, one); err == nil {
		t.Error("a negative size is taken")
	}
}
