package ptxbuild_test

import (
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// scene is a kernel with a register of each common type.
type scene struct {
	*ptxbuild.Function
	address, u, x, p ptx.Operand
}

func newScene(target ptx.Target) scene {
	k := ptxbuild.New(target).Kernel("k")
	return scene{k, k.Pointer("a"), k.Param("u", ptx.U32), k.Param("x", ptx.F32), k.Reg(ptx.Pred)}
}

type mistake struct {
	file string
	line int
	want string
	make func(k scene)
}

// saying pairs a one-line mistake with a part of its message.
func saying(want string, make func(k scene)) mistake {
	_, file, line, _ := runtime.Caller(1)
	return mistake{file, line, want, make}
}

func nothing()             {}
func eachPass(ptx.Operand) {}

var mistakes = []mistake{
	saying(".u32 and .f32; give them one type with Convert", func(k scene) { k.Add(k.u, k.x) }),
	saying("an operand is unset", func(k scene) { k.Mul(k.u, ptx.Operand{}) }),
	saying("give one a type with Var", func(k scene) { k.Add(ptx.Imm(1), ptx.Imm(2)) }),
	saying("needs integers, not .f32; use Bitcast", func(k scene) { k.And(k.x, k.x) }),
	saying("differs in size; use Convert", func(k scene) { k.Bitcast(ptx.F64, k.x) }),
	saying("16- or 32-bit integers, not .u64", func(k scene) { k.MulWide(k.address, k.address) }),
	saying("an integer of 32 bits", func(k scene) { k.Add(k.u, ptx.Imm(1<<32)) }),
	saying("want a signed or unsigned integer", func(k scene) { k.Index(k.address, k.x, 4) }),
	saying("1, 2, 4 or 8 values, not 3", func(k scene) { k.LoadVector(ptx.Global, ptx.F32, 3, k.address) }),
	saying("cannot make -1 registers", func(k scene) { k.LoadVector(ptx.Global, ptx.F32, -1, k.address) }),
	saying("want a .pred register", func(k scene) { k.If(k.u, nothing) }),
	saying("use If around it", func(k scene) { k.Guarded(k.p, func() { k.If(k.p, nothing) }) }),
	saying("outside any While or For", func(k scene) { k.Break() }),
	saying("a step other than 0", func(k scene) { k.For(ptx.Imm(0), k.u, ptx.Imm(0), eachPass) }),
	saying("from 1 to 1024", func(k scene) { k.For(ptx.Imm(0), k.u, ptx.Imm(1), eachPass, ptxbuild.Unroll(0)) }),
	saying("is never placed", func(k scene) { k.Branch(k.Label()) }),
	saying("is already placed", func(k scene) { l := k.Label(); k.Place(l); k.Place(l) }),
	saying("want a label of this function", func(k scene) { k.Place(k.u) }),
	saying(`"u" is already in use`, func(k scene) { k.Param("u", ptx.U32) }),
	saying("outside control flow", func(k scene) { k.If(k.p, func() { k.Param("late", ptx.U32) }) }),
	saying("whose product is at most 1024", func(k scene) { k.Block(64, 32) }),
	saying("cannot have both", func(k scene) { k.Block(64); k.MaxThreads(64) }),
	saying("needs sm_90", func(k scene) { k.Cluster(2) }),
	saying("use DynamicShared", func(k scene) { k.Shared("big", 49<<10, 4) }),
	saying("power of two", func(k scene) { k.Shared("odd", 12, 3) }),
	saying("needs sm_90a", func(k scene) { ptx.WgmmaFence{}.Emit(k) }),
	saying("needs sm_90", func(k scene) { k.SyncCluster() }),
	saying("takes 0 arguments, not 1", func(k scene) { k.Call(k.Module().Func("f", 0), k.u) }),
	saying("a device function of the same module", func(k scene) { k.Call(k.Function) }),
	saying("has no result", func(k scene) { k.Return(k.u) }),
	saying("another function", func(k scene) { k.Module().Func("f", 0).Neg(k.x) }),
	saying("is for kernels", func(k scene) { k.Module().Func("f", 0).Block(32) }),
	saying("%d cannot print a .f32", func(k scene) { k.Printf("%d", k.x) }),
	saying("2 verbs for 1 arguments", func(k scene) { k.Printf("%d %d", k.u) }),
	saying("unknown instruction frob", func(k scene) { k.Inline("frob.u32 %0;", k.u) }),
	saying("add.f32", func(k scene) { k.Inline("add.f32 %0, %1, %1;", k.x, k.u) }),
	saying("MostParallelism or LeastPressure", func(k scene) { k.Schedule(9) }),
	saying("my own", func(k scene) { k.Fail(errors.New("my own")) }),
}

func TestTheFirstErrorNamesItsLineAndYieldsNoCode(t *testing.T) {
	for _, m := range slices.Concat(mistakes, wrongNumbers) {
		k := newScene(ptx.SM80)
		m.make(k)
		if k.Module().PTX().Err() != nil {
			k.Sub(k.x, k.address)
		}
		kernel, err := k.Build()
		var placed *ptx.Error
		if !errors.As(err, &placed) || kernel.Code != nil {
			t.Errorf("line %d: got the error %v and %d bytes of code", m.line, err, len(kernel.Code))
		} else if placed.File != m.file || placed.Line != m.line || !strings.Contains(err.Error(), m.want) {
			t.Errorf("line %d: got %q, want that line and %q", m.line, err, m.want)
		}
	}
}

// After an error, helpers are handed unset operands.
func TestEveryMistakeIsHarmlessAfterAnother(t *testing.T) {
	first := errors.New("first")
	for _, m := range slices.Concat(mistakes, wrongNumbers) {
		k := scene{Function: ptxbuild.New(ptx.SM80).Kernel("k")}
		k.Fail(first)
		m.make(k)
		if _, err := k.Build(); !errors.Is(err, first) {
			t.Errorf("line %d: got %v, want the first error", m.line, err)
		}
	}
}

func TestNamesThatAreNotPTXAreRefused(t *testing.T) {
	for _, name := range []string{"", "a b", "a\n", "x;ret", "a*/", `"q"`, "größe", "1st", "%r1", "$L0", "a.b", "_", "WARP_SZ", "a\x00"} {
		for what, declare := range map[string]func(k scene){
			"kernel":    func(k scene) { k.Module().Kernel(name) },
			"function":  func(k scene) { k.Module().Func(name, ptx.F32) },
			"parameter": func(k scene) { k.Param(name, ptx.U32) },
			"array":     func(k scene) { k.Shared(name, 4, 4) },
			"data":      func(k scene) { k.Module().Data(ptx.Const, name, 1, []byte{1}) },
		} {
			k := newScene(ptx.SM80)
			declare(k)
			if _, err := k.Build(); err == nil {
				t.Errorf("a %s may be named %q", what, name)
			}
		}
	}
}
