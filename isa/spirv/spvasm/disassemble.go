package spvasm

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gpuisa/gpuisa/isa/spirv"
)

// DisassembleOptions are the flags of spirv-dis. The zero value gives its default text.
type DisassembleOptions struct {
	RawIDs   bool           // write ids as numbers, not as friendly names
	NoHeader bool           // leave out the comments that state the module's header
	NoIndent bool           // do not line up the instructions' names
	Grammar  *spirv.Grammar // nil means [spirv.Core]
}

// Listing is the text of a module. It is made as it is written, so it needs
// little memory however long it is. It is safe for concurrent use.
type Listing struct {
	options DisassembleOptions
	header  spirv.Header
	words   []uint32
	names   names
}

// Disassemble reads a binary module of either byte order, which must stay
// unchanged while the listing is in use. A mistake at an instruction is a [*spirv.Fault].
func Disassemble(module []byte, options DisassembleOptions) (*Listing, error) {
	header, words, err := spirv.ReadBinary(module)
	if err == nil {
		err = header.CheckVersion()
	}
	if err != nil {
		return nil, err
	}
	options.Grammar = cmp.Or(options.Grammar, spirv.Core())
	listing := &Listing{options: options, header: header, words: words}
	if err := listing.survey(); err != nil {
		return nil, err
	}
	return listing, nil
}

// survey finds any mistake before a line is written, and names the ids, which may be used before they are defined.
func (l *Listing) survey() error {
	ids := l.header.IDs(l.words)
	walker := spirv.NewWalker(l.options.Grammar, ids)
	defined := spirv.NewIDTable[bool](ids)
	var namer *namer
	if !l.options.RawIDs {
		namer = newNamer(&l.names, walker, ids, len(l.words))
	}
	for count, words := 1, l.words; len(words) > 0; count++ {
		in, rest, err := spirv.Cut(words)
		if err == nil {
			err = walker.Walk(in)
		}
		if err == nil {
			err = checkIDs(walker, in, &defined)
		}
		if err != nil {
			return &spirv.Fault{Instruction: count, Word: spirv.HeaderWords + len(l.words) - len(words), Err: err}
		}
		if namer != nil {
			namer.visit(in)
		}
		words = rest
	}
	return nil
}

// checkIDs refuses what would read as another module once it was text.
func checkIDs(w *spirv.Walker, in spirv.Raw, defined *spirv.IDTable[bool]) error {
	isZeroID := func(o spirv.Operand) bool { return o.Class <= spirv.ClassID && in[o.Offset] == 0 }
	if slices.ContainsFunc(w.Operands, isZeroID) {
		return fmt.Errorf("%s: it has an id of 0, but ids start at 1", w.Info.Name)
	}
	at := w.Info.Traits.ResultWord()
	if at == 0 {
		return nil
	}
	result := spirv.ID(in[at])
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

// WriteTo writes the text. Only w can make it fail.
func (l *Listing) WriteTo(w io.Writer) (int64, error) {
	p := printer{
		Listing: l,
		Walker:  spirv.NewWalker(l.options.Grammar, l.header.IDs(l.words)),
		w:       w,
	}
	return p.print()
}

// String returns the text.
func (l *Listing) String() string {
	var text strings.Builder
	_, _ = l.WriteTo(&text) // a Builder never fails
	return text.String()
}
