//go:build !((amd64 || arm64) && gc && !purego)

package origin

import (
	"runtime"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// Here returns the origin of the innermost call that is not a helper's.
func Here() uint32 {
	helpers := ptx.Internal.HelpersMarked()
	var stack [8]uintptr
	for skip := 2; ; skip += len(stack) {
		n := runtime.Callers(skip, stack[:])
		for _, pc := range stack[:n] {
			c := cached(pc, helpers)
			if c == nil {
				c = find(pc, helpers)
			}
			if c.origin != 0 {
				return c.origin
			}
		}
		if n < len(stack) {
			return 0
		}
	}
}
