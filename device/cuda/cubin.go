package cuda

import (
	"bytes"
	"debug/elf"
)

// wholeCubin reports whether all of a cubin is there. The driver is not told its length, and would read on past the end.
func wholeCubin(image []byte) bool {
	file, err := elf.NewFile(bytes.NewReader(image))
	if err != nil {
		return false
	}
	inside := func(offset, size uint64) bool {
		return offset <= uint64(len(image)) && size <= uint64(len(image))-offset
	}
	for _, s := range file.Sections {
		// Some of NVIDIA's own kinds of section take no room in the file either.
		if s.Type != elf.SHT_NOBITS && s.Type < elf.SHT_LOPROC && !inside(s.Offset, s.FileSize) {
			return false
		}
	}
	for _, segment := range file.Progs {
		if !inside(segment.Off, segment.Filesz) {
			return false
		}
	}
	return true
}
