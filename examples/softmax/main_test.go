package main

import (
	"math"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/internal/testtool"
)

func TestSoftmax(t *testing.T) {
	kernel, err := softmax()
	if err != nil {
		t.Fatal(err)
	}
	const rows = 3
	gpu := sim.Config{}.Open()
	for _, columns := range []int{1, 31, 100} {
		var in, want []float32
		for i := range rows * columns {
			in = append(in, float32(200+5*math.Sin(float64(i)))) // so large that a float32 cannot hold its exponential
		}
		for row := range slices.Chunk(in, columns) {
			sum := 0.0
			for _, x := range row {
				sum += math.Exp(float64(x))
			}
			for _, x := range row {
				want = append(want, float32(math.Exp(float64(x))/sum))
			}
		}
		out := devicetest.Output[float32](t, gpu, len(in))
		devicetest.Run(t, gpu, kernel, device.Dim3{X: rows}, devicetest.Upload(t, gpu, in), out, device.U32(uint32(columns)))
		if diff := cmp.Diff(want, devicetest.Download[float32](t, out), cmpopts.EquateApprox(1e-5, 0)); diff != "" {
			t.Errorf("%d columns:\n%s", columns, diff)
		}
	}
	testtool.MustAssemble(t, kernel.Code, "sm_80")
}
