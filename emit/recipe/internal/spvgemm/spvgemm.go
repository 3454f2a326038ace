// Package spvgemm is what the SPIR-V GEMMs share: their parameters, their walk over the tiles and their last store.
package spvgemm

import (
	"cmp"
	"fmt"
	"math"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/kernel"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/epilogue"
	"github.com/gpuisa/gpuisa/emit/spvbuild"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/tensor"
)

const (
	// UnitBytes is the most that a thread loads or stores at a time.
	UnitBytes = 16
	// FewRows is the most rows for which subgroups split K by default.
	FewRows = 32
	// groupRows is the number of rows of tiles that are walked column by column, so that those which run together share their operands in the cache.
	groupRows = 8
)

// Complete fills in the types and the form of a config that has its Type, and refuses what neither family has.
//
// A kernel takes views, and so is Strided, unless its config asks for nothing that the plain parameters cannot say:
// no size, no form, no split, no epilogue, no int4, and results that are the sums' type.
func Complete(family string, c contract.GEMMConfig) (contract.GEMMConfig, error) {
	c, err := c.WithResult(family)
	if c.Type == dtype.Int4 {
		c.Activations = c.Types().A()
	}
	c.Form.ConstantB = false
	c.Form.Strided = c.Form != contract.Form{} || c.Size != contract.Size{} || c.Split > 1 || c.HasEpilogue() || c.Out != c.Types().Sums() || c.Type == dtype.Int4
	if c.Epilogue != nil || c.Stages != 0 || c.Cluster.Blocks() != 1 || c.Form.Grouped {
		err = cmp.Or(err, fmt.Errorf("%w: %s has no stages, cluster or groups, and its epilogue must be Fused", device.ErrUnsupported, family))
	}
	return c, err
}

// A Kernel is a GEMM under construction.
type Kernel struct {
	*spvbuild.Function
	config contract.GEMMConfig
	// Values lends the kernel exact conversions and views.
	Values *kernel.Kernel

	// A and B have their contiguous axis as their columns, whichever that is.
	A, B, C, D Matrix
	// M, N and K are u32, and HasC a bool.
	M, N, K, HasC spirv.ID
	// Top and Left are where the workgroup's tile starts in D.
	Top, Left spirv.ID

	alpha, beta spirv.ID
	batch       kernel.Value
	scales      kernel.Tensor
	// fused is the config's epilogue, and product what it gets as its Matrix.
	fused   epilogue.Function
	product kernel.Value
}

// Begin declares the parameters of a complete config in a function that has none, and finds the workgroup's tile.
func Begin(f *spvbuild.Function, c contract.GEMMConfig) *Kernel {
	k := &Kernel{Function: f, config: c, Values: kernel.OnSPIRV(f)}
	if c.Form.Strided {
		k.declareViews()
	} else {
		k.declareDense()
	}
	tall, wide := k.CeilDiv(k.M, c.Tile.M), k.CeilDiv(k.N, c.Tile.N)
	tile, perGroup := k.Values.Block().SPIRV()[0], k.Times(wide, groupRows)
	if !k.IsKernel() {
		// A grid that is folded has a few workgroups too many.
		k.If(k.GreaterEqual(tile, k.Mul(tall, wide)), k.Return)
	}
	first, within := k.Times(k.Div(tile, perGroup), groupRows), k.Rem(tile, perGroup)
	height := k.Min(k.Sub(tall, first), k.U(groupRows))
	k.Top, k.Left = k.Times(k.Add(first, k.Rem(within, height)), c.Tile.M), k.Times(k.Div(within, height), c.Tile.N)
	return k
}

// U returns a u32 constant.
func (k *Kernel) U(n int) spirv.ID { return k.U32(uint32(n)) }

// Plus returns x + n.
func (k *Kernel) Plus(x spirv.ID, n int) spirv.ID {
	if n == 0 {
		return x
	}
	return k.Add(x, k.U(n))
}

// Times returns x·n.
func (k *Kernel) Times(x spirv.ID, n int) spirv.ID {
	if n == 1 {
		return x
	}
	return k.Mul(x, k.U(n))
}

// CeilDiv returns how many parts of n cover x.
func (k *Kernel) CeilDiv(x spirv.ID, n int) spirv.ID { return k.Div(k.Plus(x, n-1), k.U(n)) }

// Clamp returns x, or the last index before end.
func (k *Kernel) Clamp(x, end spirv.ID) spirv.ID { return k.Min(x, k.Sub(end, k.U(1))) }

// GEMM returns the finished kernel with what it takes to launch it, but for its alignment.
func (k *Kernel) GEMM(built device.Kernel) *contract.GEMM {
	c, signature, isShader := k.config, k.Values.Signature(), !k.IsKernel()
	return &contract.GEMM{
		Kernel: built, In: c.Type, Activations: c.Activations, Out: c.Out, Halves: c.Fused.Halves, Form: c.Form,
		Steps: func(plan *contract.Plan, kernel *device.Kernel, p contract.Product) {
			// Every Vulkan device allows 65,535 workgroups each way, and some no more, so the tiles are counted through x and y.
			tiles := intmath.CeilDiv(p.Size.M, c.Tile.M) * intmath.CeilDiv(p.Size.N, c.Tile.N)
			grid := device.Dim3{X: tiles}
			if isShader {
				grid.Y = intmath.CeilDiv(tiles, math.MaxUint16)
				grid.X = intmath.CeilDiv(tiles, grid.Y)
			}
			if !c.Form.Strided {
				plan.Launch(kernel, device.Launch{Grid: grid, Args: denseArgs(p, c.Type, isShader)})
				return
			}
			first := 0
			for part := range p.Batches(math.MaxUint16) {
				args, err := signature.Args(viewArgs(part, first, c)...)
				plan.Fail(err)
				first += part.Batch()
				plan.Launch(kernel, device.Launch{Grid: device.Grid(grid.X, max(grid.Y, 1), part.Batch()), Args: args})
			}
		},
	}
}

// Multiple returns the sizes whose dense operands have rows of whole multiples of so many bytes.
func Multiple(c contract.GEMMConfig, bytes int) contract.Size {
	per := func(t dtype.Type) int { return bytes * 8 / t.Bits() }
	multiple := contract.Size{N: per(c.Out), K: per(c.Type)}
	if c.Fused.Halves {
		multiple.N *= 2
	}
	if c.Form.TransposedA {
		multiple.M = per(c.Type)
	}
	if c.Form.TransposedB {
		multiple.N = max(multiple.N, per(c.Type))
	}
	return multiple
}

func stored(v tensor.View, transposed bool) tensor.View {
	if transposed {
		return v.Transposed()
	}
	return v
}
