package shader

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

// A Binding is a place for Count buffers in a descriptor set.
type Binding struct {
	Set, Binding, Count uint32
	// Uniform tells a uniform buffer from a storage buffer.
	Uniform bool
	Reach
}

// maxBinding is a limit of ours, since drivers take memory for every number up to the highest.
const maxBinding = 1<<16 - 1

// Bindings returns a shader's bindings, in order of set and binding.
func (m *Module) Bindings() ([]Binding, error) {
	bindings, measured := map[[2]uint32]Binding{}, m.measured()
	for _, in := range spirv.All[*spirv.OpUntypedVariableKHR](m.Module) {
		if in.StorageClass != spirv.StorageClassFunction && in.StorageClass != spirv.StorageClassPrivate {
			return nil, fmt.Errorf("%w: %%%d is an untyped %v variable; declare it with OpVariable", device.ErrUnsupported, in.Result, in.StorageClass)
		}
	}
	for _, v := range m.variables() {
		if !slices.Contains([]spirv.StorageClass{spirv.StorageClassStorageBuffer, spirv.StorageClassUniform, spirv.StorageClassUniformConstant}, v.StorageClass) {
			continue
		}
		set, hasSet := m.decoration(v.Result, whole, spirv.DecorationDescriptorSet)
		number, hasNumber := m.decoration(v.Result, whole, spirv.DecorationBinding)
		if !hasSet || !hasNumber {
			return nil, fmt.Errorf("the variable %%%d needs both a DescriptorSet and a Binding decoration", v.Result)
		}
		if number > maxBinding {
			return nil, fmt.Errorf("%w: binding %d; the highest is %d", device.ErrUnsupported, number, maxBinding)
		}
		b, block := Binding{Set: set, Binding: number, Count: 1}, m.pointee(v)
		if array, ok := m.types[block].(*spirv.OpTypeArray); ok {
			b.Count, block = m.constants[array.Length], array.ElementType
		}
		members, ok := m.types[block].(*spirv.OpTypeStruct)
		if !ok || b.Count == 0 {
			return nil, fmt.Errorf("%w: set %d, binding %d must be a buffer or a fixed array of them; there are no images or samplers",
				device.ErrUnsupported, set, number)
		}
		_, oldStorage := m.decoration(block, whole, spirv.DecorationBufferBlock)
		b.Uniform = v.StorageClass == spirv.StorageClassUniform && !oldStorage
		// Variables may view one buffer as several types.
		other, aliased := bindings[[2]uint32{set, number}]
		if aliased && (other.Count != b.Count || other.Uniform != b.Uniform) {
			return nil, fmt.Errorf("the variables at set %d, binding %d must be the same kind and number of buffers", set, number)
		}
		b.Reach = m.reach(other.Reach, v.Result, members, measured)
		b.Writable = b.Writable && !b.Uniform
		bindings[[2]uint32{set, number}] = b
	}
	return slices.SortedFunc(maps.Values(bindings), func(a, b Binding) int {
		return cmp.Or(cmp.Compare(a.Set, b.Set), cmp.Compare(a.Binding, b.Binding))
	}), nil
}

// A Slot is one number or buffer address among the push constants.
type Slot struct {
	Offset, Size int
	Number       Number
}

// Number says which kind of number a slot or a parameter is, or holds if it is a vector. It is 0 for anything else.
type Number uint8

// The kinds of number.
const (
	Integer Number = iota + 1
	Float
)

func (m *Module) number(id spirv.ID) Number {
	if vector, ok := m.types[id].(*spirv.OpTypeVector); ok {
		id = vector.ComponentType
	}
	switch m.types[id].(type) {
	case *spirv.OpTypeInt:
		return Integer
	case *spirv.OpTypeFloat:
		return Float
	}
	return 0
}

// PushConstants returns the numbers of a shader's push constants, with vectors, arrays and structs taken apart.
// They must lie within limit bytes.
func (m *Module) PushConstants(limit int) ([]Slot, error) {
	variables := slices.DeleteFunc(m.variables(), func(v *spirv.OpVariable) bool { return v.StorageClass != spirv.StorageClassPushConstant })
	if len(variables) == 0 {
		return nil, nil
	}
	if len(variables) > 1 {
		return nil, fmt.Errorf("%w: the module has %d push-constant blocks; only SPIR-V 1.4 and later say which is an entry point's",
			device.ErrUnsupported, len(variables))
	}
	f := flattener{Module: m, limit: limit, steps: 16 * limit}
	if !f.flatten(m.pointee(variables[0]), 0, matrixLayout{}) {
		return nil, fmt.Errorf("%w: the push constants must be numbers and addresses within the device's %d bytes", device.ErrUnsupported, limit)
	}
	return f.slots, nil
}

type flattener struct {
	*Module
	slots []Slot
	// steps bounds the work on types that nest without taking room.
	limit, steps int
}

type matrixLayout struct {
	stride   int
	rowMajor bool
}

func (f *flattener) flatten(id spirv.ID, offset int, layout matrixLayout) bool {
	if f.steps--; f.steps < 0 {
		return false
	}
	repeat := func(element spirv.ID, offset int, count uint32, stride int) bool {
		for i := range int(count) {
			if !f.flatten(element, offset+i*stride, layout) {
				return false
			}
		}
		return count > 0
	}
	switch t := f.types[id].(type) {
	case *spirv.OpTypeInt, *spirv.OpTypeFloat, *spirv.OpTypePointer:
		f.slots = append(f.slots, Slot{offset, f.sizes[id], f.number(id)})
		return f.sizes[id] > 0 && offset+f.sizes[id] <= f.limit
	case *spirv.OpTypeVector:
		if layout.rowMajor {
			return repeat(t.ComponentType, offset, t.ComponentCount, layout.stride)
		}
		return repeat(t.ComponentType, offset, t.ComponentCount, f.sizes[t.ComponentType])
	case *spirv.OpTypeMatrix:
		if column, ok := f.types[t.ColumnType].(*spirv.OpTypeVector); ok && layout.rowMajor {
			return repeat(t.ColumnType, offset, t.ColumnCount, f.sizes[column.ComponentType])
		}
		return repeat(t.ColumnType, offset, t.ColumnCount, layout.stride)
	case *spirv.OpTypeArray:
		stride, _ := f.decoration(id, whole, spirv.DecorationArrayStride)
		return repeat(t.ElementType, offset, f.constants[t.Length], int(stride))
	case *spirv.OpTypeStruct:
		for i, member := range t.MemberTypes {
			at, _ := f.decoration(id, i, spirv.DecorationOffset)
			stride, isMatrix := f.decoration(id, i, spirv.DecorationMatrixStride)
			_, rowMajor := f.decoration(id, i, spirv.DecorationRowMajor)
			if !f.flatten(member, offset+int(at), matrixLayout{int(stride), isMatrix && rowMajor}) {
				return false
			}
		}
		return true
	}
	return false
}

// ParameterKind is what an OpenCL kernel's parameter takes.
type ParameterKind uint8

// The kinds.
const (
	// ByValue takes a number, a vector or a struct.
	ByValue ParameterKind = iota
	// Global takes a buffer.
	Global
	// Local takes the size of workgroup memory to point to.
	Local
)

// A Parameter is one of an OpenCL kernel's. Size is that of a single number, and otherwise 0.
type Parameter struct {
	Kind   ParameterKind
	Size   int
	Number Number
	// Width is the size of a vector's numbers, and Layout that of anything that is passed by value.
	Width  int
	Layout Layout
}

// Parameters returns an OpenCL kernel's parameters.
func (m *Module) Parameters() ([]Parameter, error) {
	var types []spirv.ID
	for _, f := range spirv.All[*spirv.OpFunction](m.Module) {
		if signature, ok := m.types[f.FunctionType].(*spirv.OpTypeFunction); ok && f.Result == m.Entry.EntryPoint {
			types = signature.ParameterTypes
		}
	}
	parameters := make([]Parameter, len(types))
	layouts := m.layouts()
	for i, id := range types {
		parameters[i].Number, parameters[i].Layout = m.number(id), layouts[id]
		switch t := m.types[id].(type) {
		case *spirv.OpTypeInt, *spirv.OpTypeFloat:
			parameters[i].Size = m.sizes[id]
		case *spirv.OpTypeVector:
			parameters[i].Width = m.units[id]
		case *spirv.OpTypePointer:
			switch t.StorageClass {
			case spirv.StorageClassCrossWorkgroup, spirv.StorageClassUniformConstant:
				parameters[i].Kind = Global
			case spirv.StorageClassWorkgroup:
				parameters[i].Kind = Local
			case spirv.StorageClassFunction:
				parameters[i].Layout = layouts[t.TypeOperand]
			}
		case nil:
			return nil, fmt.Errorf("%w: parameter %d of %s must be a pointer, a number, a vector or a struct", device.ErrUnsupported, i+1, m.Entry.Name)
		}
	}
	return parameters, nil
}

// Imports returns the names of what the module leaves for a linker to find.
func (m *Module) Imports() (names []string) {
	for _, in := range spirv.All[*spirv.OpDecorate](m.Module) {
		params := in.Decoration.Params
		if in.Decoration.Value == spirv.DecorationLinkageAttributes && spirv.LinkageType(params[len(params)-1]) == spirv.LinkageTypeImport {
			name, _ := spirv.StringBytes(params)
			names = append(names, string(name))
		}
	}
	return names
}
