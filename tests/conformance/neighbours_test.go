package conformance

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gpuisa/gpuisa/gen/ptxgen"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// This file makes the statements that lie one step from a legal one. Some are legal too; ptxas says which.

// commonWords are tried on every instruction, besides the modifiers of those with the same root.
var commonWords = strings.Fields("ftz sat rn approx aligned uni global v2 b32")

// vocabulary returns the modifiers of all instructions that start with a root, with at most a few from each slot's list.
func vocabulary(model *ptxgen.Model, root string) []string {
	words := slices.Clone(commonWords)
	for _, in := range model.Instructions {
		for _, form := range in.Forms {
			for _, part := range form.Parts {
				if in.Root == root && (part.Slot == nil || part.Slot.Enum == nil || part.Slot.Enum.Name != "Shape") {
					words = append(words, part.Values...)
				}
			}
		}
	}
	slices.Sort(words)
	return slices.Compact(words)
}

// withoutWords drops each modifier in turn.
func (e example) withoutWords() (all []statement) {
	for i := 1; i < len(e.words); i++ {
		all = append(all, e.refitted(slices.Delete(slices.Clone(e.words), i, i+1), e.words[i], "")...)
	}
	return all
}

// reordered swaps each two neighbouring modifiers. Two of one enum are told apart by their order, so those stay.
func (e example) reordered() (all []statement) {
	for i := 2; i < len(e.words); i++ {
		if a, b := e.slots[i-1], e.slots[i]; a == nil || b == nil || a.Enum == nil || a.Enum != b.Enum {
			words := slices.Clone(e.words)
			words[i-1], words[i] = words[i], words[i-1]
			all = append(all, statement{words, e.layout, e.operands})
		}
	}
	return all
}

// withWords adds each word that the statement lacks.
func (e example) withWords(words []string) (all []statement) {
	for _, word := range words {
		if !slices.Contains(e.words, word) {
			all = append(all, e.refitted(append(slices.Clone(e.words), word), "", word)...)
		}
	}
	return all
}

// withValues gives each slot in turn the other values of a list.
func (e example) withValues(valuesOf func(*ptxgen.Slot) []string) (all []statement) {
	for i, slot := range e.slots {
		if slot == nil || slot.Enum == nil {
			continue
		}
		values := valuesOf(slot)
		for n, value := range values {
			if slot.Enum.Name == "Shape" && len(values) > 20 && e.rank != firstOfForm && n > 0 {
				break
			}
			words := slices.Clone(e.words)
			words[i] = value
			all = append(all, e.refitted(words, e.words[i], value)...)
		}
	}
	return all
}

func enumValues(slot *ptxgen.Slot) (values []string) {
	for _, v := range slot.Enum.Values {
		values = append(values, v.Spelling)
	}
	return values
}

// formValues returns the values that the example's form lists for a slot.
func (e example) formValues(slot *ptxgen.Slot) []string {
	return e.form.Parts[slices.IndexFunc(e.form.Parts, func(p ptxgen.Part) bool { return p.Slot == slot })].Values
}

// formWords returns the modifiers of the example's form whose slots it leaves empty.
func (e example) formWords() (words []string) {
	for _, part := range e.form.Parts {
		if !slices.Contains(e.slots, part.Slot) {
			words = append(words, part.Values...)
		}
	}
	return words
}

// refitted returns the example with other words, in which one was replaced by another. Where that changes a type or a
// count, it also returns it with operands to match, so that the modifiers alone decide whether it is legal.
func (e example) refitted(words []string, was, now string) []statement {
	same := statement{words, e.layout, e.operands}
	fitted := same
	wasType, nowType := ptx.ParseType(was), ptx.ParseType(now)
	for i, info := range e.variant.Operands {
		switch names, _ := elements(e.operands[i]); {
		case wasType != 0 && info.Type == wasType && nowType.Register() != 0:
			fitted = fitted.withOperand(i, strings.ReplaceAll(e.operands[i], names[0], plainRegister(nowType)))
		case info.Len == count(was) && count(now) > 1:
			fitted = fitted.withOperand(i, repeated(names[0], count(now)))
		case info.Len == count(was) && count(was) > 1:
			fitted = fitted.withOperand(i, names[0])
		}
	}
	if slices.Equal(fitted.operands, same.operands) {
		return []statement{same}
	}
	return []statement{same, fitted}
}

// count returns 4 for v4 or x4, and 1 for other words.
func count(word string) int {
	var letter rune
	var n int
	if _, err := fmt.Sscanf(word, "%c%d", &letter, &n); err != nil || letter != 'v' && letter != 'x' {
		return 1
	}
	return n
}

// kindsFor lists one operand of each kind that PTX's grammar has in a place. A syntax error
// ends a run of ptxas, so trying the rest would cost a run apiece and say nothing about the table.
func kindsFor(info ptx.OperandInfo, inBrackets, inVector bool) []string {
	all := []string{"1"}
	for _, t := range registerTypes {
		all = append(all, register(t))
	}
	word := register(ptx.B32)
	switch {
	case info.Role != ptx.In:
		return append(all[1:], "_")
	case inVector:
		return slices.Concat(all, slices.Sorted(maps.Keys(floats)), []string{"%tid.x", "inShared", "_"})
	case inBrackets:
		all = slices.DeleteFunc(all, func(kind string) bool { return kind == register(ptx.Pred) }) // As a tensor map, it hangs ptxas.
		return slices.Concat(all, variables, handles[:3], []string{word + "+4", register(ptx.B64) + "+4", "inShared+4"})
	}
	return slices.Concat(all, slices.Sorted(maps.Keys(floats)), variables, handles[:4], []string{
		"%tid.x", "%clock64", "!" + register(ptx.Pred), word + "+4", "inShared+4",
	})
}

// inBrackets reports whether an operand stands in square brackets.
func (s statement) inBrackets(operand int) bool {
	before := strings.Join(strings.Split(s.layout, "_")[:operand+1], "")
	return strings.Count(before, "[") > strings.Count(before, "]")
}

func (e example) withEach(i int, texts []string) (all []statement) {
	for _, text := range texts {
		all = append(all, e.withOperand(i, text))
	}
	return all
}

// withKinds puts each kind of operand in one place, or in each element of a vector.
func (e example) withKinds(i int) []statement {
	names, isVector := elements(e.operands[i])
	kinds := kindsFor(e.variant.Operands[i], e.inBrackets(i), isVector)
	for n, kind := range kinds {
		if isVector {
			kinds[n] = repeated(kind, len(names))
		}
	}
	return e.withEach(i, kinds)
}

// withDetails varies what ptxas checks alike for all types: integers, selectors, lengths and the mixture in a vector.
func (e example) withDetails(i int) []statement {
	info := e.variant.Operands[i]
	names, isVector := elements(e.operands[i])
	var texts []string
	switch {
	case isVector && len(names) > 1:
		texts = append(atEitherEnd(names, kindsFor(info, false, true)), mixtures(names, info)...)
	case !isVector && info.Role == ptx.In && !e.inBrackets(i):
		texts = slices.Clone(integers)
	}
	if e.instruction.Class == "video" {
		for selector := range strings.FieldsSeq("b0 b3 h0 h1 h10 h01 h33 b10 b320 b3210 b7654") {
			texts = append(texts, register(ptx.B32)+"."+selector)
		}
		texts = append(texts, "-"+register(ptx.B32))
	}
	return e.withEach(i, texts)
}

// atEitherEnd returns a vector with each text as its first element, and as its last.
func atEitherEnd(names, texts []string) (all []string) {
	for _, text := range texts {
		all = append(all, vector(append([]string{text}, names[1:]...)...), vector(append(slices.Clone(names[1:]), text)...))
	}
	return all
}

// withLengths makes a vector shorter, longer and a scalar, and a scalar a vector.
func (e example) withLengths(i int) []statement {
	names, isVector := elements(e.operands[i])
	if !isVector && (e.inBrackets(i) || !strings.HasPrefix(names[0], "r_") || strings.Contains(e.layout, "|")) {
		return nil
	}
	texts := []string{names[0]}
	for _, n := range []int{len(names) - 1, len(names) + 1, 2 * len(names)} {
		texts = append(texts, repeated(names[0], max(n, 1)))
	}
	return e.withEach(i, texts)
}

// mixtures returns vectors that start with each two of the literals and the registers of one size.
func mixtures(names []string, info ptx.OperandInfo) (all []string) {
	var kinds []string
	if info.Role == ptx.In {
		kinds = append(slices.Sorted(maps.Keys(floats)), "1")
	}
	for _, other := range registerTypes {
		if other.Bits() == info.Type.Register().Bits() {
			kinds = append(kinds, register(other))
		}
	}
	for _, first := range kinds {
		for _, second := range kinds {
			all = append(all, vector(append([]string{first, second}, names[2:]...)...))
		}
	}
	return all
}

// withLayouts adds an operand, and drops the last.
func (e example) withLayouts() []statement {
	more := statement{e.words, strings.TrimPrefix(e.layout+",_", ","), append(slices.Clone(e.operands), register(ptx.B32))}
	last := strings.LastIndex(e.layout, ",")
	if rest := e.layout[last+1:]; rest == "_" || rest == "[_]" {
		return []statement{more, {e.words, e.layout[:max(last, 0)], e.operands[:len(e.operands)-1]}}
	}
	return []statement{more}
}

// boundaries returns the platforms on either side of each step from legal to illegal, along targets and along versions.
// A statement that no plain target allows is tried on every a and f target.
func (all frames) boundaries(s statement, variants []*ptx.Variant, home platform) (found []platform) {
	targets := ptx.Targets()
	allows := func(p platform) bool { return all.allows(p, s, variants...) }
	special := !allows(home.at(home.version, ptx.SM121)) && home.version == newest
	seen := map[[2]ptx.Version]bool{}
	for i, target := range targets {
		here := home.at(home.version, target)
		if target.Since() > home.version {
			continue
		}
		before, after := home.at(home.version, targets[max(i-1, 0)]), home.at(home.version, targets[min(i+1, len(targets)-1)])
		if allows(here) != allows(before) || allows(here) != allows(after) || special && target.Has(ptx.SM90) {
			found = append(found, here)
		}
		previous, wasLegal, legalNow := ptx.Version(0), false, allows(home.at(newest, target))
		for _, version := range versions[slices.Index(versions, target.Since()):] {
			legal := allows(home.at(version, target))
			if step := [2]ptx.Version{previous, version}; legal != wasLegal && !seen[step] && (previous != 0 || earliest(seen, version)) {
				seen[step], found = true, append(found, home.at(version, target))
				if previous != 0 {
					found = append(found, home.at(previous, target))
				}
			}
			if legal == legalNow {
				break
			}
			previous, wasLegal = version, legal
		}
	}
	return slices.DeleteFunc(found, func(p platform) bool { return !p.exists() })
}

// earliest reports whether a version comes before all the steps seen.
func earliest(seen map[[2]ptx.Version]bool, version ptx.Version) bool {
	for step := range seen {
		if step[1] <= version {
			return false
		}
	}
	return true
}
