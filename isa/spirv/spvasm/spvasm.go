// Package spvasm converts SPIR-V modules to and from the text of Khronos's
// spirv-as and spirv-dis.
//
// It gives the same bytes as those programs, except that decimal
// literals of narrow floats round to nearest, where spirv-as truncates them, that
// the strings of a big-endian module read properly, and that no operand is left out.
// docs/spirv-text.md lists the rarer differences.
package spvasm

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/gpuisa/gpuisa/isa/spirv"
)

func orCore(grammar *spirv.Grammar) *spirv.Grammar {
	if grammar == nil {
		return spirv.Internal.Core()
	}
	return grammar
}

// Error is a mistake at a place in assembly text.
type Error struct {
	Line   int // counted from 1
	Column int // in characters, counted from 1
	Err    error
}

// Error returns "line:column: mistake", to which a caller adds the file's name.
func (e *Error) Error() string { return fmt.Sprintf("%d:%d: %v", e.Line, e.Column, e.Err) }

// Unwrap returns the mistake.
func (e *Error) Unwrap() error { return e.Err }

func errorAt(text string, offset int, err error) *Error {
	before := text[:offset]
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return &Error{strings.Count(before, "\n") + 1, utf8.RuneCountInString(line) + 1, err}
}

// opPrefix starts the name of every instruction. The operand of OpSpecConstantOp is written without it.
const opPrefix = "Op"
