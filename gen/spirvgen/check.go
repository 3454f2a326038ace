package spirvgen

import (
	"slices"
	"strconv"
	"strings"
)

// check refuses what could not be encoded, or told apart when decoding.
func (l *loader) check() {
	g := l.grammar
	var inherited []*Entry
	if l.isOverlay() {
		inherited = entriesOf(g.base.Instructions)
	}
	l.checkUnique("opcode", inherited, entriesOf(g.Instructions))
	for _, in := range g.Instructions {
		l.checkInstruction(in)
	}
	for _, kind := range g.Kinds {
		inherited = nil
		if kind.extends != nil {
			inherited = kind.extends.Enumerants
		}
		l.checkUnique(kind.Name+" value", inherited, kind.Enumerants)
		for _, enumerant := range kind.Enumerants {
			l.checkEnumerant(kind, enumerant)
		}
	}
}

func entriesOf(instructions []*Instruction) []*Entry {
	entries := make([]*Entry, len(instructions))
	for i, in := range instructions {
		entries[i] = &in.Entry
	}
	return entries
}

func (l *loader) checkUnique(numberName string, inherited, own []*Entry) {
	owners := map[string]*Entry{}
	for _, entry := range slices.Concat(inherited, own) {
		keys := []string{numberName + " " + strconv.FormatUint(uint64(entry.Number), 10)}
		for _, name := range entry.names() {
			keys = append(keys, "name "+name)
		}
		for _, key := range keys {
			if owner := owners[key]; owner != nil {
				l.failf(entry.at, "%s clashes with %s at %v: both have the %s", entry.Name, owner.Name, owner.at, key)
			}
			owners[key] = entry
		}
	}
}

func (l *loader) checkInstruction(in *Instruction) {
	for _, name := range in.names() {
		if !l.grammar.extended && (!strings.HasPrefix(name, "Op") || name == "Op") {
			l.failf(in.at, "the instruction's name %s must be Op and then more", name)
		}
	}
	l.checkOrder(&in.Entry)
	resultAt := 0
	for i, operand := range in.Operands {
		class, once := operand.Kind.Class, operand.Quantifier == ""
		last, problem := i == len(in.Operands)-1, ""
		contextual := class == classNumber || class == classOpcode || class == classExtInstruction || operand.Kind.isCase()
		switch {
		case l.grammar.extended && (class == classResultType || class == classResult || contextual):
			problem = "cannot be in an extended instruction"
		case class == classResultType && (i != 0 || !once || last || in.Operands[1].Kind.Class != classResult):
			problem = "must come first, once, and before the result"
		case class == classResultType:
			resultAt = 1
		case class == classResult && (i != resultAt || !once):
			problem = "must come once, first or right after the result's type"
		case class == classNumber && (!last || !once || resultAt == 0), class == classOpcode && (!last || !once):
			problem = "must come last and once, in an instruction with a typed result"
		case class == classExtInstruction && (!once || i == 0 || in.Operands[i-1].Kind.Class != classID):
			problem = "must come once, right after the id of its set"
		case operand.Kind.isCase() && (operand.Quantifier != "*" || i == 0 || in.Operands[0].Kind.Class != classID):
			problem = "must repeat, in an instruction that starts with its selector"
		}
		if problem != "" {
			l.failf(in.at, "%s: the operand %s %s", in.Name, operand.Kind.Name, problem)
		}
	}
}

// checkOrder refuses operands that position alone cannot tell apart.
func (l *loader) checkOrder(entry *Entry) {
	for i := 1; i < len(entry.Operands); i++ {
		before, operand := entry.Operands[i-1], entry.Operands[i]
		if before.Quantifier == "*" || before.Quantifier == "?" && operand.Quantifier == "" {
			l.failf(entry.at, "%s: %q cannot follow %q; optional operands come last, and a repeated one last of all", entry.Name, operand, before)
		}
	}
}

func (l *loader) checkEnumerant(kind *Kind, enumerant *Entry) {
	if len(enumerant.Operands) == 0 {
		return
	}
	l.checkOrder(enumerant)
	switch n := enumerant.Number; {
	case !kind.hasParameters():
		l.failf(enumerant.at, "%s cannot have parameters: no %s at %v has any, so instructions have no field for them", enumerant.Name, kind.Name, kind.extends.at)
	case kind.Class == classMask && (n == 0 || n&(n-1) != 0):
		l.failf(enumerant.at, "%s has parameters, so its value must be a single bit", enumerant.Name)
	}
	for _, parameter := range enumerant.Operands {
		k := parameter.Kind
		word := k.Class == classID || k.Class == classInteger || k.enumerated() && !k.hasParameters()
		if kind.Class == classMask && (!word || parameter.Quantifier != "") || !word && k.Class != classFloat && k.Class != classString {
			l.failf(enumerant.at, "there is no telling how the parameter %q of %s is encoded; it must be an id, an integer or a plain enum or, outside masks, a float or a string",
				parameter, enumerant.Name)
		}
	}
}
