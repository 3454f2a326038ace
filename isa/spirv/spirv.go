// Package spirv reads and writes SPIR-V. Each instruction of the Khronos
// grammar is a struct with Append, Decode and Emit methods:
//
//	sum := spirv.OpIAdd{Type: u32, Operand1: x, Operand2: y}.Emit(stream)
//
// Emit writes to a [Stream], or to a builder that stands on one. [Decode] reads a
// whole module as structs, and [Check] judges one by the grammar. For tools that
// treat all instructions alike, [Core] gives the grammar as tables and a
// [Walker] finds the operands of encoded instructions.
//
// A program links only the structs that it names, and the tables only if it
// reads a module or prints an opcode's name.
package spirv

import (
	"math"
	"strconv"
)

// ID names a type, a value, a label or a function. No ID is 0: an optional
// operand of 0 is left out, and a Result of 0 lets Emit choose one.
type ID uint32

// Opcode is the number of an instruction.
type Opcode uint16

// String returns the instruction's name, such as "OpIAdd".
func (op Opcode) String() string {
	if info := core.Instruction(op); info != nil {
		return info.Name
	}
	return "Opcode(" + strconv.Itoa(int(op)) + ")"
}

// Version is a version of SPIR-V, as a module's header holds it.
type Version uint32

// The versions of SPIR-V.
const (
	Version1_0 Version = 0x10000 + iota<<8
	Version1_1
	Version1_2
	Version1_3
	Version1_4
	Version1_5
	Version1_6

	// VersionNone is above every version. What is there since then is in no core version.
	VersionNone Version = math.MaxUint32
)

// String returns the version as in "1.3".
func (v Version) String() string {
	if v == VersionNone {
		return "none"
	}
	return strconv.Itoa(int(v>>16&0xff)) + "." + strconv.Itoa(int(v>>8&0xff))
}

// MaxInstructionWords is the most words that one instruction can have.
const MaxInstructionWords = math.MaxUint16

// Instruction is a pointer to an instruction struct, or a [Raw].
type Instruction interface {
	Opcode() Opcode
	// Append adds the encoded instruction to dst. On an error it adds nothing.
	Append(dst []uint32) ([]uint32, error)
}

// Decodable is a pointer to an instruction struct.
type Decodable interface {
	Instruction
	// Decode fills the struct from one whole instruction. Its slices then share memory with in.
	Decode(in Raw) error
}

// Optional is an operand that may be left out, where 0 is a legal value.
type Optional[T any] struct {
	Value   T
	Present bool
}

// Some returns an optional operand that is present.
func Some[T any](value T) Optional[T] { return Optional[T]{value, true} }

// Pair is two operands that repeat together, such as a value of OpPhi and the block it comes from.
type Pair[A, B ~uint32] struct {
	First  A
	Second B
}

// Case is one case of OpSwitch. A negative literal is sign-extended.
type Case struct {
	Literal uint64
	Label   ID
}

// Number is a literal that is as wide as its type. One of fewer than 32 bits
// fills a word: sign-extended if its type is a signed integer, else zero-extended.
type Number struct {
	Bits uint64
	Wide bool // two words, for a type of more than 32 bits
}

// Uint32 returns the literal of an unsigned integer of up to 32 bits, or of a narrow float's bits.
func Uint32(v uint32) Number { return Number{Bits: uint64(v)} }

// Int32 returns the literal of a signed integer of up to 32 bits.
func Int32(v int32) Number { return Uint32(uint32(v)) }

// Float32 returns the literal of a 32-bit float.
func Float32(v float32) Number { return Uint32(math.Float32bits(v)) }

// Uint64 returns the literal of an unsigned 64-bit integer.
func Uint64(v uint64) Number { return Number{Bits: v, Wide: true} }

// Int64 returns the literal of a signed 64-bit integer.
func Int64(v int64) Number { return Uint64(uint64(v)) }

// Float64 returns the literal of a 64-bit float.
func Float64(v float64) Number { return Uint64(math.Float64bits(v)) }
