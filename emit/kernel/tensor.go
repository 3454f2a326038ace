package kernel

import (
	"fmt"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/tensor"
)

// A Tensor is an argument with extents and strides. Each of those that the kernel uses is a parameter of its own,
// so one kernel serves every shape. Axes count from the outermost; -1 is the last.
type Tensor struct {
	elements Buffer
	// numbers has what reads each extent and stride that has been declared.
	numbers map[slot]func() Value
}

// Tensor adds an argument that is the [View] of a tensor of this type, with at most so many axes.
// One with fewer gains axes of extent 1 in front.
func (k *Kernel) Tensor(name string, t dtype.Type, rank int) Tensor {
	if rank < 1 || rank > tensor.MaxRank {
		k.failf("Tensor: %s has %d axes; it must have 1 to %d", name, rank, tensor.MaxRank)
		return Tensor{elements: Buffer{k: k}}
	}
	return Tensor{k.buffer(&argument{name: name, kind: tensorArgument, t: t, rank: rank}), map[slot]func() Value{}}
}

// Type returns the type of the elements.
func (t Tensor) Type() dtype.Type { return t.elements.t }

// Extent returns the number of elements along an axis, as a U32.
func (t Tensor) Extent(axis int) Value { return t.number(extent, "extent", axis) }

// Stride returns the distance in elements between neighbours along an axis, as a U32.
func (t Tensor) Stride(axis int) Value { return t.number(stride, "stride", axis) }

func (t Tensor) number(kind slotKind, what string, axis int) Value {
	k, a := t.elements.k, t.elements.argument
	if a == nil {
		return k.failf("the tensor is unset")
	}
	if axis < -a.rank || axis >= a.rank {
		return k.failf("%s has %d axes, and so no axis %d", a.name, a.rank, axis)
	}
	if axis >= 0 {
		axis -= a.rank
	}
	s := slot{kind, a.index, axis}
	if t.numbers[s] == nil {
		t.numbers[s] = k.hidden(s, fmt.Sprint(a.name, "$", what, a.rank+axis), dtype.U32)
	}
	return t.numbers[s]()
}

// Row returns the elements along the last axis, at an index of each other axis. A launch then checks that they are neighbours in memory,
// and that every row is aligned for the vectors that are loaded from it or stored to it.
func (t Tensor) Row(indexes ...Value) Buffer {
	b := t.at("Row", 1, indexes)
	if b.argument != nil {
		b.argument.contiguous = true
	}
	return b
}

// At returns the memory from the element at an index of each axis on. Unlike a [Tensor.Row], it asks nothing of the strides.
func (t Tensor) At(indexes ...Value) Buffer { return t.at("At", 0, indexes) }

// Load returns the element at an index of each axis. The tensor may have any strides.
func (t Tensor) Load(indexes ...Value) Value {
	return t.at("Load", 0, indexes).Load(t.elements.k.Int(0))
}

// Store converts one number to the tensor's type, and writes it at an index of each axis.
func (t Tensor) Store(v Value, indexes ...Value) {
	if v.n > 1 {
		t.elements.k.failf("Store: a tensor takes one number at a time, not %s; store vectors to a Row", v.describe())
	}
	t.at("Store", 0, indexes).Store(t.elements.k.Int(0), v)
}

func (t Tensor) at(what string, spare int, indexes []Value) Buffer {
	b := t.elements
	if a := b.argument; a != nil && len(indexes) != a.rank-spare {
		b.k.failf("%s: %s has %d axes, so it takes %d indexes, not %d", what, a.name, a.rank, a.rank-spare, len(indexes))
		return Buffer{k: b.k}
	}
	for axis, i := range indexes {
		i, ok := b.index(what, i)
		if !ok {
			return Buffer{k: b.k}
		}
		b = b.moved(b.wide(i).Mul(b.wide(t.Stride(axis))))
	}
	b.strided = spare > 0
	return b
}
