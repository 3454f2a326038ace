package opencl_test

import (
	"testing"

	"github.com/gpuisa/gpuisa/device/opencl"
	"github.com/gpuisa/gpuisa/internal/contract/contracttest"
	"github.com/gpuisa/gpuisa/internal/testtool/drivers"
)

func TestContract(t *testing.T) {
	drivers.UsePocl(t)
	contracttest.Run(t, func() (*opencl.Device, error) { return opencl.Open(opencl.Options{}) })
}
