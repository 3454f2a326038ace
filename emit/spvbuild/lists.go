package spvbuild

import (
	"slices"
	"sync"
)

// lists is what a builder keeps for each id, declaration and scope.
//
// Garbage is much of a module's cost, so they grow in scratch memory that builders pass on, and Finish keeps only a copy of
// the right size. The module's words cannot do the same, since a user may keep those of a stream.
type lists struct {
	ids          []definition // zero from the module's bound on
	declarations []declaration
	scopes       []int32 // for each scope, the number of its function while it is open, and else nobody
}

var scratchLists = sync.Pool{New: func() any { return new(lists) }}

func (b *Builder) borrowLists() {
	b.scratch = scratchLists.Get().(*lists)
	b.lists = *b.scratch
}

// returnLists passes the scratch memory on, empty.
func (b *Builder) returnLists() {
	ids := b.ids[:min(len(b.ids), int(b.stream.Bound()))]
	*b.scratch = lists{b.ids, b.declarations[:0], b.scopes[:0]}
	b.lists = lists{slices.Clone(ids), slices.Clone(b.declarations), slices.Clone(b.scopes)}
	clear(ids)
	scratchLists.Put(b.scratch)
	b.scratch = nil
}

// withRoom doubles a list that has no room for size elements. Append adds only a quarter to a long one, and so copies it five times over.
func withRoom[T definition | declaration](list []T, size int) []T {
	if size <= cap(list) {
		return list
	}
	return append(make([]T, 0, max(2*size, 32)), list...)
}
