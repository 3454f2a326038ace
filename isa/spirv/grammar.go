package spirv

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
)

// Grammar describes instructions, operand kinds and extended sets as tables.
// What its methods return is part of it: see [Core] and [NewCore].
type Grammar struct {
	instructions instructionTable
	kinds        []*Kind
	sets         []*ExtSet
	nonSemantic  *ExtSet // stands for every non-semantic set that is not in sets
}

// Instruction returns the instruction with an opcode, or nil.
func (g *Grammar) Instruction(op Opcode) *InstructionInfo { return g.instructions.at(uint32(op)) }

// InstructionNamed returns the instruction with a name or alias, such as "OpIAdd", or nil.
func (g *Grammar) InstructionNamed(name string) *InstructionInfo { return g.instructions.named(name) }

// Instructions yields the instructions by rising opcode.
func (g *Grammar) Instructions() iter.Seq[*InstructionInfo] { return g.instructions.all }

// Kinds returns the operand kinds, less those that extended sets declare.
func (g *Grammar) Kinds() []*Kind { return g.kinds }

// Kind returns the operand kind with a name, such as "Capability", or nil.
func (g *Grammar) Kind(name string) *Kind { return kindNamed(g.kinds, name) }

// SetKind returns an operand kind that the extended set of a package declares, or nil.
func (g *Grammar) SetKind(packageName, name string) *Kind {
	for _, set := range g.sets {
		if set.Package == packageName {
			return kindNamed(set.Kinds, name)
		}
	}
	return nil
}

func kindNamed(kinds []*Kind, name string) *Kind {
	if i := slices.IndexFunc(kinds, func(k *Kind) bool { return k.Name == name }); i >= 0 {
		return kinds[i]
	}
	return nil
}

// Sets returns the extended instruction sets.
func (g *Grammar) Sets() []*ExtSet { return g.sets }

// Set returns the extended set that OpExtInstImport names, or nil. Of several
// revisions it returns the latest, and for an unknown non-semantic set one with no instructions.
func (g *Grammar) Set(importName string) *ExtSet {
	var found *ExtSet
	if g.nonSemantic.Matches(importName) {
		found = g.nonSemantic
	}
	for _, set := range g.sets {
		if set.Matches(importName) {
			if found = set; set.Prefix != "" {
				break
			}
		}
	}
	return found
}

// Needs is what a module must have to use an instruction or an enumerant.
type Needs struct {
	Capabilities []Capability // any one of these; on a capability, those that it implies
	Extensions   []string     // any one of these, in a version before Since
	Since        Version      // the first core version that has it: 0 for all, or VersionNone
	Until        Version      // the last core version that has it, or 0
	Provisional  bool
	Waivers      []string // extensions that make the capabilities needless
	Unchecked    Lack     // what spirv-val lets a module lack, and so does [Check]
}

// InstructionInfo describes an instruction, of the core grammar or of an extended set.
type InstructionInfo struct {
	Name     string
	Aliases  []string
	Opcode   Opcode // in an extended set, the number within the set
	Class    string // as the grammar groups it, such as "Arithmetic"
	Section  Section
	Traits   Traits
	Operands []OperandInfo // in an extended set, those after the number
	Needs    Needs
	Sizes    []SizeInfo
}

// SizeInfo says that a type with no optional operand needs a capability when one of its words has a certain value.
type SizeInfo struct {
	Word  int
	Value uint32
	Needs Needs
}

// OperandInfo describes an operand of an instruction, or a parameter of an enumerant.
type OperandInfo struct {
	Kind       *Kind
	Name       string // may be empty
	Quantifier Quantifier
}

// Quantifier says how often an operand occurs.
type Quantifier uint8

// The quantifiers; the grammar writes the last two as ? and *.
const (
	Once Quantifier = iota
	AtMostOnce
	Repeated
)

// Class says how the operands of a kind are encoded.
type Class uint8

// The classes of operand kinds. Those up to ClassFloat are one word that no other operand depends on.
const (
	ClassResultType Class = iota
	ClassResult
	ClassID
	ClassInteger
	ClassFloat
	ClassString
	ClassNumber         // a literal as wide as its type
	ClassExtInstruction // the number of an extended instruction, whose operands follow
	ClassOpcode         // an opcode, whose operands follow without type and result
	ClassEnum           // one enumerant, whose parameters follow
	ClassMask           // enumerants as bits, whose parameters follow by rising bit
	ClassPair           // the two Bases in turn
)

// Kind is an operand kind, such as IdRef, LiteralString or StorageClass.
type Kind struct {
	Name       string
	Class      Class
	Bases      []OperandInfo   // of a pair
	Enumerants []EnumerantInfo // of an enum or a mask, by rising value
	names      nameIndex[EnumerantInfo]
}

// EnumerantInfo describes one value of an enum, or one bit of a mask.
type EnumerantInfo struct {
	Name       string
	Aliases    []string
	Value      uint32
	Parameters []OperandInfo
	Needs      Needs
}

// Enumerant returns the enumerant with a value, or nil.
func (k *Kind) Enumerant(value uint32) *EnumerantInfo {
	rows := k.Enumerants
	// The values in common use are small and have few gaps, so they lie at or just before their own index.
	low, high := 0, int(min(uint64(value)+1, uint64(len(rows))))
	for near := max(0, high-4); high > near; high-- {
		if rows[high-1].Value == value {
			return &rows[high-1]
		}
	}
	for low < high { // slices.BinarySearchFunc would copy each large row that it compares
		switch middle := (low + high) / 2; cmp.Compare(rows[middle].Value, value) {
		case 0:
			return &rows[middle]
		case -1:
			low = middle + 1
		default:
			high = middle
		}
	}
	return nil
}

// EnumerantNamed returns the enumerant with a name or alias, or nil.
func (k *Kind) EnumerantNamed(name string) *EnumerantInfo {
	k.names.once.Do(func() {
		k.names.rows = make(map[string]*EnumerantInfo, len(k.Enumerants))
		for i := range k.Enumerants {
			row := &k.Enumerants[i]
			k.names.add(row, row.Name, row.Aliases)
		}
	})
	return k.names.rows[name]
}

// Format returns the name of an enumerant, or those of a mask's bits with | between. What has no name is a number.
func (k *Kind) Format(value uint32) string {
	if row := k.Enumerant(value); row != nil {
		return row.Name
	}
	if k.Class != ClassMask {
		return fmt.Sprintf("%s(%d)", k.Name, value)
	}
	if value&(value-1) == 0 {
		return fmt.Sprintf("%#x", value)
	}
	return k.Format(value&-value) + "|" + k.Format(value&(value-1))
}

// ExtSet is an extended instruction set.
type ExtSet struct {
	Package     string // the folder below ext that has its structs
	ImportName  string // what OpExtInstImport names; empty if that is not known
	Prefix      string // if set, what the import names of all its revisions start with
	NonSemantic bool   // tools may ignore it, and any ids may follow the operands they know
	Numbered    bool   // Khronos's assembly text has numbers for its instructions, not names
	Needs       Needs  // to import it
	Kinds       []*Kind

	instructions instructionTable
}

// Matches reports whether OpExtInstImport of a name imports this set.
func (s *ExtSet) Matches(importName string) bool { return imports(importName, s.ImportName, s.Prefix) }

func imports(name, exact, prefix string) bool {
	return exact != "" && name == exact || prefix != "" && strings.HasPrefix(name, prefix)
}

// Instruction returns the set's instruction with a number, or nil.
func (s *ExtSet) Instruction(number uint32) *InstructionInfo { return s.instructions.at(number) }

// InstructionNamed returns the set's instruction with a name, such as "Sqrt", or nil.
func (s *ExtSet) InstructionNamed(name string) *InstructionInfo { return s.instructions.named(name) }

// Instructions yields the set's instructions by rising number.
func (s *ExtSet) Instructions() iter.Seq[*InstructionInfo] { return s.instructions.all }

type instructionTable struct {
	rows  []*InstructionInfo // indexed by number, with gaps
	names nameIndex[InstructionInfo]
}

func (t *instructionTable) at(number uint32) *InstructionInfo {
	if number < uint32(len(t.rows)) {
		return t.rows[number]
	}
	return nil
}

func (t *instructionTable) all(yield func(*InstructionInfo) bool) {
	for _, row := range t.rows {
		if row != nil && !yield(row) {
			return
		}
	}
}

func (t *instructionTable) named(name string) *InstructionInfo {
	t.names.once.Do(func() {
		t.names.rows = make(map[string]*InstructionInfo, min(len(t.rows), 1024))
		for row := range t.all {
			t.names.add(row, row.Name, row.Aliases)
		}
	})
	return t.names.rows[name]
}

// nameIndex is built on the first look-up by name, so that programs that make none start at once.
type nameIndex[Row any] struct {
	once sync.Once
	rows map[string]*Row
}

func (x *nameIndex[Row]) add(row *Row, name string, aliases []string) {
	x.rows[name] = row
	for _, alias := range aliases {
		x.rows[alias] = row
	}
}
