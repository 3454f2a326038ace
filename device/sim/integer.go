package sim

import (
	"math"
	"math/bits"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// An integer is the width and signedness of an integer in the low end of a register.
type integer struct {
	keep uint64
	sign uint64 // its top bit if it is signed, or else 0
}

func newInteger(width int, signed bool) integer {
	return integer{lowBits(width), flag(signed) << (width - 1)}
}

// integerOf describes a type, or each element of a packed one.
func integerOf(t ptx.Type) integer { return newInteger(t.Bits()/t.Lanes(), isSigned(t)) }

func isSigned(t ptx.Type) bool { return t.Kind() == ptx.SignedKind }
func isFloat(t ptx.Type) bool  { return t.Kind() == ptx.FloatKind }

// rank returns a number whose unsigned order is the order of the values.
func (n integer) rank(x uint64) uint64 { return x&n.keep ^ n.sign }

// extend widens a value to 64 bits.
func (n integer) extend(x uint64) uint64 { return n.rank(x) - n.sign }

func (n integer) least() uint64 { return -n.sign }
func (n integer) most() uint64  { return n.keep - n.sign }

// clamp limits a signed 64-bit number to the type's range.
func (n integer) clamp(x uint64) uint64 {
	return uint64(min(max(int64(x), int64(n.least())), int64(min(n.most(), math.MaxInt64))))
}

func (n integer) min(a, b uint64) uint64 { return min(n.rank(a), n.rank(b)) - n.sign }
func (n integer) max(a, b uint64) uint64 { return max(n.rank(a), n.rank(b)) - n.sign }

// integerArithmetic comes after floatArithmetic in families, and takes the types that it leaves.
func (d *decoder) integerArithmetic(x ptx.Instruction) bool {
	switch x := x.(type) {
	case *ptx.Add:
		return d.compute(x.D, integerSum(x.Type, x.Sat, 1))
	case *ptx.Sub:
		return d.compute(x.D, integerSum(x.Type, x.Sat, math.MaxUint64))
	case *ptx.Mul:
		return d.compute(x.D, multiplyAdd(x.Type, x.Mode, false))
	case *ptx.Mad:
		return d.compute(x.D, multiplyAdd(x.Type, x.Mode, x.Sat))
	case *ptx.Mul24:
		return d.compute(x.D, multiplyAdd24(x.Type, x.Mode, false))
	case *ptx.Mad24:
		return d.compute(x.D, multiplyAdd24(x.Type, x.Mode, x.Sat))
	case *ptx.Sad:
		n := integerOf(x.Type)
		return d.compute(x.D, lanewise(func(a, b, c uint64) uint64 { return n.max(a, b) - n.min(a, b) + c }))
	case *ptx.Div:
		n := integerOf(x.Type)
		return d.compute(x.D, lanewise(func(a, b, _ uint64) uint64 { quotient, _ := n.divide(a, b); return quotient }))
	case *ptx.Rem:
		n := integerOf(x.Type)
		return d.compute(x.D, lanewise(func(a, b, _ uint64) uint64 { _, remainder := n.divide(a, b); return remainder }))
	case *ptx.Abs:
		n := integerOf(x.Type)
		return d.compute(x.D, lanewise(func(a, _, _ uint64) uint64 { return n.max(a, -a) }))
	case *ptx.Neg:
		return d.compute(x.D, elementwise(x.Type, func(a, _, _ uint64) uint64 { return -a }))
	case *ptx.Min:
		return d.compute(x.D, integerExtreme(x.Type, ptx.OpMin, x.Relu))
	case *ptx.Max:
		return d.compute(x.D, integerExtreme(x.Type, ptx.OpMax, x.Relu))
	case *ptx.Dp4a:
		return d.compute(x.D, integerDot(x.AType, x.BType, 4, 0))
	case *ptx.Dp2a:
		return d.compute(x.D, integerDot(x.AType, x.BType, 2, 2*int(flag(x.Mode == ptx.ModeHi))))
	}
	return false
}

// integerSum adds b times a factor of 1 or -1 to a.
func integerSum(t ptx.Type, saturate bool, factor uint64) formula {
	n, wrapping := integerOf(t), func(a, b, _ uint64) uint64 { return a + b*factor }
	switch {
	case saturate:
		return elementwise(t, func(a, b, _ uint64) uint64 { return n.clamp(wrapping(n.extend(a), n.extend(b), 0)) })
	case t.Lanes() > 1:
		return elementwise(t, wrapping)
	}
	return lanewise(wrapping)
}

// highProduct returns the upper half of a product that is twice as wide as the type.
func (n integer) highProduct(a, b uint64) uint64 {
	if n.keep != math.MaxUint64 {
		return n.extend(a) * n.extend(b) >> bits.Len64(n.keep)
	}
	high, _ := bits.Mul64(a, b)
	return high - (a&n.sign)>>63*b - (b&n.sign)>>63*a
}

// multiplyAdd is mad, and mul too, whose third input is 0.
func multiplyAdd(t ptx.Type, mode ptx.Mode, saturate bool) formula {
	n := integerOf(t)
	switch mode {
	case ptx.ModeLo:
		return lanewise(func(a, b, c uint64) uint64 { return a*b + c })
	case ptx.ModeWide:
		return lanewise(func(a, b, c uint64) uint64 { return n.extend(a)*n.extend(b) + c })
	}
	return lanewise(func(a, b, c uint64) uint64 { return n.add(n.highProduct(a, b), c, saturate) })
}

func (n integer) add(a, b uint64, saturate bool) uint64 {
	if saturate {
		return n.clamp(n.extend(a) + n.extend(b))
	}
	return a + b
}

func multiplyAdd24(t ptx.Type, mode ptx.Mode, saturate bool) formula {
	n, factor, dropped := integerOf(t), newInteger(24, isSigned(t)), 16*flag(mode == ptx.ModeHi)
	return lanewise(func(a, b, c uint64) uint64 { return n.add(factor.extend(a)*factor.extend(b)>>dropped, c, saturate) })
}

// divide rounds toward zero. PTX leaves division by zero open; here every bit of both results is set.
func (n integer) divide(a, b uint64) (quotient, remainder uint64) {
	a, b = n.extend(a), n.extend(b)
	switch {
	case b == 0:
		return math.MaxUint64, math.MaxUint64
	case n.sign != 0:
		return uint64(int64(a) / int64(b)), uint64(int64(a) % int64(b))
	}
	return a / b, a % b
}

func integerExtreme(t ptx.Type, op ptx.Op, relu bool) formula {
	n, pick := integerOf(t), integerOperation(op, t)
	if relu {
		return elementwise(t, func(a, b, _ uint64) uint64 { return n.max(pick(a, b, 0), 0) })
	}
	return elementwise(t, pick)
}

// integerOperation returns an operation that atom, red and redux name, on one element.
func integerOperation(op ptx.Op, t ptx.Type) func(a, b, _ uint64) uint64 {
	n := integerOf(t)
	switch op {
	case ptx.OpAdd:
		return func(a, b, _ uint64) uint64 { return a + b }
	case ptx.OpMin:
		return func(a, b, _ uint64) uint64 { return n.min(a, b) }
	case ptx.OpMax:
		return func(a, b, _ uint64) uint64 { return n.max(a, b) }
	case ptx.OpAnd:
		return func(a, b, _ uint64) uint64 { return a & b }
	case ptx.OpOr:
		return func(a, b, _ uint64) uint64 { return a | b }
	case ptx.OpXor:
		return func(a, b, _ uint64) uint64 { return a ^ b }
	case ptx.OpInc:
		return func(a, b, _ uint64) uint64 { return (a + 1) * flag(n.rank(a) < n.rank(b)) }
	case ptx.OpDec:
		return func(a, b, _ uint64) uint64 { return n.min(a-1, b) }
	}
	return func(_, b, _ uint64) uint64 { return b }
}

// integerDot multiplies the count elements of a by as many bytes of b, and adds them to c.
func integerDot(aType, bType ptx.Type, count, firstByte int) formula {
	width := 32 / count
	left, right := newInteger(width, isSigned(aType)), newInteger(8, isSigned(bType))
	return lanewise(func(a, b, sum uint64) uint64 {
		for i := range count {
			sum += left.extend(a>>(i*width)) * right.extend(b>>((firstByte+i)*8))
		}
		return sum
	})
}
