package review_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gpuisa/gpuisa/gen/review"
	"github.com/gpuisa/gpuisa/gen/source"
)

type list = []string

func report(before, after []source.Item) string {
	return review.Markdown("ISA", review.Revision{Name: "1.0", Items: before}, review.Revision{Name: "1.1", Items: after})
}

func TestEveryKindOfChange(t *testing.T) {
	const kind = "instruction"
	got := report([]source.Item{
		{Kind: kind, Key: "1", Name: "Same", Availability: list{"a", "b"}, Go: list{"p.Same"}},
		{Kind: kind, Key: "2", Name: "Gone", Go: list{"p.Gone", "p.Gone.X ID"}},
		{Kind: kind, Key: "3", Name: "DotNV", Go: list{"p.DotNV"}},
		{Kind: kind, Key: "4", Name: "Old", Go: list{"p.Old", "p.Old.X ID"}},
		{Kind: kind, Key: "5", Name: "Moved"},
		{Kind: kind, Key: "6", Name: "Retyped", Operands: list{"id X"}, Go: list{"p.Retyped", "p.Retyped.X ID"}},
		{Kind: kind, Key: "7", Name: "Swapped", Operands: list{"A", "B"}},
		{Kind: kind, Key: "8", Name: "Core1", Availability: list{"extension E"}},
		{Kind: kind, Key: "9", Name: "Core2", Availability: list{"extension E"}},
	}, []source.Item{
		{Kind: kind, Key: "1", Name: "Same", Availability: list{"b", "a"}, Go: list{"p.Same"}},
		{Kind: kind, Key: "3", Name: "Dot", Aliases: list{"DotNV", "DotKHR"}, Go: list{"p.Dot", "p.DotNV"}},
		{Kind: kind, Key: "4", Name: "New", Go: list{"p.New", "p.New.X ID"}},
		{Kind: kind, Key: "5", Name: "TakesTheNumber"},
		{Kind: kind, Key: "50", Name: "Moved"},
		{Kind: kind, Key: "6", Name: "Retyped", Operands: list{"literal X"}, Go: list{"p.Retyped", "p.Retyped.X uint32"}},
		{Kind: kind, Key: "7", Name: "Swapped", Operands: list{"B", "A"}},
		{Kind: kind, Key: "8", Name: "Core1", Availability: list{"extension E", "version 1.1"}},
		{Kind: kind, Key: "9", Name: "Core2", Availability: list{"extension E", "version 1.1"}},
		{Kind: "enumerant", Key: "2", Name: "Fresh"},
	})
	want := strings.ReplaceAll(`## ISA

1.0 → 1.1.

### Breaks Go code (3)

- instruction 'New': loses 'p.Old'; gains 'p.New'
- instruction 'Retyped': loses '.X ID'; gains '.X uint32'
- instruction 'Gone': removed

### Added (2)

- instruction 'TakesTheNumber'
- enumerant 'Fresh'

### Removed (1)

- instruction 'Gone'

### Renamed (2)

- instruction 'Dot': was 'DotNV', which stays as an alias; among its aliases, gains 'DotKHR'
- instruction 'New': was 'Old'

### Renumbered (1)

- instruction 'Moved': was '5', now '50'

### Operands changed (2)

- instruction 'Retyped': loses 'id X'; gains 'literal X'
- instruction 'Swapped': was 'A', 'B'; now 'B', 'A'

### Availability changed (2)

- 2 instructions: 'Core1', 'Core2': gains 'version 1.1'
`, "'", "`")
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyAWholeNewKindIsShortened(t *testing.T) {
	var items []source.Item
	for i := range 20 {
		items = append(items, source.Item{Kind: "instruction", Key: fmt.Sprint(i), Name: fmt.Sprint("Op", i)})
	}
	if got := report(nil, items); !strings.Contains(got, "`Op7` and 12 more\n") {
		t.Errorf("a new kind:\n%s", got)
	}
	if got := report(items[:1], items); !strings.Contains(got, "`Op19`\n") {
		t.Errorf("additions to a kind:\n%s", got)
	}
	if got := report(items, items); got != "## ISA\n\n1.0 → 1.1. No changes.\n" {
		t.Errorf("no changes:\n%s", got)
	}
}

func TestTextFromAGrammarStaysInItsCodeSpan(t *testing.T) {
	got := report(nil, []source.Item{{Kind: "instruction", Name: "a`b\n# c"}})
	if want := "- instruction `` a`b # c ``\n"; !strings.HasSuffix(got, want) {
		t.Errorf("got\n%s\nwant it to end in\n%s", got, want)
	}
}

func TestAChangeOfVendorIsOneRow(t *testing.T) {
	var before, after []source.Item
	for _, stem := range []string{"OpAdd", "OpGT"} {
		before = append(before, source.Item{Kind: "instruction", Key: stem, Name: stem + "NV"})
		after = append(after, source.Item{Kind: "instruction", Key: stem, Name: stem + "KHR"})
	}
	if got, want := report(before, after), "- 2 instructions: `OpAddKHR`, `OpGTKHR`: was `…NV`\n"; !strings.HasSuffix(got, want) {
		t.Errorf("got\n%s\nwant it to end in\n%s", got, want)
	}
}
