// Package spirvgen turns the Khronos SPIR-V grammars into Go. [Load] reads them
// into a [Model], which templates print and reviews compare.
package spirvgen

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/gpuisa/gpuisa/gen/source"
)

// Model is the core grammar and the extended sets, with every oddity of their files resolved.
type Model struct {
	Core *Grammar
	Sets []*Set

	revision   string
	magic      uint32
	version    Version
	generators []generator
	supplement *supplement
}

// Revision returns the core grammar's version and revision, as in "SPIR-V 1.6 revision 4".
func (m *Model) Revision() string { return m.revision }

// Grammar is the contents of one grammar file.
type Grammar struct {
	Instructions []*Instruction // by rising number
	Kinds        []*Kind

	base     *Grammar // the core grammar, for a set or an overlay
	extended bool     // it is an extended set's
}

// kind returns the operand kind that a name means in g, or nil.
func (g *Grammar) kind(name string) *Kind {
	for ; g != nil; g = g.base {
		if i := slices.IndexFunc(g.Kinds, func(k *Kind) bool { return k.Name == name }); i >= 0 {
			return g.Kinds[i]
		}
	}
	return nil
}

// Set is an extended instruction set.
type Set struct {
	*Grammar
	Package     string
	ImportName  string // empty if the supplement does not know it
	Prefix      string
	NonSemantic bool
	Numbered    bool
	Needs       Needs

	file string // the middle of its file's name, such as "glsl.std.450"
}

// Entry is what instructions and enumerants have in common.
type Entry struct {
	Name     string
	Aliases  []string
	Number   uint32
	Operands []Operand // of an enumerant, its parameters
	Needs    Needs

	at place
}

func (e *Entry) names() []string { return append([]string{e.Name}, e.Aliases...) }

// Instruction is an instruction of the core grammar, an extended set or an overlay.
type Instruction struct {
	Entry
	Class   string
	Section string   // as package spirv names it, less "Section"
	Traits  []string // as package spirv names them
	Sizes   []Size
}

// Size is what a type needs when one of its words has a certain value.
type Size struct {
	Word  int
	Value uint32
	Needs Needs
}

// Operand is an operand of an instruction or a parameter of an enumerant.
type Operand struct {
	Kind       *Kind
	Name       string
	Quantifier string // "", "?" or "*"
}

// String returns the operand as a review shows it, such as "IdRef? Initializer".
func (o Operand) String() string { return strings.TrimSpace(o.Kind.Name + o.Quantifier + " " + o.Name) }

// Class says how a kind is encoded, as package spirv names it, less "Class".
type Class string

const (
	classResultType     Class = "ResultType"
	classResult         Class = "Result"
	classID             Class = "ID"
	classInteger        Class = "Integer"
	classFloat          Class = "Float"
	classString         Class = "String"
	classNumber         Class = "Number"
	classExtInstruction Class = "ExtInstruction"
	classOpcode         Class = "Opcode"
	classEnum           Class = "Enum"
	classMask           Class = "Mask"
	classPair           Class = "Pair"
)

// Kind is an operand kind. An overlay's may hold more enumerants for the core kind of its name.
type Kind struct {
	Name       string
	Class      Class
	Bases      []Operand
	Enumerants []*Entry // by rising number

	at      place
	home    *Grammar
	extends *Kind
}

// declaration returns the kind that declares k's Go type.
func (k *Kind) declaration() *Kind {
	if k.extends != nil {
		return k.extends
	}
	return k
}

func (k *Kind) enumerated() bool { return k.Class == classEnum || k.Class == classMask }

func (k *Kind) hasParameters() bool {
	return slices.ContainsFunc(k.declaration().Enumerants, func(e *Entry) bool { return len(e.Operands) > 0 })
}

// isCase reports whether k is the pair of a switch, whose literal varies in width.
func (k *Kind) isCase() bool { return k.Class == classPair && k.Bases[0].Kind.Class == classNumber }

// Version is a SPIR-V version, as a module's header holds it.
type Version uint32

const (
	firstVersion Version = 1 << 16
	noVersion    Version = 1<<32 - 1
)

// String returns the version as in "1.3".
func (v Version) String() string { return fmt.Sprintf("%d.%d", v>>16, v>>8&0xff) }

// Needs is what a module must have to use something; see the type of this name in package spirv.
type Needs struct {
	Capabilities []*Capability
	Extensions   []string
	Since        Version // 0 for all versions
	Until        Version
	Provisional  bool
	Waivers      []string
	Unchecked    []string // as package spirv names them
}

// Capability is a reference to a capability, by its primary name.
type Capability struct {
	Name   string
	Number uint32

	at   place
	home *Grammar
}

// place is a position in a file. Its line is counted only for an error.
type place struct {
	file   *source.File
	offset int
}

func (p place) line() int {
	return 1 + bytes.Count(p.file.Data[:min(max(p.offset, 0), len(p.file.Data))], []byte("\n"))
}

func (p place) String() string { return fmt.Sprintf("%s:%d", p.file.Path, p.line()) }

// firstError keeps the first mistake, so that readers need not check at every step.
type firstError struct{ err error }

func (f *firstError) failf(at place, format string, args ...any) {
	if f.err == nil {
		f.err = &source.Error{Path: at.file.Path, Line: at.line(), Message: fmt.Sprintf(format, args...)}
	}
}
