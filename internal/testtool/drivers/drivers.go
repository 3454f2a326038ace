// Package drivers opens the pinned CPU drivers for tests. It is apart from
// testtool so that the packages under the drivers can use that in their own tests.
//
// One test binary can use lavapipe or pocl, but not both.
package drivers

import (
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/opencl"
	"github.com/gpuisa/gpuisa/device/vulkan"
	"github.com/gpuisa/gpuisa/internal/testtool"
)

// UseLavapipe makes lavapipe the Vulkan device of this process and its children.
// The test fails on any message of the validation layers.
func UseLavapipe(t testing.TB) {
	t.Helper()
	UseLavapipeAlone(t)
	useLayers(t)
}

// UseLavapipeAlone is UseLavapipe without the layers, for measuring.
func UseLavapipeAlone(t testing.TB) {
	t.Helper()
	claim(t, "lavapipe")
	setenv(t, "GPUISA_VULKAN_LIBRARY", testtool.File(t, "main", "lib/libvulkan.so.1"))
	setenv(t, "VK_DRIVER_FILES", testtool.File(t, "main", "share/vulkan/icd.d/lvp_icd.x86_64.json"))
	// The subgroup size, and with it the matrix shape, would otherwise follow the CPU.
	setenv(t, "LP_NATIVE_VECTOR_WIDTH", "256")
}

// UsePocl makes pocl the OpenCL device of this process and its children.
func UsePocl(t testing.TB) {
	t.Helper()
	claim(t, "pocl")
	setenv(t, "GPUISA_OPENCL_LIBRARY", testtool.File(t, "opencl", "lib/libOpenCL.so.1"))
	setenv(t, "OCL_ICD_VENDORS", testtool.File(t, "opencl", "etc/OpenCL/vendors")+string(filepath.Separator))
}

var claimed atomic.Pointer[string]

// claim keeps a process to one driver. The two bring different versions of LLVM, whose
// unique symbols the dynamic linker merges whatever the flags, and the second then crashes.
func claim(t testing.TB, driver string) {
	t.Helper()
	if claimed.CompareAndSwap(nil, &driver); *claimed.Load() != driver {
		t.Fatalf("%s cannot share a process with %s; put this test in another package", driver, *claimed.Load())
	}
}

// setenv is not t.Setenv: a driver reads its variables once for the whole process, and tests may be parallel.
func setenv(t testing.TB, name, value string) {
	t.Helper()
	if os.Getenv(name) == value {
		return
	}
	if err := os.Setenv(name, value); err != nil {
		t.Fatal(err)
	}
}

// Lavapipe opens Mesa's Vulkan driver for CPUs, until the test ends.
func Lavapipe(t testing.TB) device.Device {
	t.Helper()
	UseLavapipe(t)
	d, err := vulkan.Open(vulkan.Options{})
	return keep(t, d, err)
}

// Pocl opens the OpenCL driver for CPUs, until the test ends.
func Pocl(t testing.TB, options opencl.Options) device.Device {
	t.Helper()
	UsePocl(t)
	d, err := opencl.Open(options)
	return keep(t, d, err)
}

func keep(t testing.TB, d device.Device, err error) device.Device {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := d.Close(); err != nil && !errors.Is(err, device.ErrClosed) {
			t.Error(err)
		}
	})
	return d
}
