package vulkan

import (
	"errors"
	"fmt"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/driver"
	"github.com/gpuisa/gpuisa/device/internal/vk"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

const wordBytes = 4

// widestNumber is the size of the widest number that a shader loads. Every allocation is padded to a multiple of it.
const widestNumber = 8

// An allocation is a buffer of its own, in a block that it may share.
type allocation struct {
	*backend
	buffer uintptr
	room   room
	// size is what was asked for, without padding.
	size int
	// address is 0 on a device whose buffers have none.
	address uint64
	undo    undo
}

func bufferOf(s driver.Span) uintptr { return s.Memory.(*allocation).buffer }

func (d *backend) Alloc(size int) (driver.Memory, error) {
	return d.allocate(size, 0, vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT)
}

func (d *backend) AllocHost(size int) (driver.HostMemory, error) {
	return d.allocate(size, vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT|vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT, vk.VK_MEMORY_PROPERTY_HOST_CACHED_BIT)
}

func (d *backend) allocate(size int, required, preferred uint32) (*allocation, error) {
	if uint64(size)+widestNumber > min(d.longestBuffer, 1<<62) {
		return nil, fmt.Errorf("out of memory: a buffer on this device has at most %d bytes", d.longestBuffer)
	}
	a := &allocation{backend: d, size: size}
	if err := a.create(required, preferred); err != nil {
		return nil, errors.Join(err, a.Free())
	}
	return a, nil
}

func (a *allocation) create(required, preferred uint32) (err error) {
	var needs vk.VkMemoryRequirements
	if a.buffer, needs, err = a.newBuffer(&a.undo, intmath.RoundUp(a.size, widestNumber)); err != nil {
		return err
	}
	if a.room, err = a.reserve(needs, required, preferred); err != nil {
		return err
	}
	if err := a.bindMemory(a.buffer, 0); err != nil {
		return err
	}
	if a.capabilities[spirv.CapabilityPhysicalStorageBufferAddresses] {
		a.address = a.api.VkGetBufferDeviceAddress(a.handle, &vk.VkBufferDeviceAddressInfo{SType: vk.VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, Buffer: a.buffer})
	}
	return nil
}

// newBuffer returns a buffer that has no memory yet.
func (d *backend) newBuffer(u *undo, size int) (buffer uintptr, needs vk.VkMemoryRequirements, err error) {
	info := &vk.VkBufferCreateInfo{
		SType: vk.VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, Size: uint64(size),
		Usage: vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT |
			vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | vk.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT,
	}
	if d.capabilities[spirv.CapabilityPhysicalStorageBufferAddresses] {
		info.Usage |= vk.VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT
	}
	if buffer, err = create(d, u, d.api.VkCreateBuffer, d.api.VkDestroyBuffer, info); err == nil {
		d.api.VkGetBufferMemoryRequirements(d.handle, buffer, &needs)
	}
	return buffer, needs, err
}

// bindMemory gives a buffer the allocation's memory from an offset on.
func (a *allocation) bindMemory(buffer uintptr, offset int) error {
	return check("binding memory", a.api.VkBindBufferMemory(a.handle, buffer, a.room.block.memory, uint64(a.room.start+offset)))
}

func (a *allocation) Bytes() []byte { return a.room.block.mapped[a.room.start:][:a.size] }

func (a *allocation) Free() error {
	err := a.undo.run()
	if a.room.block != nil {
		a.unreserve(a.room)
	}
	return err
}

// placeholder returns the buffer that is bound where there is none, on a device that has no empty binding.
func (d *backend) placeholder() (_ *allocation, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.null == nil {
		d.null, err = d.allocate(device.Alignment, 0, vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT)
	}
	return d.null, err
}
