package tensor

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
)

// A View is a tensor in a device's memory. The zero View is an operand that is left out.
type View struct {
	Layout
	// Buffer starts at the first element, and ends with the last.
	Buffer device.Buffer
}

// On returns the view of a buffer that has this layout.
func (l Layout) On(b device.Buffer) View {
	if l.Err() != nil {
		return View{Layout: l}
	}
	if size := l.Bytes(); b.Size < size {
		return View{Layout: failed(fmt.Errorf("%v takes %d bytes, and the buffer has %d", l, size, b.Size))}
	}
	return View{l, b.Slice(0, l.Bytes())}
}

// Err says why the view is of no use, or returns nil.
func (v View) Err() error { return v.On(v.Buffer).Layout.Err() }

// Alloc returns a dense tensor on a device, whose contents are undefined.
func Alloc(d device.Device, t dtype.Type, shape ...int) (View, error) {
	l := Dense(t, shape...)
	if l.Err() != nil {
		return View{}, l.Err()
	}
	b, err := d.Alloc(l.Bytes())
	if err != nil {
		return View{}, err
	}
	return l.On(b), nil
}

// Upload returns a dense copy of a host tensor on a device.
func Upload(d device.Device, h Host) (View, error) {
	if h = h.Dense(); h.Err() != nil {
		return View{}, h.Err()
	}
	b, err := device.Upload(d, h.Data)
	if err != nil {
		return View{}, err
	}
	return h.On(b), nil
}

// Download returns a dense copy on the host. Work that writes the view must have ended.
func (v View) Download() (Host, error) {
	if err := v.Err(); err != nil || v.Count() == 0 {
		return Host{Layout: v.Layout}, err
	}
	data, err := device.Download[byte](v.Buffer)
	if err != nil {
		return Host{}, fmt.Errorf("downloading %v: %w", v.Layout, err)
	}
	return Host{v.Layout, data}.Dense(), nil
}

// Free releases the whole allocation that the view is a part of.
func (v View) Free() error { return v.Buffer.Free() }

func (v View) as(l Layout, skipped int) View {
	if !v.IsSet() || v.Err() != nil {
		return v.On(v.Buffer)
	}
	return l.On(v.Buffer.Slice(skipped, v.Buffer.Size-skipped))
}

// Slice returns the elements from one index up to another along an axis.
func (v View) Slice(axis, from, to int) View { return v.as(v.slice(axis, from, to)) }

// Rows is Slice along the last axis but one.
func (v View) Rows(from, to int) View { return v.Slice(-2, from, to) }

// Columns is Slice along the last axis.
func (v View) Columns(from, to int) View { return v.Slice(-1, from, to) }

// Index returns the elements at one index of an axis, without that axis.
func (v View) Index(axis, at int) View { return v.as(v.index(axis, at)) }

// Transposed exchanges the last two axes.
func (v View) Transposed() View { return v.as(v.transposed()) }

// Permute puts the axes in the given order.
func (v View) Permute(axes ...int) View { return v.as(v.permute(axes)) }

// Reshape gives the same elements, in the same order, another shape. Axes that it joins must follow one another in memory.
func (v View) Reshape(shape ...int) View { return v.as(v.reshape(shape)) }

// Repeated adds a first axis, along which the same elements come so many times.
func (v View) Repeated(times int) View { return v.as(v.repeated(times)) }

// Overlaps reports whether two views may share a byte. Those that only interleave,
// as the column ranges of one matrix do, do not.
func (v View) Overlaps(w View) bool {
	distance := 8 * (w.Buffer.Offset - v.Buffer.Offset)
	if v.Buffer.Memory != w.Buffer.Memory || v.Bytes() == 0 || w.Bytes() == 0 || distance >= 8*v.Bytes() || -distance >= 8*w.Bytes() {
		return false
	}
	for _, l := range [...]Layout{v.Layout, w.Layout} {
		for _, stride := range l.strides[:l.rank] {
			// Modulo a period, each lies in one stretch of bits.
			if period := stride * l.typ.Bits(); period > 0 {
				if start := (distance%period + period) % period; start >= v.stretch(period) && start+w.stretch(period) <= period {
					return false
				}
			}
		}
	}
	return true
}

// stretch returns the bits that a tensor spans, leaving out the axes that step by whole periods.
func (l Layout) stretch(period int) int {
	bits := l.typ.Bits()
	for i, stride := range l.strides[:l.rank] {
		if stride*l.typ.Bits()%period != 0 {
			bits += (l.shape[i] - 1) * stride * l.typ.Bits()
		}
	}
	return bits
}

// Repeats reports whether two elements may lie in one place, so that the tensor cannot be written.
func (l Layout) Repeats() bool {
	axes, span := []int{0, 1, 2, 3, 4}[:l.rank], 1
	slices.SortFunc(axes, func(a, b int) int { return cmp.Compare(l.strides[a], l.strides[b]) })
	for _, i := range axes {
		if l.shape[i] > 1 && l.strides[i] < span {
			return l.Count() > 0
		}
		span += (l.shape[i] - 1) * l.strides[i]
	}
	return false
}
