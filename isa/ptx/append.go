package ptx

import (
	"slices"
	"strings"
	"sync"
)

// Append emits an instruction that is given as data, with the same checks as a struct's Emit:
//
//	s.Append(ptx.OpcodeLd, []string{"global", "v2", "f32"}, s.Vector(pair), address.Offset(8))
//
// The modifiers are those that text has after the opcode, without their dots. Those of one kind, such as the two types of a
// cvt, keep their order. The operands are in the order of text; brackets and bars come from the instruction.
// A vector, or the results or arguments of a call, is one operand from [Stream.Vector].
func (s *Stream) Append(opcode Opcode, modifiers []string, operands ...Operand) {
	variants, err := variantsFor(opcode, modifiers, len(operands))
	if s.Fail(err); s.function.module.err == nil {
		s.Fail(s.append(variants, Operand{}, operands, true, 0))
	}
}

// Modifiers returns an instruction's modifiers as [Stream.Append] takes them. Other statements have none.
func (in Inst) Modifiers() []string {
	v := in.variant()
	if v == nil {
		return nil
	}
	words := strings.Split(v.Mnemonic, ".")
	for word := range strings.SplitSeq(string(v.Opcode), ".") {
		if i := slices.Index(words, word); i >= 0 {
			words = slices.Delete(words, i, i+1)
		}
	}
	if v.trailing {
		words = append(words, v.spec.forms[v.Form].trailing)
	}
	return words
}

// dataKey is how an instruction that is given as data is spelled.
type dataKey struct {
	mnemonic string
	operands int
}

// dataVariants remembers the legal spellings, since finding one searches the table.
var dataVariants struct {
	sync.RWMutex
	known map[dataKey][]*Variant
}

func variantsFor(opcode Opcode, modifiers []string, operands int) ([]*Variant, error) {
	key := dataKey{string(opcode), operands}
	if len(modifiers) > 0 {
		key.mnemonic += "." + strings.Join(modifiers, ".")
	}
	dataVariants.RLock()
	variants := dataVariants.known[key]
	dataVariants.RUnlock()
	if variants != nil {
		return variants, nil
	}
	q := search{
		mnemonic: key.mnemonic, anyOrder: true, suits: func(layout string) bool { return strings.Count(layout, "_") == operands },
	}
	variants, err := q.run()
	if err != nil {
		return nil, err
	}
	dataVariants.Lock()
	defer dataVariants.Unlock()
	if dataVariants.known == nil {
		dataVariants.known = map[dataKey][]*Variant{}
	}
	dataVariants.known[key] = variants
	return variants, nil
}

// append adds an instruction as the first of some variants that fits, and returns its error without recording it.
func (s *Stream) append(variants []*Variant, guard Operand, operands []Operand, strict bool, line uint32) error {
	encoded, err := s.encodeGuard(guard)
	if err != nil {
		return err
	}
	if s.guard != 0 || s.outer != nil {
		encoded = s.guardWith(encoded)
	}
	stored := s.function.module.operands.room(len(operands))
	copy(stored, operands)
	var nearest misfit
	for _, v := range variants {
		if len(v.Operands) == len(operands) && s.admit(v, stored, encoded != 0, strict, &nearest) {
			return s.commit(v, stored, encoded, line)
		}
	}
	return s.explain(nearest)
}
