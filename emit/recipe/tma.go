package recipe

import (
	"cmp"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
)

const (
	// tileSwizzle is how TMA lays out A and B for the tensor cores. A stage holds one row of it along K.
	tileSwizzle = layout.Swizzle128B
	// sliceBytes is how much of each row one wgmma or tcgen05.mma takes.
	sliceBytes = 32
	// maxBoxRows is the most that one TMA copy moves, and the widest product of the tensor cores.
	maxBoxRows = 256
)

// stageDepth returns the K of a stage that TMA fills.
func stageDepth(t dtype.Type) int { return 8 * tileSwizzle.Bytes() / t.Bits() }

// tmaTiles returns tiles of the given M and N.
func tmaTiles(t dtype.Type, extents ...[2]int) (tiles []Size) {
	for _, e := range extents {
		tiles = append(tiles, Size{e[0], e[1], stageDepth(t)})
	}
	return tiles
}

func checkTMATile(t *tiling) error {
	return cmp.Or(checkExtent("its N", t.Tile.N, 32, 64, 96, 128, 160, 192, 224, maxBoxRows), checkExtent("its K", t.Tile.K, stageDepth(t.Type)))
}

// A tmaOperand is A or B as TMA brings it to shared memory. TMA fills with zeros what lies outside the matrix,
// so the edges need no code.
type tmaOperand struct {
	input
	tensorMap ptx.Operand
	// tiles has stageBytes for each stage.
	tiles      ptx.Operand
	stageBytes int
	// boxRows by boxColumns is what one copy moves.
	boxRows, boxColumns int
}

// tmaOperand adds a parameter, and the shared memory for so many rows in each stage.
func (k *gemmKernel) tmaOperand(in input, rows, boxRows int) tmaOperand {
	// TMA converts nothing, so the narrow types all travel as bytes.
	t, element := k.plan.Type, dtype.U8
	if t.Bits() == 16 {
		element = t
	}
	size := element.Bits() / 8
	o := tmaOperand{input: in, stageBytes: rows * tileSwizzle.Bytes(), boxRows: boxRows, boxColumns: tileSwizzle.Bytes() / size}
	box := []int{o.boxColumns, boxRows}
	o.tensorMap = k.parameter(in.name, k.TensorMap, func(p Problem) device.Arg {
		rows, data, _ := in.of(p)
		return device.TensorMap{
			Buffer: data, Element: element, Dims: []int{t.Bytes(p.K) / size, rows}, Strides: []int{t.Bytes(p.K)},
			Box: box, Swizzle: tileSwizzle, L2Promotion: device.L2Promotion256B,
		}
	})
	o.tiles = k.DynamicShared(k.plan.Stages*o.stageBytes, tileSwizzle.Alignment())
	k.prefetchMap(o.tensorMap)
	return o
}

// prefetchMap fetches a tensor map while the barriers are being set up.
func (k *gemmKernel) prefetchMap(tensorMap ptx.Operand) {
	ifEqual(k.Function, k.warp, 1, func() { ptx.Prefetch{Tensormap: true, A: tensorMap}.Emit(k) })
}

// staging takes the epilogue's buffers from shared memory.
func (k *gemmKernel) staging() ptx.Operand {
	return k.DynamicShared(k.plan.storingWarps*k.plan.epilogue.WarpBytes(), tileSwizzle.Alignment())
}

// loadBox returns the copy of a box at a step along K, for the caller to adjust and emit.
func (k *gemmKernel) loadBox(o tmaOperand, to, row, step, full ptx.Operand) ptx.CpAsyncBulkTensor {
	return ptx.CpAsyncBulkTensor{
		Dim: ptx.Dim2D, DstSpace: ptx.SharedCluster, SrcSpace: ptx.Global, Completion: ptx.CompletionMbarrier,
		Dst: to, TensorMap: o.tensorMap, Coords: []ptx.Operand{k.Mul(step, ptx.Imm(o.boxColumns)), row}, Mbar: full,
	}
}

// produce has one thread of the warp call load for each stage as it falls empty. It runs ahead from
// one tile into the next, so the next tile's first stages arrive during the epilogue.
func (k *gemmKernel) produce(pipeline *parts.Pipeline, load func(tile parts.Tile, step ptx.Operand, stage parts.Stage)) {
	k.If(k.Elect(), func() {
		cursor := pipeline.Producer()
		k.eachTile(func(tile parts.Tile) {
			times(k.Function, k.steps, func(step ptx.Operand) { load(tile, step, cursor.Next()) })
		})
		if k.plan.Cluster.Blocks() > 1 {
			cursor.Drain()
		}
	})
}

// descriptors makes the shared-memory descriptors of a ring of tiles. Only the address in their low word changes.
type descriptors struct {
	k          *gemmKernel
	low, high  ptx.Operand
	stageBytes int
}

// descriptors takes the address of the first stage's tile, and the layout's descriptor as encoded for address 0.
func (k *gemmKernel) descriptors(first ptx.Operand, stageBytes int, encode func() (uint64, error)) descriptors {
	// The address has 18 bits. In a cluster, the bits above them say which block it is in.
	const addressMask = 1<<18 - 1
	word, err := encode()
	k.Fail(err)
	low := k.Add(k.Div(k.And(first, ptx.Imm(addressMask)), ptx.Imm(chunkBytes)), ptx.Imm(uint32(word)))
	return descriptors{k, low, k.Var(ptx.U32, ptx.Imm(uint32(word>>32))), stageBytes}
}

// at returns the descriptor of what lies so many bytes into a stage. The swizzle goes by address, so a step along a row is a plain sum.
func (d descriptors) at(stage parts.Stage, offset int) ptx.Operand {
	k, descriptor := d.k, d.k.Reg(ptx.B64)
	low := k.Add(k.Index(d.low, stage.Index, d.stageBytes/chunkBytes), ptx.Imm(offset/chunkBytes))
	ptx.Mov{Type: ptx.B64, D: descriptor, AVec: []ptx.Operand{low, d.high}}.Emit(k)
	return descriptor
}
