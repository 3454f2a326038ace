package sim_test

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
)

// TestInstructionsGiveAnH100sResults has the operands on which an H100 departs from the plain reading of the manual.
func TestInstructionsGiveAnH100sResults(t *testing.T) {
	text, err := os.ReadFile("testdata/h100/instructions.tsv")
	if err != nil {
		t.Fatal(err)
	}
	var snippets []snippet
	for _, line := range strings.Split(strings.TrimSpace(string(text)), "\n")[1:] {
		columns := strings.Split(line, "\t")
		mnemonic, _, _ := strings.Cut(columns[0], " ")
		want, err := strconv.ParseUint(strings.TrimSpace(columns[2]), 16, 32)
		if err != nil {
			t.Fatal(err)
		}
		result, input, bits := "%v", "%r", 32
		switch {
		case strings.HasSuffix(mnemonic, ".f64"):
			input, bits = "%d", 64
		case strings.HasSuffix(mnemonic, ".f16"):
			result, input, bits = "%half0", "%half", 16
		}
		body, names := ".reg .b16 %half<4>;", []string{"%0", result}
		for i, value := range strings.Fields(columns[1]) {
			body += fmt.Sprintf("mov.b%d %s%d, 0x%s;", bits, input, i+1, value)
			names = append(names, fmt.Sprint("%", i+1), fmt.Sprint(input, i+1))
		}
		body += strings.NewReplacer(names...).Replace(columns[0]) + ";"
		if bits == 16 {
			body += "cvt.u32.u16 %v, %half0;"
		} else if strings.HasSuffix(mnemonic, ".f16.f32") {
			body += "and.b32 %v, %v, 0xffff;"
		}
		snippets = append(snippets, snippet{name: mnemonic, body: body, want: always(int(int32(want)))})
	}
	if len(snippets) < 100 {
		t.Fatalf("only %d rows", len(snippets))
	}
	checkSnippets(t, snippets)
}
