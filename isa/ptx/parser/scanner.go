package parser

import (
	"strings"
	"unicode/utf8"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// scanner reads characters. There are no token records: each part of the parser asks for what it expects next.
type scanner struct {
	text    string
	pos     int
	line    uint32
	stopped bool
}

// The classes of characters, as bits of classes.
const (
	wordClass     = 1 << iota // goes on a name: a letter, a digit, _ or $
	startClass                // starts a name: a letter, _, $ or %
	mnemonicClass             // goes on a mnemonic: those of wordClass, and the dot
	spaceClass                // space, or what may start a comment

	letterClass = wordClass | startClass | mnemonicClass
)

var classes = [256]uint8{
	'\t': 8, '\n': 8, '\v': 8, '\f': 8, '\r': 8, ' ': 8, '/': 8, '#': 8, '%': 2, '.': 4, '$': 7, '_': 7,
	'0': 5, 5, 5, 5, 5, 5, 5, 5, 5, 5,
	'A': 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7,
	'a': 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7,
}

func isDigit(c byte) bool    { return c-'0' < 10 }
func startsName(c byte) bool { return classes[c]&startClass != 0 }

func (s *scanner) atEnd() bool { return s.pos >= len(s.text) }

// at returns the character at an offset, or 0 past the end.
func (s *scanner) at(i int) byte {
	if uint(i) < uint(len(s.text)) {
		return s.text[i]
	}
	return 0
}

// peek moves to the next token and returns its first character, or 0 at the end.
func (s *scanner) peek() byte {
	if i := uint(s.pos); i < uint(len(s.text)) && classes[s.text[i]] != spaceClass {
		return s.text[i]
	}
	return s.skipSpace()
}

func (s *scanner) skipSpace() byte {
	text, i := s.text, s.pos
	for ; uint(i) < uint(len(text)); i++ {
		c := text[i]
		switch {
		case classes[c] != spaceClass:
			s.pos = i
			return c
		case c == '\n':
			s.line++
		case c > ' ':
			end := s.commentEnd(i)
			if end == i {
				s.pos = i
				return c
			}
			if text[i+1] == '*' {
				s.line += uint32(strings.Count(text[i:end], "\n"))
			}
			i = end - 1
		}
	}
	s.pos = len(text)
	return 0
}

// commentEnd returns the end of the comment that starts at i, or else i. A preprocessor's line marker counts as one.
func (s *scanner) commentEnd(i int) int {
	rest := s.text[i:]
	switch {
	case strings.HasPrefix(rest, "/*"):
		if n := strings.Index(rest[2:], "*/"); n >= 0 {
			return i + n + len("/**/")
		}
	case strings.HasPrefix(rest, "//") || isLineMarker(rest):
		if n := strings.IndexByte(rest, '\n'); n >= 0 {
			return i + n
		}
		return len(s.text)
	}
	return i
}

func isLineMarker(text string) bool {
	rest, marked := strings.CutPrefix(text, "#")
	rest = strings.TrimLeft(strings.TrimPrefix(strings.TrimLeft(rest, " \t"), "line"), " \t")
	return marked && rest != "" && isDigit(rest[0])
}

// accept moves past the next token if it is the character c.
func (s *scanner) accept(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.pos++
	return true
}

// span returns the end of the run of characters of a class that starts at i.
func (s *scanner) span(i int, class uint8) int {
	text := s.text
	for uint(i) < uint(len(text)) && classes[text[i]]&class != 0 {
		i++
	}
	return i
}

// tokenEnd returns the end of the token at i, roughly: it serves to skip and to quote text, not to read it.
func (s *scanner) tokenEnd(i int) int {
	switch c := s.at(i); {
	case c == '"':
		if n := strings.IndexAny(s.text[i+1:], "\"\n"); n >= 0 && s.text[i+1+n] == '"' {
			return i + n + 2
		}
	case c == '/' && s.at(i+1) == '*':
		return len(s.text) // peek stops only at a comment that never ends
	case classes[c]&(startClass|mnemonicClass) != 0:
		return s.span(i+1, mnemonicClass)
	}
	return min(i+1, len(s.text))
}

// skipTo moves to the next token that is one of some characters and returns it, or 0 at the end.
func (s *scanner) skipTo(stops string) byte {
	for strings.IndexByte(stops, s.peek()) < 0 && !s.atEnd() {
		s.pos = s.tokenEnd(s.pos)
	}
	return s.peek()
}

// peekName returns the name that comes next, or "".
func (s *scanner) peekName() string {
	if !startsName(s.peek()) {
		return ""
	}
	return s.text[s.pos:s.span(s.pos+1, wordClass)]
}

// peekDirective returns the word after the dot that comes next, or "".
func (s *scanner) peekDirective() string {
	if s.peek() != '.' {
		return ""
	}
	return s.text[s.pos+1 : s.span(s.pos+1, wordClass)]
}

// directive moves past the dot and word that come next, if any, and returns the word.
func (s *scanner) directive() string {
	word := s.peekDirective()
	if word != "" {
		s.pos += 1 + len(word)
	}
	return word
}

func (s *scanner) acceptDirective(word string) bool {
	return s.peekDirective() == word && s.directive() != ""
}

func (s *scanner) acceptName(name string) bool {
	if s.peekName() != name {
		return false
	}
	s.pos += len(name)
	return true
}

// here returns the offset of the next token.
func (s *scanner) here() int {
	s.peek()
	return s.pos
}

func (p *parser) expect(c byte) {
	if !p.accept(c) {
		p.unexpected(string(rune(c)))
	}
}

// name reads an identifier.
func (p *parser) name(want string) string {
	name := p.peekName()
	if !isIdentifier(name) {
		p.unexpected(want)
	}
	p.pos += len(name)
	return name
}

// isIdentifier is [ptx.IsIdentifier] for what peekName returns. A longer name that starts with a sign needs no second look.
func isIdentifier(name string) bool {
	return len(name) > 1 && (name[0] == '$' || name[0] == '%' || name[0] == '_') || ptx.IsIdentifier(name)
}

// quoted reads a string and returns it without its quotes.
func (p *parser) quoted() string {
	if p.peek() != '"' {
		p.unexpected("a string in double quotes")
	}
	start := p.pos
	if p.pos = p.tokenEnd(start); p.pos == start+1 {
		p.fail(start, "this string does not end on its line; want a closing \"")
	}
	text := p.text[start+1 : p.pos-1]
	if i := strings.IndexFunc(text, func(r rune) bool { return r == 0 || r >= utf8.RuneSelf }); i >= 0 {
		p.fail(start+1+i, "a string can hold only ASCII characters")
	}
	return text
}

// list reads items with commas between them.
func (p *parser) list(item func()) {
	for item(); p.accept(','); {
		item()
	}
}

// closeList reads the bracket that ends a list.
func (p *parser) closeList(closer byte) {
	if !p.accept(closer) {
		p.unexpected("a comma or " + string(rune(closer)))
	}
}
