package workload

import (
	"strings"

	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/emit/spvbuild"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

// A Mix is a kernel such as a JIT writes: a row of pieces, each with constants of its own.
// The peers in tests/bench/peers write the same kernels, and check that they have as many instructions.
type Mix struct {
	Name string
	// Round has a letter for each piece: arithmetic, branches, a loop, or an exchange through shared memory.
	Round string
	// The round is repeated so often for each instruction set.
	SPIRVRounds, PTXRounds int
}

// Mixes have about 2,000 instructions each, but the last, which has about 300.
var Mixes = []Mix{
	{"mixed", "abls", 23, 30},
	{"arithmetic", "aaas", 25, 26},
	{"branches", "abb", 26, 37},
	{"loops", "all", 27, 37},
	{"mixed-300", "abls", 3, 4},
}

// SPIRV writes the kernel as a Vulkan shader.
func (m Mix) SPIRV() *spvbuild.Builder {
	f := spvbuild.New(spvbuild.Vulkan1_3).Compute("main", BlockThreads, 1, 1)
	f32 := f.Float(32)
	x, y, out := f.StorageBuffer(0, 0, f32), f.StorageBuffer(0, 1, f32), f.StorageBuffer(0, 2, f32)
	tile := f.Workgroup(f.Array(f32, BlockThreads))
	i, lane := f.Extract(f.Builtin(spirv.BuiltInGlobalInvocationId), 0), f.Builtin(spirv.BuiltInLocalInvocationIndex)
	n, sum := f.Length(x), f.Variable(f.F32(0))
	for number, piece := range strings.Repeat(m.Round, m.SPIRVRounds) {
		offset, scale := f.U32(uint32(1000+number)), f.F32(float32(number)+0.5)
		switch piece {
		case 'a':
			hash := f.Add(f.Mul(i, offset), lane)
			j := f.Rem(f.Xor(hash, f.Shr(hash, f.U32(15))), n)
			a, b := f.Load(f.Element(x, j)), f.Load(f.Element(y, i))
			t := f.Add(f.Mul(a, scale), b)
			t = f.Max(f.Div(f.Sub(t, f.Convert(f32, j)), scale), f.Neg(a))
			f.Store(f.Element(out, i), f.Add(t, f.Load(sum)))
		case 'b':
			j := f.Add(i, offset)
			f.If(f.Less(j, n), func() {
				a := f.Load(f.Element(x, j))
				f.IfElse(f.Less(lane, offset),
					func() { f.Store(sum, f.Add(f.Load(sum), f.Select(f.Less(a, scale), a, scale))) },
					func() { f.Store(f.Element(out, j), a) })
			})
		case 'l':
			f.For(offset, n, f.U32(1), func(j spirv.ID) {
				a := f.Sub(f.Load(f.Element(x, j)), scale)
				f.Store(sum, f.Add(f.Mul(a, f.Load(f.Element(y, j))), f.Load(sum)))
			})
		case 's':
			f.Store(f.Element(tile, lane), f.Mul(f.Load(sum), scale))
			f.Barrier()
			f.Store(sum, f.Load(f.Element(tile, f.And(f.Add(lane, offset), f.U32(BlockThreads-1)))))
			f.Barrier()
		}
	}
	f.Store(f.Element(out, i), f.Load(sum))
	f.Return()
	return f.Builder
}

// PTX writes a kernel of the same shape.
func (m Mix) PTX() *ptxbuild.Function {
	k := ptxbuild.New(ptx.SM80).Kernel("mix")
	x, y, out, n := k.Pointer("x"), k.Pointer("y"), k.Pointer("out"), k.Param("n", ptx.U32)
	tile := k.Shared("tile", 4*BlockThreads, 4)
	i, lane, sum := k.GlobalID(ptxbuild.X), k.Var(ptx.U32, ptx.TidX), k.Var(ptx.F32, ptx.ImmF32(0))
	load := func(base, index ptx.Operand) ptx.Operand { return k.Load(ptx.Global, ptx.F32, k.Index(base, index, 4)) }
	for number, piece := range strings.Repeat(m.Round, m.PTXRounds) {
		offset, scale := k.Var(ptx.U32, ptx.Imm(1000+number)), k.Var(ptx.F32, ptx.ImmF32(float32(number)+0.5))
		switch piece {
		case 'a':
			hash := k.Mad(i, offset, lane)
			j := k.Min(k.Add(k.Mul(hash, n), k.Shr(hash, ptx.Imm(15))), n)
			a, b := load(x, j), load(y, i)
			t := k.Max(k.Div(k.Sub(k.Mad(a, scale, b), k.Exp2(b)), scale), k.Neg(a))
			k.Store(ptx.Global, k.Index(out, i, 4), k.Add(k.Convert(ptx.F32, k.Convert(ptx.F16, t)), sum))
		case 'b':
			j := k.Add(i, offset)
			k.If(k.Compare(ptx.CmpLT, j, n), func() {
				a := load(x, j)
				k.IfElse(k.Compare(ptx.CmpLT, lane, offset),
					func() { k.Assign(sum, k.Add(sum, k.Select(k.Compare(ptx.CmpLT, a, scale), a, scale))) },
					func() { k.Store(ptx.Global, k.Index(out, j, 4), a) })
			})
		case 'l':
			k.For(offset, n, ptx.Imm(1), func(j ptx.Operand) {
				k.Assign(sum, k.Mad(k.Sub(load(x, j), scale), load(y, j), sum))
			})
		case 's':
			k.Store(ptx.Shared, k.Index(tile, lane, 4), k.Mul(sum, scale))
			k.SyncBlock()
			other := k.Min(k.Add(lane, offset), ptx.Imm(BlockThreads-1))
			k.Assign(sum, k.Load(ptx.Shared, ptx.F32, k.Index(tile, other, 4)))
			k.SyncBlock()
		}
	}
	k.Store(ptx.Global, k.Index(out, i, 4), sum)
	return k
}
