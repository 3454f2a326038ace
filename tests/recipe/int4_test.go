package recipe_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/emit/recipe/check"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/minifloat"
	"github.com/gpuisa/gpuisa/tensor"
)

// int4Weights has every code, -8 too, and scale factors of either sign with the exponents that are given.
func int4Weights(n, k int, seed uint64, exponent func(row, group int) int) tensor.Matrix {
	random, m := rand.New(rand.NewPCG(seed, 0)), tensor.Matrix{Type: dtype.Int4, Rows: n, Columns: k}
	for row := range n {
		for range dtype.Int4.Bytes(k) {
			m.Data = append(m.Data, byte(random.Uint32()))
		}
		for group := range dtype.Int4.Scales(k) {
			factor := math.Ldexp((1+random.Float64())*float64(1-2*random.IntN(2)), exponent(row, group))
			m.Scales = binary.LittleEndian.AppendUint16(m.Scales, uint16(minifloat.BF16.FromFloat64(factor)))
		}
	}
	return m
}

func usualExponents(row, group int) int { return (row+2*group)%5 - 8 }

func newInt4GEMM(t *testing.T, gpu device.Device, c recipe.GEMMConfig) *recipe.DeviceGEMM {
	t.Helper()
	c.Type = dtype.Int4
	gemm, err := recipe.NewGEMM(gpu, c)
	testfiles.Must(t, err)
	return gemm
}

// packWeights packs as the kernel for one row does.
func packWeights(t *testing.T, gpu device.Device, gemm *recipe.DeviceGEMM, weights ...tensor.Matrix) (p recipe.Product) {
	t.Helper()
	g, err := gemm.For(recipe.Size{M: 1, N: weights[0].Rows, K: weights[0].Columns}, recipe.Form{})
	testfiles.Must(t, err)
	var codes, scales []tensor.Host
	for _, m := range weights {
		codes, scales = append(codes, m.Elements()), append(scales, m.Factors())
	}
	p.B, p.ScaleB = packAll(t, gpu, g.PackB, codes), packAll(t, gpu, g.PackScales, scales)
	return p
}

// multiplyPacked returns A·Bᵀ in f32.
func multiplyPacked(t *testing.T, gpu device.Device, gemm *recipe.DeviceGEMM, p recipe.Product, a tensor.Host, n int) (tensor.Host, error) {
	t.Helper()
	var err error
	p.A, err = tensor.Upload(gpu, a)
	testfiles.Must(t, err)
	shape := a.Shape()
	shape[len(shape)-1] = n
	got, err := check.Run(t.Context(), gpu, []tensor.Layout{tensor.Dense(dtype.F32, shape...)}, func(s device.Stream, outputs []tensor.View) error {
		p.D = outputs[0]
		return gemm.Enqueue(s, p)
	})
	if err != nil {
		return tensor.Host{}, err
	}
	return got[0], nil
}

// picker returns rows of A that each pick one column of B, so that D shows single weights.
func picker(t *testing.T, of dtype.Type, m, k int) (a tensor.Host, column func(row int) int) {
	t.Helper()
	values, column := make([]float32, m*k), func(row int) int { return (k - 1 + 37*row) % k }
	for row := range m {
		values[row*k+column(row)] = 1
	}
	a, err := tensor.New(of, values, m, k)
	testfiles.Must(t, err)
	return a, column
}

// Whichever kernel a problem gets, each weight is its code times its factor, rounded once to the type of A.
func TestInt4IsPackedOnceForAnyM(t *testing.T) {
	const n, k = 24, 264
	for _, c := range []struct {
		target      ptx.Target
		activations dtype.Type
		rows        []int
		exponent    func(row, group int) int
	}{
		// bf16 has room for any factor, and for very different ones in one row.
		{ptx.SM90a, dtype.BF16, []int{1, 70, 513}, func(row, group int) int { return 9*row - 110 + 10*group }},
		{ptx.SM80, dtype.BF16, []int{40, 65}, func(row, group int) int { return 100 - 55*group - row }},
		// In f16 a row's factors may be 2^8 apart, and the kernels for few rows have no limit on their size.
		{ptx.SM100a, dtype.F16, []int{9, 65}, func(row, group int) int { return row/2 - 12 + 3*group }},
		{ptx.SM90a, dtype.F16, []int{33}, func(row, group int) int { return 9*row - 100 - 4*group }},
	} {
		t.Run(fmt.Sprint(c.target, "/", c.activations), func(t *testing.T) {
			t.Parallel()
			gpu, weights := sim.Config{}.Open(), int4Weights(n, k, 1, c.exponent)
			gemm := newInt4GEMM(t, gpu, recipe.GEMMConfig{Target: c.target, Activations: c.activations})
			packed := packWeights(t, gpu, gemm, weights)
			for _, m := range c.rows {
				a, column := picker(t, c.activations, m, k)
				d, err := multiplyPacked(t, gpu, gemm, packed, a, n)
				testfiles.Must(t, err)
				for i := range m * n {
					// The product has 11 bits at most, which an f16 holds.
					want := weights.At(i%n, column(i/n))
					if c.activations == dtype.BF16 {
						want = float64(minifloat.BF16.Float32(minifloat.BF16.FromFloat64(want)))
					}
					if got := d.At(i/n, i%n); got != want {
						t.Fatalf("with an M of %d, the weight at %d, %d is %v, want %v", m, i%n, column(i/n), got, want)
					}
				}
			}
		})
	}
}

func TestInt4InF16LosesLittleOfMuchSmallerGroups(t *testing.T) {
	const n, k, m = 16, 1024, 32
	gpu, weights := sim.Config{}.Open(), int4Weights(n, k, 1, func(_, group int) int { return -4 * group })
	gemm := newInt4GEMM(t, gpu, recipe.GEMMConfig{Target: ptx.SM80, Activations: dtype.F16})
	a, column := picker(t, dtype.F16, m, k)
	d, err := multiplyPacked(t, gpu, gemm, packWeights(t, gpu, gemm, weights), a, n)
	testfiles.Must(t, err)
	for i := range m * n {
		if got, want := d.At(i/n, i%n), weights.At(i%n, column(i/n)); !(math.Abs(got-want) <= 0x1p-14) {
			t.Fatalf("the weight at %d, %d is %v, want %v within 2^-14 of the row's largest factor", i%n, column(i/n), got, want)
		}
	}
}

func TestInt4TakesBatchesAndGroups(t *testing.T) {
	const n, k, m = 16, 128, 70
	gpu, weights := sim.Config{}.Open(), []tensor.Matrix{int4Weights(n, k, 1, usualExponents), int4Weights(n, k, 2, usualExponents)}
	gemm := newInt4GEMM(t, gpu, recipe.GEMMConfig{Target: ptx.SM80, Activations: dtype.F16})
	p := packWeights(t, gpu, gemm, weights...)
	a, column := picker(t, dtype.F16, 2*m, k)
	batch, err := multiplyPacked(t, gpu, gemm, p, a.Reshape(2, m, k), n)
	testfiles.Must(t, err)
	counts, err := tensor.New(dtype.I32, []float32{m, m}, 2)
	testfiles.Must(t, err)
	p.Groups, err = tensor.Upload(gpu, counts)
	testfiles.Must(t, err)
	grouped, err := multiplyPacked(t, gpu, gemm, p, a, n)
	testfiles.Must(t, err)
	for i := range 2 * m * n {
		row := i / n
		if want := weights[row/m].At(i%n, column(row)); batch.At(row/m, row%m, i%n) != want || grouped.At(row, i%n) != want {
			t.Fatalf("at %d, %d a batch gives %v and groups %v, want %v", row, i%n, batch.At(row/m, row%m, i%n), grouped.At(row, i%n), want)
		}
	}
}

func TestInt4PackedForAnotherSizeIsRefused(t *testing.T) {
	gpu := sim.Config{}.Open()
	gemm := newInt4GEMM(t, gpu, recipe.GEMMConfig{Target: ptx.SM80})
	p := packWeights(t, gpu, gemm, int4Weights(16, 128, 1, usualExponents))
	for _, m := range []int{1, 100} {
		const want = "has 1024 bytes and its ScaleB 64; for 1 of 16x256 in int4 they must have 2048 and 96"
		if _, err := multiplyPacked(t, gpu, gemm, p, tensor.Zeros(dtype.BF16, m, 256), 16); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with an M of %d: %v, want %q", m, err, want)
		}
	}
}

func TestInt4IsArrangedOnTheDeviceAsOnTheHost(t *testing.T) {
	gpu := sim.Config{}.Open()
	gemm := newInt4GEMM(t, gpu, recipe.GEMMConfig{Target: ptx.SM80})
	for _, size := range []recipe.Size{{M: 1, N: 1, K: 8}, {M: 1, N: 27, K: 1160}} {
		wild := func(row, group int) int { return 10*row - 135 - group }
		weights := []tensor.Matrix{int4Weights(size.N, size.K, 1, wild), int4Weights(size.N, size.K, 2, usualExponents)}
		want := packWeights(t, gpu, gemm, weights...)
		g, err := gemm.For(size, recipe.Form{})
		testfiles.Must(t, err)
		p := recipe.Product{Size: size}
		p.B = stack(t, gpu, size.K, []tensor.Host{weights[0].Elements(), weights[1].Elements()})
		p.ScaleB = stack(t, gpu, dtype.Int4.Scales(size.K), []tensor.Host{weights[0].Factors(), weights[1].Factors()})
		plan := contract.Plan{Device: gpu.Info(), Alloc: gpu.Alloc}
		g.Arrange(&plan, &p)
		testfiles.Must(t, check.Once(t.Context(), gpu, func(s device.Stream) error { return enqueueSteps(gpu, s, plan) }))
		for i, pair := range [][2]tensor.View{{p.B, want.B}, {p.ScaleB, want.ScaleB}} {
			ours, err := pair[0].Download()
			testfiles.Must(t, err)
			hosts, err := pair[1].Download()
			testfiles.Must(t, err)
			if !bytes.Equal(ours.Data, hosts.Data) {
				t.Errorf("%v: the device arranges operand %d as\n%x, and the host as\n%x", size, i, ours.Data, hosts.Data)
			}
		}
		for _, step := range plan.Steps {
			assemble(t, step.Kernel.Code, ptx.SM80)
		}
	}
}
