// Package vulkan runs SPIR-V compute shaders on a Vulkan 1.3 device, without cgo.
//
// A shader's own declarations say what arguments it takes; see [device.Launch]. Every optional feature
// of the device is enabled. A module that needs more is refused before the driver sees it.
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
	"github.com/gpuisa/gpuisa/device/internal/thread"
	"github.com/gpuisa/gpuisa/device/internal/vk"
)

func init() {
	device.Register(device.Driver{Name: "vulkan", Rank: 2, Open: func(index int) (device.Device, error) { return Open(Options{Index: index}) }})
}

// Options choose a device. The zero value is the best GPU that the system's loader finds.
type Options struct {
	// Index is the device's place among discrete GPUs, then integrated ones, then the rest.
	Index int
	// Library is the path of the Vulkan loader. When it is empty, the environment
	// variable GPUISA_VULKAN_LIBRARY is tried, and then the system's.
	Library string
}

// A Device is one Vulkan device, with one compute queue.
type Device struct{ device.Device }

// A gpu implements driver.Backend.
type gpu struct {
	api *vk.API
	thread.Thread
	offer

	instance, physical, handle uintptr
	queue, commands            uintptr
	// mu guards the heaps, and placing null, which stands in for device.Null and is made when first needed.
	mu, placing sync.Mutex
	heaps       heaps
	null        *allocation
	undo        undo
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
	d := new(gpu)
	d.Commands = commands{d}
	err := d.createInstance(l)
	if err == nil {
		err = d.choose(options.Index)
	}
	if err == nil {
		err = d.createDevice()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("vulkan: %w: %w", device.ErrUnavailable, err), d.Close())
	}
	return &Device{driver.New(d)}, nil
}

func (d *gpu) createDevice() error {
	families, _ := enumerate(vk.VkQueueFamilyProperties{}, func(count *uint32, list []vk.VkQueueFamilyProperties) vk.Result {
		d.api.VkGetPhysicalDeviceQueueFamilyProperties(d.physical, count, list)
		return 0
	})
	family := slices.IndexFunc(families, func(f vk.VkQueueFamilyProperties) bool {
		return f.QueueFlags&vk.VK_QUEUE_COMPUTE_BIT != 0 && f.TimestampValidBits > 0
	})
	if family < 0 {
		return fmt.Errorf("%s has no compute queue with timestamps", d.info.Name)
	}

	var pins runtime.Pinner
	defer pins.Unpin()
	if err := check("creating the device", d.api.VkCreateDevice(d.physical, &vk.VkDeviceCreateInfo{
		SType:                vk.VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
		PNext:                next(&pins, d.chain),
		QueueCreateInfoCount: 1,
		PQueueCreateInfos: pin(&pins, &vk.VkDeviceQueueCreateInfo{
			SType: vk.VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, QueueFamilyIndex: uint32(family), QueueCount: 1, PQueuePriorities: pin(&pins, new(float32(1))),
		}),
		EnabledExtensionCount:   uint32(len(d.extensions)),
		PpEnabledExtensionNames: pinNames(&pins, slices.Sorted(maps.Keys(d.extensions))),
	}, 0, &d.handle)); err != nil {
		return err
	}
	d.undo.add(func() { d.api.VkDestroyDevice(d.handle, 0) })
	d.undo.add(d.freeHeaps)
	d.api.VkGetDeviceQueue(d.handle, uint32(family), 0, &d.queue)

	pool, err := create(d, &d.undo, d.api.VkCreateCommandPool, d.api.VkDestroyCommandPool, &vk.VkCommandPoolCreateInfo{
		SType: vk.VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, Flags: vk.VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, QueueFamilyIndex: uint32(family),
	})
	if err != nil {
		return err
	}
	return check("allocating a command buffer", d.api.VkAllocateCommandBuffers(d.handle, &vk.VkCommandBufferAllocateInfo{
		SType: vk.VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, CommandPool: pool, CommandBufferCount: 1,
	}, &d.commands))
}

// Info lacks what Vulkan does not tell: the number of multiprocessors.
func (d *gpu) Info() device.Info { return d.info }

func (d *gpu) Close() error { return d.undo.run() }

// submit records commands, runs them and waits.
func (d *gpu) submit(record func()) error {
	begin := &vk.VkCommandBufferBeginInfo{SType: vk.VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO}
	if err := check("recording commands", d.api.VkBeginCommandBuffer(d.commands, begin)); err != nil {
		return err
	}
	record()
	d.barrier()
	if err := check("recording commands", d.api.VkEndCommandBuffer(d.commands)); err != nil {
		return err
	}
	var pins runtime.Pinner
	defer pins.Unpin()
	submission := &vk.VkSubmitInfo{SType: vk.VK_STRUCTURE_TYPE_SUBMIT_INFO, CommandBufferCount: 1, PCommandBuffers: pin(&pins, new(d.commands))}
	if err := check("submitting commands", d.api.VkQueueSubmit(d.queue, 1, submission, 0)); err != nil {
		return err
	}
	return check("running commands", d.api.VkQueueWaitIdle(d.queue))
}

// barrier shows all that was written to every later command, and to the host.
func (d *gpu) barrier() {
	d.api.VkCmdPipelineBarrier(d.commands, vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT|vk.VK_PIPELINE_STAGE_HOST_BIT, 0,
		1, &vk.VkMemoryBarrier{
			SType:         vk.VK_STRUCTURE_TYPE_MEMORY_BARRIER,
			SrcAccessMask: vk.VK_ACCESS_MEMORY_WRITE_BIT,
			DstAccessMask: vk.VK_ACCESS_MEMORY_READ_BIT | vk.VK_ACCESS_MEMORY_WRITE_BIT,
		}, 0, 0, 0, 0)
}
