package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gpuisa/gpuisa/internal/cli/clitest"
	"github.com/gpuisa/gpuisa/internal/testfiles"
)

func TestMistakesAreExplainedAndWriteNothing(t *testing.T) {
	files := testfiles.Files{
		"m/go.mod":                       "module example.com/m\n",
		"empty/README":                   "",
		"binary/spirv.core.grammar.json": "{\n\x00",
		"broken/spirv.core.grammar.json": "{\n\n\"instructions\": [}",
		"broken/ptx-isa.yaml":            "format: 1\nnonsense: 2\n",
		"overlay.json":                   "{}",
	}
	t.Chdir(testfiles.New(t, files))
	for _, test := range []struct {
		args string
		code int
		want string
	}{
		{"", 2, "isagen --out internal/isa"},
		{"--check --diff --out m", 2, "not both"},
		{"--overlay overlay.json", 2, "--overlay needs --out"},
		{"reviw", 2, "Did you mean this?"},
		{"review empty", 2, "missing NEW"},
		{"--out isa", 1, "run 'go mod init' first"},
		{"--out m/go.mod", 1, "m/go.mod: not a folder"},
		{"--out m --grammar absent", 1, "absent: not a folder"},
		{"--out m --grammar empty", 1, "empty: no grammar files here"},
		{"--out m --grammar binary", 1, "binary/spirv.core.grammar.json:2: this file is binary"},
		{"--out m --grammar broken", 1, "broken/spirv.core.grammar.json:3: "},
		{"--out m --grammar broken", 1, "broken/ptx-isa.yaml:2: "},
		{"--overlay absent.json --out m/acme", 1, "absent.json: "},
		{"--overlay overlay.json --out m/func", 1, "cannot name an imported Go package"},
		{"review absent empty", 1, "absent: "},
	} {
		got := clitest.Run(newRoot(), "", strings.Fields(test.args)...)
		if got.Code != test.code || got.Stdout != "" || !strings.Contains(filepath.ToSlash(got.Stderr), test.want) {
			t.Errorf("isagen %s: %+v, want exit %d and %q", test.args, got, test.code, test.want)
		}
	}
	if diff := cmp.Diff(files, testfiles.Read(t, ".")); diff != "" {
		t.Error(diff)
	}
}

func TestVersionNamesBothGrammars(t *testing.T) {
	got := clitest.Run(newRoot(), "", "--version")
	if got.Code != 0 || !strings.Contains(got.Stdout, "\nSPIR-V 1.") || !strings.Contains(got.Stdout, "\nPTX ") {
		t.Errorf("%+v", got)
	}
}

func TestCommandsAreDocumented(t *testing.T) { clitest.MustBeDocumented(t, newRoot()) }
