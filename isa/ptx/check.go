package ptx

import (
	"path"
	"slices"
	"strings"
)

// This file decides whether operands and a module suit a variant. It runs for every
// instruction, so it only notes a failure; misfit.go writes the message afterwards.

// admit checks an instruction and, if it passes, notes what it asks of the module and function.
// Strict checking is for code that we write: it refuses what is only tolerated.
// A failure is kept in nearest, unless that holds a nearer miss.
func (s *Stream) admit(v *Variant, operands []Operand, guarded, strict bool, nearest *misfit) bool {
	m := s.function.module
	versions, unmet := m.versions, need(nil)
	for i := s.skipPlain(v, operands, 0); i < len(operands); i = s.skipPlain(v, operands, i+1) {
		o, info := operands[i], &v.Operands[i]
		elements := operands[i : i+1]
		if o.Kind() == VectorOperand {
			if info.Len != int(o.value) && info.Len != AnyLength || info.Len == 0 || o.tag&marks != 0 {
				return nearest.refuse(misfit{variant: v, fault: wrongLength, operand: i, got: o})
			}
			elements = s.function.elements(o)
		} else if info.Len != 0 && !info.bare {
			return nearest.refuse(misfit{variant: v, fault: wrongLength, operand: i, got: o})
		}
		for n, e := range elements {
			if n > 0 && e.tag == elements[n-1].tag && e.IsRegister() && s.isPlainRegister(e) && info.accepts&acceptsIndexFirst == 0 {
				continue
			}
			if !s.fits(info.element(n), e, strict) {
				return nearest.refuse(misfit{variant: v, fault: wrongOperand, operand: i, element: n, got: e})
			}
			if versions, unmet = m.narrow(versions, info.needFor(e)); unmet != nil {
				return nearest.refuse(misfit{variant: v, fault: unmetNeed, operand: i, got: e, need: unmet})
			}
		}
		if problem := s.misplaced(v, operands, i, guarded); problem != 0 {
			return nearest.refuse(misfit{variant: v, fault: wrongPlace, operand: i, got: o, problem: problem})
		}
	}
	if strict && v.disowned != "" {
		return nearest.refuse(misfit{variant: v, fault: onlyTolerated})
	}
	if len(v.needs) > 0 {
		if versions, unmet = m.narrow(versions, v.needs...); unmet != nil {
			return nearest.refuse(misfit{variant: v, fault: unmetNeed, need: unmet})
		}
	}
	for _, slot := range v.spec.uniform {
		if !s.function.keepUniform(v, slot) {
			return nearest.refuse(misfit{variant: v, fault: notUniform, operand: int(slot)})
		}
	}
	m.versions = versions
	return true
}

// admitPlain is arrange and a strict admit in one pass, for an instruction of plain registers, numbers and labels.
// If it returns false, only admit can tell.
func (s *Stream) admitPlain(v *Variant, operands, fields []Operand) bool {
	f, digests := s.function, v.digests
	operands = operands[:len(digests)]
	for i := range digests {
		d := &digests[i]
		o := &fields[d.field]
		tag, index, value := o.tag, o.index, o.value
		switch {
		case tag&^(0xff<<typeShift) == f.registerTag:
			if !d.plain.has(Type(tag>>typeShift)) || int(index) >= len(f.Registers) || value != 0 && !d.address {
				return false
			}
		case tag == uint32(IntOperand):
			if value < -int64(d.integersBelow/2) || value >= int64(d.integersBelow) {
				return false
			}
		case tag == f32Tag:
			if !d.f32 {
				return false
			}
		default:
			if !d.label || value != 0 || tag&marks != 0 {
				return false
			}
			if symbol := s.symbol(*o); symbol == nil || symbol.Kind != LabelSymbol {
				return false
			}
		}
		operands[i] = Operand{tag, index, value}
	}
	if v.disowned != "" || len(v.spec.uniform) > 0 {
		return false
	}
	if len(v.needs) > 0 {
		versions, unmet := f.module.narrow(f.module.versions, v.needs...)
		if unmet != nil {
			return false
		}
		f.module.versions = versions
	}
	return true
}

// skipPlain returns the first operand from the ith on that needs a closer look than most do.
func (s *Stream) skipPlain(v *Variant, operands []Operand, i int) int {
	digests := v.digests[:len(operands)]
	for ; i < len(operands); i++ {
		if o, d := operands[i], &digests[i]; !s.isPlainRegister(o) || !d.plain.has(o.Type()) || o.value != 0 && !d.address {
			break
		}
	}
	return i
}

// arrayIndex is what the first coordinate of a texture array may be.
var arrayIndex = OperandInfo{Type: U32, Len: 1, registers: 1<<U32 | 1<<S32 | 1<<B32, accepts: acceptsInt, form: &operandForm{}}

// element returns what the nth element of a vector may be.
func (info *OperandInfo) element(n int) *OperandInfo {
	if n == 0 && info.accepts&acceptsIndexFirst != 0 {
		return &arrayIndex
	}
	if n == 0 && info.form.firstIntegers != nil {
		return info.withIntegers(info.form.firstIntegers)
	}
	return info
}

func (info *OperandInfo) withIntegers(integers []span) *OperandInfo {
	other, form := *info, *info.form
	other.form, form.integers = &form, integers
	return &other
}

// needFor returns what an operand that fits asks of the module.
func (info *OperandInfo) needFor(o Operand) need {
	switch o.Kind() {
	case SpecialOperand:
		return specialRows[o.index].need
	case info.form.limited:
		return info.form.need
	}
	return nil
}

// isPlainRegister reports whether o is a register of this function with no marks.
func (s *Stream) isPlainRegister(o Operand) bool {
	f := s.function
	return o.tag&^(0xff<<typeShift) == f.registerTag && int(o.index) < len(f.Registers)
}

// symbol returns the symbol that o names, if this function can see it.
func (s *Stream) symbol(o Operand) *Symbol {
	f := s.function
	if o.Kind() != SymbolOperand || o.tag&ownerBits != f.module.owner || int(o.index) >= len(f.module.symbols) {
		return nil
	}
	if symbol := &f.module.symbols[o.index]; symbol.owner == nil || symbol.owner == f {
		return symbol
	}
	return nil
}

func (s *Stream) fits(info *OperandInfo, o Operand, strict bool) bool {
	if !info.marksFit(o) {
		return false
	}
	o = Operand{o.tag &^ marks, o.index, o.Value()}
	switch o.Kind() {
	case RegisterOperand:
		// Real files add a constant to a source, as in st [a], b+1.
		offsetFits := o.value == 0 || info.Address || !strict && info.takesSum(o.Type())
		return s.isPlainRegister(o) && offsetFits && (info.registers.has(o.Type()) || s.isShortPointer(info, o.Type()))
	case IntOperand:
		return info.integerFits(o.value, strict)
	case F32Operand:
		return info.accepts&acceptsF32 != 0
	case F64Operand:
		return info.accepts&acceptsF64 != 0
	case BlankOperand:
		return info.accepts&acceptsBlank != 0 && o.value == 0
	case SpecialOperand:
		row := &specialRows[o.index]
		readable := info.registers.has(row.typ) || info.registers&row.also != 0
		return info.accepts&acceptsSpecial != 0 && readable && o.value == 0
	case IndexedOperand:
		symbol := s.symbol(Operand{tag: uint32(SymbolOperand) | o.tag&ownerBits, index: o.index})
		return !strict && symbol != nil && info.accepts&acceptsArgument == 0 && info.symbolFits(symbol, 0)
	case SymbolOperand:
		symbol := s.symbol(o)
		return symbol != nil && info.symbolFits(symbol, o.value)
	}
	return false
}

func (info *OperandInfo) takesSum(t Type) bool {
	return info.accepts&acceptsSum != 0 && (info.Len == 0 || info.bare) && t.Kind() != FloatKind && t.Kind() != PredKind
}

// isShortPointer reports whether a type holds an address in a module whose addresses have 32 bits, as they do by default.
func (s *Stream) isShortPointer(info *OperandInfo, t Type) bool {
	return s.function.module.AddressSize != 64 && info.accepts&acceptsAddress != 0 && U32.row().takes.has(t.Register())
}

func (info *OperandInfo) marksFit(o Operand) bool {
	if o.tag&marks == 0 && info.form.selectors == "" {
		return true
	}
	for _, pair := range [...]struct {
		mark    uint32
		allowed accepts
	}{{markNot, acceptsNot}, {markNeg, acceptsNeg}, {markMisused, 0}} {
		if o.tag&pair.mark != 0 && info.accepts&pair.allowed == 0 {
			return false
		}
	}
	if o.tag&markSelected == 0 {
		return info.form.selectors == "" || info.accepts&acceptsNoSelector != 0
	}
	selector := o.Selector()
	for pattern := range strings.FieldsSeq(info.form.selectors) {
		if matched, _ := path.Match(pattern, selector); matched {
			return o.Kind() == RegisterOperand
		}
	}
	return false
}

func (info *OperandInfo) integerFits(n int64, strict bool) bool {
	if info.accepts&acceptsInt == 0 {
		return slices.ContainsFunc(info.form.integers, func(s span) bool { return s.has(n) })
	}
	// ptxas drops the high bits of a literal in silence, which is never what an author meant.
	bits := info.Type.Bits()
	return !strict || bits < 8 || bits >= 64 || -1<<(bits-1) <= n && n < 1<<bits
}

func (info *OperandInfo) symbolFits(symbol *Symbol, offset int64) bool {
	if symbol.Kind != VariableSymbol {
		return offset == 0 && info.accepts&[...]accepts{
			FunctionSymbol: acceptsFunction, LabelSymbol: acceptsLabel, BranchTargetsSymbol: acceptsBranchTargets,
			CallTargetsSymbol: acceptsCallTargets, PrototypeSymbol: acceptsPrototype, EventLabelSymbol: acceptsEventLabel,
		}[symbol.Kind] != 0
	}
	if info.opaque.has(symbol.Type) || symbol.Space == TexSpace && info.opaque.has(TexRef) {
		return offset == 0
	}
	return info.variables&symbol.Space.Resources() != 0 && (symbol.Type.Kind() != OpaqueKind || symbol.Space == Param)
}

// uniformValue is the value that a function has settled on for a slot such as cta_group.
type uniformValue struct{ slot, value string }

func (f *Function) keepUniform(v *Variant, slot uint8) bool {
	name := v.spec.slots[slot].name
	value := v.Modifier(name)
	settled := f.settled(name)
	if settled == "" && value != "" {
		f.uniform = append(f.uniform, uniformValue{name, value})
	}
	return settled == "" || value == "" || settled == value
}

func (f *Function) settled(slot string) string {
	for _, u := range f.uniform {
		if u.slot == slot {
			return u.value
		}
	}
	return ""
}
