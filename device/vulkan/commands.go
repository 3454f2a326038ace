package vulkan

import (
	"runtime"

	"github.com/gpuisa/gpuisa/device/driver"
	"github.com/gpuisa/gpuisa/device/internal/vk"
)

// commands implements driver.Commands on the device's thread. Each waits for its work.
type commands struct{ d *gpu }

func (c commands) Launch(bound driver.Call) error {
	call := bound.(*call)
	p, api, commands := call.program, c.d.api, c.d.commands
	if len(call.writes) > 0 {
		var pins runtime.Pinner
		defer pins.Unpin()
		for _, write := range call.writes {
			pins.Pin(write.PBufferInfo)
		}
		api.VkUpdateDescriptorSets(p.handle, uint32(len(call.writes)), call.writes, 0, 0)
	}
	return p.submit(func() {
		api.VkCmdBindPipeline(commands, vk.VK_PIPELINE_BIND_POINT_COMPUTE, p.pipeline)
		if len(p.sets) > 0 {
			api.VkCmdBindDescriptorSets(commands, vk.VK_PIPELINE_BIND_POINT_COMPUTE, p.layout, 0, uint32(len(p.sets)), p.sets, 0, 0)
		}
		if len(call.push) > 0 {
			api.VkCmdPushConstants(commands, p.layout, vk.VK_SHADER_STAGE_COMPUTE_BIT, 0, uint32(len(call.push)), call.push)
		}
		api.VkCmdDispatch(commands, uint32(call.grid.X), uint32(call.grid.Y), uint32(call.grid.Z))
	})
}

func (c commands) Copy(dst, src driver.Span) error {
	region := &vk.VkBufferCopy{SrcOffset: uint64(src.Offset), DstOffset: uint64(dst.Offset), Size: uint64(src.Size)}
	return c.d.submit(func() {
		c.d.api.VkCmdCopyBuffer(c.d.commands, src.Memory.(*allocation).buffer, dst.Memory.(*allocation).buffer, 1, region)
	})
}

func (c commands) Upload(dst, src driver.Span) error   { return c.Copy(dst, src) }
func (c commands) Download(dst, src driver.Span) error { return c.Copy(dst, src) }

func (c commands) Fill(dst driver.Span, word uint32) error {
	return c.d.submit(func() {
		c.d.api.VkCmdFillBuffer(c.d.commands, dst.Memory.(*allocation).buffer, uint64(dst.Offset), uint64(dst.Size), word)
	})
}
