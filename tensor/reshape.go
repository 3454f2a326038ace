package tensor

import (
	"fmt"
	"slices"
)

// Each function here returns a layout of some of the same elements, and how many bytes later it starts.

func (l Layout) slice(axis, from, to int) (Layout, int) {
	i, ok := l.axis(axis)
	switch {
	case l.Err() != nil:
		return l, 0
	case !ok || from < 0 || to < from || to > l.shape[i]:
		return failed(fmt.Errorf("%v has no elements %d up to %d along axis %d", l, from, to, axis)), 0
	}
	skipped := from * l.strides[i] * l.typ.Bits()
	if l.shape[i] = to - from; l.Count() == 0 {
		return l, 0
	}
	if skipped%8 != 0 {
		return failed(fmt.Errorf("element %d along axis %d of %v starts inside a byte", from, axis, l.typ)), 0
	}
	return l, skipped / 8
}

func (l Layout) index(axis, at int) (Layout, int) {
	l, skipped := l.slice(axis, at, at+1)
	if i, ok := l.axis(axis); ok {
		l = Strided(l.typ, slices.Delete(l.shape[:l.rank], i, i+1), slices.Delete(l.strides[:l.rank], i, i+1))
	}
	return l, skipped
}

func (l Layout) permute(axes []int) (Layout, int) {
	if l.Err() != nil {
		return l, 0
	}
	moved, seen := l, 0
	for to, axis := range axes[:min(len(axes), l.rank)] {
		if from, ok := l.axis(axis); ok {
			moved.shape[to], moved.strides[to], seen = l.shape[from], l.strides[from], seen|1<<from
		}
	}
	if len(axes) != l.rank || seen != 1<<l.rank-1 {
		return failed(fmt.Errorf("%v is no order of the axes of %v", slices.Clone(axes), l)), 0
	}
	return moved, 0
}

func (l Layout) transposed() (Layout, int) {
	if n := l.rank; n >= 2 {
		l.shape[n-1], l.shape[n-2], l.strides[n-1], l.strides[n-2] = l.shape[n-2], l.shape[n-1], l.strides[n-2], l.strides[n-1]
	} else if l.Err() == nil {
		l = failed(fmt.Errorf("%v has no two axes to transpose", l))
	}
	return l, 0
}

func (l Layout) repeated(times int) (Layout, int) {
	if l.Err() != nil {
		return l, 0
	}
	return Strided(l.typ, append([]int{times}, l.shape[:l.rank]...), append([]int{0}, l.strides[:l.rank]...)), 0
}

// reshape cuts each run of axes that follow one another in memory into the new axes, from the innermost out.
func (l Layout) reshape(shape []int) (Layout, int) {
	next := Dense(l.typ, shape...)
	switch {
	case l.Err() != nil:
		return l, 0
	case next.err != nil || next.Count() == 0 && l.Count() == 0:
		return next, 0
	case next.Count() != l.Count():
		return failed(fmt.Errorf("%v has %d elements, and the shape %v has %d", l, l.Count(), next.Shape(), next.Count())), 0
	}
	old, left, stride := l.rank, 1, 1
	for i := next.rank - 1; i >= 0; i-- {
		for left%next.shape[i] != 0 {
			if old--; left == 1 {
				stride = l.strides[old]
			} else if l.shape[old] > 1 && l.strides[old] != stride*left {
				return failed(fmt.Errorf("%v cannot take the shape %v without a copy", l, next.Shape())), 0
			}
			left *= l.shape[old]
		}
		next.strides[i], stride, left = stride, stride*next.shape[i], left/next.shape[i]
	}
	return next, 0
}

// offsets calls visit with the place of each element, in elements, with the last axis the fastest.
func (l Layout) offsets(axis, start int, visit func(offset int)) {
	if axis == l.rank {
		visit(start)
		return
	}
	for i := range l.shape[axis] {
		l.offsets(axis+1, start+i*l.strides[axis], visit)
	}
}

// rows is offsets for the first element of each row.
func (l Layout) rows(visit func(offset int)) {
	if l.Count() > 0 {
		l.rank = max(l.rank-1, 0)
		l.offsets(0, 0, visit)
	}
}
