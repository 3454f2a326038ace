//go:build !((amd64 || arm64) && gc && !purego)

package origin

import "runtime"

// Here returns the origin of the innermost call that is not a helper's.
func Here() uint32 {
	refresh()
	var stack [8]uintptr
	for skip := 2; ; skip += len(stack) {
		n := runtime.Callers(skip, stack[:])
		for _, pc := range stack[:n] {
			origin, found := cached(pc)
			if !found {
				origin = find(pc)
			}
			if origin != 0 {
				return origin
			}
		}
		if n < len(stack) {
			return 0
		}
	}
}
