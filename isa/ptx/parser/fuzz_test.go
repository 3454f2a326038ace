package parser_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/internal/testtool/ptxcases"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/isa/ptx/parser"
)

func FuzzParse(f *testing.F) {
	f.Add(string(readFile(f, "testdata/features.ptx")))
	for _, c := range ptxcases.All() {
		if c.Message == "" {
			f.Add(string(c.Text))
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		list := mistakesIn(t, text)
		if list == nil {
			checkRoundTrips(t, text)
			return
		}
		lines := strings.Split(text, "\n")
		for _, e := range list {
			if e.Line < 1 || e.Line > len(lines) || e.Column < 1 || e.Column > len(lines[e.Line-1])+1 || strings.Contains(e.Message, "\n") {
				t.Fatalf("a message is outside the text, or not one line: %v", e)
			}
		}
		if _, err := parser.Format("k.ptx", []byte(text)); err == nil || err.Error() != list.Error() {
			t.Fatalf("Format says %v, and Parse %v", err, list)
		}
	})
}

func FuzzInline(f *testing.F) {
	f.Add("{ .reg .u32 t; mul.lo.u32 t, %0, 3; add.u32 %0, t, 1; }")
	f.Add("again: @%1 bra again; .local .u32 a[2]; st.local.u32 a[1], %0; ld.global.u32 %0, [table+4];")
	f.Add("list: .branchtargets a; brx.idx %0, list; a: .pragma \"nounroll\"; // done")
	f.Fuzz(func(t *testing.T, text string) {
		m := ptx.NewModule(ptx.SM90)
		m.Declare(ptx.Symbol{Name: "table", Space: ptx.Global, Type: ptx.U32, Dims: []int{4}})
		s := m.Kernel("k")
		if err := parser.Inline(s, text, s.Reg(ptx.U32), s.Reg(ptx.Pred)); err != nil {
			if !errors.As(err, new(parser.ErrorList)) || len(s.Function().Body) != 0 {
				t.Fatalf("the error is a %T, and leaves %d statements", err, len(s.Function().Body))
			}
			return
		}
		built, err := m.Text()
		if err != nil {
			t.Fatal(err)
		}
		mustParse(t, string(built))
	})
}
