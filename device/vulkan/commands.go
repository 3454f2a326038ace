package vulkan

import (
	"github.com/gpuisa/gpuisa/device/driver"
	"github.com/gpuisa/gpuisa/device/internal/vk"
)

// A recorder writes commands to one command buffer, with a barrier before each. It implements driver.Commands.
type recorder struct {
	*backend
	buffer uintptr
	// count is the number of commands so far, and last the latest launch, whose state is still bound.
	count int
	last  *call
}

// afterWrites shows all that was written to what follows.
var afterWrites = vk.VkMemoryBarrier{
	SType:         vk.VK_STRUCTURE_TYPE_MEMORY_BARRIER,
	SrcAccessMask: vk.VK_ACCESS_MEMORY_WRITE_BIT,
	DstAccessMask: vk.VK_ACCESS_MEMORY_READ_BIT | vk.VK_ACCESS_MEMORY_WRITE_BIT,
}

// How a queue's and a graph's command buffers begin.
var (
	once    = vk.VkCommandBufferBeginInfo{SType: vk.VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, Flags: vk.VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT}
	anyTime = vk.VkCommandBufferBeginInfo{SType: vk.VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, Flags: vk.VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT}
)

// newCommandPool returns a pool, which with its buffers only one goroutine may use at a time.
func (d *backend) newCommandPool(u *undo) (uintptr, error) {
	return create(d, u, d.api.VkCreateCommandPool, d.api.VkDestroyCommandPool, &vk.VkCommandPoolCreateInfo{
		SType: vk.VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, Flags: vk.VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, QueueFamilyIndex: d.family,
	})
}

func (d *backend) newCommandBuffer(pool uintptr) (buffer uintptr, err error) {
	err = check("allocating a command buffer", d.api.VkAllocateCommandBuffers(d.handle, &vk.VkCommandBufferAllocateInfo{
		SType: vk.VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, CommandPool: pool, CommandBufferCount: 1,
	}, &buffer))
	return buffer, err
}

func (r *recorder) begin(buffer uintptr, how *vk.VkCommandBufferBeginInfo) error {
	if err := check("recording commands", r.api.VkBeginCommandBuffer(buffer, how)); err != nil {
		return err
	}
	r.buffer = buffer
	return nil
}

// end returns the finished buffer.
func (r *recorder) end() (uintptr, error) {
	buffer := r.buffer
	*r = recorder{backend: r.backend}
	return buffer, check("recording commands", r.api.VkEndCommandBuffer(buffer))
}

// barrier holds back a stage until all earlier commands are done, those of earlier submissions too.
// None is left out for commands whose arguments differ, since a shader may follow addresses that it finds in memory.
func (r *recorder) barrier(stage uint32) {
	r.api.VkCmdPipelineBarrier(r.buffer, vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, stage, 0, 1, &afterWrites, 0, 0, 0, 0)
	r.count++
}

func (r *recorder) Launch(bound driver.Call) error {
	c := bound.(*call)
	r.barrier(vk.VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT)
	if r.last == nil || r.last.program != c.program {
		r.api.VkCmdBindPipeline(r.buffer, vk.VK_PIPELINE_BIND_POINT_COMPUTE, c.program.pipeline)
	}
	if r.last != c && len(c.sets) > 0 {
		r.api.VkCmdBindDescriptorSets(r.buffer, vk.VK_PIPELINE_BIND_POINT_COMPUTE, c.program.layout, 0, uint32(len(c.sets)), c.sets, 0, 0)
	}
	if r.last != c && len(c.push) > 0 {
		r.api.VkCmdPushConstants(r.buffer, c.program.layout, vk.VK_SHADER_STAGE_COMPUTE_BIT, 0, uint32(len(c.push)), c.push)
	}
	r.api.VkCmdDispatch(r.buffer, uint32(c.grid.X), uint32(c.grid.Y), uint32(c.grid.Z))
	r.last = c
	return nil
}

func (r *recorder) Copy(dst, src driver.Span) error {
	r.barrier(vk.VK_PIPELINE_STAGE_TRANSFER_BIT)
	r.api.VkCmdCopyBuffer(r.buffer, bufferOf(src), bufferOf(dst), 1, &vk.VkBufferCopy{SrcOffset: uint64(src.Offset), DstOffset: uint64(dst.Offset), Size: uint64(src.Size)})
	return nil
}

func (r *recorder) Upload(dst, src driver.Span) error { return r.Copy(dst, src) }

func (r *recorder) Download(dst, src driver.Span) error {
	err := r.Copy(dst, src)
	r.barrier(vk.VK_PIPELINE_STAGE_HOST_BIT)
	return err
}

func (r *recorder) Fill(dst driver.Span, word uint32) error {
	r.barrier(vk.VK_PIPELINE_STAGE_TRANSFER_BIT)
	r.api.VkCmdFillBuffer(r.buffer, bufferOf(dst), uint64(dst.Offset), uint64(dst.Size), word)
	return nil
}
