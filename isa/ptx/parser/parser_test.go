package parser_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/isa/ptx/parser"
)

func inKernel(body string) string {
	return header + ".entry k() {\n.reg .pred p; .reg .b32 %r<9>; .reg .f32 %f<4>; .reg .b64 %rd<4>;\n" + body + "\n}\n"
}

func instructionsOf(f *ptx.Function) (all []ptx.Inst) {
	for _, in := range f.Body {
		if in.Kind() == ptx.InstructionStatement {
			all = append(all, in)
		}
	}
	return all
}

func symbolNamed(t *testing.T, m *ptx.Module, name string) *ptx.Symbol {
	t.Helper()
	for id := range ptx.SymbolID(m.SymbolCount()) {
		if s := m.Symbol(id); s.Name == name {
			return s
		}
	}
	t.Fatalf("no symbol %s", name)
	return nil
}

func TestTextBecomesStructs(t *testing.T) {
	f := mustParse(t, inKernel(`@!p add.f32.ftz.rn %f0, %f1, 0f3FC00000;
		bra.uni out;
		out: ret;`)).Functions[0]
	code := instructionsOf(f)
	name := func(o ptx.Operand) string { return string(f.AppendRegister(nil, o.Register())) }

	add, ok := ptx.Lift(f, code[0]).(*ptx.Add)
	if !ok || add.Type != ptx.F32 || add.Round != ptx.RoundRN || !add.FTZ || name(add.D) != "%f0" || name(add.A) != "%f1" || add.B != ptx.ImmF32(1.5) {
		t.Errorf("got %+v", add)
	}
	if guard := f.Guard(code[0]); name(guard) != "p" || !guard.Negated() || f.Guard(code[1]).IsSet() {
		t.Errorf("wrong guards")
	}
	var bra ptx.Bra
	if !bra.Decode(f, code[1]) || !bra.Uni || f.Module().Symbol(bra.Target.Symbol()).Name != "out" {
		t.Errorf("got %+v", bra)
	}
	if code[0].Line != 6 || code[2].Line != 8 {
		t.Errorf("the lines are %d and %d, want 6 and 8", code[0].Line, code[2].Line)
	}
}

func TestModifiersInAnyOrder(t *testing.T) {
	words := []string{"acquire", "gpu", "global", "v2", "f32"}
	var try func(n int)
	try = func(n int) {
		if n == len(words) {
			got := mustFormat(t, inKernel("ld."+strings.Join(words, ".")+" {%f0, %f1}, [%rd0];"))
			if !strings.Contains(got, "\tld.acquire.gpu.global.v2.f32 {%f0, %f1}, [%rd0];\n") {
				t.Fatalf("%v gives\n%s", words, got)
			}
		}
		for i := n; i < len(words); i++ {
			words[n], words[i] = words[i], words[n]
			try(n + 1)
			words[n], words[i] = words[i], words[n]
		}
	}
	try(0)
}

func TestInnerNamesHideOuterOnes(t *testing.T) {
	f := mustParse(t, inKernel(`again: mov.b32 %r1, %r8;
		{ .reg .b32 %r<2>; mov.b32 %r1, %r8; @p bra again; @p bra done; again: }
		mov.b32 %r1, %r8; @p bra again; done:`)).Functions[0]
	code := instructionsOf(f)
	operand := func(instruction, n int) ptx.Operand { return f.Operands(code[instruction])[n] }
	var labels []ptx.SymbolID
	for _, in := range f.Body {
		if in.Kind() == ptx.LabelStatement {
			labels = append(labels, in.Symbol())
		}
	}
	for claim, holds := range map[string]bool{
		"the inner %r1 is another register": operand(1, 0) != operand(0, 0),
		"%r8 is beyond the inner range":     operand(1, 1) == operand(0, 1),
		"the outer %r1 comes back":          operand(4, 0) == operand(0, 0),
		"a label ahead hides one outside":   operand(2, 0).Symbol() == labels[1],
		"a jump leaves its block":           operand(3, 0).Symbol() == labels[2],
		"the outer label comes back":        operand(5, 0).Symbol() == labels[0],
	} {
		if !holds {
			t.Errorf("not so: %s", claim)
		}
	}
}

func TestDeclarations(t *testing.T) {
	m := mustParse(t, string(readFile(t, "testdata/features.ptx")))
	if m.Version() != ptx.PTX90 || m.Target() != ptx.SM90a || m.AddressSize != 64 || fmt.Sprint(m.TargetOptions) != "[debug]" {
		t.Errorf("the module is %v %v %d %v", m.Version(), m.Target(), m.AddressSize, m.TargetOptions)
	}
	if s := symbolNamed(t, m, "weights"); s.Linkage != ptx.Visible || s.Space != ptx.Global || s.Align != 8 || fmt.Sprint(s.Dims) != "[2 3]" || s.Size() != 24 {
		t.Errorf("got %+v", s)
	}
	if s := symbolNamed(t, m, "data"); *s.Pointer != (ptx.Pointer{Space: ptx.Global, Align: 16}) || s.Owner().Name != "all" {
		t.Errorf("got %+v", s)
	}
	if s := symbolNamed(t, m, "unified"); *s.Unified != (ptx.UUID{19, 95}) || !symbolNamed(t, m, "managed").Managed {
		t.Errorf("got %+v", s)
	}
	if alias := symbolNamed(t, m, "double").Function; alias.Name != "twice" || alias.Bodiless {
		t.Errorf("the alias stands for %+v", alias)
	}
	want := []ptx.Attribute{{Name: "maxntid", Values: []int{128, 1, 1}}, {Name: "minnctapersm", Values: []int{1}}, {Name: "pragma", Strings: []string{"nounroll"}}}
	if diff := cmp.Diff(want, symbolNamed(t, m, "all").Function.Attributes); diff != "" {
		t.Error(diff)
	}
}

// initialBytes returns the memory of the variable x, with each other symbol at 0x1100 and at the generic address 0x2200.
func initialBytes(t *testing.T, declarations string) []byte {
	t.Helper()
	s := symbolNamed(t, mustParse(t, header+declarations), "x")
	memory := make([]byte, s.Size())
	s.Fill(memory, func(_ ptx.SymbolID, generic bool) uint64 {
		return map[bool]uint64{false: 0x1100, true: 0x2200}[generic]
	})
	return memory
}

func TestInitialValues(t *testing.T) {
	for declarations, want := range map[string]string{
		".global .u16 x[3] = {1, -1};":                                           "0100ffff0000",
		".global .u8 x[][2] = {{1, 2}, {3, 4}};":                                 "01020304",
		".const .v2 .u8 x[2] = {{1, 2}};":                                        "01020000",
		".global .f32 x[] = {1.5, 0f7FA00001};":                                  "0000c03f0100a07f",
		".global .u8 a[9]; .global .u32 x[] = {a, generic(a) + 2*4};":            "0011000008220000",
		".global .u8 a[9]; .global .u8 x[] = {0xFF(a + 3), 0xFF00(generic(a))};": "0322",
	} {
		if got := fmt.Sprintf("%x", initialBytes(t, declarations)); got != want {
			t.Errorf("%s gives %s, want %s", declarations, got, want)
		}
	}
}

func TestConstantExpressions(t *testing.T) {
	for expression, want := range map[string]int64{
		"052 + 0x2A + 0b101010":    126,
		"1 + 2 * 3 - 4 / 2":        5,
		"1 << 2 + 1":               8,
		"1 | 2 ^ 3 & 5":            3,
		"1 < 2 == 1":               1,
		"0 || 2 && 3":              1,
		"10 - 3 - 2":               5,
		"0 ? 1 : 0 ? 2 : 3":        3,
		"-7 / 2":                   -3,
		"-7 % 2":                   1,
		"-8 >> 1":                  -4,
		"-8U >> 62":                3,
		"(.u64) -8 >> 62":          3,
		"(.s64) ~0 >> 62":          -1,
		"~0 >> 62":                 3,
		"-1 < 0":                   1,
		"-1 < 0U":                  0,
		"0xFFFFFFFFFFFFFFFF > 0":   1,
		"(1 << 63) / -1":           math.MinInt64,
		"!5 + !0":                  1,
		"WARP_SZ / 2":              16,
		"0.1 + 0.2 > 0.3":          1,
		"0d3FF0000000000000 == 1.": 1,
	} {
		if got := int64(binary.LittleEndian.Uint64(initialBytes(t, ".global .s64 x = "+expression+";"))); got != want {
			t.Errorf("%s is %d, want %d", expression, got, want)
		}
	}
}

func TestEachMistakeHasOneMessage(t *testing.T) {
	list := mistakesIn(t, header+`.global .u33 table[4];
.entry k(.param .u64 p, .parm .u32 n)
{
	.reg .b32 %r<4>; .reg .b64 %rd<2>;
	.reg .f31 %f<4>;
	ld.param.u32 %r1, [n];
	add.f32 %f1, %f2, %f3;
	mov.u64 %rd1, table
	add.u32 %r1, %r1 1;
	mul.u32 %r2, %r1, %r1;
	mov.u32 %r2, %t1; mov.u32 %r3, %t1;
	bra nowhere;
}
.func f() { bra nowhere_else; }
`)
	var got []string
	for _, e := range list {
		got = append(got, fmt.Sprintf("%d:%d", e.Line, e.Column))
	}
	if want := "4:9 5:25 8:7 11:21 12:19 13:2 14:15 15:6 17:17"; strings.Join(got, " ") != want {
		t.Errorf("got\n%v\nwant messages at %s", list, want)
	}
	if first, ok := errors.AsType[*parser.Error](list); !ok || first.Error() != "k.ptx:4:9: unexpected .u33; want a type such as .b32" {
		t.Errorf("errors.As finds %v", first)
	}
}

func TestMaxErrors(t *testing.T) {
	text := []byte(inKernel(strings.Repeat("nonsense;\n", 300)))
	for limit, want := range map[int]int{0: parser.DefaultMaxErrors + 1, 1: 2, 300: 300, -1: 300} {
		_, err := parser.Config{MaxErrors: limit}.Parse("k.ptx", text)
		list, _ := errors.AsType[parser.ErrorList](err)
		if len(list) != want || strings.Contains(list[want-1].Message, "too many mistakes") != (want < 300) {
			t.Errorf("a limit of %d gives %d messages, want %d", limit, len(list), want)
		}
	}
}

func TestFilesAsUsersSaveThem(t *testing.T) {
	clean := string(readFile(t, "testdata/features.ptx"))
	broken := strings.Replace(clean, "@!p bra done", "@!p bra gone", 1)
	for name, save := range map[string]func(string) string{
		"CRLF":             func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"byte-order mark":  func(s string) string { return "\ufeff" + s },
		"tabs":             func(s string) string { return strings.ReplaceAll(s, "\n    ", "\n\t\t\t\t") },
		"trailing space":   func(s string) string { return strings.ReplaceAll(s, "\n", " \t\n") },
		"no final newline": func(s string) string { return strings.TrimSuffix(s, "\n") },
		"final NUL":        func(s string) string { return s + "\x00" },
	} {
		if diff := cmp.Diff(mustFormat(t, clean), mustFormat(t, save(clean))); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		if diff := cmp.Diff(mistakesIn(t, broken), mistakesIn(t, save(broken))); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestWhatIsNotPTX(t *testing.T) {
	for text, want := range map[string]string{
		"":                              "the text ends here; want .version",
		"\x7fELF\x02\x01\x01\x33\x07":   "this is binary",
		"\x03\x02\x23\x07\x00\x05":      "this is binary",
		"\xff\xfe.\x00v\x00e\x00":       "UTF-16",
		"\xfe\xff\x00.\x00v\x00e":       "UTF-16",
		"OpCapability Shader\n":         "want .version",
		header + "\x00.global .u8 x;":   "unexpected character U+0000",
		"// Old Mac OS\r.version 9.0\r": "lines end in a lone carriage return",
		".version 9.0\r.target sm_80\r// k\r.entry k() { bad; }\r": "lines end in a lone carriage return",
	} {
		if list := mistakesIn(t, text); len(list) != 1 || !strings.Contains(list[0].Message, want) {
			t.Errorf("%q gives %v, want %q", text, list, want)
		}
	}
}

func TestTheModuleOutlivesItsText(t *testing.T) {
	text := readFile(t, "testdata/features.ptx")
	want := printed(t, string(text))
	m, err := parser.Parse("k.ptx", text)
	if err != nil {
		t.Fatal(err)
	}
	clear(text)
	if got, _ := m.Text(); string(got) != want {
		t.Error("the module changed with the caller's buffer")
	}
}

func TestParsersShareNothing(t *testing.T) {
	text := readFile(t, "testdata/features.ptx")
	var results [4][]byte
	var group sync.WaitGroup
	for i := range results {
		group.Go(func() { results[i], _ = parser.Format("k.ptx", text) })
	}
	group.Wait()
	for _, got := range results {
		if string(got) != mustFormat(t, string(text)) {
			t.Errorf("got\n%s", got)
		}
	}
}
