package sim_test

import (
	"math/big"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/tests/sim/sweep"
)

// The references here work on unbounded integers, or bit by bit.

func wholeOf(bits uint64, width int, signed bool) *big.Int {
	x := new(big.Int).SetUint64(bits & (1<<width - 1))
	if signed && x.Bit(width-1) == 1 {
		x.Sub(x, twoTo(width))
	}
	return x
}

func whole(t ptx.Type, bits uint64) *big.Int {
	return wholeOf(bits, widthOf(t), t.Kind() == ptx.SignedKind)
}

func twoTo(n int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(n)) }

func low64(x *big.Int) uint64 { return new(big.Int).Mod(x, twoTo(64)).Uint64() }

func clamped(x *big.Int, width int, signed bool) *big.Int {
	least, beyond := new(big.Int), twoTo(width)
	if signed {
		least, beyond = least.Neg(twoTo(width-1)), twoTo(width-1)
	}
	switch {
	case x.Cmp(least) < 0:
		return least
	case x.Cmp(beyond) >= 0:
		return beyond.Sub(beyond, big.NewInt(1))
	}
	return x
}

func clampedTo(t ptx.Type, x *big.Int) *big.Int {
	return clamped(x, widthOf(t), t.Kind() == ptx.SignedKind)
}

// combined applies the operation whose name a mnemonic holds.
func combined(name string, a, b *big.Int) *big.Int {
	x, has := new(big.Int), func(part string) bool { return strings.Contains(name, part) }
	switch {
	case has("add"):
		return x.Add(a, b)
	case has("sub"):
		return x.Sub(a, b)
	case has("absdiff"):
		return x.Abs(x.Sub(a, b))
	case has("avrg"):
		if x.Add(a, b).Sign() >= 0 {
			x.Add(x, big.NewInt(1))
		}
		return x.Rsh(x, 1)
	case has("and"):
		return x.And(a, b)
	case has("xor"):
		return x.Xor(a, b)
	case has("or"):
		return x.Or(a, b)
	case has("min") == (a.Cmp(b) < 0):
		return x.Set(a)
	}
	return x.Set(b)
}

func productPart(c sweep.Case, a, b uint64) *big.Int {
	t := c.Inputs[0]
	width, dropped := t.Bits(), t.Bits()
	if strings.HasSuffix(string(c.Opcode), "24") {
		width, dropped = 24, 16
	}
	x := wholeOf(a, width, t.Kind() == ptx.SignedKind)
	if x.Mul(x, wholeOf(b, width, t.Kind() == ptx.SignedKind)); c.Has("hi") {
		x.Rsh(x, uint(dropped))
	}
	return x
}

func integerReference(c sweep.Case, in []uint64) uint64 {
	v := [4]*big.Int{new(big.Int), new(big.Int), new(big.Int), new(big.Int)}
	for i, t := range c.Inputs {
		v[i] = whole(t, in[i])
	}
	x := new(big.Int)
	switch c.Opcode {
	case ptx.OpcodeAdd, ptx.OpcodeSub, ptx.OpcodeMin, ptx.OpcodeMax, ptx.OpcodeAnd, ptx.OpcodeOr, ptx.OpcodeXor:
		x = combined(string(c.Opcode), v[0], v[1])
	case ptx.OpcodeMul, ptx.OpcodeMad, ptx.OpcodeMul24, ptx.OpcodeMad24:
		x.Add(productPart(c, in[0], in[1]), v[2])
	case ptx.OpcodeSad:
		x.Add(combined("absdiff", v[0], v[1]), v[2])
	case ptx.OpcodeDiv, ptx.OpcodeRem:
		if in[1] == 0 {
			x.SetInt64(-1)
		} else if _, remainder := x.QuoRem(v[0], v[1], new(big.Int)); c.Opcode == ptx.OpcodeRem {
			x = remainder
		}
	case ptx.OpcodeAbs:
		x.Abs(v[0])
	case ptx.OpcodeNeg:
		x.Neg(v[0])
	case ptx.OpcodeNot:
		x.Not(v[0])
	case ptx.OpcodeShl:
		x.Lsh(v[0], uint(min(in[1], 100)))
	case ptx.OpcodeShr:
		x.Rsh(v[0], uint(min(in[1], 100)))
	case ptx.OpcodeDp4a, ptx.OpcodeDp2a:
		count := int(c.Opcode[2] - '0')
		for i := range count {
			a := wholeOf(in[0]>>(32/count*i), 32/count, c.Inputs[0] == ptx.S32)
			x.Add(x, a.Mul(a, wholeOf(in[1]>>(8*i)>>(16*oneIf(c.Has("hi"))), 8, c.Inputs[1] == ptx.S32)))
		}
		x.Add(x, v[2])
	case ptx.OpcodeCvtPack:
		t := ptx.ParseType(c.Modifier("dtype"))
		code := func(x *big.Int) uint64 { return low64(clampedTo(t, x)) & (1<<t.Bits() - 1) }
		return code(v[1]) + code(v[0])<<t.Bits() + low64(v[2])<<(2*t.Bits())
	default:
		return bitReference(c, append(in, 0, 0, 0))
	}
	if c.Has("relu") && x.Sign() < 0 {
		return 0
	}
	if c.Has("sat") {
		x = clampedTo(c.Results[0], x)
	}
	return low64(x)
}

func carryReference(c sweep.Case, in []uint64) []uint64 {
	width, subtracts := c.Inputs[0].Bits(), strings.HasPrefix(c.Mnemonic, "sub")
	a, b := wholeOf(in[0], width, false), wholeOf(in[1], width, false)
	if strings.HasPrefix(c.Mnemonic, "mad") {
		a, b = wholeOf(low64(productPart(c, in[0], in[1])), width, false), wholeOf(in[2], width, false)
	}
	if c.Effects.Reads&ptx.CarryFlag != 0 && in[len(in)-1] != oneIf(subtracts) {
		b.Add(b, big.NewInt(1))
	}
	if subtracts {
		return []uint64{low64(a.Sub(a, b)), oneIf(a.Sign() >= 0)}
	}
	return []uint64{low64(a.Add(a, b)), uint64(a.Bit(width))}
}

// fromBits builds a value one bit at a time.
func fromBits(width int, bit func(i int) uint64) (x uint64) {
	for i := range width {
		x |= bit(i) & 1 << i
	}
	return x
}

// setBits lists the positions of a value's ones, from the lowest up.
func setBits(x uint64, width int) (positions []int) {
	for i := range width {
		if x>>i&1 == 1 {
			positions = append(positions, i)
		}
	}
	return positions
}

func bitCount(c sweep.Case, n uint64) int {
	if c.Has("wrap") {
		return int(n % 32)
	}
	return int(min(n, 32))
}

func bitReference(c sweep.Case, in []uint64) uint64 {
	a, width, signed := in[0], c.Inputs[0].Bits(), c.Inputs[0].Kind() == ptx.SignedKind
	extract := func(at, length int) uint64 {
		return fromBits(width, func(i int) uint64 {
			if i < length && at+i < width {
				return a >> (at + i)
			}
			return oneIf(signed && length > 0 && a>>min(at+length-1, width-1)&1 == 1)
		})
	}
	switch c.Opcode {
	case ptx.OpcodeCnot:
		return oneIf(a == 0)
	case ptx.OpcodePopc:
		return uint64(len(setBits(a, width)))
	case ptx.OpcodeClz:
		return uint64(width - whole(c.Inputs[0], a).BitLen())
	case ptx.OpcodeBrev:
		return fromBits(width, func(i int) uint64 { return a >> (width - 1 - i) })
	case ptx.OpcodeBfind:
		for i := width - 1; i >= 0; i-- {
			if a>>i&1 != oneIf(signed)&(a>>(width-1)) {
				return uint64([]int{i, width - 1 - i}[oneIf(c.Has("shiftamt"))])
			}
		}
	case ptx.OpcodeFns:
		ones, base, offset := setBits(a, 32), int(in[1]), int(int32(in[2]))
		if offset == -1<<31 {
			return 0
		}
		for _, at := range ones {
			between := len(setBits(a>>min(at, base), min(max(at, base), 32)-min(at, base)+1))
			if base < 32 && (offset == 0 && at == base || at >= base && between == offset || at <= base && between == -offset) {
				return uint64(at)
			}
		}
	case ptx.OpcodeBfe:
		return extract(int(in[1]%256), int(in[2]%256))
	case ptx.OpcodeSzext:
		return extract(0, bitCount(c, in[1]))
	case ptx.OpcodeBfi:
		at, length := int(in[2]%256), int(in[3]%256)
		return fromBits(width, func(i int) uint64 {
			if at <= i && i < at+length {
				return a >> (i - at)
			}
			return in[1] >> i
		})
	case ptx.OpcodeBmsk:
		return fromBits(32, func(i int) uint64 { return oneIf(bitCount(c, a) <= i && i < bitCount(c, a)+bitCount(c, in[1])) })
	case ptx.OpcodeShf:
		n := bitCount(c, in[2])
		if c.Has("l") {
			return in[1]<<n | a>>(32-n)
		}
		return in[1]<<(32-n) | a>>n
	case ptx.OpcodePrmt:
		return fromBits(32, func(i int) uint64 {
			to, s, choice := i/8, int(in[2]%4), int(in[2]>>(i/8*4)%16)
			from, hasMode := map[string]int{
				"f4e": s + to, "b4e": (s - to + 8) % 8, "rc8": s, "ecl": max(s, to), "ecr": min(s, to), "rc16": s%2*2 + to%2,
			}[c.Modifier("permute")]
			if !hasMode {
				from, i = choice%8, i|choice/8*7
			}
			return in[from/4] >> (from%4*8 + i%8)
		})
	}
	return 0xffffffff
}

func withPredicate(c sweep.Case, result bool, in []uint64) uint64 {
	if op := c.Modifier("boolop"); op != "" {
		return combined(op, whole(ptx.Pred, oneIf(result)), whole(ptx.Pred, in[len(in)-1])).Uint64()
	}
	return oneIf(result)
}

func truthTableReference(c sweep.Case, in []uint64) []uint64 {
	x := fromBits(32, func(i int) uint64 { return uint64(c.Table) >> (in[0]>>i&1*4 + in[1]>>i&1*2 + in[2]>>i&1) })
	return []uint64{x, withPredicate(c, x != 0, in)}
}

// videoReference is for the instructions on two or four parts. Those on one are compared with ptxas's code, in tests/sim.
func videoReference(c sweep.Case, in []uint64) uint64 {
	parts, signed := c.Parts(), func(slot string) bool { return c.Modifier(slot) == "s32" }
	width, result := 32/parts, in[2]
	// read returns the part of a and b together that an operand gives to part i of the result.
	read := func(operand, i int, slot string) *big.Int {
		at := 32*(operand-1) + width*i
		if selector := c.Selectors[operand]; selector != "" {
			at = width * int(selector[parts-i]-'0')
		}
		return wholeOf(in[at/32]>>(at%32), width, signed(slot))
	}
	for i := range parts {
		if written := c.Selectors[0]; written != "" && !strings.ContainsRune(written, rune('0'+i)) {
			continue
		}
		a, b, x := read(1, i, "atype"), read(2, i, "btype"), new(big.Int)
		if c.Modifier("cmp") != "" {
			x.SetUint64(oneIf(orderHolds(c.Modifier("cmp"), a.Cmp(b))))
		} else {
			x = combined(string(c.Opcode), a, b)
		}
		if c.Has("sat") {
			x = clamped(x, width, signed("dtype"))
		}
		if op := c.Modifier("op"); op != "" {
			result = low64(combined(op, x, wholeOf(result, 32, signed("dtype"))))
		} else {
			result = result&^((1<<width-1)<<(width*i)) | low64(x)&(1<<width-1)<<(width*i)
		}
	}
	return result
}

func TestIntegersInContext(t *testing.T) {
	checkSnippets(t, []snippet{
		{name: "a guard picks scattered lanes", threads: 40, body: `
			shr.u32 %r0, 0xb00f6c9d, %t; and.b32 %r0, %r0, 1; setp.ne.u32 %p1, %r0, 0; @%p1 add.u32 %v, %t, 100;`,
			want: func(i int) int { return (i + 100) * int(uint32(0xb00f6c9d)>>i&1) }},
		{name: "setp overwrites its own guard and input", threads: 32, body: `
			setp.lt.u32 %p1, %t, 16; mov.pred %p2, 0; @%p1 setp.lt.and.u32 %p1|%p2, %t, 8, %p1;
			selp.u32 %v, 1, 0, %p1; @%p2 add.u32 %v, %v, 2;`, want: func(i int) int { return []int{1, 2, 0, 0}[i/8] }},
		{name: "a conversion fills a wider register", body: `
			cvt.s8.u32 %d0, 0x180; cvt.u8.s32 %d1, -1; mul.lo.s64 %d0, %d0, %d1; shr.s64 %d0, %d0, 32; cvt.u32.u64 %v, %d0;`, want: always(-1)},
		// ptxas folds these two to 1 and 7.
		{name: "a chain that mixes subtraction and addition", body: `
			sub.cc.u32 %r0, 5, 3; addc.u32 %r1, 0, 0; add.cc.u32 %r0, 5, 3; subc.u32 %r2, 9, 1; mad.lo.u32 %v, %r1, 10, %r2;`, want: always(17)},
	})
}
