package spvasm

import (
	"fmt"
	"io"

	"github.com/gpuisa/gpuisa/isa/spirv"
)

// DisassembleOptions are the flags of spirv-dis. The zero value gives its default text.
type DisassembleOptions struct {
	RawIDs   bool           // write ids as numbers, not as friendly names
	NoHeader bool           // leave out the comments that state the module's header
	NoIndent bool           // do not line up the instructions' names
	Grammar  *spirv.Grammar // nil means [spirv.Core]
}

// Disassemble writes the text of a binary module of either byte order. It needs
// little memory however long the text is, so after an error w may hold a part of it.
// A mistake at an instruction is a [*spirv.Fault].
func Disassemble(w io.Writer, module []byte, options DisassembleOptions) error {
	header, words, err := spirv.ReadBinary(module)
	if err == nil {
		err = header.CheckVersion()
	}
	if err != nil {
		return err
	}
	grammar, ids := orCore(options.Grammar), header.IDs(words)
	p := printer{Walker: spirv.NewWalker(grammar, ids), w: w}
	if !options.NoIndent {
		p.indent = indent
	}
	if !options.RawIDs {
		p.names = friendlyNames(grammar, words, ids)
	}
	out := make([]byte, 0, min(16*len(words), flushAt)+512)
	if !options.NoHeader {
		out = appendHeader(out, header)
	}
	defined := spirv.NewIDTable[bool](ids)
	for count, unread := 1, words; len(unread) > 0 && p.err == nil; count++ {
		in, rest, err := spirv.Cut(unread)
		if err == nil {
			err = p.Walk(in)
		}
		if err == nil {
			err = checkResult(p.Walker, in, &defined)
		}
		if err == nil {
			if out = p.appendInstruction(out, in); p.zeroID {
				err = zeroID(p.Info)
			}
		}
		if err != nil {
			return &spirv.Fault{Instruction: count, Word: spirv.HeaderWords + len(words) - len(unread), Err: err}
		}
		unread = rest
	}
	p.flush(out)
	return p.err
}

func zeroID(info *spirv.InstructionInfo) error {
	return fmt.Errorf("%s: it has an id of 0, but ids start at 1", info.Name)
}

// checkResult refuses what would read as another module once it was text.
func checkResult(w *spirv.Walker, in spirv.Raw, defined *spirv.IDTable[bool]) error {
	at := w.Info.Traits.ResultWord()
	if at == 0 {
		return nil
	}
	result := spirv.ID(in[at])
	if result == 0 {
		return zeroID(w.Info)
	}
	if defined.Get(result) {
		return redefinition(w.Info, result)
	}
	defined.Set(result, true)
	if w.Info.Opcode == spirv.OpcodeExtInstImport {
		return checkImport(w, result)
	}
	return nil
}

func redefinition(info *spirv.InstructionInfo, id spirv.ID) error {
	return fmt.Errorf("%s: %%%d is defined already; each result needs an id of its own", info.Name, id)
}

func checkImport(w *spirv.Walker, id spirv.ID) error {
	set, name := w.Import(id)
	if set != nil {
		return nil
	}
	known := func(yield func(string) bool) {
		for _, set := range w.Grammar().Sets() {
			if !yield(set.ImportName) {
				return
			}
		}
	}
	return fmt.Errorf("the extended set %s is %w%s", quoted(name), spirv.ErrUnknown, hint(name, known))
}
