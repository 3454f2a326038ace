package ptxbuild

import (
	"math"
	"math/bits"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// literalDivisor returns b if a is a 32-bit integer and b a positive literal of its type.
// ptxas runs its whole division routine even for such a divisor, a power of two included.
func (f *Function) literalDivisor(a, b ptx.Operand) (divisor uint32, ok bool) {
	if isInteger(a.Type()) && b == ptx.Imm(0) {
		f.fail("an integer is divided by the literal 0")
	}
	n := b.Value()
	fits := a.Type() == ptx.U32 && n <= math.MaxUint32 || a.Type() == ptx.S32 && n <= math.MaxInt32
	return uint32(n), fits && b.Kind() == ptx.IntOperand && n > 0
}

func (f *Function) quotient(a ptx.Operand, divisor uint32) ptx.Operand {
	a = f.register(a)
	if a.Type() == ptx.S32 {
		q := f.Bitcast(ptx.S32, f.quotient(f.Bitcast(ptx.U32, f.Abs(a)), divisor))
		return f.Select(f.Compare(ptx.CmpLT, a, ptx.Imm(0)), f.Neg(q), q)
	}
	log := bits.Len32(divisor - 1)
	if divisor&(divisor-1) == 0 {
		return f.Shr(a, ptx.Imm(log))
	}
	// The reciprocal, rounded up, has 33 bits. Its top bit adds a itself, in a way that cannot overflow.
	high := f.MulHi(a, ptx.Imm((1<<log-uint64(divisor))<<32/uint64(divisor)+1))
	return f.Shr(f.Add(high, f.Shr(f.Sub(a, high), ptx.Imm(1))), ptx.Imm(log-1))
}

func (f *Function) remainder(a ptx.Operand, divisor uint32) ptx.Operand {
	a = f.register(a)
	if a.Type() == ptx.U32 && divisor&(divisor-1) == 0 {
		return f.And(a, ptx.Imm(divisor-1))
	}
	return f.Sub(a, f.Mul(f.quotient(a, divisor), ptx.Imm(divisor)))
}
