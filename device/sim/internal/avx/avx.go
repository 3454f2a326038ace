// Package avx does the simulator's commonest work with AVX2: arithmetic on all the lanes of a register, and tensor cores'
// products of 16-bit floats. Package sim defines each result in plain Go, which other hosts run and the tests compare with.
package avx

// A Register is one of a warp. The bits above a value's width mean nothing, and a predicate is 0 or 1.
type Register = [32]uint64

// A Formula computes all the lanes of a register, which may be one of its inputs, from up to three others and some constants.
type Formula = func(to, a, b, c *Register, k *Constants)

// Constants are what a Formula says they are.
type Constants [4]uint64
