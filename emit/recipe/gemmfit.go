package recipe

import (
	"slices"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/ptxgemm"
	"github.com/gpuisa/gpuisa/emit/recipe/portable"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/tensor"
)

// This file makes a kernel take what it cannot as it lies, by way of the workspace.

// plan adds the work for a checked product that is not empty.
func (g *DeviceGEMM) plan(plan *contract.Plan, c gemmChoice, p Product) error {
	kernel, err := g.kernel(c)
	if err != nil {
		return err
	}
	// Groups of FP4 go to the plain kernel, though Weights are packed for the tensor cores.
	if p.Groups.IsSet() && kernel.In.Element() == dtype.E2M1 && contract.IsPacked(p.ScaleB) {
		if p.ScaleB = ptxgemm.UntiledScales(plan, p, kernel.In); plan.Err != nil {
			return nil
		}
	}
	switch {
	case c.config.Slices > 1:
		return g.planSums(plan, kernel, p, c.config.Slices)
	case kernel.contract().Takes(p) == nil:
		kernel.contract().Add(plan, p)
		return nil
	case kernel.canFit(p) && kernel.writes(p):
		kernel.addFitted(plan, p)
		return nil
	}
	key := keyOf(p)
	key.job = sumsJob
	if kernel, err = g.kernelFor(key); err != nil {
		return err
	} else if kernel.canFit(p) {
		return g.planSums(plan, kernel, p, 1)
	}
	key.job = plainJob
	if kernel, err = g.kernelFor(key); err != nil {
		return err
	}
	kernel.addFitted(plan, p)
	return nil
}

// planSums has a kernel leave the sums of each slice of K in the workspace, and another make D of them.
func (g *DeviceGEMM) planSums(plan *contract.Plan, kernel *GEMM, p Product, slices int) error {
	finish, err := g.finishes.get(p.Groups.IsSet(), func() (*portable.Finish, error) {
		c := g.config
		c.Form.Grouped = p.Groups.IsSet()
		return portable.NewFinish(c)
	})
	if err != nil {
		return err
	}
	size, padded, depth := p.Size, kernel.Padded(p.Size), max(p.Size.K, 1)
	if slices > 1 {
		depth = sliceDepth(depth, slices)
	}
	whole := size.K / depth
	rowLength := intmath.RoundUp(padded.N, kernel.Align/kernel.Out.Bytes(1))
	sums := plan.Scratch(tensor.Dense(kernel.Out, max(intmath.CeilDiv(size.K, depth), 1), p.Batch(), padded.M, rowLength)).Columns(0, padded.N)
	if plan.Err != nil {
		return nil
	}
	bare := Product{Alpha: 1, Beta: 1, A: p.A, B: p.B, ScaleA: p.ScaleA, ScaleB: p.ScaleB, Groups: p.Groups, ConstantB: p.ConstantB, Size: size}
	if slices == 1 {
		bare.D = sums.Index(0, 0)
		kernel.addFitted(plan, bare)
	} else {
		// The slices are a batch whose matrices lie side by side. A shorter last one takes a launch of its own.
		add := func(first, count, width int) {
			cut := func(v tensor.View) tensor.View {
				v = v.Columns(first*depth, size.K)
				return tensor.Strided(v.Type(), []int{count, v.Extent(-2), width}, []int{depth * v.Stride(-1), v.Stride(-2), v.Stride(-1)}).On(v.Buffer)
			}
			if count > 0 && width > 0 {
				bare.A, bare.B, bare.D, bare.Size.K = cut(p.A), cut(p.B), sums.Index(1, 0).Slice(0, first, first+count), width
				kernel.addFitted(plan, bare)
			}
		}
		add(0, whole, depth)
		add(whole, 1, size.K-whole*depth)
	}
	finish.Add(plan, sums.Rows(0, size.M).Columns(0, size.N), p)
	return nil
}

// writes reports whether the kernel can take C and D as they lie.
func (g *GEMM) writes(p Product) bool {
	padded := g.Padded(p.Size)
	return padded.M == p.Size.M && padded.N == p.Size.N && (g.Form.Strided || p.Beta == 1) &&
		g.contract().Reads("C", p.C, false, nil) == nil && g.contract().Reads("D", p.D, false, nil) == nil
}

// An input is one of a product's, with how the kernel wants it.
type input struct {
	name          string
	view          *tensor.View
	rows, columns int
	transposed    bool
	pack          Packer
}

func (g *GEMM) inputs(p *Product) []input {
	t, s := g.types(), g.Padded(p.Size)
	return []input{
		{"A", &p.A, s.M, s.K, g.Form.TransposedA, g.PackA},
		{"B", &p.B, s.N, s.K, g.Form.TransposedB, g.PackB},
		{"ScaleA", &p.ScaleA, s.M, t.A().Scales(s.K), false, g.PackScales},
		{"ScaleB", &p.ScaleB, intmath.CeilDiv(s.N, t.BlockRows()), t.In.Scales(s.K), false, g.PackScales},
	}
}

// needsCopy reports whether the kernel, or its Arrange, cannot read an input as it lies.
func (g *GEMM) needsCopy(in input) bool {
	v := *in.view
	return v.IsSet() && !contract.IsPacked(v) && (v.Extent(-2) != in.rows || v.Extent(-1) != in.columns ||
		in.pack != nil && !v.IsDense() || g.contract().Reads(in.name, v, in.transposed, nil) != nil)
}

// canFit reports whether addFitted can make the inputs what the kernel reads.
func (g *GEMM) canFit(p Product) bool {
	return (g.Form.Strided || p.Batch() == 1) && (g.Arrange != nil || !slices.ContainsFunc(g.inputs(&p), func(in input) bool {
		return in.view.IsSet() && in.pack != nil && !contract.IsPacked(*in.view)
	}))
}

// addFitted adds the kernel for a product whose D has the Padded size, after copies of the inputs that it cannot read.
func (g *GEMM) addFitted(plan *contract.Plan, p Product) {
	padded := g.Padded(p.Size)
	if whole := padded.N - max(g.Multiple.N, 1); padded.N != p.Size.N && whole > 0 && g.PackB == nil && g.In.ScaleBlock() == 0 {
		// Only the last few rows of B then need a copy.
		body, tail := p, p
		body.B, body.D, body.Size.N = p.B.Rows(0, whole), p.D.Columns(0, whole), whole
		tail.B, tail.D, tail.Size.N = p.B.Rows(whole, p.Size.N), p.D.Columns(whole, padded.N), p.Size.N-whole
		if !slices.ContainsFunc(g.inputs(&body), g.needsCopy) {
			g.addFitted(plan, body)
			p, padded = tail, g.Padded(tail.Size)
		}
	}
	before := p
	for _, in := range g.inputs(&p) {
		if g.needsCopy(in) {
			*in.view = in.copied(plan)
		}
	}
	if p.Size = padded; g.Arrange != nil && plan.Err == nil {
		g.Arrange(plan, &p)
	}
	if plan.Err != nil {
		return
	}
	if plan.Fail(g.contract().Takes(p)); plan.Err != nil {
		return
	}
	first := len(plan.Steps)
	g.contract().Add(plan, p)
	if p.B != before.B || p.ScaleB != before.ScaleB {
		// The kernel may take B for constant, and its copy is not.
		for i := range plan.Steps[first:] {
			plan.Steps[first+i].Launch.Dependent = false
		}
	}
}

// copied returns a dense copy of the input in the workspace, padded with zeros.
func (in input) copied(plan *contract.Plan) tensor.View {
	from, scratch := *in.view, plan.Scratch
	rows, columns := from.Extent(-2), from.Extent(-1)
	if rows != in.rows || columns != in.columns {
		scratch = plan.Zeros
	}
	var to tensor.View
	if in.transposed {
		to = scratch(tensor.Dense(from.Type(), from.Extent(-3), in.columns, in.rows)).Transposed()
	} else {
		to = scratch(tensor.Dense(from.Type(), from.Extent(-3), in.rows, in.columns))
	}
	if from.Rank() == 2 {
		to = to.Index(0, 0)
	}
	if plan.Err == nil {
		portable.Copy(plan, to.Rows(0, rows).Columns(0, columns), from)
	}
	return to
}
