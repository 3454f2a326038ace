// Package vulkan runs SPIR-V compute shaders on a Vulkan 1.3 device, without cgo.
//
// A shader's own declarations say what arguments it takes; see [device.Launch]. Every optional feature
// of the device is enabled. A module that needs more is refused before the driver sees it.
//
// A binding is exactly its buffer: its length is the slice's, and past its end loads give zeros and stores are dropped.
// A stream gathers its work in command buffers, with a barrier between each two commands. A graph is one command buffer.
package vulkan

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/driver"
	"github.com/gpuisa/gpuisa/device/internal/vk"
)

// Options choose a device. The zero value is the best GPU that the system's loader finds.
type Options struct {
	// Index is the device's place among discrete GPUs, then integrated ones, then the rest.
	Index int
	// Library is the path of the Vulkan loader. When it is empty, the environment
	// variable GPUISA_VULKAN_LIBRARY is tried, and then the system's.
	Library string
	// PipelineCache is the path of a file that keeps compiled shaders from one run to the next. Open reads it and
	// Close writes it. One that is missing, damaged or another driver's is replaced. When the path is empty, they are kept until Close.
	PipelineCache string
}

// A Device is one Vulkan device. Its Info has no number of multiprocessors, which Vulkan does not tell.
type Device struct{ device.Device }

// mostEngines is how many of the device's own queues are taken.
const mostEngines = 8

// A backend implements driver.Backend and driver.Grapher.
type backend struct {
	api *vk.API
	offer

	instance, physical, handle uintptr
	family                     uint32
	engines                    []*engine
	heaps                      heaps
	timer                      timer
	cache                      cache
	undo                       undo

	mu sync.Mutex
	// null stands in for an empty buffer, and is made when first needed.
	null *allocation
}

func init() {
	device.Register(device.Driver{Name: "vulkan", Rank: 2, Open: func(index int) (device.Device, error) { return Open(Options{Index: index}) }})
}

// Open opens a device. With no loader or no device, the error wraps device.ErrUnavailable.
func Open(options Options) (*Device, error) {
	l, err := loadLibrary(options.Library)
	if err != nil {
		return nil, fmt.Errorf("vulkan: %w: %w", device.ErrUnavailable, err)
	}
	return open(l, options)
}

func open(l library, options Options) (*Device, error) {
	d := new(backend)
	if err := d.start(l, options); err != nil {
		return nil, errors.Join(fmt.Errorf("vulkan: %w: %w", device.ErrUnavailable, err), d.Close())
	}
	return &Device{driver.New(d)}, nil
}

func (d *backend) start(l library, options Options) error {
	if err := d.createInstance(l); err != nil {
		return err
	}
	if err := d.choose(options.Index); err != nil {
		return err
	}
	engines, err := d.chooseFamily()
	if err != nil {
		return err
	}
	if err := d.createDevice(engines); err != nil {
		return err
	}
	return d.createCache(options.PipelineCache)
}

// chooseFamily takes the family that has the most queues for compute, and returns how many to use.
func (d *backend) chooseFamily() (engines uint32, err error) {
	families, _ := enumerate(vk.VkQueueFamilyProperties{}, func(count *uint32, list []vk.VkQueueFamilyProperties) vk.Result {
		d.api.VkGetPhysicalDeviceQueueFamilyProperties(d.physical, count, list)
		return 0
	})
	most := uint32(1)
	// Only this extension promises that queues share a clock.
	if d.extensions[vk.CalibratedTimestamps] {
		most = mostEngines
	}
	for i, f := range families {
		if f.QueueFlags&vk.VK_QUEUE_COMPUTE_BIT != 0 && f.TimestampValidBits > 0 && min(f.QueueCount, most) > engines {
			d.family, d.timer.bits, engines = uint32(i), f.TimestampValidBits, min(f.QueueCount, most)
		}
	}
	if engines == 0 {
		return 0, fmt.Errorf("%s has no compute queue with timestamps", d.info.Name)
	}
	d.timer.period = float64(d.limits.TimestampPeriod)
	return engines, nil
}

func (d *backend) createDevice(engines uint32) error {
	var pins runtime.Pinner
	defer pins.Unpin()
	if err := check("creating the device", d.api.VkCreateDevice(d.physical, &vk.VkDeviceCreateInfo{
		SType:                vk.VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
		PNext:                next(&pins, d.chain),
		QueueCreateInfoCount: 1,
		PQueueCreateInfos: pin(&pins, &vk.VkDeviceQueueCreateInfo{
			SType: vk.VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, QueueFamilyIndex: d.family,
			QueueCount: engines, PQueuePriorities: pinAll(&pins, slices.Repeat([]float32{1}, int(engines))),
		}),
		EnabledExtensionCount:   uint32(len(d.extensions)),
		PpEnabledExtensionNames: pinNames(&pins, slices.Sorted(maps.Keys(d.extensions))),
	}, 0, &d.handle)); err != nil {
		return err
	}
	d.undo.add(func() {
		_ = d.timer.pools.run()
		if d.null != nil {
			_ = d.null.Free()
		}
		d.freeHeaps()
		d.api.VkDestroyDevice(d.handle, 0)
	})
	for i := range engines {
		e := new(engine)
		d.api.VkGetDeviceQueue(d.handle, d.family, i, &e.handle)
		d.engines = append(d.engines, e)
	}
	return nil
}

func (d *backend) Info() device.Info { return d.info }

func (d *backend) Close() error { return errors.Join(d.storeCache(), d.undo.run()) }
