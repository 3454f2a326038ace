package spirvgen

import (
	"fmt"
	"strconv"
	"strings"
)

// This file writes the rows of the tables, each as one line of Go.

// literal writes a composite literal from keys and values in turn, less those whose value is "".
func literal(typ string, keysAndValues ...string) string {
	var elements []string
	for i := 0; i < len(keysAndValues); i += 2 {
		if value := keysAndValues[i+1]; value != "" {
			elements = append(elements, keysAndValues[i]+": "+value)
		}
	}
	return typ + "{" + strings.Join(elements, ", ") + "}"
}

func joined[T any](items []T, format func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = format(item)
	}
	return strings.Join(texts, ", ")
}

// slice writes a slice literal, or "" for an empty one.
func slice[T any](typ string, items []T, format func(T) string) string {
	if len(items) == 0 {
		return ""
	}
	return "[]" + typ + "{" + joined(items, format) + "}"
}

func nonZero[T comparable](value T, format string) string {
	var zero T
	if value == zero {
		return ""
	}
	return fmt.Sprintf(format, value)
}

func quoted(s string) string { return nonZero(s, "%+q") }

func (p *printer) flags(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return p.Core + strings.Join(names, " | "+p.Core)
}

func (p *printer) version(v Version) string {
	if v == noVersion {
		return p.Core + "VersionNone"
	}
	return nonZero(uint32(v), "%#x")
}

func (p *printer) needs(n Needs) string {
	capability := func(c *Capability) string { return p.qualifier(c.home) + "Capability" + capitalised(c.Name) }
	text := literal(p.Core+"Needs", "Capabilities", slice(p.Core+"Capability", n.Capabilities, capability),
		"Extensions", slice("string", n.Extensions, quoted),
		"Since", p.version(n.Since), "Until", p.version(n.Until), "Provisional", nonZero(n.Provisional, "%t"),
		"Waivers", slice("string", n.Waivers, quoted), "Unchecked", p.flags(n.Unchecked))
	if strings.HasSuffix(text, "Needs{}") {
		return ""
	}
	return text
}

func (p *printer) operands(operands []Operand) string {
	quantifiers := map[string]string{"?": p.Core + "AtMostOnce", "*": p.Core + "Repeated"}
	return slice(p.Core+"OperandInfo", operands, func(o Operand) string {
		kind := "&" + p.tableName(o.Kind)
		if p.Overlay != "" { // Grammar.Extend finds the kind by its name
			kind = "&" + literal(p.Core+"Kind", "Name", quoted(o.Kind.Name))
		}
		return literal("", "Kind", kind, "Name", quoted(o.Name), "Quantifier", quantifiers[o.Quantifier])
	})
}

// Row writes an instruction's row.
func (p *printer) Row(in *Instruction) string {
	size := func(s Size) string {
		return literal("", "Word", strconv.Itoa(s.Word), "Value", fmt.Sprint(s.Value), "Needs", p.needs(s.Needs))
	}
	return literal("", "Name", quoted(in.Name), "Aliases", slice("string", in.Aliases, quoted), "Opcode", fmt.Sprint(in.Number),
		"Class", quoted(in.Class), "Section", p.Core+"Section"+in.Section, "Traits", p.flags(in.Traits),
		"Operands", p.operands(in.Operands), "Needs", p.needs(in.Needs), "Sizes", slice(p.Core+"SizeInfo", in.Sizes, size))
}

func (p *printer) enumerantRow(kind *Kind, e *Entry) string {
	return literal("", "Name", quoted(e.Name), "Aliases", slice("string", e.Aliases, quoted), "Value", valueText(kind, e.Number),
		"Parameters", p.operands(e.Operands), "Needs", p.needs(e.Needs))
}

// SetHead writes the fields of a set's table that are not lists.
func (p *printer) SetHead(s *Set) string {
	return strings.TrimSuffix(literal("ExtSet", "Package", quoted(s.Package), "ImportName", quoted(s.ImportName), "Prefix", quoted(s.Prefix),
		"NonSemantic", nonZero(s.NonSemantic, "%t"), "Numbered", nonZero(s.Numbered, "%t"), "Needs", p.needs(s.Needs)), "}")
}
