package ptx_test

import (
	"fmt"
	"log"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/isa/ptx/parser"
)

const header = ".version 8.0\n.target sm_80\n.address_size 64\n"

// parseKernel returns the function k of a text.
func parseKernel(t *testing.T, source string) *ptx.Function {
	t.Helper()
	m, err := parser.Parse("k.ptx", []byte(header+source))
	if err != nil {
		t.Fatal(err)
	}
	return m.Functions[slices.IndexFunc(m.Functions, func(f *ptx.Function) bool { return f.Name == "k" && !f.Bodiless })]
}

// This pass turns each division by a register into a reciprocal and a product.
func ExampleFunction_Rewrite() {
	m, err := parser.Parse("k.ptx", []byte(header+`.entry k() {
		.reg .pred %p<1>;
		.reg .f32 %f<3>;
		@%p0 div.approx.f32 %f2, %f0, %f1;
	}`))
	if err != nil {
		log.Fatal(err)
	}
	f := m.Functions[0]
	if err := f.Rewrite(func(c *ptx.Cursor) {
		if div := new(ptx.Div); div.Decode(f, c.Inst()) && div.Approx {
			s := c.Replace()
			inverse := s.Reg(ptx.F32)
			ptx.Rcp{Approx: true, Type: ptx.F32, D: inverse, A: div.B}.Emit(s)
			ptx.Mul{Type: ptx.F32, D: div.D, A: div.A, B: inverse}.Emit(s)
		}
	}); err != nil {
		log.Fatal(err)
	}
	fmt.Print(instructions(f))
	// Output:
	// @%p0 rcp.approx.f32 %f_0, %f1;
	// @%p0 mul.f32 %f2, %f0, %f_0;
}

func ExampleStream_Append() {
	k := ptx.NewModule(ptx.SM80).Kernel("k")
	address, pair := k.Reg(ptx.U64), k.Regs(ptx.F32, 2)
	k.Append(ptx.OpcodeLd, []string{"global", "v2", "f32"}, k.Vector(pair), address.Offset(8))
	k.Append("setp", []string{"lt", "f32"}, k.Reg(ptx.Pred), k.Reg(ptx.Pred), pair[0], pair[1])
	fmt.Print(instructions(k.Function()))
	// Output:
	// ld.global.v2.f32 {%f0, %f1}, [%ud0+8];
	// setp.lt.f32 %p0|%p1, %f0, %f1;
}

func TestRewriteKeepsReplacesInsertsAndDeletes(t *testing.T) {
	f := parseKernel(t, `.entry k() {
		.reg .pred p;
		.reg .u32 x;
	top:	add.u32 x, x, 1;
		@!p sub.u32 x, x, 2;
		brkpt;
		@p setp.eq.u32 p, x, 0;
		@p bra top;
	}`)
	mark := func(s *ptx.Stream, n int) { ptx.Pmevent{A: ptx.Imm(n)}.Emit(s) }
	if err := f.Prepend(func(s *ptx.Stream) { mark(s, 0) }); err != nil {
		t.Fatal(err)
	}
	if err := f.Rewrite(func(c *ptx.Cursor) {
		if f.Body[c.Index()] != c.Inst() {
			t.Errorf("instruction %d is another", c.Index())
		}
		switch c.Inst().Opcode() {
		case ptx.OpcodeAdd:
			mark(c.Before(), 1)
		case ptx.OpcodeSub:
			after, instead, before := c.After(), c.Replace(), c.Before()
			mark(after, 4)
			mark(instead, 3)
			before.SetGuard(ptx.Operand{})
			mark(before, 2)
		case ptx.OpcodeBrkpt:
			c.Delete()
		case ptx.OpcodeSetp:
			mark(c.After(), 5)
		}
	}); err != nil {
		t.Fatal(err)
	}
	const want = `	pmevent 0;
top:
	pmevent 1;
	add.u32 x, x, 1;
	pmevent 2;
	@!p pmevent 3;
	@!p pmevent 4;
	and.pred %p0, p, p;
	@p setp.eq.u32 p, x, 0;
	@%p0 pmevent 5;
	@p bra top;
}
`
	_, got, _ := strings.Cut(text(t, f.Module()), ".u32 x;\n")
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestFreshNamesClashWithNothing(t *testing.T) {
	f := parseKernel(t, `.global .u32 %ud0;
	.entry k() {
		.reg .f32 %f<3>, %f_0;
		.reg .u64 a;
	$L0:	mov.u64 a, %ud0;
		{ .reg .b16 %u0, %p<2>; $L_0: brkpt; }
	}`)
	if err := f.Rewrite(func(c *ptx.Cursor) {
		s := c.Before()
		x, p, over := s.Reg(ptx.U32), s.Reg(ptx.Pred), s.Label()
		scratch := s.Declare(ptx.Symbol{Name: fmt.Sprint("scratch", c.Index()), Space: ptx.Local, Type: ptx.U32})
		ptx.Bra{Target: over}.Emit(s.When(p))
		s.Fail(parser.Inline(s, "cvt.rn.f32.u32 %0, %1; cvt.u64.u32 %2, %1; st.local.u32 [%3], %1;", s.Reg(ptx.F32), x, s.Reg(ptx.U64), scratch))
		c.After().Place(over)
	}); err != nil {
		t.Fatal(err)
	}
	// A clash would be a second declaration, or give an instruction a register of the wrong type.
	code := text(t, f.Module())
	if err := parser.Check("again.ptx", []byte(code)); err != nil || !strings.Contains(code, "bra $L__1;") || !strings.Contains(code, "%ud_<2>") {
		t.Errorf("%v in\n%s", err, code)
	}
}

func TestRewriteHasEveryCheckOn(t *testing.T) {
	const source = `.entry k(.param .u32 n);
	.func f() { ret; }
	.entry k(.param .u32 n) {
		.reg .u32 x, r<4>;
		add.u32 x, x, r1;
		{ .reg .u32 t, x, r<2>; inner: sub.u32 t, x, r3; }
		.reg .u32 late;
		not.b32 late, late;
	}
	.global .u32 later;`
	type op = ptx.Operand
	type scene struct {
		*ptx.Cursor
		f                  *ptx.Function
		x, r1, t, r3, late op
	}
	clear := func(s *ptx.Stream, x op) { ptx.Mov{Type: ptx.U32, D: x, A: ptx.Imm(0)}.Emit(s) }
	variable := func(name string) ptx.Symbol { return ptx.Symbol{Name: name, Space: ptx.Local, Type: ptx.U32} }
	var kept *ptx.Stream
	for _, c := range []struct {
		at   ptx.Opcode
		want string
		edit func(s scene)
	}{
		{"sub", "", func(s scene) { clear(s.Before(), s.t); clear(s.After(), s.r3) }},
		{"add", "add.f32: operand d is the .u32 register x", func(s scene) { ptx.Add{Type: ptx.F32, D: s.x, A: s.x, B: s.x}.Emit(s.Replace()) }},
		{"add", "needs sm_90a", func(s scene) { ptx.WgmmaFence{}.Emit(s.After()) }},
		{"add", "line 8: mov.u32: t is declared later, or inside other braces", func(s scene) { clear(s.After(), s.t) }},
		{"not", "t is declared later, or inside other braces", func(s scene) { clear(s.Before(), s.t) }},
		{"add", "late is declared later", func(s scene) { clear(s.After(), s.late) }},
		{"sub", "x is hidden here", func(s scene) { clear(s.After(), s.x) }},
		{"sub", "r1 is hidden here", func(s scene) { clear(s.After(), s.r1) }},
		{"add", "inner is declared later, or inside other braces", func(s scene) { ptx.Bra{Target: s.Before().Find("inner")}.Emit(s.Before()) }},
		{"add", "later is declared after this function", func(s scene) { ptx.Ld{Type: ptx.U32, D: s.x, A: s.Before().Find("later")}.Emit(s.Before()) }},
		{"add", "is never placed", func(s scene) { ptx.Bra{Target: s.Before().Label()}.Emit(s.Before()) }},
		{"add", `"t" is already in use`, func(s scene) { s.Before().Declare(variable("t")) }},
		{"add", `"r2" is already in use`, func(s scene) { s.Before().Declare(variable("r2")) }},
		{"add", `"later" is already in use`, func(s scene) { s.Before().Declare(variable("later")) }},
		{"add", "lacks its new parameters", func(s scene) { s.Before().Param("more", ptx.U32) }},
		{"add", "would not pass it", func(s scene) { s.f.Module().Functions[1].Stream().Param("more", ptx.U32) }},
		{"add", "being rewritten already", func(s scene) { _ = s.f.Rewrite(nil) }},
		{"add", "has returned", func(s scene) { kept = s.Before() }},
	} {
		f := parseKernel(t, source)
		before, operands := slices.Clone(f.Body), map[ptx.Opcode][]op{}
		for _, in := range f.Body {
			operands[in.Opcode()] = f.Operands(in)
		}
		kept = nil
		err := f.Rewrite(func(cursor *ptx.Cursor) {
			if kept != nil {
				ptx.Trap{}.Emit(kept)
			} else if cursor.Inst().Opcode() == c.at {
				c.edit(scene{cursor, f, operands["add"][0], operands["add"][2], operands["sub"][0], operands["sub"][2], operands["not"][0]})
			}
		})
		if err != nil && !slices.Equal(before, f.Body) {
			t.Errorf("%v, and the body has changed", err)
		}
		_, err = f.Module().Text()
		if got := fmt.Sprint(err); (err == nil) != (c.want == "") || err != nil && (!strings.Contains(got, c.want) || !strings.Contains(got, "rewrite_test.go:")) {
			t.Errorf("got %v, want this file and %q", err, c.want)
		}
	}
}

func TestBlocksAndUses(t *testing.T) {
	f := parseKernel(t, `.entry k() {
		.reg .pred p;
		.reg .u32 x, y;
		.local .u32 a[4];
		@p ld.local.u32 x, a[y];
	top: again:
		add.u32 y, x, 1;
		@p bra again;
		list: .branchtargets top, out;
		brx.idx x, list;
		trap;
	out:	@p exit;
		ret;
	}`)
	want := []ptx.Block{
		{End: 5, Next: []int{1}}, {Start: 5, End: 9, Next: []int{1, 2}}, {Start: 9, End: 11, Next: []int{1, 4}},
		{Start: 11, End: 12}, {Start: 12, End: 14, Next: []int{5}}, {Start: 14, End: 15},
	}
	if diff := cmp.Diff(want, f.Blocks()); diff != "" {
		t.Error(diff)
	}
	var got []string
	for _, in := range f.Body[:8] {
		for use := range f.Uses(in) {
			got = append(got, fmt.Sprintf("%s %v %v", f.AppendRegister(nil, use.Register), use.Reads, use.Writes))
		}
	}
	if diff := cmp.Diff([]string{"p true false", "x true true", "y true false", "y false true", "x true false"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestADebugBuildKeepsItsZeroOffsets(t *testing.T) {
	const body = "\tst.u64 [a+0], a;\n\tst.u64 [a], a;\n\tld.u64 a, [a+8];\n"
	m, err := parser.Parse("k.ptx", []byte(".version 8.0\n.target sm_80, debug\n.address_size 64\n.entry k() {\n.reg .u64 a;\n"+body+"}\n.section .debug_info {}"))
	if err != nil {
		t.Fatal(err)
	}
	if got := text(t, m); !strings.Contains(got, body) {
		t.Errorf("got\n%s", got)
	}
}
