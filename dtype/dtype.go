// Package dtype is the type of a tensor's elements, as every other package names it: in tensors,
// tensor maps, matrix shapes, instruction descriptors and recipes.
package dtype

import (
	"fmt"
	"strings"

	"github.com/gpuisa/gpuisa/minifloat"
)

// Type is the type of an element. The zero Type is none.
type Type uint8

// The types. Those of 4 bits lie two to a byte, low half first.
const (
	U8 Type = iota + 1
	I8
	U16
	I16
	U32
	I32
	U64
	I64
	F16
	BF16
	// TF32 is an f32 of which the tensor cores read only the top 19 bits.
	TF32
	F32
	F64
	E4M3
	E5M2
	E2M3
	E3M2
	E2M1
	// UE8M0 and UE4M3 are scale factors.
	UE8M0
	UE4M3
	// NVFP4 is E2M1 with a UE4M3 scale factor for each 16 elements of a row.
	NVFP4
	// MXFP4 is E2M1 with a UE8M0 scale factor for each 32 elements of a row.
	MXFP4
	// I4 is a signed integer, from -8 to 7.
	I4
	// Int4 is I4 with a BF16 scale factor for each 128 elements of a row, for a model's weights.
	Int4
	// E4M3Block is E4M3 with an F32 scale factor for each 128 elements of a row, or of 128 rows.
	E4M3Block
)

type kind uint8

const (
	unsigned kind = iota + 1
	signed
	float
)

type facts struct {
	name   string
	bits   int
	kind   kind
	format minifloat.Format
	// block is how many elements share a scale factor of type scale, and element is their own type.
	block          int
	element, scale Type
}

var table = [...]facts{
	U8:        {name: "u8", bits: 8, kind: unsigned},
	I8:        {name: "i8", bits: 8, kind: signed},
	U16:       {name: "u16", bits: 16, kind: unsigned},
	I16:       {name: "i16", bits: 16, kind: signed},
	U32:       {name: "u32", bits: 32, kind: unsigned},
	I32:       {name: "i32", bits: 32, kind: signed},
	U64:       {name: "u64", bits: 64, kind: unsigned},
	I64:       {name: "i64", bits: 64, kind: signed},
	F16:       {name: "f16", bits: 16, kind: float, format: minifloat.F16},
	BF16:      {name: "bf16", bits: 16, kind: float, format: minifloat.BF16},
	TF32:      {name: "tf32", bits: 32, kind: float, format: minifloat.TF32},
	F32:       {name: "f32", bits: 32, kind: float, format: minifloat.F32},
	F64:       {name: "f64", bits: 64, kind: float},
	E4M3:      {name: "e4m3", bits: 8, kind: float, format: minifloat.E4M3},
	E5M2:      {name: "e5m2", bits: 8, kind: float, format: minifloat.E5M2},
	E2M3:      {name: "e2m3", bits: 6, kind: float, format: minifloat.E2M3},
	E3M2:      {name: "e3m2", bits: 6, kind: float, format: minifloat.E3M2},
	E2M1:      {name: "e2m1", bits: 4, kind: float, format: minifloat.E2M1},
	UE8M0:     {name: "ue8m0", bits: 8, kind: float, format: minifloat.UE8M0},
	UE4M3:     {name: "ue4m3", bits: 8, kind: float, format: minifloat.UE4M3},
	NVFP4:     {name: "nvfp4", bits: 4, kind: float, format: minifloat.E2M1, block: 16, element: E2M1, scale: UE4M3},
	MXFP4:     {name: "mxfp4", bits: 4, kind: float, format: minifloat.E2M1, block: 32, element: E2M1, scale: UE8M0},
	I4:        {name: "i4", bits: 4, kind: signed},
	Int4:      {name: "int4", bits: 4, kind: signed, block: 128, element: I4, scale: BF16},
	E4M3Block: {name: "e4m3-block", bits: 8, kind: float, format: minifloat.E4M3, block: 128, element: E4M3, scale: F32},
}

func (t Type) facts() *facts {
	if int(t) >= len(table) {
		t = 0
	}
	return &table[t]
}

// All returns every type.
func All() []Type {
	all := make([]Type, len(table)-1)
	for i := range all {
		all[i] = Type(i + 1)
	}
	return all
}

// Parse returns the type of a name such as bf16.
func Parse(name string) (Type, error) {
	var names []string
	for _, t := range All() {
		if t.String() == name {
			return t, nil
		}
		names = append(names, t.String())
	}
	return 0, fmt.Errorf("there is no type %q; choose one of %s", name, strings.Join(names, ", "))
}

// Valid reports whether t is one of the constants.
func (t Type) Valid() bool { return t.Bits() != 0 }

// String returns the name that Parse reads.
func (t Type) String() string {
	switch {
	case t == 0:
		return "none"
	case !t.Valid():
		return fmt.Sprintf("Type(%d)", uint8(t))
	}
	return t.facts().name
}

// Bits returns the width of one element, or 0 if t is not valid.
func (t Type) Bits() int { return t.facts().bits }

// Bytes returns the room that n elements take, end to end.
func (t Type) Bytes(n int) int { return (n*t.Bits() + 7) / 8 }

// IsInteger reports whether t is a signed or an unsigned integer, with no scale factors.
func (t Type) IsInteger() bool { return t.Valid() && !t.IsFloat() }

// IsSigned reports whether t's elements are signed integers.
func (t Type) IsSigned() bool { return t.facts().kind == signed }

// IsFloat reports whether t is a floating-point type, or has scale factors.
func (t Type) IsFloat() bool { return t.facts().kind == float || t.ScaleBlock() > 0 }

// Format returns how the host rounds to t. It is 0 for integers and for F64, which are Go's own.
func (t Type) Format() minifloat.Format { return t.facts().format }

// Element returns the type of the elements without their scale factors: E2M1 for NVFP4, say. A type with none is its own.
func (t Type) Element() Type {
	if t.ScaleBlock() == 0 {
		return t
	}
	return t.facts().element
}

// Scale returns the type of the scale factors, or 0 if t has none.
func (t Type) Scale() Type { return t.facts().scale }

// ScaleBlock returns how many elements share a scale factor, or 0 if t has none.
func (t Type) ScaleBlock() int { return t.facts().block }

// Scales returns the number of scale factors of a row of n elements.
func (t Type) Scales(n int) int {
	block := t.ScaleBlock()
	if block == 0 {
		return 0
	}
	return (n + block - 1) / block
}
