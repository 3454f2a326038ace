// Package recipe has whole kernels: block copies and GEMMs, in PTX and in SPIR-V.
//
// A recipe is a function from a small config to a [GEMM] or a [Copy]: a kernel that knows how
// to launch itself on any device that can load it. Every GEMM computes D = α·A·Bᵀ + C, where A is
// M×K, B is N×K, C and D are M×N, all row-major. C is optional, and the sizes and α are
// given at run time. Both kinds can verify themselves against the host, and time themselves.
package recipe

func ceilDiv(n, d int) int { return (n + d - 1) / d }

// roundUp returns the least multiple of m that is at least n. An m of 0 stands for 1.
func roundUp(n, m int) int { return ceilDiv(n, max(m, 1)) * max(m, 1) }
