package ptx

import (
	"errors"
	"slices"
	"strings"
)

// Variant is an instruction with its modifiers and its set of operands chosen, such as
// "add.rn.f32 d, a, b". Each is worked out from the table once. Callers get copies, so changing one changes no module.
type Variant struct {
	Opcode   Opcode
	Mnemonic string        // with all modifiers, in the manual's order
	Syntax   string        // the line of the table that allows it
	Form     int           // the position of that line among the instruction's forms
	Operands []OperandInfo // in the order they are written
	Effects  Effects

	id       uint32
	spec     *spec
	choice   choice // with defaulted operands counted as present
	closer   string // punctuation after the last operand
	needs    []need
	digests  []digest
	line     plainLine
	trailing bool   // it has the flag that is written after its address
	disowned string // why structs and builders refuse it, if they do
}

func (v *Variant) clone() *Variant {
	if v == nil {
		return nil
	}
	c := *v
	c.Operands, c.Effects = slices.Clone(v.Operands), v.Effects.clone()
	return &c
}

// AnyLength is the [OperandInfo.Len] of a list such as a call's arguments.
const AnyLength = -1

// OperandInfo describes one operand of a [Variant].
type OperandInfo struct {
	Name    string // as in the table
	Role    Role
	Type    Type  // of the operand or its elements; 0 for an address or a name
	Space   Space // of an address; 0 is generic
	Len     int   // of a vector; 0 for a scalar
	Address bool

	field     uint8
	bare      bool // a vector of one may go without braces
	inParens  bool
	inTuple   bool // shares its square brackets with another operand
	plain     bool // any register of the right type will do
	variables Resources
	registers typeSet
	opaque    typeSet
	accepts   accepts
	opener    string // punctuation before the operand
	form      *operandForm
}

// Modifier returns the spelling of the value in a slot of the table, such as "f32" for "type",
// or of a flag such as "ftz". It is "" for one that is absent.
func (v *Variant) Modifier(slotName string) string {
	for i, s := range v.spec.slots {
		if s.name == slotName && v.choice.mods[i] != 0 {
			return s.spell(v.choice.mods[i])
		}
	}
	return ""
}

// resolve returns a variant for each form that allows the choice, or why none does.
func (s *spec) resolve(c choice) ([]*Variant, error) {
	var found []*Variant
	var broken error
	for i := range s.forms {
		f := &s.forms[i]
		if !s.modifiersFit(f, &c.mods) || !f.operandsFit(c.present) {
			continue
		}
		v, err := s.newVariant(f, c)
		if err == nil {
			v.Form, found = i, append(found, v)
		} else if broken == nil {
			broken = err
		}
	}
	switch {
	case len(found) > 0:
		return found, nil
	case broken != nil:
		return nil, broken
	}
	return nil, errors.New(s.explain(&c))
}

func (s *spec) modifiersFit(f *form, mods *modifiers) bool {
	rest := *mods
	for _, p := range f.parts {
		if p.slot != fixed {
			if !s.partFits(p, rest[p.slot]) {
				return false
			}
			rest[p.slot] = 0
		}
	}
	return rest == modifiers{}
}

func (s *spec) partFits(p part, value uint8) bool {
	if value == 0 {
		return p.optional
	}
	return listed(p.values, s.slots[p.slot].spell(value))
}

// fieldSets returns the operands that must be set, and those that may be.
func (f *form) fieldSets() (required, allowed uint32) {
	for i := range f.operands {
		o := &f.operands[i]
		allowed |= 1 << o.field
		if !o.optional && !o.fallback.IsSet() {
			required |= 1 << o.field
		}
	}
	return required, allowed
}

func (f *form) operandsFit(present uint32) bool {
	required, allowed := f.fieldSets()
	return required&^present == 0 && present&^allowed == 0
}

func (s *spec) newVariant(f *form, c choice) (*Variant, error) {
	for i := range f.operands {
		if o := &f.operands[i]; o.fallback.IsSet() && !o.optional {
			c.present |= 1 << o.field
		}
	}
	v := &Variant{Opcode: s.opcode, Mnemonic: s.mnemonic(f, &c.mods), Syntax: f.syntax, spec: s, choice: c, disowned: f.tolerated}
	for _, rules := range [][]rule{s.rules, f.rules} {
		for _, r := range rules {
			if err := v.obey(r); err != nil {
				return nil, err
			}
		}
	}
	for _, e := range slices.Concat(s.effects, f.effects) {
		if s.allHold(e.when, &c) {
			v.Effects.add(e, &c.mods)
		}
	}
	v.Operands = make([]OperandInfo, 0, len(f.operands))
	v.closer = f.punctuate(c.present, func(o *operandForm, opener string) {
		info := s.describe(o, opener, &c.mods)
		if info.Address && info.Space == 0 && o.space.slot != 0 {
			info.variables &^= s.spacesRuledOut(f, c, o.space.slot-1)
		}
		v.Operands = append(v.Operands, info)
	})
	if head, found := strings.CutSuffix(v.Mnemonic, "."+f.trailing); found {
		v.trailing = true
		v.Mnemonic = head
		v.markAddress("." + f.trailing)
	}
	v.markTuples()
	v.digests = make([]digest, len(v.Operands))
	for i := range v.Operands {
		v.digests[i] = v.Operands[i].digest()
	}
	v.line = v.plainLine()
	return v, nil
}

// digest is what the loops over every operand need of an [OperandInfo], packed to share a cache line with its neighbours.
type digest struct {
	plain typeSet // the registers that need no closer look
	// Nor do the integers from minus half of this up to it, nor f32 literals and labels if their flags are set.
	integersBelow uint32
	f32, label    bool
	field         uint8
	address       bool
}

func (info *OperandInfo) digest() digest {
	d := digest{field: info.field, address: info.Address}
	if info.plain && (info.Len == 0 || info.bare) {
		d.plain = info.registers
	}
	if info.plain && info.Len == 0 && !info.Address && !info.inTuple && !info.inParens && info.form.limited == UnsetOperand {
		d.f32, d.label = info.accepts&acceptsF32 != 0, info.accepts&acceptsLabel != 0
		if bits := info.Type.Bits(); info.accepts&acceptsInt != 0 && bits >= 8 {
			d.integersBelow = 1 << min(bits, 31)
		}
	}
	return d
}

// markTuples notes the operands of [a, b] and [a, b, c], where PTX's grammar has only names and, third, only a vector.
func (v *Variant) markTuples() {
	for i := 1; i < len(v.Operands); i++ {
		if before, info := &v.Operands[i-1], &v.Operands[i]; info.form.opener == '[' && info.form.group == before.form.group {
			info.bare = info.bare && !before.inTuple
			info.inTuple, before.inTuple, before.plain = true, true, false
		}
	}
}

// markAddress writes a flag after the bracket that closes the address.
func (v *Variant) markAddress(flag string) {
	after := &v.closer
	if i := slices.IndexFunc(v.Operands, func(o OperandInfo) bool { return strings.HasPrefix(o.opener, "]") }); i >= 0 {
		after = &v.Operands[i].opener
	}
	*after = strings.Replace(*after, "]", "]"+flag, 1)
}

// obey settles what a rule says of modifiers and operands, and keeps what it says of versions and targets as a need.
func (v *Variant) obey(r rule) error {
	s := v.spec
	if !s.allHold(r.when, &v.choice) {
		return nil
	}
	var platforms need
	for _, a := range r.then {
		if s.allHold(a.tests, &v.choice) {
			if a.on == (platform{}) {
				return nil
			}
			platforms = append(platforms, a.on)
		}
	}
	switch {
	case len(platforms) > 0:
		v.needs = append(v.needs, platforms)
	case r.strict:
		v.disowned = s.explainRule(r, &v.choice)
	default:
		return errors.New(v.Mnemonic + ": " + s.explainRule(r, &v.choice))
	}
	return nil
}

// mnemonic spells the modifiers in the order of a form, and after them any that it lacks.
func (s *spec) mnemonic(f *form, mods *modifiers) string {
	words := append(make([]string, 0, maxSlots), s.root)
	rest := *mods
	for _, p := range f.parts {
		if p.slot == fixed {
			words = append(words, p.values)
		} else if value := rest[p.slot]; value != 0 {
			words = append(words, s.slots[p.slot].spell(value))
			rest[p.slot] = 0
		}
	}
	for i, slot := range s.slots {
		if rest[i] != 0 {
			words = append(words, slot.spell(rest[i]))
		}
	}
	return strings.Join(words, ".")
}

// punctuate visits the operands that are present, each with the punctuation before it, and returns what follows the last.
func (f *form) punctuate(present uint32, visit func(o *operandForm, opener string)) string {
	var group uint8
	closer, separator := "", " "
	for i := range f.operands {
		o := &f.operands[i]
		if present>>o.field&1 == 0 {
			continue
		}
		if o.piped {
			separator = "|"
		}
		opener := separator
		if o.group != group {
			group, opener, closer = o.group, closer+separator, ""
			switch o.opener {
			case '[':
				opener, closer = opener+"[", "]"
			case '(':
				opener, closer = opener+"(", ")"
			}
		}
		visit(o, opener)
		separator = ", "
	}
	return closer
}

func (s *spec) describe(o *operandForm, opener string, mods *modifiers) OperandInfo {
	info := OperandInfo{
		Name: s.fields[o.field], Role: o.role, Space: Space(o.space.in(mods)),
		Address: o.accepts&(acceptsAddress|acceptsTensorAddress) != 0,
		field:   o.field, inParens: o.opener == '(', accepts: o.accepts, opener: opener, form: o,
	}
	if o.length != nil {
		info.Len, info.bare = s.measure(o.length, mods)
	}
	var declared typeSet
	for _, ref := range o.types {
		t := Type(ref.value.in(mods))
		switch ref.as {
		case "wide":
			t = t.Wide()
		case "packed":
			t = t.packed()
		}
		if info.Type == 0 {
			info.Type = t
		}
		switch {
		case t.Kind() == OpaqueKind:
			info.opaque |= 1 << t
		case ref.as == "only":
			declared |= 1 << t
		case ref.as == "packed" && t.Kind() == BitsKind: // It is filled with integers.
			declared |= U32.row().takes
		case ref.wider && info.Len > 1: // No vector holds 128-bit registers.
			declared |= (t.row().takes | t.row().wider) &^ (1 << B128)
		case ref.wider:
			declared |= t.row().takes | t.row().wider
		default:
			declared |= t.row().takes
		}
	}
	if o.accepts&acceptsImm != 0 {
		info.accepts |= info.Type.row().literals
	}
	if o.accepts&acceptsExact != 0 && info.Type.Bits() < 64 {
		info.accepts &^= acceptsF64
	}
	if o.role == In && !s.noSums {
		info.accepts |= acceptsSum
	}
	switch {
	case o.accepts&acceptsAddress != 0:
		if !slices.ContainsFunc(o.types, func(ref typeRef) bool { return ref.as == "only" }) {
			declared |= spaceRows[info.Space].pointers
		}
		if spaceRows[info.Space].absolute && o.variables == 0 {
			info.accepts |= acceptsInt
		}
	case o.accepts&acceptsTensorAddress != 0 && declared == 0:
		declared |= U32.row().takes
	case o.accepts&acceptsArgument != 0:
		declared = ^typeSet(0)
		info.accepts |= acceptsInt | acceptsF32 | acceptsF64 | acceptsVariable
	}
	info.registers, info.variables = heldIn(declared), info.variableSpaces()
	info.plain = o.selectors == "" && o.limited != RegisterOperand && (!info.Address || info.Space.Base() != Param)
	return info
}

// variableSpaces returns the spaces whose variables the operand may name.
func (info *OperandInfo) variableSpaces() (spaces Resources) {
	switch {
	case info.accepts&(acceptsVariable|acceptsAddress) == 0:
		return 0
	case info.Space != 0 || !info.Address:
		spaces = info.Space.Resources()
	default:
		for space := range Space(len(spaceRows)) {
			if spaceRows[space].generic {
				spaces |= space.Resources()
			}
		}
	}
	if info.form.variables != 0 {
		spaces &= info.form.variables
	}
	return spaces
}

// spacesRuledOut returns the spaces that a rule keeps out of a slot. A generic address cannot name their variables either.
func (s *spec) spacesRuledOut(f *form, c choice, slot uint8) (spaces Resources) {
	breaks := func(r rule) bool {
		return s.allHold(r.when, &c) && !slices.ContainsFunc(r.then, func(a alternative) bool { return s.allHold(a.tests, &c) })
	}
	for _, space := range []Space{Const, Global, Local, Shared} {
		if c.mods[slot] = uint8(space); slices.ContainsFunc(s.rules, breaks) || slices.ContainsFunc(f.rules, breaks) {
			spaces |= space.Resources()
		}
	}
	return spaces
}

func (s *spec) measure(l *length, mods *modifiers) (n int, bare bool) {
	if l.factor == 0 {
		return AnyLength, false
	}
	n, bare = l.factor, l.bare
	for _, t := range l.terms {
		value := mods[t.slot]
		switch spelling := s.slots[t.slot].spell(value); {
		case value == 0:
			bare = true
		case t.measure == 'b':
			n *= Type(value).Bits()
		case t.measure == 0:
			n *= lastNumber(spelling)
		default:
			n *= numberAfter(spelling, t.measure)
		}
	}
	n = max(n/l.divisor+l.addend, 1)
	return n, bare && n == 1
}
