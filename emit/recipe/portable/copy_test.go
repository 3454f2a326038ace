package portable_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/kernel"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/emit/recipe/check"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/portable"
	"github.com/gpuisa/gpuisa/internal/testtool/drivers"
	"github.com/gpuisa/gpuisa/tensor"
)

func ok[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// spread returns a layout of a shape whose axes lie in some order, with gaps of so many elements after each.
func spread(typ dtype.Type, shape, order, gaps []int) tensor.Layout {
	strides, next := make([]int, len(shape)), 1
	for i, axis := range order {
		strides[axis] = next
		next = next*max(shape[axis], 1) + gaps[i]
	}
	return tensor.Strided(typ, shape, strides)
}

// uploadAs puts values on a device in a layout, so many bytes into an allocation.
func uploadAs(t testing.TB, d device.Device, l tensor.Layout, skipped int, values []float32) tensor.View {
	t.Helper()
	data := make([]byte, skipped+l.Bytes())
	if err := l.Over(data[skipped:]).Set(ok(tensor.New(l.Type(), values, l.Shape()...))(t)); err != nil {
		t.Fatal(err)
	}
	return l.On(ok(device.Upload(d, data))(t).Slice(skipped, l.Bytes()))
}

// checkCopy copies numbers that every type holds.
func checkCopy(t *testing.T, d device.Device, c *recipe.DeviceCopy, dst, src tensor.Layout, skipped int) {
	t.Helper()
	values, random := make([]float32, src.Count()), rand.New(rand.NewPCG(1, 2))
	for i := range values {
		values[i] = []float32{0, 1, 2, 3, 4, 6}[random.IntN(6)]
	}
	from := uploadAs(t, d, src, skipped, values)
	const margin = 32
	want := bytes.Repeat([]byte{check.Poison}, dst.Bytes()+2*margin)
	all := ok(device.Upload(d, want))(t)
	err := errors.Join(
		dst.Over(want[margin:]).Set(ok(tensor.New(dst.Type(), values, dst.Shape()...))(t)),
		check.Once(t.Context(), d, func(s device.Stream) error { return c.Enqueue(s, dst.On(all.Slice(margin, dst.Bytes())), from) }),
	)
	if err != nil || !bytes.Equal(ok(device.Download[byte](all))(t), want) {
		t.Errorf("copying %v, %d bytes in, to %v gave other bytes, or the error %v", src, skipped, dst, err)
	}
}

func TestCopyTakesEachPathOnEveryDevice(t *testing.T) {
	turned := func(typ dtype.Type, rows, columns int) tensor.Layout {
		return tensor.Strided(typ, []int{rows, columns}, []int{1, rows})
	}
	drivers.Everywhere(t, func(t *testing.T, d device.Device) {
		c := ok(recipe.NewCopy(d, recipe.CopyConfig{}))(t)
		checkCopy(t, d, c, tensor.Dense(dtype.BF16, 260), tensor.Dense(dtype.F32, 260), 16)
		checkCopy(t, d, c, tensor.Dense(dtype.F16, 72, 136), turned(dtype.BF16, 72, 136), 0)
		checkCopy(t, d, c, tensor.Dense(dtype.E4M3, 35, 67), turned(dtype.F32, 35, 67), 4)
		checkCopy(t, d, c, tensor.Dense(dtype.E2M1, 5, 3), turned(dtype.I4, 5, 3), 1)
	})
}

func TestCopyOfRandomViews(t *testing.T) {
	d, random := sim.Config{}.Open(), rand.New(rand.NewPCG(20, 0))
	c := ok(recipe.NewCopy(d, recipe.CopyConfig{}))(t)
	types := []dtype.Type{dtype.U8, dtype.I16, dtype.I64, dtype.F16, dtype.BF16, dtype.F32, dtype.F64, dtype.E4M3, dtype.E2M1, dtype.I4}
	for range 150 {
		shape := make([]int, random.IntN(tensor.MaxRank+1))
		for i := range shape {
			shape[i] = []int{1, 2, 3, 8, 16, 33}[random.IntN(min(6, 8-len(shape)))]
		}
		layout := func(evenRows bool) tensor.Layout {
			for {
				gaps := make([]int, len(shape))
				for i := range gaps {
					gaps[i] = []int{0, 0, 0, 1, 16}[random.IntN(5)]
				}
				l := spread(types[random.IntN(len(types))], shape, random.Perm(len(shape)), gaps)
				oddRow := slices.ContainsFunc(random.Perm(len(shape)), func(axis int) bool { return !l.IsContiguous(axis) && l.Stride(axis)%2 != 0 })
				if !evenRows || l.Type().Bits() > 4 || !oddRow {
					return l
				}
			}
		}
		dst, src := layout(true), layout(false)
		checkCopy(t, d, c, dst, src, src.Type().Bytes([]int{0, 0, 1, 4}[random.IntN(4)]))
	}
}

func TestAHugeCopyIsSplitOrRefused(t *testing.T) {
	const rows, columns = 1<<16 + 1, 1 << 16
	dst, src := tensor.Dense(dtype.F16, rows, columns), tensor.Dense(dtype.BF16, rows, columns)
	planFor := func(target string) contract.Plan {
		plan := contract.Plan{Device: ok(kernel.Target(target))(t)}
		portable.Copy(&plan, dst.On(device.Buffer{Size: dst.Bytes()}), src.On(device.Buffer{Offset: dst.Bytes(), Size: src.Bytes()}))
		return plan
	}
	plan, next := planFor("sm_90"), 0
	for _, step := range plan.Steps {
		if part := step.Launch.Args[0].(device.Buffer); part.Offset == next && step.Launch.Dependent {
			next += part.Size
		}
	}
	if plan.Err != nil || next != dst.Bytes() {
		t.Errorf("%d dependent launches cover %d of %d bytes; %v", len(plan.Steps), next, dst.Bytes(), plan.Err)
	}
	src = tensor.Strided(dtype.BF16, []int{2, 8}, []int{1 << 31, 1})
	dst = tensor.Dense(dtype.F16, 2, 8)
	if err := planFor("vulkan").Err; !errors.Is(err, device.ErrUnsupported) {
		t.Errorf("on Vulkan, rows that lie 2³¹ elements apart give the error %v", err)
	}
}

func TestCopyRefusals(t *testing.T) {
	d := sim.Config{}.Open()
	c, s := ok(recipe.NewCopy(d, recipe.CopyConfig{}))(t), d.NewStream()
	a, b, packed := ok(tensor.Alloc(d, dtype.F32, 4, 4))(t), ok(tensor.Alloc(d, dtype.F32, 4, 4))(t), ok(tensor.Alloc(d, dtype.NVFP4, 4, 4))(t)
	for want, err := range map[string]error{
		"one shape":       c.Enqueue(s, a, b.Rows(0, 2)),
		"overlap":         c.Enqueue(s, a, a.Transposed()),
		"in one place":    c.Enqueue(s, a.Index(0, 0).Repeated(4), b),
		"scale factors":   c.Enqueue(s, packed, b),
		"not set":         c.Enqueue(s, a, tensor.View{}),
		"at a whole byte": c.Enqueue(s, tensor.Strided(dtype.I4, []int{4, 4}, []int{5, 1}).On(a.Buffer), b),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want %q", err, want)
		}
	}
}
