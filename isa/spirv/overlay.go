package spirv

import (
	"cmp"
	"fmt"
	"slices"
)

// Overlay is a vendor's own instructions and enumerants. A package made by
// isagen --overlay declares one. Its operands refer to kinds by Name alone.
type Overlay struct {
	Name         string
	Instructions []*InstructionInfo
	Kinds        []*Kind                // new kinds, and more enumerants for kinds of the same name
	New          func(Opcode) Decodable // makes its structs; may be nil
}

// Extend returns a grammar that also has what the overlays add: g itself if
// there are none. It is an error for a name or a number to be taken already.
func (g *Grammar) Extend(overlays ...*Overlay) (*Grammar, error) {
	if len(overlays) == 0 {
		return g, nil
	}
	extended := &Grammar{sets: g.sets, nonSemantic: g.nonSemantic}
	x := extender{grammar: extended, kinds: map[string]*Kind{}, owners: map[string]string{}}
	x.add(&Overlay{Name: "the grammar", Instructions: slices.Collect(g.Instructions()), Kinds: g.kinds})
	for _, overlay := range overlays {
		x.add(overlay)
	}
	if x.err != nil {
		return nil, x.err
	}
	return extended, nil
}

// extender copies tables, so that every operand points to the kind that has the added enumerants.
type extender struct {
	grammar *Grammar
	kinds   map[string]*Kind
	owners  map[string]string // who has each name and number
	from    string
	err     error
}

func (x *extender) add(overlay *Overlay) {
	x.from = overlay.Name
	for _, kind := range overlay.Kinds {
		if x.kinds[kind.Name] == nil {
			x.kinds[kind.Name] = &Kind{Name: kind.Name, Class: kind.Class}
			x.grammar.kinds = append(x.grammar.kinds, x.kinds[kind.Name])
		}
	}
	for _, kind := range overlay.Kinds {
		x.addEnumerants(x.kinds[kind.Name], kind)
	}
	table := &x.grammar.instructions
	for _, original := range overlay.Instructions {
		row := *original
		x.claim("instruction", uint32(row.Opcode), row.Name, row.Aliases)
		row.Operands = x.rebind(row.Operands)
		if missing := int(row.Opcode) + 1 - len(table.rows); missing > 0 {
			table.rows = append(table.rows, make([]*InstructionInfo, missing)...)
		}
		table.rows[row.Opcode] = &row
	}
}

func (x *extender) addEnumerants(to, from *Kind) {
	if to.Bases == nil {
		to.Bases = x.rebind(from.Bases)
	}
	for _, row := range from.Enumerants {
		x.claim(to.Name, row.Value, row.Name, row.Aliases)
		row.Parameters = x.rebind(row.Parameters)
		to.Enumerants = append(to.Enumerants, row)
	}
	slices.SortFunc(to.Enumerants, func(a, b EnumerantInfo) int { return cmp.Compare(a.Value, b.Value) })
}

func (x *extender) claim(what string, number uint32, name string, aliases []string) {
	claimant := name + " of " + x.from
	for _, key := range append([]string{fmt.Sprintf("number %d", number), "name " + name}, prefixed("name ", aliases)...) {
		key = what + " " + key
		if owner, taken := x.owners[key]; taken && x.err == nil {
			x.err = fmt.Errorf("%s and %s both have the %s", claimant, owner, key)
		}
		x.owners[key] = claimant
	}
}

func prefixed(prefix string, names []string) []string {
	var all []string
	for _, name := range names {
		all = append(all, prefix+name)
	}
	return all
}

func (x *extender) rebind(operands []OperandInfo) []OperandInfo {
	operands = slices.Clone(operands)
	for i, operand := range operands {
		operands[i].Kind = x.kinds[operand.Kind.Name]
		if operands[i].Kind == nil && x.err == nil {
			x.err = fmt.Errorf("%s uses the operand kind %s, which neither it nor the grammar declares", x.from, operand.Kind.Name)
		}
	}
	return operands
}
