package lavapipe_test

import (
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/internal/testtool/drivers"
	"github.com/gpuisa/gpuisa/tests/recipe/trial"
)

func TestRandomProducts(t *testing.T) {
	d := drivers.Lavapipe(t)
	trial.Run(t, 22, 0, func(*testing.T, int) device.Device { return d })
}
