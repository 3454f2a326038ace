package main

import (
	"os"
	"slices"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/internal/testtool"
)

func written(t *testing.T, name string) []byte {
	t.Chdir(t.TempDir())
	main()
	code, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return code
}

func TestShader(t *testing.T) { testtool.MustValidate(t, written(t, "empty.spv"), "vulkan1.1") }

func TestVectorAdd(t *testing.T) {
	kernel := device.Kernel{Code: written(t, "add.ptx"), Block: device.Dim3{X: 3}}
	gpu := sim.Config{}.Open()
	a := devicetest.Upload(t, gpu, []float32{1, 2, 3})
	devicetest.Run(t, gpu, kernel, device.Dim3{X: 1}, a, devicetest.Upload(t, gpu, []float32{10, 20, 30}))
	if got := devicetest.Download[float32](t, a); !slices.Equal(got, []float32{11, 22, 33}) {
		t.Errorf("a is %v", got)
	}
	testtool.MustAssemble(t, kernel.Code, "sm_80")
}
