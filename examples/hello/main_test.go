package main

import (
	"slices"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/internal/testtool"
)

func TestEmptyShader(t *testing.T) {
	module, err := emptyShader()
	if err != nil {
		t.Fatal(err)
	}
	testtool.MustValidate(t, module, "vulkan1.1")
}

func TestVectorAdd(t *testing.T) {
	code, err := vectorAdd()
	if err != nil {
		t.Fatal(err)
	}
	kernel := device.Kernel{Code: code, Block: device.Dim3{X: 3}}
	gpu := sim.Config{}.Open()
	a := devicetest.Upload(t, gpu, []float32{1, 2, 3})
	devicetest.Run(t, gpu, kernel, device.Dim3{X: 1}, a, devicetest.Upload(t, gpu, []float32{10, 20, 30}))
	if got := devicetest.Download[float32](t, a); !slices.Equal(got, []float32{11, 22, 33}) {
		t.Errorf("a is %v", got)
	}
	testtool.MustAssemble(t, kernel.Code, "sm_80")
}
