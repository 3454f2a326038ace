package vulkan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/driver"
	"github.com/gpuisa/gpuisa/device/internal/vk"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/internal/shader"
)

// wholeBuffer is VK_WHOLE_SIZE.
const wholeBuffer = 1<<64 - 1

// bufferKind is the device's rules for storage buffers, or for uniform ones.
type bufferKind struct {
	descriptor, most, longest uint32
	align                     uint64
	grain                     int
}

func (o *offer) kind(b shader.Binding) bufferKind {
	l := &o.limits
	if b.Uniform {
		return bufferKind{vk.VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, l.MaxPerStageDescriptorUniformBuffers, l.MaxUniformBufferRange, l.MinUniformBufferOffsetAlignment, o.uniformGrain}
	}
	return bufferKind{vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, l.MaxPerStageDescriptorStorageBuffers, l.MaxStorageBufferRange, l.MinStorageBufferOffsetAlignment, o.storageGrain}
}

// window returns what to bind so that a shader finds the exact length of a slice, and reaches nothing
// beyond it: there loads give zeros, and stores are dropped. What it has to create, it adds to u.
func (d *backend) window(b shader.Binding, buffer device.Buffer, u *undo) (vk.VkDescriptorBufferInfo, error) {
	if buffer.IsNull() || buffer.Size == 0 {
		return d.emptyWindow(b)
	}
	span := driver.SpanOf(buffer)
	a, offset, size := span.Memory.(*allocation), span.Offset, span.Size
	kind, measured := d.kind(b), len(b.Measured) > 0
	// What follows the last byte of an allocation is its own padding.
	padded := span.Last
	rounded := intmath.RoundUp(size, kind.grain)
	var err error
	switch {
	case slices.ContainsFunc(b.Measured, func(array shader.Array) bool { return array.Length(size) != array.Length(rounded) }),
		rounded != size && b.Writable && !padded:
		err = fmt.Errorf("the buffer has %d bytes, and %v bounds and measures buffers in units of %d; give it %d", size, d.info, kind.grain, rounded)
	case measured:
	case padded:
		// The device would drop an access to the last number whole, though part of it is in the slice.
		size = intmath.RoundUp(size, b.Word)
	case size%b.Unit != 0:
		err = fmt.Errorf("the slice has %d bytes, and so ends within one of the shader's %d-byte numbers; give it %d", size, b.Unit, intmath.RoundUp(size, b.Unit))
	}
	if uint64(offset)%kind.align != 0 || size > int(kind.longest) {
		err = fmt.Errorf("the buffer is %d bytes at offset %d, but the device binds at most %d, at a multiple of %d", size, offset, kind.longest, kind.align)
	}
	if err == nil && !d.features["robustBufferAccess2"] && buffer.Size < a.size {
		return a.view(offset, size, u)
	}
	return vk.VkDescriptorBufferInfo{Buffer: a.buffer, Offset: uint64(offset), Range: uint64(size)}, err
}

// view makes a slice a buffer of its own, for a device that keeps a shader within a buffer but not within a binding.
func (a *allocation) view(offset, size int, u *undo) (vk.VkDescriptorBufferInfo, error) {
	buffer, needs, err := a.newBuffer(u, size)
	switch {
	case err != nil:
	case uint64(offset)%needs.Alignment != 0:
		err = fmt.Errorf("the slice is at offset %d, and %v can bound one only at a multiple of %d", offset, a.info, needs.Alignment)
	default:
		err = a.bindMemory(buffer, offset)
	}
	return vk.VkDescriptorBufferInfo{Buffer: buffer, Range: uint64(size)}, err
}

func (d *backend) emptyWindow(b shader.Binding) (vk.VkDescriptorBufferInfo, error) {
	if d.features["nullDescriptor"] {
		return vk.VkDescriptorBufferInfo{Range: wholeBuffer}, nil
	}
	if slices.ContainsFunc(b.Measured, func(array shader.Array) bool { return array.Length(wordBytes) > 0 }) {
		return vk.VkDescriptorBufferInfo{}, errors.New("the buffer is empty and the shader asks for its length, but the device has no empty bindings; skip the launch")
	}
	a, err := d.placeholder()
	if err != nil {
		return vk.VkDescriptorBufferInfo{}, err
	}
	return vk.VkDescriptorBufferInfo{Buffer: a.buffer, Range: wordBytes}, nil
}
