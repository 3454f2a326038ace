package vk

import "github.com/gpuisa/gpuisa/internal/ffi"

// Bind returns the functions of an instance. Those that queuing a launch needs allocate nothing.
func Bind(lookup func(name string) uintptr) (*API, error) {
	api, err := ffi.BindFrom[API](lookup)
	if err != nil {
		return nil, err
	}
	barrier, pipeline, sets := lookup("vkCmdPipelineBarrier"), lookup("vkCmdBindPipeline"), lookup("vkCmdBindDescriptorSets")
	push, dispatch := lookup("vkCmdPushConstants"), lookup("vkCmdDispatch")
	begin, end, submit, counter := lookup("vkBeginCommandBuffer"), lookup("vkEndCommandBuffer"), lookup("vkQueueSubmit2"), lookup("vkGetSemaphoreCounterValue")

	api.VkCmdPipelineBarrier = func(commands uintptr, from, to, flags, count uint32, memory *VkMemoryBarrier, bufferCount uint32, buffers uintptr, imageCount uint32, images uintptr) {
		f := ffi.NewFrame()
		f.Call(barrier, commands, uintptr(from), uintptr(to), uintptr(flags), uintptr(count), ffi.Pointer(f, memory), uintptr(bufferCount), buffers, uintptr(imageCount), images)
	}
	api.VkCmdBindPipeline = func(commands uintptr, point uint32, handle uintptr) {
		ffi.NewFrame().Call(pipeline, commands, uintptr(point), handle)
	}
	api.VkCmdBindDescriptorSets = func(commands uintptr, point uint32, layout uintptr, first, count uint32, handles []uintptr, offsetCount uint32, offsets uintptr) {
		f := ffi.NewFrame()
		f.Call(sets, commands, uintptr(point), layout, uintptr(first), uintptr(count), ffi.Slice(f, handles), uintptr(offsetCount), offsets)
	}
	api.VkCmdPushConstants = func(commands, layout uintptr, stages, offset, size uint32, values []byte) {
		f := ffi.NewFrame()
		f.Call(push, commands, layout, uintptr(stages), uintptr(offset), uintptr(size), ffi.Slice(f, values))
	}
	api.VkCmdDispatch = func(commands uintptr, x, y, z uint32) {
		ffi.NewFrame().Call(dispatch, commands, uintptr(x), uintptr(y), uintptr(z))
	}
	api.VkBeginCommandBuffer = func(commands uintptr, info *VkCommandBufferBeginInfo) Result {
		f := ffi.NewFrame()
		return Result(f.Call(begin, commands, ffi.Pointer(f, info)))
	}
	api.VkEndCommandBuffer = func(commands uintptr) Result { return Result(ffi.NewFrame().Call(end, commands)) }
	api.VkQueueSubmit2 = func(queue uintptr, count uint32, info *VkSubmitInfo2, fence uintptr) Result {
		f := ffi.NewFrame()
		return Result(f.Call(submit, queue, uintptr(count), ffi.Pointer(f, info), fence))
	}
	api.VkGetSemaphoreCounterValue = func(device, semaphore uintptr, value *uint64) Result {
		f := ffi.NewFrame()
		return Result(f.Call(counter, device, semaphore, ffi.Pointer(f, value)))
	}
	return api, nil
}
