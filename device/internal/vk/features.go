package vk

import (
	"unsafe"

	"github.com/gpuisa/gpuisa/isa/spirv"
)

// Features has room for any of Vulkan's feature structs, which are all a header and a row of booleans.
type Features struct {
	SType int32
	PNext unsafe.Pointer
	Has   [64]uint32
}

// A FeatureSet is one of Vulkan's feature structs.
type FeatureSet struct {
	Struct string
	SType  int32
	// Extension is the one that brings the struct, or empty if Vulkan 1.3 has it.
	Extension string
	Features  []Feature
}

// A Feature is one boolean of a feature struct, with the SPIR-V capabilities that it allows.
type Feature struct {
	Name         string
	Index        int
	Capabilities capabilities
}

type capabilities = []spirv.Capability

// Extensions that allow no SPIR-V.
const (
	// PortabilityEnumeration, of the instance, shows drivers that translate to another API, as MoltenVK does.
	PortabilityEnumeration = "VK_KHR_portability_enumeration"
	// PortabilitySubset must be enabled on a device that has it. Nothing that it leaves out touches compute on buffers.
	PortabilitySubset = "VK_KHR_portability_subset"
	// CalibratedTimestamps puts all of a device's queues on one clock.
	CalibratedTimestamps = "VK_EXT_calibrated_timestamps"
	// Robustness bounds each access by its binding.
	Robustness = "VK_EXT_robustness2"
)

// FeatureSets is the features that matter to a compute shader on buffers. The first set heads a chain.
var FeatureSets = []FeatureSet{
	{"VkPhysicalDeviceFeatures", 1000059000, "", []Feature{
		{"robustBufferAccess", 0, nil},
		{"shaderUniformBufferArrayDynamicIndexing", 33, capabilities{spirv.CapabilityUniformBufferArrayDynamicIndexing}},
		{"shaderStorageBufferArrayDynamicIndexing", 35, capabilities{spirv.CapabilityStorageBufferArrayDynamicIndexing}},
		{"shaderFloat64", 39, capabilities{spirv.CapabilityFloat64}},
		{"shaderInt64", 40, capabilities{spirv.CapabilityInt64}},
		{"shaderInt16", 41, capabilities{spirv.CapabilityInt16}},
	}},
	{"VkPhysicalDeviceVulkan11Features", 49, "", []Feature{
		{"storageBuffer16BitAccess", 0, capabilities{spirv.CapabilityStorageBuffer16BitAccess}},
		{"uniformAndStorageBuffer16BitAccess", 1, capabilities{spirv.CapabilityUniformAndStorageBuffer16BitAccess}},
		{"storagePushConstant16", 2, capabilities{spirv.CapabilityStoragePushConstant16}},
		{"variablePointersStorageBuffer", 7, capabilities{spirv.CapabilityVariablePointersStorageBuffer}},
		{"variablePointers", 8, capabilities{spirv.CapabilityVariablePointers}},
	}},
	{"VkPhysicalDeviceVulkan12Features", 51, "", []Feature{
		{"storageBuffer8BitAccess", 2, capabilities{spirv.CapabilityStorageBuffer8BitAccess}},
		{"uniformAndStorageBuffer8BitAccess", 3, capabilities{spirv.CapabilityUniformAndStorageBuffer8BitAccess}},
		{"storagePushConstant8", 4, capabilities{spirv.CapabilityStoragePushConstant8}},
		{"shaderBufferInt64Atomics", 5, capabilities{spirv.CapabilityInt64Atomics}},
		{"shaderSharedInt64Atomics", 6, capabilities{spirv.CapabilityInt64Atomics}},
		{"shaderFloat16", 7, capabilities{spirv.CapabilityFloat16}},
		{"shaderInt8", 8, capabilities{spirv.CapabilityInt8}},
		{"shaderUniformBufferArrayNonUniformIndexing", 13, capabilities{spirv.CapabilityUniformBufferArrayNonUniformIndexing}},
		{"shaderStorageBufferArrayNonUniformIndexing", 15, capabilities{spirv.CapabilityStorageBufferArrayNonUniformIndexing}},
		{"scalarBlockLayout", 31, nil},
		{"uniformBufferStandardLayout", 33, nil},
		{"shaderSubgroupExtendedTypes", 34, nil},
		{"timelineSemaphore", 37, nil},
		{"bufferDeviceAddress", 38, capabilities{spirv.CapabilityPhysicalStorageBufferAddresses}},
		{"vulkanMemoryModel", 41, capabilities{spirv.CapabilityVulkanMemoryModel}},
		{"vulkanMemoryModelDeviceScope", 42, capabilities{spirv.CapabilityVulkanMemoryModelDeviceScope}},
		{"vulkanMemoryModelAvailabilityVisibilityChains", 43, nil},
	}},
	{"VkPhysicalDeviceVulkan13Features", 53, "", []Feature{
		{"subgroupSizeControl", 7, nil},
		{"computeFullSubgroups", 8, nil},
		{"synchronization2", 9, nil},
		{"shaderZeroInitializeWorkgroupMemory", 11, nil},
		{"shaderIntegerDotProduct", 13, capabilities{spirv.CapabilityDotProductInputAll, spirv.CapabilityDotProductInput4x8Bit, spirv.CapabilityDotProductInput4x8BitPacked, spirv.CapabilityDotProduct}},
		{"maintenance4", 14, nil},
	}},
	{"VkPhysicalDeviceCooperativeMatrixFeaturesKHR", 1000506000, "VK_KHR_cooperative_matrix", []Feature{
		{"cooperativeMatrix", 0, capabilities{spirv.CapabilityCooperativeMatrixKHR}},
		{"cooperativeMatrixRobustBufferAccess", 1, nil},
	}},
	{"VkPhysicalDeviceRobustness2FeaturesKHR", 1000286000, Robustness, []Feature{
		{"robustBufferAccess2", 0, nil},
		{"nullDescriptor", 2, nil},
	}},
	{"VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR", 1000269000, "VK_KHR_pipeline_executable_properties", []Feature{
		{"pipelineExecutableInfo", 0, nil},
	}},
	{"VkPhysicalDeviceShaderFloat8FeaturesEXT", 1000567000, "VK_EXT_shader_float8", []Feature{
		{"shaderFloat8", 0, capabilities{spirv.CapabilityFloat8EXT}},
		{"shaderFloat8CooperativeMatrix", 1, capabilities{spirv.CapabilityFloat8CooperativeMatrixEXT}},
	}},
	{"VkPhysicalDeviceShaderBfloat16FeaturesKHR", 1000141000, "VK_KHR_shader_bfloat16", []Feature{
		{"shaderBFloat16Type", 0, capabilities{spirv.CapabilityBFloat16TypeKHR}},
		{"shaderBFloat16DotProduct", 1, capabilities{spirv.CapabilityBFloat16DotProductKHR}},
		{"shaderBFloat16CooperativeMatrix", 2, capabilities{spirv.CapabilityBFloat16CooperativeMatrixKHR}},
	}},
	{"VkPhysicalDeviceShaderAtomicFloatFeaturesEXT", 1000260000, "VK_EXT_shader_atomic_float", []Feature{
		{"shaderBufferFloat32Atomics", 0, nil},
		{"shaderBufferFloat32AtomicAdd", 1, capabilities{spirv.CapabilityAtomicFloat32AddEXT}},
		{"shaderBufferFloat64Atomics", 2, nil},
		{"shaderBufferFloat64AtomicAdd", 3, capabilities{spirv.CapabilityAtomicFloat64AddEXT}},
		{"shaderSharedFloat32Atomics", 4, nil},
		{"shaderSharedFloat32AtomicAdd", 5, capabilities{spirv.CapabilityAtomicFloat32AddEXT}},
		{"shaderSharedFloat64Atomics", 6, nil},
		{"shaderSharedFloat64AtomicAdd", 7, capabilities{spirv.CapabilityAtomicFloat64AddEXT}},
	}},
	{"VkPhysicalDeviceShaderAtomicFloat2FeaturesEXT", 1000273000, "VK_EXT_shader_atomic_float2", []Feature{
		{"shaderBufferFloat16Atomics", 0, nil},
		{"shaderBufferFloat16AtomicAdd", 1, capabilities{spirv.CapabilityAtomicFloat16AddEXT}},
		{"shaderBufferFloat16AtomicMinMax", 2, capabilities{spirv.CapabilityAtomicFloat16MinMaxEXT}},
		{"shaderBufferFloat32AtomicMinMax", 3, capabilities{spirv.CapabilityAtomicFloat32MinMaxEXT}},
		{"shaderBufferFloat64AtomicMinMax", 4, capabilities{spirv.CapabilityAtomicFloat64MinMaxEXT}},
		{"shaderSharedFloat16Atomics", 5, nil},
		{"shaderSharedFloat16AtomicAdd", 6, capabilities{spirv.CapabilityAtomicFloat16AddEXT}},
		{"shaderSharedFloat16AtomicMinMax", 7, capabilities{spirv.CapabilityAtomicFloat16MinMaxEXT}},
		{"shaderSharedFloat32AtomicMinMax", 8, capabilities{spirv.CapabilityAtomicFloat32MinMaxEXT}},
		{"shaderSharedFloat64AtomicMinMax", 9, capabilities{spirv.CapabilityAtomicFloat64MinMaxEXT}},
	}},
	{"VkPhysicalDeviceShaderClockFeaturesKHR", 1000181000, "VK_KHR_shader_clock", []Feature{
		{"shaderSubgroupClock", 0, nil},
		{"shaderDeviceClock", 1, nil},
	}},
	{"VkPhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR", 1000336000, "VK_KHR_workgroup_memory_explicit_layout", []Feature{
		{"workgroupMemoryExplicitLayout", 0, capabilities{spirv.CapabilityWorkgroupMemoryExplicitLayoutKHR}},
		{"workgroupMemoryExplicitLayoutScalarBlockLayout", 1, nil},
		{"workgroupMemoryExplicitLayout8BitAccess", 2, capabilities{spirv.CapabilityWorkgroupMemoryExplicitLayout8BitAccessKHR}},
		{"workgroupMemoryExplicitLayout16BitAccess", 3, capabilities{spirv.CapabilityWorkgroupMemoryExplicitLayout16BitAccessKHR}},
	}},
	{"VkPhysicalDeviceShaderSubgroupRotateFeatures", 1000416000, "VK_KHR_shader_subgroup_rotate", []Feature{
		{"shaderSubgroupRotate", 0, capabilities{spirv.CapabilityGroupNonUniformRotateKHR}},
		{"shaderSubgroupRotateClustered", 1, nil},
	}},
	{"VkPhysicalDeviceShaderExpectAssumeFeatures", 1000544000, "VK_KHR_shader_expect_assume", []Feature{
		{"shaderExpectAssume", 0, capabilities{spirv.CapabilityExpectAssumeKHR}},
	}},
	{"VkPhysicalDeviceShaderFloatControls2Features", 1000528000, "VK_KHR_shader_float_controls2", []Feature{
		{"shaderFloatControls2", 0, capabilities{spirv.CapabilityFloatControls2}},
	}},
	{"VkPhysicalDeviceShaderReplicatedCompositesFeaturesEXT", 1000564000, "VK_EXT_shader_replicated_composites", []Feature{
		{"shaderReplicatedComposites", 0, capabilities{spirv.CapabilityReplicatedCompositesEXT}},
	}},
	{"VkPhysicalDeviceShaderUntypedPointersFeaturesKHR", 1000387000, "VK_KHR_shader_untyped_pointers", []Feature{
		{"shaderUntypedPointers", 0, capabilities{spirv.CapabilityUntypedPointersKHR}},
	}},
	{"VkPhysicalDeviceShaderFmaFeaturesKHR", 1000579000, "VK_KHR_shader_fma", []Feature{
		{"shaderFmaFloat16", 0, capabilities{spirv.CapabilityFMAKHR}},
		{"shaderFmaFloat32", 1, capabilities{spirv.CapabilityFMAKHR}},
		{"shaderFmaFloat64", 2, capabilities{spirv.CapabilityFMAKHR}},
	}},
	{"VkPhysicalDeviceShaderMaximalReconvergenceFeaturesKHR", 1000434000, "VK_KHR_shader_maximal_reconvergence", []Feature{
		{"shaderMaximalReconvergence", 0, nil},
	}},
	{"VkPhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR", 1000323000, "VK_KHR_shader_subgroup_uniform_control_flow", []Feature{
		{"shaderSubgroupUniformControlFlow", 0, nil},
	}},
	{"VkPhysicalDeviceShaderRelaxedExtendedInstructionFeaturesKHR", 1000558000, "VK_KHR_shader_relaxed_extended_instruction", []Feature{
		{"shaderRelaxedExtendedInstruction", 0, nil},
	}},
	{"VkPhysicalDeviceShaderQuadControlFeaturesKHR", 1000235000, "VK_KHR_shader_quad_control", []Feature{
		{"shaderQuadControl", 0, capabilities{spirv.CapabilityQuadControlKHR}},
	}},
	{"VkPhysicalDeviceComputeShaderDerivativesFeaturesKHR", 1000201000, "VK_KHR_compute_shader_derivatives", []Feature{
		{"computeDerivativeGroupQuads", 0, capabilities{spirv.CapabilityComputeDerivativeGroupQuadsKHR, spirv.CapabilityComputeDerivativeGroupQuadsKHR}},
		{"computeDerivativeGroupLinear", 1, capabilities{spirv.CapabilityComputeDerivativeGroupLinearKHR, spirv.CapabilityComputeDerivativeGroupLinearKHR}},
	}},
	{"VkPhysicalDeviceShaderLongVectorFeaturesEXT", 1000635000, "VK_EXT_shader_long_vector", []Feature{
		{"longVector", 0, capabilities{spirv.CapabilityLongVectorEXT}},
	}},
}

// Extensions lists the SPIR-V extensions of compute shaders,
// each with the Vulkan extension that allows it, if Vulkan 1.3 does not.
var Extensions = []struct{ SPIRV, Vulkan string }{
	{"SPV_EXT_descriptor_indexing", ""},
	{"SPV_KHR_16bit_storage", ""},
	{"SPV_KHR_8bit_storage", ""},
	{"SPV_KHR_device_group", ""},
	{"SPV_KHR_float_controls", ""},
	{"SPV_KHR_integer_dot_product", ""},
	{"SPV_KHR_non_semantic_info", ""},
	{"SPV_KHR_physical_storage_buffer", ""},
	{"SPV_KHR_storage_buffer_storage_class", ""},
	{"SPV_KHR_variable_pointers", ""},
	{"SPV_KHR_vulkan_memory_model", ""},
	{"SPV_EXT_float8", "VK_EXT_shader_float8"},
	{"SPV_EXT_long_vector", "VK_EXT_shader_long_vector"},
	{"SPV_EXT_replicated_composites", "VK_EXT_shader_replicated_composites"},
	{"SPV_EXT_shader_atomic_float16_add", "VK_EXT_shader_atomic_float2"},
	{"SPV_EXT_shader_atomic_float_add", "VK_EXT_shader_atomic_float"},
	{"SPV_EXT_shader_atomic_float_min_max", "VK_EXT_shader_atomic_float2"},
	{"SPV_GOOGLE_decorate_string", "VK_GOOGLE_decorate_string"},
	{"SPV_GOOGLE_hlsl_functionality1", "VK_GOOGLE_hlsl_functionality1"},
	{"SPV_GOOGLE_user_type", "VK_GOOGLE_user_type"},
	{"SPV_KHR_bfloat16", "VK_KHR_shader_bfloat16"},
	{"SPV_KHR_compute_shader_derivatives", "VK_KHR_compute_shader_derivatives"},
	{"SPV_KHR_cooperative_matrix", "VK_KHR_cooperative_matrix"},
	{"SPV_KHR_expect_assume", "VK_KHR_shader_expect_assume"},
	{"SPV_KHR_float_controls2", "VK_KHR_shader_float_controls2"},
	{"SPV_KHR_fma", "VK_KHR_shader_fma"},
	{"SPV_KHR_maximal_reconvergence", "VK_KHR_shader_maximal_reconvergence"},
	{"SPV_KHR_quad_control", "VK_KHR_shader_quad_control"},
	{"SPV_KHR_relaxed_extended_instruction", "VK_KHR_shader_relaxed_extended_instruction"},
	{"SPV_KHR_shader_ballot", "VK_EXT_shader_subgroup_ballot"},
	{"SPV_KHR_shader_clock", "VK_KHR_shader_clock"},
	{"SPV_KHR_subgroup_rotate", "VK_KHR_shader_subgroup_rotate"},
	{"SPV_KHR_subgroup_uniform_control_flow", "VK_KHR_shader_subgroup_uniform_control_flow"},
	{"SPV_KHR_subgroup_vote", "VK_EXT_shader_subgroup_vote"},
	{"SPV_KHR_untyped_pointers", "VK_KHR_shader_untyped_pointers"},
	{"SPV_KHR_workgroup_memory_explicit_layout", "VK_KHR_workgroup_memory_explicit_layout"},
}
