package coopmatrix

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
)

const (
	// unitBytes is what a thread loads or stores at a time.
	unitBytes = spvgemm.UnitBytes
	// mostProducts is the most matrices that a subgroup accumulates each way.
	mostProducts = 4
	// busyTiles is about how many workgroups it takes to fill a large GPU, since Vulkan does not tell.
	busyTiles = 128
	// usualShared is the workgroup memory to count on where no device is given.
	usualShared = 48 << 10
)

// sides lists what an instruction may measure each way.
var sides = []int{8, 16, 32, 64}

// A shape is a complete config, with what follows from it.
type shape struct {
	contract.GEMMConfig
	// staged is what the matrices of A and B hold, and sum what they add up in.
	staged, sum dtype.Type
}

// configs takes e4m3, natively, at 16x16x16 in subgroups of 32, unless the config or its device says otherwise.
func configs(c contract.GEMMConfig) ([]contract.GEMMConfig, error) {
	c.Type, c.SubgroupSize = cmp.Or(c.Type, dtype.E4M3), cmp.Or(c.SubgroupSize, c.Device.SubgroupSize, 32)
	s, err := resolve(c)
	if err != nil {
		return nil, err
	}
	size, err := contract.Typical(c.Size)
	if err != nil {
		return nil, err
	}
	if s.GEMMConfig, err = spvgemm.Complete(name, s.GEMMConfig); err != nil {
		return nil, err
	}
	// Only the strided kernel's loop marks values for mend, and only a type that is not widened can be transposed.
	if s.Form.Strided = s.Form.Strided || s.mends(); s.staged != s.Type {
		s.Form.TransposedA, s.Form.TransposedB = false, false
	}
	var configs choice.Candidates[contract.GEMMConfig]
	var seen []tiling
	for _, t := range s.tilings(size) {
		next := s
		next.Split, next.Tile = cmp.Or(c.Split, t.split), contract.Size{M: cmp.Or(c.Tile.M, t.M), N: cmp.Or(c.Tile.N, t.N), K: cmp.Or(c.Tile.K, t.K)}
		if kept := (tiling{next.Tile, next.Split}); (next.Split > 1) == (t.split > 1) && !slices.Contains(seen, kept) {
			seen = append(seen, kept)
			configs.Add(next.GEMMConfig, next.check())
		}
	}
	listed, err := configs.Result()
	if err != nil && c.Tile == (contract.Size{}) && c.Split == 0 {
		// What does not fit is a default and not the user's choice, so another family may serve.
		err = fmt.Errorf("%w: %w", device.ErrUnsupported, err)
	}
	return listed, err
}

// resolve chooses what the matrices hold, and their shape.
func resolve(c contract.GEMMConfig) (shape, error) {
	s, known := shape{c, c.Type, c.Types().Sums()}, c.Device.Name != ""
	switch c.Type {
	case dtype.E4M3, dtype.E5M2, dtype.BF16:
		if c.Widen || known && len(s.offered()) == 0 {
			s.staged = dtype.F16
		}
	case dtype.Int4:
		// A weight times its scale factor has 11 bits, which f16 holds and bf16 does not.
		s.staged = dtype.F16
	case dtype.F16, dtype.I8:
	default:
		return s, fmt.Errorf("%w: the cooperative-matrix GEMM cannot multiply %v; choose %s", device.ErrUnsupported, c.Type, choice.List(types()))
	}
	if known {
		offered := s.offered()
		if len(offered) == 0 {
			return s, fmt.Errorf("%w: %v has no cooperative matrices that take %v to %v; it has %v", device.ErrUnsupported, c.Device, s.staged, s.sum, c.Device.MatrixShapes)
		}
		s.Instruction = slices.MaxFunc(offered, func(a, b contract.Size) int { return cmp.Compare(a.Operations(), b.Operations()) })
	}
	s.Instruction = cmp.Or(s.Instruction, contract.Size{M: 16, N: 16, K: 16})
	return s, cmp.Or(
		choice.Among("the instruction's M", s.Instruction.M, sides...), choice.Among("the instruction's N", s.Instruction.N, sides...),
		choice.Among("the instruction's K", s.Instruction.K, sides...), choice.Among("SubgroupSize", s.SubgroupSize, 4, 8, 16, 32, 64, 128),
	)
}

// offered returns the device's shapes for the staged type: all, or the one that was asked for.
func (s shape) offered() (sizes []contract.Size) {
	for _, m := range s.Device.MatrixShapes {
		size := contract.Size{M: m.M, N: m.N, K: m.K}
		fits := slices.Contains(sides, m.M) && slices.Contains(sides, m.N) && slices.Contains(sides, m.K)
		if fits && m.A == s.staged && m.B == s.staged && m.C == s.sum && m.Result == s.sum && cmp.Or(s.Instruction, size) == size {
			sizes = append(sizes, size)
		}
	}
	return sizes
}

// A tiling is a workgroup's tile, and the number of its subgroups that share K.
type tiling struct {
	contract.Size
	split int
}

// tilings lists those that are worth timing, the likeliest first.
func (s shape) tilings(size contract.Size) []tiling {
	in := s.Instruction
	// An H100 is fastest with slabs whose rows have 64 bytes, and smaller shapes get less. Int4 needs half as many to fill a memory sector.
	bytes := min(64, 4*in.K)
	depth := max(bytes/s.staged.Bytes(1), bytes/2*8/s.Type.Bits(), in.K)
	wide := func(down, across, depth int) tiling {
		return tiling{contract.Size{M: 2 * down * in.M, N: 2 * across * in.N, K: depth}, 1}
	}
	square := []tiling{wide(4, 4, depth), wide(4, 2, depth), wide(2, 4, depth), wide(4, 4, 2*depth), wide(2, 2, 2*depth), wide(2, 2, depth), wide(1, 1, depth)}
	if in.M == 8 || s.Type == dtype.Int4 {
		// Sixteen sums overflow the narrow registers that come with such a shape, as Intel's are, and leave too few for int4's deeper slab.
		square[0], square[1] = square[1], square[0]
	}
	if first := square[0]; intmath.CeilDiv(size.M, first.M)*intmath.CeilDiv(size.N, first.N) < busyTiles {
		square = slices.Insert(square, 0, wide(2, 2, 2*depth), wide(2, 2, depth))
	}

	rows := in.M
	for rows < min(size.M, spvgemm.FewRows) {
		rows *= 2
	}
	var split []tiling
	step := max(in.K, unitBytes/s.Types().A().Bytes(1))
	for _, t := range [][3]int{{8, 2, 2}, {8, 2, 1}, {4, 2, 2}, {8, 1, 2}, {4, 4, 2}, {2, 2, 2}} {
		parts, across, steps := t[0], t[1], t[2]
		split = append(split, tiling{contract.Size{M: rows, N: across * in.N, K: cmp.Or(s.Split, parts) * steps * step}, parts})
	}
	switch {
	case size.M <= spvgemm.FewRows:
		return append(split, square...)
	case s.Split > 1:
		return split
	}
	return square
}

func (s shape) check() error {
	if err := choice.Among("Split", s.Split, 1, 2, 4, 8, 16); err != nil {
		return err
	}
	m, n, k := s.side()*s.Instruction.M, s.side()*s.Instruction.N, max(s.Split*s.Instruction.K, unitBytes*8/s.Type.Bits())
	if err := cmp.Or(
		choice.Among("the tile's M", s.Tile.M, m, 2*m, 3*m, mostProducts*m), choice.Among("the tile's N", s.Tile.N, n, 2*n, 3*n, mostProducts*n),
		choice.Among("the tile's K", s.Tile.K, k, 2*k, 4*k, 8*k, 16*k),
	); err != nil {
		return err
	}
	for _, o := range s.slabs() {
		if o.units == 0 || s.threads()%o.units != 0 || s.staged.Bytes(o.length)%unitBytes != 0 {
			return fmt.Errorf("with a tile of %v, %d threads cannot share out rows of %d bytes; choose another", s.Tile, s.threads(), o.Bytes(o.length))
		}
	}
	if most := cmp.Or(s.Device.BlockThreads, s.threads()); s.threads() > most {
		return fmt.Errorf("a split of %d takes %d threads, and %v has %d", s.Split, s.threads(), s.Device, most)
	}
	if most := cmp.Or(s.Device.SharedBytes, usualShared); s.sharedBytes() > most {
		return fmt.Errorf("a tile of %v needs %d bytes of workgroup memory, and the device has %d", s.Tile, s.sharedBytes(), most)
	}
	return nil
}
