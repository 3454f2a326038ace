package spvasm

import (
	"encoding/binary"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/gpuisa/gpuisa/isa/spirv"
)

const (
	// indent is the room before the name of an instruction, which its result fills from the right.
	indent = 15
	equals = " = "

	// flushAt keeps the text in the processor's cache on its way out.
	flushAt = 128 << 10
)

type printer struct {
	*spirv.Walker
	names  names
	indent int // the column of the instructions' names
	w      io.Writer
	err    error // the first from w
	zeroID bool  // some operand was the id 0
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
	if at := p.Info.Traits.ResultWord(); at > 0 {
		out = p.appendResult(out, in[at])
	} else {
		out = appendSpaces(out, p.indent)
	}
	out = append(out, p.Info.Name...)
	for i := range p.Operands {
		operand := &p.Operands[i]
		switch word, class := in[operand.Offset], operand.Class; {
		case class == spirv.ClassResult:
		case class > spirv.ClassInteger:
			out = p.appendOperand(append(out, ' '), in, *operand)
		case class == spirv.ClassInteger:
			out = appendDecimal(append(out, ' '), word)
		case word-1 < shortDecimals-1 && p.names.name(spirv.ID(word)) == "":
			digits, length := decimalDigits(word)
			out = binary.LittleEndian.AppendUint64(out, digits<<16|'%'<<8|' ')[:len(out)+2+length]
		default:
			p.zeroID = p.zeroID || word == 0
			out = p.names.append(append(out, ' ', '%'), spirv.ID(word))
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

func appendSpaces(out []byte, count int) []byte {
	return append(out, "                "...)[:len(out)+max(0, count)]
}

func (p *printer) appendResult(out []byte, id uint32) []byte {
	room := p.indent - len("%") - len(equals)
	name := p.names.name(spirv.ID(id))
	if name == "" && id < shortDecimals {
		digits, length := decimalDigits(id)
		out = appendSpaces(out, room-length)
		return append(binary.LittleEndian.AppendUint64(out, digits<<8|'%')[:len(out)+1+length], equals...)
	}
	if name == "" {
		name = strconv.FormatUint(uint64(id), 10)
	}
	return append(append(append(appendSpaces(out, room-len(name)), '%'), name...), equals...)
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
