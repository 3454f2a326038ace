package ptx

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// Sink is anything that instructions can be emitted into: a [Stream], or a builder that has one.
type Sink interface{ Stream() *Stream }

// Stream appends checked statements to one function, and hands out its registers and labels.
type Stream struct {
	function  Function
	name      Operand
	guard     uint32
	nextGuard uint32
	labels    int
	banks     [len(typeRows)]SymbolID // for each declared type, 1 + the id of its registers' declaration
}

// Stream returns s, which makes it a [Sink].
func (s *Stream) Stream() *Stream { return s }

// Function returns the function that the stream appends to.
func (s *Stream) Function() *Function { return &s.function }

// Fail records an error in the module: see [Module.Fail].
func (s *Stream) Fail(err error) { s.function.module.Fail(err) }

// When guards the next instruction by a predicate, and returns s:
//
//	ptx.Bra{Target: done}.Emit(s.When(p.Not()))
func (s *Stream) When(p Operand) *Stream {
	guard, err := s.encodeGuard(p)
	if err == nil && (guard == 0 || s.guard != 0 || s.nextGuard != 0) {
		err = errors.New("an instruction takes exactly one guard; combine predicates with and.pred")
	}
	s.Fail(err)
	s.nextGuard = guard
	return s
}

// SetGuard guards all instructions from here on by a predicate, or by none if it is unset. It returns the guard before.
func (s *Stream) SetGuard(p Operand) (previous Operand) {
	previous = s.function.Guard(Inst{guard: s.guard})
	guard, err := s.encodeGuard(p)
	s.Fail(err)
	s.guard = guard
	return previous
}

// TakeGuard returns the predicate that the next emitted instruction would have, and uses up that of [Stream.When].
func (s *Stream) TakeGuard() Operand {
	guard := s.guard | s.nextGuard
	s.nextGuard = 0
	return s.function.Guard(Inst{guard: guard})
}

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

// Add appends a statement that is not an instruction, or an instruction taken from this function.
func (s *Stream) Add(statement Inst) {
	push(&s.function.Body, statement)
}

// Try calls emit and reports whether all that it emitted was legal. If not, its instructions and its error
// are dropped. That lets a builder ask whether the target has an instruction without knowing the table.
func (s *Stream) Try(emit func()) bool {
	m := s.function.module
	if m.err != nil {
		return false
	}
	before, versions := *s, m.versions
	if emit(); m.err == nil {
		return true
	}
	// The registers keep their numbers, so that one which escaped from emit cannot stand for another.
	before.function.Registers = s.function.Registers
	*s, m.versions, m.err = before, versions, nil
	return false
}

// Pragma adds a .pragma directive, such as "nounroll".
func (s *Stream) Pragma(text string) {
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		s.Fail(fmt.Errorf("the pragma %q may hold only printable ASCII, without quotes or backslashes", text))
	}
	m := s.function.module
	s.Fail(m.RequireDirective("pragma"))
	s.Add(m.TextStatement(TextStatement, `.pragma "`+text+`";`))
}

// Comment adds a comment. Any text is safe: each of its lines gets its own //.
func (s *Stream) Comment(text string) {
	printable := strings.Map(func(r rune) rune {
		if r != '\n' && unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
	for line := range strings.Lines(printable) {
		s.Add(s.function.module.TextStatement(TextStatement, strings.TrimSpace("// "+line)))
	}
}

// Vector stores the elements of a vector or list, for the operands of the next [Stream.Append].
func (s *Stream) Vector(elements []Operand) Operand {
	store := &s.function.module.operands
	copy(store.room(len(elements)), elements)
	return Operand{tag: uint32(VectorOperand), index: store.keep(len(elements)), value: int64(len(elements))}
}

// Append adds an instruction that was read from text, as the first of the variants from [Lookup] that fits.
// The operands are in the order written. Unlike Emit, it accepts tolerated forms, and returns
// its error without recording it, so that a parser can go on. An [*OperandError] says which operand is at fault.
func (s *Stream) Append(variants []*Variant, guard Operand, operands []Operand, line uint32) error {
	encoded, err := s.encodeGuard(guard)
	if err != nil {
		return err
	}
	stored := s.function.module.operands.room(len(operands))
	copy(stored, operands)
	var nearest misfit
	for _, v := range variants {
		if len(v.Operands) != len(operands) {
			continue
		}
		if s.admit(v, stored, encoded != 0, false, &nearest) {
			return s.commit(v, stored, encoded, line)
		}
	}
	return s.explain(nearest)
}

// Discard drops the function's statements and frees the operands of the whole module for use again.
// It is for a parser that only checks: no earlier instruction of any function can be read afterwards.
func (s *Stream) Discard() {
	s.function.Body = s.function.Body[:0]
	s.function.module.operands.used = 0
}

// commit appends an instruction whose operands, in the store's latest room, have been admitted.
func (s *Stream) commit(v *Variant, operands []Operand, guard, line uint32) error {
	if namesSymbol(operands) {
		if err := s.checkSymbols(v, operands); err != nil {
			return err
		}
	}
	s.Add(Inst{id: v.id, guard: guard, index: s.function.module.operands.keep(len(operands)), Line: line})
	return nil
}

// emit is the body of every generated Emit. The operands are in the order of the struct's fields.
func (s *Stream) emit(spec *spec, mods modifiers, fields ...Operand) {
	f := &s.function
	guard := s.guard | s.nextGuard
	s.nextGuard = 0
	if f.module.err != nil {
		return
	}
	var present uint32
	for i := len(fields) - 1; i >= 0; i-- {
		present = present<<1 | uint32(flag(fields[i].IsSet()))
	}
	variants, err := spec.variants(&mods, present)
	if err != nil {
		s.Fail(err)
		return
	}
	var nearest misfit
	for _, v := range variants {
		operands := f.module.operands.room(len(v.Operands))
		v.arrange(operands, fields)
		if s.admit(v, operands, guard != 0, true, &nearest) {
			s.Fail(s.commit(v, operands, guard, 0))
			return
		}
	}
	s.Fail(s.explain(nearest))
}

// arrange puts a struct's fields in the order of the variant's operands.
//
//go:noinline
func (v *Variant) arrange(operands, fields []Operand) {
	for i := range operands {
		if operands[i] = fields[v.digests[i].field]; !operands[i].IsSet() {
			operands[i] = v.Operands[i].form.fallback
		}
	}
}

// vector lowers a []Operand field, which is unset when empty.
//
//go:noinline
func (s *Stream) vector(elements []Operand) Operand {
	if len(elements) == 0 {
		return Operand{}
	}
	return s.Vector(elements)
}

// either lowers an operand that has a scalar and a vector field.
func (s *Stream) either(scalar Operand, elements []Operand) Operand {
	if len(elements) == 0 {
		return scalar
	}
	return s.vectorAlone(scalar, elements)
}

func (s *Stream) vectorAlone(scalar Operand, elements []Operand) Operand {
	if scalar.IsSet() {
		s.Fail(errors.New("an operand is set both as a scalar and as a vector; set only one of its two fields"))
	}
	return s.Vector(elements)
}
