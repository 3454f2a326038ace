package spirv

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"unsafe"
)

// Decoder reads the operands of an instruction of varying length. It is for
// generated code, and refuses whatever would not encode to the same words again.
type Decoder struct {
	Words []uint32 // those not yet read
	err   error
}

var (
	errTooShort   = errors.New("the words end before its operands do")
	errTooLong    = errors.New("words are left after its last operand")
	errZeroID     = errors.New("an id is 0, but ids start at 1")
	errWideOpcode = errors.New("an opcode has more than 16 bits")
	errOpenString = errors.New("a string does not end in NULs up to the end of a word")
	errUnknownBit = errors.New("a mask has an unknown bit below one with parameters, so they cannot be found")
)

// Is reports whether in is a whole instruction with the opcode.
func (in Raw) Is(op Opcode) bool { return in.whole() && Opcode(in[0]) == op }

// Mismatch returns the error for decoding in as an instruction that it is not. It is for generated code.
//
//go:noinline
func (in Raw) Mismatch(name string) error {
	if !in.whole() {
		return fmt.Errorf("%s: %w", name, in.lengthError())
	}
	return fmt.Errorf("an instruction of opcode %d and %d words is not a well-formed %s", uint16(in[0]), len(in), name)
}

func (d *Decoder) fail(err error) {
	if d.err == nil {
		d.err = err
	}
	d.Words = nil
}

// More reports whether words are left.
func (d *Decoder) More() bool { return len(d.Words) > 0 }

func (d *Decoder) take(n int) []uint32 {
	if n > len(d.Words) {
		d.fail(errTooShort)
	}
	if n == 0 || d.Words == nil {
		return nil
	}
	taken := d.Words[:n:n]
	d.Words = d.Words[n:]
	return taken
}

// Word reads a word.
//
//go:noinline
func (d *Decoder) Word() uint32 {
	if words := d.take(1); words != nil {
		return words[0]
	}
	return 0
}

// Rest reads all the words that are left.
//
//go:noinline
func (d *Decoder) Rest() []uint32 { return d.take(len(d.Words)) }

// Float reads a 32-bit float.
func (d *Decoder) Float() float32 { return math.Float32frombits(d.Word()) }

// Opcode reads an opcode that fills a word.
func (d *Decoder) Opcode() Opcode {
	word := d.Word()
	if word > math.MaxUint16 {
		d.fail(errWideOpcode)
	}
	return Opcode(word)
}

// ID reads an id.
//
//go:noinline
func (d *Decoder) ID() ID {
	id := ID(d.Word())
	if id == 0 {
		d.fail(errZeroID)
	}
	return id
}

// IDs reads all the words that are left, as ids.
//
//go:noinline
func (d *Decoder) IDs() []ID {
	words := d.Rest()
	if slices.Contains(words, 0) {
		d.fail(errZeroID)
	}
	return unsafe.Slice((*ID)(unsafe.SliceData(words)), len(words))
}

// Text reads a literal string.
func (d *Decoder) Text() string {
	text, count := StringBytes(d.Words)
	if count == 0 || d.Words[count-1]>>(len(text)%4*8) != 0 {
		d.fail(errOpenString)
		return ""
	}
	d.Words = d.Words[count:]
	return string(text)
}

// Number reads a literal that ends the instruction.
func (d *Decoder) Number() Number { return d.number(len(d.Words) > 1) }

func (d *Decoder) number(wide bool) Number {
	n := Number{uint64(d.Word()), wide}
	if wide {
		n.Bits |= uint64(d.Word()) << 32
	}
	return n
}

// Cases reads the cases of a switch.
func (d *Decoder) Cases(wide bool) []Case {
	cases := slices.Grow([]Case(nil), len(d.Words)/2)
	for d.More() {
		cases = append(cases, Case{d.number(wide).Bits, d.ID()})
	}
	return cases
}

// Params reads an enumerant's parameters: that many words or, unless exact, all that are left.
func (d *Decoder) Params(words int, exact bool) []uint32 {
	if !exact {
		words = max(words, len(d.Words))
	}
	return d.take(words)
}

// Extra reads the parameters of a mask's unknown bits: see [Encoder.Extra].
func (d *Decoder) Extra(unknown, taken uint32) []uint32 {
	if unknown == 0 || !d.More() {
		return nil
	}
	if unknown <= taken {
		d.fail(errUnknownBit)
	}
	return d.Rest()
}

// End returns the first error, or one if words are left.
//
//go:noinline
func (d *Decoder) End(name string) error {
	if d.More() {
		d.fail(errTooLong)
	}
	if d.err != nil {
		return fmt.Errorf("%s: %w", name, d.err)
	}
	return nil
}
