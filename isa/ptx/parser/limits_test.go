package parser_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/ptx/parser"
	"github.com/gpuisa/gpuisa/tests/bench/workload"
)

func TestNestingLimit(t *testing.T) {
	nest := func(before, middle, after string, n int) string {
		return strings.Repeat(before, n) + middle + strings.Repeat(after, n)
	}
	for name, text := range map[string]func(n int) string{
		"blocks":      func(n int) string { return inKernel(nest("{", "ret;", "}", n-1)) },
		"parentheses": func(n int) string { return header + ".global .u32 x = " + nest("(", "1", ")", n) + ";" },
		"signs":       func(n int) string { return header + ".global .u32 x = " + nest("~", "1", "", n) + ";" },
		"conditions":  func(n int) string { return header + ".global .u32 x = " + nest("0 ? 1 : ", "1", "", n) + ";" },
	} {
		checkRoundTrips(t, text(parser.MaxDepth))
		for _, n := range []int{parser.MaxDepth + 1, 100 * parser.MaxDepth} {
			if list := mistakesIn(t, text(n)); len(list) != 1 || !strings.Contains(list[0].Message, "more than 1000 deep") {
				t.Errorf("%s, %d deep: got %.300v", name, n, list)
			}
		}
	}
}

func TestOtherLimits(t *testing.T) {
	for want, text := range map[string]string{
		"more than 1000 deep":             inKernel(".local .u32 a[2]; ld.local.u32 %r0, " + strings.Repeat("a[", 100_000) + ";"),
		"at most 100 dimensions":          header + ".global .u32 x" + strings.Repeat("[1]", 101) + ";",
		"comment never ends":              inKernel(strings.Repeat("/*}\n", 1_000_000)),
		"too many elements":               header + ".global .u32 x[4000000000][4000000000];",
		"so many modifiers or operands":   inKernel("add" + strings.Repeat(" .u32", 100_000) + " %r0, %r0, 1;"),
		"does not have 2000000000 labels": inKernel("list: .branchtargets L<2000000000>;"),
	} {
		if list := mistakesIn(t, text); len(list) != 1 || !strings.Contains(list[0].Message, want) {
			t.Errorf("got %.300v, want %q", list, want)
		}
	}
}

func TestSizeLimit(t *testing.T) {
	text := workload.PTXTextNames(1000)
	if _, err := (parser.Config{MaxSize: len(text)}).Parse("k.ptx", text); err != nil {
		t.Error(err)
	}
	var err error
	used := testtool.BytesAllocated(func() { _, err = parser.Config{MaxSize: len(text) - 1}.Parse("k.ptx", text) })
	if used > 1<<14 || !strings.Contains(fmt.Sprint(err), fmt.Sprint("the limit is ", len(text)-1)) {
		t.Errorf("got %v, with %d bytes allocated", err, used)
	}
}

func TestClaimedSizesCostNothing(t *testing.T) {
	for _, text := range []string{
		inKernel(".reg .b32 x<2000000000>; mov.b32 x1999999999, x0;"),
		inKernel(".local .b32 x<2000000000>; st.local.b32 [x1999999999], 0;"),
		header + ".global .b8 x[100000000000] = {1};",
		header + ".global .b8 x[100000][100000] = {{1}, {2}};",
		inKernel(strings.Repeat("{ .reg .b32 x<1000>; mov.b32 x999, 0; }\n", 100)),
	} {
		mustFormat(t, text) // the table's forms are worked out once
		if used := testtool.BytesAllocated(func() { mustFormat(t, text) }); used > 1<<18 {
			t.Errorf("%d bytes allocated for\n%s", used, text)
		}
	}
}

func block(t *testing.T, n int) []byte {
	t.Helper()
	text, err := workload.PTXBlock(n).Stream().Function().Module().Text()
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// shapes are texts of unusual proportions, each with n parts.
func shapes(t *testing.T, n int) map[string][]byte {
	return map[string][]byte{
		"block": block(t, n), "functions": workload.PTXTextFunctions(n), "labels": workload.PTXTextLabels(n), "scopes": workload.PTXTextScopes(n),
		"names": workload.PTXTextNames(n), "data": workload.PTXTextData(n), "debug": workload.PTXTextDebug(n),
	}
}

func TestMemoryGrowsWithTheText(t *testing.T) {
	const bytesPerByte = 100
	for name, bytes := range shapes(t, 2000) {
		text := string(bytes)
		mustFormat(t, text)
		if used := testtool.BytesAllocated(func() { mustFormat(t, text) }); used > bytesPerByte*uint64(len(text)) {
			t.Errorf("%s: %d bytes allocated for a text of %d", name, used, len(text))
		}
	}
}

func TestAllocations(t *testing.T) {
	if testing.Short() {
		t.Skip("under the race detector, pools drop what they are given")
	}
	texts := shapes(t, 2000)
	texts["small"] = readFile(t, "testdata/vecadd.ptx")
	for name, most := range map[string][3]float64{
		"small": {12, 12, 20}, "block": {45, 50, 60}, "labels": {95, 105, 110}, "scopes": {135, 160, 165}, "names": {110, 120, 125},
		"data": {20, 25, 50}, "debug": {45, 55, 75}, "functions": {4*2000 + 150, 6*2000 + 150, 6*2000 + 150},
	} {
		var errs [3]error
		got := [...]float64{
			testing.AllocsPerRun(5, func() { errs[0] = parser.Check("k.ptx", texts[name]) }),
			testing.AllocsPerRun(5, func() { _, errs[1] = parser.Parse("k.ptx", texts[name]) }),
			testing.AllocsPerRun(5, func() { _, errs[2] = parser.Format("k.ptx", texts[name]) }),
		}
		if got[0] > most[0] || got[1] > most[1] || got[2] > most[2] || errs != [3]error{} {
			t.Errorf("%s: Check, Parse and Format allocate %v times, want at most %v (errors: %v)", name, got, most, errs)
		}
	}
}
