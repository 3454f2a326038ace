package ptxattention

import (
	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/tensor"
)

// Mappable reports whether tensor maps can describe a problem's inputs, which takes elements, and strides that are not 0.
func Mappable(p contract.AttentionProblem) bool {
	for _, v := range []tensor.View{p.Q, p.K, p.V} {
		for axis := range v.Rank() {
			if v.Extent(axis) == 0 || v.Extent(axis) > 1 && v.Stride(axis) == 0 {
				return false
			}
		}
	}
	return true
}

// Map returns the argument for a view, and gives the plan its error.
func Map(plan *contract.Plan, t parts.Tensor, v tensor.View) device.Arg {
	m, err := t.Arg(v)
	plan.Fail(err)
	return m
}

func (p Place) words() []ptx.Operand {
	return []ptx.Operand{p.Query, p.Head, p.Number, p.Queries, p.Keys}
}

// NewPlace returns a place in registers that have no value yet.
func (k *Kernel) NewPlace() Place {
	return Place{Sequence{k.Reg(ptx.U32), k.Reg(ptx.S32), k.Reg(ptx.S32)}, k.Reg(ptx.U32), k.Reg(ptx.S32)}
}

// Set copies another place into one from NewPlace.
func (p Place) Set(k *Kernel, other Place) Place {
	for i, word := range other.words() {
		k.Assign(p.words()[i], word)
	}
	return p
}

// Notes are how a producer tells its consumers of each tile. There is one in shared memory for each stage of their pipeline.
type Notes struct {
	k       *Kernel
	address ptx.Operand
}

const noteBytes = 32

// Notes takes so many from dynamic shared memory.
func (k *Kernel) Notes(stages int) Notes {
	return Notes{k, k.DynamicShared(stages*noteBytes, noteBytes)}
}

// Put writes a stage's note.
func (n Notes) Put(stage ptx.Operand, tile Place) {
	note := n.k.Index(n.address, stage, noteBytes)
	for i, word := range tile.words() {
		n.k.Store(ptx.Shared, note.Offset(int64(4*i)), word)
	}
}

// PutEnd writes a note that there are no more tiles.
func (n Notes) PutEnd(stage ptx.Operand) {
	none := n.k.Var(ptx.S32, ptx.Imm(-1))
	n.Put(stage, Place{Sequence{none, none, none}, none, none})
}

// Get has a warp read a note into a place from NewPlace, and returns whether it is the end. The shuffle tells ptxas that the lanes agree.
func (n Notes) Get(stage ptx.Operand, tile Place) (ended ptx.Operand) {
	k, note := n.k, n.k.Index(n.address, stage, noteBytes)
	for i, word := range tile.words() {
		k.Assign(word, k.Shuffle(ptx.ShuffleIdx, k.Load(ptx.Shared, word.Type(), note.Offset(int64(4*i))), ptx.Imm(0)))
	}
	return k.Compare(ptx.CmpLT, tile.Query, ptx.Imm(0))
}
