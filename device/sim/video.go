package sim

import (
	"cmp"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// A videoOperation works on parts of registers, which it gets extended to 64 bits.
type videoOperation func(a, b int64) int64

func videoSum(a, b int64) int64        { return a + b }
func videoDifference(a, b int64) int64 { return a - b }
func videoDistance(a, b int64) int64   { return max(a-b, b-a) }
func videoMin(a, b int64) int64        { return min(a, b) }
func videoMax(a, b int64) int64        { return max(a, b) }
func videoAverage(a, b int64) int64    { return (a + b + int64(flag(a+b >= 0))) >> 1 }

// video models the instructions on bytes and half words. Most have the fields of vadd, and are converted to it.
func (d *decoder) video(x ptx.Instruction) bool {
	switch x := x.(type) {
	case *ptx.Vadd:
		return d.videoParts(*x, 1, videoSum)
	case *ptx.Vadd2:
		return d.videoParts(ptx.Vadd(*x), 2, videoSum)
	case *ptx.Vadd4:
		return d.videoParts(ptx.Vadd(*x), 4, videoSum)
	case *ptx.Vsub:
		return d.videoParts(ptx.Vadd(*x), 1, videoDifference)
	case *ptx.Vsub2:
		return d.videoParts(ptx.Vadd(*x), 2, videoDifference)
	case *ptx.Vsub4:
		return d.videoParts(ptx.Vadd(*x), 4, videoDifference)
	case *ptx.Vabsdiff:
		return d.videoParts(ptx.Vadd(*x), 1, videoDistance)
	case *ptx.Vabsdiff2:
		return d.videoParts(ptx.Vadd(*x), 2, videoDistance)
	case *ptx.Vabsdiff4:
		return d.videoParts(ptx.Vadd(*x), 4, videoDistance)
	case *ptx.Vmin:
		return d.videoParts(ptx.Vadd(*x), 1, videoMin)
	case *ptx.Vmin2:
		return d.videoParts(ptx.Vadd(*x), 2, videoMin)
	case *ptx.Vmin4:
		return d.videoParts(ptx.Vadd(*x), 4, videoMin)
	case *ptx.Vmax:
		return d.videoParts(ptx.Vadd(*x), 1, videoMax)
	case *ptx.Vmax2:
		return d.videoParts(ptx.Vadd(*x), 2, videoMax)
	case *ptx.Vmax4:
		return d.videoParts(ptx.Vadd(*x), 4, videoMax)
	case *ptx.Vavrg2:
		return d.videoParts(ptx.Vadd(*x), 2, videoAverage)
	case *ptx.Vavrg4:
		return d.videoParts(ptx.Vadd(*x), 4, videoAverage)
	case *ptx.Vset:
		return d.videoCompare(*x, 1)
	case *ptx.Vset2:
		return d.videoCompare(ptx.Vset(*x), 2)
	case *ptx.Vset4:
		return d.videoCompare(ptx.Vset(*x), 4)
	case *ptx.Vshl:
		if x.Sat {
			return d.videoShift(*x, func(a, count int64) int64 { return a << count << 30 >> 30 }) // a signed number of 34 bits
		}
		return d.videoShift(*x, func(a, count int64) int64 { return a << count })
	case *ptx.Vshr:
		return d.videoShift(ptx.Vshl(*x), func(a, count int64) int64 { return a >> count })
	case *ptx.Vmad:
		return d.compute(x.D, videoMultiplyAdd(x))
	}
	return false
}

func (d *decoder) videoCompare(x ptx.Vset, parts int) bool {
	r := relations[x.Cmp]
	return d.videoParts(ptx.Vadd{DType: x.AType, AType: x.AType, BType: x.BType, Op: x.Op, D: x.D, A: x.A, B: x.B, C: x.C}, parts,
		func(a, b int64) int64 { return int64(r.holds(a < b, a > b)) })
}

func (d *decoder) videoShift(x ptx.Vshl, shift videoOperation) bool {
	return d.videoParts(ptx.Vadd{DType: x.DType, AType: x.AType, BType: x.BType, Sat: x.Sat, Op: x.Op, D: x.D, A: x.A, B: x.B, C: x.C}, 1,
		func(a, b int64) int64 { return shift(a, int64(bounded(uint64(b), x.Bound))) })
}

func (d *decoder) videoParts(x ptx.Vadd, parts int, operate videoOperation) bool {
	if parts == 1 {
		return d.compute(x.D, videoScalar(d.inst.Variant().Opcode, x, operate))
	}
	return d.compute(x.D, videoVector(x, parts, operate))
}

// A part is the byte, half word or word of a register that a selector such as b2 names.
type part struct {
	integer
	at, width int
}

func partOf(o ptx.Operand, t ptx.Type) part {
	at, width := 0, 32
	if selector := o.Selector(); selector != "" {
		width = 8 << flag(selector[0] == 'h')
		at = width * int(selector[1]-'0')
	}
	return part{newInteger(width, isSigned(t)), at, width}
}

func (p part) of(x uint64) int64 { return int64(p.extend(x >> p.at)) }

// videoScalar follows the code that ptxas writes for these instructions, which no GPU has had since sm_62.
// That code departs from the manual in how it saturates, compares with c and merges into c.
func videoScalar(opcode ptx.Opcode, x ptx.Vadd, operate videoOperation) formula {
	first, second, result, whole := partOf(x.A, x.AType), partOf(x.B, x.BType), partOf(x.D, x.DType), integerOf(x.DType)
	secondary := integerOperation(x.Op, ptx.TypeOf(x.DType.Kind(), 64))
	shifts := opcode == ptx.OpcodeVshl || opcode == ptx.OpcodeVshr
	// These compare only the low word of their result with c, and take it to be signed.
	wraps := opcode == ptx.OpcodeVadd || opcode == ptx.OpcodeVsub || shifts && x.Sat
	return lanewise(func(a, b, c uint64) uint64 {
		v := uint64(operate(first.of(a), second.of(b)))
		switch {
		case !x.Sat:
		case shifts, result.width == 32 && isSigned(x.DType):
			v = whole.clamp(v)
		case result.width == 32:
			v = uint64(max(int64(v), 0))
		default:
			v = min(v, result.most()) // so a negative result is the greatest
		}
		switch {
		case x.Op != 0 && wraps:
			return secondary(uint64(int32(v)), whole.extend(c), 0)
		case x.Op != 0:
			return secondary(v, whole.extend(c), 0)
		case result.width == 16:
			v >>= result.at // .h1 takes the result's own upper half
		}
		return insertBits(c, v, result.at, result.width)
	})
}

// videoVector picks each operand's parts from those of a and b together. A selector lists them from the top down.
func videoVector(x ptx.Vadd, parts int, operate videoOperation) formula {
	width := 32 / parts
	fromA, fromB := "3210"[4-parts:], "76543210"[8-2*parts:][:parts]
	digits := func(o ptx.Operand, absent string) string { return cmp.Or(o.Selector(), " "+absent)[1:] }
	pick := func(o ptx.Operand, t ptx.Type, absent string, i int) part {
		return part{newInteger(width, isSigned(t)), width * int(digits(o, absent)[parts-1-i]-'0'), width}
	}
	var steps [][3]part
	for _, digit := range digits(x.D, fromA) {
		i := int(digit - '0')
		steps = append(steps, [3]part{{newInteger(width, isSigned(x.DType)), width * i, width}, pick(x.A, x.AType, fromA, i), pick(x.B, x.BType, fromB, i)})
	}
	return lanewise(func(a, b, c uint64) uint64 {
		both := joinWords(b, a)
		for _, step := range steps {
			result, v := step[0], uint64(operate(step[1].of(both), step[2].of(both)))
			if x.Sat {
				v = result.clamp(v)
			}
			if x.Op == ptx.OpAdd {
				c += v
			} else {
				c = insertBits(c, v, result.at, width)
			}
		}
		return c
	})
}

// videoMultiplyAdd also follows ptxas, for which all three words are signed, whatever their types.
func videoMultiplyAdd(x *ptx.Vmad) formula {
	first, second := partOf(x.A, x.AType), partOf(x.B, x.BType)
	// A literal has its sign already.
	negated := func(o ptx.Operand) bool { return o.Kind() == ptx.RegisterOperand && o.Negated() }
	productSign, addendSign := 1-2*int64(flag(negated(x.A) != negated(x.B))), 1-2*int64(flag(negated(x.C)))
	result := newInteger(32, isSigned(x.AType) || isSigned(x.BType) || productSign < 0 || negated(x.C))
	shift := [...]int{ptx.ScaleShr7: 7, ptx.ScaleShr15: 15}[x.Scale]
	return lanewise(func(a, b, c uint64) uint64 {
		sum := int64(int32(first.of(a)))*int64(int32(second.of(b)))*productSign + int64(int32(c))*addendSign + int64(flag(x.PlusOne))
		v := uint64(sum >> shift)
		if result.sign == 0 {
			v = uint64(sum) >> shift
		}
		if x.Sat {
			return result.clamp(v)
		}
		return v
	})
}
