package vulkan_test

import (
	"testing"

	"github.com/gpuisa/gpuisa/device/vulkan"
	"github.com/gpuisa/gpuisa/internal/contract/contracttest"
	"github.com/gpuisa/gpuisa/internal/testtool/drivers"
)

func TestContract(t *testing.T) {
	drivers.UseLavapipe(t)
	contracttest.Run(t, func() (*vulkan.Device, error) { return vulkan.Open(vulkan.Options{}) })
}
