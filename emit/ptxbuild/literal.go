package ptxbuild

import (
	"fmt"
	"math"
	"math/bits"
	"strconv"

	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/minifloat"
)

// This file gives literals their types. As with Go's constants, an integer must be a value of its type,
// and a floating-point number may round but not overflow.

func isLiteral(o ptx.Operand) bool {
	kind := o.Kind()
	return kind == ptx.IntOperand || kind == ptx.F32Operand || kind == ptx.F64Operand
}

// bitsOf returns a literal as mov takes it for a register of type t, with the value in every lane. Other operands are given to [Function.as].
func (f *Function) bitsOf(t ptx.Type, o ptx.Operand) ptx.Operand {
	switch {
	case !isLiteral(o):
		return f.as(t, o)
	case t == 0 || o.Type() == t:
		return o
	case !isValueOf(t, o):
		return f.notValueOf(t, o)
	}
	return f.encode(t, o)
}

func (f *Function) notValueOf(t ptx.Type, literal ptx.Operand) ptx.Operand {
	hint := "use a type that holds it, or Convert"
	if laneBits := t.Bits() / t.Lanes(); literal.Kind() == ptx.IntOperand && t.Kind() != ptx.FloatKind && laneBits > 1 {
		low, high := rangeOf(t.Kind(), laneBits)
		hint = fmt.Sprintf("want an integer of %d bits, from %d to %d", laneBits, low, high)
	}
	if literal.Kind() != ptx.IntOperand && t.Kind() != ptx.FloatKind {
		hint = "it is floating point, and Imm makes an integer"
	}
	return f.fail(fmt.Sprintf("the literal %s is not a value of .%v; %s", spell(literal), t, hint))
}

func spell(literal ptx.Operand) string {
	switch {
	case literal.Kind() != ptx.IntOperand:
		return strconv.FormatFloat(floatValue(literal), 'g', -1, literal.Type().Bits())
	case literal.Negative():
		return strconv.FormatInt(literal.Value(), 10)
	}
	return strconv.FormatUint(uint64(literal.Value()), 10)
}

// rangeOf returns the limits of an integer. One of plain bits may be written with either signedness.
func rangeOf(kind ptx.TypeKind, width int) (low int64, high uint64) {
	width = min(width, 64)
	low, high = -1<<(width-1), 1<<width-1
	switch kind {
	case ptx.SignedKind:
		return low, high >> 1
	case ptx.BitsKind:
		return low, high
	}
	return 0, high
}

func fits(literal ptx.Operand, kind ptx.TypeKind, width int) bool {
	low, high := rangeOf(kind, max(width, 1))
	if literal.Negative() {
		return literal.Value() >= low
	}
	return uint64(literal.Value()) <= high
}

func isValueOf(t ptx.Type, literal ptx.Operand) bool {
	switch {
	case t.Kind() != ptx.FloatKind && literal.Kind() == ptx.IntOperand:
		return fits(literal, t.Kind(), t.Bits()/t.Lanes())
	case t.Kind() != ptx.FloatKind:
		return t.Kind() == ptx.BitsKind && t.Bits() == literal.Type().Bits()
	}
	lane := t.Lane()
	if formatOf(lane) == 0 {
		return true // an f64 holds all, and encode refuses the others
	}
	x := floatValue(literal)
	switch got := rounded(lane, x); {
	case math.IsNaN(x) || math.IsNaN(got):
		return math.IsNaN(x) && math.IsNaN(got)
	case lane.Bits() <= 8 && math.Abs(x) > float64(formatOf(lane).Max()): // These saturate.
		return false
	default:
		return x == 0 || got != 0 && math.Signbit(got) == math.Signbit(x) && math.IsInf(got, 0) == math.IsInf(x, 0)
	}
}

// requireExact refuses an integer that a floating-point type rounds, since that would turn a comparison.
func (f *Function) requireExact(t ptx.Type, o ptx.Operand) {
	if o.Kind() != ptx.IntOperand || t.Kind() != ptx.FloatKind || o.Value() == 0 {
		return
	}
	const f64Digits = 53
	n, x := magnitude(o), floatValue(o)
	if bits.Len64(n)-bits.TrailingZeros64(n) > f64Digits || formatOf(t) != 0 && rounded(t, x) != x {
		f.notValueOf(t, o)
	}
}

// mask returns an integer literal that has the width of t's lanes, in either signedness, as a value of t.
func mask(t ptx.Type, o ptx.Operand) ptx.Operand {
	if o.Kind() == ptx.IntOperand && isInteger(t) && fits(o, ptx.BitsKind, t.Bits()/t.Lanes()) {
		return truncated(t, o)
	}
	return o
}

// truncated converts an integer literal to the type of t's lanes, as Go converts a variable.
func truncated(t ptx.Type, literal ptx.Operand) ptx.Operand {
	spare := 64 - t.Bits()/t.Lanes()
	if t.Kind() == ptx.SignedKind {
		return ptx.Imm(literal.Value() << spare >> spare)
	}
	return ptx.Imm(uint64(literal.Value()) << spare >> spare)
}

// encode is like bitsOf, but rounds and saturates a literal that the type cannot hold.
func (f *Function) encode(t ptx.Type, o ptx.Operand) ptx.Operand {
	if t.Kind() != ptx.FloatKind && t.Lanes() == 1 {
		return o
	}
	lane, code := t.Lane(), uint64(o.Value())
	switch {
	case t == ptx.F64:
		return ptx.ImmF64(floatValue(o))
	case t == ptx.F32:
		return ptx.ImmF32(float32(roundedToOdd(o)))
	case formatOf(lane) != 0:
		code = uint64(literalCode(lane, roundedToOdd(o)))
	case !isInteger(t):
		return f.fail(fmt.Sprintf("a .%v cannot be made from this literal; use Bitcast", t))
	}
	if t.Lanes() == 1 {
		return ptx.Imm(code)
	}
	width := t.Bits() / t.Lanes()
	var lanes uint64
	for range t.Lanes() {
		lanes = lanes<<width | code&(1<<width-1)
	}
	return ptx.Imm(lanes)
}

func magnitude(literal ptx.Operand) uint64 {
	if literal.Negative() {
		return uint64(-literal.Value())
	}
	return uint64(literal.Value())
}

func floatValue(literal ptx.Operand) float64 {
	switch {
	case literal.Kind() == ptx.F32Operand:
		return float64(math.Float32frombits(uint32(literal.Value())))
	case literal.Kind() == ptx.F64Operand:
		return math.Float64frombits(uint64(literal.Value()))
	case literal.Negative():
		return float64(literal.Value())
	}
	return float64(uint64(literal.Value()))
}

// roundedToOdd returns a literal as a float64 that is safe to round again to a narrower type.
// If an integer is too long for a float64, the last bit that is kept records whether any were dropped.
func roundedToOdd(literal ptx.Operand) float64 {
	const dropped = 1<<11 - 1
	if n := magnitude(literal); literal.Kind() == ptx.IntOperand && n >= 1<<53 && n&dropped != 0 {
		return math.Copysign(float64(n&^dropped|(dropped+1)), floatValue(literal))
	}
	return floatValue(literal)
}

// rounded returns the value that a number has as a t, which has a format.
func rounded(t ptx.Type, x float64) float64 {
	switch t {
	case ptx.F32:
		return float64(float32(x))
	case ptx.TF32:
		return float64(math.Float32frombits(literalCode(t, x)))
	}
	return float64(formatOf(t).Float32(literalCode(t, x)))
}

// requireWithin refuses a literal outside a range, which the hardware would wrap or ignore.
func (f *Function) requireWithin(what string, o ptx.Operand, low, high int64) {
	if o.Kind() == ptx.IntOperand && (o.Value() < low || o.Value() > high) {
		f.fail(fmt.Sprintf("%s is %s; want %d to %d", what, spell(o), low, high))
	}
}

// formatOf returns the host's description of a floating-point type of up to 32 bits, and 0 for any other.
func formatOf(t ptx.Type) minifloat.Format { return nvidia.ElementOf(t).Format() }

// literalCode rounds a number as [Function.Convert] would at run time.
func literalCode(t ptx.Type, x float64) uint32 {
	switch format := formatOf(t); {
	case t == ptx.TF32:
		return math.Float32bits(format.Float32(format.FromFloat64(x)))
	case t == ptx.UE8M0:
		return format.Round(math.Abs(x), minifloat.Up|minifloat.Saturate)
	case t == ptx.UE4M3:
		return format.Round(math.Abs(x), minifloat.NearestEven|minifloat.Saturate)
	case t.Bits() <= 8:
		return format.Round(x, minifloat.NearestEven|minifloat.Saturate)
	default:
		return format.FromFloat64(x)
	}
}
