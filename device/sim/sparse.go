package sim

import (
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
)

// A sparsity reads the metadata of a sparse A. Each chunk of a row has a code of four bits, which names
// two of the chunk's four quarters. A holds only those two, so it is half as deep as B.
type sparsity struct {
	chunk   int  // elements of B's depth: 2 for tf32, whose quarters are half an element, 8 for packed 4-bit types, and else 4
	ordered bool // the quarters must come in rising order
}

func sparsityOf(elementBits int, ordered bool) sparsity {
	switch elementBits {
	case 32:
		return sparsity{2, ordered}
	case 4:
		return sparsity{8, ordered}
	}
	return sparsity{4, ordered}
}

// use notes, in a row's picks, which elements of B's depth the stored elements of a chunk meet. It reports a code that has no meaning.
func (s sparsity) use(w *warp, lane int, picks []uint8, row, chunk int, code uint32, undefined mark) {
	w.useUndefined(lane, undefined, "is used as sparsity metadata")
	first, second, stored, want := int(code&3), int(code>>2), s.chunk/2, ""
	switch {
	case s.chunk == 2 && code != 0b0100 && code != 0b1110:
		want = "tf32 has only 0b0100 and 0b1110"
	case first == second:
		want = "its two indices must differ"
	case s.ordered && first > second:
		want = "its low index must be the lesser"
	}
	if want != "" {
		w.fail(lane, Illegal, "the sparsity metadata of row %d, columns %d to %d, is 0b%04b; %s", row, chunk*s.chunk, (chunk+1)*s.chunk-1, code, want)
	}
	for i := range stored {
		quarter := first
		if 2*i >= stored {
			quarter = second
		}
		picks[chunk*stored+i] = uint8(chunk*s.chunk + quarter*s.chunk/4 + i%max(stored/2, 1))
	}
}

// registerMetadata is the metadata of a sparse mma or wgmma.
type registerMetadata struct {
	sparsity
	register operand
	where    places // in 16 rows of 16 chunks, of which the selector picks some columns
	selector int
}

func (d *decoder) registerMetadata(metadata, selector ptx.Operand, elementBits int, ordered bool) *registerMetadata {
	m := &registerMetadata{
		sparsity: sparsityOf(elementBits, ordered), register: d.source(metadata, ptx.B32),
		where: d.placesOf(layout.SparseMetadata(elementBits), 8, 16), selector: int(selector.Value()),
	}
	d.conveys([]operand{m.register}) // only some lanes' bits of it are read
	return m
}

// read fills in the picks of a warp's 16 rows.
func (m *registerMetadata) read(w *warp, picks []uint8) {
	k := len(picks) / rowsPerWarp
	chunks, words := 2*k/m.chunk, w.reg(m.register)
	if (m.selector+1)*chunks > 16 {
		w.fail(0, Illegal, "the sparsity selector is %d; for this shape it must be below %d", m.selector, 16/chunks)
	}
	for value := range m.where {
		for l, index := range &m.where[value] {
			row, chunk, code := int(index)/16, int(index)%16-m.selector*chunks, uint32(words[l]>>(4*value)&15)
			if chunk >= 0 && chunk < chunks {
				m.use(w, l, picks[row*k:], row, chunk, code, w.markOf(m.register, l).field(4*value, 4))
			}
		}
	}
}

// sparseOperands are what a sparse instruction has beyond its dense form. They are unset for a dense one.
type sparseOperands struct {
	metadata, selector ptx.Operand
	ordered            bool
}

// asWarpProduct returns any kind of mma in the dense one's struct, or nil for another instruction.
func asWarpProduct(x ptx.Instruction) (*ptx.Mma, sparseOperands) {
	switch x := x.(type) {
	case *ptx.Mma:
		return x, sparseOperands{}
	case *ptx.MmaSp:
		return &ptx.Mma{
			Shape: x.Shape, DType: x.DType, AType: x.AType, BType: x.BType, CType: x.CType, SatFinite: x.SatFinite,
			D: x.D, A: x.A, B: x.B, C: x.C,
		}, sparseOperands{x.Metadata, x.Selector, false}
	case *ptx.MmaSpOrderedMetadata:
		return &ptx.Mma{
			Shape: x.Shape, DType: x.DType, AType: x.AType, BType: x.BType, CType: x.CType, SatFinite: x.SatFinite,
			Kind: x.Kind, BlockScale: x.BlockScale, ScaleVec: x.ScaleVec, SType: x.SType,
			D: x.D, A: x.A, B: x.B, C: x.C, ScaleA: x.ScaleA, SelectA: x.SelectA, ScaleB: x.ScaleB, SelectB: x.SelectB,
		}, sparseOperands{x.Metadata, x.Selector, true}
	}
	return nil, sparseOperands{}
}

// asGroupProduct is asWarpProduct for wgmma.
func asGroupProduct(x ptx.Instruction) (*ptx.WgmmaMmaAsync, sparseOperands) {
	switch x := x.(type) {
	case *ptx.WgmmaMmaAsync:
		return x, sparseOperands{}
	case *ptx.WgmmaMmaAsyncSp:
		return &ptx.WgmmaMmaAsync{
			Shape: x.Shape, DType: x.DType, AType: x.AType, BType: x.BType, SatFinite: x.SatFinite,
			D: x.D, A: x.A, ADesc: x.ADesc, BDesc: x.BDesc,
			ScaleD: x.ScaleD, ScaleA: x.ScaleA, ScaleB: x.ScaleB, TransA: x.TransA, TransB: x.TransB,
		}, sparseOperands{x.Metadata, x.Selector, false}
	}
	return nil, sparseOperands{}
}
