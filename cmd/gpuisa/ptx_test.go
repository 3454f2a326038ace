package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gpuisa/gpuisa/internal/cli/clitest"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
)

const (
	untidyPTX = ".version 8.0 .target sm_80\n.entry k{.reg .b32 r;mov.b32 r,0x10;} // one\n"
	tidyPTX   = ".version 8.0\n.target sm_80\n.entry k()\n{\n\t.reg .b32 r;\n\tmov.b32 r, 0x10;\n} // one\n"
	wrongPTX  = ".version 8.0\n.target sm_80\n.entry k {\n\tmov.b32 r, 1;\n\tbra out;\n}\n"

	wrongPTXMessages = "wrong.ptx:4:10: r is not declared; declare it before its first use\n" +
		"wrong.ptx:5:6: there is no label out in this block or those around it\n"
)

func ptxFiles() testfiles.Files {
	return testfiles.Files{
		"untidy.ptx": untidyPTX, "tidy.ptx": tidyPTX, "wrong.ptx": wrongPTX, "unnamed": "// NVRTC\n" + untidyPTX + "\x00",
		"windows.PTX": "\ufeff" + strings.ReplaceAll(untidyPTX, "\n", "\r\n"), "cubin.ptx": "\x7fELF\x02\x01\x01\x00\x00", "empty.ptx": "",
	}
}

func TestFmtAndCheck(t *testing.T) {
	dir := testfiles.New(t, ptxFiles())
	t.Chdir(dir)
	for _, step := range []struct {
		args           string
		code           int
		stdout, stderr string
	}{
		{"fmt untidy.ptx", 0, tidyPTX, ""},
		{"fmt tidy.ptx", 0, tidyPTX, ""},
		{"fmt windows.PTX", 0, tidyPTX, ""},
		{"fmt unnamed", 0, "// NVRTC\n" + tidyPTX, ""},
		{"fmt -", 0, tidyPTX, ""},
		{"check untidy.ptx windows.PTX unnamed -", 0, "", ""},

		{"fmt wrong.ptx", 1, "", wrongPTXMessages},
		{"check tidy.ptx wrong.ptx untidy.ptx", 1, "", wrongPTXMessages},
		{"fmt cubin.ptx", 1, "", "cubin.ptx: this file is binary, not UTF-8 text; expected PTX text\n"},
		{"check cubin.ptx", 1, "", "cubin.ptx: this file is neither UTF-8 text nor a SPIR-V module"},
		{"fmt empty.ptx", 1, "", "empty.ptx:1:1: the text ends here; want .version"},
		{"fmt absent.ptx", 1, "", "absent.ptx: "},

		{"fmt", 2, "", "missing FILE"},
		{"fmt tidy.ptx untidy.ptx", 2, "", "give -w to format several"},
		{"fmt -w untidy.ptx -", 2, "", "-w needs a file"},
	} {
		got := clitest.Run(newRoot(), untidyPTX, strings.Fields(step.args)...)
		if got.Code != step.code || got.Stdout != step.stdout || !strings.Contains(got.Stderr, step.stderr) || step.code == 0 && got.Stderr != "" {
			t.Errorf("gpuisa %s: got %+v", step.args, got)
		}
	}
	if diff := cmp.Diff(ptxFiles(), testfiles.Read(t, dir)); diff != "" {
		t.Errorf("files changed: %s", diff)
	}
}

func TestFmtInPlace(t *testing.T) {
	dir := testfiles.New(t, ptxFiles())
	t.Chdir(dir)
	long := time.Unix(1e9, 0)
	testfiles.Must(t, os.Chtimes("tidy.ptx", long, long))

	got := clitest.Run(newRoot(), "", "fmt", "-w", "wrong.ptx", "cubin.ptx", "untidy.ptx", "tidy.ptx")
	if got.Code != 1 || got.Stdout != "" || !strings.HasPrefix(got.Stderr, wrongPTXMessages+"cubin.ptx: ") {
		t.Errorf("got %+v", got)
	}
	want := ptxFiles()
	want["untidy.ptx"] = tidyPTX
	if diff := cmp.Diff(want, testfiles.Read(t, dir)); diff != "" {
		t.Errorf("want only the untidy file changed, and no other left behind: %s", diff)
	}
	if info, err := os.Stat("tidy.ptx"); err != nil || !info.ModTime().Equal(long) {
		t.Errorf("a tidy file was written again (%v)", err)
	}
}

// TestCheckAgreesWithPtxas takes recorded verdicts on statements that other emitters get wrong.
func TestCheckAgreesWithPtxas(t *testing.T) {
	recorded := testfiles.Read(t, filepath.Join(testtool.Root(t), "tests/conformance/testdata"))
	rows := strings.Split(strings.TrimSpace(recorded["ptx-statements.tsv"]), "\n")[1:]
	if len(rows) != 227 {
		t.Fatalf("found %d rows", len(rows))
	}
	for _, row := range rows {
		cells := strings.SplitN(row, "\t", 4)
		text := strings.NewReplacer("VERSION", cells[1], "TARGET", cells[2], "STATEMENT", cells[3]).Replace(recorded["ptx-frame.txt"])
		got := clitest.Run(newRoot(), text, "check", "-")
		if want := map[string]int{"accept": 0, "reject": 1}[cells[0]]; got.Code != want || strings.Count(got.Stderr, "\n") != want {
			t.Errorf("%s: got %+v", row, got)
		}
	}
}
