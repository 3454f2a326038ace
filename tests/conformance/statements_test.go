package conformance

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/gen/source"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/isa/ptx/parser"
)

// knownStatements returns the rows of ptx-statements.tsv that ptxas accepts and rejects, and the kernel that they stand in.
func knownStatements(t *testing.T) (accepted, rejected []*trial, pageOf func(scope) page) {
	t.Helper()
	for _, row := range readLines(t, "ptx-statements.tsv")[1:] {
		cells := strings.Split(row, "\t")
		tr := &trial{platform: parsePlatform(t, cells[1]+" "+cells[2]), text: strings.TrimSuffix(cells[3], ";")}
		if cells[0] == "accept" {
			accepted = append(accepted, tr)
		} else {
			rejected = append(rejected, tr)
		}
	}
	frame, err := os.ReadFile("testdata/ptx-frame.txt")
	testfiles.Must(t, err)
	return accepted, rejected, func(s scope) page {
		text := strings.NewReplacer("VERSION", s.version.String(), "TARGET", s.target.String()).Replace(string(source.CleanText(frame)))
		head, tail, _ := strings.Cut(text, "STATEMENT\n")
		return page{head, tail}
	}
}

var notAnInstruction = regexp.MustCompile(`^(\.|//)`)

func TestKnownGoodStatementsComeFromStructs(t *testing.T) {
	accepted, _, pageOf := knownStatements(t)
	check(t, accepted, pageOf)
	for _, tr := range accepted {
		if tr.refusal != "" || tr.emitted == "" && !notAnInstruction.MatchString(tr.text) {
			t.Errorf("no struct writes %v\n%s", tr, tr.refusal)
		}
	}
	assembleFor(t, accepted, pageOf, len(accepted), platform.realArch, asEmitted)
	for _, tr := range accepted {
		if tr.rejection != "" {
			t.Errorf("ptxas rejects %s\n%s", tr.emitted, tr.rejection)
		}
	}
}

func TestKnownBadStatementsAreRefused(t *testing.T) {
	_, rejected, pageOf := knownStatements(t)
	for _, tr := range rejected {
		p := pageOf(scope{platform: tr.platform})
		if _, err := parser.Parse("case.ptx", p.with([]*trial{tr}, asGiven)); err == nil {
			t.Errorf("we accept %v", tr)
		}
	}
}
