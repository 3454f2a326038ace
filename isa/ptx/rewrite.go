package ptx

import (
	"errors"
	"fmt"
	"slices"
)

// Rewrite calls edit for each instruction of the function in order, and keeps those that it leaves alone, with all
// labels, declarations and directives. What edit emits is not visited, and the body changes only when Rewrite returns.
//
// New instructions get every check that Emit makes, and may use what is in scope where they stand. The streams' Reg, Label
// and Declare give names that clash with none of a parsed module. After an error, which sticks to the module, the body is as it was.
func (f *Function) Rewrite(edit func(c *Cursor)) error {
	return f.edit(func() []Inst {
		c, closed := &Cursor{function: f}, f.module.closedStream()
		body := make([]Inst, 0, len(f.Body))
		for i, in := range f.Body {
			if in.Kind() != InstructionStatement || f.module.err != nil {
				body = append(body, in)
				continue
			}
			c.index, c.inst, c.dropped = i, in, false
			edit(c)
			if body = c.appendTo(body); c.opened {
				c.opened, c.streams = false, [...]Stream{closed, closed, closed}
			}
		}
		return body
	})
}

// Prepend puts what emit adds at the start of the function, after the declarations there, so that it runs once in each call.
// It is checked as [Function.Rewrite] is.
func (f *Function) Prepend(emit func(s *Stream)) error {
	if f.Bodiless {
		f.module.Fail(fmt.Errorf("%s has no body to add to", f.Name))
	}
	return f.edit(func() []Inst {
		old, start := f.Body, 0
		for start < len(old) && (old[start].Kind() == DeclarationStatement || old[start].Kind() == TextStatement) {
			start++
		}
		var added []Inst
		s := &Stream{function: f, body: &added}
		emit(s)
		*s = f.module.closedStream()
		return slices.Concat(old[:start], added, old[start:])
	})
}

// edit gives the function the body that build returns, if that passes all checks.
func (f *Function) edit(build func() []Inst) error {
	m := f.module
	if f.editing {
		m.Fail(fmt.Errorf("%s is being rewritten already", f.Name))
	}
	if m.err != nil {
		return m.err
	}
	// A builder's watcher is switched off, since its rules hold only at the end of the body, where it writes.
	watcher, length, firstNew := f.watcher, len(f.Body), m.operands.next()
	f.watcher, f.editing = nil, true
	defer func() { f.watcher, f.editing = watcher, false }()
	body := build()
	// Statements that were emitted to the function's own stream during the edit stay at the end.
	body, f.Body = append(body, f.Body[length:]...), f.Body[:length]
	if m.err == nil && m.operands.next() != firstNew {
		m.Fail(f.checkScopes(body, firstNew))
	}
	if m.err == nil {
		f.Body = body
	}
	return m.err
}

// closedStream returns a stream that refuses everything, to stand for one whose statements would be lost.
func (m *Module) closedStream() Stream {
	return Stream{function: &Function{module: m, watcher: refuser{}}, body: new([]Inst)}
}

type refuser struct{}

func (refuser) Watch(Inst, *Variant, []Operand) error {
	return errors.New("the call that was given this stream has returned")
}

// Cursor is one instruction of a [Function.Rewrite], and the places around it. It and its streams are good only in that call of edit.
//
// Each stream starts with the instruction's guard, so that what it is given runs exactly when the instruction would.
// [Stream.SetGuard] changes that.
type Cursor struct {
	function *Function
	inst     Inst
	index    int
	dropped  bool

	opened  bool   // the streams are set for this instruction
	setUp   []Inst // instructions that compute the streams' guard
	parts   [3][]Inst
	streams [3]Stream
}

// The parts of a cursor.
const (
	beforeInst = iota
	insteadOfInst
	afterInst
)

// Inst returns the instruction. [Lift] makes a struct of it.
func (c *Cursor) Inst() Inst { return c.inst }

// Index returns its position in the function's body, as [Function.Blocks] counts.
func (c *Cursor) Index() int { return c.index }

// Before returns the stream for code that runs just before the instruction, and after any label that it has.
func (c *Cursor) Before() *Stream { return c.stream(beforeInst) }

// After returns the stream for code that follows the instruction, or what replaces it.
func (c *Cursor) After() *Stream { return c.stream(afterInst) }

// Replace deletes the instruction, and returns the stream for code that takes its place.
func (c *Cursor) Replace() *Stream {
	c.Delete()
	return c.stream(insteadOfInst)
}

// Delete drops the instruction.
func (c *Cursor) Delete() { c.dropped = true }

func (c *Cursor) stream(part int) *Stream {
	if !c.opened {
		c.open()
	}
	return &c.streams[part]
}

func (c *Cursor) open() {
	f, guard := c.function, c.inst.guard
	c.opened, c.setUp = true, c.setUp[:0]
	// An instruction that writes its own guard would otherwise change whether the code after it runs.
	if p := f.Guard(c.inst); p.IsSet() && f.writes(c.inst, p) {
		s := &Stream{function: f, body: &c.setUp}
		copied := s.Reg(Pred)
		And{Type: Pred, D: copied, A: p, B: p}.Emit(s)
		guard = s.requireGuard(copied)
	}
	for i := range c.streams {
		c.parts[i] = c.parts[i][:0]
		c.streams[i] = Stream{function: f, body: &c.parts[i], guard: guard}
	}
}

func (f *Function) writes(in Inst, register Operand) bool {
	for use := range f.Uses(in) {
		if use.Writes && use.Register == register.Register() {
			return true
		}
	}
	return false
}

func (c *Cursor) appendTo(body []Inst) []Inst {
	first := len(body)
	if c.opened {
		body = append(append(body, c.setUp...), c.parts[beforeInst]...)
	}
	if !c.dropped {
		body = append(body, c.inst)
	}
	if c.opened {
		body = append(append(body, c.parts[insteadOfInst]...), c.parts[afterInst]...)
	}
	for i := first; i < len(body); i++ {
		body[i].Line = c.inst.Line
	}
	return body
}
