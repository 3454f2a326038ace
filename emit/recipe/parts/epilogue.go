package parts

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
)

// A Function is a user's last step for each element of a result, such as a bias and a ReLU.
// It is called once, at the top of the kernel, where it may add parameters after the kernel's own.
type Function func(k *ptxbuild.Function) Elementwise

// Elementwise writes the code for one element: it takes the F32 value of α·A·Bᵀ + C, and returns the F32 to store.
// The row and column are U32s that always lie inside the matrix, so they can index other arrays with no test.
// An element at the edge may be computed more than once, with values that are then dropped.
type Elementwise func(row, column, value ptx.Operand) ptx.Operand

// A PairFunction is a [Function] for two neighbouring columns at a time, as rotary embedding and SwiGLU need.
// It returns what takes the row, the even column and both values, and gives the two to store.
type PairFunction func(k *ptxbuild.Function) func(row, column, x, y ptx.Operand) (ptx.Operand, ptx.Operand)

// pairs returns f as a PairFunction.
func (f Function) pairs(k *ptxbuild.Function) func(row, column, x, y ptx.Operand) (ptx.Operand, ptx.Operand) {
	each := f(k)
	return func(row, column, x, y ptx.Operand) (_, _ ptx.Operand) {
		return each(row, column, x), each(row, plus(k, column, 1), y)
	}
}

// An Epilogue turns sums into D = Function(α·sum + β·C), and writes them in whole rows of 64 or 128 bytes.
//
// Each warp works alone. It cuts its strip into slabs, and lays each out in a swizzled buffer of its own in shared memory.
// From there TMA stores the slab while the warp goes on; without TMA the lanes store 16 bytes each.
// What lies outside the matrix is dropped. A row of the matrix must be a multiple of 16 bytes.
type Epilogue struct {
	// Type is that of C and D: F32, F16 or BF16, or S32 for integer sums with no α, β or Function.
	Type ptx.Type
	// Columns is a multiple of 32 that divides the width of every strip in D. Or it is that width itself, and any multiple of 8:
	// the last slab of a strip is then narrower, and TMA stores it through a tensor map of its own.
	Columns int
	// Buffers is the number of slabs that each warp can have on their way by TMA, which needs sm_90.
	// With 0, TMA is not used.
	Buffers int
	// Outer is the number of axes that D has before its rows, if TMA stores it.
	Outer int
	// One of Function and Pairs may be set.
	Function Function
	Pairs    PairFunction
	// Halves keeps only the first value of each pair, so that D has half the columns of the sums. There is then no C.
	Halves bool
}

func (e Epilogue) slab() Shape {
	t, bytes := nvidia.ElementOf(e.Type), layout.Swizzle128B.Bytes()
	if t.Bytes(e.Columns)%bytes != 0 && e.Columns%32 == 0 {
		bytes = layout.Swizzle64B.Bytes()
	}
	return Shape{t, StripRows, perBytes(t, bytes)}
}

// SlabColumns returns the width of a slab.
func (e Epilogue) SlabColumns() int { return e.slab().Columns }

// WarpBytes returns the shared memory that each warp needs.
func (e Epilogue) WarpBytes() int { return max(e.Buffers, 1) * e.slab().Bytes() }

// Tensor returns how TMA stores D, which makes its argument from a view.
func (e Epilogue) Tensor() Tensor { return Tensor{Tile: e.slab(), Rank: 2 + e.Outer, Written: true} }

// Edge is Tensor for the narrower slab that ends a strip. Its tile has no columns if there is none.
func (e Epilogue) Edge() Tensor {
	t := e.Tensor()
	t.Tile.Columns, t.Unswizzled = e.Columns%e.SlabColumns(), true
	return t
}

// Param adds the kernel's parameter for D: a tensor map, or without TMA a pointer.
func (e Epilogue) Param(k *ptxbuild.Function, name string) ptx.Operand {
	if e.Buffers == 0 {
		return k.Pointer(name)
	}
	return k.TensorMap(name)
}

// Arg returns the argument for that parameter, given the buffer of a dense m×n matrix.
func (e Epilogue) Arg(d device.Buffer, m, n int) device.Arg {
	if e.Buffers == 0 {
		return d
	}
	arg := Tensor{Tile: e.slab()}.Map()
	arg.Buffer, arg.Dims, arg.Strides = d, []int{n, m}, []int{arg.Element.Bytes(n)}
	return arg
}

// Result is the run-time side of an [Epilogue].
type Result struct {
	// D is from [Epilogue.Param]. C is a global address, which may be D's, or 0 at run time; unset, it costs no code.
	C, D ptx.Operand
	// Edge is the tensor map for [Epilogue.Edge], if that has columns.
	Edge ptx.Operand
	// Policy, if it is set, is a cache policy for TMA's stores.
	Policy ptx.Operand
	// M and N are the rows and columns of all the sums, as U32s.
	M, N ptx.Operand
	// CRowBytes is the distance between C's rows, and DRowBytes that of a D without TMA, as U32s. Unset, the matrix is dense.
	CRowBytes, DRowBytes ptx.Operand
	// Alpha and Beta are F32s. Unset, they are 1.
	Alpha, Beta ptx.Operand
	// Staging is the shared address, a multiple of 1024, of [Epilogue.WarpBytes] for each warp that stores.
	// Unset, Begin takes that from dynamic shared memory for so many Warps.
	Staging ptx.Operand
	Warps   int
	// Warp numbers the warps that store from 0: see [Warp].
	Warp ptx.Operand
}

// A Writer is an [Epilogue] in a kernel. All 32 lanes of a warp must take part in each of its methods.
type Writer struct {
	epilogue Epilogue
	result   Result
	k        *ptxbuild.Function
	apply    func(row, column, x, y ptx.Operand) (ptx.Operand, ptx.Operand)
	buffers  Ring
}

// Begin calls the Function, and so stands after the kernel's own parameters and outside control flow.
func (e Epilogue) Begin(k *ptxbuild.Function, r Result) *Writer {
	plain := e.Function == nil && e.Pairs == nil && !r.Alpha.IsSet() && !r.Beta.IsSet()
	if e.Type != ptx.F32 && e.Type != ptx.F16 && e.Type != ptx.BF16 && (e.Type != ptx.S32 || !plain) || e.Columns < 1 || e.Columns%8 != 0 || e.Columns%32 != 0 && !r.Edge.IsSet() || e.Buffers < 0 {
		k.Fail(fmt.Errorf("the epilogue has %d columns of .%v and %d buffers; want a multiple of 32 of .f32, .f16, .bf16 or plain .s32, or of 8 with an Edge, and 0 or more",
			e.Columns, e.Type, e.Buffers))
		e = Epilogue{Type: ptx.F32}
	}
	if !r.Staging.IsSet() {
		if r.Warps < 1 {
			k.Fail(errors.New("the result needs its Staging, or the number of Warps that store"))
		}
		r.Staging = k.DynamicShared(r.Warps*e.WarpBytes(), layout.Swizzle128B.Alignment())
	}
	w := &Writer{epilogue: e, result: r, k: k, buffers: NewRing(k, e.Buffers)}
	if e.Function != nil {
		e.Pairs = e.Function.pairs
	}
	if e.Pairs != nil {
		w.apply = e.Pairs(k)
	}
	return w
}

func (w *Writer) ifC(body func(c Strided)) {
	if r := w.result; r.C.IsSet() && !w.epilogue.Halves {
		w.k.If(w.k.Compare(ptx.CmpNE, r.C, ptx.Imm(0)), func() { body(w.matrix(r.C, r.CRowBytes)) })
	}
}

func (w *Writer) matrix(address, rowBytes ptx.Operand) Strided {
	t, columns := w.epilogue.slab().Type, w.inD(w.result.N)
	if !rowBytes.IsSet() {
		rowBytes = w.k.Mul(columns, ptx.Imm(t.Bytes(1)))
	}
	return Strided{Type: t, Address: address, Rows: w.result.M, Columns: columns, RowBytes: rowBytes}
}

// inD returns the column of D that one of the sums' goes to.
func (w *Writer) inD(column ptx.Operand) ptx.Operand {
	if w.epilogue.Halves && column.Kind() != ptx.IntOperand {
		return w.k.Div(column, ptx.Imm(2))
	} else if w.epilogue.Halves {
		return ptx.Imm(column.Value() / 2)
	}
	return column
}

// clamp returns first + offset, but at most size - less.
func (w *Writer) clamp(first, offset, size ptx.Operand, less int) ptx.Operand {
	return w.k.Min(w.k.Add(first, offset), w.k.Sub(size, ptx.Imm(less)))
}

// Prefetch starts to bring a part of C into the L2 cache, so that Write need not wait for memory. It has 16 or 32 rows.
func (w *Writer) Prefetch(row, column ptx.Operand, rows, columns int) {
	const lineBytes = 128
	k := w.k
	if rows != StripRows && rows != warpSize {
		k.Fail(fmt.Errorf("a warp prefetches %d or %d rows, not %d", StripRows, warpSize, rows))
		return
	}
	w.ifC(func(c Strided) {
		lane, line := k.Rem(ptx.TidX, ptx.Imm(warpSize)), perBytes(c.Type, lineBytes)
		mine := w.clamp(row, k.Rem(lane, ptx.Imm(rows)), c.Rows, 1)
		first := k.Mad(k.Div(lane, ptx.Imm(rows)), ptx.Imm(line), column)
		for at := 0; at < columns; at += line * warpSize / rows {
			ptx.Prefetch{Space: ptx.Global, Level: ptx.CacheLevelL2, A: c.At(k, mine, w.clamp(first, ptx.Imm(at), c.Columns, 1))}.Emit(k)
		}
	})
}

// PrefetchFor is Prefetch for all that the warp will read when it writes these sums at a row and a column.
func (w *Writer) PrefetchFor(sums Registers, row, column ptx.Operand) {
	rows, step := StripRows, sums.team.Rows()
	if sums.team.warps == 1 && sums.shape.Rows%warpSize == 0 {
		rows, step = warpSize, warpSize
	}
	for top, i := w.warpTop(sums, row), 0; i < sums.shape.Rows; i += step {
		w.Prefetch(plus(w.k, top, i), column, rows, sums.shape.Columns)
	}
}

// warpTop returns the warp's first row of a tile that starts at top.
func (w *Writer) warpTop(sums Registers, top ptx.Operand) ptx.Operand {
	return w.k.Mad(w.k.Rem(w.result.Warp, ptx.Imm(sums.team.warps)), ptx.Imm(StripRows), top)
}

// Store is Write for one warp's strip of F32 accumulators in the order of [layout.Accumulator], four for each 8 columns.
func (w *Writer) Store(row, column ptx.Operand, accumulators []ptx.Operand) {
	if perLane := StripRows * w.epilogue.SlabColumns() / warpSize; len(accumulators)%perLane != 0 {
		w.k.Fail(fmt.Errorf("a strip has %d accumulators; want a multiple of %d, for slabs of %d columns", len(accumulators), perLane, w.epilogue.SlabColumns()))
		return
	}
	w.Write(OneWarp(w.k).Holding(Shape{dtype.F32, StripRows, len(accumulators) * warpSize / StripRows}, accumulators), row, column)
}

// Write writes a tile of sums, and leaves them as they are. Its place is a U32 for each of D's axes,
// from the outermost, on which the lanes agree.
func (w *Writer) Write(sums Registers, at ...ptx.Operand) {
	if w.fits(sums, at) {
		outer, row, column := slices.Clip(at[:len(at)-2]), at[len(at)-2], at[len(at)-1]
		w.eachSlab(sums, row, column, func(slab Registers, _, first int, top ptx.Operand) {
			w.send(slab, append(outer, top, plus(w.k, w.inD(column), first)))
		})
	}
}

// Rounded returns registers for what Round makes of such sums.
func (w *Writer) Rounded(sums Registers) Registers {
	return sums.team.Registers(Shape{w.epilogue.slab().Type, sums.shape.Rows, int(w.inD(ptx.Imm(sums.shape.Columns)).Value())})
}

// Round is the first half of Write: it leaves D's elements in a tile from Rounded. A 16-bit result then takes half the registers,
// so the sums can start on the next tile before Send has stored this one.
func (w *Writer) Round(into, sums Registers, row, column ptx.Operand) {
	w.eachSlab(sums, row, column, func(slab Registers, strip, first int, _ ptx.Operand) {
		into.Strip(strip).Columns(first, slab.shape.Columns).Set(slab.To(into.shape.Type))
	})
}

// Slabs returns the number of slabs that a warp has of a rounded tile.
func (w *Writer) Slabs(rounded Registers) int {
	return rounded.shape.Rows / rounded.team.Rows() * intmath.CeilDiv(rounded.shape.Columns, w.epilogue.SlabColumns())
}

// Send is the second half of Write, for the slabs from one up to another. The place is that of the whole tile of sums.
func (w *Writer) Send(rounded Registers, from, to int, at ...ptx.Operand) {
	if from < 0 || to > w.Slabs(rounded) || len(at) != 2+w.epilogue.Outer {
		w.k.Fail(fmt.Errorf("cannot send slabs %d up to %d of %d at %d coordinates; want %d", from, to, w.Slabs(rounded), len(at), 2+w.epilogue.Outer))
		return
	}
	outer, top, column := slices.Clip(at[:len(at)-2]), w.warpTop(rounded, at[len(at)-2]), w.inD(at[len(at)-1])
	width := w.epilogue.SlabColumns()
	for i, across := from, intmath.CeilDiv(rounded.shape.Columns, width); i < to; i++ {
		strip, first := i/across, i%across*width
		slab := rounded.Strip(strip).Columns(first, min(width, rounded.shape.Columns-first))
		w.send(slab, append(outer, plus(w.k, top, strip*rounded.team.Rows()), plus(w.k, column, first)))
	}
}

func (w *Writer) fits(sums Registers, at []ptx.Operand) bool {
	e := w.epilogue
	if len(at) != 2+e.Outer {
		w.k.Fail(fmt.Errorf("cannot write %v at %d coordinates; D has %d axes", sums.shape, len(at), 2+e.Outer))
	}
	return len(at) == 2+e.Outer
}

// eachSlab visits the warp's slabs of the result as sums, each with its strip, its first column in D's tile, and its first row in D.
func (w *Writer) eachSlab(sums Registers, row, column ptx.Operand, visit func(slab Registers, strip, first int, top ptx.Operand)) {
	k, e, factor := w.k, w.epilogue, 1
	if e.Halves {
		factor = 2
	}
	width := factor * e.SlabColumns()
	if rest := sums.shape.Columns % width; !isSum(sums.shape.Type) || !sums.laidOutAs(layout.Accumulator()) || rest != 0 && rest != factor*e.Edge().Tile.Columns {
		k.Fail(fmt.Errorf("cannot write %v; want sums, not transposed, that make whole slabs of %v or the epilogue's %d columns", sums.shape, e.slab(), e.Columns))
		return
	}
	row = w.warpTop(sums, row)
	strips, tops := make([]Registers, sums.shape.Rows/sums.team.Rows()), []ptx.Operand{}
	for strip := range strips {
		tops = append(tops, plus(k, row, strip*sums.team.Rows()))
		strips[strip] = w.combine(sums.Strip(strip), tops[strip], column)
	}
	// What a function finds for a column serves every strip, and ptxas keeps it in registers until the last.
	for first := 0; first < sums.shape.Columns; first += width {
		for strip, top := range tops {
			slab := strips[strip].Columns(first, min(width, sums.shape.Columns-first))
			if w.apply != nil {
				w.applyFunction(slab, top, plus(k, column, first))
			}
			if e.Halves {
				slab = slab.EvenColumns()
			}
			visit(slab, strip, first/factor, top)
		}
	}
}

// combine returns α·strip + β·C. A thread reads only the elements that it will write, so C may be D.
func (w *Writer) combine(strip Registers, row, column ptx.Operand) Registers {
	k, r := w.k, w.result
	values := strip.To(sumType(w.epilogue.slab().Type))
	if r.Alpha.IsSet() {
		values.Scale(r.Alpha)
	}
	// One branch skips all of C, so that the code without it runs straight through.
	w.ifC(func(c Strided) {
		// A few columns at a time, so that C never takes many registers.
		for first, width := 0, w.epilogue.SlabColumns(); first < strip.shape.Columns; first += width {
			piece := Shape{c.Type, StripRows, min(width, strip.shape.Columns-first)}
			old := strip.team.Registers(piece).LoadGlobal(c, row, plus(k, column, first)).To(values.shape.Type)
			values.Columns(first, piece.Columns).Zip(old, func(x, c ptx.Operand) ptx.Operand {
				if r.Beta.IsSet() {
					return k.Mad(c, r.Beta, x)
				}
				return k.Add(x, c)
			})
		}
	})
	return values
}

// applyFunction gives a value outside the matrix the place of the nearest one inside.
func (w *Writer) applyFunction(values Registers, row, column ptx.Operand) {
	k, r := w.k, w.result
	top, left := values.Corner()
	top, left = k.Add(top, row), k.Add(left, column)
	rows, columns := map[int]ptx.Operand{}, map[int]ptx.Operand{}
	for _, row := range values.rowsOf().rows {
		rows[row] = w.clamp(top, ptx.Imm(row), r.M, 1)
	}
	values.eachRun(func(at layout.Coord, pair []ptx.Operand) {
		if !columns[at.Col].IsSet() {
			// N is even, so a pair is inside or outside as a whole.
			columns[at.Col] = w.clamp(left, ptx.Imm(at.Col), r.N, 2)
		}
		x, y := w.apply(rows[at.Row], columns[at.Col], pair[0], pair[1])
		if x.Type() != ptx.F32 || y.Type() != ptx.F32 {
			k.Fail(errors.New("the epilogue's function must return an .f32; see Convert and ImmF32"))
		}
		y = k.Var(ptx.F32, y) // It may be the other's register.
		k.Assign(pair[0], x)
		k.Assign(pair[1], y)
	})
}

// send rounds a slab and moves it to global memory, by way of one of the warp's buffers.
func (w *Writer) send(slab Registers, at []ptx.Operand) {
	k, e, r := w.k, w.epilogue, w.result
	moved, tensorMap := e.Tensor(), r.D
	if slab.shape.Columns < e.SlabColumns() {
		moved, tensorMap = e.Edge(), r.Edge
	}
	buffer := SharedAt(k, k.Index(r.Staging, r.Warp, e.WarpBytes()), moved.Tile, moved.swizzle(), e.slab().Bytes())
	if e.Buffers == 0 {
		slab.To(e.slab().Type).Store(buffer)
		k.SyncWarp()
		buffer.StoreGlobal(w.matrix(r.D, r.DRowBytes), warpSize, at[len(at)-2], at[len(at)-1])
		k.SyncWarp()
		return
	}
	buffer = buffer.Stage(w.buffers.Index)
	w.buffers.Advance()
	// Only the lane that stored from this buffer has anything to wait for; the others learn of it from that lane.
	ptx.CpAsyncBulkWaitGroup{Read: true, N: ptx.Imm(e.Buffers - 1)}.Emit(k)
	k.SyncWarp()
	slab.To(e.slab().Type).Store(buffer)
	k.FenceAsync()
	k.SyncWarp()
	k.If(k.Elect(), func() {
		moved.At(k, tensorMap).Cached(r.Policy).Store(buffer, at...)
		ptx.CpAsyncBulkCommitGroup{}.Emit(k)
	})
}

// Finish waits until TMA has read all that the warp stored, which must come before the block gives up its shared memory.
func (w *Writer) Finish() {
	if w.epilogue.Buffers > 0 {
		ptx.CpAsyncBulkWaitGroup{Read: true, N: ptx.Imm(0)}.Emit(w.k)
	}
}
