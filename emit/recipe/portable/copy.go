package portable

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/kernel"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/tensor"
)

// Copy copies between two views of one shape, whatever their strides, and converts the elements as [kernel.Value.To] does.
// It writes no byte but those of dst's elements.
func Copy(plan *contract.Plan, dst, src tensor.View) {
	if plan.Fail(validateCopy(dst, src)); plan.Err != nil || dst.Count() == 0 {
		return
	}
	// The axes go in dst's order, so that neighbouring threads write neighbouring elements.
	order := []int{0, 1, 2, 3, 4}[:dst.Rank()]
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(dst.Stride(b), dst.Stride(a)) })
	dst, src = dst.Permute(order...), src.Permute(order...)
	joinAxes(0, dst.Rank(), &dst, &src)
	copyInOrder(plan, dst, src)
}

func validateCopy(dst, src tensor.View) error {
	switch err := cmp.Or(dst.Err(), src.Err()); {
	case err != nil:
		return err
	case !slices.Equal(dst.Shape(), src.Shape()):
		return fmt.Errorf("cannot copy %v to %v; they must have one shape", src.Layout, dst.Layout)
	case dst.Type() != src.Type() && (dst.Type().Scale() != 0 || src.Type().Scale() != 0):
		return fmt.Errorf("cannot copy %v to %v; a type with scale factors is copied only to itself", src.Layout, dst.Layout)
	case dst.Repeats():
		return fmt.Errorf("the destination is %v, so that some of its elements lie in one place", dst.Layout)
	case dst.Overlaps(src):
		return errors.New("the source and the destination overlap; a copy needs them apart")
	}
	for axis := range dst.Rank() {
		if dst.Type().Bits() == 4 && !dst.IsContiguous(axis) && dst.Stride(axis)%2 != 0 {
			return fmt.Errorf("the destination is %v; each of its rows must start at a whole byte", dst.Layout)
		}
	}
	return nil
}

func copyInOrder(plan *contract.Plan, dst, src tensor.View) {
	// A launch counts in 31 bits.
	if dst.Count() > kernel.MaxSize {
		axis := slices.Index(dst.Shape(), slices.Max(dst.Shape()))
		half := intmath.RoundUp(dst.Extent(axis)/2, tileSide)
		copyInOrder(plan, dst.Slice(axis, 0, half), src.Slice(axis, 0, half))
		copyInOrder(plan, dst.Slice(axis, half, dst.Extent(axis)), src.Slice(axis, half, dst.Extent(axis)))
		return
	}
	if transpose(plan, dst, src) {
		return
	}
	c := stridedCopy{to: dst.Type(), from: src.Type(), rank: dst.Rank(), width: 1, scattered: !dst.IsContiguous(-1), gathered: !src.IsContiguous(-1)}
	columns := dst.Extent(-1)
	switch {
	case c.scattered:
	case c.gathered:
		c.width = min(alignedWidth(dst), 4)
	default:
		c.width = alignedWidth(dst, src)
	}
	if c.width == 1 && c.to.Bits() == 4 && !c.scattered {
		c.width, c.gathered = 2, true
	}
	// What is left of each row after the whole pieces goes in narrower ones.
	for done := 0; done < columns; c.width /= 2 {
		if end := columns - (columns-done)%c.width; end > done {
			part := dst.Columns(done, end)
			launch(plan, c, part.Count()/c.width, kernel.View(part), kernel.View(src.Columns(done, end)))
			done = end
		}
	}
}

// stridedCopy gives each thread a piece of a row.
type stridedCopy struct {
	to, from    dtype.Type
	rank, width int
	// scattered and gathered are set where the elements of a row of dst, or of src, are moved one at a time.
	scattered, gathered bool
}

func (stridedCopy) name() string { return "copy_strided" }

func (c stridedCopy) write(k *kernel.Kernel) {
	dst, src := k.Tensor("dst", c.to, c.rank), k.Tensor("src", c.from, c.rank)
	eachPiece(k, dst, c.rank, c.width, func(row []kernel.Value, column kernel.Value) {
		var piece kernel.Value
		if c.gathered {
			lanes := make([]kernel.Value, c.width)
			for i := range lanes {
				lanes[i] = src.Load(append(row, column.Add(k.Int(i)))...)
			}
			piece = k.Vector(lanes...)
		} else {
			piece = src.Row(row...).LoadVector(column, c.width)
		}
		switch {
		case c.width*c.to.Bits() < 8:
			// The other half of the byte is no element of dst, and stays as it is.
			pair := dst.At(append(row, column)...)
			pair.Store(k.Int(0), k.Vector(piece.To(c.to), pair.Load(k.Int(1))))
		case c.scattered:
			dst.Store(piece, append(row, column)...)
		default:
			dst.Row(row...).Store(column, piece)
		}
	})
}

// tileSide is the extent of the tile that a block turns in shared memory.
const tileSide = 32

// transpose adds a copy in which the rows of dst run across those of src, and reports whether this is one.
func transpose(plan *contract.Plan, dst, src tensor.View) bool {
	const worthIt = 8
	rank := dst.Rank()
	order := []int{0, 1, 2, 3, 4}[:rank]
	across := slices.IndexFunc(order[:rank-1], func(axis int) bool { return src.Stride(axis) == 1 })
	if across < 0 || src.IsContiguous(-1) || !dst.IsContiguous(-1) || min(dst.Extent(across), dst.Extent(-1)) < worthIt || min(dst.Type().Bits(), src.Type().Bits()) < 8 {
		return false
	}
	order = slices.Insert(slices.Delete(order, across, across+1), rank-2, across)
	dst, src = dst.Permute(order...), src.Permute(order...).Transposed()
	rows, columns := dst.Extent(-2), dst.Extent(-1)
	c := transposingCopy{to: dst.Type(), from: src.Type(), rank: rank, side: min(pieceWidth(rows|columns, dst, src), 8)}
	tall, wide := c.tile()
	launch(plan, c, dst.Count()/(rows*columns)*intmath.CeilDiv(rows, tall)*intmath.CeilDiv(columns, wide), kernel.View(dst), kernel.View(src))
	return true
}

// transposingCopy gives each block a tile, which it reads along the rows of src and writes along those of dst.
// The last two axes of its src are exchanged.
type transposingCopy struct {
	to, from dtype.Type
	// side is how many elements of a row a thread can move at once, in both.
	rank, side int
}

const transposingThreads = 128

func (transposingCopy) name() string { return "copy_transposed" }

// inRegisters reports whether each thread turns a square of its own. Four neighbours then fill a sector.
func (c transposingCopy) inRegisters() bool { return c.side*min(c.to.Bits(), c.from.Bits()) >= 64 }

// tile returns the rows and columns of dst that a block writes.
func (c transposingCopy) tile() (tall, wide int) {
	if c.inRegisters() {
		return 8 * c.side, transposingThreads / 8 * c.side
	}
	return tileSide, tileSide
}

func (c transposingCopy) write(k *kernel.Kernel) {
	k.SetThreads(transposingThreads)
	dst, src := k.Tensor("dst", c.to, c.rank), k.Tensor("src", c.from, c.rank)
	tall, wide := c.tile()
	at := unravel(k.Block(), c.rank, func(axis int) kernel.Value {
		per := map[int]int{c.rank - 2: tall, c.rank - 1: wide}[axis]
		if per == 0 {
			return dst.Extent(axis)
		}
		return dst.Extent(axis).Add(k.Int(per - 1)).Div(k.Int(per))
	})
	top, left := at[c.rank-2].Mul(k.Int(tall)), at[c.rank-1].Mul(k.Int(wide))
	rowOf := func(t kernel.Tensor, i kernel.Value) kernel.Buffer {
		return t.Row(append(slices.Clip(at[:c.rank-2]), i)...)
	}
	within := func(row, column kernel.Value) kernel.Cond {
		return row.Less(dst.Extent(-2)).And(column.Less(dst.Extent(-1)))
	}

	if c.inRegisters() {
		row, column := k.Thread().Rem(k.Int(8)).MulAdd(k.Int(c.side), top), k.Thread().Div(k.Int(8)).MulAdd(k.Int(c.side), left)
		k.If(within(row, column), func() {
			read := make([]kernel.Value, c.side)
			for j := range read {
				read[j] = rowOf(src, column.Add(k.Int(j))).LoadVector(row, c.side)
			}
			for i := range read {
				turned := make([]kernel.Value, c.side)
				for j := range turned {
					turned[j] = read[j].Lane(i)
				}
				rowOf(dst, row.Add(k.Int(i))).Store(column, k.Vector(turned...))
			}
		})
		return
	}

	// Each element takes a whole word or two, and each row one element more, so that a column lies in all the banks.
	const pitch = tileSide + 1
	code := map[int]dtype.Type{8: dtype.U8, 16: dtype.U16, 32: dtype.U32, 64: dtype.U64}[c.to.Bits()]
	staged := k.Shared("staged", max(code, dtype.U32), tileSide*pitch)
	lane, warp := k.Thread().Rem(k.Int(tileSide)), k.Thread().Div(k.Int(tileSide))
	eachLine := func(body func(line kernel.Value)) {
		for line := 0; line < tileSide; line += transposingThreads / tileSide {
			body(warp.Add(k.Int(line)))
		}
	}
	eachLine(func(line kernel.Value) {
		k.If(within(top.Add(lane), left.Add(line)), func() {
			staged.Store(lane.MulAdd(k.Int(pitch), line), rowOf(src, left.Add(line)).Load(top.Add(lane)).To(c.to).Bitcast(code))
		})
	})
	k.Barrier()
	eachLine(func(line kernel.Value) {
		k.If(within(top.Add(line), left.Add(lane)), func() {
			rowOf(dst, top.Add(line)).Store(left.Add(lane), staged.Load(line.MulAdd(k.Int(pitch), lane)).To(code).Bitcast(c.to))
		})
	})
}
