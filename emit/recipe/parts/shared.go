package parts

import (
	"fmt"

	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
)

// usualLowWord is that of a K-major descriptor for address 0. A tile keeps it in its chunk, which spares a loop an addition.
const usualLowWord = 1 << 16

// swizzleRows is the number of rows after which every swizzle repeats.
const swizzleRows = 8

// Swizzle returns the swizzle that a [Shared] tile of this shape gets: the widest that divides its rows.
func (s Shape) Swizzle() layout.Swizzle {
	for _, swizzle := range [...]layout.Swizzle{layout.Swizzle128B, layout.Swizzle64B, layout.Swizzle32B} {
		if s.rowBytes()%swizzle.Bytes() == 0 {
			return swizzle
		}
	}
	return layout.SwizzleNone
}

// A Shared is a tile in shared memory, or a part of one. Its rows are contiguous, unless it is Transposed.
//
// A tile that is wider than its swizzle lies in panels, side by side in the matrix and one after another in memory,
// which is how TMA brings it and how the tensor cores read it. A Shared is a value: its methods return other views
// of the same memory, and write the address arithmetic where they are called. So take parts outside a loop, and stages inside.
type Shared struct {
	k *ptxbuild.Function
	// stored is the shape as it lies in memory.
	stored     Shape
	transposed bool
	swizzle    layout.Swizzle
	// A panel has rows of width bytes, and takes panelBytes. The tiles of a ring lie stageBytes apart.
	width, panelBytes, stageBytes int

	// address has the whole rows and panels that are known only at run time. chunk is the same as a descriptor's low word.
	address, chunk ptx.Operand
	// start is the whole tile's distance from there, and top and left are the rows and bytes of the part.
	start, top, left int
	// inset, if it is set, is further bytes within a panel, and insetMask the bits that it may have.
	inset     ptx.Operand
	insetMask int
}

// NewShared takes a ring of so many swizzled tiles from dynamic shared memory, and returns the first.
// Rows are a multiple of 8, and each is whole 16 bytes.
func NewShared(k *ptxbuild.Function, s Shape, stages int) Shared {
	return newShared(k, s, s.Swizzle(), stages)
}

// NewUnswizzled is NewShared for plain row-major tiles, which no tensor core reads as matrices.
func NewUnswizzled(k *ptxbuild.Function, s Shape, stages int) Shared {
	return newShared(k, s, layout.SwizzleNone, stages)
}

func newShared(k *ptxbuild.Function, s Shape, swizzle layout.Swizzle, stages int) Shared {
	const tmaAlignment = 128
	if stages < 1 || stages > maxExtent {
		k.Fail(fmt.Errorf("a ring has %d tiles; it must have 1 to %d", stages, maxExtent))
	}
	align := max(swizzle.Alignment(), tmaAlignment)
	stageBytes := intmath.RoundUp(s.Bytes(), align)
	return SharedAt(k, k.DynamicShared(max(stages*stageBytes, 0), align), s, swizzle, stageBytes)
}

// SharedAt returns a tile in memory of your own, at an address that is a multiple of the swizzle's alignment.
// The tiles of its ring lie stageBytes apart.
func SharedAt(k *ptxbuild.Function, address ptx.Operand, s Shape, swizzle layout.Swizzle, stageBytes int) Shared {
	// A descriptor's address has 18 bits. In a cluster, the bits above them say which block it is in.
	const addressMask = 1<<18 - 1
	t := Shared{k: k, stored: s, swizzle: swizzle, width: swizzle.Bytes(), stageBytes: stageBytes}
	// Tiles at constant offsets from one address then share the arithmetic of their stages.
	t.start, address = int(address.Value()), address.Offset(-address.Value())
	t.address = address
	rows, align := swizzleRows, swizzle.Alignment()
	if swizzle == layout.SwizzleNone {
		t.width, rows, align = max(s.rowBytes()/chunkBytes, 1)*chunkBytes, 1, chunkBytes
	}
	if swizzle > layout.Swizzle128B || !s.divides(rows, perBytes(s.Type, t.width)) || stageBytes < 0 || stageBytes%align != 0 {
		k.Fail(fmt.Errorf("a shared tile is %v with swizzle %v, in stages of %d bytes; want a multiple of %d rows, each a multiple of %d bytes, and stages of a multiple of %d",
			s, swizzle, stageBytes, rows, t.width, align))
	}
	t.panelBytes, t.chunk = s.Rows*t.width, k.Add(k.Div(k.And(address, ptx.Imm(addressMask)), ptx.Imm(chunkBytes)), ptx.Imm(usualLowWord))
	return t
}

// Shape returns the tile's type and size, as it is seen.
func (s Shared) Shape() Shape {
	if s.transposed {
		return s.stored.Transposed()
	}
	return s.stored
}

// Bytes returns the memory that the tile's elements take, which is what an mbarrier expects of a copy into it.
func (s Shared) Bytes() int { return s.stored.Bytes() }

// Transposed returns the same memory with rows and columns exchanged. As A, a transposed tile is MN-major; as B, K-major.
func (s Shared) Transposed() Shared {
	s.transposed = !s.transposed
	return s
}

// Address returns the address of the first element, before any swizzle.
func (s Shared) Address() ptx.Operand {
	address := s.address
	if s.inset.IsSet() {
		address = s.k.Index(address, s.inset, 1)
	}
	return address.Offset(int64(s.offset(0, 0)))
}

// offset returns how far from the address a byte of a stored row lies, before any swizzle.
func (s Shared) offset(row, bytes int) int {
	bytes += s.left
	return s.start + (s.top+row)*s.width + bytes/s.width*s.panelBytes + bytes%s.width
}

func (s Shared) moved(index ptx.Operand, bytes int) Shared {
	s.address, s.chunk = s.k.Index(s.address, index, bytes), s.k.Index(s.chunk, index, bytes/chunkBytes)
	return s
}

// Stage returns the same part of the ring's tile with that number, a U32.
func (s Shared) Stage(index ptx.Operand) Shared { return s.moved(index, s.stageBytes) }

// Rows returns so many rows from one on.
func (s Shared) Rows(first, count int) Shared { return s.cut(s.transposed, first, count) }

// Columns returns so many columns from one on.
func (s Shared) Columns(first, count int) Shared { return s.cut(!s.transposed, first, count) }

// RowBlock cuts the tile into blocks of so many rows, and returns the one whose number is a U32.
func (s Shared) RowBlock(index ptx.Operand, count int) Shared {
	return s.block(s.transposed, index, count)
}

// ColumnBlock is RowBlock for columns.
func (s Shared) ColumnBlock(index ptx.Operand, count int) Shared {
	return s.block(!s.transposed, index, count)
}

// cut narrows the stored rows, or their contents if along is set.
func (s Shared) cut(along bool, first, count int) Shared {
	extent, unit := &s.stored.Rows, swizzleRows
	if along {
		extent, unit = &s.stored.Columns, perBytes(s.stored.Type, chunkBytes)
	} else if s.swizzle == layout.SwizzleNone {
		unit = 1
	}
	if first < 0 || count < 1 || count > *extent-first || first%unit != 0 || count%unit != 0 {
		s.k.Fail(fmt.Errorf("cannot take %d from %d on of the %d in a shared tile of %v; both must be multiples of %d, within the tile", count, first, *extent, s.Shape(), unit))
		return s
	}
	if *extent = count; along {
		s.left += s.stored.Type.Bytes(first)
	} else {
		s.top += first
	}
	return s
}

func (s Shared) block(along bool, index ptx.Operand, count int) Shared {
	k, part, bytes := s.k, s.cut(along, 0, count), s.stored.Type.Bytes(count)
	switch {
	case part.stored == s.stored:
		return part
	case !along:
		return part.moved(index, count*s.width)
	case s.swizzle == layout.SwizzleNone:
		return part.moved(index, bytes)
	case bytes%s.width == 0:
		return part.moved(index, bytes/s.width*s.panelBytes)
	case s.width%bytes != 0 || s.left%s.width != 0 || s.inset.IsSet():
		k.Fail(fmt.Errorf("cannot cut rows of %v into blocks of %d bytes; a block must be whole panels of %d, or evenly divide a whole panel", s.stored.Type, bytes, s.width))
		return part
	}
	inPanel := ptx.Imm(s.width / bytes)
	part.inset, part.insetMask = k.Mul(k.Rem(index, inPanel), ptx.Imm(bytes)), s.width-bytes
	return part.moved(k.Div(index, inPanel), s.panelBytes)
}

// Swizzled returns where a byte of a tile lies, counted from the start of the tile. The tile's
// rows are as wide as the swizzle, and it starts at a multiple of the swizzle's alignment.
// To step along the row from there, xor the result with the distance, which must share no bit with offset.
func Swizzled(k *ptxbuild.Function, s layout.Swizzle, row, offset ptx.Operand) ptx.Operand {
	shift, mask := s.Bits()
	plain := k.Mad(row, ptx.Imm(s.Bytes()), offset)
	return k.Xor(plain, k.And(k.Shr(plain, ptx.Imm(shift)), ptx.Imm(mask)))
}

// At returns the address of the byte that holds an element, given its row and column as U32 registers.
func (s Shared) At(row, column ptx.Operand) ptx.Operand {
	if s.transposed {
		row, column = column, row
	}
	bytes := s.k.Div(s.k.Mul(column, ptx.Imm(s.stored.Type.Bits())), ptx.Imm(8))
	return s.locator(row, bytes, -1)(0, 0)
}

// locator returns what finds the bytes at constant distances from a thread's own row and byte, as stored. bits has those that its byte may have.
// The swizzle is computed once: a step along a row is then an xor, and one down by whole repeats is free.
func (s Shared) locator(row, bytes ptx.Operand, bits int) func(down, along int) ptx.Operand {
	k, width := s.k, ptx.Imm(s.width)
	if s.swizzle == layout.SwizzleNone {
		mine := k.Index(s.address, k.Mad(row, width, bytes), 1)
		return func(down, along int) ptx.Operand { return mine.Offset(int64(s.offset(down, along))) }
	}
	if s.inset.IsSet() {
		bytes, bits = k.Add(bytes, s.inset), bits|s.insetMask
	}
	place := func(down, along int) ptx.Operand {
		row, bytes := plus(k, row, down), plus(k, bytes, along)
		if bits >= 0 && bits+along < s.width {
			return Swizzled(k, s.swizzle, row, bytes)
		}
		return k.Mad(k.Div(bytes, width), ptx.Imm(s.panelBytes), Swizzled(k, s.swizzle, row, k.Rem(bytes, width)))
	}
	own, found := place(0, 0), map[[2]int]ptx.Operand{}
	return func(down, along int) ptx.Operand {
		odd, inPanel := down%swizzleRows, (s.left+along)%s.width
		address, known := found[[2]int{odd, inPanel}]
		if !known {
			offset := own
			if odd != 0 || inPanel&bits != 0 {
				offset = place(odd, inPanel)
			} else if inPanel != 0 {
				offset = k.Xor(own, ptx.Imm(inPanel))
			}
			address = k.Index(s.address, offset, 1)
			found[[2]int{odd, inPanel}] = address
		}
		return address.Offset(int64(s.offset(down-odd, along) - inPanel))
	}
}

// descriptors returns what makes the descriptor of a slice of the tile, which is M×K or N×K, from a row and a column on.
// Only the address in the low word differs between them: the swizzle goes by address, so a step along a row is a plain sum.
func (s Shared) descriptors(encode func(layout.SharedDescriptor) (uint64, error)) func(row, column int) ptx.Operand {
	k, d := s.k, layout.KMajorTile(s.swizzle)
	start := s.left%s.width | s.insetMask
	if s.transposed {
		d = layout.MNMajorTile(s.swizzle, s.panelBytes/s.width)
	}
	if s.swizzle == layout.SwizzleNone || start%sliceBytes != 0 || s.transposed && start != 0 && start+s.stored.rowBytes() > s.width {
		k.Fail(fmt.Errorf("a tensor core cannot read %v with swizzle %v from byte %d of a panel; it needs a swizzle, a start at a multiple of %d, and along M or N whole panels or a part of one",
			s.Shape(), s.swizzle, start, sliceBytes))
	}
	chunk := s.chunk
	if s.inset.IsSet() {
		chunk = k.Add(chunk, k.Div(s.inset, ptx.Imm(chunkBytes)))
	}
	word, err := encode(d)
	k.Fail(err)
	return func(row, column int) ptx.Operand {
		if s.transposed {
			row, column = column, row
		}
		return descriptor(k, word, chunk, s.offset(row, s.stored.Type.Bytes(column)))
	}
}

// descriptor adds an address to a descriptor that was encoded for address 0.
func descriptor(k *ptxbuild.Function, word uint64, chunk ptx.Operand, offset int) ptx.Operand {
	d := k.Reg(ptx.B64)
	low := k.Add(chunk, ptx.Imm(uint32(word)-usualLowWord+uint32(offset/chunkBytes)))
	ptx.Mov{Type: ptx.B64, D: d, AVec: []ptx.Operand{low, k.Var(ptx.U32, ptx.Imm(uint32(word>>32)))}}.Emit(k)
	return d
}

func (s Shared) major() layout.Major {
	if s.transposed {
		return layout.MNMajor
	}
	return layout.KMajor
}
