//go:build !((amd64 || arm64) && gc && !purego)

package origin

import "runtime"

// Here returns the origin of the innermost call that is not a helper's.
func Here() uint32 {
	t := calls()
	var stack [8]uintptr
	for skip := 2; ; skip += len(stack) {
		n := runtime.Callers(skip, stack[:])
		for _, pc := range stack[:n] {
			_, entry := t.cell(uint32(pc))
			if entry == 0 {
				entry = learn(pc)
			}
			if origin := uint32(entry); origin != 0 {
				return origin
			}
		}
		if n < len(stack) {
			return 0
		}
	}
}
