package spirv

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"unicode/utf8"
	"unsafe"
)

// HeaderWords is the number of words before a module's first instruction.
const HeaderWords = 5

// Header is the start of a module.
type Header struct {
	Version   Version
	Generator uint32 // a tool's number (see [GeneratorName]) above its 16-bit version
	Bound     ID     // above every id in the module
	Schema    uint32
}

// Append adds the magic number and the header to dst.
func (h Header) Append(dst []uint32) []uint32 {
	return append(dst, Magic, uint32(h.Version), h.Generator, uint32(h.Bound), h.Schema)
}

// CheckVersion returns an error unless the version is one that the grammar knows.
func (h Header) CheckVersion() error {
	if v := h.Version; v < Version1_0 || v > LatestVersion || v&0xff != 0 {
		return fmt.Errorf("the header's version is %#08x, but must be one from %v to %v", uint32(v), Version1_0, LatestVersion)
	}
	return nil
}

// IDs returns about how many ids a module of these words has. Unlike Bound, that is safe to allocate for.
func (h Header) IDs(words []uint32) int { return int(min(int64(h.Bound), int64(len(words)))) }

// IsBinary reports whether data starts with the magic number, in either byte order.
func IsBinary(data []byte) bool {
	return len(data) >= 4 && binary.LittleEndian.Uint32(data) == Magic || isBigEndian(data)
}

func isBigEndian(data []byte) bool {
	return len(data) >= 4 && binary.BigEndian.Uint32(data) == Magic
}

// ReadBinary splits a module of either byte order into its header and the words
// of its instructions. The words share memory with data where they can.
func ReadBinary(data []byte) (Header, []uint32, error) {
	switch start := data[:min(len(data), 64)]; {
	case len(data) == 0:
		return Header{}, nil, errors.New("the input is empty, where a binary SPIR-V module is expected")
	case !IsBinary(data) && utf8.Valid(start) && !bytes.Contains(start, []byte{0}):
		return Header{}, nil, errors.New("the input is text, where a binary SPIR-V module is expected; assemble it first")
	case !IsBinary(data):
		return Header{}, nil, fmt.Errorf("the input is not a SPIR-V module, which starts with the word %#08x", Magic)
	case len(data)%4 != 0 || len(data) < 4*HeaderWords:
		return Header{}, nil, fmt.Errorf("the module is cut short: it has %d bytes, but must have a %d-byte header and whole 4-byte words", len(data), 4*HeaderWords)
	}
	words := nativeWords(data)
	if words[0] != Magic {
		words = swapBytes(words)
	}
	return Header{Version(words[1]), words[2], ID(words[3]), words[4]}, words[HeaderWords:], nil
}

// nativeWords views data as words, and copies it only if it is not aligned.
func nativeWords(data []byte) []uint32 {
	if start := unsafe.Pointer(unsafe.SliceData(data)); uintptr(start)%4 == 0 {
		return unsafe.Slice((*uint32)(start), len(data)/4)
	}
	words := make([]uint32, len(data)/4)
	copy(nativeBytes(words), data)
	return words
}

func nativeBytes(words []uint32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), 4*len(words))
}

func swapBytes(words []uint32) []uint32 {
	swapped := make([]uint32, len(words))
	for i, word := range words {
		swapped[i] = bits.ReverseBytes32(word)
	}
	return swapped
}

// Bytes returns words in little-endian order, as a .spv file holds them. The
// bytes share memory with words where they can.
func Bytes(words []uint32) []byte {
	if binary.NativeEndian.Uint16([]byte{1, 0}) != 1 {
		words = swapBytes(words)
	}
	return nativeBytes(words)
}

// Raw is one encoded instruction, its first word included.
type Raw []uint32

// Opcode returns the opcode in the first word.
func (in Raw) Opcode() Opcode {
	if len(in) == 0 {
		return OpcodeNop
	}
	return Opcode(in[0])
}

// Append adds the instruction to dst, if its first word states its length.
func (in Raw) Append(dst []uint32) ([]uint32, error) {
	if !in.whole() {
		return dst, in.lengthError()
	}
	return append(dst, in...), nil
}

func (in Raw) whole() bool { return len(in) > 0 && int(in[0]>>16) == len(in) }

// lengthError says that an instruction's first word does not state its length. It is a plain value, so that Cut, which returns it, can be inlined.
type lengthError struct {
	first uint32
	words int
}

func (e lengthError) Error() string {
	if e.first>>16 == 0 {
		return "an instruction has a word count of 0, but must have at least its first word"
	}
	return fmt.Sprintf("an instruction of opcode %d states %d words, but %d are there", uint16(e.first), e.first>>16, e.words)
}

func (in Raw) lengthError() error {
	if len(in) == 0 {
		return lengthError{}
	}
	return lengthError{in[0], len(in)}
}

// Cut returns the first instruction in words, and the words after it.
func Cut(words []uint32) (in Raw, rest []uint32, err error) {
	if len(words) > 0 {
		if n := int(words[0] >> 16); n > 0 && n <= len(words) {
			return words[:n:n], words[n:], nil
		}
	}
	return nil, nil, Raw(words).lengthError()
}

// AppendString adds a literal string, which must hold no NUL, and the NULs that end it.
func AppendString[S string | []byte](dst []uint32, s S) []uint32 {
	dst, _ = appendString(dst, s)
	return dst
}

// appendString looks for a NUL as it goes, since most strings are too short to repay a call for that.
func appendString[S string | []byte](dst []uint32, s S) (_ []uint32, hasNUL bool) {
	var word, nuls uint32
	if len(s) < 4 {
		for i := range len(s) {
			word |= uint32(s[i]) << (8 * i)
			hasNUL = hasNUL || s[i] == 0
		}
		return append(dst, word), hasNUL
	}
	for at := 0; ; at += 4 {
		start := min(at, len(s)-4) // the last word is read with some of the one before
		four := s[start : start+4]
		word = uint32(four[0]) | uint32(four[1])<<8 | uint32(four[2])<<16 | uint32(four[3])<<24
		nuls |= (word - 0x01010101) &^ word
		if dst = append(dst, word>>(8*uint(at-start))); at > start {
			return dst, nuls&0x80808080 != 0
		}
	}
}

// StringBytes returns the literal string that words start with, and how many
// words it takes: 0 if no NUL ends it. The bytes share memory with words where they can.
func StringBytes(words []uint32) (text []byte, count int) {
	text = Bytes(words)
	end := bytes.IndexByte(text, 0)
	if end < 0 {
		return nil, 0
	}
	return text[:end:end], end/4 + 1
}
