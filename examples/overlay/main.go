// Overlay writes an OpenCL kernel that multiplies matrices with Intel's older
// joint-matrix instructions. Khronos does not list them: joint-matrix.json adds
// them, and package jointmatrix is generated from that file.
//
//	go run ./examples/overlay > tile.spv
package main

import (
	"log"
	"os"

	"github.com/gpuisa/gpuisa/emit/spvbuild"
	"github.com/gpuisa/gpuisa/examples/overlay/jointmatrix"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

func main() {
	module, err := tile()
	if err == nil {
		_, err = os.Stdout.Write(module)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// tile returns a kernel in which one subgroup adds A·B to C, for bytes in A
// (8x32) and B (32x8, packed) and 32-bit sums in C (8x8).
func tile() ([]byte, error) {
	b := spvbuild.New(spvbuild.OpenCL)
	i8, i32 := b.Uint(8), b.Uint(32)
	global := spirv.StorageClassCrossWorkgroup
	f := b.Kernel("tile", b.Pointer(global, i8), b.Pointer(global, i8), b.Pointer(global, i32))
	f.Mode(spirv.ExecutionModeSubgroupSizeWith(8))

	subgroup := b.U32(uint32(spirv.ScopeSubgroup))
	load := func(pointer, component spirv.ID, rows, columns, stride uint32, layout jointmatrix.MatrixLayout) spirv.ID {
		matrix := jointmatrix.OpTypeJointMatrixINTEL{
			ComponentType: component, Rows: b.U32(rows), Columns: b.U32(columns), Layout: b.U32(uint32(layout)), Scope: subgroup,
		}.Emit(b)
		return jointmatrix.OpJointMatrixLoadINTEL{
			Type: matrix, Pointer: pointer, Stride: b.U64(uint64(stride)), Layout: b.U32(uint32(layout)), Scope: subgroup,
		}.Emit(f)
	}
	x := load(f.Param(0), i8, 8, 32, 32, jointmatrix.MatrixLayoutRowMajor)
	y := load(f.Param(1), i8, 32, 8, 32, jointmatrix.MatrixLayoutPackedB)
	c := load(f.Param(2), i32, 8, 8, 8, jointmatrix.MatrixLayoutRowMajor)

	sum := jointmatrix.OpJointMatrixMadINTEL{Type: b.TypeOf(c), A: x, B: y, C: c, Scope: subgroup}.Emit(f)
	jointmatrix.OpJointMatrixStoreINTEL{
		Pointer: f.Param(2), Object: sum, Stride: b.U64(8), Layout: b.U32(uint32(jointmatrix.MatrixLayoutRowMajor)), Scope: subgroup,
	}.Emit(f)
	f.Return()
	return b.Finish()
}
