package spirv

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strings"
)

// Sink is what instructions are emitted to: a [Stream], or a builder that stands on one.
type Sink interface{ Stream() *Stream }

// Stream collects instructions in the order they are emitted, and hands out ids.
// Its first error sticks, so code that emits checks once, in Finish. The zero
// Stream is ready to use. It must not be copied, or used by two goroutines at once.
type Stream struct {
	// Words holds the instructions that were kept. Neither this stream nor another changes them afterwards.
	// A builder may move earlier ones elsewhere, so only its Finish has them all.
	Words []uint32

	// Hook, if set, is given each emitted instruction in place of Keep, and
	// returns its result. It may change the words, pass them to Keep of this or
	// another stream, or drop them. They lie in the spare room of Words, so the
	// next Emit to this stream overwrites them.
	Hook func(in Raw, form Form) ID

	// Library is the import path of the builder that owns the stream. Errors
	// name the line that called into it, not a line inside it.
	Library string

	parent *Stream // for a fork, the stream that holds the fields below

	last     ID // the highest id so far
	err      error
	imports  map[string]ID
	overlays []opaqueOverlay
	helpers  map[helperCall]struct{}
}

// opaqueOverlay hides an *Overlay from the linker, which keeps the String method of every type that a Stream's
// fields lead to. Through an Overlay, those methods would link all the tables into every program.
type opaqueOverlay interface{ isOverlay() }

func (*Overlay) isOverlay() {}

// Stream returns s, which makes it a [Sink].
func (s *Stream) Stream() *Stream { return s }

// Fork returns an empty stream for another section or function of the same
// module. It shares ids, imports, overlays and the first error with s.
func (s *Stream) Fork() *Stream { return &Stream{parent: s.root()} }

func (s *Stream) root() *Stream {
	if s.parent != nil {
		return s.parent
	}
	return s
}

// NewID reserves an id, to be referred to before the instruction that has it as its Result.
func (s *Stream) NewID() ID {
	root := s.root()
	root.last++
	return root.last
}

// Reserve reserves every id below a bound, as for the instructions of an existing module.
func (s *Stream) Reserve(bound ID) {
	root := s.root()
	root.last = max(root.last+1, bound) - 1
}

// Bound returns a number above every id so far.
func (s *Stream) Bound() ID { return s.root().last + 1 }

// Err returns the first error.
func (s *Stream) Err() error { return s.root().err }

// Fail records err with the caller's file and line, unless an error is there already. A nil err changes nothing.
func (s *Stream) Fail(err error) {
	if root := s.root(); root.err == nil && err != nil {
		root.err = fmt.Errorf("%s: %w", s.Caller(), err)
	}
}

// spareWords is the room that a stream keeps for its next instruction.
const spareWords = 16

// Put ends an Emit method, and returns the instruction's result. It takes what
// the instruction's Append returned for s.Words.
//
//go:noinline
func (s *Stream) Put(words []uint32, err error, form Form) ID {
	if err != nil {
		s.Fail(err)
		return s.NewID()
	}
	start := len(s.Words)
	if cap(words)-len(words) < spareWords || cap(words) != cap(s.Words) {
		// Double before append has to grow: it adds only a quarter, and would copy a large module many times.
		words = slices.Grow(words, max(len(words), 64))
		s.Words = words[:start]
	}
	if s.Hook != nil {
		return s.Hook(words[start:], form)
	}
	return s.Keep(words[start:], form)
}

// Keep adds an instruction to Words and returns its result, which it chooses
// if that is 0. An id operand of 0 is an error.
func (s *Stream) Keep(in Raw, form Form) ID {
	for ids := form.IDs; ids != 0; ids &= ids - 1 {
		if word := bits.TrailingZeros32(ids); in[word] == 0 {
			fields := strings.Fields(form.Fields)
			s.Fail(errors.New(fields[0] + ": " + fields[word] + " is unset; give it an id"))
		}
	}
	var result ID
	if word := form.Traits.ResultWord(); word != 0 {
		root := s.root()
		if result = ID(in[word]); result == 0 {
			result = root.last + 1
			in[word] = uint32(result)
		}
		if root.last = max(root.last, result); result == math.MaxUint32 {
			s.Fail(errors.New("a result id is too large for any bound to lie above it"))
		}
		if form.Section == SectionImports {
			root.noteImport(in[word+1:], result)
		}
	}
	if start := len(s.Words); start < cap(s.Words) && &s.Words[:start+1][start] == &in[0] {
		s.Words = s.Words[:start+len(in)]
	} else {
		s.Words = append(s.Words, in...)
	}
	return result
}

func (s *Stream) noteImport(name []uint32, id ID) {
	if s.imports == nil {
		s.imports = map[string]ID{}
	}
	text, _ := StringBytes(name)
	s.imports[string(text)] = id
}

// Import returns the id of an extended instruction set, and imports it if no
// instruction has. With no Hook to place it, the import goes after the
// capabilities, extensions and imports that the stream starts with.
func (s *Stream) Import(name string) ID {
	root := s.root()
	if id, ok := root.imports[name]; ok {
		return id
	}
	end := len(root.Words)
	id := OpExtInstImport{Name: name}.Emit(root)
	if root.Hook == nil {
		// In new memory, because the caller may have kept the words so far.
		at := preambleWords(root.Words[:end])
		root.Words = slices.Concat(root.Words[:at], root.Words[end:], root.Words[at:end])
	}
	return id
}

func preambleWords(words []uint32) int {
	for rest := words; ; {
		in, after, err := Cut(rest)
		if op := in.Opcode(); err != nil || op != OpcodeCapability && op != OpcodeExtension && op != OpcodeExtInstImport {
			return len(words) - len(rest)
		}
		rest = after
	}
}

// Use tells a builder that the module draws on an overlay. Emitting one of the
// overlay's instructions does so; using only its enumerants does not.
func (s *Stream) Use(overlay *Overlay) {
	if overlay == nil {
		s.Fail(errors.New("Use: the overlay is nil"))
	} else if root := s.root(); !slices.Contains(root.overlays, opaqueOverlay(overlay)) {
		root.overlays = append(root.overlays, overlay)
	}
}

// Overlays returns the overlays in use, as [Grammar.Extend] takes them.
func (s *Stream) Overlays() []*Overlay {
	var overlays []*Overlay
	for _, overlay := range s.root().overlays {
		overlays = append(overlays, overlay.(*Overlay))
	}
	return overlays
}

// Finish returns a module of a header and Words, or the first error. [Bytes] turns it into a file's contents.
func (s *Stream) Finish(version Version) ([]uint32, error) {
	if err := s.Err(); err != nil {
		return nil, err
	}
	return slices.Concat(Header{Version: version, Bound: s.Bound()}.Append(nil), s.Words), nil
}
