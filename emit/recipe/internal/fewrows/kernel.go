package fewrows

import (
	"fmt"
	"strings"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/int4"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/ptxgemm"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/sm"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/tensor"
)

// A Kernel is a GEMM for few rows under construction. The grid's x counts the tiles, and its y a batch.
type Kernel struct {
	ptxgemm.Signature
	Config contract.GEMMConfig
	// M, N and K are U32s. With groups, Begin makes M the row after the last of the block's group.
	M, N, K ptx.Operand
	// Blocks is the number that share a tile, and Multiple what K must be a multiple of. A family may raise both before Begin.
	Blocks, Multiple int

	// Begin sets the tile's first row of A and of B, as U32s, and the cache policy with which B is read.
	FirstOfA, FirstOfB, Policy ptx.Operand
	// matrix is the block's of the batch, or its group. An operand that has only one matrix gives that for any number.
	matrix ptx.Operand
}

// A picks a product's A.
func A(p contract.Product) tensor.View { return p.A }

// B picks a product's B. For int4, it and ScaleB are as [int4.Shaped] gives them.
func B(p contract.Product) tensor.View { return p.B }

// ScaleB picks a product's ScaleB.
func ScaleB(p contract.Product) tensor.View { return p.ScaleB }

func (core Core) build(c contract.GEMMConfig) (*contract.GEMM, error) {
	configs, err := core.configs(c)
	if err != nil {
		return nil, err
	}
	c = configs[0]
	k := &Kernel{Signature: ptxgemm.Signature{Function: ptxbuild.New(c.Target).Kernel(strings.ReplaceAll(core.Name, "-", "_") + "_gemm")}, Config: c, Blocks: 1, matrix: ptx.CtaidY}
	k.Multiple = sm.ChunkBytes / c.Types().A().Bytes(1)
	k.Comment(fmt.Sprintf("D = alpha * A * transpose(B) + beta * C for few rows, from %v to %v: %v.", c.Type, c.Out, c))
	k.M, k.N, k.K = k.Sizes()
	core.Write(k)
	kernel, err := k.Build()
	if err != nil {
		return nil, err
	}
	g := &contract.GEMM{
		Kernel: kernel, In: c.Type, Out: c.Out, Halves: c.Fused.Halves, Form: c.Form, Multiple: contract.Size{K: k.Multiple},
		Align: sm.ChunkBytes, Reason: "rows are read in whole, aligned pieces", Steps: k.steps(),
	}
	if c.Type == dtype.Int4 {
		int4.Declare(g, c.Target, c.Activations)
	} else if Promotes(c.Type) {
		g.Tolerance = ptxgemm.FP8Tolerance
	}
	return g, nil
}

func (k *Kernel) steps() func(*contract.Plan, *device.Kernel, contract.Product) {
	c, blocks, launch := k.Config, k.Blocks, k.Launcher()
	return func(plan *contract.Plan, kernel *device.Kernel, p contract.Product) {
		if c.Type == dtype.Int4 {
			var err error
			if p, err = int4.Shaped(p); err != nil {
				plan.Fail(err)
				return
			}
		}
		tiles := mostTilesDown(p, c.Tile.M) * intmath.CeilDiv(p.Size.N, c.Tile.N)
		launch(plan, kernel, p, func(int) int { return tiles * blocks })
	}
}

// Matrix adds the parameters of an operand that threads reach by its address, and returns the block's matrix of the batch.
func (k *Kernel) Matrix(name string, t dtype.Type, of ptxgemm.Operand) parts.Strided {
	at, rowBytes := k.Batch(name, of)
	return parts.Strided{Type: t, Address: at(k.matrix), RowBytes: rowBytes}
}

// Map adds the parameters of an operand that TMA brings, whose first axis is the batch. It returns the block's index along that.
func (k *Kernel) Map(name string, t parts.Tensor, of ptxgemm.Operand) (_ parts.Global, matrix ptx.Operand) {
	global, last := k.Input(name, t, of)
	return global, k.Min(k.matrix, last)
}

// Begin places the block's tile. Tiles with the same rows of B are neighbours, and so run together:
// B comes from memory once, and should push nothing else out of the L2 cache.
//
// With groups it waits for the kernel before, and may end the block. So it comes ahead of every operand and barrier.
func (k *Kernel) Begin() {
	tile, number := k.Config.Tile, k.Div(ptx.CtaidX, ptx.Imm(k.Blocks))
	var top, down ptx.Operand
	if k.Config.Form.Grouped {
		number, top, down = k.enterGroup(number)
	} else {
		down = k.U32("tiles_down", func(p contract.Product) int { return mostTilesDown(p, tile.M) })
	}
	across := k.Var(ptx.U32, number)
	k.If(sm.Is(k.Function, down, 1).Not(), func() { k.Assign(across, k.Div(number, down)) })
	k.FirstOfA, k.FirstOfB = k.Mul(k.Sub(number, k.Mul(across, down)), ptx.Imm(tile.M)), k.Mul(across, ptx.Imm(tile.N))
	if top.IsSet() {
		k.FirstOfA = k.Add(k.FirstOfA, top)
	}
	k.Policy = k.CachePolicy(ptx.L2EvictFirst)
}

// Sums returns a team's zeros for so many rows of B.
func (k *Kernel) Sums(team parts.Team, rows int) parts.Registers {
	return team.Registers(parts.Shape{Type: k.Config.Types().Sums(), Rows: rows, Columns: k.Config.Tile.M}).Fill(ptx.Imm(0))
}

// Clamp returns a row of a matrix of so many, or its last in place of one that it lacks.
func (k *Kernel) Clamp(row, rows ptx.Operand) ptx.Operand { return k.Min(row, k.Sub(rows, ptx.Imm(1))) }
