// Package ampere has the kernels for cp.async, ldmatrix and mma, written to be read as lessons in them.
// They run on sm_80 and every later target.
package ampere

import (
	"cmp"
	"fmt"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/choice"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/ptxgemm"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/sm"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
)

// GEMM returns the family mma. A tile is 32, 64, 128 or 256 rows by 64, 128 or 256 columns, and 64 or 128 bytes deep.
//
// Data moves in two overlapping steps. cp.async fills a ring of stages in shared memory, several steps along K ahead.
// ldmatrix fills one set of registers from there while mma works on another. Shared memory is swizzled so that
// neither meets a bank conflict.
func GEMM() contract.GEMMFamily {
	return ptxgemm.Core{
		Name: "mma", Targets: sm.TargetsWith(ptx.SM80), Types: []dtype.Type{dtype.BF16, dtype.F16, dtype.E4M3, dtype.E5M2, dtype.I8, dtype.E4M3Block},
		Needs: map[dtype.Type][]ptx.Target{dtype.E4M3: {ptx.SM89}, dtype.E5M2: {ptx.SM89}, dtype.E4M3Block: {ptx.SM89}},
		Tiles: tiles, Clusters: []parts.Cluster{{M: 1, N: 1}}, Products: 1024, Shape: shape, Write: write,
	}.Family()
}

// sliceBytes is how much of each row one mma takes.
const sliceBytes = 32

func tiles(c contract.GEMMConfig) (usual, more []contract.Size) {
	slice := sliceBytes / c.Type.Bytes(1)
	sizes := func(extents ...[3]int) (all []contract.Size) {
		for _, e := range extents {
			all = append(all, contract.Size{M: e[0], N: e[1], K: e[2] * slice})
		}
		return all
	}
	if ptxgemm.IsFP8(c.Type) {
		return sizes([3]int{128, 128, 4}, [3]int{64, 128, 4}, [3]int{64, 64, 4}, [3]int{32, 64, 4}), sizes([3]int{128, 128, 2}, [3]int{64, 256, 2}, [3]int{128, 64, 4})
	}
	return sizes([3]int{128, 256, 4}, [3]int{128, 256, 2}, [3]int{128, 128, 2}, [3]int{64, 128, 4}, [3]int{64, 64, 4}, [3]int{32, 64, 4}),
		sizes([3]int{256, 128, 2}, [3]int{256, 128, 4}, [3]int{128, 128, 4}, [3]int{128, 64, 4}, [3]int{32, 128, 4})
}

// warpTile returns a warp's share of a tile. At 64×64, each ldmatrix feeds four mma. FP8 has half the rows, to leave room for its partial sums.
func warpTile(t *ptxgemm.Tiling) (rows, columns int) {
	share := func(extent int) int { return min(max(extent/2, 32), 64) }
	if t.Promotes() {
		return 32, share(t.Tile.N)
	}
	return share(t.Tile.M), share(t.Tile.N)
}

func shape(t *ptxgemm.Tiling) error {
	const addressRegisters = 64
	slice := sliceBytes / t.Type.Bytes(1)
	if err := cmp.Or(
		choice.Among("its M", t.Tile.M, 32, 64, 128, 256), choice.Among("its N", t.Tile.N, 64, 128, 256), choice.Among("its K", t.Tile.K, 2*slice, 4*slice),
		choice.Among("the cluster's M", t.Cluster.M, 1), choice.Among("the cluster's N", t.Cluster.N, 1),
	); err != nil {
		return err
	}
	t.Form.ConstantB, t.Deferred = false, 0
	rows, columns := warpTile(t)
	t.Threads = t.Tile.M / rows * t.Tile.N / columns * nvidia.WarpSize
	// A thread holds its sums, and two sets of fragments.
	sums := rows * columns / nvidia.WarpSize
	if t.Promotes() {
		sums, t.Tolerance = 2*sums, ptxgemm.FP8Tolerance
	}
	registers := t.Threads * (sums + (rows+columns)/2 + addressRegisters)
	if registers > nvidia.Registers {
		return fmt.Errorf("it needs about %d registers, and a multiprocessor has %d", registers, nvidia.Registers)
	}
	t.StageBytes = (t.Tile.M + t.Tile.N) * t.Type.Bytes(t.Tile.K)
	t.Deepest, t.Resident, t.Writer.Columns = 2+4*slice/t.Tile.K, min(nvidia.Registers/registers, 4), columns
	return nil
}

// An operand is A or B on its way through shared memory to a warp's registers.
type operand struct {
	ptxgemm.Input
	matrix parts.Strided
	// at gives the address of a matrix of the batch.
	at     func(matrix ptx.Operand) ptx.Operand
	copier parts.Copier
	// stages is the ring as it is stored, and mine the warp's part of it, with K along its rows.
	stages, mine parts.Shared
	// fragments has two slices along K, likewise.
	fragments [2]parts.Registers
}

type kernel struct {
	*ptxgemm.Kernel
	team   parts.Team
	a, b   *operand
	sums   parts.Registers
	scales *ptxgemm.BlockScales
	// slice is the K of one mma.
	slice int
}

func write(base *ptxgemm.Kernel) {
	t := base.Tiling
	k := &kernel{Kernel: base, team: parts.OneWarp(base.Function), slice: sliceBytes / t.Type.Bytes(1)}
	k.Block(t.Threads)
	k.MinBlocks(t.Resident)
	k.a, k.b = &operand{Input: k.A}, &operand{Input: k.B}
	for _, o := range []*operand{k.a, k.b} {
		o.at, o.matrix.RowBytes = k.Addresses(o.Name, o.View)
	}
	k.scales = k.BlockScales()
	stages := k.DynamicShared(t.Stages*t.StageBytes, layout.Swizzle128B.Alignment())
	k.Outputs(stages)
	out := k.Await()

	rows, columns := warpTile(t)
	down, across := k.Rem(k.Warp, ptx.Imm(t.Tile.M/rows)), k.Div(k.Warp, ptx.Imm(t.Tile.M/rows))
	k.place(k.a, k.M, stages, down, rows)
	k.place(k.b, k.N, stages.Offset(int64(k.A.Stored(t).Bytes())), across, columns)
	for i := range 2 {
		k.a.fragments[i] = k.team.Registers(parts.Shape{Type: t.Factors(), Rows: rows, Columns: k.slice})
		k.b.fragments[i] = k.team.RightRegisters(parts.Shape{Type: t.Factors(), Rows: k.slice, Columns: columns}).Transposed()
	}
	k.sums = k.team.Registers(parts.Shape{Type: t.Types().Sums(), Rows: rows, Columns: columns})

	k.EachTile(func(tile parts.Tile) {
		top, left := k.Mad(down, ptx.Imm(rows), tile.Row), k.Mad(across, ptx.Imm(columns), tile.Column)
		out.PrefetchFor(k.sums, top, left)
		k.multiply(tile, top, left)
		// The epilogue borrows the stages, once no copy and no warp is at work in them.
		k.WaitCopies(0)
		k.SyncBlock()
		out.Write(k.sums, top, left)
		k.SyncBlock()
	})
}

// place says where an operand of so many rows lies, and which part of a tile of it is the warp's, of parts of a height.
func (k *kernel) place(o *operand, rows, address, part ptx.Operand, height int) {
	t, m := k.Tiling, &o.matrix
	m.Type = t.Factors()
	if m.Rows, m.Columns = o.Order(rows, k.K); !m.RowBytes.IsSet() {
		m.RowBytes = k.Mul(m.Columns, ptx.Imm(t.Type.Bytes(1)))
	}
	o.stages = parts.SharedAt(k.Function, address, o.Stored(t), o.Stored(t).Swizzle(), t.StageBytes)
	o.mine = o.Seen(o.stages).RowBlock(part, height)
}

// multiply leaves a tile's product in sums, which lie at a row and a column.
func (k *kernel) multiply(tile parts.Tile, top, left ptx.Operand) {
	t := k.Tiling
	for i, o := range []*operand{k.a, k.b} {
		row, column := o.Order([]ptx.Operand{tile.Row, tile.Column}[i], ptx.Imm(0))
		o.matrix.Address = o.at([]ptx.Operand{ptx.CtaidY, k.Matrix}[i])
		o.copier = o.matrix.Copier(k.Function, o.Stored(t), t.Threads, row, column)
	}
	if !k.A.Transposed && !k.B.Transposed {
		k.b.copier = k.b.copier.Beside(k.a.copier)
	}
	writing, reading := parts.NewRing(k.Function, t.Stages), parts.NewRing(k.Function, t.Stages)
	for range t.Stages - 1 {
		for _, start := range k.copies(writing) {
			start()
		}
		k.CommitCopies()
	}
	k.sums.Fill(ptx.Imm(0))
	k.WaitCopies(t.Stages - 2)
	k.SyncBlock()
	k.loadFragments(reading, 0)

	slices := t.Tile.K / k.slice
	// FP8's tensor cores sum one stage at a time, and ordinary additions take it from there.
	sums, promote := k.sums, func(ptx.Operand) {}
	if t.Promotes() {
		sums = k.team.Registers(k.sums.Shape())
		promote = func(ptx.Operand) { k.sums.Add(sums) }
	}
	if k.scales != nil {
		factors := k.scales.For(sums, top, left)
		promote = func(step ptx.Operand) { k.sums.AddScaled(sums, factors(step)) }
	}
	sm.Times(k.Function, k.Steps, func(step ptx.Operand) {
		// These fill the stage that was read in the step before. They are spread among the mma, to hide their issue.
		copies := k.copies(writing)
		for slice := range slices {
			if slice < slices-1 {
				k.loadFragments(reading, slice+1)
				for _, start := range copies[slice*len(copies)/(slices-1) : (slice+1)*len(copies)/(slices-1)] {
					start()
				}
			} else {
				// The last slice is in registers already, so its mma run while the next stage's first is read.
				k.CommitCopies()
				k.WaitCopies(t.Stages - 2)
				k.SyncBlock()
				reading.Advance()
				k.loadFragments(reading, 0)
			}
			if a, b := k.a.fragments[slice%2], k.b.fragments[slice%2].Transposed(); t.Promotes() && slice == 0 {
				sums.Multiply(a, b)
			} else {
				sums.Accumulate(a, b)
			}
		}
		promote(step)
	})
}

// copies returns a function for each of the thread's copies of the next step along K, and moves on.
func (k *kernel) copies(ring parts.Ring) (starts []func()) {
	for _, o := range []*operand{k.a, k.b} {
		starts = append(starts, o.copier.Copies(o.stages.Stage(ring.Index))...)
	}
	for _, o := range []*operand{k.a, k.b} {
		if o.Transposed {
			o.copier.Down()
		} else {
			o.copier.Right()
		}
	}
	ring.Advance()
	return starts
}

// loadFragments reads one slice along K into the set of registers that is not in use.
func (k *kernel) loadFragments(ring parts.Ring, slice int) {
	for _, o := range []*operand{k.a, k.b} {
		o.fragments[slice%2].Load(o.mine.Stage(ring.Index).Columns(slice*k.slice, k.slice))
	}
}
