// Package api is the part of cuBLASLt that we call, under the names of its header.
package api

import "unsafe"

// Status is a cublasStatus_t; 0 is success.
type Status int32

// Constants of the library.
const (
	CUBLAS_OP_T        = 1
	CUBLAS_COMPUTE_32F = 68

	CUDA_R_32F     = 0
	CUDA_R_16F     = 2
	CUDA_R_16BF    = 14
	CUDA_R_8F_E4M3 = 28
	CUDA_R_8F_E5M2 = 29

	CUBLASLT_MATMUL_DESC_TRANSA              = 3
	CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES = 1
)

// CublasLtMatmulAlgo_t is an opaque choice of kernel.
type CublasLtMatmulAlgo_t struct{ Data [8]uint64 }

// CublasLtMatmulHeuristicResult_t is a kernel that cuBLASLt proposes.
type CublasLtMatmulHeuristicResult_t struct {
	Algo          CublasLtMatmulAlgo_t
	WorkspaceSize uintptr
	State         Status
	WavesCount    float32
	_             [4]int32
}

// API is the functions of cuBLASLt. Matrices are addresses on the GPU.
type API struct {
	CublasLtGetVersion                   func() uintptr
	CublasLtGetStatusString              func(Status) string
	CublasLtCreate                       func(handle *uintptr) Status
	CublasLtDestroy                      func(handle uintptr) Status
	CublasLtMatmulDescCreate             func(desc *uintptr, compute, scaleType int32) Status
	CublasLtMatmulDescDestroy            func(desc uintptr) Status
	CublasLtMatmulDescSetAttribute       func(desc uintptr, attribute int32, value unsafe.Pointer, size uintptr) Status
	CublasLtMatrixLayoutCreate           func(layout *uintptr, dataType int32, rows, columns uint64, ld int64) Status
	CublasLtMatrixLayoutDestroy          func(layout uintptr) Status
	CublasLtMatmulPreferenceCreate       func(preference *uintptr) Status
	CublasLtMatmulPreferenceDestroy      func(preference uintptr) Status
	CublasLtMatmulPreferenceSetAttribute func(preference uintptr, attribute int32, value unsafe.Pointer, size uintptr) Status
	CublasLtMatmulAlgoGetHeuristic       func(handle, desc, a, b, c, d, preference uintptr,
		wanted int32, results *CublasLtMatmulHeuristicResult_t, found *int32) Status
	CublasLtMatmul func(handle, desc uintptr, alpha *float32, a uint64, aLayout uintptr, b uint64, bLayout uintptr,
		beta *float32, c uint64, cLayout uintptr, d uint64, dLayout uintptr,
		algo *CublasLtMatmulAlgo_t, workspace uint64, workspaceSize, stream uintptr) Status
}
