package ptxgen

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/gpuisa/gpuisa/gen/source"
)

// TableName is the base name of the table among the grammar files.
const TableName = "ptx-isa.yaml"

// formatVersion is the version of the notation that this loader reads.
const formatVersion = "1"

// Limits that the compact records of package ptx set.
const (
	maxTypes  = 63
	maxSpaces = 61
	maxValues = 254
	maxSlots  = 16
	maxFields = 32
	maxParts  = 64
)

type loader struct {
	reader
	model        *Model
	types, space *Enum
	slots        []Slot              // as the table declares them, flags included
	operands     []entry             // under every key operands
	applied      map[*yaml.Node]bool // the keys of those that some syntax line has
}

// Load reads the PTX table among a set of grammar files.
func Load(set source.Set) (*Model, error) {
	file, ok := set[TableName]
	if !ok {
		return nil, fmt.Errorf("%s is missing from the grammar files", TableName)
	}
	l := &loader{reader: reader{path: file.Path, sets: map[string]string{}}, model: &Model{path: file.Path, names: goNames{}}, applied: map[*yaml.Node]bool{}}
	if root := l.parse(file.Data); l.err == nil {
		l.load(root)
	}
	if l.err != nil {
		return nil, l.err
	}
	return l.model, nil
}

func (l *loader) load(root *yaml.Node) {
	// The format comes first: a newer table's unknown keys would only mislead.
	if format := l.required(l.mapping(root), "format"); l.text(format) != formatVersion {
		l.failf(format, "the table has format %s, but this isagen reads format %s; use a newer isagen", format.Value, formatVersion)
	}
	top := l.record(root, "format", "versions", "limits", "targets", "sets", "types", "spaces", "enums", "slots", "flags", "registers", "directives", "instructions")
	for _, e := range l.mapping(top.get("sets")).entries {
		l.sets[e.name] = l.expanded(e.value, false)
	}
	for _, section := range []struct {
		key  string
		load func(*yaml.Node)
	}{
		{"versions", l.loadVersions}, {"targets", func(n *yaml.Node) { l.loadTargets(n, top.get("limits")) }}, {"types", l.loadTypes}, {"spaces", l.loadSpaces},
		{"enums", l.loadEnums}, {"slots", l.loadSlots}, {"flags", l.loadFlags}, {"directives", l.loadDirectives},
		{"registers", l.loadRegisters}, {"instructions", l.loadInstructions},
	} {
		if n := l.required(top, section.key); l.err == nil {
			section.load(n)
		}
	}
	l.checkNeededByCore(root)
}

var (
	versionPattern = pattern(`^[1-9]\d?\.\d\d?$`)
	targetPattern  = pattern(`^sm_([1-9]\d{1,3})([af]?)$`)
	wordPattern    = pattern(`^\w+(::\w+(:\d+)?)*$`)
)

func (l *loader) loadVersions(n *yaml.Node) {
	for _, word := range l.words(n) {
		versions := l.model.Versions
		if !versionPattern().MatchString(word) || len(versions) > 0 && Version(word).Number() <= versions[len(versions)-1].Number() {
			l.failf(n, "version %q is malformed or out of order; list them like 8.7 8.8 9.0", word)
		}
		l.claim(n, Version(word).GoName(), "version "+word)
		l.model.Versions = append(versions, Version(word))
	}
	if len(l.model.Versions) == 0 {
		l.failf(n, "the table lists no versions")
	}
}

func (l *loader) version(at *yaml.Node, text string) Version {
	if !slices.Contains(l.model.Versions, Version(text)) {
		l.failf(at, "unknown version %q; add it under versions", text)
	}
	return Version(text)
}

// limits returns those that a mapping gives, and for the rest the usual ones.
func (l *loader) limits(n *yaml.Node, usual Limits) Limits {
	keys := l.record(n, "shared", "param", "const")
	bytes := func(key string, usual int) int { return cmp.Or(l.integer(keys.get(key), 1, math.MaxInt32), usual) }
	return Limits{Shared: bytes("shared", usual.Shared), Param: bytes("param", usual.Param), Const: bytes("const", usual.Const)}
}

func (l *loader) loadTargets(n, limits *yaml.Node) {
	usual := l.limits(limits, Limits{})
	for _, e := range l.mapping(n).entries {
		found := targetPattern().FindStringSubmatch(e.name)
		if found == nil || len(l.model.Targets) == maxValues {
			l.failf(e.key, "want at most %d targets named like sm_90a, not %q", maxValues, e.name)
			return
		}
		keys := l.record(e.value, "ptx", "family", "limits")
		t := &Target{Name: e.name, Suffix: found[2], Since: l.version(e.value, l.text(l.required(keys, "ptx")))}
		t.Number, _ = strconv.Atoi(found[1])
		t.Family = cmp.Or(l.text(keys.get("family")), "sm_"+found[1])
		t.Limits = l.limits(keys.get("limits"), usual)
		l.claim(e.key, t.GoName(), "target "+e.name)
		l.model.Targets = append(l.model.Targets, t)
	}
}

func (l *loader) newEnum(name string) *Enum {
	enum := &Enum{Name: name}
	l.model.Enums = append(l.model.Enums, enum)
	return enum
}

func (l *loader) addValue(at *yaml.Node, enum *Enum, spelling, goName string, limit int) *Value {
	switch {
	case !wordPattern().MatchString(spelling) || spelling == Absent:
		l.failf(at, "%q cannot be a modifier; write it without dots, like shared::cta", spelling)
	case enum.Find(spelling) != nil:
		l.failf(at, "%s lists %s twice", enum.Name, spelling)
	case len(enum.Values) == limit:
		l.failf(at, "%s has more than %d values", enum.Name, limit)
	}
	l.claim(at, goName, "the "+enum.Name+" ."+spelling)
	value := &Value{Spelling: spelling, GoName: goName, Number: len(enum.Values) + 1}
	if l.err == nil {
		enum.Values = append(enum.Values, value)
	}
	return value
}

// value never returns nil, so that loading can go on after a mistake.
func (l *loader) value(at *yaml.Node, enum *Enum, spelling string) *Value {
	if value := enum.Find(spelling); value != nil {
		return value
	}
	l.failf(at, "%q is not a value of %s; correct it, or add it at the end of that list", spelling, enum.Name)
	return &Value{}
}

func (l *loader) values(n *yaml.Node, enum *Enum) (values []*Value) {
	for _, word := range l.words(n) {
		values = append(values, l.value(n, enum, word))
	}
	return values
}

var (
	typeKinds     = []string{"pred", "bits", "unsigned", "signed", "float", "opaque"}
	prefixPattern = pattern(`^%[a-z_]+$`)
)

func (l *loader) loadTypes(n *yaml.Node) {
	l.types = l.newEnum("Type")
	entries := l.mapping(n).entries
	for _, e := range entries {
		goName := cmp.Or(l.text(l.mapping(e.value).get("go")), strings.ToUpper(e.name))
		l.model.Types = append(l.model.Types, &Type{Value: l.addValue(e.key, l.types, e.name, goName, maxTypes)})
	}
	prefixes := map[string]bool{}
	for i, e := range entries {
		t := l.model.Types[i]
		keys := l.record(e.value, "go", "bits", "kind", "lanes", "prefix", "register", "takes", "wider", "imm")
		t.Bits, t.Lanes = l.integer(l.required(keys, "bits"), 0, 4096), l.integer(keys.get("lanes"), 1, 128)
		t.Kind = l.choice(l.required(keys, "kind"), typeKinds...)
		t.Takes, t.Wider = l.values(keys.get("takes"), l.types), l.values(keys.get("wider"), l.types)
		if t.Prefix = l.text(keys.get("prefix")); t.Prefix != "" {
			if !prefixPattern().MatchString(t.Prefix) || prefixes[t.Prefix] {
				l.failf(e.value, "the prefix %q must be %% and small letters, and no other type's", t.Prefix)
			}
			t.Register, prefixes[t.Prefix] = t.Value, true
		} else if register := keys.get("register"); register != nil {
			t.Register = l.value(register, l.types, l.text(register))
		}
		t.Literals = l.words(keys.get("imm"))
		for _, literal := range t.Literals {
			l.oneOf(e.value, literal, "int", "f32", "f64")
		}
	}
}

// pointerTypes returns the integer registers of some widths.
func (m *Model) pointerTypes(widths ...string) (types []*Value) {
	for _, t := range m.Types {
		integer := t.Kind == "bits" || t.Kind == "unsigned" || t.Kind == "signed"
		if integer && t.Prefix != "" && slices.Contains(widths, strconv.Itoa(t.Bits)) {
			types = append(types, t.Value)
		}
	}
	return types
}

// GenericPointers returns the types of register that hold a generic address.
func (m *Model) GenericPointers() []*Value { return m.pointerTypes("64") }

func (l *loader) loadSpaces(n *yaml.Node) {
	l.space = l.newEnum("Space")
	for _, e := range l.mapping(n).entries {
		keys := l.record(e.value, "go", "of", "pointers", "generic", "absolute")
		s := &Space{Value: l.addValue(e.key, l.space, e.name, cmp.Or(l.text(keys.get("go")), camel(e.name)), maxSpaces)}
		s.Of = l.value(e.value, l.space, cmp.Or(l.text(keys.get("of")), e.name))
		s.Generic, s.Absolute = l.boolean(keys.get("generic")), l.boolean(keys.get("absolute"))
		if s.Pointers = l.model.GenericPointers(); keys.get("pointers") != nil {
			widths := l.words(keys.get("pointers"))
			for _, width := range widths {
				l.oneOf(keys.get("pointers"), width, "32", "64")
			}
			s.Pointers = l.model.pointerTypes(widths...)
		}
		l.model.Spaces = append(l.model.Spaces, s)
	}
}

// named splits "spelling=GoName", and makes up the Go name if there is none.
func named(word string) (spelling, goName string) {
	spelling, goName, given := strings.Cut(word, "=")
	if !given {
		goName = camel(spelling)
	}
	return spelling, goName
}

func (l *loader) loadEnums(n *yaml.Node) {
	for _, e := range l.mapping(n).entries {
		l.claim(e.key, e.name, "the enum "+e.name)
		enum := l.newEnum(e.name)
		for _, word := range l.words(e.value) {
			spelling, suffix := named(word)
			l.addValue(e.value, enum, spelling, e.name+suffix, maxValues)
		}
	}
}

func (m *Model) enum(name string) *Enum {
	if i := slices.IndexFunc(m.Enums, func(e *Enum) bool { return e.Name == name }); i >= 0 {
		return m.Enums[i]
	}
	return nil
}

func (l *loader) loadSlots(n *yaml.Node) {
	for _, e := range l.mapping(n).entries {
		words := l.words(e.value)
		if len(words) < 1 || len(words) > 2 || l.model.enum(words[len(words)-1]) == nil {
			l.failf(e.value, "slot %s wants a field and an enum, or one word for both; the enum must be defined", e.name)
			return
		}
		l.declareSlot(e.key, Slot{Name: e.name, Field: words[0], Enum: l.model.enum(words[len(words)-1])})
	}
}

func (l *loader) loadFlags(n *yaml.Node) {
	for _, word := range l.words(n) {
		spelling, field := named(word)
		l.declareSlot(n, Slot{Name: spelling, Field: field})
	}
}

func (l *loader) declareSlot(at *yaml.Node, slot Slot) {
	if !wordPattern().MatchString(slot.Name) || l.declared(slot.Name, slot.Enum == nil) != nil || len(l.slots) == maxWords {
		l.failf(at, "%q is malformed or declared twice", slot.Name)
		return
	}
	l.slots = append(l.slots, slot)
}

// declared returns the table's slot or flag of a name, or nil.
func (l *loader) declared(name string, flag bool) *Slot {
	if i := slices.IndexFunc(l.slots, func(s Slot) bool { return s.Name == name && (s.Enum == nil) == flag }); i >= 0 {
		return &l.slots[i]
	}
	return nil
}

var registerPattern = pattern(`^%\w+(\.\w+)?$`)

func (l *loader) loadRegisters(n *yaml.Node) {
	for _, e := range l.mapping(n).entries {
		keys := l.record(e.value, "type", "doc", "go", "needs", "directive", "also", "components", "volatile")
		template := Register{
			Doc: l.text(l.required(keys, "doc")), Type: l.value(e.value, l.types, l.text(l.required(keys, "type"))),
			Also: l.values(keys.get("also"), l.types), Volatile: l.boolean(keys.get("volatile")),
			Needs: l.needs(&Instruction{}, keys.get("needs")), Line: e.key.Line,
		}
		if directive := keys.get("directive"); directive != nil {
			template.Directive = l.directive(directive, l.text(directive))
		}
		names := l.expandRanges(e.key, []string{e.name})
		goNames := l.expandRanges(e.key, strings.Fields(l.text(keys.get("go"))))
		if len(goNames) != 0 && len(goNames) != len(names) {
			l.failf(e.key, "go must hold the same range as the key, such as EnvReg{0..31}")
			return
		}
		components := l.words(keys.get("components"))
		if components == nil {
			components = []string{""}
		}
		for i, name := range names {
			for _, component := range components {
				register := template
				register.Name, register.GoName = strings.TrimSuffix("%"+name+"."+component, "."), camel(name)
				if !registerPattern().MatchString(register.Name) {
					l.failf(e.key, "%q cannot be a special register; write its key like lanemask_eq, and its components like x y z", register.Name)
				}
				if goNames != nil {
					register.GoName = goNames[i]
				}
				register.GoName += camel(component)
				l.claim(e.key, register.GoName, "the special register "+register.Name)
				if !l.spend(e.key, 16) {
					return
				}
				l.model.Registers = append(l.model.Registers, &register)
			}
		}
	}
}

func (l *loader) loadDirectives(n *yaml.Node) {
	for _, e := range l.mapping(n).entries {
		keys := l.record(e.value, "doc", "needs")
		l.model.Directives = append(l.model.Directives, &Directive{
			Name: e.name, Line: e.key.Line, Doc: l.text(l.required(keys, "doc")), Needs: l.needs(&Instruction{}, keys.get("needs")),
		})
	}
}

func (l *loader) directive(at *yaml.Node, name string) string {
	if !slices.ContainsFunc(l.model.Directives, func(d *Directive) bool { return d.Name == name }) {
		l.failf(at, "unknown directive %q; add it under directives", name)
	}
	return name
}
