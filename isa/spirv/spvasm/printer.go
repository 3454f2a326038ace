package spvasm

import (
	"encoding/binary"
	"fmt"
	"io"
	"strings"

	"github.com/gpuisa/gpuisa/isa/spirv"
)

const (
	// indent is the room before the name of an instruction, which its result fills from the right.
	indent      = 15
	eightSpaces = 0x20202020_20202020
	equals      = " = "

	// flushAt keeps the text in the processor's cache on its way out.
	flushAt = 128 << 10
)

type printer struct {
	*spirv.Walker
	names  names
	indent int // the column of the instructions' names
	w      io.Writer
	err    error // the first from w
}

func (p *printer) flush(out []byte) []byte {
	if p.err == nil {
		_, p.err = p.w.Write(out)
	}
	return out[:0]
}

func appendHeader(out []byte, h spirv.Header) []byte {
	number := uint16(h.Generator >> 16)
	generator, tool, known := spirv.GeneratorName(number)
	switch {
	case !known:
		generator = fmt.Sprintf("Unknown(%d)", number)
	case tool != "":
		generator += " " + tool
	}
	return fmt.Appendf(out, "; SPIR-V\n%s%v\n; Generator: %s; %d\n; Bound: %d\n; Schema: %d\n",
		versionComment, h.Version, generator, uint16(h.Generator), h.Bound, h.Schema)
}

func (p *printer) appendInstruction(out []byte, in spirv.Raw) []byte {
	at, spaces := p.Info.Traits.ResultWord(), p.indent
	if at > 0 {
		spaces = max(0, spaces-len("%")-p.names.length(spirv.ID(in[at]))-len(equals))
	}
	out = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(out, eightSpaces), eightSpaces)[:len(out)+spaces]
	if at > 0 {
		out = append(p.names.append(append(out, '%'), spirv.ID(in[at])), equals...)
	}
	out = append(out, p.Info.Name...)
	for _, operand := range p.Operands {
		switch word := in[operand.Offset]; operand.Class {
		case spirv.ClassResult:
		case spirv.ClassID, spirv.ClassResultType:
			out = p.names.append(append(out, ' ', '%'), spirv.ID(word))
		case spirv.ClassInteger:
			out = appendDecimal(append(out, ' '), word)
		default:
			out = p.appendOperand(append(out, ' '), in, operand)
		}
		if len(out) >= flushAt { // not once a line: one may hold thousands of long names
			out = p.flush(out)
		}
	}
	if out = append(out, '\n'); len(out) >= flushAt {
		out = p.flush(out)
	}
	return out
}

func (p *printer) appendOperand(out []byte, in spirv.Raw, operand spirv.Operand) []byte {
	words := in[operand.Offset:][:operand.Count]
	switch operand.Class {
	case spirv.ClassFloat:
		return appendNumber(out, float32Type, words)
	case spirv.ClassNumber:
		number, _ := p.LiteralType(in) // Walk has found it
		if hasLiterals(number) {
			return appendNumber(out, number, words)
		}
		for _, word := range words { // spirv-dis leaves these out
			out = fmt.Appendf(out, "!%#x ", word)
		}
		return out[:len(out)-1]
	case spirv.ClassString:
		text, _ := spirv.StringBytes(words)
		return appendQuoted(out, text)
	case spirv.ClassExtInstruction:
		if p.Nested == nil || p.Set.Numbered {
			return appendDecimal(out, words[0])
		}
		return append(out, p.Nested.Name...)
	case spirv.ClassOpcode:
		return append(out, strings.TrimPrefix(p.Nested.Name, opPrefix)...)
	case spirv.ClassMask:
		return appendMask(out, operand.Kind, words[0])
	}
	return append(out, operand.Kind.Enumerant(words[0]).Name...)
}

func appendMask(out []byte, kind *spirv.Kind, mask uint32) []byte {
	for {
		if lowest := kind.Enumerant(mask & -mask); lowest != nil { // some masks have no name for 0
			out = append(out, lowest.Name...)
		}
		if mask &= mask - 1; mask == 0 {
			return out
		}
		out = append(out, '|')
	}
}

func appendQuoted(out, text []byte) []byte {
	out = append(out, '"')
	for _, c := range text {
		if c == '"' || c == '\\' {
			out = append(out, '\\')
		}
		out = append(out, c)
	}
	return append(out, '"')
}
