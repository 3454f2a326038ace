package conformance

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
)

// This file counts the outcomes of trials, and keeps the figures of the docs in step with the counts.

// The outcomes of a trial, other than the leniencies.
const (
	written     = "Both accept, and a struct writes it"
	tolerated   = "Both accept, and only the parser reads it"
	rejected    = "Both reject"
	unsound     = "We accept and ptxas rejects"
	unexplained = "ptxas accepts and we refuse, not on the list"
)

func (tr *trial) outcome() string {
	switch name := leniencyFor(tr); {
	case tr.refusal != "" && tr.rejection != "":
		return rejected
	case tr.rejection != "":
		return unsound
	case name != "":
		return name
	case tr.refusal != "":
		return unexplained
	case tr.emitted != "":
		return written
	}
	return tolerated
}

// tally counts trials by outcome.
type tally map[string]int

// compare fails the test for each disagreement that is not on the list.
func compare(t *testing.T, trials []*trial) tally {
	t.Helper()
	const shown = 50
	counts := tally{}
	for _, tr := range trials {
		outcome := tr.outcome()
		if counts[outcome]++; (outcome == unsound || outcome == unexplained) && counts[outcome] <= shown {
			t.Errorf("%s: %v\n%s", outcome, tr, tr.refusal+tr.rejection)
		}
	}
	return counts
}

// String returns the two tables of the docs.
func (c tally) String() string {
	var listed strings.Builder
	total, lenient := 0, 0
	for _, n := range c {
		total += n
	}
	row := func(name string, n int) string { return fmt.Sprintf("| %s | %s |\n", name, thousands(n)) }
	for _, l := range leniencies {
		lenient += c[l.name]
		listed.WriteString(row(l.name, c[l.name]))
	}
	return row("Trials", total) + "|---|--:|\n" + row(written, c[written]) + row(tolerated, c[tolerated]) + row(rejected, c[rejected]) +
		row("**"+unsound+"**", c[unsound]) + row(unexplained, c[unexplained]) + row("ptxas accepts and we refuse, on the list below", lenient) +
		"\n| What only ptxas accepts | Trials |\n|---|--:|\n" + listed.String()
}

func thousands(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", thousands(n/1000), n%1000)
}

// listDisagreements writes all of them to a file, those on the list too.
func listDisagreements(t *testing.T, trials []*trial) {
	t.Helper()
	var lines []string
	for _, tr := range trials {
		if (tr.refusal == "") != (tr.rejection == "") {
			lines = append(lines, fmt.Sprintf("%s\t%v\t%s\n", tr.outcome(), tr, tr.refusal+tr.rejection))
		}
	}
	slices.Sort(lines)
	path := filepath.Join(testtool.Root(t), "build", "disagreements.tsv")
	testfiles.Must(t, os.MkdirAll(filepath.Dir(path), 0o750))
	testfiles.Must(t, os.WriteFile(path, []byte(strings.Join(lines, "")), 0o600))
	t.Logf("%s lists every disagreement", path)
}

// The counts are kept for each heading, so that a run of some headings can bring the totals up to date.
const (
	countsName  = "counts.tsv"
	figuresPath = "../../docs/ptx-conformance.md"
)

var figures = regexp.MustCompile(`(?m)^\| Trials \|.*\n(\|.*\n)+\n(\|.*\n)+`)

func readCounts(t *testing.T) map[string]tally {
	t.Helper()
	byHeading := map[string]tally{}
	for _, line := range readLines(t, countsName)[1:] {
		cells := strings.Split(line, "\t")
		n, err := strconv.Atoi(cells[1])
		testfiles.Must(t, err)
		if byHeading[cells[0]] == nil {
			byHeading[cells[0]] = tally{}
		}
		byHeading[cells[0]][cells[2]] = n
	}
	return byHeading
}

// withFigures returns the page of the docs as it is, and as the counts would have it.
func withFigures(t *testing.T, byHeading map[string]tally) (is, want string) {
	t.Helper()
	total := tally{}
	for _, counts := range byHeading {
		for outcome, n := range counts {
			total[outcome] += n
		}
	}
	page, err := os.ReadFile(figuresPath)
	testfiles.Must(t, err)
	if is = strings.ReplaceAll(string(page), "\r\n", "\n"); !figures.MatchString(is) {
		t.Fatalf("%s has lost its two tables of figures", figuresPath)
	}
	return is, figures.ReplaceAllLiteralString(is, total.String())
}

func updateFigures(t *testing.T, trials []*trial, chosen *regexp.Regexp) {
	t.Helper()
	byHeading := readCounts(t)
	maps.DeleteFunc(byHeading, func(heading string, _ tally) bool { return chosen.MatchString(heading) })
	for _, tr := range trials {
		if byHeading[tr.heading] == nil {
			byHeading[tr.heading] = tally{}
		}
		byHeading[tr.heading][tr.outcome()]++
	}
	text := []byte("heading\ttrials\toutcome\n")
	for _, heading := range slices.Sorted(maps.Keys(byHeading)) {
		for _, outcome := range slices.Sorted(maps.Keys(byHeading[heading])) {
			text = fmt.Appendf(text, "%s\t%d\t%s\n", heading, byHeading[heading][outcome], outcome)
		}
	}
	testfiles.Must(t, os.WriteFile(filepath.Join("testdata", countsName), text, 0o600))
	_, page := withFigures(t, byHeading)
	testfiles.Must(t, os.WriteFile(figuresPath, []byte(page), 0o600))
}

func TestTheDocsGiveTheRecordedFigures(t *testing.T) {
	byHeading := readCounts(t)
	if is, want := withFigures(t, byHeading); is != want {
		t.Errorf("%s differs from testdata/%s; run make conformance for any heading", figuresPath, countsName)
	}
	for _, in := range loadTable(t).Instructions {
		if counts := byHeading[in.Name]; counts == nil || counts[unsound]+counts[unexplained] > 0 {
			t.Errorf("the last comparison of %s gave %v; run make conformance ONLY=%[1]s", in.Name, map[string]int(counts))
		}
	}
}
