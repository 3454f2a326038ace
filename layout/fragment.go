package layout

// Coord is a place in a matrix.
type Coord struct{ Row, Col int }

// Field is a run of bits in an index. Each unit of its value moves by Step.
type Field struct {
	Bits int
	Step Coord
}

// Fragment says which element of a matrix each value of each thread holds. A thread's values
// are numbered through its registers in order, and from the low bits up inside a register.
//
// Both indices are cut into fields from their lowest bit, and the fields' moves add up. So a
// kernel can compute its thread's corner once from Thread, and add At(0, value) as a constant.
type Fragment struct{ Thread, Value []Field }

// At returns the element that a thread holds as the given value.
func (f Fragment) At(thread, value int) Coord {
	t, v := walk(f.Thread, thread), walk(f.Value, value)
	return Coord{t.Row + v.Row, t.Col + v.Col}
}

func walk(fields []Field, index int) (c Coord) {
	for _, f := range fields {
		n := index & (1<<f.Bits - 1)
		c.Row += n * f.Step.Row
		c.Col += n * f.Step.Col
		index >>= f.Bits
	}
	return c
}

// Transposed returns the fragment with rows and columns exchanged.
func (f Fragment) Transposed() Fragment {
	swap := func(fields []Field) []Field {
		out := make([]Field, len(fields))
		for i, f := range fields {
			out[i] = Field{f.Bits, Coord{f.Step.Col, f.Step.Row}}
		}
		return out
	}
	return Fragment{swap(f.Thread), swap(f.Value)}
}

func rows(bits, step int) Field { return Field{bits, Coord{Row: step}} }
func cols(bits, step int) Field { return Field{bits, Coord{Col: step}} }

// rest is the width of an index's last field: enough for any instruction's registers.
const rest = 8

// perRegister returns the base-2 logarithm of the number of elements in a register.
func perRegister(elementBits int) (log int) {
	for elementBits > 0 && elementBits<<(log+1) <= 32 {
		log++
	}
	return log
}

// Accumulator is the layout of C and D (rows M, columns N) in mma and wgmma, whatever
// their type. Threads 0 to 31 make an mma; wgmma uses all 128.
func Accumulator() Fragment {
	return Fragment{
		Thread: []Field{cols(2, 2), rows(3, 1), rows(2, 16)},
		Value:  []Field{cols(1, 1), rows(1, 8), cols(rest, 8)},
	}
}

// OperandA is the layout of A (rows M, columns K) in the registers of mma and wgmma,
// for elements of the given width. For m8n8k4 in f16, see QuadPairOperand.
func OperandA(elementBits int) Fragment {
	log := perRegister(elementBits)
	return Fragment{
		Thread: []Field{cols(2, 1<<log), rows(3, 1), rows(2, 16)},
		Value:  []Field{cols(log, 1), rows(1, 8), cols(rest, 4<<log)},
	}
}

// OperandB is the layout of B (rows K, columns N) in the registers of mma.
func OperandB(elementBits int) Fragment {
	log := perRegister(elementBits)
	return Fragment{
		Thread: []Field{rows(2, 1<<log), cols(3, 1)},
		Value:  []Field{rows(log, 1), rows(rest, 4<<log)},
	}
}

// QuadPairOperand is the layout of A, and of B transposed, in mma.m8n8k4 of f16. That makes four
// products at once, whose matrices are stacked here. A row-major A and a column-major B are kMajor.
func QuadPairOperand(kMajor bool) Fragment {
	if kMajor {
		return Fragment{Thread: []Field{rows(2, 1), rows(2, 8), rows(1, 4)}, Value: []Field{cols(2, 1)}}
	}
	return Fragment{Thread: []Field{cols(2, 1), rows(2, 8), rows(1, 4)}, Value: []Field{rows(2, 1)}}
}

// QuadPairAccumulator is the layout of that instruction's C and D, with the four along the diagonal.
func QuadPairAccumulator(elementBits int) Fragment {
	product := Field{2, Coord{8, 8}}
	if elementBits == 16 {
		return Fragment{Thread: []Field{rows(2, 1), product, rows(1, 4)}, Value: []Field{cols(3, 1)}}
	}
	return Fragment{Thread: []Field{rows(1, 1), cols(1, 2), product, rows(1, 4)}, Value: []Field{cols(1, 1), rows(1, 2), cols(1, 4)}}
}

// SparseMetadata is the layout of the metadata of sparse mma and wgmma, for elements of A of the given width.
// A value is a code of four bits, and a column is the chunk of a row of A that the code describes. An instruction
// whose rows have fewer than 16 chunks takes the run of columns that its sparsity selector counts to.
func SparseMetadata(elementBits int) Fragment {
	if elementBits >= 16 {
		return Fragment{Thread: []Field{cols(2, 4), rows(3, 1), rows(2, 16)}, Value: []Field{cols(2, 1), rows(1, 8)}}
	}
	return Fragment{Thread: []Field{rows(1, 8), cols(1, 8), rows(3, 1), rows(2, 16)}, Value: []Field{cols(3, 1)}}
}

// Matrix8x8 is the layout of ldmatrix, stmatrix and movmatrix with shape m8n8.
// Row r is the 16 bytes whose address lane r gives; columns count 16-bit elements.
func Matrix8x8(trans bool) Fragment {
	f := Fragment{Thread: []Field{cols(2, 2), rows(3, 1)}, Value: []Field{cols(1, 1)}}
	if trans {
		f = f.Transposed()
	}
	f.Value = append(f.Value, rows(2, 8))
	return f
}

// Matrix8x16 is the layout of ldmatrix.m8n16. Rows are as in Matrix8x8; columns count 8-bit elements.
func Matrix8x16() Fragment {
	return Fragment{Thread: []Field{cols(2, 4), rows(3, 1)}, Value: []Field{cols(2, 1), rows(2, 8)}}
}

// Matrix16x16 is the layout of ldmatrix.m16n16.trans. Rows and columns are as in Matrix8x16.
func Matrix16x16() Fragment {
	return Fragment{Thread: []Field{rows(2, 4), cols(3, 1)}, Value: []Field{rows(2, 1), cols(1, 8), rows(1, 16)}}
}

// Matrix16x8 is the layout of stmatrix.m16n8.trans. Rows and columns are as in Matrix8x16.
func Matrix16x8() Fragment {
	return Fragment{Thread: []Field{rows(2, 2), cols(3, 1)}, Value: []Field{rows(1, 1), cols(1, 8), rows(2, 8)}}
}

// Tensor32x32b is the layout of tcgen05.ld and tcgen05.st with shape 32x32b. In it and the
// other Tensor layouts, a row is a lane of tensor memory and a value is a whole register.
func Tensor32x32b() Fragment {
	return Fragment{Thread: []Field{rows(5, 1)}, Value: []Field{cols(rest, 1)}}
}

// Tensor16x64b is the layout of shape 16x64b.
func Tensor16x64b() Fragment {
	return Fragment{Thread: []Field{rows(1, 8), cols(1, 1), rows(3, 1)}, Value: []Field{cols(rest, 2)}}
}

// Tensor16x128b is the layout of shape 16x128b.
func Tensor16x128b() Fragment {
	return Fragment{Thread: []Field{cols(2, 1), rows(3, 1)}, Value: []Field{rows(1, 8), cols(rest, 4)}}
}

// Tensor16x256b is the layout of shape 16x256b, which is that of an mma's accumulator.
func Tensor16x256b() Fragment {
	f := Accumulator()
	f.Thread = f.Thread[:2]
	return f
}

// Tensor16x32bx2 is the layout of shape 16x32bx2, whose upper 16 threads work split columns to the right.
func Tensor16x32bx2(split int) Fragment {
	return Fragment{Thread: []Field{rows(4, 1), cols(1, split)}, Value: []Field{cols(rest, 1)}}
}
