// Package spvgemm is what the SPIR-V GEMMs share: their tiles, their arguments and their last store.
package spvgemm

import (
	"cmp"
	"fmt"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/choice"
	"github.com/gpuisa/gpuisa/emit/spvbuild"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

// Tilings returns c with each tile that is worth timing, for a square of subgroups with so many on each side,
// each of which accumulates 1 to 4 of the config's instructions each way.
func Tilings(family string, c contract.GEMMConfig, out dtype.Type, side, depth int) ([]contract.GEMMConfig, error) {
	c.Out = cmp.Or(c.Out, out)
	if err := choice.Offered(family+" of "+c.Type.String(), "result type", c.Out, out); err != nil {
		return nil, err
	}
	if c.Epilogue != nil || c.Stages != 0 || c.Cluster.Blocks() != 1 {
		return nil, fmt.Errorf("%w: %s has no epilogue, stages or cluster", device.ErrUnsupported, family)
	}
	m, n := side*c.Instruction.M, side*c.Instruction.N
	var configs choice.Candidates[contract.GEMMConfig]
	seen := map[contract.Size]bool{}
	for _, products := range [][2]int{{2, 2}, {4, 2}, {2, 4}, {4, 4}, {1, 1}} {
		next := c
		next.Tile = contract.Size{M: cmp.Or(c.Tile.M, products[0]*m), N: cmp.Or(c.Tile.N, products[1]*n), K: cmp.Or(c.Tile.K, depth)}
		if !seen[next.Tile] {
			configs.Add(next, cmp.Or(
				choice.Among("the tile's M", next.Tile.M, m, 2*m, 3*m, 4*m), choice.Among("the tile's N", next.Tile.N, n, 2*n, 3*n, 4*n), choice.Among("the tile's K", next.Tile.K, depth)))
		}
		seen[next.Tile] = true
	}
	return configs.Result()
}

// Products returns how many instructions' results each subgroup of such a tile accumulates, down and across.
func Products(c contract.GEMMConfig, side int) (down, across int) {
	return c.Tile.M / side / c.Instruction.M, c.Tile.N / side / c.Instruction.N
}

// Args returns the arguments that every SPIR-V GEMM begins with.
func Args(p contract.Problem, in dtype.Type) []device.Arg {
	args := []device.Arg{p.A, p.B, p.C, p.D, device.U32(uint32(p.M)), device.U32(uint32(p.N)), device.U32(uint32(p.K))}
	if !in.IsInteger() {
		args = append(args, device.F32(p.Alpha))
	}
	return args
}

// StoreResult writes one element of D, with that of C added if there is a C.
func StoreResult(f *spvbuild.Function, value, c, d, index, hasC spirv.ID) {
	out := f.Element(d, index)
	f.IfElse(hasC, func() { f.Store(out, f.Add(value, f.Load(f.Element(c, index)))) }, func() { f.Store(out, value) })
}
