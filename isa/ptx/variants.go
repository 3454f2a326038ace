package ptx

import (
	"iter"
	"slices"
	"strings"
)

// Variants yields every variant of an instruction, on whatever target. Some, such as ld, have very many.
func (o Opcode) Variants() iter.Seq[*Variant] {
	return func(yield func(*Variant) bool) {
		o.variants()(func(v *Variant) bool { return yield(v.clone()) })
	}
}

func (o Opcode) variants() iter.Seq[*Variant] {
	return func(yield func(*Variant) bool) {
		i := slices.IndexFunc(specs[:], func(s *spec) bool { return s.opcode == o })
		if i < 0 {
			return
		}
		s, seen := specs[i], map[choice]bool{}
		visit := func(c choice) bool {
			if seen[c] {
				return true
			}
			seen[c] = true
			variants, _ := s.variants(&c.mods, c.present) // an error means that a rule forbids the choice
			return !slices.ContainsFunc(variants, func(v *Variant) bool { return !yield(v) })
		}
		for i := range s.forms {
			f := &s.forms[i]
			// Most choices break a rule, and resolving one would build its error message.
			if !s.eachChoice(f.parts, f.operands, choice{}, func(c choice) bool { return s.forbids(f.rules, &c) || s.forbids(s.rules, &c) || visit(c) }) {
				return
			}
		}
	}
}

// forbids reports whether a rule allows the choice on no platform, not even in text.
func (s *spec) forbids(rules []rule, c *choice) bool {
	return slices.ContainsFunc(rules, func(r rule) bool {
		return !r.strict && s.allHold(r.when, c) && !slices.ContainsFunc(r.then, func(a alternative) bool { return s.allHold(a.tests, c) })
	})
}

// eachChoice visits every way to complete c with the parts and operands that are left of a form, until visit returns false.
func (s *spec) eachChoice(parts []part, operands []operandForm, c choice, visit func(choice) bool) bool {
	if len(parts) > 0 {
		p := parts[0]
		if (p.optional || p.slot == fixed) && !s.eachChoice(parts[1:], operands, c, visit) {
			return false
		}
		return p.slot == fixed || !slices.ContainsFunc(strings.Fields(p.values), func(word string) bool {
			c.mods[p.slot] = s.slots[p.slot].find(word)
			return !s.eachChoice(parts[1:], operands, c, visit)
		})
	}
	if len(operands) == 0 {
		return visit(c)
	}
	if operands[0].optional && !s.eachChoice(nil, operands[1:], c, visit) {
		return false
	}
	c.present |= 1 << operands[0].field
	return s.eachChoice(nil, operands[1:], c, visit)
}
