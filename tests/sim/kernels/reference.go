package kernels

import (
	"fmt"
	"math"
	"slices"
)

func (k Kernel) tensor(name string) Tensor {
	if i := slices.IndexFunc(k.Tensors, func(t Tensor) bool { return t.Name == name }); i >= 0 {
		return k.Tensors[i]
	}
	return Tensor{}
}

func (k Kernel) result() Tensor {
	if k.Computes == "gemm" {
		return k.tensor("C")
	}
	return k.tensor("Y")
}

func (k Kernel) rows(name string) [][]float64 {
	t := k.tensor(name)
	return slices.Collect(slices.Chunk(convert[float64](t.values()), max(t.Cols, 1)))
}

// Check compares what Run returned with the same function computed on the host.
// Products must be exact; functions with an exponential or a root get a tolerance.
func (k Kernel) Check(result []float32) error {
	rows, tolerance := k.reference()
	out, want := k.result(), slices.Concat(rows...)
	if len(result) != len(want) {
		return fmt.Errorf("%s: %d results, want %d", k.Name, len(result), len(want))
	}
	for i, w := range want {
		if f := out.format(); f != 0 {
			w = float64(f.Float32(f.FromFloat64(w)))
		}
		if got := float64(result[i]); math.IsNaN(got) || math.Abs(got-w) > tolerance {
			return fmt.Errorf("%s: %s[%d][%d] is %v, want %v", k.Name, out.Name, i/out.Cols, i%out.Cols, got, w)
		}
	}
	return nil
}

func (k Kernel) reference() (rows [][]float64, tolerance float64) {
	x := k.rows("X")
	switch k.Computes {
	case "gemm":
		a := k.Window.unroll(expanded(k.rows("A"), k.rows("E")))
		return product(scaled(a, k.rows("SFA")), scaled(k.rows("B"), k.rows("SFB"))), 0
	case "attention":
		scores := product(k.rows("Q"), k.rows("K"))
		depth := float64(k.tensor("Q").Cols)
		return product(eachRow(scores, func(row []float64) { softmax(row, depth) }), transpose(k.rows("V"))), 1e-2
	case "softmax":
		return eachRow(x, func(row []float64) { softmax(row, 1) }), 1e-7
	case "layernorm":
		return eachRow(x, normalise), 1e-5
	case "cumsum":
		return eachRow(x, accumulate), 0
	case "sort":
		return eachRow(x, slices.Sort), 0
	case "colsum":
		return transpose(eachRow(transpose(x), accumulate))[len(x)-1:], 0
	case "transpose":
		return transpose(x), 0
	}
	return nil, 0
}

func eachRow(m [][]float64, change func([]float64)) [][]float64 {
	for _, row := range m {
		change(row)
	}
	return m
}

func scaled(m, scales [][]float64) [][]float64 {
	for i, factors := range scales {
		for j := range m[i] {
			m[i][j] *= factors[j*len(factors)/len(m[i])]
		}
	}
	return m
}

// expanded puts the zeros back into a sparse matrix, if there are codes. A code names two of a chunk's four quarters.
func expanded(m, codes [][]float64) [][]float64 {
	for i, row := range codes {
		stored, dense := len(m[i])/len(row), make([]float64, 2*len(m[i]))
		for j, v := range m[i] {
			quarter := int(row[j/stored]) >> (j % stored * 2 / stored * 2) & 3
			dense[j/stored*2*stored+quarter*stored/2+j%max(stored/2, 1)] = v
		}
		m[i] = dense
	}
	return m
}

// A Window makes a product a convolution, in which A has a row for each pixel of some images. Its lists start with the outermost dimension.
type Window struct{ Image, Filter, Pad, Stride, Dilation []int }

// unroll returns a row for each place of the window, with all the pixels under it.
func (w Window) unroll(pixels [][]float64) (rows [][]float64) {
	if w.Image == nil {
		return pixels
	}
	places, area := make([]int, len(w.Image)), 1
	for i, size := range w.Image {
		places[i], area = (size+2*w.Pad[i]-w.Dilation[i]*(w.Filter[i]-1)-1)/w.Stride[i]+1, area*size
	}
	for image := range len(pixels) / area {
		for _, place := range points(places) {
			var row []float64
			for _, tap := range points(w.Filter) {
				index, inside := image, true
				for i, size := range w.Image {
					at := place[i]*w.Stride[i] - w.Pad[i] + tap[i]*w.Dilation[i]
					index, inside = index*size+at, inside && at >= 0 && at < size
				}
				if inside {
					row = append(row, pixels[index]...)
				} else {
					row = append(row, make([]float64, len(pixels[0]))...)
				}
			}
			rows = append(rows, row)
		}
	}
	return rows
}

// points lists the points of a box, the last coordinate changing fastest.
func points(sizes []int) (all [][]int) {
	if len(sizes) == 0 {
		return [][]int{nil}
	}
	for first := range sizes[0] {
		for _, rest := range points(sizes[1:]) {
			all = append(all, append([]int{first}, rest...))
		}
	}
	return all
}

// product returns a times the transpose of b.
func product(a, b [][]float64) [][]float64 {
	c := make([][]float64, len(a))
	for i, x := range a {
		c[i] = make([]float64, len(b))
		for j, y := range b {
			c[i][j] = dot(x, y)
		}
	}
	return c
}

// dot is most of a test's time under the race detector, and shares nothing.
//
//go:norace
func dot(x, y []float64) (sum float64) {
	for i, v := range x {
		sum += v * y[i]
	}
	return sum
}

func transpose(m [][]float64) [][]float64 {
	t := make([][]float64, len(m[0]))
	for _, row := range m {
		for j, v := range row {
			t[j] = append(t[j], v)
		}
	}
	return t
}

func softmax(row []float64, temperature float64) {
	top, sum := slices.Max(row), 0.0
	for i, v := range row {
		row[i] = math.Exp((v - top) / temperature)
		sum += row[i]
	}
	for i := range row {
		row[i] /= sum
	}
}

func normalise(row []float64) {
	n, mean := float64(len(row)), 0.0
	for _, v := range row {
		mean += v / n
	}
	deviation := math.Sqrt(dot(row, row)/n - mean*mean + 1e-5)
	for i, v := range row {
		row[i] = (v - mean) / deviation
	}
}

func accumulate(row []float64) {
	for i := 1; i < len(row); i++ {
		row[i] += row[i-1]
	}
}
