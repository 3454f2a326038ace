package fewrows

import (
	"fmt"
	"math"
	"strings"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/choice"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/int4"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/ptxgemm"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/sm"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/tensor"
)

// A Kernel is a GEMM for few rows under construction. The grid's x counts the tiles, and its y a batch.
type Kernel struct {
	*ptxbuild.Function
	Config contract.GEMMConfig
	// M, N and K are U32s.
	M, N, K ptx.Operand
	// Blocks is the number that share a tile, and Multiple what K must be a multiple of. A family may raise both before Begin.
	Blocks, Multiple int

	// Begin sets the tile's first row of A and of B, as U32s, and the cache policy with which B is read.
	FirstOfA, FirstOfB, Policy ptx.Operand

	bridge ptxgemm.Bridge
	// arguments has the host's side of each parameter so far.
	arguments []ptxgemm.Argument
}

// An Operand picks one of a product's. For int4, B and ScaleB are as [int4.Shaped] gives them.
type Operand func(contract.Product) tensor.View

// A is an Operand.
func A(p contract.Product) tensor.View { return p.A }

// B is an Operand.
func B(p contract.Product) tensor.View { return p.B }

// ScaleB is an Operand.
func ScaleB(p contract.Product) tensor.View { return p.ScaleB }

func (core Core) build(c contract.GEMMConfig) (*contract.GEMM, error) {
	configs, err := core.configs(c)
	if err != nil {
		return nil, err
	}
	c = configs[0]
	k := &Kernel{Function: ptxbuild.New(c.Target).Kernel(strings.ReplaceAll(core.Name, "-", "_") + "_gemm"), Config: c, Blocks: 1}
	k.Multiple = sm.ChunkBytes / c.Types().A().Bytes(1)
	k.Comment(fmt.Sprintf("D = alpha * A * transpose(B) + beta * C for few rows, from %v to %v: %v.", c.Type, c.Out, c))
	k.M = k.u32("M", func(p contract.Product) int { return p.Size.M })
	k.N = k.u32("N", func(p contract.Product) int { return p.Size.N })
	k.K = k.u32("K", func(p contract.Product) int { return p.Size.K })
	core.Write(k)
	kernel, err := k.Build()
	if err != nil {
		return nil, err
	}
	g := &contract.GEMM{
		Kernel: kernel, In: c.Type, Out: c.Out, Halves: c.Fused.Halves, Form: c.Form, Multiple: contract.Size{K: k.Multiple},
		Align: sm.ChunkBytes, Reason: "rows are read in whole, aligned pieces", Steps: steps(c, k.Blocks, k.arguments, k.bridge),
	}
	if c.Type == dtype.Int4 {
		int4.Declare(g, c.Target, c.Activations)
	} else if Promotes(c.Type) {
		g.Tolerance = ptxgemm.FP8Tolerance
	}
	return g, nil
}

func steps(c contract.GEMMConfig, blocks int, arguments []ptxgemm.Argument, bridge ptxgemm.Bridge) func(*contract.Plan, *device.Kernel, contract.Product) {
	return func(plan *contract.Plan, kernel *device.Kernel, whole contract.Product) {
		if c.Type == dtype.Int4 {
			var err error
			if whole, err = int4.Shaped(whole); err != nil {
				plan.Fail(err)
				return
			}
		}
		tiles := choice.CeilDiv(whole.Size.M, c.Tile.M) * choice.CeilDiv(whole.Size.N, c.Tile.N)
		if whole.Batch() > math.MaxUint16 && c.Fused.Begin != nil {
			// A second launch would count its matrices from 0.
			plan.Fail(fmt.Errorf("the batch is %d; with an epilogue it may be %d", whole.Batch(), math.MaxUint16))
		}
		extra, err := bridge.Args(whole.Extra)
		plan.Fail(err)
		for p := range whole.Batches(math.MaxUint16) {
			launch := device.Launch{Grid: device.Dim3{X: tiles * blocks, Y: p.Batch()}, Dependent: c.Target.Has(ptx.SM90), Args: make([]device.Arg, 0, len(arguments)+len(extra))}
			for _, argument := range arguments {
				arg, err := argument(p)
				plan.Fail(err)
				launch.Args = append(launch.Args, arg)
			}
			launch.Args = append(launch.Args, extra...)
			plan.Launch(kernel, launch)
		}
	}
}

// param adds a parameter whose argument cannot fail.
func (k *Kernel) param(name string, t ptx.Type, of func(contract.Product) device.Arg) ptx.Operand {
	k.arguments = append(k.arguments, func(p contract.Product) (device.Arg, error) { return of(p), nil })
	return k.Param(name, t)
}

func (k *Kernel) u32(name string, of func(contract.Product) int) ptx.Operand {
	k.arguments = append(k.arguments, func(p contract.Product) (device.Arg, error) {
		if of(p) > math.MaxUint32 {
			return nil, fmt.Errorf("%s is %d, which 32 bits cannot hold", name, of(p))
		}
		return device.U32(uint32(of(p))), nil
	})
	return k.Param(name, ptx.U32)
}

// strideBytes returns the distance between neighbours along an axis, or 0 if there are none.
func strideBytes(v tensor.View, axis int) int {
	if v.Extent(axis) == 1 {
		return 0
	}
	return v.Type().Bytes(v.Stride(axis))
}

// Matrix adds the parameters of an operand that threads reach by its address, and returns the block's matrix of the batch.
func (k *Kernel) Matrix(name string, t dtype.Type, of Operand) parts.Strided {
	k.arguments = append(k.arguments, func(p contract.Product) (device.Arg, error) { return of(p).Buffer, nil })
	m := parts.Strided{Type: t, Address: k.Pointer(name)}
	m.RowBytes = k.u32(name+"_row_bytes", func(p contract.Product) int { return strideBytes(of(p), -2) })
	m.OuterBytes = []ptx.Operand{k.param(name+"_batch_bytes", ptx.U64, func(p contract.Product) device.Arg { return device.U64(uint64(strideBytes(of(p), -3))) })}
	return m.Matrix(k.Function, ptx.CtaidY)
}

// Map adds the parameters of an operand that TMA brings, whose first axis is the batch. It returns the block's index along that.
func (k *Kernel) Map(name string, t parts.Tensor, of Operand) (_ parts.Global, matrix ptx.Operand) {
	// One matrix that serves the whole batch is a batch of one.
	alone := func(v tensor.View) bool { return strideBytes(v, -t.Rank) == 0 }
	last := k.u32(name+"_last", func(p contract.Product) int {
		if alone(of(p)) {
			return 0
		}
		return p.Batch() - 1
	})
	k.arguments = append(k.arguments, func(p contract.Product) (device.Arg, error) {
		v := of(p)
		if v.Rank() == t.Rank && alone(v) {
			v = v.Index(0, 0)
		}
		return t.Arg(v)
	})
	return t.Param(k.Function, name), k.Min(ptx.CtaidY, last)
}

// Begin places the block's tile. Tiles with the same rows of B are neighbours, and so run together:
// B comes from memory once, and should push nothing else out of the L2 cache.
func (k *Kernel) Begin() {
	tile := k.Config.Tile
	down := k.u32("tiles_down", func(p contract.Product) int { return choice.CeilDiv(p.Size.M, tile.M) })
	number := k.Div(ptx.CtaidX, ptx.Imm(k.Blocks))
	across := k.Var(ptx.U32, number)
	k.If(sm.Is(k.Function, down, 1).Not(), func() { k.Assign(across, k.Div(number, down)) })
	k.FirstOfA, k.FirstOfB = k.Mul(k.Sub(number, k.Mul(across, down)), ptx.Imm(tile.M)), k.Mul(across, ptx.Imm(tile.N))
	k.Policy = k.CachePolicy(ptx.L2EvictFirst)
}

// Sums returns a team's zeros for so many rows of B.
func (k *Kernel) Sums(team parts.Team, rows int) parts.Registers {
	return team.Registers(parts.Shape{Type: k.Config.Types().Sums(), Rows: rows, Columns: k.Config.Tile.M}).Fill(ptx.Imm(0))
}

// Clamp returns a row of a matrix of so many, or its last in place of one that it lacks.
func (k *Kernel) Clamp(row, rows ptx.Operand) ptx.Operand { return k.Min(row, k.Sub(rows, ptx.Imm(1))) }
