package ptxbuild

import (
	"fmt"
	"strconv"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// Label returns a new label, which must be given to [Function.Place] once.
func (f *Function) Label() ptx.Operand {
	f.hasLabels = true
	return f.s.Label()
}

// Place puts a label before the next instruction.
func (f *Function) Place(label ptx.Operand) { f.s.Place(label) }

// ownLabel returns a label for control flow that a helper writes.
func (f *Function) ownLabel() ptx.Operand {
	f.unguarded()
	return ptx.Internal.UncheckedLabel(f.s)
}

func (f *Function) unguarded() {
	if f.s.Guard().IsSet() {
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
	// This avoids Function.When, which allocates.
	f.s.SetGuard(p)
	f.Branch(label)
	f.s.SetGuard(ptx.Operand{})
}

// When returns a sink that guards all that is emitted to it by a predicate:
//
//	ptx.Trap{}.Emit(k.When(failed))
func (f *Function) When(p ptx.Operand) ptx.Sink { return f.s.When(p) }

// Guarded guards each instruction of body by a predicate, with no branch. Body cannot change the predicate,
// and the results of its helpers end with it.
func (f *Function) Guarded(p ptx.Operand, body func()) {
	outer := f.s.Guard()
	if !p.IsSet() {
		f.notValue(p)
	} else if outer.IsSet() {
		f.s.SetGuard(ptx.Operand{})
		p = f.And(outer, p)
	}
	f.s.SetGuard(p)
	f.nestedFixing(p, body)
	f.s.SetGuard(outer)
}

// If runs then where the predicate holds. Here and in loops, a helper's result ends with the body that made it: see [Function.Var].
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
	if !f.loop.exit.IsSet() {
		f.fail(what + " is outside any While or For")
	}
	return f.loop
}

// pass emits a loop's body once. A While has no counter.
func (f *Function) pass(exit, counter ptx.Operand, body func()) {
	outer, next := f.loop, f.ownLabel()
	f.loop = loop{exit, next}
	f.nestedFixing(counter, body)
	f.loop = outer
	f.Place(next)
}

// Unrolling says how a loop is unrolled. Without one, ptxas decides.
type Unrolling struct {
	pragma string
	copies int
}

// NoUnroll tells ptxas to leave the loop rolled.
func NoUnroll() Unrolling { return Unrolling{pragma: "nounroll", copies: 1} }

// PragmaUnroll writes .pragma "unroll n". The manual has no such pragma: ptxas accepts it with a warning,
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
		f.pass(exit, ptx.Operand{}, func() {
			f.BranchIf(condition().Not(), exit)
			body()
		})
	}
	f.Branch(head)
	f.Place(exit)
}
