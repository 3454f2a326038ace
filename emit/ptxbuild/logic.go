package ptxbuild

import (
	"math"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// bitwise applies an operation that PTX spells with bit types, and keeps the operands' own type for the result.
// A literal may have either signedness.
func (f *Function) bitwise(op operation, operands ...ptx.Operand) ptx.Operand {
	t := f.commonType(operands...)
	for i, o := range operands {
		operands[i] = mask(t, o)
	}
	bits := f.integerBits(t)
	return f.apply(func(f *Function, _ ptx.Type, d, a, b, c ptx.Operand) { op(f, bits, d, a, b, c) }, operands...)
}

// integerBits refuses floating point, where a literal mask would be taken for a number.
func (f *Function) integerBits(t ptx.Type) ptx.Type {
	if t.Kind() == ptx.FloatKind {
		f.fail("an operation on bits needs integers, not ." + t.String() + "; use Bitcast")
	}
	return bitsType(t)
}

// And returns a & b, of integers or predicates.
func (f *Function) And(a, b ptx.Operand) ptx.Operand {
	d := f.bitwise(func(f *Function, t ptx.Type, d, a, b, _ ptx.Operand) {
		ptx.And{Type: t, D: d, A: a, B: b}.Emit(f.s)
	}, a, b)
	// A mask that keeps the top bit aligns an address. Any other makes an offset of it.
	if b.Kind() == ptx.IntOperand && b.Value()>>max(d.Type().Bits()-1, 0)&1 != 0 {
		return f.moved(d, a)
	}
	return d
}

// Or returns a | b, of integers or predicates.
func (f *Function) Or(a, b ptx.Operand) ptx.Operand {
	d := f.bitwise(func(f *Function, t ptx.Type, d, a, b, _ ptx.Operand) {
		ptx.Or{Type: t, D: d, A: a, B: b}.Emit(f.s)
	}, a, b)
	return f.combined(d, a, b)
}

// Xor returns a ^ b, of integers or predicates.
func (f *Function) Xor(a, b ptx.Operand) ptx.Operand {
	d := f.bitwise(func(f *Function, t ptx.Type, d, a, b, _ ptx.Operand) {
		ptx.Xor{Type: t, D: d, A: a, B: b}.Emit(f.s)
	}, a, b)
	return f.combined(d, a, b)
}

// Not returns the complement of an integer or predicate. A predicate's own Not method does that with no instruction.
func (f *Function) Not(x ptx.Operand) ptx.Operand {
	return f.bitwise(func(f *Function, t ptx.Type, d, a, _, _ ptx.Operand) {
		ptx.Not{Type: t, D: d, A: a}.Emit(f.s)
	}, x)
}

// Shl returns x shifted left by a 32-bit count.
func (f *Function) Shl(x, count ptx.Operand) ptx.Operand {
	return f.bitwise(func(f *Function, t ptx.Type, d, a, _, _ ptx.Operand) {
		ptx.Shl{Type: t, D: d, A: a, B: f.as(ptx.U32, count)}.Emit(f.s)
	}, x)
}

// Shr returns x shifted right by a 32-bit count, with copies of its sign if it is signed.
func (f *Function) Shr(x, count ptx.Operand) ptx.Operand {
	return f.apply(func(f *Function, t ptx.Type, d, a, _, _ ptx.Operand) {
		ptx.Shr{Type: t, D: d, A: a, B: f.as(ptx.U32, count)}.Emit(f.s)
	}, x)
}

// ExtractBits returns the bits of x from position on, extended by their sign if x is signed.
func (f *Function) ExtractBits(x, position, length ptx.Operand) ptx.Operand {
	f.requireField(position, length)
	return f.apply(func(f *Function, t ptx.Type, d, a, _, _ ptx.Operand) {
		if t.Kind() == ptx.BitsKind {
			t = ptx.TypeOf(ptx.UnsignedKind, t.Bits())
		}
		ptx.Bfe{Type: t, D: d, A: a, B: f.as(ptx.U32, position), C: f.as(ptx.U32, length)}.Emit(f.s)
	}, x)
}

// InsertBits returns x with the low bits of field put in from position on.
func (f *Function) InsertBits(x, field, position, length ptx.Operand) ptx.Operand {
	f.requireField(position, length)
	return f.bitwise(func(f *Function, t ptx.Type, d, x, field, _ ptx.Operand) {
		ptx.Bfi{Type: t, D: d, A: field, B: x, Pos: f.as(ptx.U32, position), Len: f.as(ptx.U32, length)}.Emit(f.s)
	}, x, field)
}

// requireField refuses a literal position or length above 255, since bfe and bfi read only the low byte of each.
func (f *Function) requireField(position, length ptx.Operand) {
	f.requireWithin("the position", position, 0, math.MaxUint8)
	f.requireWithin("the length", length, 0, math.MaxUint8)
}

// ReverseBits returns the bits of a 32- or 64-bit integer in the opposite order.
func (f *Function) ReverseBits(x ptx.Operand) ptx.Operand {
	return f.bitwise(func(f *Function, t ptx.Type, d, a, _, _ ptx.Operand) {
		ptx.Brev{Type: t, D: d, A: a}.Emit(f.s)
	}, x)
}

// OnesCount returns the number of set bits in a 32- or 64-bit value, as a U32.
func (f *Function) OnesCount(x ptx.Operand) ptx.Operand {
	x, d := f.register(x), f.result(ptx.U32)
	ptx.Popc{Type: bitsType(x.Type()), D: d, A: x}.Emit(f.s)
	return d
}

// LeadingZeros returns the number of clear bits above the highest set one in a 32- or 64-bit value, as a U32.
func (f *Function) LeadingZeros(x ptx.Operand) ptx.Operand {
	x, d := f.register(x), f.result(ptx.U32)
	ptx.Clz{Type: bitsType(x.Type()), D: d, A: x}.Emit(f.s)
	return d
}

// Compare returns the predicate a cmp b. For floating point, [ptx.CmpNE] is false if either is NaN; Go's != is [ptx.CmpNEU].
func (f *Function) Compare(cmp ptx.Cmp, a, b ptx.Operand) ptx.Operand {
	t := f.commonType(a, b)
	f.requireExact(t, a)
	f.requireExact(t, b)
	a, b = f.as(t, a), f.as(t, b)
	if t.Kind() == ptx.FloatKind && !isNativeFloat(t) && t.Lanes() == 1 {
		t, a, b = ptx.F32, f.Convert(ptx.F32, a), f.Convert(ptx.F32, b)
	}
	p := f.result(ptx.Pred)
	ptx.Setp{Cmp: cmp, FTZ: f.flushes(t), Type: t, P: p, A: a, B: b}.Emit(f.s)
	return p
}

// Select returns a where the predicate holds, and otherwise b.
func (f *Function) Select(p, a, b ptx.Operand) ptx.Operand {
	t := f.commonType(a, b)
	switch bits := t.Register().Bits(); {
	case t == ptx.Pred:
		return f.Or(f.And(p, a), f.And(p.Not(), b))
	case bits == 8 || bits == 128: // selp has no such form
		d := f.Var(t, b)
		f.Guarded(p, func() { f.Assign(d, a) })
		return d
	}
	d := f.result(t)
	ptx.Selp{Type: memoryType(t), D: d, A: f.bitsOf(t, a), B: f.bitsOf(t, b), C: f.as(ptx.Pred, p)}.Emit(f.s)
	return f.chosen(d, a, b)
}
