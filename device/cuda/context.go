package cuda

import (
	"fmt"
	"runtime"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/gpuisa/gpuisa/device/internal/cu"
	"github.com/gpuisa/gpuisa/internal/ffi"
)

// primary is a GPU's primary context, and the driver that it is in.
//
// The driver keeps a stack of current contexts for each thread. Every call pushes ours and pops it again, with the
// goroutine held to its thread between, so any goroutine may call, and another library's context is left as it was.
type primary struct {
	api     *cu.API
	ordinal int32
	// hot has the addresses of the functions that every launch calls. The functions of api go through reflection.
	hot struct{ push, pop, launch, encodeMap, replay, query uintptr }
	// SyscallN allocates the arguments that it is not given as a slice.
	pushArgs, popArgs []uintptr
}

func retain(library ffi.Library, index int) (*primary, error) {
	api, err := ffi.Bind[cu.API](library)
	if err != nil {
		return nil, fmt.Errorf("the driver must support CUDA 12.4: %w", err)
	}
	c := &primary{api: api, pushArgs: make([]uintptr, 1), popArgs: make([]uintptr, 1)}
	c.hot.push, c.hot.pop = ffi.Address(library, api, &api.CuCtxPushCurrent), ffi.Address(library, api, &api.CuCtxPopCurrent)
	c.hot.launch, c.hot.encodeMap = ffi.Address(library, api, &api.CuLaunchKernelEx), ffi.Address(library, api, &api.CuTensorMapEncodeTiled)
	c.hot.replay, c.hot.query = ffi.Address(library, api, &api.CuGraphLaunch), ffi.Address(library, api, &api.CuEventQuery)

	var count int32
	if err := c.check("cuInit", api.CuInit(0)); err != nil {
		return nil, err
	}
	if err := c.check("cuDeviceGetCount", api.CuDeviceGetCount(&count)); err != nil {
		return nil, err
	}
	if index < 0 || index >= int(count) {
		return nil, fmt.Errorf("there is no GPU %d; the driver has %d, counted from 0", index, count)
	}
	if err := c.check("cuDeviceGet", api.CuDeviceGet(&c.ordinal, int32(index))); err != nil {
		return nil, err
	}
	return c, c.check("cuDevicePrimaryCtxRetain", api.CuDevicePrimaryCtxRetain(&c.pushArgs[0], c.ordinal))
}

func invoke(function uintptr, args []uintptr) cu.Result {
	result, _, _ := purego.SyscallN(function, args...)
	return cu.Result(result)
}

func addressOf[T any](p *T) uintptr { return uintptr(unsafe.Pointer(p)) }

// enter makes the context current until leave, unless it fails.
func (c *primary) enter() cu.Result {
	runtime.LockOSThread()
	result := invoke(c.hot.push, c.pushArgs)
	if result != cu.CUDA_SUCCESS {
		runtime.UnlockOSThread()
	}
	return result
}

func (c *primary) leave() {
	// Popping what was pushed cannot fail.
	invoke(c.hot.pop, c.popArgs)
	runtime.UnlockOSThread()
}

// invokeIn calls a hot function in the context.
func (c *primary) invokeIn(function uintptr, args []uintptr) cu.Result {
	result := c.enter()
	if result == cu.CUDA_SUCCESS {
		result = invoke(function, args)
		c.leave()
	}
	return result
}

// within runs f in the context.
func (c *primary) within(f func() error) error {
	if err := c.check("cuCtxPushCurrent", c.enter()); err != nil {
		return err
	}
	defer c.leave()
	return f()
}

// do makes one call in the context.
func (c *primary) do(what string, f func() cu.Result) error {
	return c.within(func() error { return c.check(what, f()) })
}

// check turns a result into an error in the driver's own words.
func (c *primary) check(what string, result cu.Result) error {
	if result == cu.CUDA_SUCCESS {
		return nil
	}
	var name, text *byte
	if c.api.CuGetErrorName(result, &name) != cu.CUDA_SUCCESS || c.api.CuGetErrorString(result, &text) != cu.CUDA_SUCCESS {
		return fmt.Errorf("%s: CUDA error %d", what, result)
	}
	return fmt.Errorf("%s: %s (%s)", what, ffi.GoStringAt(text), ffi.GoStringAt(name))
}
