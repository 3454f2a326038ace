package ptx

import (
	"fmt"
	"strings"
)

// parsedNames keeps what is added to a parsed module from clashing with its own names.
// The parser has scopes of its own, so the names are indexed only when something is first added.
type parsedNames struct {
	count  SymbolID        // how many symbols came from text
	stems  map[string]bool // every name, without the digits at its end
	ranges map[string]bool // the stems of declarations such as %r<4>
}

func (f *Function) isParsed() bool { return f.firstSymbol < f.module.parsed.count }

// checkDeclaredAlike finds a parsed declaration that no longer agrees with its definition, to which a pass has added.
func (f *Function) checkDeclaredAlike() error {
	if m := f.module; f.Bodiless && f.Kernel && m.parsed.stems != nil {
		if name := m.find(scopedName{f.Name, moduleScope}); name.IsSet() && !f.sameSignature(m.symbols[name.index].Function) {
			return fmt.Errorf("%s is also declared without a body, and that declaration lacks its new parameters", f.Name)
		}
	}
	return nil
}

func stemOf(name string) string { return strings.TrimRight(name, digits) }

// covers reports whether a name has the shape of those that a parsed range declares.
func (p *parsedNames) covers(name string) bool {
	return p.ranges != nil && stemOf(name) != name && p.ranges[stemOf(name)]
}

func (m *Module) indexParsedNames() {
	p := &m.parsed
	if p.count == 0 || p.stems != nil {
		return
	}
	p.stems, p.ranges = map[string]bool{}, map[string]bool{}
	for id := range p.count {
		s := &m.symbols[id]
		p.stems[stemOf(s.Name)] = true
		switch {
		case s.Count != 0:
			p.ranges[stemOf(s.Name)] = true
		case s.owner == nil:
			m.names.add(scopedName{s.Name, moduleScope}, id)
		default:
			m.names.add(scopedName{s.Name, anyFunction}, id)
			// Of several with one name, the first is most likely outside all braces.
			own := scopedName{s.Name, int32(s.owner.number)}
			if _, found := m.names.find(own); !found {
				m.names.add(own, id)
			}
		}
	}
}

// freeStem returns a start for numbered names that no parsed name has.
func (m *Module) freeStem(stem string) string {
	if m.parsed.count != 0 {
		for m.indexParsedNames(); m.parsed.stems[stem]; {
			stem += "_"
		}
	}
	return stem
}
