package spvbuild

import (
	"math/bits"

	"github.com/gpuisa/gpuisa/isa/spirv"
)

// A declaration is an instruction outside functions.
type declaration struct {
	at     uint32 // in the words of the builder's stream
	result spirv.ID
	// seenBy is everybody, except that for a variable it is the last function to have noted its use.
	seenBy  int32
	op      spirv.Opcode
	section spirv.Section
	traits  spirv.Traits
	// retired is set once an array type is decorated. It is then no longer shared with equal arrays.
	retired bool
	shape
	// Of a pointer to an array or a storage buffer, Element keeps the type of its result here, and the constant that picks the buffer's array.
	elementPointer, arrayMember spirv.ID
}

// sectionLast holds the debugging instructions that must follow the functions that they speak of.
const sectionLast = spirv.SectionFunction

var noDeclaration declaration

func (d *declaration) isType() bool { return d.traits&spirv.DeclaresType != 0 }

// declarationOf returns an empty declaration for an id that has none. A change through it must come before the next is added.
func (b *Builder) declarationOf(id spirv.ID) *declaration {
	if home := b.definition(id).home; home < 0 {
		return &b.declarations[^home]
	}
	return &noDeclaration
}

func (b *Builder) allDeclarations(yield func(*declaration) bool) {
	for i := range b.declarations {
		if !yield(&b.declarations[i]) {
			return
		}
	}
}

func (b *Builder) words(d *declaration) spirv.Raw {
	if d == &noDeclaration {
		return nil
	}
	in := b.stream.Words[d.at:]
	return in[:in[0]>>16]
}

// declare keeps an instruction that stands outside functions, or finds its equal.
func (b *Builder) declare(in spirv.Raw, form spirv.Form) spirv.ID {
	op, word := in.Opcode(), form.Traits.ResultWord()
	if op == spirv.OpcodeConstant || op == spirv.OpcodeSpecConstant {
		b.extendLiteral(in)
	}
	var vacancy *slot
	if hasOwnResult := word != 0 && in[word] != 0; isShared(op, form) && (!hasOwnResult || isUnique(op, form)) {
		var equal *declaration
		switch equal, vacancy = b.findEqual(in, word); {
		case equal != nil && hasOwnResult:
			return b.failf("%s: the type %s is declared already, and a module may have it only once; leave Result 0",
				b.nameOf(op), b.typeName(equal.result))
		case equal != nil:
			return equal.result
		}
	}

	start := len(b.stream.Words)
	id := b.stream.Keep(in, form)
	if in = b.stream.Words[start:]; !b.inspect(in, nil) {
		return id
	}
	section := b.sectionOf(in, form)
	d := b.record(start, id, form.Traits, vacancy)
	if d.section = section; isVariable(in) {
		d.seenBy = nobody
	}
	if d.isType() {
		d.shape = b.shapeOf(in)
	}
	b.noteLayout(in)
	if d.isType() && word != 0 {
		b.noteType(in, d)
	}
	return id
}

// record adds the declaration that starts at a word of the stream to the list, and to the slot that findEqual gave if it is shared.
func (b *Builder) record(start int, result spirv.ID, traits spirv.Traits, vacancy *slot) *declaration {
	in, after := spirv.Raw(b.stream.Words[start:]), len(b.declarations)+1
	b.declarations = withRoom(b.declarations, after)[:after]
	d := &b.declarations[after-1]
	*d = declaration{} // A literal with the fields would be built aside, and copying it would stall.
	d.at, d.result, d.op, d.section, d.traits = uint32(start), result, in.Opcode(), spirv.SectionGlobals, traits
	if traits&spirv.HasResult != 0 {
		b.define(result, definition{resultType(in, traits), int32(-after)})
	}
	if vacancy != nil {
		b.shared.fill(vacancy, int32(after))
	}
	return d
}

func resultType(in spirv.Raw, traits spirv.Traits) spirv.ID {
	if traits&spirv.HasType == 0 {
		return 0
	}
	return spirv.ID(in[1])
}

// isShared reports whether an instruction that equals an earlier one can be left out.
func isShared(op spirv.Opcode, form spirv.Form) bool {
	switch form.Section {
	case spirv.SectionGlobals:
		return form.Traits&spirv.HasResult != 0 && form.Traits&(spirv.DeclaresType|spirv.DeclaresConstant) != 0 && op != spirv.OpcodeTypeStruct
	case spirv.SectionSources:
		return op == spirv.OpcodeString
	case spirv.SectionAnnotations:
		return form.Traits&spirv.HasResult == 0
	}
	return form.Section < spirv.SectionProcesses
}

// isUnique reports whether two equal declarations would make the module invalid.
func isUnique(op spirv.Opcode, form spirv.Form) bool {
	switch op {
	case spirv.OpcodeTypeArray, spirv.OpcodeTypeRuntimeArray, spirv.OpcodeTypePointer,
		spirv.OpcodeTypeUntypedPointerKHR, spirv.OpcodeTypeNodePayloadArrayAMDX:
		return false
	}
	return form.Traits&spirv.DeclaresType != 0
}

// sectionOf places the instruction that was last walked.
func (b *Builder) sectionOf(in spirv.Raw, form spirv.Form) spirv.Section {
	if form.Section != spirv.SectionAnywhere {
		return form.Section
	}
	w := b.walker
	if w.Nested != nil && w.Nested.Section == spirv.SectionFunction {
		b.failf(outsideFunction, w.Nested.Name)
	}
	if w.Set != nil && w.Set.NonSemantic {
		for _, operand := range w.Operands {
			id := spirv.ID(in[operand.Offset])
			if operand.Class == spirv.ClassID && (b.functionOf(id) != nil || b.declarationOf(id).section == sectionLast) {
				return sectionLast
			}
		}
	}
	return spirv.SectionGlobals
}

// sharing is a hash table of declarations. Unlike a map, it needs no copy of their words for keys.
type sharing struct {
	slots []slot
	used  int
}

type slot struct {
	hash  uint32
	after int32 // the declaration's index plus one, or 0 in an empty slot
}

func hashOf(in spirv.Raw, resultWord int) uint32 {
	wide := uint64(in[0])
	for i, word := range in {
		if i != resultWord {
			wide = (bits.RotateLeft64(wide, 32) ^ uint64(word)) * 0x9e3779b97f4a7c15
		}
	}
	return uint32(wide >> 32)
}

func equalButForResult(x, y spirv.Raw, resultWord int) bool {
	if x[0] != y[0] {
		return false
	}
	for i, word := range x {
		if word != y[i] && i != resultWord {
			return false
		}
	}
	return true
}

// findEqual returns the declaration that differs from in only in its result, or else the slot for in.
func (b *Builder) findEqual(in spirv.Raw, resultWord int) (*declaration, *slot) {
	s := &b.shared
	if 4*s.used >= 3*len(s.slots) {
		s.grow()
	}
	hash, mask := hashOf(in, resultWord), uint32(len(s.slots)-1)
	for i := hash; ; i++ {
		found := &s.slots[i&mask]
		if found.after == 0 {
			found.hash = hash
			return nil, found
		}
		if found.hash != hash {
			continue
		}
		d := &b.declarations[found.after-1]
		if equalButForResult(in, b.stream.Words[d.at:], resultWord) {
			if d.retired {
				return nil, found
			}
			return d, nil
		}
	}
}

func (s *sharing) fill(vacancy *slot, after int32) {
	if vacancy.after == 0 {
		s.used++
	}
	vacancy.after = after
}

func (s *sharing) grow() {
	old := s.slots
	s.slots = make([]slot, max(4*len(old), 32))
	mask := uint32(len(s.slots) - 1)
	for _, moved := range old {
		if moved.after == 0 {
			continue
		}
		i := moved.hash
		for s.slots[i&mask].after != 0 {
			i++
		}
		s.slots[i&mask] = moved
	}
}
