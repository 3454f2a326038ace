package spirv

import (
	"slices"
	"sync"
)

// core is the generated tables. Only Internal hands them out, so no user can change them.
var core = Grammar{instructionTable{rows: instructionRows}, kinds, sets, &otherNonSemantic}

var sharedCore struct {
	once    sync.Once
	grammar *Grammar
}

// Core returns the Khronos grammar that this package was generated from. All its callers share one
// copy, so they should only read it. A change to it reaches neither the builder nor the assembler.
func Core() *Grammar {
	sharedCore.once.Do(func() { sharedCore.grammar = NewCore() })
	return sharedCore.grammar
}

// NewCore returns a copy of the Khronos grammar that shares nothing with any other, and so may be changed.
func NewCore() *Grammar {
	c := copier{kinds: make(map[*Kind]*Kind, 2*len(core.kinds))}
	g := &Grammar{instructions: c.table(&core.instructions), kinds: c.kindList(core.kinds), nonSemantic: c.set(core.nonSemantic)}
	for _, set := range core.sets {
		g.sets = append(g.sets, c.set(set))
	}
	return g
}

// A copier copies tables. Their thousands of short lists are cut from a few allocations.
type copier struct {
	kinds        map[*Kind]*Kind
	instructions slab[InstructionInfo]
	operands     slab[OperandInfo]
	capabilities slab[Capability]
	texts        slab[string]
}

type slab[T any] []T

func (s *slab[T]) clone(list ...T) []T {
	if len(list) == 0 {
		return nil
	}
	if cap(*s)-len(*s) < len(list) {
		*s = make([]T, 0, max(len(list), 128))
	}
	*s = append(*s, list...)
	return slices.Clip((*s)[len(*s)-len(list):])
}

func (c *copier) set(from *ExtSet) *ExtSet {
	set := &ExtSet{
		Package: from.Package, ImportName: from.ImportName, Prefix: from.Prefix, NonSemantic: from.NonSemantic, Numbered: from.Numbered,
		Needs: from.Needs, Kinds: c.kindList(from.Kinds), instructions: c.table(&from.instructions),
	}
	c.detach(&set.Needs)
	return set
}

func (c *copier) table(from *instructionTable) instructionTable {
	rows := slices.Clone(from.rows)
	for original := range from.all {
		row := &c.instructions.clone(*original)[0]
		row.Aliases, row.Operands, row.Sizes = c.texts.clone(row.Aliases...), c.operandList(row.Operands), slices.Clone(row.Sizes)
		c.detach(&row.Needs)
		for i := range row.Sizes {
			c.detach(&row.Sizes[i].Needs)
		}
		rows[row.Opcode] = row
	}
	return instructionTable{rows: rows}
}

func (c *copier) kindList(list []*Kind) []*Kind {
	list = slices.Clone(list)
	for i := range list {
		list[i] = c.kind(list[i])
	}
	return list
}

func (c *copier) kind(from *Kind) *Kind {
	if kind := c.kinds[from]; kind != nil {
		return kind
	}
	kind := &Kind{Name: from.Name, Class: from.Class, Enumerants: slices.Clone(from.Enumerants)}
	c.kinds[from] = kind
	kind.Bases = c.operandList(from.Bases)
	for i := range kind.Enumerants {
		row := &kind.Enumerants[i]
		row.Aliases, row.Parameters = c.texts.clone(row.Aliases...), c.operandList(row.Parameters)
		c.detach(&row.Needs)
	}
	return kind
}

func (c *copier) operandList(list []OperandInfo) []OperandInfo {
	list = c.operands.clone(list...)
	for i := range list {
		list[i].Kind = c.kind(list[i].Kind)
	}
	return list
}

// detach gives needs lists of their own.
func (c *copier) detach(n *Needs) {
	n.Capabilities, n.Extensions, n.Waivers = c.capabilities.clone(n.Capabilities...), c.texts.clone(n.Extensions...), c.texts.clone(n.Waivers...)
}
