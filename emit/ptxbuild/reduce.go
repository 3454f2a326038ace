package ptxbuild

import (
	"fmt"
	"math/bits"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// WarpReduce gives every lane the sum, minimum, maximum, and, or or xor of x over all 32 lanes.
// It is one redux where the target has that for the type, and otherwise five shuffles.
func (f *Function) WarpReduce(op ptx.Op, x ptx.Operand) ptx.Operand {
	return f.LanesReduce(op, x, warpSize)
}

// LanesReduce is [Function.WarpReduce] within each run of so many lanes, a power of two. All 32 must take part.
func (f *Function) LanesReduce(op ptx.Op, x ptx.Operand, lanes int) ptx.Operand {
	x = f.register(x)
	combine := f.combiner(op)
	if lanes < 1 || lanes > warpSize || lanes&(lanes-1) != 0 {
		return f.fail(fmt.Sprintf("a warp reduces runs of 1, 2, 4, 8, 16 or 32 lanes, not %d", lanes))
	}
	if lanes == 1 {
		return f.Var(x.Type(), x)
	}
	d := f.result(x.Type())
	if lanes == warpSize && f.s.Try(func() {
		t, _ := f.atomicType(op, x.Type())
		ptx.ReduxSync{Op: op, Type: t, D: d, A: x, MemberMask: allLanes()}.Emit(f.s)
	}) {
		return d
	}
	for distance := lanes / 2; distance > 0; distance /= 2 {
		x = combine(f, x, f.Shuffle(ptx.ShuffleBfly, x, ptx.Imm(distance)))
	}
	return x
}

var combiners = map[ptx.Op]func(f *Function, a, b ptx.Operand) ptx.Operand{
	ptx.OpAdd: (*Function).Add, ptx.OpMin: (*Function).Min, ptx.OpMax: (*Function).Max,
	ptx.OpAnd: (*Function).And, ptx.OpOr: (*Function).Or, ptx.OpXor: (*Function).Xor,
}

func (f *Function) combiner(op ptx.Op) func(f *Function, a, b ptx.Operand) ptx.Operand {
	if combiners[op] == nil {
		f.fail("a warp reduces by add, min, max, and, or or xor, not ." + op.String())
		return (*Function).Add
	}
	return combiners[op]
}

// BlockReduce is [Function.WarpReduce] over all the threads of a block, which [Function.Block] must have made whole warps along x.
// They combine in a fixed order, through shared memory of its own, and meet at the block's barrier: once, or in a loop or a branch twice.
func (f *Function) BlockReduce(op ptx.Op, x ptx.Operand) ptx.Operand {
	block := f.fixedShape("reqntid")
	if block.X == 0 || block.X%warpSize != 0 || block.Count() != block.X {
		return f.fail("BlockReduce needs the kernel's Block first, with a multiple of 32 threads along x alone")
	}
	x, warps := f.WarpReduce(op, x), block.X/warpSize
	if warps == 1 || !x.IsSet() {
		return x
	}
	t, size := x.Type(), x.Type().Register().Bits()/8
	if t == ptx.Pred {
		return f.fail("BlockReduce takes numbers; Convert a predicate to one")
	}
	slots, lane := f.Shared(f.freshName("$reduce"), warps*size, size), f.Rem(ptx.TidX, ptx.Imm(warpSize))
	mine := f.Index(slots, f.Div(ptx.TidX, ptx.Imm(warpSize)), size)
	f.Guarded(f.Compare(ptx.CmpEQ, lane, ptx.Imm(0)), func() { f.Store(ptx.Shared, mine, x) })
	f.SyncBlock()
	// Shuffles combine the first power of two of the warps' values, and each thread adds the rest.
	run := 1 << (bits.Len(uint(warps)) - 1)
	x = f.LanesReduce(op, f.Load(ptx.Shared, t, f.Index(slots, f.Rem(lane, ptx.Imm(run)), size)), run)
	for i := run; i < warps; i++ {
		x = f.combiner(op)(f, x, f.Load(ptx.Shared, t, slots.Offset(int64(i*size))))
	}
	if f.depth > 0 || f.hasLabels {
		f.SyncBlock() // The next pass writes the same slots.
	}
	return x
}
