// Package reverse is a kernel with the tests that a user would write for it. They need no GPU.
package reverse

import (
	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// Kernel reverses each row of a matrix of float32 in place, with one block for a row.
func Kernel(columns int) (device.Kernel, error) {
	k := ptxbuild.New(ptx.SM80).Kernel("reverse")
	k.Block(columns)
	element := k.Index(k.Pointer("matrix"), k.GlobalID(ptxbuild.X), 4)
	row := k.Shared("row", 4*columns, 4)

	k.CopyAsync(k.Index(row, ptx.TidX, 4), element, 4, ptx.Operand{})
	k.CommitCopies()
	k.WaitCopies(0)
	k.SyncBlock()
	mirror := k.Sub(ptx.Imm(columns-1), ptx.TidX)
	k.Store(ptx.Global, element, k.Load(ptx.Shared, ptx.F32, k.Index(row, mirror, 4)))
	return k.Build()
}
