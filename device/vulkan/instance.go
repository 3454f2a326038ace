package vulkan

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"

	"github.com/gpuisa/gpuisa/device/internal/vk"
	"github.com/gpuisa/gpuisa/internal/ffi"
)

// A library is a Vulkan loader, or a driver that serves as its own.
type library struct {
	*vk.LoaderAPI
	bind func(instance uintptr) (*vk.API, error)
}

// darwinLibraries is where a Mac may have Vulkan: the loader, or else MoltenVK by itself.
// The system searches neither the SDK's folder nor Homebrew's.
var darwinLibraries = []string{
	"libvulkan.1.dylib", "/usr/local/lib/libvulkan.1.dylib", "/opt/homebrew/lib/libvulkan.1.dylib",
	"libMoltenVK.dylib", "/usr/local/lib/libMoltenVK.dylib", "/opt/homebrew/lib/libMoltenVK.dylib",
}

func loadLibrary(path string) (library, error) {
	file, err := firstThatOpens(darwinLibraries, func(darwin string) (ffi.Library, error) {
		return ffi.Open(path, ffi.Names{Variable: "GPUISA_VULKAN_LIBRARY", Linux: "libvulkan.so.1", Darwin: darwin, Windows: "vulkan-1.dll"})
	})
	if err != nil {
		return library{}, err
	}
	loader, err := ffi.Bind[vk.LoaderAPI](file)
	return library{loader, func(instance uintptr) (*vk.API, error) {
		return vk.Bind(func(name string) uintptr { return loader.VkGetInstanceProcAddr(instance, name) })
	}}, err
}

// firstThatOpens fails with the error of the first name, which is the usual one.
func firstThatOpens(names []string, open func(name string) (ffi.Library, error)) (_ ffi.Library, first error) {
	for _, name := range names {
		file, err := open(name)
		if err == nil {
			return file, nil
		}
		first = cmp.Or(first, err)
	}
	return ffi.Library{}, first
}

func (d *backend) createInstance(l library) error {
	offered, err := extensionNames(func(count *uint32, list []vk.VkExtensionProperties) vk.Result {
		return l.VkEnumerateInstanceExtensionProperties(0, count, list)
	})
	if err != nil {
		return err
	}
	var pins runtime.Pinner
	defer pins.Unpin()
	info := &vk.VkInstanceCreateInfo{
		SType:            vk.VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
		PApplicationInfo: pin(&pins, &vk.VkApplicationInfo{SType: vk.VK_STRUCTURE_TYPE_APPLICATION_INFO, ApiVersion: vk.VK_API_VERSION_1_3}),
	}
	if slices.Contains(offered, vk.PortabilityEnumeration) {
		info.Flags = vk.VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR
		info.EnabledExtensionCount, info.PpEnabledExtensionNames = 1, pinNames(&pins, []string{vk.PortabilityEnumeration})
	}
	if err := check("creating an instance", l.VkCreateInstance(info, 0, &d.instance)); err != nil {
		return err
	}
	if d.api, err = l.bind(d.instance); err != nil {
		return err
	}
	d.undo.add(func() { d.api.VkDestroyInstance(d.instance, 0) })
	return nil
}

func extensionNames(list func(count *uint32, entries []vk.VkExtensionProperties) vk.Result) (names []string, err error) {
	all, err := enumerate(vk.VkExtensionProperties{}, list)
	for _, extension := range all {
		names = append(names, ffi.GoString(extension.ExtensionName[:]))
	}
	return names, err
}

func (d *backend) choose(index int) error {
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
	d.api.VkGetPhysicalDeviceMemoryProperties(d.physical, &d.heaps.kinds)
	return d.query(d.api, d.physical)
}
