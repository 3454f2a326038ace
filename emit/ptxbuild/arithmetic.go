package ptxbuild

import (
	"math"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// operation emits one instruction of type t. It ignores the operands that it does not have.
type operation func(f *Function, t ptx.Type, d, a, b, c ptx.Operand)

// apply emits an operation on operands of one type, and returns its result, of that type too.
func (f *Function) apply(op operation, operands ...ptx.Operand) ptx.Operand {
	t := f.commonType(operands...)
	var x [3]ptx.Operand
	for i, o := range operands {
		x[i] = f.as(t, o)
	}
	d := f.result(t)
	if t.Kind() != ptx.FloatKind || isNativeFloat(t) {
		op(f, t, d, x[0], x[1], x[2])
	} else if !f.s.Try(func() { op(f, t, d, x[0], x[1], x[2]) }) {
		f.move(d, f.applyInF32(op, t, x[:len(operands)]))
	}
	return d
}

// applyInF32 stands in for an instruction that the target lacks for a narrow type. An f32 has more than twice the
// precision of any such type, so for one addition, product, quotient or root the second rounding changes nothing.
func (f *Function) applyInF32(op operation, t ptx.Type, operands []ptx.Operand) ptx.Operand {
	lanes := make([][]ptx.Operand, t.Lanes())
	for _, o := range operands {
		for i, lane := range f.lanesOf(o) {
			lanes[i] = append(lanes[i], f.Convert(ptx.F32, lane))
		}
	}
	results := make([]ptx.Operand, len(lanes))
	for i, lane := range lanes {
		results[i] = f.apply(op, lane...)
	}
	return f.Pack(t, results...)
}

// FlushDenormals makes the function's later F32 arithmetic and comparisons read and write denormals as zero (.ftz), as nvcc's
// -ftz does. [Function.Exp2], Rcp and their like are then one machine instruction, where they are otherwise four. Conversions stay exact.
func (f *Function) FlushDenormals() { f.flush = true }

func (f *Function) flushes(t ptx.Type) bool { return f.flush && t == ptx.F32 }

// rounding returns the modifier that floating-point instructions must state.
func rounding(t ptx.Type) ptx.Round {
	if t.Kind() == ptx.FloatKind {
		return ptx.RoundRN
	}
	return 0
}

// Add returns a + b. Integers wrap. As in Go, ptxas may fuse a floating-point sum with a product.
func (f *Function) Add(a, b ptx.Operand) ptx.Operand {
	sum := f.apply(func(f *Function, t ptx.Type, d, a, b, _ ptx.Operand) {
		ptx.Add{FTZ: f.flushes(t), Type: t, D: d, A: a, B: b}.Emit(f.s)
	}, a, b)
	return f.combined(sum, a, b)
}

// Sub returns a - b.
func (f *Function) Sub(a, b ptx.Operand) ptx.Operand {
	difference := f.apply(func(f *Function, t ptx.Type, d, a, b, _ ptx.Operand) {
		ptx.Sub{FTZ: f.flushes(t), Type: t, D: d, A: a, B: b}.Emit(f.s)
	}, a, b)
	if f.addressKind(b) != 0 {
		return difference
	}
	return f.moved(difference, a)
}

// Mul returns a × b, for integers its low half.
func (f *Function) Mul(a, b ptx.Operand) ptx.Operand {
	return f.apply(func(f *Function, t ptx.Type, d, a, b, _ ptx.Operand) {
		x := ptx.Mul{FTZ: f.flushes(t), Type: t, D: d, A: a, B: b}
		if t.Kind() != ptx.FloatKind {
			x.Mode = ptx.ModeLo
		}
		x.Emit(f.s)
	}, a, b)
}

// Mad returns a × b + c: mad.lo for integers, and fma, which rounds once, for floating point.
// Where the target has no fma for a narrow type, the result is rounded to f32 first.
func (f *Function) Mad(a, b, c ptx.Operand) ptx.Operand {
	sum := f.apply(func(f *Function, t ptx.Type, d, a, b, c ptx.Operand) {
		if t.Kind() == ptx.FloatKind {
			ptx.Fma{Round: ptx.RoundRN, FTZ: f.flushes(t), Type: t, D: d, A: a, B: b, C: c}.Emit(f.s)
		} else {
			ptx.Mad{Mode: ptx.ModeLo, Type: t, D: d, A: a, B: b, C: c}.Emit(f.s)
		}
	}, a, b, c)
	return f.moved(sum, c)
}

// MulHi returns the high half of the integer product a × b.
func (f *Function) MulHi(a, b ptx.Operand) ptx.Operand {
	return f.apply(func(f *Function, t ptx.Type, d, a, b, _ ptx.Operand) {
		ptx.Mul{Mode: ptx.ModeHi, Type: t, D: d, A: a, B: b}.Emit(f.s)
	}, a, b)
}

// MadHi returns the high half of the integer product a × b, plus c.
func (f *Function) MadHi(a, b, c ptx.Operand) ptx.Operand {
	return f.apply(func(f *Function, t ptx.Type, d, a, b, c ptx.Operand) {
		ptx.Mad{Mode: ptx.ModeHi, Type: t, D: d, A: a, B: b, C: c}.Emit(f.s)
	}, a, b, c)
}

// MulWide returns the whole product of two 16- or 32-bit integers, in the type of twice their size.
func (f *Function) MulWide(a, b ptx.Operand) ptx.Operand {
	t, d := f.widened(a, b)
	ptx.Mul{Mode: ptx.ModeWide, Type: t, D: d, A: f.as(t, a), B: f.as(t, b)}.Emit(f.s)
	return d
}

// MadWide returns the whole product of two 16- or 32-bit integers, plus c, which has twice their size.
func (f *Function) MadWide(a, b, c ptx.Operand) ptx.Operand {
	t, d := f.widened(a, b)
	f.commonType(d, c)
	ptx.Mad{Mode: ptx.ModeWide, Type: t, D: d, A: f.as(t, a), B: f.as(t, b), C: f.as(d.Type(), c)}.Emit(f.s)
	return f.moved(d, c)
}

func (f *Function) widened(a, b ptx.Operand) (ptx.Type, ptx.Operand) {
	t := f.commonType(a, b)
	if !isInteger(t) || t.Wide() == 0 {
		return t, f.fail("a wide product needs 16- or 32-bit integers, not ." + t.String())
	}
	return t, f.result(t.Wide())
}

// Div returns a / b: toward zero for integers, and correctly rounded for floating point.
// A 32-bit integer is divided by a positive literal with shifts and a product, which ptxas does not do by itself.
func (f *Function) Div(a, b ptx.Operand) ptx.Operand {
	if divisor, ok := f.literalDivisor(a, b); ok {
		return f.quotient(a, divisor)
	}
	return f.apply(func(f *Function, t ptx.Type, d, a, b, _ ptx.Operand) {
		ptx.Div{Round: rounding(t), FTZ: f.flushes(t), Type: t, D: d, A: a, B: b}.Emit(f.s)
	}, a, b)
}

// Rem returns the remainder of the integer division a / b.
func (f *Function) Rem(a, b ptx.Operand) ptx.Operand {
	if divisor, ok := f.literalDivisor(a, b); ok {
		return f.remainder(a, divisor)
	}
	return f.apply(func(f *Function, t ptx.Type, d, a, b, _ ptx.Operand) {
		ptx.Rem{Type: t, D: d, A: a, B: b}.Emit(f.s)
	}, a, b)
}

// Min returns the lesser of a and b. If only one is NaN, it returns the other.
func (f *Function) Min(a, b ptx.Operand) ptx.Operand {
	return f.apply(func(f *Function, t ptx.Type, d, a, b, _ ptx.Operand) {
		ptx.Min{FTZ: f.flushes(t), Type: t, D: d, A: a, B: b}.Emit(f.s)
	}, a, b)
}

// Max returns the greater of a and b. If only one is NaN, it returns the other.
func (f *Function) Max(a, b ptx.Operand) ptx.Operand {
	return f.apply(func(f *Function, t ptx.Type, d, a, b, _ ptx.Operand) {
		ptx.Max{FTZ: f.flushes(t), Type: t, D: d, A: a, B: b}.Emit(f.s)
	}, a, b)
}

// Neg returns -x.
func (f *Function) Neg(x ptx.Operand) ptx.Operand {
	return f.apply(func(f *Function, t ptx.Type, d, a, _, _ ptx.Operand) {
		if t.Kind() == ptx.UnsignedKind {
			ptx.Sub{Type: t, D: d, A: f.as(t, ptx.Imm(0)), B: a}.Emit(f.s)
		} else {
			ptx.Neg{FTZ: f.flushes(t), Type: t, D: d, A: a}.Emit(f.s)
		}
	}, x)
}

// Abs returns the magnitude of a signed or floating-point x.
func (f *Function) Abs(x ptx.Operand) ptx.Operand {
	return f.apply(func(f *Function, t ptx.Type, d, a, _, _ ptx.Operand) {
		ptx.Abs{FTZ: f.flushes(t), Type: t, D: d, A: a}.Emit(f.s)
	}, x)
}

// Sqrt returns the correctly rounded square root.
func (f *Function) Sqrt(x ptx.Operand) ptx.Operand {
	return f.apply(func(f *Function, t ptx.Type, d, a, _, _ ptx.Operand) {
		ptx.Sqrt{Round: ptx.RoundRN, FTZ: f.flushes(t), Type: t, D: d, A: a}.Emit(f.s)
	}, x)
}

// Rcp returns about 1/x. This and the functions after it are the hardware's fast approximations, for f32 and narrower types.
func (f *Function) Rcp(x ptx.Operand) ptx.Operand {
	return f.apply(func(f *Function, t ptx.Type, d, a, _, _ ptx.Operand) {
		ptx.Rcp{Approx: true, FTZ: f.flushes(t), Type: t, D: d, A: a}.Emit(f.s)
	}, x)
}

// Rsqrt returns about 1/√x.
func (f *Function) Rsqrt(x ptx.Operand) ptx.Operand {
	return f.apply(func(f *Function, t ptx.Type, d, a, _, _ ptx.Operand) {
		ptx.Rsqrt{FTZ: f.flushes(t), Type: t, D: d, A: a}.Emit(f.s)
	}, x)
}

// Exp2 returns about 2ˣ.
func (f *Function) Exp2(x ptx.Operand) ptx.Operand {
	return f.apply(func(f *Function, t ptx.Type, d, a, _, _ ptx.Operand) {
		ptx.Ex2{FTZ: f.flushes(t), Type: t, D: d, A: a}.Emit(f.s)
	}, x)
}

// Tanh returns about tanh x.
func (f *Function) Tanh(x ptx.Operand) ptx.Operand {
	return f.apply(func(f *Function, t ptx.Type, d, a, _, _ ptx.Operand) {
		ptx.Tanh{Type: t, D: d, A: a}.Emit(f.s)
	}, x)
}

// onlyF32 applies an operation whose instructions name no type, and so would take any 32 bits for an f32.
func (f *Function) onlyF32(x ptx.Operand, emit func(d, a ptx.Operand)) ptx.Operand {
	return f.apply(func(f *Function, t ptx.Type, d, a, _, _ ptx.Operand) {
		if t != ptx.F32 {
			f.fail("this approximation is for f32 and narrower floating-point types, not ." + t.String())
		}
		emit(d, a)
	}, x)
}

// Exp returns about eˣ.
func (f *Function) Exp(x ptx.Operand) ptx.Operand {
	return f.onlyF32(x, func(d, a ptx.Operand) {
		ptx.Ex2{FTZ: f.flush, Type: ptx.F32, D: d, A: f.Mul(a, ptx.ImmF32(math.Log2E))}.Emit(f.s)
	})
}

// Log2 returns about log₂ x.
func (f *Function) Log2(x ptx.Operand) ptx.Operand {
	return f.onlyF32(x, func(d, a ptx.Operand) { ptx.Lg2{FTZ: f.flush, D: d, A: a}.Emit(f.s) })
}

// Log returns about ln x.
func (f *Function) Log(x ptx.Operand) ptx.Operand {
	return f.onlyF32(x, func(d, a ptx.Operand) {
		ptx.Mul{FTZ: f.flush, Type: ptx.F32, D: d, A: f.Log2(a), B: ptx.ImmF32(math.Ln2)}.Emit(f.s)
	})
}

// Sin returns about sin x.
func (f *Function) Sin(x ptx.Operand) ptx.Operand {
	return f.onlyF32(x, func(d, a ptx.Operand) { ptx.Sin{FTZ: f.flush, D: d, A: a}.Emit(f.s) })
}

// Cos returns about cos x.
func (f *Function) Cos(x ptx.Operand) ptx.Operand {
	return f.onlyF32(x, func(d, a ptx.Operand) { ptx.Cos{FTZ: f.flush, D: d, A: a}.Emit(f.s) })
}

// Dot4 returns c plus the products of the four bytes of a and b (dp4a). Each operand's type says whether its lanes are signed.
func (f *Function) Dot4(a, b, c ptx.Operand) ptx.Operand {
	aType, bType, d := f.dotTypes(a, b)
	ptx.Dp4a{AType: aType, BType: bType, D: d, A: f.register(a), B: f.register(b), C: f.as(d.Type(), c)}.Emit(f.s)
	return d
}

// Dot2 returns c plus the products of the two halves of a with the two low ([ptx.ModeLo]) or high bytes of b (dp2a).
func (f *Function) Dot2(bytes ptx.Mode, a, b, c ptx.Operand) ptx.Operand {
	aType, bType, d := f.dotTypes(a, b)
	ptx.Dp2a{Mode: bytes, AType: aType, BType: bType, D: d, A: f.register(a), B: f.register(b), C: f.as(d.Type(), c)}.Emit(f.s)
	return d
}

func (f *Function) dotTypes(a, b ptx.Operand) (aType, bType ptx.Type, d ptx.Operand) {
	aType, bType = ptx.TypeOf(f.commonType(a).Kind(), 32), ptx.TypeOf(f.commonType(b).Kind(), 32)
	if aType == ptx.U32 && bType == ptx.U32 {
		return aType, bType, f.result(ptx.U32)
	}
	return aType, bType, f.result(ptx.S32)
}
