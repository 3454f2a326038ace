// Package ptxgen loads the PTX table, whose notation docs/ptx-table.md describes,
// and writes the generated half of package ptx.
package ptxgen

import (
	"slices"
	"strings"
)

// Model is the table with every name resolved and every list expanded.
type Model struct {
	Versions     []Version
	Targets      []*Target
	Enums        []*Enum // Type and Space first
	Types        []*Type
	Spaces       []*Space
	Registers    []*Register
	Directives   []*Directive
	Instructions []*Instruction

	path  string  // of the table
	names goNames // those at package level
}

// Revision returns the newest version of PTX in the table.
func (m *Model) Revision() string { return string(m.Versions[len(m.Versions)-1]) }

// Version is spelled like "8.0".
type Version string

// Target is an architecture.
type Target struct {
	Name   string
	Number int
	Suffix string // "a", "f" or ""
	Family string
	Since  Version
	Limits Limits
}

// Limits are the most bytes that may be declared in each space, or 0 where the table sets none.
type Limits struct{ Shared, Param, Const int }

// Enum is a Go type of modifiers.
type Enum struct {
	Name   string
	Values []*Value
}

// Value is one modifier of an enum.
type Value struct {
	Spelling string
	GoName   string
	Number   int
}

// Find returns the value with a spelling, or nil.
func (e *Enum) Find(spelling string) *Value {
	if i := slices.IndexFunc(e.Values, func(v *Value) bool { return v.Spelling == spelling }); i >= 0 {
		return e.Values[i]
	}
	return nil
}

// Type is a value of the enum Type.
type Type struct {
	*Value
	Bits, Lanes  int
	Kind, Prefix string
	Register     *Value // nil if no register holds it
	Takes, Wider []*Value
	Literals     []string // "int", "f32", "f64"
}

// Space is a value of the enum Space.
type Space struct {
	*Value
	Of       *Value
	Pointers []*Value // the types of register that address it
	Generic  bool     // its variables can stand for generic addresses
	Absolute bool     // a number can be an address in it
}

// Register is a special register, or one component of it.
type Register struct {
	Name      string // with its %
	GoName    string
	Doc       string
	Type      *Value
	Also      []*Value
	Volatile  bool
	Needs     Rule
	Directive string // that a kernel must have to read it
	Line      int    // in the table
}

// Directive is a directive of the language.
type Directive struct {
	Name  string // without its dot
	Line  int    // in the table
	Doc   string
	Needs Rule
}

// Instruction is one heading of the manual.
type Instruction struct {
	Name     string
	Line     int // in the table
	GoName   string
	Aliases  []Alias
	Class    string
	Doc      string
	Root     string
	Leading  []string // the modifiers that cannot change places in text
	Ordered  []string // the modifiers that keep their order among themselves
	Implied  []string // the fixed words that text may leave out
	NoSums   bool     // a source cannot be a register plus a constant
	Distinct bool     // it cannot write a register twice
	Slots    []*Slot
	Fields   []*Field
	Uniform  []*Slot
	Rules    []Rule
	Effects  []Effect
	Forms    []*Form
}

// Alias is a former heading of an instruction.
type Alias struct{ Name, GoName string }

// Slot is a modifier field of an instruction's struct.
type Slot struct {
	Name  string // for a flag, its spelling
	Field string
	Enum  *Enum // nil for a flag
	Index int
}

// Field is an operand field of an instruction's struct, or two if it is both a scalar and a vector.
type Field struct {
	Name           string
	GoName         string
	Index          int
	Scalar, Vector bool
}

// VectorName returns the name of the []Operand field.
func (f *Field) VectorName() string {
	if f.Scalar {
		return f.GoName + "Vec"
	}
	return f.GoName
}

// Form is a syntax line with one list of values for each slot.
type Form struct {
	Syntax    string
	Line      int // in the table
	Tolerated string
	Parts     []Part
	Trailing  string // the last part, if it is a flag written after the address
	Operands  []*Operand
	Rules     []Rule
	Effects   []Effect
}

// Part is one modifier of a form.
type Part struct {
	Slot     *Slot // nil for a fixed word
	Values   []string
	Optional bool
	Named    bool // the syntax line names the slot, not a value
}

// Operand is one operand of a form.
type Operand struct {
	Field    *Field
	Text     string // its entry under operands
	Role     string // "in", "out" or "inout"
	Optional bool
	Default  *int64
	Piped    bool   // follows a | and not a comma
	Group    int    // operands with the same number, other than 0, share brackets
	Opener   string // "[" or "(" in a group
	Types    []TypeRef
	// Kinds holds the other kinds by their names in the table, such as "imm", "_" and "addr";
	// "!" and "-" for the marks it may carry; and "noselector" if its selector is optional.
	Kinds    []string
	Integers []Span
	// FirstIntegers replace Integers for the first element of a vector.
	FirstIntegers []Span
	Space         Ref
	Variables     []*Value // the only spaces whose variables an address may name; empty but not nil for none
	Selectors     []string
	Length        *Length
	Limited       string // "register" or "_", if that kind has Needs
	Needs         Rule
}

// Ref is the value of a slot, or a constant, or neither.
type Ref struct {
	Slot  *Slot
	Value *Value
}

// TypeRef is a type of register that an operand takes.
type TypeRef struct {
	Ref
	As    string // "wide", "packed", "only" or ""
	Wider bool
}

// Span is the integers from First to Last in steps of Step.
type Span struct{ First, Last, Step int64 }

// Length is the size of a vector: Factor times the Terms, over Divisor, plus Addend. With no Factor it is any size.
type Length struct {
	Factor, Divisor, Addend int
	Terms                   []Term
	Bare                    bool
}

// Term is a number read from the value of a slot.
type Term struct {
	Slot    *Slot
	Measure string // "m", "n", "k", "bits", or "" for the last number in the spelling
}

// Rule says that where all of When holds, so does one of Then.
type Rule struct {
	Text    string
	When    []Test
	Then    []Alternative
	Strict  bool
	Implied bool // by the syntax line or an operand, so not worth showing
}

// LimitsPlatform reports whether the rule speaks of versions or targets.
func (r Rule) LimitsPlatform() bool {
	return slices.ContainsFunc(r.Then, func(a Alternative) bool { return a.Platform != Platform{} })
}

// Alternative is one way to meet a rule.
type Alternative struct {
	Tests    []Test
	Platform Platform
}

// Platform is a range of versions on a range of targets. Zero fields set no limit.
type Platform struct {
	Since, Before Version
	Target        *Target
	Below         int
	With, Without string // options of .target
	Narrow        bool   // addresses have 32 bits
}

// Absent is how a test spells absence.
const Absent = "none"

// Test asks whether a slot, or else an operand, has one of the values.
type Test struct {
	Slot    *Slot
	Field   *Field
	Values  []string
	Negated bool
}

// Effect is something that an instruction does beyond its operands.
type Effect struct {
	Text  string
	Kind  string // "reads", "writes", "async", "waits", "orders", "convergent" or "control"
	Name  string // its argument
	Space Ref    // if the argument is a space
	When  []Test
}

// Listing returns the form as lines of text: its syntax, then indented, its slots' values, rules and tolerance.
func (f *Form) Listing() []string {
	lines := []string{f.Syntax}
	for _, p := range f.Parts {
		if p.Named {
			lines = append(lines, "    ."+p.Slot.Name+": "+strings.Join(abridged(p.Values), " "))
		}
	}
	for _, r := range f.Rules {
		if !r.Implied {
			lines = append(lines, "    "+r.Text)
		}
	}
	if f.Tolerated != "" {
		lines = append(lines, "    read but never written: "+f.Tolerated)
	}
	return lines
}

// Listing returns all forms and then the rules that they share, as lines of text.
func (in *Instruction) Listing() []string {
	var lines []string
	for _, f := range in.Forms {
		lines = append(lines, f.Listing()...)
	}
	for _, r := range in.Rules {
		lines = append(lines, r.Text)
	}
	return lines
}

func abridged(values []string) []string {
	if len(values) <= 24 {
		return values
	}
	return slices.Concat(values[:6], []string{"..."}, values[len(values)-2:])
}
