package kernel

import (
	"slices"

	"github.com/gpuisa/gpuisa/dtype"
)

// A domain is the types that an operator takes.
type domain struct {
	name string
	has  func(dtype.Type) bool
}

var (
	numbers     = domain{"numbers", dtype.Type.Valid}
	integers    = domain{"integers", dtype.Type.IsInteger}
	words       = domain{"U32 or I32", func(t dtype.Type) bool { return t == dtype.U32 || t == dtype.I32 }}
	floats      = domain{"floats", dtype.Type.IsFloat}
	shortFloats = domain{"floats of up to 32 bits", func(t dtype.Type) bool { return t.IsFloat() && t != dtype.F64 }}
)

// admit checks operands, and widens them to the type that operators work in. It returns the type that they had, or 0 after an error.
func (d domain) admit(what string, operands []Value) (k *Kernel, t dtype.Type) {
	k, t, n := agree(what, operands)
	if n == 0 {
		return k, 0
	}
	if !d.has(t) {
		k.failf("%s takes %s, not %v", what, d.name, t)
		return k, 0
	}
	for i, v := range operands {
		operands[i] = v.widened()
	}
	return k, t
}

// compute gives a formula the operands in the type that operators work in, and rounds its result back.
func (d domain) compute(what string, formula func(x []Value) Value, operands ...Value) Value {
	k, t := d.admit(what, operands)
	if t == 0 {
		return Value{k: k}
	}
	return formula(operands).narrowed(t)
}

// operate is compute for an instruction of the target's.
func (d domain) operate(what string, o op, operands ...Value) Value {
	return d.compute(what, func(x []Value) Value { return lanewise(o, x...) }, operands...)
}

// lanewise applies an instruction to operands that agree, in the type of the first.
func lanewise(o op, operands ...Value) Value {
	result := Value{k: operands[0].k, t: operands[0].t}
	for _, v := range operands {
		if !v.IsSet() {
			return Value{k: result.k}
		}
		result.n = max(result.n, v.n)
	}
	for lane := range result.n {
		x := make([]reg, len(operands))
		for i, v := range operands {
			x[i] = v.regs[lane%v.n]
		}
		result.regs = append(result.regs, result.k.target.apply(o, result.t, x...))
	}
	return result
}

// Add returns v + w. Integers wrap. As in Go, a sum of floats may be fused with a product.
func (v Value) Add(w Value) Value { return numbers.operate("Add", opAdd, v, w) }

// Sub returns v - w.
func (v Value) Sub(w Value) Value { return numbers.operate("Sub", opSub, v, w) }

// Mul returns v × w.
func (v Value) Mul(w Value) Value { return numbers.operate("Mul", opMul, v, w) }

// MulAdd returns v × w + c. Floats round once, but on Vulkan once or twice.
func (v Value) MulAdd(w, c Value) Value { return numbers.operate("MulAdd", opMulAdd, v, w, c) }

// MulHi returns the high half of the product of two 32-bit integers.
func (v Value) MulHi(w Value) Value { return words.operate("MulHi", opMulHi, v, w) }

// Div returns v / w. Integers round toward zero, and to divide one by 0 is to divide it by 1.
// A quotient of floats is correctly rounded in PTX, and elsewhere within 2.5 units of its last place.
func (v Value) Div(w Value) Value { return numbers.compute("Div", dividing(opDiv), v, w) }

// Rem returns what is left of the integer v by [Value.Div], with the sign of v.
func (v Value) Rem(w Value) Value { return integers.compute("Rem", dividing(opRem), v, w) }

// dividing puts 1 for the divisors with which targets differ: 0, and the -1 that overflows.
func dividing(o op) func([]Value) Value {
	return func(x []Value) Value {
		v, w, k := x[0], x[1], x[0].k
		switch one := k.Int(1); {
		case v.t.IsFloat(), w.constant != nil && w.constant.whole > 0:
		case w.constant != nil && w.constant.whole == 0:
			return k.failf("an integer is divided by the constant 0")
		case v.t.IsSigned():
			least, _ := integerLimits(v.t)
			w = w.Equal(k.Int(0)).Or(w.Equal(k.Int(-1)).And(v.Equal(k.Int(int(least))))).Select(one, w)
		default:
			w = w.Max(one)
		}
		return lanewise(o, v, w)
	}
}

// Min returns the lesser of v and w. If one is a NaN it returns the other, and of two zeros either.
func (v Value) Min(w Value) Value { return numbers.operate("Min", opMin, v, w) }

// Max returns the greater of v and w, on the terms of [Value.Min].
func (v Value) Max(w Value) Value { return numbers.operate("Max", opMax, v, w) }

// Neg returns -v.
func (v Value) Neg() Value { return numbers.operate("Neg", opNeg, v) }

// Abs returns the magnitude of v.
func (v Value) Abs() Value {
	if t := v.Type(); t.IsInteger() && !t.IsSigned() {
		return v
	}
	return numbers.operate("Abs", opAbs, v)
}

// And returns v & w.
func (v Value) And(w Value) Value { return integers.operate("And", opAnd, v, w) }

// Or returns v | w.
func (v Value) Or(w Value) Value { return integers.operate("Or", opOr, v, w) }

// Xor returns v ^ w.
func (v Value) Xor(w Value) Value { return integers.operate("Xor", opXor, v, w) }

// Not returns ^v.
func (v Value) Not() Value { return integers.operate("Not", opNot, v) }

// Shl returns v << count, where count is a U32. As in Go, a count of the width or more shifts every bit out.
func (v Value) Shl(count Value) Value { return v.shift("Shl", opShl, count) }

// Shr returns v >> count, which keeps the sign of a signed v.
func (v Value) Shr(count Value) Value { return v.shift("Shr", opShr, count) }

func (v Value) shift(what string, o op, count Value) Value {
	return integers.compute(what, func(x []Value) Value {
		if count = count.typed(dtype.U32); !v.k.usable(what, count) || count.t != dtype.U32 || count.n != v.n && min(count.n, v.n) != 1 {
			return v.k.failf("%s: %s is shifted by %s; the count must be a u32, or one for each lane", what, v.describe(), count.describe())
		}
		return lanewise(o, x[0], count)
	}, v)
}

// OnesCount returns the number of set bits in a 32-bit integer, as a U32.
func (v Value) OnesCount() Value { return v.countBits("OnesCount", opOnesCount) }

// LeadingZeros returns the number of clear bits above the highest set one in a 32-bit integer, as a U32.
func (v Value) LeadingZeros() Value { return v.countBits("LeadingZeros", opLeadingZeros) }

func (v Value) countBits(what string, o op) Value {
	if v.t == dtype.I32 {
		v = v.Bitcast(dtype.U32)
	}
	return words.operate(what, o, v)
}

// Sum returns the sum of the lanes. Those of a narrow type are added in 32 bits, and rounded once.
func (v Value) Sum() Value { return v.fold("Sum", opAdd) }

// Smallest returns the least of the lanes.
func (v Value) Smallest() Value { return v.fold("Smallest", opMin) }

// Largest returns the greatest of the lanes.
func (v Value) Largest() Value { return v.fold("Largest", opMax) }

// fold goes from lane to lane, which lets a compiler fuse a sum with the products that made its terms.
func (v Value) fold(what string, o op) Value {
	return numbers.compute(what, func(x []Value) Value {
		total := x[0].Lane(0)
		for i := 1; i < v.n; i++ {
			total = lanewise(o, total, x[0].Lane(i))
		}
		return total
	}, v)
}

// A Cond is one or more truths, in each thread.
type Cond struct {
	k    *Kernel
	regs []reg
}

// Equal returns v == w. As in Go, only NotEqual holds for a NaN.
func (v Value) Equal(w Value) Cond { return compare("Equal", opEqual, v, w) }

// NotEqual returns v != w.
func (v Value) NotEqual(w Value) Cond { return compare("NotEqual", opNotEqual, v, w) }

// Less returns v < w.
func (v Value) Less(w Value) Cond { return compare("Less", opLess, v, w) }

// LessEqual returns v <= w.
func (v Value) LessEqual(w Value) Cond { return compare("LessEqual", opLessEqual, v, w) }

// Greater returns v > w.
func (v Value) Greater(w Value) Cond { return compare("Greater", opLess, w, v) }

// GreaterEqual returns v >= w.
func (v Value) GreaterEqual(w Value) Cond { return compare("GreaterEqual", opLessEqual, w, v) }

// IsNaN reports whether a float is not a number. It looks at the bits, which no compiler takes liberties with.
func (v Value) IsNaN() Cond {
	x := []Value{v}
	k, t := floats.admit("IsNaN", x)
	switch t {
	case 0:
		return Cond{k: k}
	case dtype.F64:
		return x[0].Bitcast(dtype.U64).And(k.Int(1<<63 - 1)).Greater(k.Int(0x7ff << 52))
	}
	return x[0].Bitcast(dtype.U32).And(k.Int(1<<31 - 1)).Greater(k.Int(0xff << 23))
}

func compare(what string, o op, operands ...Value) Cond {
	k, t := numbers.admit(what, operands)
	if t == 0 {
		return Cond{k: k}
	}
	return Cond{k, lanewise(o, operands...).regs}
}

// Len returns the number of lanes.
func (c Cond) Len() int { return len(c.regs) }

// Lane returns one of the truths.
func (c Cond) Lane(i int) Cond {
	if i < 0 || i >= len(c.regs) {
		c.k.failf("a condition of %d lanes has no lane %d", len(c.regs), i)
		return Cond{k: c.k}
	}
	return Cond{c.k, c.regs[i : i+1]}
}

func (c Cond) asValue() Value { return Value{k: c.k, t: truth, n: len(c.regs), regs: c.regs} }

// And returns c && d. Both have been computed.
func (c Cond) And(d Cond) Cond { return c.with("And", opAnd, d) }

// Or returns c || d.
func (c Cond) Or(d Cond) Cond { return c.with("Or", opOr, d) }

// Xor returns c != d.
func (c Cond) Xor(d Cond) Cond { return c.with("Xor", opXor, d) }

// Not returns !c.
func (c Cond) Not() Cond { return Cond{c.k, lanewise(opNot, c.asValue()).regs} }

func (c Cond) with(what string, o op, d Cond) Cond {
	if !c.k.usable(what, c.asValue(), d.asValue()) || c.Len() != d.Len() && min(c.Len(), d.Len()) != 1 {
		c.k.failf("%s: the conditions have %d and %d lanes; they must have as many, or one", what, c.Len(), d.Len())
		return Cond{k: c.k}
	}
	return Cond{c.k, lanewise(o, c.asValue(), d.asValue()).regs}
}

// Select returns a where c holds, and b elsewhere. Both have been computed, so it cannot guard a load: [Kernel.If] does that.
func (c Cond) Select(a, b Value) Value {
	x := []Value{a, b}
	k, t, n := agree("Select", x)
	if n == 0 || !k.usable("Select", c.asValue()) || n != c.Len() && min(n, c.Len()) != 1 {
		return k.failf("Select: the condition has %d lanes and the values %d; they must have as many, or one", c.Len(), n)
	}
	n = max(n, c.Len())
	a, b = x[0].Repeat(n/x[0].n), x[1].Repeat(n/x[1].n)
	choose := func(yes, no []reg) []reg {
		chosen := slices.Clone(yes)
		for i := range chosen {
			chosen[i] = k.target.apply(opSelect, regType(t), yes[i], no[i], c.regs[i%c.Len()])
		}
		return chosen
	}
	if c.Len() == 1 {
		return Value{k: k, t: t, n: n, regs: choose(a.regs, b.regs)}
	}
	return k.fromLanes(t, choose(a.lanes(), b.lanes()))
}
