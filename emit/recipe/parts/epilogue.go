package parts

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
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

// An Epilogue turns sums into D = Function(α·sum + β·C), and writes them in whole rows of 64 or 128 bytes.
//
// Each warp works alone. It cuts its strip into slabs, and lays each out in a swizzled buffer of its own in shared memory.
// From there TMA stores the slab while the warp goes on; without TMA the lanes store 16 bytes each.
// What lies outside the matrix is dropped. A row of the matrix must be a multiple of 16 bytes.
type Epilogue struct {
	// Type is that of C and D: F32, F16 or BF16, or S32 for integer sums with no α, β or Function.
	Type ptx.Type
	// Columns is a multiple of 32 that divides the width of every strip.
	Columns int
	// Buffers is the number of slabs that each warp can have on their way by TMA, which needs sm_90.
	// With 0, TMA is not used.
	Buffers int
	// Outer is the number of axes that D has before its rows, if TMA stores it.
	Outer int
	// Function may be nil.
	Function Function
}

func (e Epilogue) slab() Shape {
	t, bytes := nvidia.ElementOf(e.Type), layout.Swizzle128B.Bytes()
	if t.Bytes(e.Columns)%bytes != 0 {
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
	// M and N are U32s.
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
	apply    Elementwise
	buffers  Ring
}

// Begin calls the Function, and so stands after the kernel's own parameters and outside control flow.
func (e Epilogue) Begin(k *ptxbuild.Function, r Result) *Writer {
	plain := e.Function == nil && !r.Alpha.IsSet() && !r.Beta.IsSet()
	if e.Type != ptx.F32 && e.Type != ptx.F16 && e.Type != ptx.BF16 && (e.Type != ptx.S32 || !plain) || e.Columns < 1 || e.Columns%32 != 0 || e.Buffers < 0 {
		k.Fail(fmt.Errorf("the epilogue has %d columns of .%v and %d buffers; want a multiple of 32 of .f32, .f16, .bf16 or plain .s32, and 0 or more",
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
		w.apply = e.Function(k)
	}
	return w
}

func (w *Writer) ifC(body func(c Strided)) {
	if r := w.result; r.C.IsSet() {
		w.k.If(w.k.Compare(ptx.CmpNE, r.C, ptx.Imm(0)), func() { body(w.matrix(r.C, r.CRowBytes)) })
	}
}

func (w *Writer) matrix(address, rowBytes ptx.Operand) Strided {
	t := w.epilogue.slab().Type
	if !rowBytes.IsSet() {
		rowBytes = w.k.Mul(w.result.N, ptx.Imm(t.Bytes(1)))
	}
	return Strided{Type: t, Address: address, Rows: w.result.M, Columns: w.result.N, RowBytes: rowBytes}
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
	k, slab := w.k, w.epilogue.slab()
	if len(at) != 2+w.epilogue.Outer || !isSum(sums.shape.Type) || !sums.laidOutAs(layout.Accumulator()) || !sums.shape.divides(sums.team.Rows(), slab.Columns) {
		k.Fail(fmt.Errorf("cannot write %v at %d coordinates; want sums that are whole slabs of %v, and %d coordinates", sums.shape, len(at), slab, 2+w.epilogue.Outer))
		return
	}
	outer, top, column := slices.Clip(at[:len(at)-2]), w.warpTop(sums, at[len(at)-2]), at[len(at)-1]
	for i := range sums.shape.Rows / sums.team.Rows() {
		row := plus(k, top, i*sums.team.Rows())
		values := w.combine(sums.Strip(i), row, column)
		for first := 0; first < sums.shape.Columns; first += slab.Columns {
			left, part := plus(k, column, first), values.Columns(first, slab.Columns)
			if w.apply != nil {
				w.applyFunction(part, row, left)
			}
			w.send(part, append(outer, row, left))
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
		piece := Shape{c.Type, StripRows, w.epilogue.SlabColumns()}
		for first := 0; first < strip.shape.Columns; first += piece.Columns {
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
	rows, columns := map[int]ptx.Operand{}, map[int][2]ptx.Operand{}
	for _, row := range values.rowsOf().rows {
		rows[row] = w.clamp(top, ptx.Imm(row), r.M, 1)
	}
	values.eachRun(func(at layout.Coord, pair []ptx.Operand) {
		if _, known := columns[at.Col]; !known {
			// N is even, so a pair is inside or outside as a whole.
			even := w.clamp(left, ptx.Imm(at.Col), r.N, 2)
			columns[at.Col] = [2]ptx.Operand{even, plus(k, even, 1)}
		}
		for i, x := range pair {
			value := w.apply(rows[at.Row], columns[at.Col][i], x)
			if value.Type() != ptx.F32 {
				k.Fail(errors.New("the epilogue's function must return an .f32; see Convert and ImmF32"))
			}
			k.Assign(x, value)
		}
	})
}

// send rounds a slab and moves it to global memory, by way of one of the warp's buffers.
func (w *Writer) send(slab Registers, at []ptx.Operand) {
	k, e, r := w.k, w.epilogue, w.result
	buffer := SharedAt(k, k.Index(r.Staging, r.Warp, e.WarpBytes()), e.slab(), e.slab().Swizzle(), e.slab().Bytes())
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
		e.Tensor().At(k, r.D).Store(buffer, at...)
		ptx.CpAsyncBulkCommitGroup{}.Emit(k)
	})
}

// Finish waits until TMA has read all that the warp stored, which must come before the block gives up its shared memory.
func (w *Writer) Finish() {
	if w.epilogue.Buffers > 0 {
		ptx.CpAsyncBulkWaitGroup{Read: true, N: ptx.Imm(0)}.Emit(w.k)
	}
}
