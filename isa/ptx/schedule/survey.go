package schedule

import (
	"slices"
	"strings"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// block is a run of statements that may change places: a basic block, or a part of one.
type block struct {
	start, end int
	basic      int // the number of the basic block
}

// split finds the blocks. A comment travels with the instruction after it, a branch or a call is a block
// of its own, and every other statement stays where it is, between blocks.
func split(f *ptx.Function, basic []ptx.Block) (blocks []block) {
	for number, whole := range basic {
		open := block{whole.Start, whole.Start, number}
		cut := func(next int) {
			if open.end > open.start {
				blocks = append(blocks, open)
			}
			open = block{next, next, number}
		}
		for i := whole.Start; i < whole.End; i++ {
			switch in := f.Body[i]; {
			case in.Opcode() == ptx.OpcodeCall || i == whole.End-1 && in.Effects().Control:
				cut(i)
				open.end = i + 1
				cut(i + 1)
			case in.Kind() == ptx.InstructionStatement:
				open.end = i + 1
			case in.Kind() != ptx.TextStatement || !strings.HasPrefix(f.Module().TextOf(in), "//"):
				cut(i + 1)
			}
		}
		cut(whole.End)
	}
	return blocks
}

// access is one use of a register by an instruction.
type access struct {
	register      int32
	reads, writes bool
}

func appendAccesses(list []access, f *ptx.Function, in ptx.Inst) []access {
	for use := range f.Uses(in) {
		list = append(list, access{int32(use.Register), use.Reads, use.Writes})
	}
	return list
}

// readsClock reports whether an instruction reads a special register of which two reads may differ.
func readsClock(f *ptx.Function, in ptx.Inst) bool {
	for i, o := range f.Operands(in) {
		if o.Volatile() || o.Kind() == ptx.VectorOperand && slices.ContainsFunc(f.Elements(in, i), ptx.Operand.Volatile) {
			return true
		}
	}
	return false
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

func survey(f *ptx.Function, basic []ptx.Block, blocks []block) *usage {
	// The first bit stands for the generic space, so that two generic accesses always meet.
	u := &usage{registers: make([]registerUse, len(f.Registers)), resources: 1}
	var accesses []access
	for number, b := range blocks {
		for _, in := range f.Body[b.start:b.end] {
			effects := in.Effects()
			for _, touched := range []ptx.Resources{effects.Reads, effects.Writes} {
				if touched&ptx.AllSpaces == ptx.AllSpaces {
					touched &^= ptx.AllSpaces
				}
				u.resources |= touched
			}
			accesses = appendAccesses(accesses[:0], f, in)
			u.note(accesses, int32(number+1), len(effects.Async) > 0)
		}
	}
	for i, r := range f.Registers {
		u.registers[i].words = int32(r.Type.Register().Bits()+30) / 32
	}
	u.countOutlasting(outermostLoops(basic, blocks))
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

// span is a range of blocks.
type span struct{ start, end int }

// outermostLoops returns for each block the range of blocks that backward branches may repeat around it.
func outermostLoops(basic []ptx.Block, blocks []block) []span {
	var loops []span
	for number, b := range blocks {
		loop := span{number, number + 1}
		if next := basic[b.basic].Next; b.end == basic[b.basic].End && len(next) > 0 && next[0] <= b.basic {
			loop.start, _ = slices.BinarySearchFunc(blocks, next[0], func(b block, head int) int { return b.basic - head })
		}
		for len(loops) > 0 && loops[len(loops)-1].end > loop.start {
			loop.start, loops = min(loop.start, loops[len(loops)-1].start), loops[:len(loops)-1]
		}
		loops = append(loops, loop)
	}
	around := make([]span, 0, len(blocks))
	for _, loop := range loops {
		for range loop.end - loop.start {
			around = append(around, loop)
		}
	}
	return around
}

// countOutlasting takes such a register as live from its first use to its last, and throughout any loop around those.
func (u *usage) countOutlasting(around []span) {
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
