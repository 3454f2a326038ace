package layout_test

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpuisa/gpuisa/layout"
)

func ExampleMatrixType_Resolve() {
	a := layout.CooperativeMatrixKHR(layout.ComponentF16, 8, 16, layout.RoleA)
	for _, gpu := range []layout.IntelGPU{layout.DG2, layout.PVC} {
		m, _ := a.Resolve(gpu)
		fmt.Println(gpu, m.PerLane(), m.StoreBuiltin())
	}
	_, err := layout.JointMatrixINTEL(layout.ComponentI8, 32, 8, layout.JointPackedB).Resolve(layout.PVC)
	fmt.Println(err)
	_, err = layout.JointMatrixINTEL(layout.ComponentF32, 9, 8, layout.JointRowMajor).Resolve(layout.DG2)
	fmt.Println(err)
	// Output:
	// dg2 8 x i32 __builtin_spriv_OpJointMatrixStoreINTEL_PackedA_RowMajor_8x16_i16_8_global_pi64_v8i8
	// pvc 8 x i16 __builtin_spriv_OpJointMatrixStoreINTEL_PackedA_RowMajor_SG16_8x16_i16_8_global_pi64_v8i8
	// pvc has no 32x8 i8 matrix in role B; it supports 32x16
	// dg2 has no 9x8 f32 matrix in role Accumulator; it supports 1x8, 2x8, 3x8, 4x8, 5x8, 6x8, 7x8, 8x8
}

func TestMatrixTypesResolveAsIntelsCompilerDoes(t *testing.T) {
	table, err := os.ReadFile("testdata/matrix-types.tsv")
	if err != nil {
		t.Fatal(err)
	}
	components := map[string]layout.Component{}
	for c := layout.ComponentI8; c <= layout.ComponentF32; c++ {
		components[c.String()] = c
	}
	number := func(s string) int {
		n, err := strconv.Atoi(s)
		if err != nil {
			t.Fatal(err)
		}
		return n
	}
	rows := strings.Split(strings.TrimSpace(string(table)), "\n")[1:]
	if len(rows) != 11 {
		t.Fatalf("the table has %d rows", len(rows))
	}
	for _, row := range rows {
		f := strings.Split(row, "\t")
		var matrix layout.MatrixType
		if f[0] == "CooperativeMatrixKHR" {
			matrix = layout.CooperativeMatrixKHR(components[f[1]], number(f[2]), number(f[3]), layout.Role(number(f[5])))
		} else if matrix = layout.JointMatrixINTEL(components[f[1]], number(f[2]), number(f[3]), layout.JointLayout(number(f[4]))); f[5] != "-" {
			matrix = matrix.WithUse(layout.Role(number(f[5])))
		}
		m, err := matrix.Resolve(layout.DG2)
		if got := fmt.Sprintf("%v\t%s\t%s", m.Role, m.PerLane(), m.BuiltinSuffix()); err != nil || got != strings.Join(f[6:], "\t") {
			t.Errorf("%s\ngot %s, %v", row, got, err)
		}
	}
}

func TestLanesHoldTheWholeMatrix(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		extent := rapid.SampledFrom([]int{-1, 0, 1, 3, 8, 8, 8, 16, 16, 32})
		matrix := layout.MatrixType{
			Component: layout.Component(rapid.IntRange(0, 6).Draw(t, "component")),
			Rows:      extent.Draw(t, "rows"), Columns: extent.Draw(t, "columns"),
			Use: layout.Role(rapid.IntRange(0, 3).Draw(t, "use")),
		}
		gpu := layout.IntelGPU(rapid.IntRange(0, 2).Draw(t, "gpu"))
		m, err := matrix.Resolve(gpu)
		if err != nil {
			return
		}
		perValue := m.Lane.Bits() * gpu.SubgroupSize()
		if spare := m.Count*perValue - matrix.Rows*matrix.Columns*matrix.Component.Bits(); spare < 0 || spare >= perValue || m.Count > 8 {
			t.Fatalf("%+v leaves %d bits spare", m, spare)
		}
	})
}
