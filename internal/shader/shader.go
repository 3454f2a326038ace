// Package shader reads from a SPIR-V module what a driver must know before it may see the module.
package shader

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

// A Module is a module that the grammar finds nothing wrong with, and one of its entry points.
type Module struct {
	*spirv.Module
	// Words is the whole module in the host's byte order.
	Words []uint32
	Entry *spirv.OpEntryPoint

	raw         []spirv.Raw
	context     spirv.Context
	classes     map[spirv.ID]spirv.StorageClass
	units       map[spirv.ID]int
	specialized map[uint32]uint32
	types       map[spirv.ID]spirv.Instruction
	sizes       map[spirv.ID]int
	constants   map[spirv.ID]uint32
	composites  map[spirv.ID][]spirv.ID
	decorations map[decorated][]uint32
}

type decorated struct {
	id     spirv.ID
	member int // or whole
	kind   spirv.Decoration
}

const whole = -1

// Read reads a kernel whose entry point must be of the given model.
func Read(k device.Kernel, model spirv.ExecutionModel) (*Module, error) {
	// Drivers take a module's validity on trust, and may crash.
	if faults := spirv.Check(k.Code, spirv.Internal.Core()); len(faults) > 0 {
		return nil, fmt.Errorf("the module is not valid: %w", errors.Join(faults...))
	}
	decoded, err := spirv.Decode(k.Code)
	if err != nil {
		return nil, err
	}
	words, err := decoded.Append(nil)
	if err != nil {
		return nil, err
	}
	m := &Module{
		Module: decoded, Words: words, context: spirv.NewContext(spirv.Internal.Core(), len(words)),
		types: map[spirv.ID]spirv.Instruction{}, sizes: map[spirv.ID]int{}, constants: map[spirv.ID]uint32{},
		composites: map[spirv.ID][]spirv.ID{}, decorations: map[decorated][]uint32{},
		classes: map[spirv.ID]spirv.StorageClass{}, units: map[spirv.ID]int{}, specialized: map[uint32]uint32{},
	}
	rest := words[spirv.HeaderWords:]
	for _, in := range m.Instructions {
		var raw spirv.Raw
		if raw, rest, err = spirv.Cut(rest); err != nil {
			return nil, err
		}
		m.context.Define(spirv.Internal.Core().Instruction(raw.Opcode()), raw)
		m.raw = append(m.raw, raw)
		m.index(in)
	}
	return m, m.findEntry(k, model)
}

func (m *Module) index(in spirv.Instruction) {
	// A size is the least that a type can take, without padding. The cap keeps products from overflowing.
	define := func(id spirv.ID, size, unit int) { m.types[id], m.sizes[id], m.units[id] = in, min(size, 1<<30), unit }
	switch in := in.(type) {
	case *spirv.OpDecorate:
		m.decorations[decorated{in.Target, whole, in.Decoration.Value}] = in.Decoration.Params
	case *spirv.OpMemberDecorate:
		m.decorations[decorated{in.StructureType, int(in.Member), in.Decoration.Value}] = in.Decoration.Params
	case *spirv.OpConstant:
		m.constants[in.Result] = uint32(in.Value.Bits)
	case *spirv.OpSpecConstant:
		m.constants[in.Result] = uint32(in.Value.Bits)
		if id, ok := m.decoration(in.Result, whole, spirv.DecorationSpecId); ok {
			m.constants[in.Result] = cmp.Or(m.specialized[id], uint32(in.Value.Bits))
		}
	case *spirv.OpSpecConstantOp:
		m.fold(in)
	case *spirv.OpConstantNull:
		m.constants[in.Result] = 0
	case *spirv.OpConstantComposite:
		m.composites[in.Result] = in.Constituents
	case *spirv.OpSpecConstantComposite:
		m.composites[in.Result] = in.Constituents
	case *spirv.OpTypeInt:
		define(in.Result, int(in.Width/8), int(in.Width/8))
	case *spirv.OpTypeFloat:
		define(in.Result, int(in.Width/8), int(in.Width/8))
	case *spirv.OpTypePointer:
		m.classes[in.Result] = in.StorageClass
		define(in.Result, 8, 8)
	case *spirv.OpTypeUntypedPointerKHR:
		m.classes[in.Result] = in.StorageClass
	case *spirv.OpTypeVector:
		define(in.Result, m.sizes[in.ComponentType]*int(in.ComponentCount), m.units[in.ComponentType])
	case *spirv.OpTypeMatrix:
		define(in.Result, m.sizes[in.ColumnType]*int(in.ColumnCount), m.units[in.ColumnType])
	case *spirv.OpTypeArray:
		define(in.Result, m.sizes[in.ElementType]*int(m.constants[in.Length]), m.units[in.ElementType])
	case *spirv.OpTypeRuntimeArray:
		define(in.Result, 0, m.units[in.ElementType])
	case *spirv.OpTypeStruct:
		size, unit := 0, 0
		for _, member := range in.MemberTypes {
			size, unit = size+m.sizes[member], narrower(unit, m.units[member])
		}
		define(in.Result, size, unit)
	case *spirv.OpTypeCooperativeMatrixKHR:
		define(in.Result, 0, 0)
	case *spirv.OpTypeFunction:
		define(in.Result, 0, 0)
	}
}

// fold works out the operations by which shaders size their arrays from the block. Others stay unknown.
func (m *Module) fold(in *spirv.OpSpecConstantOp) {
	if len(in.Operands) != 2 {
		return
	}
	if parts := m.composites[spirv.ID(in.Operands[0])]; in.OpcodeOperand == spirv.OpcodeCompositeExtract && int(in.Operands[1]) < len(parts) {
		if part, known := m.constants[parts[in.Operands[1]]]; known {
			m.constants[in.Result] = part
		}
		return
	}
	a, knownA := m.constants[spirv.ID(in.Operands[0])]
	b, knownB := m.constants[spirv.ID(in.Operands[1])]
	value, folds := map[spirv.Opcode]uint32{
		spirv.OpcodeIAdd: a + b, spirv.OpcodeISub: a - b, spirv.OpcodeIMul: a * b, spirv.OpcodeUDiv: a / max(b, 1),
		spirv.OpcodeSDiv: uint32(int32(a) / cmp.Or(int32(b), 1)), spirv.OpcodeShiftLeftLogical: a << b, spirv.OpcodeShiftRightLogical: a >> b,
	}[in.OpcodeOperand]
	if knownA && knownB && folds {
		m.constants[in.Result] = value
	}
}

func (m *Module) findEntry(k device.Kernel, model spirv.ExecutionModel) error {
	var entries []*spirv.OpEntryPoint
	var names []string
	for _, entry := range spirv.All[*spirv.OpEntryPoint](m.Module) {
		if entry.ExecutionModel == model {
			entries, names = append(entries, entry), append(names, entry.Name)
		}
	}
	if len(entries) == 0 {
		return fmt.Errorf("%w: the module has no %v entry point; Vulkan runs GLCompute, and OpenCL runs Kernel", device.ErrUnsupported, model)
	}
	i, err := k.Entry(names)
	m.Entry = entries[i]
	return err
}

// decoration returns the first parameter of a decoration, or 0 if it has none.
func (m *Module) decoration(id spirv.ID, member int, kind spirv.Decoration) (value uint32, present bool) {
	params, present := m.decorations[decorated{id, member, kind}]
	if len(params) > 0 {
		value = params[0]
	}
	return value, present
}

// Mode returns the parameters of one of the entry point's execution modes, or nil.
func (m *Module) Mode(mode spirv.ExecutionMode) []uint32 {
	for params := range m.modes(mode) {
		return params
	}
	return nil
}

// modes yields the parameters of each use of a mode by the entry point.
func (m *Module) modes(mode spirv.ExecutionMode) iter.Seq[[]uint32] {
	return func(yield func([]uint32) bool) {
		for _, in := range m.raw {
			isMode := in.Opcode() == spirv.OpcodeExecutionMode || in.Opcode() == spirv.OpcodeExecutionModeId
			if isMode && spirv.ID(in[1]) == m.Entry.EntryPoint && spirv.ExecutionMode(in[2]) == mode && !yield(in[3:]) {
				return
			}
		}
	}
}

// Components returns the length of a vector type, and 1 for any other type.
func (m *Module) Components(id spirv.ID) int {
	if vector, ok := m.types[id].(*spirv.OpTypeVector); ok {
		return int(vector.ComponentCount)
	}
	return 1
}

// Declares reports whether the module has an OpCapability for c.
func (m *Module) Declares(c spirv.Capability) bool {
	return slices.ContainsFunc(m.Instructions, func(in spirv.Instruction) bool {
		declared, ok := in.(*spirv.OpCapability)
		return ok && declared.Capability == c
	})
}

// UsesSubgroups reports whether the module can tell how large its subgroups are.
func (m *Module) UsesSubgroups() bool {
	return slices.ContainsFunc(m.Instructions, func(in spirv.Instruction) bool {
		declared, ok := in.(*spirv.OpCapability)
		return ok && (strings.HasPrefix(declared.Capability.String(), "GroupNonUniform") || strings.HasPrefix(declared.Capability.String(), "Subgroup"))
	})
}

// Require refuses a module that declares a capability that is not among those given.
func (m *Module) Require(capabilities map[spirv.Capability]bool, on device.Info) error {
	var missing []spirv.Capability
	for _, in := range spirv.All[*spirv.OpCapability](m.Module) {
		if !capabilities[in.Capability] {
			missing = append(missing, in.Capability)
		}
	}
	if missing != nil {
		return fmt.Errorf("%w: the module needs the capabilities %v, which %v lacks", device.ErrUnsupported, missing, on)
	}
	return nil
}

// A Specialization gives a specialization constant a value.
type Specialization struct{ ID, Value uint32 }

// Block reconciles the block that a kernel asks for with the one that its module states, if any.
// Where the module states a specialization constant, the kernel's value is given to it.
func (m *Module) Block(asked device.Dim3) (device.Dim3, []Specialization, error) {
	stated, ids := slices.Clone(m.Mode(spirv.ExecutionModeLocalSize)), m.blockConstants()
	if len(ids) == 3 {
		stated = make([]uint32, 3)
		for i, id := range ids {
			var err error
			if stated[i], err = m.constant(id, "the workgroup size"); err != nil {
				return asked, nil, err
			}
		}
	}
	if len(stated) != 3 {
		return asked.Filled(), nil, nil
	}
	block := device.Dim3{X: int(stated[0]), Y: int(stated[1]), Z: int(stated[2])}
	if slices.Contains(stated, 0) && asked == (device.Dim3{}) {
		return block, nil, errors.New("the module's workgroup size has a 0; each extent must be at least 1")
	}
	asked = cmp.Or(asked, block).Filled()
	var specializations []Specialization
	for i, want := range []uint32{uint32(asked.X), uint32(asked.Y), uint32(asked.Z)} {
		if want == stated[i] {
			continue
		}
		var specID uint32
		var free bool
		if len(ids) == 3 {
			specID, free = m.decoration(ids[i], whole, spirv.DecorationSpecId)
		}
		if !free {
			return block, nil, fmt.Errorf("the block is %v, but the module fixes it at %v", asked, block)
		}
		if _, given := m.specialized[specID]; !given {
			m.specialized[specID] = want
			specializations = append(specializations, Specialization{specID, want})
		}
	}
	if specializations == nil {
		return asked, nil, nil
	}
	// Arrays may be sized by the block, and two of its extents may be one constant.
	for _, in := range m.Instructions {
		m.index(in)
	}
	if got := (device.Dim3{X: int(m.constants[ids[0]]), Y: int(m.constants[ids[1]]), Z: int(m.constants[ids[2]])}); got != asked {
		return block, nil, fmt.Errorf("the block is %v, but the module ties its extents together, which gives %v", asked, got)
	}
	return asked, specializations, nil
}

// blockConstants returns the ids that state the workgroup size. The built-in overrides any mode.
func (m *Module) blockConstants() (ids []spirv.ID) {
	for id, constituents := range m.composites {
		if builtIn, ok := m.decoration(id, whole, spirv.DecorationBuiltIn); ok && spirv.BuiltIn(builtIn) == spirv.BuiltInWorkgroupSize {
			return constituents
		}
	}
	for _, id := range m.Mode(spirv.ExecutionModeLocalSizeId) {
		ids = append(ids, spirv.ID(id))
	}
	return ids
}

func (m *Module) constant(id spirv.ID, what string) (uint32, error) {
	value, ok := m.constants[id]
	if !ok {
		return 0, fmt.Errorf("%w: %s (%%%d) must be an OpConstant or an OpSpecConstant", device.ErrUnsupported, what, id)
	}
	return value, nil
}

// variables returns the module's variables that the entry point may use.
func (m *Module) variables() (variables []*spirv.OpVariable) {
	entries := 0
	for range spirv.All[*spirv.OpEntryPoint](m.Module) {
		entries++
	}
	// A lone entry point takes all that is declared, used or not, so that its arguments do not depend on an optimiser.
	all := entries == 1 || m.Version < spirv.Version1_4
	listed := map[spirv.ID]bool{}
	for _, id := range m.Entry.Interface {
		listed[id] = true
	}
	for _, v := range spirv.All[*spirv.OpVariable](m.Module) {
		if listed[v.Result] || all && (entries == 1 || v.StorageClass != spirv.StorageClassWorkgroup) {
			variables = append(variables, v)
		}
	}
	return variables
}

func (m *Module) pointee(v *spirv.OpVariable) spirv.ID {
	if pointer, ok := m.types[v.Type].(*spirv.OpTypePointer); ok {
		return pointer.TypeOperand
	}
	return 0
}

// Fits refuses an entry point whose block or workgroup variables are beyond a device.
func (m *Module) Fits(block device.Dim3, on device.Info) error {
	if err := (device.Kernel{Code: spirv.Bytes(m.Words), Block: block}).Validate(on); err != nil {
		return err
	}
	if bytes := m.WorkgroupBytes(); bytes > on.SharedBytes {
		return fmt.Errorf("%w: the module has %d bytes of workgroup memory; %v has %d", device.ErrUnsupported, bytes, on, on.SharedBytes)
	}
	return nil
}

// WorkgroupBytes returns the least room that the entry point's workgroup variables can take.
func (m *Module) WorkgroupBytes() int {
	bytes := 0
	for _, v := range m.variables() {
		if v.StorageClass != spirv.StorageClassWorkgroup {
			continue
		}
		// Workgroup blocks all start at the same address.
		if _, aliased := m.decoration(m.pointee(v), whole, spirv.DecorationBlock); aliased {
			bytes = max(bytes, m.sizes[m.pointee(v)])
		} else {
			bytes += m.sizes[m.pointee(v)]
		}
	}
	return bytes
}
