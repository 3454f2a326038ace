// Package ptxtext_test compares the PTX parser and formatter with ptxas.
package ptxtext_test

import (
	"bytes"
	"debug/elf"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/ptx/parser"
)

// oldestArchitecture is the first that the pinned ptxas compiles for. It takes text for older ones too.
const oldestArchitecture = 75

var targetDirective = regexp.MustCompile(`(?m)^[^/\n]*\.target\s+(?:sm|compute)_(\d+)([af]?)`)

// architecture returns what to compile a text for, such as "90a". It does not rely on the parser under test.
func architecture(text []byte) string {
	if match := targetDirective.FindSubmatch(text); match != nil {
		if number, _ := strconv.Atoi(string(match[1])); number >= oldestArchitecture {
			return strings.Replace(string(match[1]), "101", "110", 1) + string(match[2])
		}
	}
	return strconv.Itoa(oldestArchitecture)
}

// assemble runs all of ptxas.
func assemble(t *testing.T, text []byte) (cubin, report string, err error) {
	t.Helper()
	// Relocatable code needs no definition of .extern names and drops no function, but old text cannot be that.
	cubin, report, err = testtool.Ptxas(t, text, "sm_"+architecture(text), "--compile-only")
	if strings.Contains(report, "'Compile only(-c)' requires") {
		return testtool.Ptxas(t, text, "sm_"+architecture(text))
	}
	return cubin, report, err
}

// lineSuffix is what ptxas puts after the name of a function's own variable: the line that declares it.
var lineSuffix = regexp.MustCompile(`__\d+$`)

// sections returns the parts of a cubin: code, data, symbols, relocations, launch attributes and source lines.
// Left out is what quotes the PTX text, its line numbers or the command line.
func sections(t *testing.T, cubin string) map[string][]byte {
	t.Helper()
	file, err := elf.Open(cubin)
	testfiles.Must(t, err)
	defer file.Close() //nolint:errcheck // only read
	parts := map[string][]byte{}
	for _, s := range file.Sections {
		switch {
		case strings.Contains(s.Name, "nv_debug_") || s.Name == ".note.nv.tkinfo" || s.Type == elf.SHT_STRTAB || strings.HasSuffix(s.Name, ".symtab"):
		case s.Type == elf.SHT_NOBITS || strings.Contains(s.Name, ".nv.shared") || s.Name == ".nv.global":
			parts[s.Name] = strconv.AppendUint(nil, s.Size, 10) // it has a size but no bytes
		default:
			parts[s.Name], err = s.Data()
			testfiles.Must(t, err)
		}
	}
	symbols, err := file.Symbols()
	testfiles.Must(t, err)
	for _, s := range symbols {
		if !strings.Contains(s.Name, "nv_debug_") {
			s.Name = lineSuffix.ReplaceAllString(s.Name, "")
			parts[".symtab"] = fmt.Appendln(parts[".symtab"], s)
		}
	}
	return parts
}

var commentOrString = regexp.MustCompile(`"[^"\n]*"|//[^\n]*|/\*(?s:.*?)\*/`)

// comments returns the comments of a text, in order, each with its runs of space made one.
func comments(text []byte) (all []string) {
	for _, match := range commentOrString.FindAll(bytes.TrimRight(text, "\x00"), -1) {
		if match[0] == '/' {
			all = append(all, strings.Join(strings.Fields(string(match)), " "))
		}
	}
	return all
}

// checkFormat formats a text that ptxas made a cubin of, and compares comments, a second run and the machine code.
func checkFormat(t *testing.T, name string, text []byte, cubin string) {
	t.Helper()
	if err := parser.Check(name, text); err != nil {
		t.Fatalf("ptxas accepts this, but we say:\n%v", err)
	}
	formatted, err := parser.Format(name, text)
	testfiles.Must(t, err)
	if before, after := comments(text), comments(formatted); !slices.Equal(before, after) {
		t.Errorf("formatting changed the comments: %d before, %d after", len(before), len(after))
	}
	if again, err := parser.Format(name, formatted); err != nil || !bytes.Equal(again, formatted) {
		t.Errorf("a second run changes the text (error: %v)", err)
	}
	second, report, err := assemble(t, formatted)
	if err != nil {
		t.Fatalf("ptxas refuses the formatted text:\n%s", report)
	}
	changed := differences(t, cubin, second)
	if len(changed) == 0 {
		return
	}
	// ptxas leaves garbage in a few places, such as the relocation of a 32-bit address.
	repeat, _, err := assemble(t, text)
	testfiles.Must(t, err)
	if unstable := differences(t, cubin, repeat); !slices.Equal(changed, unstable) {
		t.Errorf("formatting changed the cubin's sections %v; two runs on one text differ in %v", changed, unstable)
	}
}

// differences returns the names of the sections in which two cubins differ.
func differences(t *testing.T, cubin, other string) (names []string) {
	t.Helper()
	a, b := sections(t, cubin), sections(t, other)
	for name := range a {
		if data, found := b[name]; !found || !bytes.Equal(a[name], data) {
			names = append(names, name)
		}
		delete(b, name)
	}
	names = slices.AppendSeq(names, maps.Keys(b))
	slices.Sort(names)
	return names
}
