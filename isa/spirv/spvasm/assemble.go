package spvasm

import (
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"github.com/gpuisa/gpuisa/isa/spirv"
)

// AssembleOptions are the flags of spirv-as. The zero value does as it does by default.
type AssembleOptions struct {
	// Version goes in the header; see [EnvironmentVersion]. If it is 0, a comment
	// such as "; Version: 1.3" before the first instruction decides, or else it is the latest.
	Version spirv.Version
	// PreserveNumericIDs makes %5 the id 5. Other names then fill the gaps from 1 up.
	PreserveNumericIDs bool
	Grammar            *spirv.Grammar // nil means [spirv.Core]
}

// generator is that of spirv-as, so that the two give the same file.
const generator = 7 << 16

// Assemble returns the little-endian module that a text stands for, or its first mistake as an [*Error].
func Assemble(text []byte, options AssembleOptions) ([]byte, error) {
	return newAssembler(text, options).assemble()
}

type assembler struct {
	scanner
	*spirv.Walker
	version spirv.Version
	ids     idSpace
	defined map[definition]bool
	words   []uint32
	first   int // the index in words of the current instruction

	recentInstructions memo[*spirv.InstructionInfo]
	recentEnumerants   memo[enumerantValue]

	onInstruction func(word, offset int) // may be nil
}

// definition is a type or an import. Later text depends on those, so they alone must be unique.
type definition struct {
	id     spirv.ID
	isType bool
}

func newAssembler(data []byte, options AssembleOptions) *assembler {
	// No part of the text outlives the call: errors hold copies.
	text := unsafe.String(unsafe.SliceData(data), len(data))
	text = strings.TrimRight(strings.TrimPrefix(text, "\ufeff"), "\x00")
	if !strings.Contains(text, "\n") && strings.Contains(text, ";") { // if lines end in CR, a comment would hide the rest
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	if options.Version == 0 {
		options.Version = statedVersion(text)
	}
	return &assembler{
		scanner: newScanner(text),
		Walker:  spirv.NewWalker(orCore(options.Grammar), expectedIDs(text)),
		version: options.Version,
		ids:     newIDSpace(text, options.PreserveNumericIDs),
		defined: map[definition]bool{},
		words:   make([]uint32, spirv.HeaderWords, spirv.HeaderWords+len(text)/5),
	}
}

func (a *assembler) assemble() ([]byte, error) {
	switch nul := strings.IndexByte(a.text, 0); {
	case a.text == "":
		return nil, a.failf("the input is empty, where SPIR-V assembly text is expected")
	case nul >= 0 && spirv.IsBinary([]byte(a.text[:min(4, len(a.text))])):
		return nil, errorAt(a.text, 0, errors.New("the input is a binary module, where SPIR-V assembly text is expected"))
	case nul >= 0:
		return nil, errorAt(a.text, nul, errors.New("the text has a NUL byte; it must be UTF-8"))
	}
	for a.token != "" {
		if a.first = len(a.words); a.onInstruction != nil {
			a.onInstruction(a.first, a.start)
		}
		if err := a.instruction(); err != nil {
			return nil, err
		}
	}
	spirv.Header{Version: a.version, Generator: generator, Bound: a.ids.bound}.Append(a.words[:0])
	return spirv.Bytes(a.words), nil
}

// failf returns a mistake at the current token.
func (a *assembler) failf(format string, args ...any) error {
	return a.failAt(a.start, format, args...)
}

func (a *assembler) failAt(offset int, format string, args ...any) error {
	return errorAt(a.text, offset, fmt.Errorf(format, args...))
}

// failOnWords returns a mistake that was found in the encoded instruction, and so has numbers for ids.
func (a *assembler) failOnWords(offset int, err error) error {
	return errorAt(a.text, offset, respell(err, a.ids.spellings(a.start)))
}

func (a *assembler) instruction() error {
	start, result := a.start, ""
	switch a.token[0] {
	case '!':
		a.Begin(nil)
		return a.rawOperands()
	case '%':
		result = a.token
		if a.next(); a.token != "=" {
			return a.notAnInstruction(start, result)
		}
		if a.next(); !isInstructionName(a.token) {
			return a.failf("expected the name of an instruction after =, but found %s%s", a.found(), hint(a.token, instructionNames(a.Grammar().Instructions())))
		}
	}
	recent := a.recentInstructions.entry(a.token)
	if recent.token != a.token {
		recent.token, recent.value = a.token, a.Grammar().InstructionNamed(a.token)
	}
	info := recent.value
	switch hasResult := info != nil && info.Traits&spirv.HasResult != 0; {
	case info == nil && a.token == "OpUnknown" && result == "":
		return a.unknownInstruction()
	case info == nil:
		return a.notAnInstruction(a.start, a.token)
	case hasResult && result == "":
		return a.failf("%s has a result; write %%name = %[1]s", a.token)
	case !hasResult && result != "":
		return a.failAt(start, "%s has no result; remove the id and the = before it", a.token)
	}
	if err := a.checkVersion(info); err != nil {
		return err
	}
	a.Begin(info)
	a.words = append(a.words, uint32(info.Opcode))
	a.next()
	if err := a.operands(start, result); err != nil {
		return err
	}
	in := spirv.Raw(a.words[a.first:])
	if len(in) > spirv.MaxInstructionWords {
		return a.failAt(start, "%s has %d words, but an instruction can have at most %d", info.Name, len(in), spirv.MaxInstructionWords)
	}
	in[0] |= uint32(len(in)) << 16
	if result != "" {
		if err := a.define(in); err != nil {
			return a.failOnWords(start, err)
		}
	}
	return nil
}

// notAnInstruction explains a token that stands where an instruction must start.
func (a *assembler) notAnInstruction(offset int, token string) error {
	line := a.text[strings.LastIndexByte(a.text[:offset], '\n')+1 : offset]
	switch {
	case token == "OpUnknown":
		return a.failAt(offset, "OpUnknown takes its result as an operand, not before an =")
	case !isInstructionName(token) && a.Info != nil && strings.TrimSpace(line) != "":
		return a.failAt(offset, "%s takes no more operands, but %s follows", a.Info.Name, quoted(token))
	case token[0] == '%':
		return a.failAt(offset, "expected = after %s, with a space on each side, but found %s", quoted(token), a.found())
	}
	suggestion := hint(token, instructionNames(a.Grammar().Instructions()))
	if isInstructionName(token) {
		return a.failAt(offset, "the instruction %s is %w%s", quoted(token), spirv.ErrUnknown, suggestion)
	}
	return a.failAt(offset, "expected an instruction, such as OpReturn or %%void = OpTypeVoid, but found %s%s", quoted(token), suggestion)
}

// checkVersion refuses an instruction that nothing in a module of this version could enable.
func (a *assembler) checkVersion(info *spirv.InstructionInfo) error {
	switch needs := &info.Needs; {
	case len(needs.Capabilities) > 0 || len(needs.Extensions) > 0:
	case needs.Since == spirv.VersionNone:
		return a.failf("%s is reserved: no version of SPIR-V has it", info.Name)
	case a.version < needs.Since:
		return a.failf("%s needs SPIR-V %v or later, but the target is %v", info.Name, needs.Since, a.version)
	case needs.Until != 0 && a.version > needs.Until:
		return a.failf("%s needs SPIR-V %v or earlier, but the target is %v", info.Name, needs.Until, a.version)
	}
	return nil
}

// define notes the result of an instruction.
func (a *assembler) define(in spirv.Raw) error {
	info := a.Info
	a.Define(info, in)
	isType := info.Traits&spirv.DeclaresType != 0
	if !isType && info.Opcode != spirv.OpcodeExtInstImport {
		return nil
	}
	result := spirv.ID(in[info.Traits.ResultWord()])
	if a.defined[definition{result, isType}] {
		return redefinition(info, result)
	}
	if a.defined[definition{result, isType}] = true; isType {
		return a.checkEncoding(result)
	}
	return checkImport(a.Walker, result)
}

func (a *assembler) checkEncoding(id spirv.ID) error {
	t, _ := a.NumberType(id)
	if format := floatFormatOf(t); format != nil && format.width() != int(t.Width) {
		return fmt.Errorf("%s: the width of %v is %d, not %d", a.Info.Name, spirv.FPEncoding(t.Encoding.Value), format.width(), t.Width)
	}
	return nil
}
