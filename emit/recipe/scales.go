package recipe

import (
	"fmt"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
)

// scaleTileColumns is the tensor memory that a tile of scale factors fills: a column for every 32 rows.
const scaleTileColumns = layout.ScaleTileRows / warpSize

// A scaleOperand is the scale factors of A or B. They are packed in the tiles of [TileScales], which
// TMA brings to a stage as they are, and which tcgen05.cp then moves to tensor memory.
type scaleOperand struct {
	input
	tensorMap ptx.Operand
	// A stage has tall by deep tiles, with those along K next to one another.
	tiles      ptx.Operand
	tall, deep int
	// column is the first in tensor memory. There the tiles below one another are neighbours, as a multiplication wants.
	column int
}

// scaleColumns returns the tensor memory that a stage's scale factors for so many rows take.
func scaleColumns(t *tiling, rows int) int {
	return rows * t.Type.Scales(t.Tile.K) / layout.ScaleTileBytes * scaleTileColumns
}

func (s scaleOperand) stageBytes() int { return s.tall * s.deep * layout.ScaleTileBytes }

func (k *tcgen05Kernel) scaleOperand(in input, rows, column int) scaleOperand {
	// A box has at most 256 elements each way, so a tile counts as words.
	const words = layout.ScaleTileBytes / 4
	t := k.plan.Type
	s := scaleOperand{input: in, tall: rows / layout.ScaleTileRows, deep: t.Scales(k.plan.Tile.K) / layout.ScaleTileBlocks, column: column}
	box := []int{words, s.deep, s.tall}
	s.tensorMap = k.parameter("Scale"+in.name, k.TensorMap, func(p Problem) device.Arg {
		rows, _, scales := in.of(p)
		deep := ceilDiv(t.Scales(p.K), layout.ScaleTileBlocks)
		return device.TensorMap{
			Buffer: scales, Element: dtype.U32, Dims: []int{words, deep, ceilDiv(rows, layout.ScaleTileRows)},
			Strides: []int{layout.ScaleTileBytes, deep * layout.ScaleTileBytes}, Box: box, L2Promotion: device.L2Promotion256B,
		}
	})
	s.tiles = k.DynamicShared(k.plan.Stages*s.stageBytes(), layout.ScaleTileBytes)
	k.prefetchMap(s.tensorMap)
	return s
}

// checkTiledScales refuses scale factors that are too few to be in whole tiles.
func checkTiledScales(t dtype.Type, p Problem) error {
	for _, in := range []input{inputA, inputB} {
		rows, _, scales := in.of(p)
		if size := (layout.ScaleLayout{Rows: rows, Blocks: t.Scales(p.K)}).Bytes(); scales.Size < size {
			return fmt.Errorf("the scale factors of %s have %d bytes, and take %d once packed; use TileScales or Upload", in.name, scales.Size, size)
		}
	}
	return nil
}

func (k *tcgen05Kernel) loadScales(s scaleOperand, tile parts.Tile, step ptx.Operand, stage parts.Stage, full ptx.Operand) ptx.CpAsyncBulkTensor {
	return ptx.CpAsyncBulkTensor{
		Dim: ptx.Dim3D, DstSpace: ptx.SharedCluster, SrcSpace: ptx.Global, Completion: ptx.CompletionMbarrier,
		Dst: k.Index(s.tiles, stage.Index, s.stageBytes()), TensorMap: s.tensorMap, Mbar: full,
		Coords: []ptx.Operand{ptx.Imm(0), k.Mul(step, ptx.Imm(s.deep)), k.Div(s.first(tile), ptx.Imm(layout.ScaleTileRows))},
	}
}

// copyScales moves a stage's factors to tensor memory, over those of the stage before. As in CUTLASS,
// nothing waits in between: the tensor core takes one thread's copies and multiplications in order.
func (k *tcgen05Kernel) copyScales(s scaleOperand, tensor ptx.Operand, stage parts.Stage) {
	from := k.descriptors(s.tiles, s.stageBytes(), layout.ScaleTile().Tcgen05)
	for down := range s.tall {
		for along := range s.deep {
			to, _ := s.find(tensor, along*layout.ScaleTileBlocks)
			ptx.Tcgen05Cp{
				CTAGroup: k.group, Shape: ptx.TmemShape32x128b, Warps: ptx.WarpsAll,
				Dst: to.Offset(int64(down * scaleTileColumns)), SrcDesc: from.at(stage, (down*s.deep+along)*layout.ScaleTileBytes),
			}.Emit(k)
		}
	}
}

// find returns where in tensor memory the rows' factor of that number within the stage is: an address, and a byte of its cells.
func (s scaleOperand) find(tensor ptx.Operand, factor int) (address ptx.Operand, id int) {
	return tensor.Offset(int64(s.column + factor/layout.ScaleTileBlocks*s.tall*scaleTileColumns)), factor % layout.ScaleTileBlocks
}
