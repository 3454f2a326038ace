package parser_test

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/isa/ptx/parser"
)

const header = ".version 9.0\n.target sm_90a\n.address_size 64\n"

func readFile(t testing.TB, name string) []byte {
	t.Helper()
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// repeated returns n copies of a format, each with its number for %[1]d and the next for %[2]d.
func repeated(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format+"%.0[1]s%.0[2]s", number(i), number(i+1))
	}
	return text.String()
}

// number can be printed with %d, or left out with %.0s.
type number int

func (n number) Format(f fmt.State, verb rune) {
	if verb == 'd' {
		fmt.Fprint(f, int(n))
	}
}

// longKernel has n groups of five instructions, each result in a fresh register.
func longKernel(n int) []byte {
	var text bytes.Buffer
	fmt.Fprintf(&text, header+".visible .entry k(.param .u64 p)\n{\n\t.reg .u64 %%rd<%d>;\n\t.reg .f32 %%f<%d>;\n", n+1, 3*n+1)
	for i := range n {
		fmt.Fprintf(&text, "\tadd.u64 %%rd%d, %%rd%d, 4;\n\tld.global.f32 %%f%[4]d, [%%rd%[1]d];\n"+
			"\tfma.rn.f32 %%f%[5]d, %%f%[4]d, %%f%[4]d, %%f%[3]d;\n\tadd.f32 %%f%[6]d, %%f%[5]d, %%f%[4]d;\n\tst.global.f32 [%%rd%[1]d], %%f%[6]d;\n",
			i+1, i, 3*i, 3*i+1, 3*i+2, 3*i+3)
	}
	return append(text.Bytes(), "\tret;\n}\n"...)
}

// shapes are inputs of unusual proportions, each with n parts.
func shapes(n int) map[string]string {
	inKernel := func(body string) string {
		return header + ".entry k(){ .reg .b32 %r<9>; .reg .pred p;\n" + body + "}\n"
	}
	deep := strings.Repeat("{ .reg .b32 %r<1>; mov.b32 %r0, %r8; @p bra out;\n", 500) + strings.Repeat("}", 500)
	return map[string]string{
		"functions": header + repeated(n, ".func (.reg .b32 y) f%d(.reg .b32 x) { .reg .b32 %%r<100>; mov.b32 %%r1, x; add.u32 y, %%r1, 1; ret; }\n"),
		"labels":    inKernel(repeated(n, "L%d: @p bra L%d;\n") + fmt.Sprintf("L%d:\n", n)),
		"nesting":   inKernel(strings.Repeat(deep, max(n/500, 1)) + "out: ret;"),
		"names":     inKernel(repeated(n, ".reg .b32 x%[1]d; mov.b32 x%[1]d, 1;\n")),
		"data":      header + ".global .b8 data[] = {" + strings.Repeat("1, 22, 133, 0, ", n) + "0};\n",
		"debug":     inKernel(repeated(n, ".loc 1 %d 3\n")) + ".section .debug_info {\n" + strings.Repeat(".b8 17\n", n) + "}\n",
	}
}

func benchmarkTexts(b *testing.B, read func(text []byte) error) {
	b.Helper()
	run := func(name string, text []byte) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				if err := read(text); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	run("small", readFile(b, "testdata/vecadd.ptx"))
	run("large", longKernel(19_999))
	for _, name := range []string{"functions", "labels", "nesting", "names", "data", "debug"} {
		run(name, []byte(shapes(5_000)[name]))
		run(name+"-10x", []byte(shapes(50_000)[name]))
	}
}

func BenchmarkParse(b *testing.B) {
	benchmarkTexts(b, func(text []byte) error {
		_, err := parser.Parse("k.ptx", text)
		return err
	})
}

func BenchmarkFormat(b *testing.B) {
	benchmarkTexts(b, func(text []byte) error {
		_, err := parser.Format("k.ptx", text)
		return err
	})
}

func BenchmarkInline(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		s := ptx.NewModule(ptx.SM80).Kernel("k")
		x := s.Reg(ptx.U32)
		if err := parser.Inline(s, "{ .reg .u32 t; mul.lo.u32 t, %0, 3; add.u32 %0, t, 1; }", x); err != nil {
			b.Fatal(err)
		}
	}
}
