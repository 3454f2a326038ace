package recipe_test

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

var (
	// ptxas reports lost speed as information, and still exits 0.
	lostSpeed  = regexp.MustCompile(`C75\d\d|[1-9]\d* bytes (spill|stack)|warning`)
	sassLine   = regexp.MustCompile(`(?m)^\s+/\*[0-9a-f]+\*/\s+(.*?)\s*;|^(\.L_x_\d+):`)
	sassBranch = regexp.MustCompile("^(?:@\\S+ BRA|BRA\\.U).*`\\((.*)\\)")
)

// assemble fails the test unless ptxas takes the code with no loss of speed. It returns the cubin's path.
func assemble(t *testing.T, code []byte, target ptx.Target) string {
	t.Helper()
	cubin, report, err := testtool.Ptxas(t, code, target.String(), "-v")
	if err != nil || lostSpeed.MatchString(report) {
		t.Fatalf("ptxas: %v\n%s", err, report)
	}
	testtool.MustAssembleOnDeployedDrivers(t, code, target.String())
	// setmaxnreg shares out the registers that the block starts with. With fewer than these, the consumers would wait for ever.
	all := "Used 168 registers"
	if bytes.Contains(code, []byte(".reqntid 512")) {
		all = "Used 128 registers"
	}
	if bytes.Contains(code, []byte("setmaxnreg")) && !strings.Contains(report, all) {
		t.Fatalf("the block does not start with all the registers:\n%s", report)
	}
	return cubin
}

// sass is machine code: an instruction or a label on each line.
type sass []string

func disassemble(t *testing.T, cubin string) (code sass) {
	t.Helper()
	text, err := testtool.Run(t, "nvdisasm", "-c", cubin)
	if err != nil {
		t.Fatalf("nvdisasm: %v\n%s", err, text)
	}
	for _, match := range sassLine.FindAllStringSubmatch(text, -1) {
		code = append(code, match[1]+match[2])
	}
	return code
}

func (s sass) String() string { return strings.Join(s, "\n") }

// count returns the number of lines that match a pattern.
func (s sass) count(pattern string) int {
	return len(regexp.MustCompile("(?m)^.*"+pattern+".*$").FindAllStringIndex(s.String(), -1))
}

// loop returns the instructions of the shortest loop that has the given one.
// Where a wait retries out of line, it jumps back with no condition, and that is no loop.
func (s sass) loop(t *testing.T, instruction string) (shortest sass) {
	t.Helper()
	for end, line := range s {
		// For sm_80, ptxas may leave a long loop by a call with a condition, and then jump back with none.
		if end > 0 && strings.Contains(s[end-1], " CALL.REL.NOINC") {
			line = "@PT " + line
		}
		branch := sassBranch.FindStringSubmatch(line)
		if branch == nil || !slices.Contains(s[:end], branch[1]) {
			continue
		}
		body := slices.DeleteFunc(slices.Clone(s[slices.Index(s, branch[1]):end+1]), func(line string) bool { return line[0] == '.' })
		if body.count(instruction) > 0 && (shortest == nil || len(body) < len(shortest)) {
			shortest = body
		}
	}
	if shortest == nil {
		t.Fatalf("no loop has %s:\n%v", instruction, s)
	}
	return shortest
}
