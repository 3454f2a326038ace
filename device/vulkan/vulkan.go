// Package vulkan runs SPIR-V compute shaders on a Vulkan 1.3 device, without cgo.
//
// A shader's own declarations say what arguments it takes; see [device.Launch]. Every optional feature
// of the device is enabled. A module that needs more is refused before the driver sees it.
package vulkan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/internal/thread"
	"github.com/gpuisa/gpuisa/device/internal/vk"
	"github.com/gpuisa/gpuisa/internal/ffi"
)

// Options choose a device. The zero value is the best GPU that the system's loader finds.
type Options struct {
	// Index is the device's place among discrete GPUs, then integrated ones, then the rest.
	Index int
	// Library is the path of the Vulkan loader. When it is empty, the environment
	// variable GPUISA_VULKAN_LIBRARY is tried, and then the system's.
	Library string
}

// A Device is one Vulkan device, with one compute queue.
type Device struct {
	api    *vk.API
	thread *thread.Thread
	offer

	instance, physical, handle uintptr
	queue, commands, queries   uintptr
	timestampMask              uint64
	memory                     vk.VkPhysicalDeviceMemoryProperties
	// staging carries copies, and null stands in for device.Null. Both are made when first needed.
	staging, null *allocation
	undo          undo
}

var _ device.Device = (*Device)(nil)

// Open opens a device. With no loader or no device, the error wraps device.ErrUnavailable.
func Open(options Options) (*Device, error) {
	d := &Device{thread: thread.Start()}
	err := d.thread.Do(func() error {
		if err := d.createInstance(options.Library); err != nil {
			return err
		}
		if err := d.choose(options.Index); err != nil {
			return err
		}
		return d.createDevice()
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("vulkan: %w: %w", device.ErrUnavailable, err), d.Close())
	}
	return d, nil
}

func (d *Device) createInstance(path string) error {
	library, err := ffi.Open(path, ffi.Names{
		Variable: "GPUISA_VULKAN_LIBRARY", Linux: "libvulkan.so.1", Darwin: "libvulkan.1.dylib", Windows: "vulkan-1.dll",
	})
	if err != nil {
		return err
	}
	loader, err := ffi.Bind[vk.LoaderAPI](library)
	if err != nil {
		return err
	}
	if err := check("creating an instance", loader.VkCreateInstance(&vk.VkInstanceCreateInfo{
		SType:            vk.VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
		PApplicationInfo: &vk.VkApplicationInfo{SType: vk.VK_STRUCTURE_TYPE_APPLICATION_INFO, ApiVersion: vk.VK_API_VERSION_1_3},
	}, 0, &d.instance)); err != nil {
		return err
	}
	if d.api, err = ffi.BindFrom[vk.API](func(name string) uintptr { return loader.VkGetInstanceProcAddr(d.instance, name) }); err != nil {
		return err
	}
	d.undo.add(func() { d.api.VkDestroyInstance(d.instance, 0) })
	return nil
}

func (d *Device) choose(index int) error {
	all, err := enumerate(uintptr(0), func(count *uint32, list []uintptr) vk.Result {
		return d.api.VkEnumeratePhysicalDevices(d.instance, count, list)
	})
	if err != nil {
		return err
	}
	properties := func(physical uintptr) *vk.VkPhysicalDeviceProperties {
		p := new(vk.VkPhysicalDeviceProperties)
		d.api.VkGetPhysicalDeviceProperties(physical, p)
		return p
	}
	rank := func(physical uintptr) int {
		return slices.Index([]uint32{vk.VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU, vk.VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU}, properties(physical).DeviceType)
	}
	usable := slices.DeleteFunc(all, func(physical uintptr) bool { return properties(physical).ApiVersion < vk.VK_API_VERSION_1_3 })
	slices.SortStableFunc(usable, func(a, b uintptr) int { return cmp.Compare(rank(b), rank(a)) })
	if index < 0 || index >= len(usable) {
		return fmt.Errorf("there is no device %d; the loader has %d with Vulkan 1.3, counted from 0", index, len(usable))
	}
	d.physical = usable[index]
	d.api.VkGetPhysicalDeviceMemoryProperties(d.physical, &d.memory)
	return d.query(d.api, d.physical)
}

func (d *Device) createDevice() error {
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
	d.timestampMask = 1<<families[family].TimestampValidBits - 1

	var extensions []*byte
	for name := range d.extensions {
		extensions = append(extensions, ffi.CString(name))
	}
	if err := check("creating the device", d.api.VkCreateDevice(d.physical, &vk.VkDeviceCreateInfo{
		SType:                vk.VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
		PNext:                unsafe.Pointer(d.chain),
		QueueCreateInfoCount: 1,
		PQueueCreateInfos: &vk.VkDeviceQueueCreateInfo{
			SType: vk.VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, QueueFamilyIndex: uint32(family), QueueCount: 1, PQueuePriorities: new(float32(1)),
		},
		EnabledExtensionCount:   uint32(len(extensions)),
		PpEnabledExtensionNames: unsafe.SliceData(extensions),
	}, 0, &d.handle)); err != nil {
		return err
	}
	d.undo.add(func() { d.api.VkDestroyDevice(d.handle, 0) })
	d.api.VkGetDeviceQueue(d.handle, uint32(family), 0, &d.queue)

	pool, err := create(d, &d.undo, d.api.VkCreateCommandPool, d.api.VkDestroyCommandPool, &vk.VkCommandPoolCreateInfo{
		SType: vk.VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, Flags: vk.VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, QueueFamilyIndex: uint32(family),
	})
	if err != nil {
		return err
	}
	if d.queries, err = create(d, &d.undo, d.api.VkCreateQueryPool, d.api.VkDestroyQueryPool, &vk.VkQueryPoolCreateInfo{
		SType: vk.VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, QueryType: vk.VK_QUERY_TYPE_TIMESTAMP, QueryCount: 2,
	}); err != nil {
		return err
	}
	return check("allocating a command buffer", d.api.VkAllocateCommandBuffers(d.handle, &vk.VkCommandBufferAllocateInfo{
		SType: vk.VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, CommandPool: pool, CommandBufferCount: 1,
	}, &d.commands))
}

// Info implements device.Device. Vulkan does not tell the number of multiprocessors.
func (d *Device) Info() device.Info { return d.info }

// Close implements device.Device.
func (d *Device) Close() error { return d.thread.Close(d.undo.run) }

// submit records commands, runs them and waits.
func (d *Device) submit(record func()) error {
	begin := &vk.VkCommandBufferBeginInfo{SType: vk.VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO}
	if err := check("recording commands", d.api.VkBeginCommandBuffer(d.commands, begin)); err != nil {
		return err
	}
	record()
	d.barrier()
	if err := check("recording commands", d.api.VkEndCommandBuffer(d.commands)); err != nil {
		return err
	}
	submission := &vk.VkSubmitInfo{SType: vk.VK_STRUCTURE_TYPE_SUBMIT_INFO, CommandBufferCount: 1, PCommandBuffers: &d.commands}
	if err := check("submitting commands", d.api.VkQueueSubmit(d.queue, 1, submission, 0)); err != nil {
		return err
	}
	return check("running commands", d.api.VkQueueWaitIdle(d.queue))
}

// barrier shows all that was written to every later command, and to the host.
func (d *Device) barrier() {
	d.api.VkCmdPipelineBarrier(d.commands, vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT|vk.VK_PIPELINE_STAGE_HOST_BIT, 0,
		1, &vk.VkMemoryBarrier{
			SType:         vk.VK_STRUCTURE_TYPE_MEMORY_BARRIER,
			SrcAccessMask: vk.VK_ACCESS_MEMORY_WRITE_BIT,
			DstAccessMask: vk.VK_ACCESS_MEMORY_READ_BIT | vk.VK_ACCESS_MEMORY_WRITE_BIT,
		}, 0, 0, 0, 0)
}

// undo destroys what was created, last first.
type undo []func()

func (u *undo) add(destroy func()) { *u = append(*u, destroy) }

func (u *undo) run() error {
	for _, destroy := range slices.Backward(*u) {
		destroy()
	}
	*u = nil
	return nil
}

// create makes an object of the device, and adds its destruction to u.
func create[Info any](d *Device, u *undo, construct func(uintptr, *Info, uintptr, *uintptr) vk.Result, destroy func(_, _, _ uintptr), info *Info) (uintptr, error) {
	var handle uintptr
	if result := construct(d.handle, info, 0, &handle); result < 0 {
		return 0, check(fmt.Sprintf("the driver refused a %T", *info), result)
	}
	u.add(func() { destroy(d.handle, handle, 0) })
	return handle, nil
}

// enumerate asks for a list's length, and then for the list, whose entries start as blank.
func enumerate[T any](blank T, list func(count *uint32, entries []T) vk.Result) ([]T, error) {
	var count uint32
	if err := check("listing what the driver has", list(&count, nil)); err != nil || count == 0 {
		return nil, err
	}
	entries := slices.Repeat([]T{blank}, int(count))
	err := check("listing what the driver has", list(&count, entries))
	return entries[:count], err
}

func check(what string, result vk.Result) error {
	switch {
	case result >= 0:
		return nil
	case result == vk.VK_ERROR_OUT_OF_HOST_MEMORY || result == vk.VK_ERROR_OUT_OF_DEVICE_MEMORY:
		return fmt.Errorf("%s: out of memory", what)
	case result == vk.VK_ERROR_DEVICE_LOST:
		return fmt.Errorf("%s: the device was lost, as after a fault or a kernel that ran too long", what)
	case result == vk.VK_ERROR_INCOMPATIBLE_DRIVER:
		return fmt.Errorf("%s: the loader found no driver; install one, or set VK_DRIVER_FILES to its manifest", what)
	}
	return fmt.Errorf("%s: VkResult %d", what, result)
}
