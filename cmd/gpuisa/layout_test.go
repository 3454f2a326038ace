package main

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/internal/cli/clitest"
	"github.com/gpuisa/gpuisa/internal/testfiles"
)

// The rows follow from the formulas of the manual.
func TestLayoutDrawsTheManualsRows(t *testing.T) {
	for args, want := range map[string]string{
		"mma.m16n8k16.bf16 a":         "9 | 4:2 4:3 5:2 5:3 6:2 6:3 7:2 7:3 4:6 4:7 5:6",
		"mma.bf16.m16n8k16 B":         "11 | 1:3 5:3 9:3",
		"mma.m16n8k8.tf32 a":          "1 | 4:0 5:0 6:0 7:0 4:2",
		"mma.m16n8k32.e2m1 a":         "0 | 0:0 0:1 0:2 0:3 1:0",
		"mma.m8n8k4.f64 d":            "7 | 28:0 28:1 29:0",
		"mma.m8n8k4.f16.row.row b":    "1 | 1:0 1:1 1:2 1:3 17:0",
		"mma.sp.m16n8k32.s8 metadata": "8 | 1:0 1:1",
		"wgmma.m64n16k16.bf16 d":      "63 | 124:2 124:3 125:2 125:3 126:2 126:3 127:2 127:3 124:6",
		"ldmatrix.x2.trans":           "9 | 0:3 4:3 8:3",
		"tcgen05.ld.16x64b.x2":        "8 | 1:0 3:0 1:1 3:1",
		"swizzle 128B":                "384 | 3:3 3:2 3:1 3:0 3:7 3:6 3:5 3:4",
		"swizzle 64b":                 "128 | 2:1 2:0 2:3 2:2 3:1 3:0 3:3 3:2",
	} {
		got := clitest.Run(newRoot(), "", strings.Fields("layout "+args)...)
		if got.Code != 0 || !strings.Contains(strings.Join(strings.Fields(got.Stdout), " "), " "+want) {
			t.Errorf("%s: want the row %q in\n%s%s", args, want, got.Stdout, got.Stderr)
		}
	}
}

// A picture has each value of each thread once, and for a product the size that the instruction's shape gives.
func TestLayoutDrawsEveryForm(t *testing.T) {
	for _, opcode := range fragmentOpcodes {
		forms := map[int]bool{}
		for v := range opcode.Variants() {
			if forms[v.Form] || strings.Contains(v.Syntax, "aDesc") {
				continue
			}
			forms[v.Form] = true
			pictures := variantPictures(v)
			if len(pictures) == 0 {
				t.Errorf("%s has no picture", v.Mnemonic)
			}
			for _, p := range pictures {
				if slices.Contains(slices.Concat(p.cells...), cell{}) && v.Modifier("shape") != "m8n8k4" {
					t.Errorf("%s has gaps", p.title)
				}
				if shape := v.Modifier("shape"); p.part == "b" && strings.HasPrefix(shape, "m16n8k") && shape != "m16n8k"+strings.Fields(p.legend)[0] {
					t.Errorf("%s: %s", p.title, p.legend)
				}
			}
		}
	}
}

func TestLayoutWritesSVG(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.svg")
	clitest.Run(newRoot(), "", "layout", "mma.m16n8k16.bf16", "a", "-o", path)
	text, err := os.ReadFile(path)
	testfiles.Must(t, err)
	var drawn struct {
		Rect []struct{} `xml:"rect"`
		Text []string   `xml:"text"`
	}
	testfiles.Must(t, xml.Unmarshal(text, &drawn))
	if len(drawn.Rect) != 1+16*16 || !slices.Contains(drawn.Text, "31:7") {
		t.Errorf("%d rectangles and the labels %q", len(drawn.Rect), drawn.Text)
	}
	if got := clitest.Run(newRoot(), "", "layout", "mma.m16n8k16.bf16", "a", "--svg"); got.Stdout != string(text) {
		t.Errorf("--svg differs from -o: %+v", got)
	}
}

func TestLayoutNamesWhatIsWrong(t *testing.T) {
	for args, want := range map[string]string{
		"wmma.load":              "want one of swizzle, mma, wgmma",
		"mma.m16n8k17":           `no form of mma has ".m16n8k17"; did you mean`,
		"mma.m16n8k16.tf32.bf16": `no form of mma.m16n8k16.tf32 has ".bf16"`,
		"wgmma.m64n8k16 b":       `no layout for "b"; it has d, a`,
		"swizzle 96B":            "it has none, 32B, 64B, 128B, 128B-atom32B",
	} {
		if got := clitest.Run(newRoot(), "", strings.Fields("layout "+args)...); got.Code != 1 || got.Stdout != "" || !strings.Contains(got.Stderr, want) {
			t.Errorf("%s: %+v", args, got)
		}
	}
}
