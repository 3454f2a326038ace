package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/internal/cli/clitest"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

func TestDocAnswersForEveryHeadingAndOpcode(t *testing.T) {
	manual, err := loadManual(nil)
	testfiles.Must(t, err)
	headings, err := os.ReadFile("testdata/ptx-headings.txt")
	testfiles.Must(t, err)
	names := strings.Fields(string(headings))
	if len(names) != 217 {
		t.Fatalf("%d headings", len(names))
	}
	for info := range spirv.Core().Instructions() {
		names = append(names, info.Name)
	}
	for _, name := range names {
		text, err := manual.show(name)
		if err != nil || !strings.HasPrefix(text, name+": ") || !strings.Contains(text, "\nForm") || !strings.Contains(text, " struct") {
			t.Errorf("%s: %v\n%s", name, err, text)
		}
	}
}

func TestDocGivesTheLineOfAnEntry(t *testing.T) {
	manual, err := loadManual(nil)
	testfiles.Must(t, err)
	table, err := os.ReadFile("../../grammar/ptx-isa.yaml")
	testfiles.Must(t, err)
	lines := strings.Split(string(table), "\n")
	for name, key := range map[string]string{"fabric.wait": "fabric.wait", "ld.global.f32": "ld", "%envreg7": "envreg{0..31}", ".loc": "loc", ".attribute": "attribute with .managed"} {
		text, err := manual.show(name)
		testfiles.Must(t, err)
		var line int
		_, place, _ := strings.Cut(text, "grammar/ptx-isa.yaml:")
		if _, err := fmt.Sscan(place, &line); err != nil || !strings.HasPrefix(lines[line-1], "  "+key+":") {
			t.Errorf("%s: want the line of %s in\n%s", name, key, text)
		}
	}
}

func TestEveryPageHasANameOfItsOwn(t *testing.T) {
	manual, err := loadManual([]string{exampleOverlay(t)})
	testfiles.Must(t, err)
	seen := map[string]bool{}
	for _, page := range manual.pages {
		if text := page.Text(); seen[page.Name] || strings.Contains(text, "%!") || strings.Count(text, "\n") < 2 {
			t.Errorf("%s, seen before: %t\n%s", page.Name, seen[page.Name], text)
		}
		seen[page.Name] = true
	}
}

func TestDocFindsEachKindOfName(t *testing.T) {
	manual, err := loadManual([]string{exampleOverlay(t)})
	testfiles.Must(t, err)
	for name, parts := range map[string][]string{
		"wgmma.mma_async":        {"wgmma.mma_async: ", "sm_90a", "aDesc", "type WgmmaMmaAsync struct {", "ADesc "},
		"ptx.WgmmaMmaAsync":      {"wgmma.mma_async: "},
		"ld.global.f32":          {"ld: ", " Global "},
		"ld.f32.nc.global":       {"ld.global.nc: "},
		"add.f64":                {"add: ", "Forms with these modifiers (1 of "},
		"LD":                     {"ld: "},
		"%tid":                   {"%tid.x: ", "var TidX Operand", "See also\n    %tid.y"},
		"%envreg":                {"%envreg0: "},
		"clusterid.y":            {"%clusterid.y: ", "sm_90"},
		".loc":                   {".loc: ", "with inlined_at  needs ptx7.2"},
		".maxntid":               {".maxntid: PTX directive"},
		"OpLoad":                 {"OpLoad: ", "%result = OpLoad %type %Pointer [MemoryAccess]", "MemoryAccess MemoryAccessArgs"},
		"61":                     {"OpLoad: "},
		"OpSwitch":               {"OpSwitch: ", "[Literal %Label]...", "Wide "},
		"OpDecorateStringGOOGLE": {"OpDecorateString: ", "SPIR-V 1.4 or SPV_GOOGLE_decorate_string"},
		"Sqrt":                   {"Sqrt: ", "GLSL.std.450", "OpExtInst %type %set Sqrt %X", "ext/glsl", "See also\n    sqrt\n"},
		"opencl.Sqrt":            {"sqrt: ", "OpenCL.std"},
		"MemoryAccess":           {"MemoryAccess: ", "Aligned Literal"},
		"Decoration.Uniform":     {"Uniform: SPIR-V Decoration 26"},
		"Binding":                {"Binding: ", "capability Shader", "func DecorationBindingWith("},
		"OpJointMatrixMadINTEL":  {"OpJointMatrixMadINTEL: ", "capability JointMatrixINTEL", "spirv.ID"},
		"JointMatrixINTEL":       {"JointMatrixINTEL: SPIR-V Capability 6118"},
	} {
		text, err := manual.show(name)
		for i, part := range parts {
			if at := strings.Index(text, part); err != nil || at < 0 || i == 0 && at > 0 {
				t.Errorf("%s: %v; no %q in\n%s", name, err, part, text)
			}
		}
	}
	for name, want := range map[string]string{
		"OpLod": "did you mean OpLoad?", "wgmma": "wgmma.mma_async", "ld.globl.f32": "did you mean ld", "%lanid": "%laneid", "": "--help", "zzzz": "--help",
		"add.f33": `no form of add has ".f33"`, "ld.global.f33": `no form of ld.global has ".f33"`, "glsl.Sqtr": "glsl.Sqrt", "Decoration.Bindign": "Decoration.Binding",
	} {
		if _, err := manual.show(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", name, err, want)
		}
	}
}

func TestDocCommand(t *testing.T) {
	if got := clitest.Run(newRoot(), "", "doc", "trap"); got.Code != 0 || !strings.HasPrefix(got.Stdout, "trap: ") {
		t.Errorf("%+v", got)
	}
	if got := clitest.Run(newRoot(), "", "doc", "OpLod"); got.Code != 1 || got.Stdout != "" || !strings.Contains(got.Stderr, "OpLoad") {
		t.Errorf("%+v", got)
	}
	if got := clitest.Run(newRoot(), "", "__complete", "doc", "wgmma.f"); !strings.HasPrefix(got.Stdout, "wgmma.fence\n:") {
		t.Errorf("%+v", got)
	}
}

func TestCommandsAreDocumented(t *testing.T) { clitest.MustBeDocumented(t, newRoot()) }
