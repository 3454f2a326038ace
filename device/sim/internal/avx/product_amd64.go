//go:build gc && !purego

package avx

import "golang.org/x/sys/cpu"

// Available reports whether the host can run the functions of this package.
var Available = cpu.X86.HasAVX2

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
