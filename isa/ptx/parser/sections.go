package parser

import (
	"math"
	"strings"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// This file reads the sections that hold records and source code for tools. They are checked and then kept as text.

// piece reads a part of a section that has a line to itself.
func (p *parser) piece(read func()) {
	p.begin()
	read()
	p.addText()
}

// braced reads a pair of braces and what is between them.
func (p *parser) braced(inside func()) {
	p.begin()
	p.expect('{')
	p.addBrace(ptx.OpenStatement)
	inside()
	p.begin()
	p.expect('}')
	p.addBrace(ptx.CloseStatement)
}

func (p *parser) expectDirective(word string) {
	if !p.acceptDirective(word) {
		p.unexpected("." + word)
	}
}

func (p *parser) metadataSection() {
	p.recovery = (*parser).skipToModuleStatement
	p.piece(func() { p.require(p.start, p.directive()) })
	if p.hasMetadata {
		p.report(p.start, "a module has only one .metadata_section")
	}
	p.hasMetadata = true
	p.braced(func() {
		if p.peekDirective() == "metadata_domain" {
			p.piece(p.metadataDomain)
		}
		for records := map[int]bool{}; p.peek() != '}'; {
			p.metadata(records)
		}
	})
}

func (p *parser) metadataDomain() {
	p.directive()
	if at := p.here(); p.count(math.MaxInt32) != 1 {
		p.fail(at, "the only .metadata_domain is 1")
	}
	p.require(p.start, "metadata_section with a domain")
}

// metadata reads a record, which is a name and some values, and adds its number to those before it.
func (p *parser) metadata(records map[int]bool) {
	var number int
	p.piece(func() {
		p.expectDirective("metadata")
		at := p.here()
		if number = p.count(math.MaxInt32); records[number] {
			p.report(at, "there is a .metadata %d already", number)
		}
	})
	p.braced(func() {
		p.piece(func() {
			p.quoted()
			p.expect(',')
		})
		for more := true; more; {
			p.piece(func() {
				p.metadataValue(records)
				more = p.accept(',')
			})
		}
	})
	records[number] = true
}

func (p *parser) metadataValue(records map[int]bool) {
	switch t := ptx.ParseType(p.peekDirective()); {
	case p.peek() == '"':
		p.quoted()
	case p.acceptDirective("metadata_index"):
		if at, number := p.here(), p.count(math.MaxInt32); !records[number] {
			p.report(at, "there is no .metadata %d before this", number)
		}
	case p.acceptDirective("metadata_label"):
		at := p.here()
		p.declare(&ptx.Symbol{Name: p.quoted(), Kind: ptx.EventLabelSymbol}, at)
	case t != 0 && t.Register() == t:
		if p.directive(); !isDigit(p.peek()) {
			p.unexpected("a number")
		}
		p.integral(p.primary(), p.start)
	default:
		p.unexpected("a string, a type and a number, .metadata_index or .metadata_label")
	}
}

func (p *parser) sourceSection() {
	p.recovery = (*parser).skipToModuleStatement
	p.piece(func() { p.require(p.start, p.directive()) })
	p.braced(func() {
		for p.peek() != '}' {
			p.piece(func() { p.expectDirective("code_block") })
			p.braced(p.codeBlock)
		}
	})
}

func (p *parser) codeBlock() {
	p.piece(func() {
		p.field("ir_name")
		p.quoted()
	})
	p.piece(func() {
		p.field("sourceFileName")
		if at, number := p.here(), p.count(math.MaxInt32); !p.files[number] {
			p.report(at, "there is no .file %d before this", number)
		}
	})
	p.sourceText()
}

// field reads a directive and the colon that is part of its name.
func (p *parser) field(name string) {
	if p.expectDirective(name); p.at(p.pos) != ':' {
		p.fail(p.pos, "want a colon right after .%s", name)
	}
	p.pos++
}

// sourceText reads from .source_begin to the line that has only .source_end. The lines between are not PTX, and stay as they are.
func (p *parser) sourceText() {
	const closer = ".source_end"
	p.begin()
	p.expectDirective("source_begin")
	for line := range strings.Lines(p.text[p.pos:]) {
		first := p.line == p.startLine
		if first && strings.TrimSpace(line) != "" {
			p.fail(p.pos, "the source starts on the line after .source_begin")
		}
		if strings.TrimSpace(line) == closer {
			p.pos += strings.Index(line, closer) + len(closer)
			p.addVerbatim()
			return
		}
		p.pos, p.line = p.pos+len(line), p.line+1
	}
	p.stop(p.start, "this source never ends; want a line with only "+closer)
}

// addVerbatim adds the statement just read with nothing changed but its line ends. It holds no comments.
func (p *parser) addVerbatim() {
	if p.layout != nil {
		p.keepGap(p.start, false)
		p.layout.copied = p.pos
	}
	p.add(ptx.Internal.TextStatement(p.module, ptx.TextStatement, strings.ReplaceAll(p.text[p.start:p.pos], "\r\n", "\n")))
}
