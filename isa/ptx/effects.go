package ptx

import "slices"

// Role says whether an instruction reads or writes an operand. An address is read, even by a store.
type Role uint8

// The roles of an operand.
const (
	In Role = iota
	Out
	InOut
)

// Resources is a set of state, other than registers, that instructions read and write.
type Resources uint64

// The resources that are not one state space.
const (
	TensorMemory Resources = 1 << 63
	CarryFlag    Resources = 1 << 62
	AllSpaces    Resources = CarryFlag - 1
)

// Resources returns the memory that an access to the space may touch: all of it for the generic space, 0.
func (s Space) Resources() Resources {
	if s == 0 {
		return AllSpaces
	}
	return 1 << s.Base()
}

// Effects is what an instruction does beyond its operands.
type Effects struct {
	Reads, Writes Resources
	Async         []string // the kinds of work that it starts and that complete later
	Waits         []string // the kinds of such work that it commits, fences or waits for
	Convergent    string   // "warp", "warpgroup", "cta" or "cluster" if those threads execute it together
	Orders        bool     // it is a barrier, a fence or an ordered access
	Control       bool     // it may leave the basic block
}

func (e Effects) clone() Effects {
	e.Async, e.Waits = slices.Clone(e.Async), slices.Clone(e.Waits)
	return e
}

type effectKind uint8

const (
	effectReads effectKind = iota
	effectWrites
	effectAsync
	effectWaits
	effectConvergent
	effectOrders
	effectControl
)

type effect struct {
	kind      effectKind
	resources Resources // if 0, the space
	space     valueRef
	name      string
	when      []test
}

func (e *Effects) add(one effect, mods *modifiers) {
	resources := one.resources
	if resources == 0 {
		resources = Space(one.space.in(mods)).Resources()
	}
	switch one.kind {
	case effectReads:
		e.Reads |= resources
	case effectWrites:
		e.Writes |= resources
	case effectAsync:
		e.Async = append(e.Async, one.name)
	case effectWaits:
		e.Waits = append(e.Waits, one.name)
	case effectConvergent:
		e.Convergent = one.name
	case effectOrders:
		e.Orders = true
	case effectControl:
		e.Control = true
	}
}
