package parts

import (
	"fmt"

	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// Turns makes warpgroups take turns, so that one has the tensor cores while the others do their arithmetic.
// Each must take equally many. Warpgroup i waits at barrier 1+i, where the one before it arrives.
type Turns struct {
	k          *ptxbuild.Function
	mine, next ptx.Operand
}

// twoGroups is the threads at each barrier.
const twoGroups = 2 * GroupWarps * warpSize

// NewTurns gives the first turn to warpgroup 0 of two to eight. Each of them calls it, with its own number as a U32.
func NewTurns(k *ptxbuild.Function, group ptx.Operand, groups int) Turns {
	if groups < 2 || groups > 8 {
		k.Fail(fmt.Errorf("%d warpgroups cannot take turns; there must be 2 to 8", groups))
	}
	last := k.Compare(ptx.CmpEQ, group, ptx.Imm(max(groups-1, 0)))
	t := Turns{k, plus(k, group, 1), k.Select(last, ptx.Imm(1), plus(k, group, 2))}
	k.If(last, t.pass)
	return t
}

func (t Turns) await() { t.k.SyncThreads(t.mine, twoGroups) }
func (t Turns) pass()  { t.k.ArriveThreads(t.next, twoGroups) }

// Take waits for the warpgroup's turn, runs body, and hands the turn on.
func (t Turns) Take(body func()) {
	t.await()
	body()
	t.pass()
}

// Finish takes up the turn that is left over, so that no barrier is open when the block ends.
func (t Turns) Finish() { t.k.If(t.k.Compare(ptx.CmpEQ, t.mine, ptx.Imm(1)), t.await) }
