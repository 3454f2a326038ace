package sim

import (
	"slices"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// atomicFacts is what the decoder has found out about the atomics of one function.
type atomicFacts struct {
	function *ptx.Function
	read     []bool // by register; nil unless there is an atom
	// swaps holds each atom.cas by its address and by a register from which movs lead to the value that it expects.
	swaps map[[2]ptx.Operand]*ptx.Atom
}

func (d *decoder) atomicFacts() *atomicFacts {
	f, facts := d.function.source, &d.atomics
	if facts.function == f {
		return facts
	}
	*facts = atomicFacts{function: f}
	var swaps []*ptx.Atom
	var atom ptx.Atom
	for _, in := range f.Body {
		if atom.Decode(f, in) {
			if facts.read == nil {
				facts.read = make([]bool, len(f.Registers))
			}
			if atom.Op == ptx.OpCAS {
				swaps = append(swaps, new(atom))
			}
		}
	}
	if facts.read == nil {
		return facts
	}
	facts.swaps = map[[2]ptx.Operand]*ptx.Atom{}
	movedFrom := map[ptx.Operand][]ptx.Operand{}
	for _, in := range f.Body {
		if in.Kind() == ptx.InstructionStatement {
			eachRegister(f, in, func(register int, role ptx.Role) { facts.read[register] = facts.read[register] || role != ptx.Out })
		}
		if mov := (ptx.Mov{}); swaps != nil && mov.Decode(f, in) {
			movedFrom[mov.D] = append(movedFrom[mov.D], mov.A)
		}
	}
	for _, swap := range swaps {
		for work := []ptx.Operand{swap.B}; len(work) > 0; work = work[1:] {
			if key := [2]ptx.Operand{swap.A, work[0]}; work[0].Kind() == ptx.RegisterOperand && facts.swaps[key] == nil {
				facts.swaps[key], work = swap, append(work, movedFrom[work[0]]...)
			}
		}
	}
	return facts
}

// anyRead reports whether anything reads any of the results of an atom.
func (d *decoder) anyRead(results []ptx.Operand) bool {
	return slices.ContainsFunc(results, func(o ptx.Operand) bool {
		// A function's result may be a register, which its caller reads.
		return o.Kind() == ptx.RegisterOperand && (d.atomicFacts().read[o.Register()] || len(d.function.source.Results) > 0)
	})
}

// swapSeededBy returns the atom.cas for which a plain load makes the first guess, if there is one.
// NVIDIA's guide builds atomics so. By the model that load races, but the swap fails if the guess is stale.
func (d *decoder) swapSeededBy(x *ptx.Ld) *ptx.Atom {
	if x.Sem != 0 || x.Space.Base() == ptx.Param {
		return nil
	}
	return d.atomicFacts().swaps[[2]ptx.Operand{x.A, x.D}]
}
