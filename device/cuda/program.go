package cuda

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/driver"
	"github.com/gpuisa/gpuisa/device/internal/cu"
	"github.com/gpuisa/gpuisa/internal/ffi"
	"github.com/gpuisa/gpuisa/internal/ptxentry"
	"github.com/gpuisa/gpuisa/isa/ptx/parser"
)

type program struct {
	gpu              *gpu
	kernel           device.Kernel
	info             device.ProgramInfo
	module, function uintptr

	parameters []driver.Parameter
	// offsets place the parameters in a call's memory, which has paramBytes.
	offsets    []int
	paramBytes int
}

// Load compiles PTX, or takes a cubin as it is. When the driver's JIT refuses the PTX, the error holds its log.
func (g *gpu) Load(k device.Kernel) (driver.Program, error) {
	p := &program{gpu: g, kernel: k}
	err := g.within(func() error {
		if err := p.compile(); err != nil {
			return err
		}
		for _, step := range []func() error{p.findKernel, p.findParameters, p.readDeclaration, p.raiseLimits, p.describe, p.countResident} {
			if err := step(); err != nil {
				return errors.Join(err, p.Close())
			}
		}
		return nil
	})
	p.kernel.Code = nil
	return p, err
}

func (p *program) compile() error {
	what, image := "compiling PTX", bytes.TrimPrefix(p.kernel.Code, []byte("\ufeff"))
	if ptxentry.IsCubin(image) {
		if what = "loading the cubin"; !wholeCubin(image) {
			return errors.New("the cubin is cut short or damaged")
		}
	}
	log := make([]byte, 64<<10)
	// The log's address travels as a number, which alone would neither keep it nor hold it still.
	var pinner runtime.Pinner
	pinner.Pin(&log[0])
	defer pinner.Unpin()
	options := []int32{cu.CU_JIT_ERROR_LOG_BUFFER, cu.CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES}
	values := []uintptr{addressOf(&log[0]), uintptr(len(log))}
	err := p.gpu.check(what, p.gpu.api.CuModuleLoadDataEx(&p.module, ffi.CString(string(image)), uint32(len(options)), options, values))
	if report := ffi.GoString(log); err != nil && report != "" {
		return fmt.Errorf("%w\n%s", err, report)
	}
	return err
}

func (p *program) findKernel() error {
	g := p.gpu
	var count uint32
	if err := g.check("cuModuleGetFunctionCount", g.api.CuModuleGetFunctionCount(&count, p.module)); err != nil {
		return err
	}
	functions, names := make([]uintptr, count), make([]string, count)
	if count > 0 {
		if err := g.check("cuModuleEnumerateFunctions", g.api.CuModuleEnumerateFunctions(functions, count, p.module)); err != nil {
			return err
		}
	}
	for i, function := range functions {
		var name *byte
		if err := g.check("cuFuncGetName", g.api.CuFuncGetName(&name, function)); err != nil {
			return err
		}
		names[i] = ffi.GoStringAt(name)
	}
	i, err := p.kernel.Entry(names)
	if err != nil {
		return err
	}
	p.kernel.Name = names[i]
	// Unlike enumerating, asking by name finishes a lazy load.
	return g.check("cuModuleGetFunction", g.api.CuModuleGetFunction(&p.function, p.module, names[i]))
}

// findParameters lets arguments be checked: the driver would read past short ones.
func (p *program) findParameters() error {
	for {
		var offset, size uintptr
		result := p.gpu.api.CuFuncGetParamInfo(p.function, uintptr(len(p.parameters)), &offset, &size)
		if result == cu.CUDA_ERROR_INVALID_VALUE {
			return nil
		}
		if err := p.gpu.check("cuFuncGetParamInfo", result); err != nil {
			return err
		}
		p.parameters = append(p.parameters, ptxentry.Untyped(p.kernel.Name, int(size)))
		p.offsets, p.paramBytes = append(p.offsets, int(offset)), max(p.paramBytes, int(offset+size))
	}
}

// readDeclaration takes from the text what the driver does not tell: the parameters' types, and the block of a .reqntid.
// A cubin, or PTX that is newer than our table, goes without.
func (p *program) readDeclaration() error {
	hasBlock := p.kernel.Block != device.Dim3{}
	if ptxentry.IsCubin(p.kernel.Code) {
		if !hasBlock {
			return errors.New("set the kernel's Block, since it cannot be read from a cubin")
		}
		return nil
	}
	m, err := parser.Parse(p.kernel.Name, p.kernel.Code)
	if err != nil {
		if !hasBlock {
			return fmt.Errorf("set the kernel's Block, since it cannot be read from the PTX: %w", err)
		}
		return nil
	}
	entry, err := ptxentry.Find(m, p.kernel)
	if err != nil {
		return err
	}
	if typed := ptxentry.Parameters(m, entry); slices.EqualFunc(typed, p.parameters, func(a, b driver.Parameter) bool { return a.Size == b.Size }) {
		p.parameters = typed
	}
	p.kernel.Block, err = ptxentry.Settle("block", p.kernel.Block, ptxentry.Shape(entry, "reqntid"), "reqntid")
	return err
}

func (p *program) raiseLimits() error {
	g := p.gpu
	if size := p.kernel.SharedBytes; size > 0 {
		what := fmt.Sprintf("asking for %d bytes of dynamic shared memory, which with the static must fit in %d", size, g.info.SharedBytes)
		if err := g.check(what, g.api.CuFuncSetAttribute(p.function, cu.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, int32(size))); err != nil {
			return err
		}
	}
	// Clusters of more than 8 blocks must be allowed, and the code may fix such a shape without our knowing.
	if g.hasClusters {
		return g.check("allowing large clusters", g.api.CuFuncSetAttribute(p.function, cu.CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1))
	}
	if p.kernel.Cluster.Count() > 1 {
		return fmt.Errorf("%w: %v has no clusters", device.ErrUnsupported, g.info)
	}
	p.kernel.Cluster = device.Dim3{}
	return nil
}

func (p *program) describe() (err error) {
	attribute := func(which int32) int {
		var value int32
		err = cmp.Or(err, p.gpu.check("cuFuncGetAttribute", p.gpu.api.CuFuncGetAttribute(&value, which, p.function)))
		return int(value)
	}
	p.info = device.ProgramInfo{
		Name: p.kernel.Name, Block: p.kernel.Block.Filled(),
		Registers:   attribute(cu.CU_FUNC_ATTRIBUTE_NUM_REGS),
		SpillBytes:  attribute(cu.CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES),
		SharedBytes: attribute(cu.CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES) + p.kernel.SharedBytes,
	}
	var fixed device.Dim3
	if p.gpu.hasClusters {
		fixed = device.Dim3{
			X: attribute(cu.CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH), Y: attribute(cu.CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT), Z: attribute(cu.CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH),
		}
	}
	threads := attribute(cu.CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
	if err != nil {
		return err
	}
	if p.info.Block.Count() > threads {
		return fmt.Errorf("%w: a block of %v; %s, with %d registers a thread, can have %d threads", device.ErrUnsupported, p.info.Block, p.info.Name, p.info.Registers, threads)
	}
	p.info.Cluster, err = ptxentry.Settle("cluster", p.kernel.Cluster, fixed, "reqnctapercluster")
	return err
}

func (p *program) countResident() error {
	g := p.gpu
	var count int32
	if p.info.Cluster.Count() == 1 {
		result := g.api.CuOccupancyMaxActiveBlocksPerMultiprocessor(&count, p.function, int32(p.info.Block.Count()), uintptr(p.kernel.SharedBytes))
		p.info.ResidentClusters = int(count) * g.info.Multiprocessors
		return g.check("counting resident blocks", result)
	}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	c := p.newCall(p.info.Cluster.Filled())
	c.pin(&pinner)
	result := g.api.CuOccupancyMaxActiveClusters(&count, p.function, &c.config)
	p.info.ResidentClusters = int(count)
	return g.check(fmt.Sprintf("counting resident clusters of %v", p.info.Cluster), result)
}

func (p *program) Info() device.ProgramInfo { return p.info }

func (p *program) Parameters() ([]driver.Parameter, bool) { return p.parameters, true }

func (p *program) Close() error {
	p.gpu.release("cuModuleUnload", func() cu.Result { return p.gpu.api.CuModuleUnload(p.module) })
	return nil
}
