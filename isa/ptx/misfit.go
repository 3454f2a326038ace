package ptx

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// fault is why an instruction does not suit a variant. Later ones are nearer misses.
type fault uint8

const (
	wrongLength fault = iota
	wrongOperand
	wrongPlace
	onlyTolerated
	unmetNeed
	notUniform
)

// misfit is a failed check.
type misfit struct {
	variant *Variant
	fault   fault
	problem problem
	operand int
	element int
	got     Operand
	need    need
}

// refuse returns false, and keeps the misfit that got further, since that is most likely the form that the author meant.
func (m *misfit) refuse(other misfit) bool {
	if m.variant == nil || other.fault > m.fault || other.fault == m.fault && other.operand > m.operand {
		*m = other
	}
	return false
}

// OperandError is an operand that does not suit its instruction.
type OperandError struct {
	Operand int // its position among the instruction's operands, from 0
	Message string
}

// Error returns the message.
func (e *OperandError) Error() string { return e.Message }

func (s *Stream) explain(miss misfit) error {
	v := miss.variant
	if v == nil {
		return errors.New("the operands match none of the variants")
	}
	switch miss.fault {
	case onlyTolerated:
		return fmt.Errorf("%s: the manual does not allow this form: %s", v.Mnemonic, v.disowned)
	case unmetNeed:
		what := cmp.Or(miss.got.Special(), v.Mnemonic)
		if miss.got.IsSet() && miss.got.Kind() != SpecialOperand {
			what += " with " + s.describe(miss.got)
		}
		return s.function.module.unmet(what, miss.need)
	case wrongPlace:
		return &OperandError{miss.operand, fmt.Sprintf("%s: operand %s %s", v.Mnemonic, v.Operands[miss.operand].Name, problemTexts[miss.problem])}
	case notUniform:
		slot := v.spec.slots[miss.operand].name
		return fmt.Errorf("%s: this function already uses .%s, and may use only one %s", v.Mnemonic, s.function.settled(slot), slot)
	}
	info := &v.Operands[miss.operand]
	verb, want := "is", info.element(miss.element).wanted()
	switch {
	case miss.fault == wrongOperand && info.Len != 0 && !info.bare:
		verb = "holds"
	case miss.fault == wrongLength && info.Len == AnyLength:
		want = "a list"
	case miss.fault == wrongLength && info.Len != 0 && !info.bare:
		want = fmt.Sprintf("a vector of %d, each %s", info.Len, want)
	}
	return &OperandError{miss.operand, fmt.Sprintf("%s: operand %s %s %s; want %s", v.Mnemonic, info.Name, verb, s.describe(miss.got), want)}
}

// describe says what an operand is, even one from another function or module.
func (s *Stream) describe(o Operand) string {
	spell := func() string { return string(s.function.appendOperand(nil, o)) }
	switch o.Kind() {
	case UnsetOperand:
		return "unset"
	case VectorOperand:
		return fmt.Sprintf("a vector of %d", o.value)
	case RegisterOperand:
		if !s.isPlainRegister(Operand{tag: o.tag &^ marks, index: o.index}) {
			return "a register of another " + s.stranger(o)
		}
		if o.Value() != 0 {
			return "the sum " + spell()
		}
		return fmt.Sprintf("the .%v register %s", o.Type().Register(), spell())
	case IntOperand:
		return "the integer " + spell()
	case F32Operand, F64Operand:
		return fmt.Sprintf("the .%v literal %s", o.Type(), spell())
	case SpecialOperand:
		return fmt.Sprintf("the .%v special register %s", o.Type(), spell())
	case SymbolOperand:
		symbol := s.symbol(o)
		if symbol == nil {
			return "a name from another " + s.stranger(o)
		}
		if symbol.Kind == VariableSymbol {
			return fmt.Sprintf("the .%v variable %s", symbol.Space, spell())
		}
	}
	return spell()
}

// stranger says where a register or a name that this function cannot see comes from.
func (s *Stream) stranger(o Operand) string {
	m, owner := s.function.module, o.tag&ownerBits
	if owner == m.owner || slices.ContainsFunc(m.Functions, func(f *Function) bool { return f.registerTag&ownerBits == owner }) {
		return "function"
	}
	return "module"
}

// wanted lists what an operand, or each element of it, may be.
func (info *OperandInfo) wanted() string {
	var kinds []string
	if registers := declaredNames(info.registers); len(registers) > 0 {
		kinds = append(kinds, "a "+dotted(registers)+" register")
	}
	for t := range Type(len(typeRows)) {
		if info.opaque.has(t) {
			kinds = append(kinds, "a ."+t.String()+" variable")
		}
	}
	if info.variables == AllSpaces {
		kinds = append(kinds, "a variable")
	} else if spaces := info.variables.spaceNames(); len(spaces) > 0 {
		kinds = append(kinds, "a "+dotted(spaces)+" variable")
	}
	integer := "an integer"
	if bits := info.Type.Bits(); bits >= 8 && bits < 64 {
		integer += " of " + strconv.Itoa(bits) + " bits"
	}
	float := "a floating-point literal"
	switch info.accepts & (acceptsF32 | acceptsF64) {
	case acceptsF32:
		float = "a literal like 0f3F800000"
	case acceptsF64:
		float = "a literal like 0d3FF0000000000000"
	}
	for _, kind := range []struct {
		accepts accepts
		text    string
	}{
		{acceptsInt, integer}, {acceptsF32 | acceptsF64, float},
		{acceptsSpecial, "a special register"}, {acceptsFunction, "a function"}, {acceptsLabel, "a label"},
		{acceptsBranchTargets, "a .branchtargets list"}, {acceptsCallTargets, "a .calltargets list"},
		{acceptsPrototype, "a .callprototype"}, {acceptsEventLabel, "a .metadata_label"}, {acceptsBlank, "_"},
	} {
		if info.accepts&kind.accepts != 0 {
			kinds = append(kinds, kind.text)
		}
	}
	for _, s := range info.form.integers {
		kinds = append(kinds, s.String())
	}
	if selectors := info.form.selectors; selectors != "" {
		return oneOf(kinds) + ", with a selector such as " + dotted(strings.Fields(selectors))
	}
	return oneOf(kinds)
}

func (r Resources) spaceNames() (names []string) {
	for space := Space(1); int(space) < len(spaceRows); space++ {
		if space.Base() == space && r&space.Resources() != 0 {
			names = append(names, space.String())
		}
	}
	return names
}

func declaredNames(set typeSet) (names []string) {
	for t := range Type(len(typeRows)) {
		if set.has(t) && t.Register() == t {
			names = append(names, t.String())
		}
	}
	return names
}

func (s span) String() string {
	switch {
	case s.first == s.last:
		return strconv.FormatInt(s.first, 10)
	case s.step == 1:
		return fmt.Sprintf("an integer from %d to %d", s.first, s.last)
	}
	return fmt.Sprintf("an integer from %d to %d in steps of %d", s.first, s.last, s.step)
}
