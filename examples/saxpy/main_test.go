package main

import (
	"slices"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/internal/testtool/drivers"
)

func TestOnEveryDevice(t *testing.T) {
	drivers.Everywhere(t, func(t *testing.T, d device.Device) {
		if y, err := run(t.Context(), d); err != nil || !slices.Equal(y, []float32{12, 24, 36, 48}) {
			t.Errorf("got %v, %v", y, err)
		}
	})
}
