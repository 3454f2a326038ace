package ptxbuild

import (
	"math/bits"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// For runs body with i from first, by step, while i is below end; with a negative step, while it is above.
// The counter has the integer type of the registers among the three, or is an S32, and literal bounds must be values of that type.
// An unsigned counter goes down by a negative literal. It stops in time even next to the type's limit.
// The three are read once, and body cannot assign to i.
func (f *Function) For(first, end, step ptx.Operand, body func(i ptx.Operand), unrolling ...Unrolling) {
	t := ptx.S32
	if first.Kind() != ptx.IntOperand || end.Kind() != ptx.IntOperand || step.Kind() != ptx.IntOperand {
		t = f.commonType(first, end, step)
	}
	how := f.unrolling(unrolling)
	if !isInteger(t) || step == ptx.Imm(0) || how.copies > 1 && step.Kind() != ptx.IntOperand {
		f.fail("For counts in integers by a step other than 0, and Unroll needs that step to be a literal")
		return
	}
	f.nested(func() {
		c := f.newCounter(t, first, end, step)
		f.BranchIf(f.Compare(c.before, c.position(), c.end).Not(), c.exit)
		if how.copies > 1 {
			c.unrolled(how, body)
		}
		head := f.loopHead(how.pragma)
		f.BranchIf(c.pass(body), head)
		f.Place(c.exit)
	})
}

// counter is the state of a For. Between passes, its position has not reached end.
type counter struct {
	f                  *Function
	i, end, step, exit ptx.Operand
	stride             ptx.Operand // the magnitude of step
	before             ptx.Cmp     // how the position compares with end
	// sign is set for a step in a signed register: all ones if that is negative. Xor with it
	// reverses the order of all numbers, so that position and end rise either way.
	sign ptx.Operand
}

func (f *Function) newCounter(t ptx.Type, first, end, step ptx.Operand) counter {
	c := counter{f: f, i: f.Var(t, first), end: f.fixed(t, end), exit: f.ownLabel(), before: ptx.CmpLT}
	switch {
	case step.Negative() && t.Kind() == ptx.UnsignedKind:
		c.before, c.step, c.stride = ptx.CmpGT, truncated(ptx.TypeOf(ptx.SignedKind, t.Bits()), step), f.fixed(t, step.Neg())
	case step.Negative():
		c.before, c.step, c.stride = ptx.CmpGT, f.fixed(t, step), step.Neg()
	case step.Kind() == ptx.IntOperand || t.Kind() == ptx.UnsignedKind:
		c.step = f.fixed(t, step)
		c.stride = c.step
	default:
		c.step = f.fixed(t, step)
		c.stride, c.sign = f.Abs(c.step), f.Shr(c.step, ptx.Imm(t.Bits()-1))
		c.end = f.Xor(c.sign, c.end)
	}
	return c
}

// fixed returns a value that later assignments cannot change.
func (f *Function) fixed(t ptx.Type, value ptx.Operand) ptx.Operand {
	if value.Kind() == ptx.IntOperand {
		return f.as(t, value)
	}
	return f.Var(t, value)
}

func (c counter) position() ptx.Operand {
	if c.sign.IsSet() {
		return c.f.Xor(c.i, c.sign)
	}
	return c.i
}

// beyond reports whether end lies more than a distance away. Unlike a comparison with i + distance, it cannot overflow.
func (c counter) beyond(distance ptx.Operand) ptx.Operand {
	low, high := c.position(), c.end
	if c.before == ptx.CmpGT {
		low, high = high, low
	}
	p, unsigned := c.f.result(ptx.Pred), ptx.TypeOf(ptx.UnsignedKind, c.i.Type().Bits())
	ptx.Setp{Cmp: ptx.CmpGT, Type: unsigned, P: p, A: c.f.Sub(high, low), B: distance}.Emit(c.f.s)
	return p
}

func (c counter) advance() {
	kind := c.f.addressKind(c.i)
	ptx.Add{Type: c.i.Type(), D: c.i, A: c.i, B: c.step}.Emit(c.f.s)
	c.f.pointing(c.i, kind)
}

// pass emits the body and the step, and returns whether another pass is due.
func (c counter) pass(body func(i ptx.Operand)) (more ptx.Operand) {
	c.f.pass(c.exit, c.i, func() { body(c.i) })
	if c.stride == ptx.Imm(1) {
		c.advance()
		return c.f.Compare(c.before, c.i, c.end)
	}
	more = c.beyond(c.stride)
	c.advance()
	return more
}

// unrolled runs several passes at a time with one test, while that many are left.
func (c counter) unrolled(how Unrolling, body func(i ptx.Operand)) {
	high, span := bits.Mul64(uint64(how.copies-1), magnitude(c.stride))
	if high != 0 || !fits(ptx.Imm(span), ptx.UnsignedKind, c.i.Type().Bits()) {
		return // The type has no room for so many passes.
	}
	f, rest := c.f, c.f.ownLabel()
	head := f.loopHead(how.pragma)
	f.BranchIf(c.beyond(ptx.Imm(span)).Not(), rest)
	for range how.copies - 1 {
		f.pass(c.exit, c.i, func() { body(c.i) })
		c.advance()
	}
	f.BranchIf(c.pass(body), head)
	f.Branch(c.exit)
	f.Place(rest)
}
