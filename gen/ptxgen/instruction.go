package ptxgen

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// sharedKeys may stand on an instruction or on one of its forms.
var sharedKeys = []string{".slot", "operands", "needs", "rules", "strict", "effects"}

// valueList is one .slot key: for each combination, the values of each of its slots.
type valueList struct {
	at           *yaml.Node
	slots        []string
	combinations [][][]string
}

// draft is an instruction while it loads.
type draft struct {
	*Instruction
	keys  mapping
	lists []*valueList
	forms []formDraft
}

type formDraft struct {
	keys  mapping
	lists []*valueList // its own, then the instruction's
	lines []syntaxLine
}

var (
	headingPattern = pattern(`^[a-z][\w.:]*$`)
	classPattern   = pattern(`^[a-z][a-z0-9_-]*$`)
)

func (l *loader) loadInstructions(n *yaml.Node) {
	for _, e := range l.mapping(n).entries {
		if in := l.loadInstruction(e); l.err == nil {
			l.model.Instructions = append(l.model.Instructions, in)
		}
	}
	l.checkOperandsUsed()
}

func (l *loader) loadInstruction(e entry) *Instruction {
	keys := l.record(e.value, slices.Concat([]string{"class", "doc", "go", "aliases", "leading", "ordered", "implied", "sums", "distinct", "uniform", "forms"}, sharedKeys)...)
	d := &draft{keys: keys, lists: l.valueLists(keys), Instruction: &Instruction{
		Name: e.name, Line: e.key.Line, GoName: cmp.Or(l.text(keys.get("go")), camel(e.name)),
		Class: l.text(l.required(keys, "class")), Doc: l.text(l.required(keys, "doc")),
	}}
	if !headingPattern().MatchString(d.Name) || !classPattern().MatchString(d.Class) {
		l.failf(e.key, "an instruction is named like cp.async, and its class with small letters, digits and -")
	}
	l.claim(e.key, d.GoName, "the instruction "+d.Name)
	l.claim(e.key, "Opcode"+d.GoName, "the opcode of "+d.Name)
	for _, name := range l.words(keys.get("aliases")) {
		if !headingPattern().MatchString(name) {
			l.failf(keys.get("aliases"), "%q cannot be a heading; write it like cp.async", name)
		}
		d.Aliases = append(d.Aliases, Alias{name, camel(name)})
		l.claim(e.key, camel(name), "the alias "+name)
		l.claim(e.key, "Opcode"+camel(name), "the opcode of the alias "+name)
	}
	l.readForms(d)
	if l.err != nil {
		return nil
	}

	// Rules and operands may name any slot or operand of the instruction, so all lines are resolved first.
	var parts [][]Part
	for _, form := range d.forms {
		for _, line := range form.lines {
			parts = append(parts, l.resolveWords(d, form, line))
			for _, operand := range line.operands {
				l.addField(d, line.at, operand.name)
			}
		}
	}
	for _, form := range d.forms {
		for _, line := range form.lines {
			if l.err == nil {
				l.addForms(d, form, line, parts[0])
				parts = parts[1:]
			}
		}
	}
	d.Rules, d.Effects = l.rules(d.Instruction, keys), l.effects(d.Instruction, keys.get("effects"))
	for _, name := range l.words(keys.get("uniform")) {
		d.Uniform = append(d.Uniform, l.slotOf(d.Instruction, keys.get("uniform"), name))
	}
	d.Leading, d.Ordered = l.ownWords(d, keys.get("leading")), l.ownWords(d, keys.get("ordered"))
	if keys.get("leading") == nil {
		d.Leading = strings.Split(d.Name, ".")[1:]
	}
	d.Implied = l.ownWords(d, keys.get("implied"))
	for _, word := range d.Implied {
		if !d.alwaysHas(word) || d.slot(word) != nil || slices.Contains(d.Leading, word) || slices.Contains(d.Ordered, word) {
			l.failf(keys.get("implied"), ".%s cannot be implied; that takes a fixed word that may stand anywhere", word)
		}
	}
	d.Distinct = l.boolean(keys.get("distinct"))
	d.NoSums = l.choice(keys.get("sums"), "true", "false") == "false"
	for _, field := range d.Fields {
		field.Scalar = field.Scalar || !field.Vector // as one is that is only ever [1]?
	}
	l.checkUsed(d)
	l.checkFieldNames(d, e.key)
	return d.Instruction
}

// ownWords reads a list of the instruction's modifiers.
func (l *loader) ownWords(d *draft, n *yaml.Node) []string {
	words := slices.DeleteFunc(l.words(n), func(word string) bool { return word == Absent })
	for _, word := range words {
		has := func(p Part) bool { return slices.Contains(p.Values, word) }
		if !slices.ContainsFunc(d.Forms, func(f *Form) bool { return slices.ContainsFunc(f.Parts, has) }) {
			l.failf(n, "no syntax line of %s has .%s", d.Name, word)
		}
	}
	return words
}

func (l *loader) readForms(d *draft) {
	for _, n := range l.list(l.required(d.keys, "forms")) {
		form := formDraft{keys: l.record(n, slices.Concat([]string{"syntax", "tolerated"}, sharedKeys)...)}
		form.lists = slices.Concat(l.valueLists(form.keys), d.lists)
		for _, text := range l.list(l.required(form.keys, "syntax")) {
			line := l.parseSyntax(text)
			if d.Root = cmp.Or(d.Root, line.root); line.root != d.Root {
				l.failf(text, "this line starts with %s, but the first of %s starts with %s", line.root, d.Name, d.Root)
			}
			form.lines = append(form.lines, line)
		}
		d.forms = append(d.forms, form)
	}
	if d.Root == "" {
		l.failf(d.keys.at, "%s has no syntax line", d.Name)
	}
}

func (l *loader) valueLists(keys mapping) (lists []*valueList) {
	for _, e := range keys.entries {
		names, isList := strings.CutPrefix(e.name, ".")
		if !isList {
			continue
		}
		list := &valueList{at: e.key, slots: strings.Split(names, ".")}
		if len(list.slots) == 1 {
			list.combinations = [][][]string{{l.words(e.value)}}
		} else {
			for combination := range strings.FieldsSeq(l.expanded(e.value, true)) {
				list.combinations = append(list.combinations, l.combination(e.value, combination, len(list.slots)))
			}
		}
		if len(list.combinations) == 0 || len(list.combinations[0][0]) == 0 {
			l.failf(e.key, "%s lists no values", e.name)
		}
		lists = append(lists, list)
	}
	return lists
}

// combination reads "f16|f32.f16". The dots of a range do not separate slots.
func (l *loader) combination(at *yaml.Node, text string, slots int) [][]string {
	values := make([][]string, slots)
	pieces := strings.Split(strings.ReplaceAll(text, "..", "\x00"), ".")
	if len(pieces) != slots {
		l.failf(at, "the combination %s has %d parts, but its key names %d slots", text, len(pieces), slots)
		return values
	}
	for i, piece := range pieces {
		values[i] = l.expandRanges(at, strings.Split(strings.ReplaceAll(piece, "\x00", ".."), "|"))
	}
	return values
}

// listFor returns the list that gives a slot's values in this form, and the slot's place in it.
func (f formDraft) listFor(slot string) (*valueList, int) {
	for _, list := range f.lists {
		if i := slices.Index(list.slots, slot); i >= 0 {
			return list, i
		}
	}
	return nil, 0
}

func (l *loader) addField(d *draft, at *yaml.Node, name string) {
	if d.field(name) != nil {
		return
	}
	if len(d.Fields) == maxFields {
		l.failf(at, "%s has more than %d operands", d.Name, maxFields)
		return
	}
	d.Fields = append(d.Fields, &Field{Name: name, GoName: camel(name), Index: len(d.Fields)})
}

func (in *Instruction) field(name string) *Field {
	if i := slices.IndexFunc(in.Fields, func(f *Field) bool { return f.Name == name }); i >= 0 {
		return in.Fields[i]
	}
	return nil
}

func (in *Instruction) slot(name string) *Slot {
	if i := slices.IndexFunc(in.Slots, func(s *Slot) bool { return s.Name == name }); i >= 0 {
		return in.Slots[i]
	}
	return nil
}

// slotOf never returns nil, so that loading can go on after a mistake.
func (l *loader) slotOf(in *Instruction, at *yaml.Node, name string) *Slot {
	if slot := in.slot(name); slot != nil {
		return slot
	}
	l.failf(at, "%q is not a slot, flag or operand of %s; a word that every line has is fixed, and has no slot", name, in.Name)
	return &Slot{}
}

// addForms adds a form for each combination of the lists that a line uses.
func (l *loader) addForms(d *draft, form formDraft, line syntaxLine, parts []Part) {
	base := Form{
		Syntax: line.text, Line: line.at.Line, Tolerated: l.text(form.keys.get("tolerated")), Parts: parts, Trailing: line.trailing,
		Rules: l.rules(d.Instruction, form.keys), Effects: l.effects(d.Instruction, form.keys.get("effects")),
	}
	l.addOperands(d, form, line, &base)
	base.Rules = append(base.Rules, togetherRules(line, &base)...)

	var used []*valueList
	for _, p := range parts {
		if !p.Named {
			continue
		}
		if list, _ := form.listFor(p.Slot.Name); !slices.Contains(used, list) {
			used = append(used, list)
		}
	}
	var expand func(parts []Part, lists []*valueList)
	expand = func(parts []Part, lists []*valueList) {
		if len(lists) == 0 {
			f := base
			f.Parts = parts
			d.Forms = append(d.Forms, &f)
			return
		}
		for _, combination := range lists[0].combinations {
			if l.spend(line.at, 64+len(parts)) {
				expand(l.withValues(form, parts, lists[0], combination), lists[1:])
			}
		}
	}
	expand(parts, used)
}

func (l *loader) withValues(form formDraft, parts []Part, list *valueList, combination [][]string) []Part {
	parts = slices.Clone(parts)
	for i, p := range parts {
		if !p.Named {
			continue
		}
		if own, place := form.listFor(p.Slot.Name); own == list {
			parts[i].Values = combination[place]
			for _, value := range combination[place] {
				l.value(list.at, p.Slot.Enum, value)
			}
			l.spend(list.at, len(combination[place]))
		}
	}
	return parts
}

// togetherRules makes the words or operands in one pair of braces all present or all absent.
func togetherRules(line syntaxLine, form *Form) (rules []Rule) {
	tie := func(a, b Test) { rules = append(rules, implies(a, b), implies(b, a)) }
	for i := 1; i < len(line.words); i++ {
		if braces := line.words[i].braces; braces != 0 && braces == line.words[i-1].braces {
			tie(present(form.Parts[i-1].Slot, nil), present(form.Parts[i].Slot, nil))
		}
	}
	for i := 1; i < len(form.Operands); i++ {
		if braces := line.operands[i].braces; braces != 0 && braces == line.operands[i-1].braces {
			tie(present(nil, form.Operands[i-1].Field), present(nil, form.Operands[i].Field))
		}
	}
	return rules
}

// checkUsed finds lists that no line uses, which are most often misspelt.
func (l *loader) checkUsed(d *draft) {
	for _, form := range d.forms {
		for _, list := range form.lists {
			for _, name := range list.slots {
				if d.slot(name) == nil && !d.hasSelector(name) {
					l.failf(list.at, "no syntax line of %s has .%s", d.Name, name)
				}
			}
		}
	}
}

func (d *draft) hasSelector(name string) bool {
	for _, form := range d.forms {
		for _, line := range form.lines {
			if slices.ContainsFunc(line.operands, func(o syntaxOperand) bool { return o.selector == name }) {
				return true
			}
		}
	}
	return false
}

func (l *loader) checkFieldNames(d *draft, at *yaml.Node) {
	names := goNames{"Emit": {owner: "the method Emit"}, "Decode": {owner: "the method Decode"}}
	for _, slot := range d.Slots {
		l.claimIn(names, at, slot.Field, "."+slot.Name)
	}
	for _, field := range d.Fields {
		if l.claimIn(names, at, field.GoName, "operand "+field.Name); field.Scalar && field.Vector {
			l.claimIn(names, at, field.VectorName(), "the vector "+field.Name)
		}
	}
}
