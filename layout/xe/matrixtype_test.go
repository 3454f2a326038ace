package xe_test

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/layout"
	"github.com/gpuisa/gpuisa/layout/xe"
)

func ExampleMatrixType_Resolve() {
	a := xe.CooperativeMatrixKHR(dtype.F16, 8, 16, xe.RoleA)
	for _, gpu := range []layout.IntelGPU{layout.DG2, layout.PVC} {
		m, _ := a.Resolve(gpu)
		fmt.Println(gpu, m.PerLane(), m.StoreBuiltin())
	}
	_, err := xe.JointMatrixINTEL(dtype.I8, 32, 8, xe.JointPackedB).Resolve(layout.PVC)
	fmt.Println(err)
	_, err = xe.JointMatrixINTEL(dtype.F32, 9, 8, xe.JointRowMajor).Resolve(layout.DG2)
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
	components := map[string]dtype.Type{}
	for _, c := range dtype.All() {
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
		var matrix xe.MatrixType
		if f[0] == "CooperativeMatrixKHR" {
			matrix = xe.CooperativeMatrixKHR(components[f[1]], number(f[2]), number(f[3]), xe.Role(number(f[5])))
		} else if matrix = xe.JointMatrixINTEL(components[f[1]], number(f[2]), number(f[3]), xe.JointLayout(number(f[4]))); f[5] != "-" {
			matrix = matrix.WithUse(xe.Role(number(f[5])))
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
		matrix := xe.MatrixType{
			Component: dtype.Type(rapid.IntRange(0, 24).Draw(t, "component")),
			Rows:      extent.Draw(t, "rows"), Columns: extent.Draw(t, "columns"),
			Use: xe.Role(rapid.IntRange(0, 3).Draw(t, "use")),
		}
		gpu := layout.IntelGPU(rapid.IntRange(0, len(layout.IntelGPUs())+1).Draw(t, "gpu"))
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
