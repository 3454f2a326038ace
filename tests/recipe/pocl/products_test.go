package pocl_test

import (
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/opencl"
	"github.com/gpuisa/gpuisa/internal/testtool/drivers"
	"github.com/gpuisa/gpuisa/tests/recipe/trial"
)

// Without the software DPAS, pocl is a device with no matrix engine.
func TestRandomProducts(t *testing.T) {
	d := drivers.Pocl(t, opencl.Options{})
	trial.Run(t, 5, 0, func(*testing.T, int) device.Device { return d })
}
