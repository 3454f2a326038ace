package device

import (
	"errors"
	"fmt"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/layout"
)

// TensorMapBytes is the size of an encoded tensor map. Its alignment is 64.
const TensorMapBytes = 128

// A TensorMap describes a tensor in global memory, and the box of it that one
// TMA copy moves. Every list starts with the innermost dimension.
type TensorMap struct {
	// Buffer holds the tensor.
	Buffer Buffer
	// Element is the type of its elements. A load rounds TF32 from f32; every other type moves as it is.
	Element dtype.Type
	// FlushDenormals makes denormals of F32 and TF32 zero.
	FlushDenormals bool
	// Padded gives each 16 elements of 4 or 6 bits 16 bytes of shared memory. Those of 6 bits need it.
	Padded bool
	// Dims is the number of elements along each of 1 to 5 dimensions.
	Dims []int
	// Strides is the distance in bytes between neighbours along each dimension but
	// the innermost, which is dense. It has one entry fewer than Dims.
	Strides []int
	// Box is the number of elements that a copy passes over along each dimension.
	Box []int
	// ElementStrides makes a copy take every n-th element along each dimension. Nil means all ones.
	ElementStrides []int
	// Swizzle is how the box is permuted in shared memory.
	Swizzle     layout.Swizzle
	Interleave  Interleave
	L2Promotion L2Promotion
	// Fill is what a load gives for elements outside the tensor.
	Fill Fill
	// Im2col, if it is set, makes the map one for the im2col copies in place of the tiled ones.
	Im2col *Im2col
}

// Interleave is the size of the channel groups in layouts such as NC/8HWC8.
type Interleave uint8

// The interleavings, with the CUDA driver's values.
const (
	InterleaveNone Interleave = iota
	Interleave16B
	Interleave32B
)

// L2Promotion is the size of the requests by which a copy fills the L2 cache.
type L2Promotion uint8

// The promotions, with the CUDA driver's values.
const (
	L2PromotionNone L2Promotion = iota
	L2Promotion64B
	L2Promotion128B
	L2Promotion256B
)

// Fill is the value of elements outside a tensor.
type Fill uint8

// The fills, with the CUDA driver's values.
const (
	FillZero Fill = iota
	// FillNaN gives a NaN that the tensor cores read as zero.
	FillNaN
)

// ElementStride returns the step along dimension i.
func (m TensorMap) ElementStride(i int) int {
	if m.ElementStrides == nil {
		return 1
	}
	return m.ElementStrides[i]
}

// Validate applies the rules of the driver's cuTensorMapEncodeTiled and its kin,
// which themselves say only "invalid value".
func (m TensorMap) Validate() error {
	for _, check := range []func() error{m.Buffer.Validate, m.checkKinds, m.checkExtents, m.checkAlignment, m.checkBoxRow} {
		if err := check(); err != nil {
			return fmt.Errorf("tensor map: %w", err)
		}
	}
	return nil
}

func (m TensorMap) checkKinds() error {
	switch {
	case m.Buffer.IsNull():
		return errors.New("its buffer is null")
	case m.Element.Bits() == 0:
		return errors.New("its Element is not set to an element type")
	case nvidia.MapTypeOf(m.Element, m.FlushDenormals, m.Padded) < 0:
		return fmt.Errorf("%v with FlushDenormals %v and Padded %v; only f32 and tf32 are flushed, and 4 bits may be padded, 6 must", m.Element, m.FlushDenormals, m.Padded)
	case !m.Swizzle.Valid() || m.Interleave > Interleave32B || m.L2Promotion > L2Promotion256B || m.Fill > FillNaN:
		return errors.New("one of Swizzle, Interleave, L2Promotion and Fill is not a declared constant")
	case m.Fill == FillNaN && (!m.Element.IsFloat() || m.Element.Bits() < 16):
		return fmt.Errorf("NaN fill needs a float of 16 bits or more, not %v", m.Element)
	case m.Interleave == Interleave32B && m.Swizzle != layout.Swizzle32B:
		return errors.New("32-byte interleave needs the 32-byte swizzle")
	case m.Interleave != InterleaveNone && m.Element.Bits() == 6:
		return fmt.Errorf("%v cannot be interleaved", m.Element)
	case m.Padded && (m.Swizzle == layout.Swizzle32B || m.Swizzle == layout.Swizzle64B):
		return fmt.Errorf("padded %v needs a 128-byte swizzle or none", m.Element)
	}
	return nil
}

func (m TensorMap) checkExtents() error {
	rank := len(m.Dims)
	switch {
	case rank < 1 || rank > 5:
		return fmt.Errorf("it has %d dimensions; it must have 1 to 5", rank)
	case rank < 3 && m.Interleave != InterleaveNone:
		return fmt.Errorf("it has %d dimensions; an interleaved one must have 3 to 5", rank)
	case len(m.Strides) != rank-1:
		return fmt.Errorf("it has %d strides; %d dimensions need %d, as the innermost has none", len(m.Strides), rank, rank-1)
	case len(m.Box) != rank && m.Im2col == nil:
		return fmt.Errorf("its box has %d dimensions; it must have the tensor's %d", len(m.Box), rank)
	case m.ElementStrides != nil && len(m.ElementStrides) != rank:
		return fmt.Errorf("it has %d element strides; it must have %d or none", len(m.ElementStrides), rank)
	}
	for i, dim := range m.Dims {
		switch step := m.ElementStride(i); {
		case dim < 1 || int64(dim) > 1<<32:
			return fmt.Errorf("dimension %d is %d; it must be 1 to 2^32", i, dim)
		case m.Im2col == nil && (m.Box[i] < 1 || m.Box[i] > 256):
			return fmt.Errorf("box dimension %d is %d; it must be 1 to 256", i, m.Box[i])
		case step < 1 || step > 8:
			return fmt.Errorf("element stride %d is %d; it must be 1 to 8", i, step)
		}
	}
	if m.Im2col != nil {
		return m.checkIm2col()
	}
	return nil
}

func (m TensorMap) checkAlignment() error {
	align := 16
	if m.Padded || m.Interleave == Interleave32B {
		align = 32
	}
	if m.Buffer.Offset%align != 0 {
		return fmt.Errorf("its buffer starts at offset %d; that must be a multiple of %d bytes", m.Buffer.Offset, align)
	}
	for i, stride := range m.Strides {
		if stride < 0 || int64(stride) >= 1<<40 || stride%align != 0 {
			return fmt.Errorf("the stride of dimension %d is %d bytes; it must be a multiple of %d, from 0 to below 2^40", i+1, stride, align)
		}
	}
	return nil
}

func (m TensorMap) checkBoxRow() error {
	rowBits := m.Box[0] * m.Element.Bits()
	switch {
	case m.Padded && (m.Dims[0]%128 != 0 || m.Box[0] != 128):
		return fmt.Errorf("dimension 0 is %d and its box %d; padded %v needs a multiple of 128, and 128", m.Dims[0], m.Box[0], m.Element)
	case m.Element.Bits() == 4 && m.Dims[0]%2 != 0:
		return fmt.Errorf("dimension 0 is %d; %v needs an even number", m.Dims[0], m.Element)
	case m.Interleave != InterleaveNone:
		return nil
	case rowBits%128 != 0:
		return fmt.Errorf("a row of the box is %g bytes; it must be a multiple of 16", float64(rowBits)/8)
	case m.Swizzle != layout.SwizzleNone && rowBits/8 > m.Swizzle.Bytes():
		return fmt.Errorf("a row of the box is %d bytes; it must not be wider than the swizzle's %d", rowBits/8, m.Swizzle.Bytes())
	}
	return nil
}
