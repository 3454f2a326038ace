package main

import (
	"slices"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/internal/testtool/drivers"
)

func TestSaxpy(t *testing.T) {
	module, err := saxpy()
	if err != nil {
		t.Fatal(err)
	}
	testtool.MustValidate(t, module, "vulkan1.3")
	d := drivers.Lavapipe(t)
	x := devicetest.Upload(t, d, []float32{1, 2, 3})
	y := devicetest.Upload(t, d, []float32{10, 20, 30})
	devicetest.Run(t, d, device.Kernel{Code: module}, device.Dim3{X: 1}, x, y, device.F32(2))
	if got := devicetest.Download[float32](t, y); !slices.Equal(got, []float32{12, 24, 36}) {
		t.Errorf("y is %v", got)
	}
}
