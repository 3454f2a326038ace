package spirvgen

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gpuisa/gpuisa/gen/source"
)

const (
	coreFile       = "spirv.core.grammar.json"
	registryFile   = "spir-v.xml"
	supplementFile = "spirv-supplement.yaml"
)

// Load reads the core grammar, every extinst.*.grammar.json, spir-v.xml and the supplement.
func Load(files source.Set) (*Model, error) {
	for _, name := range []string{coreFile, registryFile, supplementFile} {
		if _, ok := files[name]; !ok {
			return nil, fmt.Errorf("the grammar file %s is missing", name)
		}
	}
	m := &Model{}
	var err error
	if m.supplement, err = loadSupplement(files[supplementFile]); err != nil {
		return nil, err
	}
	if m.generators, err = loadGenerators(files[registryFile]); err != nil {
		return nil, err
	}
	if err := m.loadCore(files[coreFile]); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		rest, hasPrefix := strings.CutPrefix(name, "extinst.")
		if middle, hasSuffix := strings.CutSuffix(rest, ".grammar.json"); hasPrefix && hasSuffix {
			if err := m.loadSet(middle, files[name]); err != nil {
				return nil, err
			}
		}
	}
	return m, nil
}

func (m *Model) loadCore(file source.File) error {
	m.Core = &Grammar{}
	l := m.newLoader(file, m.Core)
	root := l.root()
	number := func(key string) uint32 { return l.number(l.required(root, key), 32) }
	m.magic = number("magic_number")
	m.version = Version(number("major_version")<<16 | number("minor_version")<<8)
	m.revision = fmt.Sprintf("SPIR-V %v revision %d", m.version, number("revision"))
	if m.version < firstVersion {
		l.failf(root.at, "the major_version must be at least 1")
	}
	l.required(root, "instructions")
	l.required(root, "operand_kinds")
	return l.load(root)
}

func (m *Model) loadSet(name string, file source.File) error {
	known, ok := m.supplement.Sets[name]
	if !ok {
		known.Package = lowerAlphanumeric(name)
	}
	set := &Set{
		Grammar: &Grammar{base: m.Core, extended: true}, file: name,
		Package: known.Package, ImportName: known.Import, Prefix: known.Prefix, Numbered: known.Numbered,
		NonSemantic: strings.HasPrefix(name, strings.ToLower(m.supplement.NonSemantic.Prefix)),
	}
	if set.NonSemantic {
		set.Needs = m.supplement.nonSemanticNeeds()
	}
	l := m.newLoader(file, set.Grammar)
	root := l.root()
	if set.Prefix != "" && set.ImportName == "" {
		version, ok := root.members["version"]
		if !ok {
			version = l.required(root, "revision")
		}
		set.ImportName = fmt.Sprint(set.Prefix, l.number(version, 32))
	}
	taken := slices.ContainsFunc(m.Sets, func(other *Set) bool { return other.Package == set.Package })
	if taken || !isPackageName(set.Package) {
		l.failf(root.at, "%q cannot be this set's package; name one for %q under sets in %s", set.Package, name, supplementFile)
	}
	l.setSection = "Function"
	if known.Anywhere || set.NonSemantic {
		l.setSection = "Anywhere"
	}
	m.Sets = append(m.Sets, set)
	return l.load(root)
}

// LoadOverlay reads a vendor's additions to the core grammar, which are written as that grammar is.
func (m *Model) LoadOverlay(file source.File) (*Grammar, error) {
	overlay := &Grammar{base: m.Core}
	l := m.newLoader(file, overlay)
	l.strict = true
	root := l.root("instructions", "operand_kinds", "instruction_printing_class",
		"copyright", "comment", "magic_number", "major_version", "minor_version", "version", "revision")
	if err := l.load(root); err != nil {
		return nil, err
	}
	if len(overlay.Instructions)+len(overlay.Kinds) == 0 {
		l.failf(root.at, "the overlay adds nothing; give it \"instructions\" or \"operand_kinds\"")
	}
	return overlay, l.err
}

// generator is a tool that Khronos has given a number for module headers.
type generator struct {
	Number       uint16
	Vendor, Tool string
}

func loadGenerators(file source.File) ([]generator, error) {
	decoder := xml.NewDecoder(bytes.NewReader(file.Data))
	var f firstError
	var generators []generator
	for f.err == nil {
		token, err := decoder.Token()
		at := place{&file, int(decoder.InputOffset())}
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			f.failf(at, "%v", err)
		}
		element, ok := token.(xml.StartElement)
		if !ok || element.Name.Local != "id" {
			continue
		}
		attributes := map[string]string{}
		for _, attribute := range element.Attr {
			attributes[attribute.Name.Local] = attribute.Value
		}
		number, err := strconv.ParseUint(attributes["value"], 0, 16)
		if err != nil || slices.ContainsFunc(generators, func(g generator) bool { return g.Number == uint16(number) }) {
			f.failf(at, "the generator's value %q must be a 16-bit number that no other has", attributes["value"])
		}
		generators = append(generators, generator{uint16(number), attributes["vendor"], attributes["tool"]})
	}
	slices.SortFunc(generators, func(a, b generator) int { return cmp.Compare(a.Number, b.Number) })
	return generators, f.err
}
