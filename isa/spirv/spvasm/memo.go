package spvasm

// memoBits is the logarithm of how many tokens a memo holds.
const memoBits = 8

// memo remembers what recent tokens meant. A text repeats a few names all the
// time, and finding one here costs a third of finding it in a map.
type memo[V any] [1 << memoBits]memoEntry[V]

type memoEntry[V any] struct {
	token string
	value V
}

// entry returns the one place where a token can be, which may hold another.
func (m *memo[V]) entry(token string) *memoEntry[V] {
	const mix = 0x9e3779b97f4a7c15
	hash := uint64(len(token))
	switch n := len(token); {
	case n >= 8:
		hash += load64(token)*mix + load64(token[n-8:])
	case n >= 4:
		hash += uint64(load32(token))<<32 | uint64(load32(token[n-4:]))
	case n > 0:
		hash |= uint64(token[0])<<8 | uint64(token[n/2])<<16 | uint64(token[n-1])<<24
	}
	return &m[(hash^hash>>29)*mix>>(64-memoBits)]
}

// load32 and load64 read the first bytes of a string as a little-endian number, in one instruction.
func load32(s string) uint32 {
	_ = s[3]
	return uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24
}

func load64(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}
