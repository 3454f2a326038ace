package spvinspect_test

import (
	"fmt"
	"log"
	"testing"

	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/isa/spirv/spvinspect"
)

// ids are those of matrixModule.
type ids struct{ matrix, initializer, variable, bare spirv.ID }

// matrixModule declares a variable of an 8x8 accumulator that is filled with one value.
func matrixModule(component func(spirv.Sink) spirv.ID, value spirv.Number) (*spirv.Module, ids) {
	var s spirv.Stream
	var id ids
	u32, scalar := spirv.OpTypeInt{Width: 32}.Emit(&s), component(&s)
	constant := func(n uint32) spirv.ID { return spirv.OpConstant{Type: u32, Value: spirv.Uint32(n)}.Emit(&s) }
	id.matrix = spirv.OpTypeCooperativeMatrixKHR{
		ComponentType: scalar, Scope: constant(uint32(spirv.ScopeSubgroup)), Rows: constant(8),
		Columns: spirv.OpSpecConstant{Type: u32, Value: spirv.Uint32(8)}.Emit(&s), Use: constant(uint32(spirv.CooperativeMatrixUseMatrixAccumulatorKHR)),
	}.Emit(&s)
	element := spirv.OpConstant{Type: scalar, Value: value}.Emit(&s)
	id.initializer = spirv.OpConstantComposite{Type: id.matrix, Constituents: []spirv.ID{element}}.Emit(&s)
	pointer := spirv.OpTypePointer{StorageClass: spirv.StorageClassPrivate, TypeOperand: id.matrix}.Emit(&s)
	id.variable = spirv.OpVariable{Type: pointer, StorageClass: spirv.StorageClassPrivate, Initializer: id.initializer}.Emit(&s)
	id.bare = spirv.OpVariable{Type: pointer, StorageClass: spirv.StorageClassPrivate}.Emit(&s)
	words, err := s.Finish(spirv.Version1_6)
	if err != nil {
		log.Fatal(err)
	}
	module, err := spirv.Decode(spirv.Bytes(words))
	if err != nil {
		log.Fatal(err)
	}
	return module, id
}

func ExampleIndex_Matrix() {
	module, _ := matrixModule(spirv.OpTypeFloat{Width: 32}.Emit, spirv.Float32(1.5))
	index, err := spvinspect.NewIndex(module, spirv.Core())
	if err != nil {
		log.Fatal(err)
	}
	for _, variable := range spirv.All[*spirv.OpVariable](module) {
		if matrix, err := index.Matrix(variable.Result); err == nil {
			fmt.Println(matrix)
		}
	}
	// Output:
	// 8x8 f32 subgroup accumulator filled with 1.5
	// 8x8 f32 subgroup accumulator
}

func TestMatrix(t *testing.T) {
	encoded := func(width uint32, encoding spirv.FPEncoding) func(spirv.Sink) spirv.ID {
		return spirv.OpTypeFloat{Width: width, FloatingPointEncoding: spirv.Some(encoding)}.Emit
	}
	for _, c := range []struct {
		component  func(spirv.Sink) spirv.ID
		value      spirv.Number
		name, fill string
	}{
		{spirv.OpTypeFloat{Width: 16}.Emit, spirv.Uint32(0x3e00), "f16", "1.5"},
		{encoded(16, spirv.FPEncodingBFloat16KHR), spirv.Uint32(0x3fc0), "bf16", "1.5"},
		{encoded(8, spirv.FPEncodingFloat8E4M3EXT), spirv.Uint32(0x3c), "e4m3", "1.5"},
		{encoded(8, spirv.FPEncodingFloat8E5M2EXT), spirv.Uint32(0x3e), "e5m2", "1.5"},
		{spirv.OpTypeFloat{Width: 64}.Emit, spirv.Float64(0.1), "f64", "0.1"},
		{spirv.OpTypeInt{Width: 8, Signedness: 1}.Emit, spirv.Int32(-3), "i8", "-3"},
		{spirv.OpTypeInt{Width: 64, Signedness: 1}.Emit, spirv.Int64(-3), "i64", "-3"},
		{spirv.OpTypeInt{Width: 8}.Emit, spirv.Uint32(200), "u8", "200"},
	} {
		module, id := matrixModule(c.component, c.value)
		index, err := spvinspect.NewIndex(module, spirv.Core())
		if err != nil {
			t.Fatal(err)
		}
		plain := "8x8 " + c.name + " subgroup accumulator"
		filled := plain + " filled with " + c.fill
		for of, want := range map[spirv.ID]string{
			id.variable: filled, id.initializer: filled, id.matrix: plain, id.bare: plain,
			1:  "%1 is an OpTypeInt, not a cooperative-matrix type",
			99: "%99 is not defined, but should be a cooperative-matrix type",
		} {
			matrix, err := index.Matrix(of)
			got := matrix.String()
			if err != nil {
				got = err.Error()
			}
			if got != want {
				t.Errorf("%%%d: got %q, want %q", of, got, want)
			}
		}
	}
}
