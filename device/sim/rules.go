package sim

import (
	"math/bits"
	"slices"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// ruleOf returns the rule of an instruction whose results can be defined though its inputs are not, or else nil.
// Kernels pack, mask and select values that are partly padding, and must not be reported for it.
func (d *decoder) ruleOf(x ptx.Instruction) rule {
	switch x := x.(type) {
	case *ptx.Mov, *ptx.And, *ptx.Or, *ptx.Xor, *ptx.Not, *ptx.Brev, *ptx.Selp:
		return routing
	case *ptx.Lop3:
		if x.BoolOp == 0 {
			return routing
		}
	case *ptx.Shl, *ptx.Shr, *ptx.Szext:
		return shifting
	case *ptx.Bfe:
		return extracting
	case *ptx.Bfi:
		return routingBy(2, 0xff)
	case *ptx.Slct:
		return routingBy(2, lowBits(32))
	case *ptx.Shf:
		return routingBy(2, choose(flag(x.Bound == ptx.BoundWrap), 31, lowBits(32)))
	case *ptx.Prmt:
		return routingBy(2, choose(flag(x.Mode == 0), 0xffff, 3))
	case *ptx.Cvt:
		if !isFloat(x.AType) && !isFloat(x.DType) && !x.Sat {
			return routing
		}
		if x.DType.Lanes() > 1 {
			return converting
		}
	case *ptx.CvtPack:
		return packing(x.DType.Bits())
	case *ptx.Add:
		if wraps(x.Type) && !x.Sat {
			return adding
		}
	case *ptx.Sub:
		if wraps(x.Type) && !x.Sat {
			return subtracting
		}
	case *ptx.Mul:
		if wraps(x.Type) && x.Mode != ptx.ModeHi {
			return multiplying
		}
	case *ptx.Mad:
		if wraps(x.Type) && x.Mode != ptx.ModeHi {
			return multiplying
		}
	case *ptx.Dp4a:
		return dotting
	case *ptx.Setp:
		return comparing(x)
	case *ptx.Vote:
		return voting(x.Mode, x.A.Negated())
	case *ptx.VoteSync:
		return voting(x.Mode, x.A.Negated())
	case *ptx.Alloca:
		return acting
	}
	if v := ptx.Internal.Variant(d.inst); len(v.Operands) > 0 && v.Operands[0].Role == ptx.Out && v.Operands[0].Type.Lanes() > 1 &&
		v.Effects.Reads|v.Effects.Writes == 0 && v.Effects.Convergent == "" {
		return byElement
	}
	return nil
}

func wraps(t ptx.Type) bool { return !isFloat(t) && t.Lanes() == 1 }

var (
	routing    = routingBy(maxRouted, 0)
	shifting   = routingBy(1, lowBits(32))
	extracting = routingBy(1, 0xff)
)

// maxRouted is the most registers that such an instruction reads or writes.
const maxRouted = 4

// routingBy makes the rule of an instruction in which each bit of a result depends on at most one bit of each of
// the first inputs, as chosen by some bits of the others. It runs the instruction with the undefined bits of each
// input all clear and all set, and the bits that change are exactly the undefined ones.
func routingBy(data int, steering uint64) rule {
	return func(f *flow, w *warp, active mask) {
		spoiled, n := f.spoiled(w)&active, min(data, len(f.inputs))
		changed := &w.cluster.registers
		var from [warpSize]mark
		if spoiled != 0 {
			clear(changed[:len(f.results)])
			f.vary(w, spoiled, f.inputs[:n], changed)
		}
		for l := range spoiled.lanes() {
			from[l] = w.anyMark(f.inputs[n:], l).only(steering).spread(lowBits(64))
			if from[l].bits == 0 {
				from[l].from = f.routedFrom(w, l, f.inputs[:n])
			}
		}
		f.eachSpoiled(w, active, func(l int) {
			for i, p := range f.results {
				w.markOut(p, l, mark{changed[i][l] | from[l].bits, from[l].from})
			}
		})
	}
}

// routedFrom returns the origin of a lane's undefined input; for a select, of the one that it chooses.
func (f *flow) routedFrom(w *warp, lane int, inputs []port) origin {
	if f.variant.Opcode == ptx.OpcodeSelp {
		return w.markIn(inputs[2], lane).or(w.markIn(inputs[w.reg(inputs[2].operand)[lane]&1^1], lane)).from
	}
	return w.anyMark(inputs, lane).from
}

// vary finds the bits of the results that the undefined bits of some inputs can change, and leaves the registers as they were.
func (f *flow) vary(w *warp, lanes mask, inputs []port, changed *[maxRouted]values) {
	var varied [maxRouted]operand
	var given, undefined, before, first [maxRouted]values
	n := 0
	for _, p := range inputs {
		if w.spoiled(p.operand)&lanes != 0 && !slices.Contains(varied[:n], p.operand) {
			varied[n], given[n] = p.operand, *w.reg(p.operand)
			for l := range lanes.lanes() {
				undefined[n][l] = w.markOf(p.operand, l).bits
			}
			n++
		}
	}
	for i, p := range f.results {
		before[i] = *w.reg(p.operand)
	}
	for trial := range 1 << n {
		for i, o := range varied[:n] {
			for l, register := 0, w.reg(o); l < warpSize; l++ {
				register[l] = given[i][l]&^undefined[i][l] | undefined[i][l]*uint64(trial>>i&1)
			}
		}
		for _, o := range w.code[f.first:f.end] {
			o.run(w, lanes)
		}
		for i, p := range f.results {
			if trial == 0 {
				first[i] = *w.reg(p.operand)
			}
			for l, x := range w.reg(p.operand) {
				changed[i][l] |= x ^ first[i][l]
			}
		}
		for i, p := range f.results {
			*w.reg(p.operand) = before[i]
		}
	}
	for i, o := range varied[:n] {
		*w.reg(o) = given[i]
	}
}

// A partial is an integer of which some bits are undefined.
type partial struct {
	least uint64 // its value with those bits clear
	mark
}

func (p partial) most() uint64 { return p.least | p.bits }

// partialOf returns an input, extended to 64 bits as its type is.
func (f *flow) partialOf(w *warp, p port, lane int) partial {
	n, m := newInteger(int(p.width), isSigned(f.info(p).Type)), w.markIn(p, lane)
	m.bits = n.extend(m.bits)
	return partial{n.extend(w.reg(p.operand)[lane]) &^ m.bits, m}
}

// plus marks the bits of a sum that an undefined carry can reach: those in which the least and the greatest sum differ.
func (p partial) plus(q partial) mark {
	m := p.or(q.mark)
	m.bits |= (p.least + q.least) ^ (p.most() + q.most())
	return m
}

// times is defined in the low bits, below what an undefined bit can be shifted to; so all of it is if a factor is zero.
func (p partial) times(q partial) partial {
	m := p.or(q.mark)
	switch zeros := bits.TrailingZeros64; {
	case q.bits == 0 && bits.OnesCount64(q.least) == 1:
		m.bits = p.bits * q.least
	default:
		m.bits = lowBits(64) << min(zeros(p.bits)+zeros(q.most()), zeros(q.bits)+zeros(p.most()))
	}
	return partial{p.least * q.least &^ m.bits, m}
}

func adding(f *flow, w *warp, active mask) {
	f.eachSpoiled(w, active, func(l int) {
		w.markOut(f.results[0], l, f.partialOf(w, f.inputs[0], l).plus(f.partialOf(w, f.inputs[1], l)))
	})
}

func subtracting(f *flow, w *warp, active mask) {
	f.eachSpoiled(w, active, func(l int) {
		a, b := f.partialOf(w, f.inputs[0], l), f.partialOf(w, f.inputs[1], l)
		m := a.or(b.mark)
		m.bits |= (a.least - b.most()) ^ (a.most() - b.least)
		w.markOut(f.results[0], l, m)
	})
}

// multiplying is the rule of mul and mad.
func multiplying(f *flow, w *warp, active mask) {
	f.eachSpoiled(w, active, func(l int) {
		var addend partial
		if len(f.inputs) > 2 {
			addend = f.partialOf(w, f.inputs[2], l)
		}
		w.markOut(f.results[0], l, f.partialOf(w, f.inputs[0], l).times(f.partialOf(w, f.inputs[1], l)).plus(addend))
	})
}

// dotting is the rule of dp4a, which kernels give zeros to cancel padding.
func dotting(f *flow, w *warp, active mask) {
	f.eachSpoiled(w, active, func(l int) {
		a, b, m := f.partialOf(w, f.inputs[0], l), f.partialOf(w, f.inputs[1], l), w.markIn(f.inputs[2], l)
		for at := 0; at < 32; at += 8 {
			if uint8(a.most()>>at) != 0 && uint8(b.most()>>at) != 0 {
				m = m.or(a.field(at, 8)).or(b.field(at, 8))
			}
		}
		f.spoilResults(w, l, m)
	})
}

// element returns the mark of one of count elements of an input, or of all of it if it is not packed so.
func (f *flow) element(w *warp, p port, lane, index, count int) mark {
	m := w.markIn(p, lane)
	if t := f.info(p).Type; t.Lanes() == count {
		return m.field(index*t.Bits()/count, t.Bits()/count)
	}
	return m
}

// markElements marks each element of a packed result on its own.
func (f *flow) markElements(w *warp, active mask, of func(lane, index, count int) mark) {
	t := f.info(f.results[0]).Type
	width := t.Bits() / t.Lanes()
	f.eachSpoiled(w, active, func(l int) {
		var m mark
		for i := range t.Lanes() {
			m = m.or(of(l, i, t.Lanes()).spread(lowBits(width) << (i * width)))
		}
		for _, p := range f.results {
			w.markOut(p, l, m)
		}
	})
}

// byElement is the rule of arithmetic on a packed type such as .f16x2.
func byElement(f *flow, w *warp, active mask) {
	f.markElements(w, active, func(l, index, count int) (m mark) {
		for _, p := range f.inputs {
			m = m.or(f.element(w, p, l, index, count))
		}
		return m
	})
}

// converting is the rule of a cvt to a packed type. If its source is not packed, the first input makes the top element.
func converting(f *flow, w *warp, active mask) {
	if f.info(f.inputs[0]).Type.Lanes() > 1 {
		byElement(f, w, active)
		return
	}
	f.markElements(w, active, func(l, index, count int) mark {
		return w.markIn(f.inputs[count-1-index], l).or(w.anyMark(f.inputs[count:], l))
	})
}

// packing is the rule of cvt.pack.
func packing(width int) rule {
	return func(f *flow, w *warp, active mask) {
		f.eachSpoiled(w, active, func(l int) {
			a, b := w.markIn(f.inputs[0], l).spread(lowBits(width)), w.markIn(f.inputs[1], l).spread(lowBits(width))
			w.markOut(f.results[0], l, b.or(a.shifted(width)).or(w.anyMark(f.inputs[2:], l).shifted(2*width)))
		})
	}
}

// comparing makes the rule of setp, whose answer the defined bits of two integers may settle, or else the predicate that it is combined with.
func comparing(x *ptx.Setp) rule {
	combine, relation, negated := booleanOf(x.BoolOp), relations[x.Cmp], flag(x.C.Negated() && x.C.Kind() == ptx.RegisterOperand)
	count, integers := x.Type.Lanes(), !isFloat(x.Type)
	return func(f *flow, w *warp, active mask) {
		f.eachSpoiled(w, active, func(l int) {
			var marks [2]mark
			for i := range marks {
				marks[i] = f.element(w, f.inputs[0], l, i%count, count).or(f.element(w, f.inputs[1], l, i%count, count))
			}
			if integers && f.settles(w, l, relation) {
				marks = [2]mark{}
			}
			var other mark
			if len(f.inputs) > 2 {
				c := w.reg(f.inputs[2].operand)[l] ^ negated
				if other = w.markIn(f.inputs[2], l); other.bits == 0 && combine.of(0, c) == combine.of(1, c) {
					marks = [2]mark{}
				} else if answer, known := f.answer(w, l, x, marks); known && combine.of(answer, 0) == combine.of(answer, 1) {
					other = mark{}
				}
			}
			for i, p := range f.results {
				w.markOut(p, l, marks[i].or(other).spread(1))
			}
		})
	}
}

// answer returns the result of a setp's comparison, if it has one and that is defined.
func (f *flow) answer(w *warp, lane int, x *ptx.Setp, marks [2]mark) (answer uint64, known bool) {
	if marks[0].bits != 0 || len(f.results) > 1 {
		return 0, false
	}
	compare, _ := comparator(x.Cmp, x.Type, x.FTZ)
	return compare(w.reg(f.inputs[0].operand)[lane], w.reg(f.inputs[1].operand)[lane], 0), true
}

// settles reports whether a relation between two integers holds, or fails, whatever their undefined bits are.
func (f *flow) settles(w *warp, lane int, r relation) bool {
	n := integerOf(f.info(f.inputs[0]).Type)
	var ranks [2]partial
	for i := range ranks {
		m := w.markIn(f.inputs[i], lane)
		ranks[i] = partial{n.rank(w.reg(f.inputs[i].operand)[lane]) &^ m.bits, m}
	}
	a, b := ranks[0], ranks[1]
	possible := less*relation(flag(a.least < b.most())) | greater*relation(flag(a.most() > b.least)) |
		equal*relation(flag((a.least^b.least)&^(a.bits|b.bits) == 0))
	return possible&r == 0 || possible&^r == 0
}

// meeting returns the lanes that have come to a warp-wide instruction so far, and the inputs other than its member mask.
// The rule runs again as more lanes come, and the last time settles the results of all.
func (f *flow) meeting(w *warp, active mask) (present mask, inputs []port, members func(lane int) mask) {
	present, inputs = active, f.inputs
	for _, p := range w.paths {
		if p.missing != 0 && p.pc >= f.first && p.pc < f.end {
			present |= p.lanes
		}
	}
	last := len(inputs) - 1
	if last < 0 || f.info(inputs[last]).Name != "memberMask" {
		return present, inputs, func(int) mask { return present }
	}
	f.demand(w, inputs[last], active)
	return present, inputs[:last], func(lane int) mask { return mask(w.reg(f.inputs[last].operand)[lane]) & present }
}

// pooling is the rule for an instruction that combines the values of lanes: an undefined bit in one spoils the results of all.
func pooling(f *flow, w *warp, active mask) {
	present, inputs, members := f.meeting(w, active)
	var marks [warpSize]mark
	var spoiled mask
	for l := range present.lanes() {
		marks[l] = w.anyMark(inputs, l)
		spoiled |= mask(flag(marks[l].bits != 0)) << l
	}
	for l := range present.lanes() {
		var m mark
		if culprits := members(l) & spoiled; culprits != 0 {
			m = marks[culprits.first()]
		}
		f.spoilResults(w, l, m)
	}
}

// voting makes the rule of a vote. An undefined predicate spoils one bit of a ballot, and no answer that other lanes settle.
func voting(mode ptx.VoteMode, negated bool) rule {
	return func(f *flow, w *warp, active mask) {
		present, inputs, members := f.meeting(w, active)
		var marks [warpSize]mark
		for l := range present.lanes() {
			marks[l] = w.markIn(inputs[0], l)
		}
		unsure, ayes := w.spoiled(inputs[0].operand), w.reg(inputs[0].operand).set()^allLanes*mask(flag(negated))
		for l := range present.lanes() {
			voters := members(l)
			m := mark{uint64(voters & unsure), marks[(voters & unsure).first()].from}
			aye, no := voters&^unsure&ayes != 0, voters&^unsure&^ayes != 0
			switch {
			case mode == ptx.VoteModeBallot:
			case mode == ptx.VoteModeAny && aye, mode == ptx.VoteModeAll && no, aye && no:
				m = mark{}
			default:
				m = m.spread(1)
			}
			w.markOut(f.results[0], l, m)
		}
	}
}

// shuffleMarks moves the marks of a register as a shuffle moves its values. What comes from a lane that is not among the members is undefined.
func (w *warp) shuffleMarks(to, from operand, members mask, sources *[warpSize]uint8) {
	var marks [warpSize]mark
	for l := range members.lanes() {
		if source := int(sources[l]); members.has(source) {
			marks[l] = w.markOf(from, source).only(lowBits(32))
		} else {
			marks[l] = mark{lowBits(32), w.origin(l, fromAbsentLane, uint64(source))}
		}
	}
	for l := range members.lanes() {
		w.setMark(to, l, marks[l])
	}
}
