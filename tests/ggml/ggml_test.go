package ggml

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/minifloat"
)

// A module is one of ggml's source files, compiled, on a simulator of its own.
type module struct {
	*testing.T
	gpu  device.Device
	code []byte
}

func open(t *testing.T, name string) module {
	return module{T: t, gpu: sim.Config{}.Open()}.beside(name)
}

func (m module) beside(name string) module {
	var err error
	if m.code, err = os.ReadFile(filepath.Join(testtool.OptionalDir(m, "GPUISA_GGML"), name+".ptx")); err != nil {
		m.Fatal(err)
	}
	return m
}

// kernel finds the kernel whose mangled name has the given part.
func (m module) kernel(part string, block device.Dim3, shared int) device.Kernel {
	m.Helper()
	name := regexp.MustCompile(`\.entry (_Z\d+` + part + `\w*)`).FindSubmatch(m.code)
	if name == nil {
		m.Fatalf("no kernel is named %s", part)
	}
	return device.Kernel{Code: m.code, Name: string(name[1]), Block: block, SharedBytes: shared}
}

func (m module) launch(part string, grid, block device.Dim3, shared int, args ...device.Arg) {
	m.Helper()
	devicetest.Run(m, m.gpu, m.kernel(part, block, shared), grid, args...)
}

func (m module) random(n int) ([]float64, device.Buffer) {
	random, values, exact := rand.New(rand.NewPCG(uint64(n), 1)), make([]float32, n), make([]float64, n)
	for i := range values {
		values[i] = float32(random.NormFloat64())
		exact[i] = float64(values[i])
	}
	return exact, devicetest.Upload(m, m.gpu, values)
}

// output is left as it was allocated, as ggml leaves it.
func (m module) output(bytes int) device.Buffer {
	b, err := m.gpu.Alloc(bytes)
	if err != nil {
		m.Fatal(err)
	}
	return b
}

func (m module) check(out device.Buffer, want []float64, tolerance float64) {
	m.Helper()
	for i, got := range devicetest.Download[float32](m, out) {
		if math.IsNaN(float64(got)) || math.Abs(float64(got)-want[i]) > tolerance {
			m.Fatalf("element %d is %v, want %v", i, got, want[i])
		}
	}
}

func line(x int) device.Dim3 { return device.Dim3{X: x} }
func i32(x int) device.Arg   { return device.Value(int32(x)) }
func i64(x int) device.Arg   { return device.Value(int64(x)) }

// divisor is the multiplier, the shift and the number itself, with which ggml's kernels divide.
func divisor(d int) device.Arg {
	shift := bits.Len(uint(d - 1))
	return device.Scalar(device.Bytes([]uint32{uint32((1<<shift-uint64(d))<<32/uint64(d) + 1), uint32(shift), uint32(d)}))
}

func dot(a, b []float64) (sum float64) {
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum
}

// byRows applies a function, which is given a row, to each element of the rows.
func byRows(x []float64, cols int, function func(row []float64, first int) func(col int) float64) (y []float64) {
	for first := 0; first < len(x); first += cols {
		element := function(x[first:][:cols], first)
		for col := range cols {
			y = append(y, element(col))
		}
	}
	return y
}

const (
	rows    = 6
	epsilon = 1e-5
)

func TestNorms(t *testing.T) {
	for _, cols := range []int{100, 1500} {
		t.Run(fmt.Sprint(cols), func(t *testing.T) {
			m, n, eps := open(t, "norm"), float64(cols), device.Value(float32(epsilon))
			x, in := m.random(rows * cols)
			other, otherIn := m.random(rows*cols + 1)
			run := func(name string, narrow, shared int, want []float64, args func(out device.Buffer) []device.Arg) {
				threads, out := narrow, m.output(4*len(x))
				if cols >= 1024 {
					threads = 1024
				} else if threads == 32 {
					shared = 0
				}
				m.launch(fmt.Sprintf(name, threads), line(rows), line(threads), shared, args(out)...)
				m.check(out, want, 1e-4)
			}
			strided := func(more ...device.Arg) func(device.Buffer) []device.Arg {
				return func(out device.Buffer) []device.Arg {
					return append([]device.Arg{in, out, i32(cols), i64(cols), i64(len(x)), i64(len(x)), eps}, more...)
				}
			}
			standard := byRows(x, cols, func(row []float64, _ int) func(int) float64 {
				mean := dot(row, slices.Repeat([]float64{1 / n}, cols))
				deviation := math.Sqrt(dot(row, row)/n - mean*mean + epsilon)
				return func(col int) float64 { return (row[col] - mean) / deviation }
			})
			run("norm_f32ILi%d", 32, 256, standard, strided())
			run("group_norm_f32ILi%d", 32, 256, standard, func(out device.Buffer) []device.Arg { return []device.Arg{in, out, i32(cols), i32(len(x)), eps} })
			run("l2_norm_f32ILi%d", 32, 128, byRows(x, cols, func(row []float64, _ int) func(int) float64 {
				length := math.Sqrt(dot(row, row))
				return func(col int) float64 { return row[col] / length }
			}), strided())
			vector := []device.Arg{otherIn, i64(cols), i64(cols), i64(cols), divisor(cols), divisor(1), divisor(1), divisor(1)}
			none := append([]device.Arg{device.Null}, vector[1:]...)
			for i, fused := range [][]device.Arg{slices.Concat(none, none), slices.Concat(vector, none), slices.Concat(vector, vector)} {
				run("rms_norm_f32ILi%dE"+[]string{"Lb0ELb0", "Lb1ELb0", "Lb1ELb1"}[i], 256, 128, byRows(x, cols, func(row []float64, _ int) func(int) float64 {
					root := math.Sqrt(dot(row, row)/n + epsilon)
					return func(col int) float64 {
						return [...]float64{row[col] / root, row[col] / root * other[col], (row[col]/root + 1) * other[col]}[i]
					}
				}), strided(fused...))
			}
			run("rms_norm_back_f32ILi%d", 32, 0, byRows(x, cols, func(row []float64, first int) func(int) float64 {
				gradient, squares := other[first:], dot(row, row)+n*epsilon
				along := dot(row, gradient) / squares
				return func(col int) float64 { return (gradient[col] - along*row[col]) / math.Sqrt(squares/n) }
			}), func(out device.Buffer) []device.Arg { return []device.Arg{otherIn, in, out, i32(cols), eps} })
		})
	}
}

func softmax(x []float64, cols int) []float64 {
	return byRows(x, cols, func(row []float64, _ int) func(int) float64 {
		sum := 0.0
		for _, v := range row {
			sum += math.Exp(v)
		}
		return func(col int) float64 { return math.Exp(row[col]) / sum }
	})
}

func softmaxParams(rows, cols, maskBytes int, scale float32) device.Arg {
	n, c, line := int64(rows), int64(cols), int64(cols*maskBytes)
	return device.Scalar(slices.Concat(device.Bytes([]int64{1, 1, c, n, n, c, n, 1, 1, line, line * n, line * n, 1, 1}), device.Bytes([]float32{scale, 0, 1, 1})))
}

func TestSoftmax(t *testing.T) {
	for _, c := range []struct {
		cols     int
		template string
	}{
		{32, "Lb1ELi32ELi32"}, {64, "Lb1ELi64ELi64"}, {256, "Lb1ELi256ELi256"}, {1024, "Lb1ELi1024ELi1024"}, {4096, "Lb1ELi4096ELi1024"},
		{20, "Lb1ELi0ELi0"}, {333, "Lb1ELi0ELi0"}, {1500, "Lb0ELi0ELi0"},
	} {
		for mangled, format := range map[string]minifloat.Format{"f": minifloat.F32, "6__half": minifloat.F16} {
			t.Run(fmt.Sprint(c.cols, format), func(t *testing.T) {
				m := open(t, "softmax")
				x, in := m.random(rows * c.cols)
				mask, out := make([]float32, len(x)), m.output(4*len(x))
				for i := range x {
					if i%c.cols > c.cols/2+i/c.cols {
						mask[i] = float32(math.Inf(-1))
					}
					x[i] = x[i]/2 + float64(mask[i])
				}
				shared := 4 * ((c.cols+31)/32*32 + 32)
				if c.template[2] == '0' {
					shared = 4 * 32
				}
				m.launch("soft_max_f32I"+c.template+"E"+mangled, line(rows), line(min(max(1<<bits.Len(uint(c.cols-1)), 32), 1024)), shared,
					in, devicetest.Upload(t, m.gpu, format.Pack(nil, mask, minifloat.NearestEven)), device.Null, out, softmaxParams(rows, c.cols, format.Bits()/8, 0.5))
				m.check(out, softmax(x, c.cols), 1e-6)
			})
		}
	}
}

// This kernel's blocks share each row, and meet at grid.sync().
func TestSoftmaxOfLongRows(t *testing.T) {
	const cols, blocks = 9000, 4
	m := open(t, "softmax")
	x, in := m.random(2 * cols)
	out := m.output(4 * len(x))
	program, err := m.gpu.Load(m.kernel("soft_max_f32_parallelize_cols", line(256), 0))
	if err != nil {
		t.Fatal(err)
	}
	args := []device.Arg{in, out, m.output(4 * blocks), m.output(4 * blocks), softmaxParams(2, cols, 0, 1)}
	if err := program.Launch(t.Context(), device.Launch{Grid: line(blocks), Args: args, Cooperative: true}); err != nil {
		t.Fatal(err)
	}
	m.check(out, softmax(x, cols), 1e-8)
}

func TestSoftmaxGradient(t *testing.T) {
	const cols = 77
	m := open(t, "softmax")
	y, forward := m.random(rows * cols)
	gradient, backward := m.random(rows*cols + 1)
	out := m.output(4 * len(y))
	m.launch("soft_max_back_f32", line(rows), line(32), 0, backward, forward, out, i32(cols), device.Value(float32(0.5)))
	m.check(out, byRows(y, cols, func(row []float64, first int) func(int) float64 {
		return func(col int) float64 { return (gradient[first+col] - dot(row, gradient[first:])) * row[col] / 2 }
	}), 1e-4)
}

func TestArgsort(t *testing.T) {
	m := open(t, "argsort")
	for order, cols := range []int{100, 700} {
		x, in := m.random(rows * cols)
		out, threads := m.output(4*len(x)), 1<<bits.Len(uint(cols-1))
		m.launch(fmt.Sprintf("k_argsort_f32_i32IL15ggml_sort_order%d", order), line(rows), line(threads), 4*threads, in, out, i32(cols), i32(threads))
		for row, got := range slices.Collect(slices.Chunk(devicetest.Download[int32](t, out), cols)) {
			want := make([]int32, cols)
			for i := range want {
				want[i] = int32(i)
			}
			slices.SortFunc(want, func(a, b int32) int { return (1 - 2*order) * cmp.Compare(x[row*cols+int(a)], x[row*cols+int(b)]) })
			if !slices.Equal(got, want) {
				t.Fatalf("row %d in order %d is %v, want %v", row, order, got, want)
			}
		}
	}
}
