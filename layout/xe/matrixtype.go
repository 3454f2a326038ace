// Package xe says how Intel's graphics compiler spreads a SPIR-V matrix type over the lanes of a subgroup.
package xe

import (
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/layout"
)

// A Role is a matrix's place in D = A·B + C.
type Role uint8

// The roles, with the values of a SPIR-V matrix type's use operand.
const (
	RoleA Role = iota
	RoleB
	RoleAccumulator
)

// String returns A, B or Accumulator.
func (r Role) String() string {
	if r > RoleAccumulator {
		return fmt.Sprintf("Role(%d)", uint8(r))
	}
	return [...]string{"A", "B", "Accumulator"}[r]
}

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
	Component     dtype.Type
	Rows, Columns int
	Use           Role
}

// CooperativeMatrixKHR returns the type that OpTypeCooperativeMatrixKHR spells.
func CooperativeMatrixKHR(c dtype.Type, rows, columns int, use Role) MatrixType {
	return MatrixType{c, rows, columns, use}
}

// JointMatrixINTEL returns the type that OpTypeJointMatrixINTEL spells with no use, which its layout then implies.
func JointMatrixINTEL(c dtype.Type, rows, columns int, order JointLayout) MatrixType {
	use := RoleAccumulator
	switch order {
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
	GPU  layout.IntelGPU
	// Role is the type's use, except that an accumulator narrower than 32 bits is an A operand.
	Role Role
	// Each lane holds a vector of Count values of type Lane, into which narrower elements are packed.
	Count int
	Lane  dtype.Type
}

// One DPAS has up to dpasRows rows, and sums over dpasDepthBits of each.
const (
	dpasRows      = 8
	dpasDepthBits = 256
)

// Resolve returns how a GPU holds the matrix. It must fit one DPAS; the error lists the shapes that do.
func (t MatrixType) Resolve(gpu layout.IntelGPU) (ResolvedMatrix, error) {
	bits := t.Component.Bits()
	switch {
	case !slices.Contains(layout.IntelGPUs(), gpu):
		return ResolvedMatrix{}, fmt.Errorf("%v is not a GPU; choose DG2, PVC or Xe2", gpu)
	case bits < 8 || bits > 32:
		return ResolvedMatrix{}, fmt.Errorf("%v is not a component; choose a type of 8, 16 or 32 bits", t.Component)
	case t.Use > RoleAccumulator:
		return ResolvedMatrix{}, fmt.Errorf("the use is %d; it must be 0 (A), 1 (B) or 2 (accumulator)", t.Use)
	}
	m := ResolvedMatrix{Type: t, GPU: gpu, Role: t.Use, Lane: dtype.I32}
	if m.Role == RoleAccumulator && bits < 32 {
		m.Role = RoleA
	}
	if err := m.checkShape(); err != nil {
		return ResolvedMatrix{}, err
	}
	isFloat32 := t.Component == dtype.F32 || t.Component == dtype.TF32
	switch {
	case m.Role == RoleAccumulator && isFloat32:
		m.Lane = dtype.F32
	case m.Role == RoleA && gpu.SubgroupSize() == 16 && !isFloat32:
		// Twice the lanes share a row of the same width.
		m.Lane = dtype.I16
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
	if m.GPU.SubgroupSize() == 16 {
		subgroup = "SG16_"
	}
	return fmt.Sprintf("%s_RowMajor_%s%dx%d_i%d_%d", role, subgroup, m.Type.Rows, m.Type.Columns, m.Type.Component.Bits(), m.Count)
}

// StoreBuiltin returns the name of the compiler's builtin that stores the matrix, row-major, to global memory.
func (m ResolvedMatrix) StoreBuiltin() string {
	// "spriv" is the compiler's own spelling.
	return "__builtin_spriv_OpJointMatrixStoreINTEL_" + m.BuiltinSuffix() + "_global_pi64_v8i8"
}
