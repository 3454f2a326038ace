//go:build (amd64 || arm64) && gc && !purego

package origin

import "unsafe"

// framePointer returns that of its caller. It points to the frame pointer before it, and the return address follows.
func framePointer() unsafe.Pointer

// Here returns the origin of the innermost call that is not a helper's.
//
// It follows frame pointers, as Go's execution tracer does: runtime.Callers takes several times as long as emitting an
// instruction. It never leaves Go's frames, because the outermost of those are the runtime's, which is no helper.
//
//go:noinline
func Here() uint32 {
	t := calls()
	for frame := framePointer(); ; frame = *(*unsafe.Pointer)(frame) {
		pc := *(*uintptr)(unsafe.Add(frame, 8))
		_, entry := t.cell(uint32(pc))
		if entry == 0 {
			entry = learn(pc)
		}
		if origin := uint32(entry); origin != 0 {
			return origin
		}
	}
}
