package conformance

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// This file reads the inline assembly of NVIDIA's cuda::ptx headers. Each function there has a comment with its version and targets.

var (
	statedPlatforms = regexp.MustCompile(`PTX[\s/]+ISA[\s/]+(\d)(\d)(?:-\d+)?((?:,[\s/]+SM_\w+)*)`)
	statedTarget    = regexp.MustCompile(`SM_\w+`)
	asmStatement    = regexp.MustCompile(`(?s)\basm(?: volatile)?\s*\(((?:\s*"(?:[^"\\]|\\.)*")+)(.*?)\);\n`)
	cString         = regexp.MustCompile(`"((?:[^"\\]|\\.)*)"`)
	asmConstraint   = regexp.MustCompile(`"[=+]?(\w)"\(`)
	asmPlaceholder  = regexp.MustCompile(`%%|%\d+`)
	asmLayout       = regexp.MustCompile(`//.*?(\\n|$)|\\[nt]`)
)

// asmOperands stand in for the constraints other than r, which gets a register of its own.
var asmOperands = map[string]string{"h": register(ptx.B16), "l": register(ptx.B64), "n": "0x0"}

// asmText returns a match of asmStatement as one line of PTX.
func asmText(found []string) string {
	var text strings.Builder
	for _, piece := range cString.FindAllStringSubmatch(found[1], -1) {
		text.WriteString(piece[1])
	}
	constraints := asmConstraint.FindAllStringSubmatch(found[2], -1)
	line := asmPlaceholder.ReplaceAllStringFunc(asmLayout.ReplaceAllString(text.String(), " "), func(placeholder string) string {
		n, err := strconv.Atoi(placeholder[1:])
		if err != nil {
			return "%"
		}
		return cmp.Or(asmOperands[constraints[n][1]], numbered(n))
	})
	return strings.TrimSuffix(strings.Join(strings.Fields(strings.ReplaceAll(line, "}", " }")), " "), ";")
}

// headerTrials returns each spelling on each of its targets, at its version or else the target's first.
func headerTrials(t *testing.T) (trials []*trial, spellings int) {
	t.Helper()
	dir := testtool.CUDAFile(t, "include/cccl/cuda/__ptx/instructions/generated")
	paths, err := filepath.Glob(filepath.Join(dir, "*.h"))
	testfiles.Must(t, err)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		testfiles.Must(t, err)
		for _, function := range strings.Split(string(data), "\n/*\n")[1:] {
			stated := statedPlatforms.FindStringSubmatch(function)
			if stated == nil {
				t.Fatalf("%s states no version in\n%s", path, function)
			}
			targets := statedTarget.FindAllString(stated[3], -1)
			if targets == nil {
				targets = []string{ptx.SM10.String()}
			}
			for _, found := range asmStatement.FindAllStringSubmatch(function, -1) {
				spellings++
				for _, target := range targets {
					on := parsePlatform(t, stated[1]+"."+stated[2]+" "+strings.ToLower(target))
					on.version = max(on.version, on.target.Since())
					trials = append(trials, &trial{platform: on, text: asmText(found)})
				}
			}
		}
	}
	return trials, spellings
}

func TestSpellingsOfTheCUDAHeaders(t *testing.T) {
	trials, spellings := headerTrials(t)
	if spellings < 1000 {
		t.Fatalf("found only %d spellings", spellings)
	}
	all := frames{}
	check(t, trials, all.page)
	// The headers do not say which constants an operand takes. Those that cannot be 0 can be 128.
	var again []*trial
	for _, tr := range trials {
		if strings.Contains(tr.refusal, "is the integer 0;") {
			tr.text, tr.refusal, again = strings.ReplaceAll(tr.text, asmOperands["n"], "128"), "", append(again, tr)
		}
	}
	check(t, again, all.page)

	refused := slices.DeleteFunc(slices.Clone(trials), func(tr *trial) bool { return tr.refusal == "" })
	assembleFor(t, refused, all.page, len(trials), platform.virtualArch, asGiven)
	for _, tr := range refused {
		if !overstated.MatchString(tr.rejection) {
			t.Errorf("we refuse %v\n%s\nptxas says: %s", tr, tr.refusal, tr.rejection)
		}
	}
	t.Logf("%d spellings on their targets make %d trials; ptxas rejects %d, and so do we", spellings, len(trials), len(refused))
}

// overstated is what ptxas says where the headers promise more than it gives.
var overstated = regexp.MustCompile(`with \.sp modifier' not supported|'\.kind::i8' not supported on \.target|'\.kind::mxf4nvf4' requires PTX ISA \.version 8\.7`)
