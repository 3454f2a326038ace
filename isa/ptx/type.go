package ptx

import (
	"slices"
	"strconv"
	"strings"
)

// TypeKind is the family that a [Type] belongs to.
type TypeKind uint8

// The kinds of type. Opaque types are those of texture, sampler and surface variables.
const (
	PredKind TypeKind = iota + 1
	BitsKind
	UnsignedKind
	SignedKind
	FloatKind
	OpaqueKind
)

// typeSet has one bit for each Type.
type typeSet uint64

func (s typeSet) has(t Type) bool { return s>>(t&63)&1 != 0 }

type typeRow struct {
	bits     uint16
	lanes    uint8
	kind     TypeKind
	register Type
	prefix   string
	takes    typeSet
	wider    typeSet
	literals accepts
}

func (t Type) row() *typeRow {
	if int(t) >= len(typeRows) {
		t = 0
	}
	return &typeRows[t]
}

// Bits returns the size of the type, all lanes together.
func (t Type) Bits() int { return int(t.row().bits) }

// Lanes returns how many values the type packs: 2 for F16x2, 1 for F32.
func (t Type) Lanes() int { return max(int(t.row().lanes), 1) }

// Kind returns the family of the type, or of its lanes.
func (t Type) Kind() TypeKind { return t.row().kind }

// Register returns the type that .reg declares to hold a t, such as B16 for BF16.
// It is 0 if no register holds one.
func (t Type) Register() Type { return t.row().register }

// Lane returns the type of one lane of a packed type, such as F16 for F16x2, and otherwise t.
// It is 0 if PTX has no name for the lane.
func (t Type) Lane() Type {
	name, _, _ := strings.Cut(t.String(), "x")
	if t.Lanes() == 1 {
		return t
	}
	return ParseType(name)
}

// Wide returns the type of the same kind and twice the size, or 0.
func (t Type) Wide() Type { return TypeOf(t.Kind(), 2*t.Bits()) }

// packed returns the type of a register that is filled with a matrix's elements of type t.
func (t Type) packed() Type {
	if t.Bits() >= 32 {
		return t
	}
	if lanes := ParseType(t.String() + "x" + strconv.Itoa(32/t.Bits())); lanes != 0 && t.Kind() == FloatKind {
		return lanes
	}
	return TypeOf(BitsKind, 32)
}

// TypeOf returns the unpacked type of a kind and size that .reg can declare, or 0.
func TypeOf(kind TypeKind, bits int) Type {
	for t := range Type(len(typeRows)) {
		if t.Kind() == kind && t.Bits() == bits && t.Lanes() == 1 && t.Register() == t {
			return t
		}
	}
	return 0
}

// heldIn widens a set of declared types to all the types that such registers hold.
func heldIn(declared typeSet) typeSet {
	var all typeSet
	for t := range Type(len(typeRows)) {
		if t.Register() != 0 && declared.has(t.Register()) {
			all |= 1 << t
		}
	}
	return all
}

// ParseType returns the type spelled name, without its dot, or 0.
func ParseType(name string) Type { return Type(typeEnum.find(name)) }

type spaceRow struct {
	of       Space
	pointers typeSet
	generic  bool // its variables can stand for generic addresses
	absolute bool // a number can be an address in it
}

// Base returns the space in which the variables of s are declared: Shared for SharedCluster.
func (s Space) Base() Space {
	if int(s) >= len(spaceRows) {
		return 0
	}
	return spaceRows[s].of
}

// ParseSpace returns the state space spelled name, without its dot, or 0.
func ParseSpace(name string) Space { return Space(spaceEnum.find(name)) }

// MNK returns the shape of a matrix product, such as m64n256k16; k is 0 for a shape like m8n8.
// A shape that PTX does not have gives a value that every instruction refuses.
func MNK(m, n, k int) Shape {
	name := "m" + strconv.Itoa(m) + "n" + strconv.Itoa(n)
	if k != 0 {
		name += "k" + strconv.Itoa(k)
	}
	if found := shapeEnum.find(name); found != 0 {
		return Shape(found)
	}
	return invalidValue
}

// MNK returns the dimensions of the shape.
func (s Shape) MNK() (m, n, k int) {
	name := s.String()
	return numberAfter(name, 'm'), numberAfter(name, 'n'), numberAfter(name, 'k')
}

const digits = "0123456789"

func numberAfter(name string, letter byte) int {
	_, rest, _ := strings.Cut(name, string(letter))
	n, _ := strconv.Atoi(rest[:len(rest)-len(strings.TrimLeft(rest, digits))])
	return n
}

func lastNumber(name string) int {
	name = name[:strings.LastIndexAny(name, digits)+1]
	n, _ := strconv.Atoi(name[len(strings.TrimRight(name, digits)):])
	return n
}

// invalidValue lies past the end of every enum.
const invalidValue = 255

// enum holds the spellings of a modifier type. Value 0 is absence.
type enum struct {
	name   string
	values []string
}

func (e *enum) find(spelling string) uint8 {
	return uint8(max(slices.Index(e.values, spelling), 0))
}

func (e *enum) spell(value uint8) string {
	if int(value) >= len(e.values) {
		return "<invalid " + e.name + ">"
	}
	return e.values[value]
}
