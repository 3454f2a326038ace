package vulkan

import (
	"errors"
	"fmt"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/driver"
	"github.com/gpuisa/gpuisa/device/internal/vk"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

const wordBytes = 4

// widestNumber is the size of the widest number that a shader loads. Every allocation is padded to a multiple of it.
const widestNumber = 8

type allocation struct {
	*gpu
	buffer uintptr
	// size is what was asked for, without padding.
	size int
	// mapped is nil unless the host can see the memory.
	mapped []byte
	undo   undo
}

func (d *gpu) Alloc(size int) (driver.Memory, error) {
	return d.allocate(size, 0, vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT)
}

func (d *gpu) AllocHost(size int) (driver.HostMemory, error) {
	return d.allocate(size, vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT|vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT, vk.VK_MEMORY_PROPERTY_HOST_CACHED_BIT)
}

func (a *allocation) Bytes() []byte { return a.mapped }

func (d *gpu) allocate(size int, required, preferred uint32) (*allocation, error) {
	a := &allocation{gpu: d, size: size}
	if uint64(size)+widestNumber > d.longestBuffer {
		return nil, fmt.Errorf("out of memory: a buffer on this device has at most %d bytes", d.longestBuffer)
	}
	if err := a.create(required, preferred); err != nil {
		return nil, errors.Join(err, a.Free())
	}
	return a, nil
}

func roundUp(size, multiple int) int { return (size + multiple - 1) / multiple * multiple }

func (a *allocation) create(required, preferred uint32) (err error) {
	buffer := &vk.VkBufferCreateInfo{
		SType: vk.VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, Size: uint64(roundUp(a.size, widestNumber)),
		Usage: vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT |
			vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | vk.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT,
	}
	if a.capabilities[spirv.CapabilityPhysicalStorageBufferAddresses] {
		buffer.Usage |= vk.VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT
	}
	// The buffer must go before its memory, which is added to the list after it.
	var handle undo
	defer func() { a.undo = append(a.undo, handle...) }()
	if a.buffer, err = create(a.gpu, &handle, a.api.VkCreateBuffer, a.api.VkDestroyBuffer, buffer); err != nil {
		return err
	}
	var needs vk.VkMemoryRequirements
	a.api.VkGetBufferMemoryRequirements(a.handle, a.buffer, &needs)
	a.mu.Lock()
	room, err := a.reserve(needs, required, preferred)
	a.mu.Unlock()
	if err != nil {
		return err
	}
	a.undo.add(func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.unreserve(room)
	})
	if room.block.mapped != nil {
		a.mapped = room.block.mapped[room.start:][:a.size]
	}
	return check("binding memory", a.api.VkBindBufferMemory(a.handle, a.buffer, room.block.memory, uint64(room.start)))
}

func (a *allocation) Free() error { return a.undo.run() }

// placeholder returns the buffer that is bound where there is none, on a device that has no empty binding.
func (d *gpu) placeholder() (*allocation, error) {
	d.placing.Lock()
	defer d.placing.Unlock()
	if d.null == nil {
		a, err := d.allocate(device.Alignment, 0, vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT)
		if err != nil {
			return nil, err
		}
		d.undo.add(func() { _ = a.Free() })
		d.null = a
	}
	return d.null, nil
}
