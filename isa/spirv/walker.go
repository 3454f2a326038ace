package spirv

import (
	"errors"
	"fmt"
	"math/bits"
)

// ErrUnknown is wrapped by the errors for an opcode, an enumerant or an extended
// instruction that is not in the grammar.
var ErrUnknown = errors.New("not in the grammar")

// Operand is where one operand lies in an instruction. The halves of a pair and
// the parameters of an enumerant are operands of their own.
type Operand struct {
	Kind   *Kind
	Class  Class  // that of Kind, never ClassPair
	Offset uint16 // of its first word
	Count  uint16 // of words
}

// Walker finds the operands of a module's instructions, which it must be given
// in order: their widths and meanings depend on earlier types and imports.
//
// A reader of words calls Walk for each instruction. A writer of words, such as
// an assembler, calls Begin, then Next and Took for each operand, then Define.
type Walker struct {
	Context

	// These describe the current instruction, until the next one.
	Info     *InstructionInfo
	Nested   *InstructionInfo // what OpExtInst or OpSpecConstantOp names, if it is known
	Set      *ExtSet          // of OpExtInst
	Operands []Operand        // set by Walk; not to be changed

	pending   []OperandInfo
	suspended [][]OperandInfo // to go on with when pending is used up, the last first
	found     []Operand
	shapes    *[1 << shapeBits]shape // nil until the module is long enough to be worth their memory
	walked    int
}

// NewWalker returns a walker for one module. Size is as for [NewContext].
func NewWalker(grammar *Grammar, size int) *Walker {
	return &Walker{Context: NewContext(grammar, size)}
}

// Walk checks that an instruction has the operands that the grammar gives it,
// lists them in Operands, and notes what it defines.
func (w *Walker) Walk(in Raw) error {
	if !in.whole() {
		return in.lengthError()
	}
	if memo := w.shapeFor(in); memo != nil && memo.first == in[0] && in[memo.decider] == memo.value {
		w.Info, w.Nested, w.Set, w.Operands = memo.info, nil, nil, memo.operands[:memo.count:memo.count]
	} else if err := w.walk(in); err != nil {
		return err
	} else if memo != nil {
		memo.keep(w.Info, w.Operands, in)
	} else if w.walked++; w.walked == shapesAfter {
		w.shapes = new([1 << shapeBits]shape)
	}
	w.Define(w.Info, in)
	return nil
}

const (
	shapeBits   = 7   // the logarithm of how many shapes a walker remembers
	shapesAfter = 256 // instructions
)

// shapeFor returns the one place where an instruction's shape can be, which may hold another.
func (w *Walker) shapeFor(in Raw) *shape {
	if w.shapes == nil {
		return nil
	}
	return &w.shapes[in[0]*0x9e3779b1>>(32-shapeBits)]
}

// shape is where the operands lay in an earlier instruction. They lie there in
// any other that has the same first word and the same enumerant, if it has one.
// Most of a module's instructions have one of a few dozen shapes.
type shape struct {
	first, value   uint32
	decider, count uint16 // the word of the enumerant, or 0; the number of operands
	info           *InstructionInfo
	operands       [6]Operand
}

func (s *shape) keep(info *InstructionInfo, operands []Operand, in Raw) {
	if len(operands) > len(s.operands) {
		return
	}
	var decider uint16
	for _, operand := range operands {
		if operand.Class > ClassFloat {
			if decider != 0 || operand.Class < ClassEnum {
				return
			}
			decider = operand.Offset
		}
	}
	s.first, s.value, s.decider, s.info = in[0], in[decider], decider, info
	s.count = uint16(copy(s.operands[:], operands))
}

func (w *Walker) walk(in Raw) error {
	info := w.grammar.Instruction(Opcode(in[0]))
	w.Begin(info)
	if info == nil {
		return fmt.Errorf("opcode %d is %w", uint16(in[0]), ErrUnknown)
	}
	err := w.walkOperands(in)
	if w.Operands = w.found; err != nil {
		return fmt.Errorf("%s: %w", info.Name, err)
	}
	return nil
}

func (w *Walker) walkOperands(in Raw) error {
	for at := 1; ; {
		at = w.walkPlain(at, len(in))
		kind, optional := w.Next()
		switch {
		case at == len(in) && optional:
			return nil
		case at == len(in):
			return fmt.Errorf("it ends after %d words, where its %s operand must follow", at, kind.Name)
		case kind == nil:
			return fmt.Errorf("it has %d words, but its operands end after %d", len(in), at)
		}
		count := 1
		var err error
		if kind.Class >= ClassExtInstruction {
			err = w.Took(kind, in[:at+1])
		} else if kind.Class > ClassFloat {
			count, err = w.measure(kind, in, at)
		}
		if err != nil {
			return err
		}
		w.found = append(w.found, Operand{kind, kind.Class, uint16(at), uint16(count)})
		at += count
	}
}

// walkPlain takes the pending operands for as long as each is one word that decides nothing.
func (w *Walker) walkPlain(at, end int) int {
	pending, found := w.pending, w.found
	for ; at < end && len(pending) > 0 && pending[0].Kind.Class <= ClassFloat; at++ {
		kind := pending[0].Kind
		found = append(found, Operand{kind, kind.Class, uint16(at), 1})
		if pending[0].Quantifier != Repeated {
			pending = pending[1:]
		}
	}
	w.pending, w.found = pending, found
	return at
}

// measure returns the number of words of the string or the number at a word.
func (w *Walker) measure(kind *Kind, in Raw, at int) (int, error) {
	if kind.Class == ClassString {
		if _, count := StringBytes(in[at:]); count > 0 {
			return count, nil
		}
		return 0, errors.New("a string runs to its end with no NUL")
	}
	number, err := w.LiteralType(in)
	if err == nil && number.Words() > len(in)-at {
		err = fmt.Errorf("it ends inside a literal of %d bits", number.Width)
	}
	return number.Words(), err
}

// Begin starts an instruction.
func (w *Walker) Begin(info *InstructionInfo) {
	w.Info, w.Nested, w.Set = info, nil, nil
	w.Operands, w.found, w.suspended, w.pending = nil, w.found[:0], w.suspended[:0], nil
	if info != nil {
		w.pending = info.Operands
	}
}

// Next returns the kind of the next operand, or nil if there can be none, and
// whether the instruction may end before it. It is never a pair.
func (w *Walker) Next() (kind *Kind, optional bool) {
	if len(w.pending) == 0 {
		last := len(w.suspended) - 1
		if last < 0 {
			return nil, true
		}
		w.pending, w.suspended = w.suspended[last], w.suspended[:last]
	}
	operand := &w.pending[0]
	if operand.Quantifier != Repeated {
		w.pending = w.pending[1:]
	}
	if kind = operand.Kind; kind.Class == ClassPair {
		w.expect(kind.Bases[1:])
		kind = kind.Bases[0].Kind
	}
	return kind, operand.Quantifier != Once
}

// expect puts operands before those that are pending.
func (w *Walker) expect(operands []OperandInfo) {
	if len(operands) == 0 {
		return
	}
	if len(w.pending) > 0 {
		w.suspended = append(w.suspended, w.pending)
	}
	w.pending = operands
}

// Took tells the walker the value of the operand that Next returned, which is
// the last word of the instruction so far. It matters for the classes from
// ClassExtInstruction on, whose values decide what follows.
func (w *Walker) Took(kind *Kind, soFar Raw) error {
	value := soFar[len(soFar)-1]
	switch kind.Class {
	case ClassEnum:
		return w.expectParameters(kind, value)
	case ClassMask:
		for value != 0 {
			highest := uint32(1) << (bits.Len32(value) - 1)
			if err := w.expectParameters(kind, highest); err != nil {
				return err
			}
			value &^= highest
		}
	case ClassOpcode:
		if w.Nested = w.grammar.instructions.at(value); w.Nested == nil {
			return fmt.Errorf("opcode %d is %w", value, ErrUnknown)
		}
		if w.Nested.Traits.ResultWord() != 2 || w.Nested.Traits&Specializable == 0 {
			return fmt.Errorf("%s is not an operation that a specialisation constant can have", w.Nested.Name)
		}
		w.expect(w.Nested.Operands[2:])
	case ClassExtInstruction:
		return w.expectExtended(ID(soFar[len(soFar)-2]), value)
	}
	return nil
}

func (w *Walker) expectParameters(kind *Kind, value uint32) error {
	enumerant := kind.Enumerant(value)
	if enumerant == nil {
		return fmt.Errorf("%s %d is %w", kind.Name, value, ErrUnknown)
	}
	w.expect(enumerant.Parameters)
	return nil
}

func (w *Walker) expectExtended(set ID, number uint32) error {
	var name string
	switch w.Set, name = w.Import(set); {
	case w.Set == nil && name == "":
		return fmt.Errorf("its set %%%d is not the result of an earlier OpExtInstImport", set)
	case w.Set == nil:
		return fmt.Errorf("the extended set %q is %w", name, ErrUnknown)
	}
	w.Nested = w.Set.Instruction(number)
	if !w.Set.NonSemantic {
		if w.Nested == nil {
			return fmt.Errorf("instruction %d of %q is %w", number, name, ErrUnknown)
		}
		w.pending = nil // the core grammar's "any ids"
	}
	if w.Nested != nil {
		w.expect(w.Nested.Operands)
	}
	return nil
}

// LiteralType returns the type of the current instruction's operands of
// ClassNumber: that of its result or, in a switch, of its selector.
func (w *Walker) LiteralType(soFar Raw) (NumberType, error) {
	id := ID(soFar[1])
	if w.Info.Traits&HasType != 0 {
		if number, ok := w.NumberType(id); ok {
			return number, nil
		}
		return NumberType{}, fmt.Errorf("its type %%%d is not an earlier integer or float type", id)
	}
	if number, ok := w.NumberType(w.TypeOf(id)); ok && !number.Float {
		return number, nil
	}
	return NumberType{}, fmt.Errorf("its selector %%%d is not an earlier integer value", id)
}
