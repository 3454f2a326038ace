package recipe

import (
	"fmt"
	"strings"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/minifloat"
)

// Type is the type of a matrix's elements.
type Type uint8

// The types. F32 and I32 are for results.
const (
	F16 Type = iota + 1
	BF16
	I8
	E4M3
	E5M2
	// NVFP4 is e2m1 with a ue4m3 scale factor for each 16 elements of a row.
	NVFP4
	// MXFP4 is e2m1 with a ue8m0 scale factor for each 32 elements of a row.
	MXFP4
	F32
	I32
)

type typeFacts struct {
	name    string
	element device.Element
	// format is 0 for an integer.
	format minifloat.Format
	// block is how many elements share a scale factor, whose format is scale.
	block int
	scale minifloat.Format
}

var types = [...]typeFacts{
	F16:   {name: "f16", element: device.Float16, format: minifloat.F16},
	BF16:  {name: "bf16", element: device.BFloat16, format: minifloat.BF16},
	I8:    {name: "i8", element: device.Int8},
	E4M3:  {name: "e4m3", element: device.Float8E4M3, format: minifloat.E4M3},
	E5M2:  {name: "e5m2", element: device.Float8E5M2, format: minifloat.E5M2},
	NVFP4: {name: "nvfp4", element: device.Packed4, format: minifloat.E2M1, block: 16, scale: minifloat.UE4M3},
	MXFP4: {name: "mxfp4", element: device.Packed4, format: minifloat.E2M1, block: 32, scale: minifloat.UE8M0},
	F32:   {name: "f32", element: device.Float32, format: minifloat.F32},
	I32:   {name: "i32", element: device.Int32},
}

func (t Type) valid() bool { return t >= F16 && int(t) < len(types) }

func (t Type) facts() typeFacts {
	if !t.valid() {
		return typeFacts{name: fmt.Sprintf("Type(%d)", uint8(t))}
	}
	return types[t]
}

// ParseType returns the type of a name such as bf16.
func ParseType(name string) (Type, error) {
	var names []string
	for t := F16; t.valid(); t++ {
		if t.String() == name {
			return t, nil
		}
		names = append(names, t.String())
	}
	return 0, fmt.Errorf("there is no type %q; choose one of %s", name, strings.Join(names, ", "))
}

// String returns the name that ParseType reads.
func (t Type) String() string { return t.facts().name }

// Element returns the type as a device names it, in tensor maps and matrix shapes.
func (t Type) Element() device.Element { return t.facts().element }

// Bits returns the width of one element.
func (t Type) Bits() int { return t.Element().Bits() }

// Bytes returns the room that a row of n elements takes.
func (t Type) Bytes(n int) int { return ceilDiv(n*t.Bits(), 8) }

// IsInteger reports whether t is I8 or I32.
func (t Type) IsInteger() bool { return t == I8 || t == I32 }

// ScaleBlock returns how many elements share a scale factor, or 0 if the type has none.
func (t Type) ScaleBlock() int { return t.facts().block }

// Scales returns the number of scale factors, a byte each, of a row of n elements.
func (t Type) Scales(n int) int {
	if t.ScaleBlock() == 0 {
		return 0
	}
	return ceilDiv(n, t.ScaleBlock())
}
