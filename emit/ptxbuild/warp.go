package ptxbuild

import (
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

const warpSize = nvidia.WarpSize

func allLanes() ptx.Operand { return ptx.Imm(uint32(1<<warpSize - 1)) }

// Shuffle returns another lane's x, of any type: that of the given lane ([ptx.ShuffleIdx]), of the lane that far
// below or above ([ptx.ShuffleUp], [ptx.ShuffleDown]), or of this lane's number xor lane ([ptx.ShuffleBfly]).
// A lane with no such partner keeps its own. All 32 lanes must take part.
func (f *Function) Shuffle(mode ptx.Shuffle, x, lane ptx.Operand) ptx.Operand {
	f.requireWithin("the lane", lane, 0, warpSize-1)
	x = f.register(x)
	return f.moved(f.shuffle(mode, x, f.as(ptx.U32, lane)), x)
}

func (f *Function) shuffle(mode ptx.Shuffle, x, lane ptx.Operand) ptx.Operand {
	t := x.Type()
	switch bits := t.Register().Bits(); {
	case t == ptx.Pred:
		return f.Convert(t, f.Shuffle(mode, f.Convert(ptx.U32, x), lane))
	case bits < 32:
		return f.fromCode(t, f.Shuffle(mode, f.code(x), lane))
	case bits > 32:
		words, d := f.results(ptx.B32, bits/32), f.result(t)
		ptx.Mov{Type: bitsType(t), DVec: words, A: x}.Emit(f.s)
		for i, word := range words {
			words[i] = f.Shuffle(mode, word, lane)
		}
		ptx.Mov{Type: bitsType(t), D: d, AVec: words}.Emit(f.s)
		return d
	}
	lastLane := warpSize - 1
	if mode == ptx.ShuffleUp {
		lastLane = 0
	}
	d := f.result(t)
	ptx.ShflSync{Mode: mode, D: d, A: x, B: lane, C: ptx.Imm(lastLane), MemberMask: allLanes()}.Emit(f.s)
	return d
}

// Vote returns whether a predicate holds in all lanes, in any, or is the same in all; or for [ptx.VoteModeBallot],
// the U32 mask of the lanes where it holds. All 32 lanes must take part.
func (f *Function) Vote(mode ptx.VoteMode, p ptx.Operand) ptx.Operand {
	t := ptx.Pred
	if mode == ptx.VoteModeBallot {
		t = ptx.U32
	}
	d := f.result(t)
	ptx.VoteSync{Mode: mode, Type: bitsType(t), D: d, A: p, MemberMask: allLanes()}.Emit(f.s)
	return d
}

// Elect returns a predicate that holds in one lane of the warp, the same each time. All 32 lanes must take part.
func (f *Function) Elect() ptx.Operand {
	p := f.result(ptx.Pred)
	if f.s.Try(func() { ptx.ElectSync{D: ptx.Blank, P: p, MemberMask: allLanes()}.Emit(f.s) }) {
		return p
	}
	return f.Compare(ptx.CmpEQ, ptx.Laneid, ptx.Imm(0))
}

// SyncWarp waits for all 32 lanes, and orders their accesses to memory.
func (f *Function) SyncWarp() { ptx.BarWarpSync{MemberMask: allLanes()}.Emit(f.s) }
