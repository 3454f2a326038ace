package drivers

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/opencl"
	"github.com/gpuisa/gpuisa/device/sim"
)

// poclChild is set in the process that Everywhere starts.
const poclChild = "GPUISA_TEST_POCL_CHILD"

// Everywhere runs a test on the simulator, on lavapipe and on pocl. The last cannot share a process with lavapipe,
// so the test binary runs that part again by itself.
func Everywhere(t *testing.T, test func(t *testing.T, d device.Device)) {
	t.Run("sim", func(t *testing.T) {
		d := sim.Config{}.Open()
		test(t, d)
		if err := d.Close(); err != nil {
			t.Error(err)
		}
	})
	t.Run("vulkan", func(t *testing.T) { test(t, Lavapipe(t)) })
	t.Run("opencl", func(t *testing.T) {
		if os.Getenv(poclChild) != "" {
			test(t, Pocl(t, opencl.Options{}))
			return
		}
		if testing.Short() {
			t.Skip("pocl compiles slowly")
		}
		pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run", pattern)
		child.Env = append(os.Environ(), poclChild+"=1")
		switch out, err := child.CombinedOutput(); {
		case err == nil && strings.Contains(string(out), "--- SKIP: "+t.Name()+" "):
			t.Skipf("%s", out)
		case err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()+" "):
			t.Errorf("in a process of its own: %v\n%s", err, out)
		}
	})
}
