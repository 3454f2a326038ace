package vulkan

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"unsafe"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/internal/vk"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

// blockBytes is how much memory is taken from the driver at a time, which is slow, and may allow only 4,096 blocks.
const blockBytes = 64 << 20

// heaps shares out blocks of the device's memory among buffers.
type heaps struct {
	kinds vk.VkPhysicalDeviceMemoryProperties

	mu     sync.Mutex
	blocks []*block
	taken  [len(vk.VkPhysicalDeviceMemoryProperties{}.MemoryHeaps)]int
}

// A block is one allocation of the driver's.
type block struct {
	memory uintptr
	kind   uint32
	mapped []byte
	// host is set if the block was made for the host to map, and private if for one large buffer.
	host, private bool
	freeList
}

// A room is the part of a block that one buffer has.
type room struct {
	block *block
	span
}

// reserve finds room in memory that has the required flags, and the preferred ones if any memory has.
func (d *backend) reserve(needs vk.VkMemoryRequirements, required, preferred uint32) (room, error) {
	h := &d.heaps
	h.mu.Lock()
	defer h.mu.Unlock()
	kinds := h.suitable(needs.MemoryTypeBits, required|preferred)
	if kinds == nil {
		kinds = h.suitable(needs.MemoryTypeBits, required)
	}
	if kinds == nil {
		return room{}, errors.New("the device has no memory that suits a buffer")
	}
	size, align := intmath.RoundUp(int(needs.Size), device.Alignment), max(int(needs.Alignment), device.Alignment)
	host := required&vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT != 0
	for _, b := range slices.Backward(h.blocks) {
		if !b.private && b.host == host && slices.Contains(kinds, b.kind) {
			if s, ok := b.take(size, align); ok {
				return room{b, s}, nil
			}
		}
	}
	b, err := d.grow(kinds, size, host)
	if err != nil {
		d.dropBlocks((*block).unused)
		if b, err = d.grow(kinds, size, host); err != nil {
			return room{}, err
		}
	}
	s, _ := b.take(size, align)
	return room{b, s}, nil
}

func (h *heaps) suitable(allowed, flags uint32) (kinds []uint32) {
	// Protected memory and some vendors' kinds need features that are not enabled.
	const plain = vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT | vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT | vk.VK_MEMORY_PROPERTY_HOST_CACHED_BIT
	for i := range h.kinds.MemoryTypeCount {
		if has := h.kinds.MemoryTypes[i].PropertyFlags; allowed>>i&1 != 0 && has&flags == flags && has&^plain == 0 {
			kinds = append(kinds, i)
		}
	}
	return kinds
}

// grow adds a block of at least size bytes, of the first kind that has room. A driver need not check its own limits.
func (d *backend) grow(kinds []uint32, size int, host bool) (_ *block, first error) {
	h := &d.heaps
	if most := int(d.limits.MaxMemoryAllocationCount); len(h.blocks) >= most {
		return nil, fmt.Errorf("out of memory: the device allows %d blocks of memory, and all are in use", most)
	}
	if uint64(size) > d.longestAllocation {
		return nil, fmt.Errorf("out of memory: the device gives at most %d bytes at a time", d.longestAllocation)
	}
	for _, kind := range kinds {
		heap := h.kinds.MemoryTypes[kind].HeapIndex
		total := int(h.kinds.MemoryHeaps[heap].Size)
		left, usual := total-h.taken[heap], min(blockBytes, total/8)
		b := &block{kind: kind, host: host, private: size > usual/2, freeList: newFreeList(size)}
		if !b.private {
			b.freeList = newFreeList(max(size, min(usual, left)))
		}
		err := fmt.Errorf("out of memory: %d of the device's %d bytes are left", left, total)
		if size <= left {
			err = d.allocateBlock(b)
		}
		if err == nil {
			h.blocks, h.taken[heap] = append(h.blocks, b), h.taken[heap]+b.size
			return b, nil
		}
		if first == nil {
			first = err
		}
	}
	return nil, first
}

func (d *backend) allocateBlock(b *block) error {
	var pins runtime.Pinner
	defer pins.Unpin()
	info := &vk.VkMemoryAllocateInfo{SType: vk.VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, AllocationSize: uint64(b.size), MemoryTypeIndex: b.kind}
	if d.capabilities[spirv.CapabilityPhysicalStorageBufferAddresses] {
		info.PNext = next(&pins, &vk.VkMemoryAllocateFlagsInfo{SType: vk.VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, Flags: vk.VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT})
	}
	if err := check("taking memory from the driver", d.api.VkAllocateMemory(d.handle, info, 0, &b.memory)); err != nil || !b.host {
		return err
	}
	var start *byte
	if err := check("mapping memory", d.api.VkMapMemory(d.handle, b.memory, 0, wholeBuffer, 0, &start)); err != nil {
		d.api.VkFreeMemory(d.handle, b.memory, 0)
		return err
	}
	b.mapped = unsafe.Slice(start, b.size)
	return nil
}

// unreserve gives room back. One unused block is kept, so that a loop which allocates and frees does not reach the driver.
func (d *backend) unreserve(r room) {
	d.heaps.mu.Lock()
	defer d.heaps.mu.Unlock()
	if r.block.give(r.span); r.block.unused() {
		d.dropBlocks(func(b *block) bool {
			if r.block.private {
				return b == r.block
			}
			return b != r.block && b.host == r.block.host && b.unused()
		})
	}
}

func (d *backend) freeHeaps() { d.dropBlocks(func(*block) bool { return true }) }

func (d *backend) dropBlocks(drop func(*block) bool) {
	h := &d.heaps
	h.blocks = slices.DeleteFunc(h.blocks, func(b *block) bool {
		if !drop(b) {
			return false
		}
		d.api.VkFreeMemory(d.handle, b.memory, 0)
		h.taken[h.kinds.MemoryTypes[b.kind].HeapIndex] -= b.size
		return true
	})
}
