package parts

import (
	"fmt"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
)

// scaleTileColumns is the tensor memory that a tile of scale factors fills: a column for every 32 rows.
const scaleTileColumns = layout.ScaleTileRows / warpSize

// Scales is the scale factors of an M×K or N×K tile of FP4, in tensor memory.
type Scales struct {
	memory *TensorMemory
	of     Shape
	column int
}

// scaleTiles returns how many tiles of [layout.ScaleLayout] a tile's factors are, down and along K.
func scaleTiles(of Shape) (tall, deep int) {
	return of.Rows / layout.ScaleTileRows, of.Type.Scales(of.Columns) / layout.ScaleTileBlocks
}

// ScaleColumns returns the columns of tensor memory that a tile's scale factors take.
func ScaleColumns(of Shape) int {
	tall, deep := scaleTiles(of)
	return tall * deep * scaleTileColumns
}

// ScaleTensor returns how TMA brings a tile's scale factors to an unswizzled tile. The tensor has the order of [layout.ScaleLayout]:
// its axes are the tiles of factors down, those along K, and each one's 128 words.
func ScaleTensor(of Shape) Tensor {
	tall, deep := scaleTiles(of)
	return Tensor{Tile: Shape{dtype.U32, tall * deep, layout.ScaleTileBytes / 4}, Rank: 3, Planes: tall, Unswizzled: true}
}

// Scales returns room for a tile's scale factors, from a column on. In a pair, each block has those of all of B.
func (m *TensorMemory) Scales(of Shape, column int) Scales {
	if block := of.Type.ScaleBlock(); block == 0 || !of.divides(layout.ScaleTileRows, block*layout.ScaleTileBlocks) {
		m.k.Fail(fmt.Errorf("%v has no whole tiles of scale factors; want FP4, and a multiple of %d rows by %d factors", of, layout.ScaleTileRows, layout.ScaleTileBlocks))
	}
	m.holds(column, ScaleColumns(of))
	return Scales{m, of, column}
}

// Load starts to copy the factors from the tile that ScaleTensor fills. The thread's later products see them with no wait.
func (s Scales) Load(from Shared) {
	k := s.memory.k
	if want := ScaleTensor(s.of).Tile; from.Shape() != want || from.swizzle != layout.SwizzleNone {
		k.Fail(fmt.Errorf("the scale factors of %v come in an unswizzled tile of %v, not %v with swizzle %v", s.of, want, from.Shape(), from.swizzle))
		return
	}
	word, err := layout.ScaleTile().Tcgen05()
	k.Fail(err)
	tall, deep := scaleTiles(s.of)
	for down := range tall {
		for along := range deep {
			to, _ := s.find(along * layout.ScaleTileBlocks * s.of.Type.ScaleBlock())
			ptx.Tcgen05Cp{
				CTAGroup: s.memory.group, Shape: ptx.TmemShape32x128b, Warps: ptx.WarpsAll,
				Dst: to.Offset(int64(down * scaleTileColumns)), SrcDesc: descriptor(k, word, from.chunk, from.offset(down*deep+along, 0)),
			}.Emit(k)
		}
	}
}

// find returns where the factors of a column of the tile lie: an address, and a byte of its cells.
// The tiles below one another are neighbours there, as a multiplication wants.
func (s Scales) find(column int) (address ptx.Operand, id int) {
	tall, _ := scaleTiles(s.of)
	factor := s.of.Type.Scales(column)
	return s.memory.address.Offset(int64(s.column + factor/layout.ScaleTileBlocks*tall*scaleTileColumns)), factor % layout.ScaleTileBlocks
}

// Scaled is a shared tile of FP4 with its scale factors, as a [Factor].
type Scaled struct {
	tile   Shared
	scales Scales
}

// ScaledBy pairs the tile with its scale factors.
func (s Shared) ScaledBy(scales Scales) Scaled {
	if of := scales.of; of.Type != s.stored.Type || of.Columns != s.stored.Columns || of.Rows < s.stored.Rows {
		s.k.Fail(fmt.Errorf("the scale factors are of %v, and the tile is %v", of, s.stored))
		return Scaled{}
	}
	return Scaled{s, scales}
}

// Shape returns the tile's type and size.
func (s Scaled) Shape() Shape { return s.tile.Shape() }
