package reverse

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/sim"
)

func TestReverse(t *testing.T) {
	kernel, err := Kernel(3)
	if err != nil {
		t.Fatal(err)
	}
	gpu := sim.Config{}.Open()
	matrix := devicetest.Upload(t, gpu, []float32{1, 2, 3, 4, 5, 6})
	devicetest.Run(t, gpu, kernel, device.Dim3{X: 2}, matrix)
	if got, want := devicetest.Download[float32](t, matrix), []float32{3, 2, 1, 6, 5, 4}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// Without its wait the kernel still assembles, and a GPU may well give the right numbers.
func TestTheWaitIsNeeded(t *testing.T) {
	kernel, err := Kernel(64)
	if err != nil {
		t.Fatal(err)
	}
	kernel.Code = bytes.Replace(kernel.Code, []byte("cp.async.wait_group 0;"), nil, 1)
	gpu := sim.Config{}.Open()
	err = device.Run(t.Context(), gpu, kernel, device.Dim3{X: 1}, devicetest.Upload(t, gpu, make([]float32, 64)))
	if !errors.Is(err, sim.MissingWait) {
		t.Fatalf("got %v, want a missing wait", err)
	}
	t.Log(err)
}
