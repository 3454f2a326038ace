// Package cl is the part of OpenCL that we call, under the names of cl.h.
package cl

import "unsafe"

// Result is an error code; 0 is success.
type Result int32

// Results.
const (
	CL_MEM_OBJECT_ALLOCATION_FAILURE Result = -4
	CL_OUT_OF_RESOURCES              Result = -5
	CL_OUT_OF_HOST_MEMORY            Result = -6
	CL_COMPILE_PROGRAM_FAILURE       Result = -15
	CL_LINK_PROGRAM_FAILURE          Result = -17
	CL_BUILD_PROGRAM_FAILURE         Result = -11
	CL_INVALID_ARG_SIZE              Result = -51
	CL_INVALID_WORK_GROUP_SIZE       Result = -54
	CL_INVALID_WORK_ITEM_SIZE        Result = -55
	CL_INVALID_BUFFER_SIZE           Result = -61
)

// Flags and queries.
const (
	CL_DEVICE_TYPE_GPU = 1 << 2
	CL_DEVICE_TYPE_ALL = 0xffffffff

	CL_DEVICE_TYPE                   = 0x1000
	CL_DEVICE_MAX_COMPUTE_UNITS      = 0x1002
	CL_DEVICE_MAX_WORK_GROUP_SIZE    = 0x1004
	CL_DEVICE_MAX_WORK_ITEM_SIZES    = 0x1005
	CL_DEVICE_GLOBAL_MEM_SIZE        = 0x101f
	CL_DEVICE_PROFILE                = 0x102e
	CL_DEVICE_VERSION                = 0x102f
	CL_DEVICE_ADDRESS_BITS           = 0x100d
	CL_DEVICE_MEM_BASE_ADDR_ALIGN    = 0x1019
	CL_DEVICE_LOCAL_MEM_SIZE         = 0x1023
	CL_DEVICE_NAME                   = 0x102b
	CL_DEVICE_EXTENSIONS             = 0x1030
	CL_DEVICE_IL_VERSION             = 0x105b
	CL_DEVICE_MAX_NUM_SUB_GROUPS     = 0x105c
	CL_DEVICE_SPIRV_CAPABILITIES_KHR = 0x12bb
	CL_DEVICE_SUB_GROUP_SIZES_INTEL  = 0x4108

	CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT = 0x1068
	CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT           = 0x1069

	CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT = 0x4231
	CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT = 0x4232
	CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT   = 0x4233
	CL_DEVICE_GLOBAL_FP_ATOMIC_LOAD_STORE_EXT   = 1 << 0
	CL_DEVICE_GLOBAL_FP_ATOMIC_ADD_EXT          = 1 << 1
	CL_DEVICE_GLOBAL_FP_ATOMIC_MIN_MAX_EXT      = 1 << 2
	CL_DEVICE_LOCAL_FP_ATOMIC_LOAD_STORE_EXT    = 1 << 16
	CL_DEVICE_LOCAL_FP_ATOMIC_ADD_EXT           = 1 << 17
	CL_DEVICE_LOCAL_FP_ATOMIC_MIN_MAX_EXT       = 1 << 18

	CL_QUEUE_PROPERTIES               = 0x1093
	CL_QUEUE_PROFILING_ENABLE         = 1 << 1
	CL_MEM_READ_WRITE                 = 1
	CL_MEM_ALLOC_HOST_PTR             = 1 << 4
	CL_MAP_READ                       = 1
	CL_MAP_WRITE                      = 2
	CL_EVENT_COMMAND_EXECUTION_STATUS = 0x11d3
	CL_COMPLETE                       = 0
	CL_KERNEL_WORK_GROUP_SIZE         = 0x11b0
	CL_KERNEL_SPILL_MEM_SIZE_INTEL    = 0x4109
	CL_KERNEL_REGISTER_COUNT_INTEL    = 0x425b
	CL_BUFFER_CREATE_TYPE_REGION      = 0x1220
	CL_PROGRAM_BUILD_LOG              = 0x1183
	CL_PROFILING_COMMAND_START        = 0x1282
	CL_PROFILING_COMMAND_END          = 0x1283
	CL_FALSE                          = 0
	CL_TRUE                           = 1
)

// API is the functions of an ICD loader for OpenCL 2.1 or later. No callback is ever given.
type API struct {
	ClGetPlatformIDs func(room uint32, platforms []uintptr, count *uint32) Result
	ClGetDeviceIDs   func(platform uintptr, kind uint64, room uint32, devices []uintptr, count *uint32) Result
	ClGetDeviceInfo  func(device uintptr, query uint32, room uintptr, value []byte, size *uintptr) Result

	ClCreateContext                    func(properties uintptr, count uint32, device *uintptr, notify, data uintptr, result *Result) uintptr
	ClReleaseContext                   func(context uintptr) Result
	ClCreateCommandQueueWithProperties func(context, device uintptr, properties []uint64, result *Result) uintptr
	ClReleaseCommandQueue              func(queue uintptr) Result
	ClFlush                            func(queue uintptr) Result
	ClFinish                           func(queue uintptr) Result

	ClCreateBuffer       func(context uintptr, flags uint64, size, host uintptr, result *Result) uintptr
	ClCreateSubBuffer    func(buffer uintptr, flags uint64, kind uint32, offsetAndSize []uintptr, result *Result) uintptr
	ClReleaseMemObject   func(buffer uintptr) Result
	ClEnqueueReadBuffer  func(queue, buffer uintptr, blocking uint32, offset, size uintptr, dst []byte, waits uint32, list uintptr, event *uintptr) Result
	ClEnqueueWriteBuffer func(queue, buffer uintptr, blocking uint32, offset, size uintptr, src []byte, waits uint32, list uintptr, event *uintptr) Result
	ClEnqueueCopyBuffer  func(queue, src, dst, srcOffset, dstOffset, size uintptr, waits uint32, list uintptr, event *uintptr) Result
	ClEnqueueFillBuffer  func(queue, buffer uintptr, pattern *uint32, patternSize, offset, size uintptr, waits uint32, list uintptr, event *uintptr) Result

	ClEnqueueMapBuffer      func(queue, buffer uintptr, blocking uint32, flags uint64, offset, size uintptr, waits uint32, list, event uintptr, result *Result) *byte
	ClEnqueueUnmapMemObject func(queue, buffer uintptr, mapped []byte, waits uint32, list, event uintptr) Result

	ClCreateProgramWithIL     func(context uintptr, words []uint32, size uintptr, result *Result) uintptr
	ClCreateProgramWithSource func(context uintptr, count uint32, source **byte, lengths uintptr, result *Result) uintptr
	ClBuildProgram            func(program uintptr, count uint32, device *uintptr, options string, notify, data uintptr) Result
	ClCompileProgram          func(program uintptr, count uint32, device *uintptr, options string, headerCount uint32, headers, names, notify, data uintptr) Result
	ClLinkProgram             func(context uintptr, count uint32, device *uintptr, options string, inputCount uint32, inputs []uintptr, notify, data uintptr, result *Result) uintptr
	ClGetProgramBuildInfo     func(program, device uintptr, query uint32, room uintptr, value []byte, size *uintptr) Result
	ClReleaseProgram          func(program uintptr) Result

	ClCreateKernel           func(program uintptr, name string, result *Result) uintptr
	ClReleaseKernel          func(kernel uintptr) Result
	ClSetKernelArg           func(kernel uintptr, index uint32, size uintptr, value unsafe.Pointer) Result
	ClEnqueueNDRangeKernel   func(queue, kernel uintptr, dimensions uint32, offset uintptr, global, local []uintptr, waits uint32, list uintptr, event *uintptr) Result
	ClGetKernelWorkGroupInfo func(kernel, device uintptr, query uint32, room uintptr, value []byte, size *uintptr) Result

	ClEnqueueMarkerWithWaitList  func(queue uintptr, waits uint32, list uintptr, event *uintptr) Result
	ClEnqueueBarrierWithWaitList func(queue uintptr, waits uint32, list, event *uintptr) Result
	ClWaitForEvents              func(count uint32, events *uintptr) Result
	ClGetEventInfo               func(event uintptr, query uint32, room uintptr, status *Result, size uintptr) Result
	ClGetEventProfilingInfo      func(event uintptr, query uint32, room uintptr, nanoseconds *uint64, size uintptr) Result
	ClReleaseEvent               func(event uintptr) Result
}
