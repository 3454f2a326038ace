// Package cu is the part of the CUDA driver API that we call, under the names of cuda.h.
package cu

import "unsafe"

// Result is a CUresult.
type Result int32

// Results.
const (
	CUDA_SUCCESS             Result = 0
	CUDA_ERROR_INVALID_VALUE Result = 1
	CUDA_ERROR_OUT_OF_MEMORY Result = 2
	CUDA_ERROR_NOT_READY     Result = 600
)

// Device attributes.
const (
	CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK             = 1
	CU_DEVICE_ATTRIBUTE_WARP_SIZE                         = 10
	CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT              = 16
	CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR          = 75
	CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR          = 76
	CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH                = 95
	CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97
	CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH                    = 120
)

// Attributes of functions.
const (
	CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK             = 0
	CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES                 = 1
	CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES                  = 3
	CU_FUNC_ATTRIBUTE_NUM_REGS                          = 4
	CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES     = 8
	CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH            = 11
	CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT           = 12
	CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH            = 13
	CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED = 14
)

// Attributes of launches, options of the JIT, and the modes of streams and events.
const (
	CU_LAUNCH_ATTRIBUTE_COOPERATIVE                       = 2
	CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION                 = 4
	CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION = 6

	CU_JIT_ERROR_LOG_BUFFER            = 5
	CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES = 6

	CU_STREAM_NON_BLOCKING              = 1
	CU_STREAM_CAPTURE_MODE_THREAD_LOCAL = 1
	CU_EVENT_DEFAULT                    = 0
	CU_EVENT_DISABLE_TIMING             = 2
)

// CUlaunchAttribute holds a cluster's shape in the first three words of Value, or a flag in the first.
type CUlaunchAttribute struct {
	Id    int32
	_     [4]byte
	Value [16]uint32
}

// CUlaunchConfig is the shape of a launch. Attrs must be pinned while the driver has it.
type CUlaunchConfig struct {
	GridDimX, GridDimY, GridDimZ    uint32
	BlockDimX, BlockDimY, BlockDimZ uint32
	SharedMemBytes                  uint32
	HStream                         uintptr
	Attrs                           *CUlaunchAttribute
	NumAttrs                        uint32
}

// CUDA_KERNEL_NODE_PARAMS is a launch in a graph. KernelParams must be pinned while the driver has it.
type CUDA_KERNEL_NODE_PARAMS struct {
	Func                            uintptr
	GridDimX, GridDimY, GridDimZ    uint32
	BlockDimX, BlockDimY, BlockDimZ uint32
	SharedMemBytes                  uint32
	KernelParams                    *uintptr
	Extra, Kern, Ctx                uintptr
}

// CUgraphEdgeData is the kind of a dependency in a graph.
type CUgraphEdgeData struct{ _ [8]byte }

// API is the driver's functions. The newest of them came with CUDA 12.4.
type API struct {
	CuInit             func(flags uint32) Result
	CuDriverGetVersion func(version *int32) Result
	CuGetErrorName     func(Result, **byte) Result
	CuGetErrorString   func(Result, **byte) Result

	CuDeviceGetCount          func(count *int32) Result
	CuDeviceGet               func(device *int32, ordinal int32) Result
	CuDeviceGetName           func(name []byte, size, device int32) Result
	CuDeviceGetAttribute      func(value *int32, attribute, device int32) Result
	CuDevicePrimaryCtxRetain  func(context *uintptr, device int32) Result
	CuDevicePrimaryCtxRelease func(device int32) Result     `suffix:"_v2"`
	CuCtxPushCurrent          func(context uintptr) Result  `suffix:"_v2"`
	CuCtxPopCurrent           func(context *uintptr) Result `suffix:"_v2"`

	CuMemAlloc        func(address *uint64, size uintptr) Result `suffix:"_v2"`
	CuMemFree         func(address uint64) Result                `suffix:"_v2"`
	CuMemHostAlloc    func(start **byte, size uintptr, flags uint32) Result
	CuMemFreeHost     func(start *byte) Result
	CuMemcpyHtoDAsync func(dst uint64, src *byte, size, stream uintptr) Result `suffix:"_v2"`
	CuMemcpyDtoHAsync func(dst *byte, src uint64, size, stream uintptr) Result `suffix:"_v2"`
	CuMemcpyDtoDAsync func(dst, src uint64, size, stream uintptr) Result       `suffix:"_v2"`
	CuMemsetD32Async  func(dst uint64, word uint32, count, stream uintptr) Result

	CuModuleLoadDataEx         func(module *uintptr, image *byte, count uint32, options []int32, values []uintptr) Result
	CuModuleUnload             func(module uintptr) Result
	CuModuleGetFunction        func(function *uintptr, module uintptr, name string) Result
	CuModuleGetFunctionCount   func(count *uint32, module uintptr) Result
	CuModuleEnumerateFunctions func(functions []uintptr, count uint32, module uintptr) Result
	CuFuncGetName              func(name **byte, function uintptr) Result
	CuFuncGetParamInfo         func(function, index uintptr, offset, size *uintptr) Result
	CuFuncGetAttribute         func(value *int32, attribute int32, function uintptr) Result
	CuFuncSetAttribute         func(function uintptr, attribute, value int32) Result
	CuLaunchKernelEx           func(config *CUlaunchConfig, function uintptr, params *uintptr, extra uintptr) Result

	CuOccupancyMaxActiveBlocksPerMultiprocessor func(blocks *int32, function uintptr, threads int32, sharedBytes uintptr) Result
	CuOccupancyMaxActiveClusters                func(clusters *int32, function uintptr, config *CUlaunchConfig) Result

	CuTensorMapEncodeTiled func(tensorMap unsafe.Pointer, dataType int32, rank uint32, address uint64,
		dims, strides []uint64, box, elementStrides []uint32, interleave, swizzle, l2Promotion, fill int32) Result
	CuTensorMapEncodeIm2col func(tensorMap unsafe.Pointer, dataType int32, rank uint32, address uint64, dims, strides []uint64,
		lower, upper []int32, channels, pixels uint32, elementStrides []uint32, interleave, swizzle, l2Promotion, fill int32) Result
	// This one came with CUDA 12.8.
	CuTensorMapEncodeIm2colWide func(tensorMap unsafe.Pointer, dataType int32, rank uint32, address uint64, dims, strides []uint64,
		lower, upper int32, channels, pixels uint32, elementStrides []uint32, interleave, mode, swizzle, l2Promotion, fill int32) Result `optional:"true"`

	CuStreamCreate    func(stream *uintptr, flags uint32) Result
	CuStreamDestroy   func(stream uintptr) Result `suffix:"_v2"`
	CuStreamWaitEvent func(stream, event uintptr, flags uint32) Result

	CuEventCreate  func(event *uintptr, flags uint32) Result
	CuEventDestroy func(event uintptr) Result `suffix:"_v2"`
	CuEventRecord  func(event, stream uintptr) Result
	CuEventQuery   func(event uintptr) Result
	// The second version has the same signature, and needs CUDA 12.8.
	CuEventElapsedTime func(milliseconds *float32, start, end uintptr) Result `newer:"_v2"`

	CuStreamBeginCapture   func(stream uintptr, mode int32) Result `suffix:"_v2"`
	CuStreamEndCapture     func(stream uintptr, graph *uintptr) Result
	CuStreamGetCaptureInfo func(stream uintptr, status *int32, id *uint64, graph *uintptr,
		nodes **uintptr, edges **CUgraphEdgeData, count *uintptr) Result `suffix:"_v3"`
	CuGraphInstantiateWithFlags    func(exec *uintptr, graph uintptr, flags uint64) Result
	CuGraphExecKernelNodeSetParams func(exec, node uintptr, params *CUDA_KERNEL_NODE_PARAMS) Result `suffix:"_v2"`
	CuGraphLaunch                  func(exec, stream uintptr) Result
	CuGraphExecDestroy             func(exec uintptr) Result
	CuGraphDestroy                 func(graph uintptr) Result
}
