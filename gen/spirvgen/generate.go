package spirvgen

import (
	"bytes"
	"cmp"
	"embed"
	"fmt"
	"go/token"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"text/template"

	"github.com/gpuisa/gpuisa/gen/source"
)

// libraryPath is the package that overlays add to.
const libraryPath = "github.com/gpuisa/gpuisa/isa/spirv"

//go:embed templates/*.tmpl
var templateFiles embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"join":       func(texts []string) string { return strings.Join(texts, ", ") },
		"quote":      func(text string) string { return fmt.Sprintf("%+q", text) },
		"opcodeName": opcodeName,
	}).ParseFS(templateFiles, "templates/*.tmpl"))
})

// printer writes one Go package. Its exported fields and methods are what templates see.
type printer struct {
	Package string
	Core    string // what names of package spirv start with: "spirv." or nothing
	Import  string // the path of package spirv, outside it
	Set     *Set   // in a set's package
	Overlay string // the file's name, in an overlay's package

	Instructions []goInstruction
	Kinds        []goKind

	model   *Model
	grammar *Grammar
	folder  string
	outputs []source.Output
	firstError
}

func (m *Model) corePrinter() *printer {
	return (&printer{Package: "spirv", model: m, grammar: m.Core, folder: "spirv"}).prepared()
}

func (m *Model) setPrinter(set *Set, corePath string) *printer {
	return (&printer{
		Package: set.Package, Core: "spirv.", Import: corePath, Set: set,
		model: m, grammar: set.Grammar, folder: "spirv/ext/" + set.Package,
	}).prepared()
}

func (m *Model) overlayPrinter(overlay source.File, packageName string) (*printer, error) {
	grammar, err := m.LoadOverlay(overlay)
	if err != nil {
		return nil, err
	}
	p := (&printer{
		Package: packageName, Core: "spirv.", Import: libraryPath, model: m, grammar: grammar,
		Overlay: path.Base(strings.ReplaceAll(overlay.Path, `\`, "/")),
	}).prepared()
	return p, p.err
}

// Generate returns the generated files of package spirv and of the extended
// sets. The import path of the folder that they go in is importRoot.
func (m *Model) Generate(importRoot string) ([]source.Output, error) {
	p := m.corePrinter()
	classes := map[string][]goInstruction{}
	for _, in := range p.Instructions {
		class := cmp.Or(lowerAlphanumeric(in.Class), "unclassified")
		classes[class] = append(classes[class], in)
	}
	for _, class := range slices.Sorted(maps.Keys(classes)) {
		part := *p
		part.Instructions = classes[class]
		p.write(class, "class", &part)
	}
	// No class has an underscore in its file's name, so these cannot clash.
	for _, name := range []string{"operand_kinds", "new_struct", "table_instructions", "table_kinds", "table_sets", "table_header"} {
		p.write(name, name, p)
	}
	all := &printer{Package: "ext", Import: importRoot + "/spirv", model: m, folder: "spirv/ext"}
	all.write("all", "allSets", all)
	outputs, err := append(p.outputs, all.outputs...), cmp.Or(p.err, all.err)
	for _, set := range m.Sets {
		p := m.setPrinter(set, importRoot+"/spirv")
		p.write(set.Package, "set", p)
		outputs, err = append(outputs, p.outputs...), cmp.Or(err, p.err)
	}
	if err != nil {
		return nil, err
	}
	return outputs, nil
}

// GenerateOverlay returns a package that holds only what an overlay adds.
func (m *Model) GenerateOverlay(overlay source.File, packageName string) ([]source.Output, error) {
	if !token.IsIdentifier(packageName) || packageName == "_" {
		return nil, fmt.Errorf("%q cannot be the name of a Go package", packageName)
	}
	p, err := m.overlayPrinter(overlay, packageName)
	if err != nil {
		return nil, err
	}
	if p.write("overlay", "overlay", p); p.err != nil {
		return nil, p.err
	}
	return p.outputs, nil
}

func (p *printer) write(name, templateName string, data *printer) {
	var text bytes.Buffer
	p.err = cmp.Or(p.err, templates().ExecuteTemplate(&text, templateName, data))
	p.outputs = append(p.outputs, source.Output{Path: path.Join(p.folder, "z_"+name+"_gen.go"), Text: text.Bytes()})
}

// prepared works out the package's Go declarations, and refuses two of one name.
func (p *printer) prepared() *printer {
	owners := map[string]place{}
	declare := func(at place, names []string) {
		for _, name := range names {
			if owner, taken := owners[name]; taken {
				p.failf(at, "the Go name %s is made both from this and from %v; rename one", name, owner)
			} else if name == "New" || name == "Overlay" || name == "Structs" || name == "ImportName" {
				p.failf(at, "the Go name %s is one that the generated package has already; rename it", name)
			}
			owners[name] = at
		}
	}
	for _, in := range p.grammar.Instructions {
		g := p.instructionOf(in)
		p.Instructions = append(p.Instructions, g)
		declare(in.at, p.instructionNames(g))
	}
	for _, kind := range p.grammar.Kinds {
		if !kind.enumerated() && (kind.Class != classPair || kind.isCase()) {
			continue
		}
		g := p.kindOf(kind)
		p.Kinds = append(p.Kinds, g)
		declare(kind.at, g.names())
		for _, e := range g.Constants {
			declare(e.at, g.enumerantNames(e))
		}
	}
	return p
}

func (p *printer) instructionNames(in goInstruction) []string {
	names := append([]string{in.Struct}, in.OldStructs...)
	if p.Set == nil {
		for _, name := range in.names() {
			names = append(names, opcodeName(name))
		}
	}
	return names
}

func (k goKind) names() []string {
	switch {
	case !k.Declared:
		return nil
	case k.Args:
		return []string{k.Type, k.Type + "Args"}
	}
	return []string{k.Type}
}

func (k goKind) enumerantNames(e goEnumerant) []string {
	names := append([]string{e.Constant}, e.OldConstants...)
	if len(e.Params) > 0 && !k.Mask {
		for _, name := range names {
			names = append(names, name+"With")
		}
	}
	return names
}

// qualifier returns what the names that a grammar declares start with, in this package.
func (p *printer) qualifier(home *Grammar) string {
	if home == p.grammar {
		return ""
	}
	return p.Core
}

func (p *printer) typeOf(kind *Kind) string {
	kind = kind.declaration()
	return p.qualifier(kind.home) + typeName(kind)
}

// tableName returns the variable that describes a kind.
func (p *printer) tableName(kind *Kind) string {
	for _, set := range p.model.Sets {
		if set.Grammar == kind.home {
			return "kind_" + set.Package + "_" + kind.Name
		}
	}
	return "kind" + kind.Name
}

// tableKind is a kind's table.
type tableKind struct {
	*Kind
	Variable  string
	BasesText string
	Rows      []string
}

// Tables returns the tables of a grammar's kinds.
func (p *printer) Tables(g *Grammar) []tableKind {
	var tables []tableKind
	for _, kind := range g.Kinds {
		table := tableKind{Kind: kind, Variable: p.tableName(kind), BasesText: p.operands(kind.Bases)}
		for _, e := range kind.Enumerants {
			table.Rows = append(table.Rows, p.enumerantRow(kind, e))
		}
		tables = append(tables, table)
	}
	return tables
}

// HasFlat reports whether one of the instructions is flat.
func (p *printer) HasFlat() bool {
	return slices.ContainsFunc(p.Instructions, func(in goInstruction) bool { return in.Flat || in.FlatUnlessOption })
}

// Grammar returns the grammar that the package is made from.
func (p *printer) Grammar() *Grammar { return p.grammar }

// Sets returns the extended sets.
func (p *printer) Sets() []*Set { return p.model.Sets }

// OtherNonSemantic returns the set that stands for unknown non-semantic ones.
func (p *printer) OtherNonSemantic() *Set {
	s := p.model.supplement
	return &Set{Prefix: s.NonSemantic.Prefix, NonSemantic: true, Numbered: true, Needs: s.nonSemanticNeeds()}
}

// Magic returns the first word of every module.
func (p *printer) Magic() string { return fmt.Sprintf("%#08x", p.model.magic) }

// Version returns the core grammar's version.
func (p *printer) Version() string { return p.version(p.model.version) }

// Generators returns the tools that have a number.
func (p *printer) Generators() []generator { return p.model.generators }

// SetFile returns the name of the set's grammar file.
func (p *printer) SetFile() string { return "extinst." + p.Set.file + ".grammar.json" }

// Doc says what an instruction needs, as the end of a sentence.
func (in goInstruction) Doc() string { return strings.Join(in.Needs.facts(false), "; ") }

// For returns the printer with another grammar: a set's tables stand in package spirv.
func (p *printer) For(g *Grammar) *printer { return &printer{model: p.model, grammar: g} }
