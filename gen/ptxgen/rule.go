package ptxgen

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// rules reads the keys needs, rules and strict.
func (l *loader) rules(in *Instruction, keys mapping) (rules []Rule) {
	if needs := keys.get("needs"); needs != nil {
		rules = append(rules, l.needs(in, needs))
	}
	for _, key := range []string{"rules", "strict"} {
		for _, n := range l.list(keys.get(key)) {
			text := l.expanded(n, false)
			when, then, ok := strings.Cut(text, "=>")
			if !ok {
				l.failf(n, "the rule %q has no =>; write TESTS => WHAT MUST HOLD", text)
			}
			rule := Rule{Text: text, When: l.tests(in, n, when), Then: l.alternatives(in, n, then), Strict: key == "strict"}
			if rule.Strict && rule.LimitsPlatform() {
				l.failf(n, "a strict rule cannot name versions or targets; use a tolerated form")
			}
			rules = append(rules, rule)
		}
	}
	return rules
}

func (l *loader) needs(in *Instruction, n *yaml.Node) Rule {
	if n == nil {
		return Rule{}
	}
	text := l.expanded(n, false)
	return Rule{Text: "needs " + text, Then: l.alternatives(in, n, text)}
}

func (l *loader) alternatives(in *Instruction, at *yaml.Node, text string) (all []Alternative) {
	for words := range strings.SplitSeq(text, " or ") {
		var a Alternative
		for word := range strings.FieldsSeq(words) {
			if !l.limit(at, &a.Platform, word) {
				a.Tests = append(a.Tests, l.test(in, at, word))
			}
		}
		if a.Tests == nil && a.Platform == (Platform{}) {
			l.failf(at, "an alternative is empty")
		}
		all = append(all, a)
	}
	return all
}

// limit reads a word about the version or target into p, and reports whether it was one.
func (l *loader) limit(at *yaml.Node, p *Platform, word string) bool {
	before := *p
	var repeated bool
	switch {
	case strings.HasPrefix(word, "ptx<"):
		p.Before, repeated = l.version(at, word[len("ptx<"):]), before.Before != ""
	case strings.HasPrefix(word, "ptx"):
		p.Since, repeated = l.version(at, word[len("ptx"):]), before.Since != ""
	case strings.HasPrefix(word, "option="):
		p.With, repeated = l.option(at, word[len("option="):]), before.With != ""
	case strings.HasPrefix(word, "option!="):
		p.Without, repeated = l.option(at, word[len("option!="):]), before.Without != ""
	case word == "addresses32":
		p.Narrow, repeated = true, before.Narrow
	case strings.HasPrefix(word, "sm<"):
		number, err := strconv.ParseUint(word[len("sm<"):], 10, 16)
		if err != nil {
			l.failf(at, "cannot read %q; write it like sm<70", word)
		}
		p.Below, repeated = int(number), before.Below != 0
	case strings.HasPrefix(word, "sm_"):
		i := slices.IndexFunc(l.model.Targets, func(t *Target) bool { return t.Name == word })
		if i < 0 {
			l.failf(at, "unknown target %s; add it under targets", word)
			return true
		}
		p.Target, repeated = l.model.Targets[i], before.Target != nil
	default:
		return false
	}
	if repeated {
		l.failf(at, "%s repeats a limit; put \"or\" between alternatives", word)
	}
	return true
}

func (l *loader) option(at *yaml.Node, name string) string {
	if !slices.ContainsFunc(l.model.Directives, func(d *Directive) bool { return d.Name == "target with "+name }) {
		l.failf(at, "unknown option %q; add \"target with %s\" under directives", name, name)
	}
	return name
}

func (l *loader) tests(in *Instruction, at *yaml.Node, text string) (tests []Test) {
	for word := range strings.FieldsSeq(text) {
		tests = append(tests, l.test(in, at, word))
	}
	return tests
}

func (l *loader) test(in *Instruction, at *yaml.Node, word string) Test {
	name, values, compares := strings.Cut(word, "=")
	if !compares {
		name, wantsAbsence := strings.CutPrefix(name, "!")
		test := present(nil, in.field(name))
		if test.Field == nil || in.slot(name) != nil {
			test = present(l.slotOf(in, at, name), nil)
		}
		test.Negated = !wantsAbsence
		return test
	}
	name, negated := strings.CutSuffix(name, "!")
	test := Test{Slot: l.slotOf(in, at, name), Values: l.expandRanges(at, strings.Split(values, "|")), Negated: negated}
	if test.Slot.Enum == nil {
		l.failf(at, "%s is a flag; test it as %[1]s or !%[1]s", name)
		return test
	}
	for _, value := range test.Values {
		if value != Absent {
			l.value(at, test.Slot.Enum, value)
		}
	}
	return test
}

func present(slot *Slot, field *Field) Test {
	return Test{Slot: slot, Field: field, Values: []string{Absent}, Negated: true}
}

func implies(when, then Test) Rule {
	return Rule{When: []Test{when}, Then: []Alternative{{Tests: []Test{then}}}, Implied: true}
}

// resources maps the names of what is not one space to their constants.
var resources = map[string]string{"memory": "AllSpaces", "tmem": "TensorMemory", "carry": "CarryFlag"}

func (l *loader) effects(in *Instruction, list *yaml.Node) (effects []Effect) {
	for _, n := range l.list(list) {
		e := Effect{Text: l.expanded(n, false)}
		what, condition, _ := strings.Cut(e.Text, " if ")
		e.When = l.tests(in, n, condition)
		e.Kind, e.Name, _ = strings.Cut(what, " ")
		valid := false
		switch e.Kind {
		case "reads", "writes":
			if valid = true; resources[e.Name] == "" {
				e.Space = l.ref(in, n, l.space, e.Name)
			}
		case "async", "waits":
			valid = headingPattern().MatchString(e.Name)
		case "convergent":
			valid = slices.Contains([]string{"warp", "warpgroup", "cta", "cluster"}, e.Name)
		case "orders", "control":
			valid = e.Name == ""
		}
		if !valid {
			l.failf(n, "unknown effect %q; want reads X, writes X, async NAME, waits NAME, orders, control, or convergent warp, warpgroup, cta or cluster", what)
		}
		effects = append(effects, e)
	}
	return effects
}
