package kernel

import (
	"math"
	"slices"

	"github.com/gpuisa/gpuisa/dtype"
)

// To returns the same numbers in another type.
//
//   - Between integers it extends or truncates, as Go does.
//   - From a float to an integer it rounds toward zero and saturates, and a NaN gives 0.
//   - To a float it rounds once, to nearest even. Types of 8 bits or fewer saturate at their largest finite value.
//     The unsigned scale types take the magnitude, and UE8M0 rounds it up.
//
// A constant that has no type yet must be a value of t.
func (v Value) To(t dtype.Type) Value {
	if !v.k.usable("To", v) || !v.k.validType("To", t) {
		return Value{k: v.k}
	}
	if t = t.Element(); v.t == 0 || v.t == t {
		return v.typed(t)
	}
	v = v.widened()
	switch wide := computeType(t); {
	case v.t.IsFloat() && t.IsInteger():
		v = v.saturated(wide)
		if isNarrow(t) {
			least, most := integerLimits(t)
			v = v.Max(v.k.Int(int(least))).Min(v.k.Int(int(most)))
		}
	case t.IsFloat() && t != wide && v.t != wide:
		v = v.roundedToOdd()
	default:
		v = v.converted(wide)
	}
	return v.narrowed(t)
}

func integerLimits(t dtype.Type) (least int64, most uint64) {
	if t.IsSigned() {
		return -1 << (t.Bits() - 1), 1<<(t.Bits()-1) - 1
	}
	return 0, math.MaxUint64 >> (64 - t.Bits())
}

// each returns a value of type t, with one register for each of v's.
func (v Value) each(t dtype.Type, change func(reg) reg) Value {
	regs := make([]reg, len(v.regs))
	for i, r := range v.regs {
		regs[i] = change(r)
	}
	return Value{k: v.k, t: t, n: v.n, regs: regs}
}

// converted goes between the types that targets know.
func (v Value) converted(t dtype.Type) Value {
	if v.t == t {
		return v
	}
	return v.each(t, func(r reg) reg { return v.k.target.convert(t, v.t, r) })
}

func (v Value) saturated(t dtype.Type) Value {
	k := v.k
	if k.target.saturates(t, v.t) {
		return v.converted(t)
	}
	least, most := integerLimits(t)
	// Both bounds are powers of two or 0, and so exact.
	low, high := k.Float(float64(least)), k.Float(2*float64(most/2+1))
	within := v.Greater(low).And(v.Less(high)).Select(v, k.Float(0)).converted(t)
	largest := k.scalar(t, k.target.constant(t, most))
	return v.GreaterEqual(high).Select(largest, v.LessEqual(low).Select(k.Int(int(least)), within))
}

// roundedToOdd makes an F32 whose last bit records whether anything was dropped, so that rounding it again rounds as if once.
func (v Value) roundedToOdd() Value {
	k := v.k
	if v.t == dtype.F64 {
		// The 12 bits that stay are two more than any narrow type has, and few enough for a subnormal F32 to hold.
		all, dropped := v.Bitcast(dtype.U64), k.Int(1<<40-1)
		return all.Or(all.And(dropped).Add(dropped)).And(dropped.To(dtype.U64).Not()).Bitcast(dtype.F64).converted(dtype.F32)
	}
	near := v.converted(dtype.F32)
	bits, back := near.Bitcast(dtype.U32), near.To(v.t)
	exact := bits.And(k.Int(1)).Equal(k.Int(1)).Or(back.Equal(v))
	beyond := v.Less(back).Xor(near.Less(k.Float(0)))
	return exact.Select(bits, beyond.Select(bits.Sub(k.Int(1)), bits.Add(k.Int(1)))).Bitcast(dtype.F32)
}

// widened returns the same numbers in the type that operators work in.
func (v Value) widened() Value {
	k, t, bits := v.k, computeType(v.t), storedBits(v.t)
	wide := Value{k: k, t: t, n: v.n, constant: v.constant}
	switch {
	case bits >= 32:
		wide.regs = v.regs
	case t == dtype.F32:
		for i, pair := range k.cut(v.regs, v.n*bits, 2*bits) {
			wide.regs = append(wide.regs, k.target.decode(v.t, pair, min(2, v.n-2*i))...)
		}
	case t == dtype.I32:
		for i := range v.n {
			top := k.target.apply(opShl, dtype.U32, v.regs[i*bits/32], k.word(32-bits-i*bits%32))
			wide.regs = append(wide.regs, k.target.apply(opShr, t, k.target.bitcast(t, dtype.U32, top), k.word(32-bits)))
		}
	default:
		wide.regs = v.lanes()
	}
	return wide
}

// narrowed is the inverse of widened. It rounds floats and truncates integers.
func (v Value) narrowed(t dtype.Type) Value {
	k := v.k
	switch bits := storedBits(t); {
	case v.t == t || !v.IsSet():
		return v
	case t == dtype.TF32:
		return v.each(t, func(r reg) reg { return k.target.bitcast(dtype.F32, dtype.U32, k.target.encode(t, []reg{r})) })
	case t.IsFloat():
		var pairs []reg
		for pair := range slices.Chunk(v.regs, 2) {
			pairs = append(pairs, k.target.encode(t, pair))
		}
		return Value{k: k, t: t, n: v.n, regs: k.join(pairs, 2*bits)}
	default:
		return k.fromLanes(t, v.Bitcast(dtype.U32).And(k.Int(1<<bits-1)).regs)
	}
}

// Bitcast returns the same bits as numbers of another type, the first lane in the lowest. Eight BF16 make four U32.
func (v Value) Bitcast(t dtype.Type) Value {
	k := v.k
	if v = v.settled(); !k.usable("Bitcast", v) || !k.validType("Bitcast", t) {
		return Value{k: k}
	}
	t = t.Element()
	bits, from, to := v.n*storedBits(v.t), regType(v.t), regType(t)
	if bits%storedBits(t) != 0 {
		return k.failf("Bitcast: %s is %d bits, which make no whole number of %v", v.describe(), bits, t)
	}
	switch {
	case from.Bits() > to.Bits():
		v, from = v.halves(), dtype.U32
	case from.Bits() < to.Bits():
		v, from = v.Bitcast(dtype.U32).pairs(), dtype.U64
	}
	if from != to {
		v = v.each(t, func(r reg) reg { return k.target.bitcast(to, from, r) })
	}
	return Value{k: k, t: t, n: bits / storedBits(t), regs: v.regs}
}

// halves returns the U32 words of 64-bit numbers, and pairs joins such words into U64.
func (v Value) halves() Value {
	v = v.Bitcast(dtype.U64)
	low, high := v.converted(dtype.U32), v.Shr(v.k.Int(32)).converted(dtype.U32)
	words := Value{k: v.k, t: dtype.U32, n: 2 * v.n}
	for i := range v.n {
		words.regs = append(words.regs, low.regs[i], high.regs[i])
	}
	return words
}

func (v Value) pairs() Value {
	v = v.converted(dtype.U64)
	joined := Value{k: v.k, t: dtype.U64, n: v.n / 2}
	for i := range joined.n {
		joined.regs = append(joined.regs, v.Lane(2*i).Or(v.Lane(2*i+1).Shl(v.k.Int(32))).regs...)
	}
	return joined
}
