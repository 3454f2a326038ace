// Package cu is the part of the CUDA driver API that we call, under the names of cuda.h.
package cu

import "unsafe"

// Result is a CUresult.
type Result int32

// Results.
const (
	CUDA_SUCCESS             Result = 0
	CUDA_ERROR_INVALID_VALUE Result = 1
)

// Device attributes.
const (
	CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK             = 1
	CU_DEVICE_ATTRIBUTE_WARP_SIZE                         = 10
	CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT              = 16
	CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR          = 75
	CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR          = 76
	CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97
	CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH                    = 120
)

// Attributes of functions and launches, and options of the JIT.
const (
	CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES     = 8
	CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED = 14
	CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION               = 4
	CU_JIT_ERROR_LOG_BUFFER                             = 5
	CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES                  = 6
)

// The element types of tensor maps.
const ()

// CUlaunchAttribute holds a cluster's shape in the first three words of Value.
type CUlaunchAttribute struct {
	Id    int32
	_     [4]byte
	Value [16]uint32
}

// CUlaunchConfig is the shape of a launch.
type CUlaunchConfig struct {
	GridDimX, GridDimY, GridDimZ    uint32
	BlockDimX, BlockDimY, BlockDimZ uint32
	SharedMemBytes                  uint32
	HStream                         uintptr
	Attrs                           *CUlaunchAttribute
	NumAttrs                        uint32
}

// API is the driver's functions. The newest of them came with CUDA 12.4.
type API struct {
	CuInit           func(flags uint32) Result
	CuGetErrorName   func(Result, **byte) Result
	CuGetErrorString func(Result, **byte) Result

	CuDeviceGetCount          func(count *int32) Result
	CuDeviceGet               func(device *int32, ordinal int32) Result
	CuDeviceGetName           func(name []byte, size, device int32) Result
	CuDeviceGetAttribute      func(value *int32, attribute, device int32) Result
	CuDevicePrimaryCtxRetain  func(context *uintptr, device int32) Result
	CuDevicePrimaryCtxRelease func(device int32) Result `suffix:"_v2"`
	CuCtxSetCurrent           func(context uintptr) Result

	CuMemAlloc        func(address *uint64, size uintptr) Result                 `suffix:"_v2"`
	CuMemFree         func(address uint64) Result                                `suffix:"_v2"`
	CuMemcpyHtoD      func(dst uint64, src []byte, size uintptr) Result          `suffix:"_v2"`
	CuMemcpyDtoH      func(dst []byte, src uint64, size uintptr) Result          `suffix:"_v2"`
	CuMemcpyDtoDAsync func(dst, src uint64, size uintptr, stream uintptr) Result `suffix:"_v2"`

	CuModuleLoadDataEx         func(module *uintptr, image *byte, count uint32, options []int32, values []uintptr) Result
	CuModuleUnload             func(module uintptr) Result
	CuModuleGetFunction        func(function *uintptr, module uintptr, name string) Result
	CuModuleGetFunctionCount   func(count *uint32, module uintptr) Result
	CuModuleEnumerateFunctions func(functions []uintptr, count uint32, module uintptr) Result
	CuFuncGetName              func(name **byte, function uintptr) Result
	CuFuncGetParamInfo         func(function, index uintptr, offset, size *uintptr) Result
	CuFuncSetAttribute         func(function uintptr, attribute, value int32) Result
	CuLaunchKernelEx           func(config *CUlaunchConfig, function uintptr, params []*byte, extra uintptr) Result

	CuTensorMapEncodeTiled func(tensorMap unsafe.Pointer, dataType int32, rank uint32, address uint64,
		dims, strides []uint64, box, elementStrides []uint32, interleave, swizzle, l2Promotion, fill int32) Result

	CuEventCreate  func(event *uintptr, flags uint32) Result
	CuEventDestroy func(event uintptr) Result `suffix:"_v2"`
	CuEventRecord  func(event, stream uintptr) Result
	// The second version has the same signature, and needs CUDA 12.8.
	CuEventElapsedTime func(milliseconds *float32, start, end uintptr) Result `newer:"_v2"`
	CuCtxSynchronize   func() Result
}
