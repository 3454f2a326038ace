package portable_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/emit/recipe/check"
	"github.com/gpuisa/gpuisa/internal/testtool/drivers"
	"github.com/gpuisa/gpuisa/tensor"
)

func noise(seed uint64, count int) []float32 {
	values, random := make([]float32, count), rand.New(rand.NewPCG(seed, 0))
	for i := range values {
		values[i] = float32(random.NormFloat64())
	}
	return values
}

func onDevice(t testing.TB, d device.Device, typ dtype.Type, values []float32, shape ...int) tensor.View {
	t.Helper()
	return ok(tensor.Upload(d, ok(tensor.New(typ, values, shape...))(t)))(t)
}

func onHost(t testing.TB, v tensor.View) tensor.Host {
	t.Helper()
	return ok(v.Download())(t)
}

// solve queues one problem, and waits for it.
func solve[Problem any](t testing.TB, d device.Device, r *recipe.Rows[Problem], p Problem) {
	t.Helper()
	if err := check.Once(t.Context(), d, func(s device.Stream) error { return r.Enqueue(s, p) }); err != nil {
		t.Fatal(err)
	}
}

func TestNormsInPlace(t *testing.T) {
	d := sim.Config{}.Open()
	// The second is too long for 32 threads to hold.
	for _, columns := range []int{40, 1100} {
		x, residual := onDevice(t, d, dtype.BF16, noise(1, 3*columns), 3, columns), onDevice(t, d, dtype.F32, noise(2, 3*columns), 3, columns)
		in := check.NormInputs{X: onHost(t, x), Residual: onHost(t, residual)}
		solve(t, d, ok(recipe.NewLayerNorm(d, recipe.NormConfig{Threads: 32}))(t), recipe.NormProblem{Out: x, X: x, Residual: residual, Sum: residual})
		ok(check.Norm(onHost(t, x), onHost(t, residual), in, 1e-5, true))(t)

		in = check.NormInputs{X: onHost(t, x), Residual: onHost(t, residual)}
		solve(t, d, ok(recipe.NewRMSNorm(d, recipe.NormConfig{Threads: 32}))(t), recipe.NormProblem{Out: x, X: x, Residual: residual})
		ok(check.Norm(onHost(t, x), tensor.Host{}, in, 1e-5, false))(t)
	}
}

// TestOneGraphServesEveryToken replays the steps of decoding that read and write their positions and tokens on the device.
func TestOneGraphServesEveryToken(t *testing.T) {
	const vocabulary, heads, size, capacity, first = 50, 2, 16, 4, 1_000_000
	drivers.Everywhere(t, func(t *testing.T, d device.Device) {
		config := recipe.RotaryConfig{Size: size, Base: 500_000}
		embedding := onDevice(t, d, dtype.BF16, noise(3, vocabulary*3*heads*size), vocabulary, 3*heads*size)
		fused := ok(tensor.Alloc(d, dtype.BF16, 1, 3*heads*size))(t)
		part := func(i int) tensor.View { return fused.Reshape(1, 3, heads, size).Index(1, i) }
		cache := func() tensor.View {
			return onDevice(t, d, dtype.F16, make([]float32, heads*capacity*size), heads, capacity, size).Permute(1, 0, 2)
		}
		keys, values, state := cache(), cache(), onDevice(t, d, dtype.I32, []float32{7, 0, 0}, 3)
		token, position, slot := state.Slice(0, 0, 1), state.Slice(0, 1, 2), state.Slice(0, 2, 3)

		gather, scatter := ok(recipe.NewGather(d, recipe.RowConfig{}))(t), ok(recipe.NewScatter(d, recipe.RowConfig{}))(t)
		rotary, argmax := ok(recipe.NewRotary(d, config))(t), ok(recipe.NewArgmax(d, recipe.RowConfig{}))(t)
		var queued error
		step := ok(d.Capture(func(s device.Stream) {
			queued = errors.Join(
				gather.Enqueue(s, recipe.GatherProblem{Out: fused, X: embedding, Indexes: token}),
				rotary.Enqueue(s, recipe.RotaryProblem{Out: keys, X: part(1), Positions: position, Slots: slot}),
				scatter.Enqueue(s, recipe.ScatterProblem{Out: values, X: part(2), Indexes: slot}),
				argmax.Enqueue(s, recipe.ReduceProblem{Out: token, X: fused.Columns(1, vocabulary)}),
			)
		}))(t)
		table, want := onHost(t, embedding), 7
		var rows []float32
		// The last slot lies outside the cache, and is skipped.
		for i := range int32(capacity + 1) {
			ok(0, errors.Join(queued, check.Once(t.Context(), d, func(s device.Stream) error {
				s.Upload(state.Slice(0, 1, 3).Buffer, device.Bytes([]int32{first + i, i}))
				s.Replay(step)
				return nil
			})))(t)
			row := table.Index(0, want).Values()
			rows, want = append(rows, row...), slices.Index(row[1:vocabulary], slices.Max(row[1:vocabulary]))
			if got := devicetest.Download[int32](t, token.Buffer)[0]; int(got) != want {
				t.Fatalf("token %d is %d, want %d", i, got, want)
			}
		}
		all := ok(tensor.New(dtype.BF16, rows, capacity+1, 3, heads, size))(t).Slice(0, 0, capacity)
		positions := ok(tensor.New(dtype.I32, []float32{first, first + 1, first + 2, first + 3}, capacity))(t)
		ok(check.Rotary(onHost(t, keys), all.Index(1, 1), positions, config, d.Info()))(t)
		ok(check.Copied(onHost(t, values), all.Index(1, 2)))(t)
		ok(0, errors.Join(step.Close(), rotary.Close()))(t)
	})
}

func TestRotaryLayouts(t *testing.T) {
	d := sim.Config{}.Open()
	positions := onDevice(t, d, dtype.I64, []float32{3, 0, 131071}, 3)
	for _, interleaved := range []bool{false, true} {
		for _, c := range []struct{ size, skipped int }{{2, 0}, {6, 0}, {8, 1}, {8, 2}, {64, 0}} {
			config := recipe.RotaryConfig{Size: c.size, Interleaved: interleaved, Frequencies: make([]float64, c.size/2)}
			for i := range config.Frequencies {
				config.Frequencies[i] = 7 - 1.3*float64(i)
			}
			x := onDevice(t, d, dtype.F32, noise(4, 3*2*72), 3, 2, 72).Columns(c.skipped, c.skipped+c.size)
			before := onHost(t, x)
			solve(t, d, ok(recipe.NewRotary(d, config))(t), recipe.RotaryProblem{Out: x, X: x, Positions: positions})
			ok(check.Rotary(onHost(t, x), before, onHost(t, positions), config, d.Info()))(t)
		}
	}
}

// TestRotaryTurnsTheRightWay pins the reference too: a quarter turn takes (a, b) to (-b, a).
func TestRotaryTurnsTheRightWay(t *testing.T) {
	d := sim.Config{}.Open()
	for interleaved, want := range map[bool][]float32{false: {-3, -4, 1, 2}, true: {-2, 1, -4, 3}} {
		x := onDevice(t, d, dtype.BF16, []float32{1, 2, 3, 4}, 1, 4)
		r := ok(recipe.NewRotary(d, recipe.RotaryConfig{Size: 4, Interleaved: interleaved, Frequencies: []float64{math.Pi / 2, math.Pi / 2}}))(t)
		solve(t, d, r, recipe.RotaryProblem{Out: x, X: x, Positions: onDevice(t, d, dtype.U32, []float32{1}, 1)})
		if got := onHost(t, x).Values(); !slices.Equal(got, want) {
			t.Errorf("interleaved %v: got %v, want %v", interleaved, got, want)
		}
	}
}

func TestUnusualValuesInStridedRows(t *testing.T) {
	d, nan, inf := sim.Config{}.Open(), float32(math.NaN()), float32(math.Inf(1))
	for _, columns := range []int{5, 64, 2500} {
		values := noise(5, 2*3*columns)
		rows := slices.Collect(slices.Chunk(values, columns))
		for j := range columns {
			rows[0][j], rows[1][j], rows[2][j] = -inf, 2, 3e38*min(max(rows[2][j], 0), 1)
		}
		rows[3][0], rows[3][columns-1], rows[4][1], rows[4][3] = -inf, 9, nan, 9
		// No two of its axes can be joined.
		x := uploadAs(t, d, spread(dtype.F32, []int{2, 3, columns}, []int{2, 0, 1}, []int{4, 8, 0}), 0, values)
		out, columnsFound := ok(tensor.Alloc(d, dtype.F32, 2, 3, columns))(t), ok(tensor.Alloc(d, dtype.I64, 3, 2))(t).Transposed()

		solve(t, d, ok(recipe.NewArgmax(d, recipe.RowConfig{Threads: 32}))(t), recipe.ReduceProblem{Out: columnsFound, X: x})
		ok(check.Argmax(onHost(t, columnsFound), onHost(t, x)))(t)
		solve(t, d, ok(recipe.NewSoftmax(d, recipe.SoftmaxConfig{Scale: 0.5, Threads: 32}))(t), recipe.SoftmaxProblem{Out: out, X: x})
		ok(check.Softmax(onHost(t, out), onHost(t, x), 0.5))(t)
	}
}

func TestGatherOutsideTheTable(t *testing.T) {
	d := sim.Config{}.Open()
	x, out := onDevice(t, d, dtype.I8, []float32{1, 2, 3, 4}, 2, 2), ok(tensor.Alloc(d, dtype.F32, 4, 2))(t)
	for _, indexes := range []tensor.View{onDevice(t, d, dtype.I32, []float32{1, -1, 2, 0}, 4), onDevice(t, d, dtype.I64, []float32{1, -1, 1 << 32, 0}, 4)} {
		solve(t, d, ok(recipe.NewGather(d, recipe.RowConfig{}))(t), recipe.GatherProblem{Out: out, X: x, Indexes: indexes})
		if got := onHost(t, out).Values(); !slices.Equal(got, []float32{3, 4, 0, 0, 0, 0, 1, 2}) {
			t.Errorf("with %v got %v", indexes.Layout, got)
		}
	}
}

func TestGatedGELUByTanh(t *testing.T) {
	d := sim.Config{}.Open()
	both, out := onDevice(t, d, dtype.F16, noise(6, 3*50), 3, 50), ok(tensor.Alloc(d, dtype.F32, 3, 25))(t)
	p := recipe.ActivationProblem{Out: out, X: both.Columns(0, 25), Up: both.Columns(25, 50)}
	solve(t, d, ok(recipe.NewGELU(d, recipe.GELUConfig{Tanh: true}))(t), p)
	ok(check.Activation(onHost(t, out), onHost(t, p.X), onHost(t, p.Up), check.GELUTanh))(t)
	if _, err := check.Activation(onHost(t, out), onHost(t, p.X), onHost(t, p.Up), check.GELU); !errors.Is(err, check.ErrWrong) {
		t.Errorf("the reference cannot tell the two forms apart: %v", err)
	}
}

func TestQuantizeByBlockRowAndTensor(t *testing.T) {
	const rows, columns = 3, 328
	values := noise(7, rows*columns)
	clear(values[:128])
	values[columns] = float32(math.Inf(-1))
	drivers.Everywhere(t, func(t *testing.T, d device.Device) {
		x, quantize := onDevice(t, d, dtype.BF16, values, rows, columns), ok(recipe.NewQuantize(d, recipe.RowConfig{}))(t)
		for group, layouts := range map[int][]tensor.Layout{
			128:     {tensor.Dense(dtype.E4M3Block, rows, columns), tensor.Strided(dtype.F32, []int{rows, 3}, []int{1, 4})},
			columns: {tensor.Dense(dtype.E5M2, rows, columns), tensor.Dense(dtype.F32, rows, 1)},
			0:       {tensor.Dense(dtype.E4M3, rows, columns), tensor.Dense(dtype.F32)},
		} {
			got := ok(check.Run(t.Context(), d, layouts, func(s device.Stream, out []tensor.View) error {
				return quantize.Enqueue(s, recipe.QuantizeProblem{Out: out[0], X: x, Scales: out[1]})
			}))(t)
			ok(check.Quantized(got[0], got[1], onHost(t, x), group))(t)
		}
	})
}

func TestRowRefusals(t *testing.T) {
	d := sim.Config{}.Open()
	s, alloc := d.NewStream(), func(typ dtype.Type, shape ...int) tensor.View { return ok(tensor.Alloc(d, typ, shape...))(t) }
	x, y, indexes := alloc(dtype.F32, 4, 4), alloc(dtype.F32, 4, 4), alloc(dtype.I32, 4)
	norm, rotary := ok(recipe.NewRMSNorm(d, recipe.NormConfig{}))(t), ok(recipe.NewRotary(d, recipe.RotaryConfig{Size: 4}))(t)
	argmax, gather := ok(recipe.NewArgmax(d, recipe.RowConfig{}))(t), ok(recipe.NewGather(d, recipe.RowConfig{}))(t)
	quantize := ok(recipe.NewQuantize(d, recipe.RowConfig{}))(t)
	refusal := func(_ interface{ Close() error }, err error) error { return err }
	for want, err := range map[string]error{
		"X: the tensor is not set":       norm.Enqueue(s, recipe.NormProblem{Out: y}),
		"Out is 2x4 of f32; its shape":   norm.Enqueue(s, recipe.NormProblem{Out: y.Rows(0, 2), X: x}),
		"must be neighbours":             norm.Enqueue(s, recipe.NormProblem{Out: y, X: x.Transposed()}),
		"Out overlaps X":                 norm.Enqueue(s, recipe.NormProblem{Out: x.Rows(1, 4), X: x.Rows(0, 3)}),
		"Sum overlaps Out":               norm.Enqueue(s, recipe.NormProblem{Out: y, X: x, Residual: y, Sum: y}),
		"Weight overlaps Out":            norm.Enqueue(s, recipe.NormProblem{Out: y, X: x, Weight: y.Index(0, 0)}),
		"no Residual":                    norm.Enqueue(s, recipe.NormProblem{Out: x, X: x, Sum: y}),
		"Weight is 4 of i32; its type":   norm.Enqueue(s, recipe.NormProblem{Out: y, X: x, Weight: indexes}),
		"it must have rows":              norm.Enqueue(s, recipe.NormProblem{Out: alloc(dtype.F32), X: alloc(dtype.F32)}),
		"tokens × heads × 4":             rotary.Enqueue(s, recipe.RotaryProblem{Out: y, X: x.Columns(0, 2), Positions: indexes}),
		"threads would overwrite":        rotary.Enqueue(s, recipe.RotaryProblem{Out: x, X: x, Positions: indexes, Slots: indexes}),
		"Positions is 3 of i32":          rotary.Enqueue(s, recipe.RotaryProblem{Out: y, X: x, Positions: indexes.Slice(0, 0, 3)}),
		"must be i32, u32, i64 or u64":   argmax.Enqueue(s, recipe.ReduceProblem{Out: y.Index(0, 0), X: x}),
		"no greatest element":            argmax.Enqueue(s, recipe.ReduceProblem{Out: indexes, X: x.Columns(0, 0)}),
		"at least two axes":              gather.Enqueue(s, recipe.GatherProblem{Out: y, X: x.Index(0, 0), Indexes: indexes}),
		"Scales is 4x4 of f32; its":      quantize.Enqueue(s, recipe.QuantizeProblem{Out: alloc(dtype.E4M3, 4, 4), X: x, Scales: y}),
		"Epsilon is -1":                  refusal(recipe.NewLayerNorm(d, recipe.NormConfig{Epsilon: -1})),
		"Scale is NaN":                   refusal(recipe.NewSoftmax(d, recipe.SoftmaxConfig{Scale: float32(math.NaN())})),
		"cannot have 100 threads":        refusal(recipe.NewSum(d, recipe.RowConfig{Threads: 100})),
		"must be even":                   refusal(recipe.NewRotary(d, recipe.RotaryConfig{Size: 5})),
		"a head of 4 has 2 pairs":        refusal(recipe.NewRotary(d, recipe.RotaryConfig{Size: 4, Frequencies: []float64{1}})),
		"must be finite, and Base posit": refusal(recipe.NewRotary(d, recipe.RotaryConfig{Size: 4, Base: -2})),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want %q", err, want)
		}
	}
	ok(0, s.Sync(context.Background()))(t)
}
