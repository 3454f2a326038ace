package spirv

import (
	"fmt"
	"iter"
	"slices"
	"strings"
)

// Requirement is something that an instruction uses, and that not every module may.
type Requirement struct {
	// Needs tells requirements apart: the same thing always has the same pointer.
	Needs *Needs
	Kind  string // an operand kind, "instruction", "this size of" or "extended set"
	Name  string
}

// String names the thing, as in "StorageClass PushConstant".
func (r Requirement) String() string { return r.Kind + " " + r.Name }

// Capabilities returns those of which the module must have one, if any. A
// capability needs none: those in its Needs are the ones it implies.
func (r Requirement) Capabilities() []Capability {
	if r.Kind == kindCapability.Name {
		return nil
	}
	return r.Needs.Capabilities
}

func (n *Needs) restrict() bool { return len(n.Capabilities) > 0 || n.Since|n.Until != 0 }

// Requirements yields what the instruction that was last walked needs: for its
// opcode, the size of its type, its enumerants, the set that it imports, and its
// extended instruction. Enumerants given by the id of a constant, such as scopes, are not followed.
func (w *Walker) Requirements(in Raw) iter.Seq[Requirement] {
	return func(yield func(Requirement) bool) { w.requirements(in, yield) }
}

func (w *Walker) requirements(in Raw, yield func(Requirement) bool) {
	info, more := w.Info, true
	need := func(needs *Needs, kind, name string) {
		if needs.restrict() && more {
			more = yield(Requirement{needs, kind, name})
		}
	}
	need(&info.Needs, "instruction", info.Name)
	for i := range info.Sizes {
		if size := &info.Sizes[i]; in[size.Word] == size.Value && info.Operands[len(w.Operands)-1].Quantifier == Once {
			need(&size.Needs, "this size of", info.Name)
		}
	}
	for _, operand := range w.Operands {
		if operand.Class < ClassExtInstruction {
			continue
		}
		switch kind, value := operand.Kind, in[operand.Offset]; operand.Class {
		case ClassEnum:
			row := kind.Enumerant(value)
			need(&row.Needs, kind.Name, row.Name)
		case ClassMask:
			for ; value != 0; value &= value - 1 {
				row := kind.Enumerant(value & -value)
				need(&row.Needs, kind.Name, row.Name)
			}
		case ClassExtInstruction:
			if w.Nested != nil {
				need(&w.Nested.Needs, "instruction", w.Nested.Name)
			}
		}
	}
	if info.Opcode == OpcodeExtInstImport {
		if set, name := w.Import(ID(in[1])); set != nil {
			need(&set.Needs, "extended set", name)
		}
	}
}

// Lack is a set of reasons why a module does not meet a requirement.
type Lack uint8

// The reasons.
const (
	LacksCapability Lack = 1 << iota
	LacksVersion         // it has neither the version nor one of the extensions
	LacksOlderVersion
)

// Features is what a module declares: its version, capabilities and extensions.
type Features struct {
	Version Version

	grammar      *Grammar
	capabilities []Capability // a module has few, so a search beats a map
	extensions   map[string]bool
}

// NewFeatures returns the features of a module with no capabilities or extensions.
func NewFeatures(grammar *Grammar, version Version) *Features {
	return &Features{Version: version, grammar: grammar}
}

// AddCapability adds a capability and all that it implies.
func (f *Features) AddCapability(capability Capability) {
	if f.HasCapability(capability) {
		return
	}
	f.capabilities = append(f.capabilities, capability)
	if row := f.grammar.Kind(kindCapability.Name).Enumerant(uint32(capability)); row != nil {
		for _, implied := range row.Needs.Capabilities {
			f.AddCapability(implied)
		}
	}
}

// AddExtension adds an extension.
func (f *Features) AddExtension(name string) {
	if f.extensions == nil {
		f.extensions = map[string]bool{}
	}
	f.extensions[name] = true
}

// HasCapability reports whether a capability was added, or is implied by one that was.
func (f *Features) HasCapability(capability Capability) bool {
	return slices.Contains(f.capabilities, capability)
}

// HasExtension reports whether an extension was added.
func (f *Features) HasExtension(name string) bool { return f.extensions[name] }

// Declare adds what the instruction that was last walked declares, if it is a capability or an extension.
func (f *Features) Declare(w *Walker, in Raw) {
	for _, operand := range w.Operands {
		switch words := in[operand.Offset:]; {
		case w.Info.Section == SectionCapabilities && operand.Class == ClassEnum:
			f.AddCapability(Capability(words[0]))
		case w.Info.Section == SectionExtensions && operand.Class == ClassString:
			name, _ := StringBytes(words)
			f.AddExtension(string(name))
		}
	}
}

// Lacks returns why the features do not meet a requirement, or 0 if they do.
// What is in no core version and names no extension comes with its capability.
func (f *Features) Lacks(r Requirement) Lack {
	var lack Lack
	needs, anyOf := r.Needs, r.Capabilities()
	if len(anyOf) > 0 && !slices.ContainsFunc(anyOf, f.HasCapability) && !slices.ContainsFunc(needs.Waivers, f.HasExtension) {
		lack |= LacksCapability
	}
	comesWithCapability := needs.Since == VersionNone && len(needs.Extensions) == 0
	if f.Version < needs.Since && !comesWithCapability && !slices.ContainsFunc(needs.Extensions, f.HasExtension) {
		lack |= LacksVersion
	}
	if needs.Until != 0 && f.Version > needs.Until {
		lack |= LacksOlderVersion
	}
	return lack
}

// Explain says what would meet a requirement, given what the features lack.
func (f *Features) Explain(r Requirement, lack Lack) string {
	var parts []string
	if lack&LacksCapability != 0 {
		var names []string
		for _, capability := range r.Capabilities() {
			names = append(names, f.grammar.Kind(kindCapability.Name).Format(uint32(capability)))
		}
		parts = append(parts, "the capability "+strings.Join(names, " or "))
	}
	if lack&LacksVersion != 0 {
		var ways []string
		if r.Needs.Since != VersionNone {
			ways = append(ways, fmt.Sprintf("SPIR-V %v (this is %v)", r.Needs.Since, f.Version))
		}
		if len(r.Needs.Extensions) > 0 {
			ways = append(ways, "the extension "+strings.Join(r.Needs.Extensions, " or "))
		}
		parts = append(parts, strings.Join(ways, " or "))
	}
	if lack&LacksOlderVersion != 0 {
		parts = append(parts, fmt.Sprintf("SPIR-V %v or earlier (this is %v)", r.Needs.Until, f.Version))
	}
	return r.String() + " needs " + strings.Join(parts, ", and ")
}
