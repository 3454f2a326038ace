//go:build gc && !purego

package avx

import "golang.org/x/sys/cpu"

// Available reports whether the host can run the functions of this package.
var Available = cpu.X86.HasAVX2 && cpu.X86.HasFMA

// Gather reads the two registers of a fragment in which each four lanes hold a row.
//
//go:noescape
func Gather(c *Codes, low, high *Register)

// DecodeRows decodes rows of A.
//
//go:noescape
func DecodeRows(t *Tile, c *Codes, f *Format)

// DecodeColumns decodes columns of B.
//
//go:noescape
func DecodeColumns(t *Tile, c *Codes, f *Format)

// Multiply adds the products of a and b to the sums whose even columns are in c0 and odd ones in c1, and writes them likewise.
// The adder takes 8 or 16 terms at once, and keeps some bits, at most 25, below the greatest exponent.
// If a term is not finite, or the greatest is beyond 2^±100, it writes nothing and returns false.
//
//go:noescape
func Multiply(d0, d1, c0, c1 *Register, a, b *Tile, terms, bits int) bool

// Add is a + b.
//
//go:noescape
func Add(to, a, b, c *Register, k *Constants)

// Sub is a - b.
//
//go:noescape
func Sub(to, a, b, c *Register, k *Constants)

// And is a & b.
//
//go:noescape
func And(to, a, b, c *Register, k *Constants)

// Or is a | b.
//
//go:noescape
func Or(to, a, b, c *Register, k *Constants)

// Xor is a ^ b.
//
//go:noescape
func Xor(to, a, b, c *Register, k *Constants)

// MulAddU32 is a*b + c in 64 bits, where a and b are unsigned words.
//
//go:noescape
func MulAddU32(to, a, b, c *Register, k *Constants)

// MulAddS32 is a*b + c in 64 bits, where a and b are signed words.
//
//go:noescape
func MulAddS32(to, a, b, c *Register, k *Constants)

// MulAdd64 is a*b + c.
//
//go:noescape
func MulAdd64(to, a, b, c *Register, k *Constants)

// ShiftLeft is a << uint32(b).
//
//go:noescape
func ShiftLeft(to, a, b, c *Register, k *Constants)

// ShiftRight is (a & k[0]) >> uint32(b).
//
//go:noescape
func ShiftRight(to, a, b, c *Register, k *Constants)

// ShiftRightS32 is int32(a) >> uint32(b).
//
//go:noescape
func ShiftRightS32(to, a, b, c *Register, k *Constants)

// Compare compares a&k[0] ^ k[1] with b&k[0] ^ k[1] as signed numbers, and gives bit 0, 1 or 2 of k[2] if they are equal, less or greater.
//
//go:noescape
func Compare(to, a, b, c *Register, k *Constants)

// Extreme compares as Compare does, and gives a where that is 1, and otherwise b.
//
//go:noescape
func Extreme(to, a, b, c *Register, k *Constants)

// Select is a where c holds, and otherwise b.
//
//go:noescape
func Select(to, a, b, c *Register, k *Constants)

// Extend is (a&k[0] ^ k[1]) - k[1], and then the same with k[2] and k[3].
//
//go:noescape
func Extend(to, a, b, c *Register, k *Constants)

// Pack is a&k[0] | (b&k[0]) << k[1].
//
//go:noescape
func Pack(to, a, b, c *Register, k *Constants)

// AddF32 is a + b*k[0] in f32, where k[0] is 1 or -1. This and the next two give every NaN as 0x7fffffff.
//
//go:noescape
func AddF32(to, a, b, c *Register, k *Constants)

// MulF32 is a*b in f32.
//
//go:noescape
func MulF32(to, a, b, c *Register, k *Constants)

// FusedF32 is a*b + c in f32, rounded once.
//
//go:noescape
func FusedF32(to, a, b, c *Register, k *Constants)

// WidenBF16 converts a from bf16 to f32.
//
//go:noescape
func WidenBF16(to, a, b, c *Register, k *Constants)

// RoundToBF16 converts a from f32 to bf16, to nearest. A NaN gives 0x7fff.
//
//go:noescape
func RoundToBF16(to, a, b, c *Register, k *Constants)

// Fill sets every lane.
//
//go:noescape
func Fill(to *Register, x uint64)

// Blend copies some lanes.
//
//go:noescape
func Blend(to, from *Register, lanes uint32)

// Holds returns the lanes in which a predicate holds.
//
//go:noescape
func Holds(p *Register) uint32

// Differences returns the bits in which some lane differs from the first.
//
//go:noescape
func Differences(r *Register) uint64

// Raise raises each of 8*eights words to at least the other's. Eights is not 0.
//
//go:noescape
func Raise(to, from *uint32, eights int)

// Prefetch starts to bring some bytes into the host's cache.
//
//go:noescape
func Prefetch(data []byte)
