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
	calls   map[uintptr]uint32 // the origin of each return address: 0 if it lies wholly in helpers
	numbers map[uintptr]uint32 // of each origin, by its program counter
	origins []uintptr          // and the reverse, with none for 0
	helpers atomic.Uint32      // how many were marked when calls was last emptied
}{origins: []uintptr{0}}

// recent is a cache of known.calls that needs no lock. An entry is the low half of an address, above its origin.
var recent [1 << recentBits]atomic.Uint64

const recentBits = 11

func indexOf(pc uintptr) uint32 { return uint32(pc) * 0x9e3779b9 >> (32 - recentBits) }

func slotOf(pc uintptr) *atomic.Uint64 { return &recent[indexOf(pc)] }

// cached returns the origin of a return address, if the cache has it.
func cached(pc uintptr) (origin uint32, found bool) {
	entry := slotOf(pc).Load()
	return uint32(entry), uint32(entry>>32) == uint32(pc)
}

// refresh forgets all calls if a helper has been marked since, as that may cover some.
func refresh() {
	if known.helpers.Load() != ptx.Internal.HelpersMarked() {
		forget()
	}
}

func forget() {
	known.Lock()
	defer known.Unlock()
	marked := ptx.Internal.HelpersMarked()
	for pc := range known.calls {
		slotOf(pc).Store(0)
		neighbourOf(pc).Store(0)
	}
	known.calls = map[uintptr]uint32{}
	known.helpers.Store(marked)
}

// neighbourOf returns the slot to which an address moves when another takes its own, so that two in one loop do not take turns at the lock.
func neighbourOf(pc uintptr) *atomic.Uint64 { return &recent[indexOf(pc)^1] }

func find(pc uintptr) uint32 {
	if entry := neighbourOf(pc).Load(); uint32(entry>>32) == uint32(pc) {
		return uint32(entry)
	}
	known.Lock()
	defer known.Unlock()
	origin, found := known.calls[pc]
	if !found {
		origin = numberOf(usersCall(pc))
		known.calls[pc] = origin
	}
	if old := slotOf(pc).Swap(uint64(pc)<<32 | uint64(origin)); old != 0 {
		neighbourOf(pc).Store(old)
	}
	return origin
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
