package device

// Whole returns all of the allocation that b is a part of. For memory that does not tell its size, it ends where b does.
func (b Buffer) Whole() Buffer {
	if sized, ok := b.Memory.(interface{ Size() int }); ok {
		return Buffer{b.Memory, 0, sized.Size()}
	}
	return Buffer{b.Memory, 0, b.Offset + b.Size}
}
