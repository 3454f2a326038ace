package check

import (
	"cmp"
	"math"
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/tensor"
)

// This file has the float64 references of the row recipes. Each takes an output from Run, and the inputs as they were before it.
// The slack is what f32 arithmetic and a GPU's approximations may lose; the rounding to a narrow output is not part of it.

const (
	// f32Slack covers some roundings, and a sum whose terms have one sign.
	f32Slack = 0x1p-18
	// flushed is what a device may take for zero.
	flushed = 0x1p-126
)

// A table is a tensor's rows.
type table struct {
	values  []float32
	columns int
}

func tableOf(h tensor.Host) table {
	if !h.IsSet() {
		return table{}
	}
	return table{h.Values(), h.Extent(-1)}
}

// row returns a row, which for a vector is always the same. A tensor that is not set has the value otherwise in every column.
func (t table) row(i, columns int, otherwise float64) []float64 {
	row := slices.Repeat([]float64{otherwise}, columns)
	for j := range min(len(t.values), columns) {
		row[j] = float64(t.values[i*t.columns%len(t.values)+j])
	}
	return row
}

// byRows compares an output of which each row depends on the same row of x. expect calls want for each of its columns in turn.
func byRows(name string, got, x tensor.Host, expect func(i int, row []float64, want func(value, slack float64))) (Report, error) {
	rows := tensor.Dense(x.Type(), x.Shape()[:x.Rank()-1]...).Count()
	c, in := Compare(name, got.Dense().Reshape(rows, got.Count()/max(rows, 1))), tableOf(x)
	most := math.Inf(1)
	if format := got.Type().Format(); got.Type().Bits() == 8 && format != 0 {
		most = float64(format.Max())
	}
	saturated := func(x float64) float64 { return min(max(x, -most), most) }
	for i := 0; i < rows && got.Count() > 0; i++ {
		column := 0
		expect(i, in.row(i, x.Extent(-1), 0), func(value, slack float64) {
			if math.IsInf(value, 0) {
				slack = 0
			}
			c.Between(saturated(value-slack), saturated(value), saturated(value+slack), i, column)
			column++
		})
	}
	return c.Result()
}

// NormInputs are those of a [contract.NormProblem], on the host.
type NormInputs struct{ X, Weight, Bias, Residual tensor.Host }

// Norm checks RMSNorm, or if centred layer norm. sum is not set if the problem had none.
func Norm(out, sum tensor.Host, in NormInputs, epsilon float64, centred bool) (report Report, err error) {
	residual, weight, bias, columns := tableOf(in.Residual), tableOf(in.Weight), tableOf(in.Bias), in.X.Extent(-1)
	if sum.IsSet() {
		report, err = byRows("Sum", sum, in.X, func(i int, row []float64, want func(value, slack float64)) {
			for j, r := range residual.row(i, columns, 0) {
				want(float64(float32(row[j]+r)), 0)
			}
		})
		in.X, residual = sum, table{}
	}
	weights, biases := weight.row(0, columns, 1), bias.row(0, columns, 0)
	normed, outErr := byRows("Out", out, in.X, func(i int, row []float64, want func(value, slack float64)) {
		var mean, magnitude, square float64
		for j, r := range residual.row(i, columns, 0) {
			if row[j] += r; centred {
				mean, magnitude = mean+row[j]/float64(columns), magnitude+math.Abs(row[j])/float64(columns)
			}
		}
		for _, v := range row {
			square += (v - mean) * (v - mean) / float64(columns)
		}
		scale := 1 / math.Sqrt(square+epsilon)
		for j, v := range row {
			want((v-mean)*scale*weights[j]+biases[j], f32Slack*((math.Abs(v-mean)+magnitude)*scale*math.Abs(weights[j])+math.Abs(biases[j]))+flushed)
		}
	})
	return report.And(normed), cmp.Or(err, outErr)
}

// Softmax checks softmax(scale × x).
func Softmax(out, x tensor.Host, scale float64) (Report, error) {
	return byRows("Out", out, x, func(_ int, row []float64, want func(value, slack float64)) {
		top, total := slices.Max(row), 0.0
		for _, v := range row {
			total += math.Exp(scale * (v - top))
		}
		for _, v := range row {
			// The rounding of an exponent counts in proportion to its size.
			value := math.Exp(scale*(v-top)) / total
			want(value, value*f32Slack*(2+min(scale*(top-v), 128)/8)+flushed)
		}
	})
}

// SiLU is x times its sigmoid. Like GELU and GELUTanh, it is a function for [Activation].
func SiLU(x float64) float64 { return x / (1 + math.Exp(-x)) }

// GELU is x·Φ(x).
func GELU(x float64) float64 { return x * math.Erfc(-x/math.Sqrt2) / 2 }

// GELUTanh is GELU's approximation by tanh.
func GELUTanh(x float64) float64 {
	return x * (1 + math.Tanh(math.Sqrt(2/math.Pi)*(x+0.044715*x*x*x))) / 2
}

// Activation checks f(x) × up, where up may be unset. f is x times a factor from 0 to 1, which may be off by 2⁻²¹.
func Activation(out, x, up tensor.Host, f func(float64) float64) (Report, error) {
	ups := tableOf(up)
	return byRows("Out", out, x, func(i int, row []float64, want func(value, slack float64)) {
		for j, u := range ups.row(i, len(row), 1) {
			value := f(row[j]) * u
			want(value, math.Abs(value)*f32Slack+math.Abs(row[j]*u)*0x1p-21+flushed)
		}
	})
}

// Sum checks the sum of each row.
func Sum(out, x tensor.Host) (Report, error) {
	return byRows("Out", out, x, func(_ int, row []float64, want func(value, slack float64)) {
		var total, magnitude float64
		for _, v := range row {
			total, magnitude = total+v, magnitude+math.Abs(v)
		}
		want(total, magnitude*0x1p-20)
	})
}

// Argmax checks the column of each row's first greatest element.
func Argmax(out, x tensor.Host) (Report, error) {
	return byRows("Out", out, x, func(_ int, row []float64, want func(value, slack float64)) {
		column, top := 0, math.Inf(-1)
		for j, v := range row {
			if v > top {
				column, top = j, v
			}
		}
		want(float64(column), 0)
	})
}

// Rotary checks the heads of a problem without Slots.
func Rotary(out, x, positions tensor.Host, c contract.RotaryConfig, on device.Info) (Report, error) {
	sineSlack := f32Slack
	if on.Driver == "vulkan" {
		sineSlack = 0x1p-11 // It promises no more.
	}
	c, err := c.Filled()
	if err != nil {
		return Report{}, err
	}
	half := c.Size / 2
	return byRows("Out", out, x, func(i int, row []float64, want func(value, slack float64)) {
		position := positions.At(i / (x.Count() / c.Size / x.Extent(0)))
		for j, v := range row {
			pair, partner := j%half, (j+half)%c.Size
			if c.Interleaved {
				pair, partner = j/2, j^1
			}
			sin, cos := math.Sincos(position * c.Frequencies[pair])
			if partner > j {
				sin = -sin
			}
			want(v*cos+row[partner]*sin, (math.Abs(v)+math.Abs(row[partner]))*sineSlack)
		}
	})
}

// Copied checks that out has the elements of x.
func Copied(out, x tensor.Host) (Report, error) {
	return byRows("Out", out, x, func(_ int, row []float64, want func(value, slack float64)) {
		for _, v := range row {
			want(v, 0)
		}
	})
}

// Gathered checks that row i of a matrix is row indexes[i] of x, or zeros if x has none.
func Gathered(name string, out, x, indexes tensor.Host) (Report, error) {
	from := tableOf(x)
	return byRows(name, out, out, func(i int, row []float64, want func(value, slack float64)) {
		source, index := table{}, int(indexes.At(i))
		if index >= 0 && index < x.Extent(0) {
			source = from
		}
		for _, v := range source.row(index, len(row), 0) {
			want(v, 0)
		}
	})
}

// Quantized checks FP8 elements and their scales, of which each covers so many elements of a row, or all of x if that is 0.
func Quantized(out, scales, x tensor.Host, group int) (Report, error) {
	most := float64(out.Type().Format().Max())
	scaleOf := func(values []float64) float64 {
		var top float64
		for _, v := range values {
			if math.Abs(v) < math.Inf(1) {
				top = max(top, math.Abs(v))
			}
		}
		return map[bool]float64{true: 1, false: max(top/most, flushed)}[top == 0]
	}
	all, columns := x, x.Extent(-1)
	if group == 0 {
		all, group = x.Dense().Reshape(x.Count()), x.Count()
	}
	report, err := byRows("Scales", scales, all, func(_ int, row []float64, want func(value, slack float64)) {
		for start := 0; start < max(len(row), 1); start += max(group, 1) {
			scale := scaleOf(row[start:min(start+group, len(row))])
			want(scale, scale*0x1p-21)
		}
	})
	factors, perRow := scales.Values(), (columns+group-1)/max(group, 1)
	elements, outErr := byRows("Out", out, x, func(i int, row []float64, want func(value, slack float64)) {
		for j, v := range row {
			value := v / float64(factors[(i*perRow+j/group)%len(factors)])
			want(value, math.Abs(value)*0x1p-21)
		}
	})
	return report.And(elements), cmp.Or(err, outErr)
}
