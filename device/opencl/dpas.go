package opencl

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/internal/cl"
	"github.com/gpuisa/gpuisa/internal/ffi"
	"github.com/gpuisa/gpuisa/internal/shader"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

var (
	//go:embed dpas.cl
	dpasSource string
	//go:embed block2d.cl
	blockSource string

	softwareCapabilities = []spirv.Capability{
		spirv.CapabilitySubgroupMatrixMultiplyAccumulateINTEL,
		spirv.CapabilitySubgroup2DBlockIOINTEL, spirv.CapabilitySubgroup2DBlockTransformINTEL, spirv.CapabilitySubgroup2DBlockTransposeINTEL,
	}
)

// needsSoftware reports whether a module has anything that the software DPAS stands in for.
func needsSoftware(m *shader.Module) bool {
	return usesDPAS(m) || slices.ContainsFunc(softwareCapabilities, m.Declares) ||
		slices.ContainsFunc(m.Imports(), func(name string) bool { return strings.HasPrefix(name, "intel_subgroup_block_read_") })
}

// dpasBuiltins returns the DPAS builtins that a module imports, by their mangled names.
func dpasBuiltins(m *shader.Module) []string {
	return slices.DeleteFunc(m.Imports(), func(name string) bool {
		return !strings.Contains(name, "intel_sub_group_") || !strings.Contains(name, "_matrix_mad_")
	})
}

func usesDPAS(m *shader.Module) bool {
	return m.Declares(spirv.CapabilitySubgroupMatrixMultiplyAccumulateINTEL) || len(dpasBuiltins(m)) > 0
}

func (o *offer) admitDPAS(m *shader.Module) error {
	switch {
	case !usesDPAS(m):
		return nil
	case o.info.Has(device.FeatureDPAS):
		// At another size the compiler spreads the operands over the wrong lanes.
		if size := subgroupSize(m); size == 0 || size != cmp.Or(o.info.SubgroupSize, size) {
			return fmt.Errorf("%w: a kernel with DPAS needs the SubgroupSize execution mode, with the smallest size of %v, which is %d; it has %d",
				device.ErrUnsupported, o.info, o.info.SubgroupSize, size)
		}
		return nil
	case !o.info.Has(device.FeatureSoftwareDPAS):
		return fmt.Errorf("%w: the module uses DPAS, which %v lacks; to test it there, open the device with a software DPAS", device.ErrUnsupported, o.info)
	case subgroupSize(m) != 8 && subgroupSize(m) != 16:
		return fmt.Errorf("%w: a kernel with DPAS needs the SubgroupSize execution mode, with 8 or 16", device.ErrUnsupported)
	}
	errRows := fmt.Errorf("%w: the software DPAS multiplies 1 or 8 rows at a time", device.ErrUnsupported)
	for _, name := range dpasBuiltins(m) {
		if strings.Contains(name, "Dv2_") || strings.Contains(name, "Dv4_") {
			return errRows
		}
		if !slices.ContainsFunc([]string{"_bf16_bf16_matrix_mad_k16", "_f16_f16_matrix_mad_k16", "_i8_i8_matrix_mad_k32"},
			func(known string) bool { return strings.Contains(name, known) }) {
			return fmt.Errorf("%w: the software DPAS has the bf16, f16 and i8 builtins, but not %s", device.ErrUnsupported, name)
		}
	}
	const (
		signs = spirv.MatrixMultiplyAccumulateOperandsMatrixASignedComponentsINTEL | spirv.MatrixMultiplyAccumulateOperandsMatrixBSignedComponentsINTEL
		i8    = spirv.MatrixMultiplyAccumulateOperandsMatrixAPackedInt8INTEL | spirv.MatrixMultiplyAccumulateOperandsMatrixBPackedInt8INTEL
		f16   = spirv.MatrixMultiplyAccumulateOperandsMatrixAPackedFloat16INTEL | spirv.MatrixMultiplyAccumulateOperandsMatrixBPackedFloat16INTEL
		bf16  = spirv.MatrixMultiplyAccumulateOperandsMatrixAPackedBFloat16INTEL | spirv.MatrixMultiplyAccumulateOperandsMatrixBPackedBFloat16INTEL
	)
	for _, in := range spirv.All[*spirv.OpSubgroupMatrixMultiplyAccumulateINTEL](m.Module) {
		if rows := m.Components(in.Type); rows != 1 && rows != 8 {
			return errRows
		}
		if operands := in.MatrixMultiplyAccumulateOperands.Value; operands&^signs != i8 && operands != f16 && operands != bf16 {
			return fmt.Errorf("%w: the software DPAS multiplies packed 8-bit integers, f16 or bf16 into 32 bits, but not %v", device.ErrUnsupported, operands)
		}
	}
	return nil
}

// softwareDPAS returns dpas.cl and block2d.cl, compiled for linking. The caller holds d.linking.
func (d *backend) softwareDPAS() (uintptr, error) {
	if d.dpas != 0 {
		return d.dpas, nil
	}
	var pins runtime.Pinner
	defer pins.Unpin()
	source := ffi.CString(dpasSource + blockSource)
	pins.Pin(source)
	var result cl.Result
	program := d.api.ClCreateProgramWithSource(d.context, 1, &source, 0, &result)
	if result != 0 {
		return 0, check("reading the software DPAS", result)
	}
	flags := fmt.Sprintf("-cl-std=CL3.0 -DA_SIGNED=%d -DB_SIGNED=%d -DPACKED_I8=%d -DPACKED_F16=%d -DPACKED_BF16=%d",
		spirv.MatrixMultiplyAccumulateOperandsMatrixASignedComponentsINTEL,
		spirv.MatrixMultiplyAccumulateOperandsMatrixBSignedComponentsINTEL,
		spirv.MatrixMultiplyAccumulateOperandsMatrixAPackedInt8INTEL,
		spirv.MatrixMultiplyAccumulateOperandsMatrixAPackedFloat16INTEL,
		spirv.MatrixMultiplyAccumulateOperandsMatrixAPackedBFloat16INTEL)
	if err := d.built("compiling the software DPAS", program, d.api.ClCompileProgram(program, 1, &d.id, flags, 0, 0, 0, 0, 0)); err != nil {
		return 0, errors.Join(err, release(d.api.ClReleaseProgram, program))
	}
	d.dpas = program
	return program, nil
}
