package workload

import (
	"strconv"

	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// LargeSteps is the size of the large [PTXBlock]: just under 100,000 instructions.
const LargeSteps = 19_999

// PTXVectorAdd is a bounds-checked c[i] = a[i] + b[i], with the parameters a, b, c and n.
func PTXVectorAdd() *ptxbuild.Function {
	return vectorAdd(ptxbuild.New(ptx.SM80).Kernel("vecadd"))
}

func vectorAdd(k *ptxbuild.Function) *ptxbuild.Function {
	a, b, c, n := k.Pointer("a"), k.Pointer("b"), k.Pointer("c"), k.Param("n", ptx.U32)
	i := k.GlobalID(ptxbuild.X)
	k.If(k.Compare(ptx.CmpLT, i, n), func() {
		x := k.Load(ptx.Global, ptx.F32, k.Index(a, i, 4))
		y := k.Load(ptx.Global, ptx.F32, k.Index(b, i, 4))
		k.Store(ptx.Global, k.Index(c, i, 4), k.Add(x, y))
	})
	return k
}

// PTXKernels is the last of n vector adds in one module.
func PTXKernels(n int) (last *ptxbuild.Function) {
	m := ptxbuild.New(ptx.SM80)
	for i := range n {
		last = vectorAdd(m.Kernel("vecadd" + strconv.Itoa(i)))
	}
	return last
}

// onePointer starts a kernel whose only parameter is a buffer.
func onePointer() (*ptxbuild.Function, ptx.Operand) {
	k := ptxbuild.New(ptx.SM80).Kernel("k")
	return k, k.Pointer("p")
}

// PTXBlock is one block of n steps of add, ld, fma, add and st, each result in a fresh register.
// It works on the first n+1 words of its buffer.
func PTXBlock(n int) *ptxbuild.Function {
	k, p := onePointer()
	scale := k.Load(ptx.Global, ptx.F32, p)
	sum := scale
	for range n {
		p = k.Add(p, ptx.Imm(4))
		x := k.Load(ptx.Global, ptx.F32, p)
		sum = k.Add(k.Mad(x, scale, sum), x)
		k.Store(ptx.Global, p, sum)
	}
	return k
}

// PTXIndependent is one block of n loads that are all live at once, so that a scheduler has n choices.
func PTXIndependent(n int) *ptxbuild.Function {
	k, p := onePointer()
	values := make([]ptx.Operand, n)
	for i := range values {
		x := k.Load(ptx.Global, ptx.F32, k.Add(p, ptx.Imm(4*i)))
		values[i] = k.Mul(x, x)
	}
	sum := values[0]
	for _, x := range values[1:] {
		sum = k.Add(sum, x)
	}
	k.Store(ptx.Global, p, sum)
	return k
}

// PTXLoops is n short loops in a row, each around a branch.
func PTXLoops(n int) *ptxbuild.Function {
	k, p := onePointer()
	first, end := k.Var(ptx.U32, ptx.Imm(0)), k.Var(ptx.U32, ptx.Imm(3))
	for range n {
		k.For(first, end, ptx.Imm(1), func(i ptx.Operand) {
			k.If(k.Compare(ptx.CmpLT, i, ptx.Imm(2)), func() { k.Store(ptx.Global, k.Index(p, i, 4), i) })
		})
	}
	return k
}

// PTXNesting is n branches, each inside the one before, and each with a value that outlives the inner ones.
func PTXNesting(n int) *ptxbuild.Function {
	k, p := onePointer()
	nest(n, func(inner func()) {
		x := k.Load(ptx.Global, ptx.U32, p)
		k.If(k.Compare(ptx.CmpLT, x, ptx.Imm(7)), inner)
		k.Store(ptx.Global, p, x)
	})
	return k
}

// PTXCalls is a kernel that calls n small functions.
func PTXCalls(n int) *ptxbuild.Function {
	k, p := onePointer()
	x := k.Load(ptx.Global, ptx.U32, p)
	for i := range n {
		f := k.Module().Func("f"+strconv.Itoa(i), ptx.U32)
		f.Return(f.Add(f.Param("x", ptx.U32), ptx.Imm(i)))
		x = k.Call(f, x)
	}
	k.Store(ptx.Global, p, x)
	return k
}

// PTXInline is a kernel of n pieces of inline text.
func PTXInline(n int) *ptxbuild.Function {
	k, p := onePointer()
	x := k.Load(ptx.Global, ptx.U32, p)
	for range n {
		k.Inline("{ .reg .u32 t; mul.lo.u32 t, %0, 3; add.u32 %0, t, 1; }", x)
	}
	k.Store(ptx.Global, p, x)
	return k
}

// PTXArithmetic has each thread do n rounds of float and integer arithmetic on its own word.
func PTXArithmetic(n int) *ptxbuild.Function {
	k, p := onePointer()
	id := k.GlobalID(ptxbuild.X)
	word := k.Index(p, id, 4)
	x, hash := k.Load(ptx.Global, ptx.F32, word), k.Var(ptx.U32, id)
	half := k.Var(ptx.F32, ptx.ImmF32(0.5))
	k.For(k.Var(ptx.U32, ptx.Imm(0)), ptx.Imm(n), ptx.Imm(1), func(i ptx.Operand) {
		k.Assign(hash, k.Mad(k.Xor(hash, k.Shr(hash, ptx.Imm(15))), ptx.Imm(0x2c1b3c6d), i))
		k.Assign(x, k.Mad(x, half, k.Convert(ptx.F32, hash)))
	})
	k.Store(ptx.Global, word, x)
	return k
}

// BlockThreads is the size of block that [PTXReduction] is written for.
const BlockThreads = 256

// PTXReduction sums the words of each block into its first, through shared memory and barriers.
func PTXReduction() *ptxbuild.Function {
	k, p := onePointer()
	word, thread := k.Index(p, k.GlobalID(ptxbuild.X), 4), k.Var(ptx.U32, ptx.TidX)
	mine := k.Index(k.Shared("sums", 4*BlockThreads, 4), thread, 4)
	sum := k.Load(ptx.Global, ptx.F32, word)
	for stride := BlockThreads / 2; stride > 0; stride /= 2 {
		k.Store(ptx.Shared, mine, sum)
		k.SyncBlock()
		k.If(k.Compare(ptx.CmpLT, thread, ptx.Imm(stride)), func() {
			k.Assign(sum, k.Add(sum, k.Load(ptx.Shared, ptx.F32, k.Add(mine, ptx.Imm(4*stride)))))
		})
		k.SyncBlock()
	}
	k.Store(ptx.Global, word, sum)
	return k
}
