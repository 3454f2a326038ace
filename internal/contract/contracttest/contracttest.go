// Package contracttest runs the devices' contract as a test.
package contracttest

import (
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/internal/contract"
)

// Run has a subtest for each case.
func Run[D device.Device](t *testing.T, open func() (D, error)) {
	for _, c := range contract.Cases() {
		t.Run(c.Name, func(t *testing.T) {
			if err := c.Run(t.Context(), func() (device.Device, error) { return open() }); err != nil {
				t.Error(err)
			}
		})
	}
}
