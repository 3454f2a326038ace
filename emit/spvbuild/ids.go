package spvbuild

import (
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/isa/spirv"
)

// A definition is what the builder knows of every id.
type definition struct {
	typ spirv.ID // 0 for all but values
	// home is the scope of what a function defines, or the complement of a declaration's index.
	home int32
}

// A scope is a function's body, or the body of a branch or a loop within it. Scopes are numbered after these two,
// which mark an id that is undefined, and the id of a function.
const (
	undefined = iota
	scopeOfFunctions
)

// Functions are numbered from 1. These stand in for a function's number where no function, or every one, sees something.
const (
	nobody    = -1
	everybody = 0
)

// A forwardUse is an operand that was not defined when it was used.
type forwardUse struct {
	id spirv.ID
	by spirv.Opcode
	// anything is false if only a label or a function may come later.
	anything bool
}

func (b *Builder) definition(id spirv.ID) definition {
	if uint(id) < uint(len(b.ids)) {
		return b.ids[id]
	}
	return definition{}
}

func (b *Builder) define(id spirv.ID, d definition) {
	if id > MaxID {
		b.failf("the id %%%d is above %d, the largest that a module may have", id, MaxID)
		return
	}
	if int(id) >= len(b.ids) {
		b.ids = withRoom(b.ids, int(id)+1)
		b.ids = b.ids[:min(cap(b.ids), MaxID+1)]
	}
	b.ids[id] = d
}

// checkIDs checks the ids of the instruction that was last walked.
func (b *Builder) checkIDs(in spirv.Raw, f *Function) {
	info := b.walker.Info
	for _, operand := range b.walker.Operands {
		if operand.Class > spirv.ClassID {
			continue
		}
		switch id := spirv.ID(in[operand.Offset]); {
		case operand.Class == spirv.ClassResultType:
			if !b.declarationOf(id).isType() {
				b.failf("%s: its Type is %s, and must be a type", info.Name, b.describe(id))
			}
		case operand.Class == spirv.ClassResult:
			if b.definition(id).home != undefined {
				b.failf("%s: its Result, %%%d, is defined already; each result needs an id of its own", info.Name, id)
			}
		case f == nil || !f.sees(id):
			b.checkOperand(info, id, f)
		}
	}
}

func (b *Builder) checkOperand(info *spirv.InstructionInfo, id spirv.ID, f *Function) {
	switch home := b.definition(id).home; {
	case id == 0 || id >= b.stream.Bound():
		b.failf("%s: %%%d is not defined; an id comes from an instruction or the NewID of the same builder", info.Name, id)
	case home == undefined && b.reserved[id] == nil && needsDefinedOperands(info):
		b.failf("%s: %%%d is not defined yet; an id comes from an instruction or the NewID of the same builder", info.Name, id)
	case home == undefined:
		b.forward = append(b.forward, forwardUse{id, info.Opcode, b.mayLookAhead(info, id)})
		if f != nil && (info.Opcode == spirv.OpcodeFunctionCall || info.Opcode == spirv.OpcodeExtInst) {
			f.uses = append(f.uses, id)
		}
	case f == nil:
		if home > scopeOfFunctions && (info.Section == spirv.SectionGlobals || info.Section == spirv.SectionAnywhere) {
			b.failf("%s: %%%d is computed in a function, and only constants can be used outside one", info.Name, id)
		}
	case home <= scopeOfFunctions:
		f.uses = append(f.uses, id)
		if home < 0 {
			b.declarations[^home].seenBy = f.number
		}
	case b.scopes[home] != nobody:
		b.failf("%s: %%%d belongs to another function; pass it as a parameter", info.Name, id)
	case info.Opcode != spirv.OpcodePhi:
		b.failf("%s: %%%d was computed in a branch or a loop that has ended; keep it in a Variable that is made before that", info.Name, id)
	}
}

// needsDefinedOperands reports whether an instruction takes neither a label nor a function, which may come later.
func needsDefinedOperands(info *spirv.InstructionInfo) bool {
	switch info.Class {
	case "Arithmetic", "Bit", "Relational_and_Logical", "Conversion", "Composite", "Atomic":
		return true
	}
	return info.Opcode == spirv.OpcodeLoad || info.Opcode == spirv.OpcodeStore || info.Opcode == spirv.OpcodeAccessChain
}

func (b *Builder) mayLookAhead(info *spirv.InstructionInfo, id spirv.ID) bool {
	switch info.Section {
	case spirv.SectionFunction:
		return info.Opcode == spirv.OpcodePhi
	case spirv.SectionGlobals:
		return info.Opcode == spirv.OpcodeTypeForwardPointer || b.layouts.forwardPointers[id]
	case spirv.SectionAnywhere:
		return b.walker.Set != nil && b.walker.Nested != nil && b.walker.Nested.Section == spirv.SectionAnywhere ||
			info.Opcode == spirv.OpcodeExtInstWithForwardRefsKHR
	}
	return true
}

// checkForwardUses finds the ids that were used, and not defined in time.
func (b *Builder) checkForwardUses() error {
	i := slices.IndexFunc(b.forward, func(use forwardUse) bool {
		d := b.definition(use.id)
		isTarget := d.home > 0 && d.typ == 0
		return d.home == undefined || !use.anything && !isTarget
	})
	if i < 0 {
		return nil
	}
	use, problem := b.forward[i], "but it is never defined; make it the Result of an instruction"
	if b.definition(use.id).home != undefined {
		problem = "before it is defined; only a label, a function or an operand of OpPhi may come later"
	}
	if site, ok := b.reserved[use.id]; ok {
		return fmt.Errorf("%s: %s uses %%%d, which was reserved here, %s", b.stream.CallerAmong(site), b.nameOf(use.by), use.id, problem)
	}
	return fmt.Errorf("%s uses %%%d %s", b.nameOf(use.by), use.id, problem)
}

// describe says what an id is, for an error.
func (b *Builder) describe(id spirv.ID) string {
	switch d := b.definition(id); {
	case id == 0:
		return "unset"
	case d.typ != 0:
		return "a value of type " + b.typeName(d.typ)
	case b.declarationOf(id).isType():
		return "the type " + b.typeName(id)
	case d.home == undefined:
		return fmt.Sprintf("the undefined id %%%d", id)
	}
	return fmt.Sprintf("%%%d, which is neither a value nor a type", id)
}
