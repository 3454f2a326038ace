package ptxbuild_test

import (
	"bytes"
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

func TestCommentsStayComments(t *testing.T) {
	texts := []string{"a\ntrap;", "a\rtrap;", "a\r\ntrap;", "*/ trap; /*", "/*", "ends in \\", `"`, "a\x00trap;", "größe\u2028trap;", "\xff\xfe", "\x1atrap;", "#include <x>", ""}
	for seed := range 50 {
		texts = append(texts, rapid.String().Example(seed))
	}
	m := ptxbuild.New(ptx.SM80)
	k := m.Kernel("k")
	for _, text := range texts {
		k.Comment(text)
		k.SyncWarp()
	}
	code, err := m.Text()
	if err != nil {
		t.Fatal(err)
	}
	testtool.MustAssemble(t, code, "sm_80")
	statements := 0
	for line := range bytes.Lines(code) {
		if !bytes.HasPrefix(line, []byte("\t//")) {
			statements += bytes.Count(line, []byte(";"))
		}
	}
	if statements != len(texts)+1 {
		t.Errorf("%d statements, want %d:\n%s", statements, len(texts)+1, code)
	}
}

// PTX has no keywords without a dot, but ptxas does know some words.
func TestANameThatBuildsAssembles(t *testing.T) {
	names := []string{"add", "ret", "mov", "r1", "rd1", "p", "f32", "tid", "x", "generic", "mask", "sm_80", "texmode_unified", "debug", "_Z3fooPf", "$x", "a$b", "__a", "A7", "vprintf", "malloc", "main", "inf", "nan"}
	for what, declare := range map[string]func(m *ptxbuild.Module, name string, n int){
		"kernel": func(m *ptxbuild.Module, name string, _ int) { m.Kernel(name) },
		"function": func(m *ptxbuild.Module, name string, n int) {
			m.Kernel(fmt.Sprint("k", n)).Call(m.Func(name, 0))
		},
		"parameter": func(m *ptxbuild.Module, name string, n int) {
			k := m.Kernel(fmt.Sprint("k", n))
			k.Store(ptx.Global, k.Pointer(name), k.Shared(name+"_", 4, 4))
		},
	} {
		t.Run(what, func(t *testing.T) {
			m := ptxbuild.New(ptx.SM80)
			for n, name := range names {
				trial := ptxbuild.New(ptx.SM80)
				if declare(trial, name, n); trial.PTX().Err() == nil {
					declare(m, name, n)
				}
			}
			code, err := m.Text()
			if err != nil {
				t.Fatal(err)
			}
			testtool.MustAssemble(t, code, "sm_80")
		})
	}
}
