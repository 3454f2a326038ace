package parts

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/device"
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
// What lies outside the matrix is dropped. A row of the matrix must be a multiple of 16 bytes.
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
	element := device.Uint16
	if e.Type == ptx.F32 {
		element = device.Uint32
	}
	return device.TensorMap{
		Buffer: d, Element: element, Dims: []int{n, m}, Strides: []int{n * e.elementBytes()},
		Box: []int{e.SlabColumns(), StripRows}, Swizzle: e.swizzle(),
	}
}

// Result is the run-time side of an [Epilogue].
type Result struct {
	// D is from [Epilogue.Param]. C is a global address, which may be 0 at run time; unset, it costs no code.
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

// rowOf returns the address of a row of C or D.
func (w *Writer) rowOf(matrix, row ptx.Operand) ptx.Operand {
	return w.k.Index(matrix, w.k.Mul(row, w.result.N), w.epilogue.elementBytes())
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
		from := w.rowOf(w.result.C, w.clamp(row, k.Rem(lane, ptx.Imm(rows)), w.result.M))
		first := k.Mad(k.Div(lane, ptx.Imm(rows)), ptx.Imm(line), column)
		for at := 0; at < columns; at += line * warpSize / rows {
			ptx.Prefetch{Space: ptx.Global, Level: ptx.CacheLevelL2, A: k.Index(from, w.clamp(first, ptx.Imm(at), w.result.N), size)}.Emit(k)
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
	for i := range len(accumulators) / perLane {
		left := k.Add(column, ptx.Imm(i*width))
		w.storeSlab(row, left, w.compute(row, left, accumulators[i*perLane:][:perLane]))
	}
}

// compute returns a lane's elements of a slab of D, still in F32. They come in pairs that are neighbours in a row.
func (w *Writer) compute(row, column ptx.Operand, accumulators []ptx.Operand) []ptx.Operand {
	k, r, fragment := w.k, w.result, layout.Accumulator()
	values := slices.Clone(accumulators)
	if r.Alpha.IsSet() {
		for i, value := range values {
			values[i] = k.Mul(value, r.Alpha)
		}
	}
	// A pair outside the matrix stands in for the nearest one inside, so no load needs a guard.
	places := func() (rows, columns map[int]ptx.Operand) {
		lane, last := w.lane(), k.Sub(r.N, ptx.Imm(2))
		top, left := k.Add(row, k.Div(lane, ptx.Imm(4))), k.Mad(k.Rem(lane, ptx.Imm(4)), ptx.Imm(2), column)
		rows, columns = map[int]ptx.Operand{0: w.clamp(top, ptx.Imm(0), r.M), 8: w.clamp(top, ptx.Imm(8), r.M)}, map[int]ptx.Operand{}
		for at := 0; at < w.epilogue.SlabColumns(); at += 8 {
			columns[at] = k.Min(k.Add(left, ptx.Imm(at)), last)
		}
		return rows, columns
	}
	if r.C.IsSet() && !r.Alpha.IsSet() {
		for i, value := range values {
			values[i] = k.Var(ptx.F32, value) // C is added in place.
		}
	}
	w.ifC(func() {
		rows, columns := places()
		starts := map[int]ptx.Operand{0: w.rowOf(r.C, rows[0]), 8: w.rowOf(r.C, rows[8])}
		for i := 0; i < len(values); i += 2 {
			at := fragment.At(0, i)
			for j, c := range w.loadPair(k.Index(starts[at.Row], columns[at.Col], w.epilogue.elementBytes())) {
				ptx.Add{Type: ptx.F32, D: values[i+j], A: values[i+j], B: c}.Emit(k)
			}
		}
	})
	if w.apply == nil {
		return values
	}
	rows, columns := places()
	for i, value := range values {
		at := fragment.At(0, i&^1)
		if values[i] = w.apply(rows[at.Row], k.Add(columns[at.Col], ptx.Imm(i%2)), value); values[i].Type() != ptx.F32 {
			k.Fail(errors.New("the epilogue's function must return an .f32; see Convert and ImmF32"))
		}
	}
	return values
}

func (w *Writer) pairType() ptx.Type {
	if w.epilogue.Type == ptx.F16 {
		return ptx.F16x2
	}
	return ptx.BF16x2
}

func (w *Writer) loadPair(address ptx.Operand) []ptx.Operand {
	k := w.k
	if w.epilogue.Type == ptx.F32 {
		return k.LoadVector(ptx.Global, ptx.F32, 2, address)
	}
	pair := k.Unpack(k.Load(ptx.Global, w.pairType(), address))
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
		to := k.Index(r.D, k.Mad(inMatrix, r.N, column), size)
		k.Guarded(k.Compare(ptx.CmpLT, inMatrix, end), func() { k.Store(ptx.Global, to, words...) })
	}
}

// Finish waits until TMA has read all that the warp stored, which must come before the block gives up its shared memory.
func (w *Writer) Finish() {
	if w.epilogue.Buffers > 0 {
		ptx.CpAsyncBulkWaitGroup{Read: true, N: ptx.Imm(0)}.Emit(w.k)
	}
}
