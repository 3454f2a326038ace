// Package fewrows is what the GEMMs for few rows of A share: which problems they take, their parameters, and their epilogue.
//
// They exchange the operands. B's rows are the tensor core's rows, and A's few are its narrow side, so the sums are a part of Dᵀ.
// Reading B once at the memory's full speed is then all that counts, and for that they split K among many warps.
package fewrows

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/choice"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/ptxgemm"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/sm"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

const (
	// LineBytes is a line of the L2 cache, and a row of the widest swizzle.
	LineBytes = 128
	// UnitColumns is the narrow side of one mma. A unit is the sums of a strip by so many, four in each lane.
	UnitColumns = 8
	// UnitBytes is the size of a unit.
	UnitBytes = parts.StripRows * UnitColumns * 4
)

var types = []dtype.Type{dtype.BF16, dtype.F16, dtype.E4M3, dtype.E5M2, dtype.I8, dtype.E4M3Block, dtype.Int4}

// A Core is what sets one such GEMM apart from the other.
type Core struct {
	Name    string
	Targets []ptx.Target
	// MostRows returns the largest M for which the family is the default.
	MostRows func(dtype.Type) int
	// Tilings returns those that are worth timing for a config's size. The first is the default.
	Tilings func(contract.GEMMConfig, sm.GPU) []Tiling
	// Fit checks a config that has its tile and its split, and fills in its stages.
	Fit   func(*contract.GEMMConfig, sm.GPU) error
	Write func(*Kernel)
}

// A Tiling is the part of a config that a family chooses. Stages may be left to Fit.
type Tiling struct {
	Tile          contract.Size
	Split, Stages int
}

// Family returns the core as the catalogue takes it.
func (core Core) Family() contract.GEMMFamily {
	return contract.GEMMFamily{Offer: sm.Offer(core.Name, core.Targets, types...), Configs: core.configs, Write: core.build}
}

// ChunkDepth returns how much of K is multiplied at a time: a line of each row of B, or a group.
func ChunkDepth(t dtype.Type) int { return cmp.Or(t.ScaleBlock(), 8*LineBytes/t.Bits()) }

// Batch returns the least tile's M, up to a limit, that covers so many rows.
func Batch(m, most int) int { return min(max(1<<bits.Len(uint(m-1)), UnitColumns), most) }

// Promotes reports whether sums must leave the tensor core after each chunk: for FP8 it keeps only about 14 bits.
func Promotes(t dtype.Type) bool { return ptxgemm.IsFP8(t) }

// complete fills in and checks all but the tiling.
func (core Core) complete(c contract.GEMMConfig) (contract.GEMMConfig, sm.GPU, error) {
	gpu, err := sm.Choose(core.Name, core.Targets, c.Target, c.Device)
	c.Target, c.Type = gpu.Target, cmp.Or(c.Type, types[0])
	offered := slices.DeleteFunc(slices.Clone(types), func(t dtype.Type) bool { return Promotes(t) && !gpu.Target.Has(ptx.SM89) })
	c, resultErr := c.WithResult(core.Name)
	if c.Type == dtype.Int4 {
		// Turning a few rows of A round costs far less than widening B, which the other families do.
		c.Activations, c.Form.TransposedA, c.Form.TransposedB = c.Types().A(), false, false
	}
	size, sizeErr := contract.Typical(c.Size)
	c.Size, c.Form = size, ptxgemm.GroupedForm(c.Form)
	return c, gpu, cmp.Or(err, choice.Offered(core.Name, "type", c.Type, offered...), resultErr, sizeErr, core.admit(c))
}

// admit refuses what is for a large GEMM.
func (core Core) admit(c contract.GEMMConfig) error {
	// No large GEMM has a Split, or a tile of so few rows.
	tiled := c.Tile != (contract.Size{}) || c.Stages != 0
	ours := tiled && (c.Split != 0 || c.Tile.M == UnitColumns || c.Tile.M == 2*UnitColumns)
	switch {
	case c.Form.TransposedA || c.Form.TransposedB:
		return fmt.Errorf("%w: %s takes no transposed operand", device.ErrUnsupported, core.Name)
	case c.Cluster != (parts.Cluster{}) || c.Deferred != 0 || tiled && !ours:
		return fmt.Errorf("%w: %s takes no cluster, and a tile or stages only with a split, or a tile of 8 or 16 rows", device.ErrUnsupported, core.Name)
	case likelyRows(c) > core.MostRows(c.Type) && !ours:
		return fmt.Errorf("%w: %s of %v is for an M up to %d, not %d", device.ErrUnsupported, core.Name, c.Type, core.MostRows(c.Type), likelyRows(c))
	}
	return nil
}

func (core Core) configs(asked contract.GEMMConfig) ([]contract.GEMMConfig, error) {
	asked, gpu, err := core.complete(asked)
	if err != nil {
		return nil, err
	}
	var all choice.Candidates[contract.GEMMConfig]
	seen := map[string]bool{}
	likely := asked
	likely.Size.M = likelyRows(asked)
	for _, t := range core.Tilings(likely, gpu) {
		c := asked
		c.Tile = contract.Size{M: cmp.Or(c.Tile.M, t.Tile.M), N: cmp.Or(c.Tile.N, t.Tile.N), K: cmp.Or(c.Tile.K, t.Tile.K)}
		c.Split, c.Stages = cmp.Or(c.Split, t.Split), cmp.Or(c.Stages, t.Stages)
		if err := core.Fit(&c, gpu); err != nil {
			all.Add(c, fmt.Errorf("%s of %v cannot have %v: %w", core.Name, c.Type, c, err))
		} else if !seen[c.String()] {
			seen[c.String()] = true
			all.Add(c, nil)
		}
	}
	return all.Result()
}
