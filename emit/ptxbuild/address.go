package ptxbuild

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// addressKind says what a register is known to point to: its place in addressSpaces, and whether it is generic.
// It is 0 for any register that is not known to be an address.
type addressKind uint8

var addressSpaces = [...]ptx.Space{0, ptx.Global, ptx.Shared, ptx.SharedCluster, ptx.Local, ptx.Const, ptx.Param}

const generic addressKind = 8

// addressBits covers every addressKind.
const addressBits = 15

func kindOf(space ptx.Space) addressKind {
	if space != ptx.SharedCluster {
		space = space.Base()
	}
	return addressKind(max(slices.Index(addressSpaces[:], space), 0))
}

func (k addressKind) space() ptx.Space { return addressSpaces[k&^generic] }

// suits reports whether such an address reaches its memory through a space, where 0 is generic.
func (k addressKind) suits(space ptx.Space) bool {
	switch own := k.space(); {
	case own == 0:
		return true
	case own == ptx.Global: // Its generic address is the same number.
		return space == 0 || space == ptx.Global
	case k&generic != 0:
		return space == 0
	default:
		return k == kindOf(space) || own == ptx.Shared && space == ptx.SharedCluster
	}
}

// suitsInstruction is suits, but lets an instruction that works across a cluster take the address of another block's mbarrier.
func (k addressKind) suitsInstruction(v *ptx.Variant, space ptx.Space) bool {
	return k.suits(space) || space.Base() == ptx.Shared && k.suits(ptx.SharedCluster) &&
		(strings.Contains(v.Mnemonic, ptx.SharedCluster.String()) || strings.Contains(v.Mnemonic, ptx.CTAGroup2.String()))
}

func (k addressKind) mismatch(space ptx.Space) error {
	switch {
	case k&generic != 0:
		return fmt.Errorf("is a generic address of .%v memory; want one in the space .%v, or give the space 0", k.space(), space)
	case space == 0:
		return fmt.Errorf("is an address in the space .%v; want a generic one, from Generic", k.space())
	}
	return fmt.Errorf("is an address in the space .%v; want one in .%v", k.space(), space)
}

func (f *Function) addressKind(o ptx.Operand) addressKind {
	return addressKind(f.factsOf(o) & addressBits)
}

// pointing notes what a register points to, and returns it.
func (f *Function) pointing(d ptx.Operand, kind addressKind) ptx.Operand {
	if kind != 0 {
		f.note(d, addressBits, facts(kind))
	}
	return d
}

// moved returns d, marked as pointing to the same space as from. d is from plus an offset, or from in another type.
func (f *Function) moved(d, from ptx.Operand) ptx.Operand {
	kind := f.addressKind(from)
	if kind == 0 {
		return d
	}
	needs := 32
	if kind.suits(0) {
		needs = 64
	}
	if t := d.Type(); t.Bits() < needs || t.Kind() == ptx.FloatKind {
		return d
	}
	return f.pointing(d, kind)
}

// combined returns d, marked as an address if exactly one of a and b is one. If both are, d is a plain number.
func (f *Function) combined(d, a, b ptx.Operand) ptx.Operand {
	if x, y := f.addressKind(a), f.addressKind(b); x == 0 || y == 0 {
		return f.pointing(d, x|y)
	}
	return d
}

// chosen returns d, which holds either a or b, marked as an address if both point to the same space.
func (f *Function) chosen(d, a, b ptx.Operand) ptx.Operand {
	if kind := f.addressKind(a); kind == f.addressKind(b) {
		return f.pointing(d, kind)
	}
	return d
}

// requireSpace checks the space of an address that its instruction takes as a plain number, which Watch does not check.
func (f *Function) requireSpace(what string, address ptx.Operand, space ptx.Space) {
	if kind := f.addressKind(address); !kind.suits(space) {
		f.Fail(fmt.Errorf("%s %w", what, kind.mismatch(space)))
	}
}
