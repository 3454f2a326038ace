package gemm

import (
	"errors"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/tensor"
)

// Launch returns the grid and the arguments for views of any strides: A is M×K, B is N×K and D is M×N.
func Launch(on device.Info, d, a, b tensor.View) (device.Launch, error) {
	mapA, errA := input.Arg(a)
	mapB, errB := input.Arg(b)
	mapD, errD := output.Tensor().Arg(d)
	m, n, k := d.Extent(0), d.Extent(1), a.Extent(1)
	grid, _ := schedule.Grid(m, n, on.Multiprocessors, 1)
	args := []device.Arg{mapA, mapB, mapD, device.U32(uint32(m)), device.U32(uint32(n)), device.U32(uint32(k))}
	return device.Launch{Grid: grid, Args: args}, errors.Join(errA, errB, errD)
}
