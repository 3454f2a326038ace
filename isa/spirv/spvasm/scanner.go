package spvasm

import (
	"math/bits"
	"strconv"
	"strings"
)

// scanner cuts text into tokens. Lines mean nothing: an instruction ends where the next one starts.
type scanner struct {
	text  string
	token string // empty at the end
	start int    // of token
	ahead int    // where the token after it starts

	lineEndsKnown, allCRLF bool
}

const eightSpaces = 0x20202020_20202020

// punctuation is the one-byte tokens, which only OpUnknown has.
const punctuation = "(,)"

// special marks the bytes that end a token or quote a part of it.
var special = [256]bool{' ': true, '\t': true, '\r': true, '\n': true, ';': true, '(': true, ',': true, ')': true, '"': true, '\\': true}

func newScanner(text string) scanner {
	s := scanner{text: text, ahead: skipBlanks(text, 0)}
	s.next()
	return s
}

func (s *scanner) next() {
	text, start := s.text, s.ahead
	end := start
	if start < len(text) && !special[text[start]] {
		end = skipOrdinary(text, start+1)
	}
	for end < len(text) && !special[text[end]] {
		end++
	}
	if end < len(text) && (end == start || text[end] == '"' || text[end] == '\\') {
		end = unusualEnd(text, start)
	}
	ahead := end
	if end+16 < len(text) { // one space, or a new line and its indent, with no loop
		switch text[end] {
		case ' ':
			ahead++
		case '\n':
			ahead += 1 + bits.TrailingZeros64(load64(text[end+1:])^eightSpaces)/8
		}
	}
	s.token, s.start, s.ahead = text[start:end], start, ahead
	if ahead < len(text) && special[text[ahead]] {
		s.ahead = skipBlanks(text, ahead)
	}
}

// skipOrdinary passes over bytes that cannot be special, eight at a time. It may stop early.
func skipOrdinary(text string, at int) int {
	const ones, tops = 0x01010101_01010101, 0x80808080_80808080
	for ; at+8 <= len(text); at += 8 {
		// The first byte that is below '-', or is ';' or '\\', borrows in one of these, which sets its top bit.
		word := load64(text[at:])
		if found := ((word - '-'*ones) | ((word ^ ';'*ones) - ones) | ((word ^ '\\'*ones) - ones)) & tops; found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	return at
}

// unusualEnd returns the end of a token that is punctuation, or has quotes or escapes.
func unusualEnd(text string, at int) int {
	if strings.IndexByte(punctuation, text[at]) >= 0 {
		return at + 1
	}
	for inQuotes := false; at < len(text); at++ {
		switch c := text[at]; {
		case !special[c]:
		case c == '\\':
			at++
		case c == '"':
			inQuotes = !inQuotes
		case !inQuotes:
			return at
		}
	}
	return len(text)
}

// skipBlanks passes over white space and comments.
func skipBlanks(text string, at int) int {
	for inComment := false; at < len(text); at++ {
		switch c := text[at]; {
		case c == ' ':
		case c == '\n':
			inComment = false
		case c == ';':
			inComment = true
		case !inComment && c != '\t' && c != '\r':
			return at
		}
	}
	return at
}

// atInstruction reports whether the operands have ended.
func (s *scanner) atInstruction() bool {
	if s.token == "" {
		return true
	}
	if s.token[0] == '%' {
		return s.ahead < len(s.text) && s.text[s.ahead] == '='
	}
	return isInstructionName(s.token)
}

func isInstructionName(token string) bool {
	return len(token) > len(opPrefix) && strings.HasPrefix(token, opPrefix) && token[len(opPrefix)]-'A' <= 'Z'-'A'
}

// unquote returns the text of the current token, if it is a string.
func (s *scanner) unquote() (text string, ok bool) {
	last := len(s.token) - 1
	if last < 1 || s.token[0] != '"' || s.token[last] != '"' {
		return "", false
	}
	text = s.token[1:last]
	if strings.Contains(text, "\r\n") && s.linesEndInCRLF() {
		text = strings.ReplaceAll(text, "\r\n", "\n")
	}
	if !strings.Contains(text, `\`) {
		return text, true
	}
	plain := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' {
			i++
		}
		if i < len(text) {
			plain = append(plain, text[i])
		}
	}
	return string(plain), true
}

// linesEndInCRLF tells a file that was saved on Windows from one whose strings hold source text that was.
func (s *scanner) linesEndInCRLF() bool {
	if !s.lineEndsKnown {
		s.lineEndsKnown = true
		s.allCRLF = strings.Count(s.text, "\r\n") == strings.Count(s.text, "\n")
	}
	return s.allCRLF
}

// found describes the current token for a message.
func (s *scanner) found() string {
	if s.token == "" {
		return "the end of the text"
	}
	return quoted(s.token)
}

// quoted returns a piece of the user's text as one short line.
func quoted(text string) string {
	const most = 60
	if len(text) > most {
		return strconv.Quote(strings.ToValidUTF8(text[:most], "")) + "..."
	}
	return strconv.Quote(text)
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func isNameByte(c byte) bool { return c|0x20-'a' <= 'z'-'a' || isDigit(c) || c == '_' }
