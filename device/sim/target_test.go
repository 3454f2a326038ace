package sim_test

import (
	"errors"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

func TestATargetRefusesWhatItsGPUWould(t *testing.T) {
	for _, c := range []struct {
		gpu, code   ptx.Target
		sharedBytes int
		want        error
	}{
		{ptx.SM80, ptx.SM80, 163 << 10, nil},
		{ptx.SM80, ptx.SM90, 0, device.ErrUnsupported},
		{ptx.SM86, ptx.SM80, 163 << 10, device.ErrUnsupported},
		{ptx.SM90a, ptx.SM90a, 0, nil},
		{ptx.SM90a, ptx.SM75, 0, nil},
		{ptx.SM100a, ptx.SM90a, 0, device.ErrUnsupported},
	} {
		gpu := sim.Config{Target: c.gpu}.Open()
		if got := gpu.Info().Target; got != c.gpu.String() {
			t.Errorf("%v advertises %q", c.gpu, got)
		}
		code := ".version 8.0\n.target " + c.code.String() + "\n.address_size 64\n.visible .entry k() { ret; }"
		if _, err := gpu.Load(device.Kernel{Code: []byte(code), SharedBytes: c.sharedBytes}); !errors.Is(err, c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
