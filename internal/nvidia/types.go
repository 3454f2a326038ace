package nvidia

import (
	"slices"
	"strings"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// The two sets of types have the same names, but that PTX spells a signed integer with s.
var ptxTypes, elements = func() (to [256]ptx.Type, from [256]dtype.Type) {
	for _, t := range dtype.All() {
		name := t.Element().String()
		if t.IsSigned() {
			name = strings.Replace(name, "i", "s", 1)
		}
		to[t] = ptx.ParseType(name)
		from[to[t]] = t.Element()
	}
	return to, from
}()

// PTXType returns PTX's name for an element type, or 0.
func PTXType(t dtype.Type) ptx.Type { return ptxTypes[t] }

// ElementOf is the inverse of PTXType. It is 0 for predicates, untyped bits and packed types.
func ElementOf(t ptx.Type) dtype.Type { return elements[t] }

// A MapType is a kind of element that a tensor map tells apart. Its last three fields are those of device.TensorMap.
type MapType struct {
	Name                   string
	Element                dtype.Type
	FlushDenormals, Padded bool
}

// MapTypes is indexed by the CUDA driver's CUtensorMapDataType.
var MapTypes = [...]MapType{
	{Name: "u8", Element: dtype.U8},
	{Name: "u16", Element: dtype.U16},
	{Name: "u32", Element: dtype.U32},
	{Name: "i32", Element: dtype.I32},
	{Name: "u64", Element: dtype.U64},
	{Name: "i64", Element: dtype.I64},
	{Name: "f16", Element: dtype.F16},
	{Name: "f32", Element: dtype.F32},
	{Name: "f64", Element: dtype.F64},
	{Name: "bf16", Element: dtype.BF16},
	{Name: "f32.ftz", Element: dtype.F32, FlushDenormals: true},
	{Name: "tf32", Element: dtype.TF32},
	{Name: "tf32.ftz", Element: dtype.TF32, FlushDenormals: true},
	{Name: "b4x16", Element: dtype.E2M1},
	{Name: "b4x16_p64", Element: dtype.E2M1, Padded: true},
	{Name: "b6x16_p32", Element: dtype.E2M3, Padded: true},
}

// MapTypeOf returns an index of MapTypes, or -1 if there is no such kind.
// A type that TMA does not know is moved as the first one of its width.
func MapTypeOf(t dtype.Type, flushDenormals, padded bool) int {
	if i := slices.IndexFunc(MapTypes[:], func(m MapType) bool {
		return m.Element == t && m.FlushDenormals == flushDenormals && m.Padded == padded
	}); i >= 0 || flushDenormals {
		return i
	}
	return slices.IndexFunc(MapTypes[:], func(m MapType) bool { return !m.FlushDenormals && m.Padded == padded && m.Element.Bits() == t.Bits() })
}
