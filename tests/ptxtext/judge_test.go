// Package ptxtext_test compares the PTX parser and formatter with ptxas.
package ptxtext_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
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

var (
	largeArray  = regexp.MustCompile(`\.(shared|const) [^;]*\[\d{4,}\]`)
	externArray = regexp.MustCompile(`\.extern \.(shared|const) [^;]*\[\d+\]`)
)

// assemble runs all of ptxas.
func assemble(t *testing.T, text []byte) (cubin, report string, err error) {
	t.Helper()
	// Relocatable code needs no definition of .extern names and drops no function, but old text cannot be that.
	cubin, report, err = testtool.Ptxas(t, text, "sm_"+architecture(text), "--compile-only")
	if strings.Contains(report, "'Compile only(-c)' requires") {
		return testtool.Ptxas(t, text, "sm_"+architecture(text))
	}
	// Of relocatable code, it leaves the limits on memory to the linker.
	if err == nil && largeArray.Match(text) && !externArray.Match(text) {
		if _, whole, err := testtool.Ptxas(t, text, "sm_"+architecture(text)); strings.Contains(whole, "uses too much") {
			return "", whole, err
		}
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
		case s.Type == elf.SHT_NOBITS || strings.Contains(s.Name, ".shared") || s.Name == ".nv.global":
			parts[s.Name] = strconv.AppendUint(nil, s.Size, 10) // it has a size but no bytes
		case strings.HasSuffix(s.Name, ".nv.callgraph"):
			parts[s.Name] = callGraph(t, file, s)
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

// callGraph spells out the prototypes of indirect calls. The section has their places among the names, which move with a hash of the text.
func callGraph(t *testing.T, file *elf.File, section *elf.Section) (text []byte) {
	t.Helper()
	names, err := file.Section(".strtab").Data()
	testfiles.Must(t, err)
	edges := make([]struct{ From, To int32 }, section.Size/8)
	testfiles.Must(t, binary.Read(section.Open(), file.ByteOrder, edges))
	const indirectCalls = -3 // An edge from 0 begins a list.
	var list int32
	for _, edge := range edges {
		if edge.From == 0 {
			list = edge.To
		} else if list == indirectCalls {
			prototype, _, _ := bytes.Cut(names[edge.To:], []byte{0})
			text, edge.To = append(text, prototype...), 0
		}
		text = fmt.Appendln(text, edge)
	}
	return text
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
	if changed := changedSections(t, text, formatted, cubin); len(changed) > 0 {
		t.Errorf("formatting changed the cubin's sections %v", changed)
	}
}

// changedSections returns the sections that ptxas makes differently of two texts, given its cubin of the first.
//
// ptxas does not always repeat itself: it has two schedules for some kernels, and leaves garbage in some relocations.
// So a section counts as changed only if no runs on the two texts agree, although runs on the first mostly do.
func changedSections(t *testing.T, first, second []byte, cubin string) (changed []string) {
	t.Helper()
	const mostRuns = 10
	var seen [2]map[string][]string // for each text and section, the contents in each run
	add := func(side int, cubin string) {
		for name, data := range sections(t, cubin) {
			seen[side][name] = append(seen[side][name], string(data))
		}
	}
	run := func(side int, text []byte) {
		cubin, report, err := assemble(t, text)
		if err != nil {
			t.Fatalf("ptxas refuses the text:\n%s", report)
		}
		add(side, cubin)
	}
	seen[0], seen[1] = map[string][]string{}, map[string][]string{}
	add(0, cubin)
	for runs := 1; ; runs++ {
		run(1, second)
		names := slices.AppendSeq(slices.Collect(maps.Keys(seen[0])), maps.Keys(seen[1]))
		slices.Sort(names)
		changed = slices.DeleteFunc(slices.Compact(names), func(name string) bool {
			isGarbage := len(slices.Compact(slices.Sorted(slices.Values(seen[0][name])))) > mostRuns/2
			return isGarbage || slices.ContainsFunc(seen[0][name], func(data string) bool { return slices.Contains(seen[1][name], data) })
		})
		if len(changed) == 0 || runs == mostRuns {
			return changed
		}
		run(0, first)
	}
}

func TestTheJudgeSeesAChange(t *testing.T) {
	text := ".version 8.0\n.target sm_80\n.address_size 64\n.global .u32 x;\n.entry k() { st.global.u32 [x], 1; }\n"
	cubin, report, err := assemble(t, []byte(text))
	if err != nil {
		t.Fatal(report)
	}
	if changed := changedSections(t, []byte(text), []byte(strings.Replace(text, "1;", "2;", 1)), cubin); !slices.Contains(changed, ".text.k") {
		t.Errorf("got %v, want the code among them", changed)
	}
}
