package spvbuild

import (
	"math"
	"math/bits"
	"strings"
	"sync"

	"github.com/gpuisa/gpuisa/isa/spirv"
)

// This file is the short way into a function's body. Most instructions are plain: they need no capability, and are
// right if the function sees their operands. Any doubt sends one to placeWithCare, which alone reports mistakes.

// plainOpcodes covers the instructions that make up most of any function.
const plainOpcodes = 256

// A plainForm says that an instruction of up to length words is plain, and that its ids end before the word idsEnd.
type plainForm struct {
	length, idsEnd uint8
	traits         spirv.Traits
}

// A sync.OnceValue would link the grammar into every program that imports this package.
var plainTable struct {
	once  sync.Once
	forms [plainOpcodes]plainForm
}

func plainForms() *[plainOpcodes]plainForm {
	plainTable.once.Do(func() {
		for op := range spirv.Opcode(plainOpcodes) {
			if info := core().Instruction(op); info != nil {
				plainTable.forms[op] = plainFormOf(info)
			}
		}
	})
	return &plainTable.forms
}

func plainFormOf(info *spirv.InstructionInfo) plainForm {
	form, needs := plainForm{traits: info.Traits}, &info.Needs
	if info.Section != spirv.SectionFunction || info.Class == "Function" || info.Opcode == spirv.OpcodeLabel || info.Traits&spirv.EndsBlock != 0 ||
		len(needs.Capabilities) > 0 || needs.Since|needs.Until != 0 || ruleFor(info) != nil {
		return form
	}
	form.length, form.idsEnd = 1, 1
	for _, operand := range info.Operands {
		class, end := operand.Kind.Class, form.length+1
		if operand.Quantifier == spirv.Repeated {
			end = math.MaxUint8
		}
		if class <= spirv.ClassID && form.idsEnd == form.length && enumKindOf(operand.Kind) == "" {
			form.idsEnd = end
		} else if class != spirv.ClassInteger {
			break
		}
		form.length = end
	}
	return form
}

// An extendedForm is an OpExtInst whose needs have been noted, and whose operands are all ids.
type extendedForm struct{ first, set, number uint32 }

// extendedOperands is the word at which the operands of an OpExtInst begin.
const extendedOperands = 5

func (b *Builder) extendedSlot(in spirv.Raw) (slot *extendedForm, form extendedForm) {
	return &b.extended[in[4]%uint32(len(b.extended))], extendedForm{in[0], in[3], in[4]}
}

// learnExtended makes the later uses of the extended instruction that was last walked plain, if they can be.
func (b *Builder) learnExtended(in spirv.Raw) {
	w := b.walker
	// What Frexp needs depends on its operands' types: see noteShortExponent.
	if w.Nested == nil || w.Nested.Section != spirv.SectionFunction || strings.HasPrefix(w.Nested.Name, "Frexp") {
		return
	}
	for _, operand := range w.Operands {
		if operand.Offset >= extendedOperands && (operand.Class != spirv.ClassID || enumKindOf(operand.Kind) != "") {
			return
		}
	}
	slot, form := b.extendedSlot(in)
	*slot = form
}

// sees reports whether an id is defined where the function can use it, and if it is a global variable, noted as used.
func (f *Function) sees(id spirv.ID) bool { return f.seesHome(f.definition(id).home) }

func (f *Function) seesHome(home int32) bool {
	if home < 0 {
		seenBy := f.declarations[^home].seenBy
		return seenBy == everybody || seenBy == f.number
	}
	return f.scopes[home] == f.number
}

// place is the hook of the function's stream.
func (f *Function) place(in spirv.Raw, form spirv.Form) spirv.ID {
	word := form.Traits.ResultWord()
	var ids []uint32
	switch op := in.Opcode(); {
	case !f.open || f.finished:
		return f.placeWithCare(in, form)
	case op < plainOpcodes && len(in) <= int(f.plain[op].length):
		ids = in[word+1 : min(len(in), int(f.plain[op].idsEnd))]
	case op == spirv.OpcodeExtInst && f.isLearnt(in):
		ids = in[extendedOperands:]
	default:
		return f.placeWithCare(in, form)
	}
	for _, id := range ids {
		if !f.sees(spirv.ID(id)) || f.needs.undecided != 0 && f.isUndecided(f.TypeOf(spirv.ID(id))) {
			return f.placeWithCare(in, form)
		}
	}
	var id spirv.ID
	if word != 0 {
		typ := spirv.ID(in[1])
		if in[word] != 0 || !f.declarationOf(typ).isType() || f.needs.undecided != 0 && f.isUndecided(typ) {
			return f.placeWithCare(in, form)
		}
		id = f.stream.NewID()
		in[word] = uint32(id)
		f.define(id, definition{typ, f.scope})
	}
	f.body.Words = f.body.Words[:len(f.body.Words)+len(in)] // The instruction lies there already.
	f.makeRoom(0)
	return id
}

func (b *Builder) isLearnt(in spirv.Raw) bool {
	slot, form := b.extendedSlot(in)
	return *slot == form
}

// isUndecided reports whether a type holds narrow numbers that no instruction has computed with yet.
func (b *Builder) isUndecided(typ spirv.ID) bool {
	d := b.declarationOf(typ)
	return (d.scalars|b.declarationOf(d.element).scalars)&b.needs.undecided != 0
}

// isQuick reports whether a plain instruction can be written with no look at its types.
func (f *Function) isQuick() bool { return f.open && !f.finished && f.needs.undecided == 0 }

// apply emits an instruction that has a type and a result, and whose operands are all ids.
func (f *Function) apply(op spirv.Opcode, typ spirv.ID, operands ...spirv.ID) spirv.ID {
	return f.applyIf(op < plainOpcodes && 3+len(operands) <= int(f.plain[op].idsEnd), op, typ, operands...)
}

// applyIf is apply for a caller that knows whether the instruction is plain.
func (f *Function) applyIf(plain bool, op spirv.Opcode, typ spirv.ID, operands ...spirv.ID) spirv.ID {
	size := 3 + len(operands)
	f.makeRoom(size)
	start := len(f.body.Words)
	in := f.body.Words[start : start+size]
	in[0], in[1], in[2] = uint32(size)<<16|uint32(op), uint32(typ), 0
	for i, operand := range operands {
		in[3+i] = uint32(operand)
		if home := f.definition(operand).home; home != f.scope && !f.seesHome(home) {
			plain = false
		}
	}
	if !plain || !f.isQuick() {
		return f.place(in, spirv.Form{Section: spirv.SectionFunction, Traits: spirv.HasType | spirv.HasResult})
	}
	id := f.stream.NewID()
	in[2] = uint32(id)
	f.body.Words = f.body.Words[:start+size]
	if uint(id) < uint(len(f.ids)) {
		f.ids[id] = definition{typ, f.scope}
	} else {
		f.define(id, definition{typ, f.scope})
	}
	return id
}

// write emits an instruction whose words a helper has chosen, its result too if it has one. The helper says whether they
// need no closer look: a label of its own needs none, since the helper is sure to define it.
func (f *Function) write(plain bool, op spirv.Opcode, words ...spirv.ID) {
	size, traits := 1+len(words), f.plain[op].traits
	f.makeRoom(size)
	start := len(f.body.Words)
	in := f.body.Words[start : start+size]
	in[0] = uint32(size)<<16 | uint32(op)
	for i, word := range words {
		in[1+i] = uint32(word)
	}
	if !plain || f.finished || f.open == (op == spirv.OpcodeLabel) {
		f.place(in, spirv.Form{Section: spirv.SectionFunction, Traits: traits})
		return
	}
	f.body.Words = f.body.Words[:start+size]
	f.open = traits&spirv.EndsBlock == 0
	switch traits.ResultWord() {
	case 1:
		f.block = words[0]
		f.define(words[0], definition{home: f.outerScope})
	case 2:
		f.define(words[1], definition{words[0], f.scope})
	}
}

// spareWords is the room that a body keeps for the next Emit, which would otherwise copy it to grow.
const spareWords = 32

func (f *Function) makeRoom(words int) {
	if cap(f.body.Words)-len(f.body.Words) < words+spareWords {
		f.beginPart(words)
	}
}

// beginPart goes on with the body in new memory, so that it is copied only by Finish.
// No part is ever used again, since the user may have kept the stream's Words.
func (f *Function) beginPart(words int) {
	const least = 512
	f.full, f.fullWords = append(f.full, f.body.Words), f.fullWords+len(f.body.Words)
	f.body.Words = make([]uint32, 0, max(words+spareWords, least<<bits.Len(uint(f.fullWords/(8*least)))))
}
