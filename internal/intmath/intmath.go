// Package intmath rounds sizes and counts up. None of them may be negative.
package intmath

// CeilDiv returns how many parts of d cover n.
func CeilDiv[T int | uint64](n, d T) T { return (n + d - 1) / d }

// RoundUp returns the least multiple of m that is at least n. An m of 0 stands for 1.
func RoundUp[T int | uint64](n, m T) T {
	m = max(m, 1)
	return CeilDiv(n, m) * m
}
