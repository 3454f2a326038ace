package vulkan

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/driver"
	"github.com/gpuisa/gpuisa/device/internal/vk"
	"github.com/gpuisa/gpuisa/internal/ffi"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/internal/shader"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

const statisticsFeature = "pipelineExecutableInfo"

type program struct {
	*backend
	about    device.ProgramInfo
	bindings []shader.Binding
	slots    []slot
	// buffers counts the descriptors of all bindings, and pushBytes the room that the slots take.
	buffers, pushBytes int

	layout, pipeline uintptr
	descriptors      descriptors
	undo             undo
}

func (d *backend) Load(k device.Kernel) (driver.Program, error) {
	m, err := shader.Read(k, spirv.ExecutionModelGLCompute)
	if err != nil {
		return nil, err
	}
	var pins runtime.Pinner
	defer pins.Unpin()
	p := &program{backend: d}
	stage, err := p.inspect(m, k, &pins)
	if err != nil {
		return nil, err
	}
	if err = p.createLayout(&pins); err == nil {
		err = p.createPipeline(m, stage, &pins)
	}
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	p.readStatistics()
	return p, nil
}

// inspect learns the shader's arguments and refuses what the device cannot do, all without the driver.
func (p *program) inspect(m *shader.Module, k device.Kernel, pins *runtime.Pinner) (*vk.VkPipelineShaderStageCreateInfo, error) {
	block, specializations, err := m.Block(k.Block)
	if err != nil {
		return nil, err
	}
	if err := p.admit(m, block); err != nil {
		return nil, err
	}
	if p.bindings, err = m.Bindings(); err != nil {
		return nil, err
	}
	p.about = device.ProgramInfo{Name: m.Entry.Name, Block: block, SharedBytes: m.WorkgroupBytes()}
	slots, err := m.PushConstants(int(p.limits.MaxPushConstantsSize))
	if err != nil {
		return nil, err
	}
	for _, s := range slots {
		p.slots, p.pushBytes = append(p.slots, slot{s, s.Takes()}), max(p.pushBytes, intmath.RoundUp(s.Offset+s.Size, wordBytes))
	}
	used := map[bool]int{}
	for _, b := range p.bindings {
		p.buffers += int(b.Count)
		used[b.Uniform] += int(b.Count)
		if limit := p.kind(b).most; b.Set >= p.limits.MaxBoundDescriptorSets || used[b.Uniform] > int(limit) || p.buffers > int(p.limits.MaxPerStageResources) {
			return nil, fmt.Errorf("%w: set %d, binding %d is beyond the device's %d sets or %d such buffers",
				device.ErrUnsupported, b.Set, b.Binding, p.limits.MaxBoundDescriptorSets, min(limit, p.limits.MaxPerStageResources))
		}
	}
	stage := &vk.VkPipelineShaderStageCreateInfo{
		SType: vk.VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, Stage: vk.VK_SHADER_STAGE_COMPUTE_BIT,
		PName: pin(pins, ffi.CString(m.Entry.Name)), PSpecializationInfo: pin(pins, specialize(specializations, pins)),
	}
	return stage, p.requireSubgroups(stage, m, k.SubgroupSize, block, pins)
}

func specialize(specializations []shader.Specialization, pins *runtime.Pinner) *vk.VkSpecializationInfo {
	var entries []vk.VkSpecializationMapEntry
	var values []uint32
	for i, s := range specializations {
		entries, values = append(entries, vk.VkSpecializationMapEntry{ConstantID: s.ID, Offset: uint32(4 * i), Size: 4}), append(values, s.Value)
	}
	return &vk.VkSpecializationInfo{
		MapEntryCount: uint32(len(entries)), PMapEntries: pinAll(pins, entries),
		DataSize: uintptr(4 * len(values)), PData: unsafe.Pointer(pinAll(pins, values)),
	}
}

// requireSubgroups fixes the subgroup size of a shader that can tell. A driver would be free to choose another than Info gives.
func (p *program) requireSubgroups(stage *vk.VkPipelineShaderStageCreateInfo, m *shader.Module, asked int, block device.Dim3, pins *runtime.Pinner) error {
	needsWhole := m.Declares(spirv.CapabilityCooperativeMatrixKHR)
	if asked == 0 && !needsWhole && !m.UsesSubgroups() {
		return nil
	}
	size := cmp.Or(asked, p.info.SubgroupSize)
	if !slices.Contains(p.info.SubgroupSizes, size) {
		return fmt.Errorf("%w: the kernel needs subgroups of %d; %v has %v", device.ErrUnsupported, size, p.info, p.info.SubgroupSizes)
	}
	if block.X%size == 0 {
		stage.Flags = vk.VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT
	} else if needsWhole {
		return fmt.Errorf("%w: the block is %v; cooperative matrices need its X to be a multiple of the subgroup size, %d", device.ErrUnsupported, block, size)
	}
	if !p.choosesSubgroupSize() {
		return nil
	}
	if most := int(p.subgroupControl.MaxComputeWorkgroupSubgroups); block.Count() > most*size {
		return fmt.Errorf("%w: the block is %v; %v has at most %d subgroups of %d in one", device.ErrUnsupported, block, p.info, most, size)
	}
	stage.PNext = next(pins, &vk.VkPipelineShaderStageRequiredSubgroupSizeCreateInfo{
		SType: vk.VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO, RequiredSubgroupSize: uint32(size),
	})
	return nil
}

func (p *program) createPipeline(m *shader.Module, stage *vk.VkPipelineShaderStageCreateInfo, pins *runtime.Pinner) (err error) {
	// The pipeline needs its module only while it is compiled.
	var module undo
	defer func() { _ = module.run() }()
	if stage.Module, err = create(p.backend, &module, p.api.VkCreateShaderModule, p.api.VkDestroyShaderModule, &vk.VkShaderModuleCreateInfo{
		SType: vk.VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, CodeSize: uintptr(4 * len(m.Words)), PCode: pinAll(pins, m.Words),
	}); err != nil {
		return err
	}
	info := &vk.VkComputePipelineCreateInfo{SType: vk.VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, Stage: *stage, Layout: p.layout}
	if p.features[statisticsFeature] {
		info.Flags = vk.VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR
	}
	if err := check("compiling "+m.Entry.Name, p.api.VkCreateComputePipelines(p.handle, p.cache.handle, 1, info, 0, &p.pipeline)); err != nil {
		return fmt.Errorf("%w; spirv-val may say why", err)
	}
	p.undo.add(func() { p.api.VkDestroyPipeline(p.handle, p.pipeline, 0) })
	return nil
}

func (p *program) Close() error { return p.undo.run() }

func (p *program) Info() device.ProgramInfo { return p.about }
