package ptxgen

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// This file spells the rows of the generated table as Go expressions. Their types are in isa/ptx/spec.go.

// literal builds a composite literal that leaves out its zero fields.
type literal []string

func (l literal) with(name, expr string) literal {
	if expr == "" || expr == "0" || expr == "false" || expr == `""` || strings.HasSuffix(expr, "{}") {
		return l
	}
	return append(l, name+": "+expr)
}

func (l literal) flag(name string, set bool) literal { return l.with(name, strconv.FormatBool(set)) }
func (l literal) number(name string, n int) literal  { return l.with(name, strconv.Itoa(n)) }
func (l literal) text(name string, s string) literal { return l.with(name, strconv.Quote(s)) }
func (l literal) String() string                     { return "{" + strings.Join(l, ", ") + "}" }

func listExpr[T Test | Alternative | TypeRef | Span | Term](typeName string, items []T, expr func(T) string) string {
	var list literal
	for _, item := range items {
		list = append(list, expr(item))
	}
	return typeName + list.String()
}

func typeSetExpr(types []*Value) string {
	if len(types) == 0 {
		return "0"
	}
	bits := make([]string, len(types))
	for i, t := range types {
		bits[i] = "1<<" + t.GoName
	}
	return strings.Join(bits, " | ")
}

var acceptsConstants = map[string]string{
	"imm": "acceptsImm", "int": "acceptsInt", "f32": "acceptsF32", "f64": "acceptsF64", "float": "acceptsF32 | acceptsF64",
	"_": "acceptsBlank", "sreg": "acceptsSpecial", "addr": "acceptsAddress", "taddr": "acceptsTensorAddress",
	"var": "acceptsVariable", "func": "acceptsFunction", "label": "acceptsLabel", "branchtargets": "acceptsBranchTargets",
	"calltargets": "acceptsCallTargets", "prototype": "acceptsPrototype", "arg": "acceptsArgument",
	"!": "acceptsNot", "-": "acceptsNeg", "noselector": "acceptsNoSelector",
	"eventlabel": "acceptsEventLabel", "indexed": "acceptsIndexFirst", "exactimm": "acceptsImm | acceptsExact",
}

func acceptsExpr(kinds []string) string {
	if len(kinds) == 0 {
		return "0"
	}
	constants := make([]string, len(kinds))
	for i, kind := range kinds {
		constants[i] = acceptsConstants[kind]
	}
	return strings.Join(constants, " | ")
}

func partExpr(p Part) string {
	slot := "fixed"
	if p.Slot != nil {
		slot = strconv.Itoa(p.Slot.Index)
	}
	return fmt.Sprintf("{%s, %q, %t}", slot, strings.Join(p.Values, " "), p.Optional)
}

func refExpr(r Ref) string {
	switch {
	case r.Slot != nil:
		return fmt.Sprintf("valueRef{slot: %d}", r.Slot.Index+1)
	case r.Value != nil:
		return "valueRef{constant: uint8(" + r.Value.GoName + ")}"
	}
	return ""
}

func operandExpr(o *Operand) string {
	row := literal{"field: " + strconv.Itoa(o.Field.Index)}.
		with("role", map[string]string{"out": "Out", "inout": "InOut"}[o.Role]).
		flag("optional", o.Optional).flag("piped", o.Piped).number("group", o.Group)
	if o.Opener != "" {
		row = row.with("opener", "'"+o.Opener+"'")
	}
	if o.Default != nil {
		row = row.with("fallback", fmt.Sprintf("Operand{tag: uint32(IntOperand), value: %d}", *o.Default))
	}
	if o.Limited != "" {
		row = row.with("limited", map[string]string{"register": "RegisterOperand", "_": "BlankOperand"}[o.Limited]).with("need", needExpr(o.Needs))
	}
	return row.
		with("types", listExpr("[]typeRef", o.Types, func(t TypeRef) string {
			return literal{}.with("value", refExpr(t.Ref)).text("as", t.As).flag("wider", t.Wider).String()
		})).
		with("accepts", acceptsExpr(o.Kinds)).
		with("integers", spansExpr(o.Integers)).
		with("firstIntegers", spansExpr(o.FirstIntegers)).
		with("space", refExpr(o.Space)).
		with("variables", spaceSetExpr(o.Variables)).
		text("selectors", strings.Join(o.Selectors, " ")).
		with("length", lengthExpr(o.Length)).String()
}

func spansExpr(spans []Span) string {
	return listExpr("[]span", spans, func(s Span) string { return fmt.Sprintf("{%d, %d, %d}", s.First, s.Last, s.Step) })
}

func spaceSetExpr(spaces []*Value) string {
	if spaces != nil && len(spaces) == 0 {
		return "1<<0 /* no space */"
	}
	return typeSetExpr(spaces)
}

func lengthExpr(l *Length) string {
	if l == nil {
		return ""
	}
	return "&length" + literal{"factor: " + strconv.Itoa(l.Factor)}.number("divisor", l.Divisor).number("addend", l.Addend).
		with("terms", listExpr("[]term", l.Terms, func(t Term) string {
			if t.Measure == "" {
				return fmt.Sprintf("{%d, 0}", t.Slot.Index)
			}
			return fmt.Sprintf("{%d, '%c'}", t.Slot.Index, t.Measure[0])
		})).flag("bare", l.Bare).String()
}

func testsExpr(tests []Test) string {
	return listExpr("[]test", tests, func(t Test) string {
		var subject string
		if t.Slot != nil {
			subject = strconv.Itoa(t.Slot.Index)
		} else {
			subject = "maxSlots + " + strconv.Itoa(t.Field.Index)
		}
		return fmt.Sprintf("{%s, %q, %t}", subject, strings.Join(t.Values, " "), t.Negated)
	})
}

func platformExpr(p Platform) string {
	var row literal
	if p.Since != "" {
		row = row.with("since", p.Since.GoName())
	}
	if p.Before != "" {
		row = row.with("before", p.Before.GoName())
	}
	if p.Target != nil {
		row = row.with("target", p.Target.GoName())
	}
	return row.number("below", p.Below).text("with", p.With).text("without", p.Without).flag("narrow", p.Narrow).String()
}

func needExpr(r Rule) string {
	if len(r.Then) == 0 {
		return "nil"
	}
	return listExpr("need", r.Then, func(a Alternative) string { return platformExpr(a.Platform) })
}

func ruleExpr(r Rule) string {
	return literal{}.with("when", testsExpr(r.When)).
		with("then", listExpr("[]alternative", r.Then, func(a Alternative) string {
			return literal{}.with("tests", testsExpr(a.Tests)).with("on", "platform"+platformExpr(a.Platform)).String()
		})).flag("strict", r.Strict).String()
}

func effectExpr(e Effect) string {
	row := literal{"kind: effect" + camel(e.Kind)}
	if slices.Contains([]string{"reads", "writes"}, e.Kind) {
		row = row.with("resources", resources[e.Name]).with("space", refExpr(e.Space))
	} else {
		row = row.text("name", e.Name)
	}
	return row.with("when", testsExpr(e.When)).String()
}

// keyWordsExpr packs the modifiers of a struct x into the two words of a choiceKey, a byte each from the lowest up.
func keyWordsExpr(slots []*Slot) string {
	const perWord = maxSlots / 2
	var words [2][]string
	for i, s := range slots {
		term := "x." + s.Field
		if s.Enum == nil {
			term = "flag(" + term + ")"
		}
		if term = "uint64(" + term + ")"; i%perWord > 0 {
			term += "<<" + strconv.Itoa(8*(i%perWord))
		}
		words[i/perWord] = append(words[i/perWord], term)
	}
	return cmp.Or(strings.Join(words[0], "|"), "0") + ", " + cmp.Or(strings.Join(words[1], "|"), "0")
}
