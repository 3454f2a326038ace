package spirv

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// MaxFaults is the most faults that [Check] reports for one module.
const MaxFaults = 100

// Check returns what the grammar can tell is wrong with a binary module: its
// operands, ids, layout, capabilities, extensions and version. It is not
// spirv-val, which also knows the rules for types, control flow and each
// environment. A mistake at an instruction is a [*Fault].
func Check(data []byte, grammar *Grammar) []error {
	header, words, err := ReadBinary(data)
	if err != nil {
		return []error{err}
	}
	if err := header.CheckVersion(); err != nil {
		return []error{err}
	}
	c := checker{
		Walker:   NewWalker(grammar, header.IDs(words)),
		features: NewFeatures(grammar, header.Version),
		bound:    header.Bound,
		ids:      NewIDTable[idRole](header.IDs(words)),
		required: map[*Needs]bool{},
	}
	if c.walk(words) {
		c.checkEnd()
	}
	slices.SortStableFunc(c.faults, func(a, b *Fault) int { return cmp.Compare(a.Word, b.Word) })
	var errs []error
	for _, fault := range c.faults {
		errs = append(errs, fault)
	}
	return errs
}

// idRole is what an id is defined as.
type idRole uint8

const (
	roleUndefined idRole = iota
	roleValue
	roleType
	roleTarget // a label or a function, which may be used before it is defined
)

type position struct{ instruction, word int }

type forwardUse struct {
	position
	info *InstructionInfo
	id   ID
}

type placedRequirement struct {
	position
	Requirement
}

type checker struct {
	*Walker
	features *Features
	bound    ID
	layout   layout
	at       position
	faults   []*Fault
	unread   bool // some instruction could not be walked, and may have defined or declared anything

	ids          IDTable[idRole]
	forward      []forwardUse
	required     map[*Needs]bool
	requirements []placedRequirement // judged at the end: a capability precedes the extension that it needs
}

func (c *checker) report(at position, err error) {
	if len(c.faults) < MaxFaults {
		c.faults = append(c.faults, &Fault{at.instruction, at.word, err})
	}
}

// walk checks each instruction, and reports whether it reached the end.
func (c *checker) walk(words []uint32) bool {
	c.at = position{1, HeaderWords}
	for len(words) > 0 && len(c.faults) < MaxFaults {
		in, rest, err := Cut(words)
		if err != nil {
			c.report(c.at, err)
			return false
		}
		c.checkInstruction(in)
		words, c.at = rest, position{c.at.instruction + 1, c.at.word + len(in)}
	}
	return len(words) == 0
}

func (c *checker) checkInstruction(in Raw) {
	err := c.Walk(in)
	if err != nil {
		c.report(c.at, err)
		c.unread = true
	}
	if c.Info == nil {
		return
	}
	if err := c.layout.place(c.Info, c.section()); err != nil {
		c.report(c.at, err)
	}
	c.checkIDs(in)
	if err != nil {
		return
	}
	if c.Info.Section <= SectionImports {
		c.checkDeclaration(in)
	}
	for r := range c.Requirements(in) {
		if !c.required[r.Needs] {
			c.required[r.Needs] = true
			c.requirements = append(c.requirements, placedRequirement{c.at, r})
		}
	}
}

func (c *checker) section() Section {
	if c.Set != nil && c.Nested != nil {
		return c.Nested.Section
	}
	return c.Info.Section
}

func (c *checker) checkDeclaration(in Raw) {
	c.features.Declare(c.Walker, in)
	if c.Info.Opcode == OpcodeExtInstImport {
		if set, name := c.Import(ID(in[1])); set == nil {
			c.report(c.at, fmt.Errorf("the extended set %q is %w", name, ErrUnknown))
		}
	}
}

func (c *checker) checkIDs(in Raw) {
	for _, operand := range c.Operands {
		if operand.Class > ClassID {
			continue
		}
		id := ID(in[operand.Offset])
		role := c.ids.Get(id)
		switch {
		case id == 0 || id >= c.bound:
			c.report(c.at, fmt.Errorf("%s: the id %%%d must be above 0 and below the header's bound, %d", c.Info.Name, id, c.bound))
		case operand.Class == ClassID:
			if role == roleUndefined {
				c.forward = append(c.forward, forwardUse{c.at, c.Info, id})
			}
		case operand.Class == ClassResultType:
			if role != roleType && (role != roleUndefined || !c.unread) {
				c.report(c.at, fmt.Errorf("%s: its type %%%d must be a type that is declared before it", c.Info.Name, id))
			}
		case role != roleUndefined:
			c.report(c.at, fmt.Errorf("%s: %%%d is defined already; each result needs an id of its own", c.Info.Name, id))
		default:
			c.ids.Set(id, roleOf(c.Info))
		}
	}
}

func roleOf(info *InstructionInfo) idRole {
	switch {
	case info.Traits&DeclaresType != 0:
		return roleType
	case info.Opcode == OpcodeLabel || info.Opcode == OpcodeFunction:
		return roleTarget
	}
	return roleValue
}

func (c *checker) checkEnd() {
	if err := c.layout.end(); err != nil {
		c.report(c.at, err)
	}
	for _, use := range c.forward {
		ordered := use.info.Section == SectionFunction && use.info.Opcode != OpcodePhi || use.info.Traits&DeclaresConstant != 0
		switch role := c.ids.Get(use.id); {
		case len(c.faults) == MaxFaults:
			return
		case role == roleUndefined && !c.unread:
			c.report(use.position, fmt.Errorf("%s: %%%d is never defined", use.info.Name, use.id))
		case role != roleUndefined && role != roleTarget && ordered:
			c.report(use.position, fmt.Errorf("%s: %%%d is used before it is defined", use.info.Name, use.id))
		}
	}
	for _, r := range c.requirements {
		if lack := c.features.Lacks(r.Requirement) &^ r.Needs.Unchecked; lack != 0 {
			c.report(r.position, errors.New(c.features.Explain(r.Requirement, lack)))
		}
	}
}
