package portable

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/kernel"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/choice"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/sm"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/tensor"
)

// GEMMName is that of the family from [GEMM].
const GEMMName = "plain-gemm"

var gemmTypes = []dtype.Type{dtype.BF16, dtype.F16, dtype.F32, dtype.E4M3, dtype.E5M2, dtype.I8, dtype.Int4, dtype.E4M3Block, dtype.NVFP4, dtype.MXFP4}

// GEMM returns the family that needs no matrix engine. It takes every type and form, with any strides and no padding.
//
// A tile of 32 or 64 rows by 64 columns goes through shared memory, and each thread adds up 4×4 of it.
// A tile of 1 or 4 rows by 4 columns is for few rows: the block's threads share out K, and add up their sums at the end.
func GEMM() contract.GEMMFamily {
	offer := sm.Offer(GEMMName, sm.TargetsWith(ptx.SM75), gemmTypes...)
	offer.Devices = append(offer.Devices, "vulkan", "opencl")
	return contract.GEMMFamily{Offer: offer, Configs: gemmConfigs, Write: writeGEMM}
}

// side is the columns, and at most the rows, of the sums that one thread holds.
const side = 4

var plainTiles = []contract.Size{{M: 64, N: 64, K: 16}, {M: 32, N: 64, K: 16}, {M: side, N: side, K: 64}, {M: 1, N: side, K: 64}}

func threadsOf(tile contract.Size) int {
	if tile.M <= side {
		return tile.K
	}
	return tile.M * tile.N / (side * side)
}

func gemmConfigs(c contract.GEMMConfig) ([]contract.GEMMConfig, error) {
	size, err := contract.Typical(c.Size)
	c.Size, c.Type, c.Form.Strided, c.Form.ConstantB = size, cmp.Or(c.Type, gemmTypes[0]), true, false
	if c.Device.Driver != "vulkan" && c.Device.Driver != "opencl" {
		gpu, targetErr := sm.Choose(GEMMName, append([]ptx.Target{ptx.SM75}, ptx.Targets()...), c.Target, c.Device)
		c.Target, err = gpu.Target, cmp.Or(err, targetErr)
	}
	c, resultErr := c.WithResult(GEMMName)
	if err := cmp.Or(err, choice.Offered(GEMMName, "type", c.Type, gemmTypes...), resultErr); err != nil {
		return nil, err
	}
	if c.Stages != 0 || c.Cluster.Blocks() > 1 || c.Split > 1 {
		return nil, fmt.Errorf("%w: %s has no stages, cluster or split", device.ErrUnsupported, GEMMName)
	}
	var configs []contract.GEMMConfig
	for _, tile := range plainTiles {
		asked := contract.Size{M: cmp.Or(c.Tile.M, tile.M), N: cmp.Or(c.Tile.N, tile.N), K: cmp.Or(c.Tile.K, tile.K)}
		if next := c; asked == tile && threadsOf(tile) <= cmp.Or(c.Device.BlockThreads, threadsOf(tile)) {
			next.Tile = tile
			configs = append(configs, next)
		}
	}
	if len(configs) == 0 {
		return nil, fmt.Errorf("%w: %s has no tile %v; choose %s", device.ErrUnsupported, GEMMName, c.Tile, choice.List(plainTiles))
	}
	// A step costs its products, and each element that it loads about as much as eight.
	cost := func(c contract.GEMMConfig) int {
		return intmath.CeilDiv(size.M, c.Tile.M) * intmath.CeilDiv(size.N, c.Tile.N) * (c.Tile.M*c.Tile.N + 8*(c.Tile.M+c.Tile.N))
	}
	slices.SortStableFunc(configs, func(a, b contract.GEMMConfig) int { return cmp.Compare(cost(a), cost(b)) })
	return configs, nil
}

// A factor is A or B.
type factor struct {
	elements, scales kernel.Tensor
	t                dtype.Type
	// blockRows share their scale factors.
	blockRows  int
	transposed bool
	// The block takes rows from first on of this matrix, which has them up to end.
	matrix, first, end kernel.Value
}

func newFactor(k *kernel.Kernel, name string, t dtype.Type, blockRows int, transposed bool) *factor {
	f := &factor{elements: wholeTensor(k, name, t, 3), t: t, blockRows: blockRows, transposed: transposed}
	if t.ScaleBlock() > 0 {
		f.scales = wholeTensor(k, "Scale"+name, t.Scale(), 3)
	}
	return f
}

// at returns an element of the block's rows, in the type of the sums. A row past the end repeats the last.
func (f *factor) at(row, column kernel.Value, sums dtype.Type) kernel.Value {
	k := f.first.Kernel()
	row = f.first.Add(row).Min(f.end.Sub(k.Int(1)))
	x := f.elements.Load(f.matrix, row, column).To(sums)
	if f.t.ScaleBlock() == 0 {
		return x
	}
	return x.Mul(f.scales.Load(f.matrix, row.Div(k.Int(f.blockRows)), column.Div(k.Int(f.t.ScaleBlock()))).To(sums))
}

type plainGEMM struct {
	*kernel.Kernel
	tile  contract.Size
	a, b  *factor
	depth kernel.Value
	// sums has a vector of columns for each of the thread's rows.
	sums []kernel.Var
	zero kernel.Value
}

func writeGEMM(c contract.GEMMConfig) (*contract.GEMM, error) {
	k, t := plainGEMM{Kernel: newGEMMKernel(c, "plain_gemm"), tile: c.Tile}, c.Types()
	k.SetThreads(threadsOf(c.Tile))
	k.a, k.b = newFactor(k.Kernel, "A", t.A(), 1, c.Form.TransposedA), newFactor(k.Kernel, "B", t.In, t.BlockRows(), c.Form.TransposedB)
	groups := groupsOf(k.Kernel, c)
	k.a.end, k.depth = k.Param(own+"M", dtype.U32), k.Param(own+"K", dtype.U32)
	r := newResult(k.Kernel, c)

	across := tilesOf(r.n, c.Tile.N)
	k.b.first, k.b.end = k.Block().Rem(across).Mul(k.Int(c.Tile.N)), r.n
	if down := k.Block().Div(across); c.Form.Grouped {
		k.findGroup(groups, down)
	} else {
		k.a.matrix, k.a.first = down.Div(tilesOf(k.a.end, c.Tile.M)), down.Rem(tilesOf(k.a.end, c.Tile.M)).Mul(k.Int(c.Tile.M))
		k.b.matrix = k.a.matrix
	}
	k.zero = k.Int(0).To(t.Sums())
	for range min(c.Tile.M, side) {
		k.sums = append(k.sums, k.Var(k.zero.Repeat(side)))
	}
	multiply := k.multiplyTile
	if c.Tile.M <= side {
		multiply = k.multiplyFewRows
	}
	top, left := multiply()
	for i, sums := range k.sums {
		for j := 0; j < side; j += 2 {
			row, column := k.a.first.Add(top).Add(k.Int(i)), k.b.first.Add(left).Add(k.Int(j))
			k.If(row.Less(k.a.end).And(column.Less(r.n)), func() {
				r.store(k.a.matrix, k.b.matrix, row, column, [2]kernel.Value{sums.Get().Lane(j), sums.Get().Lane(j + 1)})
			})
		}
	}
	built, err := k.Build()
	if err != nil {
		return nil, err
	}
	return &contract.GEMM{
		Kernel: built.Kernel, In: c.Type, Out: c.Out, Activations: c.Activations, Halves: t.Halves, Form: c.Form, AnyStrides: true,
		Steps: func(plan *contract.Plan, code *device.Kernel, p contract.Product) {
			down := intmath.CeilDiv(p.Size.M, c.Tile.M) * p.Batch()
			var args []device.Arg
			for _, v := range []tensor.View{p.A, p.ScaleA, p.B, p.ScaleB} {
				if v.IsSet() {
					args = append(args, kernel.View(v))
				}
			}
			if c.Form.Grouped {
				// Each group may end in a tile that it hardly fills.
				down += min(p.Groups.Count(), p.Size.M)
			}
			args = append(withGroups(p, args...), device.U32(uint32(p.Size.M)), device.U32(uint32(p.Size.K)))
			launchWithResult(plan, c, built, code, down*intmath.CeilDiv(p.Size.N, c.Tile.N), p, args...)
		},
	}, nil
}

func tilesOf(extent kernel.Value, tile int) kernel.Value {
	k := extent.Kernel()
	return extent.Add(k.Int(tile - 1)).Div(k.Int(tile))
}

// groupsOf adds the argument of the groups' counts, if the config's form has any.
func groupsOf(k *kernel.Kernel, c contract.GEMMConfig) (groups kernel.Tensor) {
	if c.Form.Grouped {
		groups = wholeTensor(k, "groups", dtype.I32, 1)
		groups.Extent(0)
	}
	return groups
}

// withGroups appends that argument, if the product has groups.
func withGroups(p contract.Product, args ...device.Arg) []device.Arg {
	if !p.Groups.IsSet() {
		return args
	}
	return append(args, kernel.View(tensor.Dense(dtype.I32, p.Groups.Count()).On(p.Groups.Buffer)))
}

// rowsOf returns how many a group has, of so many that are left.
func rowsOf(groups kernel.Tensor, group, left kernel.Value) kernel.Value {
	return groups.Load(group).Max(group.Kernel().Int(0)).To(dtype.U32).Min(left)
}

// findGroup places the block, given the number of its row of tiles among those of all groups.
// A block past the last gets no rows and no K. It does not return, since pocl then stores for every thread what it stores for the first.
func (k *plainGEMM) findGroup(groups kernel.Tensor, down kernel.Value) {
	group, top, end, left := k.Var(k.Int(0)), k.Var(k.Int(0)), k.Var(k.Int(0)), k.Var(down)
	k.While(func() kernel.Cond { return group.Get().Less(groups.Extent(0)) }, func() {
		rows := rowsOf(groups, group.Get(), k.a.end.Sub(top.Get()))
		end.Set(top.Get().Add(rows))
		k.If(left.Get().Less(tilesOf(rows, k.tile.M)), k.Break)
		left.Set(left.Get().Sub(tilesOf(rows, k.tile.M)))
		top.Set(end.Get())
		group.Set(group.Get().Add(k.Int(1)))
	})
	k.depth = group.Get().Equal(groups.Extent(0)).Select(k.Int(0), k.depth)
	k.a.matrix, k.b.matrix, k.a.first, k.a.end = k.Int(0).To(dtype.U32), group.Get(), left.Get().MulAdd(k.Int(k.tile.M), top.Get()), end.Get()
}

// accumulate adds a column of A times a row of Bᵀ.
func (k plainGEMM) accumulate(a, b kernel.Value) {
	for i, sums := range k.sums {
		sums.Set(b.MulAdd(a.Lane(i), sums.Get()))
	}
}

// multiplyTile returns where the thread's sums lie in the tile.
func (k plainGEMM) multiplyTile() (top, left kernel.Value) {
	across := k.Int(k.tile.N / side)
	top, left = k.Thread().Div(across).Mul(k.Int(side)), k.Thread().Rem(across).Mul(k.Int(side))
	// A stage has a line for each step along K. The padding spreads a column of it over the banks.
	lineA, lineB := k.tile.M+side, k.tile.N+side
	a, b := k.Shared("a", k.zero.Type(), k.tile.K*lineA), k.Shared("b", k.zero.Type(), k.tile.K*lineB)
	k.For(k.Int(0), k.depth, k.Int(k.tile.K), func(along kernel.Value) {
		k.stage(a, lineA, k.a, k.tile.M, along)
		k.stage(b, lineB, k.b, k.tile.N, along)
		k.Barrier()
		mineOfA, mineOfB := a.From(top), b.From(left)
		for step := range k.tile.K {
			k.accumulate(mineOfA.LoadVector(k.Int(step*lineA), side), mineOfB.LoadVector(k.Int(step*lineB), side))
		}
		k.Barrier()
	})
	return top, left
}

// stage copies so many rows of a factor to shared memory, with neighbouring threads along whichever axis is contiguous.
func (k plainGEMM) stage(to kernel.Buffer, line int, f *factor, rows int, along kernel.Value) {
	for first := 0; first < rows*k.tile.K; first += k.Threads() {
		i := k.Thread().Add(k.Int(first))
		row, step := i.Div(k.Int(k.tile.K)), i.Rem(k.Int(k.tile.K))
		if f.transposed {
			row, step = i.Rem(k.Int(rows)), i.Div(k.Int(rows))
		}
		column := along.Add(step)
		x := f.at(row, column.Min(k.depth.Sub(k.Int(1))), k.zero.Type())
		to.Store(step.MulAdd(k.Int(line), row), column.Less(k.depth).Select(x, k.zero))
	}
}

// multiplyFewRows leaves the block's sums in every thread, and places all but the first thread outside the matrix.
func (k plainGEMM) multiplyFewRows() (top, left kernel.Value) {
	k.For(k.Thread(), k.depth, k.Int(k.Threads()), func(column kernel.Value) {
		rows := func(f *factor, count int) kernel.Value {
			lanes := make([]kernel.Value, count)
			for i := range lanes {
				lanes[i] = f.at(k.Int(i), column, k.zero.Type())
			}
			return k.Vector(lanes...)
		}
		k.accumulate(rows(k.a, k.tile.M), rows(k.b, side))
	})
	for _, sums := range k.sums {
		sums.Set(k.BlockSum(sums.Get()))
	}
	return k.Thread().Equal(k.Int(0)).Select(k.Int(0), k.a.end), k.Int(0)
}
