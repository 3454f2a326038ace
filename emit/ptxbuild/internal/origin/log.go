package origin

import (
	"cmp"
	"slices"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// Log holds the origins of a module's instructions, however they are moved later. It must not be copied once in use.
type Log struct {
	entries []entry // by rising key
	room    [32]entry
}

type entry struct{ key, origin uint32 }

// Add notes the origin of the module's latest instruction.
func (l *Log) Add(in ptx.Inst, origin uint32) {
	if len(l.entries) == cap(l.entries) {
		l.grow()
	}
	l.entries = append(l.entries, entry{ptx.Internal.Key(in), origin})
}

func (l *Log) grow() {
	if l.entries == nil {
		l.entries = l.room[:0]
	} else {
		l.entries = slices.Grow(l.entries, len(l.entries))
	}
}

// Of returns the origin of an instruction, or 0.
func (l *Log) Of(in ptx.Inst) uint32 {
	origin, _ := l.find(in, 0)
	return origin
}

// find returns an instruction's origin, and where that of the next most likely is.
func (l *Log) find(in ptx.Inst, likely int) (origin uint32, next int) {
	key, found := ptx.Internal.Key(in), true
	if likely >= len(l.entries) || l.entries[likely].key != key {
		likely, found = slices.BinarySearchFunc(l.entries, key, func(e entry, key uint32) int { return cmp.Compare(e.key, key) })
	}
	if !found {
		return 0, likely
	}
	return l.entries[likely].origin, likely + 1
}

// Counters returns the program counter of each of the module's instructions, in the order of its text.
func (l *Log) Counters(m *ptx.Module) []uintptr {
	all, known := make([]uintptr, 0, len(l.entries)), counters()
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
