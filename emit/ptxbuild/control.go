package ptxbuild

import (
	"fmt"
	"strconv"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// Label returns a new label, which must be given to [Function.Place] once.
func (f *Function) Label() ptx.Operand { return f.s.Label() }

// Place puts a label before the next instruction.
func (f *Function) Place(label ptx.Operand) { f.s.Place(label) }

// ownLabel returns a label for control flow that a helper writes.
func (f *Function) ownLabel() ptx.Operand {
	f.unguarded()
	return ptx.Internal.UncheckedLabel(f.s)
}

func (f *Function) unguarded() {
	if f.guard.IsSet() {
		f.fail("control flow cannot stand inside Guarded; use If around it")
	}
}

// Branch jumps to a label.
func (f *Function) Branch(label ptx.Operand) { ptx.Bra{Target: label}.Emit(f.s) }

// BranchIf jumps to a label where the predicate holds.
func (f *Function) BranchIf(p, label ptx.Operand) {
	if !p.IsSet() || f.s.Guard().IsSet() {
		ptx.Bra{Target: label}.Emit(f.When(p))
		return
	}
	// When would allocate.
	f.s.SetGuard(p)
	f.Branch(label)
	f.s.SetGuard(ptx.Operand{})
}

// When returns a sink that guards all that is emitted to it by a predicate:
//
//	ptx.Trap{}.Emit(k.When(failed))
func (f *Function) When(p ptx.Operand) ptx.Sink { return f.s.When(p) }

// Guarded guards each instruction of body by a predicate, with no branch. Body must not change the predicate.
func (f *Function) Guarded(p ptx.Operand, body func()) {
	outer := f.guard
	if !p.IsSet() {
		f.notValue(p)
	} else if outer.IsSet() {
		f.s.SetGuard(ptx.Operand{})
		p = f.And(outer, p)
	}
	f.guard = p
	f.s.SetGuard(p)
	f.nested(body)
	f.guard = outer
	f.s.SetGuard(outer)
}

func (f *Function) nested(body func()) {
	f.depth++
	body()
	f.depth--
}

// If runs then where the predicate holds.
func (f *Function) If(p ptx.Operand, then func()) {
	end := f.ownLabel()
	f.BranchIf(p.Not(), end)
	f.nested(then)
	f.Place(end)
}

// IfElse runs then where the predicate holds, and otherwise where it does not.
func (f *Function) IfElse(p ptx.Operand, then, otherwise func()) {
	end := f.ownLabel()
	f.If(p, func() {
		then()
		f.Branch(end)
	})
	f.nested(otherwise)
	f.Place(end)
}

// loop holds where Break and Continue go.
type loop struct{ exit, next ptx.Operand }

// Break leaves the innermost loop.
func (f *Function) Break() { f.Branch(f.innermost("Break").exit) }

// Continue ends this pass of the innermost loop.
func (f *Function) Continue() { f.Branch(f.innermost("Continue").next) }

func (f *Function) innermost(what string) loop {
	if f.loop == nil {
		f.fail(what + " is outside any While or For")
		return loop{}
	}
	return *f.loop
}

// pass emits a loop's body once.
func (f *Function) pass(exit ptx.Operand, body func()) {
	outer, inner := f.loop, &loop{exit: exit, next: f.ownLabel()}
	f.loop = inner
	f.nested(body)
	f.loop = outer
	f.Place(inner.next)
}

// Unrolling says how a loop is unrolled. Without one, ptxas decides.
type Unrolling struct {
	pragma string
	copies int
}

// NoUnroll tells ptxas to leave the loop rolled.
func NoUnroll() Unrolling { return Unrolling{pragma: "nounroll", copies: 1} }

// PragmaUnroll writes .pragma "unroll n". The manual has no such pragma: ptxas 13.2 accepts it with a warning,
// and decides for itself. [Unroll] is certain.
func PragmaUnroll(n int) Unrolling {
	return Unrolling{pragma: "unroll " + strconv.Itoa(n), copies: min(n, 1)}
}

// Unroll writes the body n times, by calling it again. For a trip count that is known in Go, a Go loop unrolls it fully.
func Unroll(n int) Unrolling { return Unrolling{pragma: "nounroll", copies: n} }

func (f *Function) unrolling(given []Unrolling) Unrolling {
	const most = 1024
	if len(given) == 0 {
		return Unrolling{copies: 1}
	}
	if len(given) > 1 || given[0].copies < 1 || given[0].copies > most {
		f.fail(fmt.Sprintf("a loop takes one Unrolling, with a count from 1 to %d", most))
		return Unrolling{copies: 1}
	}
	return given[0]
}

// loopHead places the label that a loop jumps back to. A pragma must be the first thing after it.
func (f *Function) loopHead(pragma string) ptx.Operand {
	head := f.ownLabel()
	if f.Place(head); pragma != "" {
		f.s.Pragma(pragma)
	}
	return head
}

// While runs body as long as the predicate that condition computes holds.
func (f *Function) While(condition func() ptx.Operand, body func(), unrolling ...Unrolling) {
	how, exit := f.unrolling(unrolling), f.ownLabel()
	head := f.loopHead(how.pragma)
	for range how.copies {
		f.nested(func() { f.BranchIf(condition().Not(), exit) })
		f.pass(exit, body)
	}
	f.Branch(head)
	f.Place(exit)
}

// For runs body with i from first, by step, while i is below end; with a negative literal step, while it is above.
// The counter has the integer type of the registers among the three, or is an S32. It stops in time even
// next to the type's limit. The bounds are read once, and body must not assign to i.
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
	c := counter{f: f, i: f.Var(t, first), end: f.fixed(t, end), step: f.fixed(t, step), exit: f.ownLabel(), before: ptx.CmpLT}
	if c.stride = c.step; step.Kind() == ptx.IntOperand && step.Value() < 0 {
		c.before, c.stride = ptx.CmpGT, ptx.Imm(-step.Value())
	}
	f.BranchIf(f.Compare(c.before, c.i, c.end).Not(), c.exit)
	if how.copies > 1 {
		c.unrolled(how, body)
	}
	head := f.loopHead(how.pragma)
	f.BranchIf(c.pass(body), head)
	f.Place(c.exit)
}

// fixed returns a value that later assignments cannot change.
func (f *Function) fixed(t ptx.Type, value ptx.Operand) ptx.Operand {
	if value.Kind() == ptx.IntOperand {
		return value
	}
	return f.Var(t, value)
}

// counter is the state of a For. Between passes, i has not reached end.
type counter struct {
	f                  *Function
	i, end, step, exit ptx.Operand
	stride             ptx.Operand // the magnitude of step
	before             ptx.Cmp     // how i compares with end
}

// beyond reports whether end lies more than a distance away. Unlike a comparison with i + distance, it cannot overflow.
func (c counter) beyond(distance ptx.Operand) ptx.Operand {
	low, high := c.i, c.end
	if c.before == ptx.CmpGT {
		low, high = high, low
	}
	p, unsigned := c.f.Reg(ptx.Pred), ptx.TypeOf(ptx.UnsignedKind, c.i.Type().Bits())
	ptx.Setp{Cmp: ptx.CmpGT, Type: unsigned, P: p, A: c.f.Sub(high, low), B: distance}.Emit(c.f.s)
	return p
}

func (c counter) advance() { ptx.Add{Type: c.i.Type(), D: c.i, A: c.i, B: c.step}.Emit(c.f.s) }

// pass emits the body and the step, and returns whether another pass is due.
func (c counter) pass(body func(i ptx.Operand)) (more ptx.Operand) {
	c.f.pass(c.exit, func() { body(c.i) })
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
	f, rest := c.f, c.f.ownLabel()
	head := f.loopHead(how.pragma)
	f.BranchIf(c.beyond(ptx.Imm(int64(how.copies-1)*c.stride.Value())).Not(), rest)
	for range how.copies - 1 {
		f.pass(c.exit, func() { body(c.i) })
		c.advance()
	}
	f.BranchIf(c.pass(body), head)
	f.Branch(c.exit)
	f.Place(rest)
}
