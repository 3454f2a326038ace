package cuda_test

import (
	"testing"

	"github.com/gpuisa/gpuisa/device/cuda"
	"github.com/gpuisa/gpuisa/internal/contract/contracttest"
	"github.com/gpuisa/gpuisa/internal/ffi/ffitest"
)

func TestContract(t *testing.T) {
	library := ffitest.FakeCUDA(t)
	contracttest.Run(t, func() (*cuda.Device, error) { return cuda.Open(cuda.Options{Library: library}) })
}
