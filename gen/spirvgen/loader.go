package spirvgen

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/gpuisa/gpuisa/gen/source"
)

// loader fills a Grammar from one file.
type loader struct {
	reader
	grammar    *Grammar
	supplement *supplement
	setSection string   // of every instruction, in an extended set
	needs      []*Needs // whose capabilities are still only names
}

func (m *Model) newLoader(file source.File, into *Grammar) *loader {
	return &loader{reader: reader{file: &file}, grammar: into, supplement: m.supplement}
}

func (l *loader) isOverlay() bool { return l.grammar.base != nil && !l.grammar.extended }

func (l *loader) load(root object) error {
	// Kinds refer to later ones, so all are declared before any is read.
	var bodies []object
	for _, value := range l.list(root, "operand_kinds") {
		body := l.object(value, "kind", "category", "enumerants", "bases", "doc")
		l.declareKind(body)
		bodies = append(bodies, body)
	}
	if l.grammar.base == nil {
		l.declareOmittedKinds(root.at)
	}
	for _, step := range []func(){
		func() { l.readKinds(bodies) },
		func() { l.readInstructions(l.list(root, "instructions")) },
		l.check,
		l.resolveCapabilities,
	} {
		if l.err == nil {
			step()
		}
	}
	return l.err
}

func (l *loader) declareKind(body object) {
	kind := &Kind{Name: l.name(l.required(body, "kind")), at: body.at, home: l.grammar}
	category := l.text(l.required(body, "category"))
	kind.Class = map[string]Class{"ValueEnum": classEnum, "BitEnum": classMask, "Composite": classPair, "Id": classID}[category]
	if class, ok := l.supplement.Encodings[kind.Name]; ok && l.grammar.base == nil && (category == "Id" || category == "Literal") {
		kind.Class = class
	}
	if kind.Class == "" {
		l.failf(body.at, "there is no telling how the operand kind %s of category %q is encoded; if it is like another, list it under encodings in %s",
			kind.Name, category, supplementFile)
	}
	switch other := l.grammar.kind(kind.Name); {
	case other == nil, other.home != l.grammar && l.grammar.extended:
	case other.home == l.grammar || other.Class != kind.Class || !kind.enumerated():
		l.failf(body.at, "the operand kind %s clashes with the one of that name at %v", kind.Name, other.at)
	default:
		kind.extends = other
	}
	l.grammar.Kinds = append(l.grammar.Kinds, kind)
}

// declareOmittedKinds is for sdk-1.3.261.1, which uses LiteralFloat without declaring it.
func (l *loader) declareOmittedKinds(at place) {
	for _, name := range slices.Sorted(maps.Keys(l.supplement.Encodings)) {
		if l.grammar.kind(name) == nil && isWord(name) {
			l.grammar.Kinds = append(l.grammar.Kinds, &Kind{Name: name, Class: l.supplement.Encodings[name], at: at, home: l.grammar})
		}
	}
}

var needsKeys = []string{"aliases", "capabilities", "capability", "extensions", "version", "lastVersion", "provisional", "doc"}

func (l *loader) readKinds(bodies []object) {
	keys := append([]string{"enumerant", "value", "parameters"}, needsKeys...)
	for i, kind := range l.grammar.Kinds {
		if kind.Class == classPair {
			l.readPair(kind, bodies[i])
		}
		if !kind.enumerated() {
			continue
		}
		for _, value := range l.list(bodies[i], "enumerants") {
			body, enumerant := l.object(value, keys...), &Entry{}
			l.readEntry(enumerant, body, "enumerant", "parameters")
			enumerant.Number = l.number(l.required(body, "value"), 32)
			l.supplement.relax(&enumerant.Needs, kind.Name+" "+enumerant.Name)
			kind.Enumerants = append(kind.Enumerants, enumerant)
		}
		kind.Enumerants = mergeRepeats(l, kind.Enumerants, func(e *Entry) *Entry { return e })
	}
}

func (l *loader) readPair(kind *Kind, body object) {
	for _, base := range l.list(body, "bases") {
		kind.Bases = append(kind.Bases, Operand{Kind: l.kindNamed(base)})
	}
	plain := func(o Operand) bool {
		return o.Kind != nil && (o.Kind.Class == classID || o.Kind.Class == classInteger)
	}
	if len(kind.Bases) != 2 || !plain(kind.Bases[0]) || !plain(kind.Bases[1]) {
		l.failf(kind.at, "there is no telling how the composite %s is encoded: its bases must be two ids or integers", kind.Name)
		return
	}
	number := slices.IndexFunc(l.grammar.Kinds, func(k *Kind) bool { return k.Class == classNumber })
	if slices.Contains(l.supplement.Cases, kind.Name) && number >= 0 {
		kind.Bases[0].Kind = l.grammar.Kinds[number]
	}
}

func (l *loader) kindNamed(value gjson.Result) *Kind {
	kind := l.grammar.kind(l.text(value))
	if kind == nil {
		l.failf(l.at(value), "the operand kind %q is not declared; add it to operand_kinds", value.Str)
	}
	return kind
}

func (l *loader) readEntry(entry *Entry, body object, nameKey, operandsKey string) {
	entry.at, entry.Name = body.at, l.name(l.required(body, nameKey))
	for _, alias := range l.list(body, "aliases") {
		entry.Aliases = append(entry.Aliases, l.name(alias))
	}
	for _, value := range l.list(body, operandsKey) {
		o := l.object(value, "kind", "name", "quantifier", "doc")
		operand := Operand{l.kindNamed(l.required(o, "kind")), plainName(l.text(o.members["name"])), l.text(o.members["quantifier"])}
		if q := operand.Quantifier; q != "" && q != "?" && q != "*" {
			l.failf(o.at, "the quantifier %q must be \"?\" or \"*\"", q)
		}
		entry.Operands = append(entry.Operands, operand)
	}
	l.readNeeds(&entry.Needs, body)
}

// plainName drops the quotes and the line breaks of AsciiDoc from an operand's name.
func plainName(name string) string {
	if strings.HasPrefix(name, "'") {
		name = strings.ReplaceAll(name, "'", "")
	}
	return strings.Join(strings.Fields(strings.ReplaceAll(name, "+\n", " ")), " ")
}

func (l *loader) readNeeds(needs *Needs, body object) {
	capabilities := l.list(body, "capabilities")
	if single, ok := body.members["capability"]; ok {
		capabilities = append(capabilities, single)
	}
	for _, value := range capabilities {
		needs.Capabilities = append(needs.Capabilities, &Capability{Name: l.name(value), at: l.at(value)})
	}
	for _, value := range l.list(body, "extensions") {
		needs.Extensions = append(needs.Extensions, l.name(value))
	}
	needs.Since, needs.Until = l.version(body.members["version"]), l.version(body.members["lastVersion"])
	if needs.Since == 0 && len(needs.Extensions) > 0 {
		needs.Since = noVersion
	} else if needs.Since == firstVersion {
		needs.Since = 0
	}
	needs.Provisional = body.members["provisional"].Bool()
	l.needs = append(l.needs, needs)
}

func (l *loader) readInstructions(values []gjson.Result) {
	keys := append([]string{"opname", "opcode", "class", "operands", "section", "trait"}, needsKeys...)
	var instructions []*Instruction
	for _, value := range values {
		body := l.object(value, keys...)
		in := &Instruction{Class: l.text(body.members["class"]), Section: l.setSection}
		l.readEntry(&in.Entry, body, "opname", "operands")
		if in.Number = l.number(l.required(body, "opcode"), 16); l.err != nil {
			return
		}
		if !l.grammar.extended {
			l.supply(in, body)
		}
		l.supplement.relax(&in.Needs, in.Name)
		vouchedFor := l.grammar.extended || len(in.Needs.Capabilities) > 0 && !slices.Contains(l.supplement.VersionChecked, in.Name)
		if vouchedFor && in.Needs.Since != 0 {
			in.Needs.Unchecked = append(in.Needs.Unchecked, "LacksVersion")
		}
		instructions = append(instructions, in)
	}
	l.grammar.Instructions = mergeRepeats(l, instructions, func(in *Instruction) *Entry { return &in.Entry })
}

// supply adds what the supplement knows about a core instruction, or what an overlay says in its place.
func (l *loader) supply(in *Instruction, body object) {
	stated := func(key string, known []string) string {
		name := l.text(body.members[key])
		if name != "" && !slices.Contains(known, name) {
			l.failf(l.at(body.members[key]), "unknown %s %q; it must be one of %s", key, name, strings.Join(known, ", "))
		}
		return name
	}
	in.Section = cmp.Or(stated("section", sectionNames), l.supplement.Sections.of(in), "Function")
	for _, operand := range in.Operands {
		if trait, ok := map[Class]string{classResultType: "HasType", classResult: "HasResult"}[operand.Kind.Class]; ok {
			in.Traits = append(in.Traits, trait)
		}
	}
	if trait := cmp.Or(stated("trait", traitNames), l.supplement.Traits.of(in)); trait != "" {
		in.Traits = append(in.Traits, trait)
	}
	for _, size := range l.supplement.Sizes {
		if size.Instruction != in.Name {
			continue
		}
		word := 1 + slices.IndexFunc(in.Operands, func(o Operand) bool { return o.Name == size.Operand })
		for _, value := range size.Values {
			if needs := (Needs{Capabilities: l.knownCapabilities(size.Capabilities)}); word > 0 && needs.Capabilities != nil {
				l.supplement.relax(&needs, fmt.Sprint(in.Name, " ", value))
				in.Sizes = append(in.Sizes, Size{word, value, needs})
			}
		}
	}
}

// mergeRepeats sorts entries by number. Grammars before 1.4.304 repeat a number
// where later ones list aliases: the first such entry takes in the others.
func mergeRepeats[T any](l *loader, all []T, entryOf func(T) *Entry) []T {
	slices.SortStableFunc(all, func(a, b T) int { return cmp.Compare(entryOf(a).Number, entryOf(b).Number) })
	var merged []T
	for _, item := range all {
		next := entryOf(item)
		if len(merged) == 0 || entryOf(merged[len(merged)-1]).Number != next.Number {
			merged = append(merged, item)
			continue
		}
		first := entryOf(merged[len(merged)-1])
		sameKind := func(a, b Operand) bool { return a.Kind == b.Kind && a.Quantifier == b.Quantifier }
		if l.isOverlay() || !slices.EqualFunc(first.Operands, next.Operands, sameKind) {
			l.failf(next.at, "%s has the number %d, as has %s at %v; give it another, or list it under that one's aliases",
				next.Name, next.Number, first.Name, first.at)
		}
		first.Aliases = append(first.Aliases, next.names()...)
		first.Needs.Capabilities = append(first.Needs.Capabilities, next.Needs.Capabilities...)
		first.Needs.Extensions = append(first.Needs.Extensions, next.Needs.Extensions...)
		first.Needs.Since = min(first.Needs.Since, next.Needs.Since)
	}
	return merged
}

// capability returns the capability with a name or alias, or nil.
func (l *loader) capability(name string) *Capability {
	for g := l.grammar; g != nil; g = g.base {
		kind := g.kind("Capability")
		if kind == nil {
			break
		}
		for _, e := range kind.Enumerants {
			if e.Name == name || slices.Contains(e.Aliases, name) {
				return &Capability{Name: e.Name, Number: e.Number, home: kind.home}
			}
		}
	}
	return nil
}

func (l *loader) knownCapabilities(names []string) []*Capability {
	var known []*Capability
	for _, name := range names {
		if capability := l.capability(name); capability != nil {
			known = append(known, capability)
		}
	}
	return known
}

func (l *loader) resolveCapabilities() {
	for _, needs := range l.needs {
		var resolved []*Capability
		for _, named := range needs.Capabilities {
			capability := l.capability(named.Name)
			if capability == nil {
				l.failf(named.at, "the capability %s is not declared; add it to the enumerants of Capability", named.Name)
				return
			}
			resolved = append(resolved, capability)
		}
		needs.Capabilities = distinct(resolved, func(c *Capability) uint32 { return c.Number })
		needs.Extensions = distinct(needs.Extensions, func(name string) string { return name })
	}
}

// distinct drops each item that has the key of an earlier one.
func distinct[T any, K comparable](items []T, key func(T) K) []T {
	seen := map[K]bool{}
	return slices.DeleteFunc(items, func(item T) bool {
		repeated := seen[key(item)]
		seen[key(item)] = true
		return repeated
	})
}
