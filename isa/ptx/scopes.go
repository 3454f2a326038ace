package ptx

import (
	"fmt"
	"strconv"
)

// This file checks that what a pass has emitted means, as text, what it meant as operands. Operands print as names,
// and in parsed code a name may be declared later, inside other braces, or again inside these.

// scopeWalk follows the braces and declarations of a body.
type scopeWalk struct {
	function *Function
	// depths has each symbol that the body declares or places: the depth of its braces from 1, or 0 while it is out of scope.
	depths map[SymbolID]int
	names  map[string][]SymbolID // of those in scope, innermost last
	open   [][]SymbolID          // for each depth
}

// checkScopes looks at the instructions of a body whose operands lie from an index on.
func (f *Function) checkScopes(body []Inst, firstNew uint32) error {
	w := scopeWalk{function: f, depths: map[SymbolID]int{}, names: map[string][]SymbolID{}}
	// A label is in scope throughout its braces, which go by their position.
	const outermost = -1
	labels, braces := map[int][]SymbolID{}, []int{outermost}
	for i, in := range body {
		switch in.Kind() {
		case OpenStatement:
			braces = append(braces, i)
		case CloseStatement:
			braces = braces[:len(braces)-1]
		case LabelStatement:
			labels[braces[len(braces)-1]] = append(labels[braces[len(braces)-1]], in.Symbol())
			fallthrough
		case DeclarationStatement:
			w.depths[in.Symbol()] = 0
		}
	}
	w.enter(labels[outermost])
	for i, in := range body {
		switch in.Kind() {
		case OpenStatement:
			w.enter(labels[i])
		case CloseStatement:
			w.leave()
		case DeclarationStatement:
			w.declare(in.Symbol())
		case InstructionStatement:
			if in.index < firstNew {
				continue
			}
			if problem := w.problem(in); problem != "" {
				where := f.Name
				if in.Line != 0 {
					where = "line " + strconv.Itoa(int(in.Line))
				}
				return fmt.Errorf("%s: %s: %s", where, in.variant().Mnemonic, problem)
			}
		}
	}
	return nil
}

// scopeKey keeps a range such as %r<4> apart from the single name %r.
func scopeKey(s *Symbol) string {
	if s.Count != 0 {
		return s.Name + "<"
	}
	return s.Name
}

func (w *scopeWalk) enter(labels []SymbolID) {
	w.open = append(w.open, nil)
	for _, label := range labels {
		w.declare(label)
	}
}

func (w *scopeWalk) declare(id SymbolID) {
	key, depth := scopeKey(w.function.module.Symbol(id)), len(w.open)
	w.depths[id], w.names[key], w.open[depth-1] = depth, append(w.names[key], id), append(w.open[depth-1], id)
}

func (w *scopeWalk) leave() {
	for _, id := range w.open[len(w.open)-1] {
		key := scopeKey(w.function.module.Symbol(id))
		w.depths[id], w.names[key] = 0, w.names[key][:len(w.names[key])-1]
	}
	w.open = w.open[:len(w.open)-1]
}

func (w *scopeWalk) problem(in Inst) string {
	f, m := w.function, w.function.module
	for use := range f.Uses(in) {
		r := f.Registers[use.Register]
		name := m.symbols[r.Declaration].Name
		if m.symbols[r.Declaration].Count != 0 {
			name += strconv.Itoa(int(r.Number))
		}
		if problem := w.problemWith(r.Declaration, name); problem != "" {
			return problem
		}
	}
	for i := range f.Operands(in) {
		for _, o := range f.Elements(in, i) {
			if o.Kind() != SymbolOperand {
				continue
			}
			if problem := w.problemWith(o.Symbol(), m.symbols[o.index].Name); problem != "" {
				return problem
			}
		}
	}
	return ""
}

func (w *scopeWalk) problemWith(id SymbolID, name string) string {
	f, m := w.function, w.function.module
	depth, inBody := w.depths[id]
	symbol := &m.symbols[id]
	switch {
	case inBody && depth == 0:
		return name + " is declared later, or inside other braces"
	case symbol.owner == nil && symbol.Function != f && f.firstSymbol <= id && id < m.parsed.count && !m.parsed.covers(name):
		return name + " is declared after this function"
	}
	stem := stemOf(name)
	number, notNumbered := strconv.Atoi(name[len(stem):])
	for _, key := range [...]string{name, stem + "<"} {
		for _, other := range w.names[key] {
			count := m.symbols[other].Count
			if w.depths[other] > depth && (count == 0 || notNumbered == nil && number < count) && !m.isMemberOf(symbol, other) {
				return name + " is hidden here by another declaration of that name"
			}
		}
	}
	return ""
}

// isMemberOf reports whether a variable is one that the parser made for a name in a range.
func (m *Module) isMemberOf(s *Symbol, declaration SymbolID) bool {
	d := &m.symbols[declaration]
	return d.Count != 0 && s.Count == 0 && s.Space != Reg && s.owner == d.owner && s.Space == d.Space
}
