package sim

import "github.com/gpuisa/gpuisa/isa/ptx"

// A relation is the set of outcomes for which a comparison holds.
type relation uint64

const (
	equal relation = 1 << iota
	less
	greater
	unordered
)

var relations = [...]relation{
	ptx.CmpEQ: equal, ptx.CmpNE: less | greater,
	ptx.CmpLT: less, ptx.CmpLE: less | equal, ptx.CmpGT: greater, ptx.CmpGE: greater | equal,
	ptx.CmpLO: less, ptx.CmpLS: less | equal, ptx.CmpHI: greater, ptx.CmpHS: greater | equal,
	ptx.CmpEQU: unordered | equal, ptx.CmpNEU: unordered | less | greater,
	ptx.CmpLTU: unordered | less, ptx.CmpLEU: unordered | less | equal,
	ptx.CmpGTU: unordered | greater, ptx.CmpGEU: unordered | greater | equal,
	ptx.CmpNum: less | equal | greater, ptx.CmpNaN: unordered,
}

// holds returns 1 or 0. Values that are unordered count as both below and above each other.
func (r relation) holds(below, above bool) uint64 {
	return uint64(r) >> (flag(below) + 2*flag(above)) & 1
}

// A boolean is the truth table of the operation that combines a result with a predicate.
type boolean uint64

// booleanOf gives, for no operation, the table that ignores the predicate.
func booleanOf(op ptx.BoolOp) boolean {
	return [...]boolean{0: 0b1010, ptx.BoolOpAnd: 0b1000, ptx.BoolOpOr: 0b1110, ptx.BoolOpXor: 0b0110}[op]
}

func (b boolean) of(result, predicate uint64) uint64 {
	return uint64(b) >> (result&1 + predicate&1*2) & 1
}

// comparator returns the comparison of one element of a type, and the same as a formula.
func comparator(cmp ptx.Cmp, t ptx.Type, flush bool) (func(a, b, _ uint64) uint64, formula) {
	r := relations[cmp]
	if isFloat(t) {
		f := floatingOf(t, 0, flush)
		compare := func(a, b, _ uint64) uint64 {
			x, y := f.value(a), f.value(b)
			atLeast, atMost := x >= y, x <= y
			return r.holds(!atLeast, !atMost)
		}
		return compare, lanewise(compare)
	}
	n := integerOf(t)
	compare := func(a, b, _ uint64) uint64 {
		a, b = n.rank(a), n.rank(b)
		return r.holds(a < b, a > b)
	}
	return compare, lanewise(compare)
}

func (d *decoder) comparison(x ptx.Instruction) bool {
	switch x := x.(type) {
	case *ptx.Setp:
		return d.setPredicates(x)
	case *ptx.Set:
		return d.compute(x.D, setValue(x))
	case *ptx.Selp:
		return d.compute(x.D, lanewise(func(a, b, c uint64) uint64 { return choose(c, a, b) }))
	case *ptx.Slct:
		compare, _ := comparator(ptx.CmpGE, x.CType, x.FTZ)
		return d.compute(x.D, lanewise(func(a, b, c uint64) uint64 { return choose(compare(c, 0, 0), a, b) }))
	}
	return false
}

// choose returns a if the predicate holds, and otherwise b, with no branch for lanes to mispredict.
func choose(predicate, a, b uint64) uint64 { return b ^ (a^b)&-(predicate&1) }

func (d *decoder) setPredicates(x *ptx.Setp) bool {
	compare, plain := comparator(x.Cmp, x.Type, x.FTZ)
	if x.BoolOp == 0 && !x.Q.IsSet() {
		return d.compute(x.P, plain)
	}
	in, p, q, combine, paired := d.inputs(), d.dest(x.P), d.dest(x.Q), booleanOf(x.BoolOp), x.Type.Lanes() == 2
	return d.emit(func(w *warp, active mask) {
		a, b, c, p, q := w.reg(in[0]), w.reg(in[1]), w.reg(in[2]), w.reg(p), w.reg(q)
		for l := range active.lanes() {
			first := compare(a[l], b[l], 0)
			second := first ^ 1
			if paired {
				second = compare(a[l]>>16, b[l]>>16, 0)
			}
			p[l], q[l] = combine.of(first, c[l]), combine.of(second, c[l])
		}
	})
}

func setValue(x *ptx.Set) formula {
	compare, _ := comparator(x.Cmp, x.AType, x.FTZ)
	combine, elements := booleanOf(x.BoolOp), x.AType.Lanes()
	truth := lowBits(x.DType.Bits() / elements)
	if isFloat(x.DType) {
		truth = floatingOf(x.DType, 0, false).code(1)
	}
	return lanewise(func(a, b, c uint64) (result uint64) {
		for i := range elements {
			result |= combine.of(compare(a>>(16*i), b>>(16*i), 0), c) * truth << (16 * i)
		}
		return result
	})
}
