package spirv

import "unsafe"

// Most structs are flat: each field is one word, so they lie in memory as their
// instruction does after its first word. Their methods share the functions here,
// because a body for each of them is a large part of the time to compile this package.

func flatWords(first uint32, fields unsafe.Pointer) []uint32 {
	return unsafe.Slice((*uint32)(fields), first>>16-1)
}

//go:noinline
func appendFlat(dst []uint32, first uint32, fields unsafe.Pointer) ([]uint32, error) {
	return append(append(dst, first), flatWords(first, fields)...), nil
}

//go:noinline
func decodeFlat(in Raw, first uint32, fields unsafe.Pointer, name string) error {
	if !in.whole() || in[0] != first {
		return in.Mismatch(name)
	}
	copy(flatWords(first, fields), in[1:])
	return nil
}

//go:noinline
func emitFlat(to Sink, first uint32, fields unsafe.Pointer, form Form) ID {
	s := to.Stream()
	start, end := len(s.Words), len(s.Words)+int(first>>16)
	if s.Hook == nil || end+spareWords > cap(s.Words) {
		words, err := appendFlat(s.Words, first, fields)
		return s.Put(words, err, form)
	}
	in := s.Words[start:end]
	in[0] = first
	for i := 1; i < len(in); i++ { // copy's wide loads would stall on fields that were just stored
		in[i] = *(*uint32)(unsafe.Add(fields, 4*(i-1)))
	}
	return s.Hook(in, form)
}
