package main

import (
	"context"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/internal/contract"
)

// contractChecks each open the GPU anew, since they also close it.
func (b *bench) contractChecks() (checks []check, _ error) {
	open := func() (device.Device, error) { return device.Open(b.Device) }
	for _, c := range contract.Cases() {
		checks = append(checks, check{Name: c.Name, run: func(ctx context.Context) (result, error) { return result{}, c.Run(ctx, open) }})
	}
	return checks, nil
}
