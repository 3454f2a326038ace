package main

import (
	"slices"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/internal/testtool"
)

func TestVecadd(t *testing.T) {
	kernel, err := vecadd()
	if err != nil {
		t.Fatal(err)
	}
	gpu := sim.Config{}.Open()
	a := devicetest.Upload(t, gpu, []float32{1, 2, 3})
	b := devicetest.Upload(t, gpu, []float32{10, 20, 30})
	c := devicetest.Output[float32](t, gpu, 3)
	devicetest.Run(t, gpu, kernel, device.Dim3{X: 1}, a, b, c, device.U32(3))
	if got := devicetest.Download[float32](t, c); !slices.Equal(got, []float32{11, 22, 33}) {
		t.Errorf("c is %v", got)
	}
	testtool.MustAssemble(t, kernel.Code, "sm_80")
}
