package vulkan

import (
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"github.com/gpuisa/gpuisa/device/internal/vk"
	"github.com/gpuisa/gpuisa/internal/ffi"
)

// pin returns p, pinned. Go allows C a pointer within what it is given only while that is pinned.
func pin[T any](pins *runtime.Pinner, p *T) *T {
	pins.Pin(p)
	return p
}

func pinAll[T any](pins *runtime.Pinner, list []T) *T { return pin(pins, unsafe.SliceData(list)) }

func pinNames(pins *runtime.Pinner, names []string) **byte {
	list := make([]*byte, len(names))
	for i, name := range names {
		list[i] = pin(pins, ffi.CString(name))
	}
	return pinAll(pins, list)
}

// next pins a struct as another's PNext.
func next[T any](pins *runtime.Pinner, p *T) unsafe.Pointer { return unsafe.Pointer(pin(pins, p)) }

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
func create[Info any](d *backend, u *undo, construct func(uintptr, *Info, uintptr, *uintptr) vk.Result, destroy func(_, _, _ uintptr), info *Info) (uintptr, error) {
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
