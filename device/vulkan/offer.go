package vulkan

import (
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/internal/vk"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/internal/ffi"
	"github.com/gpuisa/gpuisa/internal/shader"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

// An offer is what a device can do for a compute shader. All of it is enabled.
type offer struct {
	info device.Info
	// identity changes with the driver's compiler.
	identity      string
	limits        vk.VkPhysicalDeviceLimits
	longestBuffer uint64
	// longestAllocation is the most that one vkAllocateMemory can give.
	longestAllocation uint64
	// extensions holds Vulkan's names, and chain the features to enable.
	extensions map[string]bool
	chain      *vk.Features
	// features holds the names of the features that the device has.
	features map[string]bool
	floats   vk.VkPhysicalDeviceFloatControlsProperties
	// storageGrain and uniformGrain are what the device may round the size of a binding up to.
	storageGrain, uniformGrain int
	capabilities               map[spirv.Capability]bool
	saturatingShapes           []device.MatrixShape
	subgroupControl            vk.VkPhysicalDeviceSubgroupSizeControlProperties
}

func (o *offer) query(api *vk.API, physical uintptr) error {
	if err := o.queryExtensions(api, physical); err != nil {
		return err
	}
	o.features = map[string]bool{}
	o.queryProperties(api, physical)
	o.queryFeatures(api, physical)
	for _, f := range []struct {
		feature    device.Feature
		capability spirv.Capability
	}{
		{device.FeatureFloat16, spirv.CapabilityFloat16},
		{device.FeatureBFloat16, spirv.CapabilityBFloat16TypeKHR},
		{device.FeatureFloat8, spirv.CapabilityFloat8EXT},
		{device.FeatureCooperativeMatrix, spirv.CapabilityCooperativeMatrixKHR},
	} {
		if o.capabilities[f.capability] {
			o.info.Features = append(o.info.Features, f.feature)
		}
	}
	return o.queryShapes(api, physical)
}

func (o *offer) queryExtensions(api *vk.API, physical uintptr) error {
	all, err := extensionNames(func(count *uint32, list []vk.VkExtensionProperties) vk.Result {
		return api.VkEnumerateDeviceExtensionProperties(physical, 0, count, list)
	})
	o.extensions = map[string]bool{}
	for _, name := range all {
		if name == vk.PortabilitySubset || name == vk.CalibratedTimestamps ||
			slices.ContainsFunc(vk.FeatureSets, func(set vk.FeatureSet) bool { return set.Extension == name }) ||
			slices.ContainsFunc(vk.Extensions, func(e struct{ SPIRV, Vulkan string }) bool { return e.Vulkan == name }) {
			o.extensions[name] = true
		}
	}
	return err
}

func (o *offer) queryProperties(api *vk.API, physical uintptr) {
	var pins runtime.Pinner
	defer pins.Unpin()
	// Without the extension nothing is promised, and drivers are known to work in words.
	robust := &vk.VkPhysicalDeviceRobustness2PropertiesEXT{
		SType: vk.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ROBUSTNESS_2_PROPERTIES_EXT, RobustStorageBufferAccessSizeAlignment: wordBytes, RobustUniformBufferAccessSizeAlignment: wordBytes,
	}
	allocations := &vk.VkPhysicalDeviceMaintenance3Properties{SType: vk.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES}
	if o.extensions[vk.Robustness] {
		allocations.PNext = next(&pins, robust)
	}
	buffers := &vk.VkPhysicalDeviceMaintenance4Properties{SType: vk.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES, PNext: next(&pins, allocations)}
	control := &vk.VkPhysicalDeviceSubgroupSizeControlProperties{SType: vk.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES, PNext: next(&pins, buffers)}
	floats := &vk.VkPhysicalDeviceFloatControlsProperties{SType: vk.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES, PNext: next(&pins, control)}
	subgroup := &vk.VkPhysicalDeviceSubgroupProperties{SType: vk.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES, PNext: next(&pins, floats)}
	all := &vk.VkPhysicalDeviceProperties2{SType: vk.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, PNext: next(&pins, subgroup)}
	api.VkGetPhysicalDeviceProperties2(physical, all)

	o.limits, o.subgroupControl, o.floats = all.Properties.Limits, *control, *floats
	o.identity = fmt.Sprint(all.Properties.VendorID, all.Properties.DeviceID, all.Properties.DriverVersion, all.Properties.PipelineCacheUUID)
	o.longestBuffer, o.longestAllocation = buffers.MaxBufferSize, allocations.MaxMemoryAllocationSize
	o.storageGrain, o.uniformGrain = int(max(robust.RobustStorageBufferAccessSizeAlignment, 1)), int(max(robust.RobustUniformBufferAccessSizeAlignment, 1))
	o.info = device.Info{
		Driver:       "vulkan",
		Name:         ffi.GoString(all.Properties.DeviceName[:]),
		Format:       device.SPIRV,
		SharedBytes:  int(o.limits.MaxComputeSharedMemorySize),
		BlockThreads: int(o.limits.MaxComputeWorkGroupInvocations),
		SubgroupSize: int(subgroup.SubgroupSize),
	}
	o.info.SubgroupSizes = []int{o.info.SubgroupSize}
	if o.choosesSubgroupSize() {
		o.info.SubgroupSizes = nil
		for size := max(control.MinSubgroupSize, 1); size <= control.MaxSubgroupSize; size *= 2 {
			o.info.SubgroupSizes = append(o.info.SubgroupSizes, int(size))
		}
	}

	has := func(operation uint32) bool { return subgroup.SupportedOperations&operation != 0 }
	o.capabilities = map[spirv.Capability]bool{
		spirv.CapabilityMatrix:            true,
		spirv.CapabilityShader:            true,
		spirv.CapabilityDeviceGroup:       true,
		spirv.CapabilityShaderNonUniform:  true,
		spirv.CapabilityShaderClockKHR:    o.allows("SPV_KHR_shader_clock"),
		spirv.CapabilitySubgroupBallotKHR: o.allows("SPV_KHR_shader_ballot"),
		spirv.CapabilitySubgroupVoteKHR:   o.allows("SPV_KHR_subgroup_vote"),

		spirv.CapabilityGroupNonUniform:                has(vk.VK_SUBGROUP_FEATURE_BASIC_BIT),
		spirv.CapabilityGroupNonUniformVote:            has(vk.VK_SUBGROUP_FEATURE_VOTE_BIT),
		spirv.CapabilityGroupNonUniformArithmetic:      has(vk.VK_SUBGROUP_FEATURE_ARITHMETIC_BIT),
		spirv.CapabilityGroupNonUniformBallot:          has(vk.VK_SUBGROUP_FEATURE_BALLOT_BIT),
		spirv.CapabilityGroupNonUniformShuffle:         has(vk.VK_SUBGROUP_FEATURE_SHUFFLE_BIT),
		spirv.CapabilityGroupNonUniformShuffleRelative: has(vk.VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT),
		spirv.CapabilityGroupNonUniformClustered:       has(vk.VK_SUBGROUP_FEATURE_CLUSTERED_BIT),
		spirv.CapabilityGroupNonUniformQuad:            has(vk.VK_SUBGROUP_FEATURE_QUAD_BIT),
	}
	o.noteFloatControls()
}

func (o *offer) choosesSubgroupSize() bool {
	return o.subgroupControl.RequiredSubgroupSizeStages&vk.VK_SHADER_STAGE_COMPUTE_BIT != 0
}

// queryFeatures leaves in the chain only the features that we know, since others may cost speed.
func (o *offer) queryFeatures(api *vk.API, physical uintptr) {
	structs := make([]vk.Features, len(vk.FeatureSets))
	for i, set := range slices.Backward(vk.FeatureSets) {
		if set.Extension == "" || o.extensions[set.Extension] {
			structs[i] = vk.Features{SType: set.SType, PNext: unsafe.Pointer(o.chain)}
			o.chain = &structs[i]
		}
	}
	var pins runtime.Pinner
	defer pins.Unpin()
	pins.Pin(o.chain)
	api.VkGetPhysicalDeviceFeatures2(physical, unsafe.Pointer(o.chain))
	for i, set := range vk.FeatureSets {
		has := structs[i].Has
		clear(structs[i].Has[:])
		for _, feature := range set.Features {
			structs[i].Has[feature.Index] = has[feature.Index]
			o.features[feature.Name] = has[feature.Index] != 0
			for _, c := range feature.Capabilities {
				o.capabilities[c] = o.capabilities[c] || has[feature.Index] != 0
			}
		}
	}
}

func (o *offer) queryShapes(api *vk.API, physical uintptr) error {
	if !o.info.Has(device.FeatureCooperativeMatrix) {
		return nil
	}
	all, err := enumerate(vk.VkCooperativeMatrixPropertiesKHR{SType: vk.VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR},
		func(count *uint32, list []vk.VkCooperativeMatrixPropertiesKHR) vk.Result {
			return api.VkGetPhysicalDeviceCooperativeMatrixPropertiesKHR(physical, count, list)
		})
	elements := map[uint32]dtype.Type{
		vk.VK_COMPONENT_TYPE_FLOAT16_KHR: dtype.F16, vk.VK_COMPONENT_TYPE_BFLOAT16_KHR: dtype.BF16,
		vk.VK_COMPONENT_TYPE_FLOAT32_KHR: dtype.F32, vk.VK_COMPONENT_TYPE_FLOAT64_KHR: dtype.F64,
		vk.VK_COMPONENT_TYPE_FLOAT8_E4M3_EXT: dtype.E4M3, vk.VK_COMPONENT_TYPE_FLOAT8_E5M2_EXT: dtype.E5M2,
		vk.VK_COMPONENT_TYPE_SINT8_KHR: dtype.I8, vk.VK_COMPONENT_TYPE_UINT8_KHR: dtype.U8,
		vk.VK_COMPONENT_TYPE_SINT16_KHR: dtype.I16, vk.VK_COMPONENT_TYPE_UINT16_KHR: dtype.U16,
		vk.VK_COMPONENT_TYPE_SINT32_KHR: dtype.I32, vk.VK_COMPONENT_TYPE_UINT32_KHR: dtype.U32,
		vk.VK_COMPONENT_TYPE_SINT64_KHR: dtype.I64, vk.VK_COMPONENT_TYPE_UINT64_KHR: dtype.U64,
	}
	for _, p := range all {
		s := device.MatrixShape{
			M: int(p.MSize), N: int(p.NSize), K: int(p.KSize),
			A: elements[p.AType], B: elements[p.BType], C: elements[p.CType], Result: elements[p.ResultType],
		}
		switch {
		case p.Scope != vk.VK_SCOPE_SUBGROUP_KHR || min(s.A, s.B, s.C, s.Result) == 0:
		case p.SaturatingAccumulation != 0:
			o.saturatingShapes = append(o.saturatingShapes, s)
		default:
			o.info.MatrixShapes = append(o.info.MatrixShapes, s)
		}
	}
	return err
}

// allows reports whether a module may use a SPIR-V extension.
func (o *offer) allows(extension string) bool {
	for _, e := range vk.Extensions {
		if e.SPIRV == extension {
			return e.Vulkan == "" || o.extensions[e.Vulkan]
		}
	}
	return false
}

// admit refuses a module that needs what the device lacks.
func (o *offer) admit(m *shader.Module, block device.Dim3) error {
	if err := m.Require(o.capabilities, o.info); err != nil {
		return err
	}
	for _, in := range spirv.All[*spirv.OpExtension](m.Module) {
		if !o.allows(in.Name) {
			return fmt.Errorf("%w: the module needs the extension %s, which %v lacks", device.ErrUnsupported, in.Name, o.info)
		}
	}
	if err := o.admitPrecision(m); err != nil {
		return err
	}
	if err := m.RequireShapes(o.info, o.saturatingShapes); err != nil {
		return err
	}
	if err := m.Fits(block, o.info); err != nil {
		return err
	}
	if err := block.Within("block", extent(o.limits.MaxComputeWorkGroupSize)); err != nil {
		return fmt.Errorf("%w: %w", device.ErrUnsupported, err)
	}
	return nil
}

func extent(limit [3]uint32) device.Dim3 {
	return device.Dim3{X: int(limit[0]), Y: int(limit[1]), Z: int(limit[2])}
}
