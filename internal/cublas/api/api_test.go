package api

import (
	"testing"

	"github.com/gpuisa/gpuisa/internal/ffi/ffitest"
)

func TestAgreesWithHeaders(t *testing.T) {
	// C++ has a second, inline cublasGemmEx whose compute type is a cudaDataType. The cast picks C's.
	ffitest.Check(t, "api.go", ffitest.CUDAInclude(t), `
#include <cublas_v2.h>
#include <cublasLt.h>
using Of_cublasGemmEx = cublasStatus_t(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
	const void *, const void *, cudaDataType, int, const void *, cudaDataType, int,
	const void *, void *, cudaDataType, int, cublasComputeType_t, cublasGemmAlgo_t);
auto gemmEx = static_cast<Of_cublasGemmEx *>(cublasGemmEx);
`)
}
