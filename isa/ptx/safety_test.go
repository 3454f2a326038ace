package ptx_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/isa/ptx/parser"
)

// instructions returns the instructions of a function, one a line.
func instructions(f *ptx.Function) (lines string) {
	for _, in := range f.Body {
		if in.Opcode() != "" {
			lines += string(f.AppendInstruction(nil, in)) + "\n"
		}
	}
	return lines
}

func TestNothingStraysIntoAnotherModule(t *testing.T) {
	type scene struct {
		*ptx.Stream
		x, p, label, variable ptx.Operand
	}
	newScene := func() scene {
		m := ptx.NewModule(ptx.SM80)
		k := m.Kernel("k")
		s := scene{k, k.Reg(ptx.U64), k.Reg(ptx.Pred), k.Label(), m.Declare(ptx.Symbol{Name: "v", Space: ptx.Global, Type: ptx.U64})}
		k.Place(s.label)
		return s
	}
	for name, use := range map[string]func(here, other scene){
		"register": func(k, o scene) { ptx.Mov{Type: ptx.U64, D: k.x, A: o.x}.Emit(k.Stream) },
		"element": func(k, o scene) {
			ptx.St{Vec: ptx.Vec2, Type: ptx.U64, A: k.x, BVec: []ptx.Operand{k.x, o.x}}.Emit(k.Stream)
		},
		"guard":    func(k, o scene) { ptx.Trap{}.Emit(k.When(o.p)) },
		"label":    func(k, o scene) { ptx.Bra{Target: o.label}.Emit(k.Stream) },
		"variable": func(k, o scene) { ptx.Mov{Type: ptx.U64, D: k.x, A: o.variable}.Emit(k.Stream) },
		"inline":   func(k, o scene) { k.Fail(parser.Inline(k.Stream, "mov.u64 %0, %1;", k.x, o.x)) },
		"initial value": func(k, o scene) {
			k.Declare(ptx.Symbol{Name: "p", Space: ptx.Global, Type: ptx.U64, Initializer: &ptx.Initializer{Values: []ptx.Initial{{Value: o.variable}}}})
		},
	} {
		other := newScene()
		if use(other, other); other.Function().Module().Err() != nil {
			t.Errorf("a module's own %s: %v", name, other.Function().Module().Err())
		}
		for range 300 {
			here := newScene()
			if use(here, other); here.Function().Module().Err() == nil {
				t.Fatalf("another module's %s is taken", name)
			}
		}
	}
}

func TestAGuardCoversAllThatIsEmittedUnderIt(t *testing.T) {
	k := ptx.NewModule(ptx.SM80).Kernel("k")
	p, q := k.Reg(ptx.Pred), k.Reg(ptx.Pred)
	sink := k.When(p)
	ptx.Brkpt{}.Emit(k)
	ptx.Trap{}.Emit(sink)
	ptx.Exit{}.Emit(sink)
	sink.Append(ptx.OpcodeRet, nil)
	k.Fail(parser.Inline(sink, "trap; exit;"))
	k.SetGuard(q.Not())
	k.Append(ptx.OpcodeRet, nil)
	ptx.Trap{}.Emit(sink)
	k.Fail(parser.Inline(k, "@!%0 exit;", p))
	const want = `brkpt;
@%p0 trap;
@%p0 exit;
@%p0 ret;
@%p0 trap;
@%p0 exit;
@!%p1 ret;
and.pred %p2, !%p1, %p0;
@%p2 trap;
and.pred %p3, !%p1, !%p0;
@%p3 exit;
`
	if text(t, k.Function().Module()); instructions(k.Function()) != want {
		t.Errorf("got\n%s", instructions(k.Function()))
	}
}

func TestChangingAVariantChangesNoModule(t *testing.T) {
	build := func() *ptx.Function {
		k := ptx.NewModule(ptx.SM90).Kernel("k")
		a := k.Reg(ptx.U64)
		ptx.CpAsync{Cache: ptx.CacheCA, Space: ptx.Shared, Dst: a, Src: a, Size: ptx.Imm(4)}.Emit(k)
		ptx.Ld{Vec: ptx.Vec2, Type: ptx.U64, DVec: k.Regs(ptx.U64, 2), A: a}.Emit(k)
		return k.Function()
	}
	describe := func(f *ptx.Function) string {
		v := f.Body[0].Variant()
		return fmt.Sprint(text(t, f.Module()), v.Operands[0].Role, v.Effects)
	}
	spoil := func(v *ptx.Variant) {
		v.Mnemonic, v.Operands[0].Role, v.Operands[0].Len, v.Effects.Async[0] = "sub", ptx.Out, 3, "spoiled"
	}
	f := build()
	want := describe(f)
	spoil(f.Body[0].Variant())
	for v := range ptx.OpcodeCpAsync.Variants() {
		spoil(v)
	}
	f.Body[0].Effects().Async[0] = "spoiled"
	ptx.Lift(f, f.Body[1]).(*ptx.Ld).DVec[0] = ptx.Blank
	for _, got := range []string{describe(f), describe(build())} {
		if got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	}
}

func TestALiteralKeepsItsSign(t *testing.T) {
	for i, c := range [][2]ptx.Operand{
		{ptx.Imm(2).Neg(), ptx.Imm(-2)}, {ptx.Imm(-2).Neg(), ptx.Imm(2)}, {ptx.Imm(int64(math.MinInt64)).Neg(), ptx.Imm(uint64(1 << 63))},
		{ptx.ImmF32(2).Neg(), ptx.ImmF32(-2)}, {ptx.ImmF64(-2).Neg(), ptx.ImmF64(2)}, {ptx.Imm(1).Not(), ptx.Imm(0)},
	} {
		if c[0] != c[1] {
			t.Errorf("case %d: got %v, want %v", i, c[0], c[1])
		}
	}
	if ptx.Imm(uint64(math.MaxUint64)).Negative() || !ptx.Imm(-1).Negative() {
		t.Error("the largest uint64 is taken for -1")
	}
}

func TestAppendChecksAsEmitDoes(t *testing.T) {
	for want, emit := range map[string]func(k *ptx.Stream, x ptx.Operand){
		"unknown instruction frob": func(k *ptx.Stream, _ ptx.Operand) { k.Append("frob", nil) },
		"unknown instruction":      func(k *ptx.Stream, _ ptx.Operand) { k.Append("", nil) },
		".f99 is not allowed":      func(k *ptx.Stream, x ptx.Operand) { k.Append(ptx.OpcodeAdd, []string{"f99"}, x, x, x) },
		"wrong number":             func(k *ptx.Stream, x ptx.Operand) { k.Append(ptx.OpcodeAdd, []string{"u32"}, x, x) },
		"an integer of 32 bits": func(k *ptx.Stream, x ptx.Operand) {
			k.Append(ptx.OpcodeAdd, []string{"u32"}, x, x, ptx.Imm(int64(1)<<32))
		},
		"needs sm_90a": func(k *ptx.Stream, _ ptx.Operand) { k.Append(ptx.OpcodeWgmmaFence, []string{"sync", "aligned"}) },
	} {
		k := ptx.NewModule(ptx.SM80).Kernel("k")
		emit(k, k.Reg(ptx.U32))
		if got := fmt.Sprint(k.Function().Module().Err()); !strings.Contains(got, want) || !strings.Contains(got, "safety_test.go") {
			t.Errorf("got %q, want this file and %q", got, want)
		}
	}
}
