package ptx

import (
	"errors"
	"fmt"
)

// When returns a stream that appends where s does, and guards all that it is given by a predicate:
//
//	ptx.Bra{Target: done}.Emit(s.When(p.Not()))
//
// Any guard that s has at the time holds too: an and.pred then combines the two.
func (s *Stream) When(p Operand) *Stream {
	return &Stream{function: s.function, body: s.body, guard: s.requireGuard(p), outer: s}
}

func (s *Stream) requireGuard(p Operand) uint32 {
	guard, err := s.encodeGuard(p)
	if s.Fail(err); guard == 0 {
		s.Fail(errors.New("the guard is unset; want a .pred register"))
	}
	return guard
}

// SetGuard guards all instructions from here on by a predicate, or by none if it is unset. It returns the guard before.
func (s *Stream) SetGuard(p Operand) (previous Operand) {
	previous = s.Guard()
	guard, err := s.encodeGuard(p)
	s.Fail(err)
	s.guard = guard
	return previous
}

// Guard returns the stream's own predicate, or an unset operand.
func (s *Stream) Guard() Operand { return s.function.Guard(Inst{guard: s.guard}) }

func (s *Stream) encodeGuard(p Operand) (uint32, error) {
	if !p.IsSet() {
		return 0, nil
	}
	plain := Operand{p.tag &^ markNot, p.index, p.value}
	if !s.isPlainRegister(plain) || p.Type() != Pred || p.value != 0 {
		return 0, fmt.Errorf("the guard is %s; want a .pred register", s.describe(p))
	}
	return (p.index+1)<<1 | uint32(flag(p.Negated())), nil
}

// wholeGuard returns the guard of the next instruction.
func (s *Stream) wholeGuard() uint32 {
	if s.outer == nil {
		return s.guard
	}
	return s.outer.guardWith(s.guard)
}

// guardWith returns a guard that holds where the stream's and another both do.
func (s *Stream) guardWith(other uint32) uint32 {
	own := s.wholeGuard()
	if own == 0 || other == 0 {
		return own | other
	}
	f, both := s.function, s.Reg(Pred)
	And{Type: Pred, D: both, A: f.Guard(Inst{guard: own}), B: f.Guard(Inst{guard: other})}.Emit(&Stream{function: f, body: s.body})
	return s.requireGuard(both)
}
