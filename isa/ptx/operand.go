package ptx

import (
	"encoding/binary"
	"math"
	"strings"
)

// Operand is a register, a literal, a name or the sink. The zero Operand is unset.
// Brackets come from the instruction, so an address is just its base: see [Operand.Offset].
type Operand struct {
	// Three fields, so that the compiler keeps an Operand in machine registers.
	tag   uint32 // from the low bits up: kind, marks, type, owner
	index uint32 // of a register, a symbol, a special register or a vector's first element
	value int64  // a literal's bits, an offset, a selector's letters or a vector's length
}

// OperandKind says what an [Operand] is.
type OperandKind uint8

// The kinds of operand.
const (
	UnsetOperand OperandKind = iota
	RegisterOperand
	IntOperand
	F32Operand
	F64Operand
	SymbolOperand
	SpecialOperand
	BlankOperand
	VectorOperand // only inside a record: see [Function.Elements]
	// IndexedOperand is an array's element chosen by a register, a[i+1]. Only parsed text has it: see [Operand.Index].
	IndexedOperand
)

const (
	kindBits   = 0xf
	typeShift  = 8
	ownerShift = 16
	ownerBits  = 0xffff << ownerShift
	// aboveInt64 tells an integer literal from 2⁶³ up from the negative one with the same bits. A literal has no owner.
	aboveInt64 = 1 << ownerShift

	markNot      = 1 << 4
	markNeg      = 1 << 5
	markSelected = 1 << 6
	markMisused  = 1 << 7 // the operand was given an offset and a selector, which share a field
	marks        = 0xf << 4
)

// Blank is the sink, _, which stands for a result that is not wanted.
var Blank = Operand{tag: uint32(BlankOperand)}

// Integer is any of Go's integer types.
type Integer interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// Imm returns an integer literal.
func Imm[T Integer](v T) Operand {
	if v > 0 && int64(v) < 0 {
		return Operand{tag: uint32(IntOperand) | aboveInt64, value: int64(v)}
	}
	return Operand{tag: uint32(IntOperand), value: int64(v)}
}

const f32Tag = uint32(F32Operand) | uint32(F32)<<typeShift

// ImmF32 returns a single-precision literal, which is written exactly, as 0f3F800000.
func ImmF32(v float32) Operand {
	return Operand{tag: f32Tag, value: int64(math.Float32bits(v))}
}

// ImmF64 returns a double-precision literal, which is written exactly, as 0d3FF0000000000000.
func ImmF64(v float64) Operand {
	return Operand{tag: uint32(F64Operand) | uint32(F64)<<typeShift, value: int64(math.Float64bits(v))}
}

// Kind says what the operand is.
func (o Operand) Kind() OperandKind { return OperandKind(o.tag & kindBits) }

// IsSet reports whether the operand is other than the zero Operand.
func (o Operand) IsSet() bool { return o.tag != 0 }

// IsRegister reports whether the operand is a register as it stands: with no offset, negation or selector.
func (o Operand) IsRegister() bool {
	return o.tag&(marks|kindBits) == uint32(RegisterOperand) && o.value == 0
}

// Type returns the type of a register, a special register, a variable or a floating-point literal, and otherwise 0.
func (o Operand) Type() Type { return Type(o.tag >> typeShift) }

// Value returns an integer literal, the bits of a floating-point one, or the offset of an address.
func (o Operand) Value() int64 {
	if o.tag&markSelected != 0 {
		return 0
	}
	return o.value
}

// Negative reports whether the operand is an integer literal below 0. One made from a uint64 never is, whatever its Value.
func (o Operand) Negative() bool {
	return o.tag&(ownerBits|kindBits) == uint32(IntOperand) && o.Value() < 0
}

// Register returns the index of a register in its function's [Function.Registers].
func (o Operand) Register() int { return int(o.index) }

// Symbol returns the symbol that the operand names.
func (o Operand) Symbol() SymbolID { return SymbolID(o.index) }

// Offset returns the address that lies some bytes after o.
func (o Operand) Offset(bytes int64) Operand {
	if o.tag&markSelected != 0 {
		o.tag |= markMisused
	}
	o.value += bytes
	return o
}

// indexed returns the address of the element of an array that a register plus a constant numbers.
func (o Operand) indexed(register Operand, constant int32) Operand {
	return Operand{o.tag&^kindBits | uint32(IndexedOperand), o.index, int64(constant)<<32 | int64(register.index)}
}

// Index returns the register and the constant of an [IndexedOperand]. [Operand.Symbol] is the array.
func (o Operand) Index() (register int, constant int32) {
	return int(uint32(o.value)), int32(o.value >> 32)
}

// Not returns the opposite of a predicate, !p.
func (o Operand) Not() Operand {
	if o.Kind() == IntOperand {
		return Imm(flag(o.value == 0))
	}
	o.tag ^= markNot
	return o
}

// Neg returns -o: of a literal, or of a register for the video instructions that take it.
func (o Operand) Neg() Operand {
	switch {
	case o.Kind() == F32Operand:
		o.value ^= 1 << 31
	case o.Kind() == F64Operand:
		o.value ^= math.MinInt64
	case o.Negative():
		return Imm(uint64(-o.value))
	case o.Kind() == IntOperand && uint64(o.value) <= 1<<63:
		return Imm(-o.value)
	default:
		o.tag ^= markNeg
	}
	return o
}

// Negated reports whether the operand is written with ! or -.
func (o Operand) Negated() bool { return o.tag&(markNot|markNeg) != 0 }

// Select returns the bytes or half-words of a register that a video instruction's selector, such as "b3210", names.
func (o Operand) Select(selector string) Operand {
	var letters [8]byte
	if copy(letters[:], selector) < len(selector) || o.value != 0 {
		o.tag |= markMisused
	}
	o.tag |= markSelected
	o.value = int64(binary.LittleEndian.Uint64(letters[:]))
	return o
}

// Selector returns what was given to [Operand.Select], or "".
func (o Operand) Selector() string {
	if o.tag&markSelected == 0 {
		return ""
	}
	return strings.TrimRight(string(binary.LittleEndian.AppendUint64(nil, uint64(o.value))), "\x00")
}

type specialRow struct {
	name      string
	typ       Type
	also      typeSet
	volatile  bool
	need      need
	directive string // that a kernel must have to read it
}

// ParseSpecial returns the special register spelled like "%tid.x", or an unset operand.
func ParseSpecial(name string) Operand {
	for i := range specialRows {
		if row := &specialRows[i]; row.name == name {
			return Operand{tag: uint32(SpecialOperand) | uint32(row.typ)<<typeShift, index: uint32(i)}
		}
	}
	return Operand{}
}

// Special returns the name of a special register, such as "%tid.x", or "" for another operand.
func (o Operand) Special() string {
	if o.Kind() != SpecialOperand {
		return ""
	}
	return specialRows[o.index].name
}

// Volatile reports whether o is a special register, such as a clock, of which two reads may differ.
func (o Operand) Volatile() bool {
	return o.Kind() == SpecialOperand && specialRows[o.index].volatile
}
