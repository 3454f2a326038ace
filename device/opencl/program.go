package opencl

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
	"unsafe"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/internal/cl"
	"github.com/gpuisa/gpuisa/device/internal/thread"
	"github.com/gpuisa/gpuisa/internal/ffi"
	"github.com/gpuisa/gpuisa/internal/shader"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

type program struct {
	*Device
	name       string
	block      device.Dim3
	parameters []shader.Parameter
	// localBytes is the size of the module's own workgroup variables.
	localBytes int
	// linked is 0 unless module had to be linked with the software DPAS.
	module, linked, kernel uintptr
}

// Load implements device.Device. When the driver's compiler refuses the module, the error holds its log.
func (d *Device) Load(k device.Kernel) (device.Program, error) {
	return d.thread.Load(k, d.info, func(k device.Kernel) (thread.Compiled, error) {
		m, err := shader.Read(k, spirv.ExecutionModelKernel)
		if err != nil {
			return nil, err
		}
		p := &program{Device: d, name: m.Entry.Name}
		if err := p.inspect(m, k); err != nil {
			return nil, err
		}
		if err := p.build(m); err != nil {
			return nil, errors.Join(err, p.Close())
		}
		return p, nil
	})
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
func (d *Device) built(what string, program uintptr, result cl.Result) error {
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

func (p *program) Run(launch device.Launch, runs int) (elapsed time.Duration, err error) {
	if len(launch.Args) != len(p.parameters) {
		return 0, fmt.Errorf("%s takes %d arguments, not %d", p.name, len(p.parameters), len(launch.Args))
	}
	parts, local := map[device.Buffer]uintptr{}, p.localBytes
	defer func() {
		err = errors.Join(err, release(p.api.ClReleaseMemObject, slices.Collect(maps.Values(parts))...))
	}()
	for i, arg := range launch.Args {
		if err := p.setArgument(i, arg, parts); err != nil {
			return 0, fmt.Errorf("argument %d of %s: %w", i+1, p.name, err)
		}
		if p.parameters[i].Kind == shader.Local {
			local += littleEndian(arg.(device.Scalar))
		}
	}
	if local > p.info.SharedBytes {
		return 0, fmt.Errorf("%s would have %d bytes of local memory; %v has %d", p.name, local, p.info, p.info.SharedBytes)
	}
	return p.enqueue(launch.Grid.Filled(), runs)
}

// setArgument leaves in parts any sub-buffer that it had to make.
func (p *program) setArgument(i int, arg device.Arg, parts map[device.Buffer]uintptr) error {
	set := func(size int, value unsafe.Pointer) error {
		return check("passing it", p.api.ClSetKernelArg(p.kernel, uint32(i), uintptr(size), value))
	}
	scalar, isScalar := arg.(device.Scalar)
	switch parameter := p.parameters[i]; parameter.Kind {
	case shader.Global:
		buffer, ok := arg.(device.Buffer)
		if !ok {
			return errors.New("it must be a buffer")
		}
		handle, err := p.handle(buffer, parts)
		if err != nil {
			return err
		}
		return set(int(unsafe.Sizeof(handle)), unsafe.Pointer(&handle))
	case shader.Local:
		if size := littleEndian(scalar); size >= 1 && size <= p.info.SharedBytes {
			return set(size, nil)
		}
		return fmt.Errorf("it must be the size of the local memory to point to, from 1 to %d", p.info.SharedBytes)
	default:
		if !isScalar {
			return errors.New("it must be a scalar")
		}
		if parameter.Size != 0 && len(scalar) != parameter.Size {
			return fmt.Errorf("it has %d bytes, and must have %d", len(scalar), parameter.Size)
		}
		return set(len(scalar), unsafe.Pointer(&scalar[0]))
	}
}

// handle returns the memory object for a buffer. OpenCL has no offsets, only sub-buffers.
func (p *program) handle(b device.Buffer, parts map[device.Buffer]uintptr) (uintptr, error) {
	if b.IsNull() {
		return 0, nil
	}
	a, err := thread.Resolve[*allocation](p.thread, b)
	switch {
	case err != nil:
		return 0, err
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

func (p *program) enqueue(grid device.Dim3, runs int) (elapsed time.Duration, err error) {
	local := []uintptr{uintptr(p.block.X), uintptr(p.block.Y), uintptr(p.block.Z)}
	global := []uintptr{local[0] * uintptr(grid.X), local[1] * uintptr(grid.Y), local[2] * uintptr(grid.Z)}
	events := make([]uintptr, runs)
	defer func() { err = errors.Join(err, release(p.api.ClReleaseEvent, events...)) }()
	for i := 0; i < runs && err == nil; i++ {
		err = check("launching "+p.name, p.api.ClEnqueueNDRangeKernel(p.queue, p.kernel, 3, 0, global, local, 0, 0, &events[i]))
	}
	if err := cmp.Or(err, check("running "+p.name, p.api.ClFinish(p.queue))); err != nil {
		return 0, err
	}
	// An event has times only if its kernel ran to the end.
	var start, end uint64
	err = cmp.Or(
		check("running "+p.name, p.api.ClGetEventProfilingInfo(events[0], cl.CL_PROFILING_COMMAND_START, 8, &start, 0)),
		check("running "+p.name, p.api.ClGetEventProfilingInfo(events[runs-1], cl.CL_PROFILING_COMMAND_END, 8, &end, 0)))
	return time.Duration(end - start), err
}
