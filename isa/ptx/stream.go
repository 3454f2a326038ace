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
	function *Function
	body     *[]Inst // the function's, or what a pass puts beside one instruction
	guard    uint32
	outer    *Stream // for a stream from When, the stream that it came from, whose guard holds too
}

// A watcher is a builder that has rules of its own. It sees each instruction that has passed ours.
type watcher interface {
	Watch(in Inst, v *Variant, operands []Operand) error
}

// Stream returns s, which makes it a [Sink].
func (s *Stream) Stream() *Stream { return s }

// Function returns the function that the stream appends to.
func (s *Stream) Function() *Function {
	s.function.module.reveal()
	return s.function
}

// Fail records an error in the module: see [Module.Fail].
func (s *Stream) Fail(err error) { s.function.module.Fail(err) }

func (s *Stream) add(statement Inst) {
	if len(*s.body) == cap(*s.body) {
		grow(s.function.module, s.body, &instScratch)
	}
	*s.body = append(*s.body, statement)
}

// Braces puts what emit adds between { and }, as compilers do for the variables of a call.
func (s *Stream) Braces(emit func()) {
	s.add(s.function.module.textStatement(OpenStatement, ""))
	emit()
	s.add(s.function.module.textStatement(CloseStatement, ""))
}

// Try calls emit and reports whether all that it emitted was legal. If not, its instructions and its error
// are dropped. That lets a builder ask whether the target has an instruction without knowing the table.
func (s *Stream) Try(emit func()) bool {
	m := s.function.module
	if m.err != nil {
		return false
	}
	function, stream, body, versions, labels := *s.function, *s, *s.body, m.versions, m.labels
	m.tries++
	emit()
	if m.tries--; m.err == nil {
		return true
	}
	// The registers keep their numbers, so that one which escaped from emit cannot stand for another.
	function.Registers = s.function.Registers
	*s.function, *s, *s.body = function, stream, body
	m.versions, m.labels, m.err = versions, labels, nil
	return false
}

// Pragma adds a .pragma directive, such as "nounroll".
func (s *Stream) Pragma(text string) {
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		s.Fail(fmt.Errorf("the pragma %q may hold only printable ASCII, without quotes or backslashes", text))
	}
	m := s.function.module
	s.Fail(m.RequireDirective("pragma"))
	s.add(m.textStatement(TextStatement, `.pragma "`+text+`";`))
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
		s.add(s.function.module.textStatement(TextStatement, strings.TrimSpace("// "+line)))
	}
}

// Vector stores the elements of a vector or list, for an operand of [Stream.Append].
func (s *Stream) Vector(elements []Operand) Operand {
	store := &s.function.module.operands
	copy(store.room(len(elements)), elements)
	return Operand{tag: uint32(VectorOperand), index: store.keep(len(elements)), value: int64(len(elements))}
}

// commit appends an instruction whose operands, in the store's latest room, have been admitted.
func (s *Stream) commit(v *Variant, operands []Operand, guard, line uint32) error {
	if namesSymbol(operands) {
		if err := s.checkSymbols(v, operands); err != nil {
			return err
		}
	}
	return s.keep(v, operands, guard, line)
}

// keep is commit for an instruction whose names, if it has any, have been checked.
func (s *Stream) keep(v *Variant, operands []Operand, guard, line uint32) error {
	// An instruction with no operands still takes one slot, so that its index is unique.
	in := Inst{id: v.id, guard: guard, index: s.function.module.operands.keep(max(len(operands), 1)), Line: line}
	if w := s.function.watcher; w != nil {
		if err := w.Watch(in, v, operands); err != nil {
			return err
		}
	}
	s.add(in)
	return nil
}

// emit is the body of every generated Emit. The modifiers come as the words of a [choiceKey],
// and the operands in the order of the struct's fields.
func (s *Stream) emit(spec *spec, low, high uint64, fields ...Operand) {
	f, guard := s.function, s.wholeGuard()
	m := f.module
	if m.err != nil {
		return
	}
	key := choiceKey{low: low, high: high}
	for i := range fields {
		key.present |= uint32(flag(fields[i].IsSet())) << (i & 31)
	}
	variants := spec.known.Load().find(key)
	if variants == nil {
		var err error
		if variants, err = spec.intern(key); err != nil {
			s.Fail(err)
			return
		}
	}
	v := variants[0]
	if operands := m.operands.room(len(v.digests)); s.admitPlain(v, operands, fields) {
		s.Fail(s.keep(v, operands, guard, 0))
	} else {
		s.emitWithCare(variants, guard, fields)
	}
}

func (s *Stream) emitWithCare(variants []*Variant, guard uint32, fields []Operand) {
	var nearest misfit
	for _, v := range variants {
		operands := s.function.module.operands.room(len(v.Operands))
		v.arrange(operands, fields)
		if s.admit(v, operands, guard != 0, true, &nearest) {
			s.Fail(s.commit(v, operands, guard, 0))
			return
		}
	}
	s.Fail(s.explain(nearest))
}

// arrange puts a struct's fields in the order of the variant's operands.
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
