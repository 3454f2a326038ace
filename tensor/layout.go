// Package tensor gives memory an element type, a shape and strides: a [Host] in Go's memory, and a [View] in a device's.
// Both slice and transpose without copying. A [Matrix] is a dense host matrix with the scale factors that [Quantize] finds.
//
// Axes count from the outermost, as in NumPy; -1 is the last. A slice that is out of range does not
// panic: it gives a tensor whose Err names the cause, and which everything else refuses.
package tensor

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gpuisa/gpuisa/dtype"
)

// MaxRank is the most axes that a tensor has, which is also TMA's limit.
const MaxRank = 5

// maxSpan bounds the elements that a tensor reaches over, far above any memory and far below an overflow.
const maxSpan = 1 << 48

// A Layout says where each element of a tensor lies. Layouts are comparable.
type Layout struct {
	typ            dtype.Type
	rank           int
	shape, strides [MaxRank]int
	err            error
}

// Dense returns the layout in which the last axis is contiguous and no byte is skipped,
// but that each row of a type narrower than a byte starts at a whole byte.
func Dense(t dtype.Type, shape ...int) Layout {
	strides, next := make([]int, len(shape)), 1
	for i, n := range slices.Backward(shape) {
		if n > 0 && next > maxSpan/n {
			return failed(fmt.Errorf("a shape of %v is too large", slices.Clone(shape)))
		}
		if strides[i], next = next, next*max(n, 1); t.Bits() == 4 {
			next += next % 2
		}
	}
	return Strided(t, shape, strides)
}

// Strided returns a layout whose strides count elements. A stride of 0 repeats the same elements.
func Strided(t dtype.Type, shape, strides []int) Layout {
	switch {
	case !t.Valid() || t.Bits() == 6:
		return failed(fmt.Errorf("a tensor cannot hold %v; its elements have 4, 8, 16, 32 or 64 bits", t))
	case len(shape) > MaxRank || len(shape) != len(strides):
		return failed(fmt.Errorf("a tensor has %d extents and %d strides; it must have as many of each, and at most %d", len(shape), len(strides), MaxRank))
	}
	l := Layout{typ: t, rank: len(shape)}
	copy(l.shape[:], shape)
	copy(l.strides[:], strides)
	elements := 1
	for i, n := range shape {
		if n < 0 || strides[i] < 0 || n > 0 && max(strides[i], elements) > maxSpan/n {
			return failed(fmt.Errorf("axis %d has extent %d and stride %d; neither may be negative, nor the tensor reach over 2^48 elements", i, n, strides[i]))
		}
		elements *= max(n, 1)
	}
	return l
}

func failed(err error) Layout { return Layout{err: err} }

var errUnset = errors.New("the tensor is not set")

// Err says why the layout is of no use, or returns nil.
func (l Layout) Err() error {
	if l.err == nil && l.typ == 0 {
		return errUnset
	}
	return l.err
}

// IsSet reports whether l differs from the zero Layout, which stands for an operand that is left out.
func (l Layout) IsSet() bool { return l.typ != 0 || l.err != nil }

// Type returns the type of the elements.
func (l Layout) Type() dtype.Type { return l.typ }

// Rank returns the number of axes.
func (l Layout) Rank() int { return l.rank }

// Shape returns the extent of each axis.
func (l Layout) Shape() []int { return slices.Clone(l.shape[:l.rank]) }

// axis counts a negative axis from the end.
func (l Layout) axis(axis int) (int, bool) {
	if axis < 0 {
		axis += l.rank
	}
	return axis, axis >= 0 && axis < l.rank
}

// Extent returns the number of elements along an axis. An axis that the tensor lacks has 1.
func (l Layout) Extent(axis int) int {
	if i, ok := l.axis(axis); ok {
		return l.shape[i]
	}
	return 1
}

// Stride returns the distance in elements between neighbours along an axis. An axis that the tensor lacks has 0.
func (l Layout) Stride(axis int) int {
	if i, ok := l.axis(axis); ok {
		return l.strides[i]
	}
	return 0
}

// Count returns the number of elements.
func (l Layout) Count() int {
	count := 1
	for _, n := range l.shape[:l.rank] {
		count *= n
	}
	return count
}

// Bytes returns the length of memory from the first element to the end of the last.
func (l Layout) Bytes() int {
	if l.Count() == 0 {
		return 0
	}
	span := 1
	for i, n := range l.shape[:l.rank] {
		span += (n - 1) * l.strides[i]
	}
	return l.typ.Bytes(span)
}

// IsContiguous reports whether neighbours along an axis are neighbours in memory.
func (l Layout) IsContiguous(axis int) bool { return l.Stride(axis) == 1 || l.Extent(axis) <= 1 }

// IsDense reports whether the elements lie as in a [Dense] layout.
func (l Layout) IsDense() bool {
	next := 1
	for i := l.rank - 1; i >= 0 && l.Count() > 0; i-- {
		if l.shape[i] > 1 && l.strides[i] != next {
			return false
		}
		if next *= l.shape[i]; l.typ.Bits() == 4 {
			next += next % 2
		}
	}
	return true
}

// String returns a text such as "4x128 of bf16", with the strides unless it is dense.
func (l Layout) String() string {
	if err := l.Err(); err != nil {
		return "no tensor (" + err.Error() + ")"
	}
	var extents []string
	for _, n := range l.shape[:l.rank] {
		extents = append(extents, strconv.Itoa(n))
	}
	if l.rank == 0 {
		extents = []string{"1"}
	}
	text := strings.Join(extents, "x") + " of " + l.typ.String()
	if !l.IsDense() {
		text += fmt.Sprint(" with strides ", l.strides[:l.rank])
	}
	return text
}
