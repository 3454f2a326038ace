package spvbuild

const pageSize = 32

// pages is a list that grows without being copied, since most of a large module's cost is memory.
type pages[T any] struct {
	list []*[pageSize]T
}

// room returns how many elements there are. Those that were never set are zero.
func (p *pages[T]) room() uint { return uint(len(p.list)) * pageSize }

func (p *pages[T]) at(i uint) *T { return &p.list[i/pageSize][i%pageSize] }

// growPast makes room for an element, and for a quarter more.
func (p *pages[T]) growPast(i uint) {
	added := make([][pageSize]T, int(i/pageSize)+1-len(p.list)+len(p.list)/4)
	for i := range added {
		p.list = append(p.list, &added[i])
	}
}
