package ptx

import (
	"math"
	"slices"
	"strconv"
	"sync"
)

// Text returns the module as PTX, or its first error.
func (m *Module) Text() ([]byte, error) { return m.AppendText(nil) }

// AppendText appends the module as PTX to b. After an error it appends nothing.
func (m *Module) AppendText(b []byte) ([]byte, error) {
	if err := m.Check(); err != nil {
		return b, err
	}
	b = slices.Grow(b, m.likelySize())
	if !m.verbatim {
		b = m.appendPlatform(b)
	}
	b = m.appendStatements(b, nil, nil, m.Preamble, 0)
	return m.appendStatements(b, nil, nil, m.Body, 0), nil
}

func (m *Module) appendPlatform(b []byte) []byte {
	b = append(append(b, ".version "...), m.Version().String()...)
	b = append(append(b, "\n.target "...), m.target.String()...)
	for _, option := range m.TargetOptions {
		b = append(append(b, ", "...), option...)
	}
	if m.AddressSize != 0 {
		b = appendInt(append(b, "\n.address_size "...), m.AddressSize)
	}
	return append(b, '\n')
}

func (m *Module) likelySize() int {
	size := 64 + 16*len(m.symbols) + 9*m.operands.count
	for _, f := range m.Functions {
		size += 14 * len(f.Body)
	}
	return size
}

// maxIndent keeps the size of the text linear in the depth of its braces.
const maxIndent = 16

func appendIndent(b []byte, depth int) []byte {
	for range min(depth, maxIndent) {
		b = append(b, '\t')
	}
	return b
}

// appendStatements prints the statements of a function, or of the module if f is nil.
func (m *Module) appendStatements(b []byte, f *Function, names []piece, statements []Inst, depth int) []byte {
	inner := 0 // how many of the statements just before are comments inside this one
	quick := f != nil && m.zeroOffsets == nil
	for i := 0; i < len(statements); i++ {
		if quick && depth == 1 && inner == 0 {
			if b, i = f.appendPlainLines(b, names, statements, i); i == len(statements) {
				break
			}
		}
		in, start, first := statements[i], len(b), i
		var defined *Function
		switch in.Kind() {
		case InstructionStatement:
			b = f.AppendInstruction(appendIndent(b, depth), in)
		case LabelStatement:
			b = append(append(appendIndent(b, depth-1), m.symbols[in.index].Name...), ':')
		case DeclarationStatement:
			b = m.appendDeclaration(appendIndent(b, depth), &m.symbols[in.index], depth)
			for ; i+1 < len(statements) && m.isJoined(statements[i+1]); i++ {
				b = m.appendDeclarator(append(b, ", "...), &m.symbols[statements[i+1].index], depth)
			}
			b = append(b, ';')
		case FunctionHeaderStatement:
			b = append(m.appendHeader(appendIndent(m.appendGap(b), depth), m.FunctionOf(in), depth, false), ';')
		case FunctionStatement:
			defined = m.FunctionOf(in)
			b = append(m.appendHeader(m.appendGap(b), defined, 0, true), "\n{"...)
		case OpenStatement:
			b = append(appendIndent(b, depth), '{')
			depth++
		case CloseStatement:
			depth--
			b = append(appendIndent(b, depth), '}')
		case TextStatement:
			if text := m.TextOf(in); text != "" {
				b = append(appendIndent(b, depth), text...)
			}
		case TrailingCommentStatement:
			b = append(append(b[:len(b)-1], ' '), m.TextOf(in)...)
		case InnerCommentStatement:
			inner++
			continue
		}
		if inner > 0 {
			b, inner = m.appendCommented(b[:start], string(b[start:]), statements[first-inner:first], depth+1), 0
		}
		if b = append(b, '\n'); defined != nil {
			b = m.appendBody(b, defined)
		}
	}
	return b
}

func (m *Module) isJoined(in Inst) bool {
	return in.Kind() == DeclarationStatement && m.symbols[in.index].Joined
}

// appendGap sets a function apart, unless the module brings its own blank lines.
func (m *Module) appendGap(b []byte) []byte {
	if m.verbatim {
		return b
	}
	return append(b, '\n')
}

var nameRooms = sync.Pool{New: func() any { return new([]piece) }}

func (m *Module) appendBody(b []byte, f *Function) []byte {
	names := make([]piece, 0, 32)
	if len(f.Registers) > cap(names) {
		room := nameRooms.Get().(*[]piece)
		defer nameRooms.Put(room)
		*room = slices.Grow((*room)[:0], len(f.Registers))
		names = *room
	}
	names = names[:len(f.Registers)]
	for i := range names {
		f.spellRegister(&names[i], i)
	}
	b = m.appendStatements(b, f, names, f.Preamble, 1)
	if len(f.Preamble) > 0 {
		b = append(b, '\n')
	}
	return append(m.appendStatements(b, f, names, f.Body, 1), "}\n"...)
}

// AppendInstruction appends one instruction of the function to b as text, from its guard to its semicolon.
func (f *Function) AppendInstruction(b []byte, in Inst) []byte {
	v := in.variant()
	if in.guard != 0 {
		b = append(f.appendOperand(append(b, '@'), f.Guard(in)), ' ')
	}
	b = append(b, v.Mnemonic...)
	operands := f.module.operands.at(in.index, len(v.Operands))
	zeroOffsets := f.module.zeroOffsetsOf(in)
	for i, o := range operands {
		info := &v.Operands[i]
		b = append(b, info.opener...)
		switch {
		case info.Address && f.module.isElement(o):
			// The element's own brackets stand for those of the address.
			b = f.appendOperand(b[:len(b)-1], o)
			b = b[:len(b)-1]
		case o.Kind() != VectorOperand:
			if b = f.appendOperand(b, o); slices.Contains(zeroOffsets, in.index+uint32(i)) {
				b = append(b, "+0"...)
			}
		case info.inParens:
			b = f.appendElements(b, o)
		case f.isWholeRegister(o):
			b = f.AppendRegister(b, f.elements(o)[0].Register())
			b = b[:len(b)-len(".x")]
		default:
			b = append(f.appendElements(append(b, '{'), o), '}')
		}
	}
	if v.closer != "" {
		b = append(b, v.closer...)
	}
	return append(b, ';')
}

// isWholeRegister reports whether a vector is all of one vector register, in order.
func (f *Function) isWholeRegister(vector Operand) bool {
	elements := f.elements(vector)
	for i, o := range elements {
		if o.Kind() != RegisterOperand || int(f.Registers[o.index].Element) != i+1 || o.index != elements[0].index+uint32(i) {
			return false
		}
	}
	return len(elements) > 0 && int(f.module.symbols[f.Registers[elements[0].index].Declaration].Vector) == len(elements)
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
	case IndexedOperand:
		register, constant := o.Index()
		b = append(append(b, f.module.symbols[o.index].Name...), '[')
		return append(f.appendOperand(b, f.Register(register).Offset(int64(constant))), ']')
	default:
		return f.module.appendLiteral(b, o)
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

// appendNumber appends an integer or floating-point literal to b.
func appendNumber(b []byte, o Operand) []byte {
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

// appendInt writes a register's number in place, where strconv would copy it from a buffer.
func appendInt(b []byte, n int) []byte {
	const most = 7 // digits
	if n < 0 || n >= 1e7 || cap(b)-len(b) < most {
		return strconv.AppendInt(b, int64(n), 10)
	}
	end := len(b) + 1
	for limit := 10; n >= limit; limit *= 10 {
		end++
	}
	text := b[:end]
	for i, rest := end-1, uint32(n); i >= len(b); i, rest = i-1, rest/10 {
		text[i] = '0' + byte(rest%10)
	}
	return text
}

func appendSeparator(b []byte, i int, beforeFirst string) []byte {
	if i == 0 {
		return append(b, beforeFirst...)
	}
	return append(b, ", "...)
}
