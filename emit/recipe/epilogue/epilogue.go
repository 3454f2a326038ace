// Package epilogue has what a GEMM does to its result before it stores it: a bias, an activation, SwiGLU or a rotary embedding.
// An epilogue is written once on package kernel, and runs inside the GEMM of any device. It goes in a config's Fused,
// and the arguments of its buffers and parameters in a product's Extra.
package epilogue

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/kernel"
)

// An Epilogue is the last step for each pair of neighbouring columns.
type Epilogue struct {
	// Begin is called once, at the top of the kernel, where it may add buffers and parameters.
	Begin func(k *kernel.Kernel) Function
	// Halves keeps only the first value of each pair, so that D has half as many columns as B has rows.
	Halves bool
	// Lengths may say how many elements its buffers must have for an M and an N. NewGEMM then refuses shorter ones.
	Lengths func(m, n int) []Length
}

// A Length is the least number of elements in the buffer of a name.
type Length struct {
	Buffer   string
	Elements int
}

// Check returns a function that refuses arguments which are too short for an M and an N, since a kernel would read past their ends.
func (e Epilogue) Check(on device.Info) func(args []device.Arg, m, n int) error {
	k := kernel.New(on, "epilogue")
	if e.Begin != nil {
		e.Begin(k)
	}
	signature := k.Signature()
	// After a mistake in Begin the signature lacks arguments, and that mistake is the one to report.
	mistake := sync.OnceValue(func() error {
		_, err := k.Build()
		return err
	})
	return func(args []device.Arg, m, n int) error {
		_, err := signature.Args(args...)
		for _, least := range e.lengths(m, n) {
			err = cmp.Or(err, signature.Holds(args, least.Buffer, least.Elements))
		}
		if err != nil {
			return cmp.Or(mistake(), fmt.Errorf("the product's Extra: %w", err))
		}
		return nil
	}
}

func (e Epilogue) lengths(m, n int) []Length {
	if e.Lengths == nil {
		return nil
	}
	return e.Lengths(m, n)
}

// A Function writes the code for one pair, and returns the two F32s to store.
// A pair at an edge may be computed more than once, with values that are then dropped.
type Function func(p Pair) [2]kernel.Value

// A Pair is an even column and the next, in one row of α·A·Bᵀ + β·C.
type Pair struct {
	// Matrix is the number of the product in its batch, or of the row's group. It, Row and Columns are U32s that always lie
	// inside the problem, so they can index other arrays with no test. Where N is odd, the last pair has one column twice.
	Matrix, Row kernel.Value
	Columns     [2]kernel.Value
	// Values are F32s.
	Values [2]kernel.Value
}

// Then returns the epilogue that applies e and then next. The arguments of e come first.
func (e Epilogue) Then(next Epilogue) Epilogue {
	if e.Begin == nil {
		return next
	} else if next.Begin == nil {
		return e
	}
	lengths := func(m, n int) []Length { return slices.Concat(e.lengths(m, n), next.lengths(m, n)) }
	return Epilogue{Halves: e.Halves || next.Halves, Lengths: lengths, Begin: func(k *kernel.Kernel) Function {
		if e.Halves {
			k.Fail(errors.New("an epilogue that halves the columns must be the last"))
		}
		first, second := e.Begin(k), next.Begin(k)
		return func(p Pair) [2]kernel.Value {
			p.Values = first(p)
			return second(p)
		}
	}}
}

// Map returns the epilogue that applies a function to each element, such as kernel.Value.Tanh.
func Map(f func(x kernel.Value) kernel.Value) Epilogue {
	return Epilogue{Begin: func(*kernel.Kernel) Function {
		return func(p Pair) [2]kernel.Value { return [2]kernel.Value{f(p.Values[0]), f(p.Values[1])} }
	}}
}

// ReLU returns the epilogue for max(x, 0). It keeps a NaN.
func ReLU() Epilogue {
	return Map(func(x kernel.Value) kernel.Value {
		zero := x.Kernel().Float(0)
		return x.Less(zero).Select(zero, x)
	})
}

// GELU returns the epilogue for [kernel.Value.GELU].
func GELU() Epilogue { return Map(kernel.Value.GELU) }

// GELUTanh returns the epilogue for [kernel.Value.GELUTanh].
func GELUTanh() Epilogue { return Map(kernel.Value.GELUTanh) }

// SiLU returns the epilogue for [kernel.Value.SiLU].
func SiLU() Epilogue { return Map(kernel.Value.SiLU) }

// Bias returns the epilogue that adds a number for each column. Its argument is a buffer of N of a type.
func Bias(t dtype.Type) Epilogue {
	return Epilogue{Lengths: func(_, n int) []Length { return []Length{{"bias", n}} }, Begin: func(k *kernel.Kernel) Function {
		bias := k.Buffer("bias", t)
		return func(p Pair) [2]kernel.Value {
			for i, column := range p.Columns {
				p.Values[i] = p.Values[i].Add(bias.Load(column).To(dtype.F32))
			}
			return p.Values
		}
	}}
}

// Scales returns the epilogue that multiplies by a factor for each row and one for each column, which undoes
// the quantising of i8 or FP8 operands row by row. Its arguments are buffers of M and of N F32s.
func Scales() Epilogue {
	lengths := func(m, n int) []Length { return []Length{{"row_scales", m}, {"column_scales", n}} }
	return Epilogue{Lengths: lengths, Begin: func(k *kernel.Kernel) Function {
		ofRows, ofColumns := k.Buffer("row_scales", dtype.F32), k.Buffer("column_scales", dtype.F32)
		return func(p Pair) [2]kernel.Value {
			ofRow := ofRows.Load(p.Row)
			for i, column := range p.Columns {
				p.Values[i] = p.Values[i].Mul(ofRow).Mul(ofColumns.Load(column))
			}
			return p.Values
		}
	}}
}

// SwiGLU returns the epilogue that makes one column, SiLU(gate) × up, of each pair. So B has the rows of the gate's
// matrix and of the up projection's in turn.
func SwiGLU() Epilogue {
	return Epilogue{Halves: true, Begin: func(*kernel.Kernel) Function {
		return func(p Pair) [2]kernel.Value {
			p.Values[0] = p.Values[0].SiLU().Mul(p.Values[1])
			return p.Values
		}
	}}
}

// Rotary returns the epilogue that turns each pair of the first so many columns, which are heads of a size. The others, such as
// the values of a fused QKV, stay as they are. For a model that pairs the two halves of a head, interleave those rows of B.
//
// Its arguments are a buffer with a U32 position for each row, and a table with headSize F32s for each position:
// the cosine and then the sine of each pair's angle.
func Rotary(headSize, columns int) Epilogue {
	lengths := func(m, _ int) []Length { return []Length{{"positions", m}, {"rotations", headSize}} }
	return Epilogue{Lengths: lengths, Begin: func(k *kernel.Kernel) Function {
		if headSize < 2 || headSize%2 != 0 || columns < 0 || columns%headSize != 0 {
			k.Fail(fmt.Errorf("a rotary embedding of %d columns in heads of %d; want whole heads of an even size", columns, headSize))
		}
		positions, table := k.Buffer("positions", dtype.U32), k.Buffer("rotations", dtype.F32)
		return func(p Pair) [2]kernel.Value {
			x, y, position := p.Values[0], p.Values[1], positions.Load(p.Row)
			// With a select in place of this If, ptxas reads so much of the table at once that the widest tiles spill.
			first, second := k.Var(x), k.Var(y)
			k.If(p.Columns[0].Less(k.Int(columns)), func() {
				turn := table.LoadVector(position.MulAdd(k.Int(headSize), p.Columns[0].Rem(k.Int(headSize))), 2)
				cos, sin := turn.Lane(0), turn.Lane(1)
				first.Set(x.Mul(cos).Sub(y.Mul(sin)))
				second.Set(x.Mul(sin).Add(y.Mul(cos)))
			})
			return [2]kernel.Value{first.Get(), second.Get()}
		}
	}}
}

// Rotations returns the table of [Rotary] for so many positions. Each pair of a head has a frequency, in radians for each position.
func Rotations(frequencies []float64, positions int) (table []float32) {
	for position := range positions {
		for _, frequency := range frequencies {
			sin, cos := math.Sincos(float64(position) * frequency)
			table = append(table, float32(cos), float32(sin))
		}
	}
	return table
}

// Apply runs a function on a pair, and fails the kernel unless that gives two F32s. It is for the author of a GEMM.
func (f Function) Apply(p Pair) [2]kernel.Value {
	values := f(p)
	for i, v := range values {
		if !v.IsSet() || v.Type() != dtype.F32 || v.Len() != 1 {
			p.Row.Kernel().Fail(errors.New("an epilogue's function must return two values, each one f32"))
			return p.Values
		}
		values[i] = v.To(dtype.F32)
	}
	return values
}
