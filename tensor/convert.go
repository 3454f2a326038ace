package tensor

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/dtype"
)

// To returns the tensor itself if it has the type, and otherwise a dense copy of its [Host.Values], rounded as by [New].
func (h Host) To(t dtype.Type) Host {
	if h.Err() != nil || h.typ == t {
		return h.Over(h.Data)
	}
	rounded, err := New(t, h.Values(), h.Shape()...)
	if err != nil {
		return Host{Layout: failed(err)}
	}
	return rounded
}

// Concat returns a dense tensor that has some others one after another along an axis. They must agree in type and in all other extents.
func Concat(axis int, parts ...Host) Host {
	if len(parts) == 0 {
		return Host{Layout: failed(errors.New("there are no tensors to join"))}
	}
	first := parts[0]
	shape := first.Shape()
	i, ok := first.axis(axis)
	for _, part := range parts {
		other := part.Shape()
		switch {
		case part.Err() != nil:
			return Host{Layout: failed(part.Err())}
		case !ok || part.typ != first.typ || part.rank != first.rank || !slices.Equal(other[:i], shape[:i]) || !slices.Equal(other[i+1:], shape[i+1:]):
			return Host{Layout: failed(fmt.Errorf("%v and %v cannot be joined along axis %d", first.Layout, part.Layout, axis))}
		}
	}
	for _, part := range parts[1:] {
		shape[i] += part.shape[i]
	}
	all, at := Zeros(first.typ, shape...), 0
	for _, part := range parts {
		place := all.Slice(i, at, at+part.shape[i])
		if place.Err() != nil {
			return place
		}
		place.copyFrom(part)
		at += part.shape[i]
	}
	return all
}

// Matrix returns a tensor of two axes as a matrix, which shares its memory if it is dense.
func (h Host) Matrix() (Matrix, error) {
	if h = h.Dense(); h.Err() != nil {
		return Matrix{}, h.Err()
	}
	if h.rank != 2 {
		return Matrix{}, fmt.Errorf("%v is no matrix, which has two axes", h.Layout)
	}
	m := Matrix{Type: h.typ, Rows: h.shape[0], Columns: h.shape[1], Data: h.Data}
	return m, m.Validate()
}
