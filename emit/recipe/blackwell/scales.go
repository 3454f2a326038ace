package blackwell

import (
	"fmt"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/ptxgemm"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
	"github.com/gpuisa/gpuisa/tensor"
)

// A scaleFeed is the scale factors of A or B. They are packed by [contract.TileScales], and TMA brings
// them to a stage as they are, from where tcgen05.cp moves them to tensor memory.
type scaleFeed struct {
	of     parts.Shape
	stages parts.Shared
	load   ptxgemm.Load
}

// feedScales adds the parameter and the ring. The matrices of a batch have their factors one after another.
func (k *kernel) feedScales(in ptxgemm.Input) scaleFeed {
	t, of := k.Tiling, in.Stored(k.Tiling)
	moved := parts.ScaleTensor(of)
	moved.L2Promotion = device.L2Promotion128B
	down := func(v tensor.View) int { return intmath.CeilDiv(v.Extent(-2), layout.ScaleTileRows) }
	global := moved.At(k.Function, k.Map("Scale"+in.Name, moved, func(p contract.Product) (tensor.View, error) {
		v, scales := in.Of(p)
		tiles := tensor.Dense(dtype.U32, v.Extent(-3)*down(v), intmath.CeilDiv(t.Type.Scales(v.Extent(-1)), layout.ScaleTileBlocks), moved.Tile.Columns)
		if scales.Buffer.Size < tiles.Bytes() {
			return scales, fmt.Errorf("the scale factors of %s have %d bytes, and take %d once packed; use TileScales or Upload", in.Name, scales.Buffer.Size, tiles.Bytes())
		}
		return tiles.On(scales.Buffer), nil
	}))
	skipped := ptx.Imm(0)
	if t.Form.Strided {
		skipped = k.Mul(ptx.CtaidY, k.U32("Scale"+in.Name+"_batch_tiles", func(p contract.Product) int {
			v, _ := in.Of(p)
			return down(v) * min(v.Extent(-3)-1, 1)
		}))
	}
	if t.Cluster.M == 2 {
		global = global.Paired()
	}
	k.PrefetchMap(global)
	stages := parts.NewUnswizzled(k.Function, moved.Tile, t.Stages)
	return scaleFeed{of, stages, func(first, step ptx.Operand, stage parts.Stage) {
		row := k.Add(k.Div(first, ptx.Imm(layout.ScaleTileRows)), skipped)
		global.Load(stages.Stage(stage.Index), stage.Full, row, k.Mul(step, ptx.Imm(moved.Tile.Rows/moved.Planes)), ptx.Imm(0))
	}}
}

// factors moves a stage's scale factors, if it has any, to tensor memory, over those of the stage before. As in CUTLASS,
// nothing waits in between: the tensor core takes one thread's copies and multiplications in order.
func (k *kernel) factors(a, b parts.Shared, stage parts.Stage) (_, _ parts.Factor) {
	if len(k.scales) == 0 {
		return a, b
	}
	ofA := k.memory.Scales(k.scales[0].of, k.columns.scales)
	ofB := k.memory.Scales(k.scales[1].of, k.columns.scales+parts.ScaleColumns(k.scales[0].of))
	ofA.Load(k.scales[0].stages.Stage(stage.Index))
	ofB.Load(k.scales[1].stages.Stage(stage.Index))
	return a.ScaledBy(ofA), b.ScaledBy(ofB)
}
