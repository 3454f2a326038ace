package parser

import (
	"math"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// This file reads debug data. It is checked and then kept as text, since nothing else depends on it.

type debugState struct {
	inSection     bool
	files         map[int]bool
	sectionLabels map[string]bool
	texts         textArena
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
	p.recovery = (*parser).skipLine
	p.directive()
	p.position()
	if p.accept(',') {
		p.keyword("function_name")
		if p.directive() == "" {
			p.name("a label in .debug_str")
		}
		if p.accept('+') {
			p.count(math.MaxInt)
		}
		p.expect(',')
		p.keyword("inlined_at")
		p.position()
		p.require(p.start, "loc with inlined_at")
	}
	p.addText()
}

// position reads a file's number, a line and a column.
func (p *parser) position() {
	for range 3 {
		p.count(math.MaxInt)
	}
}

func (p *parser) keyword(word string) {
	if !p.acceptName(word) {
		p.unexpected(word)
	}
}

func (p *parser) section() {
	p.recovery = (*parser).skipToModuleStatement
	p.directive()
	if p.directive() == "" {
		p.unexpected("a section's name, such as .debug_info")
	}
	p.note(p.start, p.module.RequireDirective("section"))
	p.addText()
	p.start, p.startLine = p.here(), p.line
	p.expect('{')
	p.add(p.module.TextStatement(ptx.OpenStatement, ""))
	p.inSection = true
}

func (p *parser) sectionStatement() {
	p.recovery = (*parser).skipLine
	word := p.peekDirective()
	switch t := ptx.ParseType(word); {
	case p.accept('}'):
		p.inSection = false
		p.add(p.module.TextStatement(ptx.CloseStatement, ""))
		return
	case t.Kind() == ptx.BitsKind && t.Bits() >= 8 && t.Bits() <= 64:
		if p.directive(); t == ptx.B16 {
			p.require(p.start, "section with .b16 data")
		}
		p.list(func() { p.datum(t) })
	case startsModuleStatement(word):
		p.inSection = false
		p.report(p.start, "the .section has not ended; want a closing } before this")
		return
	default:
		name := p.name(".b8, .b16, .b32, .b64, a label or }")
		p.expect(':')
		p.require(p.start, "section with a label")
		if p.sectionLabels[name] {
			p.redeclared(name, p.start)
		}
		put(&p.sectionLabels, name, true)
	}
	p.addText()
}

// datum reads a number, a label with an offset, or the difference of two labels.
func (p *parser) datum(t ptx.Type) {
	c, at := p.peek(), p.pos
	if c == '-' || isDigit(c) {
		limit := ^uint64(0) >> (64 - t.Bits())
		if p.accept('-') {
			p.require(at, "section with a negative number")
			limit = limit/2 + 1
		}
		if p.integral(p.primary(), at).bits > limit {
			p.fail(at, "this number does not fit in .%v", t)
		}
		return
	}
	if p.directive() == "" {
		p.name("a number or a label")
	}
	switch {
	case t.Bits() < 32:
		p.fail(at, "a label needs .b32 or .b64")
	case p.accept('+'):
		p.require(at, "section with an offset")
		p.integer()
	case p.accept('-'):
		p.require(at, "section with a difference")
		p.name("a label")
	}
}
