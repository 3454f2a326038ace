package ptxgen

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// This file decides what each word of a syntax line is, in the order that docs/ptx-table.md gives.

// resolveWords returns a part for each word. Those that name a slot get their values later.
func (l *loader) resolveWords(d *draft, form formDraft, line syntaxLine) []Part {
	var taken []string
	for _, word := range line.words {
		taken = append(taken, form.slotNamedBy(word))
	}
	parts := make([]Part, len(line.words))
	for i, word := range line.words {
		part := Part{Values: []string{word.text}, Optional: word.braces != 0}
		var declared *Slot
		if name := taken[i]; name != "" {
			part.Named = word.slot == ""
			if declared = l.declared(name, false); declared == nil {
				l.failf(line.at, "unknown slot .%s; declare it under slots", name)
			} else if !part.Named {
				l.value(line.at, declared.Enum, word.text)
			}
		} else {
			declared = l.slotForValue(d, line.at, word.text, taken)
		}
		if declared != nil {
			part.Slot, taken[i] = l.useSlot(d, line.at, declared), declared.Name
			if slices.ContainsFunc(parts[:i], func(p Part) bool { return p.Slot == part.Slot }) {
				l.failf(line.at, "the line fills .%s twice; write a value as .slot=%s to name its slot", declared.Name, word.text)
			}
		}
		parts[i] = part
	}
	return parts
}

func (f formDraft) slotNamedBy(word syntaxWord) string {
	if list, _ := f.listFor(word.text); list != nil && word.slot == "" {
		return word.text
	}
	return word.slot
}

// slotForValue returns the slot or flag that a literal word fills, or nil if the word is fixed.
func (l *loader) slotForValue(d *draft, at *yaml.Node, word string, taken []string) *Slot {
	var own, listing, others []*Slot
	for i := range l.slots {
		slot := &l.slots[i]
		if slot.Enum == nil || slot.Enum.Find(word) == nil {
			continue
		}
		if !slices.ContainsFunc(others, func(s *Slot) bool { return s.Enum == slot.Enum }) {
			others = append(others, slot)
		}
		if mentioned, lists := d.mentions(slot.Name, word); mentioned && !slices.Contains(taken, slot.Name) {
			if own = append(own, slot); lists {
				listing = append(listing, slot)
			}
		}
	}
	l.spend(at, len(l.slots)/4+len(d.forms))
	flag := l.declared(word, true)
	known := flag != nil || len(others) > 0 || slices.Contains(strings.Split(d.Name, "."), word)
	switch {
	case known && len(listing) == 0 && d.alwaysHas(word):
		return nil
	case len(listing) == 1:
		return listing[0]
	case len(own) == 1:
		return own[0]
	case len(own) == 0 && flag != nil:
		return flag
	case len(own) == 0 && len(others) == 1:
		return others[0]
	case len(others) > 0:
		l.failf(at, ".%s could belong to several slots; name one, as in .%s=%s", word, slices.Concat(own, others)[0].Name, word)
	case l.declared(word, false) != nil:
		l.failf(at, "the values of .%s are not listed; add the key .%s to the form or the instruction", word, word)
	default:
		l.failf(at, "unknown modifier .%s; correct it, or add it to flags or at the end of an enum", word)
	}
	return nil
}

// mentions reports whether any form has a slot, and whether any gives it the value.
func (d *draft) mentions(slot, value string) (mentioned, lists bool) {
	for _, form := range d.forms {
		if list, place := form.listFor(slot); list != nil {
			mentioned = true
			lists = lists || slices.ContainsFunc(list.combinations, func(c [][]string) bool { return slices.Contains(c[place], value) })
		}
		for _, line := range form.lines {
			for _, word := range line.words {
				if word.slot == slot {
					mentioned, lists = true, lists || word.text == value
				}
			}
		}
	}
	return mentioned, lists
}

func (d *draft) alwaysHas(text string) bool {
	for _, form := range d.forms {
		for _, line := range form.lines {
			if form.keys.get("tolerated") == nil && !slices.Contains(line.words, syntaxWord{text: text}) {
				return false
			}
		}
	}
	return true
}

// useSlot gives the instruction a field for a declared slot, unless it has one.
func (l *loader) useSlot(d *draft, at *yaml.Node, declared *Slot) *Slot {
	if slot := d.slot(declared.Name); slot != nil {
		if slot.Enum != declared.Enum {
			l.failf(at, "%s uses .%s both as a slot and as a flag", d.Name, slot.Name)
		}
		return slot
	}
	if len(d.Slots) == maxSlots {
		l.failf(at, "%s has more than %d slots and flags", d.Name, maxSlots)
	}
	slot := *declared
	slot.Index = len(d.Slots)
	d.Slots = append(d.Slots, &slot)
	return &slot
}
