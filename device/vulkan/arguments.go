package vulkan

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/internal/thread"
	"github.com/gpuisa/gpuisa/device/internal/vk"
	"github.com/gpuisa/gpuisa/internal/shader"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

// bind gives the first buffers to the bindings, and returns the push constants that the other arguments make.
func (p *program) bind(args []device.Arg) ([]byte, error) {
	var pins runtime.Pinner
	defer pins.Unpin()
	var writes []vk.VkWriteDescriptorSet
	push, slots := make([]byte, p.pushBytes), p.slots
	bindings, element := p.bindings, uint32(0)
	for i, arg := range args {
		var err error
		if buffer, ok := arg.(device.Buffer); ok && len(bindings) > 0 {
			var write vk.VkWriteDescriptorSet
			write, err = p.describe(bindings[0], element, buffer)
			pins.Pin(write.PBufferInfo)
			writes = append(writes, write)
			if element++; element == bindings[0].Count {
				bindings, element = bindings[1:], 0
			}
		} else {
			slots, err = p.fill(push, slots, arg)
		}
		if err != nil {
			return nil, fmt.Errorf("argument %d: %w; %s", i+1, err, p.usage())
		}
	}
	if len(bindings) > 0 || len(slots) > 0 {
		return nil, fmt.Errorf("%d arguments are too few; %s", len(args), p.usage())
	}
	if len(writes) > 0 {
		p.api.VkUpdateDescriptorSets(p.handle, uint32(len(writes)), writes, 0, 0)
	}
	return push, nil
}

func (p *program) usage() string {
	sizes := make([]int, len(p.slots))
	for i, slot := range p.slots {
		sizes[i] = slot.Size
	}
	if len(sizes) == 0 {
		return fmt.Sprintf("the shader takes %d buffers and no push constants", p.buffers)
	}
	return fmt.Sprintf("the shader takes %d buffers, and push constants of %v bytes", p.buffers, sizes)
}

func (p *program) describe(b shader.Binding, element uint32, buffer device.Buffer) (vk.VkWriteDescriptorSet, error) {
	var a *allocation
	var info vk.VkDescriptorBufferInfo
	var err error
	if !buffer.IsNull() {
		a, err = thread.Resolve[*allocation](p.thread, buffer)
	}
	if err == nil {
		info, err = p.window(b, a, buffer.Offset, buffer.Size)
	}
	return vk.VkWriteDescriptorSet{
		SType: vk.VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, DstSet: p.sets[b.Set], DstBinding: b.Binding, DstArrayElement: element,
		DescriptorCount: 1, DescriptorType: p.kind(b).descriptor, PBufferInfo: &info,
	}, err
}

// fill spreads an argument over the next slots, and returns those that are left.
func (p *program) fill(push []byte, slots []shader.Slot, arg device.Arg) ([]shader.Slot, error) {
	if len(slots) == 0 {
		return nil, errors.New("there is no place left for it")
	}
	if _, isBuffer := arg.(device.Buffer); isBuffer && slots[0].Size != device.SizeOf(arg) {
		return nil, errors.New("there is no binding left for this buffer")
	}
	data := make([]byte, device.SizeOf(arg))
	if err := device.Encode(data, arg, encoder{p.Device}); err != nil {
		return nil, err
	}
	for ; len(data) > 0; slots = slots[1:] {
		if len(slots) == 0 || len(data) < slots[0].Size {
			return nil, fmt.Errorf("its %d bytes do not make whole push constants", device.SizeOf(arg))
		}
		data = data[copy(push[slots[0].Offset:][:slots[0].Size], data):]
	}
	return slots, nil
}

// encoder implements device.Encoder on the device's thread, for buffers that a shader reaches by address.
type encoder struct{ *Device }

func (e encoder) Address(b device.Buffer) (uint64, error) {
	if !e.capabilities[spirv.CapabilityPhysicalStorageBufferAddresses] {
		return 0, errors.New("the device's buffers have no addresses")
	}
	a, err := thread.Resolve[*allocation](e.thread, b)
	if err != nil {
		return 0, err
	}
	info := &vk.VkBufferDeviceAddressInfo{SType: vk.VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, Buffer: a.buffer}
	return e.api.VkGetBufferDeviceAddress(e.handle, info) + uint64(b.Offset), nil
}

func (encoder) EncodeTensorMap([]byte, device.TensorMap) error {
	return errors.New("only PTX kernels take tensor maps")
}
