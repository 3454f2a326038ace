// Package portable has the kernels that are written once, on package kernel, and run on every device.
// Each function adds the launches for one problem to a plan, or fails it. Package recipe queues them.
//
// Extents and strides are parameters, so a few kernels serve every shape. They are built when first needed, and kept for the process.
package portable

import (
	"slices"
	"sync"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/kernel"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/tensor"
)

// A variant is all that one kernel's code depends on, apart from the device.
type variant interface {
	comparable
	name() string
	write(k *kernel.Kernel)
}

type variantKey[V variant] struct {
	variant        V
	driver, target string
	threads        int
}

// builds has a function that builds once, for each variantKey.
var builds sync.Map

// launch adds one launch of a variant's kernel to a plan, unless its size is 0.
// The kernel may start before the one ahead of it has ended, since its first step is to wait for that.
func launch[V variant](plan *contract.Plan, v V, size int, args ...device.Arg) {
	if plan.Err != nil || size == 0 {
		return
	}
	on := plan.Device
	key := variantKey[V]{v, on.Driver, on.Target, on.BlockThreads}
	build, known := builds.Load(key)
	if !known {
		build, _ = builds.LoadOrStore(key, sync.OnceValues(func() (*kernel.Built, error) {
			k := kernel.New(on, v.name())
			k.AwaitPrevious()
			k.AdmitNext()
			v.write(k)
			return k.Build()
		}))
	}
	built, err := build.(func() (*kernel.Built, error))()
	if plan.Fail(err); err == nil {
		launch, err := built.Launch(size, args...)
		plan.Fail(err)
		plan.Launch(&built.Kernel, launch)
	}
}

// viewArgs returns the views that are set, as arguments.
func viewArgs(views ...tensor.View) (args []device.Arg) {
	for _, v := range views {
		if v.IsSet() {
			args = append(args, kernel.View(v))
		}
	}
	return args
}

// unravel returns the index along each axis of the item with a number. extent gives those of the axes after the first.
func unravel(number kernel.Value, axes int, extent func(axis int) kernel.Value) []kernel.Value {
	indexes := make([]kernel.Value, axes)
	for axis := axes - 1; axis > 0; axis-- {
		n := extent(axis)
		quotient := number.Div(n)
		indexes[axis], number = number.Sub(quotient.Mul(n)), quotient
	}
	indexes[0] = number
	return indexes
}

// eachPiece runs body in one thread for each so many neighbours in a row of a tensor, with the indexes of the row and the first column.
func eachPiece(k *kernel.Kernel, t kernel.Tensor, rank, width int, body func(row []kernel.Value, column kernel.Value)) {
	k.Each(func(item kernel.Value) {
		at := unravel(item, rank, func(axis int) kernel.Value {
			if axis == rank-1 {
				return t.Extent(axis).Div(k.Int(width))
			}
			return t.Extent(axis)
		})
		body(slices.Clip(at[:rank-1]), at[rank-1].Mul(k.Int(width)))
	})
}

// accessBits is the most that a thread moves at once.
const accessBits = 128

// alignedWidth returns how many elements of a row a thread can move at once in every view that is set, if the rows are long enough.
// The widest type sets it, since a thread that took two accesses in a row would use half of the sectors that each touches.
func alignedWidth(views ...tensor.View) int {
	width := accessBits / dtype.U8.Bits()
	for _, v := range views {
		if !v.IsSet() {
			continue
		}
		bits := v.Type().Bits()
		places := accessBits | 8*v.Buffer.Offset
		for axis := range v.Rank() - 1 {
			if v.Extent(axis) > 1 {
				places |= v.Stride(axis) * bits
			}
		}
		width = min(width, max(places&-places/bits, 1))
	}
	return width
}

// pieceWidth is alignedWidth, cut down until it divides a number of columns.
func pieceWidth(columns int, views ...tensor.View) int {
	width := alignedWidth(views...) | columns
	return width & -width
}

// joinAxes gives views as few axes as it can, from one axis up to another, along which they have one shape. It leaves at least one there.
// Those that are not set stay so.
func joinAxes(from, to int, views ...*tensor.View) {
	views = slices.DeleteFunc(views, func(v *tensor.View) bool { return !v.IsSet() })
	joined, inner := []int{}, -1
	for axis := to - 1; axis >= from; axis-- {
		n := views[0].Extent(axis)
		if n == 1 {
			continue
		}
		if inner >= 0 && !slices.ContainsFunc(views, func(v *tensor.View) bool { return v.Stride(axis) != v.Stride(inner)*v.Extent(inner) }) {
			joined[0] *= n
		} else {
			joined = slices.Insert(joined, 0, n)
		}
		inner = axis
	}
	if len(joined) == 0 {
		joined = []int{1}
	}
	for _, v := range views {
		shape := v.Shape()
		*v = v.Reshape(slices.Concat(shape[:from], joined, shape[to:])...)
	}
}
