package portable

import (
	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/kernel"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/epilogue"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/tensor"
)

// own is the prefix of a GEMM's own arguments, so that an epilogue may call one of its own alpha.
const own = "gemm_"

// A result is the end of every portable GEMM: it makes D = epilogue(α·sums + β·C), for C and D with any strides.
type result struct {
	k           *kernel.Kernel
	types       contract.Types
	c, d        kernel.Tensor
	alpha, beta kernel.Value
	// n is the number of the sums' columns.
	n        kernel.Value
	function epilogue.Function
}

// newResult adds the kernel's last arguments.
func newResult(k *kernel.Kernel, c contract.GEMMConfig) result {
	r := result{k: k, types: c.Types(), c: wholeTensor(k, "C", c.Out, 3), d: wholeTensor(k, "D", c.Out, 3)}
	r.n, r.alpha, r.beta = k.Param(own+"N", dtype.U32), k.Param(own+"alpha", dtype.F32), k.Param(own+"beta", dtype.F32)
	k.AdmitNext()
	k.AwaitPrevious()
	r.function = c.BeginEpilogue(k)
	return r
}

// wholeTensor declares all of a tensor's strides at once, so that the raw parameters of a PTX epilogue come after them.
func wholeTensor(k *kernel.Kernel, name string, t dtype.Type, rank int) kernel.Tensor {
	declared := k.Tensor(own+name, t, rank)
	for axis := range rank {
		declared.Stride(axis)
	}
	return declared
}

// store writes the sums of an even column, which lies inside D, and of the next. They are of a matrix of the batch, and of a group.
func (r result) store(matrix, group, row, column kernel.Value, sums [2]kernel.Value) {
	k, next := r.k, column.Add(r.k.Int(1))
	p := epilogue.Pair{Matrix: group, Row: row, Columns: [2]kernel.Value{column, next.Min(r.n.Sub(k.Int(1)))}}
	for i, sum := range sums {
		if !r.types.Out.IsInteger() {
			sum = sum.To(dtype.F32).Mul(r.alpha)
		}
		value := k.Var(sum)
		k.If(r.beta.NotEqual(k.Float(0)), func() {
			if c := r.c.Load(matrix, row, p.Columns[i]); r.types.Out.IsInteger() {
				value.Set(sum.Add(c))
			} else {
				value.Set(c.To(dtype.F32).MulAdd(r.beta, sum))
			}
		})
		p.Values[i] = value.Get()
	}
	if r.function != nil {
		p.Values = r.function.Apply(p)
	}
	if r.types.Halves {
		r.d.Store(p.Values[0], matrix, row, column.Shr(k.Int(1)))
		return
	}
	r.d.Store(p.Values[0], matrix, row, column)
	k.If(next.Less(r.n), func() { r.d.Store(p.Values[1], matrix, row, next) })
}

// launchWithResult adds a launch of a kernel that ends in a result, given the arguments before those.
func launchWithResult(plan *contract.Plan, c contract.GEMMConfig, built *kernel.Built, code *device.Kernel, blocks int, p contract.Product, args ...device.Arg) {
	if !p.C.IsSet() {
		// A β of 0 says that there is none, and any buffer then fills its place.
		p.C, p.Beta = p.D, 0
	}
	args = append(args, kernel.View(p.C), kernel.View(p.D), device.U32(uint32(p.Size.N)), device.F32(p.Alpha), device.F32(p.Beta))
	if c.Epilogue == nil {
		args, p.Extra = append(args, p.Extra...), nil
	}
	launch, err := built.Launch(blocks, args...)
	launch.Args = append(launch.Args, p.Extra...)
	plan.Fail(err)
	plan.Launch(code, launch)
}

// newGEMMKernel begins a kernel for a config's target, or else for its device.
func newGEMMKernel(c contract.GEMMConfig, name string) *kernel.Kernel {
	on := c.Device
	var err error
	switch {
	case c.Target != 0:
		on, err = kernel.Target(c.Target.String())
	case on.Format == 0:
		on, err = kernel.Target(on.Driver)
	}
	k := kernel.New(on, name)
	k.Fail(err)
	return k
}

// A Finish is the kernel that makes D of sums which a GEMM has left in the workspace. It adds the slices of K in their order.
type Finish struct {
	config  contract.GEMMConfig
	built   *kernel.Built
	threads int
}

// NewFinish writes the kernel for a config's result type and epilogue, and for groups if its form has them.
func NewFinish(c contract.GEMMConfig) (*Finish, error) {
	k := newGEMMKernel(c, "gemm_finish")
	sums := wholeTensor(k, "sums", c.Types().Sums(), 4)
	slices, rows, blocksOfEach := sums.Extent(0), sums.Extent(2), k.Param(own+"blocks_of_each", dtype.U32)
	groups := groupsOf(k, c)
	r := newResult(k, c)
	matrix, pair, pairsInRow := k.Block().Div(blocksOfEach), k.Block().Rem(blocksOfEach).MulAdd(k.Int(k.Threads()), k.Thread()), r.n.Add(k.Int(1)).Shr(k.Int(1))
	row, column := pair.Div(pairsInRow), pair.Rem(pairsInRow).Shl(k.Int(1))
	group := matrix
	if c.Form.Grouped {
		group, rows = groupOfRow(groups, row, rows)
	}
	k.If(row.Less(rows), func() {
		next := column.Add(k.Int(1)).Min(r.n.Sub(k.Int(1)))
		load := func(slice kernel.Value) kernel.Value {
			return k.Vector(sums.Load(slice, matrix, row, column), sums.Load(slice, matrix, row, next))
		}
		total := k.Var(load(k.Int(0)))
		k.For(k.Int(1), slices, k.Int(1), func(slice kernel.Value) { total.Set(total.Get().Add(load(slice))) })
		r.store(matrix, group, row, column, [2]kernel.Value{total.Get().Lane(0), total.Get().Lane(1)})
	})
	built, err := k.Build()
	return &Finish{c, built, k.Threads()}, err
}

// groupOfRow returns the group that has a row of so many, and the row after that group's last. A row that no group has lies past that.
func groupOfRow(groups kernel.Tensor, row, rows kernel.Value) (_, _ kernel.Value) {
	k := row.Kernel()
	group, end := k.Var(k.Int(0)), k.Var(k.Int(0))
	k.While(func() kernel.Cond { return group.Get().Less(groups.Extent(0)) }, func() {
		end.Set(end.Get().Add(rowsOf(groups, group.Get(), rows.Sub(end.Get()))))
		k.If(row.Less(end.Get()), k.Break)
		group.Set(group.Get().Add(k.Int(1)))
	})
	return group.Get(), end.Get()
}

// Add adds the launch for a checked product, whose sums are slices × batch × M × N.
func (f *Finish) Add(plan *contract.Plan, sums tensor.View, p contract.Product) {
	if plan.Err == nil {
		blocks := intmath.CeilDiv(p.Size.M*intmath.CeilDiv(p.Size.N, 2), f.threads)
		launchWithResult(plan, f.config, f.built, &f.built.Kernel, blocks*p.Batch(), p, withGroups(p, kernel.View(sums), device.U32(uint32(blocks)))...)
	}
}
