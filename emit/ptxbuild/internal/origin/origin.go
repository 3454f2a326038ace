// Package origin finds the line of the user's code that is emitting an instruction, quickly enough to do so for each one.
package origin

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// A call is a return address, and the origin that it stands for: 0 if it lies wholly in helpers.
type call struct {
	pc      uintptr
	origin  uint32
	helpers uint32 // how many were marked at the time; a later mark may cover this call
}

// known grows by at most one entry for each call in the program's code.
var known = struct {
	sync.Mutex
	calls   map[uintptr]*call
	origins []uintptr // the program counter of each, with none for 0
}{origins: []uintptr{0}}

// recent is a cache of known.calls that needs no lock.
var recent [1 << recentBits]atomic.Pointer[call]

const recentBits = 12

// cached returns what is known of a return address, or nil.
func cached(pc uintptr, helpers uint32) *call {
	if c := recent[slotOf(pc)].Load(); c != nil && c.pc == pc && c.helpers == helpers {
		return c
	}
	return nil
}

func slotOf(pc uintptr) uint32 { return uint32(pc) * 0x9e3779b9 >> (32 - recentBits) }

func find(pc uintptr, helpers uint32) *call {
	known.Lock()
	defer known.Unlock()
	c := known.calls[pc]
	if c == nil || c.helpers != helpers {
		old := c
		c = &call{pc: pc, helpers: helpers}
		switch user := usersCall(pc); {
		case user == 0:
		case old != nil && known.origins[old.origin] == user:
			c.origin = old.origin
		default:
			c.origin, known.origins = uint32(len(known.origins)), append(known.origins, user)
		}
		if known.calls == nil {
			known.calls = map[uintptr]*call{}
		}
		known.calls[pc] = c
	}
	recent[slotOf(pc)].Store(c)
	return c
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
