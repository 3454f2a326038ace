package opencl

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/driver"
	"github.com/gpuisa/gpuisa/device/internal/cl"
	"github.com/gpuisa/gpuisa/internal/ffi"
	"github.com/gpuisa/gpuisa/internal/shader"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

type program struct {
	*backend
	about device.ProgramInfo
	// local is the block, and lanes the subgroup size that the kernel requires, or 0.
	local      []uintptr
	lanes      int
	parameters []shader.Parameter
	takes      []driver.Parameter
	// linked is 0 unless module had to be linked with the software DPAS.
	module, linked uintptr

	mu sync.Mutex
	// idle are the kernel objects that no call has.
	idle []uintptr
}

// Load gives the compiler's log in the error for a module that it refuses.
func (d *backend) Load(k device.Kernel) (driver.Program, error) {
	m, err := shader.Read(k, spirv.ExecutionModelKernel)
	if err != nil {
		return nil, err
	}
	p := &program{backend: d, about: device.ProgramInfo{Name: m.Entry.Name}}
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
	if p.about.Block, specializations, err = m.Block(k.Block); err != nil {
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
	for _, parameter := range p.parameters {
		p.takes = append(p.takes, parameter.Takes())
	}
	block := p.about.Block
	p.local, p.lanes, p.about.SharedBytes = []uintptr{uintptr(block.X), uintptr(block.Y), uintptr(block.Z)}, subgroupSize(m), m.WorkgroupBytes()
	return p.admit(m, p.about.Block)
}

func (p *program) build(m *shader.Module) (err error) {
	var result cl.Result
	if p.module = p.api.ClCreateProgramWithIL(p.context, m.Words, uintptr(4*len(m.Words)), &result); result != 0 {
		return fmt.Errorf("%w; spirv-val may say why", check("reading the module", result))
	}
	if p.info.Has(device.FeatureSoftwareDPAS) && needsSoftware(m) {
		err = p.linkDPAS()
	} else {
		err = p.built("compiling "+p.about.Name, p.module, p.api.ClBuildProgram(p.module, 1, &p.id, "", 0, 0))
	}
	if err != nil {
		return err
	}
	return p.inspectKernel()
}

func (p *program) linkDPAS() error {
	p.linking.Lock()
	defer p.linking.Unlock()
	dpas, err := p.softwareDPAS()
	if err != nil {
		return err
	}
	if err := p.built("compiling "+p.about.Name, p.module, p.api.ClCompileProgram(p.module, 1, &p.id, "", 0, 0, 0, 0, 0)); err != nil {
		return err
	}
	var result cl.Result
	p.linked = p.api.ClLinkProgram(p.context, 1, &p.id, "", 2, []uintptr{p.module, dpas}, 0, 0, &result)
	return p.built("linking "+p.about.Name+" with the software DPAS", p.linked, result)
}

// built returns the error of a step of the compiler, with the program's log.
func (d *backend) built(what string, program uintptr, result cl.Result) error {
	err := check(what, result)
	if err == nil || program == 0 {
		return err
	}
	return fmt.Errorf("%w\n%s", err, ffi.GoString(list(func(room uintptr, log []byte, size *uintptr) cl.Result {
		return d.api.ClGetProgramBuildInfo(program, d.id, cl.CL_PROGRAM_BUILD_LOG, room, log, size)
	})))
}

// inspectKernel asks what the compiler has made of the kernel.
func (p *program) inspectKernel() error {
	kernel, err := p.takeKernel()
	if err != nil {
		return err
	}
	defer p.keepKernel(kernel)
	ask := func(query uint32) int {
		return littleEndian(list(func(room uintptr, value []byte, size *uintptr) cl.Result {
			return p.api.ClGetKernelWorkGroupInfo(kernel, p.id, query, room, value, size)
		}))
	}
	if most := ask(cl.CL_KERNEL_WORK_GROUP_SIZE); most > 0 && p.about.Block.Count() > most {
		return fmt.Errorf("%w: the block is %v; %v has registers for %d threads of %s", device.ErrUnsupported, p.about.Block, p.info, most, p.about.Name)
	}
	// Only Intel's drivers tell, and for a whole subgroup.
	lanes := cmp.Or(p.lanes, p.info.SubgroupSize, 1)
	p.about.SpillBytes = (ask(cl.CL_KERNEL_SPILL_MEM_SIZE_INTEL) + lanes - 1) / lanes
	// A register serves the whole subgroup, as AMD's vector registers do.
	p.about.Registers = ask(cl.CL_KERNEL_REGISTER_COUNT_INTEL)
	return nil
}

func (p *program) takeKernel() (uintptr, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		kernel := p.idle[last]
		p.idle = p.idle[:last]
		return kernel, nil
	}
	var result cl.Result
	kernel := p.api.ClCreateKernel(cmp.Or(p.linked, p.module), p.about.Name, &result)
	return kernel, check("finding "+p.about.Name, result)
}

func (p *program) keepKernel(kernel uintptr) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, kernel)
}

func (p *program) Info() device.ProgramInfo { return p.about }

func (p *program) Close() error {
	return errors.Join(release(p.api.ClReleaseKernel, p.idle...), release(p.api.ClReleaseProgram, p.linked, p.module))
}
