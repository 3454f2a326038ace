package vulkan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/internal/thread"
	"github.com/gpuisa/gpuisa/device/internal/vk"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

// Copies go through host memory of this size, since a GPU's fastest memory cannot be mapped.
const stagingBytes = 4 << 20

const wordBytes = 4

// widestNumber is the size of the widest number that a shader loads. Every allocation is padded to a multiple of it.
const widestNumber = 8

type allocation struct {
	*Device
	buffer uintptr
	// size is what was asked for, without padding.
	size int
	// mapped is nil unless the host can see the memory.
	mapped []byte
	undo   undo
}

// Alloc implements device.Device.
func (d *Device) Alloc(size int) (device.Buffer, error) {
	return d.thread.Alloc(size, func(size int) (thread.Allocation, error) {
		return d.allocate(size, 0, vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT)
	})
}

func (d *Device) allocate(size int, required, preferred uint32) (*allocation, error) {
	a := &allocation{Device: d, size: size}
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
	if a.buffer, err = create(a.Device, &handle, a.api.VkCreateBuffer, a.api.VkDestroyBuffer, buffer); err != nil {
		return err
	}
	var needs vk.VkMemoryRequirements
	a.api.VkGetBufferMemoryRequirements(a.handle, a.buffer, &needs)
	room, err := a.reserve(needs, required, preferred)
	if err != nil {
		return err
	}
	a.undo.add(func() { a.unreserve(room) })
	if room.block.mapped != nil {
		a.mapped = room.block.mapped[room.start:][:a.size]
	}
	return check("binding memory", a.api.VkBindBufferMemory(a.handle, a.buffer, room.block.memory, uint64(room.start)))
}

func (a *allocation) Free() error { return a.undo.run() }

func (a *allocation) Read(dst []byte, offset int) error {
	return a.staged(dst, offset, func(staging *allocation, part []byte, at uint64) error {
		err := a.copy(staging, a, vk.VkBufferCopy{SrcOffset: at, Size: uint64(len(part))})
		copy(part, staging.mapped)
		return err
	})
}

func (a *allocation) Write(src []byte, offset int) error {
	return a.staged(src, offset, func(staging *allocation, part []byte, at uint64) error {
		copy(staging.mapped, part)
		return a.copy(a, staging, vk.VkBufferCopy{DstOffset: at, Size: uint64(len(part))})
	})
}

func (d *Device) copy(dst, src *allocation, region vk.VkBufferCopy) error {
	return d.submit(func() { d.api.VkCmdCopyBuffer(d.commands, src.buffer, dst.buffer, 1, &region) })
}

// staged calls move for each part of data that the staging buffer can hold.
func (d *Device) staged(data []byte, offset int, move func(staging *allocation, part []byte, at uint64) error) error {
	if d.staging == nil {
		a, err := d.allocate(stagingBytes, vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT|vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT, vk.VK_MEMORY_PROPERTY_HOST_CACHED_BIT)
		if err != nil {
			return err
		}
		d.undo.add(func() { _ = a.Free() })
		d.staging = a
	}
	for part := range slices.Chunk(data, stagingBytes) {
		if err := move(d.staging, part, uint64(offset)); err != nil {
			return err
		}
		offset += len(part)
	}
	return nil
}

// placeholder returns the buffer that is bound where there is none, on a device that has no empty binding.
func (d *Device) placeholder() (*allocation, error) {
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
