package ptxgen

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"go/format"
	"go/parser"
	"go/token"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/sergi/go-diff/diffmatchpatch"
	"pgregory.net/rapid"

	"github.com/gpuisa/gpuisa/gen/source"
	"github.com/gpuisa/gpuisa/internal/testfiles"
)

//go:embed testdata/small.yaml
var smallFile []byte

var small = string(source.CleanText(smallFile))

func realTable(t testing.TB) string {
	t.Helper()
	files, err := source.BuiltIn(TableName)
	testfiles.Must(t, err)
	return string(files[TableName].Data)
}

// edited replaces the first of each old text by the new one after it.
func edited(t testing.TB, table string, pairs ...string) string {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if !strings.Contains(table, pairs[i]) {
			t.Fatalf("the table has no %q", pairs[i])
		}
		table = strings.Replace(table, pairs[i], pairs[i+1], 1)
	}
	return table
}

func load(table string) (*Model, error) {
	file, err := source.NewFile("table.yaml", []byte(table))
	if err != nil {
		return nil, err
	}
	return Load(source.Set{TableName: file})
}

func generate(table string) ([]source.Output, error) {
	model, err := load(table)
	if err != nil {
		return nil, err
	}
	return model.Generate("")
}

func mustGenerate(t testing.TB, table string) []source.Output {
	t.Helper()
	outputs, err := generate(table)
	testfiles.Must(t, err)
	return outputs
}

// changedText returns, formatted, the files of outputs that others lacks.
func changedText(t testing.TB, outputs, others []source.Output) string {
	t.Helper()
	var all []byte
	for _, output := range outputs {
		if !slices.ContainsFunc(others, func(other source.Output) bool { return bytes.Equal(other.Text, output.Text) }) {
			formatted, err := format.Source(output.Text)
			testfiles.Must(t, err)
			all = append(all, formatted...)
		}
	}
	return string(all)
}

// declarations returns the package-level names of generated files, which must be Go.
func declarations(outputs []source.Output) (names []string, err error) {
	for _, output := range outputs {
		file, err := parser.ParseFile(token.NewFileSet(), output.Path, output.Text, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		names = append(names, declaredNames(file)...)
	}
	return names, nil
}

func TestTheModelHasWhatTheTableSays(t *testing.T) {
	model, err := load(small)
	testfiles.Must(t, err)
	got := map[string][]string{}
	for _, in := range model.Instructions {
		got[in.GoName] = append([]string{fmt.Sprint(in.GoFields())}, in.Listing()...)
	}
	for _, r := range model.Registers {
		got["registers"] = append(got["registers"], r.Name+" "+r.GoName)
	}
	want := map[string][]string{
		"Add": {
			"[{Round Round} {FTZ bool} {Type Type} {D Operand} {A Operand} {B Operand}]",
			"add{.rnd}{.ftz}.type d, a, b", "    .rnd: rn rz", "    .type: u32 f32", "ftz => type=f32 ptx1.4", "rnd => type=f32",
		},
		"Ld": {
			"[{Space Space} {Vec Vec} {Type Type} {D Operand} {DVec []Operand} {A Operand} {Size Operand}]",
			"ld{.space}{.vec}.type d, [a], size", "    .space: global shared", "    .vec: v2 v4", "    .type: b32",
			"ld.const.b32 d, [a]", "    read but never written: old compilers wrote it",
		},
		"MmaSync": {
			"[{Shape Shape} {DType Type} {Type Type} {D []Operand} {A Operand} {P Operand}]",
			"mma.sync.shape.dtype.type d, a{.sel}{, {!}p}", "    .shape: m64n8k16 m64n16k16 m64n24k16 m64n32k16",
			"    .dtype: f32", "    .type: u32 f32", "needs ptx8.0 sm_90a or sm_80 option=debug",
		},
		"registers": {"%tid.x TidX", "%tid.y TidY", "%pm0 Pm0", "%pm1 Pm1"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := mustGenerate(t, small)
	for name, table := range map[string]string{
		"CRLF":               strings.ReplaceAll(small, "\n", "\r\n"),
		"byte-order mark":    "\ufeff" + small,
		"no final newline":   strings.TrimSuffix(small, "\n"),
		"trailing spaces":    strings.ReplaceAll(small, "\n", " \n"),
		"tabs between words": edited(t, small, "versions: 1.0 ", "versions:\t1.0\t", ".type d, a, b", ".type\td,\ta,  b"),
		"a final semicolon":  edited(t, small, ".type d, a, b", ".type d, a, b;"),
	} {
		if diff := cmp.Diff(want, mustGenerate(t, table)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestDescriptionsStayText(t *testing.T) {
	want, err := declarations(mustGenerate(t, small))
	testfiles.Must(t, err)
	pieces := rapid.SampledFrom([]string{
		"\n", "\r", "\"", "`", "\\", "*/", "/*", "//", "}", "{{.}}", "é", "日本", "\u2028", "\ufeff", "\x00", "\x7f", " ",
		"\nfunc init() {}\n", "\n//go:generate x\n", "x",
	})
	rapid.Check(t, func(rt *rapid.T) {
		text := fmt.Sprintf("%+q", strings.Join(rapid.SliceOf(pieces).Draw(rt, "text"), ""))
		outputs, err := generate(edited(t, small, "Adds two values.", text, "A counter.", text, "old compilers wrote it", text,
			"family: sm_90", "family: "+text, "directives:\n", "directives:\n  ? "+text+"\n  : {doc: "+text+"}\n"))
		if err != nil {
			rt.Fatal(err)
		}
		got, err := declarations(outputs)
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			rt.Fatal(diff, err)
		}
		for _, output := range outputs {
			if strings.Contains(string(output.Text), "\n//go:generate") {
				rt.Fatalf("%s has a directive", output.Path)
			}
		}
	})
}

func TestAnAdditionOnlyAddsItsOwnLines(t *testing.T) {
	table := realTable(t)
	before := mustGenerate(t, table)
	after := mustGenerate(t, edited(t, table,
		" rs=RS\n", " rs=RS frobnicating_very_thoroughly\n",
		"\n  sub:\n", `
  frobnicate.very_thoroughly:
    class: arithmetic
    doc: Frobnicates a value.
    operands: *binary
    forms:
      - syntax: frobnicate.very_thoroughly{.rnd}.type d, a, b
        .rnd: rn frobnicating_very_thoroughly
        .type: f32
  sub:
`))
	matcher, additions := diffmatchpatch.New(), 0
	matcher.DiffTimeout = 0
	old, changed, lines := matcher.DiffLinesToRunes(changedText(t, before, after), changedText(t, after, before))
	for _, diff := range matcher.DiffCharsToLines(matcher.DiffCleanupSemantic(matcher.DiffMainRunes(old, changed, false)), lines) {
		switch {
		case diff.Type == diffmatchpatch.DiffEqual:
		case diff.Type == diffmatchpatch.DiffInsert && strings.Contains(strings.ToLower(diff.Text), "frobnicat"):
			additions++
		default:
			t.Errorf("these lines are not about the addition:\n%s", diff.Text)
		}
	}
	// The struct, its forms, the opcode, two lists of opcodes, the constant and its spelling.
	if additions != 7 {
		t.Errorf("lines were added in %d places, want 7", additions)
	}
}

// refusedOrGo returns an error unless a table is refused at a line, or else gives Go.
func refusedOrGo(table string) error {
	model, err := load(table)
	var outputs []source.Output
	if err == nil {
		model.Items()
		for _, page := range model.Pages() {
			page.Text()
		}
		outputs, err = model.Generate("")
	}
	if placed, ok := errors.AsType[*source.Error](err); err != nil && (!ok || placed.Line < 1) {
		return fmt.Errorf("no place in %w", err)
	}
	_, err = declarations(outputs)
	return err
}

// Edits of whole words get past the YAML far more often than a fuzzer's edits of bytes.
func TestATableWithWordsChanged(t *testing.T) {
	words := regexp.MustCompile(`\w+|\s+|.`).FindAllString(small, -1)
	others := rapid.SampledFrom(append(slices.Compact(slices.Sorted(slices.Values(words))), "", "~", "none", "é", `"`, "99999999999999999999"))
	rapid.Check(t, func(t *rapid.T) {
		table := slices.Clone(words)
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "places"), 0)) // rapid itself favours the first few
		for _, word := range rapid.SliceOfN(others, 1, 2).Draw(t, "words") {
			table[random.IntN(len(table))] = word
		}
		if err := refusedOrGo(strings.Join(table, "")); err != nil {
			t.Fatal(err, "\n", cmp.Diff(words, table))
		}
	})
}

func FuzzLoad(f *testing.F) {
	f.Add(small)
	for _, m := range mistakes[:20] {
		f.Add(edited(f, small, m.old, m.new))
	}
	f.Fuzz(func(t *testing.T, table string) {
		if err := refusedOrGo(table); err != nil {
			t.Error(err)
		}
	})
}

func BenchmarkGenerate(b *testing.B) {
	for name, table := range map[string]string{"small": small, "large": realTable(b)} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				mustGenerate(b, table)
			}
		})
	}
}
