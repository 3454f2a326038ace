// Package layout says which lane, register or shared byte holds which element of a
// matrix on NVIDIA's tensor cores, and encodes the descriptors that name such layouts.
// The simulator and the kernel recipes read the same values.
package layout

import "fmt"

// Swizzle is a permutation of shared memory that spreads a tile's rows over the banks.
// The values are those of the CUDA driver's CUtensorMapSwizzle.
type Swizzle uint8

// The swizzles, named by the width of the rows that they permute.
const (
	SwizzleNone Swizzle = iota
	Swizzle32B
	Swizzle64B
	Swizzle128B
	// Swizzle128BAtom32B moves 32 bytes at a time, where the others move 16. It needs sm_100.
	Swizzle128BAtom32B
)

// Valid reports whether s is one of the declared swizzles.
func (s Swizzle) Valid() bool { return s <= Swizzle128BAtom32B }

// Bytes returns the width of a row of the pattern: 32, 64 or 128, and 16 for SwizzleNone.
func (s Swizzle) Bytes() int { return 16 << min(s, Swizzle128B) }

// Alignment returns the number of bytes after which the pattern repeats. A tile
// that starts at a multiple of it begins with the pattern's first row.
func (s Swizzle) Alignment() int {
	if s == Swizzle128BAtom32B {
		return 512
	}
	return 8 * s.Bytes()
}

// Bits returns the swizzle as arithmetic, for kernels that compute it themselves:
// an address a is stored at a ^ (a>>shift)&mask.
func (s Swizzle) Bits() (shift, mask uint32) {
	if s == Swizzle128BAtom32B {
		return 2, 0x60
	}
	return 3, uint32(s.Bytes() - 16)
}

// Apply returns where the byte with the given shared-memory address is stored.
// It is its own inverse.
func (s Swizzle) Apply(address uint32) uint32 {
	shift, mask := s.Bits()
	return address ^ (address>>shift)&mask
}

// String returns a name such as "128B".
func (s Swizzle) String() string {
	switch {
	case !s.Valid():
		return fmt.Sprintf("Swizzle(%d)", uint8(s))
	case s == SwizzleNone:
		return "none"
	case s == Swizzle128BAtom32B:
		return "128B with 32B atoms"
	}
	return fmt.Sprintf("%dB", s.Bytes())
}
