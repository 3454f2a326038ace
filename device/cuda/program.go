package cuda

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"time"
	"unsafe"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/internal/cu"
	"github.com/gpuisa/gpuisa/device/internal/thread"
	"github.com/gpuisa/gpuisa/internal/ffi"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/isa/ptx/parser"
)

type program struct {
	*Device
	kernel           device.Kernel
	module, function uintptr
	parameterSizes   []int
}

// Load implements device.Device. When the driver's JIT refuses the PTX, the error holds its log.
func (d *Device) Load(k device.Kernel) (device.Program, error) {
	return d.thread.Load(k, d.info, func(k device.Kernel) (thread.Compiled, error) {
		p := &program{Device: d, kernel: k}
		if err := p.compile(); err != nil {
			return nil, err
		}
		for _, step := range []func() error{p.findKernel, p.findShape, p.findParameters, p.raiseLimits} {
			if err := step(); err != nil {
				return nil, errors.Join(err, p.Close())
			}
		}
		return p, nil
	})
}

func (p *program) compile() error {
	log := make([]byte, 64<<10)
	// The log's address travels as a number, which alone would neither keep it nor hold it still.
	var pinner runtime.Pinner
	pinner.Pin(&log[0])
	defer pinner.Unpin()
	options := []int32{cu.CU_JIT_ERROR_LOG_BUFFER, cu.CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES}
	values := []uintptr{uintptr(unsafe.Pointer(&log[0])), uintptr(len(log))}
	text := strings.TrimPrefix(string(p.kernel.Code), "\ufeff")
	err := p.check("compiling PTX", p.api.CuModuleLoadDataEx(&p.module, ffi.CString(text), uint32(len(options)), options, values))
	if report := ffi.GoString(log); err != nil && report != "" {
		return fmt.Errorf("%w\n%s", err, report)
	}
	return err
}

func (p *program) findKernel() error {
	var count uint32
	if err := p.check("cuModuleGetFunctionCount", p.api.CuModuleGetFunctionCount(&count, p.module)); err != nil {
		return err
	}
	functions, names := make([]uintptr, count), make([]string, count)
	if count > 0 {
		if err := p.check("cuModuleEnumerateFunctions", p.api.CuModuleEnumerateFunctions(functions, count, p.module)); err != nil {
			return err
		}
	}
	for i, function := range functions {
		var name *byte
		if err := p.check("cuFuncGetName", p.api.CuFuncGetName(&name, function)); err != nil {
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
	return p.check("cuModuleGetFunction", p.api.CuModuleGetFunction(&p.function, p.module, names[i]))
}

// findShape takes the block from the kernel's .reqntid, which the driver demands but does not tell.
// Only then is the text parsed, so a kernel with a Block may use PTX that is newer than our table.
func (p *program) findShape() error {
	if p.kernel.Block != (device.Dim3{}) {
		return nil
	}
	m, err := parser.Parse(p.kernel.Name, p.kernel.Code)
	if err != nil {
		return fmt.Errorf("set the kernel's Block, since it cannot be read from the PTX: %w", err)
	}
	for _, in := range m.Body {
		if in.Kind() != ptx.FunctionStatement || m.FunctionOf(in).Name != p.kernel.Name {
			continue
		}
		for _, attribute := range m.FunctionOf(in).Attributes {
			if attribute.Name == "reqntid" {
				var extent [3]int
				copy(extent[:], attribute.Values)
				p.kernel.Block = device.Dim3{X: extent[0], Y: extent[1], Z: extent[2]}
			}
		}
	}
	return nil
}

// findParameters lets Run check arguments: the driver would read past short ones.
func (p *program) findParameters() error {
	for {
		var offset, size uintptr
		result := p.api.CuFuncGetParamInfo(p.function, uintptr(len(p.parameterSizes)), &offset, &size)
		if result == cu.CUDA_ERROR_INVALID_VALUE {
			return nil
		}
		if err := p.check("cuFuncGetParamInfo", result); err != nil {
			return err
		}
		p.parameterSizes = append(p.parameterSizes, int(size))
	}
}

func (p *program) raiseLimits() error {
	if bytes := p.kernel.SharedBytes; bytes > 0 {
		what := fmt.Sprintf("asking for %d bytes of dynamic shared memory, which with the static must fit in %d", bytes, p.info.SharedBytes)
		if err := p.check(what, p.api.CuFuncSetAttribute(p.function, cu.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, int32(bytes))); err != nil {
			return err
		}
	}
	// Clusters of more than 8 blocks must be allowed, and the code may fix such a shape without our knowing.
	if p.hasClusters {
		return p.check("allowing large clusters", p.api.CuFuncSetAttribute(p.function, cu.CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1))
	}
	return nil
}

func (p *program) Close() error { return p.check("cuModuleUnload", p.api.CuModuleUnload(p.module)) }

func (p *program) Run(launch device.Launch, runs int) (time.Duration, error) {
	config, err := p.configure(launch.Grid.Filled())
	if err != nil {
		return 0, err
	}
	parameters, err := p.encode(launch.Args)
	if err != nil {
		return 0, err
	}
	what := fmt.Sprintf("launching %s on %v blocks of %v threads", p.kernel.Name, launch.Grid, p.kernel.Block)
	return p.measure(runs, func() error { return p.check(what, p.api.CuLaunchKernelEx(config, p.function, parameters, 0)) })
}

func (p *program) configure(grid device.Dim3) (*cu.CUlaunchConfig, error) {
	block, cluster := p.kernel.Block.Filled(), p.kernel.Cluster.Filled()
	config := &cu.CUlaunchConfig{
		GridDimX: uint32(grid.X), GridDimY: uint32(grid.Y), GridDimZ: uint32(grid.Z),
		BlockDimX: uint32(block.X), BlockDimY: uint32(block.Y), BlockDimZ: uint32(block.Z),
		SharedMemBytes: uint32(p.kernel.SharedBytes),
	}
	if p.kernel.Cluster == (device.Dim3{}) {
		return config, nil
	}
	if grid.X%cluster.X != 0 || grid.Y%cluster.Y != 0 || grid.Z%cluster.Z != 0 {
		return nil, fmt.Errorf("the grid is %v; it must be a multiple of the cluster, %v", grid, cluster)
	}
	config.NumAttrs, config.Attrs = 1, &cu.CUlaunchAttribute{
		Id:    cu.CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
		Value: [16]uint32{uint32(cluster.X), uint32(cluster.Y), uint32(cluster.Z)},
	}
	return config, nil
}

func (p *program) encode(args []device.Arg) ([]*byte, error) {
	if len(args) != len(p.parameterSizes) {
		return nil, fmt.Errorf("%s takes %d arguments, not %d", p.kernel.Name, len(p.parameterSizes), len(args))
	}
	parameters := make([]*byte, len(args))
	for i, arg := range args {
		size := device.SizeOf(arg)
		if size != p.parameterSizes[i] {
			return nil, fmt.Errorf("argument %d has %d bytes; %s takes %d there", i+1, size, p.kernel.Name, p.parameterSizes[i])
		}
		encoded := alignedBytes(size)
		if err := device.Encode(encoded, arg, encoder{p.Device}); err != nil {
			return nil, fmt.Errorf("argument %d: %w", i+1, err)
		}
		parameters[i] = &encoded[0]
	}
	return parameters, nil
}
