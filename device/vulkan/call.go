package vulkan

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/driver"
	"github.com/gpuisa/gpuisa/device/internal/vk"
	"github.com/gpuisa/gpuisa/internal/shader"
)

// A call is a launch with its own descriptor sets.
type call struct {
	program *program
	grid    device.Dim3
	sets    []uintptr
	push    []byte
	undo    undo
}

func (c *call) Kernel() string { return c.program.about.Name }

func (c *call) Close() error {
	c.program.releaseSets(c.sets)
	return c.undo.run()
}

// Parameters has none to give: buffers and numbers may come in any order, and one argument may fill several push constants.
func (p *program) Parameters() ([]driver.Parameter, bool) { return nil, false }

func (p *program) Bind(l device.Launch) (_ driver.Call, err error) {
	if err := l.Grid.Within("grid", extent(p.limits.MaxComputeWorkGroupCount)); err != nil {
		return nil, err
	}
	c := &call{program: p, grid: l.Grid, push: make([]byte, p.pushBytes)}
	if c.sets, err = p.takeSets(); err != nil {
		return nil, err
	}
	if err := c.encode(l.Args); err != nil {
		return nil, errors.Join(fmt.Errorf("%w; %s", err, p.usage()), c.Close())
	}
	return c, nil
}

// encode gives the first buffers to the bindings, and the other arguments to the push constants.
func (c *call) encode(args []device.Arg) error {
	p := c.program
	writes, windows := make([]vk.VkWriteDescriptorSet, 0, p.buffers), make([]vk.VkDescriptorBufferInfo, p.buffers)
	slots, bindings, element := p.slots, p.bindings, uint32(0)
	for i, arg := range args {
		var err error
		if buffer, ok := arg.(device.Buffer); ok && len(bindings) > 0 {
			b, window := bindings[0], &windows[len(writes)]
			*window, err = p.window(b, buffer, &c.undo)
			writes = append(writes, vk.VkWriteDescriptorSet{
				SType: vk.VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, DstSet: c.sets[b.Set], DstBinding: b.Binding, DstArrayElement: element,
				DescriptorCount: 1, DescriptorType: p.kind(b).descriptor, PBufferInfo: window,
			})
			if element++; element == b.Count {
				bindings, element = bindings[1:], 0
			}
		} else {
			slots, err = fill(c.push, slots, arg)
		}
		if err != nil {
			return fmt.Errorf("argument %d: %w", i+1, err)
		}
	}
	if len(bindings) > 0 || len(slots) > 0 {
		return fmt.Errorf("%d arguments are too few", len(args))
	}
	if len(writes) > 0 {
		var pins runtime.Pinner
		defer pins.Unpin()
		pinAll(&pins, windows)
		p.api.VkUpdateDescriptorSets(p.handle, uint32(len(writes)), writes, 0, 0)
	}
	return nil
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

// fill spreads an argument over the next slots, and returns those that are left.
func fill(push []byte, slots []slot, arg device.Arg) ([]slot, error) {
	shape := driver.ShapeOf(arg)
	if len(slots) == 0 {
		return nil, errors.New("there is no place left for it")
	}
	if shape.Class == driver.Pointer && slots[0].Size != shape.Size {
		return nil, errors.New("there is no binding left for this buffer")
	}
	data := make([]byte, shape.Size)
	if err := driver.Encode(data, arg, encoder{}); err != nil {
		return nil, err
	}
	for ; len(data) > 0; slots = slots[1:] {
		if len(slots) == 0 || len(data) < slots[0].Size {
			return nil, fmt.Errorf("its %d bytes do not make whole push constants", shape.Size)
		}
		if err := slots[0].takes.Check(driver.Shape{Class: shape.Class, Size: slots[0].Size, Width: shape.Width}); err != nil {
			return nil, fmt.Errorf("it %w", err)
		}
		data = data[copy(push[slots[0].Offset:][:slots[0].Size], data):]
	}
	return slots, nil
}

// A slot is one number of the push constants, with what fits it.
type slot struct {
	shader.Slot
	takes driver.Parameter
}

// encoder implements driver.Encoder, for buffers that a shader reaches by address.
type encoder struct{}

func (encoder) Address(s driver.Span) (uint64, error) {
	if a := s.Memory.(*allocation); a.address != 0 {
		return a.address + uint64(s.Offset), nil
	}
	return 0, errors.New("the device's buffers have no addresses")
}

func (encoder) EncodeTensorMap([]byte, uint64, device.TensorMap) error {
	return errors.New("only PTX kernels take tensor maps")
}
