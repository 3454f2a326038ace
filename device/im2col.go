package device

import (
	"errors"
	"fmt"

	"github.com/gpuisa/gpuisa/layout"
)

// Im2col makes a TensorMap one of images, for convolutions. Its Dims are then the channels, one to three
// dimensions of an image from the width up, and the images. Its Box has two numbers: the channels
// that a copy takes of each pixel, and the pixels. ElementStrides has the convolution's strides.
type Im2col struct {
	Mode Im2colMode
	// Lower and Upper are added to the first and the last pixel of an image along each dimension, from the width up, and give
	// the places that a filter's corner takes. With a padding of p and a filter of f pixels, they are -p and p-(f-1).
	// The modes that walk along the width alone have one of each.
	Lower, Upper []int
}

// Im2colMode says which copies a map of images is for.
type Im2colMode uint8

// The modes. The last two need sm_100.
const (
	// Im2colAll is for .im2col and .im2col_no_offs, which walk through all of an image, and on into the next.
	Im2colAll Im2colMode = iota
	// Im2colW is for .im2col::w, which stays in one row.
	Im2colW
	// Im2colW128 is for .im2col::w::128, which takes 128 pixels whatever the box has.
	Im2colW128
)

// checkIm2col applies what the driver asks of cuTensorMapEncodeIm2col and cuTensorMapEncodeIm2colWide alone.
func (m TensorMap) checkIm2col() error {
	c, rank := m.Im2col, len(m.Dims)
	walked := rank - 2
	if c.Mode != Im2colAll {
		walked = 1
	}
	switch {
	case c.Mode > Im2colW128:
		return errors.New("its im2col Mode is not a declared constant")
	case rank < 3:
		return fmt.Errorf("it has %d dimensions; one for im2col must have 3 to 5", rank)
	case len(m.Box) != 2 || m.Box[0] < 1 || m.Box[0] > 256 || m.Box[1] < 1 || m.Box[1] > 1024:
		return fmt.Errorf("its box is %v; for im2col it must be 1 to 256 channels, and 1 to 1024 pixels", m.Box)
	case len(c.Lower) != walked || len(c.Upper) != walked:
		return fmt.Errorf("its im2col corners are %v and %v; each must have %d numbers", c.Lower, c.Upper, walked)
	case c.Mode != Im2colAll && (m.Swizzle < layout.Swizzle64B || m.Interleave != InterleaveNone):
		return fmt.Errorf("its swizzle is %v; im2col along the width needs 64B or more, and no interleave", m.Swizzle)
	}
	limit := 1 << (16/walked - 1)
	for i, lower := range c.Lower {
		switch upper := c.Upper[i]; {
		case min(lower, upper) < -limit || max(lower, upper) >= limit:
			return fmt.Errorf("its im2col corners are %v and %v; they must be from %d to %d", c.Lower, c.Upper, -limit, limit-1)
		case m.Interleave == InterleaveNone && lower >= m.Dims[1+i]+upper:
			return fmt.Errorf("its im2col corners %d and %d leave no place for a filter among the %d pixels of dimension %d", lower, upper, m.Dims[1+i], 1+i)
		}
	}
	return nil
}
