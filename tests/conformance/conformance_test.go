// Package conformance compares the PTX table with ptxas, in both directions. See docs/ptx-conformance.md.
package conformance

import (
	"bytes"
	"compress/gzip"
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/gen/ptxgen"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

var headings = flag.String("headings", "", "compare every trial of the instructions that match this expression, and record a sample")

// TestEverything is make conformance.
func TestEverything(t *testing.T) {
	if *headings == "" {
		t.Skip("it takes minutes; run make conformance")
	}
	chosen, err := regexp.Compile("^(" + *headings + ")$")
	testfiles.Must(t, err)
	all, model := frames{}, loadTable(t)
	trials := all.trials(t, model, chosen)
	if len(trials) == 0 {
		t.Fatalf("no instruction matches %s", *headings)
	}
	check(t, trials, all.page)
	assemble(t, trials, all.page)
	assembleAlone(t, firstOfEachForm(trials), all.page)
	t.Log(compare(t, trials))
	listDisagreements(t, trials)
	updateFigures(t, trials, chosen)
	record := slices.DeleteFunc(readRecord(t), func(tr *trial) bool { return chosen.MatchString(tr.heading) })
	record = append(record, sample(trials)...)
	slices.SortStableFunc(record, func(a, b *trial) int { return strings.Compare(a.heading, b.heading) })
	writeRecord(t, record)
}

// TestRecordedVerdicts needs no ptxas.
func TestRecordedVerdicts(t *testing.T) {
	trials := readRecord(t)
	check(t, trials, frames{}.page)
	counts := compare(t, trials)
	t.Log(counts)
	for _, l := range leniencies {
		if counts[l.name] == 0 {
			t.Errorf("nothing is left of %q; take it off the list", l.name)
		}
	}

	read, written := map[formID]bool{}, map[formID]bool{}
	for _, tr := range trials {
		read[tr.form()] = true
		written[tr.form()] = written[tr.form()] || tr.emitted != ""
	}
	for _, in := range loadTable(t).Instructions {
		for i, form := range in.Forms {
			if id := (formID{ptx.Opcode(in.Name), i}); !written[id] && (!read[id] || form.Tolerated == "") {
				t.Errorf("%s:%d: no recorded trial has the form %s; run make conformance ONLY=%s", ptxgen.TableName, form.Line, form.Syntax, in.Name)
			}
		}
	}
}

func TestSampleOnPtxas(t *testing.T) {
	trials, all := readRecord(t), frames{}
	if testing.Short() {
		trials = slices.DeleteFunc(trials, func(tr *trial) bool { return tr.target != ptx.SM90a })
	}
	for _, tr := range trials {
		tr.rejection = ""
	}
	check(t, trials, all.page)
	assemble(t, trials, all.page)
	t.Log(compare(t, trials))
}

// The scheduler moves an instruction without effects wherever its registers allow.
// If ptxas agrees that it has none, it drops the instruction when nothing reads its results.
func TestPtxasDropsWhatHasNoEffects(t *testing.T) {
	all := frames{}
	for _, target := range []ptx.Target{ptx.SM100a, ptx.SM120a} {
		home := scope{platform: platform{version: newest, target: target}}
		trials := slices.DeleteFunc(readRecord(t), func(tr *trial) bool { return tr.platform != home.platform || tr.rejection != "" })
		check(t, trials, all.page)
		trials = slices.DeleteFunc(trials, func(tr *trial) bool {
			return tr.emitted == "" || fmt.Sprint(tr.variant.Effects) != fmt.Sprint(ptx.Effects{}) || neverDropped.MatchString(tr.text)
		})
		machineCode := func(trials []*trial) string {
			cubin := testtool.MustAssemble(t, all.page(home).with(trials, asEmitted), target.String())
			code, err := testtool.Run(t, "nvdisasm", "--print-code", cubin)
			testfiles.Must(t, err)
			return strings.Join(sassInstruction.FindAllString(code, -1), "\n")
		}
		if got := machineCode(trials); len(trials) == 0 || got == "" || got != machineCode(nil) {
			t.Errorf("%d instructions without effects leave this on %v:\n%s", len(trials), target, got)
		}
	}
}

var sassInstruction = regexp.MustCompile(`/\*[0-9a-f]+\*/.*`)

// neverDropped finds special registers, which may be volatile, and the instructions that ptxas turns into calls.
var neverDropped = regexp.MustCompile(`%|^(div|rem|rcp|sqrt|rsqrt)\.`)

// formID is an instruction and the position of one of its forms.
type formID struct {
	opcode ptx.Opcode
	index  int
}

func (tr *trial) form() formID {
	if tr.variant == nil {
		return formID{}
	}
	return formID{tr.variant.Opcode, tr.variant.Form}
}

func firstOfEachForm(trials []*trial) (first []*trial) {
	seen := map[formID]bool{{}: true}
	for _, tr := range trials {
		if !seen[tr.form()] {
			seen[tr.form()], first = true, append(first, tr)
		}
	}
	return first
}

// sample keeps the first trial of each form and of each instruction's leniencies, and a seeded share of the rest.
func sample(trials []*trial) (kept []*trial) {
	const oneIn = 32
	type key struct {
		heading, leniency string
		form              formID
		emitted           bool
	}
	seen := map[key]bool{}
	for _, tr := range trials {
		k := key{tr.heading, leniencyFor(tr), tr.form(), tr.emitted != ""}
		if !seen[k] || seeded(tr.String()).IntN(oneIn) == 0 {
			seen[k], kept = true, append(kept, tr)
		}
	}
	return kept
}

// The record has a line for each trial of the sample: its heading, its platform, the verdict of ptxas, and its text.
const (
	recordPath       = "testdata/verdicts.tsv.gz"
	accept, reject   = "accept", "reject"
	recordedRejected = "(recorded)"
)

func readRecord(t *testing.T) (trials []*trial) {
	t.Helper()
	packed, err := os.ReadFile(recordPath)
	testfiles.Must(t, err)
	unpacker, err := gzip.NewReader(bytes.NewReader(packed))
	testfiles.Must(t, err)
	text, err := io.ReadAll(unpacker)
	testfiles.Must(t, err)
	for line := range strings.Lines(string(text)) {
		cells := strings.Split(strings.TrimSpace(line), "\t")
		tr := &trial{heading: cells[0], platform: parsePlatform(t, cells[1]), text: cells[3]}
		if trials = append(trials, tr); cells[2] == reject {
			tr.rejection = recordedRejected
		}
	}
	return trials
}

func writeRecord(t *testing.T, trials []*trial) {
	t.Helper()
	var packed bytes.Buffer
	packer, err := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	testfiles.Must(t, err)
	for _, tr := range trials {
		verdict := accept
		if tr.rejection != "" {
			verdict = reject
		}
		fmt.Fprintf(packer, "%s\t%v\t%s\t%s\n", tr.heading, tr.platform, verdict, tr.text)
	}
	testfiles.Must(t, packer.Close())
	testfiles.Must(t, os.WriteFile(recordPath, packed.Bytes(), 0o600))
}
