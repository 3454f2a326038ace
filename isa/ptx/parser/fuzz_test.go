package parser_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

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
	f.Fuzz(func(t *testing.T, text string) { checkAnyText(t, text) })
}

// checkAnyText checks what must hold whether a text passes or not.
func checkAnyText(t failer, text string) {
	t.Helper()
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
}

// TestDamagedTokens goes deeper than damage to bytes does, since much of it still passes.
func TestDamagedTokens(t *testing.T) {
	cases := ptxcases.All()
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		for range 20 {
			text := cases[random.IntN(len(cases))].Text
			for range 1 + random.IntN(2) {
				text, _ = ptxcases.Mutate(random, text)
			}
			for _, at := range random.Perm(len(text))[:random.IntN(3)] {
				text = slices.Concat(text[:at], []byte([]string{"/**/", " ", "\n", "//\n"}[random.IntN(4)]), text[at:])
			}
			checkAnyText(t, string(text))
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
