package sim

import (
	"math"
	"math/big"

	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/minifloat"
)

// A floating is a floating-point type, with the modifiers that say how an instruction reads and writes it.
//
// All arithmetic is done in float64. A result for a narrower type is exact, or differs from the
// exact one too little to cross a point where that type's rounding changes, so code rounds it right.
type floating struct {
	format minifloat.Format // or 0 for f64
	mode   minifloat.Mode
	// flushBelow is the least normal value under .ftz, and otherwise 0.
	flushBelow float64
	sat, relu  bool
}

// formatOf returns the format of a type's elements, or 0 if minifloat has none.
func formatOf(t ptx.Type) minifloat.Format { return nvidia.ElementOf(t.Lane()).Format() }

var directions = [...]minifloat.Mode{
	ptx.RoundRZ: minifloat.TowardZero, ptx.RoundRZI: minifloat.TowardZero,
	ptx.RoundRM: minifloat.Down, ptx.RoundRMI: minifloat.Down,
	ptx.RoundRP: minifloat.Up, ptx.RoundRPI: minifloat.Up,
	ptx.RoundRS: minifloat.NearestEven, // of a value that has been rounded already
}

// floatingOf describes a type, or each element of a packed one.
func floatingOf(t ptx.Type, round ptx.Round, flush bool) *floating {
	f := &floating{format: formatOf(t), mode: directions[round]}
	if flush {
		f.flushBelow = f.leastNormal()
	}
	return f
}

func (f *floating) leastNormal() float64 {
	switch f.format {
	case 0:
		return 0x1p-1022
	case minifloat.F16:
		return 0x1p-14
	}
	return 0x1p-126
}

// plain reports whether the type is a format with no modifier, so that Go's arithmetic is the GPU's.
func (f *floating) plain(format minifloat.Format) bool { return *f == floating{format: format} }

// value returns the number in the low bits of a register.
func (f *floating) value(code uint64) float64 {
	var x float64
	switch f.format {
	case minifloat.F32:
		x = float64(single(code))
	case 0:
		x = math.Float64frombits(code)
	default:
		x = float64(f.format.Float32(uint32(code)))
	}
	if math.Abs(x) < f.flushBelow {
		return math.Copysign(0, x)
	}
	return x
}

// code clamps, rounds and flushes a result.
func (f *floating) code(x float64) (code uint64) {
	if f.sat && math.IsNaN(x) {
		x = 0
	} else if f.sat {
		x = min(max(x, 0), 1)
	} else if f.relu {
		x = max(x, 0)
	}
	switch {
	case f.format == minifloat.F32 && f.mode == minifloat.NearestEven:
		code = singleCode(float32(x))
	case f.format == 0:
		code = math.Float64bits(x)
	case math.IsNaN(x):
		return uint64(f.format.NaN())
	default:
		code = uint64(f.format.Round(x, f.mode))
	}
	if x != 0 && math.Abs(x) < f.flushBelow && f.tiny(x) {
		return f.code(math.Copysign(0, x))
	}
	return code
}

// tiny reports whether a result below the least normal value would still be so if it were rounded with all of the type's precision.
func (f *floating) tiny(x float64) bool {
	return f.format == 0 || math.Abs(float64(f.format.Float32(f.format.Round(2*x, f.mode)))) < 2*f.flushBelow
}

func single(code uint64) float32 { return math.Float32frombits(uint32(code)) }

// singleCode gives every NaN the one code that a GPU gives it.
func singleCode(x float32) uint64 {
	if x != x {
		return math.MaxInt32
	}
	return uint64(math.Float32bits(x))
}

// oddSum returns a+b, with its last bit set if it is inexact, so that it can be rounded again.
func oddSum(a, b float64) float64 {
	sum := a + b
	part := sum - a
	if lost := (a - (sum - part)) + (b - part); lost < 0 || lost > 0 {
		return toOdd(sum, lost)
	}
	return sum
}

// toOdd returns whichever has an odd last bit: x, or its neighbour on the side of what was lost.
func toOdd(x, lost float64) float64 {
	code := math.Float64bits(x)
	return math.Float64frombits(code - (code^math.Float64bits(lost))>>63 | 1)
}

// fused returns a*b + c.
func (f *floating) fused(a, b, c float64) float64 {
	var x float64
	if f.format != 0 {
		x = oddSum(float64(a*b), c)
	} else if x = math.FMA(a, b, c); f.directs(a, b, c) {
		x = f.direct(x, excess(a, b, c, x))
	}
	if x == 0 && f.mode == minifloat.Down && math.FMA(a, b, c) == 0 {
		return -math.FMA(-a, b, -c) // in this direction alone, terms that cancel give -0
	}
	return x
}

func (f *floating) sum(a, b float64) float64     { return f.fused(a, 1, b) }
func (f *floating) product(a, b float64) float64 { return f.fused(a, b, math.Copysign(0, a*b)) }

func (f *floating) quotient(a, b float64) float64 {
	x := a / b
	if b != 0 && f.directs(a, b, 0) {
		if math.IsInf(x, 0) {
			return f.direct(x, -int(math.Copysign(1, x)))
		}
		return f.direct(x, excess(-x, b, a, 0)*int(math.Copysign(1, b)))
	}
	return x
}

func (f *floating) root(a float64) float64 {
	x := math.Sqrt(a)
	if f.directs(x, 0, 0) {
		return f.direct(x, excess(-x, x, a, 0))
	}
	return x
}

// directs reports whether an operation on these operands needs direct: Go rounds a float64 only to nearest.
func (f *floating) directs(a, b, c float64) bool {
	return f.format == 0 && f.mode != minifloat.NearestEven && max(math.Abs(a), math.Abs(b), math.Abs(c)) <= math.MaxFloat64
}

// direct turns the float64 nearest to a result into the one that the mode asks for, given the side on which the result lies.
func (f *floating) direct(nearest float64, side int) float64 {
	up := f.mode == minifloat.Up || f.mode == minifloat.TowardZero && nearest < 0
	down := f.mode == minifloat.Down || f.mode == minifloat.TowardZero && nearest > 0
	if up && side > 0 || down && side < 0 {
		return math.Nextafter(nearest, math.Inf(side))
	}
	return nearest
}

// excess returns the sign of a*b + c - x, exactly. Only x may be infinite.
func excess(a, b, c, x float64) int {
	const enough = 4300 // bits, from the square of the largest float64 to that of the least
	exact := new(big.Float).SetPrec(enough)
	exact.Mul(big.NewFloat(a), big.NewFloat(b))
	return exact.Add(exact, big.NewFloat(c)).Cmp(big.NewFloat(x))
}

// An extreme is min or max on floating-point values, for which -0 is less than +0.
type extreme struct {
	op                ptx.Op
	nan, abs, xorSign bool
}

func (e extreme) of(a, b float64) float64 {
	x, y := a, b
	if e.abs {
		x, y = math.Abs(a), math.Abs(b)
	}
	switch {
	case !e.nan && math.IsNaN(x):
		x = y
	case !e.nan && math.IsNaN(y):
	case e.op == ptx.OpMin:
		x = min(x, y)
	default:
		x = max(x, y)
	}
	if e.xorSign && math.Signbit(a) != math.Signbit(b) {
		return -x
	}
	return x
}
