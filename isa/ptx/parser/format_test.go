package parser_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func TestFormat(t *testing.T) {
	text := string(readFile(t, "testdata/features.ptx"))
	if diff := cmp.Diff(string(readFile(t, "testdata/features.formatted.ptx")), mustFormat(t, text)); diff != "" {
		t.Error(diff)
	}
	checkRoundTrips(t, text)
}

func TestFormatKeepsSpellings(t *testing.T) {
	for written, want := range map[string]string{
		"ld.u32 %r0,[ %rd0 + 0 ];":                           "ld.u32 %r0, [%rd0+0];",
		"ld.u32 %r0,[%rd0+0x10 * 2];":                        "ld.u32 %r0, [%rd0+0x10 * 2];",
		"st.v2.f32 [%rd0],{ 1.5e3,0F3f800000 };":             "st.v2.f32 [%rd0], {1.5e3, 0F3f800000};",
		"mov.u32 %r0,7 % 4;":                                 "mov.u32 %r0, 7 % 4;",
		".local .u32 a[4];ld.local.u32 %r0,a[1];":            "ld.local.u32 %r0, a[1];",
		".reg .v2 .f32 v;ld.v2.f32 {v.r,v.g},[%rd0];":        "ld.v2.f32 {v.r, v.g}, [%rd0];",
		".const .u8 a[4];.const .u64 b=generic( a ) + 0x02;": ".const .u64 b = generic(a)+0x02;",
	} {
		if got := mustFormat(t, inKernel(written)); !strings.Contains(got, "\t"+want+"\n") {
			t.Errorf("%s gives\n%s\nwant %s", written, got, want)
		}
	}
}

// TestCommentsAnywhere puts comments and blank lines between any tokens of a text that has every directive.
func TestCommentsAnywhere(t *testing.T) {
	bare := regexp.MustCompile(`//.*|/\*(?s:.*?)\*/`).ReplaceAllString(string(readFile(t, "testdata/features.ptx")), "")
	gaps := regexp.MustCompile(`"[^"]*"|\s+|[,;(){}\[\]]`).FindAllStringIndex(bare, -1)
	records := printed(t, bare)
	added := regexp.MustCompile(` c\d+`)
	rapid.Check(t, func(rt *rapid.T) {
		comments := rapid.MapOfN(rapid.IntRange(0, len(gaps)-1),
			rapid.SampledFrom([]string{" // c%d\n", "\n// c%d, (\n", "/* c%d */", "\n\n/* c%d;\n */\n\n", " /* c%d */ /* } */ // \"\n"}), 1, 30).Draw(rt, "comments")
		var text strings.Builder
		var want []string
		copied := 0
		for i, gap := range gaps {
			if comment, found := comments[i]; found {
				text.WriteString(bare[copied:gap[1]])
				fmt.Fprintf(&text, comment, i)
				copied, want = gap[1], append(want, fmt.Sprint(" c", i))
			}
		}
		text.WriteString(bare[copied:])
		formatted := mustFormat(rt, text.String())
		if diff := cmp.Diff(want, added.FindAllString(formatted, -1)); diff != "" {
			rt.Fatalf("the comments differ: %s", diff)
		}
		if diff := cmp.Diff(formatted, mustFormat(rt, formatted)); diff != "" {
			rt.Fatalf("a second run differs: %s", diff)
		}
		if diff := cmp.Diff(withoutSpace(records), withoutSpace(printed(rt, formatted))); diff != "" {
			rt.Fatalf("the records differ: %s", diff)
		}
	})
}
