package schedule

import (
	"strings"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// block is a run of statements that control enters at the top and leaves at the bottom.
type block struct{ start, end int }

// split finds the blocks. A comment travels with the instruction after it, a branch is a block
// of its own, and every other statement stays where it is, between blocks.
func split(f *ptx.Function) (blocks []block) {
	open := block{}
	cut := func(next int) {
		if open.end > open.start {
			blocks = append(blocks, open)
		}
		open = block{next, next}
	}
	for i, in := range f.Body {
		switch v := ptx.Internal.Variant(in); {
		case v != nil && v.Effects.Control:
			cut(i)
			open.end = i + 1
			cut(i + 1)
		case v != nil:
			open.end = i + 1
		case in.Kind() != ptx.TextStatement || !strings.HasPrefix(f.Module().TextOf(in), "//"):
			cut(i + 1)
		}
	}
	cut(len(f.Body))
	return blocks
}

// access is one use of a register by an instruction.
type access struct {
	register      int32
	reads, writes bool
}

// appendAccesses lists the registers of an instruction, and reports whether it reads a clock or the like.
func appendAccesses(list []access, f *ptx.Function, in ptx.Inst) (_ []access, volatile bool) {
	guard := f.Guard(in)
	if guard.IsSet() {
		list = append(list, access{int32(guard.Register()), true, false})
	}
	operands := ptx.Internal.Variant(in).Operands
	for i := range operands {
		role := operands[i].Role
		for _, o := range f.Elements(in, i) {
			switch o.Kind() {
			case ptx.RegisterOperand:
				// A guarded write may leave the old value, so it keeps that alive.
				list = append(list, access{int32(o.Register()), role != ptx.Out || guard.IsSet(), role != ptx.In})
			case ptx.IndexedOperand:
				register, _ := o.Index()
				list = append(list, access{int32(register), true, false})
			}
			volatile = volatile || o.Volatile()
		}
	}
	return list, volatile
}

// registerUse is how the whole function uses one register.
type registerUse struct {
	first, last int32 // blocks, counted from 1
	outlasts    bool  // its value passes between blocks
	async       bool  // asynchronous work holds it, so waits and fences order its uses
	words       int32
}

type usage struct {
	registers  []registerUse
	resources  ptx.Resources // those that tell instructions apart
	outlasting []int         // for each block, the words of the outlasting registers that may be live in it
}

func survey(f *ptx.Function, blocks []block) *usage {
	// The first bit stands for the generic space, so that two generic accesses always meet.
	u := &usage{registers: make([]registerUse, len(f.Registers)), resources: 1}
	var accesses []access
	for number, b := range blocks {
		for _, in := range f.Body[b.start:b.end] {
			v := ptx.Internal.Variant(in)
			if v == nil {
				continue
			}
			for _, touched := range []ptx.Resources{v.Effects.Reads, v.Effects.Writes} {
				if touched&ptx.AllSpaces == ptx.AllSpaces {
					touched &^= ptx.AllSpaces
				}
				u.resources |= touched
			}
			accesses, _ = appendAccesses(accesses[:0], f, in)
			u.note(accesses, int32(number+1), len(v.Effects.Async) > 0)
		}
	}
	for i, r := range f.Registers {
		u.registers[i].words = int32(r.Type.Register().Bits()+30) / 32
	}
	u.countOutlasting(outermostLoops(f, blocks))
	return u
}

func (u *usage) note(accesses []access, block int32, async bool) {
	for _, a := range accesses {
		r := &u.registers[a.register]
		r.outlasts = r.outlasts || a.reads && r.first == 0 || r.first != 0 && r.first != block
		r.async = r.async || async
	}
	for _, a := range accesses {
		r := &u.registers[a.register]
		if r.last = block; r.first == 0 {
			r.first = block
		}
	}
}

// outermostLoops returns for each block the range of blocks that backward branches may repeat around it.
func outermostLoops(f *ptx.Function, blocks []block) []block {
	follower := map[ptx.SymbolID]int{} // of each label so far, the block after it
	var loops []block
	previous := 0
	for number, b := range blocks {
		for _, in := range f.Body[previous:b.start] {
			if in.Kind() == ptx.LabelStatement {
				follower[in.Symbol()] = number
			}
		}
		previous = b.end
		loop := block{number, number + 1}
		for _, o := range f.Operands(f.Body[b.end-1]) {
			if head, backward := follower[o.Symbol()]; backward && o.Kind() == ptx.SymbolOperand {
				loop.start = head
			}
		}
		for len(loops) > 0 && loops[len(loops)-1].end > loop.start {
			loop.start, loops = min(loop.start, loops[len(loops)-1].start), loops[:len(loops)-1]
		}
		loops = append(loops, loop)
	}
	around := make([]block, 0, len(blocks))
	for _, loop := range loops {
		for range loop.end - loop.start {
			around = append(around, loop)
		}
	}
	return around
}

// countOutlasting takes such a register as live from its first use to its last, and throughout any loop around those.
func (u *usage) countOutlasting(around []block) {
	u.outlasting = make([]int, len(around)+1)
	for _, r := range u.registers {
		if r.outlasts {
			u.outlasting[around[r.first-1].start] += int(r.words)
			u.outlasting[around[r.last-1].end] -= int(r.words)
		}
	}
	for i := range around {
		u.outlasting[i+1] += u.outlasting[i]
	}
}
