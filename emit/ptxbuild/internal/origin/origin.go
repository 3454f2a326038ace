// Package origin finds the line of the user's code that is emitting an instruction, quickly enough to do so for each one.
package origin

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// known grows by at most one entry for each call in the program's code.
var known = struct {
	sync.Mutex
	calls   atomic.Pointer[callTable]
	numbers map[uintptr]uint32 // of each origin, by its program counter
	origins []uintptr          // and the reverse, with none for 0
}{origins: []uintptr{0}}

// A callTable is a hash table of the origin of each return address, which is 0 if that lies wholly in helpers.
// It is at most a quarter full, and readers take no lock.
type callTable struct {
	cells   []atomic.Uint64 // the low half of an address, above its origin
	count   int
	helpers uint32 // how many were marked when it was begun
}

// calls returns the table. It begins anew if a helper has been marked since, as that may cover some of its calls.
func calls() *callTable {
	if t := known.calls.Load(); t != nil && t.helpers == ptx.Internal.HelpersMarked() {
		return t
	}
	return forget()
}

func forget() *callTable {
	t := &callTable{cells: make([]atomic.Uint64, 512), helpers: ptx.Internal.HelpersMarked()}
	known.calls.Store(t)
	return t
}

// cell returns the entry of an address, or else the empty cell for it.
func (t *callTable) cell(pc uint32) (*atomic.Uint64, uint64) {
	for i := uint64(pc) * 0x9e3779b97f4a7c15 >> 40; ; i++ {
		cell := &t.cells[i&uint64(len(t.cells)-1)]
		if entry := cell.Load(); uint32(entry>>32) == pc || entry == 0 {
			return cell, entry
		}
	}
}

// learn finds the origin of a return address that was not in the table.
func learn(pc uintptr) uint64 {
	known.Lock()
	defer known.Unlock()
	t := calls()
	if 4*t.count >= len(t.cells) {
		t = t.doubled()
		known.calls.Store(t)
	}
	cell, entry := t.cell(uint32(pc))
	if entry == 0 {
		entry = uint64(pc)<<32 | uint64(numberOf(usersCall(pc)))
		cell.Store(entry)
		t.count++
	}
	return entry
}

func (t *callTable) doubled() *callTable {
	larger := &callTable{cells: make([]atomic.Uint64, 2*len(t.cells)), count: t.count, helpers: t.helpers}
	for i := range t.cells {
		if entry := t.cells[i].Load(); entry != 0 {
			cell, _ := larger.cell(uint32(entry >> 32))
			cell.Store(entry)
		}
	}
	return larger
}

func numberOf(counter uintptr) uint32 {
	if counter != 0 && known.numbers[counter] == 0 {
		if known.numbers == nil {
			known.numbers = map[uintptr]uint32{}
		}
		known.numbers[counter], known.origins = uint32(len(known.origins)), append(known.origins, counter)
	}
	return known.numbers[counter]
}

// usersCall returns the innermost of the calls that were inlined into one return address and is not a helper's, or 0.
func usersCall(pc uintptr) uintptr {
	// The runtime lists the functions around an inlined one only if another address follows.
	frames := runtime.CallersFrames([]uintptr{pc, 0})
	for more := true; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); !ptx.Internal.IsHelper(frame) {
			return frame.PC + 1
		}
	}
	return 0
}

// counters returns the program counter of each origin so far, as [runtime.Callers] would give it. They must not be changed.
func counters() []uintptr {
	known.Lock()
	defer known.Unlock()
	return known.origins
}

// Error places an error at an origin.
func Error(origin uint32, err error) error {
	frame, _ := runtime.CallersFrames([]uintptr{counters()[origin]}).Next()
	return &ptx.Error{File: frame.File, Line: frame.Line, Err: err}
}
