package intel

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/choice"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/spvgemm"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/layout"
)

const (
	// A slab is so many steps of one DPAS along K, which makes a row of it a cache line.
	steps = 2
	// mostSubgroups is what one Xe core runs at a time, with room for a second workgroup.
	mostSubgroups = 32
	// mostLocalBytes leaves room for as many.
	mostLocalBytes = 32 << 10
	// busySubgroups is about how many it takes to fill a GPU.
	busySubgroups = 2048
)

// A blockSpelling is how a kernel writes 2D block loads, if it has any.
type blockSpelling uint8

const (
	noBlocks blockSpelling = iota
	// blockBuiltins only load.
	blockBuiltins
	blockOpcodes
)

// A shape is a complete config, with what follows from it.
type shape struct {
	contract.GEMMConfig
	dpas
	blocks blockSpelling
	// Each subgroup accumulates down by across products, and a workgroup is tall by wide subgroups, Split times over.
	down, across, tall, wide int
}

func (s shape) lanes() int     { return s.GPU.SubgroupSize() }
func (s shape) subgroups() int { return s.tall * s.wide * s.Split }
func (s shape) slabDepth() int { return steps * s.Instruction.K }

// pieceSums returns the sums in one row of a subgroup's products.
func (s shape) pieceSums() int { return s.Instruction.M * s.across * s.lanes() }

func configs(c contract.GEMMConfig) ([]contract.GEMMConfig, error) {
	if on := c.Device; on.Name != "" && !on.Has(device.FeatureDPAS) && !on.Has(device.FeatureSoftwareDPAS) {
		return nil, fmt.Errorf("%w: %v has no DPAS", device.ErrUnsupported, on)
	}
	gpu, errGPU := chooseGPU(c.GPU, c.Device)
	size, errSize := contract.Typical(c.Size)
	c.GPU, c.Type = gpu, cmp.Or(c.Type, dtype.BF16)
	c.Instruction = cmp.Or(c.Instruction, Instruction(c.GPU, c.Types().A()))
	c, err := spvgemm.Complete("dpas", c)
	s, errType := resolve(c)
	if err := cmp.Or(errGPU, errType, errSize, err); err != nil {
		return nil, err
	}
	if s.blocks != noBlocks && max(size.M, c.Out.Bytes(size.N), c.Type.Bytes(size.K)) > largestRegion {
		return nil, fmt.Errorf("%w: the size is %v, and 2D blocks reach %d rows of as many bytes", device.ErrUnsupported, size, largestRegion)
	}
	c.Form.TransposedA, c.Form.TransposedB = false, c.Form.TransposedB && s.blocks != noBlocks

	var configs choice.Candidates[contract.GEMMConfig]
	var seen []contract.Size
	for _, t := range s.tilings(size) {
		next := c
		if next.Split = cmp.Or(c.Split, max(c.Tile.K/s.slabDepth(), 0), t.split); c.Tile.K == 0 && (next.Split > 1) != (t.split > 1) {
			continue
		}
		next.Tile = contract.Size{M: cmp.Or(c.Tile.M, t.rows), N: cmp.Or(c.Tile.N, t.columns), K: cmp.Or(c.Tile.K, next.Split*s.slabDepth())}
		if !slices.Contains(seen, next.Tile) {
			seen = append(seen, next.Tile)
			configs.Add(next, s.tiled(next).check())
		}
	}
	return configs.Result()
}

// resolve finds all that does not depend on the tile.
func resolve(c contract.GEMMConfig) (s shape, err error) {
	s.GEMMConfig = c
	if s.dpas, err = dpasOf(c.GPU, c.Types().A(), c.Instruction); err != nil {
		return s, err
	}
	isHardware := c.Device.Has(device.FeatureDPAS)
	switch {
	case c.GPU == layout.DG2 || !c.Form.Strided || c.Type == dtype.Int4 || c.Instruction.M != 8:
	case c.Device.Has(device.FeatureBlock2D) || !isHardware && !c.Builtin:
		s.blocks = blockOpcodes
	case c.Device.Has(device.FeatureBlockRead2D) || !isHardware:
		s.blocks = blockBuiltins
	}
	return s, nil
}

// products returns the most that a subgroup accumulates each way. Eight fill half of its 128 registers.
func (s shape) products() (down, across int) {
	if s.Type == dtype.Int4 {
		// Each has a second sum, which awaits its scale factor.
		return 2, 2
	}
	// A costs more instructions to load than B does.
	return 2, 4
}

// storesBlocks reports whether the sums go to D as they lie in the lanes, and not through local memory.
func (s shape) storesBlocks() bool {
	return s.blocks == blockOpcodes && s.Split == 1 && !s.HasEpilogue()
}

// tiled returns the shape of a config that differs only in its tile and its split.
func (s shape) tiled(c contract.GEMMConfig) shape {
	cut := func(count, most int) (each, subgroups int) {
		for each = most; count%each != 0; each /= 2 {
		}
		return each, count / each
	}
	down, across := s.products()
	s.GEMMConfig = c
	s.down, s.tall = cut(c.Tile.M/c.Instruction.M, down)
	s.across, s.wide = cut(c.Tile.N/c.Instruction.N, across)
	return s
}

// A tiling is a workgroup's tile, and the number of its subgroups that share K.
type tiling struct{ rows, columns, split int }

// tilings lists those that are worth timing, the likeliest first.
func (s shape) tilings(size contract.Size) []tiling {
	down, across := s.products()
	m, n := down*s.Instruction.M, across*s.Instruction.N
	whole := []tiling{{8 * m, 4 * n, 1}, {8 * m, 2 * n, 1}, {4 * m, 2 * n, 1}, {2 * m, n, 1}, {m, n, 1}}
	if intmath.CeilDiv(size.M, m)*intmath.CeilDiv(size.N, n) < busySubgroups {
		whole = slices.Insert(whole, 0, whole[3])
	}
	rows := s.Instruction.M
	for rows < min(size.M, spvgemm.FewRows) {
		rows *= 2
	}
	split := []tiling{{rows, 2 * s.lanes(), 8}, {rows, s.lanes(), 8}, {rows, 2 * s.lanes(), 16}, {rows, 2 * s.lanes(), 4}}
	switch {
	case s.Split > 1:
		return split
	case size.M <= spvgemm.FewRows:
		return append(split, whole...)
	}
	return whole
}

func (s shape) check() error {
	switch most := min(mostSubgroups, cmp.Or(s.Device.BlockThreads/s.lanes(), mostSubgroups)); {
	case s.Tile.M < 1 || s.Tile.N < 1 || s.Tile.M%s.Instruction.M != 0 || s.Tile.N%s.Instruction.N != 0:
		return fmt.Errorf("the tile is %v; its M must be a multiple of %d, and its N of %d", s.Tile, s.Instruction.M, s.Instruction.N)
	case s.Split > 1 && !s.Form.Strided:
		return fmt.Errorf("the split is %d; only a kernel for a Size, or a Strided one, splits K", s.Split)
	case max(s.tall, s.wide, s.Split) > most || s.subgroups() > most:
		return fmt.Errorf("a tile of %v, split %d ways, takes more than the %d subgroups of a workgroup", s.Tile, s.Split, most)
	case !s.storesBlocks() && s.sum.Bytes(s.subgroups()*s.pieceSums()) > mostLocalBytes:
		return fmt.Errorf("a tile of %v, split %d ways, takes more than %d bytes of local memory for its results", s.Tile, s.Split, mostLocalBytes)
	}
	return cmp.Or(choice.Within("Split", s.Split, 1, mostSubgroups), choice.Among("the tile's K", s.Tile.K, s.Split*s.slabDepth()))
}
