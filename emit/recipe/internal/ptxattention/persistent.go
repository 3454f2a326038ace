package ptxattention

import (
	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/internal/nvidia"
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

// Maps are the operands as TMA moves them.
type Maps struct {
	Q, K, V parts.Global
	k       *Kernel
	out     parts.Epilogue
	writer  *parts.Writer
}

// Maps adds the tensor maps for tiles of so many queries and keys. The block's first warps store, 16 queries each.
func (k *Kernel) Maps(queries, keys int) Maps {
	f, size := k.Function, k.Config.HeadSize
	tiled := func(name string, rows int) parts.Global {
		return parts.Tensor{Tile: k.Shape(rows), Rank: 4, L2Promotion: device.L2Promotion256B}.Param(f, name)
	}
	m := Maps{Q: tiled("q_map", queries), K: tiled("k_map", keys), V: tiled("v_map", keys), k: k}
	m.out = parts.Epilogue{Type: nvidia.PTXType(k.Config.Type), Columns: size, Buffers: min(size/64, 2), Outer: 2}
	m.writer = m.out.Begin(f, parts.Result{D: m.out.Param(f, "out_map"), Warps: queries / parts.StripRows, Warp: parts.Warp(f)})
	return m
}

// Args returns the arguments for those parameters, and gives the plan any error.
func (m Maps) Args(plan *contract.Plan, p contract.AttentionProblem) (args []device.Arg) {
	for i, t := range []parts.Tensor{m.Q.Tensor, m.K.Tensor, m.V.Tensor, m.out.Tensor()} {
		arg, err := t.Arg([]tensor.View{p.Q, p.K, p.V, p.Out}[i])
		plan.Fail(err)
		args = append(args, arg)
	}
	return args
}

// Prefetch starts to fetch the maps that are not needed at once.
func (m Maps) Prefetch() {
	m.K.PrefetchMap()
	m.V.PrefetchMap()
}

// Store writes a warpgroup's result from [Softmax.Finish], and redoes the rows that are in doubt.
func (m Maps) Store(result parts.Registers, at Place) {
	k := m.k
	m.writer.Send(result, 0, m.writer.Slabs(result), at.Number, at.Head, k.Unsigned(at.Query), ptx.Imm(0))
	rows := k.Doubtful(result.Strip(0))
	k.If(k.Compare(ptx.CmpNE, rows, ptx.Imm(0)), func() {
		ptx.CpAsyncBulkWaitGroup{N: ptx.Imm(0)}.Emit(k)
		k.RedoRows(rows, k.Below(at, k.Mul(k.Rem(parts.Warp(k.Function), ptx.Imm(parts.GroupWarps)), ptx.Imm(parts.StripRows))))
	})
}

// Finish waits until TMA has read all that the warp stored.
func (m Maps) Finish() { m.writer.Finish() }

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
