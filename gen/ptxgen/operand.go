package ptxgen

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	operandPattern = pattern(`^(?:(in|out|inout) )?([^ \[]+)(?:\[([^\]]+)\](\?)?)?( indexed)?(?: default (-?\d{1,18}))?(?: if (\S+))?(?: \((register|_) needs (.+)\))?$`)
	kindPattern    = pattern(`^([\w:]+)(?:\((.+)\))?(\+)?$`)
	lengthPattern  = pattern(`^([\w.]+(?:[*/][\w.]+)*)([+-]\d{1,4})?$`)
	factorPattern  = pattern(`[*/]?[\w.]+`)
)

// plainKinds are the kinds of operand that take no argument.
var plainKinds = []string{"imm", "exactimm", "int", "float", "_", "sreg", "taddr", "func", "label", "branchtargets", "calltargets", "prototype", "eventlabel", "arg"}

// operandSite is where an operand's entry is being applied.
type operandSite struct {
	*Instruction
	at   *yaml.Node
	form *Form
}

func (l *loader) addOperands(d *draft, draft formDraft, line syntaxLine, form *Form) {
	own, shared := l.mapping(draft.keys.get("operands")), l.mapping(d.keys.get("operands"))
	for _, e := range slices.Concat(own.entries, shared.entries) {
		applied, seen := l.applied[e.key]
		if !seen {
			l.operands = append(l.operands, e)
		}
		l.applied[e.key] = applied || slices.ContainsFunc(line.operands, func(o syntaxOperand) bool { return o.name == e.name })
	}
	for _, written := range line.operands {
		entry := cmp.Or(own.get(written.name), shared.get(written.name))
		if entry == nil {
			l.failf(line.at, "operand %s has no entry under operands", written.name)
			return
		}
		o := &Operand{
			Field: d.field(written.name), Optional: written.braces != 0, Piped: written.piped,
			Group: written.group, Opener: written.opener, Kinds: slices.Clone(written.kinds),
		}
		if slices.ContainsFunc(form.Operands, func(other *Operand) bool { return other.Field == o.Field }) {
			l.failf(line.at, "the line has operand %s twice", written.name)
		}
		if written.selector != "" {
			o.Selectors = l.selectors(draft, line.at, written.selector)
		}
		l.readOperand(operandSite{d.Instruction, entry, form}, o)
		if o.Opener == "(" && o.Length == nil {
			l.failf(line.at, "(%s) is a list, so its entry needs a length such as [*]", written.name)
		}
		o.Field.Vector = o.Field.Vector || o.Length != nil && !isOneWithOptionalBraces(o.Length)
		o.Field.Scalar = o.Field.Scalar || o.Length == nil || hasOptionalTerm(o.Length, form)
		form.Operands = append(form.Operands, o)
	}
}

// checkOperandsUsed finds a misspelt entry, which would leave in force the one that it was meant to replace.
// Instructions share entries through anchors, so only the end of the table shows that one is never used.
func (l *loader) checkOperandsUsed() {
	for _, e := range l.operands {
		if !l.applied[e.key] {
			l.failf(e.key, "no syntax line that this entry applies to has the operand %s", e.name)
		}
	}
}

func isOneWithOptionalBraces(length *Length) bool {
	return length.Bare && len(length.Terms) == 0 && length.Factor/length.Divisor+length.Addend == 1
}

// hasOptionalTerm reports whether the form may leave out a slot that the length counts, which makes the operand a scalar.
func hasOptionalTerm(length *Length, form *Form) bool {
	return slices.ContainsFunc(length.Terms, func(t Term) bool {
		return !slices.ContainsFunc(form.Parts, func(p Part) bool { return p.Slot == t.Slot && !p.Optional })
	})
}

func (l *loader) selectors(draft formDraft, at *yaml.Node, name string) []string {
	list, place := draft.listFor(name)
	if list == nil {
		l.failf(at, "the selectors of .%s are not listed", name)
		return nil
	}
	patterns := list.combinations[0][place]
	for _, pattern := range patterns {
		if _, err := path.Match(pattern, ""); err != nil {
			l.failf(list.at, "cannot read the selector %q; write it like b0 or h[0-3][0-3]", pattern)
		}
	}
	return patterns
}

func (l *loader) readOperand(site operandSite, o *Operand) {
	o.Text = l.expanded(site.at, true)
	found := operandPattern().FindStringSubmatch(o.Text)
	if found == nil {
		l.failf(site.at, "cannot read the operand %q; write [out|inout] KIND|KIND[LENGTH] [indexed] [default N] [if TEST] [(register needs X)]", o.Text)
		return
	}
	role, kinds, length, bare, fallback, condition := found[1], found[2], found[3], found[4], found[6], found[7]
	o.Role = cmp.Or(role, "in")
	for kind := range strings.SplitSeq(kinds, "|") {
		l.addKind(site, o, kind)
	}
	if (slices.Contains(o.Kinds, "imm") || slices.Contains(o.Kinds, "exactimm")) && len(o.Types) == 0 {
		l.failf(site.at, "imm means the literals of the operand's type, but %q has no type; use int or float", o.Text)
	}
	if o.FirstIntegers != nil && (o.Integers == nil || length == "") {
		l.failf(site.at, "firstimm(…) is for the first element of a vector whose others take imm(…), and %q is not one", o.Text)
	}
	if length != "" {
		o.Length = l.length(site, length)
		o.Length.Bare = bare != ""
	}
	if found[5] != "" {
		o.Kinds = append(o.Kinds, "indexed")
	}
	if o.Limited = found[8]; o.Limited != "" {
		o.Needs = Rule{Then: l.alternatives(&Instruction{}, site.at, found[9])}
	}
	if n, err := strconv.ParseInt(fallback, 10, 64); err == nil {
		o.Default = &n
		holds := func(s Span) bool { return s.First <= n && n <= s.Last && (n-s.First)%max(s.Step, 1) == 0 }
		if !slices.Contains(o.Kinds, "imm") && !slices.Contains(o.Kinds, "int") && !slices.ContainsFunc(o.Integers, holds) {
			l.failf(site.at, "the operand does not accept its own default, %d", n)
		}
	}
	if condition != "" && o.Optional {
		test, set := l.test(site.Instruction, site.at, condition), present(nil, o.Field)
		site.form.Rules = append(site.form.Rules, implies(test, set), implies(set, test))
	}
}

func (l *loader) addKind(site operandSite, o *Operand, kind string) {
	found := kindPattern().FindStringSubmatch(kind)
	if found == nil {
		l.failf(site.at, "cannot read the kind of operand %q", kind)
		return
	}
	switch name, argument, wider := found[1], found[2], found[3] != ""; {
	case slices.Contains(plainKinds, kind):
		o.Kinds = append(o.Kinds, kind)
	case name == "imm":
		o.Integers = append(o.Integers, l.spans(site.at, argument)...)
	case name == "firstimm":
		o.FirstIntegers = append(o.FirstIntegers, l.spans(site.at, argument)...)
	case name == "var" && slices.Contains(o.Kinds, "addr"):
		o.Variables = []*Value{}
		for space := range strings.SplitSeq(argument, ",") {
			if space != Absent {
				o.Variables = append(o.Variables, l.value(site.at, l.space, space))
			}
		}
	case name == "addr" || name == "var":
		if o.Kinds = append(o.Kinds, name); argument != "" {
			o.Space = l.ref(site.Instruction, site.at, l.space, argument)
		} else if slot := site.slot("space"); name == "addr" && slot != nil && slot.Enum == l.space {
			o.Space.Slot = slot
		}
	case name == "wide" || name == "packed" || name == "only":
		o.Types = append(o.Types, TypeRef{Ref: l.typeRef(site, argument), As: name, Wider: wider})
	default:
		o.Types = append(o.Types, TypeRef{Ref: l.typeRef(site, strings.TrimSuffix(kind, "+")), Wider: wider})
	}
}

func (l *loader) spans(at *yaml.Node, list string) (spans []Span) {
	for text := range strings.SplitSeq(list, ",") {
		spans = append(spans, l.span(at, text))
	}
	return spans
}

func (l *loader) typeRef(site operandSite, name string) Ref {
	ref := l.ref(site.Instruction, site.at, l.types, name)
	if ref.Slot != nil && !slices.ContainsFunc(site.form.Parts, func(p Part) bool { return p.Slot == ref.Slot && !p.Optional }) {
		l.failf(site.at, "the operand's type is .%s, which the line %q may leave out", name, site.form.Syntax)
	}
	return ref
}

// ref reads a slot or a value of an enum.
func (l *loader) ref(in *Instruction, at *yaml.Node, enum *Enum, name string) Ref {
	if slot := in.slot(name); slot != nil && slot.Enum == enum {
		return Ref{Slot: slot}
	}
	if value := enum.Find(name); value != nil {
		return Ref{Value: value}
	}
	l.failf(at, "%q is neither a %s, nor a slot of %s that holds one, nor a kind of operand", name, enum.Name, in.Name)
	return Ref{}
}

func (l *loader) length(site operandSite, text string) *Length {
	if text == "*" {
		return &Length{}
	}
	const largest = 1 << 16
	length := &Length{Factor: 1, Divisor: 1}
	found := lengthPattern().FindStringSubmatch(text)
	if found == nil {
		l.failf(site.at, "cannot read the length %q; write a product with an optional last addend, like shape.n*2/4-1", text)
		return length
	}
	length.Addend, _ = strconv.Atoi(found[2])
	for _, factor := range factorPattern().FindAllString(found[1], -1) {
		name, divides := strings.TrimLeft(factor, "*/"), factor[0] == '/'
		n, err := strconv.Atoi(name)
		switch {
		case err == nil && (n < 1 || n > largest || length.Factor > largest || length.Divisor > largest):
			l.failf(site.at, "the numbers in a length lie between 1 and %d", largest)
		case err == nil && divides:
			length.Divisor *= n
		case err == nil:
			length.Factor *= n
		case divides:
			l.failf(site.at, "a length can be divided only by a number")
		default:
			length.Terms = append(length.Terms, l.term(site, name))
		}
	}
	return length
}

func (l *loader) term(site operandSite, text string) Term {
	name, measure, _ := strings.Cut(text, ".")
	term := Term{Slot: l.slotOf(site.Instruction, site.at, name), Measure: measure}
	switch isShape := term.Slot.Enum == l.model.enum("Shape"); {
	case measure == "" || measure == "bits" && term.Slot.Enum == l.types:
	case isShape && (measure == "m" || measure == "n" || measure == "k"):
	default:
		l.failf(site.at, "%s has no measure .%s; a shape has .m, .n and .k, a type .bits, and any other slot stands bare", name, measure)
	}
	return term
}
