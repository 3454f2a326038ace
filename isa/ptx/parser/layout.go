package parser

import (
	"math"
	"strings"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// This file keeps what a formatter must not lose. It goes over each statement a second time, so that plain parsing pays nothing for it.

type span struct{ start, end int }

type layout struct {
	copied  int    // the end of the last token or comment that has been dealt with
	opened  bool   // the last statement opened a block, so no blank line follows
	scalars []span // the operands and elements of the instruction being read
}

// keepLayout adds the comments and blank lines before and within the statement that has just been read.
func (p *parser) keepLayout() {
	if p.layout != nil && p.layout.copied <= p.start {
		p.keepAround(span{p.start, p.pos})
	}
}

func (p *parser) keepHeader(statements []span) {
	if p.layout == nil {
		return
	}
	for _, s := range statements {
		p.keepAround(s)
		p.append(p.textOf(s))
	}
	ptx.Internal.SetVerbatim(p.module)
}

func (p *parser) keepEnd() {
	if p.layout != nil {
		p.keepGap(len(p.text), true)
	}
}

func (p *parser) keepAround(statement span) {
	p.keepGap(statement.start, p.text[statement.start] == '}')
	if text := p.text[statement.start:statement.end]; !mayHoldComment(text) {
		p.layout.copied = statement.start + len(strings.TrimRight(text, " \t\n\v\f\r"))
	} else {
		p.keepInnerComments(statement)
	}
	p.layout.opened = p.text[p.layout.copied-1] == '{'
}

func (p *parser) keepInnerComments(statement span) {
	var inner []ptx.Inst
	anchored := 0 // how many of them a delimiter has followed
	s := scanner{text: p.text[:statement.end], pos: statement.start}
	delimiters, inItem := 0, false
	for !s.atEnd() {
		isDelimiter := ptx.Internal.IsDelimiter(s.text[s.pos])
		if inItem = !isDelimiter; isDelimiter {
			delimiters, anchored = delimiters+1, len(inner)
		}
		end := s.tokenEnd(s.pos)
		s.pos, p.layout.copied = end, end
		if s.peek(); s.atEnd() {
			break
		}
		for comment := range p.comments(end, s.pos) {
			inner = append(inner, ptx.Internal.InnerComment(p.module, p.commentText(comment), delimiters, inItem, strings.Contains(p.text[end:comment.start], "\n")))
			end = comment.end
		}
	}
	for _, comment := range inner {
		if anchored < len(inner) { // The last comment cannot stand inside the statement, and comments must keep their order.
			comment = ptx.Internal.TextStatement(p.module, ptx.TextStatement, p.module.TextOf(comment))
		}
		p.append(comment)
	}
}

// keepGap adds the comments and blank lines up to the next statement. No blank line is kept before one that closes a block.
func (p *parser) keepGap(next int, closes bool) {
	l := p.layout
	keepBlank := func(end int) {
		if l.copied > 0 && !l.opened && strings.Count(p.text[l.copied:end], "\n") > 1 {
			p.append(ptx.Internal.TextStatement(p.module, ptx.TextStatement, ""))
		}
	}
	for comment := range p.comments(l.copied, next) {
		kind := ptx.TrailingCommentStatement
		if l.copied == 0 || strings.Contains(p.text[l.copied:comment.start], "\n") {
			keepBlank(comment.start)
			kind, l.opened = ptx.TextStatement, false
		}
		p.append(ptx.Internal.TextStatement(p.module, kind, p.commentText(comment)))
		l.copied = comment.end
	}
	if !closes {
		keepBlank(next)
	}
}

// comments yields the comments in a stretch of text that has only them and space.
func (p *parser) comments(start, end int) func(yield func(span) bool) {
	return func(yield func(span) bool) {
		for i := start; i < end; i++ {
			if c := p.text[i]; c == '/' || c == '#' {
				comment := span{i, p.commentEnd(i)}
				if i = max(i, comment.end-1); !yield(comment) {
					return
				}
			}
		}
	}
}

// commentText returns a comment without space at the ends of its lines.
func (p *parser) commentText(comment span) string {
	const space = " \t\r\v\f\x00"
	text := p.text[comment.start:comment.end]
	if !strings.Contains(text, "\n") {
		return strings.TrimRight(text, space)
	}
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, space)
	}
	return strings.Join(lines, "\n")
}

// noteScalar remembers where the operand or element just read was written, when formatting.
func (p *parser) noteScalar(start int) {
	if p.layout != nil {
		p.layout.scalars = append(p.layout.scalars, span{start, p.pos})
	}
}

// keepSpellings makes the instruction just added print its operands as they were written.
// This is not only for appearance: in debug builds ptxas makes other code for [%SP+0] than for [%SP].
func (p *parser) keepSpellings() {
	f, written := p.function, p.layout.scalars
	in := f.Body[len(f.Body)-1]
	operands := f.Operands(in)
	for i := range operands {
		scalars := operands[i : i+1]
		if c := p.text[p.offsets[i]]; c == '{' || c == '(' && p.isCall {
			scalars = f.Elements(in, i)
		}
		for n := range scalars {
			if s := written[n]; scalars[n].Kind() == ptx.VectorOperand || !p.isName(s) && !p.isSmallDecimal(s) {
				scalars[n] = p.spelled(written[n])
			}
		}
		written = written[len(scalars):]
	}
}

// isName reports whether a stretch of text is one name alone, which the records keep.
func (p *parser) isName(s span) bool {
	if p.text[s.start] == '%' && p.span(s.start+1, wordClass) == s.end {
		return true
	}
	rest := scanner{text: p.text[:s.end], pos: s.start}
	name := rest.peekName()
	rest.pos += len(name)
	rest.peek()
	return name != "" && name != warpSize && rest.atEnd()
}

// isSmallDecimal reports whether a stretch of text is a number that prints as it is written.
func (p *parser) isSmallDecimal(s span) bool {
	n, end := p.shortDecimal(s.start)
	return end == s.end && n <= math.MaxInt32
}

func (p *parser) spelled(s span) ptx.Operand {
	text := p.texts.tidy(p.text[s.start:s.end])
	if base, offset, found := strings.Cut(text, " +"); found && startsName(text[0]) {
		text = base + "+" + strings.TrimPrefix(offset, " ")
	}
	return ptx.Internal.Spelled(p.module, text)
}

// addText adds the statement just read as it is written, but for comments. Only a formatter also evens out its spaces.
func (p *parser) addText() { p.addTextTo(p.pos) }

func (p *parser) addTextTo(end int) {
	if !p.onlyChecking {
		p.add(p.textOf(span{p.start, end}))
	}
}

func (p *parser) addBrace(kind ptx.StatementKind) {
	if !p.onlyChecking {
		p.add(ptx.Internal.TextStatement(p.module, kind, ""))
	}
}

func (p *parser) textOf(s span) ptx.Inst {
	text := p.text[s.start:s.end]
	if p.layout != nil || mayHoldComment(text) {
		text = p.texts.tidy(text)
	} else if text = strings.TrimRight(text, " \t\n"); strings.IndexByte(text, '\r') >= 0 {
		text = p.texts.tidy(text)
	}
	return ptx.Internal.TextStatement(p.module, ptx.TextStatement, text)
}

func mayHoldComment(text string) bool {
	return strings.IndexByte(text, '/') >= 0 || strings.IndexByte(text, '#') >= 0
}

// textArena holds many short strings in few allocations.
type textArena struct{ chunk strings.Builder }

// isTidy is a quick test that most lines of debug data pass: only words, with one space between them.
func isTidy(text string) bool {
	for i := range len(text) {
		if c := text[i]; classes[c]&mnemonicClass == 0 && (c != ' ' || i == 0 || i == len(text)-1 || text[i-1] == ' ') {
			return false
		}
	}
	return true
}

// tidy returns text without comments, with one space after each comma and at most one between other tokens.
func (a *textArena) tidy(text string) string {
	if isTidy(text) {
		return text
	}
	if room := 2 * len(text); a.chunk.Cap()-a.chunk.Len() < room {
		size := max(room, min(2*a.chunk.Cap(), 1<<16), 256)
		a.chunk = strings.Builder{}
		a.chunk.Grow(size)
	}
	first := a.chunk.Len()
	var last byte
	for s, end := (scanner{text: text}), 0; ; s.pos = end {
		c := s.peek()
		if s.atEnd() {
			return a.chunk.String()[first:]
		}
		if last == ',' || s.pos > end && last != '(' && c != ',' && c != ';' && c != ')' && c != ':' {
			a.chunk.WriteByte(' ')
		}
		last, end = c, s.tokenEnd(s.pos)
		a.chunk.WriteString(text[s.pos:end])
	}
}
