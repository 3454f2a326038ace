package sim_test

import (
	"testing"

	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/internal/contract/contracttest"
)

func TestContract(t *testing.T) {
	contracttest.Run(t, sim.Open)
}
