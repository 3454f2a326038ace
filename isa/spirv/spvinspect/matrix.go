package spvinspect

import (
	"fmt"
	"math"
	"strings"

	"github.com/gpuisa/gpuisa/isa/spirv"
)

// Matrix describes a cooperative matrix. What a specialisation constant decides has that constant's default.
type Matrix struct {
	Rows, Columns uint32
	Component     Scalar
	Scope         spirv.Scope
	Use           spirv.CooperativeMatrixUse
	Fill          spirv.Optional[float64] // the value of every element, if that is constant
}

// String returns a description such as "8x8 f32 subgroup accumulator filled with 1.5".
func (m Matrix) String() string {
	use := strings.TrimSuffix(strings.TrimPrefix(m.Use.String(), "Matrix"), "KHR")
	if m.Use == spirv.CooperativeMatrixUseMatrixAccumulatorKHR {
		use = strings.ToLower(use)
	}
	text := fmt.Sprintf("%dx%d %v %s %s", m.Rows, m.Columns, m.Component, strings.ToLower(m.Scope.String()), use)
	if m.Fill.Present {
		text += fmt.Sprint(" filled with ", m.Fill.Value)
	}
	return text
}

// Matrix describes a cooperative-matrix type, or a variable or a constant of one.
// A variable's Fill comes from its initialiser, if that is a constant.
func (x *Index) Matrix(id spirv.ID) (Matrix, error) {
	typ, value := id, id
	if variable, ok := x.definitions[id].(*spirv.OpVariable); ok {
		pointer, ok := x.definitions[variable.Type].(*spirv.OpTypePointer)
		if !ok {
			return Matrix{}, x.mismatch(variable.Type, "a pointer type")
		}
		typ, value = pointer.TypeOperand, variable.Initializer
	}
	constantType, fill := x.splat(value)
	if value == id && constantType != 0 {
		typ = constantType
	}
	m, err := x.matrixType(typ)
	m.Fill = fill
	return m, err
}

// splat returns the type of a composite constant, and the number that all its elements are, if they are.
func (x *Index) splat(id spirv.ID) (typ spirv.ID, fill spirv.Optional[float64]) {
	var elements []spirv.ID
	switch in := x.definitions[id].(type) {
	case *spirv.OpConstantNull:
		return in.Type, spirv.Some(0.0)
	case *spirv.OpConstantComposite:
		typ, elements = in.Type, in.Constituents
	case *spirv.OpSpecConstantComposite:
		typ, elements = in.Type, in.Constituents
	case *spirv.OpConstantCompositeReplicateEXT:
		typ, elements = in.Type, []spirv.ID{in.Value}
	case *spirv.OpSpecConstantCompositeReplicateEXT:
		typ, elements = in.Type, []spirv.ID{in.Value}
	}
	if len(elements) == 1 {
		if number, err := x.Number(elements[0]); err == nil {
			fill = spirv.Some(number)
		}
	}
	return typ, fill
}

func (x *Index) matrixType(id spirv.ID) (Matrix, error) {
	in, ok := x.definitions[id].(*spirv.OpTypeCooperativeMatrixKHR)
	if !ok {
		return Matrix{}, x.mismatch(id, "a cooperative-matrix type")
	}
	var values [4]uint32
	for i, operand := range []spirv.ID{in.Rows, in.Columns, in.Scope, in.Use} {
		number, err := x.Number(operand)
		if err != nil {
			return Matrix{}, err
		}
		if number < 0 || number > math.MaxUint32 || number != math.Trunc(number) {
			return Matrix{}, fmt.Errorf("%%%d is %v, but a matrix type's operands must be unsigned 32-bit integers", operand, number)
		}
		values[i] = uint32(number)
	}
	component, err := x.Scalar(in.ComponentType)
	return Matrix{Rows: values[0], Columns: values[1], Component: component, Scope: spirv.Scope(values[2]), Use: spirv.CooperativeMatrixUse(values[3])}, err
}
