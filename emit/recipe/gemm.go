package recipe

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/tensor"
)

// A GEMM is one kernel that computes D = α·A·Bᵀ + β·C, with what it takes to launch it. [contract.GEMM] has its fields.
//
// Multiply takes matrices of any size on the host. For data that stays on the device, load
// Kernel and launch it with what Launch returns; Upload makes buffers that keep the kernel's rules.
// [NewGEMM] does all that for you, and takes any view.
type GEMM contract.GEMM

func (g *GEMM) contract() *contract.GEMM { return (*contract.GEMM)(g) }
func (g *GEMM) types() contract.Types    { return g.contract().Types() }

// Padded returns the least size, no smaller than s, that the kernel takes.
func (g *GEMM) Padded(s Size) Size {
	return Size{M: intmath.RoundUp(s.M, g.Multiple.M), N: intmath.RoundUp(s.N, g.Multiple.N), K: intmath.RoundUp(max(s.K, 1), g.Multiple.K)}
}

// Launch checks a problem against the kernel's rules, and returns its grid and arguments.
func (g *GEMM) Launch(p Problem, on device.Info) (device.Launch, error) {
	plan := contract.Plan{Device: on}
	switch g.planDense(&plan, p); {
	case plan.Err != nil:
		return device.Launch{}, plan.Err
	case len(plan.Steps) != 1:
		return device.Launch{}, fmt.Errorf("a GEMM of %v takes %d launches, not one; skip an empty problem, or use NewGEMM", p.Size, len(plan.Steps))
	}
	return plan.Steps[0].Launch, nil
}

func (g *GEMM) planDense(plan *contract.Plan, p Problem) {
	product, err := g.views(p)
	if plan.Fail(err); err == nil {
		g.plan(plan, product)
	}
}

// views returns a problem's buffers as the tensors that they are.
func (g *GEMM) views(p Problem) (Product, error) {
	t, err := g.types(), p.Validate()
	view := func(name string, b device.Buffer, of dtype.Type, rows, columns int, transposed bool, pack Packer) tensor.View {
		l := tensor.Dense(of, rows, columns)
		if err == nil && b.Size < l.Bytes() {
			err = fmt.Errorf("%s has %d bytes, and needs %d", name, b.Size, l.Bytes())
		}
		if pack != nil {
			return contract.Packed(b)
		} else if transposed {
			return tensor.Dense(of, columns, rows).On(b).Transposed()
		}
		return l.On(b)
	}
	v := Product{Alpha: p.Alpha, Extra: p.Extra}
	v.A, v.B = view("A", p.A, t.A(), p.M, p.K, g.Form.TransposedA, g.PackA), view("B", p.B, g.In, p.N, p.K, g.Form.TransposedB, g.PackB)
	if v.D = view("D", p.D, g.Out, p.M, t.Columns(p.N), false, nil); !p.C.IsNull() {
		v.C = view("C", p.C, g.Out, p.M, p.N, false, nil)
	}
	if of := t.A(); of.Scale() != 0 {
		v.ScaleA = view("ScaleA", p.ScaleA, of.Scale(), p.M, of.Scales(p.K), false, g.PackScales)
	}
	if g.In.Scale() != 0 {
		v.ScaleB = view("ScaleB", p.ScaleB, g.In.Scale(), intmath.CeilDiv(p.N, t.BlockRows()), g.In.Scales(p.K), false, g.PackScales)
	}
	v.Size, v.ConstantB = p.Size, g.Form.ConstantB
	return v, err
}

// plan adds the work for a product that keeps the kernel's rules.
func (g *GEMM) plan(plan *contract.Plan, p Product) {
	p, err := p.Checked(g.types())
	if plan.Fail(err); plan.Err != nil || p.D.Count() == 0 {
		return
	}
	if plan.Fail(g.contract().Takes(p)); plan.Err == nil {
		g.contract().Add(plan, p)
	}
}

// Operands are one GEMM's operands on the host, of any size.
type Operands struct {
	// Alpha and Extra are as in a Product. Whatever in Extra goes by row or column must cover the Padded size.
	Alpha float32
	Extra []device.Arg
	// C is the zero Matrix when there is none.
	A, B, C Matrix
}

// Size returns the size of the product.
func (o Operands) Size() Size { return Size{M: o.A.Rows, N: o.B.Rows, K: o.A.Columns} }

// Upload pads and packs operands as the kernel needs, copies them to a device, and allocates D.
// The problem has the Padded size. The caller frees it.
func (g *GEMM) Upload(d device.Device, o Operands) (Problem, error) {
	p, err := g.uploadInputs(d, o)
	if err != nil {
		return Problem{}, err
	}
	if p.D, err = d.Alloc(p.M * g.Out.Bytes(g.types().Columns(p.N))); err != nil {
		return Problem{}, errors.Join(err, p.Free())
	}
	return p, nil
}

// check says how the operands are not those of a GEMM of these types.
func (o Operands) check(t contract.Types) error {
	s := o.Size()
	err := cmp.Or(s.Validate(), checkOperand("A", o.A, t.A(), s.M, s.K, 1), checkOperand("B", o.B, t.In, s.N, s.K, t.BlockRows()))
	if err == nil && o.C.Type != 0 {
		return checkOperand("C", o.C, t.Out, s.M, s.N, 1)
	}
	return err
}

func (g *GEMM) uploadInputs(d device.Device, o Operands) (Problem, error) {
	p := Problem{Size: g.Padded(o.Size()), Alpha: o.Alpha, Extra: o.Extra}
	if err := cmp.Or(o.check(g.types()), p.Validate()); err != nil {
		return Problem{}, err
	}
	u := uploader{device: d}
	upload := func(m Matrix, transposed bool, pack Packer) (_, _ device.Buffer) {
		elements := m.Elements()
		if transposed {
			elements = elements.Transposed()
		}
		return u.packed(elements, pack).Buffer, u.packed(m.Factors(), g.PackScales).Buffer
	}
	p.A, p.ScaleA = upload(o.A.Resized(p.M, p.K), g.Form.TransposedA, g.PackA)
	p.B, p.ScaleB = upload(o.B.Resized(p.N, p.K), g.Form.TransposedB, g.PackB)
	if o.C.Type != 0 {
		p.C, _ = upload(o.C.Resized(p.M, p.N), false, nil)
	}
	if u.err != nil {
		return Problem{}, u.free()
	}
	return p, nil
}

// Multiply computes D on a device, for operands of any size.
func (g *GEMM) Multiply(ctx context.Context, d device.Device, o Operands) (_ Matrix, err error) {
	r := newRunner(d)
	defer release(&err, r.Close)
	p, err := g.Upload(d, o)
	if err != nil {
		return Matrix{}, err
	}
	defer release(&err, p.Free)
	if err := r.run(ctx, func(plan *contract.Plan) { g.planDense(plan, p) }); err != nil {
		return Matrix{}, err
	}
	data, err := device.Download[byte](p.D)
	if err != nil {
		return Matrix{}, err
	}
	return Matrix{Type: g.Out, Rows: p.M, Columns: g.types().Columns(p.N), Data: data}.Resized(o.A.Rows, g.types().Columns(o.B.Rows)), nil
}
