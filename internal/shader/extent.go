package shader

import "github.com/gpuisa/gpuisa/isa/spirv"

// A Reach is how a shader uses a binding, which decides what a device must do to keep it within a slice.
type Reach struct {
	// Unit is the size of the narrowest number in the buffer, under any of its types, and Word that under its coarsest type.
	Unit, Word int
	// Measured is the runtime arrays whose length the shader asks for.
	Measured []Array
	// Writable is false if the shader promises not to write.
	Writable bool
}

// An Array is where the runtime array that ends a buffer starts, and the size of its elements.
type Array struct{ Offset, Stride int }

// Length returns the number of whole elements in a buffer of the given size.
func (a Array) Length(bytes int) int { return max(bytes-a.Offset, 0) / a.Stride }

// reach adds one variable's view of a buffer to what is known of its binding.
func (m *Module) reach(r Reach, variable spirv.ID, block *spirv.OpTypeStruct, measured map[spirv.ID]bool) Reach {
	unit := max(m.units[block.Result], 1)
	r.Unit, r.Word = narrower(r.Unit, unit), max(r.Word, unit)
	_, readOnly := m.decoration(variable, whole, spirv.DecorationNonWritable)
	for i, member := range block.MemberTypes {
		_, constant := m.decoration(block.Result, i, spirv.DecorationNonWritable)
		r.Writable = r.Writable || !readOnly && !constant
		if _, isArray := m.types[member].(*spirv.OpTypeRuntimeArray); isArray && (measured[variable] || measured[block.Result]) {
			offset, _ := m.decoration(block.Result, i, spirv.DecorationOffset)
			stride, _ := m.decoration(member, whole, spirv.DecorationArrayStride)
			r.Measured = append(r.Measured, Array{int(offset), max(int(stride), 1)})
		}
	}
	return r
}

// narrower returns the smaller of two sizes, of which 0 is none.
func narrower(a, b int) int {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}

// measured returns the variables whose length is asked for, or their block's type where the pointer is computed.
func (m *Module) measured() map[spirv.ID]bool {
	variables, measured := map[spirv.ID]bool{}, map[spirv.ID]bool{}
	for _, in := range m.Instructions {
		switch in := in.(type) {
		case *spirv.OpVariable:
			variables[in.Result] = true
		case *spirv.OpArrayLength:
			if variables[in.Structure] {
				measured[in.Structure] = true
			} else if pointer, ok := m.types[m.context.TypeOf(in.Structure)].(*spirv.OpTypePointer); ok {
				measured[pointer.TypeOperand] = true
			}
		}
	}
	return measured
}
