package shader

import (
	"fmt"

	"github.com/gpuisa/gpuisa/isa/spirv"
)

// An Atomic is one kind of atomic operation. A device offers each for itself, though one capability covers several.
type Atomic struct {
	Operation AtomicOperation
	Number    Number
	Bits      int
	// Shared tells workgroup memory from a buffer.
	Shared bool
}

// An AtomicOperation is a group of instructions that devices offer together.
type AtomicOperation uint8

// The groups. Move is loading, storing and exchanging.
const (
	Move AtomicOperation = iota
	Add
	MinMax
	Logic
)

var atomicOperations = map[spirv.Opcode]AtomicOperation{
	spirv.OpcodeAtomicLoad: Move, spirv.OpcodeAtomicStore: Move, spirv.OpcodeAtomicExchange: Move,
	spirv.OpcodeAtomicCompareExchange: Move, spirv.OpcodeAtomicCompareExchangeWeak: Move,
	spirv.OpcodeAtomicIIncrement: Add, spirv.OpcodeAtomicIDecrement: Add, spirv.OpcodeAtomicIAdd: Add, spirv.OpcodeAtomicISub: Add, spirv.OpcodeAtomicFAddEXT: Add,
	spirv.OpcodeAtomicSMin: MinMax, spirv.OpcodeAtomicUMin: MinMax, spirv.OpcodeAtomicFMinEXT: MinMax,
	spirv.OpcodeAtomicSMax: MinMax, spirv.OpcodeAtomicUMax: MinMax, spirv.OpcodeAtomicFMaxEXT: MinMax,
	spirv.OpcodeAtomicAnd: Logic, spirv.OpcodeAtomicOr: Logic, spirv.OpcodeAtomicXor: Logic,
}

// Atomics returns the kind of each atomic instruction. One through a generic pointer counts for both kinds of memory.
func (m *Module) Atomics() (atomics []Atomic) {
	for _, in := range m.raw {
		operation, ok := atomicOperations[in.Opcode()]
		if !ok {
			continue
		}
		typ, pointer := spirv.ID(in[1]), spirv.ID(in[3])
		if in.Opcode() == spirv.OpcodeAtomicStore {
			typ, pointer = m.context.TypeOf(spirv.ID(in[4])), spirv.ID(in[1])
		}
		class := m.classes[m.context.TypeOf(pointer)]
		a := Atomic{operation, m.number(typ), m.Bits(typ), class == spirv.StorageClassWorkgroup}
		if atomics = append(atomics, a); class == spirv.StorageClassGeneric {
			a.Shared = true
			atomics = append(atomics, a)
		}
	}
	return atomics
}

// Bits returns the width of a number type, or of a vector's components.
func (m *Module) Bits(typ spirv.ID) int { return 8 * m.sizes[typ] / max(m.Components(typ), 1) }

// FloatControls returns the widths for which the entry point has a mode such as DenormPreserve.
func (m *Module) FloatControls(mode spirv.ExecutionMode) (widths []int) {
	for params := range m.modes(mode) {
		widths = append(widths, int(params[0]))
	}
	return widths
}

// PreservedWidths returns the widths of the floats whose signed zeros, infinities or NaNs the
// module asks to keep, by the modes and decorations of either version of the float controls.
func (m *Module) PreservedWidths() []int {
	const relaxed = spirv.FPFastMathModeNSZ | spirv.FPFastMathModeNotInf | spirv.FPFastMathModeNotNaN
	widths := m.FloatControls(spirv.ExecutionModeSignedZeroInfNanPreserve)
	note := func(typ spirv.ID, flags uint32) {
		if m.number(typ) == Float && spirv.FPFastMathMode(flags)&relaxed != relaxed {
			widths = append(widths, m.Bits(typ))
		}
	}
	for params := range m.modes(spirv.ExecutionModeFPFastMathDefault) {
		note(spirv.ID(params[0]), m.constants[spirv.ID(params[1])])
	}
	for _, in := range spirv.All[*spirv.OpDecorate](m.Module) {
		if in.Decoration.Value == spirv.DecorationFPFastMathMode {
			note(m.context.TypeOf(in.Target), in.Decoration.Params[0])
		}
	}
	return widths
}

// String names the atomic for an error, as in "f32 atomic add in workgroup memory".
func (a Atomic) String() string {
	number, place := "i", "a buffer"
	if a.Number == Float {
		number = "f"
	}
	if a.Shared {
		place = "workgroup memory"
	}
	operation := [...]string{Move: "load, store or exchange", Add: "add", MinMax: "min or max", Logic: "logic"}[a.Operation]
	return fmt.Sprintf("%s%d atomic %s in %s", number, a.Bits, operation, place)
}

// Scope returns the value of an instruction's scope operand.
func (m *Module) Scope(id spirv.ID) spirv.Scope { return spirv.Scope(m.constants[id]) }
