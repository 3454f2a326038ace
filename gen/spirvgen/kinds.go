package spirvgen

import (
	"fmt"
	"strconv"
	"strings"
)

// goKind is an enum, a mask or a pair as a Go type with constants.
type goKind struct {
	*Kind
	Type       string
	Declared   bool // false where an overlay adds to a core kind
	Mask       bool
	Args       bool   // some enumerants have parameters
	Table      string // the expression for its table
	Pair       string // the type that it is an alias of
	Constants  []goEnumerant
	KnownBits  string
	WithParams string // the bits that have parameters
}

// goEnumerant is an enumerant as a constant.
type goEnumerant struct {
	*Entry
	Constant     string
	OldConstants []string
	Value        string
	Doc          string
	Params       []field // of a mask's struct, or of an enumerant's function
	Words        int     // the fewest words that its parameters take
	Exact        bool    // they take no more
}

// Signature returns the parameter list of the enumerant's function.
func (e goEnumerant) Signature() string {
	return joined(e.Params, func(f field) string { return f.Name + " " + f.Type })
}

// OnlyWords returns the words of the parameters as a list, or "" unless each is one word.
func (e goEnumerant) OnlyWords() string {
	for _, f := range e.Params {
		if !f.word {
			return ""
		}
	}
	return joined(e.Params, func(f field) string { return convert("uint32", f.Type, f.Name) })
}

// Given returns the condition that a mask's struct holds a parameter of the enumerant.
func (e goEnumerant) Given() string {
	var conditions []string
	for _, f := range e.Params {
		conditions = append(conditions, "a."+f.Name+" != 0")
	}
	return strings.Join(conditions, " || ")
}

func (p *printer) kindOf(kind *Kind) goKind {
	g := goKind{
		Kind: kind, Type: p.typeOf(kind), Declared: kind.extends == nil,
		Mask: kind.Class == classMask, Args: kind.hasParameters(), Table: p.tableName(kind),
	}
	if kind.Class == classPair {
		g.Pair = fmt.Sprintf("%sPair[%s, %s]", p.Core, p.codecOf(kind.Bases[0].Kind).typ, p.codecOf(kind.Bases[1].Kind).typ)
	}
	if p.Set != nil {
		g.Table = fmt.Sprintf("%sCore().SetKind(%q, %q)", p.Core, p.Set.Package, kind.Name)
	}
	var known, withParams uint32
	maskFields := reservedScope("Mask", "Present", "Extra", "Bits", "To", "From")
	for _, entry := range kind.Enumerants {
		e := goEnumerant{Entry: entry, Constant: constantName(kind, entry.Name), Value: valueText(kind, entry.Number), Exact: true}
		for _, alias := range entry.Aliases {
			e.OldConstants = append(e.OldConstants, constantName(kind, alias))
		}
		e.Doc = strings.Join(entry.Needs.facts(kind.Name == "Capability"), "; ")
		if known |= entry.Number; g.Mask && g.Declared {
			p.addMaskFields(&e, maskFields)
		} else {
			p.addFunctionParams(&e)
		}
		if len(e.Params) > 0 {
			withParams |= entry.Number
		}
		g.Constants = append(g.Constants, e)
	}
	g.KnownBits, g.WithParams = valueText(kind, known), valueText(kind, withParams)
	return g
}

func valueText(kind *Kind, value uint32) string {
	if kind.Class == classMask {
		return fmt.Sprintf("%#x", value)
	}
	return strconv.FormatUint(uint64(value), 10)
}

func (p *printer) addMaskFields(e *goEnumerant, names scope) {
	for i, parameter := range e.Operands {
		name := exported(e.Name)
		if len(e.Operands) > 1 {
			name += strconv.Itoa(i + 1)
		}
		e.Params = append(e.Params, p.fieldOf(parameter, "a.", names.claim(name), false))
	}
}

func (p *printer) addFunctionParams(e *goEnumerant) {
	names := reservedScope("e", "v", "spirv", "uint32", "len")
	for _, parameter := range e.Operands {
		e.Params = append(e.Params, p.fieldOf(parameter, "", names.claim(unexported(fieldName(parameter))), isOrdered(e.Operands)))
		if parameter.Quantifier == "" {
			e.Words++
		}
		e.Exact = e.Exact && parameter.Quantifier == "" && parameter.Kind.Class != classString
	}
}

// facts says what is needed, one fact an entry. A capability's list is of those that it implies.
func (n Needs) facts(ofCapability bool) []string {
	var facts, names []string
	for _, capability := range n.Capabilities {
		names = append(names, capability.Name)
	}
	if len(names) > 0 && ofCapability {
		facts = append(facts, "implies "+strings.Join(names, " and "))
	} else if len(names) > 0 {
		facts = append(facts, "needs capability "+strings.Join(names, " or "))
	}
	ways := n.Extensions
	if n.Since != 0 && n.Since != noVersion {
		ways = append([]string{"SPIR-V " + n.Since.String()}, ways...)
	}
	if n.Since != 0 && len(ways) > 0 {
		facts = append(facts, "needs "+strings.Join(ways, " or "))
	} else if n.Since != 0 {
		facts = append(facts, "is in no core version")
	}
	if n.Until != 0 && n.Until != noVersion {
		facts = append(facts, "is gone after SPIR-V "+n.Until.String())
	}
	if n.Provisional {
		facts = append(facts, "is provisional")
	}
	return facts
}
