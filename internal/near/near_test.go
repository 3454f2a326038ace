package near

import (
	"strings"
	"testing"
)

func TestHint(t *testing.T) {
	const known = "OpLoad OpNop OpIAdd OpIAddCarry OpFAdd OpLoad mma wgmma.fence wgmma.mma_async wgmma.wait_group wgmma.commit_group ld 2D"
	for name, want := range map[string]string{
		"OpLod":                  "OpLoad",
		"OpLaod":                 "OpLoad",
		"opload":                 "OpLoad",
		"OpAdd":                  "OpFAdd or OpIAdd",
		"wgmma":                  "wgmma.fence, wgmma.mma_async or wgmma.wait_group",
		"commit":                 "wgmma.commit_group",
		"zd":                     "",
		"Unrelated":              "",
		"":                       "",
		strings.Repeat("m", 1e6): "",
	} {
		if want != "" {
			want = "; did you mean " + want + "?"
		}
		if got := Hint(name, strings.FieldsSeq(known), 3); got != want {
			t.Errorf("%.20q: got %q, want %q", name, got, want)
		}
	}
}
