package ptxbuild_test

import (
	"math"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

type op = ptx.Operand

var imm = ptx.Imm[int64]

func (k scene) of(t ptx.Type) op { return k.Var(t, imm(5)) }
func (k scene) shared() op       { return k.Shared("s", 64, 8) }
func (k scene) holds() op        { return k.p }

// madeIn returns what a helper made inside a body.
func (k scene) madeIn(around func(body func())) (x op) {
	around(func() { x = k.Add(k.u, k.u) })
	return x
}

func (k scene) inIf(body func())      { k.If(k.p, body) }
func (k scene) inElse(body func())    { k.IfElse(k.p, nothing, body) }
func (k scene) inGuarded(body func()) { k.Guarded(k.p, body) }
func (k scene) inWhile(body func())   { k.While(k.holds, body) }
func (k scene) inFor(body func())     { k.For(imm(0), k.u, imm(1), func(op) { body() }) }

// skipped is madeIn for a branch to a label of the user's own.
func (k scene) skipped(body func()) {
	over := k.Label()
	k.BranchIf(k.p, over)
	body()
	k.Place(over)
}

// function returns a device function with a result, and a predicate of its own.
func (k scene) function() scene {
	k.Helper()
	f := k.Module().Func("f", ptx.U32)
	return scene{Function: f, u: f.Param("y", ptx.U32), p: f.Reg(ptx.Pred)}
}

func (k scene) give() { k.Return(k.u) }

const (
	notAValue = "is not a value of"
	useVar    = "make a Var before it"
	noReturn  = "a path through it has no Return"
)

// wrongNumbers would each assemble, run, and compute something other than what they say.
var wrongNumbers = []mistake{
	saying("3000000000 is not a value of .s32", func(k scene) { k.For(imm(0), imm(3e9), imm(1e9), eachPass) }),
	saying("-1 is not a value of .u32", func(k scene) { k.For(k.u, imm(-1), imm(-1), eachPass) }),
	saying(notAValue, func(k scene) { k.For(k.of(ptx.S32), imm(9), imm(3e9), eachPass) }),
	saying(notAValue, func(k scene) { k.For(k.u, imm(0), imm(-5e9), eachPass) }),
	saying(notAValue, func(k scene) { k.Compare(ptx.CmpLT, k.of(ptx.S32), imm(3e9)) }),
	saying(notAValue, func(k scene) { k.Compare(ptx.CmpGT, k.u, imm(-1)) }),
	saying(notAValue, func(k scene) { k.Compare(ptx.CmpGT, k.of(ptx.U64), imm(-1)) }),
	saying("18446744073709551615 is not", func(k scene) { k.Compare(ptx.CmpLT, k.of(ptx.S64), ptx.Imm(uint64(math.MaxUint64))) }),
	saying(notAValue, func(k scene) { k.Compare(ptx.CmpLT, k.x, imm(1<<24+1)) }),
	saying(notAValue, func(k scene) { k.Compare(ptx.CmpLT, k.of(ptx.F64), imm(1<<53+1)) }),
	saying(notAValue, func(k scene) { k.Min(k.u, imm(-1)) }),
	saying(notAValue, func(k scene) { k.Div(k.of(ptx.S16), imm(40000)) }),
	saying(notAValue, func(k scene) { k.MulWide(k.u, imm(-4)) }),
	saying(notAValue, func(k scene) { k.Shl(k.u, imm(-1)) }),
	saying(notAValue, func(k scene) { k.Var(ptx.S32, imm(3e9)) }),
	saying(notAValue, func(k scene) { k.Select(k.p, k.u, imm(-1)) }),
	saying(notAValue, func(k scene) { k.Var(ptx.U8x4, imm(300)) }),
	saying(notAValue, func(k scene) { k.Var(ptx.Pred, imm(2)) }),
	saying(notAValue, func(k scene) { k.And(k.u, imm(1<<32)) }),
	saying(notAValue, func(k scene) { k.And(k.u, ptx.ImmF32(1)) }),
	saying(notAValue, func(k scene) { k.Mul(k.of(ptx.F16), imm(100000)) }),
	saying(notAValue, func(k scene) { k.Add(k.of(ptx.F16), ptx.ImmF32(1e-12)) }),
	saying(notAValue, func(k scene) { k.Mul(k.x, ptx.ImmF64(1e300)) }),
	saying(notAValue, func(k scene) { k.Var(ptx.E4M3, imm(1000)) }),
	saying(notAValue, func(k scene) { k.Var(ptx.UE8M0, imm(-2)) }),
	saying(notAValue, func(k scene) { k.Var(ptx.E2M1, ptx.ImmF64(math.NaN())) }),
	saying(notAValue, func(k scene) { k.Printf("%d", imm(3e9)) }),
	saying("by the literal 0", func(k scene) { k.Rem(k.u, imm(0)) }),
	saying("outside all memory", func(k scene) { k.Index(k.address, imm(1<<62), 4) }),
	saying("the lane is 33", func(k scene) { k.Shuffle(ptx.ShuffleDown, k.u, imm(33)) }),
	saying("the position is 256", func(k scene) { k.ExtractBits(k.u, imm(256), imm(1)) }),
	saying("the parity is 2", func(k scene) { k.MbarrierWait(k.shared(), imm(2)) }),
	saying("arrivals is 0", func(k scene) { k.MbarrierInit(k.shared(), 0) }),
	saying("valid bytes is 8", func(k scene) { k.CopyAsync(k.shared(), k.address, 4, imm(8)) }),
	saying("want whole warps", func(k scene) { k.SyncThreads(imm(1), 48) }),
	saying("and.pred", func(k scene) { k.And(k.p.Neg(), k.p) }),

	saying(useVar, func(k scene) { k.Neg(k.madeIn(k.inIf)) }),
	saying(useVar, func(k scene) { k.Neg(k.madeIn(k.inElse)) }),
	saying(useVar, func(k scene) { k.Neg(k.madeIn(k.inFor)) }),
	saying(useVar, func(k scene) { k.Neg(k.madeIn(k.inWhile)) }),
	saying(useVar, func(k scene) { k.Neg(k.madeIn(k.inGuarded)) }),
	saying(useVar, func(k scene) { k.Neg(k.madeIn(k.skipped)) }),
	saying(useVar, func(k scene) { k.Store(ptx.Global, k.address, k.u, k.madeIn(k.inIf)) }),
	saying(useVar, func(k scene) { k.Inline("brev.b32 %0, %1;", k.u, k.madeIn(k.inIf)) }),
	saying(useVar, func(k scene) { k.shared(); k.Inline("ld.shared.u32 %0, s[%1];", k.u, k.madeIn(k.inIf)) }),
	saying(useVar, func(k scene) { ptx.Brev{Type: ptx.B32, D: k.u, A: k.madeIn(k.inIf)}.Emit(k) }),
	saying(useVar, func(k scene) { k.IfElse(k.p, func() { k.u = k.Neg(k.u) }, func() { k.Neg(k.u) }) }),
	saying(useVar, func(k scene) { k.inIf(func() { k.p = k.Not(k.p) }); ptx.Trap{}.Emit(k.When(k.p)) }),
	saying(useVar, func(k scene) { k.inIf(func() { k.u = k.Var(ptx.U32, k.u) }); k.Neg(k.u) }),
	saying(useVar, func(k scene) { k.For(imm(0), k.u, imm(1), func(i op) { k.u = i }); k.Neg(k.u) }),
	saying(useVar, func(k scene) { k.For(imm(0), k.u, imm(1), func(op) { k.x = k.Neg(k.x) }, ptxbuild.Unroll(2)) }),
	saying("counter of a For", func(k scene) { k.For(imm(0), k.u, imm(2), func(i op) { k.Assign(i, k.u) }) }),
	saying("predicate of a Guarded", func(k scene) { k.inGuarded(func() { k.Assign(k.p, imm(0)) }) }),
	saying("still inside a branch", func(k scene) { k.inIf(func() { _, _ = k.Build() }) }),

	saying(noReturn, func(k scene) { k.function() }),
	saying(noReturn, func(k scene) { f := k.function(); f.inIf(f.give) }),
	saying(noReturn, func(k scene) { f := k.function(); f.inFor(f.give) }),
	saying(noReturn, func(k scene) { f := k.function(); f.skipped(f.give) }),
	saying(noReturn, func(k scene) { f := k.function(); ptx.Ret{}.Emit(f.When(f.p)); f.give() }),

	saying("of another module", func(k scene) { k.Neg(newScene(ptx.SM80).x) }),
	saying("from another module", func(k scene) { k.shared(); k.AddressOf(newScene(ptx.SM80).Module().Data(ptx.Const, "c", 1, []byte{1})) }),

	saying("in the space .global; want one in .shared", func(k scene) { k.Store(ptx.Shared, k.address, k.x) }),
	saying("in the space .global", func(k scene) { k.Load(ptx.Local, ptx.F32, k.Index(k.address, k.u, 4).Offset(8)) }),
	saying("in the space .global", func(k scene) { k.Atomic(ptx.OpAdd, ptx.Shared, k.Add(imm(4), k.Var(ptx.U64, k.address)), k.u) }),
	saying("in the space .global", func(k scene) { k.MbarrierArrive(k.Select(k.p, k.address, k.address.Offset(8))) }),
	saying("in the space .global", func(k scene) { k.CopyAsync(k.address, k.address, 4, op{}) }),
	saying("in the space .global", func(k scene) { k.Generic(ptx.Shared, k.address) }),
	saying("in the space .global", func(k scene) { ptx.Ld{Space: ptx.Const, Type: ptx.U32, D: k.u, A: k.address}.Emit(k) }),
	saying("in the space .shared", func(k scene) { k.Load(ptx.Local, ptx.F32, k.Xor(k.And(k.shared(), imm(-16)), k.u)) }),
	saying("from Generic", func(k scene) { k.Load(0, ptx.F32, k.Convert(ptx.U64, k.shared())) }),
	saying("from Generic", func(k scene) { k.Load(0, ptx.F32, k.Local("l", 4, 4)) }),
	saying("a generic address of .shared", func(k scene) { k.Load(ptx.Shared, ptx.F32, k.Generic(ptx.Shared, k.shared())) }),
	saying("a generic address of .local", func(k scene) { k.Load(ptx.Global, ptx.F32, k.Generic(ptx.Local, k.Local("l", 4, 4))) }),
	saying("argument 1 is an address in", func(k scene) { f := k.Module().Func("f", 0); f.Pointer("q"); k.Call(f, k.Local("l", 4, 4)) }),
}

func TestAnotherBlocksAddressIsNotThisOnes(t *testing.T) {
	k := newScene(ptx.SM90)
	k.Load(ptx.Shared, ptx.F32, k.Peer(k.shared(), k.u))
	if _, err := k.Build(); err == nil {
		t.Error("an address from Peer is taken for one in .shared")
	}
}

func TestTheRulesLetRightCodeThrough(t *testing.T) {
	for i, build := range []func(k scene){
		func(k scene) {
			k.Xor(k.And(k.u, imm(-16)), imm(-1))
			k.Or(k.of(ptx.S32), imm(0x80000000))
			k.Var(ptx.B32, imm(-1))
		},
		func(k scene) {
			k.Mul(k.of(ptx.F16), ptx.ImmF64(0.1))
			k.Max(k.x, ptx.ImmF64(math.Inf(-1)))
			k.Mul(k.x, imm(1<<24+1))
		},
		func(k scene) { k.Neg(k.address.Offset(-8)); k.Printf("%u %x", imm(3e9), imm(-1)) },
		func(k scene) { k.inIf(func() { k.u = k.Reg(ptx.U32) }); k.Assign(k.u, imm(1)) },
		func(k scene) { k.While(func() op { k.u = k.Neg(k.u); return k.p }, func() { k.Neg(k.u) }) },
		func(k scene) {
			k.inGuarded(func() { k.inGuarded(nothing); ptx.Trap{}.Emit(k.When(k.p.Not())) })
			k.Assign(k.p, imm(0))
		},
		func(k scene) { f := k.function(); f.IfElse(f.p, f.give, f.give) },
		func(k scene) { f := k.function(); f.inWhile(f.give); ptx.Trap{}.Emit(f) },
		func(k scene) { k.Load(0, ptx.F32, k.address); k.Load(ptx.SharedCluster, ptx.F32, k.shared()) },
		func(k scene) {
			s := k.shared()
			k.Load(ptx.Const, ptx.F32, k.Add(k.And(s, imm(12)), k.Sub(s.Offset(4), s)))
		},
		func(k scene) { k.Assign(k.address, k.Local("l", 4, 4)); k.Load(ptx.Local, ptx.F32, k.address) },
		func(k scene) {
			k.Inline("cvta.to.shared.u64 %0, %0;", k.address)
			k.Load(ptx.Shared, ptx.F32, k.address)
		},
		func(k scene) { // A compiler's blocks, in an order of its own.
			other, use, end := k.Label(), k.Label(), k.Label()
			k.BranchIf(k.p, other)
			x := k.Neg(k.u)
			k.Branch(use)
			k.Place(other)
			k.Branch(end)
			k.Place(use)
			k.Neg(x)
			k.Place(end)
		},
	} {
		k := newScene(ptx.SM90)
		build(k)
		if _, err := k.Build(); err != nil {
			t.Errorf("case %d: %v", i, err)
		}
	}
}

func TestBuildKeepsTheShapes(t *testing.T) {
	k := newScene(ptx.SM90)
	k.Block(32, 4)
	k.Cluster(2, 2)
	kernel, err := k.Build()
	if err != nil || kernel.Block != (device.Dim3{X: 32, Y: 4}) || kernel.Cluster != (device.Dim3{X: 2, Y: 2}) {
		t.Errorf("the block is %v and the cluster %v: %v", kernel.Block, kernel.Cluster, err)
	}
}
