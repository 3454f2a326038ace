package parts

import (
	"errors"
	"fmt"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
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

// StripRows is the height of what a warp stores at once: its share of an mma's or a wgmma's accumulator.
const StripRows = 16

// chunkBytes is the most that a lane moves at once, and what a swizzle keeps together.
const chunkBytes = 16

// An Epilogue turns accumulators into D = Function(α·accumulator + C), and writes them in whole rows of 64 or 128 bytes.
//
// Each warp works alone. It cuts its strip into slabs, and lays each out in a swizzled buffer of its own in shared memory.
// From there TMA stores the slab while the warp goes on; without TMA the lanes store 16 bytes each.
// What lies outside the matrix is dropped. A row of the matrix must be a multiple of 16 bytes, and the whole below 2³¹ elements.
type Epilogue struct {
	// Type is that of C and D: F32, F16 or BF16.
	Type ptx.Type
	// Columns is a multiple of 32 that divides the width of every strip.
	Columns int
	// Buffers is the number of slabs that each warp can have on their way by TMA, which needs sm_90.
	// With 0, TMA is not used.
	Buffers int
	// Function may be nil.
	Function Function
}

func (e Epilogue) elementBytes() int { return max(e.Type.Bits()/8, 1) }

func (e Epilogue) swizzle() layout.Swizzle {
	if e.Columns*e.elementBytes()%layout.Swizzle128B.Bytes() == 0 {
		return layout.Swizzle128B
	}
	return layout.Swizzle64B
}

// SlabColumns returns the width of a slab.
func (e Epilogue) SlabColumns() int { return e.swizzle().Bytes() / e.elementBytes() }

func (e Epilogue) slabBytes() int { return StripRows * e.swizzle().Bytes() }

// WarpBytes returns the shared memory that each warp needs.
func (e Epilogue) WarpBytes() int { return max(e.Buffers, 1) * e.slabBytes() }

// Param adds the kernel's parameter for D: a tensor map, or without TMA a pointer.
func (e Epilogue) Param(k *ptxbuild.Function, name string) ptx.Operand {
	if e.Buffers == 0 {
		return k.Pointer(name)
	}
	return k.TensorMap(name)
}

// Arg returns the argument for that parameter, given the buffer of an m×n matrix.
func (e Epilogue) Arg(d device.Buffer, m, n int) device.Arg {
	if e.Buffers == 0 {
		return d
	}
	element := dtype.U16
	if e.Type == ptx.F32 {
		element = dtype.U32
	}
	return device.TensorMap{
		Buffer: d, Element: element, Dims: []int{n, m}, Strides: []int{n * e.elementBytes()},
		Box: []int{e.SlabColumns(), StripRows}, Swizzle: e.swizzle(),
	}
}

// Result is the run-time side of an [Epilogue].
type Result struct {
	// D is from [Epilogue.Param]. C is a global address, which may be D's, or 0 at run time; unset, it costs no code.
	C, D ptx.Operand
	// M and N are U32s.
	M, N ptx.Operand
	// Alpha is an F32. Unset, it is 1.
	Alpha ptx.Operand
	// Staging is the shared address, a multiple of 1024, of [Epilogue.WarpBytes] for each warp that stores.
	Staging ptx.Operand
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
	if e.Type != ptx.F32 && e.Type != ptx.F16 && e.Type != ptx.BF16 || e.Columns < 1 || e.Columns%32 != 0 || e.Buffers < 0 {
		k.Fail(fmt.Errorf("the epilogue has %d columns of .%v and %d buffers; want a multiple of 32 of .f32, .f16 or .bf16, and 0 or more",
			e.Columns, e.Type, e.Buffers))
		e = Epilogue{Type: ptx.F32}
	}
	w := &Writer{epilogue: e, result: r, k: k, buffers: NewRing(k, e.Buffers)}
	if e.Function != nil {
		w.apply = e.Function(k)
	}
	return w
}

func (w *Writer) lane() ptx.Operand { return w.k.Rem(ptx.TidX, ptx.Imm(warpSize)) }

func (w *Writer) ifC(body func()) {
	if c := w.result.C; c.IsSet() {
		w.k.If(w.k.Compare(ptx.CmpNE, c, ptx.Imm(0)), body)
	}
}

// address returns that of an element of C or D.
func (w *Writer) address(matrix, row, column ptx.Operand) ptx.Operand {
	return w.k.Index(matrix, w.k.Mad(row, w.result.N, column), w.epilogue.elementBytes())
}

// clamp returns first + offset, but at most size - 1.
func (w *Writer) clamp(first, offset, size ptx.Operand) ptx.Operand {
	return w.k.Min(w.k.Add(first, offset), w.k.Sub(size, ptx.Imm(1)))
}

// Prefetch starts to bring a part of C into the L2 cache, so that Store need not wait for memory. It has 16 or 32 rows.
func (w *Writer) Prefetch(row, column ptx.Operand, rows, columns int) {
	const lineBytes = 128
	k, size := w.k, w.epilogue.elementBytes()
	if rows != StripRows && rows != warpSize {
		k.Fail(fmt.Errorf("a warp prefetches %d or %d rows, not %d", StripRows, warpSize, rows))
		return
	}
	w.ifC(func() {
		lane, line := w.lane(), lineBytes/size
		mine := w.clamp(row, k.Rem(lane, ptx.Imm(rows)), w.result.M)
		first := k.Mad(k.Div(lane, ptx.Imm(rows)), ptx.Imm(line), column)
		for at := 0; at < columns; at += line * warpSize / rows {
			ptx.Prefetch{Space: ptx.Global, Level: ptx.CacheLevelL2, A: w.address(w.result.C, mine, w.clamp(first, ptx.Imm(at), w.result.N))}.Emit(k)
		}
	})
}

// Store writes a strip whose first element is at a row and a column, both U32s on which the lanes agree.
// The F32 accumulators are in the order of [layout.Accumulator], four for each 8 columns.
func (w *Writer) Store(row, column ptx.Operand, accumulators []ptx.Operand) {
	k, width := w.k, w.epilogue.SlabColumns()
	perLane := StripRows * width / warpSize
	if len(accumulators)%perLane != 0 {
		k.Fail(fmt.Errorf("a strip has %d accumulators; want a multiple of %d, for slabs of %d columns", len(accumulators), perLane, width))
		return
	}
	values := make([]ptx.Operand, len(accumulators))
	for i, sum := range accumulators {
		if alpha := w.result.Alpha; alpha.IsSet() {
			values[i] = k.Mul(sum, alpha)
		} else {
			values[i] = k.Var(ptx.F32, sum)
		}
	}
	// One branch skips all of C, so that the code without it runs straight through.
	w.ifC(func() { w.addC(row, column, values) })
	for i := range len(values) / perLane {
		left, slab := k.Add(column, ptx.Imm(i*width)), values[i*perLane:][:perLane]
		if w.apply != nil {
			w.applyFunction(row, left, slab)
		}
		w.storeSlab(row, left, slab)
	}
}

// corner returns the place of the lane's first value in a strip. Its next is to the right, and the two after lie 8 rows below.
func (w *Writer) corner(row, column ptx.Operand) (top, left ptx.Operand) {
	k, lane := w.k, w.lane()
	return k.Add(row, k.Div(lane, ptx.Imm(4))), k.Mad(k.Rem(lane, ptx.Imm(4)), ptx.Imm(2), column)
}

// addC reads only the elements that the lane will write, so C may be D.
func (w *Writer) addC(row, column ptx.Operand, values []ptx.Operand) {
	k, r := w.k, w.result
	top, left := w.corner(row, column)
	columnsLeft := k.Bitcast(ptx.S32, k.Sub(r.N, left))
	for first := 0; first < 4; first += 2 {
		row := k.Add(top, ptx.Imm(layout.Accumulator().At(0, first).Row))
		from, inside := w.address(r.C, row, left), k.Select(k.Compare(ptx.CmpLT, row, r.M), columnsLeft, ptx.Imm(0))
		for i := first; i < len(values); i += 4 {
			at := layout.Accumulator().At(0, i).Col
			for j, c := range w.loadPair(from.Offset(int64(at*w.epilogue.elementBytes())), k.Compare(ptx.CmpGT, inside, ptx.Imm(at))) {
				ptx.Add{Type: ptx.F32, D: values[i+j], A: values[i+j], B: c}.Emit(k)
			}
		}
	}
}

// applyFunction gives a value outside the matrix the place of the nearest one inside.
func (w *Writer) applyFunction(row, column ptx.Operand, values []ptx.Operand) {
	k, r := w.k, w.result
	top, left := w.corner(row, column)
	rows := [...]ptx.Operand{w.clamp(top, ptx.Imm(0), r.M), w.clamp(top, ptx.Imm(8), r.M)}
	for i := 0; i < len(values); i += 4 {
		// N is even, so a pair is inside or outside as a whole.
		even := k.Min(k.Add(left, ptx.Imm(layout.Accumulator().At(0, i).Col)), k.Sub(r.N, ptx.Imm(2)))
		columns := [...]ptx.Operand{even, k.Add(even, ptx.Imm(1))}
		for j := range 4 {
			if values[i+j] = w.apply(rows[j/2], columns[j%2], values[i+j]); values[i+j].Type() != ptx.F32 {
				k.Fail(errors.New("the epilogue's function must return an .f32; see Convert and ImmF32"))
			}
		}
	}
}

func (w *Writer) pairType() ptx.Type {
	if w.epilogue.Type == ptx.F16 {
		return ptx.F16x2
	}
	return ptx.BF16x2
}

// loadPair returns two elements of C as F32s, or zeros where they are not inside the matrix.
func (w *Writer) loadPair(address, inside ptx.Operand) []ptx.Operand {
	k := w.k
	if w.epilogue.Type == ptx.F32 {
		pair := []ptx.Operand{k.Var(ptx.F32, ptx.Imm(0)), k.Var(ptx.F32, ptx.Imm(0))}
		ptx.Ld{Space: ptx.Global, Vec: ptx.Vec2, Type: ptx.F32, DVec: pair, A: address}.Emit(k.When(inside))
		return pair
	}
	packed := k.Var(w.pairType(), ptx.Imm(0))
	ptx.Ld{Space: ptx.Global, Type: ptx.B32, D: packed, A: address}.Emit(k.When(inside))
	pair := k.Unpack(packed)
	for i, half := range pair {
		pair[i] = k.Convert(ptx.F32, half)
	}
	return pair
}

// Swizzled returns where a byte of a tile lies, counted from the start of the tile. The tile's
// rows are as wide as the swizzle, and it starts at a multiple of the swizzle's alignment.
// To step along the row from there, xor the result with the distance, which must share no bit with offset.
func Swizzled(k *ptxbuild.Function, s layout.Swizzle, row, offset ptx.Operand) ptx.Operand {
	shift, mask := s.Bits()
	plain := k.Mad(row, ptx.Imm(s.Bytes()), offset)
	return k.Xor(plain, k.And(k.Shr(plain, ptx.Imm(shift)), ptx.Imm(mask)))
}

func (w *Writer) storeSlab(row, column ptx.Operand, values []ptx.Operand) {
	k, e := w.k, w.epilogue
	buffer := k.Index(w.result.Staging, w.result.Warp, e.WarpBytes())
	if e.Buffers == 0 {
		w.stage(buffer, values)
		k.SyncWarp()
		w.copyOut(row, column, buffer)
		k.SyncWarp()
		return
	}
	buffer = k.Index(buffer, w.buffers.Index, e.slabBytes())
	w.buffers.Advance()
	// Only the lane that stored from this buffer has anything to wait for; the others learn of it from that lane.
	ptx.CpAsyncBulkWaitGroup{Read: true, N: ptx.Imm(e.Buffers - 1)}.Emit(k)
	k.SyncWarp()
	w.stage(buffer, values)
	k.FenceAsync()
	k.SyncWarp()
	k.If(k.Elect(), func() {
		k.StoreTile(w.result.D, buffer, column, row)
		ptx.CpAsyncBulkCommitGroup{}.Emit(k)
	})
}

// stage rounds a slab and writes it to shared memory.
func (w *Writer) stage(buffer ptx.Operand, values []ptx.Operand) {
	k, lane, swizzle, size := w.k, w.lane(), w.epilogue.swizzle(), w.epilogue.elementBytes()
	pack := func(i int) ptx.Operand { return k.Pack(w.pairType(), values[i], values[i+1]) }
	if size == 2 && w.epilogue.Buffers > 0 {
		// One stmatrix takes 16 columns. Each lane names a row of 8 of them.
		mine := k.Add(buffer, Swizzled(k, swizzle, k.Rem(lane, ptx.Imm(StripRows)), k.Mul(k.Div(lane, ptx.Imm(StripRows)), ptx.Imm(chunkBytes))))
		for i := 0; i < len(values); i += 8 {
			at := layout.Accumulator().At(0, i)
			k.StoreMatrices(false, k.Xor(mine, ptx.Imm(at.Col*size)), pack(i), pack(i+2), pack(i+4), pack(i+6))
		}
		return
	}
	mine := k.Add(buffer, Swizzled(k, swizzle, k.Div(lane, ptx.Imm(4)), k.Mul(k.Rem(lane, ptx.Imm(4)), ptx.Imm(2*size))))
	for i := 0; i < len(values); i += 2 {
		at := layout.Accumulator().At(0, i)
		address := k.Xor(mine, ptx.Imm(at.Col*size)).Offset(int64(at.Row * swizzle.Bytes()))
		if size == 2 {
			k.Store(ptx.Shared, address, pack(i))
		} else {
			k.Store(ptx.Shared, address, values[i], values[i+1])
		}
	}
}

// copyOut moves a slab from shared to global memory through registers, with neighbouring lanes along a row.
func (w *Writer) copyOut(row, column, buffer ptx.Operand) {
	k, r, lane, swizzle, size := w.k, w.result, w.lane(), w.epilogue.swizzle(), w.epilogue.elementBytes()
	chunks := swizzle.Bytes() / chunkBytes
	first, chunk := k.Div(lane, ptx.Imm(chunks)), k.Rem(lane, ptx.Imm(chunks))
	column = k.Mad(chunk, ptx.Imm(chunkBytes/size), column)
	// A lane past the last column has no rows to write.
	end := k.Select(k.Compare(ptx.CmpLT, column, r.N), r.M, ptx.Imm(0))
	for step := 0; step < StripRows; step += warpSize / chunks {
		inSlab := k.Add(first, ptx.Imm(step))
		words := k.LoadVector(ptx.Shared, ptx.B32, 4, k.Add(buffer, Swizzled(k, swizzle, inSlab, k.Mul(chunk, ptx.Imm(chunkBytes)))))
		inMatrix := k.Add(row, inSlab)
		to := w.address(r.D, inMatrix, column)
		k.Guarded(k.Compare(ptx.CmpLT, inMatrix, end), func() { k.Store(ptx.Global, to, words...) })
	}
}

// Finish waits until TMA has read all that the warp stored, which must come before the block gives up its shared memory.
func (w *Writer) Finish() {
	if w.epilogue.Buffers > 0 {
		ptx.CpAsyncBulkWaitGroup{Read: true, N: ptx.Imm(0)}.Emit(w.k)
	}
}
