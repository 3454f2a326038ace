package vulkan

import (
	"errors"
	"fmt"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/driver"
	"github.com/gpuisa/gpuisa/device/internal/vk"
	"github.com/gpuisa/gpuisa/internal/shader"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

type call struct {
	program *program
	grid    device.Dim3
	writes  []vk.VkWriteDescriptorSet
	push    []byte
}

func (c *call) Kernel() string { return c.program.name }

// Parameters has none to give: buffers and numbers may come in any order, and one argument may fill several push constants.
func (p *program) Parameters() ([]driver.Parameter, bool) { return nil, false }

// Bind gives the first buffers to the bindings, and makes push constants of the other arguments.
func (p *program) Bind(launch device.Launch) (driver.Call, error) {
	if err := launch.Grid.Within("grid", extent(p.limits.MaxComputeWorkGroupCount)); err != nil {
		return nil, err
	}
	args := launch.Args
	var writes []vk.VkWriteDescriptorSet
	push, slots := make([]byte, p.pushBytes), p.slots
	bindings, element := p.bindings, uint32(0)
	for i, arg := range args {
		var err error
		if buffer, ok := arg.(device.Buffer); ok && len(bindings) > 0 {
			var write vk.VkWriteDescriptorSet
			write, err = p.describe(bindings[0], element, buffer)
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
	return &call{p, launch.Grid, writes, push}, nil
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
	var span driver.Span
	if !buffer.IsNull() {
		span = driver.SpanOf(buffer)
	}
	info, err := p.window(b, span)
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
	if _, isBuffer := arg.(device.Buffer); isBuffer && slots[0].Size != arg.ParameterBytes() {
		return nil, errors.New("there is no binding left for this buffer")
	}
	data := make([]byte, arg.ParameterBytes())
	if err := driver.Encode(data, arg, encoder{p.gpu}); err != nil {
		return nil, err
	}
	for ; len(data) > 0; slots = slots[1:] {
		if len(slots) == 0 || len(data) < slots[0].Size {
			return nil, fmt.Errorf("its %d bytes do not make whole push constants", arg.ParameterBytes())
		}
		part := driver.ShapeOf(arg)
		part.Size = slots[0].Size
		if err := slots[0].Takes().Check(part); err != nil {
			return nil, fmt.Errorf("it %w", err)
		}
		data = data[copy(push[slots[0].Offset:][:slots[0].Size], data):]
	}
	return slots, nil
}

// encoder implements driver.Encoder for buffers that a shader reaches by address.
type encoder struct{ *gpu }

func (e encoder) Address(s driver.Span) (uint64, error) {
	if !e.capabilities[spirv.CapabilityPhysicalStorageBufferAddresses] {
		return 0, errors.New("the device's buffers have no addresses")
	}
	info := &vk.VkBufferDeviceAddressInfo{SType: vk.VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, Buffer: s.Memory.(*allocation).buffer}
	return e.api.VkGetBufferDeviceAddress(e.handle, info) + uint64(s.Offset), nil
}

func (encoder) EncodeTensorMap([]byte, uint64, device.TensorMap) error {
	return errors.New("only PTX kernels take tensor maps")
}
