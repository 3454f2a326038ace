package hopper

import (
	"cmp"
	"fmt"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/choice"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/ptxgemm"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/internal/nvidia"
)

// groupRows is the M of every wgmma, and groupThreads the threads that issue it.
const groupRows, groupThreads = parts.GroupWarps * parts.StripRows, parts.GroupWarps * nvidia.WarpSize

// maxSums leaves a consumer the registers that it needs for all else.
const maxSums = 208

// isTall reports whether a problem is one of those that the rule of cycles was measured on.
func isTall(s contract.Size) bool { return s.M > 2*groupRows }

func tiles(c contract.GEMMConfig) (usual, more []contract.Size) {
	short := ptxgemm.TMATiles(c.Type, [2]int{64, 128}, [2]int{64, 64}, [2]int{64, 32})
	more = ptxgemm.TMATiles(c.Type, [2]int{256, 128}, [2]int{256, 192})
	if !isTall(c.Size) {
		return append(ptxgemm.TMATiles(c.Type, [2]int{128, 256}, [2]int{128, 192}, [2]int{128, 128}, [2]int{128, 64}), short...), more
	}
	step := 8
	if unknown, _ := contract.Typical(contract.Size{}); c.Size == unknown {
		// Other widths pay only by filling a last wave, and take a further tensor map for D.
		step = 32
	}
	for width := 256; width >= 32; width -= step {
		usual = append(usual, ptxgemm.TMATiles(c.Type, [2]int{128, width})...)
	}
	return usual, append(more, short...)
}

// cycles is fitted to the time stamps of tiles of 128 rows on an H100. A step takes the tensor cores 4 cycles for each column,
// unless reading shared memory takes longer. The constant after that stands for the power that narrow tiles waste.
func cycles(t *ptxgemm.Tiling) float64 {
	if !isTall(t.Size) {
		return 0
	}
	width := float64(t.Tile.N)
	step, rest := max(4*width, 3*width+112)+128, 100.0
	if t.Promotes() {
		if step, rest = max(4.05*width, 3*width+160)+64, 600; pieceColumns(t) < t.Tile.N {
			step = 4.13*width + 64
		}
	}
	all := float64(t.Waves()) * (float64(t.Steps())*step*float64(t.Tile.M)/(2*groupRows) + rest)
	switch {
	case t.Cluster.Blocks() == 1:
		// It loads more, and starts sooner.
		return max(1.05*all-600, 1)
	case t.Cluster.N > 1:
		// A cluster along N was not measured, so only the tuner picks one.
		return 1.1 * all
	}
	return all
}

// widthUnit returns what a tile's N must be a multiple of.
func widthUnit(t *ptxgemm.Tiling) int {
	switch {
	case t.Form.TransposedB:
		return 32 // A narrower swizzle would take a copy for every 16 columns.
	case t.Type.IsInteger(), t.Promotes() && pieceColumns(t) < t.Tile.N:
		return 16
	}
	return 8
}

// loadedColumns returns the rows of B that a stage holds. Each block of a cluster loads whole groups of eight.
func loadedColumns(t *ptxgemm.Tiling) int { return intmath.RoundUp(t.Tile.N, 8*t.Cluster.M) }

func consumers(t *ptxgemm.Tiling) int { return min(max(t.Tile.M/groupRows, 1), 2) }

func sumRegisters(t *ptxgemm.Tiling) int { return t.Tile.M * t.Tile.N / (consumers(t) * groupThreads) }

// pieceColumns returns the width of FP8's partial sums: the tile's, or half of it where registers are short.
func pieceColumns(t *ptxgemm.Tiling) int {
	if sumRegisters(t)+t.Tile.N/2 > maxSums {
		return t.Tile.N / 2
	}
	return t.Tile.N
}

func shape(t *ptxgemm.Tiling) error {
	if err := cmp.Or(
		choice.Among("its M", t.Tile.M, 64, 128, 256), ptxgemm.CheckTMATile(t, widthUnit(t)),
		choice.Among("the cluster's M", t.Cluster.M, 1, 2, 4), choice.Among("the cluster's N", t.Cluster.N, 1, 2, 4),
		choice.Among("the cluster's blocks", t.Cluster.Blocks(), 1, 2, 4), choice.Within("the number of deferred steps", t.Deferred, 0, 4),
	); err != nil {
		return err
	}
	if t.Type == dtype.E4M3Block {
		if err := choice.Among("so that a piece has one scale factor of B, its N", t.Tile.N, 32, 64, 128, 256); err != nil {
			return err
		}
	}
	sums := sumRegisters(t)
	if t.Promotes() {
		sums, t.Tolerance = sums+pieceColumns(t)/2, ptxgemm.FP8Tolerance
	}
	if sums > maxSums {
		return fmt.Errorf("each thread needs %d registers for its sums, and has %d", sums, maxSums)
	}
	t.StoringWarps, t.Threads, t.Deepest = consumers(t)*parts.GroupWarps, (consumers(t)+1)*groupThreads, 8
	if isTall(t.Size) {
		t.Deepest = 12
	}
	t.StageBytes = (t.Tile.M+loadedColumns(t))*ptxgemm.DepthBytes + parts.StageBytes
	switch {
	case t.Out.Bits() != 16 || t.Form.Grouped || 3*sumRegisters(t)/2 > maxSums:
		t.Deferred = 0
	case t.Promotes():
		// Only the first step leaves the registers of the partial sums free.
		t.Deferred = 1
	case t.Deferred == 0:
		t.Deferred = min(t.Slabs(), t.Steps(), 4)
	}
	return nil
}
