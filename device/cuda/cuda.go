// Package cuda runs PTX on an NVIDIA GPU through the driver API, without cgo and
// without the CUDA toolkit. It needs a driver for CUDA 12.4 or later (550 on Linux).
package cuda

import (
	"errors"
	"fmt"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/internal/cu"
	"github.com/gpuisa/gpuisa/device/internal/thread"
	"github.com/gpuisa/gpuisa/internal/ffi"
)

// Options choose a GPU. The zero value is the first GPU of the system's driver.
type Options struct {
	// Index is the GPU's place among those that the driver shows.
	Index int
	// Library is the path of the driver's library. When it is empty, the environment
	// variable GPUISA_CUDA_LIBRARY is tried, and then the system's.
	Library string
}

// A Device is one GPU. It uses the GPU's primary context, as the CUDA runtime and cuBLAS do.
type Device struct {
	api         *cu.API
	thread      *thread.Thread
	info        device.Info
	hasClusters bool

	ordinal    int32
	context    uintptr
	start, end uintptr // events
}

var _ device.Device = (*Device)(nil)

// Open opens a GPU. With no driver or no GPU, the error wraps device.ErrUnavailable.
func Open(options Options) (*Device, error) {
	library, err := ffi.Open(options.Library, ffi.Names{Variable: "GPUISA_CUDA_LIBRARY", Linux: "libcuda.so.1", Windows: "nvcuda.dll"})
	if err != nil {
		return nil, fmt.Errorf("cuda: %w: no NVIDIA driver: %w", device.ErrUnavailable, err)
	}
	api, err := ffi.Bind[cu.API](library)
	if err != nil {
		return nil, fmt.Errorf("cuda: %w: the driver must support CUDA 12.4: %w", device.ErrUnavailable, err)
	}
	d := &Device{api: api, thread: thread.Start()}
	if err := d.thread.Do(func() error { return d.open(options.Index) }); err != nil {
		return nil, errors.Join(fmt.Errorf("cuda: %w: %w", device.ErrUnavailable, err), d.Close())
	}
	return d, nil
}

func (d *Device) open(index int) error {
	var count int32
	if err := d.check("cuInit", d.api.CuInit(0)); err != nil {
		return err
	}
	if err := d.check("cuDeviceGetCount", d.api.CuDeviceGetCount(&count)); err != nil {
		return err
	}
	if index < 0 || index >= int(count) {
		return fmt.Errorf("there is no GPU %d; the driver has %d, counted from 0", index, count)
	}
	if err := d.check("cuDeviceGet", d.api.CuDeviceGet(&d.ordinal, int32(index))); err != nil {
		return err
	}
	if err := d.check("cuDevicePrimaryCtxRetain", d.api.CuDevicePrimaryCtxRetain(&d.context, d.ordinal)); err != nil {
		return err
	}
	if err := d.check("cuCtxSetCurrent", d.api.CuCtxSetCurrent(d.context)); err != nil {
		return err
	}
	return errors.Join(
		d.check("cuEventCreate", d.api.CuEventCreate(&d.start, 0)),
		d.check("cuEventCreate", d.api.CuEventCreate(&d.end, 0)),
		d.describe(),
	)
}

func (d *Device) describe() error {
	name := make([]byte, 256)
	err := d.check("cuDeviceGetName", d.api.CuDeviceGetName(name, int32(len(name)), d.ordinal))
	attribute := func(which int32) int {
		var value int32
		err = errors.Join(err, d.check("cuDeviceGetAttribute", d.api.CuDeviceGetAttribute(&value, which, d.ordinal)))
		return int(value)
	}
	major, warp := attribute(cu.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR), attribute(cu.CU_DEVICE_ATTRIBUTE_WARP_SIZE)
	d.info = device.Info{
		Driver:          "cuda",
		Name:            ffi.GoString(name),
		Format:          device.PTX,
		Target:          fmt.Sprintf("sm_%d%d", major, attribute(cu.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)),
		Multiprocessors: attribute(cu.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
		SharedBytes:     attribute(cu.CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
		BlockThreads:    attribute(cu.CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
		SubgroupSize:    warp,
		SubgroupSizes:   []int{warp},
	}
	d.hasClusters = attribute(cu.CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) != 0
	// From Hopper on, every GPU has a target with the features of that GPU alone.
	if major >= 9 {
		d.info.Target += "a"
	}
	return err
}

// Info implements device.Device.
func (d *Device) Info() device.Info { return d.info }

// Close implements device.Device.
func (d *Device) Close() error {
	return d.thread.Close(func() error {
		if d.context == 0 {
			return nil
		}
		var err error
		for _, event := range []uintptr{d.start, d.end} {
			if event != 0 {
				err = errors.Join(err, d.check("cuEventDestroy", d.api.CuEventDestroy(event)))
			}
		}
		return errors.Join(err,
			d.check("cuCtxSetCurrent", d.api.CuCtxSetCurrent(0)),
			d.check("cuDevicePrimaryCtxRelease", d.api.CuDevicePrimaryCtxRelease(d.ordinal)))
	})
}

// check turns a result into an error in the driver's own words.
func (d *Device) check(what string, result cu.Result) error {
	if result == cu.CUDA_SUCCESS {
		return nil
	}
	var name, text *byte
	if d.api.CuGetErrorName(result, &name) != cu.CUDA_SUCCESS || d.api.CuGetErrorString(result, &text) != cu.CUDA_SUCCESS {
		return fmt.Errorf("%s: CUDA error %d", what, result)
	}
	return fmt.Errorf("%s: %s (%s)", what, ffi.GoStringAt(text), ffi.GoStringAt(name))
}
