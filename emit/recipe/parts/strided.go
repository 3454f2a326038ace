package parts

import (
	"fmt"
	"math"
	"strconv"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/tensor"
)

// A Strided is a global tensor that threads reach by its address, as they must before sm_90. Its last axis is contiguous,
// and its rows are whole, aligned 16 bytes.
type Strided struct {
	Type dtype.Type
	// Address is in the space [ptx.Global].
	Address ptx.Operand
	// Rows and Columns are the extents of the last two axes, and RowBytes the distance between rows. All are U32s.
	Rows, Columns, RowBytes ptx.Operand
	// OuterBytes has the stride of each axis before the rows, from the outermost, as U64s.
	OuterBytes []ptx.Operand
}

// NewStrided adds the parameters of a tensor with 2 to 5 axes: the fields of Strided from Address on, in their order.
func NewStrided(k *ptxbuild.Function, name string, t dtype.Type, rank int) Strided {
	s := Strided{Type: t, Address: k.Pointer(name), Rows: k.Param(name+"_rows", ptx.U32), Columns: k.Param(name+"_columns", ptx.U32), RowBytes: k.Param(name+"_row_bytes", ptx.U32)}
	if rank < 2 || rank > tensor.MaxRank {
		k.Fail(fmt.Errorf("%s has %d axes; a tensor has 2 to %d", name, rank, tensor.MaxRank))
		return s
	}
	for axis := range rank - 2 {
		s.OuterBytes = append(s.OuterBytes, k.Param(name+"_bytes"+strconv.Itoa(axis), ptx.U64))
	}
	return s
}

// Args returns the arguments for the parameters that NewStrided added. The view may lack outer axes.
func (s Strided) Args(v tensor.View) ([]device.Arg, error) {
	if err := checkRows(v, s.Type, len(s.OuterBytes)+2, chunkBytes); err != nil {
		return nil, err
	}
	rowBytes := s.Type.Bytes(v.Stride(-2))
	if v.Extent(-1)%perBytes(s.Type, chunkBytes) != 0 || max(v.Extent(-2), v.Extent(-1), rowBytes) > math.MaxInt32 {
		return nil, fmt.Errorf("the tensor is %v; its rows must be whole %d bytes, and their number, length and distance below 2^31", v.Layout, chunkBytes)
	}
	args := []device.Arg{v.Buffer, device.U32(uint32(v.Extent(-2))), device.U32(uint32(v.Extent(-1))), device.U32(uint32(rowBytes))}
	for i := range s.OuterBytes {
		args = append(args, device.U64(uint64(s.Type.Bytes(v.Stride(i-len(s.OuterBytes)-2)))))
	}
	return args, nil
}

// Matrix returns the matrix at an index, a U32, of each axis before the rows.
func (s Strided) Matrix(k *ptxbuild.Function, at ...ptx.Operand) Strided {
	if len(at) != len(s.OuterBytes) {
		k.Fail(fmt.Errorf("the tensor has %d axes before its rows, and was given %d coordinates", len(s.OuterBytes), len(at)))
		return s
	}
	for i, index := range at {
		s.Address = k.Add(s.Address, k.Mul(k.Convert(ptx.U64, index), s.OuterBytes[i]))
	}
	s.OuterBytes = nil
	return s
}

// At returns the address of an element of a matrix. Its row and column are U32s.
func (s Strided) At(k *ptxbuild.Function, row, column ptx.Operand) ptx.Operand {
	if len(s.OuterBytes) > 0 {
		k.Fail(fmt.Errorf("the tensor has %d axes before its rows; choose one Matrix of it first", len(s.OuterBytes)))
	}
	if packed := perBytes(s.Type, 1); packed > 1 {
		column = k.Div(column, ptx.Imm(packed))
	}
	return k.Index(k.Index(s.Address, column, s.Type.Bytes(1)), k.MulWide(row, s.RowBytes), 1)
}

// remaining returns how many of so many elements lie from one on, as an S32.
func remaining(k *ptxbuild.Function, extent, from ptx.Operand) ptx.Operand {
	return k.Bitcast(ptx.S32, k.Sub(extent, from))
}

// A Copier brings the tiles of a matrix to shared memory with cp.async, 16 bytes a thread. What lies outside the matrix becomes zeros.
type Copier struct {
	k    *ptxbuild.Function
	from Strided
	tile Shape
	// The thread copies the chunk at this row and byte of a tile, and again every passRows rows.
	row, bytes ptx.Operand
	passRows   int
	// source is that chunk of the current tile. The matrix has so many rows and columns from there on, as S32s.
	source, rowsLeft, columnsLeft ptx.Operand
	// follows says that columnsLeft is another copier's, which counts it down.
	follows bool
}

// Copier returns what copies the tile at a row and a column, and those after it. So many threads take part,
// from a multiple of that number on. The column must be at a whole 16 bytes.
// It lives in registers, so make it outside the loop that moves it.
func (s Strided) Copier(k *ptxbuild.Function, tile Shape, threads int, row, column ptx.Operand) Copier {
	perChunk := perBytes(tile.Type, chunkBytes)
	chunks := max(tile.Columns/perChunk, 1)
	c := Copier{k: k, from: s, tile: tile, passRows: max(threads/chunks, 1)}
	if tile.Type != s.Type || chunks&(chunks-1) != 0 || threads != c.passRows*chunks || !tile.divides(1, perChunk) {
		k.Fail(fmt.Errorf("%d threads cannot copy %v from a tensor of %v; a row must be a power of two of 16 bytes, which divides the threads", threads, tile, s.Type))
		c.tile.Rows = 0
	}
	chunk := k.Rem(ptx.TidX, ptx.Imm(chunks))
	c.row, c.bytes = k.Rem(k.Div(ptx.TidX, ptx.Imm(chunks)), ptx.Imm(c.passRows)), k.Mul(chunk, ptx.Imm(chunkBytes))
	row, column = k.Add(c.row, row), k.Mad(chunk, ptx.Imm(perChunk), column)
	c.source, c.rowsLeft, c.columnsLeft = s.At(k, row, column), remaining(k, s.Rows, row), remaining(k, s.Columns, column)
	return c
}

// Right moves on to the next tile to the right.
func (c Copier) Right() {
	if !c.follows {
		c.k.Assign(c.columnsLeft, c.k.Sub(c.columnsLeft, ptx.Imm(c.tile.Columns)))
	}
	c.k.Assign(c.source, c.k.Index(c.source, ptx.Imm(1), c.tile.rowBytes()))
}

// Beside returns the copier for a matrix that has the same columns as another's, and moves right whenever that does.
// They then share one count, which spares a loop two instructions.
func (c Copier) Beside(other Copier) Copier {
	if c.from.Columns != other.from.Columns || c.tile.Columns != other.tile.Columns || c.tile.Type != other.tile.Type {
		c.k.Fail(fmt.Errorf("copiers of %v and %v cannot share a count; their matrices and their tiles must have the same columns", c.tile, other.tile))
	}
	c.columnsLeft, c.follows = other.columnsLeft, true
	return c
}

// Down moves on to the next tile below.
func (c Copier) Down() {
	c.k.Assign(c.rowsLeft, c.k.Sub(c.rowsLeft, ptx.Imm(c.tile.Rows)))
	c.k.Assign(c.source, c.k.Index(c.source, c.from.RowBytes, c.tile.Rows))
}

// Copy starts all of the thread's copies of the current tile. See [ptxbuild.Function.CommitCopies].
func (c Copier) Copy(to Shared) {
	for _, start := range c.Copies(to) {
		start()
	}
}

// Copies is Copy as a function for each copy, so that a kernel can spread them among other work. The copier may move on before they are called.
func (c Copier) Copies(to Shared) (starts []func()) {
	k := c.k
	if to.transposed || to.stored != c.tile {
		k.Fail(fmt.Errorf("the copier moves %v, and the shared tile is %v; they must agree, and the tile not be transposed", c.tile, to.Shape()))
		return nil
	}
	find, source := to.locator(c.row, c.bytes, c.tile.rowBytes()-chunkBytes), k.Var(ptx.U64, c.source)
	rows := k.Select(k.Compare(ptx.CmpGT, c.columnsLeft, ptx.Imm(0)), c.rowsLeft, ptx.Imm(0))
	for row := 0; row < c.tile.Rows; row += c.passRows {
		address := find(row, 0)
		start := func() {
			ptx.CpAsync{
				Cache: ptx.CacheCG, Space: ptx.Shared, PrefetchSize: ptx.PrefetchSize128, Size: ptx.Imm(chunkBytes),
				Dst: address, Src: k.Index(source, c.from.RowBytes, row), IgnoreSrc: k.Compare(ptx.CmpLE, rows, ptx.Imm(row)),
			}.Emit(k)
		}
		if left := c.tile.Rows - row; left < c.passRows {
			starts = append(starts, func() { k.Guarded(k.Compare(ptx.CmpLT, c.row, ptx.Imm(left)), start) })
		} else {
			starts = append(starts, start)
		}
	}
	return starts
}

// StoreGlobal has so many threads write the tile to a matrix from a row and a column on, 16 bytes each, with neighbouring
// threads along a row. They count from a multiple of their number. What lies outside the matrix is dropped.
func (s Shared) StoreGlobal(to Strided, threads int, row, column ptx.Operand) {
	k, c := s.k, to.Copier(s.k, s.stored, threads, row, column)
	find := s.locator(c.row, c.bytes, s.stored.rowBytes()-chunkBytes)
	rows := k.Select(k.Compare(ptx.CmpGT, c.columnsLeft, ptx.Imm(0)), c.rowsLeft, ptx.Imm(0))
	if s.transposed || s.stored.Rows%c.passRows != 0 {
		k.Fail(fmt.Errorf("%d threads cannot store %v; it must not be transposed, and must have a multiple of %d rows", threads, s.Shape(), c.passRows))
	}
	for row := 0; row < c.tile.Rows; row += c.passRows {
		words, address := k.LoadVector(ptx.Shared, ptx.B32, 4, find(row, 0)), k.Index(c.source, to.RowBytes, row)
		k.Guarded(k.Compare(ptx.CmpGT, rows, ptx.Imm(row)), func() { k.Store(ptx.Global, address, words...) })
	}
}
