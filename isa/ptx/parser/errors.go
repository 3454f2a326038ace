package parser

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// Error is one mistake in a text. Lines and columns count from 1, and columns count bytes.
type Error struct {
	File         string
	Line, Column int
	Message      string
}

// Error returns "file:line:column: what, and what would be right".
func (e *Error) Error() string {
	return fmt.Sprintf("%s:%d:%d: %s", e.File, e.Line, e.Column, e.Message)
}

// ErrorList is all the mistakes in a text, in order.
type ErrorList []*Error

// Error returns one line for each mistake.
func (l ErrorList) Error() string {
	lines := make([]string, len(l))
	for i, e := range l {
		lines[i] = e.Error()
	}
	return strings.Join(lines, "\n")
}

// Unwrap returns the mistakes, so that errors.As finds the first.
func (l ErrorList) Unwrap() []error {
	all := make([]error, len(l))
	for i, e := range l {
		all[i] = e
	}
	return all
}

type mistake struct {
	at      int
	message string
}

// abandon is the panic that leaves a statement after a mistake. It never leaves the package.
type abandon struct{}

// attempt reports whether read returned without abandoning a statement.
func (p *parser) attempt(read func()) (finished bool) {
	defer func() {
		if r := recover(); r != nil && r != (abandon{}) {
			panic(r)
		}
	}()
	read()
	return true
}

// report notes a mistake after which the statement can still be read.
func (p *parser) report(at int, format string, args ...any) {
	if !p.gaveUp() {
		p.mistakes = append(p.mistakes, mistake{at, fmt.Sprintf(format, args...)})
	}
}

// fail notes a mistake and abandons the statement.
func (p *parser) fail(at int, format string, args ...any) {
	p.report(at, format, args...)
	panic(abandon{})
}

// stop notes a mistake after which nothing more can be read.
func (p *parser) stop(at int, format string, args ...any) {
	p.report(at, format, args...)
	p.stopped = true
	panic(abandon{})
}

func (p *parser) check(at int, err error) {
	if err != nil {
		p.fail(at, "%v", err)
	}
}

// note is like check, but goes on with the statement.
func (p *parser) note(at int, err error) {
	if err != nil {
		p.report(at, "%v", err)
	}
}

func (p *parser) gaveUp() bool { return p.stopped || p.maxErrors > 0 && len(p.mistakes) > p.maxErrors }

// unexpected fails at the next token.
func (p *parser) unexpected(want string) {
	c := p.peek()
	switch {
	case p.atEnd():
		p.stop(p.lastTokenEnd(), "the text ends here; want %s", want)
	case strings.HasPrefix(p.text[p.pos:], "/*"):
		p.stop(p.pos, "this comment never ends; want */")
	case p.startLine == p.failedLine:
		panic(abandon{}) // most likely the rest of a statement that a stray semicolon has cut short
	case c == '#':
		p.fail(p.pos, "this is a directive for the C preprocessor; run that first, as with cpp -P")
	case c > '~' || c < ' ':
		r, _ := utf8.DecodeRuneInString(p.text[p.pos:])
		p.fail(p.pos, "unexpected character %U; outside comments, PTX is printable ASCII", r)
	}
	p.fail(p.pos, "unexpected %s; want %s", cmp.Or(punctuationNames[c], shorten(p.text[p.pos:p.tokenEnd(p.pos)])), want)
}

// punctuationNames are for the characters that would get lost in the punctuation of a message.
var punctuationNames = [utf8.RuneSelf]string{';': "semicolon", ',': "comma", ':': "colon"}

// shorten keeps a message readable when it quotes a huge token.
func shorten(token string) string {
	const longest = 200
	if len(token) > longest {
		return token[:longest] + "..."
	}
	return token
}

// lastTokenEnd returns where the statement so far ends, without the space and comments after it.
func (p *parser) lastTokenEnd() int {
	end := p.start
	for s := (scanner{text: p.text[:p.pos], pos: p.start}); ; s.pos = end {
		if s.peek(); s.atEnd() {
			return end
		}
		end = s.tokenEnd(s.pos)
	}
}

// semicolon ends a statement. If one is missing at the end of a line, the next line is still a statement of its own.
func (p *parser) semicolon(want string) {
	if p.accept(';') {
		return
	}
	end := p.lastTokenEnd()
	if !p.atEnd() && !strings.Contains(p.text[end:p.pos], "\n") {
		p.unexpected(want)
	}
	p.report(end, "the statement does not end; want %s", want)
	p.stopped = p.stopped || p.atEnd()
	if !p.atStatement() {
		panic(abandon{})
	}
}

// atStatement guesses whether a statement starts here, rather than a further operand.
func (p *parser) atStatement() bool {
	s := p.scanner
	if c := s.peek(); c == '[' || isDigit(c) {
		return false
	}
	s.pos = s.tokenEnd(s.pos)
	return s.peek() != ',' && (s.peek() != ';' || p.peek() != '%')
}

// errors turns the mistakes' offsets into lines and columns, in one pass over the text.
func (p *parser) errors(file string) error {
	if len(p.mistakes) == 0 {
		return nil
	}
	slices.SortStableFunc(p.mistakes, func(a, b mistake) int { return cmp.Compare(a.at, b.at) })
	list := make(ErrorList, len(p.mistakes))
	line, lineStart, counted := 1, 0, 0
	for i, m := range p.mistakes {
		passed := p.text[counted:m.at]
		if last := strings.LastIndexByte(passed, '\n'); last >= 0 {
			line, lineStart = line+strings.Count(passed, "\n"), counted+last+1
		}
		counted = m.at
		list[i] = &Error{file, line, m.at - lineStart + 1, m.message}
	}
	if p.maxErrors > 0 && len(list) > p.maxErrors {
		list[len(list)-1].Message = "too many mistakes; the rest of the text was not read"
	}
	return list
}

// skipStatement moves past the next semicolon, or up to the brace that closes the block.
// Later uses of the names on the way are not reported, since the statement may have been meant to declare them.
func (p *parser) skipStatement() {
	for braces := 0; !p.accept(';') && !p.atEnd(); p.pos = p.tokenEnd(p.pos) {
		c := p.peek()
		if c == '{' {
			braces++
		} else if c == '}' {
			if braces == 0 && p.pos > p.start && p.stream != nil && p.atBlockEnd() {
				break
			}
			braces = max(braces-1, 0)
		}
	}
	p.excuseNames(p.start, p.pos)
}

// skipDeclaration moves past a failed declaration outside functions, which may have been meant as a function's header.
func (p *parser) skipDeclaration() {
	ahead := p.scanner
	if ahead.skipTo("{;=") == '{' {
		p.skipHeader()
	} else {
		p.skipStatement()
	}
}

// atBlockEnd guesses whether the brace here closes a block, rather than straying into a statement.
func (p *parser) atBlockEnd() bool {
	after := scanner{text: p.text, pos: p.pos + 1}
	c := after.peek()
	return after.atEnd() || c == '}' || after.line > 0 && c != ',' && c != ';'
}

// skipLine is for directives that have no semicolon.
func (p *parser) skipLine() { p.skipLineUpTo(0) }

// skipLineInBlock is like skipLine, but leaves a brace that closes the block.
func (p *parser) skipLineInBlock() { p.skipLineUpTo('}') }

func (p *parser) skipLineUpTo(stop byte) {
	for line := p.line; ; p.pos = p.tokenEnd(p.pos) {
		if c := p.peek(); p.atEnd() || p.line != line || c == stop && stop != 0 {
			return
		}
	}
}

// skipToModuleStatement moves to the next line that starts with something that only a module has.
func (p *parser) skipToModuleStatement() {
	for p.skipLine(); !p.atEnd() && !startsModuleStatement(p.peekDirective()); {
		p.skipLine()
	}
	p.excuseNames(p.start, p.pos)
}

func startsModuleStatement(directive string) bool {
	return linkageOf(directive) != 0 || slices.Contains([]string{
		"entry", "func", "file", "section", "alias", "global", "const", "metadata_section", "nv_intermediate_source_section",
	}, directive)
}

func tooLarge(file string, size, limit int) error {
	return ErrorList{{file, 1, 1, fmt.Sprintf("the text has %d bytes; the limit is %d", size, limit)}}
}
