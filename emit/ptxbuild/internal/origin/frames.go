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
	refresh()
	for frame := framePointer(); ; frame = *(*unsafe.Pointer)(frame) {
		pc := *(*uintptr)(unsafe.Add(frame, 8))
		origin, found := cached(pc)
		if !found {
			origin = find(pc)
		}
		if origin != 0 {
			return origin
		}
	}
}
