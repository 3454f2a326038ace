package ptx

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"
)

// This file writes the error messages for spellings that no form allows.

// distance counts how far modifiers are from a form, and returns the slot most likely at fault, or -1.
// A type weighs most, because authors are surer of it than of the modifiers around it.
func (s *spec) distance(f *form, mods *modifiers) (total, blamed int) {
	blamed, lightest := -1, 0
	for i, slot := range s.slots {
		if s.partFits(f.partFor(i), mods[i]) {
			continue
		}
		weight := 2
		if slot.enum == &typeEnum {
			weight = 5
		}
		total += weight
		if blamed < 0 || weight < lightest {
			blamed, lightest = i, weight
		}
	}
	return total, blamed
}

// partFor returns the part that holds a slot, or one that allows only absence.
func (f *form) partFor(slot int) part {
	if i := slices.IndexFunc(f.parts, func(p part) bool { return int(p.slot) == slot }); i >= 0 {
		return f.parts[i]
	}
	return part{slot: int8(slot), optional: true}
}

// nearest returns the forms that a choice misses by least.
func (s *spec) nearest(c *choice) (forms []*form, least int) {
	for i := range s.forms {
		f := &s.forms[i]
		total, _ := s.distance(f, &c.mods)
		required, allowed := f.fieldSets()
		total = 64*total + 2*bits.OnesCount32(required&^c.present|c.present&^allowed) + int(flag(f.tolerated != ""))
		if forms == nil || total < least {
			forms, least = nil, total
		}
		if total == least {
			forms = append(forms, f)
		}
	}
	return forms, least
}

func (s *spec) explain(c *choice) string {
	forms, _ := s.nearest(c)
	return s.explainAgainst(forms, c)
}

func (s *spec) explainAgainst(forms []*form, c *choice) string {
	f := forms[0]
	return fmt.Sprintf("%s: %s; the form is %s", s.mnemonic(f, &c.mods), s.fault(forms, c), f.syntax)
}

func (s *spec) fault(forms []*form, c *choice) string {
	_, blamed := s.distance(forms[0], &c.mods)
	if blamed < 0 {
		required, allowed := forms[0].fieldSets()
		if missing := required &^ c.present; missing != 0 {
			return "operand " + s.fields[bits.TrailingZeros32(missing)] + " is not set"
		}
		return "operand " + s.fields[bits.TrailingZeros32(c.present&^allowed)] + " does not belong here"
	}
	var wanted []string
	for _, f := range forms {
		if _, other := s.distance(f, &c.mods); other == blamed {
			for value := range strings.FieldsSeq(f.partFor(blamed).values) {
				if !slices.Contains(wanted, value) {
					wanted = append(wanted, value)
				}
			}
		}
	}
	slot, value := s.slots[blamed], c.mods[blamed]
	switch {
	case value == 0 && slot.enum == nil:
		return "." + slot.name + " is missing"
	case value == 0:
		return fmt.Sprintf("its %s is missing, want %s", slot.name, dotted(wanted))
	case len(wanted) == 0:
		return "." + slot.spell(value) + " is not allowed here"
	}
	return fmt.Sprintf("its %s cannot be .%s here, want %s", slot.name, slot.spell(value), dotted(wanted))
}

func (s *spec) explainRule(r rule, c *choice) string {
	var causes, cures []string
	for _, t := range r.when {
		causes = append(causes, s.state(t.subject, c))
	}
	for _, a := range r.then {
		var demands []string
		for _, t := range a.tests {
			if !s.holds(t, c) {
				demands = append(demands, s.demand(t))
			}
		}
		cures = append(cures, strings.Join(demands, " and "))
	}
	text := strings.Join(cures, ", or ")
	if len(causes) > 0 {
		text = strings.Join(causes, " and ") + ", " + text
	}
	return text
}

// state says how a slot or operand stands in a choice.
func (s *spec) state(subject uint8, c *choice) string {
	switch {
	case subject >= maxSlots && c.has(subject-maxSlots):
		return "with " + s.subjectName(subject)
	case subject >= maxSlots || c.mods[subject] == 0:
		return "without " + s.subjectName(subject)
	}
	return "with ." + s.slots[subject].spell(c.mods[subject])
}

func (s *spec) demand(t test) string {
	name := s.subjectName(t.subject)
	switch {
	case t.values == absent && t.negated:
		return name + " is required"
	case t.values == absent:
		return name + " is not allowed"
	case t.negated:
		return name + " cannot be " + dotted(strings.Fields(t.values))
	}
	return name + " must be " + dotted(strings.Fields(t.values))
}

func (s *spec) subjectName(subject uint8) string {
	switch {
	case subject >= maxSlots:
		return "operand " + s.fields[subject-maxSlots]
	case s.slots[subject].enum == nil:
		return "." + s.slots[subject].name
	}
	return "its " + s.slots[subject].name
}

// dotted lists spellings as ".a, .b or .c", and leaves out the middle of a long list.
func dotted(spellings []string) string {
	const longest = 18
	words := make([]string, len(spellings))
	for i, spelling := range spellings {
		words[i] = "." + spelling
		if spelling == absent {
			words[i] = "absent"
		}
	}
	if len(words) > longest {
		words = slices.Concat(words[:longest-6], []string{"..."}, words[len(words)-2:])
	}
	return oneOf(words)
}

func oneOf(words []string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " or " + words[len(words)-1]
}
