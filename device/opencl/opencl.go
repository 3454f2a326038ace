// Package opencl runs SPIR-V kernels on an OpenCL device, without cgo.
//
// A kernel's pointer to global or constant memory takes a buffer, and one to local memory takes
// its size in bytes as a device.U32. A module that needs what the device lacks is refused before
// the driver sees it. The one exception must be asked for: see Options.SoftwareDPAS.
package opencl

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/driver"
	"github.com/gpuisa/gpuisa/device/internal/cl"
	"github.com/gpuisa/gpuisa/internal/ffi"
)

// Options choose a device. The zero value is the first GPU that takes SPIR-V, or failing that a CPU.
type Options struct {
	// Index is the device's place among those that take SPIR-V, GPUs first.
	Index int
	// Library is the path of the ICD loader. When it is empty, the environment
	// variable GPUISA_OPENCL_LIBRARY is tried, and then the system's.
	Library string
	// SoftwareDPAS links this project's own DPAS and 2D block loads and stores into
	// kernels on a device that has none; Info then has device.FeatureSoftwareDPAS. It tests
	// a kernel's addressing and loops. It cannot show that hardware lays lanes out as we do.
	SoftwareDPAS bool
}

// A Device is one OpenCL device, with a queue for each stream. Only Intel's drivers tell its Info their subgroup sizes.
type Device struct{ device.Device }

// A backend implements driver.Backend.
type backend struct {
	api *cl.API
	offer

	id, context uintptr
	// mapper is the queue that maps host memory. It never has a kernel to wait for.
	mapper uintptr

	mu sync.Mutex
	// empty stands in for empty slices, and is made when first needed.
	empty uintptr
	// taken is the size of all buffers.
	taken int

	// linking guards dpas, the software DPAS, which is compiled when first needed.
	linking sync.Mutex
	dpas    uintptr
}

func init() {
	device.Register(device.Driver{Name: "opencl", Rank: 1, Open: func(index int) (device.Device, error) { return Open(Options{Index: index}) }})
}

// Open opens a device. With no loader or no device, the error wraps device.ErrUnavailable.
func Open(options Options) (*Device, error) {
	// pocl 7.1 repeats a load after a barrier in place of keeping its value, though the memory may have changed. No other driver reads this.
	const poclRepeatsLoads = "POCL_PREGION_VALUE_REMAT"
	if err := os.Setenv(poclRepeatsLoads, cmp.Or(os.Getenv(poclRepeatsLoads), "0")); err != nil {
		return nil, fmt.Errorf("opencl: %w", err)
	}
	api, err := loadLibrary(options.Library)
	if err != nil {
		return nil, fmt.Errorf("opencl: %w: %w", device.ErrUnavailable, err)
	}
	return open(api, options)
}

func loadLibrary(path string) (*cl.API, error) {
	library, err := ffi.Open(path, ffi.Names{
		Variable: "GPUISA_OPENCL_LIBRARY", Linux: "libOpenCL.so.1", Darwin: "libOpenCL.1.dylib", Windows: "OpenCL.dll",
	})
	if err != nil {
		return nil, err
	}
	return cl.Bind(library)
}

func open(api *cl.API, options Options) (*Device, error) {
	d := &backend{api: api}
	if err := d.start(options); err != nil {
		return nil, errors.Join(fmt.Errorf("opencl: %w: %w", device.ErrUnavailable, err), d.Close())
	}
	return &Device{driver.New(d)}, nil
}

func (d *backend) start(options Options) (err error) {
	usable := d.devices()
	if options.Index < 0 || options.Index >= len(usable) {
		return fmt.Errorf("there is no device %d; the loader has %d that take SPIR-V, counted from 0", options.Index, len(usable))
	}
	d.id = usable[options.Index]
	d.offer = describe(querier{d.api, d.id}, options.SoftwareDPAS)

	var result cl.Result
	if d.context = d.api.ClCreateContext(0, 1, &d.id, 0, 0, &result); result != 0 {
		return check("creating a context", result)
	}
	d.mapper, err = d.newQueue()
	return err
}

// devices returns those that take SPIR-V, GPUs first. A platform that fails has none.
func (d *backend) devices() (usable []uintptr) {
	platforms := list(d.api.ClGetPlatformIDs)
	for _, platform := range platforms {
		usable = append(usable, list(func(room uint32, ids []uintptr, count *uint32) cl.Result {
			return d.api.ClGetDeviceIDs(platform, cl.CL_DEVICE_TYPE_ALL, room, ids, count)
		})...)
	}
	usable = slices.DeleteFunc(usable, func(id uintptr) bool { return newestVersion(querier{d.api, id}) == 0 })
	isGPU := func(id uintptr) int { return querier{d.api, id}.number(cl.CL_DEVICE_TYPE) & cl.CL_DEVICE_TYPE_GPU }
	slices.SortStableFunc(usable, func(a, b uintptr) int { return cmp.Compare(isGPU(b), isGPU(a)) })
	return usable
}

// list asks for a list's length and then for the list. It is empty if either fails.
func list[T any, N uint32 | uintptr](get func(room N, entries []T, count *N) cl.Result) []T {
	var count N
	if get(0, nil, &count) != 0 || count == 0 {
		return nil
	}
	entries := make([]T, count)
	if get(count, entries, nil) != 0 {
		return nil
	}
	return entries
}

// A querier asks about one device. What the device does not know is empty, or 0.
type querier struct {
	api *cl.API
	id  uintptr
}

func (q querier) bytes(query uint32) []byte {
	return list(func(room uintptr, value []byte, size *uintptr) cl.Result {
		return q.api.ClGetDeviceInfo(q.id, query, room, value, size)
	})
}

func (q querier) text(query uint32) string { return ffi.GoString(q.bytes(query)) }

func (q querier) number(query uint32) int { return littleEndian(q.bytes(query)) }

func (q querier) numbers(query uint32, width int) (values []int) {
	for b := range slices.Chunk(q.bytes(query), width) {
		values = append(values, littleEndian(b))
	}
	return values
}

func littleEndian(b []byte) int {
	var word [8]byte
	copy(word[:], b)
	return int(binary.LittleEndian.Uint64(word[:]))
}

func (d *backend) Info() device.Info { return d.info }

func (d *backend) Close() error {
	if d.mapper != 0 {
		d.api.ClFinish(d.mapper)
	}
	return errors.Join(release(d.api.ClReleaseProgram, d.dpas), release(d.api.ClReleaseMemObject, d.empty),
		release(d.api.ClReleaseCommandQueue, d.mapper), release(d.api.ClReleaseContext, d.context))
}

// release releases those of the handles that were made.
func release(with func(uintptr) cl.Result, handles ...uintptr) (err error) {
	for _, handle := range handles {
		if handle != 0 {
			err = errors.Join(err, check("releasing an object", with(handle)))
		}
	}
	return err
}

func check(what string, result cl.Result) error {
	var cause string
	switch result {
	case 0:
		return nil
	case cl.CL_MEM_OBJECT_ALLOCATION_FAILURE, cl.CL_OUT_OF_HOST_MEMORY, cl.CL_INVALID_BUFFER_SIZE:
		cause = "out of memory"
	case cl.CL_OUT_OF_RESOURCES:
		cause = "the kernel faulted, or needs more registers or local memory than there is"
	case cl.CL_BUILD_PROGRAM_FAILURE, cl.CL_COMPILE_PROGRAM_FAILURE, cl.CL_LINK_PROGRAM_FAILURE:
		cause = "the driver's compiler refused it"
	case cl.CL_INVALID_ARG_SIZE:
		cause = "its size is not the parameter's"
	case cl.CL_INVALID_WORK_GROUP_SIZE, cl.CL_INVALID_WORK_ITEM_SIZE:
		cause = "the block is too large for this kernel"
	default:
		cause = "the driver refused"
	}
	return fmt.Errorf("%s: %s (OpenCL error %d)", what, cause, result)
}
