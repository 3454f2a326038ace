// Package cuda runs PTX and cubins on an NVIDIA GPU through the driver API, without cgo and
// without the CUDA toolkit. It needs a driver for CUDA 12.4 or later (550 on Linux).
package cuda

import (
	"errors"
	"fmt"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/driver"
	"github.com/gpuisa/gpuisa/device/internal/cu"
	"github.com/gpuisa/gpuisa/internal/ffi"
)

func init() {
	device.Register(device.Driver{Name: "cuda", Rank: 3, Open: func(index int) (device.Device, error) { return Open(Options{Index: index}) }})
}

// Options choose a GPU. The zero value is the first GPU of the system's driver.
type Options struct {
	// Index is the GPU's place among those that the driver shows.
	Index int
	// Library is the path of the driver's library. When it is empty, the environment
	// variable GPUISA_CUDA_LIBRARY is tried, and then the system's.
	Library string
}

// A Device is one GPU. It uses the GPU's primary context, as the CUDA runtime and cuBLAS do,
// and its own methods trade pointers and streams with such libraries.
type Device struct {
	device.Device
	front *driver.Device
	gpu   *gpu
}

// A gpu implements driver.Backend.
type gpu struct {
	*primary
	info                        device.Info
	version                     int32 // of CUDA, as 13010 for 13.1
	hasClusters, hasCooperative bool
	// hasDependent says that a kernel can start before the one ahead of it ends.
	hasDependent bool

	events  events
	janitor janitor
}

// Open opens a GPU. With no driver or no GPU, the error wraps device.ErrUnavailable.
func Open(options Options) (*Device, error) {
	library, err := ffi.Open(options.Library, ffi.Names{Variable: "GPUISA_CUDA_LIBRARY", Linux: "libcuda.so.1", Windows: "nvcuda.dll"})
	if err != nil {
		return nil, fmt.Errorf("cuda: %w: no NVIDIA driver: %w", device.ErrUnavailable, err)
	}
	g := new(gpu)
	if g.primary, err = retain(library, options.Index); err != nil {
		return nil, fmt.Errorf("cuda: %w: %w", device.ErrUnavailable, err)
	}
	if err := g.describe(); err != nil {
		return nil, errors.Join(fmt.Errorf("cuda: %w: %w", device.ErrUnavailable, err), g.Close())
	}
	front := driver.New(g)
	return &Device{front, front, g}, nil
}

func (g *gpu) describe() error {
	name := make([]byte, 256)
	err := errors.Join(
		g.check("cuDeviceGetName", g.api.CuDeviceGetName(name, int32(len(name)), g.ordinal)),
		g.check("cuDriverGetVersion", g.api.CuDriverGetVersion(&g.version)))
	attribute := func(which int32) int {
		var value int32
		err = errors.Join(err, g.check("cuDeviceGetAttribute", g.api.CuDeviceGetAttribute(&value, which, g.ordinal)))
		return int(value)
	}
	major, warp := attribute(cu.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR), attribute(cu.CU_DEVICE_ATTRIBUTE_WARP_SIZE)
	g.info = device.Info{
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
	g.hasClusters = attribute(cu.CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) != 0
	g.hasCooperative = attribute(cu.CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH) != 0
	// From Hopper on, every GPU has dependent launch, and a target with the features of that GPU alone.
	if major >= 9 {
		g.info.Target += "a"
		g.hasDependent = true
	}
	return err
}

func (g *gpu) Info() device.Info { return g.info }

func (g *gpu) Close() error {
	return errors.Join(g.janitor.wait(), g.destroyEvents(), g.check("cuDevicePrimaryCtxRelease", g.api.CuDevicePrimaryCtxRelease(g.ordinal)))
}
