package spirv

import (
	"errors"
	"fmt"
	"math"
	"strings"
)

// Encoder appends the operands of an instruction of varying length. It is for
// generated code, in this package and in those of extended sets and overlays.
type Encoder struct {
	Words  []uint32
	absent string // the first optional field that was left out
	err    error
}

//go:noinline
func (e *Encoder) fail(field, problem string) {
	if e.err == nil {
		e.err = errors.New(field + " " + problem)
	}
}

// Word appends a word.
func (e *Encoder) Word(word uint32) { e.Words = append(e.Words, word) }

// Rest appends words as they are.
//
//go:noinline
func (e *Encoder) Rest(words []uint32) { e.Words = append(e.Words, words...) }

// Float appends a 32-bit float.
func (e *Encoder) Float(v float32) { e.Word(math.Float32bits(v)) }

// ID appends an id that must be set.
//
//go:noinline
func (e *Encoder) ID(field string, id ID) {
	if id == 0 {
		e.fail(field, "is unset; give it an id")
	}
	e.Words = append(e.Words, uint32(id))
}

// IDs appends ids that must all be set.
//
//go:noinline
func (e *Encoder) IDs(field string, ids []ID) {
	for i, id := range ids {
		if id == 0 {
			e.fail(fmt.Sprintf("%s[%d]", strings.Clone(field), i), "is unset; give it an id")
		}
		e.Words = append(e.Words, uint32(id))
	}
}

// Text appends a literal string.
func (e *Encoder) Text(field, s string) {
	var hasNUL bool
	if e.Words, hasNUL = appendString(e.Words, s); hasNUL {
		e.fail(field, "holds a NUL, which no SPIR-V string can")
	}
}

// Number appends a literal of one or two words.
func (e *Encoder) Number(field string, n Number) {
	e.Words = append(e.Words, uint32(n.Bits))
	if n.Wide {
		e.Words = append(e.Words, uint32(n.Bits>>32))
	} else if n.Bits > math.MaxUint32 && int64(n.Bits) != int64(int32(n.Bits)) {
		e.fail(field, "does not fit in one word; set Wide if its type has 64 bits")
	}
}

// Cases appends the cases of a switch.
func (e *Encoder) Cases(field string, cases []Case, wide bool) {
	for _, c := range cases {
		e.Number(field, Number{c.Literal, wide})
		e.ID(field, c.Label)
	}
}

// Optional returns present. Operands are told apart by position alone, so it is
// an error for one to be present after one that is left out.
func (e *Encoder) Optional(field string, present bool) bool {
	if present && e.absent != "" {
		e.fail(field, "is set, so "+e.absent+" before it must be set too")
	} else if !present && e.absent == "" {
		e.absent = field
	}
	return present
}

// Enumerant appends an enumerant and its parameters, which must take the given
// number of words or, unless exact, more.
func (e *Encoder) Enumerant(field string, value uint32, params []uint32, words int, exact bool) {
	if len(params) < words && !exact {
		e.fail(field, "lacks parameters, or has a string with a NUL among them")
	} else if len(params) != words && exact {
		e.fail(field, fmt.Sprintf("has %d words of parameters, but enumerant %d takes %d", len(params), value, words))
	}
	e.Word(value)
	for _, word := range params { // most have one or none, which is not worth a call to copy
		e.Word(word)
	}
}

// Extra appends the parameters of a mask's unknown bits. They come last, so
// those bits must lie above every bit in taken, whose parameters are written.
func (e *Encoder) Extra(field string, unknown, taken uint32, extra []uint32) {
	if len(extra) > 0 && unknown <= taken {
		e.fail(field, "has Extra parameters, which need a bit outside the grammar and above those with parameters")
	}
	e.Rest(extra)
}

// Params returns the words as the parameters of an enumerant: none after an error,
// so that encoding the enumerant fails.
func (e *Encoder) Params() []uint32 {
	if e.err != nil {
		return nil
	}
	return e.Words
}

// End writes the word count of the instruction that starts at the given word.
//
//go:noinline
func (e *Encoder) End(name string, start int) ([]uint32, error) {
	count := len(e.Words) - start
	if e.err != nil || count > MaxInstructionWords {
		return e.Words[:start], e.describe(name, count)
	}
	e.Words[start] |= uint32(count) << 16
	return e.Words, nil
}

func (e *Encoder) describe(name string, count int) error {
	if e.err != nil {
		return fmt.Errorf("%s: %w", name, e.err)
	}
	return fmt.Errorf("%s has %d words, but an instruction can have at most %d", name, count, MaxInstructionWords)
}
