package spvbuild

import "slices"

const pageSize = 32

// pages is a list that grows without being copied, since garbage is much of a module's cost.
type pages[T any] struct {
	list []*[pageSize]T
}

// room returns how many elements there are. Those that were never set are zero.
func (p *pages[T]) room() uint { return uint(len(p.list)) * pageSize }

func (p *pages[T]) at(i uint) *T { return &p.list[i/pageSize][i%pageSize] }

// growPast makes room for an element, and for a third more, and at least for so many.
func (p *pages[T]) growPast(i, least uint) {
	added := make([][pageSize]T, int(max(i+i/3, least-1)/pageSize)+1-len(p.list))
	p.list = slices.Grow(p.list, len(added))
	for i := range added {
		p.list = append(p.list, &added[i])
	}
}
