package ptxbuild

import (
	"fmt"
	"math"

	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/minifloat"
)

// Reg returns a new register that holds a t.
func (f *Function) Reg(t ptx.Type) ptx.Operand { return f.s.Reg(t) }

// Regs returns n new registers, as a vector operand takes them.
func (f *Function) Regs(t ptx.Type, n int) []ptx.Operand { return f.s.Regs(t, n) }

// Var returns a new register of type t that starts as a literal, or as a copy of a value of that type.
func (f *Function) Var(t ptx.Type, initial ptx.Operand) ptx.Operand {
	v := f.Reg(t)
	f.Assign(v, initial)
	return v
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
	f.move(register, value)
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
	d := f.Reg(t)
	f.move(d, x)
	return d
}

func isLiteral(o ptx.Operand) bool {
	kind := o.Kind()
	return kind == ptx.IntOperand || kind == ptx.F32Operand || kind == ptx.F64Operand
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
	case o.Kind() == ptx.RegisterOperand && o.Type() == ptx.Pred && o.Negated():
		return f.Not(o.Not())
	case o.Kind() == ptx.RegisterOperand && o.Value() != 0:
		return f.Add(o.Offset(-o.Value()), ptx.Imm(o.Value()))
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

// bitsOf returns a literal as mov takes it for a register of type t, with the value in every lane. Other operands pass through as.
func (f *Function) bitsOf(t ptx.Type, o ptx.Operand) ptx.Operand {
	if !isLiteral(o) {
		return f.as(t, o)
	}
	lane, code := t.Lane(), uint64(o.Value())
	switch format := formats[lane]; {
	case t == ptx.F32 && o.Kind() == ptx.IntOperand:
		return ptx.ImmF32(float32(o.Value()))
	case t == ptx.F32 && o.Kind() == ptx.F64Operand:
		return ptx.ImmF32(float32(floatValue(o)))
	case t == ptx.F64:
		return ptx.ImmF64(floatValue(o))
	case t == ptx.F32 || t.Kind() != ptx.FloatKind && t.Lanes() == 1:
		return o
	case format != 0:
		code = uint64(literalCode(lane, floatValue(o)))
	case !isInteger(t) || o.Kind() != ptx.IntOperand:
		return f.fail(fmt.Sprintf("a .%v cannot be made from this literal; use Bitcast", t))
	}
	width := t.Bits() / t.Lanes()
	if t.Lanes() == 1 {
		return ptx.Imm(code)
	}
	var lanes uint64
	for range t.Lanes() {
		lanes = lanes<<width | code&(1<<width-1)
	}
	return ptx.Imm(lanes)
}

func floatValue(literal ptx.Operand) float64 {
	switch literal.Kind() {
	case ptx.F32Operand:
		return float64(math.Float32frombits(uint32(literal.Value())))
	case ptx.F64Operand:
		return math.Float64frombits(uint64(literal.Value()))
	}
	return float64(literal.Value())
}

// formats gives the host's description of each floating-point type up to 32 bits.
var formats = [64]minifloat.Format{
	ptx.F32: minifloat.F32, ptx.TF32: minifloat.TF32, ptx.F16: minifloat.F16, ptx.BF16: minifloat.BF16,
	ptx.E4M3: minifloat.E4M3, ptx.E5M2: minifloat.E5M2, ptx.E3M2: minifloat.E3M2, ptx.E2M3: minifloat.E2M3,
	ptx.E2M1: minifloat.E2M1, ptx.UE8M0: minifloat.UE8M0, ptx.UE4M3: minifloat.UE4M3,
}

// literalCode rounds a number as [Function.Convert] would at run time.
func literalCode(t ptx.Type, x float64) uint32 {
	switch format := formats[t]; {
	case t == ptx.TF32:
		return math.Float32bits(format.Float32(format.FromFloat64(x)))
	case t == ptx.UE8M0:
		return format.Round(math.Abs(x), minifloat.Up|minifloat.Saturate)
	case t == ptx.UE4M3:
		return format.Round(math.Abs(x), minifloat.NearestEven|minifloat.Saturate)
	case t.Bits() <= 8:
		return format.Round(x, minifloat.NearestEven|minifloat.Saturate)
	default:
		return format.FromFloat64(x)
	}
}
