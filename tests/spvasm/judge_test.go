// Package spvasm_test holds isa/spirv/spvasm to account with spirv-as and spirv-dis.
package spvasm_test

import (
	"bytes"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/isa/spirv/spvasm"
)

// khronos returns what a program makes of its standard input.
func khronos(t *testing.T, program string, input []byte, flags ...string) ([]byte, error) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testtool.Path(t, program), append(flags, "-o", "-", "-")...)
	var report bytes.Buffer
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &report
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%w: %.200s", err, strings.TrimSpace(report.String()))
	}
	return out, nil
}

func flagsIf(conditions map[string]bool) (flags []string) {
	for flag, set := range conditions {
		if set {
			flags = append(flags, flag)
		}
	}
	return flags
}

// sameWords checks that we assemble a text as spirv-as does, header and all, or
// refuse it as it does. It returns that program's module, or its report.
func sameWords(t *testing.T, name string, text []byte, preserve bool) ([]byte, error) {
	t.Helper()
	want, theirs := khronos(t, "spirv-as", text, flagsIf(map[string]bool{"--preserve-numeric-ids": preserve})...)
	got, ours := spvasm.Assemble(text, spvasm.AssembleOptions{PreserveNumericIDs: preserve})
	if (ours == nil) != (theirs == nil) {
		t.Errorf("%s: we say %v; spirv-as says %v", name, ours, theirs)
	} else if !bytes.Equal(got, want) {
		t.Errorf("%s: words differ, preserving ids %t: %s", name, preserve, firstDifference(instructions(got), instructions(want)))
	}
	return want, theirs
}

// sameText checks that we disassemble a module as spirv-dis does, or refuse it as it does.
func sameText(t *testing.T, name string, module []byte, options spvasm.DisassembleOptions) ([]byte, error) {
	t.Helper()
	flags := flagsIf(map[string]bool{"--raw-id": options.RawIDs, "--no-header": options.NoHeader, "--no-indent": options.NoIndent})
	want, theirs := khronos(t, "spirv-dis", module, flags...)
	var got strings.Builder
	ours := spvasm.Disassemble(&got, module, options)
	if (ours == nil) != (theirs == nil) {
		t.Errorf("%s: we say %v; spirv-dis says %v", name, ours, theirs)
	} else if ours == nil && got.String() != string(want) {
		t.Errorf("%s %v: %s", name, flags, firstDifference(got.String(), string(want)))
	}
	return want, theirs
}

// sameBothWays disassembles a module with and without names, and assembles each text again.
// It returns the first report of Khronos's programs.
func sameBothWays(t *testing.T, name string, module []byte) error {
	t.Helper()
	for _, raw := range []bool{false, true} {
		text, err := sameText(t, name, module, spvasm.DisassembleOptions{RawIDs: raw})
		if err == nil {
			_, err = sameWords(t, name+", disassembled", text, raw)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// mustAgree is for a text that Khronos's programs accept.
func mustAgree(t *testing.T, name, text string) {
	t.Helper()
	for _, preserve := range []bool{false, true} {
		module, err := sameWords(t, name, []byte(text), preserve)
		if err == nil && preserve {
			err = sameBothWays(t, name, module)
		}
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
	}
}

// instructions returns a module's numbers, one instruction a line.
func instructions(module []byte) string {
	header, words, err := spirv.ReadBinary(module)
	var lines strings.Builder
	for err == nil {
		var in spirv.Raw
		in, words, err = spirv.Cut(words)
		fmt.Fprintf(&lines, "%v %#x\n", in.Opcode(), in)
	}
	return lines.String() + fmt.Sprint(header)
}

func firstDifference(got, want string) string {
	gotLines, wantLines := strings.Split(got, "\n"), strings.Split(want, "\n")
	for i := range min(len(gotLines), len(wantLines)) {
		if gotLines[i] != wantLines[i] {
			return fmt.Sprintf("line %d\n got %.300q\nwant %.300q", i+1, gotLines[i], wantLines[i])
		}
	}
	return fmt.Sprintf("got %d lines, want %d", len(gotLines), len(wantLines))
}
