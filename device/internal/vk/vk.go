// Package vk is the part of Vulkan that compute needs, under the names of vulkan_core.h.
// Handles are uintptr, so it suits 64-bit systems only.
package vk

import "unsafe"

// Result is a VkResult. Errors are negative.
type Result int32

// Results.
const (
	VK_TIMEOUT                    Result = 2
	VK_ERROR_OUT_OF_HOST_MEMORY   Result = -1
	VK_ERROR_OUT_OF_DEVICE_MEMORY Result = -2
	VK_ERROR_DEVICE_LOST          Result = -4
	VK_ERROR_INCOMPATIBLE_DRIVER  Result = -9
)

// VK_API_VERSION_1_3 is the version that we need.
const VK_API_VERSION_1_3 = 1<<22 | 3<<12

// Structure types.
const (
	VK_STRUCTURE_TYPE_APPLICATION_INFO                                         = 0
	VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO                                     = 1
	VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO                                 = 2
	VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO                                       = 3
	VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO                                     = 5
	VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO                                   = 11
	VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO                                       = 12
	VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO                                = 16
	VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO                        = 18
	VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO                             = 29
	VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO                              = 30
	VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO                        = 32
	VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO                              = 33
	VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO                             = 34
	VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET                                     = 35
	VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO                                 = 39
	VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO                             = 40
	VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO                                = 42
	VK_STRUCTURE_TYPE_MEMORY_BARRIER                                           = 46
	VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO                                    = 9
	VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO                               = 17
	VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO                               = 1000207002
	VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO                                      = 1000207004
	VK_STRUCTURE_TYPE_SUBMIT_INFO_2                                            = 1000314004
	VK_STRUCTURE_TYPE_SEMAPHORE_SUBMIT_INFO                                    = 1000314005
	VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO                               = 1000314006
	VK_STRUCTURE_TYPE_PIPELINE_INFO_KHR                                        = 1000269001
	VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_PROPERTIES_KHR                       = 1000269002
	VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR                             = 1000269003
	VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR                        = 1000269004
	VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO                               = 1000060000
	VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO                               = 1000244001
	VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2                             = 1000059001
	VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES                      = 1000094000
	VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES                = 1000197000
	VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES         = 1000225000
	VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO = 1000225001
	VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES                 = 1000413001
	VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES                 = 1000168000
	VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ROBUSTNESS_2_PROPERTIES_EXT              = 1000286001
	VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR                        = 1000506001
)

// Flags and enumerants.
const (
	VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR           = 0x1
	VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_32_BIT_ONLY          = 0
	VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL                  = 1
	VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU                     = 1
	VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU                       = 2
	VK_QUEUE_COMPUTE_BIT                                       = 0x2
	VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT                        = 0x1
	VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT                        = 0x2
	VK_MEMORY_PROPERTY_HOST_COHERENT_BIT                       = 0x4
	VK_MEMORY_PROPERTY_HOST_CACHED_BIT                         = 0x8
	VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT                      = 0x2
	VK_BUFFER_USAGE_TRANSFER_SRC_BIT                           = 0x1
	VK_BUFFER_USAGE_TRANSFER_DST_BIT                           = 0x2
	VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT                         = 0x10
	VK_BUFFER_USAGE_STORAGE_BUFFER_BIT                         = 0x20
	VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT                  = 0x20000
	VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER                          = 6
	VK_DESCRIPTOR_TYPE_STORAGE_BUFFER                          = 7
	VK_SHADER_STAGE_COMPUTE_BIT                                = 0x20
	VK_PIPELINE_BIND_POINT_COMPUTE                             = 1
	VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT = 0x2
	VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR              = 0x40
	VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT                       = 0x800
	VK_PIPELINE_STAGE_TRANSFER_BIT                             = 0x1000
	VK_PIPELINE_STAGE_HOST_BIT                                 = 0x4000
	VK_PIPELINE_STAGE_ALL_COMMANDS_BIT                         = 0x10000
	VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT                       = 0x2000
	VK_ACCESS_MEMORY_READ_BIT                                  = 0x8000
	VK_ACCESS_MEMORY_WRITE_BIT                                 = 0x10000
	VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT            = 0x2
	VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT                = 0x1
	VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT               = 0x4
	VK_SEMAPHORE_TYPE_TIMELINE                                 = 1
	VK_QUERY_TYPE_TIMESTAMP                                    = 2
	VK_QUERY_RESULT_64_BIT                                     = 0x1
	VK_QUERY_RESULT_WAIT_BIT                                   = 0x2
)

// Subgroup operations.
const (
	VK_SUBGROUP_FEATURE_BASIC_BIT            = 0x1
	VK_SUBGROUP_FEATURE_VOTE_BIT             = 0x2
	VK_SUBGROUP_FEATURE_ARITHMETIC_BIT       = 0x4
	VK_SUBGROUP_FEATURE_BALLOT_BIT           = 0x8
	VK_SUBGROUP_FEATURE_SHUFFLE_BIT          = 0x10
	VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT = 0x20
	VK_SUBGROUP_FEATURE_CLUSTERED_BIT        = 0x40
	VK_SUBGROUP_FEATURE_QUAD_BIT             = 0x80
)

// Cooperative matrices.
const (
	VK_SCOPE_SUBGROUP_KHR             = 3
	VK_COMPONENT_TYPE_FLOAT16_KHR     = 0
	VK_COMPONENT_TYPE_FLOAT32_KHR     = 1
	VK_COMPONENT_TYPE_FLOAT64_KHR     = 2
	VK_COMPONENT_TYPE_SINT8_KHR       = 3
	VK_COMPONENT_TYPE_SINT16_KHR      = 4
	VK_COMPONENT_TYPE_SINT32_KHR      = 5
	VK_COMPONENT_TYPE_SINT64_KHR      = 6
	VK_COMPONENT_TYPE_UINT8_KHR       = 7
	VK_COMPONENT_TYPE_UINT16_KHR      = 8
	VK_COMPONENT_TYPE_UINT32_KHR      = 9
	VK_COMPONENT_TYPE_UINT64_KHR      = 10
	VK_COMPONENT_TYPE_BFLOAT16_KHR    = 1000141000
	VK_COMPONENT_TYPE_FLOAT8_E4M3_EXT = 1000491002
	VK_COMPONENT_TYPE_FLOAT8_E5M2_EXT = 1000491003
)

// VkPhysicalDeviceLimits has the limits on compute.
type VkPhysicalDeviceLimits struct {
	_                                                                        [6]uint32
	MaxUniformBufferRange, MaxStorageBufferRange, MaxPushConstantsSize       uint32
	MaxMemoryAllocationCount                                                 uint32
	_                                                                        [6]uint32
	MaxBoundDescriptorSets                                                   uint32
	_                                                                        uint32
	MaxPerStageDescriptorUniformBuffers, MaxPerStageDescriptorStorageBuffers uint32
	_                                                                        [3]uint32
	MaxPerStageResources                                                     uint32
	_                                                                        [30]uint32
	MaxComputeSharedMemorySize                                               uint32
	MaxComputeWorkGroupCount                                                 [3]uint32
	MaxComputeWorkGroupInvocations                                           uint32
	MaxComputeWorkGroupSize                                                  [3]uint32
	_                                                                        [18]uint32
	MinUniformBufferOffsetAlignment, MinStorageBufferOffsetAlignment         uint64
	_                                                                        [22]uint32
	TimestampPeriod                                                          float32
	_                                                                        [19]uint32
}

// VkPhysicalDeviceProperties says what a device is.
type VkPhysicalDeviceProperties struct {
	ApiVersion, DriverVersion, VendorID, DeviceID uint32
	DeviceType                                    uint32
	DeviceName                                    [256]byte
	PipelineCacheUUID                             [16]byte
	Limits                                        VkPhysicalDeviceLimits
	_                                             [5]uint32
}

// VkPhysicalDeviceMemoryProperties lists a device's kinds of memory.
type VkPhysicalDeviceMemoryProperties struct {
	MemoryTypeCount uint32
	MemoryTypes     [32]VkMemoryType
	MemoryHeapCount uint32
	MemoryHeaps     [16]VkMemoryHeap
}

// VkQueueFamilyProperties says what a queue can do.
type VkQueueFamilyProperties struct {
	QueueFlags, QueueCount, TimestampValidBits uint32
	_                                          [3]uint32
}

//nolint:revive // These structs have all their members, which the Vulkan specification documents.
type (
	VkApplicationInfo struct {
		SType                     int32
		PNext                     unsafe.Pointer
		PApplicationName          *byte
		ApplicationVersion        uint32
		PEngineName               *byte
		EngineVersion, ApiVersion uint32
	}
	VkInstanceCreateInfo struct {
		SType                   int32
		PNext                   unsafe.Pointer
		Flags                   uint32
		PApplicationInfo        *VkApplicationInfo
		EnabledLayerCount       uint32
		PpEnabledLayerNames     **byte
		EnabledExtensionCount   uint32
		PpEnabledExtensionNames **byte
	}
	VkExtensionProperties struct {
		ExtensionName [256]byte
		SpecVersion   uint32
	}
	VkPhysicalDeviceProperties2 struct {
		SType      int32
		PNext      unsafe.Pointer
		Properties VkPhysicalDeviceProperties
	}
	VkPhysicalDeviceSubgroupProperties struct {
		SType                                                                         int32
		PNext                                                                         unsafe.Pointer
		SubgroupSize, SupportedStages, SupportedOperations, QuadOperationsInAllStages uint32
	}
	VkPhysicalDeviceSubgroupSizeControlProperties struct {
		SType                                                                                      int32
		PNext                                                                                      unsafe.Pointer
		MinSubgroupSize, MaxSubgroupSize, MaxComputeWorkgroupSubgroups, RequiredSubgroupSizeStages uint32
	}
	VkPhysicalDeviceFloatControlsProperties struct {
		SType                                                                                       int32
		PNext                                                                                       unsafe.Pointer
		DenormBehaviorIndependence, RoundingModeIndependence, ShaderSignedZeroInfNanPreserveFloat16 uint32
		ShaderSignedZeroInfNanPreserveFloat32, ShaderSignedZeroInfNanPreserveFloat64                uint32
		ShaderDenormPreserveFloat16, ShaderDenormPreserveFloat32, ShaderDenormPreserveFloat64       uint32
		ShaderDenormFlushToZeroFloat16, ShaderDenormFlushToZeroFloat32                              uint32
		ShaderDenormFlushToZeroFloat64, ShaderRoundingModeRTEFloat16, ShaderRoundingModeRTEFloat32  uint32
		ShaderRoundingModeRTEFloat64, ShaderRoundingModeRTZFloat16, ShaderRoundingModeRTZFloat32    uint32
		ShaderRoundingModeRTZFloat64                                                                uint32
	}
	VkCooperativeMatrixPropertiesKHR struct {
		SType                         int32
		PNext                         unsafe.Pointer
		MSize                         uint32 `c:"MSize"`
		NSize                         uint32 `c:"NSize"`
		KSize                         uint32 `c:"KSize"`
		AType                         uint32 `c:"AType"`
		BType                         uint32 `c:"BType"`
		CType                         uint32 `c:"CType"`
		ResultType                    uint32 `c:"ResultType"`
		SaturatingAccumulation, Scope uint32
	}
	VkPhysicalDeviceMaintenance4Properties struct {
		SType         int32
		PNext         unsafe.Pointer
		MaxBufferSize uint64
	}
	VkPhysicalDeviceMaintenance3Properties struct {
		SType                   int32
		PNext                   unsafe.Pointer
		MaxPerSetDescriptors    uint32
		MaxMemoryAllocationSize uint64
	}
	VkPhysicalDeviceRobustness2PropertiesEXT struct {
		SType                                                                          int32
		PNext                                                                          unsafe.Pointer
		RobustStorageBufferAccessSizeAlignment, RobustUniformBufferAccessSizeAlignment uint64
	}
	VkMemoryHeap struct {
		Size  uint64
		Flags uint32
	}
	VkMemoryType struct {
		PropertyFlags, HeapIndex uint32
	}
	VkDeviceQueueCreateInfo struct {
		SType                               int32
		PNext                               unsafe.Pointer
		Flags, QueueFamilyIndex, QueueCount uint32
		PQueuePriorities                    *float32
	}
	VkBufferCreateInfo struct {
		SType                                     int32
		PNext                                     unsafe.Pointer
		Flags                                     uint32
		Size                                      uint64
		Usage, SharingMode, QueueFamilyIndexCount uint32
		PQueueFamilyIndices                       *uint32
	}
	VkMemoryRequirements struct {
		Size, Alignment uint64
		MemoryTypeBits  uint32
	}
	VkMemoryAllocateInfo struct {
		SType           int32
		PNext           unsafe.Pointer
		AllocationSize  uint64
		MemoryTypeIndex uint32
	}
	VkMemoryAllocateFlagsInfo struct {
		SType             int32
		PNext             unsafe.Pointer
		Flags, DeviceMask uint32
	}
	VkBufferDeviceAddressInfo struct {
		SType  int32
		PNext  unsafe.Pointer
		Buffer uintptr
	}
	VkBufferCopy struct {
		SrcOffset, DstOffset, Size uint64
	}
	VkShaderModuleCreateInfo struct {
		SType    int32
		PNext    unsafe.Pointer
		Flags    uint32
		CodeSize uintptr
		PCode    *uint32
	}
	VkDescriptorSetLayoutBinding struct {
		Binding, DescriptorType, DescriptorCount, StageFlags uint32
		PImmutableSamplers                                   *uintptr
	}
	VkDescriptorSetLayoutCreateInfo struct {
		SType               int32
		PNext               unsafe.Pointer
		Flags, BindingCount uint32
		PBindings           *VkDescriptorSetLayoutBinding
	}
	VkPushConstantRange struct {
		StageFlags, Offset, Size uint32
	}
	VkPipelineLayoutCreateInfo struct {
		SType                  int32
		PNext                  unsafe.Pointer
		Flags, SetLayoutCount  uint32
		PSetLayouts            *uintptr
		PushConstantRangeCount uint32
		PPushConstantRanges    *VkPushConstantRange
	}
	VkSpecializationMapEntry struct {
		ConstantID, Offset uint32
		Size               uintptr
	}
	VkSpecializationInfo struct {
		MapEntryCount uint32
		PMapEntries   *VkSpecializationMapEntry
		DataSize      uintptr
		PData         unsafe.Pointer
	}
	VkPipelineShaderStageRequiredSubgroupSizeCreateInfo struct {
		SType                int32
		PNext                unsafe.Pointer
		RequiredSubgroupSize uint32
	}
	VkPipelineShaderStageCreateInfo struct {
		SType               int32
		PNext               unsafe.Pointer
		Flags, Stage        uint32
		Module              uintptr
		PName               *byte
		PSpecializationInfo *VkSpecializationInfo
	}
	VkComputePipelineCreateInfo struct {
		SType                      int32
		PNext                      unsafe.Pointer
		Flags                      uint32
		Stage                      VkPipelineShaderStageCreateInfo
		Layout, BasePipelineHandle uintptr
		BasePipelineIndex          int32
	}
	VkDescriptorPoolSize struct {
		Type, DescriptorCount uint32
	}
	VkDescriptorPoolCreateInfo struct {
		SType                         int32
		PNext                         unsafe.Pointer
		Flags, MaxSets, PoolSizeCount uint32
		PPoolSizes                    *VkDescriptorPoolSize
	}
	VkDescriptorSetAllocateInfo struct {
		SType              int32
		PNext              unsafe.Pointer
		DescriptorPool     uintptr
		DescriptorSetCount uint32
		PSetLayouts        *uintptr
	}
	VkDescriptorBufferInfo struct {
		Buffer        uintptr
		Offset, Range uint64
	}
	VkWriteDescriptorSet struct {
		SType                                                        int32
		PNext                                                        unsafe.Pointer
		DstSet                                                       uintptr
		DstBinding, DstArrayElement, DescriptorCount, DescriptorType uint32
		PImageInfo                                                   unsafe.Pointer
		PBufferInfo                                                  *VkDescriptorBufferInfo
		PTexelBufferView                                             *uintptr
	}
	VkDeviceCreateInfo struct {
		SType                       int32
		PNext                       unsafe.Pointer
		Flags, QueueCreateInfoCount uint32
		PQueueCreateInfos           *VkDeviceQueueCreateInfo
		EnabledLayerCount           uint32
		PpEnabledLayerNames         **byte
		EnabledExtensionCount       uint32
		PpEnabledExtensionNames     **byte
		PEnabledFeatures            unsafe.Pointer
	}
	VkCommandPoolCreateInfo struct {
		SType                   int32
		PNext                   unsafe.Pointer
		Flags, QueueFamilyIndex uint32
	}
	VkCommandBufferAllocateInfo struct {
		SType                     int32
		PNext                     unsafe.Pointer
		CommandPool               uintptr
		Level, CommandBufferCount uint32
	}
	VkCommandBufferBeginInfo struct {
		SType            int32
		PNext            unsafe.Pointer
		Flags            uint32
		PInheritanceInfo unsafe.Pointer
	}
	VkMemoryBarrier struct {
		SType                        int32
		PNext                        unsafe.Pointer
		SrcAccessMask, DstAccessMask uint32
	}
	VkQueryPoolCreateInfo struct {
		SType                                            int32
		PNext                                            unsafe.Pointer
		Flags, QueryType, QueryCount, PipelineStatistics uint32
	}
	VkSubmitInfo2 struct {
		SType                         int32
		PNext                         unsafe.Pointer
		Flags, WaitSemaphoreInfoCount uint32
		PWaitSemaphoreInfos           *VkSemaphoreSubmitInfo
		CommandBufferInfoCount        uint32
		PCommandBufferInfos           *VkCommandBufferSubmitInfo
		SignalSemaphoreInfoCount      uint32
		PSignalSemaphoreInfos         *VkSemaphoreSubmitInfo
	}
	VkSemaphoreSubmitInfo struct {
		SType            int32
		PNext            unsafe.Pointer
		Semaphore        uintptr
		Value, StageMask uint64
		DeviceIndex      uint32
	}
	VkCommandBufferSubmitInfo struct {
		SType         int32
		PNext         unsafe.Pointer
		CommandBuffer uintptr
		DeviceMask    uint32
	}
	VkSemaphoreCreateInfo struct {
		SType int32
		PNext unsafe.Pointer
		Flags uint32
	}
	VkSemaphoreTypeCreateInfo struct {
		SType         int32
		PNext         unsafe.Pointer
		SemaphoreType uint32
		InitialValue  uint64
	}
	VkSemaphoreWaitInfo struct {
		SType                 int32
		PNext                 unsafe.Pointer
		Flags, SemaphoreCount uint32
		PSemaphores           *uintptr
		PValues               *uint64
	}
	VkPipelineCacheCreateInfo struct {
		SType           int32
		PNext           unsafe.Pointer
		Flags           uint32
		InitialDataSize uintptr
		PInitialData    unsafe.Pointer
	}
	VkPipelineInfoKHR struct {
		SType    int32
		PNext    unsafe.Pointer
		Pipeline uintptr
	}
	VkPipelineExecutableInfoKHR struct {
		SType           int32
		PNext           unsafe.Pointer
		Pipeline        uintptr
		ExecutableIndex uint32
	}
	VkPipelineExecutablePropertiesKHR struct {
		SType             int32
		PNext             unsafe.Pointer
		Stages            uint32
		Name, Description [256]byte
		SubgroupSize      uint32
	}
	VkPipelineExecutableStatisticKHR struct {
		SType             int32
		PNext             unsafe.Pointer
		Name, Description [256]byte
		Format            uint32
		Value             uint64
	}
)

// LoaderAPI is what the loader offers before there is an instance.
type LoaderAPI struct {
	VkCreateInstance                       func(info *VkInstanceCreateInfo, allocator uintptr, instance *uintptr) Result
	VkEnumerateInstanceExtensionProperties func(layer uintptr, count *uint32, extensions []VkExtensionProperties) Result
	VkGetInstanceProcAddr                  func(instance uintptr, name string) uintptr
}

// API is the functions of an instance. Every allocator is 0.
type API struct {
	VkDestroyInstance                        func(instance, allocator uintptr)
	VkEnumeratePhysicalDevices               func(instance uintptr, count *uint32, devices []uintptr) Result
	VkEnumerateDeviceExtensionProperties     func(physical, layer uintptr, count *uint32, extensions []VkExtensionProperties) Result
	VkGetPhysicalDeviceProperties            func(physical uintptr, properties *VkPhysicalDeviceProperties)
	VkGetPhysicalDeviceProperties2           func(physical uintptr, properties *VkPhysicalDeviceProperties2)
	VkGetPhysicalDeviceFeatures2             func(physical uintptr, features unsafe.Pointer)
	VkGetPhysicalDeviceMemoryProperties      func(physical uintptr, properties *VkPhysicalDeviceMemoryProperties)
	VkGetPhysicalDeviceQueueFamilyProperties func(physical uintptr, count *uint32, families []VkQueueFamilyProperties)

	VkGetPhysicalDeviceCooperativeMatrixPropertiesKHR func(physical uintptr, count *uint32, shapes []VkCooperativeMatrixPropertiesKHR) Result `optional:"true"`

	VkCreateDevice   func(physical uintptr, info *VkDeviceCreateInfo, allocator uintptr, device *uintptr) Result
	VkDestroyDevice  func(device, allocator uintptr)
	VkGetDeviceQueue func(device uintptr, family, index uint32, queue *uintptr)
	VkQueueSubmit2   func(queue uintptr, count uint32, info *VkSubmitInfo2, fence uintptr) Result

	VkCreateSemaphore          func(device uintptr, info *VkSemaphoreCreateInfo, allocator uintptr, semaphore *uintptr) Result
	VkDestroySemaphore         func(device, semaphore, allocator uintptr)
	VkGetSemaphoreCounterValue func(device, semaphore uintptr, value *uint64) Result
	VkWaitSemaphores           func(device uintptr, info *VkSemaphoreWaitInfo, nanoseconds uint64) Result

	VkCreatePipelineCache  func(device uintptr, info *VkPipelineCacheCreateInfo, allocator uintptr, cache *uintptr) Result
	VkDestroyPipelineCache func(device, cache, allocator uintptr)
	VkGetPipelineCacheData func(device, cache uintptr, size *uintptr, data []byte) Result

	VkGetPipelineExecutablePropertiesKHR func(device uintptr, info *VkPipelineInfoKHR, count *uint32, list []VkPipelineExecutablePropertiesKHR) Result          `optional:"true"`
	VkGetPipelineExecutableStatisticsKHR func(device uintptr, info *VkPipelineExecutableInfoKHR, count *uint32, list []VkPipelineExecutableStatisticKHR) Result `optional:"true"`

	VkCreateBuffer                func(device uintptr, info *VkBufferCreateInfo, allocator uintptr, buffer *uintptr) Result
	VkDestroyBuffer               func(device, buffer, allocator uintptr)
	VkGetBufferMemoryRequirements func(device, buffer uintptr, requirements *VkMemoryRequirements)
	VkGetBufferDeviceAddress      func(device uintptr, info *VkBufferDeviceAddressInfo) uint64
	VkAllocateMemory              func(device uintptr, info *VkMemoryAllocateInfo, allocator uintptr, memory *uintptr) Result
	VkFreeMemory                  func(device, memory, allocator uintptr)
	VkBindBufferMemory            func(device, buffer, memory uintptr, offset uint64) Result
	VkMapMemory                   func(device, memory uintptr, offset, size uint64, flags uint32, data **byte) Result

	VkCreateShaderModule         func(device uintptr, info *VkShaderModuleCreateInfo, allocator uintptr, module *uintptr) Result
	VkDestroyShaderModule        func(device, module, allocator uintptr)
	VkCreateDescriptorSetLayout  func(device uintptr, info *VkDescriptorSetLayoutCreateInfo, allocator uintptr, layout *uintptr) Result
	VkDestroyDescriptorSetLayout func(device, layout, allocator uintptr)
	VkCreatePipelineLayout       func(device uintptr, info *VkPipelineLayoutCreateInfo, allocator uintptr, layout *uintptr) Result
	VkDestroyPipelineLayout      func(device, layout, allocator uintptr)
	VkCreateComputePipelines     func(device, cache uintptr, count uint32, info *VkComputePipelineCreateInfo, allocator uintptr, pipeline *uintptr) Result
	VkDestroyPipeline            func(device, pipeline, allocator uintptr)
	VkCreateDescriptorPool       func(device uintptr, info *VkDescriptorPoolCreateInfo, allocator uintptr, pool *uintptr) Result
	VkDestroyDescriptorPool      func(device, pool, allocator uintptr)
	VkAllocateDescriptorSets     func(device uintptr, info *VkDescriptorSetAllocateInfo, sets []uintptr) Result
	VkUpdateDescriptorSets       func(device uintptr, count uint32, writes []VkWriteDescriptorSet, copyCount uint32, copies uintptr)

	VkCreateQueryPool        func(device uintptr, info *VkQueryPoolCreateInfo, allocator uintptr, pool *uintptr) Result
	VkDestroyQueryPool       func(device, pool, allocator uintptr)
	VkGetQueryPoolResults    func(device, pool uintptr, first, count uint32, size uintptr, results []uint64, stride uint64, flags uint32) Result
	VkCreateCommandPool      func(device uintptr, info *VkCommandPoolCreateInfo, allocator uintptr, pool *uintptr) Result
	VkDestroyCommandPool     func(device, pool, allocator uintptr)
	VkAllocateCommandBuffers func(device uintptr, info *VkCommandBufferAllocateInfo, commands *uintptr) Result
	VkFreeCommandBuffers     func(device, pool uintptr, count uint32, commands *uintptr)
	VkBeginCommandBuffer     func(commands uintptr, info *VkCommandBufferBeginInfo) Result
	VkEndCommandBuffer       func(commands uintptr) Result

	VkCmdCopyBuffer         func(commands, src, dst uintptr, count uint32, region *VkBufferCopy)
	VkCmdFillBuffer         func(commands, dst uintptr, offset, size uint64, word uint32)
	VkCmdBindPipeline       func(commands uintptr, point uint32, pipeline uintptr)
	VkCmdBindDescriptorSets func(commands uintptr, point uint32, layout uintptr, first, count uint32, sets []uintptr, offsetCount uint32, offsets uintptr)
	VkCmdPushConstants      func(commands, layout uintptr, stages, offset, size uint32, values []byte)
	VkCmdDispatch           func(commands uintptr, x, y, z uint32)
	VkCmdResetQueryPool     func(commands, pool uintptr, first, count uint32)
	VkCmdWriteTimestamp     func(commands uintptr, stage uint32, pool uintptr, query uint32)
	VkCmdPipelineBarrier    func(commands uintptr, srcStages, dstStages, flags, count uint32, barrier *VkMemoryBarrier,
		bufferCount uint32, buffers uintptr, imageCount uint32, images uintptr)
}
