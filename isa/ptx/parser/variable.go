package parser

import (
	"math"
	"math/bits"
	"slices"
	"strconv"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

func linkageOf(directive string) ptx.Linkage {
	for l := ptx.Visible; l <= ptx.Common; l++ {
		if l.String()[1:] == directive {
			return l
		}
	}
	return 0
}

// declaration reads a function's header, or variables.
func (p *parser) declaration() {
	linkage := linkageOf(p.peekDirective())
	if linkage != 0 {
		p.directive()
	}
	if word := p.peekDirective(); word == "entry" || word == "func" {
		p.functionHeader(linkage)
		return
	}
	place := inModule
	if p.stream != nil {
		place = inBody
	}
	common := p.variableType(linkage)
	var few [8]ptx.SymbolID
	ids := few[:0]
	for more := true; more; more = p.accept(',') {
		s, at := common, p.here()
		s.Name, s.Joined = p.name("a name"), len(ids) > 0
		if p.accept('<') {
			s.Count = p.count(math.MaxInt32)
			if p.expect('>'); s.Count == 0 {
				continue
			}
		} else if p.dimensions(&s); p.accept('=') {
			p.initializer(&s)
		}
		p.checkVariable(&s, place, at)
		ids = append(ids, p.finishVariable(&s, at))
		p.noteVariable(ids[len(ids)-1], at)
	}
	p.semicolon("a comma or a semicolon")
	if len(ids) == 0 {
		p.addText() // it declares nothing, as %r<0> does
	}
	for _, id := range ids {
		statement := ptx.Internal.SymbolStatement(p.module, ptx.DeclarationStatement, id)
		if p.add(statement); linkage == ptx.Extern {
			if p.onlyChecking {
				p.append(statement) // a definition that follows replaces it
			}
			put(&p.externs, id, len(p.module.Body)-1)
		}
	}
}

// The places of a declaration.
var inModule, inBody, inKernelParams, inParams, inResults = ptx.Internal.Places()

func (p *parser) checkVariable(s *ptx.Symbol, place uint8, at int) {
	p.check(at, ptx.Internal.CheckVariable(p.module, s, place))
	if s.Type == ptx.SamplerRef && !p.hasOption(independentTextures) {
		p.fail(at, "a .samplerref needs %s in .target", independentTextures)
	}
}

// initialising is the variable whose initial values are being read. One of them may be its own address.
type initialising struct {
	variable ptx.Symbol
	declared ptx.Operand // set once a value has named it
}

// declareIfInitialising declares a variable early, if its own initial value names it next.
func (p *parser) declareIfInitialising() {
	own := &p.initialising
	if p.peekName() != own.variable.Name || own.declared.IsSet() {
		return
	}
	if b, _ := p.lookup(own.variable.Name); b == nil {
		own.declared = p.module.Operand(p.declare(&own.variable, p.pos))
	}
}

func (p *parser) finishVariable(s *ptx.Symbol, at int) ptx.SymbolID {
	if s.Initializer == nil || !p.initialising.declared.IsSet() {
		return p.declareVariable(s, at)
	}
	return p.initialising.declared.Symbol() // which shares its dimensions and initial values with s
}

// declareVariable lets a module declare a variable as .extern before or after it defines it.
// The name keeps one symbol, which ends up as the definition; the others are only printed.
func (p *parser) declareVariable(s *ptx.Symbol, at int) ptx.SymbolID {
	if len(p.blocks) > 0 || s.Count != 0 {
		return p.declare(s, at)
	}
	b := p.names[s.Name]
	if b == nil {
		return p.declare(s, at)
	}
	earlier := *p.module.Symbol(b.symbol)
	if earlier.Kind != ptx.VariableSymbol || s.Linkage != ptx.Extern && (earlier.Linkage != ptx.Extern || s.Linkage == 0) {
		return p.declare(s, at)
	}
	if earlier.Space != s.Space || earlier.Type != s.Type || earlier.Size() != s.Size() && min(earlier.Size(), s.Size()) != 0 {
		p.report(at, "%s was declared with another space, type or size", shorten(s.Name))
	}
	statement, placed := p.externs[b.symbol]
	if s.Linkage == ptx.Extern || !placed {
		return p.addSymbol(nil, *s).Symbol()
	}
	line := p.module.Body[statement].Line
	p.module.Body[statement] = ptx.Internal.SymbolStatement(p.module, ptx.DeclarationStatement, p.addSymbol(nil, earlier).Symbol())
	p.module.Body[statement].Line = line
	*p.module.Symbol(b.symbol) = *s
	return b.symbol
}

const lastBank = 10

// variableType reads all that comes before a variable's name.
func (p *parser) variableType(linkage ptx.Linkage) ptx.Symbol {
	s := ptx.Symbol{Linkage: linkage}
	p.qualifiers(&s)
	if s.Space = ptx.ParseSpace(p.peekDirective()); s.Space == 0 {
		p.unexpected("a known directive, or a state space such as .reg, .param or .global")
	}
	if p.directive(); s.Space == ptx.Const && p.accept('[') {
		s.Bank = uint8(p.count(lastBank))
		p.expect(']')
	}
	p.qualifiers(&s)
	if word := p.peekDirective(); len(word) == 2 && word[0] == 'v' && isDigit(word[1]) && word != "v0" {
		s.Vector = p.directive()[1] - '0'
	}
	if s.Type = ptx.ParseType(p.peekDirective()); s.Type == 0 {
		p.unexpected("a type such as .b32")
	}
	if p.directive(); p.peek() == '.' {
		s.Pointer = p.pointer()
	}
	return s
}

// pointer reads what a parameter points to, if that comes next.
func (p *parser) pointer() *ptx.Pointer {
	if p.peekDirective() == "align" {
		return &ptx.Pointer{Bare: true, Align: p.alignment()}
	}
	if !p.acceptDirective("ptr") {
		return nil
	}
	pointer := &ptx.Pointer{Space: ptx.ParseSpace(p.peekDirective())}
	if t := ptx.ParseType(p.peekDirective()); t.Kind() == ptx.OpaqueKind {
		pointer.Opaque = t
	}
	if pointer.Space != 0 || pointer.Opaque != 0 {
		p.directive()
	}
	pointer.Align = p.alignment()
	return pointer
}

func (p *parser) qualifiers(s *ptx.Symbol) {
	for {
		switch p.peekDirective() {
		case "align":
			s.Align = max(s.Align, p.alignment())
		case "attribute":
			p.variableAttributes(s)
		default:
			return
		}
	}
}

func (p *parser) alignment() int {
	if !p.acceptDirective("align") {
		return 0
	}
	at, n := p.here(), p.count(1<<30)
	if bits.OnesCount(uint(n)) != 1 {
		p.fail(at, "the alignment, %d, must be a power of two", n)
	}
	return n
}

func (p *parser) variableAttributes(s *ptx.Symbol) {
	p.directive()
	p.expect('(')
	p.list(func() {
		switch {
		case p.acceptDirective("managed"):
			s.Managed = true
		case p.acceptDirective("unified"):
			p.expect('(')
			upper := p.integer()
			p.expect(',')
			s.Unified = &ptx.UUID{uint64(upper), uint64(p.integer())}
			p.expect(')')
		default:
			p.unexpected(".managed or .unified")
		}
	})
	p.closeList(')')
}

// maxDimensions keeps the braces around an initial value countable in a byte.
const maxDimensions = 100

func (p *parser) dimensions(s *ptx.Symbol) {
	for p.accept('[') {
		n := 0
		if p.peek() != ']' {
			n = p.count(math.MaxInt)
		}
		p.expect(']')
		if s.Dims = append(s.Dims, n); len(s.Dims) > maxDimensions {
			p.fail(p.pos, "an array may have at most %d dimensions", maxDimensions)
		}
	}
}

func (p *parser) initializer(s *ptx.Symbol) {
	s.Initializer = &ptx.Initializer{}
	p.initialising = initialising{variable: *s}
	if s.Type.Kind() == ptx.OpaqueKind {
		p.opaqueFields(s)
		return
	}
	shape := slices.Clone(s.Dims)
	if s.Vector != 0 {
		shape = append(shape, int(s.Vector))
	}
	length := p.initialValues(s, shape)
	if len(s.Dims) > 0 && s.Dims[0] == 0 {
		s.Dims[0], s.Initializer.SetsLength = length, true
	}
}

// keptValues is at least as many initial values as the check of a call through a table looks at.
const keptValues = 256

// initialValues reads the values for a part of a variable, and returns its length.
func (p *parser) initialValues(s *ptx.Symbol, shape []int) (length int) {
	values := &s.Initializer.Values
	at := p.here()
	if len(shape) == 0 {
		value := p.initialValue()
		p.check(at, ptx.Internal.CheckInitial(p.module, s.Type, value))
		if written := (span{at, p.pos}); p.layout != nil && !p.isName(written) && !p.isSmallDecimal(written) {
			value = ptx.Initial{Value: p.spelled(written)}
		}
		if p.onlyChecking && len(*values) >= keptValues {
			return 1
		}
		if len(*values) == cap(*values) {
			*values = slices.Grow(*values, len(*values)+1)
		}
		*values = append(*values, value)
		return 1
	}
	if !p.accept('{') {
		p.unexpected("{ before the values of an array or vector")
	}
	first := len(*values)
	if p.peek() == '}' {
		*values = append(*values, ptx.Initial{})
	} else {
		for more := true; more; more = p.accept(',') {
			if length == shape[0] && length > 0 && p.peek() != '}' {
				p.fail(p.here(), "too many values; %s has room for %d here", shorten(s.Name), length)
			}
			p.initialValues(s, shape[1:])
			length++
		}
	}
	p.closeList('}')
	if len(shape) == 1 && s.Vector != 0 && length != shape[0] {
		p.fail(at, "a .v%d vector takes %[1]d values", s.Vector)
	}
	if !p.onlyChecking {
		(*values)[first].Opens++
		(*values)[len(*values)-1].Closes++
	}
	return length
}

// initialValue reads a number or an address, alone or inside a mask such as 0xFF00(x).
func (p *parser) initialValue() ptx.Initial {
	at, value := p.here(), p.unmaskedValue()
	if value.Value.Kind() != ptx.IntOperand || !p.accept('(') {
		return value
	}
	mask := uint64(value.Value.Value())
	shift := bits.TrailingZeros64(mask)
	if shift%8 != 0 || mask>>shift != 0xFF {
		p.fail(at, "a mask picks one byte: 0xFF, 0xFF00 and so on")
	}
	value = p.unmaskedValue()
	value.Byte = uint8(shift/8 + 1)
	p.expect(')')
	return value
}

func (p *parser) unmaskedValue() (value ptx.Initial) {
	const want = "a variable or a function"
	name := p.peekName()
	if name == "" || name == warpSize {
		if p.peek() == '{' {
			p.unexpected("a single value, since there is no further dimension")
		}
		return ptx.Initial{Value: p.literal()}
	}
	ahead := p.scanner
	if value.Generic = ahead.acceptName("generic") && ahead.accept('('); value.Generic {
		p.scanner = ahead
	}
	p.declareIfInitialising()
	if value.Value = p.symbolNamed(want); value.Generic {
		p.expect(')')
	}
	p.peek()
	value.Value = p.withOffset(value.Value)
	return value
}

// opaqueFields reads the settings of a texture, sampler or surface.
func (p *parser) opaqueFields(s *ptx.Symbol) {
	if p.expect('{'); p.accept('}') {
		return
	}
	p.list(func() {
		at, field := p.here(), ptx.OpaqueField{Name: p.name("a setting such as filter_mode")}
		p.expect('=')
		if field.Value = p.peekName(); field.Value == "" || field.Value == warpSize {
			field.Value = strconv.FormatInt(p.integer(), 10)
		} else {
			p.pos += len(field.Value)
		}
		p.check(at, ptx.Internal.CheckField(field, s.Type))
		s.Initializer.Fields = append(s.Initializer.Fields, field)
	})
	p.closeList('}')
}
