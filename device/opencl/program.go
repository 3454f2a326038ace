package opencl

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"unsafe"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/driver"
	"github.com/gpuisa/gpuisa/device/internal/cl"
	"github.com/gpuisa/gpuisa/internal/ffi"
	"github.com/gpuisa/gpuisa/internal/shader"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

type program struct {
	*gpu
	name       string
	block      device.Dim3
	parameters []shader.Parameter
	// localBytes is the size of the module's own workgroup variables.
	localBytes int
	// linked is 0 unless module had to be linked with the software DPAS.
	module, linked, kernel uintptr
}

// Load compiles a module. When the driver's compiler refuses the module, the error holds its log.
func (d *gpu) Load(k device.Kernel) (driver.Program, error) {
	d.loading.Lock()
	defer d.loading.Unlock()
	m, err := shader.Read(k, spirv.ExecutionModelKernel)
	if err != nil {
		return nil, err
	}
	p := &program{gpu: d, name: m.Entry.Name}
	if err := p.inspect(m, k); err != nil {
		return nil, err
	}
	if err := p.build(m); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func (p *program) inspect(m *shader.Module, k device.Kernel) (err error) {
	var specializations []shader.Specialization
	if p.block, specializations, err = m.Block(k.Block); err != nil {
		return err
	}
	if len(specializations) > 0 {
		return fmt.Errorf("%w: an OpenCL kernel's workgroup size cannot be specialized; leave its Block zero", device.ErrUnsupported)
	}
	if k.SubgroupSize != 0 && k.SubgroupSize != subgroupSize(m) {
		return fmt.Errorf("%w: an OpenCL kernel gets subgroups of %d only from its own SubgroupSize execution mode", device.ErrUnsupported, k.SubgroupSize)
	}
	if p.parameters, err = m.Parameters(); err != nil {
		return err
	}
	p.localBytes = m.WorkgroupBytes()
	return p.admit(m, p.block)
}

func (p *program) build(m *shader.Module) (err error) {
	var result cl.Result
	if p.module = p.api.ClCreateProgramWithIL(p.context, m.Words, uintptr(4*len(m.Words)), &result); result != 0 {
		return fmt.Errorf("%w; spirv-val may say why", check("reading the module", result))
	}
	if p.info.Has(device.FeatureSoftwareDPAS) && usesDPAS(m) {
		err = p.linkDPAS()
	} else {
		err = p.built("compiling "+p.name, p.module, p.api.ClBuildProgram(p.module, 1, &p.id, "", 0, 0))
	}
	if err != nil {
		return err
	}
	p.kernel = p.api.ClCreateKernel(cmp.Or(p.linked, p.module), p.name, &result)
	return check("finding "+p.name, result)
}

func (p *program) linkDPAS() error {
	dpas, err := p.softwareDPAS()
	if err != nil {
		return err
	}
	if err := p.built("compiling "+p.name, p.module, p.api.ClCompileProgram(p.module, 1, &p.id, "", 0, 0, 0, 0, 0)); err != nil {
		return err
	}
	var result cl.Result
	p.linked = p.api.ClLinkProgram(p.context, 1, &p.id, "", 2, []uintptr{p.module, dpas}, 0, 0, &result)
	return p.built("linking "+p.name+" with the software DPAS", p.linked, result)
}

// built returns the error of a step of the compiler, with the program's log.
func (d *gpu) built(what string, program uintptr, result cl.Result) error {
	err := check(what, result)
	if err == nil || program == 0 {
		return err
	}
	return fmt.Errorf("%w\n%s", err, ffi.GoString(list(func(room uintptr, log []byte, size *uintptr) cl.Result {
		return d.api.ClGetProgramBuildInfo(program, d.id, cl.CL_PROGRAM_BUILD_LOG, room, log, size)
	})))
}

func (p *program) Close() error {
	return errors.Join(release(p.api.ClReleaseKernel, p.kernel), release(p.api.ClReleaseProgram, p.linked, p.module))
}

func (p *program) Info() device.ProgramInfo {
	return device.ProgramInfo{Name: p.name, Block: p.block, SharedBytes: p.localBytes}
}

func (p *program) Parameters() ([]driver.Parameter, bool) {
	parameters := make([]driver.Parameter, len(p.parameters))
	for i, parameter := range p.parameters {
		parameters[i] = parameter.Takes()
	}
	return parameters, true
}

type call struct {
	program *program
	grid    device.Dim3
	// values are the bytes of each argument, or nil for a local pointer, of which sizes tells.
	values [][]byte
	sizes  []int
	// parts are the sub-buffers that it had to make.
	parts map[device.Buffer]uintptr
}

func (c *call) Kernel() string { return c.program.name }

func (c *call) Close() error {
	return release(c.program.api.ClReleaseMemObject, slices.Collect(maps.Values(c.parts))...)
}

func (p *program) Bind(launch device.Launch) (driver.Call, error) {
	c, local := &call{program: p, grid: launch.Grid, parts: map[device.Buffer]uintptr{}}, p.localBytes
	for i, arg := range launch.Args {
		value, size, err := p.encode(i, arg, c.parts)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("argument %d of %s: %w", i+1, p.name, err), c.Close())
		}
		if c.values, c.sizes = append(c.values, value), append(c.sizes, size); value == nil {
			local += size
		}
	}
	if local > p.info.SharedBytes {
		return nil, errors.Join(fmt.Errorf("%s would have %d bytes of local memory; %v has %d", p.name, local, p.info, p.info.SharedBytes), c.Close())
	}
	return c, nil
}

// encode leaves in parts any sub-buffer that it had to make.
func (p *program) encode(i int, arg device.Arg, parts map[device.Buffer]uintptr) (value []byte, size int, err error) {
	scalar := driver.ScalarOf(arg)
	switch p.parameters[i].Kind {
	case shader.Global:
		handle, err := p.handle(arg.(device.Buffer), parts)
		return device.U64(uint64(handle)), int(unsafe.Sizeof(handle)), err
	case shader.Local:
		if size := littleEndian(scalar); size >= 1 && size <= p.info.SharedBytes {
			return nil, size, nil
		}
		return nil, 0, fmt.Errorf("it must be the size of the local memory to point to, from 1 to %d", p.info.SharedBytes)
	}
	if scalar == nil {
		return nil, 0, errors.New("it must be a scalar")
	}
	return slices.Clone(scalar), len(scalar), nil
}

// handle returns the memory object for a buffer. OpenCL has no offsets, only sub-buffers.
func (p *program) handle(b device.Buffer, parts map[device.Buffer]uintptr) (uintptr, error) {
	if b.IsNull() {
		return 0, nil
	}
	a := driver.SpanOf(b).Memory.(*allocation)
	switch {
	case b.Size == 0:
		return p.placeholder()
	case b.Size == a.size:
		return a.buffer, nil
	case parts[b] != 0:
		return parts[b], nil
	case b.Offset%p.align != 0:
		return 0, fmt.Errorf("the buffer starts at offset %d; this device needs a multiple of %d", b.Offset, p.align)
	}
	var result cl.Result
	parts[b] = p.api.ClCreateSubBuffer(a.buffer, 0, cl.CL_BUFFER_CREATE_TYPE_REGION, []uintptr{uintptr(b.Offset), uintptr(b.Size)}, &result)
	return parts[b], check("creating a sub-buffer", result)
}
