package ptx

import (
	"slices"
	"strings"
	"sync/atomic"
)

// This file declares the shapes of the generated table. Lists of values are
// strings of spellings, which keeps the generated rows readable in a diff; they
// are searched only the first time that a process meets a spelling.

// Opcode names an instruction by its heading in the manual, such as "wgmma.mma_async".
type Opcode string

// spec is everything that the table says about one instruction.
type spec struct {
	opcode   Opcode
	root     string
	leading  string // the modifiers that cannot change places in text
	ordered  string // the modifiers that keep their order among themselves
	implied  string // the fixed words that text may leave out
	noSums   bool   // a source cannot be a register plus a constant
	distinct bool   // it cannot write a register twice
	slots    []slot
	fields   []string // the operands' names
	uniform  []uint8  // slots
	rules    []rule
	effects  []effect
	forms    []form

	known atomic.Pointer[variantTable]
}

// slot is a modifier field of a struct: a value of an enum, or else a flag.
type slot struct {
	name string // for a flag, its spelling
	enum *enum
}

const maxSlots = 16

// modifiers holds the value of each slot, 0 for an absent one.
type modifiers [maxSlots]uint8

func flag(set bool) uint8 {
	if set {
		return 1
	}
	return 0
}

// absent is how lists of values spell absence.
const absent = "none"

func (s slot) spell(value uint8) string {
	switch {
	case value == 0:
		return absent
	case s.enum == nil:
		return s.name
	}
	return s.enum.spell(value)
}

func (s slot) find(word string) uint8 {
	if s.enum == nil {
		return flag(word == s.name)
	}
	return s.enum.find(word)
}

// form is one syntax line.
type form struct {
	syntax    string
	tolerated string
	parts     []part
	trailing  string // a flag among the parts that is written after the address, as in [a].unified
	operands  []operandForm
	rules     []rule
	effects   []effect
}

// part is one modifier of a syntax line.
type part struct {
	slot     int8 // or fixed
	values   string
	optional bool
}

// fixed marks a part that is always the same word, and so has no field.
const fixed = -1

func listed(list, word string) bool {
	for start := 0; word != ""; {
		i := strings.Index(list[start:], word)
		if i < 0 {
			break
		}
		i += start
		start = i + len(word)
		if (i == 0 || list[i-1] == ' ') && (start == len(list) || list[start] == ' ') {
			return true
		}
	}
	return false
}

// accepts is a set of things, other than registers, that an operand may be or carry.
type accepts uint32

const (
	acceptsInt accepts = 1 << iota
	acceptsF32
	acceptsF64
	acceptsImm   // the literals of the operand's type
	acceptsExact // with acceptsImm: no double literal for a narrower type
	acceptsBlank
	acceptsSpecial
	acceptsAddress
	acceptsTensorAddress
	acceptsVariable
	acceptsFunction
	acceptsLabel
	acceptsBranchTargets
	acceptsCallTargets
	acceptsPrototype
	acceptsEventLabel
	acceptsArgument
	acceptsNot
	acceptsNeg
	acceptsSum        // a register plus a constant, in parsed text
	acceptsIndexFirst // the first element of its vector is a .u32, whatever the others are
	acceptsNoSelector // its selector is optional
)

// operandForm is one operand of a syntax line.
type operandForm struct {
	field     uint8
	role      Role
	optional  bool
	fallback  Operand // stands in when the field is unset
	piped     bool    // follows a | and not a comma
	group     uint8   // operands with the same number share brackets
	opener    byte    // '[' or '(' for a group
	types     []typeRef
	accepts   accepts
	integers  []span
	space     valueRef
	variables Resources // the spaces whose variables an address may name, if not the usual ones
	selectors string
	length    *length
	limited   OperandKind // the kind of operand that needs a later version or target than the instruction does
	need      need

	firstIntegers []span // replace integers for the first element of its vector
}

// valueRef is the value of a slot, counted from 1, or else a constant.
type valueRef struct {
	slot     uint8
	constant uint8
}

func (r valueRef) in(mods *modifiers) uint8 {
	if r.slot != 0 {
		return mods[r.slot-1]
	}
	return r.constant
}

type typeRef struct {
	value valueRef
	as    string // "wide", "packed", "only" or ""
	wider bool
}

type span struct{ first, last, step int64 }

func (s span) has(n int64) bool { return s.first <= n && n <= s.last && (n-s.first)%s.step == 0 }

// length is the size of a vector: factor times the terms, over divisor, plus addend.
// With no factor, any size will do.
type length struct {
	factor, divisor, addend int
	terms                   []term
	bare                    bool // one element may go without braces
}

type term struct {
	slot    uint8
	measure byte // 'm', 'n', 'k', 'b' for bits, or 0 for the last number in the spelling
}

// rule says that where all tests hold, so does one of the alternatives.
type rule struct {
	when   []test
	then   []alternative
	strict bool // binds only structs and builders
}

type alternative struct {
	tests []test
	on    platform
}

// test asks whether a slot, or from maxSlots on an operand, has one of the values.
type test struct {
	subject uint8
	values  string
	negated bool
}

// choice is what tells an instruction's variants apart: its modifiers and which operands are set.
type choice struct {
	mods    modifiers
	present uint32
}

func (c *choice) has(field uint8) bool { return c.present>>field&1 != 0 }

func (s *spec) holds(t test, c *choice) bool {
	if t.subject >= maxSlots {
		return c.has(t.subject-maxSlots) == t.negated
	}
	return listed(t.values, s.slots[t.subject].spell(c.mods[t.subject])) != t.negated
}

func (s *spec) allHold(tests []test, c *choice) bool {
	return !slices.ContainsFunc(tests, func(t test) bool { return !s.holds(t, c) })
}
