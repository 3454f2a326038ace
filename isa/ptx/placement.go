package ptx

import "slices"

// This file holds what ptxas asks of operands, whatever the instruction, beyond the kind of each.

// problem is why an operand of the right kind still cannot stand where it does.
type problem uint8

const (
	allSinks problem = iota + 1
	bareSink
	mixedSizes
	mixedKinds
	writtenTwice
	notAName
	notUnified
	inputWritten
	notAKernelParam
	notAFuncParam
	guardedArgument
	lacksDirective
)

var problemTexts = [...]string{
	allSinks:        "names no register; give at least one in place of _",
	bareSink:        "can have _ only inside a vector; give a register",
	mixedSizes:      "mixes elements of different sizes; give all of one size",
	mixedKinds:      "has integers beside floating-point values, or two floating-point types; use one kind, or bit registers",
	writtenTwice:    "holds a register that the instruction writes twice; give a different one for each result",
	notAName:        "must be a name with no offset inside these brackets; compute it into a register first",
	notUnified:      "is a variable without the attribute .unified; leave .unified out",
	inputWritten:    "is a parameter of this function, which is read-only; store to a result or an argument of a call",
	notAKernelParam: "is not a parameter of a kernel; use .param or .param::func",
	notAFuncParam:   "must be a result, an argument of a call or a parameter of a device function",
	guardedArgument: "is an argument of a call, so the instruction cannot have a guard; guard only the call",
	lacksDirective:  "is a special register that only a kernel with its directive, such as .minperctamemory, can read; give the kernel that first",
}

func (s *Stream) misplaced(v *Variant, operands []Operand, i int, guarded bool) problem {
	switch o, info := operands[i], &v.Operands[i]; {
	case info.inParens:
	case o.Kind() == VectorOperand && info.accepts&acceptsIndexFirst != 0:
		return mixture(s.function.elements(o)[1:])
	case o.Kind() == VectorOperand && v.spec.distinct && info.Role != In && s.writesTwice(v, operands, i, s.function.elements(o)):
		return writtenTwice
	case o.Kind() == SpecialOperand && s.lacksDirectiveFor(o):
		return lacksDirective
	case o.Kind() == VectorOperand:
		return mixture(s.function.elements(o))
	case o.Kind() == BlankOperand && info.Len != 0:
		return bareSink
	case o.Kind() == BlankOperand && info.form.piped && operands[i-1].Kind() == BlankOperand:
		return allSinks
	case info.inTuple && (o.value != 0 || o.Kind() != RegisterOperand && o.Kind() != SymbolOperand):
		return notAName
	case info.Address && info.Space.Base() == Param:
		return s.misusedParam(v, info.Space, o, guarded)
	case info.Address && v.trailing && o.Kind() == SymbolOperand && s.symbol(o).Unified == nil:
		return notUnified
	}
	return 0
}

// lacksDirectiveFor reports whether a special register needs a directive that the kernel does not have.
func (s *Stream) lacksDirectiveFor(special Operand) bool {
	directive := specialRows[special.index].directive
	return directive != "" && s.function.Kernel && !s.function.hasAttribute(directive)
}

// writesTwice reports whether a register of a vector of results is in it again, or is another result.
func (s *Stream) writesTwice(v *Variant, operands []Operand, own int, results []Operand) bool {
	highest := uint32(0)
	for n, result := range results {
		if result.index <= highest && slices.Contains(results[:n], result) {
			return true
		}
		highest = max(highest, result.index)
	}
	for i, o := range operands {
		if i == own || v.Operands[i].Role == In {
			continue
		}
		others := operands[i : i+1]
		if o.Kind() == VectorOperand {
			others = s.function.elements(o)
		}
		if slices.ContainsFunc(others, func(other Operand) bool { return slices.Contains(results, other) }) {
			return true
		}
	}
	return false
}

// mixture follows ptxas, which compares each element's kind only with that of the one before.
func mixture(elements []Operand) problem {
	var previous Operand
	size := 0
	for _, e := range elements {
		if e.Kind() == BlankOperand || e.tag == previous.tag {
			continue
		}
		if e.Kind() == RegisterOperand || e.Kind() == SpecialOperand {
			bits := e.Type().Register().Bits()
			if size != 0 && bits != size {
				return mixedSizes
			}
			size = bits
		}
		if a, b := previous.arithmetic(), e.arithmetic(); a != 0 && b != 0 && a != b {
			return mixedKinds
		}
		previous = e
	}
	if !previous.IsSet() {
		return allSinks
	}
	return 0
}

// arithmetic returns one type for all integers, one for all plain floating-point values, a packed type itself, and 0 for bits.
func (o Operand) arithmetic() Type {
	switch declared := o.Type().Register(); {
	case o.Kind() == IntOperand || declared.Kind() == UnsignedKind || declared.Kind() == SignedKind:
		return U32
	case declared.Kind() != FloatKind:
		return 0
	case declared.Lanes() > 1:
		return declared
	}
	return F32
}

func (s *Stream) misusedParam(v *Variant, space Space, address Operand, guarded bool) problem {
	f, stores := s.function, v.Effects.Writes != 0
	if space == Param && !stores && !guarded {
		return 0
	}
	named := address.Kind() != RegisterOperand
	isInput := named && f.isInput(address.Symbol())
	switch ofKernel := f.Kernel && (isInput || !named); {
	case isInput && stores:
		return inputWritten
	case space == ParamEntry && named && !ofKernel:
		return notAKernelParam
	case ofKernel && (stores || space == ParamFunc):
		return notAFuncParam
	case guarded && named && !isInput && !slices.Contains(f.Results, address.Symbol()):
		return guardedArgument
	}
	return 0
}
