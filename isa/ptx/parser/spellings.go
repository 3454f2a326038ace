package parser

import (
	"strings"
	"sync/atomic"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// This file remembers what the table says of each mnemonic, so that a process searches it once for each.

// punctuation is how an instruction's operands are written: a 1, and then four bits for each operand.
type punctuation uint64

// The bits of one operand.
const (
	afterBar punctuation = 1 << iota // and not after a comma
	opensBracket
	closesBracket
	inParentheses

	operandBits = iota
	noOperands  = punctuation(1)
	maxOperands = 63 / operandBits
)

// layout returns the punctuation as ptx.Internal.Lookup wants it.
func (marks punctuation) layout() string {
	if marks == noOperands {
		return ""
	}
	before, operand := (marks >> operandBits).layout(), "_"
	switch {
	case marks&afterBar != 0:
		before += "|"
	case before != "":
		before += ","
	}
	if marks&inParentheses != 0 {
		operand = "(_)"
	}
	if marks&opensBracket != 0 {
		operand = "[" + operand
	}
	if marks&closesBracket != 0 {
		operand += "]"
	}
	return before + operand
}

// spelling is what a mnemonic means with one punctuation of its operands. It never changes once it is made.
type spelling struct {
	mnemonic    string
	punctuation punctuation
	variants    []*ptx.Variant
	label       int // 1 + the operand that is a label, or 0
	err         error
}

// maxMnemonic is several times the length of any instruction's.
const maxMnemonic = 400

// spellings is a cache of fixed size, since modifiers can come in very many orders. A hash chooses one of its sets.
var spellings [1 << setBits][4]atomic.Pointer[spelling]

const setBits = 10

func spellingOf(mnemonic string, marks punctuation) *spelling {
	hash := hashOf(mnemonic, uint64(marks))
	set := &spellings[hash>>(64-setBits)]
	for i := range set {
		s := set[i].Load()
		if s == nil {
			s = newSpelling(mnemonic, marks)
			set[i].Store(s)
			return s
		}
		if s.punctuation == marks && s.mnemonic == mnemonic {
			return s
		}
	}
	s := newSpelling(mnemonic, marks)
	set[hash>>32%uint64(len(set))].Store(s)
	return s
}

func hashOf(text string, hash uint64) uint64 {
	const golden = 0x9e3779b97f4a7c15
	if len(text) < 8 {
		for i := range len(text) {
			hash = hash<<8 ^ uint64(text[i])
		}
		return hash * golden
	}
	hash = (hash ^ eightBytes(text[len(text)-8:])) * golden
	for ; len(text) > 8; text = text[8:] {
		hash = (hash ^ hash>>32 ^ eightBytes(text)) * golden
	}
	return hash
}

// eightBytes compiles to one load.
func eightBytes(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 | uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

func newSpelling(mnemonic string, marks punctuation) *spelling {
	s := &spelling{mnemonic: strings.Clone(mnemonic), punctuation: marks}
	if s.variants, s.err = ptx.Internal.Lookup(s.mnemonic, marks.layout()); s.err == nil {
		for i := range s.variants[0].Operands {
			if ptx.Internal.TakesLabel(s.variants[0], i) {
				s.label = i + 1
			}
		}
	}
	return s
}
