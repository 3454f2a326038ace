package devicetest_test

import (
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/sim"
)

func Example() {
	var t *testing.T         // Your test's.
	var kernel device.Kernel // Yours, which doubles each of its inputs.

	gpu := sim.Config{}.Open()
	out, in := devicetest.Output[float32](t, gpu, 1), devicetest.Upload(t, gpu, []float32{21})
	devicetest.Run(t, gpu, kernel, device.Dim3{X: 1}, out, in)
	if got := devicetest.Download[float32](t, out); got[0] != 42 {
		t.Errorf("got %v, want 42", got[0])
	}
}
