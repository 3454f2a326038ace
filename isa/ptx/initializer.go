package ptx

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Initializer is what a variable holds when its module is loaded. [Symbol.Fill] lays it out.
type Initializer struct {
	Values     []Initial
	Fields     []OpaqueField // of a texture, sampler or surface, which has no Values
	SetsLength bool          // the array is written with [], and its first dimension comes from the values
}

// Initial is one value of an [Initializer].
type Initial struct {
	// Value is a literal, or a variable or function with an offset. It is unset between empty braces.
	Value   Operand
	Generic bool  // the address is generic, not one in the variable's own space
	Byte    uint8 // 1 to 8 to take only that byte of the value, counted from the low end; else 0
	// Opens and Closes count the braces before and after it. A builder leaves them 0.
	Opens, Closes uint8
}

// OpaqueField is one setting of a texture, sampler or surface, such as filter_mode = nearest.
type OpaqueField struct{ Name, Value string }

// Fill writes a variable's initial values into memory, which holds [Symbol.Size] zero bytes.
// It asks address where each variable or function that they name lies.
//
// The values lie one after another, as ptxas puts them, even where the manual would pad a short inner list with zeros.
func (s *Symbol) Fill(memory []byte, address func(id SymbolID, generic bool) uint64) {
	if s.Initializer == nil {
		return
	}
	size := s.Type.Bits() / 8
	for _, initial := range s.Initializer.Values {
		o := initial.Value
		bits := uint64(o.value)
		switch kind := o.Kind(); {
		case kind == UnsetOperand:
			continue
		case kind == SymbolOperand:
			bits += address(o.Symbol(), initial.Generic)
		case kind == F64Operand && size == 4:
			bits = uint64(math.Float32bits(float32(math.Float64frombits(bits))))
		}
		if initial.Byte != 0 {
			bits = bits >> (8 * (initial.Byte - 1)) & 0xFF
		}
		var word [8]byte
		binary.LittleEndian.PutUint64(word[:], bits)
		copy(memory[:size], word[:])
		memory = memory[size:]
	}
}

// checkInitializer checks what a builder was given: one value for a scalar, or a row of them inside all the braces.
func (m *Module) checkInitializer(s *Symbol) error {
	values := s.Initializer.Values
	depth := len(s.Dims) + int(flag(s.Vector != 0))
	if s.Type.Kind() == OpaqueKind {
		for _, field := range s.Initializer.Fields {
			if err := field.check(s.Type); err != nil {
				return err
			}
		}
		return nil
	}
	if room := s.Size() * 8 / max(s.Type.Bits(), 1); depth > 1 || len(values) == 0 || len(values) > room || s.Vector != 0 && len(values) < room {
		return fmt.Errorf("variable %q: an initializer holds the value of a scalar, all those of a vector, or the first of an array of one dimension", s.Name)
	}
	row := make([]Initial, len(values))
	for i, value := range values {
		if err := m.checkInitial(s.Type, value); err != nil {
			return err
		}
		if !value.Value.IsSet() {
			return fmt.Errorf("variable %q: initial value %d is unset", s.Name, i)
		}
		row[i] = Initial{Value: value.Value, Generic: value.Generic, Byte: value.Byte}
	}
	row[0].Opens, row[len(row)-1].Closes = uint8(depth), uint8(depth)
	s.Initializer = &Initializer{Values: row}
	return nil
}

// checkInitial returns an error unless a value suits a variable of a type.
func (m *Module) checkInitial(t Type, value Initial) error {
	switch o := value.Value; {
	case value.Byte > 8:
		return fmt.Errorf("a value has no byte %d", value.Byte)
	case o.Kind() == IntOperand && t.Kind() == FloatKind:
		return fmt.Errorf("a .%v variable cannot hold an integer; write a number with a point, such as 1.0", t)
	case o.Kind() == F32Operand || o.Kind() == F64Operand:
		if t.Kind() != FloatKind && t.Kind() != BitsKind || value.Byte != 0 {
			return fmt.Errorf("a .%v variable cannot hold a floating-point number; want an integer", t)
		}
	case o.Kind() == SymbolOperand && o.tag&ownerBits == m.owner && int(o.index) < len(m.symbols):
		return m.checkInitialAddress(t, value, &m.symbols[o.index])
	case o.Kind() != IntOperand && o.IsSet():
		return errors.New("an initial value is a literal, a variable or a function")
	case value.Byte != 0:
		return m.RequireDirective("global with a masked number")
	}
	return nil
}

func (m *Module) checkInitialAddress(t Type, value Initial, named *Symbol) error {
	switch {
	case named.Kind != FunctionSymbol && !slices.Contains([]Space{Global, Const}, named.Space):
		return fmt.Errorf("%s cannot be an initial value; want a function, or a .global or .const variable", named.Name)
	case named.Kind == FunctionSymbol && (value.Generic || value.Value.value != 0):
		return fmt.Errorf("%s is a function, whose address takes no offset and no generic()", named.Name)
	case t.Kind() != UnsignedKind || value.Byte == 0 && t.Bits() < 32:
		return fmt.Errorf("a .%v variable cannot hold the address of %s; want .u32 or .u64, or a mask such as 0xFF(%[2]s)", t, named.Name)
	case value.Byte != 0:
		return m.RequireDirective("global with a masked address")
	case named.Kind == FunctionSymbol && named.Function.Kernel:
		return m.RequireDirective("global with a kernel's address")
	}
	return nil
}

// check returns an error unless a variable of an opaque type has the setting.
func (f OpaqueField) check(t Type) error {
	const (
		extents  = "width height depth channel_data_type channel_order array_size"
		sampling = "filter_mode addr_mode_0 addr_mode_1 addr_mode_2"
	)
	names := extents + " memory_layout"
	switch t {
	case TexRef:
		names = extents + " normalized_coords num_mipmap_levels num_samples " + sampling
	case SamplerRef:
		names = "force_unnormalized_coords " + sampling
	}
	var words string
	switch {
	case !listed(names, f.Name):
		return fmt.Errorf("a .%v has no setting %s; want %s", t, f.Name, oneOf(strings.Fields(names)))
	case f.Name == "filter_mode":
		words = "nearest linear"
	case listed(sampling, f.Name):
		words = "wrap mirror clamp_ogl clamp_to_edge clamp_to_border"
	}
	if _, err := strconv.ParseInt(f.Value, 10, 64); err != nil && !listed(words, f.Value) {
		return fmt.Errorf("%s cannot be %s; want %s", f.Name, f.Value, oneOf(append(strings.Fields(words), "a number")))
	}
	return nil
}
