package layout

// The size of one CTA's tensor memory, in 32-bit cells.
const (
	TensorLanes   = 128
	TensorColumns = 512
)

// TensorAddress returns the tensor-memory address of a cell. Addresses add up
// lane by lane and column by column, so it also serves as an offset.
func TensorAddress(lane, column int) uint32 { return uint32(lane<<16 | column) }

// SplitTensorAddress is the inverse of TensorAddress.
func SplitTensorAddress(address uint32) (lane, column int) {
	return int(address >> 16), int(address & 0xFFFF)
}

// AccumulatorCell returns where tcgen05.mma keeps an element of D: in which CTA of
// the pair, and how many lanes and columns past the instruction's address for D.
func (d InstructionDescriptor) AccumulatorCell(row, col int) (cta, lane, column int) {
	perCTA := d.M / d.CTAs()
	cta, row = row/perCTA, row%perCTA
	if width := d.N / d.Runs(); perCTA*d.Runs() == TensorLanes {
		return cta, row + col/width*perCTA, col % width
	}
	return cta, row/16*32 + row%16, col // each warp's quarter is half used
}

// Runs returns into how many runs of columns a row of D is cut, each lying below the one before so that all lanes are used.
// Each run has its own copy of what else is in tensor memory: A, its metadata and the scale factors.
func (d InstructionDescriptor) Runs() int {
	if d.WeightStationary || d.Pair && !d.Sparse {
		return TensorLanes * d.CTAs() / d.M
	}
	return 1
}

// MetadataCell returns where the code of a chunk of a row of a sparse A lies, given the lane of that row's
// sums: in which lane, how many columns past the instruction's address, and from which bit.
func (d InstructionDescriptor) MetadataCell(rowLane, chunk int) (lane, column, bit int) {
	if d.Kind > KindTF32 {
		return rowLane, chunk / 8, chunk % 8 * 4
	}
	return rowLane&^8 + chunk/4*8, d.Selector, rowLane&8*2 + chunk%4*4
}

// ScaleCell returns the cell, past the instruction's address for them, that holds the scale
// factors of a row of A or a column of B. Each quarter of the lanes has its own copy.
func ScaleCell(index int) (lane, column int) { return index % 32, index / 32 }

// Scale factors travel in tiles that one tcgen05.cp.32x128b.warpx4 puts in their cells.
const (
	ScaleTileRows   = 128 // rows of A, or columns of B
	ScaleTileBlocks = 4   // factors of each row
	ScaleTileBytes  = ScaleTileRows * ScaleTileBlocks
)

// ScaleTile describes such a tile in shared memory to tcgen05.cp.
func ScaleTile() SharedDescriptor { return SharedDescriptor{Stride: 8 * 16} }

// ScaleLayout is the order in global memory of the scale factors of a matrix with Rows rows
// of Blocks factors each: tile after tile along K, then down the rows, as cuBLASLt and CUTLASS have it.
type ScaleLayout struct{ Rows, Blocks int }

func (s ScaleLayout) tilesPerRow() int { return (s.Blocks + ScaleTileBlocks - 1) / ScaleTileBlocks }

// Bytes returns the size of the factors, padded to whole tiles.
func (s ScaleLayout) Bytes() int {
	return (s.Rows + ScaleTileRows - 1) / ScaleTileRows * s.tilesPerRow() * ScaleTileBytes
}

// Offset returns the index of the byte that scales a block of a row.
func (s ScaleLayout) Offset(row, block int) int {
	tile := row/ScaleTileRows*s.tilesPerRow() + block/ScaleTileBlocks
	lane, column := ScaleCell(row % ScaleTileRows)
	return tile*ScaleTileBytes + lane*16 + column*4 + block%ScaleTileBlocks
}
