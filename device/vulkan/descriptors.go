package vulkan

import (
	"runtime"
	"slices"
	"sync"

	"github.com/gpuisa/gpuisa/device/internal/vk"
)

// mostCallsInPool is where descriptor pools stop doubling.
const mostCallsInPool = 256

// descriptors lends each call of a program its own descriptor sets: one for each set number up to the highest.
type descriptors struct {
	layouts []uintptr
	// sizes is what one call takes from a pool.
	sizes []vk.VkDescriptorPoolSize

	mu    sync.Mutex
	idle  [][]uintptr
	made  int
	pools undo
}

// createLayout makes the pipeline's layout.
func (p *program) createLayout(pins *runtime.Pinner) (err error) {
	var sets [][]vk.VkDescriptorSetLayoutBinding
	d := &p.descriptors
	for _, b := range p.bindings {
		for len(sets) <= int(b.Set) {
			sets = append(sets, nil)
		}
		sets[b.Set] = append(sets[b.Set], vk.VkDescriptorSetLayoutBinding{
			Binding: b.Binding, DescriptorType: p.kind(b).descriptor, DescriptorCount: b.Count, StageFlags: vk.VK_SHADER_STAGE_COMPUTE_BIT,
		})
		d.sizes = append(d.sizes, vk.VkDescriptorPoolSize{Type: p.kind(b).descriptor, DescriptorCount: b.Count})
	}
	d.layouts = make([]uintptr, len(sets))
	for i, set := range sets {
		if d.layouts[i], err = create(p.backend, &p.undo, p.api.VkCreateDescriptorSetLayout, p.api.VkDestroyDescriptorSetLayout, &vk.VkDescriptorSetLayoutCreateInfo{
			SType: vk.VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, BindingCount: uint32(len(set)), PBindings: pinAll(pins, set),
		}); err != nil {
			return err
		}
	}
	p.undo.add(func() { _ = d.pools.run() })
	p.layout, err = create(p.backend, &p.undo, p.api.VkCreatePipelineLayout, p.api.VkDestroyPipelineLayout, &vk.VkPipelineLayoutCreateInfo{
		SType: vk.VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, SetLayoutCount: uint32(len(sets)), PSetLayouts: pinAll(pins, d.layouts),
		PushConstantRangeCount: uint32(min(p.pushBytes, 1)),
		PPushConstantRanges:    pin(pins, &vk.VkPushConstantRange{StageFlags: vk.VK_SHADER_STAGE_COMPUTE_BIT, Size: uint32(p.pushBytes)}),
	})
	return err
}

func (p *program) takeSets() ([]uintptr, error) {
	d := &p.descriptors
	if len(d.layouts) == 0 {
		return nil, nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.idle) == 0 {
		if err := p.addSets(min(d.made+1, mostCallsInPool)); err != nil {
			return nil, err
		}
	}
	sets := d.idle[len(d.idle)-1]
	d.idle = d.idle[:len(d.idle)-1]
	return sets, nil
}

func (p *program) releaseSets(sets []uintptr) {
	if d := &p.descriptors; sets != nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.idle = append(d.idle, sets)
	}
}

func (p *program) addSets(calls int) error {
	var pins runtime.Pinner
	defer pins.Unpin()
	d := &p.descriptors
	sizes, layouts := slices.Clone(d.sizes), slices.Repeat(d.layouts, calls)
	for i := range sizes {
		sizes[i].DescriptorCount *= uint32(calls)
	}
	pool, err := create(p.backend, &d.pools, p.api.VkCreateDescriptorPool, p.api.VkDestroyDescriptorPool, &vk.VkDescriptorPoolCreateInfo{
		SType: vk.VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, MaxSets: uint32(len(layouts)), PoolSizeCount: uint32(len(sizes)), PPoolSizes: pinAll(&pins, sizes),
	})
	if err != nil {
		return err
	}
	sets := make([]uintptr, len(layouts))
	if err := check("allocating descriptor sets", p.api.VkAllocateDescriptorSets(p.handle, &vk.VkDescriptorSetAllocateInfo{
		SType: vk.VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, DescriptorPool: pool, DescriptorSetCount: uint32(len(sets)), PSetLayouts: pinAll(&pins, layouts),
	}, sets)); err != nil {
		return err
	}
	d.idle, d.made = slices.AppendSeq(d.idle, slices.Chunk(sets, len(d.layouts))), d.made+calls
	return nil
}
