package coopmatrix

import "github.com/gpuisa/gpuisa/dtype"

// side returns the subgroups along each side of a tile: a square of four, unless they split K.
func (s shape) side() int {
	if s.Split > 1 {
		return 1
	}
	return 2
}

func (s shape) subgroups() int { return s.side() * s.side() * s.Split }
func (s shape) threads() int   { return s.subgroups() * s.SubgroupSize }

// down and across count the matrices that a subgroup accumulates.
func (s shape) down() int   { return s.Tile.M / s.side() / s.Instruction.M }
func (s shape) across() int { return s.Tile.N / s.side() / s.Instruction.N }

// A slab is the part of A or B that workgroup memory holds at a time, as rows that lie as they do in the buffer.
type slab struct {
	dtype.Type
	transposed bool
	// It has rows of length elements, which are so many units in the buffer.
	rows, length, units int
	// first is the unit at which it is staged, and stride the units from one staged row to the next.
	first, stride int
}

// perUnit returns the elements in a unit of the buffer.
func (s slab) perUnit() int { return unitBytes * 8 / s.Bits() }

func (s slab) end() int { return s.first + s.rows*s.stride }

// slabs returns those of A and B.
func (s shape) slabs() [2]slab {
	place := func(t dtype.Type, transposed bool, rows, first int) slab {
		length := s.Tile.K
		if transposed {
			rows, length = length, rows
		}
		// One unit of padding spreads the rows over the banks.
		return slab{t, transposed, rows, length, t.Bytes(length) / unitBytes, first, s.staged.Bytes(length)/unitBytes + 1}
	}
	a := place(s.Types().A(), s.Form.TransposedA, s.Tile.M, 0)
	return [2]slab{a, place(s.Type, s.Form.TransposedB, s.Tile.N, a.end())}
}

// A piece is one row of a subgroup's sums on their way to D, where the slabs were. pieceStride is the units from one of its rows to the next.
func (s shape) pieceStride() int { return s.sum.Bytes(s.Tile.N/s.side())/unitBytes + 2 }
func (s shape) pieceUnits() int  { return s.Instruction.M * s.pieceStride() }

func (s shape) sharedUnits() int { return max(s.slabs()[1].end(), s.subgroups()*s.pieceUnits()) }

func (s shape) sharedBytes() int {
	if s.mends() {
		return s.sharedUnits()*unitBytes + 4*(s.Tile.M+s.Tile.N)
	}
	return s.sharedUnits() * unitBytes
}

// cells returns into how many elements of workgroup memory a unit is cut, since a matrix can start only at an element.
func (s shape) cells() int {
	return max(unitBytes/s.staged.Bytes(min(s.Instruction.M, s.Instruction.N, s.Instruction.K)), 1)
}

// mends reports whether an operand may have values that the matrices cannot hold.
func (s shape) mends() bool {
	return s.Type == dtype.Int4 || s.Type == dtype.BF16 && s.staged != s.Type
}
