package parser

import (
	"math"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// This file reads debug data. It is checked and then kept as text, since nothing else depends on it.

type debugState struct {
	hasDebugData  bool
	hasMetadata   bool
	inSection     bool
	sectionAt     int // of its brace
	files         map[int]bool
	sectionLabels map[string]bool
	functionNames []span // the labels that .loc has given as function_name
	// The places that .loc has named. They are indexed only once an inlined_at asks for one.
	newPlaces []place
	places    map[place]struct{}
	texts     textArena
}

func (p *parser) file() {
	p.recovery = (*parser).skipLine
	p.directive()
	at, number := p.here(), p.count(math.MaxInt32)
	p.quoted()
	for i := 0; i < 2 && p.accept(','); i++ {
		p.require(p.here(), "file with a time and size")
		p.integral(p.primary(), p.start)
	}
	if p.files[number] {
		p.report(at, "there is a .file %d already", number)
	}
	put(&p.files, number, true)
	p.addText()
}

func (p *parser) loc() {
	p.recovery = (*parser).skipLineInBlock
	p.directive()
	own := p.position()
	end := p.pos
	if p.accept(',') {
		p.keyword("function_name")
		if p.directive() == "" {
			at := p.pos
			p.functionNames = append(p.functionNames, span{at, at + len(p.name("a label in .debug_str"))})
		}
		if p.accept('+') {
			p.count(math.MaxInt)
		}
		p.expect(',')
		p.keyword("inlined_at")
		p.callSite()
		p.require(p.start, "loc with inlined_at")
		end = p.pos
	}
	p.newPlaces = append(p.newPlaces, own)
	p.addTextTo(end)
}

func (p *parser) intermediateLoc() {
	p.recovery = (*parser).skipLineInBlock
	p.require(p.start, p.directive())
	p.position()
	p.addText()
}

func (p *parser) checkFunctionNames() {
	for _, s := range p.functionNames {
		if name := p.text[s.start:s.end]; len(p.mistakes) == 0 && !p.sectionLabels[name] {
			p.report(s.start, "there is no label %s in a .section", shorten(name))
		}
	}
}

// place is a file's number, a line and a column.
type place [3]uint32

func (p *parser) position() (at place) {
	for i := range at {
		at[i] = uint32(p.count(math.MaxInt))
	}
	return at
}

func (p *parser) callSite() {
	for _, known := range p.newPlaces {
		put(&p.places, known, struct{}{})
	}
	p.newPlaces = p.newPlaces[:0]
	at, site := p.here(), p.position()
	if _, known := p.places[site]; !known && len(p.mistakes) == 0 {
		p.report(at, "inlined_at must name the place of an earlier .loc")
	}
}

func (s *scanner) atDWARF() bool { return s.at(s.pos) == '@' && s.at(s.pos+1) == '@' }

// dwarf reads a line of debug data in the form that came before .section.
func (p *parser) dwarf() {
	p.recovery = (*parser).skipLine
	p.pos += len("@@")
	p.keyword("DWARF")
	p.skipLine()
	p.hasDebugData = true
	p.addText()
}

func (p *parser) keyword(word string) {
	if !p.acceptName(word) {
		p.unexpected(word)
	}
}

func (p *parser) section() {
	p.recovery = (*parser).skipToModuleStatement
	p.directive()
	if name := p.peekDirective(); name == "" || isDigit(name[0]) || ptx.ParseType(name) != 0 || startsModuleStatement(name) {
		p.unexpected("a section's name, such as .debug_info")
	}
	p.directive()
	p.note(p.start, p.module.RequireDirective("section"))
	p.addText()
	p.begin()
	p.expect('{')
	p.addBrace(ptx.OpenStatement)
	p.inSection, p.hasDebugData, p.sectionAt = true, true, p.start
}

func (p *parser) sectionStatement() {
	p.recovery = (*parser).skipLineInBlock
	word := p.peekDirective()
	switch t := ptx.ParseType(word); {
	case p.accept('}'):
		p.inSection = false
		p.addSectionData()
		p.addBrace(ptx.CloseStatement)
		return
	case t.Kind() == ptx.BitsKind && t.Bits() >= 8 && t.Bits() <= 64:
		p.pos += len(".") + len(word)
		if c := p.peek(); c == '-' || isDigit(c) {
			for p.datum(t); p.accept(','); {
				p.datum(t)
			}
		} else {
			p.labelDatum(t)
		}
	case startsModuleStatement(word):
		p.inSection = false
		p.report(p.start, "the .section has not ended; want a closing } before this")
		return
	default:
		name := p.name(".b8, .b16, .b32, .b64, a label or }")
		p.expect(':')
		if p.sectionLabels[name] {
			p.redeclared(name, p.start)
		}
		put(&p.sectionLabels, name, true)
	}
	if p.layout != nil {
		p.addText()
	}
}

// addSectionData adds all the lines of the section that ends here as one statement, unless a formatter has them already.
// They are most of a debug build, and only a few bytes each.
func (p *parser) addSectionData() {
	data := scanner{text: p.text[:p.start], pos: p.sectionAt + 1}
	if data.peek(); p.layout == nil && !p.onlyChecking && !data.atEnd() {
		p.add(p.textOf(span{data.pos, p.start}))
	}
}

func (p *parser) datum(t ptx.Type) {
	at, limit := p.here(), ^uint64(0)>>(64-t.Bits())
	if n, end := p.shortDecimal(at); end > at && n <= limit {
		p.pos = end
		return
	}
	if p.accept('-') {
		p.require(at, "section with a negative number")
		limit = limit/2 + 1
	}
	if p.integral(p.primary(), at).bits > limit && t.Bits() < 32 {
		p.fail(at, "this number does not fit in .%v", t)
	}
}

// labelDatum reads a label with an offset, or the difference of two.
func (p *parser) labelDatum(t ptx.Type) {
	at := p.here()
	if ptx.ParseType(p.peekDirective()) != 0 || p.directive() == "" {
		p.name("a number or a label")
	}
	switch {
	case t.Bits() < 32:
		p.fail(at, "a label needs .b32 or .b64")
	case p.accept('+'):
		p.require(at, "section with an offset")
		p.count(math.MaxInt)
	case p.accept('-'):
		p.require(at, "section with a difference")
		p.name("a label")
	}
}
