package ptxbuild

import "github.com/gpuisa/gpuisa/isa/ptx"

// WarpScan gives each lane the sum of x over the lanes up to and including itself. All 32 must take part.
func (f *Function) WarpScan(x ptx.Operand) ptx.Operand {
	x, lane := f.register(x), f.register(ptx.Laneid)
	for distance := 1; distance < warpSize; distance *= 2 {
		below := f.Shuffle(ptx.ShuffleUp, x, ptx.Imm(distance))
		x = f.Select(f.Compare(ptx.CmpGE, lane, ptx.Imm(distance)), f.Add(below, x), x)
	}
	return x
}

// BlockScan is [Function.WarpScan] over all the threads of a block, on the terms of [Function.BlockReduce].
func (f *Function) BlockScan(x ptx.Operand) ptx.Operand {
	block := f.fixedShape("reqntid")
	if block.X == 0 || block.X%warpSize != 0 || block.Count() != block.X {
		return f.fail("BlockScan needs the kernel's Block first, with a multiple of 32 threads along x alone")
	}
	x, warps := f.WarpScan(x), block.X/warpSize
	if warps == 1 || !x.IsSet() {
		return x
	}
	t, size := x.Type(), x.Type().Register().Bits()/8
	totals, warp := f.Shared(f.freshName("$scan"), warps*size, size), f.Div(ptx.TidX, ptx.Imm(warpSize))
	mine := f.Index(totals, warp, size)
	f.Guarded(f.Compare(ptx.CmpEQ, ptx.Laneid, ptx.Imm(warpSize-1)), func() { f.Store(ptx.Shared, mine, x) })
	f.SyncBlock()
	// Each warp scans the totals for itself. The lanes past the last total repeat it, and nothing reads their sums.
	sums := f.WarpScan(f.Load(ptx.Shared, t, f.Index(totals, f.Min(ptx.Laneid, ptx.Imm(warps-1)), size)))
	before := f.Shuffle(ptx.ShuffleIdx, sums, f.Sub(f.Max(warp, ptx.Imm(1)), ptx.Imm(1)))
	if f.depth > 0 || f.hasLabels {
		f.SyncBlock() // The next pass writes the same totals.
	}
	return f.Select(f.Compare(ptx.CmpEQ, warp, ptx.Imm(0)), x, f.Add(before, x))
}
