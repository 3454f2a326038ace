package tensor

import (
	"fmt"
	"math"
	"slices"

	"github.com/gpuisa/gpuisa/dtype"
)

// A Host is a tensor in Go's memory.
type Host struct {
	Layout
	// Data starts at the first element, and ends with the last. It is little-endian, as on a device.
	Data []byte
}

// maxHostBytes bounds what a shape alone can make this package allocate.
const maxHostBytes = 1 << 36

// Over returns the host tensor of some bytes that has this layout.
func (l Layout) Over(data []byte) Host {
	if l.Err() != nil {
		return Host{Layout: l}
	}
	if size := l.Bytes(); len(data) < size {
		return Host{Layout: failed(fmt.Errorf("%v takes %d bytes, and there are %d", l, size, len(data)))}
	}
	return Host{l, data[:l.Bytes()]}
}

// Err says why the tensor is of no use, or returns nil.
func (h Host) Err() error { return h.Over(h.Data).Layout.Err() }

// Zeros returns a dense tensor of zeros.
func Zeros(t dtype.Type, shape ...int) Host {
	l := Dense(t, shape...)
	if l.Bytes() > maxHostBytes {
		return Host{Layout: failed(fmt.Errorf("%v takes %d bytes; a host tensor may have %d", l, l.Bytes(), maxHostBytes))}
	}
	return l.Over(make([]byte, l.Bytes()))
}

// New rounds values, with the last axis the fastest, to a dense tensor. A value that the type cannot hold
// is an error that names the element. A type with scale factors needs a [Matrix].
func New(t dtype.Type, values []float32, shape ...int) (Host, error) {
	l := Dense(t, shape...)
	switch {
	case l.Err() != nil:
		return Host{}, l.Err()
	case t.ScaleBlock() > 0:
		return Host{}, fmt.Errorf("%v has scale factors; use NewMatrix or Quantize", t)
	case len(values) != l.Count():
		return Host{}, fmt.Errorf("%v needs %d values, not %d", l, l.Count(), len(values))
	}
	data, columns := make([]byte, 0, l.Bytes()), max(l.Extent(-1), 1)
	for start := 0; start < len(values); start += columns {
		row := values[start:][:columns]
		if i := firstUnfit(t, row); i >= 0 {
			return Host{}, unfit(t, l.indexOf(start+i), row[i])
		}
		data = appendRounded(data, t, row)
	}
	return l.Over(data), nil
}

// indexOf returns the index along each axis of the element with that number.
func (l Layout) indexOf(number int) []int {
	index := l.Shape()
	for i, n := range slices.Backward(index) {
		index[i], number = number%n, number/n
	}
	return index
}

// At returns one element: exactly, but for integers above 2⁵³. An index outside the tensor gives NaN.
func (h Host) At(index ...int) float64 {
	if len(index) != h.rank || h.Err() != nil {
		return math.NaN()
	}
	offset := 0
	for i, at := range index {
		if at < 0 || at >= h.shape[i] {
			return math.NaN()
		}
		offset += at * h.strides[i]
	}
	return valueOf(h.typ, codeAt(h.Data, h.typ.Bits(), offset))
}

// Values returns all the elements, with the last axis the fastest. Integers above 2²⁴ and F64 are rounded.
func (h Host) Values() []float32 {
	if h = h.Dense(); h.Err() != nil {
		return nil
	}
	// An odd row of FP4 unpacks to one value more, for a moment.
	values, columns := make([]float32, 0, h.Count()+1), h.Extent(-1)
	h.rows(func(offset int) { values = appendValues(values, h.typ, h.Data[h.typ.Bytes(offset):], columns) })
	return values
}

// Dense returns the tensor itself if it is dense, and otherwise a dense copy.
func (h Host) Dense() Host {
	if h.Err() != nil {
		return h.Over(h.Data)
	}
	if h.IsDense() {
		return Dense(h.typ, h.Shape()...).Over(h.Data)
	}
	dense := Zeros(h.typ, h.Shape()...)
	if dense.Err() == nil {
		dense.copyFrom(h)
	}
	return dense
}

// Set copies the elements of a tensor of the same type and shape, which must not share its memory.
func (h Host) Set(from Host) error {
	if h.Err() != nil || from.Err() != nil || h.typ != from.typ || h.rank != from.rank || h.shape != from.shape {
		return fmt.Errorf("cannot set %v from %v", h.Over(h.Data).Layout, from.Over(from.Data).Layout)
	}
	h.copyFrom(from)
	return nil
}

func (h Host) copyFrom(from Host) {
	var starts []int
	from.rows(func(offset int) { starts = append(starts, offset) })
	bits, columns := h.typ.Bits(), h.Extent(-1)
	h.rows(func(to int) {
		at := starts[0]
		if starts = starts[1:]; bits >= 8 && h.IsContiguous(-1) && from.IsContiguous(-1) {
			copy(h.Data[to*bits/8:], from.Data[at*bits/8:][:columns*bits/8])
			return
		}
		for i, step, fromStep := 0, h.Stride(-1), from.Stride(-1); i < columns; i++ {
			setCode(h.Data, bits, to+i*step, codeAt(from.Data, bits, at+i*fromStep))
		}
	})
}

func (h Host) as(l Layout, skipped int) Host {
	if !h.IsSet() || h.Err() != nil {
		return h.Over(h.Data)
	}
	return l.Over(h.Data[skipped:])
}

// Slice is like [View.Slice].
func (h Host) Slice(axis, from, to int) Host { return h.as(h.slice(axis, from, to)) }

// Rows is like [View.Rows].
func (h Host) Rows(from, to int) Host { return h.Slice(-2, from, to) }

// Columns is like [View.Columns].
func (h Host) Columns(from, to int) Host { return h.Slice(-1, from, to) }

// Index is like [View.Index].
func (h Host) Index(axis, at int) Host { return h.as(h.index(axis, at)) }

// Transposed is like [View.Transposed].
func (h Host) Transposed() Host { return h.as(h.transposed()) }

// Permute is like [View.Permute].
func (h Host) Permute(axes ...int) Host { return h.as(h.permute(axes)) }

// Reshape is like [View.Reshape].
func (h Host) Reshape(shape ...int) Host { return h.as(h.reshape(shape)) }

// Repeated is like [View.Repeated].
func (h Host) Repeated(times int) Host { return h.as(h.repeated(times)) }
