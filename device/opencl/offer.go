package opencl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/internal/cl"
	"github.com/gpuisa/gpuisa/internal/shader"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

// An offer is what a device can do for a kernel.
type offer struct {
	info         device.Info
	capabilities map[spirv.Capability]bool
	// newest is the last version of SPIR-V that the device lists. It takes the earlier ones, listed or not.
	newest       spirv.Version
	atomics      atomics
	largestBlock device.Dim3
	memoryBytes  int
	addressing   spirv.AddressingModel
	// align is what a buffer's offset must be a multiple of.
	align int
}

func describe(q querier, softwareDPAS bool) offer {
	o := offer{
		info: device.Info{
			Driver:          "opencl",
			Name:            q.text(cl.CL_DEVICE_NAME),
			Format:          device.SPIRV,
			Multiprocessors: q.number(cl.CL_DEVICE_MAX_COMPUTE_UNITS),
			SharedBytes:     q.number(cl.CL_DEVICE_LOCAL_MEM_SIZE),
			BlockThreads:    q.number(cl.CL_DEVICE_MAX_WORK_GROUP_SIZE),
			SubgroupSizes:   q.numbers(cl.CL_DEVICE_SUB_GROUP_SIZES_INTEL, 8),
		},
		capabilities: capabilities(q),
		newest:       newestVersion(q),
		atomics:      queryAtomics(q),
		memoryBytes:  q.number(cl.CL_DEVICE_GLOBAL_MEM_SIZE),
		addressing:   spirv.AddressingModelPhysical64,
		align:        max(q.number(cl.CL_DEVICE_MEM_BASE_ADDR_ALIGN)/8, 1),
	}
	if sizes := q.numbers(cl.CL_DEVICE_MAX_WORK_ITEM_SIZES, 8); len(sizes) >= 3 {
		o.largestBlock = device.Dim3{X: sizes[0], Y: sizes[1], Z: sizes[2]}
	}
	if q.number(cl.CL_DEVICE_ADDRESS_BITS) == 32 {
		o.addressing = spirv.AddressingModelPhysical32
	}
	// The narrowest subgroup is the one that DPAS takes, and so tells DG2 from PVC.
	if len(o.info.SubgroupSizes) > 0 {
		o.info.SubgroupSize = slices.Min(o.info.SubgroupSizes)
	}
	// pocl takes every size, and lists a 0 among them.
	o.info.SubgroupSizes = slices.DeleteFunc(o.info.SubgroupSizes, func(size int) bool { return size == 0 })
	add := func(f device.Feature, c spirv.Capability) {
		if o.capabilities[c] {
			o.info.Features = append(o.info.Features, f)
		}
	}
	add(device.FeatureFloat16, spirv.CapabilityFloat16)
	add(device.FeatureBlockIO, spirv.CapabilitySubgroupBufferBlockIOINTEL)
	add(device.FeatureDPAS, spirv.CapabilitySubgroupMatrixMultiplyAccumulateINTEL)
	add(device.FeatureBlock2D, spirv.CapabilitySubgroup2DBlockIOINTEL)
	if slices.Contains(strings.Fields(q.text(cl.CL_DEVICE_EXTENSIONS)), "cl_intel_subgroup_extended_block_read") {
		o.info.Features = append(o.info.Features, device.FeatureBlockRead2D)
	}
	if softwareDPAS && !o.info.Has(device.FeatureDPAS) {
		add(device.FeatureSoftwareDPAS, spirv.CapabilitySubgroupShuffleINTEL)
	}
	if o.info.Has(device.FeatureSoftwareDPAS) {
		o.info.Name += ", with a software DPAS"
		for _, c := range softwareCapabilities {
			o.capabilities[c] = true
		}
	}
	return o
}

// newestVersion returns 0 for a device that takes no SPIR-V.
func newestVersion(q querier) (newest spirv.Version) {
	// Before OpenCL 2.1 an extension lists the versions, but the functions that we call are missing.
	if q.text(cl.CL_DEVICE_VERSION) < "OpenCL 2.1" {
		return 0
	}
	listed := strings.Fields(q.text(cl.CL_DEVICE_IL_VERSION))
	for _, v := range []spirv.Version{spirv.Version1_0, spirv.Version1_1, spirv.Version1_2, spirv.Version1_3, spirv.Version1_4, spirv.Version1_5, spirv.Version1_6} {
		if slices.Contains(listed, fmt.Sprintf("SPIR-V_%v", v)) {
			newest = v
		}
	}
	return newest
}

// capabilities joins those that the device lists with those that its extensions imply, since few list any.
func capabilities(q querier) map[spirv.Capability]bool {
	set := map[spirv.Capability]bool{}
	allow := func(when bool, capabilities ...spirv.Capability) {
		for _, c := range capabilities {
			set[c] = set[c] || when
		}
	}
	for _, c := range q.numbers(cl.CL_DEVICE_SPIRV_CAPABILITIES_KHR, 4) {
		allow(true, spirv.Capability(c))
	}
	extensions := strings.Fields(q.text(cl.CL_DEVICE_EXTENSIONS))
	has := func(extension string) bool { return slices.Contains(extensions, extension) }
	// Before 3.0 these could not be asked about, and every device that takes SPIR-V had them.
	optional := func(query uint32) bool { return q.bytes(query) == nil || q.number(query) != 0 }
	subgroups := q.number(cl.CL_DEVICE_MAX_NUM_SUB_GROUPS) > 0 || has("cl_intel_subgroups")

	allow(true, spirv.CapabilityAddresses, spirv.CapabilityKernel, spirv.CapabilityLinkage, spirv.CapabilityVector16,
		spirv.CapabilityFloat16Buffer, spirv.CapabilityInt8, spirv.CapabilityInt16)
	allow(q.text(cl.CL_DEVICE_PROFILE) != "EMBEDDED_PROFILE" || has("cles_khr_int64"), spirv.CapabilityInt64)
	allow(optional(cl.CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT), spirv.CapabilityGenericPointer)
	allow(subgroups || optional(cl.CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT), spirv.CapabilityGroups)
	allow(subgroups, spirv.CapabilitySubgroupDispatch)
	allow(has("cl_khr_fp16"), spirv.CapabilityFloat16)
	allow(has("cl_khr_fp64"), spirv.CapabilityFloat64)
	allow(has("cl_khr_int64_base_atomics") || has("cl_khr_int64_extended_atomics"), spirv.CapabilityInt64Atomics)
	allow(has("cl_ext_float_atomics"), spirv.CapabilityAtomicFloat32AddEXT, spirv.CapabilityAtomicFloat32MinMaxEXT)
	allow(has("cl_ext_float_atomics") && has("cl_khr_fp64"), spirv.CapabilityAtomicFloat64AddEXT, spirv.CapabilityAtomicFloat64MinMaxEXT)
	allow(has("cl_ext_float_atomics") && has("cl_khr_fp16"), spirv.CapabilityAtomicFloat16AddEXT, spirv.CapabilityAtomicFloat16MinMaxEXT)
	allow(has("cl_khr_subgroup_non_uniform_vote"), spirv.CapabilityGroupNonUniform, spirv.CapabilityGroupNonUniformVote)
	allow(has("cl_khr_subgroup_ballot"), spirv.CapabilityGroupNonUniform, spirv.CapabilityGroupNonUniformBallot)
	allow(has("cl_khr_subgroup_non_uniform_arithmetic"), spirv.CapabilityGroupNonUniform, spirv.CapabilityGroupNonUniformArithmetic)
	allow(has("cl_khr_subgroup_shuffle"), spirv.CapabilityGroupNonUniform, spirv.CapabilityGroupNonUniformShuffle)
	allow(has("cl_khr_subgroup_shuffle_relative"), spirv.CapabilityGroupNonUniform, spirv.CapabilityGroupNonUniformShuffleRelative)
	allow(has("cl_khr_subgroup_clustered_reduce"), spirv.CapabilityGroupNonUniform, spirv.CapabilityGroupNonUniformClustered)
	allow(has("cl_khr_subgroup_rotate"), spirv.CapabilityGroupNonUniform, spirv.CapabilityGroupNonUniformRotateKHR)
	allow(has("cl_khr_integer_dot_product"), spirv.CapabilityDotProduct, spirv.CapabilityDotProductInput4x8BitPacked)
	allow(has("cl_khr_extended_bit_ops"), spirv.CapabilityBitInstructions)
	allow(has("cl_khr_expect_assume"), spirv.CapabilityExpectAssumeKHR)
	allow(has("cl_intel_subgroups"), spirv.CapabilitySubgroupShuffleINTEL, spirv.CapabilitySubgroupBufferBlockIOINTEL)
	allow(has("cl_intel_subgroup_2d_block_io"), spirv.CapabilitySubgroup2DBlockIOINTEL,
		spirv.CapabilitySubgroup2DBlockTransformINTEL, spirv.CapabilitySubgroup2DBlockTransposeINTEL)
	allow(has("cl_intel_subgroup_buffer_prefetch"), spirv.CapabilitySubgroupBufferPrefetchINTEL)
	allow(has("cl_intel_split_work_group_barrier"), spirv.CapabilitySplitBarrierINTEL)
	allow(has("cl_intel_bfloat16_conversions"), spirv.CapabilityBFloat16ConversionINTEL)
	allow(has("cl_intel_subgroup_matrix_multiply_accumulate"), spirv.CapabilitySubgroupMatrixMultiplyAccumulateINTEL)
	return set
}

// admit refuses a module that needs what the device lacks.
func (o *offer) admit(m *shader.Module, block device.Dim3) error {
	if m.Version > o.newest {
		return fmt.Errorf("%w: the module is SPIR-V %v; %v takes up to %v", device.ErrUnsupported, m.Version, o.info, o.newest)
	}
	for _, in := range spirv.All[*spirv.OpMemoryModel](m.Module) {
		if in.AddressingModel != o.addressing {
			return fmt.Errorf("%w: the module's addressing model is %v; %v needs %v", device.ErrUnsupported, in.AddressingModel, o.info, o.addressing)
		}
	}
	if size, known := subgroupSize(m), o.info.SubgroupSizes; size != 0 && known != nil && !slices.Contains(known, size) {
		return fmt.Errorf("%w: the kernel needs subgroups of %d; %v has %v", device.ErrUnsupported, size, o.info, known)
	}
	if err := o.admitDPAS(m); err != nil {
		return err
	}
	if err := m.Require(o.capabilities, o.info); err != nil {
		return err
	}
	for _, a := range m.Atomics() {
		if !o.atomics.has(a) {
			return fmt.Errorf("%w: the module has an %v, which %v lacks", device.ErrUnsupported, a, o.info)
		}
	}
	if err := m.Fits(block, o.info); err != nil {
		return err
	}
	if err := block.Within("block", o.largestBlock); err != nil {
		return fmt.Errorf("%w: %w", device.ErrUnsupported, err)
	}
	return nil
}

// subgroupSize returns the size that the kernel requires, or 0.
func subgroupSize(m *shader.Module) int {
	if size := m.Mode(spirv.ExecutionModeSubgroupSize); size != nil {
		return int(size[0])
	}
	return 0
}
