package ptxattention

import (
	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// An Order numbers the tiles of queries. Heads go in bands whose K and V fit in the L2 cache,
// and within a band the last queries go first, since a causal mask gives them the most keys.
type Order struct {
	k       *Kernel
	queries int
	// These are U32s: the heads of a sequence and of all, the tiles of a head, and the heads of a band.
	heads, allHeads, tiles, band ptx.Operand
}

// Order adds the parameters for tiles of so many queries.
func (k *Kernel) Order(queries int) Order {
	return Order{k, queries, k.Param("heads", ptx.U32), k.Param("all_heads", ptx.U32), k.Param("head_tiles", ptx.U32), k.Param("band", ptx.U32)}
}

// Args returns the arguments for those parameters, and the number of tiles.
func (o Order) Args(s contract.AttentionSize) (args []device.Arg, tiles int) {
	const bandBytes = 8 << 20
	c, heads, tall, band := o.k.Config, s.Batch*s.Heads, intmath.CeilDiv(s.Queries, o.queries), 1
	if c.Causal {
		band = min(max(bandBytes/c.Type.Bytes(2*max(s.Keys, 1)*c.HeadSize), 1)*s.Share(), heads)
	}
	return []device.Arg{U32(s.Heads), U32(heads), U32(tall), U32(band)}, heads * tall
}

// Count returns the number of tiles, as a U32.
func (o Order) Count() ptx.Operand { return o.k.Mul(o.allHeads, o.tiles) }

// Place returns the tile with a number, a U32. It reads the lengths of its sequence.
func (o Order) Place(number ptx.Operand) Place {
	k := o.k
	divide := func(x, y ptx.Operand) (quotient, remainder ptx.Operand) {
		quotient = k.Div(x, y)
		return quotient, k.Sub(x, k.Mul(quotient, y))
	}
	band, rest := divide(number, k.Mul(o.band, o.tiles))
	first := k.Mul(band, o.band)
	rank, within := divide(rest, k.Min(o.band, k.Sub(o.allHeads, first)))
	sequence, head := divide(k.Add(first, within), o.heads)
	return Place{k.Sequence(sequence), head, k.Signed(k.Mad(k.Sub(o.tiles, rank), ptx.Imm(o.queries), ptx.Imm(uint32(-o.queries))))}
}

// Span returns the keys that any query of a tile sees.
func (o Order) Span(tile Place) (first, end ptx.Operand) {
	return o.k.Span(tile.Sequence, tile.Query, o.k.Add(tile.Query, ptx.Imm(o.queries-1)))
}

// Backward returns where the last block of so many keys starts, and the start at which to stop. There is always one block.
// The earliest may start before key 0.
func (o Order) Backward(tile Place, keys int) (key, stop ptx.Operand) {
	k := o.k
	first, end := o.Span(tile)
	key = k.Sub(end, ptx.Imm(keys))
	return key, k.Min(k.Sub(first, ptx.Imm(keys)), k.Sub(key, ptx.Imm(1)))
}

// Unmasked returns the least and the greatest start of a block of so many keys that every query of a tile sees whole.
func (o Order) Unmasked(tile Place, keys int) (least, most ptx.Operand) {
	k := o.k
	least, _ = k.Sees(tile.Sequence, k.Add(tile.Query, ptx.Imm(o.queries-1)))
	_, end := k.Sees(tile.Sequence, tile.Query)
	return least, k.Sub(end, ptx.Imm(keys))
}
