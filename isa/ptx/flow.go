package ptx

import (
	"iter"
	"slices"
)

// Block is a basic block: a run of statements that control enters at the top and leaves at the bottom.
type Block struct {
	// Start and End bound it in [Function.Body]. Its labels are part of it.
	Start, End int
	// Next holds the numbers of the blocks that may run after it, rising. One that ends the function or the thread has none.
	Next []int
}

// Blocks returns the function's basic blocks, which cover its body in order. The first is its entry.
// A call does not end a block.
func (f *Function) Blocks() []Block {
	var blocks []Block
	labels := map[SymbolID]int{}
	start, hasCode := 0, false
	cut := func(end int) {
		blocks = append(blocks, Block{Start: start, End: end})
		start, hasCode = end, false
	}
	for i, in := range f.Body {
		if v := in.variant(); v != nil {
			if hasCode = true; v.Effects.Control {
				cut(i + 1)
			}
		} else if in.Kind() == LabelStatement {
			if hasCode {
				cut(i)
			}
			labels[in.Symbol()] = len(blocks)
		}
	}
	if start < len(f.Body) {
		cut(len(f.Body))
	}
	for i := range blocks {
		b := &blocks[i]
		last := f.Body[b.End-1]
		v := last.variant()
		leaves := v != nil && v.Effects.Control
		if leaves {
			b.Next = f.jumpTargets(last, labels)
		}
		if (!leaves || last.guard != 0) && i+1 < len(blocks) {
			b.Next = append(b.Next, i+1)
		}
		slices.Sort(b.Next)
		b.Next = slices.Compact(b.Next)
	}
	return blocks
}

func (f *Function) jumpTargets(jump Inst, labels map[SymbolID]int) (blocks []int) {
	add := func(label SymbolID) {
		if block, placed := labels[label]; placed {
			blocks = append(blocks, block)
		}
	}
	for _, o := range f.Operands(jump) {
		if o.Kind() == SymbolOperand {
			add(o.Symbol())
			for _, label := range f.module.symbols[o.index].Targets {
				add(label)
			}
		}
	}
	return blocks
}

// Use is one mention of a register by an instruction.
type Use struct {
	// Register is its index in [Function.Registers].
	Register int
	// Reads holds for a guarded write too, which may leave the old value.
	Reads, Writes bool
}

// Uses yields the registers of an instruction: its guard, and then those of its operands in order.
// [Inst.Effects] has what else it reads, writes and orders.
func (f *Function) Uses(in Inst) iter.Seq[Use] {
	return func(yield func(Use) bool) {
		v := in.variant()
		if v == nil || in.guard != 0 && !yield(Use{f.Guard(in).Register(), true, false}) {
			return
		}
		for i := range v.Operands {
			role := v.Operands[i].Role
			for _, o := range f.Elements(in, i) {
				use := Use{o.Register(), role != Out || in.guard != 0, role != In}
				if o.Kind() == IndexedOperand {
					index, _ := o.Index()
					use = Use{index, true, false}
				} else if o.Kind() != RegisterOperand {
					continue
				}
				if !yield(use) {
					return
				}
			}
		}
	}
}
