package opencl

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/driver"
	"github.com/gpuisa/gpuisa/internal/shader"
)

// A call is a kernel object of its own, since that is where OpenCL keeps arguments.
type call struct {
	program *program
	kernel  uintptr
	global  []uintptr
	parts   []*part
}

func (c *call) Kernel() string { return c.program.about.Name }

func (c *call) Close() (err error) {
	c.program.keepKernel(c.kernel)
	for _, p := range c.parts {
		err = errors.Join(err, p.release())
	}
	return err
}

func (p *program) Parameters() ([]driver.Parameter, bool) { return p.takes, true }

func (p *program) Bind(l device.Launch) (_ driver.Call, err error) {
	c := &call{program: p, global: []uintptr{p.local[0] * uintptr(l.Grid.X), p.local[1] * uintptr(l.Grid.Y), p.local[2] * uintptr(l.Grid.Z)}}
	if c.kernel, err = p.takeKernel(); err != nil {
		return nil, err
	}
	if err := c.setArguments(l.Args); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *call) setArguments(args []device.Arg) error {
	p := c.program
	local := p.about.SharedBytes
	for i, arg := range args {
		size, value, err := c.encode(p.parameters[i], arg)
		if err == nil {
			err = check("passing it", p.api.ClSetKernelArg(c.kernel, uint32(i), uintptr(size), value))
		}
		if err != nil {
			return fmt.Errorf("argument %d of %s: %w", i+1, c.Kernel(), err)
		}
		if p.parameters[i].Kind == shader.Local {
			local += size
		}
	}
	if local > p.info.SharedBytes {
		return fmt.Errorf("%s would have %d bytes of local memory; %v has %d", c.Kernel(), local, p.info, p.info.SharedBytes)
	}
	return nil
}

// encode returns an argument as clSetKernelArg takes it.
func (c *call) encode(to shader.Parameter, arg device.Arg) (size int, value unsafe.Pointer, err error) {
	scalar, most := driver.ScalarOf(arg), c.program.info.SharedBytes
	switch {
	case to.Kind == shader.Global:
		handle, err := c.memoryObject(arg.(device.Buffer))
		return int(unsafe.Sizeof(handle)), unsafe.Pointer(&handle), err
	case scalar == nil:
		return 0, nil, errors.New("it must be a scalar")
	case to.Kind == shader.ByValue:
		// A driver need not check a struct's size, and would read on past the argument.
		if len(scalar) < to.Layout.End || len(scalar) > to.Layout.Size {
			return 0, nil, fmt.Errorf("it has %d bytes, and must have %d", len(scalar), to.Layout.Size)
		}
		padded := append(slices.Clip(scalar), make([]byte, to.Layout.Size-len(scalar))...)
		return len(padded), unsafe.Pointer(&padded[0]), nil
	}
	if size = littleEndian(scalar); size < 1 || size > most {
		return 0, nil, fmt.Errorf("it must be the size of the local memory to point to, from 1 to %d", most)
	}
	return size, nil, nil
}

func (c *call) memoryObject(b device.Buffer) (uintptr, error) {
	switch {
	case b.IsNull():
		return 0, nil
	case b.Size == 0:
		return c.program.placeholder()
	}
	s := driver.SpanOf(b)
	// A slice at offset 0 needs a sub-buffer of its own too: the whole would overlap the kernel's other slices.
	if s.Offset == 0 && s.Last {
		return bufferOf(s), nil
	}
	p, err := s.Memory.(*allocation).takePart(region{s.Offset, s.Size})
	if err != nil {
		return 0, err
	}
	c.parts = append(c.parts, p)
	return p.buffer, nil
}
