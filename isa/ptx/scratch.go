package ptx

import (
	"slices"
	"sync"
)

// A list that grows by doubling leaves about three times its size as garbage, and collecting that is a third of a build's time.
// So a builder's lists grow in scratch memory that modules pass on, and each keeps only a copy of the right size.
//
// That is safe only while the module is hidden: its user has had neither it nor one of its functions, and so can hold no part of a list.

// The scratch memory for each kind of list.
var instScratch, registerScratch, symbolScratch sync.Pool

// shortList is the most room that is not worth passing on.
const shortList = 32

// grow at least doubles the room of a full list. Append adds only a quarter to a long one, and so copies it five times over.
func grow[T Inst | Register | Symbol](m *Module, list *[]T, scratch *sync.Pool) {
	size := max(2*len(*list), 8)
	if m.hidden && size > shortList {
		if room, ok := scratch.Get().(*[]T); ok && cap(*room) >= size {
			*list = append(*room, *list...)
			return
		}
	}
	*list = append(make([]T, 0, size), *list...)
}

// settle moves the lists of a hidden module out of scratch memory. Inside a Try they must stay, since it may go back to them.
func (m *Module) settle() {
	if !m.hidden || m.tries > 0 {
		return
	}
	settle(&m.symbols, &symbolScratch)
	for _, f := range m.Functions {
		settle(&f.Body, &instScratch)
		settle(&f.Registers, &registerScratch)
	}
}

func settle[T Inst | Register | Symbol](list *[]T, scratch *sync.Pool) {
	if room := *list; cap(room) > shortList {
		*list = slices.Clone(room)
		clear(room)
		scratch.Put(new(room[:0]))
	}
}

// reveal ends the hiding of a module, before the user is given it or one of its functions.
func (m *Module) reveal() {
	if m.hidden {
		m.settle()
		m.hidden = false
	}
}
