package ptx

// This file prints everything that has a name: functions' headers, variables and lists of targets.

// kernelListsSince is the first version in which a kernel's name may be followed by parentheses.
const kernelListsSince = PTX14

func (m *Module) appendHeader(b []byte, f *Function, depth int, defines bool) []byte {
	b = appendLinkage(b, f.Linkage)
	if f.Kernel {
		b = append(b, ".entry "...)
	} else {
		b = append(b, ".func "...)
	}
	if f.Unified != nil {
		b = append(appendVariableAttributes(b, false, f.Unified), ' ')
	}
	b = append(m.appendResults(b, f), f.Name...)
	switch {
	case len(f.Params) > 0:
		b = append(b, '(')
		for i, id := range f.Params {
			if i > 0 {
				b = append(b, ',')
			}
			b = m.appendDeclaration(appendIndent(append(b, '\n'), depth+1), &m.symbols[id], depth)
		}
		b = append(appendIndent(append(b, '\n'), depth), ')')
	case m.Version() >= kernelListsSince:
		b = append(b, "()"...)
	}
	return appendAttributes(b, f.Attributes, '\n', defines)
}

func (m *Module) appendResults(b []byte, f *Function) []byte {
	if len(f.Results) == 0 {
		return b
	}
	return append(m.appendParams(b, f.Results), ' ')
}

func (m *Module) appendParams(b []byte, params []SymbolID) []byte {
	b = append(b, '(')
	for i, id := range params {
		b = m.appendDeclaration(appendSeparator(b, i, ""), &m.symbols[id], 0)
	}
	return append(b, ')')
}

func appendAttributes(b []byte, attributes []Attribute, before byte, defines bool) []byte {
	for _, a := range attributes {
		if a.Name == languageAttribute && !defines {
			continue
		}
		b = append(append(b, before, '.'), a.Name...)
		for i, value := range a.Values {
			b = appendInt(appendSeparator(b, i, " "), value)
		}
		for i, hint := range a.Strings {
			b = append(append(append(appendSeparator(b, len(a.Values)+i, " "), '"'), hint...), '"')
		}
		if a.Name == "pragma" {
			b = append(b, ';')
		}
	}
	return b
}

func appendLinkage(b []byte, l Linkage) []byte {
	if l == 0 {
		return b
	}
	return append(append(b, l.String()...), ' ')
}

func (m *Module) appendDeclaration(b []byte, s *Symbol, depth int) []byte {
	switch s.Kind {
	case PrototypeSymbol:
		b = m.appendResults(append(append(b, s.Name...), ": .callprototype "...), s.Function)
		return appendAttributes(m.appendParams(append(b, "_ "...), s.Function.Params), s.Function.Attributes, ' ', false)
	case BranchTargetsSymbol:
		return m.appendTargets(b, s, ": .branchtargets", depth)
	case CallTargetsSymbol:
		return m.appendTargets(b, s, ": .calltargets", depth)
	}
	if s.Hidden {
		b = append(b, ".hidden "...)
	}
	b = append(append(appendLinkage(b, s.Linkage), '.'), s.Space.String()...)
	if s.Bank != 0 {
		b = append(appendInt(append(b, '['), int(s.Bank)), ']')
	}
	if s.Managed || s.Unified != nil {
		b = appendVariableAttributes(append(b, ' '), s.Managed, s.Unified)
	}
	b = appendAlign(b, s.Align)
	if s.Vector != 0 {
		b = appendInt(append(b, " .v"...), int(s.Vector))
	}
	b = append(append(b, " ."...), s.Type.String()...)
	if s.Pointer != nil {
		b = appendPointer(b, s.Pointer)
	}
	return m.appendDeclarator(append(b, ' '), s, depth)
}

func appendPointer(b []byte, p *Pointer) []byte {
	switch {
	case p.Bare:
	case p.Opaque != 0:
		b = append(append(b, " .ptr ."...), p.Opaque.String()...)
	case p.Space != 0:
		b = append(append(b, " .ptr ."...), p.Space.String()...)
	default:
		b = append(b, " .ptr"...)
	}
	return appendAlign(b, p.Align)
}

func appendAlign(b []byte, align int) []byte {
	if align == 0 {
		return b
	}
	return appendInt(append(b, " .align "...), align)
}

func appendVariableAttributes(b []byte, managed bool, unified *UUID) []byte {
	if b = append(b, ".attribute("...); managed {
		b = append(b, ".managed"...)
	}
	if unified != nil {
		b = append(appendSeparator(b, int(flag(managed)), ""), ".unified("...)
		b = append(appendNumber(append(appendNumber(b, Imm(unified[0])), ", "...), Imm(unified[1])), ')')
	}
	return append(b, ')')
}

func (m *Module) appendTargets(b []byte, s *Symbol, directive string, depth int) []byte {
	const perLine = 4
	b = append(append(b, s.Name...), directive...)
	for i, id := range s.Targets {
		b = append(appendWrapped(b, i, " ", perLine, depth), m.symbols[id].Name...)
	}
	return b
}

// appendWrapped is appendSeparator for a list that starts a new line after every so many items.
func appendWrapped(b []byte, i int, beforeFirst string, perLine, depth int) []byte {
	if i > 0 && i%perLine == 0 {
		return appendIndent(append(b, ",\n"...), depth+1)
	}
	return appendSeparator(b, i, beforeFirst)
}

// appendDeclarator prints what follows a variable's type.
func (m *Module) appendDeclarator(b []byte, s *Symbol, depth int) []byte {
	b = append(b, s.Name...)
	if s.Count != 0 {
		b = append(appendInt(append(b, '<'), s.Count), '>')
	}
	for i, n := range s.Dims {
		if b = append(b, '['); n != 0 && (i > 0 || s.Initializer == nil || !s.Initializer.SetsLength) {
			b = appendInt(b, n)
		}
		b = append(b, ']')
	}
	if s.Initializer != nil {
		b = m.appendInitializer(append(b, " = "...), s, depth)
	}
	return b
}

func (m *Module) appendInitializer(b []byte, s *Symbol, depth int) []byte {
	if s.Type.Kind() == OpaqueKind {
		b = append(b, '{')
		for i, field := range s.Initializer.Fields {
			b = append(append(append(appendSeparator(b, i, ""), field.Name...), " = "...), field.Value...)
		}
		return append(b, '}')
	}
	perLine := 128 / min(max(s.Type.Bits(), 8), 32)
	for i, value := range s.Initializer.Values {
		b = appendWrapped(b, i, "", perLine, depth)
		for range value.Opens {
			b = append(b, '{')
		}
		b = m.appendInitial(b, value)
		for range value.Closes {
			b = append(b, '}')
		}
	}
	return b
}

func (m *Module) appendInitial(b []byte, value Initial) []byte {
	if value.Byte != 0 {
		b = append(appendHex(append(b, "0x"...), 0xFF<<(8*(value.Byte-1)), 2*int(value.Byte)), '(')
	}
	switch o := value.Value; {
	case o.Kind() == SymbolOperand:
		if value.Generic {
			b = append(append(append(b, "generic("...), m.symbols[o.index].Name...), ')')
		} else {
			b = append(b, m.symbols[o.index].Name...)
		}
		if o.value != 0 {
			b = appendNumber(append(b, '+'), Imm(o.value))
		}
	case o.IsSet():
		b = m.appendLiteral(b, o)
	}
	if value.Byte != 0 {
		b = append(b, ')')
	}
	return b
}
