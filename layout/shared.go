package layout

import (
	"fmt"
	"math/bits"
	"slices"
)

// Major names the dimension of an operand that is contiguous in shared memory.
type Major uint8

// A row-major A and a column-major B are both KMajor. PTX calls MNMajor "transposed".
const (
	KMajor Major = iota
	MNMajor
)

// SharedDescriptor locates an operand of wgmma or tcgen05 in shared memory.
// Start, Leading and Stride are in bytes, and multiples of 16 below 256 KiB.
//
// Start is the lowest field of the encoded form. So a kernel can encode a descriptor
// with Start 0 when it is built, and add (address&0x3FFFF)>>4 to that when it runs.
type SharedDescriptor struct {
	Start   uint32
	Leading uint32 // the manual's leading-dimension byte offset; see Address
	Stride  uint32 // the manual's stride-dimension byte offset
	Swizzle Swizzle
	// BaseOffset is the 128-byte row, 0 to 7, at which the swizzle's pattern begins.
	// It is 0 for a tile at a multiple of Swizzle.Alignment.
	BaseOffset uint8
	// LeadingIsAddress makes Leading the address at which a K-major row goes on once it reaches
	// a multiple of 128 bytes. sm_103a has it, for rows of 48 bytes and Swizzle128B.
	LeadingIsAddress bool
}

// KMajorTile describes a tile whose rows each hold s.Bytes() bytes of K and follow
// one another, which is how TMA stores a box of that width. s must not be SwizzleNone.
func KMajorTile(s Swizzle) SharedDescriptor {
	return SharedDescriptor{Leading: 16, Stride: uint32(s.Alignment()), Swizzle: s}
}

// MNMajorTile describes a tile made of boxes that follow one another, each of k rows
// that hold s.Bytes() bytes of M or N. s must not be SwizzleNone.
func MNMajorTile(s Swizzle, k int) SharedDescriptor {
	return SharedDescriptor{Leading: uint32(k * s.Bytes()), Stride: uint32(s.Alignment()), Swizzle: s}
}

// Address returns where a byte of the operand lies. Offset counts bytes along the
// contiguous dimension, and line counts elements along the other.
func (d SharedDescriptor) Address(major Major, line, offset uint32) uint32 {
	width := uint32(d.Swizzle.Bytes())
	lines := uint32(8) // in one repeat of the pattern
	if d.Swizzle == Swizzle128BAtom32B {
		lines = 4
	}
	nextLines, nextBytes := d.Stride, d.Leading
	if major == MNMajor && d.Swizzle == SwizzleNone {
		nextLines, nextBytes = nextBytes, nextLines
	}
	if past := d.Start%width + offset; d.LeadingIsAddress && past >= width {
		d.Start, offset = d.Leading, past-width
	}
	// Both sizes are powers of two.
	inLines, inBytes := line&(lines-1), offset&(width-1)
	address := d.Start + inLines*width + inBytes +
		line>>bits.TrailingZeros32(lines)*nextLines + offset>>bits.TrailingZeros32(width)*nextBytes
	shift, mask := d.Swizzle.Bits()
	return address ^ ((address-uint32(d.BaseOffset)<<7)>>shift)&mask
}

const (
	offsetLimit  = 1 << 18
	commonFields = 0x3FFF | 0x3FFF<<16 | 0x3FFF<<32 | 7<<49
	modeShift    = 61
	// tcgen05Version fills bits 46 to 48 of every tcgen05 descriptor.
	tcgen05Version = 1 << 46
	addressMode    = 1 << 52
	noMode         = Swizzle(0xFF)
)

// modes gives the swizzle for each value of a descriptor's top three bits. wgmma has the even ones.
var modes = [8]Swizzle{SwizzleNone, Swizzle128BAtom32B, Swizzle128B, noMode, Swizzle64B, noMode, Swizzle32B, noMode}

// Validate returns an error if a field cannot be encoded.
func (d SharedDescriptor) Validate() error {
	for i, v := range [...]uint32{d.Start, d.Leading, d.Stride} {
		if v%16 != 0 || v >= offsetLimit {
			name := [...]string{"start address", "leading offset", "stride offset"}[i]
			return fmt.Errorf("shared-memory descriptor: %s is %d; want a multiple of 16 below %d", name, v, offsetLimit)
		}
	}
	switch {
	case !d.Swizzle.Valid():
		return fmt.Errorf("shared-memory descriptor: unknown %v", d.Swizzle)
	case d.BaseOffset > 7:
		return fmt.Errorf("shared-memory descriptor: base offset is %d; want 0 to 7", d.BaseOffset)
	case d.BaseOffset != 0 && d.Swizzle == SwizzleNone:
		return fmt.Errorf("shared-memory descriptor: base offset is %d with no swizzle; want 0", d.BaseOffset)
	case d.LeadingIsAddress && (d.Swizzle != Swizzle128B || d.BaseOffset != 0):
		return fmt.Errorf("shared-memory descriptor: a leading address with swizzle %v and base offset %d; want 128B and 0", d.Swizzle, d.BaseOffset)
	}
	return nil
}

func (d SharedDescriptor) encode(fixed uint64) (uint64, error) {
	if err := d.Validate(); err != nil {
		return 0, err
	}
	mode := slices.Index(modes[:], d.Swizzle)
	return fixed | uint64(d.Start>>4) | uint64(d.Leading>>4)<<16 | uint64(d.Stride>>4)<<32 |
		uint64(d.BaseOffset)<<49 | uint64(flag(d.LeadingIsAddress))*addressMode | uint64(mode)<<modeShift, nil
}

// Wgmma encodes d as an operand of wgmma.mma_async.
func (d SharedDescriptor) Wgmma() (uint64, error) {
	if d.Swizzle == Swizzle128BAtom32B {
		return 0, fmt.Errorf("shared-memory descriptor: wgmma has no swizzle %v; want none, 32B, 64B or 128B", d.Swizzle)
	}
	if d.LeadingIsAddress {
		return 0, fmt.Errorf("shared-memory descriptor: wgmma has no leading address; want an offset")
	}
	return d.encode(0)
}

// Tcgen05 encodes d as an operand of tcgen05.mma or tcgen05.cp.
func (d SharedDescriptor) Tcgen05() (uint64, error) { return d.encode(tcgen05Version) }

// DecodeWgmma is the inverse of SharedDescriptor.Wgmma.
func DecodeWgmma(word uint64) (SharedDescriptor, error) {
	return decodeShared(word, commonFields|6<<modeShift)
}

// DecodeTcgen05 is the inverse of SharedDescriptor.Tcgen05.
func DecodeTcgen05(word uint64) (SharedDescriptor, error) {
	if version := word >> 46 & 7; version != 1 {
		return SharedDescriptor{}, fmt.Errorf("shared-memory descriptor %#016x: bits 46 to 48 hold %d; tcgen05 wants 1", word, version)
	}
	return decodeShared(word, commonFields|tcgen05Version|addressMode|7<<modeShift)
}

func decodeShared(word, known uint64) (SharedDescriptor, error) {
	if stray := word &^ known; stray != 0 {
		return SharedDescriptor{}, fmt.Errorf("shared-memory descriptor %#016x: reserved bits %#x are set; want 0", word, stray)
	}
	d := SharedDescriptor{
		Start:      uint32(word&0x3FFF) << 4,
		Leading:    uint32(word>>16&0x3FFF) << 4,
		Stride:     uint32(word>>32&0x3FFF) << 4,
		BaseOffset: uint8(word >> 49 & 7),
		Swizzle:    modes[word>>modeShift],

		LeadingIsAddress: word&addressMode != 0,
	}
	if d.Swizzle == noMode {
		return SharedDescriptor{}, fmt.Errorf("shared-memory descriptor %#016x: swizzle mode is %d; want 0, 1, 2, 4 or 6", word, word>>modeShift)
	}
	return d, d.Validate()
}
