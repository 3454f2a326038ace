package parts

import (
	"fmt"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// Cluster is the shape of a cluster in tiles: M below one another by N side by side. A 0 stands for 1.
// The block of rank r has tile r%M down and r/M across.
type Cluster struct{ M, N int }

// Filled returns c with 1 for each 0.
func (c Cluster) Filled() Cluster { return Cluster{max(c.M, 1), max(c.N, 1)} }

// Blocks returns the number of blocks in the cluster.
func (c Cluster) Blocks() int { return c.Filled().M * c.Filled().N }

// String returns a text such as 2x1.
func (c Cluster) String() string { return fmt.Sprintf("%dx%d", c.M, c.N) }

// Place returns how many tiles down and across the block is in its cluster, as U32s.
func (c Cluster) Place(k *ptxbuild.Function) (down, across ptx.Operand) {
	rank := ptx.ClusterCtarank
	if c.Blocks() == 1 {
		rank = k.Var(ptx.U32, ptx.Imm(0))
	}
	return k.Rem(rank, ptx.Imm(c.Filled().M)), k.Div(rank, ptx.Imm(c.Filled().M))
}

// Across returns the blocks beside this one and itself, which need the same rows of A, for [Global.Multicast]. It is unset if there are no others.
func (c Cluster) Across(k *ptxbuild.Function) ptx.Operand {
	down, _ := c.Place(k)
	return ranks(k, down, c.Filled().N, c.Filled().M)
}

// Down is Across for the blocks above and below, which need the same rows of B.
func (c Cluster) Down(k *ptxbuild.Function) ptx.Operand {
	_, across := c.Place(k)
	return ranks(k, k.Mul(across, ptx.Imm(c.Filled().M)), c.Filled().M, 1)
}

// ranks returns the mask of so many blocks, whose ranks go from first by stride.
func ranks(k *ptxbuild.Function, first ptx.Operand, blocks, stride int) ptx.Operand {
	if blocks == 1 {
		return ptx.Operand{}
	}
	mask := 0
	for i := range min(blocks, nvidia.ClusterBlocks) {
		mask |= 1 << (i * stride)
	}
	return k.Shl(k.Var(ptx.U16, ptx.Imm(mask)), first)
}

// A Schedule deals the tiles of an M×N matrix to persistent blocks, which stay on their multiprocessors and take one tile
// after another.
//
// The order is down a band of rows, then to the band's next column, and back along the band below. The tiles that are
// worked on at one time so form a near square, which needs the fewest rows of A and B in the L2 cache.
type Schedule struct {
	// Rows by Columns is the tile of one block.
	Rows, Columns int
	// Cluster's blocks take neighbouring tiles in step. The kernel must have clusters of Cluster.Blocks().
	Cluster Cluster
	// Band is the height of a band, in clusters. The default suits about 128 blocks.
	Band int
}

// A Tile is the first row and column of a tile, as U32s.
// In a cluster it may lie wholly outside the matrix, and the block must still keep step with the others.
type Tile struct{ Row, Column ptx.Operand }

// span returns the rows and columns that a cluster covers.
func (s Schedule) span() (rows, columns int) {
	return max(s.Rows, 1) * s.Cluster.Filled().M, max(s.Columns, 1) * s.Cluster.Filled().N
}

func (s Schedule) band() int {
	const blocks = 128
	if s.Band > 0 {
		return s.Band
	}
	rows, columns := s.span()
	band := 1
	for 2*band*band*rows <= blocks/s.Cluster.Blocks()*columns {
		band *= 2
	}
	return band
}

// Grid returns the grid for a matrix on so many multiprocessors, each of which holds so many blocks at once,
// and the most tiles that one block then takes.
func (s Schedule) Grid(m, n, multiprocessors, resident int) (grid device.Dim3, waves int) {
	rows, columns := s.span()
	work, room := max(intmath.CeilDiv(m, rows)*intmath.CeilDiv(n, columns), 1), max(multiprocessors*resident/s.Cluster.Blocks(), 1)
	clusters, waves := min(work, room), intmath.CeilDiv(work, room)
	if resident == 1 {
		// More blocks would end no sooner, and would take power and bandwidth from the others.
		clusters = intmath.CeilDiv(work, waves)
	}
	return device.Dim3{X: clusters * s.Cluster.Blocks()}, waves
}

// ForEach runs body for each of the block's tiles; m and n are U32s. Any grid of whole clusters covers the matrix.
// Warps with different jobs each call it, and see the same tiles in the same order.
func (s Schedule) ForEach(k *ptxbuild.Function, m, n ptx.Operand, body func(Tile)) {
	s.ForEachUnplaced(k, m, n, func(place func() Tile) { body(place()) })
}

// ForEachUnplaced is ForEach for a body that has work to start before it needs to know where its tile is.
// Finding that takes two divisions, which place writes where it is called.
func (s Schedule) ForEachUnplaced(k *ptxbuild.Function, m, n ptx.Operand, body func(place func() Tile)) {
	tiles, place := s.Order(k, m, n)
	first, stride := s.Turns(k)
	k.For(first, tiles, stride, func(i ptx.Operand) { body(func() Tile { return place(i) }) }, ptxbuild.NoUnroll())
}

// Turns returns the number of the block's first tile, and the distance from each of its tiles to the next.
func (s Schedule) Turns(k *ptxbuild.Function) (first, stride ptx.Operand) {
	blocks := ptx.Imm(s.Cluster.Blocks())
	return k.Div(ptx.CtaidX, blocks), k.Div(ptx.NctaidX, blocks)
}

// Order returns the number of a matrix's tiles, and what finds the block's part of the one with a number. With Turns, it makes loops of your own.
func (s Schedule) Order(k *ptxbuild.Function, m, n ptx.Operand) (tiles ptx.Operand, place func(number ptx.Operand) Tile) {
	if s.Rows < 1 || s.Columns < 1 || min(s.Cluster.M, s.Cluster.N, s.Band) < 0 {
		k.Fail(fmt.Errorf("the schedule is %+v; it needs a tile with rows and columns, and no negative count", s))
		s = Schedule{Rows: 1, Columns: 1}
	}
	rows, columns := s.span()
	count := func(size ptx.Operand, step int) ptx.Operand {
		return k.Div(k.Add(size, ptx.Imm(step-1)), ptx.Imm(step))
	}
	tall, wide := count(m, rows), count(n, columns)
	band := ptx.Imm(s.band())
	down, across := s.Cluster.Place(k)
	return k.Mul(tall, wide), func(i ptx.Operand) Tile {
		number := k.Div(k.Div(i, band), wide)
		top := k.Mul(number, band)
		within, height := k.Sub(i, k.Mul(top, wide)), k.Min(k.Sub(tall, top), band)
		column := k.Div(within, height)
		row := k.Add(top, k.Sub(within, k.Mul(column, height)))
		backward := k.Compare(ptx.CmpNE, k.And(number, ptx.Imm(1)), ptx.Imm(0))
		column = k.Select(backward, k.Sub(k.Sub(wide, column), ptx.Imm(1)), column)
		return Tile{
			k.Mad(row, ptx.Imm(rows), k.Mul(down, ptx.Imm(s.Rows))),
			k.Mad(column, ptx.Imm(columns), k.Mul(across, ptx.Imm(s.Columns))),
		}
	}
}
