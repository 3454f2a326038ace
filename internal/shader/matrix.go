package shader

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

// matrix is a cooperative-matrix type.
type matrix struct {
	component     spirv.ID
	rows, columns int
	use           spirv.CooperativeMatrixUse
}

// RequireShapes refuses a module with a cooperative-matrix type or product that the device does not
// advertise. A driver would crash, or compile an empty shader. Saturating products are advertised apart.
func (m *Module) RequireShapes(on device.Info, saturating []device.MatrixShape) error {
	all := slices.Concat(on.MatrixShapes, saturating)
	matrices := map[spirv.ID]matrix{}
	for _, t := range spirv.All[*spirv.OpTypeCooperativeMatrixKHR](m.Module) {
		matrix, err := m.matrix(t)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(all, func(s device.MatrixShape) bool { return m.hasPlace(matrix, s) }) {
			return fmt.Errorf("%w: the module has a %dx%d %v cooperative matrix as %v; %v has only %v",
				device.ErrUnsupported, matrix.rows, matrix.columns, m.element(matrix.component, true), matrix.use, on, all)
		}
		matrices[t.Result] = matrix
	}
	for _, in := range spirv.All[*spirv.OpCooperativeMatrixMulAddKHR](m.Module) {
		has := func(flag spirv.CooperativeMatrixOperands) bool { return in.CooperativeMatrixOperands.Value&flag != 0 }
		a, b, c := matrices[m.context.TypeOf(in.A)], matrices[m.context.TypeOf(in.B)], matrices[m.context.TypeOf(in.C)]
		shape := device.MatrixShape{
			M: a.rows, N: b.columns, K: a.columns,
			A:      m.element(a.component, has(spirv.CooperativeMatrixOperandsMatrixASignedComponentsKHR)),
			B:      m.element(b.component, has(spirv.CooperativeMatrixOperandsMatrixBSignedComponentsKHR)),
			C:      m.element(c.component, has(spirv.CooperativeMatrixOperandsMatrixCSignedComponentsKHR)),
			Result: m.element(matrices[in.Type].component, has(spirv.CooperativeMatrixOperandsMatrixResultSignedComponentsKHR)),
		}
		shapes, kind := on.MatrixShapes, "product"
		if has(spirv.CooperativeMatrixOperandsSaturatingAccumulationKHR) {
			shapes, kind = saturating, "saturating product"
		}
		if !slices.Contains(shapes, shape) {
			return fmt.Errorf("%w: the module has the %s %v; %v has only %v", device.ErrUnsupported, kind, shape, on, shapes)
		}
	}
	return nil
}

func (m *Module) matrix(t *spirv.OpTypeCooperativeMatrixKHR) (matrix, error) {
	scope, errScope := m.constant(t.Scope, "a matrix's scope")
	rows, errRows := m.constant(t.Rows, "a matrix's number of rows")
	columns, errColumns := m.constant(t.Columns, "a matrix's number of columns")
	use, errUse := m.constant(t.Use, "a matrix's use")
	err := cmp.Or(errScope, errRows, errColumns, errUse)
	if err == nil && spirv.Scope(scope) != spirv.ScopeSubgroup {
		err = fmt.Errorf("%w: a cooperative matrix has the scope %v; it must be Subgroup", device.ErrUnsupported, spirv.Scope(scope))
	}
	return matrix{t.ComponentType, int(rows), int(columns), spirv.CooperativeMatrixUse(use)}, err
}

// hasPlace reports whether a matrix can be an operand of a shape. Only a product says whether integers are signed.
func (m *Module) hasPlace(t matrix, s device.MatrixShape) bool {
	is := func(rows, columns int, e dtype.Type) bool {
		return t.rows == rows && t.columns == columns && (e == m.element(t.component, false) || e == m.element(t.component, true))
	}
	switch t.use {
	case spirv.CooperativeMatrixUseMatrixAKHR:
		return is(s.M, s.K, s.A)
	case spirv.CooperativeMatrixUseMatrixBKHR:
		return is(s.K, s.N, s.B)
	}
	return is(s.M, s.N, s.C) || is(s.M, s.N, s.Result)
}

// element returns a number type as a device names it, or 0.
func (m *Module) element(id spirv.ID, signed bool) dtype.Type {
	var candidates []dtype.Type
	switch t := m.types[id].(type) {
	case *spirv.OpTypeInt:
		candidates = []dtype.Type{dtype.U8, dtype.U16, dtype.U32, dtype.U64}
		if signed {
			candidates = []dtype.Type{dtype.I8, dtype.I16, dtype.I32, dtype.I64}
		}
	case *spirv.OpTypeFloat:
		switch t.FloatingPointEncoding {
		case spirv.Some(spirv.FPEncodingBFloat16KHR):
			return dtype.BF16
		case spirv.Some(spirv.FPEncodingFloat8E4M3EXT):
			return dtype.E4M3
		case spirv.Some(spirv.FPEncodingFloat8E5M2EXT):
			return dtype.E5M2
		}
		candidates = []dtype.Type{dtype.F16, dtype.F32, dtype.F64}
	}
	for _, e := range candidates {
		if e.Bits() == 8*m.sizes[id] {
			return e
		}
	}
	return 0
}
