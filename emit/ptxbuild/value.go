package ptxbuild

import (
	"fmt"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// Reg returns a new register that holds a t, and has no value yet. Unlike a helper's result, it lasts to the end of the function.
func (f *Function) Reg(t ptx.Type) ptx.Operand { return f.s.Reg(t) }

// Regs returns n new registers, as a vector operand takes them.
func (f *Function) Regs(t ptx.Type, n int) []ptx.Operand { return f.s.Regs(t, n) }

// Var returns a new register of type t that starts as a literal, or as a copy of a value of that type.
// To carry a value out of a branch or loop, make a Var before it and [Function.Assign] to that inside.
func (f *Function) Var(t ptx.Type, initial ptx.Operand) ptx.Operand {
	v := f.result(t)
	f.Assign(v, initial)
	return f.moved(v, initial)
}

// Assign copies a value or a literal into a register.
func (f *Function) Assign(register, value ptx.Operand) {
	t := register.Type()
	if !isLiteral(value) {
		f.commonType(register, value)
	}
	if value.Kind() != ptx.SpecialOperand {
		value = f.bitsOf(t, value)
	}
	// This assignment may not run, so the register keeps its kind of address only if the new value has the same kind.
	kind := f.addressKind(register)
	if f.move(register, value); kind == f.addressKind(value) {
		f.pointing(register, kind)
	}
}

// move copies bits between registers of one size, whatever their types.
func (f *Function) move(to, from ptx.Operand) {
	switch t := to.Type().Register(); {
	case t == ptx.Pred:
		ptx.Mov{Type: t, D: to, A: from}.Emit(f)
	case t.Bits() == 8: // mov has no 8-bit form
		ptx.Cvt{DType: ptx.U8, AType: ptx.U8, D: to, A: from}.Emit(f)
	case isLiteral(from) || from.Type() == t:
		ptx.Mov{Type: memoryType(t), D: to, A: from}.Emit(f)
	default:
		ptx.Mov{Type: bitsType(t), D: to, A: from}.Emit(f)
	}
}

// Bitcast returns the bits of a register as another type of the same size.
func (f *Function) Bitcast(t ptx.Type, x ptx.Operand) ptx.Operand {
	x = f.register(x)
	if from := x.Type(); from.Register().Bits() != t.Register().Bits() {
		return f.fail(fmt.Sprintf("cannot bitcast .%v to .%v, which differs in size; use Convert", from, t))
	}
	d := f.result(t)
	f.move(d, x)
	return f.moved(d, x)
}

func isInteger(t ptx.Type) bool {
	kind := t.Kind()
	return kind == ptx.UnsignedKind || kind == ptx.SignedKind
}

// isNativeFloat reports whether t takes literals and has every kind of arithmetic.
func isNativeFloat(t ptx.Type) bool { return t == ptx.F32 || t == ptx.F64 }

// bitsType returns the untyped type of the register that holds a t. A predicate stays one.
func bitsType(t ptx.Type) ptx.Type {
	if t == ptx.Pred {
		return t
	}
	return ptx.TypeOf(ptx.BitsKind, t.Register().Bits())
}

// memoryType returns the type with which ld, st, mov and selp move a t.
func memoryType(t ptx.Type) ptx.Type {
	if isNativeFloat(t) || t.Kind() != ptx.FloatKind && t.Register() == t {
		return t
	}
	return bitsType(t)
}

// commonType returns the type that operands share. Literals and bit types take on the type of the others.
func (f *Function) commonType(operands ...ptx.Operand) ptx.Type {
	var common, ofLiterals ptx.Type
	for _, o := range operands {
		switch t := o.Type(); {
		case t == common && o.Kind() == ptx.RegisterOperand:
		case isLiteral(o):
			ofLiterals = max(ofLiterals, t)
		case o.Kind() != ptx.RegisterOperand && o.Kind() != ptx.SpecialOperand:
			f.notValue(o)
		case t == common:
		case common == 0 || common == bitsType(t):
			common = t
		case t != bitsType(common):
			f.fail(fmt.Sprintf("the operands are .%v and .%v; give them one type with Convert or Bitcast", common, t))
		}
	}
	if common == 0 {
		if common = ofLiterals; common == 0 {
			f.fail("integer literals alone have no type; give one a type with Var")
		}
	}
	return common
}

func (f *Function) notValue(o ptx.Operand) {
	if o.IsSet() {
		f.fail("an operand is a name, not a value; Load reads a variable, and AddressOf gives its address")
	} else {
		f.fail("an operand is unset")
	}
}

// as returns o as any instruction of type t takes it: a plain register, or a literal of the right kind.
func (f *Function) as(t ptx.Type, o ptx.Operand) ptx.Operand {
	if o.IsRegister() {
		return o
	}
	return f.adapt(t, o)
}

func (f *Function) adapt(t ptx.Type, o ptx.Operand) ptx.Operand {
	switch {
	case o.Kind() == ptx.SpecialOperand:
		return f.Var(o.Type(), o)
	case o.Kind() == ptx.RegisterOperand && o.Type() == ptx.Pred && o.Not().IsRegister():
		return f.Not(o.Not())
	case o.Kind() == ptx.RegisterOperand && o.Value() != 0:
		return f.Add(o.Offset(-o.Value()), mask(o.Type(), ptx.Imm(o.Value())))
	case !isLiteral(o):
		return o
	case isNativeFloat(t) || t.Kind() != ptx.FloatKind && t.Register() == t:
		return f.bitsOf(t, o)
	}
	return f.Var(t, o)
}

// register is like as, but puts a literal in a register too.
func (f *Function) register(o ptx.Operand) ptx.Operand {
	if o.IsRegister() {
		return o
	}
	t := f.commonType(o)
	if isLiteral(o) {
		return f.Var(t, o)
	}
	return f.adapt(t, o)
}
