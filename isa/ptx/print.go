package ptx

import (
	"math"
	"slices"
	"strconv"
)

// Text returns the module as PTX, or its first error.
func (m *Module) Text() ([]byte, error) { return m.AppendText(nil) }

// AppendText appends the module as PTX to b. After an error it appends nothing.
func (m *Module) AppendText(b []byte) ([]byte, error) {
	if err := m.Check(); err != nil {
		return b, err
	}
	b = slices.Grow(b, m.likelySize())
	b = append(append(b, ".version "...), m.Version().String()...)
	b = append(append(b, "\n.target "...), m.target.String()...)
	for _, option := range m.TargetOptions {
		b = append(append(b, ", "...), option...)
	}
	if m.AddressSize != 0 {
		b = appendInt(append(b, "\n.address_size "...), m.AddressSize)
	}
	b = append(b, '\n')
	b = m.appendStatements(b, nil, m.Preamble, 0)
	return m.appendStatements(b, nil, m.Body, 0), nil
}

func (m *Module) likelySize() int {
	size := 64 + 32*len(m.symbols)
	for _, f := range m.Functions {
		size += 20*len(f.Body) + 9*len(f.operands)
	}
	return size
}

// maxIndent keeps the size of the text linear in the depth of its braces.
const maxIndent = 16

// appendStatements prints the statements of a function, or of the module if f is nil.
func (m *Module) appendStatements(b []byte, f *Function, statements []Inst, depth int) []byte {
	indent := func(b []byte, depth int) []byte {
		for range min(depth, maxIndent) {
			b = append(b, '\t')
		}
		return b
	}
	for _, in := range statements {
		switch in.Kind() {
		case InstructionStatement:
			b = f.AppendInstruction(indent(b, depth), in)
		case LabelStatement:
			b = append(append(indent(b, depth-1), m.symbols[in.index].Name...), ':')
		case DeclarationStatement:
			b = append(m.appendDeclaration(indent(b, depth), &m.symbols[in.index]), ';')
		case FunctionHeaderStatement:
			b = append(m.appendHeader(append(b, '\n'), m.FunctionOf(in)), ';')
		case FunctionStatement:
			b = m.appendFunction(append(b, '\n'), m.FunctionOf(in))
		case OpenStatement:
			b = append(indent(b, depth), '{')
			depth++
		case CloseStatement:
			depth--
			b = append(indent(b, depth), '}')
		case TextStatement:
			if text := m.TextOf(in); text != "" {
				b = append(indent(b, depth), text...)
			}
		case TrailingCommentStatement:
			b = append(append(b[:len(b)-1], ' '), m.TextOf(in)...)
		}
		b = append(b, '\n')
	}
	return b
}

func (m *Module) appendFunction(b []byte, f *Function) []byte {
	b = append(m.appendHeader(b, f), "\n{\n"...)
	b = m.appendStatements(b, f, f.Preamble, 1)
	if len(f.Preamble) > 0 {
		b = append(b, '\n')
	}
	return append(m.appendStatements(b, f, f.Body, 1), '}')
}

func (m *Module) appendHeader(b []byte, f *Function) []byte {
	b = appendLinkage(b, f.Linkage)
	if f.Kernel {
		b = append(b, ".entry "...)
	} else {
		b = append(b, ".func "...)
	}
	if len(f.Results) > 0 {
		b = append(m.appendParams(b, f.Results, "", ""), ' ')
	}
	b = m.appendParams(append(b, f.Name...), f.Params, "\n\t", "\n")
	for _, a := range f.Attributes {
		b = append(append(b, "\n."...), a.Name...)
		for i, value := range a.Values {
			b = appendInt(appendSeparator(b, i, " "), value)
		}
	}
	return b
}

func (m *Module) appendParams(b []byte, params []SymbolID, beforeEach, afterAll string) []byte {
	b = append(b, '(')
	for i, id := range params {
		if i > 0 {
			b = append(b, ',')
		}
		b = m.appendDeclaration(append(b, beforeEach...), &m.symbols[id])
	}
	if len(params) > 0 {
		b = append(b, afterAll...)
	}
	return append(b, ')')
}

func appendLinkage(b []byte, l Linkage) []byte {
	if l == 0 {
		return b
	}
	return append(append(b, l.String()...), ' ')
}

func (m *Module) appendDeclaration(b []byte, s *Symbol) []byte {
	b = append(append(appendLinkage(b, s.Linkage), '.'), s.Space.String()...)
	if s.Align != 0 {
		b = appendInt(append(b, " .align "...), s.Align)
	}
	if s.Vector != 0 {
		b = appendInt(append(b, " .v"...), int(s.Vector))
	}
	b = append(append(b, " ."...), s.Type.String()...)
	b = append(append(b, ' '), s.Name...)
	if s.Count != 0 {
		b = append(appendInt(append(b, '<'), s.Count), '>')
	}
	for _, n := range s.Dims {
		if b = append(b, '['); n != 0 {
			b = appendInt(b, n)
		}
		b = append(b, ']')
	}
	return b
}

// AppendInstruction appends one instruction of the function to b as text, from its guard to its semicolon.
func (f *Function) AppendInstruction(b []byte, in Inst) []byte {
	v := in.Variant()
	if in.guard != 0 {
		b = append(f.appendOperand(append(b, '@'), f.Guard(in)), ' ')
	}
	b = append(b, v.Mnemonic...)
	for i, o := range f.operands[in.index:][:len(v.Operands)] {
		info := &v.Operands[i]
		b = append(b, info.opener...)
		switch {
		case o.Kind() != VectorOperand:
			b = f.appendOperand(b, o)
		case info.inParens:
			b = f.appendElements(b, o)
		default:
			b = append(f.appendElements(append(b, '{'), o), '}')
		}
	}
	return append(append(b, v.closer...), ';')
}

func (f *Function) appendElements(b []byte, vector Operand) []byte {
	for i, o := range f.elements(vector) {
		b = f.appendOperand(appendSeparator(b, i, ""), o)
	}
	return b
}

func (f *Function) appendOperand(b []byte, o Operand) []byte {
	if o.tag&markNot != 0 {
		b = append(b, '!')
	}
	if o.tag&markNeg != 0 {
		b = append(b, '-')
	}
	switch o.Kind() {
	case RegisterOperand:
		b = f.AppendRegister(b, o.Register())
	case SymbolOperand:
		b = append(b, f.module.symbols[o.index].Name...)
	case SpecialOperand:
		b = append(b, specialRows[o.index].name...)
	case BlankOperand:
		b = append(b, '_')
	default:
		return AppendLiteral(b, o)
	}
	switch {
	case o.tag&markSelected != 0:
		b = append(append(b, '.'), o.Selector()...)
	case o.value != 0:
		// ptxas reads +-4 but not -4.
		b = strconv.AppendInt(append(b, '+'), o.value, 10)
	}
	return b
}

// AppendRegister appends the name of one of [Function.Registers] to b.
func (f *Function) AppendRegister(b []byte, index int) []byte {
	r := &f.Registers[index]
	declaration := &f.module.symbols[r.Declaration]
	b = append(b, declaration.Name...)
	if declaration.Count != 0 {
		b = appendInt(b, int(r.Number))
	}
	if r.Element != 0 {
		b = append(b, '.', "xyzw"[r.Element-1])
	}
	return b
}

// AppendLiteral appends an integer or floating-point literal to b.
func AppendLiteral(b []byte, o Operand) []byte {
	switch {
	case o.Kind() == F32Operand:
		return appendHex(append(b, "0f"...), uint64(o.value), 8)
	case o.Kind() == F64Operand:
		return appendHex(append(b, "0d"...), uint64(o.value), 16)
	case o.value > math.MaxUint32 || o.value < math.MinInt32:
		return appendHex(append(b, "0x"...), uint64(o.value), 16)
	}
	return strconv.AppendInt(b, o.value, 10)
}

func appendHex(b []byte, n uint64, digits int) []byte {
	for i := digits - 1; i >= 0; i-- {
		b = append(b, "0123456789ABCDEF"[n>>(4*i)&15])
	}
	return b
}

func appendInt(b []byte, n int) []byte { return strconv.AppendInt(b, int64(n), 10) }

func appendSeparator(b []byte, i int, beforeFirst string) []byte {
	if i == 0 {
		return append(b, beforeFirst...)
	}
	return append(b, ", "...)
}
