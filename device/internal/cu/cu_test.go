package cu

import (
	"fmt"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/internal/ffi/ffitest"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/layout"
)

func TestAgreesWithHeader(t *testing.T) {
	header := "#include <cuda.h>\n"
	// These go to the driver as they are.
	for name, value := range map[string]int{
		"sizeof(CUtensorMap)":                               device.TensorMapBytes,
		"CU_TENSOR_MAP_DATA_TYPE_UINT8":                     nvidia.MapTypeOf(dtype.U8, false, false),
		"CU_TENSOR_MAP_DATA_TYPE_UINT16":                    nvidia.MapTypeOf(dtype.U16, false, false),
		"CU_TENSOR_MAP_DATA_TYPE_UINT32":                    nvidia.MapTypeOf(dtype.U32, false, false),
		"CU_TENSOR_MAP_DATA_TYPE_INT32":                     nvidia.MapTypeOf(dtype.I32, false, false),
		"CU_TENSOR_MAP_DATA_TYPE_UINT64":                    nvidia.MapTypeOf(dtype.U64, false, false),
		"CU_TENSOR_MAP_DATA_TYPE_INT64":                     nvidia.MapTypeOf(dtype.I64, false, false),
		"CU_TENSOR_MAP_DATA_TYPE_FLOAT16":                   nvidia.MapTypeOf(dtype.F16, false, false),
		"CU_TENSOR_MAP_DATA_TYPE_FLOAT32":                   nvidia.MapTypeOf(dtype.F32, false, false),
		"CU_TENSOR_MAP_DATA_TYPE_FLOAT64":                   nvidia.MapTypeOf(dtype.F64, false, false),
		"CU_TENSOR_MAP_DATA_TYPE_BFLOAT16":                  nvidia.MapTypeOf(dtype.BF16, false, false),
		"CU_TENSOR_MAP_DATA_TYPE_TFLOAT32":                  nvidia.MapTypeOf(dtype.TF32, false, false),
		"CU_TENSOR_MAP_DATA_TYPE_FLOAT32_FTZ":               nvidia.MapTypeOf(dtype.F32, true, false),
		"CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ":              nvidia.MapTypeOf(dtype.TF32, true, false),
		"CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN8B":              nvidia.MapTypeOf(dtype.E2M1, false, false),
		"CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN16B":             nvidia.MapTypeOf(dtype.E2M1, false, true),
		"CU_TENSOR_MAP_DATA_TYPE_16U6_ALIGN16B":             nvidia.MapTypeOf(dtype.E3M2, false, true),
		"CU_TENSOR_MAP_SWIZZLE_NONE":                        int(layout.SwizzleNone),
		"CU_TENSOR_MAP_SWIZZLE_32B":                         int(layout.Swizzle32B),
		"CU_TENSOR_MAP_SWIZZLE_64B":                         int(layout.Swizzle64B),
		"CU_TENSOR_MAP_SWIZZLE_128B":                        int(layout.Swizzle128B),
		"CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B":               int(layout.Swizzle128BAtom32B),
		"CU_TENSOR_MAP_INTERLEAVE_NONE":                     int(device.InterleaveNone),
		"CU_TENSOR_MAP_INTERLEAVE_16B":                      int(device.Interleave16B),
		"CU_TENSOR_MAP_INTERLEAVE_32B":                      int(device.Interleave32B),
		"CU_TENSOR_MAP_L2_PROMOTION_NONE":                   int(device.L2PromotionNone),
		"CU_TENSOR_MAP_L2_PROMOTION_L2_64B":                 int(device.L2Promotion64B),
		"CU_TENSOR_MAP_L2_PROMOTION_L2_128B":                int(device.L2Promotion128B),
		"CU_TENSOR_MAP_L2_PROMOTION_L2_256B":                int(device.L2Promotion256B),
		"CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE":                 int(device.FillZero),
		"CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA": int(device.FillNaN),
	} {
		header += fmt.Sprintf("static_assert(%s == %d);\n", name, value)
	}
	ffitest.Check(t, "cu.go", ffitest.CUDAInclude(t), header)
}
