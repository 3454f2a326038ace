package ptx

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// run returns the variants that the mnemonic may be.
func (q *search) run() ([]*Variant, error) {
	head, trailing, hasTrailing := strings.Cut(q.mnemonic, " .")
	root, rest, hasModifiers := strings.Cut(head, ".")
	q.trailing = trailing
	if hasModifiers {
		q.words = strings.Split(rest, ".")
	}
	if hasTrailing {
		q.words = append(q.words, trailing)
	}
	for _, s := range specs {
		if s.root == root {
			for i := range s.forms {
				q.try(s, &s.forms[i])
			}
		}
	}
	switch {
	case len(q.found) > 0:
		return q.found, nil
	case q.explain == nil:
		return nil, fmt.Errorf("unknown instruction %s", root)
	}
	return nil, errors.New(q.explain())
}

// Opcodes returns every instruction, in the order of the table.
func Opcodes() []Opcode {
	all := make([]Opcode, len(specs))
	for i, s := range specs {
		all[i] = s.opcode
	}
	return all
}

// search gathers the forms that match a text, and the nearest miss in case none does.
type search struct {
	mnemonic string
	suits    func(layout string) bool // whether the operands are so punctuated
	anyOrder bool                     // no word has a place of its own, as some do in text
	words    []string
	trailing string // the last word, if it stood after the address

	found   []*Variant
	miss    int
	explain func() string
}

// The weights of misses, lightest first.
const (
	missedRule = iota
	missedLayout
	missedModifier // times the distance
	missedWord     = 24
)

func (q *search) missed(weight int, explain func() string) {
	if q.explain == nil || weight < q.miss {
		q.miss, q.explain = weight, explain
	}
}

func (q *search) try(s *spec, f *form) {
	mods, unknown, missing := s.assign(f, q.words)
	if len(unknown)+len(missing) == 0 && s.modifiersFit(f, &mods) {
		if moved := q.displaced(s, f, &mods); moved != "" && !q.anyOrder {
			q.missed(missedLayout, func() string {
				if moved == q.trailing {
					return fmt.Sprintf("%s: .%s goes before the operands", s.mnemonic(f, &mods), moved)
				}
				return fmt.Sprintf("%s: .%s is out of place; the form is %s", q.mnemonic, moved, f.syntax)
			})
			return
		}
		q.tryOperands(s, f, mods)
		return
	}
	if len(q.found) > 0 {
		return
	}
	distance, _ := s.distance(f, &mods)
	q.missed(missedWord*(len(unknown)+len(missing))+missedModifier*distance, func() string {
		switch {
		case len(unknown) > 0:
			return fmt.Sprintf("%s: .%s is not allowed here; the form is %s", q.mnemonic, unknown[0], f.syntax)
		case len(missing) > 0:
			return fmt.Sprintf("%s: .%s is missing; the form is %s", q.mnemonic, strings.Join(missing, "."), f.syntax)
		}
		required, _ := f.fieldSets()
		c := &choice{mods, required}
		forms, _ := s.nearest(c)
		if s.modifiersFit(forms[0], &mods) { // That form has other fixed words, or another order.
			forms = []*form{f}
		}
		return s.explainAgainst(forms, c)
	})
}

// displaced returns a word that cannot move but does not stand where the form has it, or "".
func (q *search) displaced(s *spec, f *form, mods *modifiers) string {
	if flag := cmp.Or(q.trailing, f.trailing); q.trailing != f.trailing && slices.Contains(q.words, flag) {
		return flag
	}
	if s.leading == "" && s.ordered == "" {
		return ""
	}
	rest := q.words
	for i, word := range strings.Split(s.mnemonic(f, mods), ".")[1:] {
		if listed(s.leading, word) && q.words[i] != word {
			return word
		}
		if listed(s.ordered, word) {
			at := slices.Index(rest, word)
			if at < 0 {
				return word
			}
			rest = rest[at+1:]
		}
	}
	return ""
}

// tryOperands tries each subset of the form's optional operands against the layout.
func (q *search) tryOperands(s *spec, f *form, mods modifiers) {
	q.missed(missedLayout, func() string {
		return fmt.Sprintf("%s: wrong number or grouping of operands; the form is %s", q.mnemonic, f.syntax)
	})
	var always, optional uint32
	for i := range f.operands {
		if o := &f.operands[i]; o.optional {
			optional |= 1 << o.field
		} else {
			always |= 1 << o.field
		}
	}
	for subset := uint32(0); ; {
		if present := always | subset; q.suits(f.layout(present)) {
			variants, err := s.variants(&mods, present)
			if err != nil {
				q.missed(missedRule, err.Error)
			}
			for _, v := range variants {
				if v.Syntax == f.syntax && !slices.Contains(q.found, v) {
					q.found = append(q.found, v)
				}
			}
		}
		if subset = (subset - optional) & optional; subset == 0 {
			return
		}
	}
}

func (f *form) layout(present uint32) string {
	var text strings.Builder
	closer := f.punctuate(present, func(_ *operandForm, opener string) {
		text.WriteString(strings.ReplaceAll(opener, " ", ""))
		text.WriteByte('_')
	})
	return text.String() + closer
}

// assign gives each word to the first free part of the form that is of its kind,
// so that words of one enum, such as the types of a cvt, keep their order.
// It returns the words that have no place, and the fixed words that were not given.
func (s *spec) assign(f *form, words []string) (mods modifiers, unknown, missing []string) {
	var taken uint64
	place := func(word string) bool {
		for i, p := range f.parts {
			switch {
			case taken>>i&1 != 0:
				continue
			case p.slot == fixed:
				if p.values != word {
					continue
				}
			default:
				value := s.slots[p.slot].find(word)
				if value == 0 || p.optional && !listed(p.values, word) {
					continue
				}
				mods[p.slot] = value
			}
			taken |= 1 << i
			return true
		}
		return false
	}
	var unplaced []string
	for _, word := range words {
		if !place(word) {
			unplaced = append(unplaced, word)
		}
	}
	for _, word := range unplaced {
		if !s.assignAnywhere(&mods, word) {
			unknown = append(unknown, word)
		}
	}
	for i, p := range f.parts {
		if p.slot == fixed && taken>>i&1 == 0 && !listed(s.implied, p.values) {
			missing = append(missing, p.values)
		}
	}
	return mods, unknown, missing
}

// assignAnywhere puts a word in a free slot that the form may lack, so that the error can speak of that slot.
func (s *spec) assignAnywhere(mods *modifiers, word string) bool {
	for i, slot := range s.slots {
		if value := slot.find(word); value != 0 && mods[i] == 0 {
			mods[i] = value
			return true
		}
	}
	return false
}
