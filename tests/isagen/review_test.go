package isagen_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
)

func insertAfter(t *testing.T, files testfiles.Files, name, marker, text string) testfiles.Files {
	t.Helper()
	if !strings.Contains(files[name], marker) {
		t.Fatalf("no %q in %s", marker, name)
	}
	return testfiles.Files{name: strings.Replace(files[name], marker, marker+text, 1)}
}

// The new instructions come first, and have long names, to show up renumbering and re-padding.
func TestOneAddedInstructionOnlyAddsLines(t *testing.T) {
	t.Parallel()
	dir, files := checkout(t)
	testfiles.Write(t, dir, insertAfter(t, files, "grammar/spirv.core.grammar.json", `"instructions" : [`, `
    {
      "opname" : "OpAbacusWithTheLongestNameOfAnyInstructionInTheWholeGrammarByAWideMarginEXT",
      "class" : "Arithmetic",
      "opcode" : 9,
      "operands" : [{ "kind" : "IdResultType" }, { "kind" : "IdResult" }, { "kind" : "IdRef", "name" : "Beads" }],
      "capabilities" : [ "Int8", "Geometry" ],
      "version" : "None"
    },`))
	testfiles.Write(t, dir, insertAfter(t, files, "grammar/ptx-isa.yaml", "\ninstructions:\n", `
  abacus.with.the.longest.name.of.any.instruction:
    class: arithmetic
    doc: Counts beads.
    go: Abacus
    operands: {d: out type, a: type|imm}
    forms:
      - syntax: abacus.type d, a
        .type: u16 s64
`))

	added := map[string]int{}
	pkg := ""
	for line := range strings.Lines(testfiles.Run(t, dir, isagen, "--diff")) {
		switch {
		case strings.HasPrefix(line, "--- "):
		case strings.HasPrefix(line, "+++ "):
			pkg = strings.Split(line, "/")[2]
		case line[0] == '+':
			added[pkg]++
		case line[0] == '-':
			t.Errorf("%s loses the line %s", pkg, line)
		}
	}
	for _, pkg := range []string{"spirv", "ptx"} {
		if added[pkg] == 0 || added[pkg] > 100 {
			t.Errorf("%s gains %d lines", pkg, added[pkg])
		}
	}

	report := testfiles.Run(t, filepath.Join(dir, "tools"), isagen, "review", "HEAD", "../grammar")
	mustContain(t, report, "instruction `OpAbacus", "instruction `abacus")
	if strings.Count(report, "### Added (1)") != 2 || strings.Count(report, "###") != 2 {
		t.Errorf("want one addition to each instruction set, and no more:\n%s", report)
	}
	testfiles.Commit(t, dir)
	mustContain(t, testfiles.Run(t, dir, isagen, "review", "HEAD:grammar", "HEAD~"), "### Breaks Go code (1)", "### Removed (1)")
	mustContain(t, failing(t, 1, dir, isagen, "review", "HEAD~9", "HEAD"), "HEAD~9: neither a folder nor a git revision")
}

func TestReviewOfAKhronosRelease(t *testing.T) {
	t.Parallel()
	release := testtool.File(t, "headers-1.4.341.0", "include/spirv/unified1")
	report := testfiles.Run(t, testtool.Root(t), isagen, "review", release, "grammar")
	mustContain(t, report,
		"`OpAbortKHR`",
		"`OpConstantDataKHR`",
		"`OpSpecConstantDataKHR`",
		"`OpPoisonKHR`",
		"`OpFreezeKHR`",
		"`OpFDot2MixAcc32VALVE`",
		"`OpFDot2MixAcc16VALVE`",
		"`OpFDot4MixAcc32VALVE`",
	)
}

func TestUpdateSPIRV(t *testing.T) {
	t.Parallel()
	dir, files := checkout(t)
	const core = "grammar/spirv.core.grammar.json"
	update := []string{"GOFLAGS=-trimpath", "make", "update-spirv"}

	faulty := testfiles.New(t, insertAfter(t, files, core, `"instructions" : [`, `{"opname": "OpX", "opcode": 9, "operands": [{"kind": "Unheard"}]},`))
	mustContain(t, failing(t, 2, dir, "env", append(update, "FROM="+filepath.Join(faulty, "grammar"))...), "spirv.core.grammar.json:", "Unheard")
	mustBeClean(t, dir)

	report := testfiles.Run(t, dir, "env", append(update, "FROM="+testtool.File(t, "headers-1.4.341.0", "."), "TOOLS=2026.1")...)
	mustContain(t, testfiles.Read(t, filepath.Join(dir, "tools"))["install.sh"], " spirv-tools=2026.1 ")
	mustContain(t, report, "### Removed")
	mustContain(t, testfiles.Run(t, dir, "git", "status", "--porcelain"), core, "grammar/spir-v.xml", "isa/spirv/z_")
	testfiles.Run(t, dir, isagen, "--check")
}
