package main

import (
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/internal/testtool"
)

func TestReduce(t *testing.T) {
	kernel, err := reduce()
	if err != nil {
		t.Fatal(err)
	}
	gpu := sim.Config{}.Open()
	for _, n := range []int{1, 255, 2000} {
		values := make([]float32, n)
		for i := range values {
			values[i] = float32(i + 1)
		}
		total := devicetest.Upload(t, gpu, []float32{0})
		devicetest.Run(t, gpu, kernel, device.Dim3{X: 3}, devicetest.Upload(t, gpu, values), total, device.U32(uint32(n)))
		if got, want := devicetest.Download[float32](t, total)[0], float32(n*(n+1)/2); got != want {
			t.Errorf("the sum up to %d is %v, want %v", n, got, want)
		}
	}
	testtool.MustAssemble(t, kernel.Code, "sm_80")
}
