package spirvgen

import (
	"errors"
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/sergi/go-diff/diffmatchpatch"

	"github.com/gpuisa/gpuisa/gen/source"
	"github.com/gpuisa/gpuisa/internal/testfiles"
)

func realFiles(t testing.TB) source.Set {
	set := source.Set{}
	for name, text := range testfiles.Read(t, filepath.Join("..", "..", "grammar")) {
		set[name] = source.File{Path: name, Data: []byte(text)}
	}
	return set
}

// smallFiles returns a grammar of a few instructions, with old and new text in turn replaced in its core file.
func smallFiles(t testing.TB, edits ...string) source.Set {
	core, err := os.ReadFile(filepath.Join("testdata", "core.json"))
	testfiles.Must(t, err)
	supplement, err := os.ReadFile(filepath.Join("..", "..", "grammar", supplementFile))
	testfiles.Must(t, err)
	return source.Set{
		coreFile:       {Path: "core.json", Data: []byte(strings.NewReplacer(edits...).Replace(string(core)))},
		registryFile:   {Path: registryFile, Data: []byte(`<ids><id value="1" vendor="A &quot;B&quot;&#10;*/"/></ids>`)},
		supplementFile: {Path: supplementFile, Data: supplement},
	}
}

func mustLoad(t testing.TB, files source.Set) *Model {
	model, err := Load(files)
	testfiles.Must(t, err)
	return model
}

func generate(files source.Set) ([]source.Output, error) {
	model, err := Load(files)
	if err != nil {
		return nil, err
	}
	return model.Generate("example.com/isa")
}

func TestOddities(t *testing.T) {
	items := map[string]source.Item{}
	for _, item := range mustLoad(t, smallFiles(t)).Items() {
		items[item.Name] = item
	}
	for name, want := range map[string][]string{
		"OpMix": {
			"needs capability Shader", "needs SPIR-V 1.3", "spirv.OpMix", "spirv.OpcodeMix", "spirv.OpMix.Type ID", "spirv.OpMix.Result ID",
			"spirv.OpMix.TypeOperand ID", "spirv.OpMix.DRef ID", "spirv.OpMix.ID ID", "spirv.OpMix.ID2 ID", "spirv.OpMix.Access AccessArgs",
			"spirv.OpMix.Text string", "spirv.OpMix.MemberTypes []ID",
		},
		"OpMixNV":   {"needs SPV_NV_mix or SPV_KHR_mix", "spirv.OpMixNV", "spirv.OpMixKHR", "spirv.OpcodeMixNV", "spirv.OpcodeMixKHR"},
		"OpTypeOdd": {"is gone after SPIR-V 1.2", "spirv.OpTypeOdd", "spirv.OpcodeTypeOdd", "spirv.OpTypeOdd.Result ID"},
		"1D":        {"spirv.Dim1D"},
		"sRGB":      {"spirv.DimSRGB", "spirv.DimSRGBWith(ID, float32)"},
		"Aligned":   {"spirv.AccessAligned", "spirv.AccessArgs.Aligned uint32"},
	} {
		if diff := cmp.Diff(want, slices.Concat(items[name].Availability, items[name].Go)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if _, placed := errors.AsType[*source.Error](err); !placed || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestMistakes(t *testing.T) {
	for want, edit := range map[string][2]string{
		"core.json:4: not JSON":                                                          {`"opcode": 0 }`, `"opcode": 0, }`},
		`core.json:4: this object needs the key "opcode"`:                                {`, "opcode": 0`, ``},
		"core.json:4: 70000 must be a whole number":                                      {`"opcode": 0`, `"opcode": 70000`},
		`core.json:4: the name "Op*/" must be`:                                           {`"OpNop"`, `"Op*/"`},
		"core.json:4: the instruction's name Nop must be Op":                             {`"OpNop"`, `"Nop"`},
		"core.json:5: OpMix clashes with OpMix at core.json:4":                           {`"OpNop"`, `"OpMix"`},
		"core.json:5: OpMix has the number 1, as has OpNop":                              {`"opcode": 0`, `"opcode": 1`},
		"core.json:5: the capability Kernel is not declared":                             {`["Shader"]`, `["Kernel"]`},
		`core.json:5: "capabilities" must be an array`:                                   {`["Shader"]`, `"Shader"`},
		`core.json:5: the version "soon" must be like`:                                   {`"1.3"`, `"soon"`},
		"core.json:5: OpMix: \"LiteralString The name":                                   {`{ "kind": "Access" }`, `{ "kind": "Access", "quantifier": "?" }`},
		"core.json:5: OpMix: the operand IdResult must come":                             {`{ "kind": "Access" }`, `{ "kind": "IdResult" }`},
		`core.json:8: the operand kind "Axes" is not declared`:                           {`{ "kind": "Access" }`, `{ "kind": "Axes" }`},
		`core.json:9: the quantifier "+" must be`:                                        {`"*"`, `"+"`},
		"core.json:19: there is no telling how the operand kind LiteralBlob":             {`"Literal", "kind": "LiteralString"`, `"Literal", "kind": "LiteralBlob"`},
		"core.json:21: Aligned has parameters, so its value must be a single bit":        {`"0x0002"`, `"0x0003"`},
		"core.json:25: there is no telling how the parameter":                            {`"IdRef", "name": "range"`, `"Dim", "name": "range"`},
		"core.json:25: the Go name DimSRGB is made both from this and from core.json:24": {`"1D"`, `"SRGB"`},
	} {
		_, err := generate(smallFiles(t, edit[0], edit[1]))
		wantError(t, err, want)
	}
	for want, file := range map[string]source.File{
		"spirv-supplement.yaml:2: field section not found": {Path: supplementFile, Data: []byte("\nsection: {}")},
		`spirv-supplement.yaml:2: unknown section "Top"`:   {Path: supplementFile, Data: []byte("sections:\n  Top: [OpNop]")},
		"spir-v.xml:2: the generator's value":              {Path: registryFile, Data: []byte("<ids>\n<id value='x'/></ids>")},
		`extinst.7.grammar.json:1: "7" cannot be`:          {Path: "extinst.7.grammar.json", Data: []byte("{}")},
	} {
		files := smallFiles(t)
		files[file.Path] = file
		_, err := generate(files)
		wantError(t, err, want)
	}
}

func TestOverlayMistakes(t *testing.T) {
	model := mustLoad(t, smallFiles(t))
	enumerant := func(kind, category, body string) string {
		return fmt.Sprintf(`{"operand_kinds": [{"kind": %q, "category": %q, "enumerants": [%s]}]}`, kind, category, body)
	}
	for want, text := range map[string]string{
		"OpNew clashes with OpMix at core.json:5: both have the opcode 1":   `{"instructions": [{"opname": "OpNew", "opcode": 1}]}`,
		"OpMixKHR clashes with OpMixNV at core.json:11: both have the name": `{"instructions": [{"opname": "OpMixKHR", "opcode": 7}]}`,
		"OpB has the number 7, as has OpA at acme.json:1":                   `{"instructions": [{"opname": "OpA", "opcode": 7}, {"opname": "OpB", "opcode": 7}]}`,
		`unknown key "needs"`:                            `{"instructions": [{"opname": "OpA", "opcode": 7, "needs": []}]}`,
		`the key "opcode" is given twice`:                `{"instructions": [{"opname": "OpA", "opcode": 7, "opcode": 8}]}`,
		`unknown section "Top"`:                          `{"instructions": [{"opname": "OpA", "opcode": 7, "section": "Top"}]}`,
		`"instructions" has more than the limit of 8192`: `{"instructions": [` + strings.Repeat("{},", maxElements) + `{}]}`,
		"the overlay adds nothing":                       `{}`,
		"Mine clashes with Shader at core.json:28: both have the Capability value 1": enumerant("Capability", "ValueEnum", `{"enumerant": "Mine", "value": 1}`),
		"the operand kind Dim clashes with the one of that name at core.json:23":     enumerant("Dim", "BitEnum", ``),
		"Mine cannot have parameters":                               enumerant("Capability", "ValueEnum", `{"enumerant": "Mine", "value": 2, "parameters": [{"kind": "IdRef"}]}`),
		"the Go name Overlay is one that the generated package has": enumerant("Overlay", "ValueEnum", ``),
	} {
		_, err := model.GenerateOverlay(source.File{Path: "acme.json", Data: []byte(text)}, "acme")
		wantError(t, err, "acme.json:1: "+want)
	}
}

// declarations returns the names that generated files declare, and fails unless they are Go.
func declarations(t testing.TB, outputs []source.Output) []string {
	var names []string
	for _, output := range outputs {
		file, err := parser.ParseFile(token.NewFileSet(), output.Path, output.Text, parser.SkipObjectResolution)
		if err != nil || !filepath.IsLocal(output.Path) {
			t.Fatalf("%s: %v\n%s", output.Path, err, output.Text)
		}
		for _, declaration := range file.Decls {
			if function, ok := declaration.(*ast.FuncDecl); ok {
				names = append(names, function.Name.Name)
			}
		}
	}
	slices.Sort(names)
	return names
}

func TestStringsStayText(t *testing.T) {
	const hostile = `"x\"\n}\nfunc init() {} /* ../é \u2028 \ufeff ` + "`" + ` */ //"`
	plain, err := generate(smallFiles(t))
	testfiles.Must(t, err)
	got, err := generate(smallFiles(t, `"D~ref~"`, hostile, `"range"`, hostile, `"Reserved"`, hostile, `"'Type'"`, `"日本語"`))
	testfiles.Must(t, err)
	if diff := cmp.Diff(declarations(t, plain), declarations(t, got)); diff != "" {
		t.Error(diff)
	}
	overlay := source.File{Path: "a\nfunc init() {}.json", Data: []byte(`{"instructions": [{"opname": "OpA", "opcode": 7, "class": ` + hostile + `}]}`)}
	got, err = mustLoad(t, smallFiles(t)).GenerateOverlay(overlay, "acme")
	if err != nil || slices.Contains(declarations(t, got), "init") {
		t.Errorf("the overlay's strings became code, or %v", err)
	}
}

func TestAnAdditionOnlyAddsLines(t *testing.T) {
	text := func(files source.Set) string {
		outputs, err := generate(files)
		testfiles.Must(t, err)
		var all []byte
		for _, output := range outputs {
			formatted, err := format.Source(output.Text)
			testfiles.Must(t, err)
			all = append(all, formatted...)
		}
		return string(all)
	}
	before := text(smallFiles(t))
	after := text(smallFiles(t,
		`"opcode": 0 },`, `"opcode": 0 }, {"opname": "OpWithAVeryMuchLongerName", "class": "@exclude", "opcode": 10000},`,
		`"enumerant": "Shader", "value": 1 }`, `"enumerant": "Shader", "value": 1 }, {"enumerant": "AVeryMuchLongerName", "value": 0}`))
	matcher := diffmatchpatch.New()
	old, changed, lines := matcher.DiffLinesToRunes(before, after)
	for _, diff := range matcher.DiffCharsToLines(matcher.DiffMainRunes(old, changed, false), lines) {
		if diff.Type == diffmatchpatch.DiffDelete {
			t.Errorf("these lines changed:\n%s", diff.Text)
		}
	}
	if before == after {
		t.Error("nothing was added")
	}
}

// The loader passes over names that a grammar lacks, so a slip in the supplement would go unseen.
func TestSupplementNamesExist(t *testing.T) {
	model := mustLoad(t, realFiles(t))
	known := map[string]bool{}
	for _, g := range append([]*Set{{Grammar: model.Core}}, model.Sets...) {
		for _, in := range g.Instructions {
			known[in.Name], known["class "+in.Class] = true, true
			for _, size := range in.Sizes {
				known[fmt.Sprint(in.Name, " ", size.Value)] = true
			}
		}
		for _, kind := range g.Kinds {
			known[kind.Name] = true
			for _, e := range kind.Enumerants {
				known[kind.Name+" "+e.Name] = true
			}
		}
	}
	s := model.supplement
	names := slices.Concat(s.Cases, s.VersionChecked, s.CapabilityUnchecked)
	for _, lists := range []map[string][]string{s.Sections, s.Traits, s.Waivers} {
		for _, list := range lists {
			names = append(names, list...)
		}
	}
	for name := range s.LastFields {
		names = append(names, name)
	}
	for _, size := range s.Sizes {
		names = append(names, fmt.Sprint(size.Instruction, " ", size.Values[0]))
		for _, capability := range size.Capabilities {
			names = append(names, "Capability "+capability)
		}
	}
	for _, name := range names {
		if !known[name] && !strings.HasSuffix(name, "*") {
			t.Errorf("the grammar has no %s", name)
		}
	}
	for _, set := range model.Sets {
		if set.ImportName == "" && set.Prefix == "" {
			t.Errorf("%s does not say how %s is imported", supplementFile, set.file)
		}
	}
}

// FuzzLoad reads its input as a core grammar, an extended set and an overlay. What loads must give Go.
func FuzzLoad(f *testing.F) {
	small := smallFiles(f)
	model := mustLoad(f, small)
	f.Add(small[coreFile].Data)
	f.Add([]byte(`{"instructions": [{"opname": "OpA", "opcode": 7, "aliases": ["OpB"], "operands": [{"kind": "Pair", "quantifier": "*"}]}],
		"operand_kinds": [{"kind": "Pair", "category": "Composite", "bases": ["IdRef", "LiteralInteger"]},
		{"kind": "Access", "category": "BitEnum", "enumerants": [{"enumerant": "X", "value": 4, "parameters": [{"kind": "IdRef"}]}]}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		file := source.File{Path: "fuzz.json", Data: data}
		check := func(outputs []source.Output, err error) {
			if _, placed := errors.AsType[*source.Error](err); err != nil && !placed {
				t.Errorf("no place in %v", err)
			}
			declarations(t, outputs)
		}
		check(model.GenerateOverlay(file, "acme"))
		for _, name := range []string{coreFile, "extinst.new.grammar.json"} {
			files := source.Set{coreFile: small[coreFile], registryFile: small[registryFile], supplementFile: small[supplementFile]}
			files[name] = file
			check(generate(files))
		}
	})
}

func BenchmarkGenerate(b *testing.B) {
	for name, files := range map[string]source.Set{"small": smallFiles(b), "large": realFiles(b)} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := generate(files)
				testfiles.Must(b, err)
			}
		})
	}
}
