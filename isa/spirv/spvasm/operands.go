package spvasm

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/gpuisa/gpuisa/internal/near"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

// operands reads those of the instruction that starts at an offset, and puts its result among them.
func (a *assembler) operands(start int, result string) error {
	for {
		kind, optional := a.Next()
		var err error
		switch {
		case kind == nil:
			return nil
		case kind.Class == spirv.ClassResult:
			err = a.id(result, start)
		case a.atInstruction():
			if optional {
				return nil
			}
			return a.failAt(start, "%s ends too soon: %s must follow; see gpuisa doc %[1]s", a.Info.Name, describe(kind))
		case a.token[0] == '!':
			return a.afterImmediate(kind, start, result)
		case kind.Class <= spirv.ClassID:
			err = a.id(a.token, a.start)
			a.next()
		default:
			err = a.operand(kind)
			a.next()
		}
		if err != nil {
			return err
		}
	}
}

func (a *assembler) id(token string, offset int) error {
	if token[0] != '%' {
		return a.failAt(offset, "expected an id, such as %%name or %%12, but found %s", quoted(token))
	}
	id, ok := a.ids.lookUp(token[1:])
	if !ok {
		return a.failAt(offset, "%s is not an id: after the %% come only letters, digits and _, and a preserved number is below 2^32-1", quoted(token))
	}
	a.words = append(a.words, uint32(id))
	return nil
}

// operand encodes the current token as a literal or a name.
func (a *assembler) operand(kind *spirv.Kind) error {
	switch kind.Class {
	case spirv.ClassInteger:
		if value, ok := plainDecimal(a.token); ok {
			a.words = append(a.words, value)
			return nil
		}
		return a.number(a.token, uint32Type)
	case spirv.ClassFloat:
		return a.number(a.token, float32Type)
	case spirv.ClassNumber:
		t, err := a.LiteralType(a.words[a.first:])
		if err != nil {
			return a.failOnWords(a.start, fmt.Errorf("%s: %w", a.Info.Name, err))
		}
		return a.number(a.token, t)
	case spirv.ClassString:
		return a.string()
	case spirv.ClassExtInstruction:
		return a.extendedInstruction(kind)
	case spirv.ClassOpcode:
		return a.nestedOpcode(kind)
	}
	return a.enumerants(kind)
}

func (a *assembler) number(token string, t spirv.NumberType) error {
	value, err := parseNumber(token, t)
	if err != nil {
		return errorAt(a.text, a.start, err)
	}
	if a.words = append(a.words, uint32(value)); t.Width > 32 {
		a.words = append(a.words, uint32(value>>32))
	}
	return nil
}

func (a *assembler) string() error {
	text, ok := a.unquote()
	switch {
	case ok:
		a.words = spirv.AppendString(a.words, text)
		return nil
	case a.token[0] == '"':
		return a.failf(`this string has no " at its end; inside a string, write \" for a quote`)
	}
	return a.failf("expected a string in double quotes, but found %s", a.found())
}

// choose encodes an operand whose value decides what follows.
func (a *assembler) choose(kind *spirv.Kind, value uint32) error {
	a.words = append(a.words, value)
	if err := a.Took(kind, a.words[a.first:]); err != nil {
		return a.failOnWords(a.start, fmt.Errorf("%s: %w", a.Info.Name, err))
	}
	return nil
}

type enumerantValue struct {
	kind *spirv.Kind
	bits uint32
}

func (a *assembler) enumerants(kind *spirv.Kind) error {
	recent := a.recentEnumerants.entry(a.token)
	if recent.value.kind == kind && recent.token == a.token {
		return a.choose(kind, recent.value.bits)
	}
	var value uint32
	for rest, more := a.token, true; more; {
		name, offset := rest, a.start+len(a.token)-len(rest)
		if more = kind.Class == spirv.ClassMask; more {
			name, rest, more = strings.Cut(rest, "|")
		}
		enumerant := kind.EnumerantNamed(name)
		if enumerant == nil {
			return a.unknownEnumerant(kind, name, offset)
		}
		value |= enumerant.Value
	}
	recent.token, recent.value = a.token, enumerantValue{kind, value}
	return a.choose(kind, value)
}

func (a *assembler) unknownEnumerant(kind *spirv.Kind, name string, offset int) error {
	var known []string
	for _, enumerant := range kind.Enumerants {
		known = append(append(known, enumerant.Name), enumerant.Aliases...)
	}
	suggestion := hint(name, slices.Values(known))
	if number, ok := plainDecimal(name); ok {
		suggestion = fmt.Sprintf("; write its name, or !%d for the bare word", number)
	}
	return a.failAt(offset, "the %s %s is %w%s", kind.Name, quoted(name), spirv.ErrUnknown, cmp.Or(suggestion, "; see gpuisa doc "+kind.Name))
}

func (a *assembler) extendedInstruction(kind *spirv.Kind) error {
	set, name := a.Import(spirv.ID(a.words[len(a.words)-1]))
	if set == nil {
		return a.choose(kind, 0) // choose reports the mistake
	}
	if info := set.InstructionNamed(a.token); info != nil && !set.Numbered {
		return a.choose(kind, uint32(info.Opcode))
	}
	// Any ids may follow a number, which is decimal even after a 0.
	if number, ok := plainDecimal(cmp.Or(strings.TrimLeft(a.token, "0"), "0")); ok && set.NonSemantic {
		a.words = append(a.words, number)
		return nil
	}
	if !set.Numbered {
		return a.failf("the instruction %s of %s is %w%s", a.found(), quoted(name), spirv.ErrUnknown, hint(a.token, instructionNames(set.Instructions())))
	}
	if info := set.InstructionNamed(a.token); info != nil {
		return a.failf("the instructions of %s are written as numbers; write %d", quoted(name), uint16(info.Opcode))
	}
	return a.failf("the instructions of %s are written as numbers, but found %s", quoted(name), a.found())
}

func (a *assembler) nestedOpcode(kind *spirv.Kind) error {
	if info := a.Grammar().InstructionNamed(opPrefix + a.token); info != nil {
		return a.choose(kind, uint32(info.Opcode))
	}
	var known []string
	for info := range a.Grammar().Instructions() {
		if info.Traits&spirv.Specializable != 0 {
			known = append(known, strings.TrimPrefix(info.Name, opPrefix))
		}
	}
	return a.failf("expected %s, but found %s%s", describe(kind), a.found(), hint(a.token, slices.Values(known)))
}

// afterImmediate reads the rest of an instruction from its first !word on, where the grammar no longer applies.
func (a *assembler) afterImmediate(kind *spirv.Kind, start int, result string) error {
	if kind.Class == spirv.ClassResultType {
		if err := a.rawOperand(); err != nil {
			return err
		}
		if err := a.id(result, start); err != nil {
			return err
		}
	}
	return a.rawOperands()
}

func (a *assembler) rawOperands() error {
	for !a.atInstruction() {
		if err := a.rawOperand(); err != nil {
			return err
		}
	}
	return nil
}

// rawOperand encodes the current token as what it looks like.
func (a *assembler) rawOperand() (err error) {
	switch token := a.token; {
	case token[0] == '!':
		err = a.number(token[1:], uint32Type)
	case token[0] == '%':
		err = a.id(token, a.start)
	case token[0] == '"':
		err = a.string()
	case isNameByte(token[0]) && !isDigit(token[0]):
		err = a.failf("only numbers, strings and ids can follow a !word or OpUnknown, but found %s", a.found())
	case strings.Contains(token, "."):
		err = a.number(token, float32Type)
	case token[0] == '-':
		err = a.number(token, int32Type)
	default:
		err = a.number(token, uint32Type)
	}
	a.next()
	return err
}

// unknownInstruction reads OpUnknown(opcode, words) and one token for each word after the first.
func (a *assembler) unknownInstruction() error {
	start := a.start
	var numbers [2]uint64
	for i := range len(punctuation) {
		if a.next(); a.token != punctuation[i:i+1] {
			return a.failf("expected the %c of OpUnknown(opcode, words), but found %s", punctuation[i], a.found())
		}
		if a.next(); i < len(numbers) {
			var err error
			if numbers[i], err = parseInteger(a.token, uint16Type); err != nil {
				return errorAt(a.text, a.start, err)
			}
		}
	}
	opcode, count := numbers[0], numbers[1]
	if count == 0 {
		return a.failAt(start, "OpUnknown must state at least 1 word, the one that holds the opcode")
	}
	a.Begin(nil)
	a.words = append(a.words, uint32(count<<16|opcode))
	for given := range count - 1 {
		if a.atInstruction() {
			return a.failAt(start, "OpUnknown states %d words, so %d operands must follow, not %d", count, count-1, given)
		}
		if err := a.rawOperand(); err != nil {
			return err
		}
	}
	return nil
}

// describe says what the text of an operand looks like.
func describe(kind *spirv.Kind) string {
	switch kind.Class {
	case spirv.ClassResultType:
		return "the id of its type"
	case spirv.ClassID:
		return "an id"
	case spirv.ClassInteger, spirv.ClassFloat, spirv.ClassNumber:
		return "a number"
	case spirv.ClassString:
		return "a string"
	case spirv.ClassExtInstruction:
		return "an instruction of its set"
	case spirv.ClassOpcode:
		return "an operation such as IAdd (with no Op)"
	}
	return "its " + kind.Name
}

func instructionNames(instructions iter.Seq[*spirv.InstructionInfo]) iter.Seq[string] {
	var names []string
	for info := range instructions {
		names = append(append(names, info.Name), info.Aliases...)
	}
	return slices.Values(names)
}

func hint(name string, known iter.Seq[string]) string { return near.Hint(name, known, 3) }
