package ptxgemm

import (
	"fmt"
	"math"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/sm"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
	"github.com/gpuisa/gpuisa/tensor"
)

// A Kernel is a PTX GEMM under construction.
type Kernel struct {
	Signature
	Tiling *Tiling
	A, B   Input

	// Outputs sets these U32s: the problem's size, and the number of stages that each tile goes through.
	M, N, K, Steps ptx.Operand
	// Warp is the number of the thread's warp.
	Warp ptx.Operand
	// Matrix is the number of the matrix of B that the tile in hand takes: the block's of a batch, or the tile's group.
	Matrix ptx.Operand

	result parts.Result
	groups groups
	// early is the number of stages whose B was loaded before the kernel ahead had ended, if any can be.
	early ptx.Operand
}

// An Input is A or B.
type Input struct {
	Name string
	// Rows is the number that a tile needs.
	Rows       int
	Transposed bool
	// Of returns its elements and its scale factors.
	Of func(contract.Product) (elements, scales tensor.View)
}

func (core Core) build(c contract.GEMMConfig) (*contract.GEMM, error) {
	tilings, err := core.tilings(c)
	if err != nil {
		return nil, err
	}
	t := tilings[0]
	k := &Kernel{
		Signature: Signature{Function: ptxbuild.New(t.Target).Kernel(core.Name + "_gemm")}, Tiling: t,
		A: Input{"A", t.Tile.M, t.Form.TransposedA, func(p contract.Product) (_, _ tensor.View) { return p.A, p.ScaleA }},
		B: Input{"B", t.Tile.N, t.Form.TransposedB, func(p contract.Product) (_, _ tensor.View) { return p.B, p.ScaleB }},
	}
	k.Comment(fmt.Sprintf("D = alpha * A * transpose(B) + C, from %v to %v: %v.", t.Type, t.Out, t.GEMMConfig))
	k.Comment(sm.LaunchComment(t.sharedBytes(), t.Resident))
	if t.Cluster.Blocks() > 1 {
		k.Cluster(t.Cluster.Blocks())
	}
	if k.Warp, k.Matrix = parts.Warp(k.Function), ptx.CtaidY; t.Form.Grouped {
		k.Matrix = k.Var(ptx.U32, ptx.Imm(0))
	}
	core.Write(k)
	kernel, err := k.Build()
	if err != nil {
		return nil, err
	}
	g := &contract.GEMM{
		Kernel: kernel, In: t.Type, Out: t.Out, Halves: t.Writer.Halves, Form: t.Form, Multiple: t.multiple(), Tolerance: t.Tolerance,
		Align: sm.ChunkBytes, Reason: "asynchronous copies need rows of whole, aligned 16 bytes", Steps: k.steps(),
	}
	if t.Factors().ScaleBlock() > 0 {
		g.PackScales, g.Arrange = contract.TileScales, tileScales
	}
	return g, nil
}

// multiple makes every contiguous row whole chunks.
func (t *Tiling) multiple() contract.Size {
	in := 8 * sm.ChunkBytes / t.Type.Bits()
	s := contract.Size{N: 8 * sm.ChunkBytes / t.Out.Bits()}
	if t.Writer.Halves {
		s.N *= 2
	}
	if t.Form.TransposedA {
		s.M = in
	}
	if t.Form.TransposedB {
		s.N = max(s.N, in)
	}
	if !t.Form.TransposedA || !t.Form.TransposedB {
		s.K = in
	}
	return s
}

func (k *Kernel) steps() func(*contract.Plan, *device.Kernel, contract.Product) {
	t, launch := k.Tiling, k.Launcher()
	return func(plan *contract.Plan, kernel *device.Kernel, p contract.Product) {
		gpu, rows := sm.For(t.Target, plan.Device), p.Size.M
		resident := min(t.Resident, gpu.Resident(t.Threads, kernel.SharedBytes))
		if t.Form.Grouped {
			// Each group may end in a tile that it hardly fills.
			rows += min(p.Groups.Count(), rows) * t.Tile.M * t.Cluster.M
		}
		size := contract.Size{M: rows, N: p.Size.N, K: p.Size.K}
		launch(plan, kernel, p, func(batch int) int { return t.blocks(size, batch, gpu.Multiprocessors, resident) })
	}
}

// blocks returns how many share each matrix of a batch. An equal part of the multiprocessors for each would leave up to half
// of them idle, so a batch may take more blocks than run at once, which start as others end.
func (t *Tiling) blocks(s contract.Size, batch, multiprocessors, resident int) (best int) {
	// About so many steps pass while a block starts and while it stores its last tile.
	const idleSteps = 4
	least, room := math.MaxInt, max(multiprocessors*resident/t.Cluster.Blocks(), 1)*t.Cluster.Blocks()
	for part := max(multiprocessors/batch, 1); part <= multiprocessors; part++ {
		grid, tiles := t.Schedule().Grid(s.M, s.N, part, resident)
		if steps := intmath.CeilDiv(grid.X*batch, room) * (tiles*intmath.CeilDiv(s.K, t.Tile.K) + idleSteps); steps < least {
			best, least = grid.X, steps
		}
	}
	return best
}

// address adds the parameters of a matrix that threads reach by its address. It returns that of the block's matrix of the batch,
// and the bytes between its rows, which are unset if it is dense.
func (k *Kernel) address(name string, of Operand) (address, rowBytes ptx.Operand) {
	at, rowBytes := k.Addresses(name, of)
	return at(ptx.CtaidY), rowBytes
}

// Addresses is address for any matrix of the batch.
func (k *Kernel) Addresses(name string, of Operand) (at func(matrix ptx.Operand) ptx.Operand, rowBytes ptx.Operand) {
	if !k.Tiling.Form.Strided {
		first := k.pointer(name, of)
		return func(ptx.Operand) ptx.Operand { return first }, rowBytes
	}
	return k.Batch(name, of)
}

// Staging takes the shared memory of the storing warps' buffers.
func (k *Kernel) Staging() ptx.Operand {
	return k.DynamicShared(k.Tiling.StoringWarps*k.Tiling.writer().WarpBytes(), layout.Swizzle128B.Alignment())
}

// Outputs adds the parameters that follow the inputs: C, D, M, N, K and α, and then what only some forms and tiles need.
// The epilogue will use the given shared memory.
func (k *Kernel) Outputs(staging ptx.Operand) {
	t, r, w := k.Tiling, &k.result, k.Tiling.writer()
	d := func(p contract.Product) (tensor.View, error) { return p.D, nil }
	r.Staging, r.Warp = staging, k.Warp
	r.C, r.CRowBytes = k.address("C", func(p contract.Product) tensor.View { return p.C })
	if t.storesByTMA() {
		r.D = k.Map("D", w.Tensor(), d)
	} else {
		r.D, r.DRowBytes = k.address("D", func(p contract.Product) tensor.View { return p.D })
	}
	if k.M, k.N, k.K = k.Sizes(); t.Out != dtype.I32 {
		r.Alpha = k.Alpha()
	}
	if t.Out != dtype.I32 && t.Form.Strided {
		r.Beta = k.Beta()
	}
	if t.storesByTMA() && w.Edge().Tile.Columns > 0 {
		r.Edge = k.Map("D_edge", w.Edge(), d)
	}
	if r.M, r.N = k.M, k.N; t.Form.Grouped {
		k.groups = k.addGroups()
		r.M = k.groups.end
	}
	if k.Steps = k.Div(k.Add(k.K, ptx.Imm(t.Tile.K-1)), ptx.Imm(t.Tile.K)); t.Deferred > 1 {
		// Steps past the end of K multiply zeros.
		k.Steps = k.Max(k.Steps, ptx.Imm(t.Deferred))
	}
}

// Await ends the part of the kernel that may overlap the one before, and so adds the user's parameters, which the epilogue may read at once.
// The next kernel may start from here on, so this one must hold all that it needs of the multiprocessor.
func (k *Kernel) Await() *parts.Writer {
	k.AdmitNext()
	k.AwaitPrevious()
	if t := k.Tiling; t.storesByTMA() {
		// A result that would flush the L2 cache is the first to leave it.
		const largeBytes = 32 << 20
		k.result.Policy = k.evictFirstIf(k.Compare(ptx.CmpGE, k.MulWide(k.M, k.N), ptx.Imm(largeBytes/t.Out.Bytes(1))))
	}
	w := k.Tiling.writer()
	w.Pairs = k.Epilogue(k.Tiling.GEMMConfig, k.Matrix, func(column ptx.Operand) ptx.Operand { return k.Add(column, ptx.Imm(1)) })
	return w.Begin(k.Function, k.result)
}

func (k *Kernel) evictFirstIf(condition ptx.Operand) ptx.Operand {
	return k.Select(condition, k.CachePolicy(ptx.L2EvictFirst), k.CachePolicy(ptx.L2EvictNormal))
}

// InD returns the coordinates in D of a row and a column of the block's matrix.
func (k *Kernel) InD(row, column ptx.Operand) []ptx.Operand {
	if k.Tiling.Writer.Outer > 0 {
		return []ptx.Operand{ptx.CtaidY, row, column}
	}
	return []ptx.Operand{row, column}
}

// Stored returns the shape in which a stage holds the input.
func (in Input) Stored(t *Tiling) parts.Shape {
	s := parts.Shape{Type: t.Factors(), Rows: in.Rows, Columns: t.Tile.K}
	if in.Transposed {
		return s.Transposed()
	}
	return s
}

// Seen returns a stored tile with K along its rows, whichever way it lies.
func (in Input) Seen(stored parts.Shared) parts.Shared {
	if in.Transposed {
		return stored.Transposed()
	}
	return stored
}

// Order puts something of the input's rows and something of its K in the order in which it is stored.
func (in Input) Order(ofRows, ofK ptx.Operand) (row, column ptx.Operand) {
	if in.Transposed {
		return ofK, ofRows
	}
	return ofRows, ofK
}

// View returns the input as it is stored, with its contiguous axis last.
func (in Input) View(p contract.Product) tensor.View {
	v, _ := in.Of(p)
	if in.Transposed {
		return v.Transposed()
	}
	return v
}
