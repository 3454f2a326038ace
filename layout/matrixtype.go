package layout

import "fmt"

// An IntelGPU is a family of Intel GPUs that has the DPAS instruction.
type IntelGPU uint8

// The families.
const (
	DG2 IntelGPU = iota + 1 // Arc A-series
	PVC                     // Data Center GPU Max
)

// String returns the family's name as ocloc spells it.
func (g IntelGPU) String() string { return nameOf(g, "IntelGPU", "", "dg2", "pvc") }

// SubgroupSize returns the number of lanes that share one DPAS.
func (g IntelGPU) SubgroupSize() int {
	if g == PVC {
		return 16
	}
	return 8
}

// A Component is the type of a matrix's elements, or of what a lane holds of them.
type Component uint8

// The components. Intel's compiler passes bf16 as ComponentI16, and tf32 as ComponentF32.
const (
	ComponentI8 Component = iota + 1
	ComponentI16
	ComponentI32
	ComponentF16
	ComponentF32
)

// String returns a name such as i8.
func (c Component) String() string {
	return nameOf(c, "Component", "", "i8", "i16", "i32", "f16", "f32")
}

// Bits returns the component's width, or 0 if c is no component.
func (c Component) Bits() int {
	switch c {
	case ComponentI8:
		return 8
	case ComponentI16, ComponentF16:
		return 16
	case ComponentI32, ComponentF32:
		return 32
	}
	return 0
}

// A Role is a matrix's place in D = A·B + C.
type Role uint8

// The roles, with the values of a SPIR-V matrix type's use operand.
const (
	RoleA Role = iota
	RoleB
	RoleAccumulator
)

// String returns A, B or Accumulator.
func (r Role) String() string { return nameOf(r, "Role", "A", "B", "Accumulator") }

// A JointLayout is the layout operand of SPV_INTEL_joint_matrix.
type JointLayout uint32

// The layouts, with the operand's values.
const (
	JointRowMajor JointLayout = iota
	JointColumnMajor
	JointPackedA
	JointPackedB
)

// A MatrixType is what the spellings of a SPIR-V matrix type have in common.
type MatrixType struct {
	Component     Component
	Rows, Columns int
	Use           Role
}

// CooperativeMatrixKHR returns the type that OpTypeCooperativeMatrixKHR spells.
func CooperativeMatrixKHR(c Component, rows, columns int, use Role) MatrixType {
	return MatrixType{c, rows, columns, use}
}

// JointMatrixINTEL returns the type that OpTypeJointMatrixINTEL spells with no use, which its layout then implies.
func JointMatrixINTEL(c Component, rows, columns int, layout JointLayout) MatrixType {
	use := RoleAccumulator
	switch layout {
	case JointPackedA:
		use = RoleA
	case JointPackedB:
		use = RoleB
	}
	return MatrixType{c, rows, columns, use}
}

// WithUse returns the type with a use operand, which overrides any layout.
func (t MatrixType) WithUse(use Role) MatrixType {
	t.Use = use
	return t
}

// A ResolvedMatrix is a matrix type as Intel's graphics compiler spreads it over a subgroup.
type ResolvedMatrix struct {
	Type MatrixType
	GPU  IntelGPU
	// Role is the type's use, except that an accumulator narrower than 32 bits is an A operand.
	Role Role
	// Each lane holds a vector of Count values of type Lane, into which narrower elements are packed.
	Count int
	Lane  Component
}

// One DPAS has up to dpasRows rows, and sums over dpasDepthBits of each.
const (
	dpasRows      = 8
	dpasDepthBits = 256
)

// Resolve returns how a GPU holds the matrix. It must fit one DPAS; the error lists the shapes that do.
func (t MatrixType) Resolve(gpu IntelGPU) (ResolvedMatrix, error) {
	bits := t.Component.Bits()
	switch {
	case gpu != DG2 && gpu != PVC:
		return ResolvedMatrix{}, fmt.Errorf("%v is not a GPU; choose DG2 or PVC", gpu)
	case bits == 0:
		return ResolvedMatrix{}, fmt.Errorf("%v is not a component; choose i8, i16, i32, f16 or f32", t.Component)
	case t.Use > RoleAccumulator:
		return ResolvedMatrix{}, fmt.Errorf("the use is %d; it must be 0 (A), 1 (B) or 2 (accumulator)", t.Use)
	}
	m := ResolvedMatrix{Type: t, GPU: gpu, Role: t.Use, Lane: ComponentI32}
	if m.Role == RoleAccumulator && bits < 32 {
		m.Role = RoleA
	}
	if err := m.checkShape(); err != nil {
		return ResolvedMatrix{}, err
	}
	isFloat32 := t.Component == ComponentF32
	switch {
	case m.Role == RoleAccumulator && isFloat32:
		m.Lane = ComponentF32
	case m.Role == RoleA && gpu == PVC && !isFloat32:
		// Twice the lanes share a row of the same width.
		m.Lane = ComponentI16
	}
	subgroupBits := m.Lane.Bits() * gpu.SubgroupSize()
	m.Count = (t.Rows*t.Columns*bits + subgroupBits - 1) / subgroupBits
	return m, nil
}

func (m ResolvedMatrix) checkShape() error {
	t := m.Type
	depth := dpasDepthBits / t.Component.Bits()
	fewest, most, columns := 1, dpasRows, m.GPU.SubgroupSize()
	switch m.Role {
	case RoleA:
		columns = depth
	case RoleB:
		fewest, most = depth, depth
	}
	if t.Rows >= fewest && t.Rows <= most && t.Columns == columns {
		return nil
	}
	supported := fmt.Sprintf("%dx%d", fewest, columns)
	for rows := fewest + 1; rows <= most; rows++ {
		supported += fmt.Sprintf(", %dx%d", rows, columns)
	}
	return fmt.Errorf("%v has no %dx%d %v matrix in role %v; it supports %s", m.GPU, t.Rows, t.Columns, t.Component, m.Role, supported)
}

// PerLane returns what each lane holds, as a text such as "8 x i32".
func (m ResolvedMatrix) PerLane() string { return fmt.Sprintf("%d x %v", m.Count, m.Lane) }

// BuiltinSuffix returns the part of a row-major load or store builtin's name
// that stands for the matrix, such as PackedA_RowMajor_8x32_i8_8.
func (m ResolvedMatrix) BuiltinSuffix() string {
	role, subgroup := m.Role.String(), ""
	if m.Role != RoleAccumulator {
		role = "Packed" + role
	}
	if m.GPU == PVC {
		subgroup = "SG16_"
	}
	return fmt.Sprintf("%s_RowMajor_%s%dx%d_i%d_%d", role, subgroup, m.Type.Rows, m.Type.Columns, m.Type.Component.Bits(), m.Count)
}

// StoreBuiltin returns the name of the compiler's builtin that stores the matrix, row-major, to global memory.
func (m ResolvedMatrix) StoreBuiltin() string {
	// "spriv" is the compiler's own spelling.
	return "__builtin_spriv_OpJointMatrixStoreINTEL_" + m.BuiltinSuffix() + "_global_pi64_v8i8"
}

func nameOf[T ~uint8](value T, kind string, names ...string) string {
	if int(value) < len(names) && names[value] != "" {
		return names[value]
	}
	return fmt.Sprintf("%s(%d)", kind, uint8(value))
}
