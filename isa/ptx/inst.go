package ptx

import "slices"

// Inst is the record of one statement: an instruction, or one of the other kinds of [StatementKind].
// It holds no pointers; its operands lie in its [Function].
type Inst struct {
	id    uint32 // of a variant, or below firstVariantID a StatementKind
	guard uint32 // 0, or twice the register's index plus 2, plus 1 if negated
	index uint32 // of the first operand, a symbol, a function or a text
	Line  uint32 // in the parsed text, or 0
}

// StatementKind says what an [Inst] is.
type StatementKind uint8

// The kinds of statement.
const (
	InstructionStatement     StatementKind = iota
	LabelStatement                         // places [Inst.Symbol]
	DeclarationStatement                   // declares [Inst.Symbol]
	FunctionStatement                      // defines [Module.FunctionOf]
	FunctionHeaderStatement                // declares [Module.FunctionOf] without a body
	OpenStatement                          // {
	CloseStatement                         // }
	TextStatement                          // a directive or comment, [Module.TextOf], on a line of its own
	TrailingCommentStatement               // [Module.TextOf], at the end of the line before
	InnerCommentStatement                  // [Module.TextOf], inside the next statement

	firstVariantID = 16
)

// Kind says what the statement is.
func (in Inst) Kind() StatementKind {
	if in.id >= firstVariantID {
		return InstructionStatement
	}
	return StatementKind(in.id)
}

// Opcode returns the instruction's heading in the manual, or "" for another statement.
func (in Inst) Opcode() Opcode {
	if v := in.variant(); v != nil {
		return v.Opcode
	}
	return ""
}

// Effects returns what an instruction does beyond its operands. Other statements have none.
func (in Inst) Effects() Effects {
	if v := in.variant(); v != nil {
		return v.Effects.clone()
	}
	return Effects{}
}

// Variant describes an instruction, in a copy that is the caller's own. It is nil for other statements.
func (in Inst) Variant() *Variant { return in.variant().clone() }

func (in Inst) variant() *Variant {
	if in.id < firstVariantID {
		return nil
	}
	return (*interned.byID.Load())[in.id]
}

// Symbol returns the symbol of a label or declaration.
func (in Inst) Symbol() SymbolID { return SymbolID(in.index) }

// Guard returns the predicate that guards an instruction, or an unset operand.
func (f *Function) Guard(in Inst) Operand {
	if in.guard == 0 {
		return Operand{}
	}
	p := f.registerOperand(Pred, in.guard>>1-1)
	if in.guard&1 != 0 {
		return p.Not()
	}
	return p
}

// Operands returns an instruction's operands, in the order of [Variant.Operands]. Do not modify them.
func (f *Function) Operands(in Inst) []Operand {
	v := in.variant()
	if v == nil {
		return nil
	}
	return f.module.operands.at(in.index, len(v.Operands))
}

// Elements returns the elements of one of an instruction's operands: those of a vector, or else the operand alone.
func (f *Function) Elements(in Inst, operand int) []Operand {
	alone := f.module.operands.at(in.index+uint32(operand), 1)
	if alone[0].Kind() == VectorOperand {
		return f.elements(alone[0])
	}
	return alone
}

func (f *Function) elements(vector Operand) []Operand {
	return f.module.operands.at(vector.index, int(vector.value))
}

// Instruction is a pointer to any of the instruction structs.
type Instruction interface {
	Emit(sink Sink)
	// Decode fills the struct from a record of f, and reports whether the record is of this instruction.
	Decode(f *Function, in Inst) bool
}

// Lift returns an instruction of f as a pointer to its struct, such as *[Add]. It is nil for other statements.
func Lift(f *Function, in Inst) Instruction {
	v := in.variant()
	if v == nil {
		return nil
	}
	x := v.Opcode.New()
	x.Decode(f, in)
	return x
}

// decoder reads a record for a generated Decode method.
type decoder struct {
	f    *Function
	in   Inst
	mods *modifiers
}

//go:noinline
func (s *spec) decoder(f *Function, in Inst) (decoder, bool) {
	v := in.variant()
	if v == nil || v.spec != s {
		return decoder{}, false
	}
	return decoder{f, in, &v.choice.mods}, true
}

func (d *decoder) find(field uint8) (elements []Operand, scalar bool) {
	for i, info := range d.in.variant().Operands {
		if info.field == field {
			return d.f.Elements(d.in, i), info.Len == 0 || info.bare
		}
	}
	return nil, false
}

//go:noinline
func (d *decoder) scalar(field uint8) Operand {
	if elements, scalar := d.find(field); scalar {
		return elements[0]
	}
	return Operand{}
}

//go:noinline
func (d *decoder) vector(field uint8) []Operand {
	elements, _ := d.find(field)
	return slices.Clone(elements)
}

// vectorUnlessScalar fills the second field of an operand that has two.
//
//go:noinline
func (d *decoder) vectorUnlessScalar(field uint8) []Operand {
	if elements, scalar := d.find(field); !scalar {
		return slices.Clone(elements)
	}
	return nil
}
