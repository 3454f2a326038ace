package portable

import (
	"slices"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/kernel"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/tensor"
)

// A spread gives each thread one piece of a row.
type spread struct{ rank, threads, width int }

// spreadOver takes the view whose pieces are counted first.
func spreadOver(plan *contract.Plan, threads int, views ...tensor.View) spread {
	const usual = 256
	return spread{views[0].Rank(), min(mostThreads(plan, threads), max(threads, usual)), pieceWidth(views[0].Extent(-1), views...)}
}

// SwiGLU computes SiLU(X) × Up.
func SwiGLU(plan *contract.Plan, c contract.RowConfig, p contract.ActivationProblem) {
	addActivation(plan, c.Threads, "swiglu", p)
}

// GELU computes GELU(X) × Up.
func GELU(plan *contract.Plan, c contract.GELUConfig, p contract.ActivationProblem) {
	addActivation(plan, c.Threads, map[bool]string{false: "gelu", true: "gelu_tanh"}[c.Tanh], p)
}

var activations = map[string]func(kernel.Value) kernel.Value{"swiglu": kernel.Value.SiLU, "gelu": kernel.Value.GELU, "gelu_tanh": kernel.Value.GELUTanh}

func addActivation(plan *contract.Plan, threads int, function string, p contract.ActivationProblem) {
	if plan.Fail(p.Validate()); plan.Err != nil || p.X.Count() == 0 {
		return
	}
	// Where the rows follow one another they are one, and need no alignment of their own.
	if p.X.Extent(-1) > 1 && p.X.Count() <= kernel.MaxSize {
		joinAxes(0, p.X.Rank(), &p.X, &p.Out, &p.Up)
	}
	a := activation{spreadOver(plan, threads, p.X, p.Out, p.Up), function, p.Out.Type(), p.X.Type(), p.Up.Type()}
	launch(plan, a, p.X.Count()/a.width, viewArgs(p.Out, p.X, p.Up)...)
}

type activation struct {
	spread
	function   string
	out, x, up dtype.Type
}

func (a activation) name() string { return a.function }

func (a activation) write(k *kernel.Kernel) {
	k.SetThreads(a.threads)
	k.AllowFlush()
	out, x := k.Tensor("out", a.out, a.rank), k.Tensor("x", a.x, a.rank)
	eachPiece(k, x, a.rank, a.width, func(row []kernel.Value, column kernel.Value) {
		load := func(t kernel.Tensor) kernel.Value { return t.Row(row...).LoadVector(column, a.width).To(dtype.F32) }
		y := activations[a.function](load(x))
		if a.up != 0 {
			y = y.Mul(load(k.Tensor("up", a.up, a.rank)))
		}
		out.Row(row...).Store(column, y)
	})
}

// Gather copies the slices of X that some indexes on the device choose.
func Gather(plan *contract.Plan, c contract.RowConfig, p contract.GatherProblem) {
	if plan.Fail(p.Validate()); plan.Err == nil {
		addIndexed(plan, c, p.Out, p.X, p.Indexes, false)
	}
}

// Scatter copies the slices of X to those of Out that some indexes on the device choose.
func Scatter(plan *contract.Plan, c contract.RowConfig, p contract.ScatterProblem) {
	if plan.Fail(p.Validate()); plan.Err == nil {
		addIndexed(plan, c, p.Out, p.X, p.Indexes, true)
	}
}

func addIndexed(plan *contract.Plan, c contract.RowConfig, out, x, indexes tensor.View, scatters bool) {
	if out.Count() == 0 || indexes.Count() == 0 {
		return
	}
	if x.Extent(-1) > 1 && x.Count() > 0 {
		joinAxes(1, x.Rank(), &out, &x)
	}
	listed := map[bool]tensor.View{false: out, true: x}[scatters]
	m := indexedCopy{spreadOver(plan, c.Threads, listed, out, x), scatters, out.Type(), x.Type(), indexes.Type()}
	launch(plan, m, listed.Count()/m.width, viewArgs(out, x, indexes)...)
}

type indexedCopy struct {
	spread
	scatters        bool
	out, x, indexes dtype.Type
}

func (m indexedCopy) name() string {
	return map[bool]string{false: "gather", true: "scatter"}[m.scatters]
}

func (m indexedCopy) write(k *kernel.Kernel) {
	k.SetThreads(m.threads)
	out, x, indexes := k.Tensor("out", m.out, m.rank), k.Tensor("x", m.x, m.rank), k.Tensor("indexes", m.indexes, 1)
	if m.scatters {
		eachPiece(k, x, m.rank, m.width, func(row []kernel.Value, column kernel.Value) {
			piece := x.Row(row...).LoadVector(column, m.width)
			chosen, inside := choose(out, indexes, row)
			k.If(inside, func() { out.Row(chosen...).Store(column, piece) })
		})
		return
	}
	eachPiece(k, out, m.rank, m.width, func(row []kernel.Value, column kernel.Value) {
		chosen, inside := choose(x, indexes, row)
		y := out.Row(row...)
		k.IfElse(inside, func() { y.Store(column, x.Row(chosen...).LoadVector(column, m.width)) }, func() { y.Store(column, k.Int(0).Repeat(m.width)) })
	})
}

// choose returns a row's indexes with the first looked up in a list, and whether a tensor has that row.
func choose(t, list kernel.Tensor, row []kernel.Value) (chosen []kernel.Value, inside kernel.Cond) {
	// Taken as unsigned, a negative index is too large.
	index := list.Load(row[0]).To(map[int]dtype.Type{32: dtype.U32, 64: dtype.U64}[list.Type().Bits()])
	return slices.Concat([]kernel.Value{index.To(dtype.U32)}, row[1:]), index.Less(t.Extent(0).To(index.Type()))
}
