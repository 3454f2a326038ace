package ptx

import (
	"bytes"
	"slices"
	"strings"
)

// This file lets a formatter keep what the records alone would lose: how an operand was written, and comments inside statements.

// spelled returns an operand that prints as text, such as "0xFF", "%SP+0" or "table[1]", and means nothing else.
// A formatter puts it in the place of one that has been checked.
func (m *Module) spelled(text string) Operand {
	return Operand{tag: uint32(IntOperand), index: m.textStatement(TextStatement, text).index + 1}
}

// zeroOffsetsOf returns the indexes of an instruction's operands that print with +0.
func (m *Module) zeroOffsetsOf(in Inst) []uint32 {
	if m.zeroOffsets == nil {
		return nil
	}
	return m.findZeroOffsets(in)
}

func (m *Module) findZeroOffsets(in Inst) []uint32 {
	first, _ := slices.BinarySearch(m.zeroOffsets, in.index)
	end, _ := slices.BinarySearch(m.zeroOffsets, in.index+uint32(len(in.variant().Operands)))
	return m.zeroOffsets[first:end]
}

// isElement reports whether o is written as an array's element.
func (m *Module) isElement(o Operand) bool {
	return o.Kind() == IndexedOperand || o.Kind() == IntOperand && o.index != 0 && strings.HasSuffix(m.texts[o.index-1], "]")
}

func (m *Module) appendLiteral(b []byte, o Operand) []byte {
	if o.index != 0 && int(o.index) <= len(m.texts) {
		return append(b, m.texts[o.index-1]...)
	}
	return appendNumber(b, o)
}

// delimiterSet holds the characters by which a comment finds its place in a statement, however that is spaced.
const delimiterSet = ",;(){}"

// The low bits of an inner comment's place.
const (
	onOwnLine = 1 << iota
	endsItem
	placeShift = iota
)

// innerComment returns a comment to be printed inside the statement that follows it, after so many of its delimiters:
// either directly, or after the item that comes next. It starts a new line if ownLine is set.
func (m *Module) innerComment(text string, delimiters int, afterItem, ownLine bool) Inst {
	in := m.textStatement(InnerCommentStatement, text)
	in.guard = uint32(delimiters)<<placeShift | endsItem*uint32(flag(afterItem)) | onOwnLine*uint32(flag(ownLine))
	return in
}

// appendCommented appends a printed statement with comments put back into it.
func (m *Module) appendCommented(b []byte, statement string, comments []Inst, depth int) []byte {
	places := delimiterOffsets(statement)
	copied, lineEnded := 0, false
	copyTo := func(end int) {
		text := statement[copied:end]
		if lineEnded && text != "" {
			if text[0] != '\n' {
				b, text = appendIndent(append(b, '\n'), depth), strings.TrimLeft(text, " ")
			}
			lineEnded = false
		}
		b, copied = append(b, text...), end
	}
	for _, in := range comments {
		switch n := int(in.guard >> placeShift); {
		case len(places) == 0:
		case in.guard&endsItem != 0 || n == 0 || n >= len(places):
			end := places[min(n, len(places)-1)]
			if statement[end] == '(' {
				end++ // before it, the comment would read as a space in an expression
			}
			copyTo(max(copied, len(strings.TrimRight(statement[:end], " \t\n"))))
		default:
			copyTo(max(copied, places[n-1]+1))
		}
		if lineEnded || in.guard&onOwnLine != 0 {
			b = appendIndent(append(bytes.TrimRight(b, " \t"), '\n'), depth)
		} else {
			b = append(b, ' ')
		}
		b = append(b, m.TextOf(in)...)
		lineEnded = !strings.HasPrefix(m.TextOf(in), "/*")
	}
	copyTo(len(statement))
	return b
}

func delimiterOffsets(statement string) (offsets []int) {
	quoted := false
	for i := range len(statement) {
		quoted = quoted != (statement[i] == '"')
		if !quoted && strings.IndexByte(delimiterSet, statement[i]) >= 0 {
			offsets = append(offsets, i)
		}
	}
	return offsets
}
