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
	"github.com/gpuisa/gpuisa/internal/shader"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

type program struct {
	*gpu
	name     string
	block    device.Dim3
	bindings []shader.Binding
	slots    []shader.Slot
	// buffers counts the descriptors of all bindings, and pushBytes the room that the slots take.
	buffers, pushBytes int

	layout, pipeline uintptr
	sets             []uintptr
	undo             undo
}

// Load compiles a shader.
func (d *gpu) Load(k device.Kernel) (driver.Program, error) {
	m, err := shader.Read(k, spirv.ExecutionModelGLCompute)
	if err != nil {
		return nil, err
	}
	p := &program{gpu: d, name: m.Entry.Name}
	var pins runtime.Pinner
	defer pins.Unpin()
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
	return p, nil
}

// inspect learns the shader's arguments and refuses what the device cannot do, all without the driver.
func (p *program) inspect(m *shader.Module, k device.Kernel, pins *runtime.Pinner) (*vk.VkPipelineShaderStageCreateInfo, error) {
	block, specializations, err := m.Block(k.Block)
	if err != nil {
		return nil, err
	}
	p.block = block
	if err := p.admit(m, block); err != nil {
		return nil, err
	}
	if p.bindings, err = m.Bindings(); err != nil {
		return nil, err
	}
	if p.slots, err = m.PushConstants(int(p.limits.MaxPushConstantsSize)); err != nil {
		return nil, err
	}
	for _, slot := range p.slots {
		p.pushBytes = max(p.pushBytes, roundUp(slot.Offset+slot.Size, wordBytes))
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

// createLayout makes the pipeline's layout, and one descriptor set for each set number up to the highest.
func (p *program) createLayout(pins *runtime.Pinner) (err error) {
	var sets [][]vk.VkDescriptorSetLayoutBinding
	var sizes []vk.VkDescriptorPoolSize
	for _, b := range p.bindings {
		for len(sets) <= int(b.Set) {
			sets = append(sets, nil)
		}
		sets[b.Set] = append(sets[b.Set], vk.VkDescriptorSetLayoutBinding{
			Binding: b.Binding, DescriptorType: p.kind(b).descriptor, DescriptorCount: b.Count, StageFlags: vk.VK_SHADER_STAGE_COMPUTE_BIT,
		})
		sizes = append(sizes, vk.VkDescriptorPoolSize{Type: p.kind(b).descriptor, DescriptorCount: b.Count})
	}
	layouts := make([]uintptr, len(sets))
	for i, set := range sets {
		if layouts[i], err = create(p.gpu, &p.undo, p.api.VkCreateDescriptorSetLayout, p.api.VkDestroyDescriptorSetLayout, &vk.VkDescriptorSetLayoutCreateInfo{
			SType: vk.VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, BindingCount: uint32(len(set)), PBindings: pinAll(pins, set),
		}); err != nil {
			return err
		}
	}
	if p.layout, err = create(p.gpu, &p.undo, p.api.VkCreatePipelineLayout, p.api.VkDestroyPipelineLayout, &vk.VkPipelineLayoutCreateInfo{
		SType: vk.VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, SetLayoutCount: uint32(len(layouts)), PSetLayouts: pinAll(pins, layouts),
		PushConstantRangeCount: uint32(min(p.pushBytes, 1)),
		PPushConstantRanges:    pin(pins, &vk.VkPushConstantRange{StageFlags: vk.VK_SHADER_STAGE_COMPUTE_BIT, Size: uint32(p.pushBytes)}),
	}); err != nil || len(sets) == 0 {
		return err
	}
	pool, err := create(p.gpu, &p.undo, p.api.VkCreateDescriptorPool, p.api.VkDestroyDescriptorPool, &vk.VkDescriptorPoolCreateInfo{
		SType: vk.VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, MaxSets: uint32(len(sets)), PoolSizeCount: uint32(len(sizes)), PPoolSizes: pinAll(pins, sizes),
	})
	if err != nil {
		return err
	}
	p.sets = make([]uintptr, len(sets))
	return check("allocating descriptor sets", p.api.VkAllocateDescriptorSets(p.handle, &vk.VkDescriptorSetAllocateInfo{
		SType: vk.VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, DescriptorPool: pool, DescriptorSetCount: uint32(len(sets)), PSetLayouts: pinAll(pins, layouts),
	}, p.sets))
}

func (p *program) createPipeline(m *shader.Module, stage *vk.VkPipelineShaderStageCreateInfo, pins *runtime.Pinner) (err error) {
	if stage.Module, err = create(p.gpu, &p.undo, p.api.VkCreateShaderModule, p.api.VkDestroyShaderModule, &vk.VkShaderModuleCreateInfo{
		SType: vk.VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, CodeSize: uintptr(4 * len(m.Words)), PCode: pinAll(pins, m.Words),
	}); err != nil {
		return err
	}
	info := &vk.VkComputePipelineCreateInfo{SType: vk.VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, Stage: *stage, Layout: p.layout}
	if err := check("compiling "+m.Entry.Name, p.api.VkCreateComputePipelines(p.handle, 0, 1, info, 0, &p.pipeline)); err != nil {
		return fmt.Errorf("%w; spirv-val may say why", err)
	}
	p.undo.add(func() { p.api.VkDestroyPipeline(p.handle, p.pipeline, 0) })
	return nil
}

func (p *program) Close() error { return p.undo.run() }

func (p *program) Info() device.ProgramInfo { return device.ProgramInfo{Name: p.name, Block: p.block} }
