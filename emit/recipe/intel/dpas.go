package intel

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/spvbuild"
	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/layout"
	"github.com/gpuisa/gpuisa/layout/xe"
)

// dpasDepthBytes is how much of each row of A and B one DPAS takes.
const dpasDepthBytes = 32

// Instruction returns the largest product that one DPAS computes: on DG2, 8x8x16 for bf16 and f16 and
// 8x8x32 for i8. From PVC on, N is 16.
func Instruction(gpu layout.IntelGPU, t dtype.Type) contract.Size {
	return contract.Size{M: 8, N: gpu.SubgroupSize(), K: dpasDepthBytes / max(t.Bytes(1), 1)}
}

// A dpas is one form of the instruction.
type dpas struct {
	in, sum  dtype.Type
	size     contract.Size
	operands spirv.MatrixMultiplyAccumulateOperands
	// What each lane holds of its operands.
	a, b, accumulator xe.ResolvedMatrix
}

func dpasOf(gpu layout.IntelGPU, t dtype.Type, size contract.Size) (d dpas, err error) {
	d = dpas{in: t, sum: dtype.F32, size: size}
	switch t {
	case dtype.BF16:
		d.operands = spirv.MatrixMultiplyAccumulateOperandsMatrixAPackedBFloat16INTEL | spirv.MatrixMultiplyAccumulateOperandsMatrixBPackedBFloat16INTEL
	case dtype.F16:
		d.operands = spirv.MatrixMultiplyAccumulateOperandsMatrixAPackedFloat16INTEL | spirv.MatrixMultiplyAccumulateOperandsMatrixBPackedFloat16INTEL
	case dtype.I8:
		d.sum = dtype.I32
		d.operands = spirv.MatrixMultiplyAccumulateOperandsMatrixAPackedInt8INTEL | spirv.MatrixMultiplyAccumulateOperandsMatrixBPackedInt8INTEL |
			spirv.MatrixMultiplyAccumulateOperandsMatrixASignedComponentsINTEL | spirv.MatrixMultiplyAccumulateOperandsMatrixBSignedComponentsINTEL
	default:
		return d, fmt.Errorf("%w: DPAS cannot multiply %v; choose bf16, f16, i8 or int4", device.ErrUnsupported, t)
	}
	resolve := func(component dtype.Type, rows, columns int, role xe.Role) xe.ResolvedMatrix {
		m, failure := xe.CooperativeMatrixKHR(component, rows, columns, role).Resolve(gpu)
		err = cmp.Or(err, failure)
		return m
	}
	d.a, d.b, d.accumulator = resolve(t, size.M, size.K, xe.RoleA), resolve(t, size.K, size.N, xe.RoleB), resolve(d.sum, size.M, size.N, xe.RoleAccumulator)
	if err == nil && size.M&(size.M-1) != 0 {
		err = fmt.Errorf("the instruction is %v; OpenCL's DPAS has 1, 2, 4 or 8 rows", size)
	}
	return d, err
}

// laneType returns the vector that each lane holds of a matrix.
func laneType(b *spvbuild.Builder, m xe.ResolvedMatrix) spirv.ID {
	if m.Lane == dtype.F32 {
		return b.Vector(b.Float(32), uint32(m.Count))
	}
	return b.Vector(b.Uint(uint32(m.Lane.Bits())), uint32(m.Count))
}

// spelled returns what emits a·b + c, as the opcode or as a call of the builtin.
func (d dpas) spelled(f *spvbuild.Function, asBuiltin bool) func(a, b, c spirv.ID) spirv.ID {
	sum := laneType(f.Builder, d.accumulator)
	if asBuiltin {
		name := fmt.Sprintf("intel_sub_group_%v_%[1]v_matrix_mad_k%d", d.in, d.size.K)
		builtin := f.Import(mangle(name, d.a, d.b, d.accumulator), sum, laneType(f.Builder, d.a), laneType(f.Builder, d.b), sum)
		return func(a, b, c spirv.ID) spirv.ID { return f.Call(builtin, a, b, c) }
	}
	return func(a, b, c spirv.ID) spirv.ID {
		return spirv.OpSubgroupMatrixMultiplyAccumulateINTEL{
			Type: sum, KDim: f.U32(uint32(d.size.K)), MatrixA: a, MatrixB: b, MatrixC: c, MatrixMultiplyAccumulateOperands: spirv.Some(d.operands),
		}.Emit(f)
	}
}

// mangle returns the Itanium C++ name by which an overloaded OpenCL builtin is linked.
func mangle(name string, params ...xe.ResolvedMatrix) string {
	mangled := fmt.Sprintf("_Z%d%s", len(name), name)
	var vectors []string
	for _, m := range params {
		code := map[dtype.Type]string{dtype.I16: "s", dtype.I32: "i", dtype.F32: "f"}[m.Lane]
		if m.Count > 1 {
			code = fmt.Sprintf("Dv%d_%s", m.Count, code)
			if earlier := slices.Index(vectors, code); earlier >= 0 {
				code = []string{"S_", "S0_"}[earlier]
			} else {
				vectors = append(vectors, code)
			}
		}
		mangled += code
	}
	return mangled
}
