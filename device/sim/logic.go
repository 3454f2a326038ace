package sim

import (
	"math"
	"math/bits"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

func (d *decoder) logic(x ptx.Instruction) bool {
	switch x := x.(type) {
	case *ptx.And:
		return d.compute(x.D, lanewise(func(a, b, _ uint64) uint64 { return a & b }))
	case *ptx.Or:
		return d.compute(x.D, lanewise(func(a, b, _ uint64) uint64 { return a | b }))
	case *ptx.Xor:
		return d.compute(x.D, lanewise(func(a, b, _ uint64) uint64 { return a ^ b }))
	case *ptx.Not:
		keep := lowBits(x.Type.Bits())
		return d.compute(x.D, lanewise(func(a, _, _ uint64) uint64 { return ^a & keep }))
	case *ptx.Cnot:
		keep := lowBits(x.Type.Bits())
		return d.compute(x.D, lanewise(func(a, _, _ uint64) uint64 { return flag(a&keep == 0) }))
	case *ptx.Lop3:
		return d.truthTable(x)
	case *ptx.Shl:
		return d.compute(x.D, lanewise(func(a, b, _ uint64) uint64 { return a << uint32(b) }))
	case *ptx.Shr:
		return d.compute(x.D, shiftRight(integerOf(x.Type)))
	case *ptx.Shf:
		return d.compute(x.D, funnelShift(x.Direction, x.Bound))
	case *ptx.Prmt:
		return d.compute(x.D, permuteBytes(x.Mode))
	}
	return false
}

func (d *decoder) truthTable(x *ptx.Lop3) bool {
	table := uint64(x.Lut.Value())
	lookUp := func(a, b, c uint64) uint64 {
		pair := func(rows uint64) uint64 { return -(rows&1)&^c | -(rows>>1&1)&c }
		return (pair(table)&^b|pair(table>>2)&b)&^a | (pair(table>>4)&^b|pair(table>>6)&b)&a
	}
	if x.BoolOp == 0 {
		return d.compute(x.D, lanewise(lookUp))
	}
	in, q, to, p, combine := d.inputs(), d.source(x.Q, ptx.Pred), d.dest(x.D), d.dest(x.P), booleanOf(x.BoolOp)
	return d.eachLane(func(w *warp, l int) {
		result := lookUp(w.reg(in[0])[l], w.reg(in[1])[l], w.reg(in[2])[l])
		w.reg(to)[l], w.reg(p)[l] = result, combine.of(flag(uint32(result) != 0), w.reg(q)[l])
	})
}

func shiftRight(n integer) formula {
	if n.sign != 0 {
		return lanewise(func(a, b, _ uint64) uint64 { return uint64(int64(n.extend(a)) >> uint32(b)) })
	}
	return lanewise(func(a, b, _ uint64) uint64 { return a & n.keep >> uint32(b) })
}

// bounded brings a count of bits into the range of a word: up to 32 with .clamp, and modulo 32 with .wrap.
func bounded(count uint64, bound ptx.Bound) int {
	if bound == ptx.BoundWrap {
		return int(count & 31)
	}
	return int(min(uint32(count), 32))
}

func joinWords(high, low uint64) uint64 { return high<<32 | low&math.MaxUint32 }

func funnelShift(direction ptx.Direction, bound ptx.Bound) formula {
	if direction == ptx.DirectionLeft {
		return lanewise(func(a, b, c uint64) uint64 { return joinWords(b, a) << bounded(c, bound) >> 32 })
	}
	return lanewise(func(a, b, c uint64) uint64 { return joinWords(b, a) >> bounded(c, bound) })
}

// permutations gives, for each mode of prmt and the two low bits of c, the general selector that does the same.
var permutations = [...][4]uint64{
	ptx.PermuteF4E:  {0x3210, 0x4321, 0x5432, 0x6543},
	ptx.PermuteB4E:  {0x5670, 0x6701, 0x7012, 0x0123},
	ptx.PermuteRC8:  {0x0000, 0x1111, 0x2222, 0x3333},
	ptx.PermuteECL:  {0x3210, 0x3211, 0x3222, 0x3333},
	ptx.PermuteECR:  {0x0000, 0x1110, 0x2210, 0x3210},
	ptx.PermuteRC16: {0x1010, 0x3232, 0x1010, 0x3232},
}

func permuteBytes(mode ptx.Permute) formula {
	return lanewise(func(a, b, selector uint64) (result uint64) {
		if mode != 0 {
			selector = permutations[mode][selector&3]
		}
		for i := range 4 {
			choice := selector >> (4 * i)
			picked := int8(joinWords(b, a) >> (choice & 7 * 8))
			result |= uint64(uint8(picked>>(choice>>3&1*7))) << (8 * i)
		}
		return result
	})
}

const notFound = math.MaxUint32

func (d *decoder) bitField(x ptx.Instruction) bool {
	switch x := x.(type) {
	case *ptx.Popc:
		keep := lowBits(x.Type.Bits())
		return d.compute(x.D, lanewise(func(a, _, _ uint64) uint64 { return uint64(bits.OnesCount64(a & keep)) }))
	case *ptx.Clz:
		width, keep := x.Type.Bits(), lowBits(x.Type.Bits())
		return d.compute(x.D, lanewise(func(a, _, _ uint64) uint64 { return uint64(width - bits.Len64(a&keep)) }))
	case *ptx.Brev:
		unused := 64 - x.Type.Bits()
		return d.compute(x.D, lanewise(func(a, _, _ uint64) uint64 { return bits.Reverse64(a) >> unused }))
	case *ptx.Bfind:
		return d.compute(x.D, findTopBit(x.Type, x.ShiftAmt))
	case *ptx.Fns:
		return d.compute(x.D, lanewise(findSetBit))
	case *ptx.Bfe:
		n := integerOf(x.Type)
		return d.compute(x.D, lanewise(func(a, at, length uint64) uint64 { return n.field(a, int(uint8(at)), int(uint8(length))) }))
	case *ptx.Szext:
		n := integerOf(x.Type)
		return d.compute(x.D, lanewise(func(a, length, _ uint64) uint64 { return n.field(a, 0, bounded(length, x.Bound)) }))
	case *ptx.Bmsk:
		return d.compute(x.D, lanewise(func(at, length, _ uint64) uint64 { return lowBits(bounded(length, x.Bound)) << bounded(at, x.Bound) }))
	case *ptx.Bfi:
		in, to := d.inputs(), d.dest(x.D)
		return d.emit(func(w *warp, active mask) {
			field, base, at, length, to := w.reg(in[0]), w.reg(in[1]), w.reg(in[2]), w.reg(in[3]), w.reg(to)
			for l := range active.lanes() {
				to[l] = insertBits(base[l], field[l], int(uint8(at[l])), int(uint8(length[l])))
			}
		})
	}
	return false
}

// field extracts bits from a value, and extends them as the type is extended.
func (n integer) field(x uint64, at, length int) uint64 {
	switch {
	case length == 0:
		return 0
	case n.sign == 0:
		return x & n.keep >> at & lowBits(length)
	}
	return newInteger(min(length, 64), true).extend(uint64(int64(n.extend(x)) >> at))
}

func insertBits(base, field uint64, at, length int) uint64 {
	replaced := lowBits(length) << at
	return base&^replaced | field<<at&replaced
}

func findTopBit(t ptx.Type, asShift bool) formula {
	n, width := integerOf(t), t.Bits()
	return lanewise(func(a, _, _ uint64) uint64 {
		if a&n.sign != 0 {
			a = ^a
		}
		switch length := bits.Len64(a & n.keep); {
		case length == 0:
			return notFound
		case asShift:
			return uint64(width - length)
		default:
			return uint64(length - 1)
		}
	})
}

// findSetBit counts set bits from base: upward for a positive offset, and downward for a negative one.
func findSetBit(word, base, offset uint64) uint64 {
	count := int64(int32(offset))
	if count == math.MinInt32 {
		return 0 // ptxas negates it, which overflows
	}
	step := min(max(count, -1), 1)
	for at := int64(uint32(base)); at >= 0 && at < 32; at += step {
		set := word>>at&1 != 0
		if set {
			count -= step
		}
		if count == 0 {
			if set {
				return uint64(at)
			}
			break
		}
	}
	return notFound
}
