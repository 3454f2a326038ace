package origin

import (
	"sort"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// Log holds the origins of a module's instructions, however they are moved later.
type Log struct {
	first [firstEntries]entry
	pages []*[pageEntries]entry // for later entries, so that none is ever copied
	count int                   // of entries, whose keys rise
}

const (
	firstEntries = 32
	pageEntries  = 256
)

type entry struct{ key, origin uint32 }

func (l *Log) at(i int) *entry {
	if i < firstEntries {
		return &l.first[i]
	}
	later := uint(i - firstEntries)
	return &l.pages[later/pageEntries][later%pageEntries]
}

// Add notes the origin of the module's latest instruction.
func (l *Log) Add(in ptx.Inst, origin uint32) {
	if l.count == firstEntries+pageEntries*len(l.pages) {
		l.pages = append(l.pages, new([pageEntries]entry))
	}
	*l.at(l.count) = entry{ptx.Internal.Key(in), origin}
	l.count++
}

// Of returns the origin of an instruction, or 0.
func (l *Log) Of(in ptx.Inst) uint32 {
	origin, _ := l.find(in, 0)
	return origin
}

// find returns an instruction's origin, and where that of the next most likely is.
func (l *Log) find(in ptx.Inst, likely int) (origin uint32, next int) {
	key := ptx.Internal.Key(in)
	if likely >= l.count || l.at(likely).key != key {
		likely = sort.Search(l.count, func(i int) bool { return l.at(i).key >= key })
	}
	if likely == l.count || l.at(likely).key != key {
		return 0, likely
	}
	return l.at(likely).origin, likely + 1
}

// Counters returns the program counter of each of the module's instructions, in the order of its text.
func (l *Log) Counters(m *ptx.Module) []uintptr {
	all, known := make([]uintptr, 0, l.count), counters()
	var origin uint32
	next := 0
	for _, f := range m.Functions {
		for _, in := range f.Body {
			if in.Kind() == ptx.InstructionStatement {
				origin, next = l.find(in, next)
				all = append(all, known[origin])
			}
		}
	}
	return all
}
